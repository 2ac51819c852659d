"""MEM's reference law, and the currents that it implies for data."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.special import expit, logit

from ..._core import mem_dual
from ..._utils.checks import check_matrix
from ..._utils.threads import blocks, single_threaded_blas, thread_map
from ..._utils.types import Array, Sparse
from . import constants as c

TOLERANCE = 1e-5  # of the dual's gradient, relative to the sample
BATCH = 32  # samples, whose state stays in cache


@dataclass(frozen=True, eq=False)
class Schedule:
    """The classic recipe's a and h, which follow each sample's scores and minimum norm."""

    scores: Array  # (n_locations, n_components); none if the user gave the activation
    unmixing: Array  # (n_components, n_dims)
    kernel: Array  # (n_locations, n_orient, n_dims)

    def at(self, parcels: Array, white: Array) -> tuple[Array, Array]:
        """Both as (parcels, samples)."""
        order = np.argsort(parcels, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(parcels + 1))[:-1])[1:]
        scores = self.scores @ np.abs(self.unmixing @ white)
        activation = np.array([np.median(scores[each], axis=0) for each in members])
        currents = self.kernel.reshape(-1, len(white)) @ white
        power = np.sum(currents.reshape(*self.kernel.shape[:2], -1) ** 2, axis=1)
        power /= power.max(axis=0).clip(np.finfo(float).tiny)
        variances = np.array([power[each].mean(axis=0) for each in members])
        return np.where(activation > c.CERTAIN, 1, activation), variances


@dataclass(frozen=True, eq=False)
class Posterior:
    """What MEM makes of some samples.

    Attributes
    ----------
    amplitudes : ndarray, shape (n_factors, n_times)
        The currents are ``law.factors @ amplitudes``.
    probabilities : ndarray, shape (n_parcels, n_times)
        The probability that each parcel is active.
    entropy_drop : ndarray, shape (n_times,)
        The optimum of the dual, in nats: how far the sample takes us from the reference law.
    """

    amplitudes: Array
    probabilities: Array
    entropy_drop: Array


@dataclass(frozen=True, eq=False)
class Law:
    """MEM's reference law: each parcel is silent, or has Gaussian currents along its factors.

    Attributes
    ----------
    parcels : ndarray, shape (n_locations,)
        The parcel of each location, or -1 for none.
    activation : ndarray, shape (n_parcels,)
        Each parcel's prior probability of being active.
    factors : scipy.sparse.csr_array, shape (n_locations * n_orient, n_factors)
        Currents, each at its standard deviation in an active parcel.
    starts : ndarray, shape (n_parcels + 1,)
        Parcel ``k`` has the factors from ``starts[k]`` up to ``starts[k + 1]``.
    operator : ndarray, shape (n_dims, n_sensors)
        From data to dimensions in which the noise is white and has unit variance.
    fields : ndarray, shape (n_dims, n_factors)
        The factors' fields in those dimensions.
    noise_cov : ndarray, shape (n_sensors, n_sensors)
        The noise, at the scale that was fitted.
    significant : bool
        Whether ``p_value`` is under 0.05. If not, the sources are tentative.
    schedule : object | None
        For the classic recipe, what sets probabilities and variances anew for each sample.
    p_value : float
        The probability of as strong a response in noise alone. It is NaN in fits of release 0.1.
    """

    parcels: Array
    activation: Array
    factors: Sparse
    starts: Array
    operator: Array
    fields: Array
    noise_cov: Array
    significant: bool
    schedule: Schedule | None = None
    p_value: float = math.nan

    def currents(self, data: ArrayLike) -> Array:
        """Estimate the currents.

        Parameters
        ----------
        data : array-like, shape (n_sensors, n_times)
            Samples like those fitted.

        Returns
        -------
        currents : ndarray, shape (n_locations * n_orient, n_times)
            The mean of the law that is closest to this one and explains each sample.
        """
        return self.factors @ self.solve(data).amplitudes

    def solve(self, data: ArrayLike) -> Posterior:
        """Solve the dual problem for each sample.

        Parameters
        ----------
        data : array-like, shape (n_sensors, n_times)
            Samples like those fitted.

        Returns
        -------
        posterior : Posterior
            The factors' amplitudes, the parcels' probabilities and the entropy drop.
        """
        data = check_matrix("data", data, rows=self.operator.shape[1])
        with single_threaded_blas():
            return self._solve_white(self.operator @ data)

    def _solve_white(self, white: Array) -> Posterior:
        basis, fields, diagonals = self._rotated
        n_times = white.shape[1]
        starts = np.asarray(self.starts, np.intp)
        amplitudes = np.empty((fields.shape[1], n_times))
        probabilities = np.empty((len(self.activation), n_times))
        drop = np.empty(n_times)

        def solve(part: slice) -> None:
            data = (white[:, part].T @ basis).T
            activation, variances = self._weights(white[:, part])
            odds = logit(activation)
            multipliers, amplitudes[:, part], energies = mem_dual.solve(
                fields, starts, diagonals, data, odds, variances, TOLERANCE
            )
            probabilities[:, part] = expit(odds + energies)
            with np.errstate(divide="ignore"):
                free = np.logaddexp(np.log1p(-activation), np.log(activation) + energies)
            drop[part] = np.sum(multipliers * (data - multipliers / 2), axis=0) - free.sum(axis=0)

        thread_map(solve, blocks(n_times, BATCH))
        return Posterior(amplitudes, probabilities, drop)

    def _weights(self, white: Array) -> tuple[Array, Array]:
        ones = np.ones((len(self.activation), white.shape[1]))
        activation = self.activation[:, None] * ones
        if self.schedule is None:
            return activation, ones
        scored, variances = self.schedule.at(self.parcels, white)
        return scored if self.schedule.scores.size else activation, variances

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues and axes of the sensor covariance of the sources."""
        root = self.fields * np.sqrt(self.activation).repeat(np.diff(self.starts))
        values, axes = linalg.eigh(root @ root.T, driver="evd")
        return values, axes

    @cached_property
    def _rotated(self) -> tuple[Array, Array, Array]:
        """Those axes, in which the dual's Hessian is nearly diagonal, and what the kernel needs."""
        basis = self._spectrum[1]
        fields = (self.fields.T @ basis).T
        return (
            basis,
            fields,
            np.asfortranarray(np.add.reduceat(fields**2, self.starts[:-1], axis=1)),
        )

    def _compressed(self) -> Law:
        """The same law, without the mixtures of each parcel's factors that the sensors miss."""
        mixtures = []
        for fields in np.split(self.fields, self.starts[1:-1], axis=1):
            variances, axes = np.linalg.eigh(fields.T @ fields)
            mixtures.append(axes[:, variances >= c.UNSEEN * min(variances[-1], 1)])
        counts = [each.shape[1] for each in mixtures]
        sizes = np.diff(self.starts).repeat(counts)
        ends = np.cumsum(sizes)
        rows = np.arange(ends[-1]) + (self.starts[1:].repeat(counts) - ends).repeat(sizes)
        values = np.concatenate([each.ravel("F") for each in mixtures])
        mixing = sparse.csc_array((values, rows, np.r_[0, ends]))  # block diagonal
        return replace(
            self,
            factors=self.factors @ mixing,
            starts=np.cumsum([0, *counts]),
            fields=self.fields @ mixing,
        )

    def _scaled(self, sources: Array | float, noise: float) -> Law:
        """The same law, with each parcel's variance and the noise's multiplied."""
        sizes = np.sqrt(np.broadcast_to(sources, self.activation.shape)).repeat(
            np.diff(self.starts)
        )
        return replace(
            self,
            factors=self.factors @ sparse.diags_array(sizes),
            fields=self.fields * (sizes / np.sqrt(noise)),
            operator=self.operator / np.sqrt(noise),
            noise_cov=self.noise_cov * noise,
        )
