"""From the first pass over a recording to its components."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._utils.types import Array
from ..solvers import Consensus, Factorization
from ._candidates import Candidates, loose_contacts
from ._classic import COLUMNS, codes_for_noise, histogram_threshold, sample_lengths
from ._matched.components import (
    Component,
    align,
    excess_patterns,
    group_candidates,
    make_component,
    plain_component,
)
from ._matched.survey import Survey, pool, survey_segment
from ._scan import Scanner
from ._signal.segment import Segment

Rank = int | Sequence[int]
Factorize = Callable[[Array, Rank], Factorization]
Learned = tuple[list[Component], list[Consensus], Array]

MOST_COMPONENTS = 10  # too many on purpose: empty ones vanish, and duplicates merge
CLASSIC_RANKS = range(2, 6)


def learn_matched(scanner: Scanner, factorize: Factorize, rank: Rank | None, seed: int) -> Learned:
    """Factorise the candidates. Return the components, the consensus and the loose contacts."""
    survey = pool(scanner.scan(partial(survey_segment, seed=seed), "Learning", again=True))
    loose = loose_contacts(survey.counts, scanner.gates)
    sample = survey.sample.take(~loose[survey.sample.channels])
    if not len(sample.keys):
        return [], [], loose
    if rank is None:
        rank = min(MOST_COMPONENTS, len(loose), max(len(sample.keys) // 4, 1))
    factors = factorize(excess_patterns(sample.patterns).T, rank)
    survey = replace(survey, sample=sample)
    groups = group_candidates(sample, factors.basis)
    components = [make_component(group, survey, ~loose, scanner.stream.rate) for group in groups]
    return sorted(components, key=lambda each: not each.is_spike), factors.consensus, loose


def learn_classic(scanner: Scanner, factorize: Factorize, rank: Rank | None, seed: int) -> Learned:
    """Factorise an even sample of the line length, with each channel at unit length."""
    stream = scanner.stream
    columns = []
    visit = partial(_survey_with_lengths, seed=seed, stride=-(-stream.length // COLUMNS))

    def surveys() -> Iterator[Survey]:
        for survey, lengths in scanner.scan(visit, "Learning", again=True):
            columns.append(lengths)
            yield survey

    survey = pool(surveys())
    lengths = np.hstack(columns)
    loose = np.zeros(len(lengths), bool)
    if not lengths.any():
        return [], [], loose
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
    return sorted(components, key=lambda each: not each.is_spike), factors.consensus, loose


def _survey_with_lengths(
    segment: Segment, found: Candidates, seed: int, stride: int
) -> tuple[Survey, Array]:
    return survey_segment(segment, found, seed), sample_lengths(segment, stride)


def _with_waveform(basis: Array, survey: Survey, rate: float) -> Component:
    members = np.flatnonzero(excess_patterns(survey.sample.patterns) @ basis > 0.4)
    if not len(members):
        return plain_component(basis, rate)
    return make_component(align(survey.sample, members, basis), survey, np.ones(len(basis)), rate)
