"""The help page and the command palette. Both are made from the bindings that work now."""

import textwrap
from collections.abc import Iterable
from itertools import groupby

from rich.text import Text
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input

from perceptui.tui.bindings import Shortcut, shortcuts
from perceptui.tui.style import KEY
from perceptui.tui.text import fit
from perceptui.tui.widgets.dialogs import Dialog, Notice, text_field
from perceptui.tui.widgets.listing import Listing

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
            name = fit(Text(" ".join(shortcut.keys[:2]), KEY), _KEY_WIDTH)
            for line in textwrap.wrap(shortcut.explanation, _EXPLANATION_WIDTH):
                page.append(Text.assemble(name, line))
                name = Text(" " * _KEY_WIDTH)
        if part.HELP or part in keys:
            page.append(Text())
    return Notice("Help", Text("\n").join(page[:-1]))


class Palette(Dialog):
    """Finds a command by its words, and runs it."""

    DEFAULT_CSS = "Palette Listing { height: 60vh; margin-top: 1; }"
    BINDINGS = [
        Binding("enter", "choose", "run", priority=True),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, screen: Screen) -> None:
        super().__init__("Commands")
        self._commands = self._found = [
            shortcut for shortcut in _commands(screen) if shortcut.binding.action != "palette"
        ]
        self._listing = Listing()
        self._listing.can_focus, self._listing.always_points = False, True
        self._search("")

    def compose_body(self) -> Iterable[Widget]:
        yield text_field(placeholder="Type to search")
        yield self._listing

    def on_input_changed(self, event: Input.Changed) -> None:
        self._search(event.value)

    def _search(self, query: str) -> None:
        def matches(shortcut: Shortcut) -> bool:
            text = f"{shortcut.binding.description} {shortcut.explanation}".lower()
            return all(word in text for word in query.lower().split())

        self._found = list(filter(matches, self._commands))
        self._listing.cursor = 0
        rows = [(Text(s.keys[0], KEY), s.explanation) for s in self._found]
        self._listing.show((), rows, empty="No command matches.")

    def action_move(self, rows: int) -> None:
        self._listing.action_move(rows)

    def action_choose(self) -> None:
        if self._found and self.is_active:
            shortcut = self._found[self._listing.cursor]
            self.dismiss()
            self.app.call_later(self.app.run_action, shortcut.binding.action, shortcut.owner)
