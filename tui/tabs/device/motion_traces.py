"""A motion sensor's channels as they scroll by, with a mark at each of a model's answers."""

import math
import time
from collections.abc import Sequence

import numpy as np
from rich.text import Text

from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.fitting import CLASSIFIER_MARGIN
from perceptui.core.data.names import match_names
from perceptui.core.device.bench import Bench
from perceptui.core.device.events import Events
from perceptui.core.device.protocol import UNKNOWN
from perceptui.core.sensors import usual_key
from perceptui.tui.keys import Key
from perceptui.tui.style import MUTED, WARN, label_styles
from perceptui.tui.text import fit, safe
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.dots import Dots, Range

_USUAL_SECONDS = 1.3  # of a gesture
_MOST_WINDOWS = 10  # across the panel
_WINDOW_CELLS = 9  # enough for a label
_TALLEST_LANE = 8
_LONGEST_NAME = 8
_BYTES_A_SECOND = 3_500  # that it may send to the terminal, about
_BYTES_A_CELL, _BYTES_A_RUN = 3, 14
_NOISES_IN_A_LANE = 30  # so that a sensor at rest draws a flat line, which costs nothing to scroll


class MotionTraces(Canvas):
    """A lane for each channel, newest at the right, under a line of marks.

    It moves by whole cells, so that a trace keeps its shape. The more cells a frame changes, the
    longer it waits before the next, which keeps a slow link free for keys.
    """

    def __init__(self, bench: Bench, id: str | None = None) -> None:
        super().__init__(id=id, classes="panel")
        self._bench = bench
        self._ranges: dict[str, Range] = {}
        self._ranges_for: Events | None = None
        self._frame: list[str] = []
        self._not_before = 0.0

    def follow(self) -> None:
        if self.display and time.monotonic() >= self._not_before:
            pace = self._bench.readings.pace() if self._bench.readings.flowing else None
            self.border_title = f"Readings: {pace}" if pace else "Readings"
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        bench, events = self._bench, self._bench.events
        pace = bench.readings.pace() if bench.readings.flowing else None
        if not pace or width < 2 * _LONGEST_NAME or height < 2:
            return self.centered(
                "No readings." if bench.url else f"Press {Key.PORT} to choose a port."
            )
        window = events.window.length if events else _USUAL_SECONDS * pace.rate
        step = max(round(window / max(_WINDOW_CELLS, width / _MOST_WINDOWS)), 1)  # samples a cell
        heard = events.samples if events else 0
        count, traces = bench.readings.count, bench.readings.traces((width + 2) * step)
        if events:
            wanted = [usual_key(channel.name) for channel in events.window.channels]
            taken = match_names(wanted, [usual_key(key) for key in traces])
            traces = {key: it for key, it in traces.items() if usual_key(key) in taken} or traces
        if events is not self._ranges_for:
            self._ranges, self._ranges_for = {}, events

        names = list(traces)[: height - 1]
        side = min(max(map(len, names), default=0), _LONGEST_NAME) + 1
        cells, behind = width - side, count % step
        rows, spare = divmod(height - 1, max(len(names), 1))
        plain = self.app.has_class("-ascii")
        lines = [Text(" " * side) + _marks(events, heard - behind, step, cells)]
        for at, name in enumerate(names):
            lane = min(rows + (rows == 1 and at < spare), _TALLEST_LANE)
            values = np.array(traces[name][: len(traces[name]) - behind])
            dots, along = Dots(cells, lane), (1 - len(values) / step / cells, 1 - 1 / step / cells)
            if len(values) > 1:
                up = self._range(name, values, events)
                dots.trace(values, along, up, ("cyan", "yellow", "magenta")[at % 3])
            for row, line in enumerate(dots.lines(plain)):
                lines.append(fit(safe(name * (row == (lane - 1) // 2), MUTED), side) + line)
        self._rest_after([line.plain for line in lines])
        return lines

    def _range(self, name: str, values: np.ndarray, events: Events | None) -> Range:
        """What the model was trained on, or else what has come. It only ever doubles."""
        if name not in self._ranges:
            channels = events.window.channels if events else ()
            known = {usual_key(it.name): _around_rest(it) for it in channels}
            units = {it.key: it.full_scale for it in self._bench.circuit.sensor.channels}
            low, high = units.get(name) or (0, 0)
            noise = float(np.median(np.abs(np.diff(values))))
            reach = (high - low) / 16 or _NOISES_IN_A_LANE * noise or abs(values[-1]) / 100 or 1
            trained = known.get(usual_key(name))
            around = values[-1] - reach, values[-1] + reach
            self._ranges[name] = trained if trained and trained[0] < trained[1] else around
        low, high = self._ranges[name]
        middle, reach = (low + high) / 2, (high - low) / 2
        if (excess := np.abs(values - middle).max() / reach) > 1.5:
            reach *= 2 ** math.ceil(math.log2(excess / 1.5))
            self._ranges[name] = middle - reach, middle + reach
        return self._ranges[name]

    def _rest_after(self, frame: list[str]) -> None:
        size = 0
        for before, now in zip(self._frame, frame, strict=False):
            changed = np.array([a != b for a, b in zip(before, now, strict=False)], int)
            runs = np.count_nonzero(np.diff(changed, prepend=0) > 0)
            size += min(
                _BYTES_A_CELL * changed.sum() + _BYTES_A_RUN * runs, _BYTES_A_CELL * len(now)
            )
        self._frame, self._not_before = frame, time.monotonic() + size / _BYTES_A_SECOND


def _around_rest(channel: NumberColumn) -> Range:
    reach = (channel.high - channel.low) / (2 + 4 * CLASSIFIER_MARGIN)
    return channel.fill - reach, channel.fill + reach


def _marks(events: Events | None, end: int, step: int, cells: int) -> Text:
    """Each answer over its gesture, or over the windows in a row that got it.

    `end` is the sample after the last cell.
    """
    if events is None:
        return Text()
    styles = dict(enumerate(label_styles(events.model.encoder.labels))) | {UNKNOWN: WARN}
    line, runs = Text(), list[tuple[int, int, int, str]]()
    for event in events.recent():
        first, last = (cells + (sample - end) // step for sample in event[:2])
        answer = event.answer
        label = answer.label if styles.keys() - {UNKNOWN} else f"{answer.scores[0]:.3g}"
        if events.window.trigger:
            runs.append((first, last + 1, answer.index, label))
        elif runs and runs[-1][2:] == (answer.index, label):
            runs[-1] = runs[-1][0], last + 1, answer.index, label
        else:
            runs.append((runs[-1][1] if runs else first, last + 1, answer.index, label))
    for first, stop, index, label in runs:
        # A stub of a label says nothing. Only a whole gesture has no more room to wait for.
        whole = events.window.trigger and first >= line.cell_len and stop <= cells
        first, stop = max(first, line.cell_len), min(stop, cells)
        if (room := stop - first - 2) >= 0:
            text = safe(label, "bold")
            if text.cell_len > room < (1 if whole else _WINDOW_CELLS):
                text = Text()
            text.truncate(max(room, 1), overflow="ellipsis")
            left, right = (room - text.cell_len) // 2, (room - text.cell_len + 1) // 2
            mark = Text.assemble(f"┌{'─' * left}", text, f"{'─' * right}┐")
            line += Text(" " * (first - line.cell_len))
            line += Text.assemble(mark, style=styles.get(index, ""))
    return line
