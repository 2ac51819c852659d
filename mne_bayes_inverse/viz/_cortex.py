"""Surface estimates side by side on the inflated cortex."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.maps import Labels, as_labels
from .._utils.checks import check_number, check_option, check_type
from .._utils.docstrings import documented
from .._utils.files import PathLike
from .._utils.types import Array
from ._maps import Reduce, Scale, Time, is_sparse, map_values
from ._surface import VIEWS, Cortex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPOT = 8.0  # mm, the radius of a source among zeros
USUAL_VIEWS = list(VIEWS)[:6]


@documented
def plot_cortex(
    estimates: Mapping[str, mne.SourceEstimate | mne.VectorSourceEstimate],
    subjects_dir: PathLike,
    *,
    time: Time = None,
    reduce: Reduce = "rms",
    threshold: float | None = None,
    shared_scale: bool = False,
    views: Sequence[str] | None = None,
    outlines: Labels | None = None,
    radius: float | None = None,
    label: str | None = None,
    show: bool = True,
) -> "Figure":
    """Draw surface estimates on the inflated cortex, one row each. It needs no 3-D viewer.

    Parameters
    ----------
    estimates : dict of SourceEstimate | VectorSourceEstimate
        The estimates by title: currents, scans, contrasts or statistics.
    subjects_dir : path-like
        The FreeSurfer folder that holds their subject.
    {map_options}
    shared_scale : bool
        Whether all rows have one colour scale.
    views : list of str | None
        Of ``"left lateral"``, ``"left medial"``, ``"right medial"``, ``"right lateral"``,
        ``"dorsal"``, ``"ventral"``, ``"anterior"`` and ``"posterior"``. None is the first six, and
        the last two if a strong source would be out of sight without them.
    outlines : Label | list of Label | None
        Regions to outline.
    radius : float | None
        Each source is a spot of this radius in mm. None is 8 for a few sources among zeros, and
        interpolates any other estimate.
    label : str | None
        The text beside the colour bar.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    import matplotlib.pyplot as plt

    _check(estimates, views, radius)
    subjects = {stc.subject for stc in estimates.values()}
    cortices = {subject: Cortex.read(Path(subjects_dir, subject)) for subject in subjects}
    values = [map_values(stc, time, reduce) for stc in estimates.values()]
    scales = [Scale.of(np.hstack(values) if shared_scale else each, threshold) for each in values]
    maps = [(cortices[stc.subject], stc.vertices) for stc in estimates.values()]
    views = views or _views_that_show(maps, values)
    widths = [maps[0][0].width(view) for view in views]
    size = (1.2 + sum(widths) / 95, 2.5 * len(maps))
    fig = plt.figure(figsize=size, layout="constrained")
    rows = fig.subfigures(len(maps), squeeze=False)[:, 0]
    for row, title, (cortex, vertices), each, scale in zip(
        rows, estimates, maps, values, scales, strict=True
    ):
        spread = _spread(cortex.points, cortex.rows(vertices), each, radius)
        colours = np.tile(np.where(cortex.in_sulcus, 0.72, 0.9)[:, None], 3)
        colours[scale.shows(spread)] = scale.colours(spread[scale.shows(spread)])
        panels = row.subplots(1, len(views), width_ratios=widths, squeeze=False)[0]
        _draw_views(panels, cortex, views, colours, _masks(cortex, outlines))
        row.colorbar(scale.mappable, ax=panels, shrink=0.8, pad=0.01, label=label or scale.unit)
        row.suptitle(title, parse_math=False)
    if show:
        plt.show()
    return fig


def _check(estimates: Mapping[str, Any], views: Sequence[str] | None, radius: float | None) -> None:
    check_type("estimates", estimates, Mapping, "a dict from titles to estimates")
    if not estimates:
        raise ValueError("estimates is empty.")
    for stc in estimates.values():
        check_type("Each estimate", stc, (mne.SourceEstimate, mne.VectorSourceEstimate), "cortical")
        if stc.subject is None:
            raise ValueError("An estimate has no subject. Set its subject attribute.")
    check_type("views", views or [], (list, tuple), "a list")
    for view in views or ():
        check_option("Each of views", view, tuple(VIEWS))
    check_number("radius", radius or 0)


def _views_that_show(maps: list[tuple[Cortex, list[Array]]], values: list[Array]) -> list[str]:
    """The usual views, and those that show strong sources of which no neighbour is in sight."""
    views = list(USUAL_VIEWS)
    for (cortex, vertices), each in zip(maps, values, strict=True):
        sizes = np.abs(each)
        strong = cortex.rows(vertices)[sizes > (0.1 if is_sparse(each) else 0.9) * sizes.max()]
        sight = {view: cortex.in_sight(view, 0.4)[strong] for view in VIEWS}
        hidden = ~np.any([sight[view] for view in views], axis=0)
        views += [view for view in VIEWS if sight[view][hidden].any()]
    return views


def _spread(points: Array, rows: Array, values: Array, radius: float | None) -> Array:
    """A value for every vertex, from those of the sources."""
    from scipy.spatial import KDTree

    if radius is None and not is_sparse(values):
        distances, nearest = KDTree(points[rows]).query(points, 3)
        weights = 1 / (distances + 1e-3) ** 2
        near = distances[:, 0] <= 2 * np.median(distances[:, 1])
        return near * np.average(values[nearest], axis=1, weights=weights)
    spread = np.zeros(len(points))
    order = np.argsort(np.abs(values))[np.sum(values == 0) :]
    spots = KDTree(points).query_ball_point(points[rows[order]], SPOT if radius is None else radius)
    for spot, value in zip(spots, values[order], strict=True):
        spread[spot] = value
    return spread


def _masks(cortex: Cortex, outlines: Labels | None) -> list[Array]:
    labels = [] if outlines is None else as_labels(outlines)
    if labels is None:
        raise TypeError("outlines must be a Label or a list of them.")
    parts = [p for each in labels for p in ((each.lh, each.rh) if each.hemi == "both" else (each,))]
    everywhere = np.arange(len(cortex.points))
    return [np.isin(everywhere, p.vertices + cortex.n_left * (p.hemi == "rh")) for p in parts]


def _draw_views(
    panels: Any, cortex: Cortex, views: Sequence[str], colours: Array, regions: list[Array]
) -> None:
    for axes, view in zip(panels, views, strict=True):
        cortex.draw(axes, view, colours, regions)
        sides = {1: "L  {}  R", -1: "R  {}  L"}.get(int(VIEWS[view][1][0]), "{}")
        axes.set_title(sides.format(view), fontsize="medium", color="0.35", y=-0.14)
