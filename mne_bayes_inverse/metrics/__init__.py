"""Measures of source estimates."""

from ._maps import cgof, correlation, hamming
from ._recovery import Recovery, geodesic_distance, score_sources
from ._roi import ROI, find_roi

__all__ = [
    "ROI",
    "Recovery",
    "cgof",
    "correlation",
    "find_roi",
    "geodesic_distance",
    "hamming",
    "score_sources",
]
