"""The kept runs: their curves on one plot, and the settings in which they differ."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from perceptui.core.errors import PerceptuiError
from perceptui.core.training.workspace import RunRecord
from perceptui.core.wording import counted
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.comparison import TOGETHER, distinctions, told, turns
from perceptui.tui.state.events import Changed
from perceptui.tui.state.workers import Worker
from perceptui.tui.style import ACCENT, BAD, MUTED, WARN, series_style
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.train.curves import LOSS, curve
from perceptui.tui.tabs.train.novelty import NoveltyView
from perceptui.tui.tabs.train.status import CAUTION_MARK, marked_score
from perceptui.tui.text import safe, shape
from perceptui.tui.widgets.abridged import Abridged
from perceptui.tui.widgets.dialogs import Confirm, Notice, Prompt
from perceptui.tui.widgets.listing import Cell, Listing
from perceptui.tui.widgets.plot import Plot

_LONGEST_NAME = 60
_NEIGHBOURS = 20  # on each side of the cursor: all that the table can show
_NO_RUNS = (
    f"No runs are kept here yet. Press {Key.TRAIN} to train.\n\n"
    "Each run will be listed here with its curve, its score and what sets it apart from the others."
)


class RunsView(View):
    NAME, TITLE = "runs", "Runs"
    HELP = (
        "Every run is kept, to compare. The plot shows the held-back error of the marked runs and "
        "of the one under the cursor, and the last column how each differs from that one."
    )
    WIDE = takes_focus = True
    DEFAULT_CSS = """
    RunsView.-sparse { max-height: 9; }
    RunsView Listing { max-height: 35%; }
    RunsView Lines { height: auto; max-height: 4; padding-left: 2; }
    """
    NEEDS = {"": "a kept run"}
    BINDINGS = [
        bind(Key.START, "mark", "show", "Keep this run's curve on the plot, or take it off"),
        Binding(
            "enter",
            "open_run",
            "open",
            priority=True,
            tooltip="Bring this run back, with its data and settings",
        ),
        by_name("rename", "Name the run under the cursor"),
        bind(Key.DROP, "delete", about="Drop this run, which deletes it", also="delete"),
        bind(Key.INFO, "info", about="Read all about the run under the cursor", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._plot, self._listing, self._detail = Plot(), Listing(), Abridged()
        self._novelty = NoveltyView()  # a fault detector has no curve
        self._records: Sequence[RunRecord] = ()  # a list, once they are read
        self.marked: set[int] = set()
        self._read_for: object = ()
        self._worker = Worker(self.session.events)

    def compose(self) -> ComposeResult:
        yield from (self._plot, self._novelty, self._listing, self._detail)

    def sparse(self) -> bool:
        return self._records == []

    def on_show(self) -> None:
        self._reload()  # another workbench may have added runs

    def update(self) -> None:
        run, detects = self.session.training.run, self.detects
        self._plot.display, self._novelty.display = not detects or self.sparse(), detects
        self._novelty.set_class(self._plot.display, "panel")
        self._plot.styles.max_height = 7 if detects else None
        if detects:
            self._novelty.update()
        if (state := run and (run.number, run.model)) != self._read_for:
            self._read_for = state
            self._reload()

    def _reload(self) -> None:
        def done(records: list[RunRecord]) -> None:
            self._records = records
            self._listing.set_length(len(records))
            self._redraw()
            self.tab.note_change(Changed.VIEW)

        workspace = self.session.workspace
        self._worker.cancel()
        self._worker.submit(lambda _: workspace.records(), done)

    @property
    def _selected(self) -> RunRecord:
        return self._records[self._listing.cursor]

    @property
    def plotted(self) -> list[RunRecord]:
        return [r for r in self._records if r.number in self.marked or r is self._selected]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._records)

    def on_cursor_list_moved(self) -> None:
        self._redraw()

    def _redraw(self) -> None:
        records, plotted = self._records, self.plotted
        self._plot.show(
            [curve(f"run {r.number}", r.history, LOSS, True, index=r.number) for r in plotted],
            log=True,
            x_label="steps",
            y_label="error",
            marks=[
                (turn.step, f"run {r.number}: " * (len(plotted) > 1) + str(turn))
                for r in plotted
                for turn in turns(r, r.step * TOGETHER)
            ],
            empty="" if records else _NO_RUNS,
        )
        against = f"against run {self._selected.number}" if records[1:] else ""
        header = ("", "run", "name", "network", "score", against)
        self._listing.styles.height = len(records) + 1
        self._listing.show(header, _Rows(records, self._row), right=(1, 4))
        self._detail.show(_description(self._selected) if records else [])

    def _row(self, record: RunRecord) -> Sequence[Cell]:
        run = self.session.training.run
        style = BAD if record.problem else WARN if record.caution else ""
        score = Text(marked_score(record.scores, record.caution), style)
        score = Text("diverged", BAD) if record.diverged else score
        return (
            Text("●" if record.number in self.marked else " ", series_style(record.number)),
            Text(str(record.number), ACCENT if run and run.number == record.number else ""),
            record.name,
            "detector" if record.detects else shape(record.widths),
            score,
            self._difference(record),
        )

    def _difference(self, record: RunRecord) -> str:
        """From the run under the cursor, which is this view's one baseline."""
        other_rows = record.fingerprint != self._selected.fingerprint
        return ", ".join(distinctions(record, self._selected) or ["the data's rows"] * other_rows)

    def action_info(self) -> None:
        """With the last column in full, which the table may have to cut short."""
        number, cursor = self._selected.number, self._listing.cursor
        near = self._records[max(cursor - _NEIGHBOURS, 0) : cursor + _NEIGHBOURS + 1]
        lines = [
            safe(f"Run {record.number} against run {number}: {difference}.")
            for record in near
            if (difference := self._difference(record))
        ]
        self.app.push_screen(Notice(f"Run {number}", Text("\n").join([self._detail.whole, *lines])))

    def action_mark(self) -> None:
        self.marked ^= {self._selected.number}
        self._redraw()

    def action_open_run(self) -> None:
        self.session.open_run(self._selected)
        self.tab.show_view()

    def action_rename(self) -> None:
        record = self._selected

        def rename(name: str) -> None:
            if not 0 < len(name) <= _LONGEST_NAME:
                raise PerceptuiError(f"Type a name of up to {_LONGEST_NAME} characters.")
            self.session.workspace.rename(record.number, name)
            self._reload()

        self.app.push_screen(Prompt(f"Name run {record.number}", rename, record.name))

    def action_delete(self) -> None:
        number = self._selected.number

        def delete() -> None:
            self.session.training.delete_run(number)
            self._reload()

        self.app.push_screen(
            Confirm(f"Drop run {number}? That deletes its weights and curves.", delete)
        )


class _Rows(Sequence[Sequence[Cell]]):
    """The table's rows, each made only when it is drawn."""

    def __init__(
        self, records: Sequence[RunRecord], row: Callable[[RunRecord], Sequence[Cell]]
    ) -> None:
        self._records, self._row = records, row

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        return self._row(self._records[index])


def _description(record: RunRecord) -> list[Text]:
    when = time.strftime("%d %b %H:%M", time.localtime(record.saved))
    steps = counted(record.step if record.finished else record.total_steps, "step")
    steps = steps if record.finished else f"{record.step:,} of {steps}"
    facts = f"{when}  {steps}  seed {record.config.seed}  data {record.fingerprint[:8]}"
    story = ", ".join(told(record))
    lines = [safe(facts, MUTED), *[safe(f"Changed: {story}.")] * bool(story)]
    doubts = (record.problem, BAD), (record.caution, WARN)
    return lines + [safe(f"{CAUTION_MARK} {said}", style) for said, style in doubts if said]
