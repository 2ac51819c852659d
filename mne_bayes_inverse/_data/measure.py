"""One pass over a recording, to all that the solvers need of it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import mne
import numpy as np
from mne.io import BaseRaw

from .._utils.log import listing, warn
from .._utils.types import Array
from ..solvers import Average, Moments, Trials
from .conditions import Conditions
from .names import rows_of
from .reading import BLOCK, trials
from .recording import Recording, n_averaged, time_axis

GROUPS = 32  # of trials, whose signs a test flips
HELD = 1 << 25  # numbers in their sums, beyond which fewer groups are made


@dataclass(frozen=True, eq=False)
class Measured:
    """Channels that are not flat, the moments of all samples, and the data to fit."""

    names: list[str]
    moments: Moments
    data: Moments | Average
    nave: float


def measure(inst: Recording, names: list[str], window: slice) -> Measured:
    """Read the data. Evoked and Epochs keep their time axis; Raw only its moments in the window."""
    if isinstance(inst, Conditions):
        return _measure_conditions(inst, names, window)
    n_times = time_axis(inst)[1]
    around = slice(0, n_times)
    if isinstance(inst, BaseRaw):
        around = slice(max(window.start - BLOCK, 0), min(window.stop + BLOCK, n_times))
    sums = _TrialSums(len(names), n_times)
    alive, moments = _scan(inst, names, around, None if isinstance(inst, BaseRaw) else sums.add)
    if not alive.all():
        moments = moments.transform(np.eye(len(names))[alive])
    names = _living(names, alive)
    fitted = moments if window == around else _scan(inst, names, window)[1]
    if isinstance(inst, BaseRaw):
        return Measured(names, moments, fitted, 1.0)
    data = sums.total[None, alive] / sums.count
    average = Average(data, inst.times, window)
    # Copies of one epoch say no more of the noise than that epoch does.
    powers = np.diag(fitted.cov)
    departures = powers - np.diag(average.moments.cov)
    if np.all(departures <= 1e-6 * (powers - fitted.mean**2) + 1e-12 * powers):
        return Measured(names, moments, average, n_averaged(inst))
    kept = Trials(sums.count, fitted, np.array(sums.groups)[:, alive])
    return Measured(names, moments, Average(data * sums.count**0.5, inst.times, window, kept), 1.0)


def _measure_conditions(inst: Conditions, names: list[str], window: slice) -> Measured:
    """Scale each average to the noise of one with the mean number of trials."""
    averages: list[Array] = []
    alive = _scan(inst, names, slice(0, len(inst.times)), averages.append)[0]
    nave = float(inst.naves.mean())
    data = np.array(averages)[:, alive] * np.sqrt(inst.naves / nave)[:, None, None]
    average = Average(data, inst.times, window)
    return Measured(_living(names, alive), average.all_moments, average, nave)


def _living(names: list[str], alive: Array) -> list[str]:
    if not alive.all():
        warn(f"Leaving out flat channels: {listing(np.array(names)[~alive])}.")
    return [name for name, keep in zip(names, alive, strict=True) if keep]


class _TrialSums:
    """The sum of all trials, and sums of groups that take them in turn."""

    def __init__(self, n_channels: int, n_times: int) -> None:
        self.n_groups = int(np.clip(HELD // (n_channels * n_times), 8, GROUPS))
        self.groups: list[Array] = []
        self.total: Array = np.zeros(())
        self.count = 0

    def add(self, trial: Array) -> None:
        self.total = self.total + trial
        centred = (trial - trial.mean(axis=1, keepdims=True)).astype(np.float32)
        if self.count < self.n_groups:
            self.groups.append(centred)
        else:
            self.groups[self.count % self.n_groups] += centred
        self.count += 1


def _scan(
    inst: Recording, names: list[str], window: slice, visit: Callable[[Array], None] | None = None
) -> tuple[Array, Moments]:
    """Stream the data into their moments. Also return which channels are not flat."""
    first: list[Array] = []
    varies = np.zeros(len(names), bool)

    def watched() -> Iterator[Array]:
        for trial in trials(inst, names, window, skip_bad_spans=True):
            for block in filter(np.size, trial):
                if np.iscomplexobj(block):
                    raise TypeError(
                        "Complex data cannot be fitted. Fit the real data, then pass the "
                        "complex data to fit.apply."
                    )
                if not first:
                    first.append(block[:, :1].copy())
                varies[~varies] = (block[~varies] != first[0][~varies]).any(axis=1)
                if visit:
                    visit(block)
                yield block
        if not first:
            raise ValueError("No data are left to fit: every epoch or time span is marked bad.")

    is_raw = isinstance(inst, BaseRaw)
    moments = Moments.from_blocks(watched(), center=is_raw)
    alive = varies if varies.any() or is_raw else first[0][:, 0] != 0
    if not alive.any():
        raise ValueError(f"The data are flat or all zeros in every channel: {listing(names)}.")
    return alive | _reference_electrode(inst.info, names, alive), moments


def _reference_electrode(info: mne.Info, names: list[str], alive: Array) -> Array:
    """Mark the one EEG channel that is flat because the others are measured against it."""
    flat = ~alive & (np.array(info.get_channel_types(rows_of(names, info["ch_names"]))) == "eeg")
    return flat & (flat.sum() == 1 and bool(info["custom_ref_applied"]))
