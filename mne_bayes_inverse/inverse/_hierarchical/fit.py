"""A fit of hierarchical Bayes, and what it knows beyond the estimate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import mne
import numpy as np

from ..._data.estimate import Estimate
from ..._data.reading import trials
from ..._data.recording import Recording, sample_window, time_axis
from ..._utils.checks import check_type
from ..._utils.threads import blocks, product
from ..._utils.types import Array
from ...solvers import HierarchicalSolution
from .._fit import Fit, percent_explained

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILTERED_SAMPLES = 512  # samples at a time


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit(Fit):
    """A fit of hierarchical Bayes: a linear filter for each window of time.

    It comes from :func:`make_hierarchical_bayes` or :func:`read_fit`. A sample gets the mean of the
    filters whose windows hold its time, or else that of the nearest window.

    Attributes
    ----------
    solution : solvers.HierarchicalSolution
        The array solver's result, in the scaled and projected space of ``sensors``.
    windows : ndarray, shape (n_windows, 2)
        The times of each window's first and last sample, in s.
    nave : float
        The number of trials averaged in the fitted data.
    n_samples : int
        The number of samples fitted.
    """

    solution: HierarchicalSolution
    windows: Array
    nave: float
    n_samples: int

    @property
    def summary(self) -> str:
        """The fit in one line."""
        return (
            f"{len(self.ch_names)} channels (rank {self.rank}), "
            f"{len(self.windows)} window(s), confidence {np.median(self.confidence):.2g}, "
            f"log evidence {self.evidence:.1f}"
        )

    @property
    def converged(self) -> bool:
        """Whether every window converged."""
        return self.solution.converged

    @property
    def confidence(self) -> Array:
        """The weight of the prior in each window."""
        return self.solution.confidence.copy()

    @property
    def free_energy(self) -> float:
        """The variational bound on the log evidence, in nats, summed over the windows."""
        return float(self.solution.free_energy.sum())

    @property
    def evidence(self) -> float:
        """A Laplace estimate of the log evidence, in nats, summed over the windows.

        Of two fits with the same data, forward model and noise, the one with the higher evidence
        has the better prior.
        """
        return float(self.solution.evidence.sum())

    @property
    def prior_variances(self) -> Estimate:
        """The currents' variances before the data, in (A·m)², with a sample for each window."""
        return self.sources.to_map(self.solution.prior_variances.T.copy())

    @property
    def variances(self) -> Estimate:
        """The currents' variances after the data, in (A·m)², with a sample for each window."""
        return self.sources.to_map(self.solution.variances.T.copy())

    @property
    def noise_cov(self) -> mne.Covariance:
        """The single-trial noise, at its fitted scale."""
        return self.sensors.to_covariance(self.nave * self.solution.noise_cov, self.n_samples)

    @property
    def whitener(self) -> Array:
        """From the scaled sensors to dimensions of white noise."""
        return self.solution.operator

    def gof(self, evoked: mne.Evoked) -> Array:
        """Compute the goodness of fit (GoF) of the estimate's field to each sample.

        Parameters
        ----------
        evoked : Evoked
            Data from the sensors of the fit.

        Returns
        -------
        gof : ndarray, shape (n_times,)
            The percentage of the whitened power that is explained, in the sensor dimensions that
            sources can reach.
        """
        check_type("evoked", evoked, mne.Evoked, "an Evoked")
        self.check_data(evoked)
        ((data,),) = trials(evoked, self.ch_names, sample_window(evoked, None, None))
        solution = self.solution
        white = solution.operator @ self.sensors.operator @ data
        residual = np.zeros_like(white)
        for index, weights in enumerate(self._weights(evoked.times)):
            residual += solution.levels[index] * solution.precisions[index] @ white * weights
        return percent_explained(white, residual)

    def plot(self, evoked: mne.Evoked | None = None, *, show: bool = True) -> "Figure":
        """Show the prior beside the posterior.

        Parameters
        ----------
        evoked : Evoked | None
            If given, the strongest time courses and the goodness of fit are shown too.
        show : bool
            Whether to open the figure.

        Returns
        -------
        fig : matplotlib.figure.Figure
            The figure.
        """
        from ...viz import plot_hierarchical_fit  # a layer above, so only once it is asked for

        return plot_hierarchical_fit(self, evoked, show=show)

    def _weights(self, times: Array) -> Array:
        """Each window's share of each sample."""
        outside = np.maximum(self.windows[:, :1] - times, times - self.windows[:, 1:]).clip(0)
        nearest = outside <= outside.min(axis=0) + 1e-7
        return nearest / nearest.sum(axis=0)

    def _stream(self, inst: Recording, window: slice) -> Iterator[Iterable[Array]]:
        solution = self.solution
        sfreq = inst.info["sfreq"]
        cross_cov = lru_cache(16)(solution.cross_covariance)
        operator = solution.operator @ self.sensors.operator

        def currents(white: Array, first: int) -> Array:
            times = time_axis(inst)[0] + (first + np.arange(white.shape[1])) / sfreq
            if len(self.windows) == 1:
                return product(cross_cov(0), solution.precisions[0] @ white)
            out = np.zeros((solution.fields[..., 0].size, len(times)), white.dtype)
            for index, weights in enumerate(self._weights(times)):
                if len(used := np.flatnonzero(weights)):
                    part = slice(used[0], used[-1] + 1)
                    seen = solution.precisions[index] @ white[:, part] * weights[part]
                    out[:, part] += product(cross_cov(index), seen)
            return out

        def stretches(trial: Iterable[Array]) -> Iterator[Array]:
            first = window.start
            shape = (*solution.fields.shape[:2], -1)
            for block in trial:
                for part in blocks(block.shape[1], FILTERED_SAMPLES):
                    yield currents(operator @ block[:, part], first + part.start).reshape(shape)
                first += block.shape[1]

        return map(stretches, trials(inst, self.ch_names, window))
