"""Hierarchical Bayes with a prior map, on arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from ..._utils.checks import check_matrix, check_number, check_option, check_values
from ..._utils.docstrings import documented
from ..._utils.threads import single_threaded_blas, thread_map
from ..._utils.types import Array, Sparse
from .._common.geometry import FWHM, WIDEST, as_geometry
from .._common.lead_field import Gain, as_lead_field
from .._common.moments import Moments, as_moments
from .._common.problem import Data
from .._whitening import SAMPLED_COLUMNS, White, fit_scale, whiten
from . import constants as c
from .hyperprior import Optimum, optimize

type Confidence = float | Literal["auto"] | None
type Preset = Literal["default", "paper"]


@dataclass(frozen=True, eq=False)
class HierarchicalSolution:
    """What hierarchical Bayes has learned. Most attributes have a first axis of windows.

    Attributes
    ----------
    variances, prior_variances : ndarray, shape (n_windows, n_locations)
        The variance of the smooth current around each location, after and before the data.
    confidence : ndarray, shape (n_windows,)
        The weight of the prior.
    free_energy : ndarray, shape (n_windows,)
        The variational bound on the log evidence, in nats.
    evidence : ndarray, shape (n_windows,)
        A Laplace estimate of the log evidence, which can compare priors and confidences.
    smoother : scipy.sparse.csr_array, shape (n_locations, n_locations)
        Its columns are the smooth currents.
    operator : ndarray, shape (n_dims, n_sensors)
        From data to dimensions in which the noise is white.
    fields : ndarray, shape (n_locations, n_orient, n_dims)
        The smooth currents' fields in those dimensions, for a current of ``unit``.
    unit : float
        That current.
    precisions : ndarray, shape (n_windows, n_dims, n_dims)
        The inverse of the modelled covariance of the data in those dimensions.
    levels : ndarray, shape (n_windows,)
        The variance of the noise in each of them.
    noise_cov : ndarray, shape (n_sensors, n_sensors)
        The noise, at the scale that was fitted.
    converged : bool
        Whether every window converged.
    """

    variances: Array
    prior_variances: Array
    confidence: Array
    free_energy: Array
    evidence: Array
    smoother: Sparse
    operator: Array
    fields: Array
    unit: float
    precisions: Array
    levels: Array
    noise_cov: Array
    converged: bool

    def currents(self, data: ArrayLike, window: int = 0) -> Array:
        """Estimate the currents.

        Parameters
        ----------
        data : array-like, shape (n_sensors, n_times)
            Samples like those fitted.
        window : int
            The window whose variances are used.

        Returns
        -------
        currents : ndarray, shape (n_locations * n_orient, n_times)
            Their posterior mean.
        """
        data = check_matrix("data", data, rows=self.operator.shape[1])
        return self.cross_covariance(window) @ (self.precisions[window] @ self.operator @ data)

    def cross_covariance(self, window: int) -> Array:
        """Compute the covariance of the currents with the whitened data.

        Parameters
        ----------
        window : int
            The window whose variances are used.

        Returns
        -------
        cov : ndarray, shape (n_locations * n_orient, n_dims)
            The filter is ``cov @ precisions[window] @ operator``.
        """
        weighted = self.smoother @ sparse.diags_array(self.variances[window] / self.unit)
        n, _, m = self.fields.shape
        return np.asarray(weighted @ self.fields.reshape(n, -1)).reshape(-1, m)


@documented
@single_threaded_blas()
def hierarchical_bayes(
    gain: Gain,
    data: Data,
    edges: Sparse,
    noise_cov: ArrayLike | None = None,
    *,
    n_orient: int = 1,
    lacking: ArrayLike | None = None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    magnification: float | None = None,
    confidence: Confidence = None,
    smoothing: float = 8.0,
    preset: Preset = "default",
    windows: Sequence[ArrayLike | Moments] | None = None,
) -> HierarchicalSolution:
    """Solve for smooth sources under a prior map (hierarchical Bayes).

    {hierarchical_model}

    Parameters
    ----------
    {arrays}
    {edges}
    {scaled_cov}
    {array_layout}
    {eyes}
    prior : array-like, shape ([n_windows, ]n_locations) | None
        Where sources are expected. Negative values count as 0.
    {hierarchical_controls}
    windows : list of array-like | list of Moments | None
        Parts of the data, each of which gets variances of its own. None is the whole.

    Returns
    -------
    solution : HierarchicalSolution
        The variances, whose ``currents`` method gives the estimate.

    References
    ----------
    {yoshioka}
    """
    check_controls(magnification, confidence, smoothing, preset)
    gain = as_lead_field(gain, n_orient)
    white = whiten(gain, data, noise_cov, n_orient, lacking, eyes, body)
    n = len(white.gain)
    m = white.operator.shape[1]
    parts = [as_moments(each, m).transform(white.operator) for each in windows or []]
    parts = parts or [white.moments]
    shapes = _shapes(prior, len(parts), n, magnification or c.MAGNIFICATION[preset])

    bumps = as_geometry(edges, n).gaussians(np.arange(n), smoothing / FWHM)
    bumps = sparse.csr_array(sparse.diags_array(1 / bumps.sum(axis=1)) @ bumps)
    fields = (bumps.astype(np.float32) @ white.gain.reshape(n, -1)).reshape(white.gain.shape)
    unit = float(np.median(white.units))
    blind = shapes.max(axis=1) == 1
    if preset == "paper":
        cov = white.noise_cov if noise_cov is None else np.asarray(noise_cov)
        base = _baseline_variance(gain.matrix, bumps, cov) / (gain.unit * unit) ** 2
        base *= (
            np.trace(white.noise_cov) / np.trace(cov) * np.where(blind, c.PAPER_BLIND, 1)[:, None]
        )
    else:
        shapes = shapes * white.depth_weights(c.DEPTH_WEIGHTING).clip(1e-3, c.MOST_DEPTH_WEIGHT)
        base = _fitted_scale(replace(white, gain=fields), shapes.mean(axis=0))
    priors = base * shapes

    def solve(index: int) -> Optimum:
        moments, expected = parts[index], priors[index]
        if preset == "paper":
            shape = c.PAPER_BLIND_SHAPE if blind[index] else c.PAPER_SHAPE
            usual = shape / (shape + n_orient * moments.n_samples / 2)
            shrinking = 0.0
        else:
            # The less the prior counts, the more a few locations take over from all the others.
            usual = c.BLIND_CONFIDENCE if blind[index] else c.CONFIDENCE
            shrinking = c.SHRINKING
        choices = c.CONFIDENCES if confidence == "auto" else [confidence or usual]
        optima = (optimize(fields, moments, expected * each**shrinking, each) for each in choices)
        return max(optima, key=lambda optimum: optimum.evidence)

    optima = thread_map(solve, range(len(parts)))
    levels = np.array([each.level for each in optima])
    return HierarchicalSolution(
        variances=np.array([each.variances for each in optima]) * levels[:, None] * unit**2,
        prior_variances=np.array([each.prior for each in optima]) * levels[:, None] * unit**2,
        confidence=np.array([each.confidence for each in optima], float),
        free_energy=np.array([each.free_energy for each in optima]),
        evidence=np.array([each.evidence for each in optima]),
        smoother=sparse.csr_array(sparse.diags_array(white.units / unit) @ bumps.T),
        operator=white.operator,
        fields=fields,
        unit=unit,
        precisions=np.array([each.precision / each.level for each in optima]),
        levels=levels,
        noise_cov=white.noise_cov * levels.mean(),
        converged=all(each.converged for each in optima),
    )


def check_controls(
    magnification: float | None, confidence: Confidence, smoothing: float, preset: Preset
) -> None:
    """Check the options that need no data."""
    if magnification is not None:
        check_number("magnification", magnification, 1, 1e6)
    if isinstance(confidence, str | None):
        check_option("confidence, unless a number,", confidence, ("auto", None))
    else:
        check_number("confidence", confidence, 1e-4, 1)
    check_number("smoothing", smoothing, 0, WIDEST)
    check_option("preset", preset, ("default", "paper"))


def _shapes(prior: ArrayLike | None, n_windows: int, n: int, magnification: float) -> Array:
    """Each window's prior variances, over those where its map is zero."""
    if prior is None:
        return np.ones((n_windows, n))
    maps = np.array([check_values("prior", each, n) for each in np.atleast_2d(prior)]).clip(0)
    if len(maps) not in (1, n_windows):
        raise ValueError(f"prior holds {len(maps)} maps, for {n_windows} windows.")
    if not maps.any():
        raise ValueError(
            "prior is empty: no location has a positive value. None stands for no map."
        )
    maps /= maps.max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    return np.broadcast_to(1 + (magnification - 1) * maps**2, (n_windows, n))


