"""Makes docs/screenshot.svg from the real workbench: `python docs/screenshot.py`."""

import asyncio
import os
import re
import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path

from textual.app import App

SIZE = (128, 38)
WIDTH, HEIGHT = 9, 18  # of a cell, in pixels
MARGIN = 10

# Fonts disagree on the size of these, so they are drawn as shapes, the way terminals draw them.
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
BLOCKS = {
    "▀": (0, 1, 0.5),
    **{glyph: (1 - eighths / 8, 1, eighths / 8) for eighths, glyph in enumerate("▁▂▃▄▅▆▇", 1)},
    **{glyph: (0, eighths / 8, 1) for eighths, glyph in enumerate("▏▎▍▌▋▊▉█", 1)},
}
ARMS = {
    "l": "─━┐┘┤┬┴┼╮╯╴╸",
    "r": "─━┌└├┬┴┼╭╰╶╺",
    "u": "│└┘├┤┴┼╰╯╵",
    "d": "│┌┐├┤┬┼╭╮╷",
}
STROKES = {
    "l": f"h-{WIDTH / 2}",
    "r": f"h{WIDTH / 2}",
    "u": f"v-{HEIGHT / 2}",
    "d": f"v{HEIGHT / 2}",
}


def shapes(text: str, left: int, top: int, colour: str, bold: bool) -> Iterator[str]:
    outline, filled = "", ""
    for match in re.finditer(r"[!-~]+|\S", text):
        word, x = match[0], left + match.start() * WIDTH
        if "\u2800" <= word <= "\u28ff":
            for bit, (column, row) in enumerate(BRAILLE_DOTS):
                if ord(word) >> bit & 1:
                    filled += f"M{x + 1 + 4.5 * column} {top + 1 + 4.5 * row}h2.6v2.6h-2.6z"
        elif word in BLOCKS:
            down, across, tall = BLOCKS[word]
            filled += f"M{x} {top + down * HEIGHT}h{across * WIDTH}v{tall * HEIGHT}H{x}z"
        elif arms := [STROKES[arm] for arm, glyphs in ARMS.items() if word in set(glyphs)]:
            outline += "".join(f"M{x + WIDTH / 2} {top + HEIGHT / 2}{arm}" for arm in arms)
        else:
            weight = ' font-weight="bold"' * bold
            place = f'x="{x}" y="{top + 14}" textLength="{len(word) * WIDTH}"'
            yield f'<text {place} fill="{colour}"{weight}>{escape(word)}</text>'
    if outline:
        yield f'<path d="{outline}" stroke="{colour}" stroke-width="{1 + bold}"/>'
    if filled:
        yield f'<path d="{filled}" fill="{colour}"/>'


def svg(app: App) -> str:
    """The screen, cell for cell."""
    paper, papers, inks = app.ansi_theme.background_color.hex, [], []
    for row, strip in enumerate(app.screen_lines()):
        left, top = MARGIN, MARGIN + row * HEIGHT
        for segment in strip.simplify():
            style, width = segment.style, segment.cell_length * WIDTH
            assert style and style.bgcolor
            ink, behind = (
                c.get_truecolor().hex for c in (style.color or style.bgcolor, style.bgcolor)
            )
            if style.reverse:
                ink, behind = behind, ink
            if behind != paper:
                papers.append(f'<path d="M{left} {top}h{width}v{HEIGHT}H{left}z" fill="{behind}"/>')
            inks += shapes(segment.text, left, top, ink, bool(style.bold))
            left += width
    width, height = app.size.width * WIDTH + 2 * MARGIN, app.size.height * HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
            f'<rect width="{width}" height="{height}" rx="8" fill="{paper}"/>',
            '<g shape-rendering="crispEdges">',
            *papers,
            "</g>",
            *inks,
            "</svg>\n",
        ]
    )


async def take(workspace: Path) -> str:
    """Train the traffic light twice, the second time with a lower learning rate."""
    os.environ.pop("NO_COLOR", None)
    os.environ["COLORTERM"] = "truecolor"
    from perceptui.tui.app import Workbench

    app = Workbench(ascii_only=False, workspace=workspace)
    async with app.run_test(size=SIZE) as pilot:
        for keys in (["3", "t"], [*"-----", "r"]):
            await pilot.press(*keys)
            await pilot.pause(0.5)
            app.session.training.hurry()
            while app.is_running and (app.session.data.loading or app.session.training.running):
                await pilot.pause(0.1)
        await pilot.pause(1)
        return svg(app)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        picture = asyncio.run(take(Path(folder)))
    Path(__file__).with_suffix(".svg").write_text(picture, encoding="utf-8")
