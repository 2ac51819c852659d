"""The matrices that each kind of blind source separation diagonalises, and their diagonaliser.

All take white data as a list of segments (n_sources, n_times), which no lag crosses.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .._core.jacobi import sweep
from .._utils.checks import check_count, check_number
from .._utils.docstrings import documented
from .._utils.threads import blocks, thread_map
from .._utils.types import Array

SUMMED_SAMPLES = 4096  # samples whose products are summed in single precision
LEAST_AUTOCORRELATION = 0.05  # the least autocorrelation that robust whitening divides by


@documented
def joint_diagonalize(
    matrices: ArrayLike, *, tol: float = 1e-6, max_iter: int = 500
) -> tuple[Array, int]:
    """Find the rotation that makes symmetric matrices as diagonal as it can, all at once.

    {joint_diagonalization}

    Parameters
    ----------
    matrices : array-like, shape (n_matrices, n, n)
        The matrices. Only their symmetric parts count.
    tol : float
        Stop when a sweep moves less than this share of their sum of squares onto the diagonals.
    max_iter : int
        The most sweeps over all pairs of axes.

    Returns
    -------
    rotation : ndarray, shape (n, n)
        ``rotation @ matrices @ rotation.T`` is nearly diagonal.
    n_iter : int
        The number of sweeps.
    """
    stack = np.asarray(matrices)
    if stack.ndim != 3 or stack.shape[1] != stack.shape[2] or not np.isfinite(stack).all():
        raise ValueError(f"matrices must be finite and of shape (k, n, n), got {stack.shape}.")
    check_number("tol", tol)
    check_count("max_iter", max_iter)
    stack = (stack + stack.mT) / (2 * np.linalg.norm(stack) or 1)
    # Start from the axes of the sum of their squares, which are theirs if they commute.
    flat = stack.reshape(-1, stack.shape[2])
    rotation = np.ascontiguousarray(np.linalg.eigh(flat.T @ flat)[1].T, float)
    turned = rotation.astype(stack.dtype) @ stack @ rotation.T.astype(stack.dtype)
    work = np.ascontiguousarray(np.moveaxis(turned, 0, -1), np.float32)
    least = tol / len(rotation) ** 2
    sweeps = (n for n in range(1, max_iter + 1) if sweep(work, rotation, least) <= tol)
    n_iter = next(sweeps, max_iter)
    return rotation, n_iter


def lagged_covariances(segments: Sequence[Array], lags: Sequence[int]) -> Array:
    """The symmetric covariance at each lag in samples, for the lags that fit into a segment."""
    lengths = np.array([segment.shape[1] for segment in segments])
    lags = [lag for lag in lags if lag < lengths.max()]
    gap = np.zeros((len(segments[0]), max(lags, default=0)), np.float32)
    data = np.hstack([part for segment in segments for part in (segment, gap)])

    def products(part: slice) -> Array:
        return np.array([data[:, part] @ data[:, part.start + n : part.stop + n].T for n in lags])

    parts = blocks(data.shape[1] - gap.shape[1], SUMMED_SAMPLES)
    total = np.zeros(())
    for group in blocks(len(parts), 8):
        total = total + np.sum(thread_map(products, parts[group]), axis=0, dtype=float)
    counts = (lengths - np.array(lags)[:, None]).clip(0).sum(axis=1)
    return (total + total.mT) / (2 * counts[:, None, None])


def block_covariances(segments: Sequence[Array], lags: Sequence[int], n_blocks: int) -> Array:
    """The lagged covariances of each of so many equal spans of time."""
    ends = np.cumsum([0, *(segment.shape[1] for segment in segments)])
    matrices = []
    for start, stop in pairwise(np.linspace(0, ends[-1], n_blocks + 1).astype(int)):
        parts = [
            segment[:, max(start - first, 0) : stop - first]
            for segment, (first, last) in zip(segments, pairwise(ends), strict=True)
            if first < stop and last > start
        ]
        matrices.append(lagged_covariances(parts, lags))
    return np.concatenate(matrices)


def cumulant_matrices(segments: Sequence[Array]) -> Array:
    """The fourth-order cumulants, as a matrix for each pair of sources."""
    data = np.hstack(segments)
    size = len(data)
    rows, columns = np.triu_indices(len(data))
    same = rows == columns
    moments = _fourth_moments(data) - np.outer(same, same) - np.diag(1.0 + same)
    matrices = np.empty((len(rows), size, size), np.float32)
    matrices[:, rows, columns] = matrices[:, columns, rows] = moments
    matrices[~same] *= np.sqrt(2)  # for the pair's mirror image
    return matrices


def _fourth_moments(data: Array) -> Array:
    """The mean products of all pairs of pairs. Only those with i <= j <= k <= l are summed."""
    first, second = np.triu_indices(len(data))
    number = np.zeros((len(data),) * 2, np.int32)
    number[first, second] = np.arange(len(first))
    sums = np.zeros((len(first), len(first)))
    for part in blocks(data.shape[1], SUMMED_SAMPLES):
        pairs = np.vstack([data[index, part] * data[index:, part] for index in range(len(data))])
        for group in blocks(len(data), 8):
            low = np.flatnonzero((second >= group.start) & (second < group.stop))
            high = slice(number[group.start, group.start], None)
            sums[low, high] += pairs[low] @ pairs[high].T
    moments = np.empty_like(sums)
    for row, (i, j) in enumerate(zip(first, second, strict=True)):
        middle = np.maximum(i, first), np.minimum(j, second)
        lower = number[np.minimum(i, first), np.minimum(*middle)]
        moments[row] = sums[lower, number[np.maximum(*middle), np.maximum(j, second)]]
    return moments / data.shape[1]


def robust_whitener(covariance: Array) -> Array:
    """Whiten by the covariance at a short lag, to which white noise adds nothing."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors.T / np.sqrt(np.abs(values).clip(LEAST_AUTOCORRELATION))[:, None]
