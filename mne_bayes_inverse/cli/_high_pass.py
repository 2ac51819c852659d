"""A high-pass filter for a Raw of any length, whose result lies on disk."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import mne
import numpy as np

from .._data.reading import stretches
from .._utils.checks import check_number
from .._utils.threads import blocks
from .._utils.types import Array

CYCLES = 8  # of the cut-off frequency, within which the filter settles
CHUNK = 1 << 22  # values filtered at a time, or more if the margins call for it


def high_passed(raw: mne.io.BaseRaw, frequency: float, scratch: Path) -> mne.io.BaseRaw:
    """Remove drifts from each good or bad stretch, with a zero-phase Butterworth filter."""
    check_number("--highpass", frequency, 0, 0.49 * raw.info["sfreq"])
    if raw.info["highpass"] >= frequency:
        return raw
    # Plain writes report a full disk. Writes to a memory map would kill the process.
    with scratch.open("wb") as file:
        file.writelines(chunk.T.tobytes() for chunk in _filtered(raw, frequency))
    data = np.memmap(scratch, float, "c", shape=(raw.n_times, len(raw.ch_names))).T
    out = mne.io.RawArray(data, raw.info, raw.first_samp, copy="info", verbose="error")
    marks = raw.annotations
    out.annotations.append(marks.onset, marks.duration, marks.description)
    return out


def _filtered(raw: mne.io.BaseRaw, frequency: float) -> Iterator[Array]:
    from scipy import signal

    sfreq = raw.info["sfreq"]
    sections = signal.butter(4, frequency, "highpass", fs=sfreq, output="sos")
    picks = mne.pick_types(raw.info, meg=True, eeg=True, seeg=True, ecog=True, dbs=True, exclude=[])
    margin = round(CYCLES * sfreq / frequency)
    for first, last in pairwise(stretches(raw)[0]):
        for part in blocks(last - first, max(CHUNK // len(raw.ch_names), 4 * margin)):
            start, stop = first + part.start, first + part.stop
            low = max(start - margin, first)
            data = raw.get_data(None, low, min(stop + margin, last))
            padding = min(margin, data.shape[1] - 1)
            data[picks] = signal.sosfiltfilt(sections, data[picks], padtype="even", padlen=padding)
            yield data[:, start - low : stop - low]
