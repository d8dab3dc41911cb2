"""The Data tab: the columns, what is done to each, and what comes out."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal

from perceptui.core.data.one_class import NO_TARGET
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.events import Changed
from perceptui.tui.style import ACCENT, GOOD, KEY
from perceptui.tui.tabs.base import Tab
from perceptui.tui.tabs.data import choices
from perceptui.tui.tabs.data.columns import ColumnList
from perceptui.tui.tabs.data.detail import ColumnDetail
from perceptui.tui.tabs.data.notes import Notes
from perceptui.tui.tabs.data.rows import RowPreview
from perceptui.tui.tabs.data.scatter import Scatter
from perceptui.tui.tabs.data.sheet import Sheet
from perceptui.tui.tabs.data.takes import TakesView
from perceptui.tui.tabs.data.traces import TakeTraces
from perceptui.tui.tabs.data.window_settings import window_fields
from perceptui.tui.text import bar, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Notice, Prompt
from perceptui.tui.widgets.fields import setting_field
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.listing import CursorList

_VIEWS = ("traces", "rows", "takes", "scatter", "detail")
_LARGE_VIEWS = _VIEWS[:3]  # a large terminal shows the others with the rows
_WITHOUT_COLUMN = ("next_view", "configure", "notes")
_FOR_FEATURES = (*_WITHOUT_COLUMN, "plot", "find", "column")
_NOTES_HEIGHT = 7
_LIST_FRAME = 3  # its border and its header


class DataTab(Tab):
    HELP = (
        "What the network will learn from. Every choice here is saved in the config and in the "
        "model, and is applied in the same way on the board."
    )
    DEFAULT_CSS = """
    DataTab #plots { height: 1fr; }
    DataTab Notes { height: 7; }
    DataTab #waiting { display: none; }
    DataTab.-waiting #waiting { display: block; }
    DataTab.-waiting #top, DataTab.-waiting RowPreview, DataTab.-waiting #plots { display: none; }
    DataTab.-scatter Notes, DataTab.-detail Notes { display: none; }
    DataTab.-scatter RowPreview, DataTab.-detail RowPreview, DataTab.-rows #plots { display: none; }
    DataTab.-scatter ColumnDetail, DataTab.-detail Scatter { display: none; }
    DataTab TakesView { display: none; }
    DataTab.-takes TakesView { display: block; }
    DataTab.-takes #top, DataTab.-takes RowPreview, DataTab.-takes #plots { display: none; }
    DataTab TakeTraces { display: none; }
    DataTab.-traces TakeTraces { display: block; }
    DataTab.-traces RowPreview, DataTab.-traces #plots { display: none; }
    DataTab.-traces ColumnList { display: none; }
    DataTab.-traces Notes { height: 100%; }
    DataTab.-all #top { layout: horizontal; }
    DataTab.-all Notes { width: 3fr; height: 100%; }
    DataTab.-all ColumnList { width: 7fr; min-width: 80; }
    DataTab.-all #plots { height: 3fr; }
    DataTab.-all RowPreview { height: 2fr; }
    """
    NEEDS = {"": "a column of the data under the cursor, in the rows view"}
    BINDINGS = [
        # Repeated from the app, to come early in the footer of the first screen.
        bind(Key.OPEN, "app.open"),
        Binding("enter", "edit", "edit", tooltip="Set how this column is read and used"),
        bind(Key.TARGET, "target"),
        bind(Key.DROP, "drop", about="Leave this column out, or use it after all"),
        bind(Key.CONFIGURE, "configure", about="Set what is held back, and the window of motion"),
        bind(Key.START, "plot", "show plot", "Plot this column against the one plotted before"),
        bind(Key.FIND, "find", about="Go to a column by its name"),
        bind(Key.INFO, "notes", about="Read all the notes and findings"),
        by_name("no_target", "No target: take every row as normal, to detect faults"),
        Binding("left", "column(-1)", "previous column", show=False),
        Binding("right", "column(1)", "next column", show=False),
    ]

    view_name = "rows"

    def compose(self) -> ComposeResult:
        self._sheet = sheet = Sheet(self.session, self._redraw_columns)
        self._notes, self._columns = Notes(self.session), ColumnList(sheet)
        self._rows, self._detail = RowPreview(sheet), ColumnDetail(sheet)
        self._scatter, self._waiting = Scatter(sheet), Lines(id="waiting")
        self._notes.border_title, self._scatter.border_title = "Notes", "Scatter"
        yield self._waiting
        yield Container(self._notes, self._columns, id="top")
        yield self._rows
        yield Horizontal(self._detail, self._scatter, id="plots")
        self._takes, self._traces = TakesView(), TakeTraces(sheet)
        yield from (self._takes, self._traces)

    def on_resize(self) -> None:
        self._arrange()

    def update_view(self, changed: Changed) -> None:
        if not changed & (Changed.DATA | Changed.CONFIG | Changed.STATUS):
            return
        sheet, session = self._sheet, self.session
        if changed & Changed.DATA:
            had_windows = bool(sheet.windows)
            sheet.follow_session()
            if sheet.windows and not had_windows:
                self.view_name = "traces"
            self._columns.cursor = sheet.selected
            self._columns.set_length(len(sheet.entries))
            self._rows.set_length(sheet.rows.rows if sheet.rows else 0)
            raw = "features" if sheet.windows else "raw"
            self._rows.border_title = Text.assemble((raw, ACCENT), " → ", ("normalized", GOOD))
            self._traces.redraw()
            self._scatter.follow_sheet()
        self._notes.follow_session()
        if session.data.loading:
            what, fraction = session.data.loading
            self._waiting.show([], f"{what}\n▕{bar(fraction, 30)}▏{fraction:4.0%}")
        else:
            self._waiting.show(
                [], f"{session.design.problem or ''}\nPress {Key.OPEN} to open data or an example."
            )
        self._arrange()
        self._redraw_columns()

    def _arrange(self) -> None:
        waiting = self.session.data.opening or not self._sheet.entries
        if not self.names().get(self.view_name):
            self.view_name = "rows"
        is_large = self.screen.has_class("-wide", "-tall")
        roomy = is_large and self.view_name not in ("takes", "traces")
        self.set_class(waiting, "-waiting")
        self.set_class(roomy, "-all")
        for view in _VIEWS:
            self.set_class(view == self.view_name and not (roomy or waiting), f"-{view}")
        if self.has_class("-takes"):
            self._takes.update()
        wanted, height = len(self._sheet.entries) + _LIST_FRAME, self.size.height
        if self.view_name == "traces":
            top = _NOTES_HEIGHT + (2 if is_large else -1)
        elif roomy:
            top = min(max(wanted, 2 * _NOTES_HEIGHT), height * 2 // 5)
        else:
            top = min(wanted, height * 2 // 5) + (_NOTES_HEIGHT if self.view_name == "rows" else 0)
        self.query_one("#top").styles.height = top
        if self.display and (self.has_focus or self.screen.focused not in self.screen.focus_chain):
            self.focus_first()

    def _redraw_columns(self) -> None:
        sheet = self._sheet
        if sheet.table:
            entry = sheet.entry
            size = [counted(sheet.table.rows, "row"), counted(len(sheet.table.names), "column")]
            if sheet.windows:
                size.append(counted(len(sheet.windows.window.kept), "feature"))
            title = Text(", ".join(size))
            if self._takes.applies():
                takes = counted(len(sheet.table.origins), "take")
                title += Text.assemble(f", {takes}: ", (Key.VIEW.typed, KEY), " lists them")
            self._columns.border_title = title
            recipe = f"{entry.name}: {entry.about}" if entry.about else ""
            self._columns.border_subtitle = safe(recipe) or None
            self._detail.border_title = safe(entry.name)
        for part in (self._columns, self._rows, self._detail):
            part.redraw()
        self.refresh_bindings()

    def on_cursor_list_moved(self, event: CursorList.Moved) -> None:
        if event.listing is self._columns:
            self._sheet.selected = self._columns.cursor
            self._redraw_columns()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.has_class("-waiting"):
            return False
        if self.view_name in ("takes", "traces"):
            return action in _WITHOUT_COLUMN
        if self._sheet.entry.is_feature:
            return action in _FOR_FEATURES
        return True

    def names(self) -> dict[str, bool]:
        views = _LARGE_VIEWS if self.screen.has_class("-wide", "-tall") else _VIEWS
        return {view: self._applies(view) for view in views}

    def _applies(self, view: str) -> bool:
        if view == "traces":
            return bool(self._sheet.windows)
        return view != "takes" or self._takes.applies()

    def show_view(self, name: str) -> None:
        self.view_name = name
        self._arrange()
        self.refresh_bindings()

    def action_plot(self) -> None:
        self._scatter.put_across(self._sheet.entry.name)
        self.show_view("scatter")

    def action_column(self, step: int) -> None:
        self._columns.action_move(step)

    def action_find(self) -> None:
        def accept(wanted: str) -> None:
            names = [entry.name.casefold() for entry in self._sheet.entries]
            found = [at for at, name in enumerate(names) if wanted.casefold() in name]
            if not found:
                raise PerceptuiError(f"No column's name holds '{wanted}'.")
            self.action_column(min(found, key=lambda at: len(names[at])) - self._columns.cursor)

        self.app.push_screen(Prompt("Go to the column", accept))

    def action_notes(self) -> None:
        self.app.push_screen(Notice("Notes", Text("\n\n").join(self._notes.paragraphs)))

    def action_target(self) -> None:
        self.session.design.change(choices.as_target(self._sheet.entry))

    def action_no_target(self) -> None:
        self.session.design.change({"data.targets": (NO_TARGET,)})

    def action_drop(self) -> None:
        sheet = self._sheet
        self.session.design.change(
            choices.dropped_or_used(self.session.design.config, sheet.entries, sheet.entry)
        )

    def action_edit(self) -> None:
        self.configure(self._sheet.entry.name, self._column_fields)

    def action_configure(self) -> None:
        self.configure("Settings", self._data_fields)

    def settings(self) -> list[Field]:
        return [*self._column_fields(), *self._data_fields()]

    def _column_fields(self) -> list[Field]:
        sheet = self._sheet
        if not sheet.entries or sheet.entry.is_feature:
            return []
        return choices.column_fields(self.app, self.session.design, sheet)

    def _data_fields(self) -> list[Field]:
        design, dataset = self.session.design, self._sheet.dataset
        held_back = [setting_field(self.session, key) for key in ("data.holdback", "data.split")]
        return [*held_back, *window_fields(design, dataset.window if dataset else None)]
