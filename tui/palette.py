"""ctrl+p: finds any view, setting, action or lesson by its words, goes there and does it.

There is no list of commands. They are read from the tabs' views, from each part's `settings`, from
the bindings that have a tooltip, and from the course.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple, cast

from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.widget import Widget
from textual.widgets import Input

from perceptui.core.errors import PerceptuiError
from perceptui.tui.bindings import declared, key_name
from perceptui.tui.course.lessons import lessons, pieces
from perceptui.tui.style import KEY, MUTED, WARN
from perceptui.tui.tabs.base import Host, Tab, View
from perceptui.tui.text import safe
from perceptui.tui.widgets.dialogs import Dialog, text_field
from perceptui.tui.widgets.form import Form
from perceptui.tui.widgets.listing import Listing
from perceptui.tui.widgets.settings import SettingsDialog

_SECONDS_TO_FILL = 0.3  # for a view that reads its rows when it is first shown
_NO_MATCH = "Nothing has those words. Try fewer, or none to list everything."
_STEM = 6  # letters, by which "overfitting" finds "overfits"
# What people call a thing elsewhere, by the words that its title has here.
_OTHER_NAMES = {
    "curves": "graph chart plot loss",
    "drop": "remove ignore exclude",
    "held back": "test split cross validation",
    "lesson": "tutorial course",
    "open data": "import load onnx csv",
    "plot": "graph chart",
    "save the model": "onnx",
    "theme": "mode colours colors",
    "try view": "predict infer",
}


class Place(NamedTuple):
    """A tab and one of its views. Without either, that stays as it is."""

    tab: Tab | None = None
    name: str = ""  # of the tab
    view: str = ""

    def __str__(self) -> str:
        return f"{self.name.capitalize()} {self.view}".strip()

    @property
    def is_shown(self) -> bool:
        tab = self.tab
        return tab is None or (bool(tab.display) and (not self.view or tab.shows(self.view)))

    def show(self) -> None:
        if self.tab:
            if self.view and not self.is_shown:
                self.tab.show_view(self.view)
            self.tab.workbench.show_tab(self.name)


class Command(NamedTuple):
    title: str
    place: Place
    then: Callable[[], object] | None = None  # what to do there
    key: str = ""
    more: str = ""  # further words that find it
    value: str = ""  # of a setting


def commands(app: App, tabs: Mapping[str, Tab]) -> list[Command]:
    """What is in sight comes first. Of several with one title, only the first is kept."""
    found = list(_actions(app, app, Place()))
    for name, tab in tabs.items():
        for view in tab.names().values():
            about = f"{view.TITLE} {view.HELP or ''}"
            found.append(Command(f"{view.NAME} view", Place(tab, name, view.NAME), more=about))
        for part in tab.walk_children(Widget, with_self=True):
            if part.has_class("-companion"):
                continue
            place = Place(tab, name, _view_of(part, tab))
            found += [*_actions(app, part, place), *_settings(app, part, place)]
    found.sort(key=lambda it: (not it.place.is_shown, not it.place.tab))
    unique: dict[object, Command] = {}
    for command in found:
        unique.setdefault(command.title if command.then else command.place, command)
    return [*unique.values(), *_lessons(app)]


def matching(among: Iterable[Command], query: str) -> list[Command]:
    """Those in which each word begins one of theirs: first by name, then by place, then by help."""
    asked = _words(query)
    words = [f" {word}" for word in asked.split()]
    stems = [word[: 1 + _STEM] for word in words]

    def rank(command: Command) -> int | None:
        title = _words(command.title)
        if title.removesuffix(" view") == asked:
            return 0
        if title.startswith(asked):
            return 1
        others = "".join(f" {it}" for ours, it in _OTHER_NAMES.items() if f" {ours}" in title)
        placed = title + others + _words(str(command.place))
        whole = placed + _words(command.more)
        tries = (words, others), (words, title), (words, placed), (words, whole), (stems, whole)
        found = (all(word in text for word in wanted) for wanted, text in tries)
        return next((at for at, is_found in enumerate(found, 2) if is_found), None)

    ranked = [(at, command) for command in among if (at := rank(command)) is not None]
    return [command for _, command in sorted(ranked, key=lambda pair: pair[0])]


@lru_cache(1024)
def _words(text: str) -> str:
    """In lower case with no punctuation, each after a space."""
    return "".join(f" {word}" for word in re.findall(r"[^\W_]+", text.lower()))


def _lessons(app: App) -> Iterator[Command]:
    """Each is also found by the words that it defines."""
    for number, lesson in enumerate(lessons(), 1):
        text = " ".join(f"{task.say} {task.notice}" for task in lesson.tasks)
        terms = " ".join(piece.text for piece in pieces(text) if piece.kind == "term")
        start = partial(app.run_action, f"start_lesson({number})")
        yield Command(f"Lesson {number}: {lesson.title}", Place(), start, more=terms)


def _view_of(part: Widget, tab: Tab) -> str:
    names = tab.names()
    around = (getattr(node, "NAME", "") for node in part.ancestors_with_self)
    return next((name for name in around if name in names), "")


def _actions(app: App, owner: DOMNode, place: Place) -> Iterator[Command]:
    if isinstance(owner, Form | Input):  # their keys only edit what is under the cursor
        return
    bindings = [it for it in declared(type(owner)) if it.tooltip and it.action != "palette"]
    for binding in bindings:
        # Of two that share a key, such as start and stop, it lists the one that the key does now.
        pair = [other for other in bindings if other.key == binding.key]
        if len(pair) == 1 or binding is next((b for b in pair if _works(owner, b)), pair[0]):
            run = partial(_run, app, owner, binding, patient=not place.is_shown)
            yield Command(binding.tooltip, place, run, key_name(app, binding), binding.description)


def _works(owner: DOMNode, binding: Binding) -> bool:
    return bool(owner.check_action(_name(binding), ()))


def _name(binding: Binding) -> str:
    return binding.action.partition("(")[0]


async def _run(app: App, owner: DOMNode, binding: Binding, patient: bool) -> None:
    if _works(owner, binding):
        await app.run_action(binding.action, owner)
    elif patient:
        app.set_timer(_SECONDS_TO_FILL, partial(_run, app, owner, binding, patient=False))
    else:
        needs = getattr(owner, "NEEDS", {})
        need = needs.get(_name(binding)) or needs.get("", "open data")
        app.notify(f"{binding.tooltip}: that needs {need}.", severity="warning")


def _settings(app: App, part: Widget, place: Place) -> Iterator[Command]:
    for field in getattr(part, "settings", tuple)():
        title = field.label.strip()
        if field.section and field.label != title:  # an indented label means little by itself
            title = f"{field.section.lower()}: {title}"
        more = f"{field.help} {field.section} {' '.join(field.choices)} setting"
        point = partial(_point_at, app, part, field.label)
        yield Command(title, place, point, more=more, value=field.value)


def _point_at(app: App, part: Widget, label: str) -> None:
    """In the form that shows the setting, or else in a dialog."""
    for form in part.query(Form):
        # A view's form is not its tab's, though it may have a field of the same name.
        own = part is next(it for it in form.ancestors if isinstance(it, View | Tab))
        if own and form in app.screen.focus_chain and form.point_at(label):
            app.screen.set_focus(form)
            return
    fields = part.settings  # type: ignore[attr-defined]
    dialog = SettingsDialog("Settings", fields, cast(Host, app).session.events.listeners)
    dialog.form.point_at(label)
    app.push_screen(dialog)


def _row(command: Command) -> tuple[Text, ...]:
    title = Text.assemble(safe(command.title), "  ", safe(command.value, MUTED))
    title.rstrip()
    return title, Text(command.key, KEY), Text(str(command.place), MUTED)


class Palette(Dialog):
    DEFAULT_CSS = """
    Palette > #box { width: 96; }
    Palette Listing { height: 60vh; margin-top: 1; }
    """
    BINDINGS = [
        Binding("enter", "choose", "go", priority=True),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
    ]

    def __init__(self, commands: list[Command]) -> None:
        super().__init__("Find a view, a setting, an action or a lesson")
        self._commands = self._found = commands
        self._listing = Listing()
        self._listing.can_focus = False
        self._search("")

    def compose_body(self) -> Iterable[Widget]:
        yield text_field(placeholder="Type to search")
        yield self._listing

    def on_input_changed(self, event: Input.Changed) -> None:
        self._search(event.value)

    def _search(self, query: str) -> None:
        self._found = matching(self._commands, query)
        self._listing.cursor = 0
        self._listing.always_points = bool(self._found)
        self._listing.show((), list(map(_row, self._found)) or [[Text(_NO_MATCH, WARN)]])

    def action_move(self, rows: int) -> None:
        self._listing.action_move(rows)

    def action_choose(self) -> None:
        if self._found and self.is_active:
            self.dismiss()
            self.app.call_later(self._go, self.app, self._found[self._listing.cursor])

    @staticmethod
    def _go(app: App, command: Command) -> None:
        try:
            command.place.show()
        except PerceptuiError as error:
            app.notify(str(error), severity="warning")
        else:
            if command.then:
                app.call_later(command.then)
