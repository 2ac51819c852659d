"""The data around some times."""

import mne
import numpy as np

from .._data.recording import Continuous
from .._utils.types import Array


def epochs_around(
    inst: Continuous, times: Array, contacts: list[str], tmin: float, tmax: float
) -> mne.Epochs:
    """Cut the brain channels, bad ones too, with the first half before time 0 as baseline.

    Windows that meet an edge or a BAD span are left out, so none may remain.
    """
    if not len(times):
        raise ValueError("There is no spike of that component to average.")
    raw = end_to_end(inst)
    samples = np.unique(np.round(times * raw.info["sfreq"]).astype(int)) + raw.first_samp
    events = np.c_[samples, 0 * samples, 0 * samples + 1]
    wanted = {*contacts, *raw.info["bads"]}
    references = mne.pick_types(raw.info, meg=False, ref_meg=True)
    picks = [i for i, name in enumerate(raw.ch_names) if name in wanted or i in references]
    baseline = (None, tmin / 2) if tmin < 0 else None
    epochs = mne.Epochs(raw, events, None, tmin, tmax, baseline, picks, proj=False)
    return epochs.drop_bad(verbose="error")


def end_to_end(inst: Continuous) -> mne.io.BaseRaw:
    """Epochs as one Raw with seams, or the Raw itself."""
    if not isinstance(inst, mne.BaseEpochs):
        return inst
    raw = mne.io.RawArray(np.hstack(inst.copy().get_data()), inst.info, verbose=False)
    n_times = len(inst.times)
    seams = (np.arange(n_times, raw.n_times, n_times) - 0.5) / inst.info["sfreq"]
    return raw.set_annotations(mne.Annotations(seams, 0, "BAD_seam"))
