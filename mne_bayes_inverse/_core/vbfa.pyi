from .._utils.types import Array

class FactorPosterior:
    loadings: Array
    uncertainty: Array
    moments: Array
    noise: Array
    alpha: Array
    def __init__(self, loadings: Array, noise: Array, n_samples: float) -> None: ...
    def iterate(
        self, cov: Array, n_samples: float, floor: Array, max_sweeps: int, tol: float
    ) -> Array: ...
