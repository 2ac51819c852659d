"""The second pass: each component's matched filter, and a threshold from its mirror image."""

import numpy as np

from ..._utils.types import Array
from .._candidates import Candidates
from .._events import Events, Reason, make_events, vertex
from .._signal.segment import APART, Segment, around
from .components import LEAD, Component, excess_patterns

LOWEST = 4.8  # threshold, in deviations of the filtered background
HIGHEST = 8.0
LONE_Z_SCORE = 18.0  # from which a candidate needs no component
LONE_ISOLATION = 4.0
ALONE = 3.0  # the least score over the mean of the busier flank
NEAR = 400  # samples, 3 s
LOUD = 0.75  # the threshold rises where the median score within NEAR exceeds this
FAVOUR = 1.3  # of a spike component, when several match one event
DOMINANT = 12.0  # the z-score of a candidate whose channels and shape decide over a match
FIT = 0.25  # the least cosine between its channels and the component's
STEP = 0.35  # the pointedness under which it is a step
SMALLEST = 0.22  # of the median score of a component
COST = 3.0  # of a match of the inverted template, in true ones
QUANTILE_OF_NORMAL = 0.385  # of the absolute value, at the segment's quantile


def match_segment(
    segment: Segment, found: Candidates, components: list[Component], loose: Array
) -> tuple[Events, Array]:
    """Return the segment's events, of either sign, and its activations.

    Every match is an event, and so is every candidate without one.
    """
    scores = _filter(segment, components)
    peaks, labels, heights = _matches(segment, scores, components, "not_isolated" in found.gates)
    reasons = np.where(loose[found.channels], Reason.LOOSE_CONTACT, found.reasons)
    lone = (reasons == 0) & _stands_alone(found)
    # A match falls to an artifact at the same time, and a doubtful one yields to a lone spike.
    artifact = np.isin(reasons, (Reason.EVERYWHERE, Reason.EYE_MOVEMENT))
    step = (reasons == Reason.NOT_POINTED) & (found.pointedness < STEP)
    bases = np.reshape([each.basis for each in components], (-1, len(segment.z_scores)))
    misfit = (bases[labels] @ excess_patterns(found.patterns).T < FIT) & ~loose[found.channels]
    doubtful = np.array([each._is_vague for each in components], bool)[labels] | (heights < HIGHEST)
    near = np.abs(peaks[:, None] - found.peaks) < APART
    against = artifact | (step | misfit) & (found.z_scores > DOMINANT) | lone & doubtful[:, None]
    kept = ~np.any(near & against, axis=1)
    rest = ~near[kept & (heights > 0)].any(axis=0)
    reasons = np.where((reasons == 0) & ~lone, Reason.NO_MATCH, reasons)
    events = make_events(
        segment,
        np.r_[peaks[kept], found.peaks[rest]],
        np.r_[labels[kept], np.full(rest.sum(), -1)],
        np.r_[heights[kept], found.z_scores[rest]],
        np.r_[np.zeros(kept.sum(), int), reasons[rest]],
    )
    return events, segment.binned(scores)


def mirror_threshold(scores: Array) -> float:
    """The threshold that gains the most matches over those of the inverted template.

    Noise, rhythms and artifacts match either sign equally often, and spikes only their own.
    """
    small = scores[np.abs(scores) < HIGHEST]
    small = small[np.argsort(-np.abs(small))]
    count = np.argmax(np.r_[0, np.cumsum(np.where(small > 0, 1, -COST))])
    threshold = np.r_[np.abs(small), LOWEST][count]
    typical = np.median(np.r_[scores[scores > threshold], 0])
    return float(np.clip(SMALLEST * typical, threshold, HIGHEST))


def _matches(
    segment: Segment, scores: Array, components: list[Component], isolated: bool
) -> tuple[Array, Array, Array]:
    """The peaks of the best-matching component, its number, and its signed score."""
    favour = np.array([1 if each.reasons else FAVOUR for each in components], np.float32)
    weighted = np.abs(scores) * favour[:, None]
    columns = segment.peaks(weighted.max(axis=0, initial=0), LOWEST)
    labels = weighted[:, columns].argmax(axis=0) if components else columns
    peaks = (
        vertex(weighted, columns, labels) + np.array([c.peak_offset for c in components])[labels]
    )
    flanks = np.abs(around(scores, columns, 44, 44, labels))
    heights = scores[labels, columns]
    flank = np.maximum(flanks[:, :26].mean(axis=1), flanks[:, -26:].mean(axis=1))
    loudness = np.median(np.abs(around(scores, columns, NEAR, NEAR, labels)[:, ::2]), axis=1) / LOUD
    kept = np.abs(heights) > np.maximum(LOWEST * loudness.clip(1), ALONE * flank if isolated else 0)
    return peaks[kept], labels[kept], heights[kept]


def _stands_alone(found: Candidates) -> Array:
    """Whether each candidate is large and clear enough to be a spike in no component."""
    lone = found.z_scores > LONE_Z_SCORE * np.where(found.on_heartbeat, 2, 1)
    if "not_isolated" in found.gates:
        lone &= found.isolation > LONE_ISOLATION
    if "everywhere" in found.gates and found.patterns.shape[1] >= 16:
        lone &= np.median(found.patterns, axis=1) < 0.4 * found.z_scores
    return np.asarray(lone)


def _filter(segment: Segment, components: list[Component]) -> Array:
    """The output of each matched filter, in deviations of its background."""
    scores = np.zeros((len(components), len(segment.valid)), np.float32)
    for row, each in zip(scores, components, strict=True):
        lagged = each.time_weights.T @ (each.channel_weights @ segment.diffs)
        inner = row[LEAD : len(row) - len(lagged) + LEAD + 1]
        for lag, term in enumerate(lagged):
            inner += term[lag : lag + len(inner)]
    scores *= (QUANTILE_OF_NORMAL / segment.background(np.abs(scores)))[:, None]
    return scores
