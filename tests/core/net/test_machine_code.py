import os
import subprocess
import sys
from pathlib import Path

import pytest

from perceptui.core.errors import PerceptuiError
from perceptui.core.net.kernels.compiler import machine_code
from perceptui.core.net.trainer import warm_up
from tests.conftest import ROOT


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


def test_a_broken_numba_gets_a_clear_message(monkeypatch, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(PerceptuiError, match=r"half installed.*Reinstall numba"):
        machine_code._compile()


def test_training_never_imports_numba():
    script = (
        "import sys; from perceptui.core.net.trainer import warm_up; warm_up();"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_kernels_pass_on_a_processor_with_no_wide_vectors(tmp_path):
    tests = [str(Path(__file__).with_name(f"test_{name}.py")) for name in ("kernels", "trace")]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests],
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    assert list(tmp_path.glob("kernels-*"))
