"""The help page, which is made from the bindings that work now."""

import textwrap
from itertools import groupby

from rich.text import Text
from textual.screen import Screen
from textual.widgets import Input

from perceptui.tui.bindings import Shortcut, shortcuts
from perceptui.tui.style import KEY
from perceptui.tui.text import fit
from perceptui.tui.widgets.dialogs import Notice

_KEY_WIDTH = 10
_EXPLANATION_WIDTH = 52
_MOVES = (
    "move",
    "page",
    "pan",
    "cursor",
    "scroll",
    "select",
    "home",
    "end",
    "app.focus",
    "screen.",
)


def _commands(screen: Screen) -> list[Shortcut]:
    """Every shortcut but those that only move a cursor or edit a line."""
    return [
        shortcut
        for shortcut in shortcuts(screen)
        if not isinstance(shortcut.owner, Input)
        and (shortcut.binding.tooltip or not shortcut.binding.action.startswith(_MOVES))
    ]


def help_page(screen: Screen) -> Notice:
    """What the focused part is for, then its keys, then those of its tab and of the app."""
    parts = screen.focused.ancestors_with_self if screen.focused else [screen.app]
    keys = {owner: list(group) for owner, group in groupby(_commands(screen), lambda s: s.owner)}
    page: list[Text] = []
    for part in parts:
        if part.HELP:
            page.append(Text(" ".join(part.HELP.split())))
        for shortcut in keys.get(part, ()):
            name = fit(Text(" ".join(shortcut.keys[:2]) or "ctrl+p", KEY), _KEY_WIDTH)
            for line in textwrap.wrap(shortcut.explanation, _EXPLANATION_WIDTH):
                page.append(Text.assemble(name, line))
                name = Text(" " * _KEY_WIDTH)
        if part.HELP or part in keys:
            page.append(Text())
    return Notice("Help", Text("\n").join(page[:-1]))
