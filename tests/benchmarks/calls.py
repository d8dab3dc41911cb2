"""Whole calls as users make them, in wall time, with each side's default threads.

The rows are generated. `core.train` also screens the columns, holds back a fifth of the rows and
tests on them, fits the unknown check and measures fixed point; `core.predict` also runs that check
and builds a DataFrame. The peers do none of that.
"""

import json
import logging
import subprocess
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from perceptui import core
from tests.benchmarks.harness import PERCEPTUI, Row, best_of, build_fann


def generated(rows, width, classes):
    random = np.random.default_rng(0)
    x = random.random((rows, width), np.float32)
    y = ((x - 0.5) @ random.normal(size=(width, classes))).argmax(axis=1)
    return x, y, pd.DataFrame(x, columns=[f"x{at}" for at in range(width)])


def race(work, ours, peer, peer_name, factor, repeats):
    def seconds(call):
        time.sleep(0.3)  # the other side's idle BLAS threads spin for a while
        return best_of(repeats, call)

    own, theirs = map(min, zip(*[(seconds(ours), seconds(peer)) for _ in range(2)], strict=True))
    scale, unit = (1, "s") if theirs > 0.2 else (1e3, "ms") if theirs > 1e-3 else (1e6, "µs")
    return Row(
        work,
        f"{own * scale:.3g} {unit} ({theirs / own:.1f}×)",
        f"{peer_name} {theirs * scale:.3g} {unit}",
        f"{factor}×",
        theirs >= factor * own,
    )


def training(width, hidden, batch_size, epochs, factor, repeats):
    x, y, frame = generated(20_000, width, 10)
    frame = frame.assign(label=y)
    settings = {"batch_size": batch_size, "max_iter": epochs, "n_iter_no_change": epochs}
    layers = "-".join(map(str, (width, *hidden, 10)))
    return race(
        f"`core.train`, 20,000 rows, {layers}, batch {batch_size}, {epochs} epochs",
        lambda: core.train(frame, "label", hidden=hidden, batch_size=batch_size, epochs=epochs),
        lambda: MLPClassifier(hidden, random_state=0, **settings).fit(x, y),
        "`MLPClassifier.fit`",
        factor,
        repeats,
    )


def predicting(work, count, as_frame, factor, repeats, dtype=np.float32):
    x, y, frame = generated(200_000, 8, 2)
    x, frame = x.astype(dtype), frame.astype(dtype)
    model = core.train(frame[:5000].assign(label=y[:5000]), "label", hidden=[32, 32], ramps=0)
    rows = frame if as_frame else x
    peer = MLPClassifier((32, 32), max_iter=5, random_state=0).fit(rows[:5000], y[:5000])
    rows = rows[:count]
    return race(
        f"`core.predict`, 8-32-32-1, {work}",
        lambda: core.predict(model, rows),
        lambda: peer.predict_proba(rows),
        "`predict_proba`",
        factor,
        repeats,
    )


def row_by_row():
    """As the command reports its steps and their time, beside FANN's loop on as many rows."""
    with TemporaryDirectory() as folder:
        rows = pd.DataFrame(np.random.default_rng(0).random((4096, 3)), columns=["a", "b", "y"])
        rows.to_csv(Path(folder) / "rows.csv", index=False)
        command = [*PERCEPTUI, "train", "rows.csv", "--target", "y", "--holdback", "0", "--json"]
        command += ["--recipe", "classic", "--set", "rule=textbook", "--hidden", "8"]
        command += ["--iterations", "2000000"]
        runs = [subprocess.run(command, cwd=folder, capture_output=True) for _ in range(5)]
        ours = max(
            it["samples"] / it["train_seconds"] for it in (json.loads(r.stdout) for r in runs)
        )
        peer = float(subprocess.check_output([build_fann(folder, 4096), "0.5", "2", "8", "1"]))
    work = "`train`, one row per step, 2-8-1, 4,096 rows"
    rate = f"{ours / 1e6:.1f} million rows/s ({ours / peer:.1f}×)"
    return Row(work, rate, f"FANN {peer / 1e6:.1f}", "2.5×", ours >= 2.5 * peer)


def run():
    warnings.simplefilter("ignore", ConvergenceWarning)
    logging.getLogger("perceptui").setLevel(logging.ERROR)
    yield training(784, (128,), 128, 5, 1, 3)
    yield training(784, (128,), 128, 50, 2, 1)
    yield training(256, (512, 512), 256, 5, 1.5, 2)
    yield predicting("200,000 rows of float64", 200_000, False, 2, 15, np.float64)
    yield predicting("200,000 rows of float32", 200_000, False, 2, 15)
    yield predicting("one row as an array", 1, False, 1, 1000)
    yield predicting("one row as a DataFrame", 1, True, 1, 1000)
    yield row_by_row()
