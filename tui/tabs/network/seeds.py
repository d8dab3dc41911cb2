"""How many steps learning takes, and how often it gets stuck, over many random starts."""

from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_low

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from perceptui.core.model.config import Config, with_settings
from perceptui.core.net.trainer import MILESTONES
from perceptui.core.training.seeds import StuckRate, stuck_rate
from perceptui.core.wording import listing
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.state.workers import Job, Worker
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED
from perceptui.tui.tabs.base import NetworkView, panel
from perceptui.tui.tabs.empty import why_no_network
from perceptui.tui.tabs.train.curves import ErrorView
from perceptui.tui.text import count, fit, paragraphs
from perceptui.tui.widgets.canvas import Canvas, Lines
from perceptui.tui.widgets.histogram import BINS, bars
from perceptui.tui.widgets.surface import DecisionSurface
from perceptui.tui.widgets.weights import WeightDiagram

SEEDS, _ROW = 100, 10


class _Tally(Canvas):
    """Every seed, marked once it has been tried, beside what they add up to."""

    tally: StuckRate | None = None
    empty = ""

    def draw(self, width: int, height: int) -> Sequence[Text]:
        cell, gap = (5, 1) if height >= 2 * _ROW - 1 and width > 120 else (3, 0)
        grid: list[Text] = []
        for first in range(0, SEEDS, _ROW):
            grid += [Text("").join(self._seed(first + at, cell) for at in range(_ROW))]
            grid += [Text()] * gap
        side = _ROW * cell + 2
        summary = self._summary(width - side, height)
        return [
            fit(left, side) + right for left, right in zip_longest(grid, summary, fillvalue=Text())
        ]

    def _seed(self, seed: int, width: int) -> Text:
        if not self.tally or seed >= self.tally.seeds:
            return Text(f"{seed:>{width - 1}} ", MUTED)
        mark, style = ("✗", f"bold {BAD}") if seed in self.tally.stuck else ("●", GOOD)
        return Text(f"{mark:>{width - 1}} ", style)

    def _summary(self, width: int, height: int) -> list[Text]:
        if not self.tally:
            return self.wrapped(paragraphs(self.empty), width)
        seeds, stuck, steps = self.tally
        verdict = Text(f"Stuck on {len(stuck)} of {seeds} seeds", f"bold {BAD if stuck else GOOD}")
        hint = f": {listing(stuck, 8)}. Press enter to take the first, then {Key.TRAIN} to watch."
        lines = self.wrapped(Text.assemble(verdict, hint if stuck else "."), width)
        if not steps:
            return lines
        least, most = min(steps), max(steps)
        if least == most:
            return [*lines, Text(f"The others took {most:,} steps." if stuck else "")]
        middle = f"{least:,} to {most:,} steps to get there; half needed {median_low(steps):,}"
        lines += self.wrapped(
            Text(f"{'The others' if stuck else 'They'} took {middle} or fewer."), width
        )
        drawn = bars(np.histogram(steps, BINS)[0], width, min(height - len(lines) - 2, 16))
        third = width // 3
        axis = f"{count(least):<{third}}{'steps':^{width - 2 * third}}{count(most):>{third}}"
        return [*lines, Text(), *(Text(line, ACCENT) for line in drawn), Text(axis, MUTED)]


