"""Unfinished runs of format 1: with AdamW, with momentum, and row by row.

The first release made them on x86-64 with NUMBA_CPU_NAME=generic. weights.npz holds the weights
that it had at each checkpoint, and those that it ended on.
"""

import os
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data
from perceptui.core.training.workspace import Workspace
from tests.conftest import ROOT
from tests.core.net.problems import flat

SAME_PROCESSOR = (platform.machine(), os.environ.get("NUMBA_CPU_NAME")) == ("x86_64", "generic")


@pytest.fixture
def workspace():
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", "old")
    return Workspace(Path("old/unfinished"))


def resumed(workspace, number):
    config = workspace.record(number).config
    return workspace.restore(number, load_data(config.data, config.seed))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_run_of_format_1_ends_as_it_would_have(workspace, number, engine):
    with np.load(workspace.root / "weights.npz") as known:
        saved, finished = known[f"saved{number}"], known[f"finished{number}"]
    assert workspace.record(number).engine == "kernels"
    run = resumed(workspace, number)
    assert np.array_equal(flat(run.trainer.network()), saved)
    assert len(run.notes) == (engine == "numpy")
    tolerance = 0 if SAME_PROCESSOR and engine == "kernels" else 1e-4
    np.testing.assert_allclose(
        flat(run.finish().trainer.network()), finished, atol=tolerance, rtol=0
    )


def test_a_run_of_format_1_on_files_of_takes_keeps_its_rows_and_classes(workspace):
    """Its generated files have three takes each, and it held back the last 6 rows of each file."""
    workspace = Workspace(Path("old/takes"))
    for _ in range(2):  # and again, once it is saved in today's format
        run = resumed(workspace, 1)
        assert run.dataset.encoder.targets[0].labels == ("output_ring", "output_wing")
        assert run.dataset.test.source_rows.tolist() == [*range(24, 30), *range(54, 60)]
        workspace.save(1, run, "wand")


def test_a_run_of_format_1_keeps_the_inputs_that_it_had(workspace):
    """Its generated file has two codes, which shared a flag, and a switch that was left out."""
    workspace = Workspace(Path("old/codes"))
    for _ in range(2):  # and again, once it is saved in today's format
        run = resumed(workspace, 1)
        assert run.dataset.encoder.input_names() == ["adc", "adc missing"]
        workspace.save(1, run, "keys")
    assert run.trainer.step and run.finish().finished


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("means"),
        lambda state: state.update(values=state["values"][:-1]),
        lambda state: state.update(good=np.tile(state["good"], 2)),
        lambda state: state.update(progress=np.zeros(1, [("step", int)])),
    ],
)
def test_a_damaged_one_is_refused(workspace, damage):
    path = workspace.folder(1) / "checkpoint.npz"
    with np.load(path) as archive:
        state = dict(archive)
    damage(state)
    np.savez(path, **state)
    with pytest.raises(PerceptuiError, match="damaged"):
        resumed(workspace, 1)
