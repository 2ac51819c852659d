"""An inflated cortex, seen from one side as shaded triangles."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import mne
import numpy as np

from .._utils.types import Array

X, Y, Z = np.eye(3)
# The hemispheres that are shown, and the directions to the right and up.
VIEWS = {
    "left lateral": ((0,), -Y, Z),
    "left medial": ((0,), Y, Z),
    "right medial": ((1,), -Y, Z),
    "right lateral": ((1,), Y, Z),
    "dorsal": ((0, 1), X, Y),
    "ventral": ((0, 1), -X, Y),
    "anterior": ((0, 1), -X, Z),
    "posterior": ((0, 1), X, Z),
}
CELL = 4.0  # mm; what lies three of these behind the front of its cell is hidden


@dataclass(frozen=True, eq=False)
class Cortex:
    """Both hemispheres side by side, in mm. The left one's vertices come first."""

    points: Array
    faces: Array
    in_sulcus: Array
    n_left: int

    @classmethod
    def read(cls, subject_folder: Path) -> Self:
        """Read a FreeSurfer subject's."""
        from nibabel.freesurfer.io import read_morph_data

        surf = subject_folder / "surf"
        (left, left_faces), (right, right_faces) = (
            mne.read_surface(surf / f"{hemi}.inflated", verbose=False) for hemi in ("lh", "rh")
        )
        points = np.r_[left - X * (left[:, 0].max() + 2), right - X * (right[:, 0].min() - 2)]
        curvature = np.concatenate([read_morph_data(surf / f"{h}.curv") for h in ("lh", "rh")])
        return cls(points, np.r_[left_faces, right_faces + len(left)], curvature > 0, len(left))

    @cached_property
    def normals(self) -> Array:
        """The outward normal at each vertex."""
        first, second, third = self.points[self.faces.T]
        normals = np.zeros_like(self.points)
        np.add.at(normals, self.faces, np.cross(second - first, third - first)[:, None])
        return normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)

    def rows(self, vertices: list[Array]) -> Array:
        """The rows of the vertices of both hemispheres."""
        return np.r_[vertices[0], vertices[1] + self.n_left].astype(int)

    def width(self, view: str) -> float:
        """The extent of a view from left to right."""
        return float(np.ptp(self.points[self._shown(view)] @ VIEWS[view][1]))

    def in_sight(self, view: str, least_facing: float = 0.0) -> Array:
        """For each vertex, whether it faces the viewer by this cosine and nothing hides it."""
        frame, shown = _frame(view), self._shown(view)
        points = self.points @ frame.T
        cells = tuple(((points[:, :2] - points[:, :2].min(axis=0)) // CELL).astype(int).T)
        front = np.full([each.max() + 1 for each in cells], -np.inf)
        np.maximum.at(front, cells, np.where(shown, points[:, 2], -np.inf))
        facing = self.normals @ frame[2] > least_facing
        return shown & facing & (points[:, 2] > front[cells] - 3 * CELL)

    def draw(self, axes: Any, view: str, colours: Array, regions: list[Array]) -> None:
        """Draw a colour for each vertex, and the outlines of regions, which are masks."""
        from matplotlib.collections import LineCollection, TriMesh
        from matplotlib.tri import Triangulation

        frame = _frame(view)
        points, facing = self.points @ frame.T, self.normals @ frame[2]
        faces = self.faces[((facing > -0.1) & self._shown(view))[self.faces].any(axis=1)]
        faces = faces[np.argsort(points[faces, 2].sum(axis=1))]
        lit = colours * (0.6 + 0.4 * facing.clip(0))[:, None]
        mesh = TriMesh(
            Triangulation(points[:, 0], points[:, 1], faces), facecolors=lit, rasterized=True
        )
        axes.add_collection(mesh, autolim=False)
        seen = faces[self.in_sight(view)[faces].all(axis=1)] if regions else faces
        for inside in regions:
            lines = list(_outline(points[:, :2], seen, inside))
            axes.add_collection(LineCollection(lines, colors="0.1", linewidths=0.5), autolim=False)
        low, high = (f(points[faces.ravel(), :2], axis=0) for f in (np.min, np.max))
        axes.set(xlim=(low[0] - 1, high[0] + 1), ylim=(low[1] - 1, high[1] + 1), aspect="equal")
        axes.set_axis_off()

    def _shown(self, view: str) -> Array:
        return np.isin(np.arange(len(self.points)) >= self.n_left, VIEWS[view][0])


def _frame(view: str) -> Array:
    _, right, up = VIEWS[view]
    return np.array([right, up, np.cross(right, up)])


def _outline(points: Array, faces: Array, inside: Array) -> Array:
    """A line across each triangle that lies partly inside."""
    faces = faces[np.ptp(inside[faces].astype(int), axis=1) > 0]
    following = np.roll(faces, 1, axis=1)
    middles = (points[faces] + points[following]) / 2
    return middles[inside[faces] != inside[following]].reshape(-1, 2, 2)
