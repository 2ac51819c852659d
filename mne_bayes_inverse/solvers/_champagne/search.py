"""The search for a few sources: a dense start on a coarse grid, then an active set anywhere."""

from collections.abc import Callable
from itertools import count

import numpy as np

from ..._core import active_set
from ..._core.champagne import gram_matrices, statistics
from ..._utils.progress import progress
from ..._utils.threads import blocks, thread_map
from ..._utils.types import Array
from .._common.problem import SHARE
from . import constants as c
from .segments import Segments, Statistics

STARTERS = 20  # the strongest locations of the dense start, to which the search may add any number
LEADS = 10  # the most promising locations of a scan, which are followed up
CANDIDATES = 80  # free locations around the sources and leads, that go to the active set's steps
COST_TOL = 5e-3  # change of cost per dimension, under which the noise has converged
VARIANCE_TOL = 1e-2  # relative change, under which a source's variance has


class Search:
    """Sources that all segments share, with a variance in each. `sparsity` scales all penalties."""

    def __init__(self, segments: Segments, sparsity: float) -> None:
        self.segments = segments
        self.problem = problem = segments.problem
        self.sparsity = sparsity
        self.weakness = np.maximum(0, (np.median(problem.gain.norms) / problem.gain.norms) ** 2 - 1)
        self.neighbours: dict[int, Array] = {}
        self.caution = 1.0
        self.active = np.empty(0, int)
        self.variances = np.empty((0, len(segments.all)))
        self.costs: list[float] = []
        self.converged = False

    def run(self, max_iter: int, suffices: Callable[[], bool]) -> None:
        """Alternate between moving the sources and updating the noise, until neither changes.

        New sources are sought on the coarse grid, and once that has none, at every location.
        The search ends early if the fit `suffices` for the caller.
        """
        everywhere = np.arange(self.problem.gain.n_locations)
        for step in progress(count(), "Sources"):
            if step:
                self.converged = self._iterate() and self._stays(everywhere)
            else:
                self._start()
                self._record()
            if suffices():
                return
            if self.converged or len(self.costs) >= max_iter:
                break
        if len(self.active):
            self._move(self.active, c.SHARING)
        else:
            self._move(self._leads(everywhere), share=0, most_added=1)

    def outline(self) -> None:
        """Find the main sources around the coarse grid, and the noise that goes with them."""
        self._start()
        self._iterate()

    def _iterate(self) -> bool:
        """Move the sources and update the noise. Return whether both have settled."""
        before = set(self.active)
        settled = self._move(self._leads()) and set(self.active) == before
        change = self.segments.learn_noise(3)
        if self.caution == 1 and self.variances[:, self.segments.before_event].any():
            self.caution = c.CAUTION
            settled = c.CAUTION == 1 and settled
        self._record()
        return settled and change < COST_TOL

    def _stays(self, pool: Array) -> bool:
        """Follow the leads of a pool. Return whether the sources stay where they are."""
        before = set(self.active)
        self._move(self._leads(pool))
        return set(self.active) == before

    def _record(self) -> None:
        segments = self.segments.all
        weights = [segment.n_effective for segment in segments]
        self.costs.append(float(np.average([each.model.cost for each in segments], 0, weights)))

    def _start(self) -> None:
        """Find first sources, since a source shows only once the noise need not explain it."""
        segments = self.segments
        segments.place(self.active, self.variances)
        if segments.windows:
            segments.learn_noise(2)
            self._pilot(1)
            self._pilot(2)
            return
        if segments.whole.n_effective < 2 * STARTERS:
            segments.learn_noise(1)
        else:
            self._dense_start()
        segments.count_samples()
        leads = self._leads()
        self._move(leads)
        if not len(self.active):
            self._move(leads, share=0, most_added=1)
            segments.learn_noise(6)
        segments.learn_noise(3)

    def _pilot(self, n_rounds: int) -> None:
        """Fit the windows roughly, and learn the noise anew from where their sources are quiet."""
        segments = self.segments
        for _ in range(n_rounds):
            self._move(self._leads())
            segments.learn_noise(3)
        if not self.variances[:, 1:].any():  # a long response is still in its own noise
            self._move(self._leads(), c.SHARING / 2, most_added=2)
        segments.revise(self.active, self.variances)
        segments.learn_noise(2)

    def _leads(self, pool: Array | None = None) -> Array:
        """The sources, and the most promising locations of the coarse grid or of another pool."""
        basis, fields = self.segments.sketch
        sketches = [segment.sketched(basis) for segment in self.segments.all]

        def roughly(locations: Array) -> list[Statistics]:
            picked = fields[locations]
            return [sketch.statistics(picked) for sketch in sketches]

        ranked = self._ranked(self.problem.gain.grid if pool is None else pool, roughly)
        return np.r_[self.active, ranked[:LEADS]]

    def _dense_start(self) -> None:
        """Let a whole coarse grid compete with the noise, and start from its strongest locations.

        From an empty start the background would take correlated sources, which are weak one by one.
        """
        grid = self.problem.gain.grid
        whole = self.segments.whole
        basis, fields = self.segments.sketch
        fields = fields[grid]
        variances = np.full(len(grid), SHARE * whole.power / len(grid))
        l1 = self.sparsity * self.weakness[grid]
        for power, weight in [(0.5, 0)] * 2 + [(1, 1)] * 6:  # first the convex bound, then MacKay's
            rows = fields * np.sqrt(variances, dtype=np.float32)[:, None, None]
            rows = rows.reshape(-1, basis.shape[1])
            whole.model.compete(basis @ (rows.T @ rows) @ basis.T, power)
            z, q = whole.sketched(basis).statistics(fields)
            variances *= (q / (z + weight * l1 / variances.max())) ** power
        strongest = np.argsort(variances)[-STARTERS:]
        self.active = grid[strongest]
        self.variances = variances[strongest, None]
        self.segments.place(self.active, self.variances)

    def _penalties(self, locations: Array) -> tuple[Array, Array]:
        """The penalty on each location, and on its being active in each segment."""
        searched = c.SEARCH * np.log(self.problem.rank)
        misfits = c.MISFIT * np.array([segment.n_effective for segment in self.segments.all])
        misfits[1:] *= self.caution
        on_location = searched * (1 + c.DEPTH * self.weakness[locations])
        return on_location, np.tile(misfits, (len(locations), 1))

    def _ranked(self, pool: Array, measure: Callable[[Array], list[Statistics]]) -> Array:
        """The pool in the order of what a further source would gain, over its penalty."""

        def promise(part: slice) -> Array:
            on_location, on_segments = self._penalties(pool[part])
            total = np.zeros(len(on_location))
            parts = zip(self.segments.all, measure(pool[part]), on_segments.T, strict=True)
            for segment, (z, q), penalty in parts:
                ratios = (q / z).clip(1e-30)
                gained = (ratios - 1 - np.log(ratios)) * np.where(ratios > 1, 1, -1e-6)
                total += segment.n_effective * gained / (on_location + penalty + 1e-9)
            return total

        return pool[np.argsort(-np.concatenate(thread_map(promise, blocks(len(pool), 2048))))]

    def _statistics(self, locations: Array) -> list[Statistics]:
        """The exact z and q of these locations, in each segment."""
        gain = self.segments.columns(locations, np.float32)
        return [statistics(each.model, gain, self.problem.n_orient) for each in self.segments.all]

    def _around(self, centres: Array) -> Array:
        """These locations and their neighbours, in one set."""
        new = np.setdiff1d(centres, list(self.neighbours))
        self.neighbours.update(zip(new, self.problem.gain.neighbours(new), strict=True))
        return np.unique(np.concatenate([centres, *(self.neighbours[each] for each in centres)]))

    def _move(self, centres: Array, share: float = 1.0, most_added: int = CANDIDATES) -> bool:
        """Let the sources move among the most promising neighbours of these centres.

        Return whether they converged, at this share of the penalties.
        """
        ranked = self._ranked(self._around(centres), self._statistics)
        newcomers = ranked[~np.isin(ranked, self.active)][:CANDIDATES]
        order = np.argsort(self.variances.max(axis=1))  # the weakest are the first to go
        candidates = np.r_[self.active[order], newcomers]
        segments = self.segments.all
        variances = np.r_[self.variances[order], np.zeros((len(newcomers), len(segments)))]
        on_location, on_segments = self._penalties(candidates)
        converged = active_set.optimize(
            *self._gram_matrices(candidates),
            variances,
            share * self.sparsity * on_location,
            np.array([segment.n_effective for segment in segments], float),
            share * self.sparsity * on_segments,
            np.array([min(self.sparsity, 1) * c.L1 / segment.power for segment in segments]),
            VARIANCE_TOL,
            20,
            most_added,
        )
        kept = variances.any(axis=1)
        self.active = candidates[kept]
        self.variances = variances[kept]
        self.segments.place(self.active, self.variances)
        return converged

    def _gram_matrices(self, locations: Array) -> tuple[Array, Array]:
        """Z and Q of these locations, with the segments along the last axis."""
        gain = self.segments.columns(locations)
        z, q = np.empty((2, len(self.segments.all), gain.shape[1], gain.shape[1]))
        for index, segment in enumerate(self.segments.all):
            gram_matrices(segment.model, gain, z[index].T, q[index].T)
        return z.T, q.T
