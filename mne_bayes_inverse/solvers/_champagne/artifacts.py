"""Artifacts: strong patterns that the brain cannot make, or that the eyes or the body make.

The question goes to the lead field as a whole, never to the few sources of a fit. With G the
covariance of sources all over the brain, a' inv(G + ridge) a / a'a is small for any sum of their
fields and large for almost any other pattern a.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..._core.champagne import whitener_of
from ..._utils.types import Array
from .._common.problem import Problem
from . import constants as c


@dataclass(frozen=True, eq=False)
class Artifacts:
    """Filters that give uncorrelated time courses of unit variance. Those of the eyes come last."""

    filters: Array  # (n_sensors, n_artifacts)
    n_eyes: int

    def patterns(self, cov: Array, n_effective: float) -> Array:
        """Regress data of this covariance on the time courses, the strongest first.

        By chance the brain follows any time course a little, and the regression takes that along.
        So each pattern is shrunk where the rest of the data is strong. The eyes' are left whole.
        """
        seen = cov @ self.filters
        if not seen.size:
            return seen
        patterns = np.linalg.solve(self.filters.T @ seen, seen.T).T
        others, eyes = np.split(patterns, [patterns.shape[1] - self.n_eyes], axis=1)
        if others.size:
            axes, sizes, _ = linalg.svd(others, full_matrices=False)
            rest, directions = linalg.eigh(cov - patterns @ seen.T, driver="evd")
            errors = rest.clip(0)[:, None] / (2 * n_effective)
            others = directions @ (directions.T @ axes * sizes / (1 + errors * len(cov) / sizes**2))
        patterns = np.hstack([others, eyes])
        return patterns[:, np.argsort(-np.sum(patterns**2, axis=0))]

    def cleaner(self, cov: Array) -> Array:
        """The matrix that regresses the time courses out of data of this covariance."""
        return self._regress(cov, np.eye(len(cov)))

    def _regress(self, cov: Array, data: Array) -> Array:
        seen = cov @ self.filters
        return data - seen @ np.linalg.lstsq(self.filters.T @ seen, self.filters.T @ data)[0]

    def power(self, cov: Array) -> float:
        """The power of data without the artifacts, summed over the sensors."""
        return max(robust_trace(self.remove(cov)), 1e-9 * float(np.trace(cov)), 1e-30)

    def remove(self, cov: Array) -> Array:
        """What is left of a covariance once the time courses are regressed out."""
        return self._regress(cov, cov) if self.filters.size else cov


def robust_trace(cov: Array) -> float:
    """The power of all sensors, without what follows the broken ones."""
    broken = _is_broken(np.diag(cov))
    followed = np.linalg.lstsq(cov[broken][:, broken], cov[broken])[0]
    return float(np.trace(cov) - np.sum(followed * cov[broken]))


def robust_power(root: Array) -> float:
    """The same from a root of the covariance."""
    variances = np.vecdot(root, root)
    return robust_trace(root @ root.T) if _is_broken(variances).any() else float(variances.sum())


def _is_broken(variances: Array) -> Array:
    return variances > 300 * np.quantile(variances, 0.75)


def find_artifacts(problem: Problem, cov: Array, n_effective: float, most: int) -> Artifacts:
    """Find up to so many artifacts in data of this covariance."""
    if not most:
        return Artifacts(np.empty((len(cov), 0)), 0)
    spectrum, axes = problem.gain.background_axes(problem.lacking)
    spectrum = spectrum + c.RIDGE
    whitener = (axes / np.sqrt(spectrum)).T
    filters = _unbrainlike(problem, whitener, spectrum, cov, n_effective)
    eyes = _ocular(problem, whitener, cov, filters)[:, :most]
    strongest = linalg.svd(cov @ filters, full_matrices=False)[2][: most - eyes.shape[1]]
    return Artifacts(np.hstack([filters @ strongest.T, eyes]), eyes.shape[1])


def _unbrainlike(
    problem: Problem, whitener: Array, spectrum: Array, cov: Array, n_effective: float
) -> Array:
    """Filters for the strong components that are far more than the brain could have made."""
    variances, components = linalg.eigh(-whitener @ cov @ whitener.T, driver="evd")
    variances = -variances
    edge = _noise_edge(variances, float(np.sum(c.RIDGE / spectrum)), n_effective)
    strong = variances > c.ARTIFACT_EDGE * edge
    if not strong.any():
        return np.empty((len(cov), 0))
    deviations = np.sqrt(variances[strong])
    patterns = np.sqrt(spectrum)[:, None] * components[:, strong] * deviations
    # Mixtures of the components, from the most to the least like the brain.
    ratios, mixtures = linalg.eigh(np.diag(variances[strong] - edge), patterns.T @ patterns)
    fields = whitener.astype(np.float32) @ problem.gain.columns(problem.gain.grid, np.float32)
    of_sources = np.sum(fields.T.reshape(len(problem.gain.grid), -1) ** 2, axis=1)
    brain = mixtures[:, ratios <= c.UNBRAINLIKE * np.quantile(of_sources, 0.9)]
    if problem.body is not None and brain.size:
        brain = brain @ _unlike_body(problem, whitener, spectrum, patterns @ brain)
    rest = linalg.qr(brain)[0][:, brain.shape[1] :]
    return whitener.T @ (components[:, strong] / deviations) @ rest


def _unlike_body(problem: Problem, whitener: Array, spectrum: Array, patterns: Array) -> Array:
    """The mixtures of patterns, given along G's axes, that the brain makes sooner than the body."""
    axes = whitener * np.sqrt(spectrum)[:, None]
    body = axes @ problem.outside[-1] @ axes.T + c.RIDGE * np.eye(len(axes))
    by_body = whitener_of(body)
    misfits = by_body @ patterns, patterns / np.sqrt(spectrum)[:, None]
    ratios, mixtures = linalg.eigh(*(each.T @ each for each in misfits))
    return mixtures[:, np.log(ratios) > np.mean(np.log(spectrum * np.diag(by_body) ** 2))]


