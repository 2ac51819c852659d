"""A list of Evoked, as one recording whose trials are the conditions."""

from collections.abc import Sequence

import mne
import numpy as np

from .._utils.checks import check_type
from .._utils.log import listing
from .channels import check_same_meg
from .recording import Recording, check_recording, n_averaged, rows_of
from .subspace import maxwell_record

type Fittable = Recording | Sequence[mne.Evoked]


class Conditions(mne.EpochsArray):
    """Averages on their common channels. What is bad or projected out in one is so in all."""

    def __init__(self, evokeds: Sequence[mne.Evoked]) -> None:
        first = evokeds[0]
        shared = set(first.ch_names).intersection(*(each.ch_names for each in evokeds))
        names = [name for name in first.ch_names if name in shared]
        if not names:
            raise ValueError("The conditions have no channel in common.")
        info = mne.pick_info(first.info, rows_of(names, first.ch_names), verbose="error")
        info["bads"] = [n for n in names if any(n in each.info["bads"] for each in evokeds)]
        data = np.array([each.data[rows_of(names, each.ch_names)] for each in evokeds])
        super().__init__(data, info, tmin=first.times[0], proj=False, verbose="error")
        for proj in (proj for each in evokeds[1:] for proj in each.info["projs"]):
            if proj not in self.info["projs"]:
                self.info["projs"].append(proj)
        self.naves = np.array([n_averaged(each) for each in evokeds])


def as_recording(inst: Fittable) -> Recording:
    """Check the data, and make one recording of a list of Evoked."""
    if not isinstance(inst, list | tuple):
        check_recording(inst)
        return inst
    if not inst:
        raise ValueError("inst is an empty list.")
    for each in inst:
        check_type("Each item of inst", each, mne.Evoked, "an Evoked")
        _check_alike(each, inst[0])
    return Conditions(inst)


def _check_alike(evoked: mne.Evoked, first: mne.Evoked) -> None:
    pair = listing([str(first.comment), str(evoked.comment)])
    times, tolerance = evoked.times, 0.01 / first.info["sfreq"]
    if len(times) != len(first.times) or np.abs(times - first.times).max() > tolerance:
        raise ValueError(f"The conditions {pair} differ in their times. Crop or resample them.")
    if "meg" in first and "meg" in evoked:
        check_same_meg(evoked.info, first.info, "first condition")
        if (maxwell_record(evoked.info) is None) != (maxwell_record(first.info) is None):
            raise ValueError(f"Of the conditions {pair}, only one is Maxwell-filtered.")
