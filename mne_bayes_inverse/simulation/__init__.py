"""A template head that needs no download, and simulated data with known sources."""

from .._template.head import TemplateHead, template_head
from ._evoked import Simulation, simulate_evoked
from ._spikes import SpikeSimulation, simulate_spikes

__all__ = [
    "Simulation",
    "SpikeSimulation",
    "TemplateHead",
    "simulate_evoked",
    "simulate_spikes",
    "template_head",
]
