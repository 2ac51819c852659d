"""The power of oscillations at every location."""

from dataclasses import replace

import mne
import numpy as np
from numpy.typing import ArrayLike

from ..._data.estimate import Estimate, make_estimate
from ..._data.intake import as_continuous
from ..._data.prepare import DataOptions, prepare
from ..._data.recording import Continuous, time_axis, time_window
from ..._data.sensors import Rank
from ..._data.sources import Loose
from ..._data.spectra import band_moments, check_bands
from ..._data.subspace import ICA
from ..._utils.docstrings import documented
from ..._utils.memory import check_memory
from ..._utils.progress import progress
from ..._utils.threads import single_threaded_blas
from ..._utils.types import Verbose
from ...solvers import Moments, Smoother
from .make import SMOOTHING, check_smoothing, solve


@documented
def compute_band_power(
    inst: Continuous,
    forward: mne.Forward,
    fmin: ArrayLike,
    fmax: ArrayLike,
    *,
    tmin: ArrayLike | None = None,
    tmax: ArrayLike | None = None,
    baseline: tuple[float | None, float | None] | None = None,
    loose: Loose = "auto",
    rank: Rank = None,
    ica: ICA | None = None,
    smoothing: float = SMOOTHING,
    verbose: Verbose = None,
) -> Estimate | list[Estimate]:
    """Map the power in a band of frequencies, or its change from a baseline.

    Each band gets one scan (see :func:`make_snc_scan`), fitted to the cross-spectra of all windows
    and the baseline together. The spectra are Welch's, with Hann segments of one length.

    Parameters
    ----------
    inst : Epochs | Raw
        The data, without their ``BAD`` spans. For induced power alone, call
        ``epochs.subtract_evoked()`` first.
    forward : Forward
        The forward model, on any source space.
    fmin, fmax : float | sequence of float
        The edges of the band, or of each band, in Hz.
    tmin, tmax : float | sequence of float | None
        The edges of the window, or of each of evenly spaced windows, in s. None is the edge of the
        data.
    baseline : tuple of float | None
        The edges of a window to compare with, of which either may be None.
    {loose}
    {rank}
    {ica}
    {scan_smoothing}
    {verbose}

    Returns
    -------
    stc : SourceEstimate | list of SourceEstimate
        A sample at the centre of each window, and a list if there is a sequence of bands. It holds
        the power over that of the noise, or with a baseline the relative change
        ``power / baseline - 1``.
    """
    inst = as_continuous(inst)
    check_smoothing(smoothing)
    bands = _pairs("fmin and fmax", fmin, fmax)
    windows = [time_window(inst, *edges) for edges in _pairs("tmin and tmax", tmin, tmax)]
    first, step = _centres(inst, windows)
    if baseline is not None:
        if np.array(baseline, object).shape != (2,):
            raise ValueError(f"baseline must be a pair of times or None, got {baseline!r}.")
        windows.append(time_window(inst, *baseline))
    check_bands(inst.info, bands, windows)
    with mne.use_log_level(verbose), single_threaded_blas():
        data = prepare(inst, forward, None, DataOptions(loose, rank, ica))
        sources, sensors = data.sources, data.sensors
        size = len(sensors.names) ** 2 + len(sources.positions)
        check_memory(len(bands) * len(windows) * size, "Ask for fewer bands at a time.")
        smoother = Smoother(1e3 * sources.positions, smoothing)
        stcs = []
        for moments in progress(band_moments(inst, sensors, bands, windows), "Bands"):
            scan = solve(replace(data, data=_pooled(moments)))
            power = smoother(np.array([scan.power(each.cov) for each in moments], float).T)
            if baseline is not None:
                change, before = power[:, :-1] - power[:, -1:], power[:, -1:]
                power = change / np.where(before > 0, before, 1)
            stcs.append(
                make_estimate(sources.kind, sources.subject, sources.vertices, power, first, step)
            )
    return stcs if np.ndim(fmin) or np.ndim(fmax) else stcs[0]


def _pairs(names: str, low: ArrayLike | None, high: ArrayLike | None) -> list[tuple[float, float]]:
    lows, highs = (np.atleast_1d(np.array(each, object)) for each in (low, high))
    if lows.ndim > 1 or lows.shape != highs.shape or not lows.size:
        raise ValueError(f"{names} must be two numbers, or two sequences of one length.")
    return list(zip(lows, highs, strict=True))


def _centres(inst: Continuous, windows: list[slice]) -> tuple[float, float]:
    """The time of the first window's centre, and the step to the next."""
    centres = np.array([(window.start + window.stop - 1) / 2 for window in windows])
    step = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else 1
    if step <= 0 or np.abs(centres - centres[0] - step * np.arange(len(centres))).max() > 1.5:
        raise ValueError("The windows must be evenly spaced, in rising order, and inside the data.")
    return time_axis(inst)[0] + centres[0] / inst.info["sfreq"], step / inst.info["sfreq"]


def _pooled(moments: list[Moments]) -> Moments:
    counts = [each.n_samples for each in moments]
    cov = np.average([each.cov for each in moments], axis=0, weights=counts)
    return replace(moments[0], cov=cov, n_samples=sum(counts))