def _fitted_scale(white: White, shape: Array) -> float:
    """The factor on variances of this shape that explains the data best (Bayesian minimum norm)."""
    high = shape > 3 * np.median(shape)  # apart, lest a sample of the locations miss the peaks
    gram = sum(white.gram(shape * part) for part in (high, ~high) if part.any())
    spectrum, axes = linalg.eigh(gram, driver="evd")
    power = np.sum(axes * (white.moments.cov @ axes), axis=0)
    return float(fit_scale(spectrum, power[:, None]).ratio[0])


def _baseline_variance(gain: Array, bumps: Sparse, cov: Array) -> float:
    """The variance of smooth currents that, with each sensor's own noise, explains the noise."""
    n = bumps.shape[0]
    deviations = np.sqrt(np.diag(cov).clip(1e-6 * np.trace(cov) / len(cov)))
    sample = bumps[:: 1 + gain.shape[1] // SAMPLED_COLUMNS]
    fields = (sample @ gain.T.reshape(n, -1)).reshape(-1, len(cov)) / deviations
    spectrum, axes = linalg.eigh(fields.T @ fields * (n / sample.shape[0]), driver="evd")
    axes /= deviations[:, None]
    scale = fit_scale(spectrum, np.sum(axes * (cov @ axes), axis=0)[:, None])
    return float(scale.ratio[0] * scale.noise[0])
