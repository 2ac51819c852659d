"""A continuous recording with interictal spikes from a patch of cortex."""

from dataclasses import dataclass

import mne
import numpy as np

from .._data.estimate import Estimate
from .._utils.checks import check_number
from .._utils.memory import check_memory
from .._utils.types import Array
from ..solvers import pivoted_root
from ._evoked import simulate_evoked


@dataclass(frozen=True, eq=False)
class SpikeSimulation:
    """The result of :func:`simulate_spikes`.

    Attributes
    ----------
    raw : Raw
        The simulated recording.
    times : ndarray, shape (n_spikes,)
        The spikes' peaks in s.
    stc : SourceEstimate
        The currents at the peak of a typical spike, in A·m.
    """

    raw: mne.io.BaseRaw
    times: Array
    stc: Estimate


def simulate_spikes(
    info: mne.Info,
    forward: mne.Forward,
    *,
    duration: float = 120.0,
    rate: float = 15.0,
    area: float = 10.0,
    size: float = 7.0,
    rng: int | np.random.Generator = 0,
) -> SpikeSimulation:
    """Simulate spikes and their slow waves from a random patch, in 1/f noise.

    The noise has the spatial form of that in :func:`simulate_evoked`.

    Parameters
    ----------
    info : Info
        The sensors. Their good MEG and EEG channels are simulated.
    forward : Forward
        The forward model.
    duration : float
        The length of the recording in s.
    rate : float
        The spikes per minute, up to 60.
    area : float
        The patch's area in cm².
    size : float
        A typical spike's peak on the channel that shows it best, in deviations of the noise.
    rng : int | numpy.random.Generator
        The seed.

    Returns
    -------
    simulation : SpikeSimulation
        The recording and the truth.
    """
    from scipy.signal import lfilter

    check_number("duration", duration, 3)
    check_number("rate", rate, 0, 60)
    check_number("size", size, 1e-3)
    rng = np.random.default_rng(rng)
    patch = simulate_evoked(info, forward, n_sources=1, area=area, snr_db=200, n_times=8, rng=rng)
    peak = np.abs(patch.stc.data).sum(axis=0).argmax()
    field = patch.evoked.data[:, peak]
    noise = pivoted_root(patch.noise_cov.data / 1e-20)
    noise *= np.max(np.abs(field) / np.linalg.norm(noise, axis=1)) / size
    sfreq, n_times = info["sfreq"], round(duration * info["sfreq"])
    check_memory(3 * len(field) * n_times, "Simulate a shorter recording.")
    memory = np.exp(-2 * np.pi * 3 / sfreq)  # a knee at 3 Hz
    white = rng.standard_normal((noise.shape[1], n_times))
    data = noise @ lfilter([np.sqrt(1 - memory**2)], [1, -memory], white)
    slots = np.arange(1, duration - 1.5, 0.8)
    times = np.sort(rng.permutation(slots)[: round(rate * duration / 60)])
    times += rng.uniform(0, 0.3, len(times))
    for time in times:
        samples = np.arange(int((time - 0.2) * sfreq), int((time + 0.6) * sfreq))
        wave = spike_wave((samples / sfreq - time) / rng.lognormal(0, 0.1))
        data[:, samples] += np.outer(field, rng.lognormal(0, 0.25) * wave)
    raw = mne.io.RawArray(data, patch.evoked.info, verbose=False)
    stc = patch.stc.copy().crop(*patch.stc.times[[peak, peak]])
    stc.tmin = 0
    return SpikeSimulation(raw, times, stc)


def spike_wave(times: Array) -> Array:
    """A spike of 30 ms at half height with its peak at 0, a trough, and a slow wave."""
    phases = ((1, 0, 0.013), (-0.35, 0.05, 0.018), (0.35, 0.2, 0.06))  # height, time, width
    return np.sum([h * np.exp(-0.5 * ((times - t) / w) ** 2) for h, t, w in phases], axis=0)
