"""Telling the offsets of sensors from what the brain adds to them."""

import mne
import numpy as np

from .._utils.types import Array
from .conditions import Conditions
from .names import rows_of

FEWEST = 8  # samples that show an offset
SHORTEST = 0.1  # s that do so, if none lies before the event
CLEAR = 2.0  # the power of an offset, over that of what varies around it
DWARFING = 25.0  # the same in an average without a baseline, where a source may be constant too
LASTING = {"eeg": 2e-5, "mag": 1e-12, "grad": 2e-11}  # more than such a source makes


def offset_samples(
    inst: mne.Evoked | mne.BaseEpochs, names: list[str], trials: Array
) -> slice | None:
    """The samples whose mean is each trial's offset, or None if some trials show no offsets."""
    before = int(np.sum(inst.times < 0))
    if before >= FEWEST:
        return slice(0, before) if _stands_out(trials[..., :before], CLEAR) else None
    if len(inst.times) < max(FEWEST, SHORTEST * inst.info["sfreq"]):
        return None
    if isinstance(inst, mne.BaseEpochs) and not isinstance(inst, Conditions):
        return slice(None) if _stands_out(trials, CLEAR) else None
    kinds = inst.get_channel_types(rows_of(names, inst.ch_names))
    lasting = np.array([LASTING.get(kind, 1e-3) for kind in kinds])
    large = np.mean(np.abs(trials.mean(axis=-1) / lasting) ** 2) > 1
    return slice(None) if large and _stands_out(trials, DWARFING) else None


def _stands_out(trials: Array, ratio: float) -> bool:
    offsets = np.mean(np.abs(trials.mean(axis=-1)) ** 2, axis=0)
    variances = trials.var(axis=-1).mean(axis=0)
    varies = variances > 1e-20 * offsets
    return bool(
        np.mean(offsets[varies] / variances[varies]) > ratio if varies.any() else offsets.any()
    )
