import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.errors import PerceptuiError
from perceptui.core.net.trainer import Trainer, warm_up
from tests.core.net.problems import flat, problem, resolved

TRAIN = """
from perceptui.core.net.trainer import warm_up
from perceptui.tui.cli.main import run
print(warm_up(lambda: print("compiling")), warm_up(lambda: print("compiling again")), sep="\\n")
run(["doctor"])
raise SystemExit(run(["train", "circles", "--iterations", "50"]))
"""
ABSENT = "import sys; sys.modules[{!r}] = None".format
UNLOADABLE = """
import llvmlite.binding
def refuse(): raise OSError("cannot allocate executable memory")
llvmlite.binding.check_jit_execution = refuse
"""


def in_a_new_process(setup, engine=""):
    paths = [str(Path("broken").absolute()), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {"PYTHONPATH": os.pathsep.join(paths), "NUMBA_CACHE_DIR": "empty"}
    return subprocess.run(
        [sys.executable, "-c", setup + TRAIN],
        env=os.environ | variables | {"PERCEPTUI_ENGINE": engine},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("setup", "broken", "cause"),
    [
        (ABSENT("llvmlite"), None, "llvmlite is not installed"),
        (ABSENT("numba"), None, "numba is not installed"),
        ("", "llvmlite", "the kernels did not load (half installed)"),
        ("", "numba", "the kernels did not compile (RuntimeError: half installed)"),
        (UNLOADABLE, None, "the kernels did not load (cannot allocate executable memory)"),
    ],
)
def test_numpy_takes_over_where_the_kernels_cannot_be_had(setup, broken, cause):
    if broken:
        Path("broken").mkdir()
        Path(f"broken/{broken}.py").write_text("raise RuntimeError('half installed')")
    result = in_a_new_process(setup)
    assert result.returncode == 0, result.stderr
    note = f"Training with the slower numpy engine, because {cause}.\n"
    assert result.stdout.startswith("compiling\n" * (broken == "numba") + note * 2)
    assert f"engine     numpy, because {cause}" in result.stdout
    assert '"engine":"numpy"' in Path("perceptui-runs/runs/1/run.json").read_text()


def test_kernels_that_were_asked_for_do_not_fall_back():
    result = in_a_new_process(ABSENT("llvmlite"), "kernels")
    assert "asks for the kernels, but llvmlite is not installed" in result.stderr


def test_the_variable_chooses_without_a_note(engine, cli):
    assert warm_up() is None
    assert Trainer(*problem((3, 2), 4), resolved(), 0).engine == engine
    assert f"ok   engine     {engine}," in cli("doctor").out


def test_a_wrong_name_is_refused(monkeypatch, cli):
    monkeypatch.setenv("PERCEPTUI_ENGINE", "torch")
    message = "PERCEPTUI_ENGINE is 'torch', which is not an engine. Set it to kernels or numpy"
    with pytest.raises(PerceptuiError, match=message):
        warm_up()
    result = cli("train", "xor")
    assert result.code == 1 and message in result.err
    assert message in cli("doctor").out


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adamw"])
@pytest.mark.parametrize("batch_size", [1, 7])
def test_the_engines_see_the_same_rows_and_reach_the_same_state(optimizer, batch_size, monkeypatch):
    example = problem((9, 20, 2), 50, one_hot=(4,))
    settings = resolved(optimizer=optimizer, batch_size=batch_size, balance=True)
    trainers = []
    for engine in ("kernels", "numpy"):
        monkeypatch.setenv("PERCEPTUI_ENGINE", engine)
        trainers.append(Trainer(*example, settings, 5, classes=(np.arange(50) < 3).astype(int)))
        trainers[-1].advance(200)
    np.testing.assert_allclose(*(flat(trainer.network()) for trainer in trainers), atol=1e-4)
    first, second = (trainer.state() for trainer in trainers)
    assert len(first["order"]) > 50 and np.array_equal(first["order"], second["order"])
    for name in ("weights1_mean", "biases2_square"):
        np.testing.assert_allclose(first[name], second[name], atol=1e-4)