def _noise_edge(variances: Array, n_dims: float, n_samples: float) -> float:
    """The Marchenko-Pastur edge of the sensor noise, whose level the middle eigenvalues show."""
    middle = max(variances[int(0.6 * min(n_samples, n_dims))], 1e-9 * variances[0])
    ratio = n_dims / n_samples
    return middle / max(ratio, 1) * (1 + np.sqrt(ratio)) ** 2


def _ocular(problem: Problem, whitener: Array, cov: Array, known: Array) -> Array:
    """Filters for strong components that the eyes explain almost wholly, as well as a source."""
    if problem.eyes is None:
        return known[:, :0]
    span = linalg.orth(problem.eyes, rcond=0.03)
    filters = whitener.T @ linalg.orth(whitener @ span)
    filters -= known @ (known.T @ cov @ filters)
    variances, mixtures = linalg.eigh(filters.T @ cov @ filters)
    # What hardly exceeds the mean component is the brain's background in the eyes' span.
    white = whitener @ cov
    mean = (np.sum(white * whitener) - np.sum((white @ known) ** 2)) / len(white)
    seen = variances > max(c.EYE_EDGE * mean, 1e-9 * variances[-1])
    filters = filters @ (mixtures[:, seen] / np.sqrt(variances[seen]))[:, ::-1]
    patterns = cov @ filters
    patterns /= np.linalg.norm(patterns, axis=0)
    by_eyes = np.sum((span.T @ patterns) ** 2, axis=0)
    like = by_eyes > c.EYELIKE
    if like.any():
        fields = problem.gain.columns(problem.gain.grid).T.reshape(-1, problem.n_orient, len(cov))
        by_source = np.sum((np.linalg.qr(fields.mT)[0].mT @ patterns) ** 2, axis=1).max(axis=0)
        like &= 1 - by_eyes < 2 * (1 - by_source)
    return filters[:, like]
