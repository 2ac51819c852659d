"""Non-negative matrix factorisation with many restarts at once, sparseness and consensus.

scikit-learn's solver takes one start at a time, and has no constraint on sparseness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._utils.checks import check_count, check_matrix, check_number
from .._utils.threads import blocks
from .._utils.types import Array

TINY = 1e-12
HELD = 1 << 22  # activations of the restarts that run together


@dataclass(frozen=True, eq=False)
class Consensus:
    """How well the restarts of one rank agree on the grouping of the rows.

    Attributes
    ----------
    rank : int
        The number of components.
    matrix : ndarray, shape (n_rows, n_rows)
        The share of restarts in which two rows have their largest weight in the same component.
    cophenetic : float
        The cophenetic correlation of its average-linkage tree: 1 is full agreement.
    area : float
        The area under the cumulative distribution of its entries.
    """

    rank: int
    matrix: Array
    cophenetic: float
    area: float


@dataclass(frozen=True, eq=False)
class Factorization:
    """The result of :func:`nmf`: the data are close to ``basis @ activations``.

    Attributes
    ----------
    basis : ndarray, shape (n_rows, rank)
        The basis functions, of unit length.
    activations : ndarray, shape (rank, n_columns)
        The activation functions.
    loss : float
        The sum of squared errors.
    consensus : list of Consensus
        One for each rank that was tried.
    """

    basis: Array
    activations: Array
    loss: float
    consensus: list[Consensus]


def nmf(
    data: ArrayLike,
    rank: int | Sequence[int],
    *,
    sparseness: float | None = None,
    n_restarts: int = 8,
    n_iter: int = 40,
    rng: int | np.random.Generator = 0,
) -> Factorization:
    """Factorise non-negative data by hierarchical alternating least squares.

    Parameters
    ----------
    data : array-like, shape (n_rows, n_columns)
        The data.
    rank : int | sequence of int
        The number of components. Among several, those count whose cophenetic correlation is within
        0.01 of the best (Brunet et al., 2004), and of these the lowest is chosen whose loss is
        within 1% of the data's sum of squares from theirs.
    sparseness : float | None
        The sparseness of each basis function (Hoyer, 2004), from 0 (even) to 1 (a single row).
    n_restarts : int
        The number of random starts, of which the best is returned.
    n_iter : int
        The sweeps over both factors.
    rng : int | numpy.random.Generator
        The seed.

    Returns
    -------
    factorization : Factorization
        The factors.
    """
    matrix = check_matrix("data", data)
    if not matrix.size or matrix.min() < 0 or not matrix.any():
        raise ValueError("data must be non-negative, and not all zeros.")
    ranks = check_nmf(rank, sparseness, n_restarts)
    check_count("n_iter", n_iter)
    rng = np.random.default_rng(rng)
    peak = float(matrix.max())
    scaled = np.ascontiguousarray(matrix / peak, np.result_type(matrix, np.float32))
    best, lowest, agreements = [], [], []
    for count in ranks:
        starts = _seeds(scaled, count, n_restarts, rng)
        groups = blocks(n_restarts, max(HELD // (count * scaled.shape[1]), 1))
        losses = np.concatenate([_descend(scaled, starts[g], sparseness, n_iter) for g in groups])
        bases = unit(starts)
        best.append(bases[losses.argmin()].T)
        lowest.append(losses.min())
        agreements.append(_consensus(bases))
    cophenetic = np.array([each.cophenetic for each in agreements])
    misfits = np.where(cophenetic >= cophenetic.max() - 0.01, lowest, np.inf)
    basis = best[np.argmax(misfits <= misfits.min() + 0.01 * np.sum(scaled**2))]
    activations = activate(basis, scaled, n_iter)
    loss = peak**2 * float(np.sum((scaled - basis @ activations) ** 2, dtype=float))
    return Factorization(basis, peak * activations, loss, agreements)


def check_nmf(rank: int | Sequence[int], sparseness: float | None, n_restarts: int) -> list[int]:
    """Check the options of `nmf`, and return the ranks in rising order."""
    ranks = list(rank) if isinstance(rank, Sequence | np.ndarray) else [rank]
    for count in ranks or [0]:
        check_count("rank", count)
        check_number("rank", count, 1, 200)
    if sparseness is not None:
        check_number("sparseness", sparseness, 0, 1)
    check_count("n_restarts", n_restarts)
    check_number("n_restarts", n_restarts, 1, 10_000)
    return sorted({int(count) for count in ranks})


def activate(basis: Array, data: Array, n_iter: int = 40) -> Array:
    """The non-negative activations that explain the data best, given the basis."""
    activations = np.zeros((1, basis.shape[1], data.shape[1]), data.dtype)
    gram, products = (basis.T @ basis)[None], (basis.T @ data)[None]
    for _ in range(n_iter):
        _sweep(activations, gram, products)
    return activations[0]


def hoyer(vectors: Array, sparseness: float) -> Array:
    """The closest non-negative vectors of this sparseness, along the last axis."""
    size = vectors.shape[-1]
    ratio = (np.sqrt(size) - sparseness * (np.sqrt(size) - 1)) ** 2  # of |x|_1² to |x|_2²
    # A slight tilt breaks ties, among which no threshold could choose.
    tilted = vectors + 1e-6 * (np.abs(vectors).max() + TINY) * np.linspace(1, 0, size)
    falling = -np.sort(-tilted)
    counts = np.arange(1, size + 1)
    drops = falling[..., :1] - falling
    mean = drops.cumsum(-1) / counts
    variance = ((drops**2).cumsum(-1) / counts - mean**2).clip(0)
    cuts = falling[..., :1] - mean - np.sqrt(ratio * variance / (counts - ratio).clip(TINY))
    fits = (counts > ratio) & (cuts >= np.roll(falling, -1, -1)) | (counts == size)
    cut = np.take_along_axis(cuts, fits.argmax(-1)[..., None], -1)
    shape = (tilted - cut).clip(0) if size > 1 else np.ones_like(tilted)
    shape /= shape.max(-1, keepdims=True)
    return unit(shape) * np.vecdot(unit(shape), vectors).clip(0)[..., None]


def unit(vectors: Array) -> Array:
    """Scale to unit length along the last axis. Zeros stay zeros."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + TINY)


