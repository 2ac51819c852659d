"""An inverse problem in the form that the kernels take, and its solution in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from ..._core.champagne import Model
from ..._utils.checks import check_count, check_covariance, check_matrix
from ..._utils.threads import blocks, thread_map
from ..._utils.types import Array
from .average import Average, moments_of
from .moments import Moments, pivoted_root

type Data = ArrayLike | Moments | Average

ALPHA = 0.05  # the p-value under which a fit is significant
GAIN_ERROR = 0.06  # of a source's variance, by which its nearest location gets its current wrong
GRID = 1000  # locations that stand for all
REACHED = 0.999  # of the power of the sources' fields is kept ...
LEAST_DIMENSIONS = 64  # ... in no fewer dimensions than this, which the noise level is measured in
OUTLIER = 5.0  # times the median gain; a source that touches the skull can have a thousand
SHARE = 0.3  # of the data's power, that the sources and each part of the noise start with
UNSEEN = 1e3  # the variance of a dimension that the data lack, the data's power being 1
LEAST_NOISE = 1e-4  # the least noise, as a share of the sources' power: no lead field is exact


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver of the Champagne family has learned.

    The currents at the active locations are ``filters @ data``; all others are zero.

    Attributes
    ----------
    active : ndarray, shape (n_active,)
        The locations that hold a source, in rising order.
    variances : ndarray, shape (n_active,)
        Their prior variances.
    patterns : ndarray, shape (n_active, n_orient, n_sensors)
        Their columns of the gain.
    filters : ndarray, shape (n_active, n_orient, n_sensors)
        From data to the posterior mean of the currents.
    posterior_cov : ndarray, shape (n_active, n_orient, n_orient)
        The posterior covariance of each source's current, at any one sample.
    noise_cov : ndarray, shape (n_sensors, n_sensors)
        The covariance of all that is not a source.
    factors : ndarray, shape (n_sensors, n_factors)
        Its factors' patterns, each at its standard deviation.
    factor_filters : ndarray, shape (n_factors, n_sensors)
        From data to the posterior mean of the factors' time courses.
    costs : ndarray, shape (n_iter,)
        ``log|Sigma| + tr(inv(Sigma) C)`` after each iteration, less a constant.
    n_effective : float
        The number of independent samples that the data are worth.
    converged : bool
        Whether the fit converged.
    significant : bool
        Whether ``p_value`` is under 0.05. If not, the sources are tentative.
    p_value : float
        The probability of as strong a response in noise alone. It is NaN in fits of release 0.1.
    gain_error : float
        The share of each prior variance that intervals add, since a source lies off the grid.
    """

    active: Array
    variances: Array
    patterns: Array
    filters: Array
    posterior_cov: Array
    noise_cov: Array
    factors: Array
    factor_filters: Array
    costs: Array
    n_effective: float
    converged: bool
    significant: bool
    p_value: float
    gain_error: float = GAIN_ERROR

    @property
    def interval_cov(self) -> Array:
        """The posterior covariances, widened by the errors of the gain."""
        errors = self.gain_error * self.variances[:, None, None]
        return self.posterior_cov + errors * np.eye(self.posterior_cov.shape[1])

    @property
    def source_cov(self) -> Array:
        """The covariance of the sources' fields, shape (n_sensors, n_sensors)."""
        scaled = self.patterns * self.variances[:, None, None]
        return np.tensordot(scaled, self.patterns, ([0, 1], [0, 1]))

    @property
    def projection(self) -> Array:
        """The map from data to the fields of their sources, shape (n_sensors, n_sensors)."""
        return np.tensordot(self.patterns, self.filters, ([0, 1], [0, 1]))


