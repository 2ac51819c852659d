"""Scalp electrodes: telling them from others, placing them, and a forward model without an MRI."""

import csv
import hashlib
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from .._data.names import find_rows, role
from .._utils.checks import check_type
from .._utils.docstrings import documented
from .._utils.files import PathLike
from .._utils.log import listing, logger, warn
from .._utils.types import Array
from .head import Spacing, template_anatomy
from .placement import fit_to_scalp, head_to_mri
from .sites import derivations, electrode_names, scalp_sites, standard_positions

FEWEST_ELECTRODES = 8


@documented
def template_forward(
    info: mne.Info,
    *,
    montage: mne.channels.DigMontage | PathLike | None = None,
    spacing: Spacing = "oct6",
    verbose: bool | str | int | None = None,
) -> mne.Forward:
    """Make a forward model for EEG on the average head of :func:`~.simulation.template_head`.

    Expect errors of a centimetre or two from not using the person's own head.

    Parameters
    ----------
    info : Info
        The recording's. If most EEG channels have names of the 10-05 system, such as ``"Fp1"``,
        ``"T3"``, ``"EEG FP1-REF"`` or ``"Fp1-Cz"``, those get its positions. Otherwise the
        channels' own positions are shifted and scaled onto the scalp. Channels with neither are
        left out.
    montage : DigMontage | str | path-like | None
        Positions to take instead: a montage, the name of one of MNE's, a table with the columns
        name, x, y and z, or a file for :func:`mne.channels.read_custom_montage` or
        :func:`mne.channels.read_dig_fif`.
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
        positions = electrode_positions(info, montage)
        logger.info(f"Placing {len(positions)} electrodes on the template head")
        anatomy = template_anatomy(spacing)
    with mne.use_log_level("error"):
        numbered = {str(index): each for index, each in enumerate(positions.values())}
        placed = mne.create_info(list(numbered), 1.0, "eeg")
        placed.set_montage(mne.channels.make_dig_montage(numbered, coord_frame="head"))
        points = np.array(list(positions.values()))
        if np.isin(points, list(standard_positions().values())).all():  # other recordings share it
            key = hashlib.sha256(points.tobytes()).hexdigest()[:16]
            forward = anatomy.cached_forward(placed, key)
        else:
            forward = anatomy.make_forward(placed)
        mne.rename_channels(forward["info"], dict(zip(numbered, positions, strict=True)))
    forward["sol"]["row_names"] = list(positions)
    return forward


def electrode_positions(info: mne.Info, montage: Any = None) -> dict[str, Array]:
    """The template's head coordinates of the EEG channels, from their names or their positions."""
    eeg = [info["chs"][pick] for pick in mne.pick_types(info, eeg=True, exclude=[])]
    eeg = [ch for ch in eeg if role(ch["ch_name"], "eeg") == "eeg"]
    names = [ch["ch_name"] for ch in eeg]
    sites = scalp_sites(names)
    if len(pairs := derivations(names)) > len(sites):
        raise ValueError(
            f"These channels are bipolar, or have different references: {listing(pairs)}. "
            "A forward model needs one common reference, so export the recording with one."
        )
    placed = _placed(eeg) if montage is None else _from_montage(names, montage)
    by_name = montage is None and len(sites) > len(placed) / 2
    if len(sites if by_name else placed) < FEWEST_ELECTRODES:
        source = (
            "positions or names of the 10-05 system" if montage is None else "the montage's names"
        )
        raise ValueError(
            f"The template head needs {FEWEST_ELECTRODES} or more EEG channels with {source}. "
            f"The EEG channels are {listing(names)}. Give a montage, or your own forward model."
        )
    if by_name:
        return {name: standard_positions()[site] for name, site in sites.items()}
    fitted = dict(zip(placed, fit_to_scalp(np.array(list(placed.values()))), strict=True))
    if astray := [name for name, point in fitted.items() if np.isnan(point).any()]:
        warn(f"Leaving out electrodes that lie far from the scalp: {listing(astray)}.")
    return {name: point for name, point in fitted.items() if name not in astray}


def is_scalp_eeg(info: mne.Info, names: list[str]) -> bool:
    """Whether these EEG channels lie on the scalp, by their names or by their positions."""
    return len(scalp_sites(names)) > 0.7 * len(names) or set(names) <= set(_placed(info["chs"]))


def copy_positions(forward: mne.Forward, info: mne.Info) -> None:
    """Put the channels of `info` where the forward model has them, for topographic maps."""
    rows = find_rows(info["ch_names"], forward["info"]["ch_names"])
    for channel, row in zip(info["chs"], rows, strict=True):
        if row >= 0:
            channel["loc"] = forward["info"]["chs"][row]["loc"].copy()


def _placed(channels: list[dict[str, Any]]) -> dict[str, Array]:
    """The positions that are set. Those in an MRI's frame are turned to the head's."""
    to_head = mne.transforms.invert_transform(head_to_mri())
    in_mri = (FIFF.FIFFV_COORD_MRI, FIFF.FIFFV_MNE_COORD_MNI_TAL, FIFF.FIFFV_MNE_COORD_RAS)
    return {
        ch["ch_name"]: mne.transforms.apply_trans(to_head, point)
        if ch["coord_frame"] in in_mri
        else point
        for ch in channels
        if np.linalg.norm(point := ch["loc"][:3]) > 0
    }


def _from_montage(names: list[str], montage: Any) -> dict[str, Array]:
    if isinstance(montage, str) and montage in mne.channels.get_builtin_montages():
        montage = mne.channels.make_standard_montage(montage)
    elif not isinstance(montage, mne.channels.DigMontage):
        montage = _read_montage(Path(montage).expanduser())
    own = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage, verbose="error")
    placed = _placed(own["chs"])
    points = list(placed.values())
    rows = find_rows(list(electrode_names(names).values()), list(placed))
    return {name: points[row] for name, row in zip(names, rows, strict=True) if row >= 0}


def _read_montage(path: Path) -> mne.channels.DigMontage:
    if not path.is_file():
        raise ValueError(
            f"The montage {str(path)!r} is no file, and none of MNE's: "
            f"{listing(mne.channels.get_builtin_montages(), 40)}."
        )
    if path.suffix.lower() == ".fif":
        return mne.channels.read_dig_fif(path)
    try:
        if path.suffix.lower() in (".tsv", ".csv"):
            return _read_table(path)
        return mne.channels.read_custom_montage(path)
    except (ValueError, TypeError, LookupError, RuntimeError, csv.Error) as error:
        raise ValueError(f"The montage {path.name} is unreadable: {error}") from error


def _read_table(path: Path) -> mne.channels.DigMontage:
    """A table such as BIDS' electrodes.tsv. Electrodes without a position are left out."""
    import pandas as pd

    table = pd.read_csv(path, sep=None, engine="python", dtype=str, encoding="utf-8-sig")
    table = table.rename(columns=lambda name: name.strip().lower()).dropna(axis=1, how="all")
    others = table.columns.difference(list("xyz"), sort=False)
    if len(table.columns) - len(others) < 3 or others.empty:
        raise ValueError("its first line must name the columns name, x, y and z.")
    names = table["name" if "name" in others else others[0]].str.strip()
    points = table[list("xyz")].astype(float).set_axis(names)[names.notna().to_numpy()].dropna()
    if points.index.has_duplicates:
        raise ValueError(f"it lists {listing(points.index[points.index.duplicated()])} twice.")
    positions = dict(zip(points.index, points.to_numpy(), strict=True))
    return mne.channels.make_dig_montage(positions, coord_frame="head")
