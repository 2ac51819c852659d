from .._utils.types import Array

def solve(
    fields: Array,
    starts: Array,
    diagonals: Array,
    data: Array,
    odds: Array,
    variances: Array,
    tol: float,
) -> tuple[Array, Array, Array]: ...
