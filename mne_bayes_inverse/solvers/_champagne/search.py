"""The search for a few sources: a dense start on a coarse grid, then active-set steps."""

from functools import partial
from typing import Any

import numpy as np

from ..._core import active_set
from ..._core.champagne import Model, iterate, place
from ..._utils.types import Array
from .._common.problem import SHARE, Problem, Solution

GRID_SIZE = 1000  # locations in the dense start, and in each look for new sources
STARTERS = 20  # the strongest of them start the search, which may add any number more
LEADS = 10  # the most promising of them are followed up in each iteration
NEIGHBOURS = 50  # locations like its own, that are tried for each source and each lead
CANDIDATES = 100  # free locations among those that go to the add, delete and swap steps

# The BIC-type penalty of a source: SEARCH log(locations) / samples, because the best of many
# locations always fits something, plus MISFIT, because no noise model is exact.
SEARCH = 3.0
MISFIT = 0.7
DEPTH_PENALTY = 6.0  # how fast the first part grows where the gain is weak
L1_PENALTY = 1.5  # for a variance as large as all but the factors, lest huge currents mimic those
DETECTION = 1.25  # the threshold, in penalties: real background reaches one now and then
SHARING = 0.3  # of the penalty, at which neighbours may share a source in the end

EDGE = 2.0  # a factor needs this many times the largest variance that noise reaches by chance
MARGIN_RATIO = 55.0  # sensors per independent sample, at which the finite-sample margin reaches 2
FACTOR_DOF = 0.8  # degrees of freedom (independent samples) that each factor uses up
PRIOR_SAMPLES = 20.0  # the samples' worth by which each sensor's variance shrinks to the others'
NOISE_TOL = 2e-3  # change of cost per sensor, under which the noise has converged
VARIANCE_TOL = 1e-2  # relative change, under which a source's variance has


def source_penalty(n_locations: int, n_effective: float, weakness: Any = 0.0) -> Any:
    """By how much a source must lower the cost, for one weakness of gain or an array of them."""
    return SEARCH * np.log(n_locations) / n_effective * (1 + DEPTH_PENALTY * weakness) + MISFIT


def coarse_grid(problem: Problem) -> Array:
    """Up to `GRID_SIZE` locations, evenly spread through their order."""
    count = min(GRID_SIZE, problem.n_locations)
    return np.linspace(0, problem.n_locations - 1, count).astype(int)


def search(problem: Problem, model: Model, sparsity: float, max_iter: int) -> Solution:
    """Alternate between moving the sources and updating the noise, until neither changes."""
    weakness = np.maximum(0, (np.median(problem.norms) / problem.norms) ** 2 - 1)
    active, variances, n_effective = _dense_start(problem, model, sparsity * weakness)
    penalties = sparsity * source_penalty(problem.n_locations, n_effective, weakness)
    grid = coarse_grid(problem)
    power = np.trace(model.noise) + np.trace(model.sources) - np.trace(problem.unseen)
    l1_weight = sparsity * L1_PENALTY / (power - np.sum(_loadings(model) ** 2))
    move = partial(_move_sources, problem, model, l1_weight=l1_weight)
    costs: list[float] = []
    converged = False
    while len(costs) < max_iter and not converged:
        before, leads = set(active), _ranked(problem, model, grid, penalties)[:LEADS]
        active, variances, stationary = move(active, variances, np.r_[active, leads], penalties)
        change = model.learn_noise(3)
        costs.append(model.cost)
        converged = (
            stationary and set(active) == before and abs(change) < NOISE_TOL * problem.n_sensors
        )
    if len(active):
        active, variances, _ = move(active, variances, active, SHARING * penalties)
    return problem.solution(
        model, active, variances, _loadings(model), costs, n_effective, converged
    )


def is_significant(solution: Solution, n_locations: int, sparsity: float) -> bool:
    """Whether the sources' strongest common pattern exceeds the detection threshold."""
    if not len(solution.active):
        return False
    filters, patterns = (np.vstack(list(each)) for each in (solution.filters, solution.patterns))
    share = min(np.linalg.eigvals(filters @ patterns.T).real.max(), 1 - 1e-12)
    penalty = source_penalty(n_locations, solution.n_effective)
    return bool(share / (1 - share) + np.log1p(-share) > DETECTION * sparsity * penalty)


def _loadings(model: Model) -> Array:
    return np.zeros((len(model.sensors), 0)) if model.factors is None else model.factors.loadings


