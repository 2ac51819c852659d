"""Fitting electrode positions, of any origin, unit and head size, to the template's scalp."""

from functools import cache

import mne
import numpy as np

from .._utils.types import Array
from .anatomy import FSAVERAGE, radii_towards
from .sites import standard_positions

AT_HOME = 0.004  # m, the median distance of positions that are on the template already
POOR = 0.01  # m, that of a fit which is refused
ASTRAY = 0.04  # m, the distance from which one electrode is not on the scalp
LOPSIDED = 0.5  # how much better than the midline another upright plane may mirror a cap


def fit_to_scalp(points: Array) -> Array:
    """Shift and scale the points onto the scalp. Those that stay far from it become NaN."""
    from scipy.optimize import least_squares

    if np.median(np.abs(_heights(points))) > AT_HOME:
        centre, radius = _sphere(points)
        directions = (points - centre) / radius
        _check_upright(directions)
        home, size = _scalp()[1:]

        def moved(change: Array) -> Array:
            return home + change[:3] + (size + change[3]) * directions

        def misfits(change: Array) -> Array:  # a weak pull to the sphere steadies partial caps
            return np.r_[_heights(moved(change)) / len(points) ** 0.5, 0.1 * change]

        points = moved(least_squares(misfits, np.zeros(4), x_scale=0.01, diff_step=1e-4).x)
    heights = np.abs(_heights(points))
    if not np.median(heights) < POOR:
        raise ValueError(
            "The electrode positions do not lie on a head: the best fit misses the scalp by "
            f"{1e3 * np.median(heights):.0f} mm. Set another montage."
        )
    return np.where(heights[:, None] < ASTRAY, points, np.nan)


@cache
def head_to_mri() -> mne.Transform:
    """The template's."""
    return mne.read_trans(FSAVERAGE / "fsaverage-trans.fif", verbose="error")


@cache
def _scalp() -> tuple[Array, Array, float]:
    """The scalp in head coordinates, and the sphere of a standard cap on it."""
    (surface,) = mne.read_bem_surfaces(FSAVERAGE / "fsaverage-head.fif", verbose="error")
    points = mne.transforms.apply_trans(
        mne.transforms.invert_transform(head_to_mri()), surface["rr"]
    )
    return points, *_sphere(np.array(list(standard_positions().values())))


def _heights(points: Array) -> Array:
    scalp, centre, _ = _scalp()
    radii = np.linalg.norm(points - centre, axis=1).clip(1e-9)
    return radii - radii_towards((points - centre) / radii[:, None], scalp - centre)


def _sphere(points: Array) -> tuple[Array, float]:
    middle = points.mean(axis=0)
    spreads = np.linalg.svd(points - middle, compute_uv=False)
    if spreads[2] <= 0.05 * spreads[0]:
        raise ValueError("The electrode positions are flat, not on a head. Set another montage.")
    shifted = points - middle
    centre = np.linalg.lstsq(2 * shifted, np.sum(shifted**2, axis=1))[0]
    return middle + centre, float(np.linalg.norm(shifted - centre, axis=1).mean())


def _check_upright(directions: Array) -> None:
    """A cap lies on top of the head, and its left side mirrors its right."""
    from scipy.spatial import KDTree

    tree = KDTree(directions)
    about_x, about_y = (tree.query(directions * m)[0].mean() for m in ([-1, 1, 1], [1, -1, 1]))
    x, y, z = directions.mean(axis=0)
    length, width = np.ptp(directions, axis=0)[[1, 0]]
    is_turned = about_y < LOPSIDED * about_x - 1e-3 or width > 1.12 * length
    if is_turned or z < 0.5 * np.hypot(x, y):
        raise ValueError(
            "The electrode positions do not seem to have x to the right, y to the nose and z up. "
            "Turn them, or set a montage with fiducials."
        )
