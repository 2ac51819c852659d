"""The first pass: a bounded sample of the candidates, and what the background is like."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..._utils.types import Array
from .._candidates import CANDIDATE, LARGE, Candidates, tally
from .._signal.segment import MARGIN, Page, around

BEFORE, AFTER = 28, 44  # slopes kept around each peak
SAMPLE = 1500  # candidates
LAGS = 32  # of the background's autocorrelation
STRONG = 10.0  # the size of a candidate that the background hardly ever reaches


@dataclass(frozen=True, eq=False)
class Sample:
    """Candidates that passed the gates, with their slopes. The lowest `keys` stay in the sample."""

    keys: Array
    channels: Array
    patterns: Array
    isolation: Array
    pointedness: Array
    on_heartbeat: Array
    scales: Array
    slopes: Array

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
    """What one page or a whole recording holds."""

    sample: Sample
    covariance: Array  # between channels, of the background's slopes
    autocorrelation: Array  # (channels, lags)
    counts: Array  # the tally of each channel


def survey_page(page: Page, found: Candidates, seed: int) -> Survey:
    """Sample the page's candidates, the larger ones more surely."""
    kept = page.owns(found.columns) & (found.reasons == 0) & (found.sizes > LARGE)
    weights = (found.sizes[kept].clip(None, 1.5 * STRONG) - CANDIDATE + 1) ** 2
    sample = Sample(
        keys=np.random.default_rng([seed, page.start + MARGIN]).exponential(1 / weights),
        channels=found.channels[kept],
        patterns=found.patterns[kept],
        isolation=found.isolation[kept],
        pointedness=found.pointedness[kept],
        on_heartbeat=found.on_heartbeat[kept],
        scales=np.tile(np.nan_to_num(page.scales, posinf=0), (kept.sum(), 1)),
        slopes=around(page.slopes, found.columns[kept], BEFORE, AFTER),
    )
    return Survey(sample, *_background(page), tally(page, found))


def pool(surveys: Iterable[Survey]) -> Survey:
    """Add up the surveys of the pages."""
    samples: list[Sample] = []
    sums: list[Array] = []
    for each in surveys:
        samples.append(each.sample)
        if sum(len(sample.keys) for sample in samples) > 1.5 * SAMPLE:
            samples = [Sample.join(samples)]
        terms = [each.covariance, each.autocorrelation, each.counts]
        sums = [a + b for a, b in zip(sums, terms, strict=True)] if sums else terms
    return Survey(Sample.join(samples), *sums)


def _background(page: Page) -> tuple[Array, Array]:
    """Sums of products in a quarter of the page. Loud stretches count no more than others."""
    starts = np.arange(MARGIN, len(page.valid) - MARGIN, 8 * LAGS)
    stretches = around(page.slopes, starts, 0, 2 * LAGS - 1)
    power = np.mean(stretches**2, axis=2).max(axis=1)
    stretches = stretches / np.sqrt(power.clip(3))[:, None, None]
    flat = np.moveaxis(stretches, 1, 0)
    products = flat.mT @ flat
    lagged = np.stack([np.trace(products, lag, 1, 2) for lag in range(LAGS)], axis=1)
    flat = flat.reshape(len(flat), -1)
    return (flat @ flat.T).astype(float), lagged.astype(float)
