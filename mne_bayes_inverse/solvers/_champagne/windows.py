"""The segments of an average: its quiet part as a whole, and windows for what comes and goes."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from ..._core.champagne import Model, iterate, place, whitener_of
from ..._utils.types import Array
from .._common.average import Average
from .._common.lead_field import SKETCH, leading, unit_power
from .._common.problem import SHARE, Problem
from . import constants as c
from .artifacts import find_artifacts, robust_power
from .segments import (
    BACKGROUND_SHARE,
    MINOR_SHARE,
    Segment,
    Segments,
    brain_subspace,
    head_error,
    make_model,
    stationary,
    structured_noise,
)
from .timeline import Samples

GIVEN = 3  # the place of a given covariance among a window's noise terms


class Windows(Segments):
    """Segments whose noise comes from the quiet samples. At first all samples count as quiet."""

    def __init__(
        self,
        problem: Problem,
        average: Average,
        tapers: Array,
        given: list[Array],
        max_factors: int,
    ) -> None:
        self.problem = problem
        self.average = average
        self.tapers = tapers
        self.given = given
        self.max_factors = max_factors
        self.before_event = 1 + np.flatnonzero(~tapers[:, average.times > 0].any(axis=1))
        self.quiet = np.ones(len(average.times))
        moments = problem.moments if average.trials else average.all_moments
        samples = Samples.of(average, moments.effective_samples() / moments.n_samples)
        self.artifacts = find_artifacts(problem, *samples.pooled(self.quiet), max_factors)
        # Count again, now that artifacts no longer decide what is white.
        level = self.artifacts.power(moments.cov) / problem.n_sensors
        ridge = level * _target(problem.gain.background, np.eye(problem.n_sensors))
        count = moments.effective_samples(whitener_of(moments.cov + ridge + problem.unseen))
        self.samples = replace(samples, rate=count / moments.n_samples)
        self._build(moves_subspace=True)

    def columns(self, locations: Array, dtype: type = np.float64) -> Array:
        """The gain of some locations in the subspace."""
        return self.fields[locations].reshape(-1, len(self.subspace)).astype(dtype, copy=False).T

    def revise(self, active: Array, variances: Array) -> None:
        """Learn the noise anew, from the samples in which these sources are quiet."""
        # The subspace avoids the artifacts, whose patterns change when the response first leaves.
        was_all_quiet = bool((self.quiet == 1).all())
        self.quiet = 1 / (1 + self._transients(active, variances)[1])
        self._build(moves_subspace=was_all_quiet and self.factors.size > 0)
        self.place(active, variances)

    def merged(self, active: Array, variances: Array) -> tuple[Model, Array]:
        """One model on all sensors, and one variance for each source, for a filter of all times."""
        problem = self.problem
        gain = problem.gain.columns(active)
        lasting = self._structured(*self.samples.pooled(self.quiet * self.average.is_fitted))
        whole = lasting.model
        place(whole, gain, np.ascontiguousarray(variances[:, 0]))
        whole.learn_noise(6)
        self.lasting = replace(lasting, n_effective=self.whole.n_effective)
        rest = self.samples.data - gain @ self._transients(active, variances)[0]
        cov, count = replace(self.samples, data=rest).pooled(self.quiet)
        # The noise's expected covariance, given the data and the sources that last.
        passed = np.asarray(whole.noise) @ np.asarray(whole.whitener).T @ whole.whitener
        cov = self.artifacts.remove(passed @ cov @ passed.T + passed @ whole.sources)
        level = max(np.trace(cov) / len(cov), 1e-12)
        target = level * _target(problem.gain.background, self.sensors)
        noise = _shrunk(cov, count, target, len(self.subspace))
        noise += head_error(problem, self.artifacts.power(problem.moments.cov))
        noise += self.factors @ self.factors.T + problem.unseen
        for given in self.given:
            noise += given * np.mean([window.model.scales[GIVEN] for window in self.windows])
        merged = variances @ np.r_[1, self.tapers.sum(axis=1) / self.tapers.sum()]
        model = make_model(problem.moments.cov, noise)
        place(model, gain, merged)
        return model, merged

    def stationary(self) -> Segments:
        """The same data as one segment."""
        return stationary(self.problem, self.given, self.max_factors)

    def _find_subspace(self, cov: Array, count: float) -> None:
        """Learn each sensor's noise, and keep the directions in which the brain rises above it."""
        problem = self.problem
        whole = self._structured(cov, count)
        whole.model.learn_noise(6)
        self.sensors = unit_power(np.diag(whole.model.sensors))
        own_noise = c.TARGET[1] * whole.power / problem.n_sensors * self.sensors
        whitener = whitener_of(own_noise + self.factors @ self.factors.T + problem.unseen)
        self.subspace = brain_subspace(problem, whitener)
        self.fields = problem.gain.fields(self.subspace)
        sizes = np.vecdot(self.subspace @ problem.gain.background, self.subspace)
        basis = leading(sizes, np.eye(len(sizes)), len(sizes), SKETCH)
        self.sketch = basis, self.fields[..., : basis.shape[1]]
        self.reduced = self.samples.transform(self.subspace)
        terms = [problem.gain.background, self.sensors, *self.given, *problem.outside]
        self.terms = [self._reduced(term) for term in terms]
        self.deep_background = self._reduced(problem.gain.deep_background)
        self.error = self._reduced(head_error(problem, 1))

    def _build(self, moves_subspace: bool) -> None:
        cov, count = self.samples.pooled(self.quiet)
        self.factors = self.artifacts.patterns(cov, count)
        if moves_subspace:
            self._find_subspace(cov, count)
        seen = self.subspace @ self.factors
        power = self.artifacts.power(cov)
        self.windows = self._windows(cov, count, power, seen @ seen.T)
        self.whole = self._whole(power, seen @ seen.T)

    def _whole(self, power: float, factors: Array) -> Segment:
        """The quiet samples among those fitted, in structured noise."""
        cov, count = self.reduced.pooled(self.quiet * self.average.is_fitted)
        shares = [BACKGROUND_SHARE] * 2 + [SHARE] * (1 + len(self.given))
        shares += [MINOR_SHARE / 2] * len(self.problem.outside)
        scales = power / self.problem.n_sensors * np.array(shares)
        terms = [self.deep_background, *self.terms]
        model = make_model(cov, power * self.error + factors, terms, scales)
        model.learn_noise(6)
        return Segment(model, c.SUSTAINED * count, power)

    def _structured(self, cov: Array, count: float) -> Segment:
        power = self.artifacts.power(cov)
        return structured_noise(self.problem, cov, count, power, self.factors, self.given)

    def _reduced(self, cov: Array) -> Array:
        return self.subspace @ cov @ self.subspace.T

    def _windows(
        self, quiet_cov: Array, n_quiet: float, quiet_power: float, factors: Array
    ) -> list[Segment]:
        """Each window, in the noise of the quiet samples outside it and of the structured terms."""
        error, samples = self.error, self.reduced
        background, sensors, *others = self.terms
        if (self.quiet < 1).any():
            fixed = factors + quiet_power * error
            learned = self._background(self._reduced(quiet_cov), quiet_power, fixed, sensors)
            background = background + _trust(n_quiet, len(learned)) * (learned - background)
        terms = [background, sensors, *others]
        shares = np.full(1 + len(terms), MINOR_SHARE)
        shares[[0, *range(GIVEN, GIVEN + len(self.given))]] = 1
        cleaned = self.samples
        if self.factors.size:
            cleaned = cleaned.transform(self.artifacts.cleaner(quiet_cov))
        windows = []
        for taper in self.tapers:
            outside = self.quiet * (taper == 0)
            root, count = samples.window(taper)
            inside = cleaned.window(taper)[0]
            power = max(robust_power(inside), 1e-9 * quiet_power)
            level = max(cleaned.power(outside), 1e-9 * power) / len(quiet_cov)
            cov, n_outside = samples.pooled(outside)
            noise = _shrunk(cov / level, n_outside, _target(background, sensors), len(cov))
            scales = shares * min(level, power / len(quiet_cov))
            model = make_model(root @ root.T, power * error + factors, [noise, *terms], scales)
            ceilings = np.full(len(scales), np.inf)  # the eyes and the body may do anything
            ceilings[: GIVEN + len(self.given)] = level / (1 + len(self.given))
            windows.append(Segment(model, count, power, ceilings))
        return windows

    def _background(self, cov: Array, power: float, fixed: Array, sensors: Array) -> Array:
        """The recording's own background: a few passes of Champagne on its quiet samples."""
        problem = self.problem
        gain = self.columns(problem.gain.grid, np.float32)
        model = make_model(cov, fixed, [sensors], np.array([SHARE * power / problem.n_sensors]))
        variances = problem.gain.strengths[problem.gain.grid] ** 2
        variances *= (1 - SHARE) * power / variances.sum()
        iterate(model, gain, variances, 5, 0.5)
        place(model, gain, variances)
        return np.array(model.sources) * problem.n_sensors / max(variances.sum(), 1e-300)

    def _transients(self, active: Array, variances: Array) -> tuple[Array, Array]:
        """The currents that the windows hold, and their whitened power at each time."""
        gain = self.columns(active)
        data = self.reduced.data
        currents = np.zeros((len(data), gain.shape[1], data.shape[2]))
        loudness = np.zeros(data.shape[2])
        for window, taper, each in zip(self.windows, self.tapers, variances.T[1:], strict=True):
            inside = taper > 0
            whitener = np.asarray(window.model.whitener)
            filters = (gain * each.repeat(self.problem.n_orient)).T @ whitener.T @ whitener
            found = filters @ data[..., inside]
            currents[..., inside] += found * taper[inside]
            white = whitener_of(np.asarray(window.model.noise)) @ gain @ found
            loudness[inside] += taper[inside] * np.mean(np.sum(white**2, axis=1), axis=0)
        return currents, loudness


def _target(background: Array, sensors: Array) -> Array:
    return c.TARGET[0] * background + c.TARGET[1] * sensors


def _trust(n_effective: float, n_dims: int) -> float:
    """The weight of what was learned from so many samples, from 0 to 1."""
    return n_effective / (n_effective + c.SHRINKAGE * n_dims)


def _shrunk(cov: Array, n_effective: float, target: Array, n_dims: int) -> Array:
    """Flatten a sample covariance's spectrum relative to a target, and add some of that."""
    trust = _trust(n_effective, n_dims)
    values, vectors = linalg.eigh(cov, target)
    vectors = target @ vectors
    flat = vectors * values.clip(0) ** trust @ vectors.T
    return flat * (max(np.trace(cov), 0) / max(np.trace(flat), 1e-300)) + (1 - trust) * target
