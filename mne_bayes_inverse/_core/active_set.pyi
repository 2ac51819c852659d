from .._utils.types import Array

def optimize(
    white_gain: Array,
    white_root: Array,
    variances: Array,
    prices: Array,
    charge: float,
    tol: float,
    max_sweeps: int,
) -> bool: ...
