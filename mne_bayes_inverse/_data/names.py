"""Channel names as systems and clinics write them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .._utils.types import Array

DECORATION = re.compile(r"^(POL|[SI]?EEG|ECOG)[ _:-]+|[ _-]+(REF\d?|LE|AVG?|CAR|ORG)$", re.I)
CTF_SERIAL = re.compile(r"(?<=^M[LRZ][A-Z]\d\d)-\d+$")
CONTACT = re.compile(r"(.*?[^ _-])(?:[ _-]+|(?<!\d))(\d+)")
ROLES = {
    "ecg": re.compile(r"(.*[ _-])?E[CK]G", re.I),
    "eog": re.compile(r"(.*[ _-])?([HVLR]?EOG|[LR]OC$)", re.I),
    "misc": re.compile(
        r"(.*[ _-])?(EMG|TRIG|EVENT|MARK|MKR|STATUS|PHOTIC|SPO2|SAO2|OSAT|PLETH|PULSE|RESP|CHIN|"
        r"THOR|ABDO|(AIR)?FLOW|SNORE|ETCO2|CO2|ANNOT|BEAT|STI ?\d|DC ?\d+$|\$)|"
        r"(PR|HR|IBI|BURSTS|SUPPR)$",
        re.I,
    ),
}


def bare_name(name: str) -> str:
    """A channel's name without what clinical systems put around it."""
    name = name.replace("\0", "").strip()
    bare = DECORATION.sub("", name)
    return name if bare.isdigit() else bare


def role(name: str, kind: str) -> str:
    """The channel's type, unless that is the default of a file and its name says more."""
    named = (role for role, pattern in ROLES.items() if pattern.match(bare_name(name)))
    return next(named, kind) if kind in ("eeg", "misc") else kind


def find_rows(names: Sequence[str], among: Sequence[str]) -> Array:
    """The position of each name among the others, or -1.

    A name that is not there matches one that differs only in spaces, case or decoration, if that
    leaves no choice.
    """
    index = {name: row for row, name in enumerate(among)}
    rows = np.array([index.get(name, -1) for name in names], int)
    if (rows < 0).any():
        ours = {i: _key(names[i]) for i in np.flatnonzero(rows < 0).tolist()}
        theirs = {row: _key(among[row]) for row in np.setdiff1d(range(len(among)), rows)}
        counts = Counter([*ours.values(), *theirs.values()])
        unique = {key: row for row, key in theirs.items() if counts[key] == 2}
        rows[list(ours)] = [unique.get(key, -1) for key in ours.values()]
    return rows


def rows_of(names: Sequence[str], among: Sequence[str]) -> Array:
    """The same for names that are known to be there."""
    rows = find_rows(names, among)
    if (rows < 0).any():
        raise ValueError(f"There is no channel {names[int(rows.argmin())]!r}.")
    return rows


def shafts(names: Sequence[str]) -> dict[str, dict[int, str]]:
    """The names that end in a number, by what comes before it and then by that number."""
    found: dict[str, dict[int, str]] = {}
    repeated = _repeated(names)
    for name in names:
        if name not in repeated and (match := CONTACT.fullmatch(bare_name(name))):
            contacts = found.setdefault(match[1].replace("’", "'"), {})
            if (other := contacts.setdefault(int(match[2]), name)) != name:
                raise ValueError(f"{other!r} and {name!r} name the same contact. Rename one.")
    return found


def split_pair(name: str) -> tuple[str, str] | None:
    """The contacts of a bipolar channel such as "A1-A2"."""
    match = re.fullmatch(r"(.*\d)(?:-REF)? ?- ?([^\d ].*\d)", bare_name(name), re.I)
    return match and (match[1], match[2])


def _repeated(names: Sequence[str]) -> set[str]:
    """The channels that a file gives one label, which MNE numbers as label-0, label-1 and so on."""
    stems = [name[:-2] for name in names if name.endswith("-0")]
    groups = {stem: [n for n in names if n.rpartition("-")[0] == stem] for stem in stems}
    return {
        name
        for stem, group in groups.items()
        if bare_name(stem)[-1:].isdigit() or len(group) == 2  # unlike a lead that counts from 0
        for name in group
    }


def _key(name: str) -> str:
    return CTF_SERIAL.sub("", bare_name(name)).replace(" ", "").rstrip(".").casefold()
