"""SNC, NLC and Champagne on MNE's objects."""

from collections.abc import Callable
from typing import Any, Literal

import mne
import numpy as np

from ... import solvers
from ..._data.prepare import prepare
from ..._data.recording import Recording
from ..._data.sensors import Rank
from ..._data.sources import Loose, PickOri
from ..._data.subspace import ICA
from ..._utils.checks import check_type
from ..._utils.docstrings import documented
from ..._utils.log import logger, warn
from ..._utils.threads import single_threaded_blas
from ...solvers._champagne.search import stands_out
from ...solvers._champagne.solve import WITH_BASELINE
from .._calls import Label, Verbose, make_and_apply, take
from .._fit import Estimates
from .fit import ChampagneFit


@documented
def make_snc(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    max_factors: int = 64,
    noise_update: Literal["protected", "residual"] = "protected",
    verbose: Verbose = None,
) -> ChampagneFit:
    """Fit structured noise Champagne (SNC): sources, artifacts and noise from the same data.

    {snc_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {fit_options}
    {snc_options}
    {verbose}

    Returns
    -------
    {fit}
    """
    return _make(solvers.snc, **locals())


@documented
def make_nlc(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    verbose: Verbose = None,
) -> ChampagneFit:
    """Fit noise-learning Champagne (NLC): sources and each sensor's noise from the same data.

    {nlc_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {fit_options}
    {verbose}

    Returns
    -------
    {fit}
    """
    return _make(solvers.nlc, **locals())


@documented
def make_champagne(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    rescale: bool = True,
    verbose: Verbose = None,
) -> ChampagneFit:
    """Fit Champagne: sources in noise whose covariance is known.

    {champagne_model}

    Parameters
    ----------
    {data_and_model}
    {required_cov}
    {fit_options}
    {rescale}
    {verbose}

    Returns
    -------
    {fit}
    """
    check_type("noise_cov", noise_cov, mne.Covariance, "a Covariance (SNC and NLC need none)")
    return _make(solvers.champagne, **locals())


@documented
def apply_snc(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    max_factors: int = 64,
    noise_update: Literal["protected", "residual"] = "protected",
    pick_ori: PickOri = None,
    label: Label = None,
    start: int | None = None,
    stop: int | None = None,
    return_generator: bool = False,
    verbose: Verbose = None,
) -> Estimates:
    """Localise sources with structured noise Champagne: ``make_snc(...).apply(inst)``.

    {snc_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {fit_options}
    {snc_options}
    {apply_options}
    {verbose}

    Returns
    -------
    {estimates}
    """
    return make_and_apply(make_snc, **locals())


@documented
def apply_nlc(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None = None,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    pick_ori: PickOri = None,
    label: Label = None,
    start: int | None = None,
    stop: int | None = None,
    return_generator: bool = False,
    verbose: Verbose = None,
) -> Estimates:
    """Localise sources with noise-learning Champagne: ``make_nlc(...).apply(inst)``.

    {nlc_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {fit_options}
    {apply_options}
    {verbose}

    Returns
    -------
    {estimates}
    """
    return make_and_apply(make_nlc, **locals())


@documented
def apply_champagne(
    inst: Recording,
    forward: mne.Forward,
    noise_cov: mne.Covariance,
    *,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sparsity: float = 1.0,
    max_iter: int | None = None,
    rescale: bool = True,
    pick_ori: PickOri = None,
    label: Label = None,
    start: int | None = None,
    stop: int | None = None,
    return_generator: bool = False,
    verbose: Verbose = None,
) -> Estimates:
    """Localise sources with Champagne: ``make_champagne(...).apply(inst)``.

    {champagne_model}

    Parameters
    ----------
    {data_and_model}
    {required_cov}
    {fit_options}
    {rescale}
    {apply_options}
    {verbose}

    Returns
    -------
    {estimates}
    """
    return make_and_apply(make_champagne, **locals())


def _make(
    solver: Callable[..., solvers.Solution], verbose: Verbose, **options: Any
) -> ChampagneFit:
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(**take(options, prepare))
        arrays = (data.gain, data.moments, data.noise_cov)
        options |= data.layout
        solution = solver(*arrays, **options)
        sparsity = options["sparsity"] * (1 if data.noise_cov is None else WITH_BASELINE)
        significant = stands_out(solution, len(data.sources.positions), sparsity)
        if not len(solution.active):
            solution = solver(*arrays, **options | {"sparsity": options["sparsity"] / 2})
        rest = np.eye(len(data.gain)) - solution.projection
        explained = 1 - np.sum(rest @ data.moments.cov * rest) / np.trace(data.moments.cov)
        fit = ChampagneFit(
            data.sensors,
            data.sources,
            solution,
            method=solver.__name__,
            significant=significant,
            explained_variance=float(explained),
            nave=data.nave,
            n_samples=data.moments.n_samples,
        )
        _report(fit)
    return fit


def _report(fit: ChampagneFit) -> None:
    logger.info(
        f"Found {fit.n_sources} sources, which explain {fit.explained_variance:.0%} of the "
        f"variance, and {fit.n_factors} noise factors, in {fit.n_iter} iterations"
    )
    if not fit.converged:
        warn(f"The fit has not converged after {fit.n_iter} iterations. Raise max_iter.")
    if not fit.significant:
        outcome = "holds only tentative ones" if fit.n_sources else "is all zeros"
        warn(
            f"No source stands out from the noise, so the estimate {outcome}. "
            "A brief response stands out better in a window around it: see tmin and tmax."
        )
