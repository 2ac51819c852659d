"""Segments of the data: each has its own noise, and its own variance for each source.

One segment is the recording as a whole. Its noise is structured: a background of activity all over
the brain, each sensor's own noise, the eyes and the body, artifacts, and any covariance given. It
holds the sources that last. In an average every window is a segment too, whose noise is mostly that
of the quiet samples outside it. Windows hold the sources that come and go.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg.blas import strmm

from ..._core.champagne import Model, gram_matrices, place
from ..._utils.types import Array
from .._common.lead_field import reachable, unit_power
from .._common.moments import covariance_root
from .._common.problem import SHARE, Problem
from . import constants as c
from .artifacts import find_artifacts

type Statistics = tuple[Array, Array]  # z and q of some locations

MINOR_SHARE = 0.02  # of the power, that the lesser parts of the noise start with
BACKGROUND_SHARE = 0.05  # likewise


@dataclass(frozen=True, eq=False)
class Sketch:
    """The Cholesky factors of a model's Z and Q in a subspace."""

    roots: Array

    def statistics(self, fields: Array) -> Statistics:
        """The z and q of fields (locations, n_orient, dimensions) in that subspace."""
        columns = fields.reshape(-1, fields.shape[2]).T
        seen = (strmm(1, root.T, columns).T.reshape(len(fields), -1) for root in self.roots)
        z, q = (np.vecdot(each, each).astype(float) for each in seen)
        return z, q


@dataclass(frozen=True, eq=False)
class Segment:
    """A model of some data, their independent samples, and their power without artifacts."""

    model: Model
    n_effective: float
    power: float  # summed over the sensors
    ceilings: Array | float = np.inf  # of the noise terms' scales

    def learn_noise(self, n_passes: int) -> float:
        """Update the noise, and return the last change of the cost per dimension."""
        before = self.model.cost
        change = self.model.learn_noise(n_passes)
        scales = np.asarray(self.model.scales)
        if np.any(scales > self.ceilings):  # the last pass went too far, so all passes count
            np.minimum(scales, self.ceilings, out=scales)
            self.model.learn_noise(0)
            change = (self.model.cost - before) / max(n_passes, 1)
        return abs(change) / len(self.model.noise)

    def sketched(self, basis: Array) -> Sketch:
        """What the model, as last factorised, says of all fields in the span of this basis."""
        grams = np.empty((2, basis.shape[1], basis.shape[1]))
        gram_matrices(self.model, np.asfortranarray(basis), grams[0].T, grams[1].T)
        ridges = 1e-12 * np.trace(grams, axis1=1, axis2=2) + 1e-300
        roots = np.linalg.cholesky(grams + ridges[:, None, None] * np.eye(basis.shape[1]))
        return Sketch(roots.astype(np.float32))


class Segments:
    """The recording as a whole, and after it the windows. Variances are (sources, segments)."""

    def __init__(self, problem: Problem, whole: Segment, factors: Array) -> None:
        self.problem = problem
        self.whole = whole
        self.windows: list[Segment] = []
        self.factors = factors
        self.before_event = np.empty(0, int)  # the segments that end by time 0

    @property
    def all(self) -> list[Segment]:
        """The segments in the order of the variances."""
        return [self.whole, *self.windows]

    def columns(self, locations: Array, dtype: type = np.float64) -> Array:
        """The gain of some locations, in the space of the segments."""
        return self.problem.gain.columns(locations, dtype)

    @cached_property
    def sketch(self) -> tuple[Array, Array]:
        """The main directions of the sources' fields, and the gain of all locations along them."""
        return self.problem.gain.sketch(self.problem.lacking)

    def place(self, active: Array, variances: Array) -> None:
        """Put these sources in every model."""
        gain = self.columns(active)
        for segment, each in zip(self.all, variances.T, strict=True):
            place(segment.model, gain, np.ascontiguousarray(each))

    def learn_noise(self, n_passes: int) -> float:
        """Update the noise, and return the largest last change of a cost per dimension."""
        return max(segment.learn_noise(n_passes) for segment in self.all)

    def count_samples(self) -> None:
        """Count the independent samples anew, now that the model whitens the data."""
        count = self.problem.moments.effective_samples(np.asarray(self.whole.model.whitener))
        self.whole = replace(self.whole, n_effective=count)
        self.whole.model.shrinkage = c.SENSOR_PRIOR / count

    def revise(self, active: Array, variances: Array) -> None:
        """Learn what first sources tell of the noise."""

    def merged(self, active: Array, variances: Array) -> tuple[Model, Array]:
        """One model, and one variance for each source, for a filter that holds at all times."""
        return self.whole.model, variances[:, 0]


def given_noise(problem: Problem, cov: Array, rescale: bool) -> Segments:
    """One segment in this noise. To rescale it is also to learn how far to shrink it."""
    m = problem.n_sensors
    if rescale:
        terms = [unit_power(cov), problem.gain.background, np.eye(m), *problem.outside]
        shares = np.array([SHARE] + [MINOR_SHARE] * (len(terms) - 1))
        fixed = head_error(problem, m) + problem.unseen
        model = make_model(problem.moments.cov, fixed, terms, shares)
    else:
        model = make_model(problem.moments.cov, problem.unseen + cov)
    return Segments(
        problem, Segment(model, problem.moments.effective_samples(), m), np.empty((m, 0))
    )


def structured_noise(
    problem: Problem,
    cov: Array,
    n_effective: float,
    power: float,
    factors: Array,
    given: list[Array],
) -> Segment:
    """One segment in the noise of a background, sensors, eyes, body, factors and covariances."""
    level = power / len(cov)
    terms = [problem.gain.background, problem.gain.deep_background, *given, *problem.outside]
    shares = (
        [BACKGROUND_SHARE] * 2 + [SHARE] * len(given) + [MINOR_SHARE / 2] * len(problem.outside)
    )
    fixed = factors @ factors.T + head_error(problem, power) + problem.unseen
    model = make_model(
        cov, fixed, terms, level * np.array(shares), np.full(len(cov), SHARE * level)
    )
    model.floor = 1e-10 * level
    model.shrinkage = c.SENSOR_PRIOR / n_effective
    return Segment(model, n_effective, power)


def stationary(problem: Problem, given: list[Array], max_factors: int) -> Segments:
    """One segment, whose structured noise is learned from the same samples as its sources."""
    cov = problem.moments.cov
    count = problem.moments.effective_samples()
    artifacts = find_artifacts(problem, cov, count, max_factors)
    factors = artifacts.patterns(cov, count)
    whole = structured_noise(problem, cov, count, artifacts.power(cov), factors, given)
    return Segments(problem, whole, factors)


def brain_subspace(problem: Problem, whitener: Array) -> Array:
    """The rows of a whitener, turned and cut to the directions that sources reach."""
    axes = reachable(whitener @ problem.gain.background @ whitener.T, problem.rank, c.SUBSPACE)
    return axes.T @ whitener


def head_error(problem: Problem, power: float) -> Array:
    """The noise that errors of the head model make of data of this power."""
    m = problem.n_sensors
    return c.HEAD_ERROR * power / m * (np.eye(m) + problem.gain.background)


def make_model(
    cov: Array,
    fixed: Array,
    terms: list[Array] | None = None,
    scales: Array | None = None,
    sensors: Array | None = None,
) -> Model:
    """A model of data of this covariance, whose noise is fixed but for terms and sensors."""
    stacked = None if terms is None else np.array(terms).T
    return Model(covariance_root(cov), np.asfortranarray(fixed), stacked, scales, sensors)
