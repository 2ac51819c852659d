"""The fields of the eyes: a current dipole in each, in a homogeneous medium."""

import mne
import numpy as np

from .._utils.types import Array
from .recording import rows_of
from .sensors import Sensors

CENTRE = np.array([0.032, -0.022, -0.015])  # m, of the right eye from the nasion
SPREAD = 0.008  # m, by which the dipole may lie elsewhere
APART = 0.3  # the size of what the eyes do differently, over what they do alike
BASELINE = 0.016  # m, of a planar gradiometer


def eye_fields(forward: mne.Forward, sensors: Sensors) -> Array | None:
    """Patterns whose covariance is the eyes', as the solvers see them. None if it is unknown."""
    rows = rows_of(sensors.names, forward["sol"]["row_names"])
    locs = np.array([forward["info"]["chs"][row]["loc"] for row in rows])
    types = np.array(sensors.info.get_channel_types())
    # Head coordinates put the nasion on the y axis, a little in front of the brain.
    nasion = np.array([0, np.clip(forward["source_rr"][:, 1].max() + 0.012, 0.09, 0.12), 0])
    right = nasion + CENTRE + SPREAD * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)]
    eyes = np.array([right, right * [-1, 1, 1]])
    eeg = types == "eeg"
    parts = []
    for kind in (eeg, ~eeg):
        if not kind.any() or not np.all(np.linalg.norm(locs[kind, :3], axis=1) > 0):
            continue
        fields = np.zeros((len(types), *eyes.shape))
        if kind is eeg:
            fields[kind] = _inverse_square(locs[kind, :3], eyes)
        else:
            fields[kind] = _flux(locs[kind], types[kind], forward["info"]["dev_head_t"], eyes)
        both = np.c_[fields[:, 0] + fields[:, 1], APART * (fields[:, 0] - fields[:, 1])]
        seen = sensors.operator @ both.reshape(len(types), -1)
        parts.append(seen * np.sqrt(kind.sum()) / np.linalg.norm(seen))
    return np.hstack(parts) if parts and all(np.isfinite(p).all() for p in parts) else None


def _inverse_square(points: Array, eyes: Array) -> Array:
    steps = points[:, None, None] - eyes
    return steps / np.linalg.norm(steps, axis=-1, keepdims=True) ** 3


def _flux(locs: Array, types: Array, to_head: mne.Transform | None, eyes: Array) -> Array:
    """The primary magnetic field along each coil's normal, or its slope across a planar coil."""
    matrix = np.eye(4) if to_head is None else to_head["trans"]
    centres = mne.transforms.apply_trans(matrix, locs[:, :3])
    along, normals = (locs[:, part] @ matrix[:3, :3].T for part in (slice(3, 6), slice(9, 12)))

    def at(points: Array) -> Array:
        return np.cross(_inverse_square(points, eyes), normals[:, None, None])

    slopes = (at(centres + BASELINE / 2 * along) - at(centres - BASELINE / 2 * along)) / BASELINE
    return np.where((types == "grad")[:, None, None, None], slopes, at(centres))
