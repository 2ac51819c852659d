"""The last result of a costly computation, kept for as long as its inputs stay the same."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from .types import Array


class Memo[T]:
    """One result, and copies of the arrays that it was computed from."""

    def __init__(self) -> None:
        self._last: tuple[list[Array], T, object] | None = None

    def get(self, inputs: Sequence[Array], compute: Callable[[], T], owner: object = None) -> T:
        """The result for these inputs. It is forgotten once its `owner`, if any, is gone."""
        last = self._last  # other threads may replace it
        same = partial(np.array_equal, equal_nan=True)
        if last and len(last[0]) == len(inputs) and all(map(same, last[0], inputs, strict=True)):
            return last[1]
        last = self._last = None  # never hold two
        result = compute()
        watch = None if owner is None else weakref.ref(owner, lambda _: self.forget())
        self._last = [np.array(each) for each in inputs], result, watch
        return result

    def forget(self) -> None:
        """Let go of the result."""
        self._last = None
