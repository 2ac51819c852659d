"""Measures of source estimates."""

from ._maps import cgof, correlation, hamming
from ._roi import ROI, find_roi

__all__ = ["ROI", "cgof", "correlation", "find_roi", "hamming"]
