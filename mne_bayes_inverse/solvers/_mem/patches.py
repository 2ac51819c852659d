"""Patches of coherent current, at every place and size, weighed by how well they explain data."""

import numpy as np
from scipy import sparse
from scipy.linalg.blas import strmm

from ..._utils.types import Array, Sparse
from .._common.geometry import Geometry
from .._whitening import White
from . import constants as c

RADII = np.array([4, 6, 8, 10, 12.5, 15, 18, 21, 25, 29, 33, 38])  # mm, of discs
COARSE_SPACING = 14.0  # mm between the centres that are tried first, at every third radius
NEARBY = 8.0  # mm around ...
LEADERS = 10  # ... this many good centres, all centres and radii are tried
WIDTHS = np.array([5, 8, 12, 17, 23])  # mm; the short half-axes of ellipses
FOCI = 4.5  # steps of their foci, from the best disc's centre to the furthest
BEST_PATCHES = 200  # discs, and as many ellipses, make up a posterior mean


class Patches:
    """The fields of single locations and of discs, which are added as the search asks for them.

    `modes` (locations, n_orient, n_modes) are the ways in which a patch's currents can align, and
    `prior` weighs each location as a centre. Currents are (locations, n_orient, patterns).
    """

    def __init__(self, white: White, geometry: Geometry, modes: Array, prior: Array) -> None:
        self.geometry, self.prior = geometry, prior
        self.modes = modes * (prior > 0)[:, None, None]
        self.single = np.einsum("nod,nom->ndm", self.modes.astype(np.float32), white.gain)
        self.centres = np.flatnonzero(prior)
        self.radii = np.zeros(len(self.centres))
        self.fields = [self.single[self.centres]]
        self.explored = prior == 0
        self.odds = self._odds(self.centres, self.fields[0], 1)
        self._add(geometry.spaced(COARSE_SPACING), RADII[1::3])

    def best(self, whitener: Array, patterns: Array, zooms: int) -> Array:
        """The currents of the disc that best explains the patterns, in the noise of `whitener`."""
        discs, _, amplitudes = self._rank(whitener, patterns, zooms)
        return self._currents(self._members(discs[:1]), amplitudes[:1])

    def mean(self, whitener: Array, patterns: Array, zooms: int, stretch: bool) -> Array:
        """The posterior mean currents over discs and, with `stretch`, ellipses around the best."""
        discs, evidence, amplitudes = self._rank(whitener, patterns, zooms)
        reach = self.radii[discs[0]] + c.GENERATOR_REACH
        around = self.geometry.within(self.centres[discs[:1]], reach).indices
        same = np.isin(self.centres[discs], around)
        discs, evidence, amplitudes = discs[same], evidence[same], amplitudes[same]
        members = self._members(discs)
        if stretch:
            region, masks = self._ellipses(discs[0])
            fields = np.tensordot(masks, self.single[region], 1)
            more, sizes = _weigh(fields, whitener, patterns)
            more += (
                self._odds(self.centres[discs[0]], fields, masks.sum(axis=1)) - c.ELLIPSE_PENALTY
            )
            top = _likely(more)
            rows = sparse.csr_array(masks[top])
            rows = Sparse(
                (rows.data, region[rows.indices], rows.indptr), (len(top), len(self.prior))
            )
            members = sparse.vstack([members, rows], "csr")
            evidence, amplitudes = np.r_[evidence, more[top]], np.r_[amplitudes, sizes[top]]
        weights = np.exp((evidence - evidence.max()) / (2 * c.TEMPERATURE))
        return self._currents(members, amplitudes * weights[:, None, None] / weights.sum())

    def _rank(self, whitener: Array, patterns: Array, zooms: int) -> tuple[Array, Array, Array]:
        """The likely discs from the best down, with their evidence and amplitudes."""
        parts = [_weigh(fields, whitener, patterns) for fields in self.fields]
        while True:
            evidence, amplitudes = map(np.concatenate, zip(*parts, strict=True))
            evidence += self.odds
            if not zooms or not self._explore(evidence):
                discs = _likely(evidence)
                return discs, evidence[discs], amplitudes[discs]
            parts.append(_weigh(self.fields[-1], whitener, patterns))
            zooms -= 1

    def _explore(self, evidence: Array) -> bool:
        """Add all discs near the best centres, and say whether any was new."""
        ranked = np.array(list(dict.fromkeys(self.centres[_likely(evidence, np.inf)])))
        leaders = self.geometry.spaced(NEARBY, ranked)[:LEADERS]
        near = np.unique(self.geometry.within(leaders, NEARBY).indices)
        near = near[~self.explored[near]]
        self.explored[near] = True
        if len(near):
            self._add(near, RADII)
        return bool(len(near))

    def _add(self, centres: Array, radii: Array) -> None:
        centres = centres[self.prior[centres] > 0]
        n, *shape = self.single.shape
        near = self.geometry.within(centres, radii[-1])
        owners = np.repeat(np.arange(len(centres)), np.diff(near.indptr))
        ring = owners * len(radii) + np.searchsorted(radii, near.data)
        counts = np.bincount(ring, minlength=len(centres) * len(radii))
        rows = (np.ones(near.nnz, np.float32), near.indices, np.r_[0, np.cumsum(counts)])
        rings = Sparse(rows, (len(counts), n)) @ self.single.reshape(n, -1)
        fields = rings.reshape(len(centres), len(radii), *shape)
        for outer in range(1, len(radii)):
            fields[:, outer] += fields[:, outer - 1]
        distinct = counts > 0
        distinct[:: len(radii)] = counts[:: len(radii)] > 1
        sizes = counts.reshape(-1, len(radii)).cumsum(axis=1).ravel()[distinct]
        centres = centres.repeat(len(radii))[distinct]
        self.fields.append(fields.reshape(-1, *shape)[distinct])
        self.odds = np.r_[self.odds, self._odds(centres, self.fields[-1], sizes)]
        self.centres = np.r_[self.centres, centres]
        self.radii = np.r_[self.radii, np.tile(radii, len(fields))[distinct]]

    def _odds(self, centres: Array, fields: Array, sizes: Array | int) -> Array:
        """Twice the log prior of patches. Currents that cancel must be large, which is rare."""
        efficiency = np.einsum("ndm,ndm->n", fields, fields).clip(1e-30) / np.square(sizes)
        return 2 * np.log(self.prior[centres]) + np.log(efficiency)

    def _ellipses(self, disc: int) -> tuple[Array, Array]:
        """The locations around a disc, and masks of the ellipses whose foci lie among them."""
        reach = min(self.radii[disc] + 20, 45)
        around = self.geometry.within(self.centres[[disc]], reach + 12)
        region = around.indices.astype(np.intp)
        foci = self.geometry.spaced(reach / FOCI, region[around.data <= reach])[: int(4 * FOCI**2)]
        rows = self.geometry.within(foci, 2 * reach)
        distances = np.full(rows.shape, np.inf, np.float32)
        distances[np.arange(len(foci)).repeat(np.diff(rows.indptr)), rows.indices] = rows.data
        gaps = np.triu(distances[:, foci])
        one, other = np.nonzero((gaps > 12) & (gaps < np.inf))
        distances = distances[:, region]
        lengths = np.hypot(gaps[one, other, None], 2 * WIDTHS).astype(np.float32)
        inside = (distances[one] + distances[other])[:, None] <= lengths[..., None]
        return region, inside.reshape(-1, len(region)).astype(np.float32)

    def _members(self, discs: Array) -> Sparse:
        inside = self.geometry.within(self.centres[discs], self.radii[discs].max())
        inside.data = 1.0 * (inside.data <= self.radii[discs].repeat(np.diff(inside.indptr)))
        return inside

    def _currents(self, members: Sparse, amplitudes: Array) -> Array:
        along = members.T @ amplitudes.reshape(len(amplitudes), -1)
        return self.modes @ along.reshape(-1, *amplitudes.shape[1:])


