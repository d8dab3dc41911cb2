"""A small project to test on: a glove with three flex sensors, and generated takes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from perceptui import core
from tests.conftest import ROOT

POSES = {
    "open": (200, 220, 180),
    "fist": (800, 820, 780),
    "point": (200, 820, 780),
    "loose": (600, 640, 600),
}


def readings(pose, rows=20, seed=0):
    noise = np.random.default_rng(seed).integers(-4, 5, (rows, 3))
    return pd.DataFrame(noise + POSES[pose], columns=["A0", "A1", "A2"])


def write_take(path, label, pose=None, seed=0):
    path.parent.mkdir(exist_ok=True)
    readings(pose or label, seed=seed).assign(label=label).to_csv(path, index=False)


def bench_of_format_1():
    """What 0.1.0 left after three takes on virtual://, a run, and a correction of blue."""
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1/bench.tar.xz", filter="data")


def glove(monkeypatch, takes=True):
    """Make the project, and go into its folder."""
    root = core.new("glove", "analog:A0,A1,A2", outputs="open=2,fist=3,point=4").folder
    monkeypatch.chdir(root)
    for label in ("open", "fist") if takes else ():
        for number in (1, 2):
            write_take(Path(f"takes/{label}_{number}.csv"), label, seed=number)
    return root
