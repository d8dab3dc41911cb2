"""The manual's commands and Python examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from perceptui import core
from perceptui.core.model.options import OPTIONS
from perceptui.tui.cli.main import COMMANDS
from tests.conftest import ROOT
from tests.core.device.boards import needs_simulator

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """The headless ones in `sh` blocks. Those that need real hardware are in `text` blocks."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    ours = [line for line in lines if line.startswith(("perceptui ", "cd "))]
    words = [shlex.split(line.removeprefix("perceptui "), comments=True) for line in ours]
    return [line for line in words if line and line[0] in (*COMMANDS, "cd")]


def with_its_needs(page):
    simulated = any(word.startswith("sim://") for command in commands(page) for word in command)
    return pytest.param(page, id=page.name, marks=[needs_simulator] if simulated else [])


@pytest.mark.parametrize("page", [with_its_needs(page) for page in PAGES if commands(page)])
def test_the_commands_run_in_order(page, cli, monkeypatch):
    for command in commands(page):
        if command[0] == "cd":
            monkeypatch.chdir(command[1])
            continue
        result = cli(*command)
        assert result.code == 0, f"{shlex.join(command)}\n{result.err}"


def run_python(page):
    names = {}
    for block in blocks(ROOT / "docs" / "reference" / page, "python"):
        exec(block, names)
    return names


def test_the_python_examples_run():
    assert run_python("python.md")["answers"].prediction.tolist() == ["red", "green"]


def test_the_digits_recipe_runs_and_fits_a_mega():
    model = run_python("training.md")["model"]
    core.export(model, "digits", board="mega")
    with pytest.raises(core.PerceptuiError, match="does not fit"):
        core.export(model, "small", board="uno")


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs


def test_every_page_command_and_setting_is_listed():
    readme, listed, training = (
        (ROOT / name).read_text()
        for name in ("README.md", "docs/reference/commands.md", "docs/reference/training.md")
    )
    assert [
        page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme
    ] == []
    assert [name for name in COMMANDS if f"`{name}" not in listed] == []
    assert [key for key in OPTIONS if f"`{key}`" not in training] == []


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:core|tui|sketches|datasets|tests)/[\w./]*)`", page.read_text())
    assert [path for path in named if not (ROOT / path).exists()] == []