class Problem:
    """Checked gain and data. Inside, the data have unit power and each location unit gain.

    Locations that the sensors cannot see, such as the centre of a sphere, are left out.
    """

    def __init__(
        self,
        gain: ArrayLike,
        data: Data,
        n_orient: int,
        lacking: ArrayLike | None,
        eyes: ArrayLike | None = None,
        body: ArrayLike | None = None,
    ) -> None:
        check_count("n_orient", n_orient)
        gain = check_matrix("gain", gain)
        m = self.n_sensors = len(gain)
        if n_orient > 3 or gain.shape[1] % n_orient:
            raise ValueError(
                f"n_orient must be 1, 2 or 3 and divide the gain's {gain.shape[1]} columns, "
                f"got {n_orient}."
            )
        self.n_orient = n_orient
        self.gain, self.gain_unit = _single_precision(gain)
        by_location = self.gain.T.reshape(-1, n_orient * m)
        norms = np.sqrt(np.vecdot(by_location, by_location), dtype=float)
        self.visible = np.flatnonzero(norms > 1e-6 * np.median(norms))
        self.norms = norms[self.visible]
        self.n_locations = len(self.visible)

        moments = moments_of(data, m)
        self.data_unit = float(np.sqrt(np.trace(moments.cov) / m))
        to_unit = np.full(m, 1 / self.data_unit)
        self.moments = moments.transform(to_unit)
        self.average = data.transform(to_unit) if isinstance(data, Average) else None
        self.eyes = None if eyes is None else check_matrix("eyes", eyes, rows=m)
        self.body = None if body is None else check_matrix("body", body, rows=m)

        self.lacking = np.zeros((m, 0))
        self.ignore(self.lacking if lacking is None else check_matrix("lacking", lacking, rows=m))

    def ignore(self, directions: Array) -> None:
        """Give these directions so much fixed variance that they say nothing."""
        self.lacking = linalg.orth(np.hstack([self.lacking, linalg.orth(directions)]), rcond=1e-4)
        self.unseen = np.asfortranarray(UNSEEN * self.lacking @ self.lacking.T)

    def take_noise(self, noise_cov: ArrayLike) -> Array:
        """Check a covariance, ignore the directions that it lacks, and return it in our unit."""
        cov = check_covariance("noise_cov", noise_cov, self.n_sensors) / self.data_unit**2
        if (span := pivoted_root(cov)).shape[1] < self.n_sensors - self.lacking.shape[1]:
            self.ignore(linalg.null_space(span.T))
        return cov

    @property
    def rank(self) -> int:
        """The number of dimensions that the data have."""
        return self.n_sensors - self.lacking.shape[1]

    @cached_property
    def grid(self) -> Array:
        """Locations that stand for all. They go by their gain, so their order does not matter."""
        return self._spread(GRID)

    def _spread(self, count: int) -> Array:
        steps = np.linspace(0, self.n_locations - 1, min(count, self.n_locations))
        return np.argsort(self.norms)[steps.astype(int)]

    @cached_property
    def background(self) -> Array:
        """The covariance, at unit power, of equal currents all over the brain."""
        locations = self._spread(3 * GRID)
        fields = self.columns(locations, np.float32)
        fields *= self.strengths[locations].repeat(self.n_orient).astype(np.float32)
        return unit_power((fields @ fields.T).astype(float))

    @cached_property
    def background_axes(self) -> tuple[Array, Array]:
        """Its variances and their directions, the largest first, in the dimensions of the data."""
        values, axes = principal_axes(self.background - self.unseen)
        return values[: self.rank].clip(0), axes[:, : self.rank]

    @cached_property
    def deep_background(self) -> Array:
        """The same for fields of equal size, whose currents grow with depth."""
        fields = self.columns(self.grid, np.float32)
        return unit_power((fields @ fields.T).astype(float))

    @cached_property
    def strengths(self) -> Array:
        """The size of each location's field, over the median."""
        return np.minimum(self.norms / np.median(self.norms), OUTLIER)

    @cached_property
    def outside(self) -> list[Array]:
        """The covariances of the eyes and the body at unit power, as far as they are known."""
        return [unit_power(each @ each.T) for each in (self.eyes, self.body) if each is not None]

    def columns(self, locations: Array, dtype: type = np.float64) -> Array:
        """The gain of some locations, each scaled to unit norm."""
        by_location = self.gain.T.reshape(-1, self.n_orient * self.n_sensors)
        picked: Array = by_location[self.visible[locations]].astype(dtype, copy=False)
        picked /= self.norms[locations, None].astype(dtype)
        return np.asarray(picked.reshape(-1, self.n_sensors).T)

    def mapped_gain(self, operator: Array) -> Array:
        """The transpose of ``operator @ gain``, in single precision."""
        single: Array = operator.T.astype(np.float32)
        mapped: Array = np.empty((self.gain.shape[1], len(operator)), np.float32)

        def fill(part: slice) -> None:
            np.matmul(self.gain.T[part], single, out=mapped[part])

        thread_map(fill, blocks(len(mapped), 4096))
        return mapped

    def fields(self, operator: Array) -> Array:
        """The columns of all locations under an operator, (locations, n_orient, dimensions)."""
        fields = self.mapped_gain(operator).reshape(-1, self.n_orient, len(operator))
        fields = fields[self.visible if len(fields) > self.n_locations else ...]
        fields /= self.norms.astype(np.float32)[:, None, None]
        return fields

    @cached_property
    def footprints(self) -> Array:
        """The size of each location's field at each sensor, at unit length."""
        by_location = self.gain.T.reshape(-1, self.n_orient, self.n_sensors)
        sizes = np.einsum("lom,lom->lm", by_location, by_location)
        sizes = np.sqrt(sizes, out=sizes)[self.visible if len(sizes) > self.n_locations else ...]
        sizes /= self.norms.astype(np.float32)[:, None]
        return np.asarray(sizes)

    def neighbours(self, locations: Array, count: int) -> Array:
        """For each location, the `count` whose footprint is most like its own, all in one set."""
        found = [locations]
        for part in blocks(len(locations), 64):
            unlike = -self.footprints[locations[part]] @ self.footprints.T
            found.append(
                np.argpartition(unlike, min(count, self.n_locations - 1))[:, :count].ravel()
            )
        return np.unique(np.concatenate(found))

    def solution(
        self,
        model: Model,
        active: Array,
        variances: Array,
        factors: Array,
        costs: list[float],
        n_effective: float,
        converged: bool,
        p_value: float,
    ) -> Solution:
        """The posterior under a model that is factorised for these sources."""
        order = np.argsort(active)
        active = active[order]
        variances = variances[order, None, None]
        whitener = np.asarray(model.whitener)
        unit = self.data_unit
        patterns = self.columns(active).T.reshape(-1, self.n_orient, self.n_sensors)
        white = patterns @ whitener.T
        posterior = variances * np.eye(self.n_orient) - variances**2 * (white @ white.mT)
        current = unit / (self.gain_unit * self.norms[active, None, None])
        return Solution(
            active=self.visible[active],
            variances=(variances * current**2).ravel(),
            patterns=patterns * unit / current,
            filters=variances * (white @ whitener) * current / unit,
            posterior_cov=posterior * current**2,
            noise_cov=(np.asarray(model.noise) - self.unseen) * unit**2,
            factors=factors * unit,
            factor_filters=(whitener @ factors).T @ whitener / unit,
            costs=np.array(costs),
            n_effective=float(n_effective),
            converged=bool(converged),
            significant=bool(p_value < ALPHA),
            p_value=float(p_value),
        )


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
