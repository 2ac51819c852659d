"""The search for generators: patches of coherent current, placed and sized by their evidence.

A generator is the best disc, given the other generators and a background, and in the end the
posterior mean over discs and ellipses. Around it, currents may depart smoothly from that
shape, by as much as the data ask for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit

from ..._core.champagne import Model, whitener_of
from ..._utils.types import Array, Sparse
from .._whitening import White
from . import constants as c
from .patches import Patches

MOST_GENERATORS = 12  # generators
START = np.array([1.0, 0.05])  # the scales of a new generator's shape and departure
PASSES = 6  # of the updates of those scales


@dataclass(frozen=True, eq=False)
class Generator:
    """Currents (locations, n_orient, patterns) and bumps around them, each with their fields."""

    currents: Array
    fields: Array
    bumps: Sparse
    bump_fields: Array

    @property
    def terms(self) -> list[Array]:
        """The sensor covariance of the shape, and that of the departures."""
        return [
            self.fields.T @ self.fields / len(self.fields),
            self.bump_fields.T @ self.bump_fields,
        ]


@dataclass(frozen=True, eq=False)
class Mixture:
    """A model of the patterns. Its scales are in pairs: noise and background, then generators."""

    generators: list[Generator]
    scales: Array
    cov: Array
    cost: float


class Search:
    """Add generators while the gain in log evidence exceeds a penalty; redraw all after each."""

    def __init__(
        self, white: White, patches: Patches, bumps: Sparse, patterns: Array, background: Array
    ) -> None:
        self.white, self.patches, self.bumps, self.patterns = white, patches, bumps, patterns
        self.root = np.asfortranarray(patterns / np.sqrt(patterns.shape[1]))
        self.noise_terms = [np.eye(white.n_dims), background * white.n_dims / np.trace(background)]

    def run(self, least: int) -> tuple[list[Array], float]:
        """Return each generator's posterior currents, and the background's power over the noise's.

        The first `least` generators are kept regardless. The last is the first one rejected,
        weighted by the probability that it is there.
        """
        penalty = c.GENERATOR_PENALTY * np.log(len(self.white.gain))
        mixture = self._mixture([], np.array([[1, max(np.mean(self.patterns**2) - 1, 0.01)]]))
        best = partial(self.patches.best, patterns=self.patterns, zooms=2)
        while True:
            count = len(mixture.generators)
            newcomer = self._generator(best(whitener_of(mixture.cov)))
            trial = self._mixture([*mixture.generators, newcomer], np.r_[mixture.scales, [START]])
            if count and mixture.cost - trial.cost > penalty / 3:
                trial = self._redraw(trial, best)
            saving = mixture.cost - trial.cost
            if count == MOST_GENERATORS or (count >= least and saving < penalty):
                break
            mixture = trial
        mean = partial(self.patches.mean, patterns=self.patterns)
        rejected = mean(whitener_of(mixture.cov), zooms=0, stretch=False)
        rejected *= expit((saving - c.EVEN_ODDS * penalty) / 2)
        mixture = self._redraw(mixture, partial(mean, zooms=2, stretch=True))
        return [*self._posterior(mixture), rejected], float(mixture.scales[0, 1])

    def _generator(self, currents: Array) -> Generator:
        sizes = np.linalg.norm(currents, axis=(1, 2))
        used = np.flatnonzero(sizes)
        fields = np.tensordot(currents[used], self.white.gain[used], ([0, 1], [0, 1]))
        envelope = self.bumps @ (self.bumps.T @ (self.bumps @ sizes))
        near = np.flatnonzero(envelope > 1e-3 * envelope.max())
        bumps = sparse.diags_array(np.sqrt(envelope[near])) @ self.bumps[near]
        bump_fields = self.white.fields(bumps)
        scale = np.sqrt(np.sum(fields**2) / len(fields) / np.sum(bump_fields**2))
        return Generator(currents, fields, bumps * scale, bump_fields * scale)

    def _mixture(self, generators: list[Generator], scales: Array) -> Mixture:
        terms = np.array(self.noise_terms + [term for each in generators for term in each.terms]).T
        floor = 1e-3 * self.noise_terms[0] + c.DEPARTURE * terms[:, :, 3::2].sum(axis=2)
        scales = scales.clip(1e-3)
        model = Model(self.root, np.asfortranarray(floor), terms, scales.reshape(-1))
        model.learn_noise(PASSES)
        return Mixture(generators, scales, np.array(model.noise), self.root.shape[1] * model.cost)

    def _redraw(self, mixture: Mixture, draw: Callable[[Array], Array]) -> Mixture:
        for index in reversed(range(len(mixture.generators))):
            generators = list(mixture.generators)
            scales = mixture.scales.copy()
            others = mixture.cov - scales[index + 1, 0] * generators[index].terms[0]
            generators[index] = self._generator(draw(whitener_of(others)))
            scales[index + 1, 0] = 1
            mixture = self._mixture(generators, scales)
        return mixture

    def _posterior(self, mixture: Mixture) -> list[Array]:
        filtered = np.linalg.solve(mixture.cov, self.patterns)
        currents = []
        for each, (shape, departure) in zip(mixture.generators, mixture.scales[1:], strict=True):
            amplitudes = (departure + c.DEPARTURE) * each.bump_fields @ filtered
            departures = each.bumps.T @ amplitudes.reshape(each.bumps.shape[0], -1)
            main = each.currents @ (shape / len(each.fields) * each.fields @ filtered)
            currents.append(main + departures.reshape(main.shape))
        return currents
