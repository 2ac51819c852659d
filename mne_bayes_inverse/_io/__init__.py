"""Fits and spike detections in HDF5 files."""

from .files import read_fit, write_fit

__all__ = ["read_fit", "write_fit"]
