"""From the last pass over a recording to its events."""

from functools import partial

import numpy as np

from .._utils.types import Array
from ._classic import threshold_segment
from ._events import Events, Reason
from ._matched.components import Component
from ._matched.filters import score_segment
from ._scan import Scanner
from ._signal.segment import Segment
from ._signal.whitening import White

FEWEST_POPS = 3  # of a loose contact


def search(
    scanner: Scanner, method: str, components: list[Component], gates: list[str], sensitivity: float
) -> tuple[Events, Array]:
    """Set the activations. Return all events, and which bins hold data."""
    if method == "classic":
        detect = partial(threshold_segment, components=components)
    else:
        detect = partial(score_segment, components=components, gates=gates, sensitivity=sensitivity)
    parts, binned = zip(
        *scanner.scan(partial(_visit, detect), "Detecting", again=False), strict=True
    )
    *activations, usable = np.hstack(binned)
    for component, activation in zip(components, activations, strict=True):
        component.activation = activation
    return Events.join(list(parts)), usable > 0


def loose_contacts(events: Events, names: list[str]) -> list[str]:
    """The channels that pop."""
    pops = np.bincount(events.main_channels[events.reasons == Reason.LOOSE_CONTACT])
    return [names[row] for row in np.flatnonzero(pops >= FEWEST_POPS)]


def _visit(
    detect: partial[tuple[Events, Array]], segment: Segment, white: White
) -> tuple[Events, Array]:
    events, activations = detect(segment, white)
    return events, np.vstack([activations, segment.binned(segment.valid[None])])
