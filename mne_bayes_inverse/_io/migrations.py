"""The steps from each earlier format version to the next. Each edits a file's tree in place."""

import struct
import tempfile
from pathlib import Path

import mne
from mne.io.constants import FIFF

from .._utils.types import Array
from .codecs import PLAIN, STRINGS, Tree, list_of

MEASURES_1 = (
    "n_strong",
    "consistency",
    "isolation",
    "pointedness",
    "prominence",
    "steadiness",
    "irregularity",
    "off_heartbeat",
)


def _from_version_1(fit: Tree, kind: str) -> None:
    if kind == "spikes":
        _spikes_from_version_1(fit)
    else:
        fit["sensors"]["info"] = _read_fif(fit["sensors"]["info"])
    if kind == "champagne":
        fit["solution"]["significant"] = fit.pop("significant")
    if kind == "hierarchical":
        _name_sparse_parts(fit["solution"]["smoother"])
    if kind == "mem":
        for law in fit["laws"].values():
            _name_sparse_parts(law["factors"])


def _spikes_from_version_1(spikes: Tree) -> None:
    _join_strings(spikes, "ch_names", "loose_contacts", "contacts", "gates")
    _rename(spikes["events"], sizes="z_scores")
    _rename(spikes["timeline"], segment_duration="trial_duration")
    for component in spikes["components"].values():
        _join_strings(component, "reasons")
        _rename(component, patterns="channel_weights", courses="time_weights", offset="peak_offset")
        component["measures"] = dict(zip(MEASURES_1, component["measures"].tolist(), strict=True))


def _read_fif(content: Array) -> mne.Info:
    # MNE refuses CTF's compensation matrices without their reference sensors, which no fit has.
    # It skips their blocks once these are of an unknown kind.
    start = struct.pack(">4i", FIFF.FIFF_BLOCK_START, FIFF.FIFFT_INT, 4, FIFF.FIFFV_NEXT_SEQ)
    compensation = start + struct.pack(">i", FIFF.FIFFB_MNE_CTF_COMP_DATA)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "info.fif"
        path.write_bytes(content.tobytes().replace(compensation, start + struct.pack(">i", -1)))
        return mne.io.read_info(path, verbose="error")


def _name_sparse_parts(matrix: Tree) -> None:
    _rename(matrix, **{"0": "data", "1": "indices", "2": "indptr", "3": "shape"})


def _join_strings(tree: Tree, *names: str) -> None:
    for name in names:
        tree[name] = STRINGS.encode(list_of(PLAIN).decode(tree[name]))


def _rename(tree: Tree, **names: str) -> None:
    for old, new in names.items():
        tree[new] = tree.pop(old)


MIGRATIONS = {1: _from_version_1}
