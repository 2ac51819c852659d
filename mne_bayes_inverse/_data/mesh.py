"""A source space as a graph: which sources are neighbours, and how much brain each stands for."""

from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from .._utils.memo import Memo
from .._utils.types import Array, Sparse

CELL = 2.0  # times the usual gap between sources: cortex further from any source belongs to none
GRID = 1.8  # steps of a volume grid, which reach all 26 neighbours


@dataclass(frozen=True, eq=False)
class Mesh:
    """Edge lengths in mm, and each source's cortex in cm², or for a volume its cell in cm³."""

    edges: Sparse
    sizes: Array


_LAST: Memo[Mesh] = Memo()


def make_mesh(src: mne.SourceSpaces) -> Mesh:
    """Join the neighbours within each source space. The last mesh is kept for the next fit."""
    spaces = [space for space in src if len(space["vertno"])]
    keys = {"surf": ("rr", "vertno", "tris")}
    inputs = [space[key] for space in spaces for key in keys.get(space["type"], ("rr", "vertno"))]
    return _LAST.get(inputs, lambda: _mesh(spaces), inputs[0])


def _mesh(spaces: list[dict[str, Any]]) -> Mesh:
    parts = [_surface(space) if space["type"] == "surf" else _volume(space) for space in spaces]
    edges, sizes = zip(*parts, strict=True)
    return Mesh(sparse.csr_array(sparse.block_diag(edges)), np.concatenate(sizes))


def surface_cells(space: dict[str, Any]) -> Array:
    """For each vertex of a surface, the source that is nearest along it, or -1."""
    points = 1e3 * space["rr"]
    used = space["vertno"]
    cells = np.full(len(points) + 1, -1)
    cells[used] = np.arange(len(used))
    if len(used) == len(points):
        return cells[:-1]
    start, end = _sides(space["tris"])
    mesh = sparse.csr_array((_lengths(points, start, end), (start, end)), (len(points),) * 2)
    reach = CELL * _usual_gap(points[used])
    nearest = dijkstra(mesh, indices=used, min_only=True, return_predecessors=True, limit=reach)[2]
    return cells[nearest.clip(-1)]


def _surface(space: dict[str, Any]) -> tuple[Sparse, Array]:
    """Sources are neighbours where their cells touch. It holds for any way of choosing them."""
    points = 1e3 * space["rr"]
    tris = space["tris"]
    cells = surface_cells(space)
    a, b, c = (points.take(corners, axis=0) for corners in tris.T)
    normals = np.cross(b - a, c - a)
    thirds = np.sqrt(np.vecdot(normals, normals)) / 600
    areas = np.bincount(cells[tris].ravel() + 1, thirds.repeat(3), len(space["vertno"]) + 1)[1:]
    start, end = _sides(cells[tris])
    crossing = (start != end) & (start >= 0) & (end >= 0)
    return _edges(points[space["vertno"]], start[crossing], end[crossing]), areas


def _volume(space: dict[str, Any]) -> tuple[Sparse, Array]:
    points = 1e3 * space["rr"][space["vertno"]]
    step = _usual_gap(points)
    pairs = KDTree(points).query_pairs(GRID * step, output_type="ndarray")
    return _edges(points, *pairs.T), np.full(len(points), step**3 / 1e3)


def _sides(tris: Array) -> tuple[Array, Array]:
    return tris.ravel(), np.roll(tris, 1, axis=1).ravel()


def _lengths(points: Array, start: Array, end: Array) -> Array:
    steps = points.take(start, axis=0) - points.take(end, axis=0)
    return np.sqrt(np.vecdot(steps, steps))


def _usual_gap(points: Array) -> float:
    """The median distance to the second nearest other point."""
    if len(points) < 3:
        return 0.0
    return float(np.median(KDTree(points).query(points[:: 1 + len(points) // 200], 3)[0][:, 2]))


def _edges(points: Array, start: Array, end: Array) -> Sparse:
    pairs = (np.r_[start, end], np.r_[end, start])
    edges = sparse.csr_array((np.ones(2 * len(start)), pairs), (len(points),) * 2)
    rows = np.repeat(np.arange(len(points)), np.diff(edges.indptr))
    edges.data = _lengths(points, rows, edges.indices)
    return edges
