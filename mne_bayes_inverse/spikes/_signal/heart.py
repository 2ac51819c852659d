"""Where and when the heartbeat shows, with or without a channel that is known to be an ECG."""

import numpy as np

from ..._utils.types import Array
from .stream import RATE
from .windows import around, peaks_of

BEAT = 8.0  # the z-score of line length that beats reach on their lead
SLOWEST = 3 * RATE // 2  # samples between beats
REGULAR = 0.1  # how much an interval differs from the next, on a channel that is no known ECG
DOMINANT = 5.0  # times that z-score, which only an ECG itself reaches at every beat
FEWEST = 8  # beats


def find_beats(z_scores: Array, is_ecg: Array) -> tuple[Array, Array]:
    """The columns of the QRS complexes: on an ECG, or on any channel that beats as regularly.

    Also which channels show little else, and so are an ECG under another name.
    """
    count = z_scores.shape[1] // SLOWEST
    if not count:
        return np.empty(0, int), is_ecg
    tops = np.median(z_scores[:, : count * SLOWEST].reshape(-1, count, SLOWEST).max(axis=2), axis=1)
    for rows in (np.flatnonzero(is_ecg), np.flatnonzero(~is_ecg)):
        if len(rows) and tops[lead := rows[tops[rows].argmax()]] > BEAT:
            beats = peaks_of(z_scores[lead], tops[lead] / 2, RATE // 4)
            intervals = np.diff(beats)
            if len(beats) >= FEWEST and (
                is_ecg[lead]
                or np.quantile(np.abs(np.diff(intervals)), 0.75) < REGULAR * np.median(intervals)
            ):
                is_lead = tops > DOMINANT * max(np.median(tops), BEAT)
                return beats, is_lead & ~is_ecg[lead]
    return np.empty(0, int), is_ecg


def heart_patterns(waves: Array, beats: Array) -> Array:
    """Columns whose covariance is that of the mean QRS complex at its peak, less chance."""
    if not len(beats):
        return np.empty((len(waves), 0), np.float32)
    windows = around(waves, beats, 5, 5)
    patterns, sizes, _ = np.linalg.svd(windows.mean(axis=0), full_matrices=False)
    chance = np.linalg.norm((windows[1:-1:2] - windows[2::2]).mean(axis=0), 2) / 2
    return patterns[:, :3] * (sizes[:3] - chance).clip(0)
