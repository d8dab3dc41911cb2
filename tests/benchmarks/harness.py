"""What the benchmarks share: the row of the table, and ways to time things."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from tests.conftest import DATA

MUSHROOMS = DATA / "mushrooms" / "secondary_data_generated.csv"
TABLES = DATA / "tables"
PERCEPTUI = [sys.executable, "-m", "perceptui.tui.cli"]


class Row(NamedTuple):
    """A row of a table. The target is not printed; a miss is told on standard error."""

    work: str
    ours: str
    peer: str
    target: str
    met: bool | None


class Process(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def best_of(repeats, work):
    """The shortest wall time of `work()`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_process(command, repeats=3, cwd=None, env=None, stdout=os.devnull):
    """The fastest of several runs of a whole process."""
    runs = []
    for _ in range(repeats):
        with Path(stdout).open("wb") as out:
            start = time.perf_counter()
            child = subprocess.Popen(
                [str(part) for part in command],
                cwd=cwd,
                env=os.environ | (env or {}),
                stdout=out,
                stderr=subprocess.PIPE,
            )
            errors = child.stderr.read()
            _, status, usage = os.wait4(child.pid, 0)
        runs.append(Process(time.perf_counter() - start, usage.ru_maxrss / 1024))
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise RuntimeError(f"{command} failed:\n{errors.decode()}")
    return min(runs)


def build_fann(folder, rows=1024):
    """The program that times FANN on so many generated rows."""
    program, source = Path(folder) / "fann", Path(__file__).with_name("fann.c")
    flags = ["-O2", f"-DROWS={rows}", "-lfloatfann", "-lm"]
    subprocess.run(["cc", source, "-o", program, *flags], check=True)
    return program
