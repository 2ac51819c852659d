"""The one way in for users' data. It checks them, and corrects what MNE's readers leave wrong.

What comes back may share its samples with what went in, and neither is changed.
"""

import re
from collections.abc import Sequence

import mne
import numpy as np
from mne.io import BaseRaw

from .._utils.checks import check_type
from .._utils.log import listing, warn
from .._utils.types import Array
from . import edf
from .conditions import Conditions
from .names import role
from .reading import excerpt
from .recording import Continuous, Recording
from .units import ELECTRIC, LIMITS, sizes_of

type Fittable = Recording | Sequence[mne.Evoked]

# EEGLAB's mark of a cut, whose duration is what was cut out; BrainVision's of a pause; and MNE's.
JOIN = re.compile(r"boundary$|new segment|edge", re.I)


def as_fittable(inst: Fittable) -> Recording:
    """Take in a recording, or make one of a list of Evoked."""
    return Conditions(inst) if isinstance(inst, list | tuple) else as_recording(inst)


def as_continuous(inst: Continuous) -> Continuous:
    """Take in Epochs or Raw."""
    check_type("inst", inst, (mne.BaseEpochs, BaseRaw), "a Raw or Epochs")
    return as_recording(inst)


def as_recording(inst: Recording) -> Recording:
    """Take in an Evoked, Epochs or Raw."""
    check_type("inst", inst, (mne.Evoked, mne.BaseEpochs, BaseRaw), "an Evoked, Epochs or Raw")
    if isinstance(inst, BaseRaw):
        return _corrected(inst)
    if isinstance(inst, mne.BaseEpochs) and (raw := edf.raw_behind(inst)) is not None:
        return edf.reading_from(inst, _corrected(raw))
    return inst


def rescaled(inst: Recording, factors: Array) -> Recording:
    """The data with each channel times its factor."""
    if isinstance(inst, BaseRaw) and not inst.preload:
        return edf.rescaled(inst, factors)
    out = inst.copy() if isinstance(inst, mne.Evoked) else inst.copy().load_data()
    return out.apply_function(lambda data: data * factors[:, None], "all", channel_wise=False)


def _corrected(raw: BaseRaw) -> BaseRaw:
    if edf.is_corrected(raw):
        return raw
    marks = edf.on_the_samples(raw)
    joins = marks.onset[[bool(JOIN.match(text)) for text in marks.description]]
    joins = np.r_[joins[joins > raw.first_time], raw.first_time + edf.pauses(raw)[:, 0]]
    marks.append(joins, np.zeros(len(joins)), ["BAD boundary"] * len(joins))
    return _in_volts(edf.corrected(raw, marks))


def _in_volts(raw: BaseRaw) -> BaseRaw:
    """Convert the units that the file states and MNE does not know. No voltage is no EEG."""
    units = edf.stated_units(raw)
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    units = {name: unit for name, unit in units.items() if kinds[name] in (*ELECTRIC, "ecg", "eog")}
    others = [name for name, (_, owed) in units.items() if np.isnan(owed)]
    if 0 < len(others) < len(units):
        if unexpected := [name for name in others if role(name, kinds[name]) in ELECTRIC]:
            described = (f"{name} ({units[name][0]})" for name in unexpected)
            warn(f"Leaving out channels that are no voltage: {listing(described)}.")
        raw.set_channel_types(dict.fromkeys(others, "misc"), on_unit_change="ignore")
    names = [name for name, (_, owed) in units.items() if owed < 1]
    # Data that are loaded may have been converted since.
    if not names or (
        raw.preload and np.median(sizes_of(excerpt(raw, names), raw.info)) < LIMITS["seeg"][1]
    ):
        return raw
    return rescaled(raw, np.array([units[n][1] if n in names else 1.0 for n in raw.ch_names]))
