"""The second pass: every candidate gets its score, to which a matching component adds."""

import numpy as np

from ..._utils.types import Array
from .._candidates import Candidates, find_candidates
from .._events import Events, Reason, make_events, vertex
from .._score import score
from .._signal.segment import Segment
from .._signal.whitening import White
from .._signal.windows import around
from .components import LEAD, MATCH, Component, excess_patterns
from .survey import LIKELY

NEAR = 8  # samples by which a match may lead or trail its event
CHANCE = 3.3  # the match that a minute of Gaussian noise reaches about twice
DWARFED = 0.8  # the log of how much smaller than its component's members a spike can well be
FAVOUR = 0.3  # of a component of spikes, when several match one event
EXPLAINED = 0.5  # of an event's size, that the match of its component reaches
FIT = 0.25  # the least cosine between its channels and the component's, if it is large
LARGE = 12.0  # z-score
LISTED = 0.02  # the probability under which a small event is not even listed as rejected
QUANTILE_OF_NORMAL = 0.385  # of the absolute value, at the segment's quantile


def score_segment(
    segment: Segment,
    white: White,
    components: list[Component],
    gates: list[str],
    sensitivity: float,
) -> tuple[Events, Array]:
    """Return the segment's events, rejected ones too, and its activations."""
    activations = _filter(segment, components)
    found, peaks, labels = matched_candidates(segment, white, components, activations)
    probabilities, reasons = score(found.evidence, gates)
    reasons[probabilities > 1 - sensitivity] = Reason.NONE
    kept = (probabilities > LISTED) | (found.patterns.max(axis=1) > LARGE) | (reasons == 0)
    events = make_events(segment, peaks[kept], labels[kept], probabilities[kept], reasons[kept])
    return events, segment.binned(activations)


def matched_candidates(
    segment: Segment, white: White, components: list[Component], activations: Array
) -> tuple[Candidates, Array, Array]:
    """The candidates with the evidence of their matches, their peaks, and their components."""
    favour = np.array([1 + FAVOUR * each.probability for each in components], np.float32)
    likely = [each.probability > LIKELY for each in components]
    found = find_candidates(segment, white, activations[likely].max(axis=0, initial=0))
    if not components:
        return found, found.peaks, np.full(len(found.peaks), -1)
    windows = around(activations, found.columns, NEAR, NEAR)
    cosines = excess_patterns(found.patterns) @ np.transpose([each.basis for each in components])
    fits = (cosines > FIT) | (found.patterns.max(axis=1, keepdims=True) < LARGE)
    matches = windows.max(axis=2) * fits
    each, labels = np.arange(len(matches)), np.argmax(matches * favour, axis=1)
    match = matches[each, labels].clip(1e-3)
    belongs = (match > EXPLAINED * np.exp(found.evidence["size"])) & (match > MATCH)
    columns = found.columns - NEAR + windows[each, labels].argmax(axis=1)
    offsets = np.array([component.peak_offset for component in components])[labels]
    peaks = np.where(belongs, vertex(activations, columns, labels) + offsets, found.peaks)

    chance = np.array([_mirror_level(segment, row) for row in activations])[labels]
    flanks = np.abs(around(activations, columns, 44, 44, labels))
    flank = np.maximum(flanks[:, :26].mean(axis=1), flanks[:, -26:].mean(axis=1))
    of_component = [component.evidence for component in components]
    added = {name: np.array([c[name] for c in of_component])[labels] for name in of_component[0]}
    found.evidence.update(
        added,
        support=belongs * np.array([component.support for component in components])[labels],
        dwarfed=(added["usual"] - found.evidence["size"] - DWARFED).clip(0),
        match=np.log(match / chance).clip(None, 1),
        flank=np.log(flank.clip(1e-3) / match).clip(-1.7),
    )
    return found, peaks, np.where(belongs, labels, -1)


def _mirror_level(segment: Segment, activation: Array) -> float:
    """The second best match of the inverted template. The background matches either sign alike."""
    inverted = -activation[segment.peaks(np.abs(activation), CHANCE)]
    return float(np.sort(np.r_[CHANCE, CHANCE, inverted.clip(None, 2 * CHANCE)])[-2])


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
