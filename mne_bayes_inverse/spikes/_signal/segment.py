"""About a minute of first differences, measured against its own background."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..._core.line_length import excess, line_lengths
from ..._utils.types import Array
from .heart import find_beats
from .stream import BIN, RATE, Stream
from .windows import peaks_of

SEGMENT = 60 * RATE  # samples that share a baseline
MARGIN = 6 * BIN  # samples that a segment shares with each neighbour
APART = 25  # samples between two events, 0.2 s
QUANTILE = 0.3  # of the line length: the background, even if discharges fill half the time
STRIDE = 8  # between the line lengths that the quantile is taken from
# For both lengths, roughly: the median over that quantile, and the deviation over the median.
MEDIANS = np.array([1.25, 1.37])
SPREADS = np.array([0.43, 0.56])


@dataclass(frozen=True, eq=False)
class Segment:
    """Column j is sample `start + j` of the stream. The margins belong to other segments."""

    start: int
    rate: float
    diffs: Array  # in units of `scales`, about one deviation of the background
    z_scores: Array  # robust, of the line length against its background
    scales: Array
    valid: Array
    ecg_eog_types: list[str]
    ecg_eog_z_scores: Array
    largest_steps: Array  # of the unfiltered signal in each block, in the unit of `diffs`
    on_scalp: bool
    beats: Array

    @property
    def is_live(self) -> Array:
        """Which channels are not flat."""
        return np.isfinite(self.scales)

    def owns(self, columns: Array) -> Array:
        """Whether these columns are the segment's own, and hold data."""
        inside = (columns >= MARGIN) & (columns < len(self.valid) - MARGIN)
        return np.asarray(inside & self.valid.take(columns, mode="clip"))

    def peaks(self, values: Array, height: float) -> Array:
        """The columns where the values are the highest within APART, margins included."""
        columns = peaks_of(values, height, APART)
        return columns[self.valid[columns]]

    def binned(self, values: Array) -> Array:
        """The highest value in each block of the segment's own columns."""
        own = (values * self.valid)[:, MARGIN:-MARGIN]
        phases: list[Array] = [own[:, offset::BIN] for offset in range(BIN)]
        return reduce(np.maximum, phases)

    def background(self, values: Array) -> Array:
        """The low quantile of each row."""
        return _quantile(values[:, ::STRIDE][:, self.valid[::STRIDE]])


def segment_spans(stream: Stream) -> list[tuple[int, int]]:
    """Cut the stream into equal segments."""
    count = max(round(stream.length / SEGMENT), 1)
    edges = BIN * np.linspace(0, -(-stream.length // BIN), count + 1).round().astype(int)
    return list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))


def read_segment(stream: Stream, span: tuple[int, int]) -> Segment:
    """Read the first differences, and scale each channel by its background."""
    diffs, valid, steps = stream.read(span[0] - MARGIN, span[1] + MARGIN)
    lengths = line_lengths(diffs, np.flatnonzero(valid[3:-5:STRIDE]) * STRIDE + 3)
    medians = (_quantile(lengths) * MEDIANS[:, None]).astype(np.float32)
    z_scores = excess(diffs, medians, *SPREADS)
    scales = medians[0] / 4
    diffs /= scales[:, None]
    count = len(stream.montage.names)
    ecg_eog = stream.montage.ecg_eog_types
    beats, is_heart = find_beats(
        z_scores * valid, np.array([False] * count + [k == "ecg" for k in ecg_eog])
    )
    for values in (diffs, z_scores):
        values[:count][is_heart[:count]] = 0
    return Segment(
        start=span[0] - MARGIN,
        rate=stream.rate,
        diffs=diffs[:count],
        z_scores=z_scores[:count],
        scales=scales[:count],
        valid=valid,
        ecg_eog_types=ecg_eog,
        ecg_eog_z_scores=z_scores[count:],
        largest_steps=(steps - np.median(steps, axis=1, keepdims=True))[:count]
        / scales[:count, None],
        on_scalp=stream.montage.on_scalp,
        beats=beats,
    )


def _quantile(values: Array) -> Array:
    """Along the last axis, without the zeros of flat stretches. Infinite where few are left."""
    ordered = np.sort(np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], -1))
    count = np.count_nonzero(ordered > 1e-6 * ordered[..., [int(0.95 * values.shape[-1])]], axis=-1)
    index = np.ceil(values.shape[-1] - (1 - QUANTILE) * count).astype(int)
    chosen = np.take_along_axis(ordered, index[..., None], -1)[..., 0]
    return np.where(count >= 8, chosen, np.inf)
