from .._utils.types import Array

class Factors:
    count: int
    edge: float
    strongest: float
    regress: bool
    loadings: Array
    def __init__(self, start: Array, rank: int) -> None: ...
