"""The main screens, as a 256-colour terminal shows them, against those in `snapshots/`.

After a change that is meant, run this file with UPDATE_SNAPSHOTS=1, and read the diff.
"""

import asyncio
import os
import re
import time
from collections import Counter
from pathlib import Path

import pytest
from rich.color import ColorSystem

FOLDER = Path(__file__).with_name("snapshots")
SMALL, LARGE = (80, 24), (160, 50)
SECONDS_TO_SETTLE, SECONDS_TO_MATCH = 2, 30
# Times and speeds, each with enough of its padding to keep one length.
VARYING = re.compile(r"(?<=rows a second) +\S+|(?<=steps in )[\d.]+ s *|\d\d \w{3} \d\d:\d\d")
# Smooth and short, so that the last bits of another processor never grow to a whole dot.
STEADY = {
    "network.hidden": (6,),
    "network.activation": "tanh",
    "training.iterations": 200,
    "training.learning_rate": 0.05,
    "training.weight_decay": 0.01,
    "training.search": False,
}


@pytest.fixture(autouse=True)
def terminal(bench, monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("COLORTERM")


def look(style, character):
    ink, paper = (it and it.downgrade(ColorSystem.EIGHT_BIT) for it in (style.color, style.bgcolor))
    if character == " " and not style.reverse:
        return f"on {paper.number}"
    traits = [name for name in ("bold", "underline", "reverse") if getattr(style, name)]
    return " ".join([f"{ink.number} on {paper.number}", *traits])


def snapshot(app):
    """The characters, and then how many cells have each look, by xterm's colour numbers."""
    lines, looks = [], Counter()
    for strip in app.screen_lines():
        masked = VARYING.sub(lambda found: "\0" * len(found[0]), strip.text)
        styles = (segment.style for segment in strip for _ in segment.text)
        cells = Counter(zip(styles, masked, strict=True))
        for (style, character), count in cells.items():
            if character != "\0":
                looks[look(style, character)] += count
        lines.append(masked.replace("\0", "~").rstrip())
    return "\n".join([*lines, "", *(f"{looks[it]:5} {it}" for it in sorted(looks)), ""])


async def check(ui, name):
    """Some parts are measured in the background, so the screen gets time to become right."""
    theme = "ascii" if ui.app.ascii_only else ui.app.theme
    path = FOLDER / f"{name}-{ui.app.size.width}x{ui.app.size.height}-{theme}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        await asyncio.sleep(SECONDS_TO_SETTLE)
        path.write_text(snapshot(ui.app), encoding="utf-8")
    stored, deadline = path.read_text(encoding="utf-8"), time.monotonic() + SECONDS_TO_MATCH
    while (shown := snapshot(ui.app)) != stored and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    assert shown == stored, path.name


async def test_the_first_screens(bench):
    async with bench("traffic-light", size=SMALL) as ui:
        await check(ui, "rows")
        await ui.press("2")
        await check(ui, "design")
        await ui.press("ctrl+p", *"weights")
        await check(ui, "palette")
        await ui.press("escape", "ctrl+t", "3", "v")
        await check(ui, "surface")
        await ui.press("?")
        await check(ui, "help")


async def test_gestures(bench):
    async with bench("gestures", size=SMALL) as ui:
        await ui.press("ctrl+t")
        await check(ui, "traces")


async def test_ascii(bench):
    async with bench("circles", size=SMALL, ascii_only=True) as ui:
        ui.session.design.change(STEADY)
        await ui.train()
        await check(ui, "curves")
        await ui.show("confusion")
        await check(ui, "confusion")
        await ui.press("4", "v", "v")
        await check(ui, "guided-test")
    async with bench("mazur", size=LARGE, ascii_only=True) as ui:
        await ui.press("2", "v", "v", "down")
        await check(ui, "steps")


async def test_a_large_screen(bench):
    async with bench("circles", size=LARGE) as ui:
        ui.session.design.change(STEADY)
        await ui.press("2", "V")
        await check(ui, "seeds")
        await ui.train()
        await check(ui, "curves")
        await ui.press("ctrl+t", "v")
        await check(ui, "inside")
        await ui.press("v")
        await check(ui, "score")
