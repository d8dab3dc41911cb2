"""A drawn traffic light. The lit lamp is solid and the others are dotted, so it needs no colour."""

import math
from collections.abc import Mapping, Sequence

from rich.text import Text

from perceptui.tui.style import MUTED, label_styles
from perceptui.tui.text import fit, printable
from perceptui.tui.widgets.canvas import Canvas

_PLACES = {"red": 0, "amber": 1, "yellow": 1, "green": 2}  # from the top
_HALVES = " ▀▄█"


def signal_lamps(lamps: Mapping[str, bool]) -> dict[str, bool]:
    """The same from the top down if they are a traffic light's three, or else none."""
    places = {name: _PLACES.get(name.casefold(), -1) for name in lamps}
    if sorted(places.values()) != [0, 1, 2]:
        return {}
    return {name: lamps[name] for name in sorted(lamps, key=places.__getitem__)}


class TrafficLight(Canvas):
    """Lamps by name, and whether each is lit."""

    _lamps: Mapping[str, bool] = {}

    def show(self, lamps: Mapping[str, bool]) -> None:
        if lamps != self._lamps:
            self._lamps = lamps
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        lamps, inside = list(self._lamps), width - 2
        rows = max(min((height - 2) // max(len(lamps), 1), inside // 2 - 1), 1)
        lines = [Text(f"╭{'─' * inside}╮", MUTED)]
        for label, colour in zip(lamps, label_styles(lamps), strict=True):
            for line in _lamp(label, colour, self._lamps[label], inside, rows):
                lines.append(Text.assemble(("│", MUTED), line, ("│", MUTED)))
        lines.append(Text(f"╰{'─' * inside}╯", MUTED))
        spare = height - len(lines)
        post = Text("┃┃".center(width), MUTED)
        return lines + [post] * spare


def _lamp(label: str, colour: str, lit: bool, width: int, rows: int) -> list[Text]:
    """A disc with its label across the middle. A cell is two pixels high."""
    radius = rows - 0.75 if rows > 3 else min(rows + 0.5, 3)

    def covers(x: int, y: int) -> bool:
        return math.hypot(x + 0.5 - width / 2, y + 0.5 - rows) <= radius

    def cell(x: int, row: int) -> str:
        halves = covers(x, 2 * row) + 2 * covers(x, 2 * row + 1)
        return _HALVES[halves] if lit else "·" if halves == 3 else " "

    style = colour if lit else MUTED
    lines = [Text("".join(cell(x, row) for x in range(width)), style) for row in range(rows)]
    name = Text(printable(label.upper() if lit else label), f"bold reverse {colour}" if lit else "")
    name = fit(name, min(name.cell_len, width))
    middle = lines[rows // 2] if lit else Text(" " * width)  # dots would read as part of the name
    left = (width - name.cell_len) // 2
    lines[rows // 2] = Text.assemble(middle[:left], name, middle[left + name.cell_len :])
    return lines
