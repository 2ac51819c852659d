"""Event-related data, whose time axis tells a response from the noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils.checks import check_matrix
from ..._utils.types import Array
from .moments import Moments, as_moments


@dataclass(frozen=True, eq=False)
class Trials:
    """The trials of an average, whose sum over the root of their number it is."""

    count: int
    moments: Moments  # of all trials, in the fitted samples
    sums: Array  # (n_groups, n_sensors, n_times), of disjoint groups of trials


@dataclass(frozen=True, eq=False)
class Average:
    """Data that are locked to an event, so that sources may come and go in time.

    Attributes
    ----------
    data : ndarray, shape (n_conditions, n_sensors, n_times)
        The average of each condition, scaled so that all have the same noise.
    times : ndarray, shape (n_times,)
        The evenly spaced times of the samples in s, with the event at 0.
    fitted : slice | None
        The samples whose sources are wanted; the others only show the noise. None is all.
    trials : object | None
        What the front end keeps of the trials of Epochs.
    """

    data: Array
    times: Array
    fitted: slice | None = None
    trials: Trials | None = None

    def __post_init__(self) -> None:
        if np.ndim(self.data) != 3 or np.shape(self.data)[2:] != np.shape(self.times):
            raise ValueError(
                "data must have the shape (n_conditions, n_sensors, n_times), and times one value "
                f"for each sample; got {np.shape(self.data)} and {np.shape(self.times)}."
            )
        for condition in self.data:
            check_matrix("data", condition)
        if not np.all(np.diff(self.times) > 0):
            raise ValueError("times must rise.")

    @cached_property
    def is_fitted(self) -> Array:
        """For each sample, whether its sources are wanted."""
        mask = np.zeros(len(self.times), bool)
        mask[self.fitted or slice(None)] = True
        return mask

    @cached_property
    def moments(self) -> Moments:
        """The moments of the fitted samples, in single trials where there are any."""
        if self.trials is not None:
            return self.trials.moments
        return Moments.from_blocks(self.data[..., self.is_fitted])

    @cached_property
    def all_moments(self) -> Moments:
        """The moments of all samples of the average."""
        return Moments.from_blocks(self.data)

    @cached_property
    def departures(self) -> Array:
        """The covariance of the trials about their average, summed over all trials but one."""
        if self.trials is None:
            return np.zeros((self.data.shape[1],) * 2)
        own = Moments.from_blocks(self.data[..., self.is_fitted])
        return self.trials.count * self.trials.moments.cov - own.cov

    def transform(self, matrix: Array) -> Self:
        """Compute the average of ``matrix @ data``.

        Parameters
        ----------
        matrix : ndarray, shape (n_outputs, n_sensors) or (n_sensors,)
            A linear map, or the diagonal of one.

        Returns
        -------
        average : Average
            The mapped data.
        """

        def apply(data: Array) -> Array:
            cast = matrix.astype(np.result_type(data, np.float32))
            return cast[:, None] * data if cast.ndim == 1 else cast @ data

        trials = self.trials and Trials(
            self.trials.count, self.trials.moments.transform(matrix), apply(self.trials.sums)
        )
        return replace(self, data=apply(self.data), trials=trials)


def moments_of(data: ArrayLike | Moments | Average, n_sensors: int | None = None) -> Moments:
    """Check the data that a solver was given, and reduce the fitted ones to their moments."""
    return as_moments(data.moments if isinstance(data, Average) else data, n_sensors)
