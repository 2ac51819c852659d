"""Components: groups of candidates on the same channels, with a waveform and a classification."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from ..._utils.types import Array
from ...solvers import unit
from .._events import apex
from .survey import AFTER, BEFORE, STRONG, Sample, Survey

SHIFT = 6  # samples by which members are moved to align
HALF = 10  # samples on either side of the peak that they are compared on
LEAD, LENGTH = 10, 32  # samples of a matched filter before the peak, and in all
FILTER_RANK = 3  # products of a channel pattern and a time course in a matched filter
MOST_MEMBERS = 100
MERGE_COSINE = 0.8  # the cosine above which two components' waveforms are one

# Each measure of a component, the bound that spikes keep to, and what it means if one does not.
LEAST = {
    "n_strong": (3, "too few large events"),
    "consistency": (0.7, "no consistent waveform"),
    "isolation": (3.3, "part of a rhythm or burst"),
    "pointedness": (0.6, "too slow or step-like"),
    "prominence": (9.0, "barely above the background"),
    "steadiness": (0.85, "only on a channel with pops or eye movements"),
    "irregularity": (0.1, "as regular as a heartbeat"),
    "off_heartbeat": (0.4, "follows the ECG"),
}


@dataclass(eq=False, repr=False)
class Component:
    """Events that recur on the same channels.

    Attributes
    ----------
    is_spike : bool
        The classification. Set it to overrule: the times, tables and plots of the result follow.
    reasons : list of str
        Why the detector did not take it for a spike; empty if it did.
    basis : ndarray, shape (n_channels,)
        The basis function: the line length on each channel, of unit length.
    waveform : ndarray, shape (n_channels, n_times)
        The mean of its largest events below 40 Hz, in the units of the data.
    waveform_times : ndarray, shape (n_times,)
        The times of the waveform in s, from its peak.
    activation : ndarray, shape (n_bins,)
        The activation function: its highest value in each eighth of a second.
    threshold : float
        The activation that an event must exceed.
    rate : float
        Its events per minute outside ``BAD`` spans, whatever the classification.
    measures : dict
        The numbers behind the classification, by name; NaN where one does not apply.
    """

    is_spike: bool
    reasons: list[str]
    basis: Array
    waveform: Array
    waveform_times: Array
    activation: Array
    threshold: float
    rate: float
    measures: dict[str, float]
    channel_weights: Array  # (FILTER_RANK, channels) of the filter; one row for the classic method
    time_weights: Array  # (FILTER_RANK, LENGTH)
    peak_offset: float  # from the filter's origin, in samples

    def __repr__(self) -> str:
        return f"<Component | {self.summary}>"

    @property
    def summary(self) -> str:
        """Its rate and classification, in one line."""
        reasons = ", ".join(self.reasons) or "overruled"
        return f"{self.rate:.3g} a minute, {'spike' if self.is_spike else f'no spike: {reasons}'}"

    @property
    def _is_vague(self) -> bool:
        """Whether its events have no waveform in common, be it that of a spike or not."""
        return any(self.measures[name] < LEAST[name][0] for name in ("n_strong", "consistency"))

    def _classify(self, **measures: float) -> None:
        """Take in new measures, and classify the component."""
        self.measures |= {name: float(value) for name, value in measures.items()}
        self.reasons = [why for name, (least, why) in LEAST.items() if self.measures[name] < least]
        self.is_spike = not self.reasons


def excess_patterns(patterns: Array) -> Array:
    """The columns that NMF sees: the line length above the background, at unit length."""
    return unit(np.maximum(patterns - 2.5, 0))


@dataclass(frozen=True, eq=False)
class Group:
    """Members of the sample, aligned on their common waveform."""

    members: Array
    basis: Array
    diffs: Array  # (members, channels, times)
    consistency: float

    def likeness(self, other: Group) -> float:
        """The mean waveforms' highest cosine over small shifts, on the channels of either."""
        on = np.union1d(_active(self.basis), _active(other.basis))
        near = slice(BEFORE - SHIFT - HALF, BEFORE - SHIFT + HALF + 1)
        first, second = (each.diffs[:, on, near].mean(axis=0) for each in (self, other))
        products = first.T @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12)
        return float(max(np.trace(products, shift) for shift in range(-SHIFT, SHIFT + 1)))


def group_candidates(sample: Sample, bases: Array) -> list[Group]:
    """Give each strong candidate to its basis function, and merge groups of the same waveform."""
    cosines = excess_patterns(sample.patterns) @ bases
    strong = (sample.patterns.max(axis=1) > STRONG) & (cosines.max(axis=1) > 0.6)
    owners = np.where(strong, cosines.argmax(axis=1), -1)
    members = sorted((np.flatnonzero(owners == k) for k in range(bases.shape[1])), key=len)
    groups: list[Group] = []
    for rows in (rows for rows in reversed(members) if len(rows) > 1):
        group = align(sample, rows, bases[:, owners[rows[0]]])
        likeness = [group.likeness(other) for other in groups]
        if max(likeness, default=0) > MERGE_COSINE:
            other = groups[index := int(np.argmax(likeness))]
            basis = unit(len(rows) * group.basis + len(other.members) * other.basis)
            groups[index] = align(sample, np.r_[other.members, rows], basis)
        else:
            groups.append(group)
    return groups


