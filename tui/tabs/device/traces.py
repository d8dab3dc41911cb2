"""A plot of the numbers that a board prints."""

import time
from collections.abc import Sequence

from rich.text import Text

from perceptui.core.device.readings import Readings
from perceptui.tui.tabs.device.colour_panel import channel_style
from perceptui.tui.widgets.plot import Plot, Series

_AFTER_THE_VIEW = 0.08  # seconds
_SHARE_OF_TIME = 0.03  # that drawing the plot may take
_LONGEST_REST = 1.0  # seconds


class Traces(Plot):
    """The numbers in the stream, newest at the right.

    A busy plot is slow to draw. So it is drawn after the rest of its view, and the slower it
    is, the less often: keys then never have long to wait.
    """

    BORDER_TITLE = "Readings"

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
        if not self.is_on_screen:  # or it would be drawn along with its view, and hold that up
            return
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
