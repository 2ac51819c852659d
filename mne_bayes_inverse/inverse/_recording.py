"""Evoked, Epochs and Raw as streams of sample blocks."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import mne
import numpy as np
from mne.io import BaseRaw

from .._log import listing, progress
from .._typing import Array
from ..solvers._checks import check_count, check_number
from ..solvers._threads import blocks

Recording: TypeAlias = mne.Evoked | mne.BaseEpochs | BaseRaw
Continuous: TypeAlias = mne.BaseEpochs | BaseRaw

BLOCK = 8192  # samples read at a time


def check_type(name: str, value: object, kind: type | tuple[type, ...], expected: str) -> None:
    """Require an instance of `kind`, which the message calls `expected`."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {expected}, got {type(value).__name__}.")


def check_recording(inst: Recording) -> None:
    """Require an Evoked, Epochs or Raw."""
    check_type("inst", inst, (mne.Evoked, mne.BaseEpochs, BaseRaw), "an Evoked, Epochs or Raw")


def check_continuous(inst: Continuous) -> None:
    """Require Epochs or Raw."""
    check_type("inst", inst, (mne.BaseEpochs, BaseRaw), "a Raw or Epochs")


def rows_of(names: Sequence[str], among: Sequence[str]) -> Array:
    """The position of each name among the others."""
    index = {name: i for i, name in enumerate(among)}
    return np.array([index[name] for name in names])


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
    start, stop = round((tmin - first) * sfreq), round((tmax - first) * sfreq) + 1
    if tmin > tmax or stop <= 0 or start >= n_times:
        raise ValueError(
            f"The window from tmin={tmin:g} to tmax={tmax:g} s is empty: "
            f"the data run from {first:g} to {last:g} s."
        )
    return slice(max(start, 0), min(stop, n_times))


def sample_window(inst: Recording, start: int | None, stop: int | None) -> slice:
    """The samples from `start` up to `stop`."""
    n_times = time_axis(inst)[1]
    start, stop = 0 if start is None else start, n_times if stop is None else stop
    check_count("start", start, 0)
    check_count("stop", stop, 0)
    if start >= min(stop, n_times):
        raise ValueError(
            f"The window from start={start} to stop={stop} is empty: "
            f"the data have {n_times} samples."
        )
    return slice(int(start), min(int(stop), n_times))


def trials(
    inst: Recording,
    names: Sequence[str],
    window: slice,
    *,
    skip_bad_spans: bool = False,
    margin: int = 0,
) -> Iterator[Iterable[Array]]:
    """Yield each trial as its blocks of samples: Epochs have many trials, the others one.

    Each block also has `margin` samples on either side, mirrored where the trial ends.
    """
    picks, n_times = rows_of(names, inst.ch_names), time_axis(inst)[1]

    def widened(read: Callable[[int, int], Array], start: int, stop: int) -> Array:
        block = read(max(start - margin, 0), min(stop + margin, n_times))
        lacking = (max(margin - start, 0), max(stop + margin - n_times, 0))
        return np.pad(block, ((0, 0), lacking), "reflect") if any(lacking) else block

    if isinstance(inst, BaseRaw):
        read = partial(_read_raw, inst, picks, skip_bad_spans)
        parts = progress(blocks(window.stop - window.start, BLOCK), "Raw")
        yield (widened(read, window.start + p.start, window.start + p.stop) for p in parts)
        return
    # Epochs keep their place in themselves while iterating, hence the shallow copy.
    is_epochs = isinstance(inst, mne.BaseEpochs)
    for data in progress(copy.copy(inst), "Epochs", n_trials(inst)) if is_epochs else [inst.data]:
        yield [widened(partial(_read_array, data, picks, names), window.start, window.stop)]


def bad_spans(raw: BaseRaw) -> Array:
    """The starts and the stops in samples, each sorted, of ``BAD`` spans and of joins."""
    marks = raw.annotations
    bad = np.array([text.lower().startswith(("bad", "edge")) for text in marks.description], bool)
    spans = np.c_[marks.onset, marks.onset + marks.duration][bad] - raw.first_time
    return np.sort(np.round(spans * raw.info["sfreq"]).astype(int), axis=0).clip(0, raw.n_times)


def good_windows(inst: Recording, window: slice) -> list[slice]:
    """The parts of a window that lie between a Raw's bad spans."""
    spans = bad_spans(inst).ravel() if isinstance(inst, BaseRaw) else np.empty(0, int)
    edges = np.r_[window.start, spans, window.stop].clip(window.start, window.stop).reshape(-1, 2)
    return [slice(start, stop) for start, stop in edges.tolist() if start < stop]


def good_segments(inst: Recording, names: Sequence[str]) -> list[Array]:
    """The unbroken stretches of the data: epochs, or what lies between a Raw's bad spans."""
    if isinstance(inst, BaseRaw):
        picks, parts = rows_of(names, inst.ch_names), good_windows(inst, slice(0, inst.n_times))
        segments = [_finite(inst.get_data(picks, each.start, each.stop), names) for each in parts]
    else:
        segments = [block for (block,) in trials(inst, names, slice(0, len(inst.times)))]
    if not segments:
        raise ValueError("No data are left to fit: every epoch or time span is marked bad.")
    if np.iscomplexobj(segments[0]):
        raise TypeError("The data must be real, but are complex.")
    return segments


def mapped_copy(inst: Recording, names: list[str], function: Callable[[Array], Array]) -> Any:
    """A copy whose channels `names` have gone through a function of (..., channels, times)."""
    out = inst.copy()
    if isinstance(out, BaseRaw | mne.BaseEpochs):
        out.load_data()
    return out.apply_function(function, picks=names, channel_wise=False, verbose=False)


def _read_array(data: Array, picks: Array, names: Sequence[str], start: int, stop: int) -> Array:
    return _finite(data[picks, start:stop], names)


def _read_raw(raw: BaseRaw, picks: Array, skip_bad_spans: bool, start: int, stop: int) -> Array:
    if not skip_bad_spans:
        block: Array = raw.get_data(picks, start, stop)
        if np.isfinite(block.sum()):
            return block
    # NaN is at home in a BAD span, and an error anywhere else.
    good = raw.get_data(picks, start, stop, reject_by_annotation="omit", verbose=False)
    good = _finite(good, [raw.ch_names[pick] for pick in picks])
    return good if skip_bad_spans else block


def _finite(block: Array, names: Sequence[str]) -> Array:
    broken = ~np.isfinite(block).all(axis=1)
    if broken.any():
        raise ValueError(
            f"The data hold NaN or infinite values in {listing(np.array(names)[broken])}. "
            "Mark these channels as bad, or the time spans as BAD."
        )
    return block
