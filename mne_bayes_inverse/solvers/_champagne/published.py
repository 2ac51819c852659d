"""SNC as its paper has it: Champagne on all locations, in turn with VBFA on the residual."""

import numpy as np

from ..._core.champagne import Model, iterate, place
from ..._utils.types import Array
from .._common.problem import SHARE, Problem, Solution
from .._vbfa import start_posterior, supported_factors

SWEEPS = 5  # of VBFA, for each pass of Champagne
NEGLIGIBLE = 1e-4  # a variance below this share of the largest is dropped
COST_TOL = 1e-4  # change of cost per sensor, under which the fit has converged


def alternate(problem: Problem, max_factors: int, max_iter: int) -> Solution:
    """Repeat the paper's Eq. 7 and Eqs. 10 to 14, with the noise A Ruu A' / K + inv(Omega)."""
    m = problem.n_sensors
    n_effective = problem.moments.effective_samples()
    active = np.arange(problem.n_locations)
    variances = np.full(len(active), SHARE * m / len(active))
    gain = problem.columns(active, np.float32)
    noise = problem.unseen + SHARE * np.eye(m, order="F")
    model = Model(problem.root, noise)
    posterior = None
    costs: list[float] = []
    converged = False
    while len(costs) < max_iter and not converged:
        model.floor = problem.noise_floor(variances)
        costs.extend(iterate(model, gain, variances, 1, power=0.5))
        residual = _residual_cov(model)
        posterior = posterior or start_posterior(residual, n_effective, max_factors)
        posterior.iterate(residual, n_effective, np.full(m, model.floor), SWEEPS, 0)
        factors = supported_factors(posterior)
        noise[:] = problem.unseen + factors @ factors.T + np.diag(posterior.noise)
        kept = variances > NEGLIGIBLE * variances.max()
        if not kept.all():
            active, variances = active[kept], variances[kept]
            gain = problem.columns(active, np.float32)
        converged = len(costs) > 1 and abs(costs[-1] - costs[-2]) < COST_TOL * m
    place(model, problem.columns(active), variances)
    return problem.solution(model, active, variances, factors, costs, n_effective, converged)


def _residual_cov(model: Model) -> Array:
    """The covariance of y - L x, which is N inv(Sigma) y."""
    root = np.asarray(model.noise) @ (np.asarray(model.whitener).T @ model.white_root)
    return np.asfortranarray(root @ root.T)
