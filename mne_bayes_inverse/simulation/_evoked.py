"""Correlated sources in structured noise, after the simulations of Ghosh et al. (2025)."""

from dataclasses import dataclass

import mne
import numpy as np
from scipy.sparse.csgraph import dijkstra

from .._data.channels import pick_channels, type_scales
from .._data.estimate import Estimate, make_estimate
from .._data.mesh import make_mesh
from .._data.names import rows_of
from .._data.sources import make_sources
from .._utils.checks import check_count, check_number, check_type
from .._utils.memory import check_memory
from .._utils.types import Array
from ..solvers import pivoted_root

GAP = 0.03  # m, the least distance between sources


@dataclass(frozen=True, eq=False)
class Simulation:
    """The result of :func:`simulate_evoked`.

    Attributes
    ----------
    evoked : Evoked
        The simulated recording.
    stc : SourceEstimate
        The true currents along each source's normal, in A·m.
    positions : ndarray, shape (n_sources, 3)
        The sources' centres in head coordinates, in m.
    moments : ndarray, shape (n_sources, 3, n_times)
        Their net currents as vectors in head coordinates, in A·m.
    noise_cov : Covariance
        The true covariance of the noise without the artifacts, as a baseline would give it.
    """

    evoked: mne.Evoked
    stc: Estimate
    positions: Array
    moments: Array
    noise_cov: mne.Covariance

    def errors(self, positions: Array) -> Array:
        """Measure how far each true source is from the nearest estimated one.

        Parameters
        ----------
        positions : ndarray, shape (n_found, 3)
            Estimated sources in head coordinates, such as ``fit.positions``.

        Returns
        -------
        errors : ndarray, shape (n_sources,)
            The distances in m, infinite if none was found.
        """
        distances = np.linalg.norm(self.positions[:, None] - positions, axis=-1)
        return distances.min(axis=1, initial=np.inf)


def simulate_evoked(
    info: mne.Info,
    forward: mne.Forward,
    *,
    n_sources: int = 3,
    correlation: float = 0.9,
    amplitude: float = 30e-9,
    area: float = 0.0,
    snr_db: float = 3.0,
    n_noise_factors: int | None = None,
    n_artifacts: int = 0,
    artifact_db: float = 10.0,
    n_times: int = 400,
    rng: int | np.random.Generator = 0,
) -> Simulation:
    """Simulate damped sinusoids at random points of the brain, in noise and under artifacts.

    Sources lie at least 30 mm apart, among the three quarters of the locations that the sensors
    see best. Half the noise is background activity from all over the brain and half is each
    sensor's own. Artifacts have random patterns. All noise is white in time. Channel types are
    compared after scaling them to equal sensitivity.

    Parameters
    ----------
    info : Info
        The sensors. Their good MEG and EEG channels are simulated.
    forward : Forward
        The forward model. Currents point along its normals.
    n_sources : int
        The number of sources.
    correlation : float
        The correlation between any two of their time courses, from 0 to 1.
    amplitude : float
        The root mean square of each source's current, in A·m.
    area : float
        The cortex in cm² over which each source's current is spread, as a disc. 0 is a point.
    snr_db : float
        The power of the sources' fields over that of the noise, in dB.
    n_noise_factors : int | None
        If given, the noise has the paper's structure instead: this many random patterns, and 4% of
        their power from each sensor.
    n_artifacts : int
        The number of artifact patterns.
    artifact_db : float
        The power of all artifacts over that of the sources' fields, in dB.
    n_times : int
        The number of samples, which must exceed ``n_sources``.
    rng : int | numpy.random.Generator
        The seed.

    Returns
    -------
    simulation : Simulation
        The recording and the truth.
    """
    check_type("info", info, mne.Info, "an Info")
    check_count("n_sources", n_sources)
    check_count("n_artifacts", n_artifacts, 0)
    if n_noise_factors is not None:
        check_count("n_noise_factors", n_noise_factors)
    check_count("n_times", n_times, n_sources + 1)
    check_number("correlation", correlation, 0, 1)
    check_number("amplitude", amplitude)
    check_number("area", area, 0, 100)
    check_number("snr_db", snr_db, -np.inf)
    check_number("artifact_db", artifact_db, -np.inf)
    rng = np.random.default_rng(rng)
    sources = make_sources(forward, "auto")
    check_memory(len(sources.positions) * n_times, "Simulate fewer samples.")
    info = mne.pick_info(
        info, mne.pick_channels(info["ch_names"], pick_channels(info, forward, None))
    )
    gain, scale = _normal_gain(info, forward, sources.normals)
    active = _draw_locations(np.linalg.norm(gain, axis=0), sources.positions, n_sources, rng)
    courses = amplitude * _waves(n_sources, n_times, info["sfreq"], correlation, rng)
    shares = _discs(forward, active, area)
    signal = gain @ shares @ courses

    def at_level(patterns: Array, db: float) -> Array:
        return patterns * np.sqrt(
            np.sum(signal**2) / n_times / np.sum(patterns**2) * 10 ** (db / 10)
        )

    if n_noise_factors is None:
        shared = pivoted_root(gain @ gain.T)
        own_db = 0
    else:
        shared = rng.standard_normal((len(gain), n_noise_factors))
        own_db = -14
    noise = at_level(np.hstack([at_level(shared, 0), at_level(np.eye(len(gain)), own_db)]), -snr_db)
    data = signal + noise @ rng.standard_normal((noise.shape[1], n_times))
    if n_artifacts:
        artifacts = at_level(rng.standard_normal((len(gain), n_artifacts)), artifact_db)
        data += artifacts @ rng.standard_normal((n_artifacts, n_times))

    truth = shares @ courses
    return Simulation(
        evoked=mne.EvokedArray(data / scale, info, comment="Simulation", verbose=False),
        stc=make_estimate(
            sources.kind, sources.subject, sources.vertices, truth, 0, 1 / info["sfreq"]
        ),
        positions=sources.positions[active],
        moments=(shares.T @ sources.normals)[..., None] * courses[:, None],
        noise_cov=mne.Covariance(
            (noise / scale) @ (noise / scale).T, info["ch_names"], [], [], 10**6
        ),
    )


