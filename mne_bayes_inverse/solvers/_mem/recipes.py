"""Three ways from data to MEM's reference law."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit

from ..._utils.threads import blocks
from ..._utils.types import Array, Sparse
from .._common.geometry import Geometry
from .._common.problem import ALPHA
from .._whitening import White, fit_scale
from . import constants as c
from .generators import Search
from .msp import grow_parcels, msp, parcel_means, renumber
from .patches import Patches
from .reference_law import Law, Schedule
from .signal_subspace import Components, principal, signal_components

REFITS = 4
SCANNED = 256  # samples at a time
L_CURVE = np.r_[np.arange(1, 11) / 10, np.arange(6, 100, 5), np.arange(1, 11) * 100]


@dataclass(frozen=True, eq=False)
class LawInputs:
    """What the methods work from. `prior` is each location's initial activation, if given."""

    white: White
    geometry: Geometry
    prior: Array | None
    radius: float
    deviation: float
    depth: float

    @cached_property
    def allowed(self) -> Array:
        """Which locations can have a current."""
        return (self.white.norms > 0) & (self.prior is None or self.prior > 0)

    @cached_property
    def weights(self) -> Array:
        """The locations' prior variances."""
        return self.white.depth_weights(self.depth) * self.allowed

    @cached_property
    def background(self) -> Array:
        """The sensor covariance of independent sources of those variances."""
        return self.white.gram(self.weights)

    @cached_property
    def components(self) -> Components:
        """The source-like part of the data."""
        return signal_components(self.white, self.background)

    @property
    def has_source(self) -> bool:
        """Whether there is a response, or else a component that looks like a source."""
        return self.white.p_value < ALPHA or self.components.significant

    @cached_property
    def scores(self) -> Array:
        """Each location's MSP score, averaged over those components."""
        return msp(self.white, self.components.patterns).mean(axis=1)

    def parcelled(self, parcels: Array | None, scores: Array) -> Array:
        """The parcels given, or else grown, without the locations that cannot have a current."""
        parcels = grow_parcels(self.geometry, scores, self.radius) if parcels is None else parcels
        parcels = renumber(np.where(self.allowed, parcels, -1))
        if parcels.max() < 0:
            raise ValueError("The parcels hold no location that can be active.")
        return parcels

    def with_prior(self, parcels: Array, activation: Array) -> Array:
        """Multiply the parcels' odds by those of their prior over those of the default."""
        if self.prior is None:
            return activation
        odds = logit(parcel_means(parcels, self.prior)) - logit(c.BACKGROUND_ACTIVATION)
        return np.asarray(expit(logit(activation) + odds))

    def bumps(self, parcels: Array) -> Sparse:
        """Smooth currents that stop at the parcels' borders, in rows of (location, orientation)."""
        rows = self.geometry.split(parcels).bumps(self.deviation)
        rows = rows[np.flatnonzero(parcels[rows.indices[rows.indptr[:-1]]] >= 0)]
        variances = np.bincount(rows.indices, rows.data**2, len(parcels))
        rows.data *= np.sqrt(self.weights[rows.indices] / variances[rows.indices])
        n_orient = self.white.gain.shape[1]
        return rows if n_orient == 1 else sparse.kron(rows, sparse.eye_array(n_orient), "csr")

    def law(self, parcels: Array, activation: Array, rows: Sparse, fields: Array) -> Law:
        """The law whose factors are these rows, each of which lies within one parcel."""
        white = self.white
        n_orient = self.white.gain.shape[1]
        owners = parcels[rows.indices[rows.indptr[:-1]] // n_orient]
        order = np.argsort(owners, kind="stable")
        rows = rows[order]
        rows.data *= white.units[rows.indices // n_orient]
        return Law(
            parcels=parcels,
            activation=activation,
            factors=sparse.csr_array(rows.T),
            starts=np.r_[0, np.cumsum(np.bincount(owners))],
            operator=white.operator,
            fields=fields[order].T,
            noise_cov=white.noise_cov,
            significant=white.p_value < ALPHA,
            p_value=white.p_value,
        )

    def plain_law(self, parcels: Array, activation: Array) -> Law:
        """The law of smooth currents of the same size in every parcel."""
        rows = self.bumps(parcels)
        return self.law(parcels, activation, rows, self.white.fields(rows))


def calibrated(law: Law, cov: Array) -> Law:
    """Scale the sources and the noise of a law to white data of this covariance."""
    spectrum, axes = law._spectrum
    scale = fit_scale(spectrum, np.sum(axes * (cov @ axes), axis=0)[:, None])
    return law._scaled(scale.ratio[0] * scale.noise[0], scale.noise[0])


def reparcel(given: LawInputs, modes: Array) -> Law:
    """Make a parcel of each generator that the search finds, with its currents as factors."""
    white, geometry, components = given.white, given.geometry, given.components
    prior = given.allowed * (1.0 if given.prior is None else given.prior)
    bumps = geometry.bumps(given.deviation) @ sparse.diags_array(1.0 * given.allowed)
    patches = Patches(white, geometry, modes, prior)
    search = Search(white, patches, bumps, components.patterns, given.background)
    generators, level = search.run(least=int(given.has_source))

    generators = [each * components.sizes for each in generators]
    sizes = np.linalg.norm(generators, axis=(2, 3))[:-1]
    sizes *= sizes > c.OUTLINE * sizes.max(axis=1, keepdims=True)
    found = renumber(np.argmax([np.zeros(geometry.size), *sizes], axis=0) - 1)
    rest = grow_parcels(geometry.split(found), given.scores, given.radius) + len(sizes)
    parcels = given.parcelled(np.where(found >= 0, found, rest), given.scores)
    is_found = parcel_means(parcels, found) >= 0
    activation = np.where(is_found, c.GENERATOR_ACTIVATION, c.BACKGROUND_ACTIVATION)
    activation = given.with_prior(parcels, activation)

    smooth = given.bumps(parcels)
    shapes = _by_parcel(np.sum(generators, axis=0), parcels)
    fields = white.fields(smooth)
    size = np.sqrt(
        max(level, 1e-3) * np.sum(components.sizes**2) * white.n_dims / np.sum(fields**2)
    )
    rows = sparse.vstack([shapes, smooth * size], "csr")
    law = given.law(parcels, activation, rows, np.vstack([white.fields(shapes), fields * size]))
    return calibrated(law._scaled(1 / activation, 1), white.moments.cov)._compressed()


def _by_parcel(currents: Array, parcels: Array) -> Sparse:
    """A row for each parcel and pattern, of those currents (locations, n_orient, patterns)."""
    entries = sparse.coo_array(currents.reshape(-1, currents.shape[2]))
    columns, patterns = entries.coords
    owners = parcels[columns // currents.shape[1]]
    rows = np.unique(owners * currents.shape[2] + patterns, return_inverse=True)[1]
    shape = (rows.max(initial=-1) + 1, entries.shape[0])
    return sparse.csr_array((entries.data, (rows, columns)), shape)


def refit(given: LawInputs, parcels: Array | None) -> Law:
    """Keep the parcels, and set each one's probability and variance by its last energy."""
    white, components = given.white, given.components
    parcels = given.parcelled(parcels, given.scores)
    patterns = components.patterns
    initial = given.with_prior(parcels, np.full(parcels.max() + 1, c.BACKGROUND_ACTIVATION))
    law = plain = given.plain_law(parcels, initial)
    for _ in range(REFITS if given.has_source else 0):
        fitted = calibrated(law, patterns @ patterns.T / patterns.shape[1])
        noise = np.trace(fitted.noise_cov) / np.trace(law.noise_cov)
        currents = fitted.factors @ fitted._solve_white(patterns / np.sqrt(noise)).amplitudes
        energy = parcel_means(parcels, np.sum(currents.reshape(len(parcels), -1) ** 2, axis=1))
        shares = (energy / energy.max()).clip(c.FAINTEST)
        activation = given.with_prior(parcels, c.GENERATOR_ACTIVATION * np.sqrt(shares))
        law = replace(plain, activation=activation)._scaled(shares, 1)
    return calibrated(law, white.moments.cov)._compressed()


def classic(given: LawInputs, parcels: Array | None, samples: Iterable[Array]) -> Law:
    """Take probabilities from the MSP scores and variances from the minimum norm, in one pass.

    This is cMEM, as the BEst toolbox has it. Both are scaled by their peak over all `samples`.
    """
    white = given.white
    directions, variances = principal(white)
    count = np.searchsorted(np.cumsum(variances), c.KEPT_SHARE * variances.sum()) + 1
    directions = directions[:, :count]
    deviations = np.sqrt(variances[:count])
    spectrum, axes = linalg.eigh(given.background, driver="evd")
    power = np.sum(axes * (white.moments.cov @ axes), axis=0)
    noise = fit_scale(spectrum, power[:, None]).noise[0]

    unmixing = (directions / deviations).T
    scores = msp(white, directions)
    unit = np.sum(white.norms[given.allowed] ** 2) / np.sum(1 / given.weights[given.allowed])
    ridge = _l_curve(unit * L_CURVE, spectrum.clip(0), axes.T @ (directions * deviations))
    inverse = (axes / (spectrum + ridge) @ axes.T).astype(np.float32)
    kernel = np.tensordot(white.gain, inverse, 1) * given.weights[:, None, None].astype(np.float32)
    peak, top, sums, n_samples = 0.0, 0.0, np.zeros(count), 0
    for block in (each[:, part] for each in samples for part in blocks(each.shape[1], SCANNED)):
        seen = white.operator @ block
        currents = np.tensordot(kernel, seen.astype(np.float32), 1)
        peak = max(peak, np.linalg.norm(currents, axis=1).max())
        courses = np.abs(unmixing @ seen)
        top = max(top, (scores @ courses).max())
        sums += courses.sum(axis=1)
        n_samples += block.shape[1]
    if not top:
        raise ValueError("samples is empty or all zeros.")
    scores /= top
    mean_scores = scores @ sums / n_samples
    parcels = given.parcelled(parcels, mean_scores)

    initial = mean_scores if given.prior is None else given.prior
    law = given.plain_law(parcels, parcel_means(parcels, initial))
    if given.prior is not None:
        scores = scores[:, :0]
        unmixing = unmixing[:0]
    schedule = Schedule(scores, unmixing * np.sqrt(noise), kernel)
    return replace(law._scaled(c.CLASSIC_VARIANCE * float(peak) ** 2, noise), schedule=schedule)


def _l_curve(ridges: Array, spectrum: Array, data: Array) -> float:
    """The minimum norm's ridge at which misfit and size, each over its largest, add up least."""
    solved = data / (spectrum + ridges[:, None])[..., None]
    misfit = ridges * np.linalg.norm(solved, 2, axis=(1, 2))
    size = np.linalg.norm(np.sqrt(spectrum)[:, None] * solved, 2, axis=(1, 2))
    return float(ridges[np.argmin(misfit / misfit.max() + size / size.max())])
