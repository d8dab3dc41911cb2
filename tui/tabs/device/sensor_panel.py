"""What the sensor reads."""

import math
from collections.abc import Mapping, Sequence

from rich.text import Text

from perceptui.core.data.encoder import NumberColumn
from perceptui.core.device.answers import LiveReading
from perceptui.core.device.readings import Readings
from perceptui.core.sensors import Sensor
from perceptui.tui.style import MUTED, series_style
from perceptui.tui.text import bar, fit, number, safe
from perceptui.tui.widgets.canvas import Canvas

_LEVELS = "▁▂▃▄▅▆▇"  # an odd number, so that noise around zero stays on one level
_HISTORY_SECONDS = 3
_NARROWEST_BAR = 4

Range = tuple[float, float]


class SensorPanel(Canvas):
    """Each value with its unit and a bar, and where there is room, its last few seconds."""

    _values: Mapping[str, float | str] = {}
    _units: Mapping[str, str] = {}
    _ranges: Mapping[str, Range] = {}
    _traces: Mapping[str, Sequence[float]] = {}
    _empty = ""

    def show(
        self, reading: LiveReading | None, empty: str, sensor: Sensor, readings: Readings
    ) -> None:
        self._values, self._empty = reading.values if reading else {}, empty
        self.border_title = "Sensor"
        if reading:
            is_that_sensor = not reading.replayed and tuple(reading.values) == sensor.keys
            channels = sensor.channels if is_that_sensor else ()
            length = max(round(_HISTORY_SECONDS * sensor.rate), self.size.width)
            self._traces = {} if reading.replayed else readings.traces(length)
            self._units = {channel.key: channel.unit for channel in channels}
            scales = {it.key: it.full_scale for it in channels if it.full_scale}
            self._ranges = self._ranges_for(reading, scales)
            if reading.replayed:
                self.border_title = "A row of the data" if reading.truth else "A generated row"
            elif is_that_sensor:
                self.border_title = sensor.title[0].upper() + sensor.title[1:]
        self.redraw()

    def _ranges_for(self, reading: LiveReading, scales: Mapping[str, Range]) -> dict[str, Range]:
        """The full scale if there is one; else what the model was trained on, and what has come."""
        inputs = reading.encoder.inputs if reading.encoder else ()
        trained = {it.name: (it.low, it.high) for it in inputs if isinstance(it, NumberColumn)}
        ranges = {}
        for name, value in reading.values.items():
            if isinstance(value, str) or not math.isfinite(value):
                continue
            before = self._ranges.get(name, ())
            if scale := scales.get(name):
                ranges[name] = scale if scale[0] >= 0 else _zoomed(scale, value, before)
            else:
                known = [value, *(trained.get(name) or (0,)), *before]
                ranges[name] = min(known), max(known)
        return ranges

    def draw(self, width: int, height: int) -> Sequence[Text]:
        values = list(self._values.items())
        if not values:
            return self.centered(self._empty)
        shown = values if len(values) <= height else values[: height - 1]
        texts = [value if isinstance(value, str) else number(value, 5) for _, value in shown]
        side = min(max((len(name) for name, _ in shown), default=0), width // 2)
        unit = max((len(unit) + 1 for unit in self._units.values() if unit), default=0)
        cell = min(max([7 if unit else 6, *map(len, texts)]), width - side - 1)
        room = width - side - cell - unit - 2
        rows = min(height // max(len(shown), 1), 3)
        lines = []
        for at, ((name, value), text) in enumerate(zip(shown, texts, strict=True)):
            ends, style = self._ranges.get(name), series_style(at)
            line = Text.assemble(fit(safe(name, MUTED), side), " ", fit(text, cell, right=True))
            line += fit(Text(f" {self._units.get(name, '')}", MUTED), unit)
            if ends and room >= _NARROWEST_BAR:
                line += Text(" ") + _gauge(float(value), ends, room, style)
            lines.append(line)
            if rows > 1 and self._traces:
                trace = _trace(self._traces.get(name, ()), ends, width) if ends else ""
                lines += [Text(trace, MUTED), *[Text()] * (rows - 2)]
        if left := len(values) - len(shown):
            lines.append(Text(f"and {left:,} more", MUTED))
        return lines


def _zoomed(scale: Range, value: float, before: Sequence[float]) -> Range:
    """A scale around zero is far wider than most movement, so it opens only as far as needed."""
    reach = max([scale[1] / 8, *before])
    while reach < min(abs(value), scale[1]):
        reach *= 2
    return -reach, reach


def _share(value: float, ends: Range) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0] or 1), 0), 1)


def _gauge(value: float, ends: Range, width: int, style: str) -> Text:
    """It grows from the left, or from the middle for a range around zero."""
    if ends[0] != -ends[1] or not ends[0]:
        left, filled = 0, bar(_share(value, ends), width).rstrip()
    else:
        left, filled = width // 2, bar(abs(value) / ends[1], width // 2).rstrip()
        if value < 0:
            filled = "█" * round(min(-value / ends[1], 1) * left)
            left -= len(filled)
    right = width - left - len(filled)
    return Text.assemble(("·" * left, MUTED), (filled, style), ("·" * right, MUTED))


def _trace(values: Sequence[float], ends: Range, width: int) -> str:
    newest = values[:: -max(len(values) // width, 1)][:width]
    levels = (
        _LEVELS[round(_share(value, ends) * (len(_LEVELS) - 1))] if math.isfinite(value) else " "
        for value in reversed(newest)
    )
    return "".join(levels).rjust(width)