def _normal_gain(info: mne.Info, forward: mne.Forward, normals: Array) -> tuple[Array, Array]:
    """The gain along the normals with all channel types at one size, and that scale."""
    rows = rows_of(info["ch_names"], forward["sol"]["row_names"])
    along = np.vecdot(np.reshape(forward["source_nn"], (len(normals), -1, 3)), normals[:, None])
    gain = np.vecdot(forward["sol"]["data"][rows].reshape(len(rows), *along.shape), along)
    types = np.array(info.get_channel_types())
    if "eeg" in types:
        gain[types == "eeg"] -= gain[types == "eeg"].mean(axis=0)
    scale = type_scales(types, np.mean(gain**2, axis=1), np.mean)[:, None]
    return gain * scale, scale


def _draw_locations(
    strengths: Array, positions: Array, count: int, rng: np.random.Generator
) -> Array:
    free = strengths >= np.quantile(strengths, 0.25)
    chosen: list[int] = []
    for _ in range(count):
        if not free.any():
            raise ValueError(f"There is no room for {count} sources {1e3 * GAP:.0f} mm apart.")
        chosen.append(int(rng.choice(np.flatnonzero(free))))
        free &= np.linalg.norm(positions - positions[chosen[-1]], axis=1) >= GAP
    return np.array(chosen)


def _discs(forward: mne.Forward, centres: Array, area: float) -> Array:
    """Each location's share of each source's current."""
    shares = np.zeros((forward["nsource"], len(centres)))
    shares[centres, np.arange(len(centres))] = 1
    if area:
        mesh = make_mesh(forward["src"])
        for column, row in zip(shares.T, dijkstra(mesh.edges, indices=centres), strict=True):
            nearest = np.argsort(row)[: np.isfinite(row).sum()]
            inside = nearest[: np.searchsorted(np.cumsum(mesh.sizes[nearest]), area) + 1]
            column[inside] = mesh.sizes[inside] / mesh.sizes[inside].sum()
    return shares


def _waves(
    count: int, n_times: int, sfreq: float, correlation: float, rng: np.random.Generator
) -> Array:
    """Mixtures of damped sinusoids of 1 to 75 Hz, with unit power and exactly this correlation."""
    times = np.arange(n_times) / sfreq
    frequencies, phases, decays = rng.uniform([1, 0, 0.25], [75, 2 * np.pi, 1], (count + 1, 3)).T[
        ..., None
    ]
    waves = np.sin(2 * np.pi * frequencies * times + phases) * np.exp(-times / times[-1] / decays)
    shared, *own = np.linalg.qr(waves.T)[0].T * np.sqrt(n_times)
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * np.array(own)
