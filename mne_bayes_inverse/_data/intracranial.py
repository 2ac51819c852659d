"""A forward model for contacts in and on the brain, and its rows for bipolar pairs."""

import mne
import numpy as np
from mne.io.constants import FIFF

from .._utils.checks import check_number, check_type
from .._utils.docstrings import documented
from .._utils.log import listing, warn
from .._utils.memory import check_memory
from .._utils.types import Array, Verbose
from .names import find_rows, split_pair
from .recording import INTRACRANIAL

# MNE saves only the MEG and EEG rows of a model, so contacts go as EEG without an electrode type.
CONTACT = {"kind": FIFF.FIFFV_EEG_CH, "coil_type": FIFF.FIFFV_COIL_NONE}
NEAREST = 0.002  # m; closer to a contact, a source counts as a ball of this radius
FURTHEST = 0.03  # m from the median contact to the nearest source


@documented
def intracranial_forward(
    info: mne.Info,
    trans: mne.Transform | None,
    src: mne.SourceSpaces,
    *,
    conductivity: float = 0.33,
    verbose: Verbose = None,
) -> mne.Forward:
    r"""Make a forward model for sEEG, ECoG and DBS contacts, in an infinite homogeneous medium.

    A dipole :math:`q` gives the potential :math:`q \cdot r / (4 \pi \sigma |r|^3)`. That leaves out
    the skull, which raises the potentials at the brain's surface up to twofold.

    Parameters
    ----------
    info : Info
        The contacts, with their positions in head coordinates, as ``set_montage`` leaves them. The
        model also serves bipolar pairs of them that are named like ``"A1-A2"``.
    trans : Transform | None
        From head to MRI coordinates, as :func:`mne.make_forward_solution` takes it.
    src : SourceSpaces
        Any source space.
    conductivity : float
        In S/m.
    {verbose}

    Returns
    -------
    forward : Forward
        The free-orientation model.
    """
    check_type("info", info, mne.Info, "an Info")
    check_number("conductivity", conductivity, 1e-3)
    with mne.use_log_level(verbose):
        channels = _placed_contacts(info)
    points = np.array([each["loc"][:3] for each in channels])
    # MNE prepares the sources, for one electrode on a sphere that holds them all.
    probe = mne.create_info(1, 1.0, "eeg")
    probe["chs"][0]["loc"][:6] = 0, 0, 1, 0, 0, 0
    sphere = mne.make_sphere_model((0, 0, 0), 1.0, verbose="error")
    forward = mne.make_forward_solution(probe, trans, src, sphere, meg=False, verbose="error")
    check_memory(8 * len(points) * forward["nsource"], "Take fewer sources.")
    steps = points[:, None] - forward["source_rr"]
    distances = np.linalg.norm(steps, axis=-1, keepdims=True)
    if (gap := np.median(distances.min(axis=1))) > FURTHEST:
        raise ValueError(
            f"The contacts lie {1e3 * gap:.0f} mm from the nearest source. Are their positions in "
            "metres and head coordinates, and is trans right?"
        )
    gain = steps / (4 * np.pi * conductivity * distances.clip(NEAREST) ** 3)
    return _with_rows(forward, channels, gain.reshape(len(points), -1))


def is_intracranial(forward: mne.Forward) -> bool:
    """Whether the model is one of contacts."""
    return all(forward["info"]["chs"][0][key] == value for key, value in CONTACT.items())


def with_pairs(forward: mne.Forward, info: mne.Info) -> mne.Forward:
    """The model, with further rows for those intracranial channels that are pairs of its own."""
    known, channels, rows = forward["sol"]["row_names"], [], []
    for name, kind in zip(info["ch_names"], info.get_channel_types(), strict=True):
        pair = kind in INTRACRANIAL and name not in known and split_pair(name)
        if pair and (both := find_rows(pair, known)).min() >= 0:
            channels.append(forward["info"]["chs"][both[0]] | {"ch_name": name})
            rows.append(np.subtract(*forward["sol"]["data"][both]))
    if not rows:
        return forward
    gain = np.vstack([forward["sol"]["data"], rows])
    return _with_rows(forward, [*forward["info"]["chs"], *channels], gain)


def _placed_contacts(info: mne.Info) -> list[dict[str, Array]]:
    kinds = zip(info.copy()["chs"], info.get_channel_types(), strict=True)
    contacts = {ch["ch_name"]: ch for ch, kind in kinds if kind in INTRACRANIAL}
    if pairs := [name for name in contacts if split_pair(name)]:
        raise ValueError(f"{listing(pairs)} are pairs. Pass the info of the single contacts.")
    placed = {name: ch for name, ch in contacts.items() if np.linalg.norm(ch["loc"][:3]) > 0}
    if not placed:
        raise ValueError("No channel of type seeg, ecog or dbs has a position. Set a montage.")
    if lacking := [name for name in contacts if name not in placed]:
        warn(f"Leaving out contacts without a position: {listing(lacking)}.")
    return [channel | CONTACT for channel in placed.values()]


def _with_rows(forward: mne.Forward, channels: list[dict[str, Array]], gain: Array) -> mne.Forward:
    names = [each["ch_name"] for each in channels]
    sensors = {"chs": channels, "ch_names": names, "nchan": len(names), "bads": []}
    out = mne.Forward(forward)
    out["info"] = mne.Info(dict(forward["info"]) | sensors)
    out["sol"] = forward["sol"] | {"data": gain, "nrow": len(names), "row_names": names}
    out.update({"nchan": len(names), "_orig_sol": gain})
    return out
