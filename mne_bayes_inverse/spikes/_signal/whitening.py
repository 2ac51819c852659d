"""A segment's signal, whitened over channels by its quiet samples, and how far peaks stand out."""

from dataclasses import dataclass

import numpy as np

from ..._utils.types import Array
from .heart import heart_patterns
from .segment import Segment

SPANS = (3, 7)  # samples from a peak to its two feet: 23 ms for spikes, 55 ms for sharp waves
MIDDLE = 4  # the same for the waves whose covariance is whitened
LOUD = 1.3  # times the lower quartile of the loudness, from which a sample's weight falls
RIDGE = 0.1  # of the mean variance
NOISE = 3.0  # the whitened power on one channel that is no evidence yet


@dataclass(frozen=True, eq=False)
class White:
    """`sizes` has a row for each span: about the peak's height, in deviations of the background."""

    signal: Array
    deviations: Array  # (spans, channels), of the heights in the background
    sizes: Array


def heights(signal: Array, span: int) -> Array:
    """Each sample's height over the mean of those `span` before and after it."""
    out = np.zeros_like(signal)
    inner = out[..., span:-span]
    np.add(signal[..., : -2 * span], signal[..., 2 * span :], out=inner)
    inner *= -0.5
    inner += signal[..., span:-span]
    return out


def whiten(segment: Segment) -> White:
    """Whiten symmetrically, so that a focal event stays on its channels. The heart is noise."""
    signal = segment.diffs.cumsum(axis=1)
    waves = heights(signal, MIDDLE)
    heart = heart_patterns(waves, segment.beats)
    weights = _quiet(segment.z_scores.max(axis=0).clip(0) + 2, segment.valid)
    whitener = _whitener(waves, weights, heart)
    signal = whitener @ signal
    deviations, sizes = zip(
        *(_sizes(heights(signal, span), weights) for span in SPANS), strict=True
    )
    return White(signal, np.array(deviations), np.array(sizes) * segment.valid)


def _quiet(loudness: Array, valid: Array) -> Array:
    """Weights that add up to 1, and leave out what is loud even if that is most of the time."""
    from scipy.ndimage import maximum_filter1d

    loudness = maximum_filter1d(loudness, 17)
    usual = np.quantile(loudness[valid], 0.25) if valid.any() else 1.0
    weights = valid / np.maximum(loudness / (LOUD * usual), 1) ** 6
    return (weights / max(weights.sum(), 1e-30)).astype(np.float32)


def _whitener(waves: Array, weights: Array, heart: Array) -> Array:
    root = waves[:, ::2] * np.sqrt(2 * weights[::2])
    cov = (root @ root.T).astype(float)
    scales = np.sqrt(np.diag(cov))
    scales = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 1e-6)
    ridge = RIDGE + 4 * len(cov) * np.sum(weights**2)  # more with few samples for each channel
    values, vectors = np.linalg.eigh((cov + heart @ heart.T) * scales * scales[:, None])
    return (vectors / np.sqrt(values.clip(0) + ridge) @ vectors.T * scales).astype(np.float32)


def _sizes(waves: Array, weights: Array) -> tuple[Array, Array]:
    power = np.square(waves, out=waves)
    variances = power @ weights
    # A direction that the data lack, such as the common mode, is not blown up again.
    variances = np.maximum(variances, 0.3 * np.median(variances) + 1e-12)
    power /= variances[:, None]
    excess = np.maximum(power, NOISE, out=power).sum(axis=0)
    return np.sqrt(variances), np.sqrt((excess - excess @ weights).clip(0) + NOISE)
