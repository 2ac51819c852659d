"""Figures, drawn with Matplotlib and without a display."""

from ._champagne import plot_champagne_fit
from ._cortex import plot_cortex
from ._explained import plot_explained
from ._hierarchical import plot_hierarchical_fit
from ._ica import plot_component_locations
from ._layout import draw_map as draw_map
from ._layout import page as page
from ._mem import plot_mem_fit
from ._scan import plot_scan_fit
from ._scene import plot_sources_3d
from ._spikes import plot_spikes
from ._traces import plot_spike_events, plot_spike_overlay
from ._volume import plot_volume, to_nifti

__all__ = [
    "plot_champagne_fit",
    "plot_component_locations",
    "plot_cortex",
    "plot_explained",
    "plot_hierarchical_fit",
    "plot_mem_fit",
    "plot_scan_fit",
    "plot_sources_3d",
    "plot_spike_events",
    "plot_spike_overlay",
    "plot_spikes",
    "plot_volume",
    "to_nifti",
]
