"""Components: groups of candidates on the same channels, with a waveform and a matched filter."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from ..._utils.types import Array
from ...solvers import unit
from .._events import apex
from .survey import AFTER, BEFORE, LIKELY, Sample, Survey

SHIFT = 6  # samples by which members are moved to align
HALF = 10  # samples on either side of the peak that they are compared on
LEAD, LENGTH = 10, 32  # samples of a matched filter before the peak, and in all
FILTER_RANK = 3  # products of a channel pattern and a time course in a matched filter
MOST_MEMBERS = 100
MERGE_COSINE = 0.8  # the cosine above which two components' waveforms are one
MEMBER_COSINE = 0.6  # between the channels of a candidate and of its basis function
MATCH = 4.7  # deviations of the filtered background, from which an event belongs to a component
RECURRENT = 3.0  # members, at which a component has half its support


@dataclass(eq=False, repr=False)
class Component:
    """Events that recur on the same channels.

    Attributes
    ----------
    is_spike : bool
        Set it to False to reject all its events: the times, tables and plots of the result follow.
    reasons : list of str
        Why the classic method did not take it for a spike; otherwise empty.
    basis : ndarray, shape (n_channels,)
        The basis function: the line length on each channel, of unit length.
    waveform : ndarray, shape (n_channels, n_times)
        The mean of its largest events below 40 Hz, in the units of the data.
    waveform_times : ndarray, shape (n_times,)
        The times of the waveform in s, from its peak.
    activation : ndarray, shape (n_bins,)
        The activation function: its highest value in each eighth of a second.
    threshold : float
        The activation that an event must exceed to belong to it.
    rate : float
        Its events per minute outside ``BAD`` spans, whatever the classification.
    measures : dict
        Of the members that shaped it: their number ``n_strong``, their mean ``probability``, and
        their ``consistency``, the median cosine between one and the sum of the others.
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
    def support(self) -> float:
        """How much a match counts as evidence, from 0 to 1: more with many members."""
        others = max(self.measures["n_strong"] - 1, 0)
        return others / (others + RECURRENT)

    @property
    def probability(self) -> float:
        """The mean probability of its members, on their own evidence."""
        return self.measures.get("probability", float(not self.reasons))

    @property
    def evidence(self) -> dict[str, float]:
        """What it adds to its events' scores. Detectors of release 0.1 lack some measures."""
        measures = {"rhythm": -1.5, "asymmetry": 0.2, "size": 1.0} | self.measures
        return {
            "kin": float(np.log(self.probability + 0.03)),
            "usual": float(np.log(measures["size"])),
            "rhythm": measures["rhythm"],
            "asymmetry": measures["asymmetry"],
        }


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
    """Give each candidate to its basis function, and merge groups of the same waveform."""
    cosines = excess_patterns(sample.patterns) @ bases
    owners = np.where(cosines.max(axis=1) > MEMBER_COSINE, cosines.argmax(axis=1), -1)
    kinds = 2 * owners + (sample.probabilities > LIKELY)
    members = sorted((np.flatnonzero(kinds == k) for k in range(2 * bases.shape[1])), key=len)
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
        measures={"n_strong": 0.0, "consistency": np.nan},
        channel_weights=np.empty(0, np.float32),
        time_weights=np.empty(0, np.float32),
        peak_offset=0.0,
    )


def make_component(group: Group, survey: Survey, rate: float) -> Component:
    """Describe a group, and give it a matched filter."""
    largest = survey.sample.take(group.members[: len(group.diffs)])
    mean = group.diffs.mean(axis=0)
    main = group.basis.argmax()
    peak = apex(mean, np.array([BEFORE - SHIFT]), np.array([main]))[0].item()
    waveform = np.mean(group.diffs * largest.scales[..., None], axis=0, dtype=float).cumsum(axis=1)
    first = BEFORE - SHIFT - LEAD
    template = mean[:, first : first + LENGTH]
    component = plain_component(group.basis, rate)
    component.waveform = waveform - waveform[:, :8].mean(axis=1, keepdims=True)
    component.waveform_times = (np.arange(mean.shape[1]) - peak) / rate
    component.channel_weights, component.time_weights = _matched_filter(
        template, len(group.diffs), survey
    )
    component.peak_offset = peak - first - LEAD
    component.measures = {
        "n_strong": len(group.members),
        "consistency": group.consistency,
        "probability": float(largest.probabilities.mean()),
        "size": float(np.median(survey.sample.sizes[group.members])),
        **_shape(mean[main]),
    }
    component.is_spike, component.threshold = True, MATCH
    return component


def _shape(diffs: Array) -> dict[str, float]:
    """Of a mean waveform: the log of what precedes its peak, and how unlike its two slopes are."""
    centre = BEFORE - SHIFT
    up, down = np.abs(np.sort(diffs[centre - 6 : centre + 8])[[-1, 0]]) + 1e-6
    rhythm = np.abs(diffs[: centre - 9]).max() / max(up, down)
    return {
        "rhythm": float(np.log(rhythm.clip(0.15))),
        "asymmetry": float(1 - min(up, down) / max(up, down)),
    }


def _active(basis: Array) -> Array:
    return np.flatnonzero(basis > 0.15 * basis.max())


def _matched_filter(template: Array, count: int, survey: Survey) -> tuple[Array, Array]:
    """The template over the background's covariance in space and in time, in low rank."""
    energy = np.sum(template**2, axis=1)  # channels with little more than the mean's noise fade
    template = template * (1 - 2 * LENGTH / count / energy.clip(1e-9)).clip(0.05)[:, None]
    patterns, values, courses = np.linalg.svd(template, full_matrices=False)
    weights = np.sum(template**2, axis=1) / survey.autocorrelation[:, 0].clip(1e-9)
    # Whitening magnifies the template's own noise: the more, with many channels and few members.
    spatial = _loaded(survey.covariance, 0.1 + len(template) / count / 15)
    temporal = _loaded(linalg.toeplitz(weights @ survey.autocorrelation), 0.5)
    patterns = np.linalg.solve(spatial, (patterns * values)[:, :FILTER_RANK]).T
    courses = np.linalg.solve(temporal, courses[:FILTER_RANK].T).T
    return patterns.astype(np.float32), courses.astype(np.float32)


def _loaded(covariance: Array, share: float) -> Array:
    size = len(covariance)
    return np.asarray(covariance * size / max(np.trace(covariance), 1e-30) + share * np.eye(size))
