"""A Gaussian mean over space, in time that grows only as the number of locations."""

import numpy as np
from scipy import sparse

from ..._utils.types import Array
from .geometry import FWHM, TRUNCATION


class Smoother:
    """Values are summed in cubes of one deviation, and each location weighs the cubes around it.

    Distances are straight, since that is how a filter leaks: across a sulcus, not along the cortex.
    """

    def __init__(self, positions: Array, width: float) -> None:
        from scipy.spatial import KDTree

        n = len(positions)
        self.gather = self.spread = sparse.eye_array(n, dtype=np.float32, format="csr")
        if not width:
            return
        points = positions / (width / FWHM)
        corners = np.floor(points - points.min(axis=0)).astype(np.int64)
        keys = np.ravel_multi_index(corners.T, corners.max(axis=0) + 1)
        _, cubes, counts = np.unique(keys, return_inverse=True, return_counts=True)
        self.gather = sparse.csr_array((np.ones(n, np.float32), (cubes, np.arange(n))))
        centres = self.gather @ points / counts[:, None]
        near = KDTree(points).sparse_distance_matrix(
            KDTree(centres), TRUNCATION, output_type="ndarray"
        )
        weights = np.exp(-0.5 * near["v"] ** 2)
        weights /= np.bincount(near["i"], weights * counts[near["j"]])[near["i"]]
        self.spread = sparse.csr_array((weights.astype(np.float32), (near["i"], near["j"])))

    def __call__(self, values: Array) -> Array:
        """Smooth values that have a row for each location."""
        return self.spread @ (self.gather @ values)
