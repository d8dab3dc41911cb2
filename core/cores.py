"""Sharing numpy's work among the processor's cores. No result may depend on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_VALUES_PER_BLOCK = 1 << 19
SMALL_PRODUCT = 1 << 18  # multiplications, which BLAS does on one thread and with no copy
_MOST_THREADS = 4  # numpy holds the GIL between its operations, so more would only wait

_sharing = ContextVar("sharing", default=False)
_blas_lock, _blas_limit = threading.Lock(), ExitStack()
_blas_users = 0


def core_count() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(count, int(limit) or count) if limit.isdecimal() else count


def blocks(count: int, values_each: int, fewest: int = 1) -> list[slice]:
    """Divide so many rows or columns into blocks that stay in the processor's cache.

    Smaller ones would be no quicker, and threads would wait more often for the GIL.
    """
    if count * values_each <= _VALUES_PER_BLOCK:
        return [slice(0, count)] if count else []
    size = max(_VALUES_PER_BLOCK // values_each, fewest)
    if size > 256:
        size = size // 32 * 32 - 16  # rows a power of two apart would crowd into a few cache sets
    return [slice(start, start + size) for start in range(0, count, size)]


def for_each(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """The result for each item. If there are enough, a few threads share them."""
    shared = len(items) >= 4 and not _sharing.get()
    if not (helpers := min(core_count(), len(items) // 2, _MOST_THREADS) - 1 if shared else 0):
        return list(map(work, items))
    left, results = enumerate(items), {}

    def take_items() -> None:
        _sharing.set(True)
        for place, item in left:
            results[place] = work(item)

    with one_blas_thread(), ThreadPoolExecutor(helpers) as pool:
        # The context carries numpy's error settings.
        others = [pool.submit(copy_context().run, take_items) for _ in range(helpers)]
        copy_context().run(take_items)
    for other in others:
        other.result()
    return [results[place] for place in range(len(items))]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads spin long after each product, on the cores that our threads need."""
    global _blas_users
    with _blas_lock:
        # The commands set this variable as they start, which spares them the search for BLAS.
        if not _blas_users and os.environ.get("OPENBLAS_NUM_THREADS") != "1":
            _blas_limit.enter_context(_libraries().limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def in_pieces(matrix: np.ndarray, factors: int, dtype: DTypeLike = np.float32) -> np.ndarray:
    """A matrix [unit, row] as a stack [piece, unit, row], with a further unit that is always 1.

    BLAS multiplies a few `factors` by each of many short pieces twice as fast as by the whole. The
    last piece is filled up with ones.
    """
    width, rows = matrix.shape
    length = min(SMALL_PRODUCT // factors // 64 * 64 or rows, rows)
    whole = (rows - 1) // length if rows else 0  # pieces before the last
    stack = np.empty((whole + 1, width + 1, length), dtype)
    stack[:, -1] = 1
    if start := whole * length:
        stack[:-1, :-1] = matrix[:, :start].reshape(width, whole, length).swapaxes(0, 1)
        stack[-1] = 1
    stack[-1, :-1, : rows - start] = matrix[:, start:]
    return stack
