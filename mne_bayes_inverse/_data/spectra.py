"""The covariance of a recording within bands of frequencies and windows of time."""

from collections.abc import Iterator

import mne
import numpy as np
from mne.io import BaseRaw
from scipy import fft

from .._utils.checks import check_number
from .._utils.types import Array
from ..solvers import Moments
from .names import rows_of
from .reading import finite, good_windows, trials
from .recording import Continuous
from .sensors import Sensors

SEGMENT = 2.0  # s, the length of segments unless the windows are shorter or the bands need more
CYCLES = 8  # of the slowest band's centre, that they are lengthened to

type Bands = list[tuple[float, float]]


def check_bands(info: mne.Info, bands: Bands, windows: list[slice]) -> None:
    """Require bands that the data hold and that the windows are long enough for."""
    shortest = min(window.stop - window.start for window in windows) / info["sfreq"]
    for fmin, fmax in bands:
        check_number("fmin", fmin)
        check_number("fmax", fmax, 0, info["sfreq"] / 2)
        band = f"The band from {fmin:g} to {fmax:g} Hz"
        if fmin >= fmax:
            raise ValueError(f"{band} is empty.")
        if shortest * (fmin + fmax) / 2 < 1:
            raise ValueError(f"{band} has less than one cycle in a window of {shortest:.3g} s.")


def band_moments(
    inst: Continuous, sensors: Sensors, bands: Bands, windows: list[slice]
) -> list[list[Moments]]:
    """For each band and window, the real cross-spectrum, counted in independent samples."""
    sfreq, m = inst.info["sfreq"], len(sensors.names)
    parts = [good_windows(inst, window) for window in windows]
    if not all(parts):
        raise ValueError("A window lies wholly in BAD spans.")
    # One length for all, or the windows would differ in what leaks into the band.
    wanted = round(sfreq * max(SEGMENT, 2 * CYCLES / min(map(sum, bands))))
    length = min(wanted, *(max(part.stop - part.start for part in each) for each in parts))
    check_bands(inst.info, bands, [slice(0, length)])
    taper = np.hanning(length + 2)[1:-1]
    shares = [_shares(band, length, sfreq) * 2 / (length * taper @ taper) for band in bands]
    products = np.zeros((len(bands), len(windows), m, m))
    counts = np.zeros(len(windows))
    for index, segment in _segments(inst, sensors.names, parts, length):
        spectrum = fft.rfft((segment - segment.mean(axis=1, keepdims=True)) * taper)
        for total, share in zip(products[:, index], shares, strict=True):
            inside = (spectrum.compress(share > 0, axis=1) * np.sqrt(share[share > 0])).view(float)
            total += inside @ inside.T
        counts[index] += 1
    return [
        [
            Moments(
                total / count, np.zeros(m), _independent(band, count * length / sfreq), ()
            ).transform(sensors.operator)
            for total, count in zip(totals, counts, strict=True)
        ]
        for band, totals in zip(bands, products, strict=True)
    ]


def _independent(band: tuple[float, float], seconds: float) -> int:
    """Twice the bandwidth times the time, of which a Hann taper keeps half."""
    return max(round((band[1] - band[0]) * seconds), 2)


def _shares(band: tuple[float, float], length: int, sfreq: float) -> Array:
    """How much of each frequency bin lies in the band."""
    edges = np.arange(length // 2 + 2) - 0.5
    return np.diff(edges.clip(*np.multiply(band, length / sfreq)))


def _segments(
    inst: Continuous, names: list[str], parts: list[list[slice]], length: int
) -> Iterator[tuple[int, Array]]:
    """Each segment, with the index of its window. They overlap by about half or more."""
    places = [
        (index, slice(start, start + length))
        for index, each in enumerate(parts)
        for part in each
        if (room := part.stop - part.start - length) >= 0
        for start in np.linspace(part.start, part.start + room, 1 + round(2.5 * room / length))
        .astype(int)
        .tolist()
    ]
    if isinstance(inst, BaseRaw):
        picks = rows_of(names, inst.ch_names)
        for index, place in places:
            yield index, finite(inst.get_data(picks, place.start, place.stop), names)
        return
    for (trial,) in trials(inst, names, slice(0, len(inst.times))):
        yield from ((index, trial[:, place]) for index, place in places)
