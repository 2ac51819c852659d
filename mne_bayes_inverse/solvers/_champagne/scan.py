"""A filter of unit noise gain at every location, from SNC's model of the noise and the sources."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from ..._core.champagne import Model, iterate, place, whitener_of
from ..._utils.threads import blocks, thread_map
from ..._utils.types import Array
from .._common.problem import SHARE
from . import constants as c
from .search import Search
from .segments import Segments, brain_subspace, make_model
from .timeline import has_baseline
from .windows import Windows

BACKGROUND_PASSES = 4
PASSES = 25  # of Champagne with every location active; further ones change little


@dataclass(frozen=True, eq=False)
class Scan:
    """A filter for every location, whose output is ``filters @ (whitener @ data)``.

    Attributes
    ----------
    whitener : ndarray, shape (n_dims, n_sensors)
        From data to the directions that sources reach, in which the noise is white.
    fields : ndarray, shape (n_locations, n_orient, n_dims)
        The whitened gain, each location at a scale of its own, in single precision.
    source_cov : ndarray, shape (n_dims, n_dims)
        The covariance of the whitened sources, as far as the filters suppress them.
    data_cov : ndarray, shape (n_dims, n_dims)
        The covariance of the whitened data that were fitted.
    noise_cov : ndarray, shape (n_dims, n_dims)
        That of what counts as a power of 1. In continuous data it holds an even background.
    """

    whitener: Array
    fields: Array
    source_cov: Array
    data_cov: Array
    noise_cov: Array

    @cached_property
    def filters(self) -> Array:
        """Shaped like ``fields``. Noise gives each a power of 1, summed over its directions."""
        n_dims = len(self.whitener)
        passed = linalg.inv(np.eye(n_dims) + self.source_cov).astype(np.float32)
        is_coloured = not np.array_equal(self.noise_cov, np.eye(n_dims))
        coloured = passed @ np.linalg.cholesky(self.noise_cov).astype(np.float32)
        filters = np.empty_like(self.fields)

        def fill(part: slice) -> None:
            even = _orthonormal(self.fields[part]).reshape(-1, n_dims)
            found = even @ passed
            seen = (even @ coloured if is_coloured else found).reshape(part.stop - part.start, -1)
            found = found.reshape(part.stop - part.start, -1)
            found /= np.sqrt(np.vecdot(seen, seen)).clip(1e-30)[:, None]
            filters[part] = found.reshape(filters[part].shape)

        thread_map(fill, blocks(len(filters), 1024))
        return filters

    def power(self, cov: Array | None = None) -> Array:
        """Compute the mean power of each location's output.

        Parameters
        ----------
        cov : ndarray, shape (n_sensors, n_sensors) | None
            The covariance of some data. None is that of the fitted data.

        Returns
        -------
        power : ndarray, shape (n_locations,)
            In units of the noise's.
        """
        white = self.data_cov if cov is None else self.whitener @ cov @ self.whitener.T
        flat = self.filters.reshape(len(self.filters), -1)
        products = flat.reshape(-1, len(white)) @ white.astype(np.float32)
        return np.vecdot(products.reshape(flat.shape), flat).clip(0)

    def region_filter(self, locations: Array, normals: Array, shares: Array) -> Array:
        """Compute one filter for a region: the first principal component of its currents.

        The currents are the posterior mean of Champagne with every location active, each over its
        prior deviation.

        Parameters
        ----------
        locations : ndarray of int, shape (n_inside,)
            The region.
        normals : ndarray, shape (n_inside, n_orient)
            The output is positive where the region's main location points this way.
        shares : ndarray, shape (n_inside,)
            How far each location lies in the region, at any scale.

        Returns
        -------
        filter : ndarray, shape (n_dims,)
            For whitened data. Noise gives it a power of 1.
        """
        variances, whitener = self._dense_model
        weights = shares * variances[locations]
        fields = self.fields[locations] * np.sqrt(weights / weights.max())[:, None, None]
        white = fields.reshape(-1, len(whitener)) @ whitener.T
        basis, sizes, rows = np.linalg.svd(white, full_matrices=False)
        filters = sizes[:, None] * rows @ whitener
        mixture = np.linalg.eigh(filters @ self.data_cov @ filters.T)[1][:, -1]
        loadings = np.vecdot((basis @ mixture).reshape(normals.shape), normals)
        found = mixture @ filters * np.sign(loadings[np.abs(loadings).argmax()] or 1)
        return found / (np.sqrt(found @ self.noise_cov @ found) or 1)

    @cached_property
    def _dense_model(self) -> tuple[Array, Array]:
        """A variance for every location, and the whitener of the data's covariance under them."""
        n_dims = len(self.whitener)
        seen = self.fields.any(axis=(1, 2))
        gain = self.fields[seen].reshape(-1, n_dims).T
        model = make_model(self.data_cov, np.eye(n_dims))
        variances = np.zeros(len(seen))
        variances[seen] = _fit_densely(
            model, gain, int(seen.sum()), np.trace(self.data_cov) / np.sum(gain**2)
        )
        return variances + 1e-12 * variances.max(), np.array(model.whitener)