def _seeds(data: Array, rank: int, n_restarts: int, rng: np.random.Generator) -> Array:
    """Bases (restarts, rank, rows) of columns that k-means++ draws far apart in angle."""
    columns = unit(data.T)
    bases = np.empty((n_restarts, rank, len(data)), data.dtype)
    distances = np.tile(columns.any(axis=1).astype(data.dtype), (n_restarts, 1))
    for k in range(rank):
        odds = np.cumsum(distances**2 + TINY, axis=1)
        bases[:, k] = columns[np.argmax(odds >= rng.random((n_restarts, 1)) * odds[:, -1:], axis=1)]
        distances = np.minimum(distances, 1 - bases[:, k] @ columns.T)
    return bases


def _descend(data: Array, bases: Array, sparseness: float | None, n_iter: int) -> Array:
    """Improve the bases in place, and return their losses less the data's sum of squares."""
    activations = np.zeros((*bases.shape[:2], data.shape[1]), data.dtype)
    for _ in range(n_iter):
        _sweep(activations, *_moments(bases, data))
        gram, products = _moments(activations, data.T)
        _sweep(bases, gram, products, sparseness)
    return np.sum((gram @ bases - 2 * products) * bases, axis=(1, 2), dtype=float)


def _moments(fixed: Array, data: Array) -> tuple[Array, Array]:
    products = fixed.reshape(-1, len(data)) @ data
    return fixed @ fixed.mT, products.reshape(*fixed.shape[:2], -1)


def _sweep(free: Array, gram: Array, products: Array, sparseness: float | None = None) -> None:
    """Set each component in turn to its best value given the others."""
    for k in range(free.shape[1]):
        step = (products[:, k] - (gram[:, k, None] @ free)[:, 0]) / (gram[:, k, k, None] + TINY)
        step += free[:, k]
        free[:, k] = np.maximum(step, 0) if sparseness is None else hoyer(step, sparseness)


def _consensus(bases: Array) -> Consensus:
    from scipy.cluster.hierarchy import cophenet, linkage

    n_restarts, rank, size = bases.shape
    member = bases.argmax(axis=1)[:, None] == np.arange(rank)[:, None]
    groups = member.reshape(-1, size).astype(float)
    matrix = groups.T @ groups / n_restarts
    distances = 1 - matrix[np.triu_indices(size, 1)]
    varied = distances.size > 1 and np.ptp(distances) > 0
    cophenetic = cophenet(linkage(distances, "average"), distances)[0] if varied else 1.0
    return Consensus(
        rank, matrix, float(cophenetic), float(distances.sum() / max(distances.size, 1))
    )
