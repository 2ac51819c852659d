"""Interictal spikes: found segment by segment, grouped by NMF, and told from artifacts."""

from ._detect import detect_spikes
from ._events import Events
from ._matched.components import Component
from ._result import Spikes
from ._score import ALLOWANCES
from ._signal.montage import bipolar_pairs
from ._timeline import Timeline

__all__ = [
    "ALLOWANCES",
    "Component",
    "Events",
    "Spikes",
    "Timeline",
    "bipolar_pairs",
    "detect_spikes",
]
