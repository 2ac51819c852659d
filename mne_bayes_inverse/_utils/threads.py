"""Threads: BLAS is held to one, and large jobs are split over as many as it would have used.

NumPy and SciPy each bring a BLAS with its own thread pool, and the two pools fight over the cores
when small products alternate between them.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

from .types import Array

MOST_THREADS = 8


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _Limit:
    """The process-wide limit, which concurrent fits share: the last one out lifts it."""

    lock = threading.Lock()
    stack = ExitStack()
    holders = 0
    freed = 1


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, and leave the others to `thread_map`."""
    with _Limit.lock:
        if not _Limit.holders:
            _Limit.freed = min((pool["num_threads"] for pool in _blas().info()), default=1)
            _Limit.stack.enter_context(_blas().limit(limits=1))
        _Limit.holders += 1
        own = _blas().limit(limits=1)  # under OpenMP, each thread has a limit of its own
    try:
        yield
    finally:
        with _Limit.lock:
            own.restore_original_limits()
            _Limit.holders -= 1
            if not _Limit.holders:
                _Limit.stack.close()
                _Limit.freed = 1


def thread_map[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Apply a function that releases the GIL to each item, on the threads that BLAS gave up."""
    n_threads = min(_Limit.freed, MOST_THREADS, len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads, initializer=lambda: _blas().limit(limits=1)) as pool:
        return list(pool.map(function, items))


def product(tall: Array, matrix: Array) -> Array:
    """``tall @ matrix``, with the rows shared among those threads."""
    out = np.empty((len(tall), matrix.shape[1]), np.result_type(tall, matrix))

    def fill(part: slice) -> None:
        np.matmul(tall[part], matrix, out=out[part])

    thread_map(fill, blocks(len(out), 4096))
    return out


def blocks(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into slices of at most `size`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
