"""How many steps learning takes, and how often it gets stuck, over many random starts."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from perceptui.core.model.config import Config, with_settings
from perceptui.core.net.trainer import MILESTONES
from perceptui.core.training.seeds import StuckRate, stuck_rate
from perceptui.core.wording import listing
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.state.workers import Job, Worker
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED
from perceptui.tui.tabs.base import NetworkView
from perceptui.tui.tabs.empty import why_no_network
from perceptui.tui.tabs.train.curves import ErrorView
from perceptui.tui.text import count
from perceptui.tui.widgets.canvas import Canvas, Lines
from perceptui.tui.widgets.histogram import BINS, bars

SEEDS = 100


class _Tally(Canvas):
    tally: StuckRate | None = None
    empty = ""

    def draw(self, width: int, height: int) -> Sequence[Text]:
        if not self.tally:
            return self.centered(self.empty)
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
        self._this_run, self._tally = Lines(classes="panel"), _Tally(classes="panel")
        self._this_run.border_title = "This run"
        self._error = ErrorView(classes="panel")
        self._worker = Worker(self.session.events)
        self._tried: Config | None = None

    def compose(self) -> ComposeResult:
        yield from (self._error, self._this_run, self._tally)

    @property
    def tally(self) -> StuckRate | None:
        return self._tally.tally

    def on_unmount(self) -> None:
        self.action_stop()

    def animated(self) -> bool:
        return True

    def update(self) -> None:
        self._this_run.show(self._milestones())
        self._error.display = self.large
        self._error.update()
        if self._tried != self._question:
            self.action_stop()
            self._tally.tally = None
        done = self._tally.tally.seeds if self._tally.tally else 0
        self._tally.border_title = (
            f"Random starts: {done} of {SEEDS}" if self._worker.busy else "Random starts"
        )
        self._tally.empty = (
            f"Does learning ever fail?\nPress {Key.START} to train from {SEEDS} random starts."
        )
        if self._worker.busy or not self.session.design.plan:
            self._tally.empty = "Training…" if self._worker.busy else why_no_network(self.session)
        self._tally.redraw()
        self.refresh_bindings()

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
                result = Text(f"beyond the target error, {target:g}", MUTED)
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