def make_scan(segments: Segments) -> Scan:
    """Filters ∝ inv(N + s S) L. The model's S has no correlation, so sources do not cancel."""
    problem = segments.problem
    background = _even_background(segments) if problem.average is None else None
    if isinstance(segments, Windows) and _find_response(segments):
        whitener, seen, source_cov = _passing_sources(segments)
    elif isinstance(segments, Windows):
        whitener, seen, source_cov = _lasting_sources(segments.stationary())
    else:
        whitener, seen, source_cov = _lasting_sources(segments)
    noise_cov = np.eye(len(whitener)) if background is None else whitener @ background @ whitener.T
    n_locations = problem.gain.matrix.shape[1] // problem.n_orient
    fields = np.zeros((n_locations, *seen.shape[1:]), np.float32)
    fields[problem.gain.visible] = seen
    data_cov = whitener @ problem.moments.cov @ whitener.T
    return Scan(whitener / problem.data_unit, fields, source_cov, data_cov, noise_cov)


def _even_background(segments: Segments) -> Array:
    """The noise of continuous data: all that needs no source.

    Over the sensors' noise alone, ongoing activity would peak in the depth of the brain.
    """
    segments.place(np.empty(0, int), np.empty((0, 1)))
    segments.learn_noise(BACKGROUND_PASSES)
    return np.array(segments.whole.model.noise)


def _find_response(segments: Windows) -> bool:
    """Outline the sources. Return whether those that last may count as noise.

    They may if a baseline shows that they are no response, or if stronger ones come and go.
    """
    Search(segments, 1.0).outline()
    lasting, *passing = (np.trace(segment.model.sources) for segment in segments.all)
    return has_baseline(segments.average.times) or bool(np.mean(passing) >= lasting)


def _passing_sources(segments: Windows) -> tuple[Array, Array, Array]:
    """The whitener of the windows' mean noise; under it the gain, and a share of their sources."""
    noise = np.mean([window.model.noise for window in segments.windows], axis=0)
    sources = np.mean([window.model.sources for window in segments.windows], axis=0)
    whitener = whitener_of(noise)
    fields = segments.fields.reshape(-1, len(noise)) @ whitener.T.astype(np.float32)
    source_cov = c.NULLING * whitener @ sources @ whitener.T
    return whitener @ segments.subspace, fields.reshape(segments.fields.shape), source_cov


def _lasting_sources(segments: Segments) -> tuple[Array, Array, Array]:
    """The same for data without events, in which every location of the coarse grid is active."""
    problem, whole = segments.problem, segments.whole
    grid = problem.gain.grid
    start = SHARE * whole.power / len(grid)
    _fit_densely(whole.model, problem.gain.columns(grid, np.float32), len(grid), start)
    whitener = brain_subspace(problem, whitener_of(np.asarray(whole.model.noise)))
    source_cov = whitener @ np.asarray(whole.model.sources) @ whitener.T
    # The coarse grid misplaces a source a little, so nulling it deeply would null the true one.
    source_cov = linalg.solve(np.eye(len(whitener)) + source_cov / c.DEEPEST_NULL, source_cov)
    return whitener, problem.gain.fields(whitener), source_cov


def _fit_densely(model: Model, gain: Array, n_locations: int, start: float) -> Array:
    variances = np.full(n_locations, start, float)
    iterate(model, gain, variances, 2, power=0.5)
    iterate(model, gain, variances, PASSES - 2, power=1.0)
    place(model, gain, variances)
    return variances


def _orthonormal(fields: Array) -> Array:
    """Let each location's directions count alike, as far as the sensors see them."""
    values, axes = np.linalg.eigh(fields @ fields.mT)
    values += c.UNSEEN_DIRECTION * values.sum(axis=1, keepdims=True) + 1e-30
    return (axes / np.sqrt(values)[:, None]) @ axes.mT @ fields
