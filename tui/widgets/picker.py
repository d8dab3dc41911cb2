"""The dialog behind `o`: recent files, the examples, and the files on disk."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.filesize import decimal
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from perceptui.core.data.reading.folders import DATA_SUFFIXES
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining
from perceptui.core.model.examples import EXAMPLES
from perceptui.tui.state.recent import recent
from perceptui.tui.style import ACCENT, GOOD, MUTED
from perceptui.tui.text import safe
from perceptui.tui.widgets.dialogs import Dialog, text_field
from perceptui.tui.widgets.listing import Listing

if TYPE_CHECKING:
    from perceptui.tui.state.session import Session

_MOST_ENTRIES = 2000  # typing narrows a larger folder down
_KINDS = ("open", "recent", "file", "example", "folder")  # in the order in which they are listed
_SUFFIXES = {*DATA_SUFFIXES, ".toml", ".onnx"}


class _Entry(NamedTuple):
    kind: str
    name: str
    note: str
    sources: tuple[str, ...] = ()  # what it opens
    folder: str | None = None  # or where it leads


class FilePicker(Dialog):
    HELP = (
        "Type to narrow the list, or type a path. Data, a config and a model all open here. "
        "Several files, or a folder of them, open as one table with each file's name as its class."
    )
    DEFAULT_CSS = """
    FilePicker > #box { width: 96; }
    FilePicker Listing { height: 65vh; margin-top: 1; }
    """
    BINDINGS = [
        Binding("enter", "choose", "open", priority=True),
        Binding("tab", "mark", "mark", priority=True, tooltip="Mark files to open together"),
        Binding("up", "move(-1)", "up", show=False, priority=True),
        Binding("down", "move(1)", "down", show=False, priority=True),
        Binding("pageup", "move(-12)", "page up", show=False, priority=True),
        Binding("pagedown", "move(12)", "page down", show=False, priority=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__("Open")
        self._session = session
        self._field = text_field(placeholder="Type a name or a path; ./ lists this folder alone")
        self._listing = Listing()
        self._listing.can_focus, self._listing.always_points = False, True
        self._recent = list(map(_recent_entry, recent(session.workspace.root)))
        self._names_in = lru_cache(_names_in)
        self._marked: dict[str, None] = {}  # a set that keeps its order
        self._typed: str | None = None
        self._entries: list[_Entry] = []

    def compose_body(self) -> Iterable[Widget]:
        yield self._field
        yield self._listing

    def on_mount(self) -> None:
        self._follow_typing()

    def on_input_changed(self, _: Input.Changed) -> None:
        self._follow_typing()

    def action_move(self, rows: int) -> None:
        self._follow_typing()
        self._listing.action_move(rows)

    def action_mark(self) -> None:
        entry = self._current()
        if entry.folder is not None:
            self._go_to(entry.folder)
            return
        for source in entry.sources:
            if source in self._marked:
                del self._marked[source]
            else:
                self._marked[source] = None
        self._listing.action_move(1)
        self._show()

    def action_choose(self) -> None:
        entry = self._current()
        if entry.folder is not None and not self._marked:
            self._go_to(entry.folder)
        else:
            self.finish(lambda: self._open([*self._marked] or [*entry.sources]))

    def _open(self, sources: list[str]) -> None:
        if not sources:
            raise PerceptuiError("There is no such file, folder or example.")
        self._session.open(sources)

    def _go_to(self, folder: str) -> None:
        self._field.value = folder
        self._field.cursor_position = len(folder)
        self._follow_typing()

    def _current(self) -> _Entry:
        self._follow_typing()
        return self._entries[self._listing.cursor] if self._entries else _Entry("", "", "")

    def _follow_typing(self) -> None:
        # A terminal puts quotes around the path of a file that is dropped on it.
        typed = self._field.value.strip().strip("'\"")
        if typed != self._typed:
            self._typed = typed
            self._entries = self._matches(typed)
            self._listing.cursor = 0
            self._show()

    def _matches(self, typed: str) -> list[_Entry]:
        folder, wanted = os.path.split(os.path.expanduser(typed))  # noqa: PTH111
        wanted = wanted.casefold()
        self.complain("")
        try:
            names = self._names_in(folder)
        except PerceptuiError as error:
            self.complain(str(error))
            return []
        names = [name for name in names if wanted in name.casefold()]
        if not wanted:  # typing finds any file at all
            names = [name for name in names if _is_promising(Path(folder, name))]
        entries = [_disk_entry(Path(folder, name)) for name in names[:_MOST_ENTRIES]]
        if wanted in "..":
            entries.append(_Entry("folder", f"..{os.sep}", "", folder=_inside(Path(folder, ".."))))
        if not folder:
            examples = [_Entry("example", name, about, (name,)) for name, about in EXAMPLES.items()]
            entries += [e for e in self._recent + examples if wanted in e.name.casefold()]
        elif not wanted:
            entries.append(_Entry("open", "this folder", "its files, as one table", (folder,)))

        def rank(entry: _Entry) -> tuple[bool, int]:
            return entry.name.casefold().rstrip(os.sep) != wanted, _KINDS.index(entry.kind)

        return sorted(entries, key=rank)

    def _show(self) -> None:
        rows = []
        for entry in self._entries:
            name = safe(entry.name, "" if entry.folder is None else ACCENT)
            if entry.sources and all(source in self._marked for source in entry.sources):
                name = safe(f"✓ {entry.name}", GOOD)
            rows.append([safe(entry.kind, MUTED), name, safe(entry.note, MUTED)])
        self._listing.show((), rows, empty="Nothing matches.")
        marked = f"{len(self._marked)} marked" if self._marked else ""
        self.query_one("#box").border_subtitle = marked


def _names_in(folder: str) -> list[str]:
    with explaining("read", Path(folder)):
        return sorted((path.name for path in Path(folder).iterdir()), key=str.casefold)


def _is_promising(path: Path) -> bool:
    visible = not path.name.startswith(".")
    return visible and (path.suffix.lower() in _SUFFIXES or os.path.isdir(path))  # noqa: PTH112


def _inside(folder: Path) -> str:
    """What a person types to look into `folder`."""
    path = os.path.normpath(folder)
    return "" if path == os.curdir else path.rstrip(os.sep) + os.sep


def _disk_entry(path: Path) -> _Entry:
    size = ""
    with suppress(OSError):
        if path.is_dir():
            return _Entry("folder", path.name + os.sep, "", folder=_inside(path))
        size = decimal(path.stat().st_size)
    return _Entry("file", path.name, size, (str(path),))


def _recent_entry(sources: list[str]) -> _Entry:
    first = Path(sources[0])
    more = f" and {len(sources) - 1} more" if len(sources) > 1 else ""
    return _Entry("recent", first.name + more, str(first.parent), tuple(sources))
