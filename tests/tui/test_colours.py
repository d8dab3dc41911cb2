"""Classes and values stay apart in the colours that the terminal is really sent."""

import colorsys
import os
import re
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from rich.color import Color
from rich.console import COLOR_SYSTEMS
from textual.app import App

from perceptui.core.data.settings import DataSettings
from perceptui.core.formats.sources import load_data
from perceptui.tui import themes
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED, WARN, label_styles
from perceptui.tui.terminal.palette import tint
from perceptui.tui.widgets.surface import DecisionSurface
from tests.tui.test_pictures import network

TERMINALS = {"truecolor": "xterm-256color", "256": "xterm-256color", "standard": "xterm"}
EIGHT = label_styles(list("abcdefgh"))


@pytest.fixture(params=["dark", "light"])
def easel(request, monkeypatch):
    def make(colours):
        monkeypatch.delenv("NO_COLOR", raising=False)
        monkeypatch.setenv("TERM", TERMINALS[colours])
        monkeypatch.setenv("COLORTERM", "truecolor" * (colours == "truecolor"))
        app = App()
        assert app.console.color_system == colours
        themes.set_up(app)
        app.theme = request.param
        return app

    return make


def shown(app, colour):
    """After the theme's filter and the painter's reduction."""
    exact = Color.from_triplet(colour.get_truecolor(app.ansi_theme))
    return exact.downgrade(COLOR_SYSTEMS[app.console.color_system]).get_truecolor()


def distance(one, other):
    return np.linalg.norm(np.subtract(one, other))


def paper(app):
    return shown(app, Color.parse(app.current_theme.background))


@pytest.mark.parametrize("colours", TERMINALS)
async def test_the_colours_of_marks_lines_and_counts_differ(easel, colours):
    app = easel(colours)
    async with app.run_test():
        inks = [shown(app, Color.parse(name)) for name in EIGHT]
        assert min(distance(*pair) for pair in combinations(inks, 2)) >= 40
        assert min(distance(ink, paper(app)) for ink in inks) >= 120


def contrast(one, other):
    """The ratio of the Web Content Accessibility Guidelines."""
    parts = np.array([one.normalized, other.normalized])
    linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
    light = linear @ (0.2126, 0.7152, 0.0722) + 0.05
    return light.max() / light.min()


@pytest.mark.parametrize("colours", ["truecolor", "256"])
async def test_text_stands_out_from_the_paper_and_from_the_bars(easel, colours):
    app = easel(colours)
    async with app.run_test():
        bars = shown(app, Color.parse(app.current_theme.panel))
        for name in (ACCENT, MUTED, GOOD, WARN, BAD):
            ink = shown(app, Color.parse(name))
            assert contrast(ink, paper(app)) >= 4.5 and contrast(ink, bars) >= 4, name


@pytest.mark.parametrize("colours", ["truecolor", "256"])
async def test_a_ramp_keeps_its_hue_and_grows_stronger(easel, colours):
    app = easel(colours)
    async with app.run_test():
        for name in EIGHT:
            ramp = [shown(app, tint(app, name, it)) for it in (0.06, 0.28, 0.5, 0.72, 0.94)]
            light = [np.dot(it, (0.3, 0.59, 0.11)) for it in ramp]
            steps = np.diff(light) * (1 if app.current_theme.dark else -1)
            assert all(steps[1:] > 0), name
            assert min(distance(*pair) for pair in pairwise(ramp)) >= 25, name
            hues = [colorsys.rgb_to_hsv(*it.normalized)[0] for it in ramp[1:]]
            assert all(abs((hue - hues[-1] + 0.5) % 1 - 0.5) < 0.1 for hue in hues), name


@pytest.mark.parametrize("colours", TERMINALS)
async def test_each_of_ten_regions_has_a_look_of_its_own(easel, colours):
    rows = (f"{at},{y},{label}\n" for at, label in enumerate("abcdefghij") for y in (0, 1) * 4)
    Path("bands.csv").write_text("x,y,label\n" + "".join(rows))
    dataset = load_data(DataSettings(("bands.csv",), takes=False), 0)
    # Output n is the largest near the nth band, and ever surer from left to right.
    centres = np.unique(network([[1, 0]]).layer_values(dataset.train.inputs)[0][:, 0])
    start, span = centres[0], np.ptp(centres)
    share = (centres - start) / span
    slopes = 12 * share / span
    bands = network([[it, 0] for it in slopes], biases=[-6 * share**2 - slopes * start - 1])
    app, surface = easel(colours), DecisionSurface()
    async with app.run_test(size=(120, 16)) as pilot:
        await app.mount(surface)
        surface.show(bands, dataset)
        await pilot.pause()
        looks = []
        for text, style, _ in app.screen._compositor.render_strips()[7].crop(7):
            ink = shown(app, style.color) if text.strip() else None
            look = text[0], ink, shown(app, style.bgcolor)
            looks += [look] * (look not in looks[-1:])
        assert len(set(looks)) == len(looks)
        # Only true colour has room for shades of sureness, which else would pass for classes.
        assert len(looks) > 10 if colours == "truecolor" else len(looks) == 10
        if colours != "standard":
            assert min(distance(look[2], paper(app)) for look in looks) >= 35


def test_two_names_of_one_colour_do_not_share_it():
    assert len(set(label_styles(["amber", "yellow", "Red", "red"]))) == 4


async def test_the_theme_is_remembered_but_a_damaged_setting_is_not(bench):
    async with bench("xor") as ui:
        await ui.press("ctrl+t")
    assert type(ui.app)().theme == "light"
    for damage in ('{"theme": ["light"]}', '{"theme": "nord"}', "{", ""):
        Path(os.environ["XDG_CONFIG_HOME"], "perceptui", "settings.json").write_text(damage)
        assert type(ui.app)().theme == "dark"


async def test_ascii_names_the_arrow_keys(bench):
    async with bench("traffic-light", ascii_only=True, size=(100, 60)) as ui:
        await ui.press("4")
        await ui.sees("left/right")
        await ui.press("?")
        await ui.until(lambda: re.search(r" right +Show the sensor the next", ui.text()))
