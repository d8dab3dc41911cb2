"""Search the settings on all cores, or find the smallest network that will do."""

import math
import time
from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from perceptui.core.boards import find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config
from perceptui.core.model.options import format_setting
from perceptui.core.training.sweep import SIZES, Candidate, Space, Sweep
from perceptui.core.wording import counted
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.workers import Job, Worker
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED, WARN
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.train.curves import ErrorView
from perceptui.tui.tabs.train.search import Search
from perceptui.tui.text import gauge, shape
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.form import ArrowForm, Field
from perceptui.tui.widgets.listing import Cell, Listing
from perceptui.tui.widgets.plot import Plot, Range, Series

_SECONDS_BETWEEN_REPORTS = 0.3
_MOST_SHOWN = 500


class Standings(NamedTuple):
    config: Config  # that the sweep started from
    ranking: Sequence[Candidate]
    smallest: Candidate | None
    reason: str  # why the best, or the smallest, won
    points: float | None  # None unless the smallest network is what was asked for
    done: int
    total: int
    validation_rows: int
    classifies: bool


class SweepView(View):
    NAME, TITLE = "sweep", "Sweep"
    HELP = (
        "Runs are ranked on rows set aside from the training rows, never on the held-back ones. "
        "Finished runs are kept, so a stopped sweep goes on where it left off."
    )
    WIDE = takes_focus = True
    DEFAULT_CSS = """
    SweepView Form { width: 38; margin-right: 1; }
    SweepView Lines { height: auto; max-height: 3; }
    """
    NEEDS = {"adopt": "a sweep's results", "": "the sweep that is running to end"}
    BINDINGS = [
        bind(Key.START, "go", about="Start the sweep, or go on with it"),
        bind(Key.START, "stop", "stop", "Stop the sweep; its results are kept"),
        by_name("smallest", "Find the smallest network that fits the board and loses little"),
        by_name("adopt", "Train with the settings of the sweep's marked result"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._search = Search(self.update)
        self._form, self._plot = ArrowForm(), Plot()
        self._listing, self._verdict = Listing(), Lines()
        self._to_beat = ErrorView(classes="panel")
        self._worker = Worker(self.session.events)
        self._standings: Standings | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(self._form, Vertical(self._plot, self._listing))
        yield from (self._verdict, self._to_beat)

    def applies(self) -> bool:
        return not self.detects

    def sparse(self) -> bool:
        return not (self._standings or self.session.training.run)

    def on_unmount(self) -> None:
        self.action_stop()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "adopt":
            return bool(self._standings and self._standings.ranking)
        return self._worker.busy == (action == "stop")

    def settings(self) -> list[Field]:
        return self._search.fields()

    def action_go(self) -> None:
        if self._search.smallest:
            self._start(SIZES, None, self._search.points)
        elif self._search.space:
            self._start(dict(self._search.space), self._search.count, None)
        else:
            raise PerceptuiError("Type the values to try for at least one setting.")

    def action_smallest(self) -> None:
        self._search.smallest = True
        self.action_go()

    def action_stop(self) -> None:
        self._worker.stop()

    def action_adopt(self) -> None:
        if (standings := self._standings) and standings.ranking:
            self.action_stop()
            self.session.design.change(standings.ranking[self._listing.cursor].settings)
            self.session.training.restart()
            self.tab.show_view()

    def on_listing_chosen(self) -> None:
        self.action_adopt()

    def _start(self, space: Space, count: int | None, points: float | None) -> None:
        session, seeds = self.session, self._search.seeds
        config, dataset = session.design.settled, session.design.require_dataset()

        def work(job: Job) -> None:
            folder = session.workspace.sweeps
            sweep = Sweep(config, dataset, space, seeds=seeds, count=count, folder=folder)

            def report() -> float:
                standings = Standings(
                    config,
                    sweep.ranking()[:_MOST_SHOWN],
                    None if points is None else sweep.smallest(points),
                    sweep.reason(points),
                    points,
                    sweep.done,
                    sweep.total,
                    sweep.validation.test.rows,
                    dataset.encoder.classifies,
                )
                job.post(lambda: self._take(standings))
                return time.monotonic()

            reported = report()
            for _ in sweep.run(job.stopping):
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    reported = report()
            report()

        def ended(problem: str | None) -> None:
            self._take(self._standings)
            if self._form.has_focus and self._listing.length and not self._form.typing:
                self._listing.focus()  # where enter adopts a result
            if problem:
                session.events.report(problem)

        self._worker.submit(work, ended, ended)
        self._take(None)

    def _take(self, standings: Standings | None) -> None:
        self._standings = standings
        if standings and standings.smallest in standings.ranking:
            self._listing.cursor = standings.ranking.index(standings.smallest)
        elif standings is None:
            self._listing.cursor = 0
        self.update()
        self.tab.share_room()
        self.refresh_bindings()

    def update(self) -> None:
        self._form.show(self._search.fields())
        standings = self._standings
        if standings and standings.config.data.sources != self.session.design.config.data.sources:
            self.action_stop()
            standings = self._standings = None
        self._plot.display = standings is not None
        self._to_beat.display = self.large and standings is None and not self.sparse()
        self._listing.can_focus = standings is not None
        if standings is None:
            self._show_plan()
            return
        score = "accuracy" if standings.classifies else "R²"
        self._plot.show(
            _scatter(standings), y_range=_range(standings), x_label="flash, bytes", y_label=score
        )
        keys = list(standings.ranking[0].settings) if standings.ranking else []
        header = (score, "flash", *_headings(keys))
        rows = [_row(candidate, standings.classifies) for candidate in standings.ranking]
        self._listing.show(header, rows, right=(0, 1))
        self._verdict.show([_verdict(standings, going=self._worker.busy)])

    def _show_plan(self) -> None:
        """What a sweep would try, and what it has to beat."""
        search = self._search
        space = SIZES if search.smallest else search.space
        grid = islice(product(*space.values()), _MOST_SHOWN if space else 0)
        self._listing.show(_headings(space), [list(map(format_setting, it)) for it in grid])
        board = find_board(self.session.design.config.board).title
        goal = f"the smallest of these for the {board}" if search.smallest else "the best of these"
        hint = f"Press {Key.START} to find {goal}, from {counted(search.seeds, 'run')} of each."
        self._verdict.show([Text("Starting…" if self._worker.busy else hint)])
        self._to_beat.update()


def _headings(keys: Iterable[str]) -> list[str]:
    return [key.partition(".")[2].split("_")[-1] for key in keys]


def _range(standings: Standings) -> Range | None:
    """An axis of accuracy ends at 100%."""
    if not (standings.classifies and standings.ranking):
        return None
    lowest = min(candidate.score for candidate in standings.ranking)
    return min(2 * math.floor(50 * lowest), 98), 100


def _scatter(standings: Standings) -> list[Series]:
    scale = 100 if standings.classifies else 1

    def series(name: str, candidates: Sequence[Candidate], style: str) -> Series:
        scores = [candidate.score * scale for candidate in candidates]
        return Series(name, [it.flash for it in candidates], scores, lines=False, style=style)

    groups = (
        ("", [it for it in standings.ranking if it.fits], ACCENT),
        ("too big", [it for it in standings.ranking if not it.fits], BAD),
        ("smallest", [standings.smallest] if standings.smallest else [], WARN),
    )
    return [series(*group) for group in groups if group[1]]


def _score(candidate: Candidate, classifies: bool) -> str:
    return f"{candidate.score:.2%}" if classifies else f"{candidate.score:.3f}"


def _row(candidate: Candidate, classifies: bool) -> list[Cell]:
    flash = Text(f"{candidate.flash:,}", "" if candidate.fits else BAD)
    score = Text("diverged", BAD) if candidate.diverged else _score(candidate, classifies)
    return [score, flash, *map(format_setting, candidate.settings.values())]


def _verdict(standings: Standings, going: bool) -> Text:
    done, total, board = standings.done, standings.total, find_board(standings.config.board).title
    if going:
        return Text.assemble(gauge(done / total, 16, ACCENT), f" {done:,} of {total:,} runs")
    if done < total:
        return Text(f"Stopped after {done:,} of {total:,} runs: {Key.START} goes on.", WARN)
    if smallest := standings.smallest:
        name = f"Smallest: {shape(smallest.widths)}. "
        return Text.assemble((name, GOOD), standings.reason, (" Press enter to adopt it.", MUTED))
    if standings.points is not None:
        return Text(
            f"Nothing within {standings.points:g} points of the best fits the {board}.", BAD
        )
    rows = standings.validation_rows
    ranked = f"{rows:,} training rows that were set aside" if rows else "the training rows"
    best = f"Best: {standings.ranking[0].label}. " if standings.reason else ""
    how = f" Ranked on {ranked}. Press enter to adopt the marked one."
    return Text.assemble((best, GOOD), standings.reason, (how, MUTED))
