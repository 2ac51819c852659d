"""An inverse problem in the form that the kernels take, and its solution in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from ..._core.champagne import Model
from ..._utils.checks import check_covariance, check_matrix
from ..._utils.types import Array
from .average import Average, moments_of
from .lead_field import Gain, as_lead_field, unit_power
from .moments import Moments, pivoted_root

type Data = ArrayLike | Moments | Average

ALPHA = 0.05  # the p-value under which a fit is significant
GAIN_ERROR = 0.06  # of a source's variance, by which its nearest location gets its current wrong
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
    """Checked gain and data. Inside, the data have unit power and each location unit gain."""

    def __init__(
        self,
        gain: Gain,
        data: Data,
        n_orient: int,
        lacking: ArrayLike | None,
        eyes: ArrayLike | None = None,
        body: ArrayLike | None = None,
    ) -> None:
        self.gain = as_lead_field(gain, n_orient)
        self.n_orient = n_orient
        m = self.n_sensors = self.gain.n_sensors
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
    def outside(self) -> list[Array]:
        """The covariances of the eyes and the body at unit power, as far as they are known."""
        return [unit_power(each @ each.T) for each in (self.eyes, self.body) if each is not None]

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
        patterns = self.gain.columns(active).T.reshape(-1, self.n_orient, self.n_sensors)
        white = patterns @ whitener.T
        posterior = variances * np.eye(self.n_orient) - variances**2 * (white @ white.mT)
        current = unit / (self.gain.unit * self.gain.norms[active, None, None])
        return Solution(
            active=self.gain.visible[active],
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
