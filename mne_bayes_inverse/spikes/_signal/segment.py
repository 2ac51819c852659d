"""About a minute of slopes, measured against its own background."""

from dataclasses import dataclass

import numpy as np

from ..._core.line_length import excess, line_lengths
from ..._utils.types import Array
from .stream import BLOCK, RATE, Stream

PAGE = 60 * RATE  # slopes that share a baseline
MARGIN = 6 * BLOCK  # slopes that a page shares with each neighbour
APART = 25  # slopes between two events, 0.2 s
QUANTILE = 0.3  # of the line length: the background, even if discharges fill half the time
STRIDE = 8  # between the line lengths that the quantile is taken from
# For both lengths, roughly: the median over that quantile, and the deviation over the median.
MEDIANS, SPREADS = np.array([1.25, 1.37]), np.array([0.43, 0.56])


@dataclass(frozen=True, eq=False)
class Page:
    """Column j is slope `start + j` of the stream. The margins belong to other pages."""

    start: int
    rate: float
    slopes: Array  # in units of `scales`, about one deviation of the background
    sizes: Array  # the line length over the background's, in deviations
    scales: Array
    valid: Array
    witnesses: list[str]
    witness_sizes: Array

    def owns(self, columns: Array) -> Array:
        """Whether these columns are the page's own, and hold data."""
        inside = (columns >= MARGIN) & (columns < len(self.valid) - MARGIN)
        return np.asarray(inside & self.valid.take(columns, mode="clip"))

    def peaks(self, values: Array, height: float) -> Array:
        """The columns where the values are the highest within APART, margins included."""
        from scipy.ndimage import maximum_filter1d

        highest = (values >= maximum_filter1d(values, 2 * APART - 1)) & (values > height)
        columns = np.flatnonzero(highest & self.valid)
        return columns[np.diff(columns, prepend=-APART) >= APART]  # ties

    def binned(self, values: Array) -> Array:
        """The highest value in each block of the page's own columns."""
        own = (values * self.valid)[:, MARGIN:-MARGIN]
        return np.asarray(np.maximum.reduce([own[:, offset::BLOCK] for offset in range(BLOCK)]))

    def background(self, values: Array) -> Array:
        """The low quantile of each row."""
        return _quantile(values[:, ::STRIDE][:, self.valid[::STRIDE]])


def page_spans(stream: Stream) -> list[tuple[int, int]]:
    """Cut the stream into equal pages."""
    count = max(round(stream.length / PAGE), 1)
    edges = BLOCK * np.linspace(0, -(-stream.length // BLOCK), count + 1).round().astype(int)
    return list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))


def read_page(stream: Stream, span: tuple[int, int]) -> Page:
    """Read the slopes, and scale each channel by its background."""
    slopes, valid = stream.read(span[0] - MARGIN, span[1] + MARGIN)
    lengths = line_lengths(slopes, np.flatnonzero(valid[3:-5:STRIDE]) * STRIDE + 3)
    medians = (_quantile(lengths) * MEDIANS[:, None]).astype(np.float32)
    sizes = excess(slopes, medians, *SPREADS)
    scales = medians[0] / 4
    slopes /= scales[:, None]
    count, witnesses = len(stream.montage.names), stream.montage.witnesses
    searched = slopes[:count], sizes[:count], scales[:count]
    return Page(span[0] - MARGIN, stream.rate, *searched, valid, witnesses, sizes[count:])


def around(
    values: Array, columns: Array, before: int, after: int, rows: Array | None = None
) -> Array:
    """Windows (columns, [rows, ]times) of all rows, or of one row for each column."""
    times = np.clip(columns[:, None] + np.arange(-before, after + 1), 0, values.shape[-1] - 1)
    if rows is not None:
        return np.asarray(values[rows[:, None], times])
    return np.moveaxis(values.take(times, axis=-1), -2, 0)


def _quantile(values: Array) -> Array:
    """Along the last axis, without the zeros of flat stretches. Infinite where few are left."""
    ordered = np.sort(np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], -1))
    count = np.count_nonzero(ordered > 1e-6 * ordered[..., [int(0.95 * values.shape[-1])]], axis=-1)
    index = np.ceil(values.shape[-1] - (1 - QUANTILE) * count).astype(int)
    chosen = np.take_along_axis(ordered, index[..., None], -1)[..., 0]
    return np.where(count >= 8, chosen, np.inf)
