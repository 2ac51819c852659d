"""Interictal spikes: found segment by segment, grouped by NMF, and told from artifacts."""

from ._average import end_to_end as end_to_end
from ._detect import detect_spikes, mark_spikes
from ._events import Events
from ._matched.components import Component
from ._result import Spikes
from ._score import ALLOWANCES
from ._signal.montage import bipolar_pairs
from ._sources import SpikeSource
from ._timeline import Timeline

__all__ = [
    "ALLOWANCES",
    "Component",
    "Events",
    "SpikeSource",
    "Spikes",
    "Timeline",
    "bipolar_pairs",
    "detect_spikes",
    "mark_spikes",
]
