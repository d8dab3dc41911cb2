"""What the Device tab's four views have in common."""

import time
from collections.abc import Sequence
from typing import TypeVar

from rich.text import Text
from textual.widget import Widget

from perceptui.core.device.answers import colour_initial
from perceptui.core.device.readings import Readings
from perceptui.tui.tabs.device.controls import Controls
from perceptui.tui.widgets.plot import Plot, Series

Rung = TypeVar("Rung")

_AFTER_THE_VIEW = 0.08  # seconds
_SHARE_OF_TIME = 0.03  # that drawing the plot may take
_LONGEST_REST = 1.0  # seconds


class View(Widget, can_focus=True):
    DEFAULT_CSS = "View { width: 1fr; height: 1fr; }"

    watches_sensor = True  # whether the sensor's keys and warnings belong with this view

    def __init__(self, controls: Controls) -> None:
        super().__init__()
        self.controls = controls
        self.bench, self.jobs, self.session = controls.bench, controls.jobs, controls.session

    @property
    def animated(self) -> bool:
        """Whether this view goes on changing while the board says nothing."""
        return False

    def update(self) -> None:
        """Show the bench as it is now. Called several times a second while anything changes."""

    def enter(self) -> None:
        self.screen.set_focus(self)


class Traces(Plot):
    """The numbers in the stream, newest at the right.

    A busy plot is slow to draw. So it is drawn after the rest of its view, and the slower it
    is, the less often: keys then never have long to wait.
    """

    BORDER_TITLE = "readings"

    history = 200
    keys = ""  # that change the history
    _due = False
    _not_before = 0.0

    def plot(self, readings: Readings) -> None:
        if self.display and not self._due:
            self._due = True
            wait = max(self._not_before - time.monotonic(), _AFTER_THE_VIEW)
            self.set_timer(wait, lambda: self._show_traces(readings))

    def _show_traces(self, readings: Readings) -> None:
        self._due = False
        series = [
            Series(name, range(1 - len(values), 1), values, style=channel_style(name))
            for name, values in readings.traces(self.history).items()
        ]
        empty = "The numbers that the sketch prints are plotted here."
        label = f"{self.keys}last {self.history:,}"
        self.show(series, x_range=(-self.history, 0), x_label=label, empty=empty)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        started = time.thread_time()
        lines = super().draw(width, height)
        rest = min((time.thread_time() - started) / _SHARE_OF_TIME, _LONGEST_REST)
        self._not_before = time.monotonic() + rest
        return lines


def channel_style(name: str) -> str | None:
    return {"r": "red", "g": "green", "b": "blue"}.get(colour_initial(name))


def stepped(ladder: Sequence[Rung], now: Rung, step: int) -> Rung:
    """The value next to `now` on the ladder, which stops at both ends."""
    return ladder[min(max(ladder.index(now) + step, 0), len(ladder) - 1)]
