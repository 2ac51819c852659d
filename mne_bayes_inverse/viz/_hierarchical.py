"""One page that shows the prior of hierarchical Bayes beside its posterior."""

from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._utils.checks import check_type
from ..inverse import HierarchicalFit
from ._layout import check_evoked, currents_of, draw_map, draw_peak_courses, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_hierarchical_fit(
    fit: HierarchicalFit, evoked: mne.Evoked | None = None, *, show: bool = True
) -> "Figure":
    """Show the currents' deviations before and after the data. Also ``fit.plot``.

    Parameters
    ----------
    fit : HierarchicalFit
        The fit. Its windows are averaged.
    evoked : Evoked | None
        If given, the strongest time courses and the goodness of fit are shown too.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    check_type("fit", fit, HierarchicalFit, "a HierarchicalFit")
    if evoked is not None:
        check_evoked(fit, evoked)
    with page(fit.summary, 2 if evoked is None else 3, show) as (fig, rows):
        maps = {"Prior": fit.prior_variances, "Posterior": fit.variances}
        for row, (name, stc) in zip(rows, maps.items(), strict=False):
            deviations = np.sqrt(stc.data.mean(axis=1))
            draw_map(row, fit.sources, deviations, f"{name} deviation (nAm)")
        if evoked is not None:
            _draw_courses(rows[2], fit, evoked)
    return fig


def _draw_courses(row: Any, fit: HierarchicalFit, evoked: mne.Evoked) -> None:
    left, right = row.subplots(1, 2)
    currents = 1e9 * currents_of(fit, evoked).real
    draw_peak_courses(left, fit.sources, evoked.times, currents, "Current (nAm)")
    right.plot(evoked.times, fit.gof(evoked), "k", linewidth=1)
    right.set(title="Goodness of fit (%)", xlabel="Time (s)", ylim=(0, 100))
