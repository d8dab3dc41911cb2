"""A list of settings, changed with arrows and +/- or by typing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message

from perceptui.core.errors import PerceptuiError
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, BAD, MUTED
from perceptui.tui.text import fit, printable, safe
from perceptui.tui.widgets.dialogs import Choose
from perceptui.tui.widgets.listing import CursorList

_LONGEST_ENTRY = 500
_TYPING = [
    Binding("enter", "edit", "type", tooltip="Type a value, or pick one from a list"),
    Binding("enter", "accept", "ok"),
    Binding("escape", "cancel", "cancel"),
]


@dataclass(frozen=True)
class Field:
    """One line of a form. `enter` and `nudge` set it, or refuse with a `PerceptuiError`."""

    label: str
    value: str
    help: str = ""
    enter: Callable[[str], object] | None = None  # takes typed text, or one of `choices`
    nudge: Callable[[int], object] | None = None  # takes +1 or -1; by default, the next choice
    choices: Sequence[str] = ()
    auto: bool = False  # the value was chosen for the user
    section: str = ""  # the heading that the field stands under
    opens: Callable[[], object] | None = None  # a dialog of its own, in place of typing


class Form(CursorList):
    """The fields, with help for the current one in the last `help_lines` lines."""

    HELP = "Up and down pick a setting. Left and right change it; enter types a value."
    BINDINGS = [
        bind(Key.MORE, "nudge(1)", "change", "Raise the value (also right)", also="right"),
        bind(Key.LESS, "nudge(-1)", about="Lower the value (also left)", show=False, also="left"),
        *_TYPING,
    ]

    class Edited(Message):
        """A field has been set."""

    help_lines = 2
    fields: Sequence[Field] = ()
    _empty = ""
    _typed: str | None = None  # None while the user is not typing
    _error = ""

    def show(self, fields: Sequence[Field], empty: str = "") -> None:
        self.fields, self._empty = fields, empty
        self.set_length(len(fields))
        if not fields:
            self._set_typed(None)

    @property
    def field(self) -> Field:
        return self.fields[self.cursor]

    @property
    def error(self) -> str:
        """Why the last change was refused."""
        return self._error

    @property
    def typing(self) -> bool:
        return self._typed is not None

    def point_at(self, label: str) -> bool:
        """Move the cursor to that field, if there is one."""
        labels = [field.label for field in self.fields]
        if label in labels:
            self.action_move(labels.index(label) - self.cursor)
        return label in labels

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("accept", "cancel"):
            return self._typed is not None
        if action in ("nudge", "edit"):
            return bool(self.fields) and self._typed is None
        return True

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self._typed is not None and character is not None and character.isprintable()

    def action_move(self, rows: int) -> None:
        self.action_cancel()
        super().action_move(rows)

    def action_nudge(self, direction: int) -> None:
        field = self.field
        if nudge := field.nudge:
            self._attempt(lambda: nudge(direction))
        elif field.choices and (enter := field.enter):
            choices = list(field.choices)
            index = choices.index(field.value) + direction if field.value in choices else 0
            self._attempt(lambda: enter(choices[index % len(choices)]))

    def action_edit(self) -> None:
        field = self.field
        if field.opens:
            field.opens()
        elif (enter := field.enter) and field.choices:

            def accept(choice: str) -> None:
                enter(choice)
                self.post_message(self.Edited())

            choices = {choice: choice for choice in field.choices}
            self.app.push_screen(Choose(field.label, choices, accept, field.value))
        elif field.enter:
            self._set_typed("")

    def action_accept(self) -> None:
        typed, enter = (self._typed or "").strip(), self.field.enter
        if not typed or not enter or self._attempt(lambda: enter(typed)):
            self.action_cancel()

    def action_cancel(self) -> None:
        self._set_typed(None)

    def on_blur(self) -> None:
        self.action_cancel()

    async def handle_key(self, event: events.Key) -> bool:
        """Typing takes its keys here, in order, before any binding sees them."""
        if self._typed is None or not (event.is_printable or event.key == "backspace"):
            return await super().handle_key(event)
        typed = self._typed + (event.character or "") if event.is_printable else self._typed[:-1]
        self._set_typed(typed)
        event.stop()
        return True

    def on_paste(self, event: events.Paste) -> None:
        if self._typed is not None:
            self._set_typed(self._typed + printable(event.text))

    def _set_typed(self, typed: str | None) -> None:
        if (typed is None) != (self._typed is None):
            self.refresh_bindings()
        self._typed, self._error = typed and typed[:_LONGEST_ENTRY], ""
        self.redraw()

    def _attempt(self, change: Callable[[], object]) -> bool:
        self._error = ""
        try:
            change()
            self.post_message(self.Edited())
        except PerceptuiError as error:
            self._error = str(error)
        self.redraw()
        return not self._error

    def draw(self, width: int, height: int) -> Sequence[Text]:
        if not self.fields:
            return self.centered(self._empty)
        note = safe(self._error, BAD) if self._error else safe(self.field.help, MUTED)
        notes = self.wrapped(note, width) if self.has_focus or self._error else []
        entries: list[int | str] = []
        for index, field in enumerate(self.fields):
            if field.section and (not index or field.section != self.fields[index - 1].section):
                entries.append(field.section)
            entries.append(index)
        # Help grows into spare lines, and an error takes what it needs.
        wanted = len(notes) if self._error else min(len(notes), height - len(entries))
        room = max(height - max(self.help_lines * self.has_focus, wanted), 1)
        if not self.cursor:
            self._top = 0
        shown = self.window(entries.index(self.cursor), len(entries), room)
        labels = min(max(safe(field.label).cell_len for field in self.fields), width // 2)
        lines = []
        for at in shown:
            if isinstance(entry := entries[at], str):  # a heading has no margin for the arrow
                line = Text.assemble(safe(entry, "bold"), " ", (self._arrows.get(at, ""), MUTED))
            else:
                line = Text.assemble(self.pointer(entry, at), self._row(entry, labels, width))
            lines.append(fit(line, width))
        notes = notes[: height - len(lines)]
        return lines + [Text()] * (height - len(lines) - len(notes)) + notes

    def _row(self, index: int, label_width: int, width: int) -> Text:
        field, current = self.fields[index], index == self.cursor and self.has_focus
        room = width - label_width - 4
        if current and self._typed is not None:
            value = Text.assemble((self._typed[-room + 1 :], ACCENT), (" ", "reverse"))
            value.append("" if self._typed else f" {printable(field.value)}", MUTED)
        else:
            value = Text.assemble(safe(field.value, f"bold {ACCENT}" if current else ""))
            if field.auto and value.cell_len + 5 <= room:
                value.append(" auto", MUTED)
        label = fit(safe(field.label, "bold" if current else ""), label_width)
        value.truncate(max(room, 1), overflow="ellipsis")
        return Text.assemble(label, "  ", value)


class ArrowForm(Form, inherit_bindings=False):
    """For a view whose tab has its own use for + and -. The footer says first what that is."""

    leading_key = Key.MORE
    BINDINGS = [
        Binding("right", "nudge(1)", "adjust", tooltip="Raise the value"),
        Binding("left", "nudge(-1)", "adjust", show=False, tooltip="Lower the value"),
        *_TYPING,
        *CursorList.BINDINGS,
    ]
