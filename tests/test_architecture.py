"""Imports run one way: data, net, model, firmware, device, tui."""

import ast

import pytest

from tests.conftest import ROOT

UI = ("perceptui.tui", "textual", "plotext", "rich", "typer")
DEVICE = ("perceptui.core.device", *UI)
FIRMWARE = ("perceptui.core.firmware", *DEVICE)
MODEL = ("perceptui.core.model.model", "perceptui.core.training.run", *FIRMWARE)
BANNED = {
    "core/data/**/*.py": ("perceptui.core.net", *MODEL),
    "core/net/**/*.py": MODEL,
    "core/model/model.py": FIRMWARE,
    "core/firmware/**/*.py": DEVICE,
    "core/**/*.py": UI,
    "tui/cli/*.py": ("textual", "plotext"),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (package + alias.name for alias in node.names)


@pytest.mark.parametrize("pattern", BANNED)
def test_no_layer_imports_a_later_one(pattern):
    found = [(path.name, name) for path in ROOT.glob(pattern) for name in imports(path)]
    assert found
    assert [pair for pair in found if pair[1].startswith(BANNED[pattern])] == []
