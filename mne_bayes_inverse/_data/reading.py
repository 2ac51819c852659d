"""Evoked, Epochs and Raw as streams of sample blocks."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw

from .._utils.log import listing, progress
from .._utils.threads import blocks
from .._utils.types import Array
from .recording import Recording, n_trials, rows_of, time_axis

BLOCK = 8192  # samples read at a time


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
    picks = rows_of(names, inst.ch_names)
    n_times = time_axis(inst)[1]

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
        picks = rows_of(names, inst.ch_names)
        parts = good_windows(inst, slice(0, inst.n_times))
        segments = [finite(inst.get_data(picks, each.start, each.stop), names) for each in parts]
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
    picks = rows_of(names, out.ch_names)
    return out.apply_function(function, picks=picks, channel_wise=False, verbose=False)


def _read_array(data: Array, picks: Array, names: Sequence[str], start: int, stop: int) -> Array:
    return finite(data[picks, start:stop], names)


def _read_raw(raw: BaseRaw, picks: Array, skip_bad_spans: bool, start: int, stop: int) -> Array:
    if not skip_bad_spans:
        block: Array = raw.get_data(picks, start, stop)
        if np.isfinite(block.sum()):
            return block
    # NaN is at home in a BAD span, and an error anywhere else.
    good = raw.get_data(picks, start, stop, reject_by_annotation="omit", verbose=False)
    good = finite(good, [raw.ch_names[pick] for pick in picks])
    return good if skip_bad_spans else block


def finite(block: Array, names: Sequence[str]) -> Array:
    """Return the block, or name the channels that hold NaN or infinity."""
    broken = ~np.isfinite(block).all(axis=1)
    if broken.any():
        raise ValueError(
            f"The data hold NaN or infinite values in {listing(np.array(names)[broken])}. "
            "Mark these channels as bad, or the time spans as BAD."
        )
    return block
