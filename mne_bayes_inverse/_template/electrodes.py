"""Scalp electrodes: telling them from others, placing them, and a forward model without an MRI."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import mne
import numpy as np

from .._data.channels import bare_name
from .._utils.checks import check_type
from .._utils.docstrings import documented
from .._utils.log import listing, logger
from .._utils.types import Array
from .head import Spacing, template_anatomy

OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8", "M1": "TP9", "M2": "TP10"}
FEWEST_ELECTRODES = 8
SCALP_NAME = re.compile(r"(FP|AF|FC|FT|CP|TP|PO|[FCTPOI])(Z|10|[1-9])|[AM][12]")


@documented
def template_forward(
    info: mne.Info, *, spacing: Spacing = "oct6", verbose: bool | str | int | None = None
) -> mne.Forward:
    """Make a forward model for EEG on the average head of :func:`~.simulation.template_head`.

    Expect errors of a centimetre or two from not using the person's own head.

    Parameters
    ----------
    info : Info
        The recording's. If most EEG channels have names of the 10-05 system, such as ``"Fp1"``,
        ``"T3"`` or ``"EEG FP1-REF"``, those get its positions. Otherwise the channels' own
        positions are used. Channels with neither are left out.
    spacing : "oct4" | "oct5" | "oct6" | "all"
        About 500, 2,000, 8,000 or 20,000 sources.
    {verbose}

    Returns
    -------
    forward : Forward
        The model, under the recording's own channel names.
    """
    check_type("info", info, mne.Info, "an Info")
    with mne.use_log_level(verbose):
        positions = electrode_positions(info)
        logger.info(f"Placing {len(positions)} electrodes on the template head")
        anatomy = template_anatomy(spacing)
    with mne.use_log_level("error"):
        numbered = {str(index): each for index, each in enumerate(positions.values())}
        placed = mne.create_info(list(numbered), 1.0, "eeg")
        placed.set_montage(mne.channels.make_dig_montage(numbered, coord_frame="head"))
        points = np.array(list(positions.values()))
        standard = list(_standard().values())
        if np.isin(points, standard).all():  # a standard cap, which other recordings share
            forward = anatomy.cached_forward(
                placed, hashlib.sha256(points.tobytes()).hexdigest()[:16]
            )
        else:
            forward = anatomy.make_forward(placed)
        mne.rename_channels(forward["info"], dict(zip(numbered, positions, strict=True)))
    forward["sol"]["row_names"] = list(positions)
    return forward


@cache
def _standard() -> dict[str, Array]:
    """The positions of the 10-05 system, by names in capitals."""
    montage = mne.channels.make_standard_montage("fsaverage_1005")
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage)
    known = {ch["ch_name"].upper(): ch["loc"][:3] for ch in info["chs"]}
    return known | {old: known[new] for old, new in OLD_NAMES.items()}


def electrode_positions(info: mne.Info) -> dict[str, Array]:
    """Head coordinates for the EEG channels, from their names or else from the info."""
    known = _standard()
    eeg = [info["chs"][pick] for pick in mne.pick_types(info, eeg=True, exclude=[])]
    keys = {ch["ch_name"]: bare_name(ch["ch_name"]).rstrip(".").upper() for ch in eeg}
    named = {name: known[key] for name, key in keys.items() if key in known}
    placed = {name: point for name, point in _placed(eeg).items() if np.linalg.norm(point) < 0.2}
    by_name = len(named) > len(placed) / 2 and _has_midline(keys[name] for name in named)
    positions = named if by_name else placed
    if len(positions) < FEWEST_ELECTRODES:
        raise ValueError(
            f"The template head needs {FEWEST_ELECTRODES} or more EEG channels with positions, "
            "or with standard names that include a midline one. "
            f"The EEG channels are {listing(keys)}. "
            "Set a montage, or bring your own forward model."
        )
    return positions


def is_scalp_eeg(info: mne.Info, names: list[str]) -> bool:
    """Whether these EEG channels lie on the scalp, by their names or by their positions."""
    keys = [bare_name(name).upper() for name in names]
    n_standard = sum(bool(SCALP_NAME.fullmatch(key)) for key in keys)
    by_name = n_standard > 0.7 * len(names) and _has_midline(keys)
    return by_name or set(names) <= set(_placed(info["chs"]))


def copy_positions(forward: mne.Forward, info: mne.Info) -> None:
    """Put the channels of `info` where the forward model has them, for topographic maps."""
    places = {channel["ch_name"]: channel["loc"] for channel in forward["info"]["chs"]}
    for channel in info["chs"]:
        channel["loc"] = places.get(channel["ch_name"], channel["loc"]).copy()


def _has_midline(keys: Iterable[str]) -> bool:
    """Depth contacts and the banks of large caps are called F1 or C2 too, but never Fz or Cz."""
    return any(key.endswith("Z") for key in keys)


def _placed(channels: list[dict[str, Any]]) -> dict[str, Array]:
    """The positions that are set, and far enough from the origin for a scalp."""
    points = {channel["ch_name"]: channel["loc"][:3] for channel in channels}
    return {name: point for name, point in points.items() if np.linalg.norm(point) > 0.03}
