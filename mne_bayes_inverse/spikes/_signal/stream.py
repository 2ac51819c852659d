"""Raw or Epochs as one stream of slopes below 40 Hz, at about 128 Hz."""

import mne
import numpy as np
from mne.io import BaseRaw

from ..._data.reading import bad_spans, finite
from ..._data.recording import Continuous, check_continuous, rows_of
from ..._utils.checks import check_number
from ..._utils.threads import blocks
from ..._utils.types import Array
from .montage import Montage

RATE = 128  # Hz
BLOCK = 16  # slopes from one row of the matrix product
CUTOFF, REACH, BETA = 40.0, 0.09, 5.6  # the low-pass: Hz, half its length in s, Kaiser's shape
SHORTEST = 2  # s
CHUNK = 1 << 19, 1 << 22  # values read at a time, from memory and from disk


class Stream:
    """Slope j is the signal at j / rate less the one before. Epochs follow one another.

    Differences are taken first, so offsets cost no precision, and neither a ``BAD`` span nor the
    seam between two epochs leaves a trace.
    """

    def __init__(self, inst: Continuous, montage: Montage, chunk_duration: float | None) -> None:
        sfreq = inst.info["sfreq"]
        if isinstance(inst, mne.BaseEpochs) and not inst.preload:
            inst = inst.copy().drop_bad(verbose=False)
        self.inst, self.montage, self.picks = inst, montage, rows_of(montage.inputs, inst.ch_names)
        self.n_samples = int(
            inst.n_times if isinstance(inst, BaseRaw) else len(inst) * len(inst.times)
        )
        self.stride = round(sfreq * BLOCK / RATE)  # samples in a block
        self.rate = sfreq * BLOCK / self.stride
        self.length = -(-self.n_samples * BLOCK // self.stride)
        self.kernel = slope_kernel(sfreq, self.stride).astype(np.float32).reshape(3, -1, BLOCK)
        samples = (chunk_duration or 0) * sfreq or CHUNK[not inst.preload] / len(self.picks)
        self.chunk = max(int(samples / self.stride), 4)  # blocks
        self.gaps = _gaps(inst)
        if (usable := self.n_samples - _covered(self.gaps, self.n_samples)) < SHORTEST * sfreq:
            raise ValueError(
                f"Spikes need at least {SHORTEST} s of background, but there are only "
                f"{usable / sfreq:.3g} s outside BAD spans."
            )

    def read(self, start: int, stop: int) -> tuple[Array, Array]:
        """The slopes between two multiples of BLOCK, and which of their times hold data."""
        first, count = start // BLOCK, (stop - start) // BLOCK
        slopes = np.empty((len(self.picks), count, BLOCK), np.float32)
        for part in blocks(count, self.chunk):
            low, high = first + part.start - 1, first + part.stop + 1
            steps = self._steps(low * self.stride, high * self.stride).reshape(-1, self.stride)
            before, during, after = (
                (steps @ part).reshape(len(self.picks), -1, BLOCK) for part in self.kernel
            )
            np.add(before[:, :-2] + during[:, 1:-1], after[:, 2:], out=slopes[:, part])
        flat, matrix = slopes.reshape(len(slopes), -1), self.montage.matrix
        finite(flat.sum(axis=1, keepdims=True), self.montage.inputs)
        samples = np.arange(start, stop) * self.stride // BLOCK
        valid = (samples >= 0) & (samples < self.n_samples) & ~self._in_gap(samples)
        return flat if matrix is None else matrix @ flat, valid

    def _steps(self, start: int, stop: int) -> Array:
        """Each sample less the one before, or zero where either is missing."""
        steps = np.empty((len(self.picks), stop - start), np.float32)
        low, high = np.clip([1, self.n_samples], start, stop) - start
        steps[:, :low], steps[:, high:] = 0, 0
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
            trials = self.inst.get_data(self.picks, item, verbose=False)
            data = np.hstack(list(trials))[:, offset : offset + stop - start]
        if np.iscomplexobj(data):
            raise TypeError("Spikes are found in real data, but these are complex.")
        return np.asarray(data)

    def _in_gap(self, samples: Array) -> Array:
        begun, ended = (np.searchsorted(edges, samples, "right") for edges in self.gaps.T)
        return np.asarray(begun > ended)


def check_searchable(inst: Continuous, chunk_duration: float | None) -> None:
    """Require data that spikes can be found in."""
    check_continuous(inst)
    if inst.info["sfreq"] < 100:
        raise ValueError(f"Spikes need 100 Hz or more, but the data have {inst.info['sfreq']:g}.")
    if chunk_duration is not None:
        check_number("chunk_duration", chunk_duration, 0.5)


def slope_kernel(sfreq: float, stride: int) -> Array:
    """The matrix from the sample differences of three blocks to the slopes of the middle one."""
    times = (
        np.arange(-1, BLOCK) * stride / BLOCK - np.arange(-stride, 2 * stride)[:, None]
    ) / sfreq
    inside = (1 - (times / REACH) ** 2).clip(0)
    lowpass = np.sinc(2 * CUTOFF * times) * np.i0(BETA * np.sqrt(inside)) * (inside > 0)
    step_responses = np.cumsum((lowpass / lowpass.sum(axis=0))[::-1], axis=0)[::-1]
    kernel = np.diff(step_responses, axis=1)
    return np.asarray(kernel * (np.abs(kernel) > 1e-9))


def _covered(gaps: Array, n_samples: int) -> int:
    starts, stops = gaps.clip(0, n_samples).T
    return (
        int(np.sum((stops - np.maximum(starts, np.r_[0, stops[:-1]])).clip(0))) if len(gaps) else 0
    )


def _gaps(inst: Continuous) -> Array:
    """The sorted starts and the sorted stops of the differences that cannot be used."""
    if isinstance(inst, mne.BaseEpochs):
        return np.asarray(np.add.outer(len(inst.times) * np.arange(len(inst)), [0, 1]))
    return np.asarray(bad_spans(inst) + [0, 1])