def _dense_start(problem: Problem, model: Model, l1_weights: Array) -> tuple[Array, Array, float]:
    """Let a whole coarse grid compete with the noise, and return its strongest locations.

    Factors come in only once the sources have had their chance: from an empty start they would
    take correlated sources, which cost one factor but many independent sources. A baseline comes
    last, since its brain activity would crowd out the sources, and its scale hide an artifact.
    """
    grid = coarse_grid(problem)
    gain = problem.columns(grid, np.float32)
    variances = np.full(len(grid), SHARE * problem.n_sensors / len(grid))
    model.floor = problem.noise_floor(variances)
    model.pull = PRIOR_SAMPLES / problem.moments.effective_samples()
    baseline = np.asarray(model.scales)[1:]
    baseline[:] = 0
    iterate(model, gain, variances, 2, power=0.5)
    iterate(model, gain, variances, 1, power=1.0)
    model.protect_first_term = model.factors is not None  # for sources between the grid's points
    for _ in range(2):
        _count_samples(problem, model)
        model.floor = problem.noise_floor(variances)
        iterate(model, gain, variances, 3, 1.0, l1_weights[grid])
    model.protect_first_term = False
    iterate(model, gain, variances, 1, 1.0, l1_weights[grid])
    n_effective = _count_samples(problem, model)
    _settle_factors(model, problem.n_sensors / n_effective)
    strongest = np.argsort(variances)[-STARTERS:]
    place(model, problem.columns(grid[strongest]), variances[strongest])
    if len(baseline):
        baseline[:] = np.mean(model.sensors)
        model.learn_noise(4)
    return grid[strongest], variances[strongest], n_effective


def _count_samples(problem: Problem, model: Model) -> float:
    """Count the independent samples, and set all in the model that depends on them."""
    n_effective = problem.moments.effective_samples(np.asarray(model.whitener))
    model.pull = PRIOR_SAMPLES / n_effective
    if model.factors is not None:
        model.factors.edge = _edge(problem.n_sensors / n_effective, -1)
        model.factor_toll = FACTOR_DOF / n_effective
    return n_effective


def _edge(sensors_per_sample: float, strictness: float) -> float:
    """The variance that a factor needs, relative to the model without factors."""
    chance = (1 + np.sqrt(sensors_per_sample)) ** 2
    return float(EDGE * chance * min(1 + sensors_per_sample / MARGIN_RATIO, 2) ** strictness)


def _settle_factors(model: Model, sensors_per_sample: float) -> None:
    """Raise the edge, far if no factor has turned out to be a clear artifact.

    In few samples, an artifact is detectable only after factors have taken it from the noise level.
    So the start is lenient, which also admits ordinary brain activity, and with it sources.
    """
    if (factors := model.factors) is None:
        return
    has_baseline = len(model.scales) > 1
    strict = _edge(sensors_per_sample, 2 if has_baseline else 3)
    factors.edge = _edge(sensors_per_sample, 1) if factors.strongest > strict else strict
    factors.regress = True


def _ranked(problem: Problem, model: Model, pool: Array, penalties: Array) -> Array:
    """The pool in the order of what a further source would save, over its penalty."""
    ratios = problem.scan(model, pool).clip(1e-30)
    promise = np.sign(ratios - 1) * (ratios - 1 - np.log(ratios)) / (penalties[pool] + 1e-12)
    return pool[np.argsort(-promise)]


def _move_sources(
    problem: Problem,
    model: Model,
    active: Array,
    variances: Array,
    centres: Array,
    penalties: Array,
    l1_weight: float,
) -> tuple[Array, Array, bool]:
    """Let the sources move among the most promising neighbours of these centres."""
    ranked = _ranked(problem, model, problem.neighbours(centres, NEIGHBOURS), penalties)
    newcomers = ranked[~np.isin(ranked, active)][:CANDIDATES]
    order = np.argsort(variances)  # the weakest are the first to go
    candidates = np.r_[active[order], newcomers]
    variances = np.r_[variances[order], np.zeros(len(newcomers))]
    white = (problem.columns(candidates).T @ np.asarray(model.whitener).T).T
    root = np.asarray(model.white_root)
    stationary = active_set.optimize(
        white, root, variances, penalties[candidates], l1_weight, VARIANCE_TOL, 20
    )
    active, variances = candidates[variances > 0], variances[variances > 0]
    model.floor = problem.noise_floor(variances)
    place(model, problem.columns(active), variances)
    return active, variances, stationary
