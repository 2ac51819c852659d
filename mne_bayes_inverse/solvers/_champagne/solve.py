"""Champagne, NLC and SNC: one search for sources, under three models of the noise."""

from collections.abc import Callable
from typing import Literal

from numpy.typing import ArrayLike

from ..._utils.checks import check_count, check_covariance, check_number, check_option
from ..._utils.docstrings import documented
from ..._utils.threads import single_threaded_blas
from .._common.average import Average
from .._common.lead_field import Gain, unit_power
from .._common.problem import ALPHA, Data, Problem, Solution
from .published import published_nlc, published_snc
from .scan import Scan, make_scan
from .search import Search
from .segments import Segments, given_noise, stationary
from .significance import p_value
from .timeline import has_baseline, make_tapers
from .windows import Windows

type NoiseUpdate = Literal["protected", "residual"]

MAX_FACTORS = 64
MAX_ITER = 50


@documented
@single_threaded_blas()
def snc(
    gain: Gain,
    data: Data,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    max_factors: int = MAX_FACTORS,
    noise_update: NoiseUpdate = "protected",
) -> Solution:
    """Solve for sources and structured noise (SNC).

    {snc_model}

    Parameters
    ----------
    {arrays}
    noise_cov : array-like, shape (n_sensors, n_sensors) | None
        A baseline's covariance, which joins the noise model at a learned scale.
    {array_options}
    {snc_options}

    Returns
    -------
    {solution}

    References
    ----------
    {ghosh}
    {wipf}
    """
    check_count("max_factors", max_factors)
    max_iter = _check_search(sparsity, max_iter, noise_update, noise_cov)
    problem = Problem(gain, data, n_orient, lacking, eyes, body)
    if noise_update == "residual":
        return published_snc(problem, max_factors, max_iter)
    return _solve(_learned(problem, noise_cov, max_factors), sparsity, max_iter)


@documented
@single_threaded_blas()
def nlc(
    gain: Gain,
    data: Data,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    noise_update: NoiseUpdate = "protected",
) -> Solution:
    """Solve for sources and each sensor's noise (NLC).

    {nlc_model}

    Parameters
    ----------
    {arrays}
    noise_cov : array-like, shape (n_sensors, n_sensors) | None
        A baseline's covariance, which joins the noise model at a learned scale.
    {array_options}
    {nlc_options}

    Returns
    -------
    {solution}

    References
    ----------
    {cai}
    {wipf}
    """
    max_iter = _check_search(sparsity, max_iter, noise_update, noise_cov)
    problem = Problem(gain, data, n_orient, lacking, eyes, body)
    if noise_update == "residual":
        return published_nlc(problem, max_iter)
    return _solve(_learned(problem, noise_cov, 0), sparsity, max_iter)


@documented
@single_threaded_blas()
def champagne(
    gain: Gain,
    data: Data,
    noise_cov: ArrayLike,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    rescale: bool = True,
) -> Solution:
    """Solve for sources in known noise (Champagne).

    {champagne_model}

    Parameters
    ----------
    {arrays}
    noise_cov : array-like, shape (n_sensors, n_sensors)
        The noise of the data as given.
    {array_options}
    {rescale}

    Returns
    -------
    {solution}

    References
    ----------
    {wipf}
    """
    max_iter = _check_search(sparsity, max_iter)
    problem = Problem(gain, data, n_orient, lacking, eyes, body)
    if rescale:
        cov = check_covariance("noise_cov", noise_cov, problem.n_sensors)
    else:
        cov = problem.take_noise(noise_cov)
    return _solve(given_noise(problem, cov, rescale), sparsity, max_iter)


@documented
@single_threaded_blas()
def snc_scan(
    gain: Gain,
    data: Data,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
) -> Scan:
    """Solve for a filter of unit noise gain at every location.

    {scan_model}

    Parameters
    ----------
    {arrays}
    noise_cov : array-like, shape (n_sensors, n_sensors) | None
        A baseline's covariance, which joins the noise model at a learned scale.
    {array_layout}
    {eyes}

    Returns
    -------
    scan : Scan
        The filters.
    """
    if isinstance(data, Average) and data.trials and not has_baseline(data.times):
        data = data.moments  # stretches of a continuous recording, which is not their noise
    problem = Problem(gain, data, n_orient, lacking, eyes, body)
    return make_scan(_learned(problem, noise_cov, MAX_FACTORS))


def default_snc(problem: Problem, noise_cov: ArrayLike | None, *, roughly: bool) -> Solution:
    """SNC with its defaults, whose noise and p-value the other methods take.

    To run `roughly` is to stop once a response is significant, before the noise has converged.
    """
    segments = _learned(problem, noise_cov, MAX_FACTORS)
    return _solve(segments, 1.0, MAX_ITER, lambda: roughly and p_value(segments) < ALPHA)


def _learned(problem: Problem, noise_cov: ArrayLike | None, max_factors: int) -> Segments:
    m = problem.n_sensors
    given = [] if noise_cov is None else [unit_power(check_covariance("noise_cov", noise_cov, m))]
    max_factors = min(max_factors, m // 2)
    if problem.average is not None and len(tapers := make_tapers(problem.average)):
        return Windows(problem, problem.average, tapers, given, max_factors)
    return stationary(problem, given, max_factors)


def _solve(
    segments: Segments, sparsity: float, max_iter: int, suffices: Callable[[], bool] = lambda: False
) -> Solution:
    search = Search(segments, sparsity)
    search.run(max_iter, suffices)
    model, variances = segments.merged(search.active, search.variances)
    return segments.problem.solution(
        model,
        search.active,
        variances,
        segments.factors,
        search.costs,
        segments.whole.n_effective,
        search.converged,
        p_value(segments),
    )


def _check_search(
    sparsity: float,
    max_iter: int | None,
    noise_update: NoiseUpdate = "protected",
    noise_cov: ArrayLike | None = None,
) -> int:
    """Check the options of the search, and return the most iterations."""
    check_number("sparsity", sparsity)
    check_option("noise_update", noise_update, ("protected", "residual"))
    if noise_update == "residual" and noise_cov is not None:
        raise ValueError("noise_update='residual' learns all the noise, and takes no noise_cov.")
    if max_iter is None:
        return 1000 if noise_update == "residual" else MAX_ITER
    check_count("max_iter", max_iter)
    return max_iter
