"""Maps over the source space, between MNE's labels and estimates and one number per location."""

from collections.abc import Sequence

import mne
import numpy as np
from numpy.typing import ArrayLike

from .._utils.checks import check_type, check_values
from .._utils.types import Array
from .estimate import Estimate, is_estimate
from .mesh import surface_cells
from .sources import Sources

type Labels = mne.Label | mne.BiHemiLabel | Sequence[mne.Label | mne.BiHemiLabel]
type Map = Estimate | Labels | ArrayLike


def as_labels(value: object) -> list[mne.Label | mne.BiHemiLabel] | None:
    """One label or several as a list, and anything else as None."""
    items = list(value) if isinstance(value, list | tuple) else [value]
    is_label = [isinstance(item, mne.Label | mne.BiHemiLabel) for item in items]
    return items if items and all(is_label) else None


def label_numbers(labels: list[mne.Label | mne.BiHemiLabel], sources: Sources) -> Array:
    """For each location, the first of the labels that holds it, or -1."""
    masks = [np.concatenate(sources.in_label(label, allow_empty=True)) for label in labels]
    if not np.any(masks):
        raise ValueError("The labels hold no vertex of the source space.")
    return np.where(np.any(masks, axis=0), np.argmax(masks, axis=0), -1)


def read_map(name: str, value: Map, sources: Sources, missing: float = 0.0) -> Array:
    """A value for each location. Labels are 1, and what a map does not cover is `missing`."""
    if (labels := as_labels(value)) is not None:
        return np.where(label_numbers(labels, sources) >= 0, 1.0, missing)
    if is_estimate(value):
        value = _on_sources(name, value, sources, missing)
    return check_values(name, value, len(sources.positions))


def _on_sources(name: str, stc: Estimate, sources: Sources, missing: float) -> Array:
    if stc.data.shape[1:] != (1,):
        raise ValueError(
            f"{name} must be one map, but its data have shape {stc.data.shape}. "
            "Crop it to one time, or take its mean or magnitude."
        )
    sources.check_subject(name, stc.subject)
    if len(stc.vertices) != len(sources.vertices):
        raise ValueError(
            f"{name} is not on a {sources.kind} source space, as the forward model is."
        )
    parts = []
    rows = np.split(stc.data[:, 0], np.cumsum([len(v) for v in stc.vertices])[:-1])
    for theirs, values, ours in zip(stc.vertices, rows, sources.vertices, strict=True):
        table = np.full(np.r_[theirs, ours].max(initial=0).astype(int) + 1, missing, values.dtype)
        table[theirs] = values
        parts.append(table[ours])
    shared = sum(np.isin(*pair).sum() for pair in zip(stc.vertices, sources.vertices, strict=True))
    if shared < 0.9 * min(len(stc.data), len(sources.positions)):
        raise ValueError(
            f"{name} is on another source space: only {shared} of its {len(stc.data)} vertices are "
            "in the forward model. Morph it first."
        )
    return np.concatenate(parts)


def to_labels(parcels: Array, names: list[str], src: mne.SourceSpaces) -> list[mne.Label]:
    """Each parcel on the cortex, filled to the whole mesh. One in both hemispheres is their sum."""
    check_type("src", src, mne.SourceSpaces, "the forward model's SourceSpaces")
    if src.kind != "surface":
        raise ValueError(f"Labels need a cortical surface, but the sources are {src.kind}.")
    counts = [len(space["vertno"]) for space in src]
    if sum(counts) != len(parcels):
        raise ValueError(f"src has {sum(counts)} sources, not the forward model's {len(parcels)}.")
    filled = [
        np.r_[part, -1][surface_cells(space)]
        for part, space in zip(np.split(parcels, counts[:1]), src, strict=True)
    ]
    labels = []
    for number, name in enumerate(names):
        first, *other = (
            mne.Label(vertices, hemi=hemi, name=f"{name}-{hemi}", subject=src[0]["subject_his_id"])
            for hemi, numbers in zip(("lh", "rh"), filled, strict=True)
            if len(vertices := np.flatnonzero(numbers == number))
        )
        labels.append(sum(other, first))
    return labels
