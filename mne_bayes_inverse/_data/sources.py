"""The source space of a fit: where its currents are and which way they may point."""

from dataclasses import dataclass
from typing import Any, Literal

import mne
import numpy as np
from mne.io.constants import FIFF

from .._utils.checks import check_number, check_option, check_type
from .._utils.threads import blocks, thread_map
from .._utils.types import Array
from .estimate import Estimate, make_estimate

type Loose = float | Literal["auto"] | dict[str, float]
type PickOri = Literal["normal", "max-power", "vector"] | None

KINDS = {"surf": "surface", "vol": "volume", "discrete": "discrete"}
LOOSE = 0.2  # as in MNE
CACHED = 2**15  # vectors


@dataclass(frozen=True, eq=False)
class Sources:
    """Locations in head coordinates. A solver's currents x are the vectors ``axes.T @ x``."""

    kind: str
    subject: str | None
    vertices: list[Array]
    positions: Array  # (n, 3), m
    normals: Array  # (n, 3)
    axes: Array  # (n, n_orient, 3)

    @property
    def n_orient(self) -> int:
        """The number of currents at each location."""
        return int(self.axes.shape[1])

    @property
    def is_template(self) -> bool:
        """Whether the anatomy is an average, and not the person's own."""
        return str(self.subject).startswith("fsaverage")

    @property
    def modes(self) -> Array:
        """The currents of a coherent patch: along the normals, or all in one direction if loose."""
        normals = self.normals[:, :, None]
        if self.n_orient == 1:
            return np.ones((len(normals), 1, 1))
        if self.kind not in ("surface", "mixed"):
            return np.tile(np.eye(3), (len(normals), 1, 1))
        weights = (np.trace(self.axes, axis1=1, axis2=2)[:, None, None] - 1) / 2
        return np.concatenate([normals, np.eye(3) - (1 - weights) * normals * normals.mT], axis=2)

    def to_map(self, values: Array) -> Estimate:
        """A value for each location, or a column of them, as an estimate."""
        data = values.reshape(len(values), -1)
        return make_estimate(self.kind, self.subject, self.vertices, data, 0, 1)

    def check_subject(self, name: str, subject: str | None) -> None:
        """Refuse something that is known to be of another brain."""
        if None not in (subject, self.subject) and subject != self.subject:
            raise ValueError(f"{name} is of {subject!r}, the sources of {self.subject!r}.")

    def check_pick_ori(self, pick_ori: PickOri) -> None:
        """Require an orientation that these sources have."""
        check_option("pick_ori", pick_ori, (None, "normal", "max-power", "vector"))
        if pick_ori == "normal" and self.kind in ("volume", "mixed"):
            raise ValueError(f"pick_ori='normal' needs normals, which a {self.kind} space lacks.")

    def readout(self, locations: Array, pick_ori: PickOri) -> Array:
        """Matrices from the solver's currents to the normal part (1 row) or the vector (3)."""
        vectors = self.axes[locations].mT
        if pick_ori == "normal" or (pick_ori is None and self.n_orient == 1):
            return self.normals[locations, None] @ vectors
        return vectors

    def orient(self, locations: Array, currents: Array, pick_ori: PickOri) -> Array:
        """Currents (locations, n_orient, times) as the values of an estimate."""
        if self.n_orient == 1 and pick_ori != "vector":
            return currents[:, 0]
        readout = self.readout(locations, pick_ori)
        if pick_ori == "vector":
            return np.asarray(readout * currents if self.n_orient == 1 else readout @ currents)
        if readout.shape[1] == 1:
            return (readout @ currents)[:, 0]
        sizes = np.empty((len(currents), currents.shape[2]))

        def fill(part: slice) -> None:  # a few at a time, whose vectors stay in cache
            vectors = readout[part] @ currents[part]
            np.sqrt(np.einsum("lot,lot->lt", vectors, vectors.conj()).real, out=sizes[part])

        thread_map(fill, blocks(len(sizes), 1 + CACHED // (1 + sizes.shape[1])))
        return sizes

    def strongest_readout(self, locations: Array, products: Array) -> Array:
        """Rows (locations, 1, n_orient) from the solver's currents to their part of most power.

        `products` (locations, n_orient, n_orient) are the currents' summed outer products. Each
        orientation points to the side of the normal.
        """
        vectors = self.readout(locations, "vector")
        directions = np.linalg.eigh(vectors @ products @ vectors.mT)[1][..., -1]
        directions[np.vecdot(directions, self.normals[locations]) < 0] *= -1
        return np.asarray(directions[:, None] @ vectors)

    def in_label(
        self, label: mne.Label | mne.BiHemiLabel | None, allow_empty: bool = False
    ) -> list[Array]:
        """For each source space, a mask of its vertices in the label."""
        if label is None:
            return [np.ones(len(vertices), bool) for vertices in self.vertices]
        check_type("label", label, (mne.Label, mne.BiHemiLabel), "a Label or BiHemiLabel")
        if self.kind not in ("surface", "mixed"):
            raise ValueError(f"A label needs a cortical surface, but the sources are {self.kind}.")
        self.check_subject("The label", label.subject)
        masks = [np.zeros(len(vertices), bool) for vertices in self.vertices]
        for part in (label.lh, label.rh) if label.hemi == "both" else (label,):
            side = ("lh", "rh").index(part.hemi)
            masks[side] = np.isin(self.vertices[side], part.vertices)
        if not allow_empty and not any(mask.any() for mask in masks):
            raise ValueError(f"The label {label.name!r} holds no vertex of the source space.")
        return masks


def make_sources(forward: mne.Forward, loose: Loose, surface_default: float = LOOSE) -> Sources:
    """Read the locations of a forward model, and weigh their tangential directions by `loose`.

    On a surface "auto" is `surface_default`, but never fixed on a template, whose folds are
    nobody's.
    """
    check_type("forward", forward, mne.Forward, "a Forward")
    src = forward["src"]
    fixed = mne.forward.is_fixed_orient(forward)
    if forward["coord_frame"] != FIFF.FIFFV_COORD_HEAD:
        raise ValueError("The forward model must be in head coordinates.")
    if str(src[0].get("subject_his_id")).startswith("fsaverage"):
        surface_default = max(surface_default, LOOSE)
    auto = 0.0 if fixed else surface_default if src.kind == "surface" else 1.0
    per_space = [_looseness(loose, KINDS[space["type"]], auto, fixed) for space in src]
    weights = np.sqrt(np.repeat(per_space, [len(space["vertno"]) for space in src]))[:, None, None]
    if forward["surf_ori"] or fixed:
        normals = np.array(forward["source_nn"] if fixed else forward["source_nn"][2::3], float)
    else:
        normals = np.vstack([_normals(space) for space in src])
    axes = normals[:, None]
    if weights.any():
        axes = weights * np.eye(3) + (1 - weights) * axes.mT * axes
    return Sources(
        kind=src.kind,
        subject=src[0].get("subject_his_id"),
        vertices=[np.array(space["vertno"]) for space in src],
        positions=np.array(forward["source_rr"], float),
        normals=normals,
        axes=axes,
    )


def _looseness(loose: Loose, kind: str, auto: float, fixed: bool) -> float:
    if isinstance(loose, dict):
        for key in loose:
            check_option("A key of loose", key, tuple(KINDS.values()))
        if kind not in loose:
            raise ValueError(f"loose needs a value for the forward model's {kind!r} sources.")
        loose = loose[kind]
    if isinstance(loose, str):
        check_option("loose, if a string,", loose, ("auto",))
        return auto
    check_number("loose", loose, 0, 1)
    if fixed and loose > 0:
        raise ValueError(
            f"loose={loose} needs a free-orientation forward model; this one is fixed."
        )
    if kind == "volume" and loose < 1 and not fixed:
        raise ValueError(
            f"Volume sources have no normal, so loose must be 1 for them, got {loose}. "
            "For a mixed source space, use loose=dict(surface=0.2, volume=1)."
        )
    return float(loose)


def _normals(space: dict[str, Any]) -> Array:
    """As in MNE: the mean normal of each source's cortical patch where known, else its own."""
    normals = np.array(space["nn"][space["vertno"]], float)
    if space.get("patch_inds") is not None and len(normals):
        patches = [space["pinfo"][index] for index in space["patch_inds"]]
        starts = np.cumsum([0, *map(len, patches[:-1])])
        normals = np.add.reduceat(space["nn"][np.concatenate(patches)], starts, dtype=float)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
