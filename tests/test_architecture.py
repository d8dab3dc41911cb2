"""The import contracts in .importlinter hold, and each of them can fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

LINT = "from importlinter.cli import lint_imports_command; lint_imports_command()"


@pytest.fixture
def package():
    """A copy of the source, laid out as it is installed: the linter cannot follow package-dir."""
    for name in ("core", "tui"):
        shutil.copytree(
            ROOT / name, Path("perceptui", name), ignore=shutil.ignore_patterns("__pycache__")
        )
    return Path("perceptui")


def lint(*options):
    return subprocess.run(
        [sys.executable, "-c", LINT, ROOT / ".importlinter", "--no-cache", *options],
        env=os.environ | {"PYTHONPATH": str(Path.cwd()), "COLUMNS": "200"},
        capture_output=True,
        text=True,
    )


def lazily(module):
    return f"def planted():\n    import {module}\n"


def test_the_contracts_hold(package):
    result = lint()
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("contract", "file", "code", "named"),
    [
        ("layers", "core/training/run.py", lazily("perceptui.core.device.link"), "device.link"),
        ("layers", "core/unplaced.py", "", "core.unplaced"),
        (
            "cycles",
            "core/data/reading/sniffing.py",
            "if TYPE_CHECKING:\n    import perceptui.core.data.reading.files\n",
            "allowed in perceptui.core.data.reading",
        ),
        ("core", "core/errors.py", lazily("rich.text"), "core.errors -> rich"),
        ("commands", "tui/cli/common.py", lazily("textual"), "cli.common -> textual"),
        ("kernels", "core/net/network.py", lazily("numba"), "net.network -> numba"),
    ],
)
def test_a_planted_violation_is_caught(package, contract, file, code, named):
    with (package / file).open("a") as source:
        source.write(code)
    result = lint("--contract", contract)
    assert result.returncode == 1
    assert "1 broken" in result.stdout and named in result.stdout
