"""A forward model's gain in the sensor space of a fit. The last one is kept for the next fit."""

from dataclasses import replace

import mne
import numpy as np
from numpy.typing import ArrayLike

from .._utils.checks import check_type
from .._utils.memo import Memo
from .._utils.threads import blocks, thread_map
from .._utils.types import Array
from ..solvers import LeadField
from .intracranial import with_pairs
from .names import rows_of
from .sensors import Sensors
from .sources import Sources
from .subspace import maxwell_filter

_LAST: Memo[LeadField] = Memo()


def lead_field(forward: mne.Forward, sensors: Sensors, sources: Sources) -> LeadField:
    """The gain along the sources' axes, filtered, scaled and projected."""
    matrix = forward["sol"]["data"]
    recipe = _recipe(forward, sensors, sources)
    # The matrix may have been changed in place. Randomly weighted sums of its rows would show it.
    weights = np.random.default_rng(0).standard_normal(matrix.shape[1], np.float32)
    sums = np.einsum("ij,j->i", matrix, weights)  # unlike @, it swaps a file's bytes with no copy
    return _LAST.get(
        [sums, *recipe], lambda: LeadField(_gain(matrix, *recipe), sources.n_orient), matrix
    )


def gain_for(forward: mne.Forward, sensors: Sensors, sources: Sources) -> Array:
    """The gain in a fit's sensor space, of currents along x, y and z unless it is fixed."""
    check_type("forward", forward, mne.Forward, "a Forward")
    places = forward["source_rr"]
    if places.shape != sources.positions.shape or np.abs(places - sources.positions).max() > 1e-4:
        raise ValueError("The forward model has other sources than the one that was fitted.")
    if not mne.forward.is_fixed_orient(forward):
        sources = replace(sources, axes=np.broadcast_to(np.eye(3), (len(places), 3, 3)))
    forward = with_pairs(forward, sensors.info)
    return _gain(forward["sol"]["data"], *_recipe(forward, sensors, sources))


def gain_sample(matrix: Array, rows: Array) -> Array:
    """Some hundred columns, which go by their values so that the grid's order does not matter."""
    order = np.argsort(matrix[rows.min()], kind="stable")
    columns = order[:: 1 + len(order) // 500]
    return _finite(np.array(matrix[np.ix_(rows, columns)], float))


def _recipe(forward: mne.Forward, sensors: Sensors, sources: Sources) -> list[Array]:
    """All that `_gain` needs beside the matrix."""
    frames = np.reshape(forward["source_nn"], (len(sources.axes), -1, 3))  # of the matrix's columns
    maxwell = maxwell_filter(sensors.info, sensors.names)
    factors: list[ArrayLike] = [sources.axes @ frames.mT, [] if maxwell is None else maxwell]
    factors += [sensors.scale, sensors.lacking]
    rows = rows_of(sensors.names, forward["sol"]["row_names"])
    return [rows, *(np.asarray(each, np.float32) for each in factors)]


def _gain(
    matrix: Array, rows: Array, rotations: Array, maxwell: Array, scale: Array, lacking: Array
) -> Array:
    """The picked rows, in single precision, with each location's columns rotated."""
    n, n_orient, width = rotations.shape
    m = len(rows)
    gain = np.empty((n, n_orient, m), np.float32)

    def fill(part: slice) -> None:
        block = np.take(matrix.T[width * part.start : width * part.stop], rows, axis=1)
        block = _finite(block.astype(np.float32, copy=False)).reshape(-1, width, m)
        columns = np.matmul(rotations[part], block, out=gain[part]).reshape(-1, m)
        if maxwell.size:
            columns[:] = columns @ maxwell.T
        columns *= scale
        if lacking.size:
            columns -= (columns @ lacking) @ lacking.T

    thread_map(fill, blocks(n, 256))
    return gain.reshape(-1, m).T


def _finite(gain: Array) -> Array:
    if not np.isfinite(gain.sum()):
        raise ValueError(
            "The forward model holds NaN or infinite values. Do all channels have a position, "
            "and do all sources lie inside the skull?"
        )
    return gain
