"""NLC and SNC as their papers have them: Champagne on all locations, with their noise updates."""

from collections.abc import Callable

import numpy as np

from ..._core.champagne import Model, iterate, place
from ..._utils.types import Array
from .._common.moments import covariance_root
from .._common.problem import LEAST_NOISE, SHARE, Problem, Solution
from .._vbfa import start_posterior, supported_factors
from .significance import sustained_p_value

SWEEPS = 5  # of VBFA, for each pass of Champagne
NEGLIGIBLE = 1e-4  # a variance below this share of the largest is dropped
COST_TOL = 1e-4  # change of cost per sensor, under which the fit has converged


def published_nlc(problem: Problem, max_iter: int) -> Solution:
    """Give each source's and each sensor's variance the convex-bound update."""
    m = problem.n_sensors
    model = Model(covariance_root(problem.moments.cov), problem.unseen, sensors=np.full(m, SHARE))
    return _alternate(problem, model, lambda: np.empty((m, 0)), max_iter)


def published_snc(problem: Problem, max_factors: int, max_iter: int) -> Solution:
    """Repeat the paper's Eq. 7 and Eqs. 10 to 14, with the noise A Ruu A' / K + inv(Omega)."""
    m = problem.n_sensors
    n_effective = problem.moments.effective_samples()
    noise = problem.unseen + SHARE * np.eye(m, order="F")
    model = Model(covariance_root(problem.moments.cov), noise)
    posterior = None

    def update_noise() -> Array:
        nonlocal posterior
        residual = _residual_cov(model)
        posterior = posterior or start_posterior(residual, n_effective, max_factors)
        posterior.iterate(residual, n_effective, np.full(m, model.floor), SWEEPS, 0)
        factors = supported_factors(posterior)
        noise[:] = problem.unseen + factors @ factors.T + np.diag(posterior.noise)
        return factors

    return _alternate(problem, model, update_noise, max_iter)


def _alternate(
    problem: Problem, model: Model, update_noise: Callable[[], Array], max_iter: int
) -> Solution:
    """Follow each pass of Champagne with a step that returns the noise's factors."""
    m = problem.n_sensors
    active = np.arange(problem.gain.n_locations)
    variances = np.full(len(active), SHARE * m / len(active))
    gain = problem.gain.columns(active, np.float32)
    costs: list[float] = []
    converged = False
    while len(costs) < max_iter and not converged:
        model.floor = max(LEAST_NOISE * variances.sum() / m, 1e-10)
        costs.extend(iterate(model, gain, variances, 1, power=0.5))
        factors = update_noise()
        kept = variances > NEGLIGIBLE * variances.max()
        if not kept.all():
            active, variances = active[kept], variances[kept]
            gain = problem.gain.columns(active, np.float32)
        converged = len(costs) > 1 and abs(costs[-1] - costs[-2]) < COST_TOL * m
    place(model, problem.gain.columns(active), variances)
    count = problem.moments.effective_samples()
    p_value = sustained_p_value(model, count, problem.rank)
    return problem.solution(model, active, variances, factors, costs, count, converged, p_value)


def _residual_cov(model: Model) -> Array:
    """The covariance of y - L x, which is N inv(Sigma) y."""
    root = np.asarray(model.noise) @ (np.asarray(model.whitener).T @ model.white_root)
    return np.asfortranarray(root @ root.T)
