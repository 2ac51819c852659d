"""Events that a person marks, measured like those that the detector finds."""

import re
from dataclasses import replace

import mne
import numpy as np

from .._utils.types import Array
from ._events import Events, apex, make_events
from ._matched.components import MEMBER_COSINE, Component, excess_patterns
from ._signal.segment import Segment, read_segment, segment_spans
from ._signal.stream import Stream
from ._signal.windows import around

SPIKE = re.compile(r"spike(?:/(-?\d+))?", re.I)
UNKNOWN = -2  # in place of a component, which the event's channels are to choose
UNMOVED = 0.004  # s, by which saving annotations may round them
SAME_EVENT = 0.05  # s


def matching(times: Array, others: Array, tolerance: float) -> tuple[Array, Array]:
    """The indices of the times that lie so near one of the sorted others, and of those others."""
    if not len(others):
        return np.empty(0, int), np.empty(0, int)
    nearest = np.searchsorted((others[1:] + others[:-1]) / 2, times)
    near = np.flatnonzero(np.abs(others[nearest] - times) <= tolerance)
    return near, nearest[near]


def check_times(times: object, end: float) -> Array:
    """Require seconds within the recording."""
    values = np.atleast_1d(np.asarray(times, float))
    if values.ndim != 1 or not np.all((values >= 0) & (values < end)):
        raise ValueError(f"times must be seconds from 0 to {end:g}, from the first sample.")
    return values


def read_marks(annotations: mne.Annotations) -> tuple[Array, Array, Array]:
    """Of the spikes among them: the middles, the components, and which are spans, not points."""
    matches = [SPIKE.fullmatch(text.strip()) for text in annotations.description]
    chosen = np.array([bool(match) for match in matches], bool)
    labels = np.array([int(match[1] or UNKNOWN) for match in matches if match], int)
    durations = annotations.duration[chosen]
    return annotations.onset[chosen] + durations / 2, labels, durations > 0


def peaks_near(segment: Segment, times: Array) -> tuple[Array, Array]:
    """The sharpest peak within 47 ms of each time, and the z-scores of all channels there."""
    columns = np.round(times * segment.rate).astype(int) - segment.start
    patterns = around(segment.z_scores, columns, 6, 6).max(axis=2)
    return apex(segment.diffs, columns, patterns.argmax(axis=1))[0], patterns


def events_at(
    stream: Stream, times: Array, labels: Array, snap: Array, components: list[Component]
) -> list[Events]:
    """Measure events, at their own times or where `snap` says so at the nearest peak."""
    parts = []
    columns = np.round(times * stream.rate)
    for start, stop in segment_spans(stream):
        if not (own := (columns >= start) & (columns < stop)).any():
            continue
        segment = read_segment(stream, (start, stop))
        given = times[own] * stream.rate - segment.start
        peaks, patterns = peaks_near(segment, times[own])
        peaks = np.where(snap[own] & segment.owns(np.round(peaks).astype(int)), peaks, given)
        chosen = np.where(labels[own] == UNKNOWN, _most_like(patterns, components), labels[own])
        events = make_events(segment, peaks, chosen, np.ones(len(peaks)), np.zeros(len(peaks), int))
        if len(events.times) < len(peaks):
            lost = times[own][~segment.owns(np.round(peaks).astype(int))]
            raise ValueError(f"The mark at {lost[0]:.3f} s lies in a BAD span or at an edge.")
        parts.append(events)
    return parts


def relabelled(events: Events, rows: Array, labels: Array | int) -> Events:
    """The events, with these given to other components."""
    changed = events.labels.copy()
    changed[rows] = labels
    return replace(events, labels=changed)


def _most_like(patterns: Array, components: list[Component]) -> Array:
    cosines = [each.is_spike * excess_patterns(patterns) @ each.basis for each in components]
    return np.argmax([np.full(len(patterns), MEMBER_COSINE), *cosines], axis=0) - 1
