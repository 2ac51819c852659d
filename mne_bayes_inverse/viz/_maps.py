"""From an estimate to one value for each location, and the colours that show such values."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._data.estimate import Estimate, magnitudes
from .._utils.checks import check_number, check_option
from .._utils.types import Array

type Time = float | tuple[float | None, float | None] | None
type Reduce = Literal["rms", "mean"]

LARGEST_CURRENT = 1e-4  # A·m; larger values are in some other unit
FAINT = 0.1  # of the peak, under which currents are not drawn
DIM = 0.4  # of the way from the median to the peak, under which other maps are not


def map_values(stc: Estimate, time: Time = None, reduce: Reduce = "rms") -> Array:
    """The values at a time, or their root mean square or mean in a window."""
    check_option("reduce", reduce, ("rms", "mean"))
    sizes = magnitudes("stc", stc)
    data = stc.data if stc.data.ndim == 2 and np.isrealobj(stc.data) else sizes
    edges = time if isinstance(time, tuple | list) else (time, time)
    first, last = (
        default if edge is None else _sample(stc, edge)
        for edge, default in zip(edges, (0, data.shape[1] - 1), strict=True)
    )
    data = np.nan_to_num(data[:, max(first, 0) : max(last + 1, 0)])
    if not data.shape[1]:
        raise ValueError(
            f"time={time} holds no sample: the estimate runs from {stc.times[0]:g} to "
            f"{stc.times[-1]:g} s."
        )
    if data.shape[1] == 1 or reduce == "mean":
        return data.mean(axis=1)
    return np.sqrt(np.mean(data**2, axis=1))


def is_sparse(values: Array) -> bool:
    """Whether these are a few sources among zeros."""
    return int(np.count_nonzero(values)) <= max(0.005 * len(values), 40)


def _sample(stc: Estimate, time: float) -> int:
    check_number("time", time, -np.inf)
    return round((time - stc.tmin) / stc.tstep)


@dataclass(frozen=True)
class Scale:
    """A colour scale. Its limits are in the unit shown, which is `factor` times the values'."""

    threshold: float
    peak: float
    signed: bool
    factor: float

    @classmethod
    def of(cls, values: Array, threshold: float | None = None) -> Scale:
        """The scale that shows these values. A threshold is in their own unit."""
        sizes = np.abs(values)
        peak = float(sizes.max(initial=0)) or 1e-9
        is_current = peak < LARGEST_CURRENT
        if threshold is None:
            median = float(np.median(sizes))
            threshold = FAINT * peak if is_current else median + DIM * (peak - median)
        check_number("threshold", threshold)
        factor = 1e9 if is_current else 1.0
        peak = max(peak, 1.01 * threshold)
        return cls(factor * threshold, factor * peak, bool((values < 0).any()), factor)

    @property
    def unit(self) -> str:
        """The default label."""
        return "Current (nAm)" if self.factor > 1 else "Value"

    @property
    def low(self) -> float:
        """The lower end."""
        return -self.peak if self.signed else 0.0

    @property
    def cmap(self) -> Any:
        """Red to yellow above the threshold, blue to cyan below minus it, and grey between."""
        from matplotlib.colors import ListedColormap

        levels = np.linspace(self.low, self.peak, 256)
        size = ((np.abs(levels) - self.threshold) / (self.peak - self.threshold)).clip(0)
        colours = np.c_[0.85 + 0.15 * size, 0.1 + 0.85 * size, 0.1 * size]
        colours[levels < 0] = (colours[:, ::-1] + 0.1 * np.array([0, 1, 0]))[levels < 0].clip(0, 1)
        colours[np.abs(levels) < self.threshold - (levels[1] - levels[0])] = 0.85
        return ListedColormap(colours)

    @property
    def mappable(self) -> Any:
        """What a colour bar takes."""
        from matplotlib.cm import ScalarMappable
        from matplotlib.colors import Normalize

        return ScalarMappable(Normalize(self.low, self.peak), self.cmap)

    def shows(self, values: Array) -> Array:
        """Which values reach the threshold."""
        return (self.factor * np.abs(values) >= self.threshold) & (values != 0)

    def colours(self, values: Array) -> Array:
        """Red, green and blue for each value."""
        return self.mappable.to_rgba(self.factor * values)[:, :3]
