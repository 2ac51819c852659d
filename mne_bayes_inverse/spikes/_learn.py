"""From the first pass over a recording to its components."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from .._utils.types import Array
from ..solvers import Consensus, Factorization
from ._classic import COLUMNS, codes_for_noise, histogram_threshold, sample_lengths
from ._matched.components import (
    Component,
    align,
    excess_patterns,
    group_candidates,
    make_component,
    plain_component,
)
from ._matched.survey import Survey, pool, survey_of, survey_segment
from ._review import peaks_near
from ._scan import Scanner
from ._signal.segment import Segment
from ._signal.whitening import White

Rank = int | Sequence[int]
Factorize = Callable[[Array, Rank], Factorization]
Learned = tuple[list[Component], list[Consensus]]

MOST_COMPONENTS = 10  # too many on purpose: empty ones vanish, and duplicates merge
CLASSIC_RANKS = range(2, 6)


def learn_matched(
    scanner: Scanner, factorize: Factorize, rank: Rank | None, gates: list[str], seed: int
) -> Learned:
    """Factorise the likely spikes."""
    survey = pool(
        scanner.scan(partial(survey_segment, gates=gates, seed=seed), "Learning", again=True)
    )
    return _factorised(survey, factorize, rank, scanner.stream.rate)


def learn_marked(scanner: Scanner, factorize: Factorize, times: Array) -> Learned:
    """Factorise the spikes at these times."""
    survey = pool(scanner.scan(partial(_survey_marks, times=times), "Learning", again=False))
    return _factorised(survey, factorize, None, scanner.stream.rate)


def _survey_marks(segment: Segment, white: White, times: Array) -> Survey:
    near = (
        np.abs(times * segment.rate - segment.start - len(segment.valid) / 2)
        < len(segment.valid) / 2
    )
    peaks, patterns = peaks_near(segment, times[near])
    return survey_of(segment, white, np.round(peaks).astype(int), patterns, np.ones(len(peaks)), 0)


def _factorised(survey: Survey, factorize: Factorize, rank: Rank | None, rate: float) -> Learned:
    patterns = excess_patterns(survey.sample.patterns)
    if not patterns.any():
        return [], []
    if rank is None:
        rank = min(MOST_COMPONENTS, patterns.shape[1], max(len(patterns) // 3, 1))
    factors = factorize(patterns.T, rank)
    groups = group_candidates(survey.sample, factors.basis)
    return [make_component(each, survey, rate) for each in groups], factors.consensus


def learn_classic(
    scanner: Scanner, factorize: Factorize, rank: Rank | None, gates: list[str], seed: int
) -> Learned:
    """Factorise an even sample of the line length, with each channel at unit length."""
    stream = scanner.stream
    columns = []
    visit = partial(
        _survey_with_lengths, gates=gates, seed=seed, stride=-(-stream.length // COLUMNS)
    )

    def surveys() -> Iterator[Survey]:
        for survey, lengths in scanner.scan(visit, "Learning", again=True):
            columns.append(lengths)
            yield survey

    survey = pool(surveys())
    lengths = np.hstack(columns)
    if not lengths.any():
        return [], []
    norms = np.linalg.norm(lengths, axis=1)
    weights = np.divide(np.sqrt(lengths.shape[1]), norms, out=np.zeros_like(norms), where=norms > 0)
    ranks = np.minimum(CLASSIC_RANKS, len(lengths)).tolist()
    factors = factorize(lengths * weights[:, None], ranks if rank is None else rank)
    components = []
    noisy = codes_for_noise(factors.activations)
    for basis, values, noise in zip(factors.basis.T, factors.activations, noisy, strict=True):
        component = _with_waveform(basis, survey, stream.rate)
        component.is_spike = not noise
        component.reasons = ["codes for noise"] if noise else []
        component.threshold = histogram_threshold(values)
        component.channel_weights = weights[None]
        components.append(component)
    return sorted(components, key=lambda each: not each.is_spike), factors.consensus


def _survey_with_lengths(
    segment: Segment, white: White, gates: list[str], seed: int, stride: int
) -> tuple[Survey, Array]:
    return survey_segment(segment, white, gates, seed), sample_lengths(segment, stride)


def _with_waveform(basis: Array, survey: Survey, rate: float) -> Component:
    members = np.flatnonzero(excess_patterns(survey.sample.patterns) @ basis > 0.4)
    if not len(members):
        return plain_component(basis, rate)
    return make_component(align(survey.sample, members, basis), survey, rate)
