"""How well point sources and their noise are recovered, as Ghosh et al. (2025) measure it."""

from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from .._data.channels import covariance_matrix
from .._data.estimate import Estimate, magnitudes
from .._data.sources import Sources, make_sources
from .._utils.checks import check_covariance, check_matrix
from .._utils.types import Array

LEAST_POWER = 0.01  # of the peak, for a location to count as active
MOST_SHARE = 0.1  # of all locations can be active
NEAREST = 10  # locations around a true source that count as hits


@dataclass(frozen=True)
class Recovery:
    """The result of :func:`score_sources`. All run from 0 to 1.

    Attributes
    ----------
    hit_rate : float
        The share of true sources with an active location among their ten nearest.
    false_rate : float
        The share of all other locations that are active.
    a_prime : float
        The area under the detection curve, ``(hit_rate - false_rate + 1) / 2``.
    correlation : float
        The mean, over hits, of the correlation of the strongest location with the true course.
    aggregate : float
        The aggregate performance, ``(a_prime + hit_rate * correlation) / 2``.
    precision : float
        The share of the estimate's power at the true sources' ten nearest locations. Unlike the
        others, it tells a smeared image from a sharp one.
    """

    hit_rate: float
    false_rate: float
    a_prime: float
    correlation: float
    aggregate: float
    precision: float


def score_sources(stc: Estimate, truth: Estimate, forward: mne.Forward) -> Recovery:
    """Score an estimate of point sources by hits, false alarms and time courses.

    A location is active if it has 1% of the peak power and is among the strongest tenth. For
    distances, see :mod:`mne.simulation.metrics`.

    Parameters
    ----------
    stc : SourceEstimate
        The estimate, on some or all of the forward model's locations. It must be signed or a
        vector estimate, for its time courses to count.
    truth : SourceEstimate
        The true currents at the same times, such as ``simulation.stc``.
    forward : Forward
        The forward model.

    Returns
    -------
    recovery : Recovery
        The measures.
    """
    sources = make_sources(forward, "auto")
    power, true_power = (
        np.sum(magnitudes(n, e) ** 2, 1) for n, e in (("stc", stc), ("truth", truth))
    )
    if stc.data.shape[-1] != truth.data.shape[-1] or not true_power.any():
        raise ValueError("The truth must have the estimate's samples, and not be all zeros.")
    places = _locations(stc, sources)
    true = np.flatnonzero(true_power)
    centres = sources.positions[_locations(truth, sources)[true]]
    distances = np.linalg.norm(sources.positions - centres[:, None], axis=-1)
    zones = np.argsort(distances, axis=1)[:, :NEAREST]
    active = np.argsort(-power)[: int(MOST_SHARE * len(sources.positions))]
    active = active[(power[active] >= LEAST_POWER * power.max()) & (power[active] > 0)]
    correlations = [
        _correlation(stc.data[hits[0]], truth.data[source])
        for source, zone in zip(true, zones, strict=True)
        if len(hits := active[np.isin(places[active], zone)])
    ]
    near = np.isin(places, zones)
    hit_rate = len(correlations) / len(true)
    correlation = float(np.mean(correlations or 0))
    false_rate = int(np.sum(~near[active])) / max(len(sources.positions) - len(np.unique(zones)), 1)
    a_prime = (hit_rate - false_rate + 1) / 2
    aggregate = (a_prime + hit_rate * correlation) / 2
    precision = power @ near / (power.sum() or 1)
    return Recovery(hit_rate, false_rate, a_prime, correlation, aggregate, float(precision))


def geodesic_distance(
    first: mne.Covariance | ArrayLike, second: mne.Covariance | ArrayLike
) -> float:
    """Measure how far apart two covariances are, whatever the units of their channels.

    It is the root of the sum of the squared logarithms of their generalised eigenvalues, and the
    same for their inverses. Dimensions that either lacks, as after a projection, do not count.

    Parameters
    ----------
    first, second : Covariance | array-like, shape (n, n)
        The covariances. Of MNE's, the channels that both have are used.

    Returns
    -------
    distance : float
        0 for equal covariances.
    """
    pair = [first, second]
    if isinstance(first, mne.Covariance) and isinstance(second, mne.Covariance):
        names = [name for name in first.ch_names if name in second.ch_names]
        if not names:
            raise ValueError("The covariances have no channel in common.")
        pair = [covariance_matrix(each, names) for each in (first, second)]
    size = len(check_matrix("first", pair[0]))
    a, b = (
        check_covariance(n, each, size) for n, each in zip(("first", "second"), pair, strict=True)
    )
    for _ in range(2):  # keep what the one has, then what the other has
        scale = 1 / np.sqrt(np.where(np.diag(a) > 0, np.diag(a), np.inf))
        values, vectors = linalg.eigh(a * scale * scale[:, None])
        basis = scale[:, None] * vectors[:, values > 1e-9 * values[-1]]
        a, b = basis.T @ b @ basis, basis.T @ a @ basis
    return float(np.linalg.norm(np.log(linalg.eigvalsh(a, b))))


def _locations(stc: Estimate, sources: Sources) -> Array:
    """Each row's place among the sources."""
    pairs = list(zip(stc.vertices, sources.vertices, strict=False))
    if len(stc.vertices) != len(sources.vertices) or not all(np.isin(*p).all() for p in pairs):
        raise ValueError("The estimate and the truth must lie on the forward model's vertices.")
    return np.flatnonzero(np.concatenate([np.isin(known, used) for used, known in pairs]))


def _correlation(*currents: Array) -> float:
    """That of the main directions of two currents, without its sign."""
    ours, theirs = (np.linalg.svd(np.atleast_2d(x), full_matrices=False)[2][0] for x in currents)
    return float(abs(np.corrcoef(ours, theirs)[0, 1])) if np.ptp(ours) * np.ptp(theirs) else 0.0
