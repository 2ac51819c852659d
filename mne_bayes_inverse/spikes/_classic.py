"""The published method: NMF of the whole line length, k-means, and histogram thresholds."""

import numpy as np

from .._core.line_length import line_lengths
from .._utils.types import Array
from ..solvers._nmf import activate
from ._candidates import CANDIDATE
from ._events import Events, Reason, apex, describe
from ._matched.components import Component
from ._signal.segment import Page, around

COLUMNS = 30_000  # of the line length that are factorised
SHORTEST, BRIDGED, PADDING = 0.02, 0.04, 0.04  # s
LARGE = 10.0  # the size that an event must reach on a channel, or on two of over 50


def sample_lengths(page: Page, stride: int) -> Array:
    """The line length at every so many of the page's own columns."""
    columns = np.arange(-page.start % stride, len(page.valid), stride)
    return np.asarray(line_lengths(page.slopes, columns[page.owns(columns)])[0])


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
    slopes = np.gradient(smooth)
    steepest = smooth.argmax() + slopes[smooth.argmax() :].argmin()
    return float(edges[1] * (steepest + 0.5 - smooth[steepest] / min(slopes[steepest], -1e-9)))


def threshold_page(page: Page, components: list[Component]) -> tuple[Events, Array]:
    """Return the page's stretches above threshold as events, and its activations."""
    activations = np.zeros((len(components), len(page.valid)), np.float32)
    if components:
        lengths = line_lengths(page.slopes, np.arange(4, len(page.valid) - 4))[0]
        bases = np.array([each.basis for each in components], np.float32).T
        activations[:, 4:-4] = activate(bases, lengths * components[0]._patterns.T)
    runs = [
        (start + activations[label, start:stop].argmax(), label, stop - start)
        for label, each in enumerate(components)
        for start, stop in _runs(activations[label] > each.threshold, page.rate)
    ]
    columns, labels, lengths = np.array(runs, int).reshape(-1, 3).T
    scores, sizes = activations[labels, columns], around(page.sizes, columns, 4, 4).max(axis=2)
    # Of the events at one time, the highest of a spike component stays.
    rank = np.zeros(len(page.valid))
    priority = np.log1p(scores) + 100 * np.array([not c.reasons for c in components])[labels]
    np.maximum.at(rank, columns, priority * (sizes.max(axis=1) > CANDIDATE))
    kept = np.isin(columns, page.peaks(rank, 0)) & (priority == rank[columns])
    large = np.sum(sizes > LARGE, axis=1) > (len(page.sizes) > 50)
    events = describe(
        page,
        apex(page.slopes, columns, sizes.argmax(axis=1))[0][kept],
        labels[kept],
        scores[kept],
        np.where(large, Reason.NONE, Reason.TOO_SMALL)[kept],
        lengths[kept] + 2 * PADDING * page.rate,
    )
    return events, page.binned(activations)


def _runs(above: Array, rate: float) -> Array:
    """The starts and stops of the stretches that are long enough, joined across short gaps."""
    runs = np.flatnonzero(np.diff(above, prepend=False, append=False)).reshape(-1, 2)
    edges = runs[runs[:, 1] - runs[:, 0] >= SHORTEST * rate].ravel()
    bridged = 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] < BRIDGED * rate) + 1
    return np.delete(edges, np.r_[bridged, bridged + 1]).reshape(-1, 2)
