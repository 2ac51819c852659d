"""MNE's source estimates, with plot defaults under which a few sources among zeros show."""

import inspect
from collections.abc import Callable
from typing import Any, TypeIs

import mne
import numpy as np

from .._utils.types import Array

type Estimate = (
    mne.SourceEstimate
    | mne.VectorSourceEstimate
    | mne.VolSourceEstimate
    | mne.VolVectorSourceEstimate
    | mne.MixedSourceEstimate
    | mne.MixedVectorSourceEstimate
)

COLOUR_LIMITS = (0.1, 0.3, 1.5)  # of the peak; the very top of the scale is white, like the cortex


def _plot(stc: Estimate, method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call one of MNE's plot methods, with our defaults for whatever the user left open."""
    given = inspect.signature(method).bind(*args, **kwargs).arguments
    is_vector = stc.data.ndim == 3
    peaks = np.nan_to_num(magnitudes("stc", stc).max(axis=0))
    defaults: dict[str, Any] = {}
    if peaks.any():
        defaults["initial_time"] = stc.times[peaks.argmax()] * (
            1e3 if given.get("time_unit") == "ms" else 1
        )
        if given.get("clim", "auto") == "auto":
            signed = not is_vector and (stc.data < 0).any()
            limits = [share * peaks.max() for share in COLOUR_LIMITS]
            given["clim"] = {"kind": "value", "pos_lims" if signed else "lims": limits}
    if isinstance(stc, mne.SourceEstimate | mne.VectorSourceEstimate):
        defaults["smoothing_steps"] = "nearest"  # smoothing would dim a lone source to nothing
        if not {"hemi", "views", "figure"} & given.keys():
            defaults |= {"hemi": "split", "views": ["lateral", "medial"]}
    return method(**defaults | given)


class _Visible:
    def plot(self, *args: Any, **kwargs: Any) -> Any:
        """Plot as MNE does, by default at the peak, scaled to it, and with both hemispheres."""
        return _plot(self, super().plot, args, kwargs)  # type: ignore[misc]


class _Volume(_Visible):
    def plot_3d(self, *args: Any, **kwargs: Any) -> Any:
        """Plot as MNE does, by default at the peak and scaled to it."""
        return _plot(self, super().plot_3d, args, kwargs)  # type: ignore[misc]


class _Vector(_Visible):
    def magnitude(self) -> Estimate:
        """Compute the length of the vectors, as MNE does."""
        return _adopt(super().magnitude())  # type: ignore[misc]

    def project(self, *args: Any, **kwargs: Any) -> tuple[Estimate, Array]:
        """Project the vectors on directions, as MNE does."""
        stc, directions = super().project(*args, **kwargs)  # type: ignore[misc]
        return _adopt(stc), directions


class _Mixed(_Visible):
    def surface(self) -> Estimate:
        """Return the cortical part, as MNE does."""
        return _adopt(super().surface())  # type: ignore[misc]

    def volume(self) -> Estimate:
        """Return the volume part, as MNE does."""
        return _adopt(super().volume())  # type: ignore[misc]


class SourceEstimate(_Visible, mne.SourceEstimate):
    """An :class:`mne.SourceEstimate` whose plots show sparse sources."""


class VectorSourceEstimate(_Vector, mne.VectorSourceEstimate):
    """An :class:`mne.VectorSourceEstimate` whose plots show sparse sources."""


class VolSourceEstimate(_Volume, mne.VolSourceEstimate):
    """An :class:`mne.VolSourceEstimate` whose plots show sparse sources."""


class VolVectorSourceEstimate(_Volume, _Vector, mne.VolVectorSourceEstimate):
    """An :class:`mne.VolVectorSourceEstimate` whose plots show sparse sources."""


class MixedSourceEstimate(_Mixed, mne.MixedSourceEstimate):
    """An :class:`mne.MixedSourceEstimate` whose plots show sparse sources."""


class MixedVectorSourceEstimate(_Mixed, _Vector, mne.MixedVectorSourceEstimate):
    """An :class:`mne.MixedVectorSourceEstimate` whose plots show sparse sources."""


CLASSES = {
    "surface": (SourceEstimate, VectorSourceEstimate),
    "volume": (VolSourceEstimate, VolVectorSourceEstimate),
    "discrete": (VolSourceEstimate, VolVectorSourceEstimate),
    "mixed": (MixedSourceEstimate, MixedVectorSourceEstimate),
}


def _adopt(stc: Estimate) -> Estimate:
    ours = next(cls for pair in CLASSES.values() for cls in pair if issubclass(cls, type(stc)))
    return ours(stc.data, stc.vertices, stc.tmin, stc.tstep, stc.subject)


def make_estimate(
    kind: str, subject: str | None, vertices: list[Array], data: Array, tmin: float, tstep: float
) -> Estimate:
    """Wrap data, (sources, times) or (sources, 3, times), in the class for this kind of space."""
    return CLASSES[kind][data.ndim == 3](data, vertices, tmin, tstep, subject)


def is_estimate(value: object) -> TypeIs[Estimate]:
    """Whether this is any of MNE's source estimates."""
    return isinstance(value, Estimate.__value__)  # type: ignore[attr-defined,unused-ignore]


def magnitudes(name: str, stc: Estimate) -> Array:
    """The size of each source's current at each time."""
    if not is_estimate(stc):
        raise TypeError(f"{name} must be a source estimate, got {type(stc).__name__}.")
    return np.linalg.norm(stc.data, axis=1) if stc.data.ndim == 3 else np.abs(stc.data)
