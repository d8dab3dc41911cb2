"""What the sensor sees."""

import colorsys
import math
from collections.abc import Mapping, Sequence

from rich.text import Text

from perceptui.core.device.answers import LiveReading, colour_initial
from perceptui.tui.style import MUTED
from perceptui.tui.tabs.device.traces import channel_style
from perceptui.tui.text import bar, fit, number, safe
from perceptui.tui.widgets.canvas import Canvas

_VISIBLE_CHANGE = 40
_HUES = {6: "red", 45: "orange", 70: "yellow", 175: "green", 260: "blue", 335: "purple", 361: "red"}


class SensorPanel(Canvas):
    """A swatch and a bar for each channel of a colour; for other readings, a list."""

    _values: Mapping[str, float | str] = {}
    _shade: tuple[int, ...] = (0, 0, 0)
    _empty = ""

    def show(self, reading: LiveReading | None, empty: str) -> None:
        self._values, self._empty = reading.values if reading else {}, empty
        if colour := _colour(self._values):
            shade = _deepened(colour)
            # Noise alone would repaint the whole swatch in every frame.
            if math.dist(shade, self._shade) > _VISIBLE_CHANGE:
                self._shade = shade
        self.border_title = "a row of the data" if reading and reading.replayed else "sensor"
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        values = list(self._values.items())[:height]
        if not values:
            return self.centered(self._empty)
        side = min(max(len(name) for name, _ in values), width * 2 // 3)
        colour = _colour(self._values)
        full = max(255, *colour) if colour else 0
        lines = []
        for name, value in values:
            text = value if isinstance(value, str) else number(value, 5)
            line = Text.assemble(fit(safe(name, MUTED), side), " ")
            if full and (style := channel_style(name)):
                line += Text(f"{text:>5} ") + Text(
                    bar(float(value) / full, width - side - 7), style
                )
            else:
                line += fit(text, width - side - 1, right=True)
            lines.append(line)
        if colour is None:
            return lines
        rows = max(height - len(lines) - 1, 0)
        swatch = Text("█░"[self.app.no_color] * width, "rgb({},{},{})".format(*self._shade))
        return [*[swatch] * rows, Text(_hue(self._shade).center(width), MUTED), *lines]


def _colour(values: Mapping[str, float | str]) -> list[float] | None:
    channels = {colour_initial(name): value for name, value in values.items()}
    colour = [channels.get(initial) for initial in "rgb"]
    numbers = [max(value, 0) for value in colour if isinstance(value, float)]
    return numbers if len(numbers) == 3 else None


def _deepened(colour: list[float]) -> tuple[int, ...]:
    """A sensor's broad filters wash a colour out, so it is made brighter and deeper again."""
    strongest = max(colour) or 1
    level = min(strongest * 2, 255)
    return tuple(round(level * (part / strongest) ** 2) for part in colour)


def _hue(shade: tuple[int, ...]) -> str:
    """The swatch in a word, for a terminal with no colour. _HUES has the angle where each ends."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in shade))
    if value < 0.15:
        return "looks black"
    if saturation < 0.3:
        return "looks pale"
    return "looks " + next(name for end, name in _HUES.items() if hue * 360 < end)
