"""The sensor space of the distributed solvers: white, and cut to what sources can reach."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._core.champagne import whitener_of
from .._utils.types import Array, Sparse
from ._champagne.segments import make_model
from ._champagne.solve import default_snc
from ._champagne.timeline import make_tapers
from ._common.lead_field import OUTLIER, Gain, reachable, unit_power
from ._common.moments import Moments
from ._common.problem import LEAST_NOISE, SHARE, Data, Problem, Solution

# The hand-set values that MEM and hierarchical Bayes share; each has its own in a constants.py.
LOADING = 0.3  # of the quiet samples' noise, added to each sensor lest deep currents fit its errors
RESPONSE = 0.3  # of their peak; the sources' whitened power at which a sample counts half
UNRELATED = 4.0  # times the activity that does not follow SNC's sources in time, added to the noise
FOLLOWED = 0.2  # of the strongest; the amplitude of the weakest time course that counts as theirs
SHRINKING_EVIDENCE = 10.0  # twice the log likelihood ratio, below which a covariance is not shrunk

SAMPLED_COLUMNS = 2000  # gain columns that stand for all, in a sum over the brain
TRIAL_PASSES = 3  # of the updates of a covariance's scale and its diagonal's, before the test ...
SHRINKING_PASSES = 15  # ... and after it


@dataclass(frozen=True, eq=False)
class White:
    """``operator @ data`` is ``gain.T @ (currents / units)`` plus white noise of unknown level."""

    operator: Array  # (n_dims, n_sensors)
    gain: Array  # (n_locations, n_orient, n_dims), single precision
    norms: Array  # (n_locations,), about 1, and 0 where the sensors see nothing
    units: Array  # (n_locations,)
    moments: Moments
    noise_cov: Array  # (n_sensors, n_sensors), whose white image is the identity
    p_value: float  # of as strong a response in noise alone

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
    gain: Gain,
    data: Data,
    noise_cov: ArrayLike | None,
    n_orient: int,
    lacking: ArrayLike | None,
    eyes: ArrayLike | None = None,
    body: ArrayLike | None = None,
) -> White:
    """Whiten gain and data by the noise that SNC learns, with `noise_cov` as a term.

    An average with quiet samples is fitted where SNC's sources are loud. Without quiet samples to
    learn from, a given covariance is better than SNC's noise, and is only shrunk.
    """
    problem = Problem(gain, data, n_orient, lacking, eyes, body)
    has_quiet = problem.average is not None and len(make_tapers(problem.average)) > 0
    learned = default_snc(problem, noise_cov, roughly=not has_quiet and noise_cov is not None)
    if has_quiet:
        cov = _loaded(problem.take_noise(learned.noise_cov), learned.factors / problem.data_unit)
        cov += UNRELATED * _unrelated(problem, learned.projection)
    elif noise_cov is None:
        cov = problem.take_noise(learned.noise_cov)
    else:
        cov = _shrunk(problem, unit_power(problem.take_noise(noise_cov)), learned)
    cov = unit_power(cov)
    operator = _reached(problem, cov)
    moments = _response(problem, operator @ learned.projection) if has_quiet else problem.moments
    white = problem.gain.mapped(operator)
    by_location = white.reshape(-1, n_orient * len(operator))
    norms = np.sqrt(np.vecdot(by_location, by_location), dtype=float)
    median = np.median(norms[problem.gain.visible])
    scales = np.zeros(len(norms))
    scales[problem.gain.visible] = 1 / np.maximum(median, norms[problem.gain.visible] / OUTLIER)
    by_location *= scales[:, None].astype(np.float32)
    return White(
        operator=operator / problem.data_unit,
        gain=white.reshape(len(norms), n_orient, -1),
        norms=norms * scales,
        units=scales * problem.data_unit / problem.gain.unit,
        moments=moments.transform(operator),
        noise_cov=cov * problem.data_unit**2,
        p_value=learned.p_value,
    )


def _loaded(cov: Array, artifacts: Array) -> Array:
    """A covariance with more noise at each sensor, in proportion to its power without artifacts."""
    power = max(np.trace(cov) - np.sum(artifacts**2), 0) / len(cov)
    return np.asarray(cov + LOADING * power * np.eye(len(cov)))


def _unrelated(problem: Problem, projection: Array) -> Array:
    """The covariance of an average without what follows its sources in time.

    What does follow them keeps its whole field, and with it the sign of their extent.
    """
    average = problem.average
    if average is None or average.trials is not None:  # single trials are fitted as they are
        return np.zeros_like(projection)
    data = np.hstack(list(average.data[..., average.is_fitted]))
    courses = linalg.orth((projection @ data).T, rcond=FOLLOWED)
    rest = data - data @ courses @ courses.T
    return np.asarray(rest @ rest.T / data.shape[1])


def _response(problem: Problem, to_sources: Array) -> Moments:
    """The moments of an average, each sample weighted by how loud the sources' white fields are."""
    average = problem.average
    if average is None or average.trials is not None:  # single trials leave only their moments
        return problem.moments
    data = np.hstack(list(average.data[..., average.is_fitted]))
    loudness = np.sum((to_sources @ data) ** 2, axis=0)
    if not loudness.any():
        return problem.moments
    weights = loudness / (loudness + RESPONSE * loudness.max())
    return replace(problem.moments, cov=data * (weights / weights.sum()) @ data.T)


def _shrunk(problem: Problem, cov: Array, learned: Solution) -> Array:
    """A covariance, shrunk to its diagonal as far as the data ask beside sources and artifacts."""
    sources = learned.patterns * np.sqrt(learned.variances)[:, None, None]
    known = np.vstack([sources.reshape(-1, len(cov)), learned.factors.T]) / problem.data_unit
    fixed = known.T @ known + problem.unseen + 1e-6 * np.eye(len(cov))
    kept = make_model(problem.moments.cov, fixed, [cov], np.array([SHARE]))
    terms = [cov, np.diag(np.diag(cov))]
    shrunk = make_model(problem.moments.cov, fixed, terms, np.array([SHARE, 0.01]))
    for model in (kept, shrunk):
        model.learn_noise(TRIAL_PASSES)
    if learned.n_effective * (kept.cost - shrunk.cost) < SHRINKING_EVIDENCE:
        return cov
    shrunk.learn_noise(SHRINKING_PASSES)
    return np.asarray(np.asarray(shrunk.noise) - fixed)


def _reached(problem: Problem, cov: Array) -> Array:
    """A whitener onto the directions that hold nearly all the fields of the sources."""
    lacking = problem.lacking

    def present(matrix: Array) -> Array:
        return matrix - matrix @ lacking @ lacking.T

    # The ridge keeps a covariance from few samples from blowing up the errors of the gain.
    full = present(present(cov).T) + lacking @ lacking.T + LEAST_NOISE * np.eye(len(cov))
    whitener = whitener_of(full)
    whitener, absent = present(whitener), whitener @ lacking
    # By position, not by gain: rounding must not change which locations stand for all.
    gain = problem.gain
    sample = np.arange(0, gain.n_locations, 1 + gain.matrix.shape[1] // SAMPLED_COLUMNS)
    fields = gain.columns(sample, np.float32).T @ whitener.T.astype(np.float32)
    fields = fields.reshape(len(sample), -1)
    fields /= np.linalg.norm(fields, axis=1, keepdims=True).clip(1e-30)
    fields = fields.reshape(-1, len(cov))
    # The second term orders the directions that no source reaches ahead of the absent ones.
    gram = fields.T @ fields / len(sample) + 1e-6 * (np.eye(len(cov)) - absent @ absent.T)
    return reachable(gram, problem.rank).T @ whitener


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
