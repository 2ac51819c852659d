"""Distances between sources, along a graph such as the cortical mesh."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._core.dijkstra import Walker
from ..._utils.types import Array, Sparse

TRUNCATION = 2.5  # deviations, beyond which a Gaussian counts as zero
BUMP_SPACING = 1.25  # deviations between the bumps that span smooth currents
WIDEST = 60  # mm, for a parcel's radius and for smoothing
FWHM = np.sqrt(8 * np.log(2))  # of a Gaussian, in deviations


class Geometry:
    """Locations joined by edges, whose lengths in mm are the entries of a sparse matrix."""

    def __init__(self, edges: Sparse) -> None:
        self.edges = edges
        self.size = int(edges.shape[0])
        starts, targets = (np.asarray(each, np.intc) for each in (edges.indptr, edges.indices))
        self._walker = Walker(starts, targets, np.asarray(edges.data, float))

    def within(self, centres: Array, radius: float) -> Sparse:
        """For each centre a row of the distances up to `radius`, stored nearest first."""
        rows = self._walker.within(np.ascontiguousarray(centres, np.intp), radius)
        return sparse.csr_array(rows, (len(centres), self.size))

    def gaussians(self, centres: Array, deviation: float) -> Sparse:
        """For each centre a row that holds a Gaussian of the distance, with a peak of 1."""
        rows = self.within(centres, TRUNCATION * deviation)
        rows.data = np.exp(-0.5 * (rows.data / (deviation or 1)) ** 2)
        return rows

    def bumps(self, deviation: float) -> Sparse:
        """Rows of Gaussians, just close enough together to make any current that is as smooth."""
        return self.gaussians(self.spaced(BUMP_SPACING * deviation), deviation)

    def grow(self, scores: Array, radius: float) -> Array:
        """Region growing: by falling score, each free location seeds all free ones within reach.

        Return each location's seed. Ties go to the first location.
        """
        return self._walker.grow(np.argsort(-scores, kind="stable"), radius)

    def spaced(self, gap: float, among: Array | None = None) -> Array:
        """Those of some locations, or all, that are more than `gap` from each one kept before."""
        among = np.arange(self.size) if among is None else among
        return among[self._walker.grow(among, gap)[among] == among]

    def split(self, parcels: Array) -> Geometry:
        """The same graph without the edges from one parcel to another."""
        edges = self.edges.copy()
        edges.data[np.repeat(parcels, np.diff(edges.indptr)) != parcels[edges.indices]] = np.inf
        return Geometry(edges)


def as_geometry(edges: Any, n_locations: int) -> Geometry:
    """Check the edges that a solver was given. Each need be there in one direction only."""
    if isinstance(edges, Geometry):
        return edges
    if not sparse.issparse(edges):
        raise TypeError(f"edges must be a SciPy sparse array, got {type(edges).__name__}.")
    if edges.shape != (n_locations, n_locations):
        raise ValueError(
            f"edges must have a row and a column for each of the {n_locations} locations, "
            f"got shape {edges.shape}."
        )
    edges = sparse.csr_array(edges, dtype=float)
    if not np.all((edges.data >= 0) & (edges.data < np.inf)):
        raise ValueError("edges must hold finite lengths that are not negative.")
    return Geometry(edges.maximum(edges.T))
