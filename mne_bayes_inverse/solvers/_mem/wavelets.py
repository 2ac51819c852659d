"""The orthonormal Daubechies transform (db4), one band and one stretch of time at a time.

Wavelets sit on a grid that starts at the first sample, so no result depends on how data are cut.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._utils.checks import check_number
from ..._utils.types import Array, Sparse

FEWEST_COEFFICIENTS = 8  # coefficients in the slowest band
SLOWEST = 0.5  # Hz; what lies below about this is one band


@dataclass(frozen=True)
class Band:
    """The details at a level, or all that is slower than them. Level 0, slow, is every sample."""

    level: int = 0
    slow: bool = True

    def limits(self, sfreq: float) -> tuple[float, float]:
        """The nominal frequencies in Hz."""
        border = sfreq / 2 ** (self.level + 1)
        return (0.0, border) if self.slow else (border, 2 * border)

    @cached_property
    def shape(self) -> Array:
        """The wavelet, or the scaling function."""
        if not self.level:
            return np.ones(1)
        import pywt

        return np.asarray(pywt.upcoef("a" if self.slow else "d", [1.0], "db4", self.level))

    @property
    def margin(self) -> int:
        """How far a wavelet can reach out of a stretch that it touches."""
        return len(self.shape) - 1

    def touching(self, first: int, count: int) -> tuple[Sparse, Array]:
        """The wavelets that touch `count` samples from `first`, and their centres within those.

        The wavelets are rows over these samples and a margin on either side.
        """
        step = 2**self.level
        length = len(self.shape)
        starts = np.arange((self.margin - first) % step, count + self.margin, step)
        rows = (
            np.tile(self.shape, len(starts)),
            (starts[:, None] + np.arange(length)).ravel(),
            length * np.arange(len(starts) + 1),
        )
        centres = starts - self.margin + self.shape**2 @ np.arange(length)
        return sparse.csr_array(rows, (len(starts), count + 2 * self.margin)), centres

    def coefficients(self, data: Array) -> Array:
        """Those of the wavelets whose centre lies within the data, mirrored at their ends."""
        wavelets, centres = self.touching(0, data.shape[1])
        inside = np.flatnonzero((centres >= 0) & (centres < data.shape[1]))
        padded = np.pad(data, ((0, 0), (self.margin, self.margin)), "reflect")
        return np.asarray((wavelets[inside] @ padded.T).T)


def choose_bands(n_times: int, sfreq: float, fmin: float | None, fmax: float | None) -> list[Band]:
    """The bands that overlap a range of frequencies, from the fastest down."""
    fmin = 0 if fmin is None else fmin
    fmax = sfreq / 2 if fmax is None else fmax
    check_number("fmin", fmin)
    check_number("fmax", fmax)
    if fmin >= min(fmax, sfreq / 2):
        raise ValueError(
            f"The band from fmin={fmin:g} to fmax={fmax:g} Hz is empty: "
            f"the data reach {sfreq / 2:g} Hz."
        )
    depth = int(np.log2(min(n_times / FEWEST_COEFFICIENTS, sfreq / SLOWEST / 2)))
    if depth < 1:
        raise ValueError(
            f"Wavelets need at least {2 * FEWEST_COEFFICIENTS} samples, got {n_times}."
        )
    bands = [*(Band(level, False) for level in range(1, depth + 1)), Band(depth, True)]
    return [band for band in bands if band.limits(sfreq)[0] < fmax and fmin < band.limits(sfreq)[1]]
