"""An average beside what its sources explain."""

from typing import TYPE_CHECKING

import mne
import numpy as np

from .._data.reading import trials
from ..inverse import Fit
from ._layout import check_evoked, page
from ._traces import UNITS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_explained(
    fit: Fit, evoked: mne.Evoked, forward: mne.Forward, *, show: bool = True
) -> "Figure":
    """Draw butterfly plots of the data, of what the sources explain, and of the rest.

    Parameters
    ----------
    fit : ChampagneFit | ScanFit | MEMFit | HierarchicalFit
        The fit.
    evoked : Evoked
        Real data from its sensors.
    forward : Forward
        The model that was fitted.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure, with a row for each type of channel.
    """
    check_evoked(fit, evoked)
    ((data,),) = trials(evoked, fit.ch_names, slice(0, len(evoked.times)))
    data = fit.sensors.operator @ data / fit.sensors.scale[:, None]
    fields = fit.predict(evoked, forward).data
    types = np.array(fit.info.get_channel_types())
    with page("", len(set(types)), show, 2.4) as (fig, rows):
        for row, kind in zip(rows, dict.fromkeys(types), strict=True):
            whole, ours = data[types == kind], fields[types == kind]
            share = 1 - np.sum((whole - ours) ** 2) / np.sum(whole**2)
            parts = {
                f"Data ({kind})": whole,
                f"Sources: {share:.0%} explained": ours,
                "Rest": whole - ours,
            }
            panels = row.subplots(1, 3, sharey=True)
            for axes, (title, values), colour in zip(
                panels, parts.items(), ("k", "C3", "0.5"), strict=True
            ):
                axes.plot(evoked.times, UNITS[kind][1] * values.T, color=colour, linewidth=0.4)
                axes.set(title=title, xlabel="Time (s)", xmargin=0)
            panels[0].set_ylabel(UNITS[kind][0])
    return fig
