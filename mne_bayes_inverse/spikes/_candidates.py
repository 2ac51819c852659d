"""Peaks of line length, and the gates that tell a single one from a spike."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._utils.types import Array
from ..solvers import unit
from ._events import Reason, apex
from ._signal.segment import Segment, around

CANDIDATE = 6.0  # deviations of line length
ISOLATED = 2.5  # the least line length, over that of the busier flank
POINTED = 0.5  # the least pointedness
SHARED = 0.4  # the correlation with the peak channel that nearly all reach in a common artifact
FEWEST = 8  # channels, to speak of everywhere
LARGE = 8.0  # the z-score of the candidates that are factorised, and counted for each channel

GATES = {
    "not_isolated": Reason.NOT_ISOLATED,
    "everywhere": Reason.EVERYWHERE,
    "not_pointed": Reason.NOT_POINTED,
    "loose_contact": Reason.LOOSE_CONTACT,
    "eye_movement": Reason.EYE_MOVEMENT,
}


@dataclass(frozen=True, eq=False)
class Candidates:
    """Those of a segment and its margins. `patterns` are their z-scores on all channels."""

    peaks: Array
    columns: Array
    channels: Array
    patterns: Array
    isolation: Array
    pointedness: Array
    on_heartbeat: Array
    reasons: Array
    gates: list[str]

    @property
    def z_scores(self) -> Array:
        """The z-score on the peak channel."""
        return np.asarray(self.patterns.max(axis=1))


def find_candidates(segment: Segment, gates: list[str]) -> Candidates:
    """Find the peaks, and give each the reason of the first gate that it fails."""
    tops = segment.peaks(segment.z_scores.max(axis=0), CANDIDATE)
    patterns = around(segment.z_scores, tops, 4, 4).max(axis=2)
    channels, each = patterns.argmax(axis=1), np.arange(len(tops))
    peaks, signs = apex(segment.diffs, tops, channels)
    columns = np.round(peaks).astype(int).clip(0, len(segment.valid) - 1)
    diffs = around(segment.diffs, columns, 40, 40, channels) * signs[:, None]
    isolation, pointedness = _isolation(diffs), _pointedness(diffs)
    ecg_eog = around(segment.ecg_eog_z_scores, tops, 5, 5).max(axis=2)
    heart, eyes = (
        ecg_eog[:, [kind == wanted for kind in segment.ecg_eog_types]].max(axis=1, initial=0)
        for wanted in ("ecg", "eog")
    )
    failed = {
        "eye_movement": eyes > patterns[each, channels],
        "everywhere": _likeness(segment, columns, channels) > SHARED,
        "not_isolated": isolation < ISOLATED,
        "not_pointed": pointedness < POINTED,
    }
    reasons = np.zeros(len(tops), np.int8)
    for name in reversed(failed):
        reasons[failed[name] & (name in gates)] = GATES[name]
    return Candidates(
        peaks, columns, channels, patterns, isolation, pointedness, heart > 4, reasons, gates
    )


def tally(segment: Segment, found: Candidates) -> Array:
    """Count each channel's large candidates: isolated; also not pointed; also on it alone."""
    large = segment.owns(found.columns) & (found.z_scores > LARGE)
    large &= np.isin(found.reasons, (Reason.NONE, Reason.NOT_POINTED))
    blunt = large & (found.pointedness < POINTED)
    steps = blunt & (np.sum(found.patterns > 0.55 * found.z_scores[:, None], axis=1) == 1)
    kinds = (found.channels[each] for each in (large, blunt, steps))
    return np.array([np.bincount(each, minlength=len(segment.z_scores)) for each in kinds])


def loose_contacts(counts: Array, gates: list[str]) -> Array:
    """Whether each channel pops like an electrode with a bad contact, from its tally."""
    large, _, steps = counts
    return np.asarray((steps >= 3) & (steps > 0.3 * large) & ("loose_contact" in gates))


def _likeness(segment: Segment, columns: Array, channels: Array) -> Array:
    """The correlation with the peak channel that 85% of the live channels reach."""
    live = np.isfinite(segment.scales)
    if live.sum() < FEWEST:
        return np.zeros(len(columns))
    shapes = unit(around(segment.diffs, columns, 5, 6))
    cosines = np.vecdot(shapes, shapes[np.arange(len(columns)), channels, None])[:, live]
    return np.sort(cosines, axis=1)[:, live.sum() * 15 // 100 - 1]


def _isolation(diffs: Array) -> Array:
    """The line length at the peak, over that before it, that after it, and the background's."""
    lengths = np.abs(diffs)
    peak = sliding_window_view(lengths[:, 34:47], 5, axis=1).mean(axis=2).max(axis=1)
    flank = np.maximum(lengths[:, 8:30].mean(axis=1), lengths[:, 56:78].mean(axis=1))
    return np.asarray(peak / flank.clip(0.8))


def _pointedness(diffs: Array) -> Array:
    """1 for a wave that rises and falls equally fast, within 47 ms; 0 for a step.

    It is the mean of the gentler flank's slope over the steeper one's, and of the share of the
    wave's height that both flanks cover in that time.
    """
    rise, fall = diffs[:, 35:41].max(axis=1), -diffs[:, 41:47].min(axis=1)
    wave = diffs.cumsum(axis=1)
    depth = wave[:, [40]] - wave
    near = np.minimum(depth[:, 34:40].max(axis=1), depth[:, 41:47].max(axis=1))
    symmetry = np.minimum(rise, fall) / np.maximum(rise, fall).clip(1e-6)
    return np.asarray((symmetry + near / depth[:, 20:61].max(axis=1).clip(1e-6)) / 2)
