"""A checked gain, and all that fits derive from it alone. Fits that share one derive it once."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from ..._utils.checks import check_count, check_matrix
from ..._utils.memo import Memo
from ..._utils.threads import blocks, product
from ..._utils.types import Array

type Gain = ArrayLike | LeadField

GRID = 1000  # locations that stand for all
NEIGHBOURS = 50  # locations like its own, that a search tries for each source and each lead
REACHED = 0.999  # of the power of the sources' fields is kept ...
LEAST_DIMENSIONS = 64  # ... in no fewer dimensions than this, which the noise level is measured in
SKETCH = 0.997  # of that power, which is enough to find promising locations
OUTLIER = 5.0  # times the median gain; a source that touches the skull can have a thousand


class LeadField:
    """A gain that every solver takes in place of an array.

    Locations are numbered without those that no sensor sees, such as the centre of a sphere.
    """

    def __init__(self, gain: ArrayLike, n_orient: int = 1) -> None:
        check_count("n_orient", n_orient)
        gain = check_matrix("gain", gain)
        if n_orient > 3 or gain.shape[1] % n_orient:
            raise ValueError(
                f"n_orient must be 1, 2 or 3 and divide the gain's {gain.shape[1]} columns, "
                f"got {n_orient}."
            )
        self.n_sensors, self.n_orient = len(gain), n_orient
        self.matrix, self.unit = _single_precision(gain)
        self._by_location = self.matrix.T.reshape(-1, n_orient * self.n_sensors)
        norms = np.sqrt(np.vecdot(self._by_location, self._by_location), dtype=float)
        self.visible = np.flatnonzero(norms > 1e-6 * np.median(norms))
        self.norms = norms[self.visible]
        self.n_locations = len(self.visible)
        self._axes: Memo[tuple[Array, Array]] = Memo()
        self._sketch: Memo[tuple[Array, Array]] = Memo()

    @cached_property
    def grid(self) -> Array:
        """Locations that stand for all. They go by their gain, so their order does not matter."""
        return self._spread(GRID)

    def _spread(self, count: int) -> Array:
        steps = np.linspace(0, self.n_locations - 1, min(count, self.n_locations))
        return np.argsort(self.norms)[steps.astype(int)]

    @cached_property
    def strengths(self) -> Array:
        """The size of each location's field, over the median."""
        return np.minimum(self.norms / np.median(self.norms), OUTLIER)

    @cached_property
    def background(self) -> Array:
        """The covariance, at unit power, of equal currents all over the brain."""
        locations = self._spread(3 * GRID)
        fields = self.columns(locations, np.float32)
        fields *= self.strengths[locations].repeat(self.n_orient).astype(np.float32)
        return unit_power((fields @ fields.T).astype(float))

    @cached_property
    def deep_background(self) -> Array:
        """The same for fields of equal size, whose currents grow with depth."""
        fields = self.columns(self.grid, np.float32)
        return unit_power((fields @ fields.T).astype(float))

    def background_axes(self, lacking: Array) -> tuple[Array, Array]:
        """The background's variances and directions, the largest first, but for those lacking."""

        def find() -> tuple[Array, Array]:
            values, axes = principal_axes(self.background - 1e3 * lacking @ lacking.T)
            rank = self.n_sensors - lacking.shape[1]
            return values[:rank].clip(0), axes[:, :rank]

        return self._axes.get([lacking], find)

    def sketch(self, lacking: Array) -> tuple[Array, Array]:
        """The first of those directions, and the gain of all locations along them."""
        values, axes = self.background_axes(lacking)
        basis = leading(values, axes, len(values), SKETCH)
        return self._sketch.get([lacking], lambda: (basis, self.fields(basis.T)))

    def columns(self, locations: Array, dtype: type = np.float64) -> Array:
        """The gain of some locations, each scaled to unit norm."""
        picked: Array = self._by_location[self.visible[locations]].astype(dtype, copy=False)
        picked /= self.norms[locations, None].astype(dtype)
        return np.asarray(picked.reshape(-1, self.n_sensors).T)

    def mapped(self, operator: Array) -> Array:
        """The transpose of ``operator @ gain``, in single precision."""
        return product(self.matrix.T, operator.T.astype(np.float32))

    def fields(self, operator: Array) -> Array:
        """The columns of all locations under an operator, (locations, n_orient, dimensions)."""
        fields = self.mapped(operator).reshape(-1, self.n_orient, len(operator))
        fields = fields[self.visible if len(fields) > self.n_locations else ...]
        fields /= self.norms.astype(np.float32)[:, None, None]
        return fields

    @cached_property
    def _footprints(self) -> Array:
        """The size of each location's field at each sensor, at unit length."""
        by_location = self._by_location.reshape(-1, self.n_orient, self.n_sensors)
        sizes = np.einsum("lom,lom->lm", by_location, by_location)
        sizes = np.sqrt(sizes, out=sizes)[self.visible if len(sizes) > self.n_locations else ...]
        sizes /= self.norms.astype(np.float32)[:, None]
        return np.asarray(sizes)

    def neighbours(self, locations: Array) -> Iterator[Array]:
        """For each location, those whose footprint is most like its own."""
        count = min(NEIGHBOURS, self.n_locations)
        for part in blocks(len(locations), 64):
            unlike = -self._footprints[locations[part]] @ self._footprints.T
            yield from np.argpartition(unlike, count - 1)[:, :count].copy()


def as_lead_field(gain: Gain, n_orient: int) -> LeadField:
    """Check the gain that a solver was given."""
    if not isinstance(gain, LeadField):
        return LeadField(gain, n_orient)
    if gain.n_orient != n_orient:
        raise ValueError(f"n_orient is {n_orient}, but the LeadField has {gain.n_orient}.")
    return gain


def unit_power(cov: Array) -> Array:
    """A covariance scaled to a mean variance of 1."""
    return cov * (len(cov) / np.trace(cov))


def reachable(background: Array, rank: int, share: float = REACHED) -> Array:
    """The fewest orthonormal columns that span this share of the power of the sources' fields."""
    return leading(*principal_axes(background), rank, share)


def principal_axes(cov: Array) -> tuple[Array, Array]:
    """Eigenvalues and eigenvectors, the largest first."""
    values, vectors = linalg.eigh(-cov, driver="evd")
    return -values, vectors


def leading(values: Array, axes: Array, rank: int, share: float) -> Array:
    """The first of these axes, that hold this share of the variance."""
    count = np.searchsorted(np.cumsum(values) / values.sum(), share) + 1
    return axes[:, : min(max(count, LEAST_DIMENSIONS), rank)]


def _single_precision(gain: Array) -> tuple[Array, float]:
    """The gain as float32 in Fortran order, in a unit that keeps its powers in range."""
    peak = max(float(gain.max(initial=0)), -float(gain.min(initial=0)))
    if not peak:
        raise ValueError("The gain is empty or all zeros.")
    if 1e-4 < peak < 1e6:
        return np.asfortranarray(gain, np.float32), 1.0
    return np.asfortranarray(gain / peak, np.float32), peak