def align(sample: Sample, members: Array, basis: Array) -> Group:
    """Shift the largest members to agree, starting from the most typical one."""
    largest = members[np.argsort(-sample.patterns[members] @ basis)[:MOST_MEMBERS]]
    on = _active(basis)
    each = np.arange(len(largest))
    diffs = sample.diffs[largest]
    near = diffs[:, on, BEFORE - HALF - SHIFT : BEFORE + HALF + SHIFT + 1]
    shifted = sliding_window_view(near, 2 * HALF + 1, axis=2).transpose(0, 2, 1, 3)
    shifted = unit(shifted.reshape(len(largest), 2 * SHIFT + 1, -1))
    fits = (shifted @ shifted[:20, SHIFT].T).max(axis=1)
    template = shifted[np.median(fits, axis=0).argmax(), SHIFT]
    for _ in range(3):
        best = (shifted @ template).argmax(axis=1)
        template = shifted[each, best].sum(axis=0)
    consistency = np.median(np.vecdot(shifted[each, best], unit(template - shifted[each, best])))
    aligned = sliding_window_view(diffs, diffs.shape[2] - 2 * SHIFT, axis=2)[each, :, best]
    return Group(np.r_[largest, np.setdiff1d(members, largest)], basis, aligned, float(consistency))


def plain_component(basis: Array, rate: float) -> Component:
    """A component of which only the basis function is known."""
    times = np.arange(SHIFT - BEFORE, AFTER - SHIFT + 1) / rate
    return Component(
        is_spike=False,
        reasons=[],
        basis=basis.astype(float),
        waveform=np.zeros((len(basis), len(times))),
        waveform_times=times,
        activation=np.empty(0, np.float32),
        threshold=np.inf,
        rate=0.0,
        measures=dict.fromkeys(LEAST, np.nan),
        channel_weights=np.empty(0, np.float32),
        time_weights=np.empty(0, np.float32),
        peak_offset=0.0,
    )


def classify_by_matches(component: Component, times: Array, scores: Array, has_ecg: bool) -> None:
    """Complete the classification with what the matched filter found."""
    times = times[scores > component.threshold]
    component._classify(
        prominence=float(np.sort(np.r_[0, 0, 0, scores])[-3]),
        irregularity=np.nan if has_ecg else _irregularity(times),
    )


def _irregularity(times: Array) -> float:
    """How much an interval differs from the next, if the events come at the pace of a heart."""
    intervals = np.diff(times)
    if len(intervals) < 10 or not 0.3 < np.median(intervals) < 1.6:
        return np.nan
    return float(np.quantile(np.abs(np.diff(intervals)), 0.75) / np.median(intervals))


def make_component(group: Group, survey: Survey, usable: Array, rate: float) -> Component:
    """Describe a group, give it a matched filter, and classify it."""
    largest = survey.sample.take(group.members[: len(group.diffs)])
    mean = group.diffs.mean(axis=0)
    main = group.basis.argmax()
    peak = apex(mean, np.array([BEFORE - SHIFT]), np.array([main]))[0].item()
    large, blunt, _ = survey.counts[:, main]
    waveform = np.mean(group.diffs * largest.scales[..., None], axis=0, dtype=float).cumsum(axis=1)
    first = BEFORE - SHIFT - LEAD
    template = mean[:, first : first + LENGTH] * usable[:, None]
    component = plain_component(group.basis, rate)
    component.waveform = waveform - waveform[:, :8].mean(axis=1, keepdims=True)
    component.waveform_times = (np.arange(mean.shape[1]) - peak) / rate
    component.channel_weights, component.time_weights = _matched_filter(
        template, len(group.diffs), survey, usable
    )
    component.peak_offset = peak - first - LEAD
    component._classify(
        n_strong=len(group.members),
        consistency=group.consistency,
        isolation=float(np.median(largest.isolation)),
        pointedness=float(np.median(largest.pointedness)),
        steadiness=1 - blunt / large if group.basis[main] > 0.9 and blunt >= 3 else np.nan,
        off_heartbeat=1 - float(largest.on_heartbeat.mean()),
    )
    return component


def _active(basis: Array) -> Array:
    return np.flatnonzero(basis > 0.15 * basis.max())


def _matched_filter(
    template: Array, count: int, survey: Survey, usable: Array
) -> tuple[Array, Array]:
    """The template over the background's covariance in space and in time, in low rank."""
    energy = np.sum(template**2, axis=1)  # channels with little more than the mean's noise fade
    template = template * (1 - 2 * LENGTH / count / energy.clip(1e-9)).clip(0.05)[:, None]
    patterns, values, courses = np.linalg.svd(template, full_matrices=False)
    weights = np.sum(template**2, axis=1) / survey.autocorrelation[:, 0].clip(1e-9)
    # Whitening magnifies the template's own noise: the more, with many channels and few members.
    spatial = _loaded(survey.covariance * np.outer(usable, usable), 0.1 + len(usable) / count / 15)
    temporal = _loaded(linalg.toeplitz(weights @ survey.autocorrelation), 0.5)
    patterns = np.linalg.solve(spatial, (patterns * values)[:, :FILTER_RANK]).T
    courses = np.linalg.solve(temporal, courses[:FILTER_RANK].T).T
    return patterns.astype(np.float32), courses.astype(np.float32)


def _loaded(covariance: Array, share: float) -> Array:
    size = len(covariance)
    return np.asarray(covariance * size / max(np.trace(covariance), 1e-30) + share * np.eye(size))
