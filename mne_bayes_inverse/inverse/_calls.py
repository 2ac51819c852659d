"""What every pair of ``make_x`` and ``apply_x`` shares."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import mne

from .._data.recording import check_recording
from .._data.sources import make_sources
from ._fit import Estimates, Fit, check_request

Verbose = bool | str | int | None
Label: TypeAlias = mne.Label | mne.BiHemiLabel | None


def take(options: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """Remove and return the options that a function takes."""
    names = inspect.signature(function).parameters
    return {name: options.pop(name) for name in names if name in options}


def make_and_apply(make: Callable[..., Fit], **options: Any) -> Estimates:
    """Fit, and apply the fit to the same data."""
    fitting = take(options, make)
    inst = fitting["inst"]
    # What is left is for apply. If it cannot be met, say so before the fit starts.
    check_recording(inst)
    check_request(inst, make_sources(fitting["forward"], fitting["loose"]), **options)
    return make(**fitting).apply(inst, **options, verbose=fitting["verbose"])
