"""An average as windows in time, and as weighted samples of its noise."""

from dataclasses import dataclass

import numpy as np

from ..._utils.types import Array
from .._common.average import Average
from . import constants as c

MOST_WINDOWS = 24  # longer recordings get wider ones


def has_baseline(times: Array) -> bool:
    """Whether enough time lies before the event to show the noise."""
    return bool(times[0] <= -c.WINDOW / 5)


def make_tapers(average: Average) -> Array:
    """Each window's share of each sample, or no windows if nothing outside them shows the noise.

    Windows overlap by half and are counted from time 0, so they do not depend on the sampling.
    """
    times, fitted = average.times, average.is_fitted
    duration = times[-1] - times[0]
    has_quiet = duration >= 2 * c.WINDOW or has_baseline(times) or fitted.mean() <= 0.5
    if average.trials is None and not (has_quiet and len(times) >= 16):
        return np.empty((0, len(times)))
    first, last = times[fitted][[0, -1]]
    width = max(min(c.WINDOW, duration / 2), 2 * (last - first) / MOST_WINDOWS)
    if last - first <= width or fitted.sum() < 8:
        return fitted[None].astype(float)
    steps = np.arange(np.floor(2 * first / width), np.ceil(2 * last / width) + 1)
    lags = times / width - steps[:, None] / 2
    tapers = np.cos(np.pi * lags) ** 2 * (np.abs(lags) < 0.5) * fitted
    sizes = tapers.sum(axis=1)
    tapers = tapers[sizes > 0.3 * sizes.max()]  # slivers at the ends join their neighbours
    return tapers / tapers.sum(axis=0).clip(1e-9)


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples of an average, and its trials' departures from it, as evidence of the noise."""

    data: Array  # (n_conditions, n_dims, n_times)
    departures: Array  # (n_dims, n_dims), summed over `n_departures` trials
    n_departures: float
    rate: float  # independent samples in each sample
    n_fitted: int

    @classmethod
    def of(cls, average: Average, rate: float) -> Samples:
        """Those of an average."""
        count = 0 if average.trials is None else average.trials.count - 1
        return cls(average.data, average.departures, count, rate, int(average.is_fitted.sum()))

    def transform(self, matrix: Array) -> Samples:
        """The same in another space."""
        departures = matrix @ self.departures @ matrix.T
        return Samples(matrix @ self.data, departures, self.n_departures, self.rate, self.n_fitted)

    def window(self, taper: Array) -> tuple[Array, float]:
        """A root of the average's covariance under a taper, and its independent samples."""
        inside = taper > 0
        total = len(self.data) * taper.sum()
        root = np.hstack(list(self.data[..., inside] * np.sqrt(taper[inside] / total)))
        return root, max(self.rate * total, 1)

    def pooled(self, weights: Array) -> tuple[Array, float]:
        """The covariance of weighted samples and all departures, and its independent samples."""
        own = len(self.data) * weights.sum()
        others = self.n_departures * self.n_fitted
        products = self.n_fitted * self.departures
        if own:
            root = self.window(weights)[0]
            products = products + own * root @ root.T
        count = own * weights.sum() / max(np.sum(weights**2), 1e-300) + others
        return products / (own + others), max(self.rate * count, 1)

    def power(self, weights: Array) -> float:
        """The trace of the pooled covariance."""
        own = weights @ np.sum(self.data**2, axis=(0, 1))
        count = len(self.data) * weights.sum() + self.n_departures * self.n_fitted
        return (own + self.n_fitted * np.trace(self.departures)) / count
