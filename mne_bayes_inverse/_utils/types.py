"""Type aliases."""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Verbose: TypeAlias = bool | str | int | None
Sparse: TypeAlias = sparse.csr_array
