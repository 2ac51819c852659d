"""The maps of an ICA beside their places in the brain."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.channels import pick_channels
from .._data.estimate import magnitudes
from .._data.names import rows_of
from .._data.sources import make_sources
from .._data.subspace import ICA
from .._template.electrodes import copy_positions
from .._utils.types import Array
from ..separation import patterns, pick_components
from ._layout import draw_map, page, planes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 64
ARROW = 30  # mm


def plot_component_locations(
    ica: ICA,
    locations: Sequence[Any],
    forward: mne.Forward,
    *,
    picks: Any = None,
    show: bool = True,
) -> "Figure":
    """Show each component's map beside its dipoles or its source estimate.

    Parameters
    ----------
    ica : ICA
        The ICA. Its maps are drawn on magnetometers, or else gradiometers, or else EEG.
    locations : list of Dipole | list of SourceEstimate
        The result of :func:`~mne_bayes_inverse.localize_components`.
    forward : Forward
        The forward model that it was given.
    picks : int | list of int | None
        The components that it was given, up to 64.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    chosen = pick_components(ica, picks)
    sources = make_sources(forward, "auto")
    if len(chosen) != len(locations) or len(chosen) > MOST_ROWS:
        raise ValueError(
            f"There are {len(locations)} locations for {len(chosen)} components. Pass the picks "
            f"that were localised, up to {MOST_ROWS}."
        )
    shown, info = _map_sensors(ica, forward)
    fields = patterns(ica)
    with page("", len(chosen), show, 2.3) as (fig, rows):
        for row, index, place in zip(rows, chosen, locations, strict=True):
            left, right = row.subfigures(1, 2, width_ratios=[1, 4])
            axes = left.subplots()
            title = f"ICA{index:03d}"
            mne.viz.plot_topomap(fields[shown, index], info, axes=axes, show=False)
            if isinstance(place, mne.Dipole):
                title += f", {place.gof[0]:.0f}% explained"
                for view, plane in planes(right, sources):
                    starts = 1e3 * place.pos.T[plane]
                    arrows = ARROW * place.ori.T[plane]
                    view.plot(*starts, "o", color="C3")
                    view.quiver(
                        *starts,
                        *arrows,
                        color="C3",
                        units="xy",
                        scale=1,
                        width=2,
                        clip_on=False,
                        in_layout=False,
                    )
            else:
                draw_map(
                    right, sources, magnitudes("locations", place)[:, 0], "Size (nAm, or noise = 1)"
                )
            axes.set_title(title, size="medium")
    return fig


def _map_sensors(ica: ICA, forward: mne.Forward) -> tuple[Array, mne.Info]:
    """The localised channels of one type, where the forward model has them."""
    rows = rows_of(pick_channels(ica.info, forward, None), ica.ch_names)
    types = np.array(ica.info.get_channel_types(rows))
    rows = rows[types == next(kind for kind in ("mag", "grad", "eeg") if kind in types)]
    info = mne.pick_info(ica.info, rows)
    copy_positions(forward, info)
    return rows, info
