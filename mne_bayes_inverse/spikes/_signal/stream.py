"""Raw or Epochs as one stream of first differences below 40 Hz, at about 128 Hz."""

import mne
import numpy as np
from mne.io import BaseRaw

from ..._core.line_length import largest_sizes
from ..._data.intake import as_continuous
from ..._data.names import rows_of
from ..._data.reading import EPOCHS_FILE, bad_spans, finite, good_windows
from ..._data.recording import Continuous, n_trials, time_axis
from ..._utils.checks import check_number
from ..._utils.threads import blocks
from ..._utils.types import Array
from .montage import Montage

RATE = 128  # Hz
BIN = 16  # samples from one row of the matrix product
CUTOFF = 40.0  # Hz, of the low-pass filter
REACH = 0.09  # s, half its length
BETA = 5.6  # the shape of its Kaiser window
SHORTEST_RECORDING = 2  # s
MEMORY_CHUNK = 1 << 19  # values read at a time
DISK_CHUNK = 1 << 22


class Stream:
    """Sample j is the signal at j / rate less the one before. Epochs follow one another.

    Differences are taken first, so offsets cost no precision, and neither a ``BAD`` span nor the
    seam between two epochs leaves a trace.
    """

    def __init__(self, inst: Continuous, montage: Montage, chunk_duration: float | None) -> None:
        sfreq = inst.info["sfreq"]
        if isinstance(inst, mne.BaseEpochs) and not inst.preload:
            inst = inst.copy().drop_bad(verbose=False)
        self.inst = inst
        self.montage = montage
        self.picks = rows_of(montage.inputs, inst.ch_names)
        self.n_samples = int(
            inst.n_times if isinstance(inst, BaseRaw) else len(inst) * len(inst.times)
        )
        self.stride = round(sfreq * BIN / RATE)  # samples in a block
        self.rate = sfreq * BIN / self.stride
        self.length = -(-self.n_samples * BIN // self.stride)
        self.kernel = resampling_kernel(sfreq, self.stride).astype(np.float32).reshape(3, -1, BIN)
        values = MEMORY_CHUNK if inst.preload else DISK_CHUNK
        samples = chunk_duration * sfreq if chunk_duration else values / len(self.picks)
        self.chunk = max(int(samples / self.stride), 4)  # blocks
        self.gaps = _gaps(inst)
        if (usable := self._n_usable()) < SHORTEST_RECORDING * sfreq:
            raise ValueError(
                f"Spikes need at least {SHORTEST_RECORDING} s of background, but there are only "
                f"{usable / sfreq:.3g} s outside BAD spans."
            )

    def read(self, start: int, stop: int) -> tuple[Array, Array, Array]:
        """The first differences between two multiples of BIN, and which of them hold data.

        Also each block's largest step before the filter, which would disguise a glitch as a spike.
        """
        first = start // BIN
        count = (stop - start) // BIN
        diffs = np.empty((len(self.picks), count, BIN), np.float32)
        largest = np.empty((len(self.picks), count), np.float32)
        for part in blocks(count, self.chunk):
            low, high = first + part.start - 1, first + part.stop + 1
            steps = self._steps(low * self.stride, high * self.stride).reshape(-1, self.stride)
            before, during, after = (
                (steps @ part).reshape(len(self.picks), -1, BIN) for part in self.kernel
            )
            begun: Array = before[:, :-2] + during[:, 1:-1]
            np.add(begun, after[:, 2:], out=diffs[:, part])
            largest[:, part] = largest_sizes(steps).reshape(len(self.picks), -1)[:, 1:-1]
        flat = diffs.reshape(len(diffs), -1)
        matrix = self.montage.matrix
        finite(flat.sum(axis=1, keepdims=True), self.montage.inputs)
        samples = np.arange(start, stop) * self.stride // BIN
        valid = (samples >= 0) & (samples < self.n_samples) & ~self._in_gap(samples)
        if matrix is None:
            return flat, valid, largest
        return matrix @ flat, valid, np.sqrt(matrix**2 @ largest**2)

    def _steps(self, start: int, stop: int) -> Array:
        """Each sample less the one before, or zero where either is missing."""
        steps = np.empty((len(self.picks), stop - start), np.float32)
        low, high = np.clip([1, self.n_samples], start, stop) - start
        steps[:, :low] = 0
        steps[:, high:] = 0
        if low < high:
            data = self._samples(start + low - 1, start + high)
            with np.errstate(invalid="ignore", over="ignore"):
                np.subtract(data[:, 1:], data[:, :-1], out=steps[:, low:high], casting="same_kind")
        if len(self.gaps):
            steps[:, self._in_gap(np.arange(start, stop))] = 0
        return steps

    def _samples(self, start: int, stop: int) -> Array:
        if isinstance(self.inst, BaseRaw):
            data = self.inst.get_data(self.picks, start, stop)
        else:
            first, offset = divmod(start, len(self.inst.times))
            item = slice(first, -(-stop // len(self.inst.times)))
            with EPOCHS_FILE:
                trials = self.inst.get_data(self.picks, item, verbose=False)
            data = np.hstack(list(trials))[:, offset : offset + stop - start]
        if np.iscomplexobj(data):
            raise TypeError("Spikes are found in real data, but these are complex.")
        return np.asarray(data)

    def _n_usable(self) -> int:
        """The samples outside ``BAD`` spans, less the first after each span or seam."""
        windows = good_windows(self.inst, slice(0, time_axis(self.inst)[1]))
        starts = np.array([window.start for window in windows])
        count = sum(window.stop - window.start for window in windows) - self._in_gap(starts).sum()
        return int(n_trials(self.inst) * count)

    def _in_gap(self, samples: Array) -> Array:
        begun, ended = (np.searchsorted(edges, samples, "right") for edges in self.gaps.T)
        return np.asarray(begun > ended)


def as_searchable(inst: Continuous, chunk_duration: float | None) -> Continuous:
    """Require data that spikes can be found in."""
    inst = as_continuous(inst)
    if inst.info["sfreq"] < 100:
        raise ValueError(f"Spikes need 100 Hz or more, but the data have {inst.info['sfreq']:g}.")
    if chunk_duration is not None:
        check_number("chunk_duration", chunk_duration, 0.5)
    return inst


def resampling_kernel(sfreq: float, stride: int) -> Array:
    """The matrix from the differences of three blocks to the middle one, filtered and resampled."""
    times = (np.arange(-1, BIN) * stride / BIN - np.arange(-stride, 2 * stride)[:, None]) / sfreq
    inside = (1 - (times / REACH) ** 2).clip(0)
    lowpass = np.sinc(2 * CUTOFF * times) * np.i0(BETA * np.sqrt(inside)) * (inside > 0)
    step_responses = np.cumsum((lowpass / lowpass.sum(axis=0))[::-1], axis=0)[::-1]
    kernel = np.diff(step_responses, axis=1)
    return np.asarray(kernel * (np.abs(kernel) > 1e-9))


def _gaps(inst: Continuous) -> Array:
    """The sorted starts and the sorted stops of the differences that cannot be used."""
    if isinstance(inst, mne.BaseEpochs):
        return np.asarray(np.add.outer(len(inst.times) * np.arange(len(inst)), [0, 1]))
    return np.asarray(bad_spans(inst) + [0, 1])
