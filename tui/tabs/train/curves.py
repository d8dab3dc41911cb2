"""How the error and the accuracy have moved."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from perceptui.core.net.metrics import Scores
from perceptui.core.training.history import Point
from perceptui.tui.state.comparison import TOGETHER, turns
from perceptui.tui.style import MUTED
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.empty import why_no_run
from perceptui.tui.widgets.plot import Plot, Range, Series

Measure = Callable[[Scores], float | None]
LOSS: Measure = attrgetter("loss")
_FLOORS = (0, 50, 80, 90)  # per cent


def curve(name: str, history: Sequence[Point], measure: Measure, held: bool, **look: Any) -> Series:
    """One measure over a history: of the held-back rows if `held` and there are any."""
    values = [measure(point.test if held and point.test else point.train) for point in history]
    steps = [point.step for point in history]
    return Series(name, steps, [math.nan if value is None else value for value in values], **look)


class CurveView(Plot, View):
    """A plot over the run's steps. The axis spans the whole run, so only the tip is redrawn."""

    def applies(self) -> bool:
        return not self.detects

    def plot(self, series: list[Series], log: bool = False, y_range: Range | None = None) -> None:
        run = self.session.training.run
        if run is None:
            self.show((), empty=why_no_run(self.session))
            return
        last = run.total_steps
        if run.target_error:
            last = min(last, 4 ** math.ceil(math.log(max(run.now.step, 200), 4)))
        self.show(
            series,
            log=log,
            x_range=(0, last),
            y_range=y_range,
            x_label="steps",
            marks=[
                (it.step, str(it)) for it in turns(run, last * TOGETHER) if it.step <= run.now.step
            ],
        )

    def both_parts(self, measure: Measure) -> list[Series]:
        """Training and held-back curves, over that of the run before on the same data."""
        run, previous = (
            self.session.training.run,
            next(iter(self.session.training.earlier_runs), None),
        )
        if run is None:
            return []
        both = run.now.test is not None
        series = [curve("training", run.history, measure, False, index=0, shows_through=both)]
        if both:
            series.append(curve("held back", run.history, measure, True, index=1))
        if previous and previous.dataset.encoder.targets == run.dataset.encoder.targets:
            name = f"run {previous.number}" if previous.number else "last run"
            series.insert(0, curve(name, previous.history, measure, True, index=2, style=MUTED))
        return series


class ErrorView(CurveView):
    NAME, TITLE = "error", "Error"
    HELP = (
        "Half the squared error of a row, on average. If the held-back error rises while the "
        "training error falls, the network is overfitting. A dotted line marks a change."
    )

    log_scale = True
    spread = False

    def update(self) -> None:
        run = self.session.training.run
        series = self.both_parts(LOSS)
        if run and self.spread:
            series = [
                curve(name, run.history, attrgetter(f"{name}_abs_error"), True)
                for name in ("mean", "max", "min")
            ]
        scale = ", log scale" if self.log_scale else ""
        self.border_title = f"{'Absolute error' if self.spread else self.TITLE}{scale}"
        self.plot(series, self.log_scale)


class AccuracyView(CurveView):
    NAME, TITLE = "accuracy", "Accuracy"
    HELP = (
        "The share of rows answered right. For a number, R²: 1 is perfect, 0 is guessing the mean."
    )

    def update(self) -> None:
        run = self.session.training.run
        subject = self._subject
        if run.now.train.accuracy is None if run else subject and not subject.encoder.classifies:
            self.border_title = "R²"
            self.plot(self.both_parts(attrgetter("r2")), y_range=(0, 1))
        else:
            self.border_title = "Accuracy, %"
            series = self.both_parts(_percent)
            self.plot(series, y_range=(_floor(series), 100))

    def applies(self) -> bool:
        run = self.session.training.run
        scored = run is None or (run.now.train.accuracy, run.now.train.r2) != (None, None)
        return scored and super().applies()


def _floor(series: list[Series]) -> int:
    """Where the axis starts. The first tenth of the run is ignored, being far lower."""
    lowest = 100.0
    for each in series:
        steps, percents = np.asarray(each.xs), np.asarray(each.ys)
        lowest = min(lowest, percents[steps >= steps[-1] / 10].min())
    return max(floor for floor in _FLOORS if floor <= lowest)


def _percent(scores: Scores) -> float | None:
    return None if scores.accuracy is None else 100 * scores.accuracy
