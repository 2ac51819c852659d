from .._utils.types import Array

class Model:
    floor: float
    shrinkage: float
    scale_free: bool
    cost: float
    level: float
    sensors: Array
    scales: Array
    noise: Array
    sources: Array
    whitener: Array
    white_root: Array
    def __init__(
        self,
        root: Array,
        fixed: Array,
        terms: Array | None = ...,
        scales: Array | None = ...,
        sensors: Array | None = ...,
    ) -> None: ...
    def compete(self, sources: Array, power: float) -> None: ...
    def learn_noise(self, n_passes: int) -> float: ...

def statistics(model: Model, gain: Array, n_orient: int) -> tuple[Array, Array]: ...
def gram_matrices(model: Model, gain: Array, z: Array, q: Array) -> None: ...
def whitener_of(cov: Array) -> Array: ...
def place(model: Model, gain: Array, variances: Array) -> None: ...
def iterate(
    model: Model,
    gain: Array,
    variances: Array,
    n_passes: int,
    power: float,
    l1: Array | None = ...,
    prior: Array | None = ...,
    weight: float = ...,
) -> Array: ...