def _likely(evidence: Array, behind: float = 25.0) -> Array:
    """The best of the patches in order, as far as they are not too far behind."""
    top = np.argpartition(-evidence, min(BEST_PATCHES, len(evidence)) - 1)[:BEST_PATCHES]
    top = top[np.argsort(-evidence[top])]
    return top[evidence[top] >= evidence[top[:1]] - behind]


def _weigh(fields: Array, whitener: Array, patterns: Array) -> tuple[Array, Array]:
    """Twice each patch's log Bayes factor, at the variance that suits it, and its amplitudes."""
    count, n_modes, m = fields.shape
    n_patterns = patterns.shape[1]
    white = strmm(1, whitener, fields.reshape(-1, m).T, lower=True).T
    seen = white @ (whitener @ patterns).astype(np.float32)
    seen = seen.reshape(count, n_modes, n_patterns).astype(float)
    white = white.reshape(fields.shape)
    gram = np.vecdot(white[:, :, None], white[:, None]).astype(float)
    z = np.einsum("ndd->n", gram).clip(1e-30)
    q = np.einsum("ndc,ndc->n", seen, seen) / n_patterns
    variances = ((q / z - 1).clip(1e-6) / z)[:, None, None]
    system = np.eye(n_modes) + variances * gram
    if n_modes == 1:  # LAPACK's overhead would be most of the search
        amplitudes = variances * seen / system
        log_det = np.log(system.ravel())
    else:
        amplitudes = variances * np.linalg.solve(system, seen)
        log_det = np.linalg.slogdet(system)[1]
    return np.einsum("ndc,ndc->n", seen, amplitudes) - n_patterns * log_det, amplitudes
