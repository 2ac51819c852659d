"""Where the stream's times lie in the recording."""

from dataclasses import dataclass
from datetime import datetime

import mne
import numpy as np

from .._data.edf import pauses
from .._utils.types import Array
from ._signal.stream import BIN, Stream


@dataclass(frozen=True, eq=False)
class Timeline:
    """Raw is one trial, and each epoch is one. `onsets` count from the start of acquisition."""

    sfreq: float
    meas_date: str | None
    onsets: Array
    trial_duration: float
    epoch_tmin: float | None
    bin_duration: float
    usable: Array  # whether each bin of the activations holds data
    pauses: Array  # rows of a time at which the recording paused, and for how long

    @property
    def minutes(self) -> float:
        """The time that was searched."""
        return float(self.usable.sum() * self.bin_duration / 60)

    def locate(self, times: Array) -> tuple[Array, Array]:
        """The trial of each time, and the time from its first sample."""
        trials = (times // self.trial_duration).astype(int).clip(0, len(self.onsets) - 1)
        return trials, times - trials * self.trial_duration

    def on_the_clock(self, times: Array) -> Array:
        """Times as they passed in the recording: with its pauses, and what lay between epochs."""
        if self.epoch_tmin is not None:
            trials, within = self.locate(times)
            return self.onsets[trials] + within
        return times + (times[:, None] >= self.pauses[:, 0]) @ self.pauses[:, 1]

    def annotations(self, times: Array, texts: list[str]) -> mne.Annotations:
        """Annotations that ``set_annotations`` puts at these times."""
        trials, within = self.locate(times)
        if self.meas_date is None and self.epoch_tmin is None:  # Raw adds its first time itself
            return mne.Annotations(times, 0, texts)
        origin = self.meas_date and datetime.fromisoformat(self.meas_date)
        return mne.Annotations(self.onsets[trials] + within, 0, texts, origin)

    def check_same(self, inst: mne.io.BaseRaw | mne.BaseEpochs) -> None:
        """Require the recording in which the spikes were found, at any rate."""
        onsets, duration, _ = _trials(inst)
        slack = 1.5 / min(self.sfreq, inst.info["sfreq"])
        ours = np.r_[self.onsets, self.trial_duration]
        theirs = np.r_[onsets, duration]
        dates = {self.meas_date, _date(inst)} - {None}
        if len(dates) > 1 or len(ours) != len(theirs) or np.abs(ours - theirs).max() > slack:
            raise ValueError(
                "These data differ in date, start or length from those in which the spikes were "
                "found. Pass those, or call apply on the new data first."
            )


def make_timeline(stream: Stream, usable: Array) -> Timeline:
    """Describe the stream's recording."""
    inst = stream.inst
    paused = pauses(inst) if isinstance(inst, mne.io.BaseRaw) else np.empty((0, 2))
    return Timeline(
        inst.info["sfreq"], _date(inst), *_trials(inst), BIN / stream.rate, usable, paused
    )


def _date(inst: mne.io.BaseRaw | mne.BaseEpochs) -> str | None:
    return None if inst.info["meas_date"] is None else str(inst.info["meas_date"].isoformat())


def _trials(inst: mne.io.BaseRaw | mne.BaseEpochs) -> tuple[Array, float, float | None]:
    sfreq = inst.info["sfreq"]
    if isinstance(inst, mne.io.BaseRaw):
        return np.array([inst.first_time]), float(inst.n_times / sfreq), None
    event_rate = getattr(inst, "_raw_sfreq", sfreq)  # events keep their rate through decimation
    return inst.events[:, 0] / event_rate + inst.tmin, len(inst.times) / sfreq, float(inst.tmin)
