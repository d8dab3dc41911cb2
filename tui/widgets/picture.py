"""The base of widgets that paint areas: in tints of a colour, or in characters without one."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from perceptui.tui.keys import Key
from perceptui.tui.terminal.palette import tint
from perceptui.tui.widgets.canvas import Canvas

Mark = tuple[str, Style]  # a character and its style


class Shade(NamedTuple):
    colour: str
    strength: float  # 0 is the background, 1 the full colour
    glyph: str  # stands for the shade in a plain picture
    hatched: bool = False  # the glyph is drawn over the tint too, where a colour is used twice


class Picture(Canvas):
    empty = f"Press {Key.OPEN} to open some data."  # what it shows while it has nothing to draw

    @property
    def plain(self) -> bool:
        """Whether the terminal lacks the colours or the characters for tints."""
        app = self.app
        few_colours = app.console.color_system not in ("truecolor", "256")
        return app.no_color or app.has_class("-ascii") or app.current_theme.ansi or few_colours

    @property
    def pixels_per_line(self) -> int:
        return 1 if self.plain else 2

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.redraw()  # tints are mixed from the theme's colours

    def tint(self, colour: str, strength: float) -> Color:
        return tint(self.app, colour, strength)

    def swatch(self, shades: Sequence[Shade]) -> Text:
        """For a legend: the shades in a row."""
        return self.paint(np.tile(np.arange(len(shades)), (self.pixels_per_line, 1)), shades)[0]

    def paint(
        self,
        pixels: np.ndarray,
        shades: Sequence[Shade],
        marks: Mapping[tuple[int, int], Mark] | None = None,
    ) -> list[Text]:
        """`pixels` index `shades`, a whole number of lines of them. `marks` go on top, by x, y."""
        plain = self.plain
        tints = [self.tint(shade.colour, shade.strength) for shade in shades]

        @cache
        def cell(upper: int, lower: int, mark: Mark | None) -> Mark:
            if plain:
                return mark or (shades[upper].glyph, Style(color=shades[upper].colour))
            if shades[upper].hatched and upper == lower and not mark:
                mark = shades[upper].glyph, Style(color=self.tint(shades[upper].colour, 0.7))
            character, style = mark or (" " if upper == lower else "▀", Style(color=tints[upper]))
            return character, style + Style(bgcolor=tints[lower])

        uppers, lowers = (pixels, pixels) if plain else (pixels[::2], pixels[1::2])
        lines = []
        for y, rows in enumerate(zip(uppers.tolist(), lowers.tolist(), strict=True)):
            on_top = [marks.get((x, y)) if marks else None for x in range(pixels.shape[1])]
            line = Text()
            for content, run in groupby(zip(*rows, on_top, strict=True)):
                character, style = cell(*content)
                line.append(character * len(list(run)), style)
            lines.append(line)
        return lines
