"""The first pass: a bounded sample of the candidates, and what the background is like."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..._utils.types import Array
from .._candidates import find_candidates
from .._score import score
from .._signal.segment import MARGIN, Segment
from .._signal.whitening import White
from .._signal.windows import around

BEFORE, AFTER = 28, 44  # samples kept around each peak
SAMPLE = 1500  # candidates
LAGS = 32  # of the background's autocorrelation
LIKELY = 0.03  # the probability from which a candidate may shape a component
LARGE = 8.0  # the z-score from which an unlikely one does, so that artifacts get their own


@dataclass(frozen=True, eq=False)
class Sample:
    """Likely spikes and large artifacts, with their waveforms. The lowest `keys` stay."""

    keys: Array
    probabilities: Array
    sizes: Array  # whitened
    patterns: Array
    scales: Array
    diffs: Array

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Pool samples into one of bounded size."""
        last = np.sort(np.concatenate([part.keys for part in parts]))[:SAMPLE].max(initial=0)
        parts = [
            part.take(part.keys <= last) if np.any(part.keys > last) else part for part in parts
        ]
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )

    def take(self, rows: Array) -> Self:
        """Some of the candidates."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Survey:
    """What one segment or a whole recording holds."""

    sample: Sample
    covariance: Array  # between channels, of the background's first differences
    autocorrelation: Array  # (channels, lags)


def survey_segment(segment: Segment, white: White, gates: list[str], seed: int) -> Survey:
    """Sample the segment's candidates, the likelier ones more surely."""
    found = find_candidates(segment, white)
    probabilities = score(found.evidence, gates)[0]
    kept = (probabilities > LIKELY) | (found.patterns.max(axis=1) > LARGE)
    return survey_of(
        segment, white, found.columns[kept], found.patterns[kept], probabilities[kept], seed
    )


def survey_of(
    segment: Segment, white: White, columns: Array, patterns: Array, probabilities: Array, seed: int
) -> Survey:
    """Keep the waveforms of those of these events that are the segment's own."""
    own = segment.owns(columns)
    rng = np.random.default_rng([seed, segment.start + MARGIN])
    sample = Sample(
        keys=rng.exponential(1 / (0.1 + probabilities[own]) ** 2),
        probabilities=probabilities[own],
        sizes=around(white.sizes, columns[own], 3, 3).max(axis=(1, 2)),
        patterns=patterns[own],
        scales=np.tile(np.nan_to_num(segment.scales, posinf=0), (own.sum(), 1)),
        diffs=around(segment.diffs, columns[own], BEFORE, AFTER),
    )
    return Survey(sample, *_background(segment))


def pool(surveys: Iterable[Survey]) -> Survey:
    """Add up the surveys of the segments."""
    samples: list[Sample] = []
    sums: list[Array] = []
    for each in surveys:
        samples.append(each.sample)
        if sum(len(sample.keys) for sample in samples) > 1.5 * SAMPLE:
            samples = [Sample.join(samples)]
        terms = [each.covariance, each.autocorrelation]
        sums = [a + b for a, b in zip(sums, terms, strict=True)] if sums else terms
    return Survey(Sample.join(samples), *sums)


def _background(segment: Segment) -> tuple[Array, Array]:
    """Sums of products in a quarter of the segment. Loud stretches count no more than others."""
    starts = np.arange(MARGIN, len(segment.valid) - MARGIN, 8 * LAGS)
    stretches = around(segment.diffs, starts, 0, 2 * LAGS - 1)
    power = np.mean(stretches**2, axis=2).max(axis=1)
    stretches = stretches / np.sqrt(power.clip(3))[:, None, None]
    flat = np.moveaxis(stretches, 1, 0)
    products = flat.mT @ flat
    lagged = np.stack([np.trace(products, lag, 1, 2) for lag in range(LAGS)], axis=1)
    flat = flat.reshape(len(flat), -1)
    return (flat @ flat.T).astype(float), lagged.astype(float)
