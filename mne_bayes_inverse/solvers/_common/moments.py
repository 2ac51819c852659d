"""All that a fit needs to know of a recording, in memory that does not grow with its length."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, linalg

from ..._core.champagne import whitener_of
from ..._utils.checks import check_matrix
from ..._utils.types import Array

SEGMENT = 1024  # samples; the spectrum is measured on segments of at most this length ...
KEPT_SAMPLES = 2048  # ... and on this many samples in all, spread over the recording


@dataclass(frozen=True, eq=False)
class Moments:
    """The second moments of a recording, which the solvers take in place of its samples.

    Attributes
    ----------
    cov : ndarray, shape (n_sensors, n_sensors)
        The mean of ``y y'`` over samples.
    mean : ndarray, shape (n_sensors,)
        The mean of ``y``.
    n_samples : int
        The number of samples.
    segments : tuple of ndarray, shape (n_sensors, n_times)
        A few stretches of the data, to measure how many samples are independent.
    """

    cov: Array
    mean: Array
    n_samples: int
    segments: tuple[Array, ...]

    @classmethod
    def from_blocks(cls, blocks: Iterable[Array], *, center: bool = False) -> Self:
        """Accumulate the moments of data that come in pieces.

        Parameters
        ----------
        blocks : iterable of ndarray, shape (n_sensors, n_times)
            Stretches of consecutive samples, such as trials.
        center : bool
            Whether to remove each sensor's mean over all blocks.

        Returns
        -------
        moments : Moments
            Their moments.
        """
        n_samples, stride = 0, 1
        segments: list[Array] = []
        for index, block in enumerate(block for block in blocks if block.shape[1]):
            if not index:
                # Offsets can dwarf the signal, so most of the mean goes before squaring.
                offset = block.mean(axis=1, keepdims=True) if center else 0.0
                products = np.zeros((len(block),) * 2)
                total = np.zeros((len(block), 1))
            block = block - offset if center else np.asarray(block, float)
            products += block @ block.T
            total += block.sum(axis=1, keepdims=True)
            n_samples += block.shape[1]
            if index % stride == 0:
                start = max(block.shape[1] - SEGMENT, 0) // 2
                segments.append(block[:, start : start + SEGMENT].copy())
                if sum(segment.shape[1] for segment in segments) > KEPT_SAMPLES:
                    segments = segments[::2]
                    stride = 2 * stride
        if not n_samples:
            raise ValueError("The data hold no samples.")
        mean = total / n_samples
        shift = mean * center
        cov = products / n_samples - shift @ shift.T
        return cls(cov, (mean - shift)[:, 0], n_samples, tuple(each - shift for each in segments))

    def transform(self, matrix: Array) -> Self:
        """Compute the moments of ``matrix @ data``.

        Parameters
        ----------
        matrix : ndarray, shape (n_outputs, n_sensors) or (n_sensors,)
            A linear map, or the diagonal of one.

        Returns
        -------
        moments : Moments
            The moments of the mapped data.
        """

        def apply(data: Array) -> Array:
            return matrix[:, None] * data if matrix.ndim == 1 else matrix @ data

        cov = apply(apply(self.cov).T)
        mean = apply(self.mean[:, None])[:, 0]
        return type(self)(cov, mean, self.n_samples, tuple(map(apply, self.segments)))

    def effective_samples(self, whitener: Array | None = None) -> float:
        """Estimate how many independent samples the data are worth, from their bandwidth.

        Parameters
        ----------
        whitener : ndarray, shape (n_sensors, n_sensors) | None
            Applied first, so that a few strong patterns do not decide. None gives every sensor
            the same power, and caps every pattern at that of one sensor.

        Returns
        -------
        n_effective : float
            A number from 1 to ``n_samples``.
        """
        if whitener is None:
            variances = self.cov.diagonal().copy()
            variances[variances <= 0] = 1
            ridge: Array = np.diag(variances)
            whitener = whitener_of(self.cov + ridge)
        independent = total = 0.0
        for segment in self.segments:
            n_times = segment.shape[1]
            spectra = fft.rfft(whitener @ segment * np.hanning(n_times + 2)[1:-1])
            spectrum = np.sum(spectra.real**2 + spectra.imag**2, axis=0)
            if spectrum.any():
                independent += min(n_times, 2 / np.sum((spectrum / spectrum.sum()) ** 2))
                total += n_times
        return self.n_samples * (independent / total if total else 1.0)


def as_moments(data: ArrayLike | Moments, n_sensors: int | None = None) -> Moments:
    """Check the data that a solver was given, and reduce them to their moments."""
    if not isinstance(data, Moments):
        data = Moments.from_blocks([check_matrix("data", data, rows=n_sensors)])
    if not check_matrix("data", data.cov, rows=n_sensors).any():
        raise ValueError("The data are all zeros.")
    return data


def pivoted_root(cov: Array, tol: float = 1e-10) -> Array:
    """R with R R' = cov and as few columns as its rank, the largest first."""
    factor, pivots, rank, _ = linalg.lapack.dpstrf(cov, lower=True, tol=tol * np.diag(cov).max())
    return np.asfortranarray(np.tril(factor[:, :rank])[np.argsort(pivots)])


def covariance_root(cov: Array) -> Array:
    """R with R R' = cov, as the kernels take it: with few columns, or else lower triangular."""
    root = pivoted_root(cov, 1e-8)
    if root.shape[1] > len(cov) // 2:  # products with a triangle take half the time
        root = linalg.cholesky(cov + 1e-10 * np.trace(cov) * np.eye(len(cov)), lower=True)
    return np.asfortranarray(root if root.size else np.zeros((len(cov), 1)))
