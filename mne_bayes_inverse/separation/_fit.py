"""SOBI, SEONS and JADE on Raw and Epochs."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw

from .._data.intake import as_continuous
from .._data.reading import good_segments
from .._data.recording import Continuous, n_trials, picked_names, time_axis
from .._data.subspace import ICA
from .._data.units import without_outliers
from .._utils.checks import check_count, check_number
from .._utils.docstrings import documented
from .._utils.log import logger, warn
from .._utils.memory import check_memory
from .._utils.threads import single_threaded_blas
from .._utils.types import Array, Verbose
from ..solvers import (
    Moments,
    block_covariances,
    cumulant_matrices,
    joint_diagonalize,
    lagged_covariances,
    robust_whitener,
)
from ._ica import filters

MOST_LAGS = 50  # when only the longest is given
MOST_JADE = 80  # components
Statistics = Callable[[list[Array]], tuple[Array, Array]]


@documented
def fit_sobi(
    inst: Continuous,
    n_components: int | float | None = None,
    *,
    lags: float | Sequence[float] = 0.2,
    robust: bool = False,
    picks: Any = None,
    max_iter: int = 500,
    verbose: Verbose = None,
) -> ICA:
    """Separate sources by their spectra: second-order blind identification (SOBI).

    Unlike other ICAs it separates Gaussian rhythms, but not sources of the same spectrum. After
    Belouchrani et al. (1997). The matrices are the whitened data's covariances at each lag.

    {joint_diagonalization}

    Parameters
    ----------
    {separated_data}
    {lags}
    robust : bool
        Whether to whiten at the shortest lag in place of lag 0, which makes the result blind to
        sensor noise that is white in time.
    {separation_options}

    Returns
    -------
    {fitted_ica}

    References
    ----------
    {rajapakse}
    """
    steps = _lag_samples(inst, lags, least=1)

    def statistics(segments: list[Array]) -> tuple[Array, Array]:
        matrices = lagged_covariances(segments, steps)
        whitener = robust_whitener(matrices[0]) if robust else np.eye(matrices.shape[1])
        return whitener @ matrices @ whitener.T, whitener

    settings = {"n_lags": len(steps), "robust": bool(robust), "max_iter": max_iter}
    return _separate(inst, n_components, picks, statistics, "sobi", settings, verbose)


@documented
def fit_seons(
    inst: Continuous,
    n_components: int | float | None = None,
    *,
    lags: float | Sequence[float] = (0, 0.004, 0.008, 0.016, 0.032),
    n_blocks: int = 10,
    picks: Any = None,
    max_iter: int = 500,
    verbose: Verbose = None,
) -> ICA:
    """Separate sources by how their power and spectra change over time (SEONS).

    Second-order non-stationary source separation, after Choi and Cichocki (2000). The matrices
    are the whitened data's covariances at each lag, in each block of time.

    {joint_diagonalization}

    Parameters
    ----------
    {separated_data}
    {lags}
    n_blocks : int
        The number of equal spans of time that are compared.
    {separation_options}

    Returns
    -------
    {fitted_ica}

    References
    ----------
    {rajapakse}
    """
    steps = _lag_samples(inst, lags, least=0)
    check_count("n_blocks", n_blocks, 2)

    def statistics(segments: list[Array]) -> tuple[Array, Array]:
        size = len(segments[0])
        n_times = sum(each.shape[1] for each in segments)
        if n_times < n_blocks * (steps[-1] + 2):
            raise ValueError(f"{n_times} samples are too few for {n_blocks} blocks at these lags.")
        check_memory(4 * n_blocks * len(steps) * size**2, "Take fewer blocks or components.")
        return block_covariances(segments, steps, n_blocks), np.eye(size)

    settings = {"n_lags": len(steps), "n_blocks": n_blocks, "max_iter": max_iter}
    return _separate(inst, n_components, picks, statistics, "seons", settings, verbose)


@documented
def fit_jade(
    inst: Continuous,
    n_components: int | float | None = None,
    *,
    picks: Any = None,
    max_iter: int = 500,
    verbose: Verbose = None,
) -> ICA:
    """Separate non-Gaussian sources by their fourth-order cumulants (JADE).

    It takes up to 80 components. After Cardoso and Souloumiac (1993). The matrices hold the
    whitened data's cumulants.

    {joint_diagonalization}

    Parameters
    ----------
    {separated_data}
    {separation_options}

    Returns
    -------
    {fitted_ica}

    References
    ----------
    {rajapakse}
    """

    def statistics(segments: list[Array]) -> tuple[Array, Array]:
        if (size := len(segments[0])) > MOST_JADE:
            raise ValueError(
                f"JADE takes up to {MOST_JADE} components, not {size}: its time and memory grow "
                "with their fourth power or faster. Lower n_components, or use Picard."
            )
        return cumulant_matrices(segments), np.eye(size)

    return _separate(inst, n_components, picks, statistics, "jade", {"max_iter": max_iter}, verbose)


def _lag_samples(inst: Continuous, lags: float | Sequence[float], least: int) -> list[int]:
    inst = as_continuous(inst)
    sfreq = inst.info["sfreq"]
    n_times = time_axis(inst)[1]
    seconds = np.atleast_1d(lags).tolist()
    for lag in seconds or [None]:
        check_number("A lag in seconds", lag, 0, 60)
    steps = np.round(np.array(seconds) * sfreq)
    if isinstance(lags, Real):
        steps = np.linspace(least, min(steps[0], n_times // 2), MOST_LAGS).round()
    unique = np.unique(steps.clip(least).astype(int)).tolist()
    if unique[-1] >= n_times or len(unique) > 20 * MOST_LAGS:
        raise ValueError(
            f"Up to {20 * MOST_LAGS} lags are taken, all shorter than the data's "
            f"{n_times / sfreq:g} s; got {len(unique)}, up to {unique[-1] / sfreq:g} s."
        )
    return list(unique)


def _separate(
    inst: Continuous,
    n_components: int | float | None,
    picks: Any,
    statistics: Statistics,
    method: str,
    settings: dict[str, Any],
    verbose: Verbose,
) -> ICA:
    """Whiten as MNE does, diagonalise the statistics, and order by explained variance."""
    inst = as_continuous(inst)
    check_count("max_iter", settings["max_iter"])
    with mne.use_log_level(verbose), single_threaded_blas():
        names = picked_names(inst.info, "data" if picks is None else picks)
        names = without_outliers(inst, names) if names else names
        check_memory(2 * len(names) * n_trials(inst) * time_axis(inst)[1], "Crop or resample.")
        segments = good_segments(inst, names)
        ica, mean = _principal_components(inst, names, segments, n_components)
        whitener = filters(ica)
        for index, segment in enumerate(segments):
            segments[index] = (whitener @ segment - whitener @ mean[:, None]).astype(np.float32)
        matrices, before = statistics(segments)
        rotation, n_iter = joint_diagonalize(matrices, max_iter=settings["max_iter"])
        unmixing = rotation @ before
        unmixing = unmixing / np.linalg.norm(unmixing, axis=1)[:, None] @ ica.unmixing_matrix_
        mixing = np.linalg.inv(unmixing)
        maps = ica.pca_components_[: len(mixing)].T @ mixing
        signs = np.sign(maps[np.abs(maps).argmax(axis=0), range(len(mixing))])
        order = np.argsort(-np.linalg.norm(mixing, axis=0))
        ica.unmixing_matrix_ = (signs[:, None] * unmixing)[order]
        ica.mixing_matrix_ = (mixing * signs)[:, order]
        ica.method, ica.fit_params, ica.n_iter_ = method, settings, n_iter
        ica.max_iter = settings["max_iter"]
        if n_iter == settings["max_iter"]:
            warn(f"{method.upper()} has not converged in {n_iter} sweeps. Raise max_iter.")
        logger.info(f"{method.upper()} separated {len(mixing)} components in {n_iter} sweeps")
    return ica


def _principal_components(
    inst: Continuous, names: list[str], segments: list[Array], n_components: int | float | None
) -> tuple[ICA, Array]:
    """An ICA whose components are the white principal ones, and the data's mean.

    MNE fits it to a few samples with the data's mean and covariance, which is all that it uses.
    """
    moments = Moments.from_blocks(segments, center=True)
    mean = np.sum([segment.sum(axis=1) for segment in segments], axis=0) / moments.n_samples
    deviations = np.sqrt(np.diag(moments.cov).clip(0))
    if not deviations.any() or min(moments.n_samples, len(names)) < 2:
        raise ValueError("Separation needs two or more channels that are not flat.")
    scales = np.where(deviations > 0, deviations, 1)
    values, vectors = np.linalg.eigh(moments.cov / scales / scales[:, None])
    root = deviations[:, None] * vectors * np.sqrt(len(names) * values.clip(0))
    info = mne.pick_info(inst.info, mne.pick_channels(inst.ch_names, names), verbose="error")
    ica = mne.preprocessing.ICA(n_components, method="infomax", max_iter=1, rng=0, verbose="error")
    stand_in = mne.io.RawArray(mean[:, None] + np.c_[root, -root], info, verbose="error")
    ica.fit(stand_in, picks=np.arange(len(names)), verbose="error")
    ica.pca_explained_variance_ *= 1 - 1 / (2 * len(names))
    variances = ica.pca_explained_variance_[: ica.n_components_]
    if (rank := np.sum(variances > 1e-11 * variances[0])) < max(len(variances), 2):
        raise ValueError(
            f"The data have rank {rank}: too low for {max(len(variances), 2)} components."
        )
    ica.unmixing_matrix_ = np.diag(variances**-0.5)
    ica.n_samples_ = moments.n_samples
    ica.current_fit = "raw" if isinstance(inst, BaseRaw) else "epochs"
    return ica, mean
