"""Makes the README's animation and the guides' pictures from the real workbench.

`python docs/pictures.py [NAME...]` writes them to docs/pictures/, as SVG.
"""

import asyncio
import contextlib
import os
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from html import escape
from pathlib import Path

from textual.pilot import Pilot
from textual.strip import Strip

from perceptui import core
from perceptui.tui.app import Workbench

DOCS = Path(__file__).resolve().parent
WIDTH, HEIGHT = 8, 16  # of a cell, in pixels
MARGIN = 8
PATIENCE = 120  # seconds

# Fonts disagree on the size of these, so they are drawn as shapes, the way terminals draw them.
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
BLOCKS = {  # top, width and height
    "▀": (0, WIDTH, HEIGHT // 2),
    **{glyph: (HEIGHT - 2 * n, WIDTH, 2 * n) for n, glyph in enumerate("▁▂▃▄▅▆▇", 1)},
    **{glyph: (0, n, HEIGHT) for n, glyph in enumerate("▏▎▍▌▋▊▉█", 1)},
}
ARMS = {
    f"h-{WIDTH // 2}": "┐┘┤┬┴┼╮╯╴╸",
    f"h{WIDTH // 2}": "┌└├┬┴┼╭╰╶╺",
    f"v-{HEIGHT // 2}": "│└┘├┤┴┼╰╯╵",
    f"v{HEIGHT // 2}": "│┌┐├┤┬┼╭╮╷",
}


def drawn(line: Strip, paper: str) -> str:
    """One line of the screen, cell for cell, with a single path for each colour and layer."""
    behind, fills, strokes = (defaultdict[str, str](str) for _ in range(3))
    words, left = "", 0
    for segment in line.simplify():
        style, width = segment.style, segment.cell_length * WIDTH
        assert style and style.bgcolor
        ink, ground = (c.get_truecolor().hex for c in (style.color or style.bgcolor, style.bgcolor))
        if style.reverse:
            ink, ground = ground, ink
        if ground != paper:
            behind[ground] += f"M{left} 0h{width}v{HEIGHT}H{left}"
        for match in re.finditer(r"[!-~]+(?: [!-~]+)*|([─━▀█])\1*|\S", segment.text):
            word, x = match[0], left + match.start() * WIDTH
            centre = f"M{x + WIDTH // 2} {HEIGHT // 2}"
            if "\u2800" <= word <= "\u28ff":
                for bit, (column, row) in enumerate(BRAILLE_DOTS):
                    if ord(word) >> bit & 1:
                        fills[ink] += f"M{x + 4 * column} {1 + 4 * row}h3v3h-3"
            elif word[0] in BLOCKS:
                top, across, tall = BLOCKS[word[0]]
                fills[ink] += f"M{x} {top}h{across * len(word)}v{tall}H{x}"
            elif word[0] in "─━":
                strokes[ink] += f"M{x} {HEIGHT // 2}h{len(word) * WIDTH}"
            elif arms := [arm for arm, glyphs in ARMS.items() if word in set(glyphs)]:
                strokes[ink] += "".join(centre + arm for arm in arms)
            else:
                length = f' textLength="{len(word) * WIDTH}"' * (len(word) > 1)
                weight = ' font-weight="bold"' * bool(style.bold)
                words += f'<text x="{x}" y="12" fill="{ink}"{length}{weight}>{escape(word)}</text>'
        left += width
    paths = [f'<path d="{d}" fill="{ink}"/>' for ink, d in (*behind.items(), *fills.items())]
    paths += [f'<path d="{d}" stroke="{ink}"/>' for ink, d in strokes.items()]
    return "".join(paths) + words


class Film:
    """Frames of a running workbench. One frame makes a still picture, and more an animation.

    A line that several frames share is stored once. The frames lie side by side, and a style sheet
    slides them past, since GitHub plays that but runs no script.
    """

    def __init__(self, app: Workbench, pilot: Pilot[object]) -> None:
        self.app, self.pilot = app, pilot
        self.paper = app.ansi_theme.background_color.hex
        self.size = app.size
        self.lines: dict[str, int] = {}
        self.frames: list[tuple[list[int], float]] = []

    async def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Gave up at:\n{self.text()}"
            await asyncio.sleep(0.05)

    async def press(self, *keys: str, then: str = "") -> None:
        """Press the keys, and wait until the screen shows `then`."""
        await self.pilot.press(*keys)
        await self.until(lambda: re.search(then, self.text()))
        await self.pilot.pause(0.5)

    async def train(self) -> None:
        await self.press("t")
        training = self.app.session.training
        await self.until(lambda: training.running or training.model)
        training.hurry()
        await self.until(lambda: training.model and not training.running)

    def text(self) -> str:
        return "\n".join(line.text for line in self.app.screen_lines())

    def step(self) -> int:
        found = re.search(r"step +([\d,]+) of", self.text())
        return int(found[1].replace(",", "")) if found else -1

    def shoot(self, seconds: float = 1) -> None:
        for folder in (tempfile.gettempdir(), DOCS.parent):
            assert str(folder) not in self.text(), f"A path is showing:\n{self.text()}"
        lines = [drawn(line, self.paper) for line in self.app.screen_lines()]
        self.frames.append(([self.lines.setdefault(it, len(self.lines)) for it in lines], seconds))

    def svg(self) -> str:
        width, height = self.size.width * WIDTH + 2 * MARGIN, self.size.height * HEIGHT + 2 * MARGIN
        total = sum(seconds for _, seconds in self.frames)
        stops, uses, start = "", [], 0.0
        for number, (lines, seconds) in enumerate(self.frames):
            stops += f"{start / total:.2%}{{transform:translateX({-number * width}px)}}"
            start += seconds
            rows = (f'<use href="#l{it}" y="{row * HEIGHT}"/>' for row, it in enumerate(lines))
            place = f"translate({number * width + MARGIN} {MARGIN})"
            uses.append(f'<g transform="{place}">{"".join(rows)}</g>')
        play = (
            f"<style>@keyframes play{{{stops}}}@media (prefers-reduced-motion:no-preference)"
            f"{{#film{{animation:play {total:.1f}s step-end infinite}}}}</style>"
        )
        return "\n".join(
            [
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
                f'width="{width}" height="{height}" shape-rendering="crispEdges" '
                'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="13.3">',
                play * (len(self.frames) > 1),
                f'<rect width="{width}" height="{height}" rx="8" fill="{self.paper}"/>',
                "<defs>",
                *(f'<g id="l{number}">{line}</g>' for line, number in self.lines.items()),
                f'</defs><svg width="{width}" height="{height}"><g id="film">',
                *uses,
                "</g></svg></svg>\n",
            ]
        )


@contextlib.asynccontextmanager
async def filming(name: str, *sources: str, size: tuple[int, int] = (80, 24)):
    app = Workbench(sources, ascii_only=False)
    async with app.run_test(size=size) as pilot:
        film = Film(app, pilot)
        await film.until(lambda: app.session.data.loading is None)
        await pilot.pause(1)
        yield film
        app.exit()
    (DOCS / "pictures" / f"{name}.svg").write_text(film.svg(), encoding="utf-8", newline="\n")


async def tour() -> None:
    """The traffic light: its data, its training, and the board."""
    core.train("xor")  # compiles the kernels, if they are not yet
    async with filming("tour", "traffic-light", size=(100, 26)) as film:
        film.shoot(2.5)
        await film.press("3", "v")
        # Most is learned in the first steps, so those are filmed at a slow pace.
        await film.press(*"<<<<<")
        await film.pilot.press("t")
        for step in (0, 2, 4, 6, 9, 13, 18, 25, 35, 50, 80, 150, 400, 1500, 5000):
            await film.until(lambda step=step: film.step() >= step)
            film.shoot(0.35)
            if step in (13, 35, 80, 150, 400):
                await film.pilot.press(">")
        await film.press(then="finished")
        film.shoot(2)
        await film.press("4", then="holds the current model")
        for colour in ("red", "amber", "green"):
            while f"[{colour}]" not in film.text():
                await film.press("right")
            await film.press(then=f"board +{colour}")
            film.shoot(1.5)


async def spreadsheet() -> None:
    async with filming("spreadsheet", str(DOCS.parent / "datasets" / "citrus.csv")) as film:
        await film.train()
        await film.press(then="finished")
        film.shoot()


async def sensor() -> None:
    os.chdir(core.new("glove", "analog:A0,A1,A2", outputs="open=2,fist=3").folder)
    async with filming("sensor") as film:
        await film.press(then="Show the sensor open")
        await film.press("space", then="Saved open")
        await film.press("down", "space", then="Saved fist")
        await film.press("t", then=r"(?s)board +fist.*Score")
        await film.pilot.pause(3)
        film.shoot()


async def gestures() -> None:
    async with filming("gestures", "gestures") as film:
        await film.train()
        await film.press("4", then=r"board +(wave|circle)")
        film.shoot()


async def learning_board() -> None:
    os.chdir(core.new("lamp", "tcs34725", learn=True, outputs="red=2,amber=3,green=4").folder)
    async with filming("learning-board") as film:
        await film.press("4", then="amber")
        for button, colour in zip("567", ("red", "amber", "green"), strict=True):
            while f"[{colour}]" not in film.text():
                await film.press("right")
            await film.press(button)
            await film.pilot.pause(4)
        film.shoot()


SCENES = {it.__name__: it for it in (tour, spreadsheet, sensor, gestures, learning_board)}

if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    os.environ["COLORTERM"] = "truecolor"
    for scene in sys.argv[1:] or SCENES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder)
            (work := Path(folder, "work")).mkdir()
            with contextlib.chdir(work):
                asyncio.run(SCENES[scene]())
