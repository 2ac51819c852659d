"""Variational Bayesian factor analysis (VBFA): a covariance as a few factors plus a diagonal."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._core.vbfa import FactorPosterior
from .._utils.checks import check_count, check_number
from .._utils.docstrings import documented
from .._utils.threads import single_threaded_blas
from .._utils.types import Array
from ._common.moments import Moments, as_moments

NOISE_FLOOR = 1e-10  # of a sensor's variance


@dataclass(frozen=True, eq=False)
class FactorAnalysis:
    """The result of :func:`vbfa`.

    Attributes
    ----------
    factors : ndarray, shape (n_sensors, n_factors)
        The pattern of each factor that the data support, at its standard deviation.
    sensor_variances : ndarray, shape (n_sensors,)
        Each sensor's own noise.
    free_energy : ndarray, shape (n_iter,)
        The bound on the log evidence per sample, less a constant. It never falls.
    converged : bool
        Whether the free energy converged.
    """

    factors: Array
    sensor_variances: Array
    free_energy: Array
    converged: bool

    @property
    def cov(self) -> Array:
        """The modelled covariance, shape (n_sensors, n_sensors)."""
        return self.factors @ self.factors.T + np.diag(self.sensor_variances)


@documented
@single_threaded_blas()
def vbfa(
    data: ArrayLike | Moments, *, max_factors: int = 64, max_iter: int = 2000, tol: float = 1e-5
) -> FactorAnalysis:
    """Fit a factor model whose number of factors the data choose.

    {vbfa_model}

    Parameters
    ----------
    data : array-like, shape (n_sensors, n_times) | Moments
        The samples, taken to have zero mean. Sensors may differ in their units.
    max_factors : int
        How many factors to start from. At most half the sensors, and half the independent
        samples, are used.
    max_iter : int
        The most sweeps.
    tol : float
        Stop when a sweep raises the free energy by less than this, per sample and sensor.

    Returns
    -------
    result : FactorAnalysis
        The factors and the sensors' variances.

    References
    ----------
    {nagarajan}
    """
    check_count("max_factors", max_factors)
    check_count("max_iter", max_iter)
    check_number("tol", tol)
    moments = as_moments(data)
    deviations = np.sqrt(np.diag(moments.cov))
    if not deviations.all():
        raise ValueError(f"Rows {np.flatnonzero(deviations == 0).tolist()} of the data are zero.")
    moments = moments.transform(1 / deviations)
    cov = np.asfortranarray(moments.cov)
    m = len(deviations)
    n_effective = moments.effective_samples()
    posterior = start_posterior(cov, n_effective, max_factors)
    energy = posterior.iterate(cov, n_effective, np.full(m, NOISE_FLOOR), max_iter, tol * m)
    return FactorAnalysis(
        factors=deviations[:, None] * supported_factors(posterior),
        sensor_variances=deviations**2 * np.asarray(posterior.noise),
        free_energy=energy,
        converged=bool(len(energy) > 1 and energy[-1] - energy[-2] < tol * m),
    )


def start_posterior(cov: Array, n_samples: float, max_factors: int) -> FactorPosterior:
    """Start from the leading eigenvectors, with the rest of the variance as sensor noise."""
    m = len(cov)
    count = max(1, min(max_factors, m // 2, int(n_samples) // 2))
    values, vectors = linalg.eigh(cov, subset_by_index=[m - count, m - 1])
    rest = max((np.trace(cov) - values.sum()) / max(m - count, 1), NOISE_FLOOR * values[-1])
    return FactorPosterior(vectors * np.sqrt((values - rest).clip(0)), np.full(m, rest), n_samples)


def supported_factors(posterior: FactorPosterior) -> Array:
    """Patterns A with A A' = A Ruu A' / K, less the factors smaller than their own uncertainty."""
    loadings, noise = np.asarray(posterior.loadings), np.asarray(posterior.noise)
    sizes: Array = loadings**2 / noise[:, None]
    kept = sizes.mean(axis=0) > np.diag(posterior.uncertainty)
    patterns = loadings[:, kept] @ np.linalg.cholesky(np.asarray(posterior.moments)[kept][:, kept])
    return patterns[:, np.argsort(-np.sum(patterns**2, axis=0))]
