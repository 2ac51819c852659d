"""SNC, NLC and Champagne on MNE's objects."""

from collections.abc import Callable
from functools import partial

import mne
import numpy as np

from ... import solvers
from ..._data.intake import Fittable, as_fittable
from ..._data.prepare import DataOptions, prepare
from ..._data.sensors import Rank
from ..._data.sources import Loose, PickOri
from ..._data.subspace import ICA
from ..._utils.checks import check_type
from ..._utils.docstrings import documented
from ..._utils.log import logger, warn
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Verbose
from .._fit import Estimates
from .._request import Label, Request
from .fit import ChampagneFit


@documented
def make_snc(
    inst: Fittable,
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
    noise_update: solvers.NoiseUpdate = "protected",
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

    References
    ----------
    {ghosh}
    {wipf}
    """
    options = DataOptions(loose, rank, ica, tmin, tmax)
    solver = partial(
        solvers.snc,
        sparsity=sparsity,
        max_iter=max_iter,
        max_factors=max_factors,
        noise_update=noise_update,
    )
    return _make("snc", solver, inst, forward, noise_cov, options, verbose)


@documented
def make_nlc(
    inst: Fittable,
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
    noise_update: solvers.NoiseUpdate = "protected",
    verbose: Verbose = None,
) -> ChampagneFit:
    """Fit noise-learning Champagne (NLC): sources and each sensor's noise from the same data.

    {nlc_model}

    Parameters
    ----------
    {data_and_model}
    {optional_cov}
    {fit_options}
    {nlc_options}
    {verbose}

    Returns
    -------
    {fit}

    References
    ----------
    {cai}
    {wipf}
    """
    options = DataOptions(loose, rank, ica, tmin, tmax)
    solver = partial(solvers.nlc, sparsity=sparsity, max_iter=max_iter, noise_update=noise_update)
    return _make("nlc", solver, inst, forward, noise_cov, options, verbose)


@documented
def make_champagne(
    inst: Fittable,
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

    References
    ----------
    {wipf}
    """
    check_type("noise_cov", noise_cov, mne.Covariance, "a Covariance (SNC and NLC need none)")
    options = DataOptions(loose, rank, ica, tmin, tmax)
    solver = partial(solvers.champagne, sparsity=sparsity, max_iter=max_iter, rescale=rescale)
    return _make("champagne", solver, inst, forward, noise_cov, options, verbose)


@documented
def apply_snc(
    inst: Fittable,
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
    noise_update: solvers.NoiseUpdate = "protected",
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

    References
    ----------
    {ghosh}
    {wipf}
    """
    request = Request(pick_ori, label, start, stop, return_generator)
    inst = request.check(inst, forward, loose)
    fit = make_snc(
        inst,
        forward,
        noise_cov,
        loose=loose,
        rank=rank,
        ica=ica,
        tmin=tmin,
        tmax=tmax,
        sparsity=sparsity,
        max_iter=max_iter,
        max_factors=max_factors,
        noise_update=noise_update,
        verbose=verbose,
    )
    return request.apply(fit, inst, verbose)


@documented
def apply_nlc(
    inst: Fittable,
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
    noise_update: solvers.NoiseUpdate = "protected",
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
    {nlc_options}
    {apply_options}
    {verbose}

    Returns
    -------
    {estimates}

    References
    ----------
    {cai}
    {wipf}
    """
    request = Request(pick_ori, label, start, stop, return_generator)
    inst = request.check(inst, forward, loose)
    fit = make_nlc(
        inst,
        forward,
        noise_cov,
        loose=loose,
        rank=rank,
        ica=ica,
        tmin=tmin,
        tmax=tmax,
        sparsity=sparsity,
        max_iter=max_iter,
        noise_update=noise_update,
        verbose=verbose,
    )
    return request.apply(fit, inst, verbose)


@documented
def apply_champagne(
    inst: Fittable,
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

    References
    ----------
    {wipf}
    """
    request = Request(pick_ori, label, start, stop, return_generator)
    inst = request.check(inst, forward, loose)
    fit = make_champagne(
        inst,
        forward,
        noise_cov,
        loose=loose,
        rank=rank,
        ica=ica,
        tmin=tmin,
        tmax=tmax,
        sparsity=sparsity,
        max_iter=max_iter,
        rescale=rescale,
        verbose=verbose,
    )
    return request.apply(fit, inst, verbose)


def _make(
    method: str,
    solver: Callable[..., solvers.Solution],
    inst: Fittable,
    forward: mne.Forward,
    noise_cov: mne.Covariance | None,
    options: DataOptions,
    verbose: Verbose,
) -> ChampagneFit:
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(as_fittable(inst), forward, noise_cov, options)
        solution = solver(data.gain, data.data, data.noise_cov, **data.layout)
        rest = np.eye(data.gain.n_sensors) - solution.projection
        explained = 1 - np.sum(rest @ data.moments.cov * rest) / np.trace(data.moments.cov)
        fit = ChampagneFit(
            data.sensors,
            data.sources,
            solution,
            method=method,
            explained_variance=float(explained),
            nave=data.nave,
            n_samples=data.moments.n_samples,
        )
        _report(fit)
    return fit


def _report(fit: ChampagneFit) -> None:
    logger.info(f"Fitted {fit.summary}")
    if not fit.converged:
        warn(f"The fit has not converged after {fit.n_iter} iterations. Raise max_iter.")
    if not fit.significant:
        warn(
            f"The data hold no significant response (p = {fit.p_value:.2g}), so the sources are "
            "tentative."
        )
