"""The sensor space of the distributed solvers: white, and cut to what sources can reach."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._utils.threads import blocks, thread_map
from .._utils.types import Array, Sparse
from ._champagne.solve import learned_noise_cov
from ._common.moments import Moments
from ._common.problem import LEAST_NOISE, Problem

SAMPLED_COLUMNS = 2000  # gain columns that stand for all, in a sum over the brain
REACHED = 0.999  # of the power of the sources' fields is kept ...
LEAST_DIMENSIONS = 64  # ... in no fewer dimensions than this, which the noise level is measured in
OUTLIER = 5.0  # times the median gain; a source that touches the skull can have a thousand


@dataclass(frozen=True, eq=False)
class White:
    """``operator @ data`` is ``gain.T @ (currents / units)`` plus white noise of unknown level."""

    operator: Array  # (n_dims, n_sensors)
    gain: Array  # (n_locations, n_orient, n_dims), single precision
    norms: Array  # (n_locations,), about 1, and 0 where the sensors see nothing
    units: Array  # (n_locations,)
    moments: Moments
    noise_cov: Array  # (n_sensors, n_sensors), whose white image is the identity

    @property
    def n_dims(self) -> int:
        """The number of sensor dimensions."""
        return len(self.operator)

    def depth_weights(self, depth: float) -> Array:
        """Prior variances that make up for a weak gain, wholly if `depth` is 1."""
        return np.where(self.norms > 0, self.norms.clip(0.05) ** (-2 * depth), 0)

    def fields(self, currents: Sparse) -> Array:
        """The field of each row of currents. A row over locations has one for each orientation."""
        gain = self.gain.reshape(currents.shape[1], -1)
        rows = (currents.data.astype(np.float32), currents.indices, currents.indptr)
        return np.asarray(Sparse(rows, currents.shape) @ gain, float).reshape(-1, self.n_dims)

    def gram(self, variances: Array) -> Array:
        """The sensor covariance of independent sources, from a sample of them if they are many."""
        used = np.flatnonzero(variances)
        sample = used[:: 1 + len(used) * self.gain.shape[1] // SAMPLED_COLUMNS]
        weights = np.sqrt(variances[sample] * len(used) / len(sample), dtype=np.float32)
        rows = (self.gain[sample] * weights[:, None, None]).reshape(-1, self.n_dims)
        return np.asarray(rows.T @ rows, float)


def whiten(
    gain: ArrayLike,
    data: ArrayLike | Moments,
    noise_cov: ArrayLike | None,
    n_orient: int,
    lacking: ArrayLike | None,
) -> White:
    """Whiten gain and data by the noise, which SNC learns if it is not given."""
    problem = Problem(gain, data, n_orient, lacking)
    if noise_cov is None:
        noise_cov = learned_noise_cov(problem)
    cov = problem.take_noise(noise_cov)
    cov *= len(cov) / np.trace(cov)
    operator = _reached(problem, cov)
    white = np.empty((problem.gain.shape[1], len(operator)), np.float32)
    single = operator.T.astype(np.float32)
    thread_map(
        lambda part: np.matmul(problem.gain.T[part], single, out=white[part]),
        blocks(len(white), 4096),
    )
    by_location = white.reshape(-1, n_orient * len(operator))
    norms = np.sqrt(np.vecdot(by_location, by_location), dtype=float)
    median = np.median(norms[problem.visible])
    scales = np.zeros(len(norms))
    scales[problem.visible] = 1 / np.maximum(median, norms[problem.visible] / OUTLIER)
    by_location *= scales[:, None].astype(np.float32)
    return White(
        operator=operator / problem.data_unit,
        gain=white.reshape(len(norms), n_orient, -1),
        norms=norms * scales,
        units=scales * problem.data_unit / problem.gain_unit,
        moments=problem.moments.transform(operator),
        noise_cov=cov * problem.data_unit**2,
    )


def _reached(problem: Problem, cov: Array) -> Array:
    """A whitener onto the directions that hold nearly all the fields of the sources."""
    absent = problem.lacking @ problem.lacking.T
    present = np.eye(len(cov)) - absent
    # The ridge keeps a covariance from few samples from blowing up the errors of the gain.
    full = present @ cov @ present + absent + LEAST_NOISE * np.eye(len(cov))
    whitener = linalg.solve_triangular(linalg.cholesky(full, lower=True), present, lower=True)
    sample = np.arange(
        0, problem.n_locations, 1 + problem.n_locations * problem.n_orient // SAMPLED_COLUMNS
    )
    fields = problem.columns(sample, np.float32).T @ whitener.T.astype(np.float32)
    fields = fields.reshape(len(sample), -1)
    fields /= np.linalg.norm(fields, axis=1, keepdims=True).clip(1e-30)
    fields = fields.reshape(-1, len(cov))
    # The second term orders the directions that no source reaches ahead of the absent ones.
    gram = fields.T @ fields / len(sample) + 1e-6 * whitener @ full @ whitener.T
    values, vectors = linalg.eigh(-gram, driver="evd")
    count = np.searchsorted(np.cumsum(values) / values.sum(), REACHED) + 1
    rank = len(cov) - problem.lacking.shape[1]
    return vectors[:, : min(max(count, LEAST_DIMENSIONS), rank)].T @ whitener


@dataclass(frozen=True, eq=False)
class Scale:
    """The best fit of ``noise (I + ratio K)`` to each of some data."""

    ratio: Array
    noise: Array
    evidence: Array  # twice the log likelihood ratio over noise alone, for each sample


def fit_scale(spectrum: Array, power: Array) -> Scale:
    """Fit sources and noise, given K's eigenvalues and the data's power (dims, data) along them."""
    spectrum = spectrum.clip(0)
    columns = np.arange(power.shape[1])
    logs = np.linspace(np.log(1e-3), -np.log(LEAST_NOISE), 65) - np.log(spectrum.mean())

    def cost(logs: Array) -> tuple[Array, Array]:
        variances = 1 + np.exp(logs)[:, None] * spectrum
        noise = (1 / variances) @ power / len(power)
        return len(power) * np.log(noise) + np.log(variances).sum(axis=1)[:, None], noise

    costs = cost(logs)[0]
    best = costs.argmin(axis=0).clip(1, len(logs) - 2)
    before, at, after = (costs[best + step, columns] for step in (-1, 0, 1))
    shift = (0.5 * (before - after) / (before + after - 2 * at).clip(1e-12)).clip(-1, 1)
    logs = logs[best] + shift * (logs[1] - logs[0])
    least, noise = (np.diag(each) for each in cost(logs))
    return Scale(np.exp(logs), noise, len(power) * np.log(power.mean(axis=0)) - least)
