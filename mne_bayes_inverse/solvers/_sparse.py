"""The search for a few sources: a dense start on a coarse grid, then exact moves anywhere."""

from functools import partial

import numpy as np

from .._core import support
from .._core.champagne import Model, iterate, place
from .._typing import Array
from ._problem import SHARE, Problem, Solution

COARSE = 1000  # locations in the dense start
STARTERS = 20  # the strongest of them start the search, which may add any number more
CANDIDATES = 100  # free locations that one scan hands to the exact moves

# What a source must save in cost: SEARCH log(locations) / samples, because the best of many
# locations always fits something, plus MISFIT, because no noise model is exact.
SEARCH = 3.5
MISFIT = 0.7
DEPTH = 3.0  # how fast the first part grows where the gain is weak and currents must be large
CHARGE = 2.0  # for a variance as large as the data's, lest huge currents mimic an artifact
NEIGHBOURS = 40  # locations like its own, that may share a source in the end ...
SHARING = 0.3  # ... at this part of the price, since they were not searched for

EDGE = 2.0  # a factor needs this many times the largest variance that noise reaches by chance
PRIOR_SAMPLES = 20.0  # the samples' worth by which each sensor's variance is drawn to the others'
SETTLED = 2e-3  # change of cost per sensor, under which the noise has converged
RESTING = 1e-2  # relative change, under which a source's variance has


def coarse_grid(problem: Problem) -> Array:
    """Up to `COARSE` locations, evenly spread through their order."""
    count = min(COARSE, problem.n_locations)
    return np.linspace(0, problem.n_locations - 1, count).astype(int)


def search(problem: Problem, model: Model, sparsity: float, max_iter: int) -> Solution:
    """Alternate between moving the sources and updating the noise, until neither changes."""
    weakness = np.maximum(0, (np.median(problem.norms) / problem.norms) ** 2 - 1)
    active, variances, n_effective = _dense_start(problem, model, sparsity * weakness)
    evidence = SEARCH * np.log(problem.n_locations) / n_effective * (1 + DEPTH * weakness)
    prices = sparsity * (evidence + MISFIT)
    move = partial(_move_sources, problem, model, charge=sparsity * CHARGE / problem.n_sensors)
    costs: list[float] = []
    converged = False
    while len(costs) < max_iter and not converged:
        before = set(active)
        active, variances, rested = move(active, variances, None, prices)
        change = model.learn_noise(3)
        costs.append(model.cost)
        converged = rested and set(active) == before and abs(change) < SETTLED * problem.n_sensors
    if len(active):
        nearby = problem.neighbours(active, NEIGHBOURS)
        active, variances, _ = move(active, variances, nearby, SHARING * prices)
    factors = np.zeros((problem.n_sensors, 0)) if model.factors is None else model.factors.loadings
    return problem.solution(model, active, variances, factors, costs, n_effective, converged)


def _dense_start(problem: Problem, model: Model, charges: Array) -> tuple[Array, Array, float]:
    """Let a whole coarse grid compete with the noise, and return its strongest locations.

    Factors come in only once the sources have had their chance: from an empty start they would
    take correlated sources, which cost one factor but many independent sources.
    """
    grid = coarse_grid(problem)
    gain = problem.columns(grid, np.float32)
    variances = np.full(len(grid), SHARE * problem.n_sensors / len(grid))
    model.floor = problem.noise_floor(variances)
    model.pull = PRIOR_SAMPLES / problem.moments.effective_samples()
    later_terms = np.asarray(model.scales)[1:]
    later_terms[:] = 0  # a baseline's brain activity would crowd the sources out, so it waits
    iterate(model, gain, variances, 2, power=0.5)
    iterate(model, gain, variances, 1, power=1.0)

    def compete() -> None:
        _count_samples(problem, model)
        model.floor = problem.noise_floor(variances)
        iterate(model, gain, variances, 3, 1.0, charges[grid])

    model.protect_first_term = model.factors is not None  # for sources between the grid's points
    compete()
    later_terms[:] = np.mean(model.sensors)
    compete()
    model.protect_first_term = False
    iterate(model, gain, variances, 1, 1.0, charges[grid])
    if model.factors is not None:
        model.factors.regress = True
    n_effective = _count_samples(problem, model)
    strongest = np.argsort(variances)[-STARTERS:]
    place(model, problem.columns(grid[strongest]), variances[strongest])
    return grid[strongest], variances[strongest], n_effective


def _count_samples(problem: Problem, model: Model) -> float:
    """Count the independent samples, and set all in the model that depends on them."""
    n_effective = problem.moments.effective_samples(np.asarray(model.whitener))
    model.pull = PRIOR_SAMPLES / n_effective
    if model.factors is not None:
        model.factors.edge = EDGE * (1 + np.sqrt(problem.n_sensors / n_effective)) ** 2
        model.factor_toll = 1 / (EDGE * n_effective)
    return n_effective


def _move_sources(
    problem: Problem,
    model: Model,
    active: Array,
    variances: Array,
    pool: Array | None,
    prices: Array,
    charge: float,
) -> tuple[Array, Array, bool]:
    """Scan a pool of locations, or all, and let the sources move among the most promising."""
    ratios = problem.scan(model, pool).clip(1e-30)
    pool = np.arange(problem.n_locations) if pool is None else pool
    promise = np.sign(ratios - 1) * (ratios - 1 - np.log(ratios)) / (prices[pool] + 1e-12)
    ranked = pool[np.argsort(-promise)]
    newcomers = ranked[~np.isin(ranked, active)][:CANDIDATES]
    order = np.argsort(variances)  # the weakest are the first to go
    candidates = np.r_[active[order], newcomers]
    variances = np.r_[variances[order], np.zeros(len(newcomers))]
    white = (problem.columns(candidates).T @ np.asarray(model.whitener).T).T
    root = np.asarray(model.white_root)
    rested = support.optimize(white, root, variances, prices[candidates], charge, RESTING, 20)
    active, variances = candidates[variances > 0], variances[variances > 0]
    model.floor = problem.noise_floor(variances)
    place(model, problem.columns(active), variances)
    return active, variances, rested
