"""The Data tab: the columns, what is done to each, and what comes out."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal

from perceptui.core.data.one_class import NO_TARGET
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.events import Changed
from perceptui.tui.style import ACCENT, GOOD, WARN
from perceptui.tui.tabs.base import Tab, View, panel
from perceptui.tui.tabs.data import choices
from perceptui.tui.tabs.data.columns import ColumnList
from perceptui.tui.tabs.data.detail import HistogramView
from perceptui.tui.tabs.data.notes import Notes
from perceptui.tui.tabs.data.rows import RowsView
from perceptui.tui.tabs.data.scatter import ScatterView, SurfaceBeside
from perceptui.tui.tabs.data.sheet import Sheet
from perceptui.tui.tabs.data.takes import TakesView
from perceptui.tui.tabs.data.traces import TracesView
from perceptui.tui.tabs.data.window_settings import window_fields
from perceptui.tui.text import bar, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Notice, Prompt
from perceptui.tui.widgets.fields import setting_field
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.listing import CursorList

_WITHOUT_COLUMN = ("configure", "notes")
_FOR_FEATURES = (*_WITHOUT_COLUMN, "plot", "find", "column")
_NOTES_HEIGHT = 7
_LIST_FRAME = 3  # its border and its header


class DataTab(Tab):
    HELP = (
        "What the network will learn from. Every choice here is saved in the config and in the "
        "model, and is applied in the same way on the board."
    )
    DEFAULT_CSS = """
    DataTab #plots { height: 3fr; }
    DataTab RowsView { height: 2fr; }
    DataTab #top.-abreast { layout: horizontal; }
    DataTab #top.-abreast Notes { width: 3fr; }
    DataTab #top.-abreast ColumnList { width: 7fr; min-width: 80; }
    """
    NEEDS = {"": "a column of the data under the cursor, in the rows view"}
    BINDINGS = [
        # Repeated from the app, to come early in the footer of the first screen.
        bind(Key.OPEN, "app.open"),
        Binding("enter", "edit", "edit", tooltip="Set how this column is read and used"),
        bind(Key.TARGET, "target"),
        bind(Key.DROP, "drop", about="Drop this column: leave it out, or use it after all"),
        bind(Key.CONFIGURE, "configure", about="Set what is held back, and the window of motion"),
        bind(Key.START, "plot", "show plot", "Plot this column against the one plotted before"),
        bind(Key.FIND, "find", about="Go to a column by its name"),
        bind(Key.INFO, "notes", about="Read all the notes and findings"),
        by_name("no_target", "No target: take every row as normal, to detect faults"),
        Binding("left", "column(-1)", "previous column", show=False),
        Binding("right", "column(1)", "next column", show=False),
    ]

    def __init__(self) -> None:
        self._sheet = sheet = Sheet(self.session, self._redraw_columns)
        self._notes, self._columns = Notes(self.session), ColumnList(sheet)
        self._traces, self._rows, self._takes = TracesView(sheet), RowsView(sheet), TakesView()
        self._scatter, self._detail = ScatterView(sheet), HistogramView(sheet)
        super().__init__(self._traces, self._rows, self._takes, self._scatter, self._detail)

    def compose(self) -> ComposeResult:
        self._notes.border_title, self._scatter.border_title = "Notes", "Scatter"
        self._waiting, self._top = Lines(), Container(self._notes, self._columns, id="top")
        self.filler = panel(SurfaceBeside(), "", companion=True)
        self._plots = Horizontal(self._detail, self._scatter, self.filler, id="plots")
        self._body = Container(
            self.strip, self._top, self._traces, self._rows, self._takes, self._plots
        )
        yield from (self._waiting, self._body)

    def focus_first(self) -> None:
        if self._columns in self.screen.focus_chain:
            self.screen.set_focus(self._columns)
        else:
            super().focus_first()

    def in_sight(self) -> Sequence[View]:
        if self.large and self.view is self._rows:
            return self._rows, self._detail, self._scatter
        return [self.view]

    def update_view(self, changed: Changed) -> None:
        if changed == Changed.RUN:
            return
        sheet, session = self._sheet, self.session
        if changed & Changed.DATA:
            sheet.follow_session()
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
        """The notes and the columns go above the view, as far as it has a use for them."""
        view, large = self.view, self.large
        self._waiting.display = waiting = self.session.data.opening or not self._sheet.entries
        self._body.display = not waiting
        self._top.display = view is not self._takes
        self._plots.display = self._scatter.display or self._detail.display
        self._columns.display = view is not self._traces
        has_room = large or view in (self._rows, self._traces)
        # An example's notes say what to try, and a lesson gives its own instructions.
        self._notes.display = has_room and not self.screen.has_class("-lesson")
        self._top.set_class(large, "-abreast")
        columns = min(len(self._sheet.entries) + _LIST_FRAME, self.size.height * 2 // 5)
        if view is self._traces:
            notes, columns = _NOTES_HEIGHT + (0 if large else -2), 0
        else:
            notes = _NOTES_HEIGHT * self._notes.display * (2 if large else 1)
        self._top.styles.height = max(notes, columns) if large else notes + columns
        few = self._rows.length + _LIST_FRAME
        self._rows.styles.max_height = few if self._plots.display else None
        self._notes.styles.height = "100%" if large else notes
        if view is self._takes and view.applies() and not waiting:
            view.update()

    def _redraw_columns(self) -> None:
        sheet = self._sheet
        if sheet.table:
            entry = sheet.entry
            size = [counted(sheet.table.rows, "row"), counted(len(sheet.table.names), "column")]
            if sheet.windows:
                size.append(counted(len(sheet.windows.window.kept), "feature"))
            if self._takes.applies():
                size.append(counted(len(sheet.table.origins), "take"))
            title = Text(", ".join(size))
            if targets := [it.name for it in sheet.entries if it.role == "target"]:
                title += safe(
                    f", target: {listing(targets, 3)}", WARN
                )  # its row may be out of sight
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
        if self._waiting.display:
            return False
        if action in ("next_view", "next_part"):
            return super().check_action(action, parameters)
        if self.view in (self._takes, self._traces):
            return action in _WITHOUT_COLUMN
        return action in _FOR_FEATURES or not self._sheet.entry.is_feature

    def action_plot(self) -> None:
        self._scatter.put_across(self._sheet.entry.name)
        if not self._scatter.display:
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
