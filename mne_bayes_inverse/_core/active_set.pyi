from .._utils.types import Array

def optimize(
    z: Array,
    q: Array,
    variances: Array,
    penalties: Array,
    counts: Array,
    entry_penalties: Array,
    l1: Array,
    tol: float,
    max_sweeps: int,
    most_added: int,
) -> bool: ...
