"""The manual's commands and Python examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil

import pytest

from perceptui import core
from perceptui.core.model.options import OPTIONS
from perceptui.tui.cli.main import COMMANDS
from perceptui.tui.keys import Key
from tests.conftest import ROOT
from tests.core.device.boards import needs_simulator

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page.parent.name == "guides"]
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
    shutil.copytree(ROOT / "datasets", "datasets")  # the guides start in a clone
    if page in GUIDES:
        run_python(page)
    for command in commands(page):
        if command[0] == "cd":
            monkeypatch.chdir(command[1])
            continue
        result = cli(*command)
        assert result.code == 0, f"{shlex.join(command)}\n{result.err}"


def run_python(page):
    """`page` is a path, or a name in the reference."""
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


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [it.name for it in PAGES[1:] if it.relative_to(ROOT).as_posix() not in readme] == []


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_is_short(page):
    assert len(page.read_text().split()) <= 600


def test_the_tables_are_those_of_the_code():
    pages = runpy.run_path(ROOT / "docs" / "tables.py")["pages"]()
    stale = [page.name for page, text in pages.items() if page.read_text() != text]
    assert not stale, "Run python docs/tables.py"
    text = "".join(pages.values())
    listed = re.findall(r"^\| `([^ `]+)", text, re.MULTILINE)
    assert {*COMMANDS, *OPTIONS, *map(str, Key)} <= set(listed)


def test_the_pages_that_the_code_names_exist():
    sources = [path for folder in ("core", "tui") for path in (ROOT / folder).rglob("*.py")]
    named = {page for path in sources for page in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:core|tui|sketches|datasets|tests)/[\w./]*)`", page.read_text())
    assert [path for path in named if not (ROOT / path).exists()] == []
