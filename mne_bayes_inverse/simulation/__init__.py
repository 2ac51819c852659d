"""A template head that needs no download, and simulated data with known sources."""

from ._simulate import Simulation, simulate_evoked
from ._template import TemplateHead, template_head

__all__ = ["Simulation", "TemplateHead", "simulate_evoked", "template_head"]
