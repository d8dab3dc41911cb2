"""The colour sensor's own panel. It serves any sketch that prints red, green and blue."""

import colorsys
import math
from collections.abc import Mapping, Sequence

from rich.text import Text

from perceptui.core.sensors import usual_key
from perceptui.tui.style import MUTED
from perceptui.tui.text import bar, fit, number, safe
from perceptui.tui.widgets.canvas import Canvas

_STYLES = {"R": "red", "G": "green", "B": "blue"}
_VISIBLE_CHANGE = 40
_PALE = 0.3  # saturation
_HUES = {6: "red", 45: "orange", 70: "yellow", 175: "green", 260: "blue", 335: "purple", 361: "red"}


class ColourPanel(Canvas):
    """A swatch, and a bar for each channel."""

    BORDER_TITLE = "Sensor"

    _values: Mapping[str, float | str] = {}
    _shade: tuple[int, ...] = (0, 0, 0)

    def show(self, values: Mapping[str, float | str]) -> bool:
        """Whether the values are a colour's."""
        if colour := _colour(values):
            self._values, shade = values, _deepened(colour)
            # Noise alone would repaint the whole swatch in every frame.
            if math.dist(shade, self._shade) > _VISIBLE_CHANGE:
                self._shade = shade
            self.redraw()
        return bool(colour)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        values = list(self._values.items())[:height]
        side = min(max((len(name) for name, _ in values), default=0), width * 2 // 3)
        full = max([255, *_colour(self._values)])
        lines = []
        for name, value in values:
            text = value if isinstance(value, str) else number(value, 5)
            line = Text.assemble(fit(safe(name, MUTED), side), " ")
            if (style := channel_style(name)) and not isinstance(value, str):
                line += Text(f"{text:>5} ") + Text(bar(value / full, width - side - 7), style)
            else:
                line += fit(text, width - side - 1, right=True)
            lines.append(line)
        rows = max(height - len(lines) - 1, 0)
        shade = self._shade if self.app.console.color_system == "truecolor" else _pure(self._shade)
        swatch = Text("█░"[self.app.no_color] * width, "rgb({},{},{})".format(*shade))
        return [*[swatch] * rows, Text(_hue(self._shade).center(width), MUTED), *lines]


def channel_style(name: str) -> str | None:
    return _STYLES.get(usual_key(name))


def _colour(values: Mapping[str, float | str]) -> list[float]:
    channels = {usual_key(name): value for name, value in values.items()}
    colour = [channels.get(key) for key in _STYLES]
    numbers = [max(it, 0) for it in colour if isinstance(it, float) and math.isfinite(it)]
    return numbers if len(numbers) == len(_STYLES) else []


def _deepened(colour: list[float]) -> tuple[int, ...]:
    """A sensor's broad filters wash a colour out, so it is made brighter and deeper again."""
    strongest = max(colour) or 1
    level = min(strongest * 2, 255)
    return tuple(round(level * (part / strongest) ** 2) for part in colour)


def _pure(shade: tuple[int, ...]) -> tuple[int, ...]:
    """Without its grey, which among 256 colours would make an orange the same as a red."""
    low, high = min(shade), max(shade)
    if high - low <= _PALE * high:
        return shade
    return tuple(round(high * (part - low) / (high - low)) for part in shade)


def _hue(shade: tuple[int, ...]) -> str:
    """The swatch in a word, for a terminal with no colour. _HUES has the angle where each ends."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in shade))
    if value < 0.15:
        return "looks black"
    if saturation < _PALE:
        return "looks pale"
    return "looks " + next(name for end, name in _HUES.items() if hue * 360 < end)
