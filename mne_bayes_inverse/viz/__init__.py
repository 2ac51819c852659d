"""Figures, drawn with Matplotlib and without a display."""

from ._cortex import plot_cortex
from ._fit import plot_champagne_fit

__all__ = ["plot_champagne_fit", "plot_cortex"]
