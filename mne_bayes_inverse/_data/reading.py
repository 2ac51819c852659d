"""Evoked, Epochs and Raw as streams of sample blocks."""

import copy
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, pairwise
from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw

from .._utils.log import listing
from .._utils.progress import progress
from .._utils.threads import blocks
from .._utils.types import Array
from .names import rows_of
from .offsets import offset_samples
from .recording import Recording, n_trials, time_axis

BLOCK = 8192  # samples read at a time
PROBES = 8  # trials, or stretches of a Raw, that stand for all ...
PROBED = 1024  # ... with so many samples each

EPOCHS_FILE = threading.Lock()  # Epochs that are not loaded, and their copies, share one handle


def trials(
    inst: Recording,
    names: list[str],
    window: slice,
    *,
    skip_bad_spans: bool = False,
    keep_offsets: bool = False,
    margin: int = 0,
) -> Iterator[Iterable[Array]]:
    """Yield each trial as its blocks of samples: Epochs have many trials, the others one.

    Each block also has `margin` samples on either side, mirrored where the trial ends.
    """
    n_times = time_axis(inst)[1]

    def widened(read: Callable[[int, int], Array], start: int, stop: int) -> Array:
        block = read(max(start - margin, 0), min(stop + margin, n_times))
        lacking = (max(margin - start, 0), max(stop + margin - n_times, 0))
        return np.pad(block, ((0, 0), lacking), "reflect") if any(lacking) else block

    if isinstance(inst, BaseRaw):
        read = _RawReader(inst, names, skip_bad_spans, keep_offsets)
        parts = progress(blocks(window.stop - window.start, BLOCK), "Raw")
        yield (widened(read, window.start + p.start, window.start + p.stop) for p in parts)
        return
    quiet = None
    if (
        not keep_offsets
        and inst.baseline is None
        and (some := list(islice(_each(inst, names), PROBES)))
    ):
        quiet = offset_samples(inst, names, np.nan_to_num(some, posinf=0, neginf=0))
    for data in progress(_each(inst, names), "Epochs", n_trials(inst)):
        if quiet is not None:
            data -= finite(data[:, quiet], names).mean(axis=1, keepdims=True)
        yield [widened(partial(_read_array, data, names), window.start, window.stop)]


def excerpt(inst: Recording, names: list[str]) -> list[Array]:
    """A few unbroken stretches from outside the bad spans, as they are."""
    if isinstance(inst, BaseRaw):
        picks = rows_of(names, inst.ch_names)
        parts = _probes(good_windows(inst, slice(0, inst.n_times)))
        found = [inst.get_data(picks, part.start, part.stop) for part in parts]
    else:
        found = list(islice(_each(inst, names), PROBES))
    return found or [np.zeros((len(names), 0))]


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


def stretches(raw: BaseRaw) -> tuple[Array, Array]:
    """The edges of the good and bad stretches that make up a Raw, and which of them are good."""
    good = good_windows(raw, slice(0, raw.n_times))
    edges = np.unique(
        [0, raw.n_times, *(each.start for each in good), *(each.stop for each in good)]
    )
    return edges, np.isin(edges[:-1], [each.start for each in good])


def good_segments(inst: Recording, names: list[str]) -> list[Array]:
    """The unbroken stretches of the data: epochs, or what lies between a Raw's bad spans."""
    if isinstance(inst, BaseRaw):
        picks = rows_of(names, inst.ch_names)
        parts = good_windows(inst, slice(0, inst.n_times))
        segments = [finite(inst.get_data(picks, each.start, each.stop), names) for each in parts]
    else:
        segments = [finite(each, names) for each in _each(inst, names)]
    if not segments:
        raise ValueError("No data are left to fit: every epoch or time span is marked bad.")
    if np.iscomplexobj(segments[0]):
        raise TypeError("The data must be real, but are complex.")
    return segments


def mapped_copy(inst: Recording, names: list[str], function: Callable[[Array], Array]) -> Any:
    """A copy whose channels `names` have gone through a function of (..., channels, times)."""
    out = inst.copy()
    if isinstance(out, BaseRaw | mne.BaseEpochs):
        with EPOCHS_FILE:
            out.load_data()
    picks = rows_of(names, out.ch_names)
    return out.apply_function(function, picks=picks, channel_wise=False, verbose=False)


def finite(block: Array, names: Sequence[str]) -> Array:
    """Return the block, or name the channels that hold NaN or infinity."""
    broken = ~np.isfinite(block).all(axis=1)
    if broken.any():
        raise ValueError(
            f"The data hold NaN or infinite values in {listing(np.array(names)[broken])}. "
            "Mark these channels as bad, or the time spans as BAD."
        )
    return block


def _each(inst: mne.Evoked | mne.BaseEpochs, names: list[str]) -> Iterator[Array]:
    """A copy of each trial."""
    picks = rows_of(names, inst.ch_names)
    # Epochs keep their place in themselves while iterating, hence the shallow copy.
    remaining = iter([inst.data] if isinstance(inst, mne.Evoked) else copy.copy(inst))
    while True:
        with EPOCHS_FILE:
            data = next(remaining, None)
        if data is None:
            return
        yield data[picks].astype(np.result_type(data, np.float32), copy=False)


def _read_array(data: Array, names: Sequence[str], start: int, stop: int) -> Array:
    return finite(data[:, start:stop], names)


def _probes(windows: list[slice]) -> list[slice]:
    """Pieces of these windows, spread evenly over them."""
    pieces = [
        slice(window.start + piece.start, window.start + piece.stop)
        for window in windows
        for piece in blocks(window.stop - window.start, PROBED)
    ]
    chosen = np.linspace(0, len(pieces) - 1, min(PROBES, len(pieces)))
    return [pieces[index] for index in chosen.round().astype(int)]


class _RawReader:
    """Each stretch, good or bad, has offsets of its own. NaN is at home in the bad ones only."""

    def __init__(self, raw: BaseRaw, names: list[str], skip_bad: bool, keep_offsets: bool) -> None:
        self.read = partial(raw.get_data, rows_of(names, raw.ch_names))
        self.names = names
        self.skip_bad = skip_bad
        self.edges, self.is_good = stretches(raw)
        self.offsets = (lambda _: 0.0) if keep_offsets else cache(self._offsets)

    def __call__(self, start: int, stop: int) -> Array:
        block = self.read(start, stop)
        first, last = np.searchsorted(self.edges, [start, stop - 1], "right") - 1
        edges = self.edges[first : last + 2].clip(start, stop) - start
        for index, (low, high) in enumerate(pairwise(edges), int(first)):
            if self.is_good[index] and not np.isfinite(block[:, low:high].sum()):
                finite(block[:, low:high], self.names)
            if self.is_good[index] or not self.skip_bad:
                block[:, low:high] -= self.offsets(index)
        good = self.is_good[first : last + 1]
        return block[:, good.repeat(np.diff(edges))] if self.skip_bad and not good.all() else block

    def _offsets(self, index: int) -> Array:
        parts = _probes([slice(*self.edges[index : index + 2])])
        data = np.hstack([self.read(part.start, part.stop) for part in parts])
        known = np.isfinite(data)
        return (np.sum(data, axis=1, where=known) / known.sum(axis=1).clip(1))[:, None]
