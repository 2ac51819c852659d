"""The peaks of a segment that could be spikes, each with the evidence on it."""

from dataclasses import dataclass

import numpy as np

from .._utils.types import Array
from ._events import apex
from ._evidence import evidence
from ._signal.segment import Segment
from ._signal.whitening import White
from ._signal.windows import around

CANDIDATE = 5.0  # the whitened size from which a peak is looked at; the score decides far above it


@dataclass(frozen=True, eq=False)
class Candidates:
    """Those of a segment and its margins. `patterns` are their z-scores on all channels."""

    peaks: Array
    columns: Array
    patterns: Array
    evidence: dict[str, Array]


def find_candidates(segment: Segment, white: White, matches: Array | float = 0.0) -> Candidates:
    """Find the peaks of the whitened signal, or of the components' matches."""
    sizes = white.sizes.max(axis=0)
    tops = segment.peaks(np.maximum(sizes, matches), CANDIDATE)
    tops = tops - 3 + around(sizes, tops, 3, 3).argmax(axis=1)
    tops = tops.clip(0, len(sizes) - 1)
    patterns = around(segment.z_scores, tops, 4, 4).max(axis=2)
    peaks = apex(segment.diffs, tops, patterns.argmax(axis=1))[0]
    columns = np.round(peaks).astype(int).clip(0, len(sizes) - 1)
    return Candidates(peaks, columns, patterns, evidence(segment, white, tops, patterns))
