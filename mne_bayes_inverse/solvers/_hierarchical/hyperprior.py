"""Source variances under a Gamma hyperprior, for white data of unknown noise level."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ..._core.champagne import Model, iterate, place, statistics
from ..._utils.types import Array
from .._common.moments import Moments
from .._common.problem import LEAST_NOISE

WARM = 3  # passes over all locations, before the busiest are singled out
BUSIEST = 128  # locations, which get ...
INNER = 20  # ... this many cheap passes for each one over all
ROUND_TOL = 0.01  # fall of the cost over a round, under which the fit has converged ...
CREEP = 0.002  # ... or this share of its whole fall, since nearly noiseless data creep on
MOST_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class Optimum:
    """Variances in units of the noise's `level`, and what they imply."""

    variances: Array
    prior: Array
    confidence: float
    level: float
    precision: Array  # the inverse of the data's covariance, times the level
    free_energy: float
    evidence: float
    converged: bool


def optimize(gain: Array, moments: Moments, prior: Array, confidence: float) -> Optimum:
    """Maximise the free energy. `gain` is (locations, n_orient, dims)."""
    _, n_orient, m = gain.shape
    # Without the ridge, a few samples would be fitted exactly and the level would fall to zero.
    ridge = LEAST_NOISE * np.trace(moments.cov) / m * np.eye(m)
    root = np.asfortranarray(np.linalg.cholesky(moments.cov + ridge))
    model = _model(root, np.eye(m))
    variances = prior.copy()
    weight = n_orient * confidence / (1 - confidence) if confidence < 1 else np.inf
    converged = confidence == 1 or _descend(model, root, gain, variances, prior, weight)
    place(model, _columns(gain), variances)

    half = moments.n_samples / 2
    ratios = prior / variances
    fitness = -half * (model.cost + m * np.log(2 * np.pi)) + _stirling(m * half)
    free_energy = evidence = fitness
    if confidence < 1:
        fitness -= half * weight * np.sum(ratios - np.log(ratios) - 1)
        shapes = half * np.array([weight + n_orient, weight])
        free_energy = fitness + len(prior) * (_stirling(shapes[0]) - _stirling(shapes[1]))
        seen = variances * statistics(model, _columns(gain), n_orient)[0]
        evidence = fitness - np.sum(np.log(ratios + seen**2 / (n_orient * weight))) / 2
    precision = np.asarray(model.whitener).T @ model.whitener
    return Optimum(
        variances, prior, confidence, model.level, precision, free_energy, evidence, converged
    )


def _descend(
    model: Model, root: Array, gain: Array, variances: Array, prior: Array, weight: float
) -> bool:
    """Alternate passes over all locations with many over the few that hold the signal."""
    columns = _columns(gain)
    power = 1.0
    strengths = np.einsum("nom,nom->n", gain, gain)
    start = cost = iterate(model, columns, variances, WARM, power, None, prior, weight)[-1]
    for _ in range(MOST_ROUNDS):
        before = cost
        (cost,) = iterate(model, columns, variances, 1, power, None, prior, weight)
        if abs(before - cost) < max(ROUND_TOL, CREEP * (start - cost)):
            return True
        power = 0.5 if cost > before else power  # the bound's steps cannot fail
        busiest = np.argsort(-variances * strengths)[:BUSIEST]
        rest = variances.copy()
        rest[busiest] = 0
        place(model, columns, rest)
        inner = _model(root, np.eye(len(root)) + model.sources)
        few = variances[busiest]
        iterate(inner, _columns(gain[busiest]), few, INNER, power, None, prior[busiest], weight)
        variances[busiest] = few
    return False


def _model(root: Array, fixed: Array) -> Model:
    model = Model(root, np.asfortranarray(fixed))
    model.scale_free = True
    return model


def _columns(gain: Array) -> Array:
    return gain.reshape(-1, gain.shape[2]).T


def _stirling(x: float) -> float:
    return float(gammaln(x) - x * np.log(x) + x)
