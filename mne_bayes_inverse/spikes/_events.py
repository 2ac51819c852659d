"""The table of events, rejected ones included."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Self

import numpy as np

from .._utils.types import Array
from ._signal.segment import Segment
from ._signal.windows import around

INVOLVED = 6.0  # the z-score from which a channel takes part in an event
LAG = 6  # samples by which its peak may lead or trail, 47 ms


class Reason(IntEnum):
    """Why an event is no spike. Saved files hold these numbers."""

    NONE = 0
    NOT_ISOLATED = 1
    EVERYWHERE = 2
    NOT_POINTED = 3
    LOOSE_CONTACT = 4
    EYE_MOVEMENT = 5
    NO_MATCH = 6
    REJECTED_COMPONENT = 7
    TOO_SMALL = 8
    REVIEWED = 9


@dataclass(frozen=True, eq=False)
class Events:
    """A row for each event. `channels` and `lags` have `counts` entries for each, largest first."""

    times: Array
    durations: Array
    labels: Array
    scores: Array
    z_scores: Array
    reasons: Array
    counts: Array
    channels: Array
    lags: Array

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Concatenate, in the order of time."""
        columns = (np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        whole = cls(*columns)
        return whole.take(np.argsort(whole.times, kind="stable"))

    @property
    def main_channels(self) -> Array:
        """The channel on which each event is largest."""
        return np.asarray(self.channels[np.cumsum(self.counts) - self.counts])

    def take(self, rows: Array) -> Self:
        """The events of these indices."""
        counts = self.counts[rows]
        ends = np.cumsum(self.counts)[rows]
        entries = np.repeat(ends - np.cumsum(counts), counts) + np.arange(counts.sum())
        columns = {field.name: getattr(self, field.name)[rows] for field in fields(self)[:-2]}
        return replace(self, **columns, channels=self.channels[entries], lags=self.lags[entries])

    def split(self, entries: Array) -> list[Array]:
        """Cut `channels` or `lags` into those of each event."""
        return np.split(entries, np.cumsum(self.counts))[:-1]

    def rejecting(self, which: Array, reason: Reason) -> Self:
        """Give this reason to those of these events that have none."""
        return replace(self, reasons=np.where(which & (self.reasons == 0), reason, self.reasons))


def make_events(
    segment: Segment,
    peaks: Array,
    labels: Array,
    scores: Array,
    reasons: Array,
    durations: Array | None = None,
) -> Events:
    """The segment's own peaks, in fractional columns, as events with channels and lags."""
    own = segment.owns(columns := np.round(peaks).astype(int))
    peaks = peaks[own]
    columns = columns[own]
    z_scores = around(segment.z_scores, columns, 4, 4).max(axis=2)
    largest = z_scores.max(axis=1)
    least = np.where(reasons[own] == 0, np.clip(0.15 * largest, INVOLVED, None), np.inf)
    rows, channels = np.nonzero(z_scores >= np.minimum(least, largest)[:, None])
    channels = channels[np.lexsort((-z_scores[rows, channels], rows))]
    lags = apex(segment.diffs, columns[rows], channels)[0] - peaks[rows]
    return Events(
        times=(segment.start + peaks) / segment.rate,
        durations=np.zeros(len(peaks)) if durations is None else durations[own] / segment.rate,
        labels=labels[own].astype(np.int16),
        scores=scores[own].astype(np.float32),
        z_scores=largest,
        reasons=reasons[own].astype(np.int8),
        counts=np.bincount(rows, minlength=len(peaks)),
        channels=channels.astype(np.int16),
        lags=(lags / segment.rate).astype(np.float32),
    )


def apex(diffs: Array, columns: Array, rows: Array) -> tuple[Array, Array]:
    """The fractional column of the sharpest peak near each of these, and its sign."""
    wave = around(diffs, columns, LAG + 5, LAG + 5, rows).cumsum(axis=1)
    height = wave[:, 4:-4] - (wave[:, :-8] + wave[:, 8:]) / 2  # over its surroundings
    each = np.arange(len(columns))
    best = np.abs(height[:, 1:-1]).argmax(axis=1) + 1
    signs = np.where(height[each, best] < 0, -1, 1).astype(np.float32)
    return columns - LAG - 1 + vertex(height * signs[:, None], best, each), signs


def vertex(values: Array, columns: Array, rows: Array) -> Array:
    """The tops of the parabolas through these entries and their neighbours."""
    before, at, after = around(values, columns, 1, 1, rows).T.astype(float)
    shift = (after - before) / (2 * (2 * at - before - after).clip(1e-9))
    return np.asarray(columns + shift.clip(-0.49, 0.49))
