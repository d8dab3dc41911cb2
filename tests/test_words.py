"""Each thing has one name, in all that a user reads."""

import ast
import re

import pytest

from perceptui.core.model.options import OPTIONS
from tests.conftest import ROOT

OTHER_NAMES = {
    "step": r"updates?|iterations?",
    "held back": r"hold-?backs?|held[- ]out|test(ing)? (rows?|files?|sets?|data|on)|rows? tested",
    "normalized": r"(un|re)?scaled|scaling",
    "pretend": r"(virtual|emulated) (boards?|Arduino|Uno)",
    "neuron": r"(hidden|\d+|two|three|four|six|eight) units?",
    "reading": r"(\d+|of) samples|samples a second",
    "unknown": r"(none|rows?|readings?) (is|are|were) refused",
    "take": r"(held-back|training|several|\d+) recordings",
}
# Code, links, flags and settings' keys keep their released names.
NOT_PROSE = re.compile(
    r"```.*?```|`[^`\n]*`|\]\([^)]*\)|--[\w-]+|\w+[.=]\w[\w.]*|\w+ = ", re.DOTALL
)
OF_OTHER_PROGRAMS = ("iteration ",)  # a line of evolve's log


def misnamed(text):
    prose = NOT_PROSE.sub("…", text)
    return [
        f"'{found[0]}' should be '{word}'"
        for word, others in OTHER_NAMES.items()
        for found in re.finditer(rf"\b({others})\b", prose, re.IGNORECASE)
    ]


def messages(path):
    """Strings of several words, and counted nouns. Only a command's docstring is shown."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    unseen = {id(it.value) for it in nodes if isinstance(it, ast.Expr) and "cli" not in path.parts}
    for node in nodes:
        match node:
            case ast.Call(ast.Name("counted"), [_, ast.Constant(str(noun)), *_]):
                yield f"2 {noun}s"
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            shown = id(node) not in unseen and node.value not in OF_OTHER_PROGRAMS
            yield from [node.value] * (shown and " " in node.value)


def test_another_name_is_noticed():
    assert misnamed("After 9 updates, see `--iterations`.") == ["'updates' should be 'step'"]


@pytest.mark.parametrize("folder", ["core", "tui"])
def test_messages_and_help(folder):
    texts = {(path, text) for path in (ROOT / folder).rglob("*.py") for text in messages(path)}
    assert not [(path.name, text, wrong) for path, text in texts if (wrong := misnamed(text))]


def test_the_names_of_settings():
    assert not [option.label for option in OPTIONS.values() if misnamed(option.label)]


def test_the_manual_and_the_examples():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md"), *ROOT.glob("datasets/*.toml")]
    texts = {page.name: page.read_text() for page in pages}
    assert not {name: wrong for name, text in texts.items() if (wrong := misnamed(text))}
