"""Channels and recordings whose size cannot be that of their type."""

import statistics
from itertools import compress

import mne
import numpy as np
from mne.io.constants import FIFF

from .._utils.log import listing, warn
from .._utils.types import Array
from .edf import stated_units, volts_of
from .names import role, rows_of
from .reading import excerpt
from .recording import INTRACRANIAL, Recording

ELECTRIC = ("eeg", *INTRACRANIAL)
STEP = 0.01  # s, over which changes are measured, so that offsets and drifts do not count
FAR_OFF = 500.0  # times larger or smaller than the others of its type; a wrong unit makes 1,000
# The least that a type's median channel holds, the most that it changes by, and a usual size.
LIMITS = {
    "eeg": (1e-10, 5e-4, 1e-5),
    **dict.fromkeys(INTRACRANIAL, (1e-10, 1e-2, 3e-5)),
    "mag": (1e-20, 1e-6, 1e-13),
    "grad": (1e-18, 1e-4, 3e-12),
}
VOLTS = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "nV": 1e-9}
UNITS = {
    **dict.fromkeys(ELECTRIC, VOLTS),
    "mag": {"T": 1.0, "nT": 1e-9, "pT": 1e-12, "fT": 1e-15},
    "grad": {"T/m": 1.0, "pT/m": 1e-12, "fT/cm": 1e-13, "fT/m": 1e-15},
}


def sizes_of(stretches: list[Array], info: mne.Info) -> Array:
    """Each channel's median change, without the zeros of flat stretches. It is 0 if unknown."""
    lag = max(round(STEP * info["sfreq"]), 1)
    changes = np.abs(np.hstack([each[:, lag:] - each[:, :-lag] for each in stretches]))
    sample: Array = changes[:, :: 1 + changes.shape[1] // 256]
    sample = np.nan_to_num(sample, posinf=0)
    ordered = np.sort(sample)
    middles = ordered.shape[1] - 1 - np.count_nonzero(ordered, axis=1) // 2
    return ordered[np.arange(len(ordered)), middles] if ordered.size else np.zeros(len(ordered))


def without_outliers(inst: Recording, names: list[str]) -> list[str]:
    """Leave out, and name, channels that are no voltage or far off the others of their type."""
    rows = rows_of(names, inst.ch_names)
    types = np.array(inst.get_channel_types(rows))
    sizes = sizes_of(excerpt(inst, names), inst.info)
    odd = np.isin(types, ELECTRIC)
    odd &= [
        inst.info["chs"][row]["unit"] not in (FIFF.FIFF_UNIT_V, FIFF.FIFF_UNIT_NONE) for row in rows
    ]
    for kind in set(types) & set(LIMITS):
        if (own := (types == kind) & (sizes > 0)).any():
            possible = own & (sizes > LIMITS[kind][0]) & (sizes < LIMITS[kind][1])
            usual = np.median(sizes[possible if 4 * possible.sum() >= own.sum() else own])
            odd |= own & ((sizes > FAR_OFF * usual) | (sizes < usual / FAR_OFF))
    if odd.all() or not odd.any():
        return names
    if named := [
        n for n, kind in zip(compress(names, odd), types[odd], strict=True) if role(n, kind) == kind
    ]:
        warn(f"Leaving out channels in another unit, or orders of magnitude off: {listing(named)}.")
    return list(compress(names, ~odd))


def stated_volts(inst: Recording) -> Array:
    """The volts that a number in the file stands for, on each channel: 1 unless an EDF says."""
    stated = stated_units(inst) if isinstance(inst, mne.io.BaseRaw) else {}
    volts = [volts_of(stated[name][0]) if name in stated else 1.0 for name in inst.ch_names]
    return np.nan_to_num(volts, nan=1.0)


def file_unit(inst: Recording) -> float:
    """That of most electrodes."""
    volts = stated_volts(inst)[np.isin(inst.get_channel_types(), ELECTRIC)]
    return float(statistics.mode(volts)) if len(volts) else 1.0


def check_units(inst: Recording, names: list[str]) -> None:
    """Refuse data from which currents of an impossible size would come."""
    types = np.array(inst.get_channel_types(rows_of(names, inst.ch_names)))
    stretches = excerpt(inst, names)
    for kind in sorted(set(types) & set(LIMITS)):
        own = [np.nan_to_num(each[types == kind], posinf=0, neginf=0) for each in stretches]
        least, most, usual = LIMITS[kind]
        level = np.median(np.abs(np.hstack(own)).max(axis=1, initial=0))
        if kind in ELECTRIC:  # the reference may hum
            own = [each - each.mean(axis=0) for each in own]
        size = np.median(sizes_of(own, inst.info)) or level / FAR_OFF
        si, *units = UNITS[kind]
        if size > most:
            likely = min(units, key=lambda unit: abs(np.log(size * UNITS[kind][unit] / usual)))
            factor = UNITS[kind][likely]
            way_out = f"Their unit is probably {likely}: multiply them by {factor:g}."
            if kind in ELECTRIC:
                true = min(
                    VOLTS, key=lambda unit: abs(np.log(factor * file_unit(inst) / VOLTS[unit]))
                )
                way_out = (
                    f"Their unit is probably {true}: multiply them by {factor:g}, or pass "
                    f"--unit {true} to the command."
                )
            raise ValueError(
                f"The {kind} channels vary by about {size:.2g} {si}, which no brain can "
                f"cause. {way_out}"
            )
        if 0 < level < least:
            raise ValueError(
                f"The {kind} channels reach only {level:.2g} {si}, far under any sensor's noise. "
                f"Was their unit converted to {si} twice?"
            )
