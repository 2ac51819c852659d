"""Champagne, NLC and SNC: one search for sources, under three models of the noise."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._core.champagne import Model
from ..._core.noise_factors import Factors
from ..._utils.checks import check_count, check_covariance, check_number, check_option
from ..._utils.docstrings import documented
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Array
from .._common.moments import Moments
from .._common.problem import SHARE, Problem, Solution
from .published import alternate
from .search import coarse_grid, is_significant, search

BACKGROUND_SHARE = 0.1  # of the data's power, at the start
WITH_BASELINE = 0.65  # of the usual penalty, when the noise was measured
TENTATIVE = 0.5  # of the penalty, for a second search if the first finds no source
MAX_FACTORS = 64
MAX_ITER = 50


@documented
@single_threaded_blas()
def snc(
    gain: ArrayLike,
    data: ArrayLike | Moments,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    max_factors: int = MAX_FACTORS,
    noise_update: Literal["protected", "residual"] = "protected",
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
    check_option("noise_update", noise_update, ("protected", "residual"))
    max_iter = _check_search(sparsity, max_iter, 1000 if noise_update == "residual" else MAX_ITER)
    problem = Problem(gain, data, n_orient, lacking)
    if noise_update == "protected":
        return _learn_noise(problem, noise_cov, max_factors, sparsity, max_iter)
    if noise_cov is not None:
        raise ValueError("noise_update='residual' learns all the noise, and takes no noise_cov.")
    return _detect(problem, lambda _: alternate(problem, max_factors, max_iter), sparsity)


@documented
@single_threaded_blas()
def nlc(
    gain: ArrayLike,
    data: ArrayLike | Moments,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
) -> Solution:
    """Solve for sources and each sensor's noise (NLC).

    {nlc_model}

    Parameters
    ----------
    {arrays}
    noise_cov : array-like, shape (n_sensors, n_sensors) | None
        A baseline's covariance, which joins the noise model at a learned scale.
    {array_options}

    Returns
    -------
    {solution}

    References
    ----------
    {cai}
    {wipf}
    """
    max_iter = _check_search(sparsity, max_iter)
    return _learn_noise(Problem(gain, data, n_orient, lacking), noise_cov, 0, sparsity, max_iter)


@documented
@single_threaded_blas()
def champagne(
    gain: ArrayLike,
    data: ArrayLike | Moments,
    noise_cov: ArrayLike,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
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
        The noise of the data as given. Directions in which it has no variance are ignored.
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
    problem = Problem(gain, data, n_orient, lacking)
    cov = problem.take_noise(noise_cov)

    def fit(sparsity: float) -> Solution:
        if rescale:
            model = Model(problem.root, problem.unseen, *_terms([cov], [SHARE]))
        else:
            model = Model(problem.root, np.asfortranarray(problem.unseen + cov))
        return search(problem, model, sparsity, max_iter)

    return _detect(problem, fit, WITH_BASELINE * sparsity)


def learned_noise_cov(problem: Problem) -> Array:
    """The noise that SNC learns with its defaults. Tentative sources count as noise."""
    return search(problem, _noise_model(problem, None, MAX_FACTORS), 1.0, MAX_ITER).noise_cov


def _detect(problem: Problem, fit: Callable[[float], Solution], sparsity: float) -> Solution:
    """Fit at this sparsity and test the sources. If there are none, refit for tentative ones."""
    solution = fit(sparsity)
    if not len(solution.active):
        return replace(fit(TENTATIVE * sparsity), significant=False)
    n_locations = problem.gain.shape[1] // problem.n_orient
    return replace(solution, significant=is_significant(solution, n_locations, sparsity))


def _check_search(sparsity: float, max_iter: int | None, default: int = MAX_ITER) -> int:
    max_iter = default if max_iter is None else max_iter
    check_number("sparsity", sparsity)
    check_count("max_iter", max_iter)
    return max_iter


def _terms(covs: list[Array], shares: list[float]) -> tuple[Array, Array]:
    """Noise terms of unit power, and the scales that they start from."""
    return np.array([cov * (len(cov) / np.trace(cov)) for cov in covs]).T, np.array(shares)


def _learn_noise(
    problem: Problem, noise_cov: ArrayLike | None, max_factors: int, sparsity: float, max_iter: int
) -> Solution:
    """Search for sources while the noise is learned."""

    def fit(sparsity: float) -> Solution:
        return search(problem, _noise_model(problem, noise_cov, max_factors), sparsity, max_iter)

    return _detect(problem, fit, sparsity if noise_cov is None else WITH_BASELINE * sparsity)


def _noise_model(problem: Problem, noise_cov: ArrayLike | None, max_factors: int) -> Model:
    """Noise of a background, sensor variances, and perhaps a baseline and factors."""
    m = problem.n_sensors
    grid = coarse_grid(problem)
    # Real background is stronger at depth than equal currents would make it: go halfway.
    weights = np.sqrt(np.minimum(problem.norms[grid] / np.median(problem.norms), 10))
    background = problem.columns(grid) * weights.repeat(problem.n_orient)
    covs = [background @ background.T]
    shares = [BACKGROUND_SHARE]
    if noise_cov is not None:
        covs.append(check_covariance("noise_cov", noise_cov, m))
        shares.append(SHARE)
    start = problem.leading[:, : min(max_factors, m // 2)]
    factors = Factors(start, problem.root.shape[1]) if start.size else None
    return Model(problem.root, problem.unseen, *_terms(covs, shares), np.full(m, SHARE), factors)
