"""From the last pass over a recording to its events."""

from functools import partial

import numpy as np

from .._utils.types import Array
from ._candidates import CANDIDATE, Candidates, loose_contacts, tally
from ._classic import threshold_segment
from ._events import Events, Reason
from ._matched.components import Component
from ._matched.filters import match_segment
from ._scan import Scanner
from ._signal.segment import Segment


def search(
    scanner: Scanner, method: str, components: list[Component], loose: Array
) -> tuple[Events, Array, Array]:
    """Set the activations. Return all events, the loose contacts, and which bins hold data."""
    visit = partial(_search_segment, method=method, components=components, loose=loose)
    parts = []
    activations = []
    usable = []
    counts = np.zeros((3, len(loose)), int)
    for events, binned, segment_counts in scanner.scan(visit, "Detecting", again=False):
        parts.append(events)
        activations.append(binned[:-1])
        usable.append(binned[-1] > 0)
        counts += segment_counts
    for component, activation in zip(components, np.hstack(activations), strict=True):
        component.activation = activation
    events = Events.join(parts)
    popping = loose_contacts(counts, scanner.gates)
    new = (popping & ~loose)[events.main_channels]
    return events.rejecting(new, Reason.LOOSE_CONTACT), popping, np.concatenate(usable)


def above_threshold(events: Events, components: list[Component]) -> Events:
    """Drop the matches that fall short. One that was a candidate too stays, as rejected."""
    thresholds = np.array([*(each.threshold for each in components), 0])
    short = events.scores <= thresholds[events.labels]
    kept = ~short | (events.scores > 0) & (events.z_scores > CANDIDATE)
    return events.rejecting(short, Reason.TOO_SMALL).take(np.flatnonzero(kept))


def _search_segment(
    segment: Segment, found: Candidates, method: str, components: list[Component], loose: Array
) -> tuple[Events, Array, Array]:
    if method == "classic":
        events, activations = threshold_segment(segment, components)
    else:
        events, activations = match_segment(segment, found, components, loose)
    return (
        events,
        np.vstack([activations, segment.binned(segment.valid[None])]),
        tally(segment, found),
    )
