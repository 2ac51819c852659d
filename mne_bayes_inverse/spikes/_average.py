"""The average of the data around some times."""

import mne
import numpy as np

from .._data.recording import Continuous
from .._utils.types import Array


def average_around(
    inst: Continuous, times: Array, contacts: list[str], tmin: float, tmax: float
) -> mne.Evoked:
    """Average the brain channels, bad ones too, with the first half before time 0 as baseline."""
    if not len(times):
        raise ValueError("There is no spike of that component to average.")
    raw = _end_to_end(inst) if isinstance(inst, mne.BaseEpochs) else inst
    samples = np.unique(np.round(times * raw.info["sfreq"]).astype(int)) + raw.first_samp
    events = np.c_[samples, 0 * samples, 0 * samples + 1]
    wanted = {*contacts, *raw.info["bads"]}
    references = mne.pick_types(raw.info, meg=False, ref_meg=True)
    picks = [i for i, name in enumerate(raw.ch_names) if name in wanted or i in references]
    baseline = (None, tmin / 2) if tmin < 0 else None
    epochs = mne.Epochs(raw, events, None, tmin, tmax, baseline, picks, proj=False)
    if not len(epochs.drop_bad(verbose="error")):
        raise ValueError("The window of every spike meets an edge or a BAD span. Shorten it.")
    return epochs.average("all")


def _end_to_end(epochs: mne.BaseEpochs) -> mne.io.BaseRaw:
    raw = mne.io.RawArray(np.hstack(epochs.get_data()), epochs.info)
    seams = (np.arange(1, len(epochs)) * len(epochs.times) - 0.5) / epochs.info["sfreq"]
    return raw.set_annotations(mne.Annotations(seams, 0, "BAD_seam"))
