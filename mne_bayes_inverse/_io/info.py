"""The part of a measurement info that describes the sensors.

Only what is named here is stored, so nothing about the person, the date or the site is.
"""

from typing import Any

import mne
import numpy as np

from .._data.subspace import maxwell_record
from .codecs import STRINGS, Codec, Tree, list_of

# The upper bits of coil_type hold the grade of CTF's compensation.
CHANNEL = ("kind", "coil_type", "coord_frame", "loc", "unit", "unit_mul", "cal", "range")
MAXWELL = ("job", "frame", "origin", "in_order", "out_order", "nchan", "components", "nfree")
SIGNAL = ("sfreq", "highpass", "lowpass", "custom_ref_applied")
AVERAGE_REFERENCE = "Average EEG reference"


def _encode(info: mne.Info) -> Tree:
    maxwell = maxwell_record(info)
    return {
        "ch_names": STRINGS.encode(info["ch_names"]),
        "channels": {key: np.array([ch[key] for ch in info["chs"]]) for key in CHANNEL},
        "projectors": PROJECTORS.encode(_numbered(info["projs"])),
        "device_to_head": info["dev_head_t"] and info["dev_head_t"]["trans"],
        "maxwell": maxwell and {key: maxwell.get(key) for key in MAXWELL},
        **{key: np.asarray(info[key]).item() for key in SIGNAL},
    }


def _decode(tree: Tree) -> mne.Info:
    if isinstance(tree, mne.Info):  # from format version 1
        return tree
    entries = dict(mne.create_info(STRINGS.decode(tree["ch_names"]), tree["sfreq"]))
    for key in CHANNEL:
        for channel, value in zip(entries["chs"], tree["channels"][key], strict=True):
            channel[key] = value if value.ndim else value.item()
    entries |= {key: tree.get(key) for key in SIGNAL}
    entries["projs"] = PROJECTORS.decode(tree["projectors"])
    if "device_to_head" in tree:
        entries["dev_head_t"] = mne.Transform("meg", "head", tree["device_to_head"])
    if "maxwell" in tree:
        record = {"sss_info": tree["maxwell"], "max_st": {}, "sss_ctc": {}, "sss_cal": {}}
        entries["proc_history"] = [{"max_info": record}]
    return mne.Info(entries)


def _numbered(projectors: list[mne.Projection]) -> list[dict[str, Any]]:
    """Number the descriptions, which are free text and often name the file they came from."""
    texts = dict.fromkeys(each["desc"] for each in projectors)
    labels = {text: f"Projector {number}" for number, text in enumerate(texts, 1)}
    labels[AVERAGE_REFERENCE] = AVERAGE_REFERENCE
    return [{**each, "desc": labels[each["desc"]]} for each in projectors]


def _encode_projector(projector: dict[str, Any]) -> Tree:
    return {
        "label": projector["desc"],
        "kind": int(projector["kind"]),
        "active": bool(projector["active"]),
        "ch_names": STRINGS.encode(projector["data"]["col_names"]),
        "vectors": np.asarray(projector["data"]["data"]),
    }


def _decode_projector(tree: Tree) -> mne.Projection:
    n_vectors, n_channels = tree["vectors"].shape
    data = {
        "nrow": n_vectors,
        "ncol": n_channels,
        "row_names": None,
        "col_names": STRINGS.decode(tree["ch_names"]),
        "data": tree["vectors"],
    }
    return mne.Projection(data=data, desc=tree["label"], kind=tree["kind"], active=tree["active"])


PROJECTORS = list_of(Codec(_encode_projector, _decode_projector))
INFO = Codec(_encode, _decode)
