"""Decides how many threads share the steps of a training, and starts them."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import inf
from weakref import WeakSet

import numpy as np

from perceptui.core.cores import core_count
from perceptui.core.net.kernels.structs import CLAIMS, PADDING, PARTS, ROUND

MOST_THREADS = 8
# Multiplications of a forward pass that repay a thread: in each block of rows, and in each call.
_BLOCK_WORK, _CALL_WORK = 1 << 20, 1 << 26
_LATELY = 0.05  # seconds; also how long a team works before it is judged
_LEAST_SHARE = 0.7  # of a core, for each thread
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0  # seconds of working alone, as the cores stay busy

_teams: WeakSet["Team"] = WeakSet()
_lock = threading.Lock()


class Team:
    """The threads of one training. Small steps get only the caller's own.

    Threads that wait for each other lose time unless each has a core. So trainings that run side
    by side divide the cores, and a team that finds them busy with other work goes on alone for a
    while. None of this changes a result: see `sharing`.
    """

    def __init__(self) -> None:
        # A row for each, so that no two share a cache line.
        self.signals = np.zeros((CLAIMS + MOST_THREADS, 2 * PADDING), np.int32)
        self._worked_until = self._alone_until = -inf
        self._seconds = self._processor_seconds = 0.0
        self._pause = _FIRST_PAUSE
        with _lock:
            _teams.add(self)

    def run(self, call: Callable[[int], None], block_work: int, call_work: int) -> None:
        """`call` is given each thread's number. The leader's, 0, is made by the calling thread."""
        self.signals[:, 0] = 0
        self.signals[PARTS, 0] = size = self.size(block_work, call_work)
        self._worked_until = inf
        try:
            if size == 1:
                call(0)
            else:
                self._run_together(call, size)
        finally:
            self._worked_until = time.monotonic()

    def size(self, block_work: int, call_work: int) -> int:
        useful = min(block_work // _BLOCK_WORK, call_work // _CALL_WORK, MOST_THREADS)
        if useful < 2 or (now := time.monotonic()) < self._alone_until:
            return 1
        with _lock:
            others = sum(it is not self and now - it._worked_until < _LATELY for it in _teams)
        return max(min(useful, core_count() // (1 + others)), 1)

    def _run_together(self, call: Callable[[int], None], size: int) -> None:
        def timed(thread: int) -> float:
            start = time.thread_time()
            call(thread)
            return time.thread_time() - start

        start = time.monotonic()
        with ThreadPoolExecutor(size - 1) as pool:
            try:
                helpers = [pool.submit(timed, thread) for thread in range(1, size)]
                own = timed(0)
            finally:
                self.signals[ROUND, 0] = -1
        self._processor_seconds += min(own, *(helper.result() for helper in helpers))
        self._seconds += time.monotonic() - start
        if self._seconds > _LATELY:
            if self._processor_seconds < _LEAST_SHARE * self._seconds:
                self._alone_until = time.monotonic() + self._pause
                self._pause = min(4 * self._pause, _LONGEST_PAUSE)
            else:
                self._pause = _FIRST_PAUSE
            self._seconds = self._processor_seconds = 0.0
