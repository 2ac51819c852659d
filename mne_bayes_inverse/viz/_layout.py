"""What the pages that summarise a fit have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.sources import PickOri, Sources
from .._utils.checks import check_type
from .._utils.types import Array
from ..inverse import Fit
from ._maps import Scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLANES = {
    "From above": (0, 1, (0, 0, 1)),
    "From behind": (0, 2, (0, -1, 0)),
    "From the right": (1, 2, (1, 0, 0)),
}
AXES = ("right", "front", "up")
MOST_COURSES = 4
APART = 0.02  # m, between the sources whose courses are drawn


def check_evoked(fit: Fit, evoked: mne.Evoked) -> None:
    """Require an Evoked from the sensors of the fit."""
    check_type("evoked", evoked, mne.Evoked, "an Evoked")
    fit.check_data(evoked)


def currents_of(fit: Fit, evoked: mne.Evoked, pick_ori: PickOri = None) -> Array:
    """The data of the fit's estimate."""
    stc: Estimate = fit.apply(evoked, pick_ori=pick_ori)
    return stc.data


@contextmanager
def page(
    summary: str, n_rows: int, show: bool, height: float = 2.7
) -> Iterator[tuple["Figure", list[Any]]]:
    """Yield a figure and its rows, under a summary."""
    import matplotlib.pyplot as plt

    fig = plt.figure(figsize=(11, height * n_rows), layout="constrained")
    fig.suptitle(summary, fontsize="medium", parse_math=False)
    yield fig, list(fig.subfigures(n_rows, squeeze=False).flat)
    if show:
        plt.show()


def planes(row: Any, sources: Sources) -> Iterator[tuple[Any, list[int]]]:
    """Draw the brain in grey from three sides, and yield each axes with its two coordinates."""
    for axes, (title, (x, y, towards)) in zip(row.subplots(1, 3), PLANES.items(), strict=True):
        _draw_brain(axes, 1e3 * sources.positions[:, [x, y]], 1e3 * sources.positions @ towards)
        axes.set(title=title, xlabel=f"{AXES[x]} (mm)", ylabel=f"{AXES[y]} (mm)", aspect="equal")
        yield axes, [x, y]


def _draw_brain(axes: Any, points: Array, heights: Array) -> None:
    """The outline of the sources, and the relief of those nearest the viewer."""
    from matplotlib.colors import LightSource
    from scipy import ndimage

    corner = points.min(axis=0) - 15
    cells = tuple((points - corner).astype(int).T[::-1])
    front = np.full([each.max() + 15 for each in cells], -np.inf)
    np.maximum.at(front, cells, heights)
    gap = int(np.clip(250 / np.sqrt(len(points)), 2, 12))
    disc = np.hypot(*np.ogrid[-gap : gap + 1, -gap : gap + 1]) <= gap
    front = ndimage.maximum_filter(front, footprint=disc)
    inside = ndimage.gaussian_filter(
        ndimage.binary_fill_holes(np.isfinite(front)).astype(float), gap
    )
    known = ndimage.gaussian_filter(np.isfinite(front).astype(float), gap / 2).clip(1e-9)
    relief = ndimage.gaussian_filter(np.nan_to_num(front, neginf=0), gap / 2) / known
    shade = np.where(inside > 0.6, LightSource().hillshade(relief[::-1], 0.5)[::-1], np.nan)
    extent = np.c_[corner, corner + front.shape[::-1]].ravel()
    axes.imshow(shade, "gray", vmin=-2, vmax=1.1, origin="lower", extent=extent, zorder=0)
    axes.contour(inside, [0.6], colors="0.45", linewidths=1, origin="lower", extent=extent)


def draw_map(row: Any, sources: Sources, values: Array, label: str) -> None:
    """Draw a value for each location from three sides, the largest in front."""
    scale = Scale.of(values)
    order = np.argsort(np.abs(values))[np.sum(~scale.shows(values)) :]
    for axes, shown in planes(row, sources):
        axes.scatter(*1e3 * sources.positions[order].T[shown], 12, scale.colours(values[order]))
    row.colorbar(scale.mappable, ax=row.axes, label=label)


def draw_peak_courses(axes: Any, sources: Sources, times: Array, data: Array, label: str) -> None:
    """Draw the time courses of the strongest locations that are not neighbours."""
    positions = sources.positions
    power = np.sum(data**2, axis=1)
    for _ in range(MOST_COURSES):
        best = power.argmax()
        place = ", ".join(f"{1e3 * each:.0f}" for each in positions[best])
        axes.plot(times, data[best], linewidth=1, label=f"({place}) mm")
        power[np.linalg.norm(positions - positions[best], axis=1) < APART] = 0
    axes.set(title="Strongest sources", xlabel="Time (s)", ylabel=label)
    axes.legend(fontsize="x-small", frameon=False)
