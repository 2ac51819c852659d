"""Type aliases."""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Sparse: TypeAlias = sparse.csr_array
