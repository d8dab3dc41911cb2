import subprocess
import sys
import threading

import pytest

from perceptui.core.net import backprop
from perceptui.core.net.kernels.compiler import machine_code
from perceptui.core.net.trainer import Trainer, warm_up
from tests.core.net.problems import problem, resolved


@pytest.fixture
def compiles(monkeypatch, tmp_path):
    """Loads as a new process would, and says whether it had to compile."""
    warm_up()
    code = machine_code._object_code(None)
    monkeypatch.setattr(machine_code, "_compile", lambda: code)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def load():
        notices = []
        assert machine_code._object_code(lambda: notices.append("compiling")) == code
        return bool(notices)

    return load


def test_only_the_first_run_compiles(compiles):
    assert [compiles(), compiles()] == [True, False]


def test_a_damaged_cache_is_replaced(compiles):
    compiles()
    path = machine_code.cache_path()
    path.write_bytes(path.read_bytes()[:-100])
    assert [compiles(), compiles()] == [True, False]


def test_kernels_load_with_nowhere_to_cache_them(compiles, tmp_path):
    (tmp_path / "cache").write_text("a file, so that no folder can be made here")
    assert [compiles(), compiles()] == [True, True]


def test_any_kernel_source_changes_the_cache_key(monkeypatch, tmp_path):
    monkeypatch.setattr(machine_code, "__file__", str(tmp_path / "compiler" / "machine_code.py"))
    (tmp_path / "helper.py").write_text("one")
    before = machine_code.cache_path()
    (tmp_path / "helper.py").write_text("two")
    assert machine_code.cache_path() != before


def test_the_constants_that_the_kernels_share_change_the_cache_key(monkeypatch, tmp_path):
    before = machine_code.cache_path()
    (tmp_path / "backprop.py").write_text("BETA_2 = 0.99")
    monkeypatch.setattr(backprop, "__file__", str(tmp_path / "backprop.py"))
    assert machine_code.cache_path() != before


def test_training_never_imports_numba():
    script = (
        "import sys; from perceptui.core.net.trainer import warm_up; warm_up();"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_other_threads_run_while_a_kernel_does(monkeypatch):
    """Only then can Python catch a step half done."""
    monkeypatch.setenv("PERCEPTUI_ENGINE", "kernels")
    trainer = Trainer(*problem((8, 256, 256, 1), 20_000), resolved(batch_size=20_000), 0)
    trainer.advance(1)
    progress, stop = trainer._progress, threading.Event()

    def train():
        while not (stop.is_set() or trainer.finished):
            trainer.advance(1)

    worker = threading.Thread(target=train)
    worker.start()
    while worker.is_alive() and not stop.is_set():
        if progress.position[0]:  # 0 between steps, as each is one whole pass
            stop.set()
    worker.join()
    assert stop.is_set()
