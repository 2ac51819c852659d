"""Type aliases."""

from typing import Any

from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]
type Verbose = bool | str | int | None
Sparse = sparse.csr_array
