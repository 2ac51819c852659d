"""A list of Evoked, as one recording whose trials are the conditions."""

from collections.abc import Sequence
from itertools import compress

import mne
import numpy as np

from .._utils.checks import check_type
from .._utils.log import listing
from .channels import check_same_meg
from .names import find_rows, rows_of
from .recording import n_averaged
from .subspace import check_same_maxwell


class Conditions(mne.EpochsArray):
    """Averages on their common channels. What is bad or projected out in one is so in all."""

    def __init__(self, evokeds: Sequence[mne.Evoked]) -> None:
        if not evokeds:
            raise ValueError("inst is an empty list.")
        first = evokeds[0]
        for each in evokeds:
            check_type("Each item of inst", each, mne.Evoked, "an Evoked")
            _check_alike(each, first)
        shared = np.all([find_rows(first.ch_names, each.ch_names) >= 0 for each in evokeds], axis=0)
        names = list(compress(first.ch_names, shared))
        if not names:
            raise ValueError("The conditions have no channel in common.")
        info = mne.pick_info(first.info, rows_of(names, first.ch_names), verbose="error")
        bad = np.any([find_rows(names, each.info["bads"]) >= 0 for each in evokeds], axis=0)
        info["bads"] = list(compress(names, bad))
        data = np.array([each.data[rows_of(names, each.ch_names)] for each in evokeds])
        super().__init__(data, info, tmin=first.times[0], proj=False, verbose="error")
        for proj in (proj for each in evokeds[1:] for proj in each.info["projs"]):
            if proj not in self.info["projs"]:
                self.info["projs"].append(proj)
        if all(each.baseline is not None for each in evokeds):
            self.baseline = first.baseline
        self.naves = np.array([n_averaged(each) for each in evokeds])


def _check_alike(evoked: mne.Evoked, first: mne.Evoked) -> None:
    pair = listing([str(first.comment), str(evoked.comment)])
    times, tolerance = evoked.times, 0.01 / first.info["sfreq"]
    if len(times) != len(first.times) or np.abs(times - first.times).max() > tolerance:
        raise ValueError(f"The conditions {pair} differ in their times. Crop or resample them.")
    if "meg" in first and "meg" in evoked:
        check_same_meg(evoked.info, first.info, "first condition")
        check_same_maxwell(evoked.info, first.info, "first condition")
