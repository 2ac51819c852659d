"""What speaks for and against an event being a spike, as numbers without a threshold."""

import numpy as np

from .._utils.types import Array
from ..solvers import unit
from ._signal.segment import Segment
from ._signal.stream import BIN
from ._signal.whitening import SPANS, White, heights
from ._signal.windows import around

REACH = 64  # samples on either side of an event that are looked at
FEWEST = 8  # channels, to speak of everywhere


def evidence(segment: Segment, white: White, columns: Array, patterns: Array) -> dict[str, Array]:
    """Measure the events at these columns. `patterns` are their z-scores on all channels."""
    wave, height = _courses(white, columns)
    largest = patterns.max(axis=1).clip(1)
    channels = patterns.argmax(axis=1)
    plain = around(segment.diffs, columns, 5, 6)
    own = plain[np.arange(len(columns)), channels]
    size = white.sizes[:, columns].max(axis=0).clip(1)
    step = 1 - _balance(wave)
    excess = (patterns - 2).clip(0) ** 2
    alone = excess.max(axis=1) / excess.sum(axis=1).clip(1) * (segment.is_live.sum() >= 4)
    slope = 1 - _slopes(own)
    busy = np.median(around(white.sizes[0] ** 2, columns, 32, 32), axis=1) - 0.01 * size**2
    abrupt = segment.largest_steps[channels[:, None], _blocks(segment, columns)].max(axis=1)
    eog = segment.ecg_eog_z_scores[[kind == "eog" for kind in segment.ecg_eog_types]]
    peak = height[:, REACH]
    return {
        "size": np.log(size).clip(None, 4),
        "before": _log(np.abs(height[:, REACH - 30 : REACH - 11]).max(axis=1), peak).clip(-2.5),
        "busy": np.log(busy.clip(3) / 3),
        "step": (step - 0.35).clip(0),
        "slow_wave": _log(_slow(wave[:, REACH + 8 : REACH + 48]), peak).clip(-1.5, 0),
        "abrupt": _log(abrupt, np.abs(own).max(axis=1)).clip(0.2) - 0.2,
        "alone": (alone - 0.5).clip(0) * segment.on_scalp,
        "pop": (alone - 0.5).clip(0) * (slope - 0.3).clip(0),
        "slope": (slope - 0.5).clip(0),
        "narrow": (
            _log(np.abs(heights(wave, 1))[:, REACH - 1 : REACH + 2].max(axis=1), _height(wave, 5))
            + 1.2
        ).clip(0),
        "everywhere": (_likeness(plain, own, segment.is_live) - 0.1).clip(0),
        "eyes": _log(around(eog, columns, 5, 5).max(axis=(1, 2), initial=1), largest).clip(0),
    }


def _courses(white: White, columns: Array) -> tuple[Array, Array]:
    """Each event's signal and heights along its own whitened pattern."""
    windows = around(white.signal, columns, REACH, REACH)
    scales = white.sizes[:, columns].argmax(axis=0)
    each, spans = np.arange(len(columns)), np.take(SPANS, scales)
    feet = windows[each, :, REACH - spans] + windows[each, :, REACH + spans]
    peaks = (windows[..., REACH] - feet / 2) / white.deviations[scales]
    pattern = unit(peaks**3 / (peaks**2 + 4))  # channels near the noise fade
    wave = ((pattern / white.deviations[scales])[:, None] @ windows)[:, 0]
    height = np.array([heights(wave, span) for span in SPANS])[scales, each]
    return wave, height


def _flanks(wave: Array, reach: int) -> tuple[Array, Array]:
    """How far the wave rises to its peak, and falls from it, within so many samples."""
    top = wave[:, REACH - 2 : REACH + 3].max(axis=1)
    before, after = wave[:, REACH - reach : REACH], wave[:, REACH + 1 : REACH + reach + 1]
    return top - before.min(axis=1), top - after.min(axis=1)


def _balance(wave: Array) -> Array:
    """1 for a wave that comes back within 0.1 s, and 0 for a step."""
    rise, fall = _flanks(wave, 12)
    return (np.minimum(rise, fall) / np.maximum(rise, fall).clip(1e-6)).clip(0)


def _slopes(diffs: Array) -> Array:
    """The steepest slope one way, over the steepest the other way if that is steeper."""
    up, down = diffs.max(axis=1), -diffs.min(axis=1)
    return (np.minimum(up, down) / np.maximum(up, down).clip(1e-6)).clip(0)


def _height(wave: Array, reach: int) -> Array:
    return np.ptp(wave[:, REACH - reach : REACH + reach + 1], axis=1)


def _slow(part: Array) -> Array:
    """The range of a stretch, without its fast activity."""
    return np.ptp(part.reshape(len(part), part.shape[1] // 8, 8).mean(axis=2), axis=1)


def _blocks(segment: Segment, columns: Array) -> Array:
    return ((columns[:, None] + [-4, 4]) // BIN).clip(0, segment.largest_steps.shape[1] - 1)


def _likeness(windows: Array, own: Array, is_live: Array) -> Array:
    """The correlation with the peak channel that 85% of the live channels reach."""
    if is_live.sum() < FEWEST:
        return np.zeros(len(own))
    cosines = np.vecdot(unit(windows[:, is_live]), unit(own)[:, None])
    return np.sort(cosines, axis=1)[:, is_live.sum() * 15 // 100 - 1]


def _log(value: Array, reference: Array) -> Array:
    return np.log((value / reference.clip(1e-6)).clip(0.01, 100))
