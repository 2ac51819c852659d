"""The solvers as methods of MNE's Evoked, Epochs and Raw."""

from collections.abc import Callable
from typing import Any

import mne


def register(*functions: Callable[..., Any], evoked: bool = True) -> None:
    """Make each function a method, unless someone else owns that name."""
    continuous = [mne.BaseEpochs, mne.io.BaseRaw]
    for cls in [*continuous, mne.Evoked] if evoked else continuous:
        for function in functions:
            present = getattr(cls, function.__name__, function)
            if getattr(present, "__module__", None) == function.__module__:
                setattr(cls, function.__name__, function)
