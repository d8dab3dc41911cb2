"""Whole commands, from start to exit, beside scripts that do the same jobs."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.harness import MUSHROOMS, PERCEPTUI, TABLES, Row, time_process

DATA = [MUSHROOMS, "--target", "class", "--holdback", "5"]
GRID = ["--vary", "hidden=8/40/16,16/40,40", "--vary", "learning-rate=0.001/0.003/0.01/0.03"]


def script(name, *arguments):
    return [sys.executable, Path(__file__).with_name(f"peer_{name}.py"), *arguments]


def race(work, ours, peer, peer_name, factor):
    ratio = peer.seconds / ours.seconds
    return Row(
        work,
        f"{ours.seconds:.2f} s ({ratio:.1f}×)",
        f"{peer_name} {peer.seconds:.2f} s",
        f"{factor}×",
        ratio >= factor,
    )


def run():
    with TemporaryDirectory() as name:
        folder = Path(name)
        train = [*PERCEPTUI, "train", *DATA, "--out", "model.json", "--json"]
        first = min(
            time_process(train, 1, folder, {"NUMBA_CACHE_DIR": str(folder / f"cache{turn}")})
            for turn in range(3)
        )
        warm = time_process(train, 7, folder, stdout=folder / "result.json")
        result = json.loads((folder / "result.json").read_text())
        # The peer takes whole epochs only, so it gets the nearest number to ours.
        epochs = round(result["samples"] / result["train_rows"])
        peer = time_process(script("train", MUSHROOMS, "peer.joblib", epochs), 3, folder)
        yield race("Warm `train`, mushrooms", warm, peer, "scikit-learn", 5)
        yield race("First `train`, compiling included", first, peer, "scikit-learn", 1)
        yield Row(
            "Peak memory of a warm `train`",
            f"{warm.megabytes:.0f} MB",
            f"scikit-learn {peer.megabytes:.0f} MB",
            "under 400 MB",
            warm.megabytes < 400,
        )

        for table, header in (
            ("robot", "header"),
            ("sonar", "none"),
            ("winequality-white", "none"),
        ):
            path = TABLES / f"{table}.csv"
            ours, peer = (
                time_process(command, 5, folder)
                for command in (
                    [*PERCEPTUI, "train", path, "--out", "table.json"],
                    script("forest", path, "forest.joblib", header),
                )
            )
            yield race(f"`train`, {table}", ours, peer, "a random forest", 2)

        header, _, rows = MUSHROOMS.read_bytes().partition(b"\n")
        (folder / "big.csv").write_bytes(header + b"\n" + rows * 10)
        ours, peer = (
            time_process(command, 3, folder, stdout=folder / "out.csv")
            for command in (
                [*PERCEPTUI, "predict", "model.json", "big.csv"],
                script("predict", "peer.joblib", "big.csv"),
            )
        )
        yield race("`predict`, 610,690 rows, file to file", ours, peer, "scikit-learn", 2)

        sweep = [*PERCEPTUI, "sweep", *DATA, *GRID, "--epochs", "1", "--workspace"]
        ours = min(time_process([*sweep, f"sweep{turn}"], 1, folder) for turn in range(3))
        peer = time_process(script("sweep", MUSHROOMS), 2, folder)
        yield race("`sweep`, 48 one-epoch runs, two cores", ours, peer, "`GridSearchCV`", 10)

        light = [*PERCEPTUI, "train", "traffic-light"]
        kernels, plain = (
            time_process(light, 3, folder, {"PERCEPTUI_ENGINE": engine}).seconds
            for engine in ("kernels", "numpy")
        )
        yield Row(
            "`train traffic-light` on the numpy engine",
            f"{plain:.2f} s ({plain / kernels:.1f}× as long)",
            f"our kernels {kernels:.2f} s",
            "at most 10× as long",
            plain <= 10 * kernels,
        )

        for command in ("--help", "examples"):
            seconds = time_process([*PERCEPTUI, command], 5, folder).seconds
            yield Row(f"`{command}`", f"{seconds:.2f} s", "", "", None)
