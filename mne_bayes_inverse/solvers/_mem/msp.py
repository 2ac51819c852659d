"""Multivariate source prelocalisation (Mattout et al. 2005), and parcels grown from its scores."""

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import dijkstra

from ..._utils.types import Array
from .._common.geometry import Geometry
from .._whitening import White
from . import constants as c


def msp(white: White, directions: Array) -> Array:
    """For each location and direction in sensor space, their squared correlation, from 0 to 1.

    A direction is first cut to the principal axes of the gain on which it is strongest.
    """
    values, axes = linalg.eigh(white.gram(white.depth_weights(1)), driver="evd")
    sizes = np.sqrt(values.clip(0))
    weights = axes.T @ directions
    for column in weights.T:
        order = np.argsort(-np.abs(column))
        column[
            order[np.searchsorted(np.cumsum(sizes[order]), c.KEPT_SHARE * sizes.sum()) + 1 :]
        ] = 0
    filtered = axes @ (weights / np.linalg.norm(weights, axis=0))
    n, n_orient, m = white.gain.shape
    seen = (white.gain.reshape(-1, m) @ filtered.astype(np.float32)).reshape(n, n_orient, -1)
    gram = np.vecdot(white.gain[:, :, None], white.gain[:, None])
    # The ridge leaves out an orientation that the sensors hardly see.
    ridge = (1e-3 * white.norms[:, None, None] ** 2 + 1e-30) * np.eye(n_orient)
    return np.sum(seen * np.linalg.solve(gram + ridge, seen), axis=1)


def grow_parcels(geometry: Geometry, scores: Array, radius: float) -> Array:
    """Number the parcels that region growing makes, from the one with the best seed."""
    seeds = geometry.grow(scores, radius)
    sizes = np.bincount(seeds, minlength=geometry.size)[seeds]
    settled = np.flatnonzero(sizes >= c.SLIVER * np.median(sizes))
    options = {"min_only": True, "return_predecessors": True, "limit": radius}
    nearest = dijkstra(geometry.edges, indices=settled, **options)[2]
    seeds = np.where(nearest >= 0, seeds[nearest.clip(0)], seeds)
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return np.unique(ranks[seeds], return_inverse=True)[1]


def renumber(parcels: Array) -> Array:
    """Close the gaps in the numbers of parcels. -1, which is no parcel, stays."""
    return np.unique(np.r_[-1, parcels], return_inverse=True)[1][1:] - 1


def parcel_means(parcels: Array, values: Array) -> Array:
    """The mean of the values in each parcel."""
    return np.bincount(parcels + 1, values)[1:] / np.bincount(parcels + 1)[1:]
