"""The iterative search for a region and a time of interest (Yoshioka et al. 2008)."""

from dataclasses import dataclass

import mne
import numpy as np

from .._data.estimate import Estimate, magnitudes
from .._data.mesh import make_mesh
from .._data.sources import make_sources
from .._utils.checks import check_number
from .._utils.docstrings import documented
from .._utils.types import Array
from ..solvers import Geometry


@dataclass(frozen=True, eq=False)
class ROI:
    """The result of :func:`find_roi`.

    Attributes
    ----------
    sources : ndarray of int
        The region, as rows of the estimate, from its centre outwards.
    position : ndarray, shape (3,)
        The centre in head coordinates, in m.
    time, tmin, tmax : float
        The peak, and the time of interest around it, in s.
    course : ndarray, shape (n_times,)
        The region's mean current at all times of the estimate.
    """

    sources: Array
    position: Array
    time: float
    tmin: float
    tmax: float
    course: Array


@documented
def find_roi(
    stc: Estimate,
    forward: mne.Forward,
    *,
    tmin: float | None = None,
    tmax: float | None = None,
    label: mne.Label | mne.BiHemiLabel | None = None,
    diameter: float = 8.0,
    duration: float = 0.02,
) -> ROI:
    """Find a region and a time of interest, by moving each in turn to the other's peak.

    Parameters
    ----------
    stc : SourceEstimate
        An estimate of all the forward model's sources. Signed currents are flipped where the
        cortex folds back, and vectors are taken along their main direction.
    forward : Forward
        The forward model.
    tmin, tmax : float | None
        Where to look for the peak, in s. None is the edge of the estimate.
    label : Label | BiHemiLabel | None
        Where to look for the centre. Give one for each area that you are after.
    diameter : float
        Of the region, in mm along the cortex.
    duration : float
        Of the time of interest, in s.

    Returns
    -------
    roi : ROI
        The region, the time and the time course.

    References
    ----------
    {yoshioka}
    """
    check_number("diameter", diameter)
    check_number("duration", duration)
    sizes = magnitudes("stc", stc)
    sources = make_sources(forward, "auto")
    if not np.array_equal(np.concatenate(stc.vertices), np.concatenate(sources.vertices)):
        raise ValueError("The estimate must have the vertices of the forward model.")
    times = stc.times
    allowed = np.flatnonzero(np.concatenate(sources.in_label(label)))
    low = times[0] if tmin is None else tmin
    high = times[-1] if tmax is None else tmax
    during = span = (times > low - stc.tstep / 2) & (times < high + stc.tstep / 2)
    if not span.any():
        raise ValueError(f"The estimate has no sample from tmin={low:g} to tmax={high:g} s.")
    geometry = Geometry(make_mesh(forward["src"]).edges)
    visited = set()
    while True:
        centre = allowed[sizes[np.ix_(allowed, during)].mean(axis=1).argmax()]
        region = geometry.within(np.array([centre]), diameter / 2).indices
        course = _mean_course(stc.data[region], sources.normals[region])
        peak = times[span][np.abs(course[span]).argmax()]
        during = np.abs(times - peak) < (duration + stc.tstep) / 2
        if (centre, peak) in visited:
            first, last = times[during][[0, -1]].tolist()
            return ROI(region, sources.positions[centre], float(peak), first, last, course)
        visited.add((centre, peak))


def _mean_course(currents: Array, normals: Array) -> Array:
    if currents.ndim == 3:
        mean = currents.mean(axis=0)
        direction = np.linalg.eigh(mean @ mean.T)[1][:, -1]
        return np.copysign(1, direction @ normals[0]) * direction @ mean
    flips = np.copysign(1, normals @ normals[0]) if (currents < 0).any() else np.ones(len(normals))
    return flips @ currents / len(flips)