class SeedsView(NetworkView, can_focus=True):
    NAME, TITLE = "seeds", "Many random starts"
    HELP = (
        "Gradient descent only ever goes downhill, so where it ends depends on where it starts. "
        "A start is stuck if it never reaches the target error or, with none set, leaves a "
        "training row wrong. Try fewer hidden neurons."
    )
    DEFAULT_CSS = "SeedsView Lines { height: auto; }"
    NEEDS = {"take_stuck": "a random start that got stuck", "": "a network"}
    BINDINGS = [
        bind(Key.START, "start", about=f"Train from {SEEDS} random starts"),
        bind(Key.START, "stop", "stop", "Stop the random starts"),
        Binding("enter", "take_stuck", "take seed", tooltip="Use the first seed that got stuck"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._this_run, self._tally = panel(Lines(), "This run"), _Tally(classes="panel")
        self._error = ErrorView(classes="panel")
        self._surface = panel(DecisionSurface(), "", companion=True)
        self._start = panel(WeightDiagram(), "Its weights", companion=True)
        self._worker = Worker(self.session.events)
        self._tried: Config | None = None

    def compose(self) -> ComposeResult:
        self._above = Horizontal(self._surface, self._start, self._error)
        yield from (self._above, self._this_run, self._tally)

    @property
    def tally(self) -> StuckRate | None:
        return self._tally.tally

    def on_unmount(self) -> None:
        self.action_stop()

    def animated(self) -> bool:
        return True

    def update(self) -> None:
        self._this_run.show(self._milestones())
        self._above.display = self.large
        if self.large:
            self._show_this_seed()
        if self._tried != self._question:
            self.action_stop()
            self._tally.tally = None
        done = self._tally.tally.seeds if self._tally.tally else 0
        self._tally.border_title = (
            f"Random starts: {done} of {SEEDS}" if self._worker.busy else "Random starts"
        )
        self._tally.empty = (
            "Does learning ever fail?\n\nEach of these seeds draws other starting weights.\n\n"
            f"Press {Key.START} to train from {SEEDS} random starts."
        )
        if self._worker.busy or not self.session.design.plan:
            self._tally.empty = "Training…" if self._worker.busy else why_no_network(self.session)
        self._tally.redraw()
        self.refresh_bindings()

    def _show_this_seed(self) -> None:
        """Where it has got to, beside its error or, before a run, its weights."""
        session = self.session
        trained = session.training.run is not None and not session.training.run_stale
        self._error.display, self._start.display = trained, not trained
        self._error.update()
        seed = session.design.config.seed
        self._surface.border_title = f"Seed {seed}: " + ("this run" if trained else "the start")
        for picture in (self._surface, self._start):
            picture.show(session.network, self.dataset)

    @property
    def _question(self) -> Config:
        """The config, less what each start draws for itself."""
        return with_settings(self.session.design.config, {"seed": None, "network.weights": None})

    def _milestones(self) -> list[Text]:
        run = None if self.session.training.run_stale else self.session.training.run
        if not (target := self.session.design.config.training.target_error):
            return [Text("Set a target error in the design view to count the steps to it.", MUTED)]
        if run is None:
            return [Text(f"Press {Key.TRAIN} to train, and count the steps to each error.", MUTED)]
        lines = []
        for error in MILESTONES:
            result = Text("not reached" if run.finished else "not yet", MUTED)
            if error in run.milestones:
                result = Text(f"after {run.milestones[error]:,} steps", "bold")
            elif error < target:
                result = Text(f"not reached: training stops at {target:g}", MUTED)
            lines.append(Text.assemble(f"error below {error:<7g}", result))
        return lines

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "take_stuck":
            return bool(self._tally.tally and self._tally.tally.stuck)
        if action == "stop":
            return self._worker.busy
        return self.session.design.plan is not None and not self._worker.busy

    def action_start(self) -> None:
        config, dataset = self._question, self.session.data.dataset
        assert dataset

        def show(tally: StuckRate) -> None:
            self._tally.tally = tally
            self.update()

        def failed(problem: str) -> None:
            self.session.events.report(problem)
            self.update()

        def work(job: Job) -> StuckRate:
            return stuck_rate(
                config, dataset, SEEDS, lambda tally: job.post(lambda: show(tally)), job.stopping
            )

        self._tried, self._tally.tally = config, None
        self._worker.submit(work, show, failed)
        self.update()

    def action_stop(self) -> None:
        if self._worker.busy:
            self._worker.cancel()
            self.call_later(self.update)

    def action_take_stuck(self) -> None:
        assert self._tally.tally
        seed = self._tally.tally.stuck[0]
        self.session.design.change({"seed": seed, "network.weights": None})
        self.notify(f"The seed is now {seed}. Press {Key.TRAIN} to train.")
