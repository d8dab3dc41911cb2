"""Shares a large step among threads.

The first thread leads. It announces each stage of a step as a new round, and every thread then
claims parts of it: its own, then any that are still free. So the leader never waits for a helper
that has not started. Each number is computed by one thread, in the same order whichever that is,
so the result does not depend on how many there are.
"""

from perceptui.core.net.kernels.batches import run_part
from perceptui.core.net.kernels.compiler.language import (
    atomic_add,
    atomic_load,
    compare_and_swap,
    kernel,
    subroutine,
)
from perceptui.core.net.kernels.structs import CLAIMS, DONE, PARTS, ROUND, ROWS, STAGE, Job


@subroutine
def _take_parts(job: Job, thread: int, number: int) -> None:
    signals = job.signals
    parts = signals[PARTS, 0]
    for turn in range(parts):
        part = (thread + turn) % parts
        if compare_and_swap(signals, (CLAIMS + part, 0), number - 1, number):
            run_part(job, signals[STAGE, 0], signals[ROWS, 0], part, parts)
            atomic_add(signals, (DONE, 0), 1)


@kernel
def run_stage(job: Job, stage: int, rows: int) -> None:
    """Return when all the parts of this stage are done."""
    signals = job.signals
    parts = signals[PARTS, 0]
    if parts == 1:
        run_part(job, stage, rows, 0, 1)
    else:
        signals[STAGE, 0], signals[ROWS, 0], signals[DONE, 0] = stage, rows, 0
        _take_parts(job, 0, atomic_add(signals, (ROUND, 0), 1) + 1)
        while atomic_load(signals, (DONE, 0)) < parts:
            pass


@kernel
def help_leader(job: Job, thread: int) -> None:
    """Take parts of each round, until the round is negative. Rounds are too short to sleep in."""
    seen = 0
    while seen >= 0:
        number = atomic_load(job.signals, (ROUND, 0))
        if number > seen:
            _take_parts(job, thread, number)
        seen = number
