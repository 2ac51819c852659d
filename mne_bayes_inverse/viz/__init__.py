"""Figures, drawn with Matplotlib and without a display."""

from ._champagne import plot_champagne_fit
from ._cortex import plot_cortex
from ._mem import plot_mem_fit

__all__ = ["plot_champagne_fit", "plot_cortex", "plot_mem_fit"]
