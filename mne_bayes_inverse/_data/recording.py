"""What Evoked, Epochs and Raw have in common: channels, trials and a time axis."""

from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw

from .._utils.checks import check_count, check_number

type Recording = mne.Evoked | mne.BaseEpochs | BaseRaw
type Continuous = mne.BaseEpochs | BaseRaw

INTRACRANIAL = ("seeg", "ecog", "dbs")


def picked_names(info: mne.Info, picks: Any) -> list[str]:
    """The good channels among MNE's `picks`, without MEG's reference sensors."""
    probe = mne.EvokedArray(np.zeros((info["nchan"], 1)), info, verbose=False)
    probe.pick(picks, verbose="error")
    kinds = zip(probe.ch_names, probe.get_channel_types(), strict=True)
    return [name for name, kind in kinds if kind != "ref_meg" and name not in info["bads"]]


def n_trials(inst: Recording) -> int:
    """The number of epochs before any are rejected, or 1 for other data."""
    return len(inst.events) if isinstance(inst, mne.BaseEpochs) else 1


def n_averaged(inst: Recording) -> float:
    """The number of trials in each sample."""
    nave = inst.nave if isinstance(inst, mne.Evoked) else 1
    if not nave > 0:
        raise ValueError(f"The Evoked must average at least one trial, but its nave is {nave}.")
    return float(nave)


def time_axis(inst: Recording) -> tuple[float, int]:
    """The time of the first sample, and the number of samples (in each epoch)."""
    return (
        (0.0, int(inst.n_times)) if isinstance(inst, BaseRaw) else (inst.times[0], len(inst.times))
    )


def time_window(inst: Recording, tmin: float | None, tmax: float | None) -> slice:
    """The samples from `tmin` to `tmax`, both included and rounded to the nearest sample."""
    first, n_times = time_axis(inst)
    sfreq = inst.info["sfreq"]
    last = first + (n_times - 1) / sfreq
    tmin, tmax = first if tmin is None else tmin, last if tmax is None else tmax
    check_number("tmin", tmin, -np.inf)
    check_number("tmax", tmax, -np.inf)
    start = round((tmin - first) * sfreq)
    stop = round((tmax - first) * sfreq) + 1
    if tmin > tmax or stop <= 0 or start >= n_times:
        raise ValueError(
            f"The window from tmin={tmin:g} to tmax={tmax:g} s is empty: "
            f"the data run from {first:g} to {last:g} s."
        )
    return slice(max(start, 0), min(stop, n_times))


def sample_window(inst: Recording, start: int | None, stop: int | None) -> slice:
    """The samples from `start` up to `stop`."""
    n_times = time_axis(inst)[1]
    start = 0 if start is None else start
    stop = n_times if stop is None else stop
    check_count("start", start, 0)
    check_count("stop", stop, 0)
    if start >= min(stop, n_times):
        raise ValueError(
            f"The window from start={start} to stop={stop} is empty: "
            f"the data have {n_times} samples."
        )
    return slice(int(start), min(int(stop), n_times))
