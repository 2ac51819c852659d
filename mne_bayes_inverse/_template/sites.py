"""Which channels are scalp electrodes of the 10-05 system, by their names."""

from collections import Counter
from functools import cache

import mne

from .._data.names import bare_name, shafts
from .._utils.types import Array

OLD_NAMES = {"T1": "FT9", "T2": "FT10", "T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}
EARS = {"M1": "TP9", "M2": "TP10"}
FEWEST_MIDLINE = 3  # sites of a cap that is dense enough to have F1, F2 and F3


@cache
def standard_positions() -> dict[str, Array]:
    """The sites in the template's head coordinates, by names in capitals."""
    montage = mne.channels.make_standard_montage("fsaverage_1005")
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage)
    known = {ch["ch_name"].upper(): ch["loc"][:3] for ch in info["chs"]}
    return known | {old: known[new] for old, new in (OLD_NAMES | EARS).items()}


def electrode_names(names: list[str]) -> dict[str, str]:
    """Each name in capitals, without decoration, and without a reference that most of them name."""
    bare = {name: bare_name(name).rstrip(".").upper().replace(" ", "") for name in names}
    references = Counter(key.partition("-")[2] for key in bare.values() if _site(key))
    common, count = references.most_common(1)[0] if references else ("", 0)
    if count < 0.8 * references.total():
        return bare
    return {name: key.removesuffix(f"-{common}") for name, key in bare.items()}


def scalp_sites(names: list[str]) -> dict[str, str]:
    """The site of each channel that has one.

    The banks of large caps and the contacts of depth electrodes are called F1 or C2 too. They count
    on from 1, past the last site or with no midline beside them.
    """
    known = standard_positions()
    keys = electrode_names(names)
    is_dense = sum(key in known and key.endswith("Z") for key in keys.values()) >= FEWEST_MIDLINE
    numbered = {key for key in keys.values() if key.isalnum() and key == _plain(key)}
    banks = {
        key
        for contacts in shafts(sorted(numbered)).values()
        if {1, 2, 3} <= set(contacts) and not (is_dense and set(contacts.values()) <= set(known))
        for key in contacts.values()
    }
    return {
        name: OLD_NAMES.get(key, key) for name, key in keys.items() if key in known.keys() - banks
    }


def derivations(names: list[str]) -> list[str]:
    """The channels between two sites, if they share no reference."""
    keys = electrode_names(names)
    return [
        name for name, key in keys.items() if _site(key) and _site(key.partition("-")[2], ears=True)
    ]


def _site(key: str, ears: bool = False) -> bool:
    first = key.partition("-")[0]
    return first in standard_positions() or (ears and first in ("A1", "A2"))


def _plain(key: str) -> str:
    """The name without zeros before its number."""
    stem = key.rstrip("0123456789")
    return stem + key.removeprefix(stem).lstrip("0")
