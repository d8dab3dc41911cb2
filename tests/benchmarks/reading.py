"""Opening data: whole processes beside a bare `pandas.read_csv`, and the line parser's rate."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from perceptui.core.data.reading.files import read_table
from perceptui.core.data.reading.serial_line import parse_line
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

    lines = [f"12:00:01.123 -> R: {n % 251} G: {n % 241} B: {n % 239}" for n in range(50_000)]
    seconds = best_of(3, lambda: list(map(parse_line, lines)))
    yield Row("Parse serial lines", f"{len(lines) / seconds:,.0f} lines/s", "", "", None)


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
