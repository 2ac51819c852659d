"""Peaks of a row, and windows around columns."""

import numpy as np

from ..._utils.types import Array


def peaks_of(values: Array, height: float, apart: int) -> Array:
    """The columns where the values exceed a height, and are the highest for so many samples."""
    from scipy.ndimage import maximum_filter1d

    columns = np.flatnonzero(
        (values >= maximum_filter1d(values, 2 * apart - 1)) & (values > height)
    )
    return columns[np.diff(columns, prepend=-apart) >= apart]  # ties


def around(
    values: Array, columns: Array, before: int, after: int, rows: Array | None = None
) -> Array:
    """Windows (columns, [rows, ]times) of all rows, or of one row for each column."""
    times = np.clip(columns[:, None] + np.arange(-before, after + 1), 0, values.shape[-1] - 1)
    if rows is not None:
        return np.asarray(values[rows[:, None], times])
    return np.moveaxis(values.take(times, axis=-1), -2, 0)
