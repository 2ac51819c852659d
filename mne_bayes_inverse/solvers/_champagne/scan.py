"""A filter of unit noise gain at every location, from SNC's model of the noise and the sources."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ..._core.champagne import iterate, place
from ..._utils.threads import blocks, thread_map
from ..._utils.types import Array
from .._common.moments import whitener_of
from .._common.problem import SHARE, Problem, reachable
from . import constants as c
from .search import Search
from .segments import Segments

PASSES = 20  # of dense Champagne


@dataclass(frozen=True, eq=False)
class Scan:
    """A filter for every location, whose output is ``filters @ (whitener @ data)``.

    Attributes
    ----------
    whitener : ndarray, shape (n_dims, n_sensors)
        From data to the directions that sources reach, in which the noise is white.
    filters : ndarray, shape (n_locations, n_orient, n_dims)
        In single precision. Noise gives each location a power of 1, summed over its directions.
    data_cov : ndarray, shape (n_dims, n_dims)
        The covariance of the whitened data that were fitted.
    weights : ndarray, shape (n_locations,)
        How much each location speaks for a region that holds it.
    """

    whitener: Array
    filters: Array
    data_cov: Array
    weights: Array

    def power(self, cov: Array) -> Array:
        """Compute the mean power of each location's output.

        Parameters
        ----------
        cov : ndarray, shape (n_sensors, n_sensors)
            The covariance of some data.

        Returns
        -------
        power : ndarray, shape (n_locations,)
            In units of the noise's.
        """
        return _power(self.filters, self.whitener @ cov @ self.whitener.T)


def make_scan(segments: Segments) -> Scan:
    """Filters ∝ inv(N + s S) L. The model's S has no correlation, so sources do not cancel."""
    problem = segments.problem
    model = _passing_sources if segments.windows else _lasting_sources
    whitener, sources = model(segments)
    passed = linalg.inv(np.eye(len(sources)) + sources)
    filters = _filters(problem, whitener, passed)
    data_cov = whitener @ problem.moments.cov @ whitener.T
    return Scan(whitener / problem.data_unit, filters, data_cov, _power(filters, data_cov))


def _passing_sources(segments: Segments) -> tuple[Array, Array]:
    """The whitener of the windows' mean noise, and a share of their sources' covariance under it."""
    Search(segments, 1.0).outline()
    noise = np.mean([window.model.noise for window in segments.windows], axis=0)
    sources = np.mean([window.model.sources for window in segments.windows], axis=0)
    whitener = whitener_of(noise)
    return whitener @ segments.subspace, c.NULLING * whitener @ sources @ whitener.T


def _lasting_sources(segments: Segments) -> tuple[Array, Array]:
    """The same for data without events, in which every location of the coarse grid is active."""
    problem, whole = segments.problem, segments.whole
    gain = problem.columns(problem.grid, np.float32)
    variances = np.full(len(problem.grid), SHARE * whole.power / len(problem.grid))
    iterate(whole.model, gain, variances, 2, power=0.5)
    iterate(whole.model, gain, variances, PASSES, power=1.0)
    place(whole.model, gain, variances)
    whitener = whitener_of(np.asarray(whole.model.noise))
    axes = reachable(whitener @ problem.background @ whitener.T, problem.rank, c.SUBSPACE)
    whitener = axes.T @ whitener
    return whitener, whitener @ np.asarray(whole.model.sources) @ whitener.T


def _filters(problem: Problem, whitener: Array, passed: Array) -> Array:
    """Each location's directions count alike, as far as the sensors see them."""
    n_orient, n_dims = problem.n_orient, len(whitener)
    filters = np.zeros((problem.gain.shape[1] // n_orient, n_orient, n_dims), np.float32)
    whitener, passed = whitener.astype(np.float32), passed.astype(np.float32)

    def fill(part: slice) -> None:
        gain = problem.columns(np.arange(part.start, part.stop), np.float32)
        white = (gain.T @ whitener.T).reshape(-1, n_orient, n_dims)
        values, axes = np.linalg.eigh(white @ white.mT)
        values += c.UNSEEN_DIRECTION * values.sum(axis=1, keepdims=True)
        white = (axes / np.sqrt(values)[:, None]) @ axes.mT @ white
        found = (white.reshape(-1, n_dims) @ passed).reshape(len(white), -1)
        found /= np.sqrt(np.vecdot(found, found))[:, None]
        filters[problem.visible[part]] = found.reshape(white.shape)

    thread_map(fill, blocks(problem.n_locations, 1024))
    return filters


def _power(filters: Array, cov: Array) -> Array:
    products = filters.reshape(-1, len(cov)) @ cov.astype(np.float32)
    return np.vecdot(products.reshape(len(filters), -1), filters.reshape(len(filters), -1))
