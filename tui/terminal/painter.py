"""Sends the terminal only the cells that changed, so that a live view suits a slow link.

Textual repaints a widget's whole area whenever any of it changes, and repeats every colour for
every span: some twenty times the bytes that a moving plot needs.
"""

import time
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import COLOR_SYSTEMS, Console
from rich.style import Style
from textual._compositor import ChopsUpdate, CompositorUpdate, LayoutUpdate
from textual.strip import Strip

Pen = tuple[str, str, str]  # the SGR codes for attributes, background and foreground
Cell = tuple[str, Pen]  # the second half of a wide character is an empty string

BYTES_PER_SECOND = 4500
_SAVED_UP, _LONGEST_STILL = 0.25, 3.0  # seconds
_PLAIN: Pen = ("", "49", "39")
_ATTRIBUTES = {
    "bold": "1",
    "dim": "2",
    "italic": "3",
    "underline": "4",
    "reverse": "7",
    "strike": "9",
}
_CHEAPER_THAN_A_MOVE = 4  # unchanged cells


class Span(NamedTuple):
    pen: Pen
    y: int
    x: int
    text: str


class Painted(CompositorUpdate):
    def __init__(self, output: str) -> None:
        self._output = output

    def render_segments(self, console: Console) -> str:
        return self._output


class Painter:
    """Turns Textual's updates into the fewest escape sequences that bring the terminal up to date.

    It keeps a copy of every cell on the screen to compare with. It also counts the bytes of live
    frames, so that the app can skip frames that a slow link could not carry.
    """

    def __init__(self, colour_system: str | None) -> None:
        """With a `colour_system` of None, no colour is sent."""
        self._colour_system = colour_system
        self._rows: dict[int, list[Cell | None]] = {}
        self.metered = False  # a live view's frames are; what the user asks for is not
        self._sent_by = 0.0  # when a slow link would have carried every metered frame

    @property
    def over_budget(self) -> bool:
        """Whether a frame of a live view is better skipped."""
        return self._sent_by > time.monotonic()

    def paint(self, update: LayoutUpdate | ChopsUpdate) -> Painted | None:
        if isinstance(update, LayoutUpdate):  # after a resize, anything may be on the screen
            self._rows.clear()
        spans = [span for x, y, strip in _strips(update) for span in self._changes(x, y, strip)]
        output = "".join(_sequences(sorted(spans)))
        if self.metered:
            now, seconds = time.monotonic(), len(output.encode()) / BYTES_PER_SECOND
            self._sent_by = min(max(self._sent_by, now - _SAVED_UP) + seconds, now + _LONGEST_STILL)
        return Painted(f"{output}\x1b[m") if output else None

    def _changes(self, left: int, y: int, strip: Strip) -> Iterator[Span]:
        cells = self._cells(strip)
        row, right = self._rows.setdefault(y, []), left + len(cells)
        row.extend([None] * (right - len(row)))
        before, row[left:right] = row[left:right], cells
        if before == cells:
            return
        changed = [x for x, cell in enumerate(cells) if cell != before[x] and cell[0]]
        position = 0
        while position < len(changed):
            start = end = changed[position]
            pen = cells[start][1]
            position += 1
            while position < len(changed) and changed[position] - end <= _CHEAPER_THAN_A_MOVE:
                further = cells[end + 1 : changed[position] + 1]
                if not all(cell[1] == pen or cell == _space(pen) for cell in further):
                    break
                end = changed[position]
                position += 1
            yield Span(pen, y, left + start, "".join(cell[0] for cell in cells[start : end + 1]))

    def _cells(self, strip: Strip) -> list[Cell]:
        cells: list[Cell] = []
        for text, style, _ in strip:
            pen = _pen(style, self._colour_system) if style else _PLAIN
            space = _space(pen)
            if text.isspace() and text.isascii():
                cells += [space] * len(text)
            elif text.isascii() or _single_width(text):
                cells += [space if character == " " else (character, pen) for character in text]
            else:  # wide or combining characters stay together
                width = cell_len(text)
                cells += [(text, pen), *[("", pen)] * (width - 1)][:width]
        return cells


def _space(pen: Pen) -> Cell:
    """A plain space shows no foreground, so that colour is no part of it."""
    return " ", pen if pen[0] else ("", pen[1], _PLAIN[2])


def _sequences(spans: list[Span]) -> Iterator[str]:
    """The spans come pen by pen, since a move takes far fewer bytes than a change of colour."""
    held: Pen | None = None
    line, column = None, 0
    for pen, y, x, text in spans:
        if held is None or held[0] != pen[0]:
            codes = ["0", *(new for old, new in zip(_PLAIN, pen, strict=True) if old != new)]
        else:
            codes = [new for old, new in zip(held, pen, strict=True) if old != new]
        if y != line or x < column:
            yield f"\x1b[{y + 1};{x + 1}H"
        elif x > column:
            yield f"\x1b[{x - column}C"
        yield f"\x1b[{';'.join(codes)}m{text}" if codes else text
        # Terminals disagree on the width of some characters, so start afresh after those.
        held, line, column = pen, y if _single_width(text) else None, x + len(text)


def _strips(update: LayoutUpdate | ChopsUpdate) -> Iterator[tuple[int, int, Strip]]:
    if isinstance(update, LayoutUpdate):
        for y, line in enumerate(update.strips, update.region.y):
            yield update.region.x, y, Strip.join(line)
        return
    for y, left, right in update.spans:
        # Outside the spans, a chop may hold the blank background of a widget that was not drawn.
        for (x, strip), end in zip(update.chops[y].items(), update.chop_ends[y], strict=True):
            if strip is not None and x < right and end > left:
                yield x, y, strip


@lru_cache(4096)
def _single_width(text: str) -> bool:
    return all(cell_len(character) == 1 for character in set(text))


@lru_cache(4096)
def _pen(style: Style, colour_system: str | None) -> Pen:
    attributes = ";".join(code for name, code in _ATTRIBUTES.items() if getattr(style, name))
    paper, ink = _PLAIN[1:]
    if colour_system and style.color:
        ink = ";".join(style.color.downgrade(COLOR_SYSTEMS[colour_system]).get_ansi_codes())
    if colour_system and style.bgcolor:
        paper = ";".join(
            style.bgcolor.downgrade(COLOR_SYSTEMS[colour_system]).get_ansi_codes(False)
        )
    return attributes, paper, ink
