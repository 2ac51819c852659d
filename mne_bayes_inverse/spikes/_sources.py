"""From the spikes of a component to their generator."""

import warnings
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np

from .._data.estimate import Estimate, magnitudes
from .._utils.log import counted
from .._utils.progress import progress
from .._utils.types import Array
from ..inverse import MEMFit, make_mem

WINDOW = (-0.5, 0.3)  # s around each spike; what is not fitted shows the noise
MOST_SPIKES = 100  # of a component, spread over the recording
SEARCHED = 0.02  # s from a spike's time, within which the field peaks
LONGEST_RISE = 0.06  # s
ACTIVE = 0.3  # of the largest current


@dataclass(frozen=True, eq=False, repr=False)
class SpikeSource:
    """The generator of one component, from :meth:`Spikes.localize`.

    Attributes
    ----------
    component : int
        Its number.
    evoked : Evoked
        The average of its spikes.
    fit : MEMFit
        MEM's fit to that average, from halfway up its rising flank to its peak.
    stc : SourceEstimate
        The currents over that time, in A·m.
    consensus : SourceEstimate
        For each location, the share of the single spikes in whose peak it is active.
    area : float
        The active cortex at the peak in cm², or in a volume cm³: the median over the fits to the
        average and to resampled averages.
    area_interval : tuple of float
        The smallest and the largest of those areas. It is NaN for a single spike.
    gof : float
        The percentage of the average's whitened power that is explained at the peak.
    flank_area : float
        The active area of the average, halfway up its rising flank.
    spread : float
        How far the centre of that area moves until the peak, in mm.
    """

    component: int
    evoked: mne.Evoked
    fit: MEMFit
    stc: Estimate
    consensus: Estimate
    area: float
    area_interval: tuple[float, float]
    gof: float
    flank_area: float
    spread: float

    def __repr__(self) -> str:
        return f"<SpikeSource | {self.summary}>"

    @property
    def summary(self) -> str:
        """The generator in one line."""
        unit = "cm²" if self.fit.sources.kind in ("surface", "mixed") else "cm³"
        low, high = self.area_interval
        return (
            f"component {self.component}, {counted(self.evoked.nave, 'spike')}: "
            f"{self.area:.0f} {unit}{'' if np.isnan(low) else f' ({low:.0f} to {high:.0f})'}, "
            f"{self.gof:.0f}% explained; "
            f"{self.flank_area:.0f} {unit} on the flank, {self.spread:.0f} mm away"
        )


def find_source(
    component: int,
    epochs: mne.Epochs,
    forward: mne.Forward,
    n_resamples: int,
    options: dict[str, Any],
) -> SpikeSource:
    """Fit the average, and averages of spikes that are drawn with replacement."""
    evoked = epochs.load_data().average("all")
    flank, peak = _rise(evoked)
    window = {"tmin": evoked.times[flank], "tmax": evoked.times[peak]}
    fit = make_mem(evoked, forward, **window | options)
    stc = fit.apply(evoked, start=flank, stop=peak + 1)
    trials, count = epochs.get_data(copy=False), len(epochs)

    def at(sample: int, data: Array) -> mne.Evoked:
        return mne.EvokedArray(data[..., sample].T, evoked.info, verbose=False)

    fits, areas = [fit], [fit.active_area(at(peak, evoked.data[None]))[0]]
    rng = np.random.default_rng(0)
    for _ in progress(range(n_resamples * (count > 1)), f"Component {component}"):
        resampled = evoked.copy()
        resampled.data = trials[rng.integers(count, size=count)].mean(axis=0)
        with warnings.catch_warnings(action="ignore"):  # the first fit has said it all
            fits.append(make_mem(resampled, forward, **window | options, verbose="error"))
        areas.append(fits[-1].active_area(at(peak, resampled.data[None]))[0])
    # Each single spike is solved under one of the laws, so that their differences count too.
    singles = [
        _active(each.apply(at(peak, trials[[index]])))
        for index, each in zip(range(count), fits * count, strict=False)
    ]
    weights = (_active(stc) * magnitudes("stc", stc))[:, [0, -1]]
    centres = weights.T @ fit.sources.positions / weights.sum(axis=0)[:, None].clip(1e-300)
    return SpikeSource(
        component,
        evoked,
        fit,
        stc,
        consensus=fit.sources.to_map(np.mean(singles, axis=0)),
        area=float(np.median(areas)),
        area_interval=(min(areas), max(areas)) if len(areas) > 1 else (np.nan, np.nan),
        gof=float(fit.gof(at(peak, evoked.data[None]))[0]),
        flank_area=float(fit.active_area(at(flank, evoked.data[None]))[0]),
        spread=float(1e3 * np.linalg.norm(centres[1] - centres[0])),
    )


def _rise(evoked: mne.Evoked) -> tuple[int, int]:
    """The samples at which the field is half its peak on the way up, and at its peak."""
    data = evoked.copy().pick("data", exclude="bads").data
    scaled = data / data[:, evoked.times < WINDOW[0] / 2].std(axis=1, keepdims=True).clip(1e-30)
    size = scaled.std(axis=0)
    peak = int(np.argmax(size * (np.abs(evoked.times) <= SEARCHED)))
    before = (size < size[peak] / 2) | (evoked.times < evoked.times[peak] - LONGEST_RISE)
    return min(int(np.flatnonzero(before[:peak])[-1]) + 1, peak - 1), peak


def _active(stc: Estimate) -> Array:
    sizes = magnitudes("stc", stc)
    return sizes > ACTIVE * sizes.max(axis=0)
