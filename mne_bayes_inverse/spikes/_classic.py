"""The method of Baud et al. (2018), after the recipe of the spidet package.

NMF of the whole line length, k-means, and histogram thresholds.
"""

import numpy as np

from .._core.line_length import line_lengths
from .._utils.types import Array
from ..solvers import activate
from ._events import Events, Reason, apex, make_events
from ._matched.components import Component
from ._signal.segment import Segment
from ._signal.whitening import White
from ._signal.windows import around

CANDIDATE = 6.0  # the z-score of line length that any event has
COLUMNS = 30_000  # of the line length that are factorised
SHORTEST_EVENT = 0.02  # s above the threshold
BRIDGED = 0.04  # s; shorter gaps are closed
PADDING = 0.04  # s on either side
LEAST_Z_SCORE = 10.0  # the z-score that an event must reach on a channel, or on two of over 50


def sample_lengths(segment: Segment, stride: int) -> Array:
    """The line length at every so many of the segment's own columns."""
    columns = np.arange(-segment.start % stride, len(segment.valid), stride)
    return np.asarray(line_lengths(segment.diffs, columns[segment.owns(columns)])[0])


def codes_for_noise(activations: Array) -> Array:
    """Split the rows in two by their histograms: those of the higher median are noise."""
    from sklearn.cluster import KMeans

    scaled = activations / activations.max(axis=1, keepdims=True).clip(1e-30)
    histograms = np.array([np.histogram(row, 50, (0, 1))[0] for row in scaled]) / scaled.shape[1]
    if len(np.unique(histograms, axis=0)) < 2:
        return np.zeros(len(activations), bool)
    clusters = KMeans(2, n_init=10, random_state=0).fit_predict(histograms)
    return np.asarray(clusters == np.argmax([np.median(scaled[clusters == k]) for k in (0, 1)]))


def histogram_threshold(values: Array) -> float:
    """Where the steepest tangent to the falling flank of the histogram's mode reaches zero."""
    from scipy.ndimage import gaussian_filter1d

    values = values[values > 0]
    if len(values) < 10:
        return float(values.max(initial=0))
    counts, edges = np.histogram(values, 200, (0, 3 * np.quantile(values, 0.9)))
    smooth = gaussian_filter1d(counts.astype(float), 4)
    gradient = np.gradient(smooth)
    steepest = smooth.argmax() + gradient[smooth.argmax() :].argmin()
    return float(edges[1] * (steepest + 0.5 - smooth[steepest] / min(gradient[steepest], -1e-9)))


def threshold_segment(
    segment: Segment, _: White, components: list[Component]
) -> tuple[Events, Array]:
    """Return the segment's stretches above threshold as events, and its activations."""
    activations = np.zeros((len(components), len(segment.valid)), np.float32)
    if components:
        lengths = line_lengths(segment.diffs, np.arange(4, len(segment.valid) - 4))[0]
        bases = np.array([each.basis for each in components], np.float32).T
        activations[:, 4:-4] = activate(bases, lengths * components[0].channel_weights.T)
    runs = [
        (start + activations[label, start:stop].argmax(), label, stop - start)
        for label, each in enumerate(components)
        for start, stop in _runs(activations[label] > each.threshold, segment.rate)
    ]
    columns, labels, durations = np.array(runs, int).reshape(-1, 3).T
    scores = activations[labels, columns]
    z_scores = around(segment.z_scores, columns, 4, 4).max(axis=2)
    # Of the events at one time, the highest of a spike component stays.
    highest = np.zeros(len(segment.valid))
    priority = np.log1p(scores) + 100 * np.array([not c.reasons for c in components])[labels]
    np.maximum.at(highest, columns, priority * (z_scores.max(axis=1) > CANDIDATE))
    kept = np.isin(columns, segment.peaks(highest, 0)) & (priority == highest[columns])
    large = np.sum(z_scores > LEAST_Z_SCORE, axis=1) > (len(segment.z_scores) > 50)
    events = make_events(
        segment,
        apex(segment.diffs, columns, z_scores.argmax(axis=1))[0][kept],
        labels[kept],
        scores[kept],
        np.where(large, Reason.NONE, Reason.TOO_SMALL)[kept],
        durations[kept] + 2 * PADDING * segment.rate,
    )
    return events, segment.binned(activations)


def _runs(above: Array, rate: float) -> Array:
    """The starts and stops of the stretches that are long enough, joined across short gaps."""
    runs = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2)
    edges = runs[runs[:, 1] - runs[:, 0] >= SHORTEST_EVENT * rate].ravel()
    bridged = 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] < BRIDGED * rate) + 1
    return np.delete(edges, np.r_[bridged, bridged + 1]).reshape(-1, 2)
