"""Surface estimates side by side on the inflated cortex."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import mne
import numpy as np

from .._utils.checks import check_number, check_type
from .._utils.files import PathLike
from .._utils.types import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VIEWS = (("left", "lateral"), ("left", "medial"), ("right", "medial"), ("right", "lateral"))
THRESHOLD = 0.1  # of the peak


def plot_cortex(
    estimates: Mapping[str, mne.SourceEstimate | mne.VectorSourceEstimate],
    subjects_dir: PathLike,
    *,
    radius: float = 8.0,
    show: bool = True,
) -> "Figure":
    """Draw the root mean square of surface estimates, one row each. It needs no 3-D viewer.

    Each source is drawn as a spot, if it reaches a tenth of its row's peak.

    Parameters
    ----------
    estimates : dict of SourceEstimate | VectorSourceEstimate
        The estimates in A·m, by title.
    subjects_dir : path-like
        The FreeSurfer folder that holds their subject.
    radius : float
        The spots' radius in mm. For extended sources, take about the gap between sources.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    import matplotlib.pyplot as plt
    from matplotlib.colors import Normalize
    from nilearn.plotting import plot_surf

    check_type("estimates", estimates, Mapping, "a dict from titles to estimates")
    check_number("radius", radius)
    for stc in estimates.values():
        check_type("Each estimate", stc, (mne.SourceEstimate, mne.VectorSourceEstimate), "cortical")
        if stc.subject is None:
            raise ValueError("An estimate has no subject. Set its subject attribute.")
    fig = plt.figure(figsize=(12, 2.5 * len(estimates)))
    rows = fig.subfigures(len(estimates), squeeze=False)[:, 0]
    for row, (title, stc) in zip(rows, estimates.items(), strict=True):
        power = np.mean(np.abs(stc.data) ** 2, axis=-1).reshape(len(stc.data), -1).sum(axis=1)
        sizes = 1e9 * np.sqrt(power)
        peak = sizes.max() or 1.0
        parts = np.split(np.where(sizes >= THRESHOLD * peak, sizes, 0), [len(stc.vertices[0])])
        grid = row.add_gridspec(1, len(VIEWS), left=0, right=0.91, bottom=0.06, top=0.92, wspace=0)
        for cell, (hemi, view) in enumerate(VIEWS):
            side = int(hemi == "right")
            surf = Path(subjects_dir, stc.subject, "surf")
            points, faces = mne.read_surface(surf / f"{hemi[0]}h.inflated", verbose=False)
            axes = row.add_subplot(grid[cell], projection="3d", facecolor="none")
            plot_surf(
                (points, faces),
                _spots(points, stc.vertices[side], parts[side], radius),
                bg_map=0.25 + 0.2 * (_curvature(surf / f"{hemi[0]}h.curv") > 0),
                hemi=hemi,
                view=view,
                cmap="autumn",
                threshold=THRESHOLD * peak / 2,
                vmin=0,
                vmax=peak,
                colorbar=False,
                axes=axes,
            )
            axes.set_box_aspect(None, zoom=1.6)
            axes.collections[0].set_clip_on(False)
            axes.text2D(
                0.5, 0, f"{hemi} {view}", ha="center", color="0.4", transform=axes.transAxes
            )
        scale = plt.cm.ScalarMappable(Normalize(0, peak), "autumn")
        row.colorbar(scale, cax=row.add_axes((0.915, 0.15, 0.012, 0.65)), label="RMS current (nAm)")
        row.suptitle(title, parse_math=False)
    if show:
        plt.show()
    return fig


def _curvature(path: Path) -> Array:
    from nilearn.surface import load_surf_data

    return np.asarray(load_surf_data(str(path)))


def _spots(points: Array, vertices: Array, sizes: Array, radius: float) -> Array:
    """At each point, the largest size within `radius`."""
    from scipy.spatial import KDTree

    values = np.zeros(len(points))
    tree = KDTree(points)
    for vertex, size in zip(vertices[sizes > 0], sizes[sizes > 0], strict=True):
        near = tree.query_ball_point(points[vertex], radius)
        values[near] = np.maximum(values[near], size)
    return values
