"""A template head that needs no download, and simulated data with known sources."""

from ._simulate import Simulation, simulate_evoked
from ._spikes import SpikeSimulation, simulate_spikes
from ._template import TemplateHead, template_head

__all__ = [
    "Simulation",
    "SpikeSimulation",
    "TemplateHead",
    "simulate_evoked",
    "simulate_spikes",
    "template_head",
]
