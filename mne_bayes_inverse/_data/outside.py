"""The fields of sources outside the brain: the eyes, and the neck and chest.

Each function returns patterns whose covariance is that of the sources, as the solvers see them, or
None where the sensors' positions are unknown.
"""

from collections.abc import Callable
from itertools import product

import mne
import numpy as np
from mne.io.constants import FIFF

from .._utils.types import Array
from .names import rows_of
from .sensors import Sensors

EYE = np.array([0.032, -0.022, -0.015])  # m, the centre of the right eye from the nasion
SPREAD = 0.008  # m, by which its dipole may lie elsewhere
APART = 0.3  # the size of what the eyes do differently, over what they do alike
BODY = np.array(list(product((-0.07, 0, 0.07), (-0.06, 0.01, 0.08), (-0.08, -0.16, -0.32))))  # m

PLANAR_BASELINE = 0.016  # m
AXIAL_BASELINE = 0.05  # m
AXIAL_COILS = (FIFF.FIFFV_COIL_CTF_GRAD, FIFF.FIFFV_COIL_KIT_GRAD, FIFF.FIFFV_COIL_MAGNES_GRAD)


def eye_fields(forward: mne.Forward, sensors: Sensors) -> Array | None:
    """A current dipole in each eye, in a homogeneous medium."""
    # Head coordinates put the nasion on the y axis, a little in front of the brain.
    nasion = np.array([0, np.clip(forward["source_rr"][:, 1].max() + 0.012, 0.09, 0.12), 0])
    right = nasion + EYE + SPREAD * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3)]
    eyes = np.r_[right, right * [-1, 1, 1]]

    def potential(points: Array) -> Array:
        steps = points[:, None] - eyes
        return steps / np.linalg.norm(steps, axis=-1, keepdims=True) ** 3

    def flux(points: Array, normals: Array) -> Array:
        return np.cross(potential(points), normals[:, None])

    parts = []
    for fields in (_at_electrodes(forward, sensors, potential), _at_coils(forward, sensors, flux)):
        if fields is not None:
            one, other = np.hsplit(fields, 2)
            seen = sensors.operator @ np.c_[one + other, APART * (one - other)]
            parts.append(seen * np.sqrt(fields.any(axis=1).sum()) / np.linalg.norm(seen))
    return _if_finite(np.hstack(parts)) if parts else None


def body_fields(forward: mne.Forward, sensors: Sensors) -> Array | None:
    """Magnetic dipoles below the head, such as the heart, dental work or a stimulator. MEG only."""

    def flux(points: Array, normals: Array) -> Array:
        steps = points[:, None] - BODY
        distances = np.linalg.norm(steps, axis=-1, keepdims=True)
        along = steps @ normals[..., None] / distances**2
        return (3 * along * steps - normals[:, None]) / distances**3

    if (fields := _at_coils(forward, sensors, flux)) is None:
        return None
    seen = sensors.operator @ fields
    return _if_finite(seen / np.linalg.norm(seen, axis=0))


def _if_finite(fields: Array) -> Array | None:
    return fields if np.isfinite(fields).all() else None


def _placed(forward: mne.Forward, sensors: Sensors, kind: int) -> tuple[Array, Array, Array]:
    """The rows, locations and coil types of one kind of channel. None count if one has no place."""
    rows = rows_of(sensors.names, forward["sol"]["row_names"])
    kinds, locs, coils = (
        np.array([forward["info"]["chs"][row][key] for row in rows])
        for key in ("kind", "loc", "coil_type")
    )
    picked = (kinds == kind) & (coils != FIFF.FIFFV_COIL_NONE)  # not contacts within the skull
    picked &= np.all(np.linalg.norm(locs[picked, :3], axis=1) > 0)
    return picked, locs[picked], coils[picked] & 0xFFFF  # above that is the compensation grade


def _at_electrodes(
    forward: mne.Forward, sensors: Sensors, potential: Callable[[Array], Array]
) -> Array | None:
    picked, locs, _ = _placed(forward, sensors, FIFF.FIFFV_EEG_CH)
    return _in_rows(picked, potential(locs[:, :3]))


def _at_coils(
    forward: mne.Forward, sensors: Sensors, flux: Callable[[Array, Array], Array]
) -> Array | None:
    """What each coil measures of a magnetic field, given its component along a normal."""
    picked, locs, coils = _placed(forward, sensors, FIFF.FIFFV_MEG_CH)
    to_head = forward["info"]["dev_head_t"]
    matrix = np.eye(4) if to_head is None else to_head["trans"]
    centres = mne.transforms.apply_trans(matrix, locs[:, :3])
    along, normals = (locs[:, part] @ matrix[:3, :3].T for part in (slice(3, 6), slice(9, 12)))
    half = PLANAR_BASELINE / 2 * along
    fields = flux(centres, normals)
    axial = np.isin(coils, AXIAL_COILS)
    fields[axial] -= flux(centres + AXIAL_BASELINE * normals, normals)[axial]
    planar = np.array(sensors.info.get_channel_types())[picked] == "grad"
    slopes = (flux(centres + half, normals) - flux(centres - half, normals)) / PLANAR_BASELINE
    fields[planar] = slopes[planar]
    return _in_rows(picked, fields)


def _in_rows(picked: Array, fields: Array) -> Array | None:
    if not picked.any():
        return None
    rows = np.zeros((len(picked), fields[0].size))
    rows[picked] = fields.reshape(len(fields), -1)
    return rows
