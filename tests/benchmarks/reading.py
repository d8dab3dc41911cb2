"""Opening data: whole processes beside a bare `pandas.read_csv`, and the rate for logs."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from perceptui.core.data.reading.files import read_table
from tests.benchmarks.harness import MUSHROOMS, Row, best_of, time_process

OURS = """
import sys
from perceptui.core.formats.sources import load_data
from perceptui.core.data.settings import DataSettings
dataset = load_data(DataSettings(sources=(sys.argv[1],)), seed=0)
for part in (dataset.train, dataset.test):
    part.inputs, part.targets
"""
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1], sep=sys.argv[2])"


def run() -> Iterator[Row]:
    ours, peer = _open(MUSHROOMS, ";", repeats=7)
    yield _row(
        "Open and normalize mushrooms",
        ours,
        peer,
        "under 1.5 × read_csv",
        ours.seconds < 1.5 * peer.seconds,
    )
    with TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        header, rows = MUSHROOMS.read_bytes().split(b"\n", 1)
        path.write_bytes(header + b"\n" + rows * 10)
        large, peer = _open(path, ";")
        met = large.seconds <= 12 * ours.seconds and large.megabytes < 1000
        yield _row("The same with ten times the rows", large, peer, "12 × the above, 1 GB", met)
        for work, frame in _generated().items():
            frame.to_csv(path, index=False)
            yield _row(work, *_open(path, ","), "", None)
        yield _json_lines(Path(folder, "data.jsonl"))
        yield from _logs(Path(folder, "log.txt"))


LOGS = {
    "keys": "R: {1} G: {2} B: {3}",
    "a monitor's stamps": "{0} -> R: {1} G: {2} B: {3}",
    "a clock and a word": "I ({4}) app: temp={1}.5 hum={2} state=cold",
    "three lines a reading": "Temp: {1}.5 C\nHum: {2} %\nLight: {3}",
}
READ_LOG = """
import sys, time
from pathlib import Path
import pandas
from perceptui.core.data.reading{} import read_table
start = time.process_time()
read_table([Path(sys.argv[1])])
print(time.process_time() - start)
"""


def _logs(path):
    """Processor time for reading alone. PERCEPTUI_RELEASED may name an install of 0.1.0."""

    def seconds(module=".files", **variables):
        command = [sys.executable, "-c", READ_LOG.format(module), path]
        options = {"env": os.environ | variables, "cwd": path.parent}
        return min(float(subprocess.check_output(command, **options)) for _ in range(3))

    for work, form in LOGS.items():
        ours = []
        for lines in (100_000, 1_000_000):
            with path.open("w") as file:
                for n in range(lines // (form.count("\n") + 1)):
                    stamp = f"{n // 360_000:02}:{n // 6000 % 60:02}:{n % 6000 / 100:06.3f}"
                    print(form.format(stamp, n % 251, n * 7 % 241, n * 13 % 239, 10 * n), file=file)
            ours.append(seconds())
        small, large = ours
        released = os.environ.get("PERCEPTUI_RELEASED")
        peer = seconds("", PYTHONPATH=released) if released else None
        yield Row(
            f"Read a million lines of a log: {work}",
            f"{large:.2f} s ({large / small:.1f} × 100,000 lines)",
            f"perceptui 0.1.0 {peer:.2f} s" if peer else "",
            "12 × 100,000 lines" + ", and 0.1.0" * bool(peer),
            large <= min(12 * small, peer or large),
        )


def _json_lines(path):
    """Reading alone, in this process."""
    random = np.random.default_rng(0)
    seconds = []
    for rows in (100_000, 1_000_000):
        frame = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=list("xyz"))
        frame.assign(door="open").to_json(path, orient="records", lines=True)
        seconds.append(best_of(3, lambda: read_table([path])))
    peer = best_of(3, lambda: pd.read_json(path, lines=True))
    small, large = seconds
    return Row(
        "Read a million JSON lines",
        f"{large:.2f} s ({large / small:.1f} × 100,000 lines)",
        f"pandas.read_json {peer:.2f} s",
        "12 × 100,000 lines",
        large <= 12 * small,
    )


def _generated():
    random = np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(2000, 2000)).round(3)).add_prefix("x")
    towns = pd.DataFrame({"town": random.integers(500, size=600_000), "x": random.random(600_000)})
    return {
        "Open 2,000 columns of 2,000 rows": wide.assign(label=random.integers(200, size=2000)),
        "Open 600,000 rows with 500 labels": towns.assign(
            town="town " + towns.town.astype(str), label=random.integers(2, size=600_000)
        ),
    }


def _open(path, separator, repeats=3):
    """Ours and the peer's, in turn, so that a busy spell slows both."""
    commands = [[sys.executable, "-c", script, path, separator] for script in (OURS, PANDAS)]
    runs = [[time_process(command, repeats=1) for command in commands] for _ in range(repeats)]
    return tuple(map(min, zip(*runs, strict=True)))


def _row(work, ours, peer, target, met):
    ratio = ours.seconds / peer.seconds
    return Row(
        work,
        f"{ours.seconds:.2f} s, {ours.megabytes:.0f} MB ({ratio:.2f} × read_csv)",
        f"pandas.read_csv alone {peer.seconds:.2f} s, {peer.megabytes:.0f} MB",
        target,
        met,
    )
