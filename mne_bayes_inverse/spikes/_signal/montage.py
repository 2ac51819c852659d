"""The channels to search, and their reference, from types and from names as clinics write them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any, Literal

import mne
import numpy as np
from scipy.linalg import block_diag

from ..._data.names import bare_name, find_rows, role, shafts
from ..._data.recording import Continuous, picked_names
from ..._data.units import ELECTRIC, without_outliers
from ..._template.electrodes import is_scalp_eeg
from ..._template.sites import scalp_sites
from ..._utils.log import listing, logger
from ..._utils.types import Array, Sparse

Reference = Literal["auto", "average", "bipolar"] | None

BRAIN = (*ELECTRIC, "mag", "grad", "csd")
MOST_CHANNELS = 2_000
FEWEST_TO_AVERAGE = 16  # scalp electrodes, for an average reference
FEWEST_SCALP_PAIRS = 2
LONGITUDINAL = (
    "FP1 F7 T7 P7 O1",
    "FP2 F8 T8 P8 O2",
    "FP1 F3 C3 P3 O1",
    "FP2 F4 C4 P4 O2",
    "FZ CZ PZ",
    "FT9 TP9",
    "FT10 TP10",
)


@dataclass(frozen=True, eq=False)
class Montage:
    """`matrix` turns the channels `inputs` into the searched `names`, then ECG and EOG."""

    inputs: list[str]
    names: list[str]
    ecg_eog_types: list[str]  # "ecg" or "eog"
    matrix: Sparse | Array | None
    reference: str | None  # "auto" has become "scalp" or None
    on_scalp: bool  # or further away, so that every true event has a field

    @property
    def contacts(self) -> list[str]:
        """The inputs that are neither ECG nor EOG."""
        return self.inputs[: len(self.inputs) - len(self.ecg_eog_types)]

    def conform(self, names: list[str]) -> Montage:
        """Give these channels in this order, with zeros for those that are missing."""
        if names == self.names:
            return self
        rows = np.eye(len(self.inputs), dtype=np.float32)
        rows = rows if self.matrix is None else self.matrix @ rows
        found = find_rows(names, self.names)
        matrix = [*(rows[found] * (found >= 0)[:, None]), *rows[len(self.names) :]]
        return replace(self, names=names, matrix=_compact(np.array(matrix)))


def make_montage(inst: Continuous, picks: Any, reference: str | None) -> Montage:
    """Choose the good brain channels among `picks`, and the ECG and EOG that show artifacts."""
    info = inst.info
    types = dict(zip(info["ch_names"], info.get_channel_types(), strict=True))
    roles = {name: role(name, kind) for name, kind in types.items() if name not in info["bads"]}
    names = [name for name in roles if roles[name] in BRAIN]
    if picks is not None:
        names = _picked(info, picks, names)
    if not names:
        raise ValueError(
            "There is no good EEG, sEEG, ECoG, DBS or MEG channel to search among "
            f"{listing(types)}. Set the channel types, or name channels in picks."
        )
    if len(names) > MOST_CHANNELS:
        raise ValueError(f"The limit is {MOST_CHANNELS} channels, but there are {len(names)}.")
    names = without_outliers(inst, names)
    if misnamed := [name for name in roles if types[name] in BRAIN and roles[name] not in BRAIN]:
        logger.info(f"By their names, these are not brain channels: {listing(misnamed)}")
    ecg_eog = [name for name in roles if roles[name] in ("ecg", "eog") and name not in names]
    eeg = [name for name in names if types[name] == "eeg"]
    is_scalp = bool(eeg) and is_scalp_eeg(info, eeg)
    if reference == "auto":
        reference = "scalp" if is_scalp and len(eeg) >= FEWEST_TO_AVERAGE else None
    outside = len(eeg) * is_scalp + sum(types[name] in ("mag", "grad") for name in names)
    on_scalp = outside == len(names) >= FEWEST_TO_AVERAGE
    searched, matrix = _rereference(names, np.array([types[name] for name in names]), reference)
    inputs = names + ecg_eog
    matrix = _with_projectors(block_diag(matrix, np.eye(len(ecg_eog))), info, inputs)
    return Montage(
        inputs, searched, [roles[n] for n in ecg_eog], _compact(matrix), reference, on_scalp
    )


def _rereference(names: list[str], types: Array, reference: str | None) -> tuple[list[str], Array]:
    matrix = np.eye(len(names))
    for kind in {"scalp": ("eeg",), "average": ELECTRIC}.get(reference or "", ()):
        if len(rows := np.flatnonzero(types == kind)) > 1:
            matrix[np.ix_(rows, rows)] -= 1 / len(rows)
    if reference != "bipolar":
        return names, matrix
    electric = np.isin(types, ELECTRIC)
    row = dict(zip(names, matrix, strict=True))
    if not (pairs := bipolar_pairs(list(compress(names, electric)))):
        raise ValueError(f"No two of {listing(names)} are neighbouring contacts by name.")
    paired = {name for pair in pairs for name in pair}
    if single := [name for name in compress(names, electric) if name not in paired]:
        logger.info(f"Leaving out contacts without a neighbour: {listing(single)}")
    return (
        [*(f"{bare_name(a)}-{bare_name(b)}" for a, b in pairs), *compress(names, ~electric)],
        np.vstack([*(row[a] - row[b] for a, b in pairs), matrix[~electric]]),
    )


def bipolar_pairs(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pair each contact with the next on its electrode, and scalp sites from front to back.

    Parameters
    ----------
    names : list of str
        Contact names, such as ``"LAH1"``, ``"LAH 01"``, ``"A'1"`` or ``"POL LA1-Ref"``, in any
        order. No pair spans a gap in the numbering. Sites of the 10-20 system make the longitudinal
        montage ("double banana").

    Returns
    -------
    pairs : list of tuple
        The anode and cathode of each pair, as :func:`mne.set_bipolar_reference` takes them.
    """
    sites = scalp_sites(list(names))
    by_site = {site: name for name, site in sites.items()}
    chains = ([by_site.get(site) for site in chain.split()] for chain in LONGITUDINAL)
    on_scalp = [pair for chain in chains for pair in pairwise(filter(None, chain))]
    if len(on_scalp) < FEWEST_SCALP_PAIRS:
        sites, on_scalp = {}, []
    others = [name for name in names if name not in sites and not (sites and _is_ear(name))]
    return on_scalp + [
        (contacts[number], contacts[number + 1])
        for contacts in shafts(others).values()
        for number in sorted(contacts)
        if number + 1 in contacts
    ]


def _is_ear(name: str) -> bool:
    return bare_name(name).upper().partition("-")[0] in ("A1", "A2")


def _picked(info: mne.Info, picks: Any, brain: list[str]) -> list[str]:
    """Channels that are given by name or index count as they are; those of a type are screened."""
    asked = np.atleast_1d(picks).tolist()
    by_type = all(isinstance(pick, str) and pick not in info["ch_names"] for pick in asked)
    return [name for name in picked_names(info, picks) if name in brain or not by_type]


def _with_projectors(matrix: Array, info: mne.Info, inputs: list[str]) -> Array:
    if all(projector["active"] for projector in info["projs"]):
        return matrix
    used = mne.pick_info(info, mne.pick_channels(info["ch_names"], inputs, ordered=True))
    identity = mne.EvokedArray(np.eye(len(inputs)), used, verbose=False)
    return np.asarray(matrix @ identity.apply_proj(verbose="error").data)


def _compact(matrix: Array) -> Sparse | Array | None:
    if np.array_equal(matrix, np.eye(len(matrix))):
        return None
    single = matrix.astype(np.float32)
    return Sparse(single) if np.count_nonzero(matrix) <= 2 * len(matrix) else single
