"""How many of the processor's cores there are to use. No result may depend on it."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

_Item = TypeVar("_Item")
_VALUES_PER_BLOCK = 1 << 17


def core_count() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    affinity = getattr(os, "sched_getaffinity", None)
    count = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(count, int(limit) or count) if limit.isdecimal() else count


def blocks(count: int, values_each: int, fewest: int = 1) -> list[slice]:
    """Divide so many rows or columns into blocks whose values stay in the processor's cache."""
    size = max(_VALUES_PER_BLOCK // max(values_each, 1), fewest)
    return [slice(start, start + size) for start in range(0, count, size)]


def for_each(work: Callable[[_Item], object], items: Sequence[_Item]) -> None:
    """Share blocks of numpy work among a few threads, if there are enough to repay the threads."""
    left = iter(items)

    def take_items() -> None:
        for item in left:
            work(item)

    # numpy holds the GIL between its operations, so more than four would only wait.
    helpers = min(core_count(), len(items) // 4, 4) - 1 if len(items) >= 8 else 0
    if not helpers:
        return take_items()
    with ThreadPoolExecutor(helpers) as pool:
        # The context carries numpy's error settings.
        others = [pool.submit(copy_context().run, take_items) for _ in range(helpers)]
        take_items()
    for other in others:
        other.result()
