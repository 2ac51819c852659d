"""One page that shows what MEM makes of an Evoked."""

from typing import TYPE_CHECKING

import mne
import numpy as np

from .._utils.checks import check_type
from .._utils.types import Array
from ..inverse import MEMFit
from ._layout import check_evoked, currents_of, draw_map, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PARCELS = 5  # that get a colour


def plot_mem_fit(fit: MEMFit, evoked: mne.Evoked, *, show: bool = True) -> "Figure":
    """Show MEM's estimate at its peak, with what it says of each sample. Also ``fit.plot``.

    Parameters
    ----------
    fit : MEMFit
        The fit.
    evoked : Evoked
        Real data from the sensors of the fit.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    check_type("fit", fit, MEMFit, "a MEMFit")
    check_evoked(fit, evoked)
    probabilities = fit.probabilities(evoked)
    times = evoked.times
    currents = np.abs(currents_of(fit, evoked))
    peak = np.sum(currents**2, axis=0).argmax()
    with page(fit.summary, 3, show) as (fig, (top, middle, bottom)):
        label = f"Current at {times[peak]:.3g} s (nAm)"
        draw_map(top, fit.sources, currents[:, peak], label)
        axes = middle.subplots()
        order = _by_power(fit, currents)
        axes.plot(times, probabilities[order[MOST_PARCELS:]].T, color="0.8", linewidth=0.5)
        for parcel in order[:MOST_PARCELS]:
            axes.plot(
                times,
                probabilities[parcel],
                label=f"parcel {parcel}" + ", main generator" * int(parcel == order[0]),
            )
        axes.set(title="Probability of being active", xlabel="Time (s)", ylim=(0, 1.05))
        axes.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        size = "area (cm²)" if fit.sources.kind in ("surface", "mixed") else "volume (cm³)"
        curves = {
            "Entropy drop (nats)": fit.entropy_drop(evoked),
            f"Active {size}, above 30% of the largest current": fit.active_area(evoked),
        }
        for axes, (title, values) in zip(bottom.subplots(1, 2), curves.items(), strict=True):
            axes.plot(times, values, "k", times[peak], values[peak], "C3o")
            axes.set(title=title, xlabel="Time (s)", ylim=(0, None))
    return fig


def _by_power(fit: MEMFit, currents: Array) -> Array:
    """The parcels, from the one with the most current down."""
    numbers = fit.parcel_map.data.astype(int)
    power = np.sum(currents**2, axis=1).repeat(numbers.shape[1])
    return np.argsort(-np.bincount(numbers.ravel() + 1, power, fit.n_parcels + 1)[1:])
