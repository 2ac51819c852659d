"""One page that shows a scan."""

from typing import TYPE_CHECKING

import mne
import numpy as np

from .._utils.checks import check_type
from ..inverse import ScanFit
from ._layout import check_evoked, currents_of, draw_map, draw_peak_courses, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_scan_fit(fit: ScanFit, evoked: mne.Evoked | None = None, *, show: bool = True) -> "Figure":
    """Show the size of a scan's output at every location. Also ``fit.plot``.

    Parameters
    ----------
    fit : ScanFit
        The fit.
    evoked : Evoked | None
        If given, the map is of these data, and its peaks' time courses are shown too.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    check_type("fit", fit, ScanFit, "a ScanFit")
    if evoked is None:
        power = fit.solution.power()
    else:
        check_evoked(fit, evoked)
        courses = currents_of(fit, evoked).real
        power = np.mean(courses**2, axis=1)
    with page(fit.summary, 1 if evoked is None else 2, show) as (fig, rows):
        draw_map(rows[0], fit.sources, np.sqrt(power), "RMS (noise = 1)")
        if evoked is not None:
            axes = rows[1].subplots()
            draw_peak_courses(axes, fit.sources, evoked.times, courses, "Size (noise = 1)")
    return fig
