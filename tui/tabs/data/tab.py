"""The Data tab: the columns, what is done to each, and what comes out."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal

from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.data.one_class import NO_TARGET
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import setting
from perceptui.core.wording import counted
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
from perceptui.tui.tabs.data.window_settings import ask_window
from perceptui.tui.text import bar, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Choose, Notice, Prompt
from perceptui.tui.widgets.listing import CursorList

_VIEWS = ("traces", "rows", "takes", "scatter", "detail")
_LARGE_VIEWS = _VIEWS[:3]  # a large terminal shows the others with the rows
_WITHOUT_COLUMN = ("view", "holdback", "notes", "window")
_FOR_FEATURES = (*_WITHOUT_COLUMN, "axis", "find", "column")
_NOTES_HEIGHT = 7
_LIST_FRAME = 3  # its border and its header
_FOR_NUMBERS = ("scaling", "codes")
_FOR_LABELS = ("encoding", "order")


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
    BINDINGS = [
        # Repeated from the app, to come early in the footer of the first screen.
        Binding("o", "app.open", "open", tooltip="Open data, a config, a model or an example"),
        Binding("v", "view", "view", tooltip="Show the traces, rows, takes, scatter or histograms"),
        Binding("V", "view(-1)", "previous view", show=False),
        Binding("g", "target", "target", tooltip="Make this column the goal: what is predicted"),
        Binding("G", "add_target", "add target", show=False, tooltip="Predict this column too"),
        Binding(
            "f",
            "no_target",
            "no target",
            show=False,
            tooltip="Take every row as normal, to detect faults",
        ),
        Binding("d", "drop", "drop", tooltip="Leave this column out, or use it after all"),
        Binding("s", "scaling", "scaling", tooltip="Scale by z-score, min-max, robust, log, none"),
        Binding("e", "encoding", "encoding", tooltip="Encode the labels one-hot, or spread"),
        Binding("x", "axis(0)", "across", tooltip="Plot this column across"),
        Binding("y", "axis(1)", "up", tooltip="Plot this column upwards"),
        Binding("k", "kind", "type", tooltip="Read this column as the other kind: number or label"),
        Binding("m", "missing", "missing", tooltip="Choose what becomes of a missing value"),
        Binding("l", "order", "order", tooltip="Put the labels in another order"),
        Binding("c", "codes", "codes", tooltip="Say which numbers stand for a missing value"),
        Binding("h", "holdback", "holdback", tooltip="Set which rows to test on, and how many"),
        Binding("W", "window", "window", tooltip="Set the window, the kind of motion or the rate"),
        Binding("slash", "find", "find", tooltip="Go to a column by its name"),
        Binding("n", "notes", "notes", tooltip="Read all the notes and findings"),
        Binding("left", "column(-1)", "previous column", show=False),
        Binding("right", "column(1)", "next column", show=False),
    ]

    _view = "rows"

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
                self._view = "traces"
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
                [], f"{session.design.problem or ''}\nPress o to open data or an example."
            )
        self._arrange()
        self._redraw_columns()

    def _arrange(self) -> None:
        waiting = self.session.data.opening or not self._sheet.entries
        if not self._applies(self._view):
            self._view = "rows"
        is_large = self.screen.has_class("-wide", "-tall")
        roomy = is_large and self._view not in ("takes", "traces")
        self.set_class(waiting, "-waiting")
        self.set_class(roomy, "-all")
        for view in _VIEWS:
            self.set_class(view == self._view and not (roomy or waiting), f"-{view}")
        if self.has_class("-takes"):
            self._takes.update()
        wanted, height = len(self._sheet.entries) + _LIST_FRAME, self.size.height
        if self._view == "traces":
            top = _NOTES_HEIGHT + (2 if is_large else -1)
        elif roomy:
            top = min(max(wanted, 2 * _NOTES_HEIGHT), height * 2 // 5)
        else:
            top = min(wanted, height * 2 // 5) + (_NOTES_HEIGHT if self._view == "rows" else 0)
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
                title += Text.assemble(f", {takes}: ", ("v", KEY), " lists them")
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
        if self._view in ("takes", "traces"):
            return action in _WITHOUT_COLUMN
        if self._sheet.entry.is_feature:
            return action in _FOR_FEATURES
        if action in _FOR_NUMBERS:
            return isinstance(self._sheet.entry.fitted, NumberColumn)
        if action in _FOR_LABELS:
            return isinstance(self._sheet.entry.fitted, LabelColumn)
        if action == "missing":
            return self._sheet.entry.role == "input" and not self._sheet.windows
        return action != "view" or len(self._views()) > 1

    def _views(self) -> list[str]:
        views = _LARGE_VIEWS if self.screen.has_class("-wide", "-tall") else _VIEWS
        return list(filter(self._applies, views))

    def _applies(self, view: str) -> bool:
        if view == "traces":
            return bool(self._sheet.windows)
        return view != "takes" or self._takes.applies()

    def action_view(self, step: int = 1) -> None:
        views = self._views()
        now = views.index(self._view) if self._view in views else views.index("rows")
        self._view = views[(now + step) % len(views)]
        self._arrange()
        self.refresh_bindings()

    def action_axis(self, axis: int) -> None:
        self._scatter.put_on_axis(axis, self._sheet.entry.name)
        self._view = "scatter"
        self._arrange()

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

    def action_add_target(self) -> None:
        entry, now = (
            self._sheet.entry,
            choices.targets(self.session.design.config, self._sheet.entries),
        )
        names = [entry.name for entry in self._sheet.entries]
        self.session.design.change(
            choices.as_target(entry, [name for name in now if name != entry.name and name in names])
        )

    def action_drop(self) -> None:
        sheet = self._sheet
        self.session.design.change(
            choices.dropped_or_used(self.session.design.config, sheet.entries, sheet.entry)
        )

    def action_kind(self) -> None:
        self.session.design.change(
            choices.other_kind(self.session.design.config, self._sheet.entry)
        )

    def action_scaling(self) -> None:
        self.session.design.change(
            choices.next_method(self.session.design.config, self._sheet.entry)
        )

    action_encoding = action_scaling

    def action_missing(self) -> None:
        entry = self._sheet.entry
        key = choices.key(entry, "missing")
        self.app.push_screen(
            Choose(
                f"A missing value of {entry.name} becomes",
                choices.MISSING_NUMBER if entry.kind == "number" else choices.MISSING_LABEL,
                lambda policy: self.session.design.change({key: policy}),
                setting(self.session.design.config, key),
            )
        )

    def action_order(self) -> None:
        entry = self._sheet.entry
        assert isinstance(entry.fitted, LabelColumn)
        key = choices.key(entry, "labels")
        self.app.push_screen(
            choices.LabelOrder(
                entry.fitted, lambda labels: self.session.design.change({key: labels})
            )
        )

    def action_codes(self) -> None:
        entry = self._sheet.entry
        assert isinstance(entry.fitted, NumberColumn)
        self.app.push_screen(
            Prompt(
                f"Numbers that mean that {entry.name} is missing",
                lambda text: self.session.design.change(choices.missing_codes(entry, text)),
                choices.codes_text(entry.fitted),
                "Such as -200, 65535. With none, all are real; with auto, we look for them.",
            )
        )

    def action_window(self) -> None:
        dataset = self._sheet.dataset
        ask_window(self.app, self.session.design, dataset.window if dataset else None)

    def action_holdback(self) -> None:
        design = self.session.design
        self.app.push_screen(
            Prompt(
                "Hold back",
                lambda text: design.change(choices.held_back(text)),
                choices.held_back_text(design.config),
                "A percentage to test on; rows, tail or files; both, as in 30 tail; or auto.",
            )
        )
