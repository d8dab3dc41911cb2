import math

import numpy as np
import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual._compositor import ChopsUpdate
from textual.app import App
from textual.strip import Strip

from perceptui.tui.state.pace import WATCH
from perceptui.tui.terminal.ascii import to_ascii
from perceptui.tui.terminal.painter import Painter
from perceptui.tui.text import count, fit, number, printable
from perceptui.tui.widgets.confusion import ConfusionMatrix
from perceptui.tui.widgets.plot import Plot, Series

STYLES = [Style(color="red"), Style(bgcolor="blue"), Style(bold=True, reverse=True), Style()]
SEGMENTS = st.tuples(st.text("ab ⣿色", min_size=1, max_size=6), st.sampled_from(STYLES))


def update(segments):
    strip = Strip([Segment(*segment[:2]) for segment in segments]).adjust_cell_length(24)
    return ChopsUpdate([{0: strip}], [(0, 0, 24)], [[24]])


def appearance(output):
    screen = pyte.Screen(25, 1)
    pyte.Stream(screen).feed(output)
    cells = [screen.buffer[0][x] for x in range(24)]
    return [
        cell._replace(fg="") if cell.data == " " and not cell.reverse else cell for cell in cells
    ]


@given(st.lists(st.lists(SEGMENTS, max_size=6), min_size=1, max_size=4))
def test_painting_only_the_changes_leaves_what_a_full_repaint_would(frames):
    painter, console = Painter("standard"), Console(color_system="standard")
    painted = [painter.paint(update(frame)) for frame in frames]
    changes = "".join(each.render_segments(console) for each in painted if each)
    assert appearance(changes) == appearance(update(frames[-1]).render_segments(console))
    assert painter.paint(update(frames[-1])) is None


def test_nothing_is_painted_outside_the_region_that_was_drawn():
    drawn, background = Strip([Segment("plot", Style())]), Strip.blank(4, Style())
    update = ChopsUpdate([{0: drawn, 4: background}], [(0, 0, 4)], [[4, 8]])
    screen = pyte.Screen(9, 1)
    pyte.Stream(screen).feed("....side" + Painter(None).paint(update).render_segments(None))
    assert screen.display == ["plotside "]


def test_one_changed_cell_costs_a_few_bytes():
    painter = Painter("truecolor")
    painter.paint(update([Segment("step 1,234 of 10,000", Style())]))
    change = painter.paint(update([Segment("step 1,284 of 10,000", Style())]))
    assert change.render_segments(None) == "\x1b[1;9H\x1b[0m8\x1b[m"


def test_only_live_frames_count_against_the_budget():
    painter = Painter("truecolor")
    for metered in (False, True):
        painter.metered = metered
        for frame in range(999):
            painter.paint(update([("⣿⠿"[frame % 2] * 24, Style())]))
        assert painter.over_budget == metered


@given(st.text(), st.integers(1, 30))
def test_outside_text_is_harmless_and_keeps_its_columns(text, width):
    shown = printable(text)
    assert not any(ord(character) < 32 or 127 <= ord(character) < 160 for character in shown)
    assert fit(text, width).cell_len == width
    assert to_ascii(shown).isascii() and len(to_ascii(shown)) == cell_len(shown)


def test_numbers_are_short():
    assert [number(x) for x in (0.012345, 1234.5, 3e-7, 2e9)] == ["0.0123", "1234", "3e-7", "2e9"]
    assert [count(x) for x in (950, 12_500, 1_900_000)] == ["950", "12.5k", "1.9M"]


@pytest.mark.parametrize("steps", [200, 10_000])
def test_the_watchable_pace_takes_five_to_eight_seconds(steps):
    done, ticks = 0, 0
    while done < steps:
        done, ticks = WATCH.after(done, steps, 0.04), ticks + 1
    assert 5 <= ticks * 0.04 <= 8


def test_a_run_that_is_stuck_fifty_times_longer_ends_within_ten_seconds():
    done, ticks = 0, 0
    while done < 1_000_000:
        done, ticks = WATCH.after(done, 20_000, 0.04), ticks + 1
    assert ticks * 0.04 <= 10


async def drawn(widget, show):
    app = App()
    async with app.run_test(size=(60, 14)):
        await app.mount(widget)
        show(widget)
        return [line.plain for line in widget.draw(60, 14)]


@pytest.mark.parametrize("log", [False, True])
async def test_a_plot_takes_any_numbers(log):
    awkward = [
        [math.nan, 1, math.inf],
        [0, 0],
        [5.0],
        [-1e300, 1e300, 1],
        [1e-320, 2e-320],
        [1e9, 1e9 + 1],
    ]

    def show(plot):
        for ys in awkward:
            for lines in (True, False):
                plot.show([Series("s", ys, ys, lines)], log=log)
                assert all(line.cell_len <= 60 for line in plot.draw(60, 14))

    await drawn(Plot(), show)


async def test_a_spike_survives_among_a_hundred_thousand_points():
    ys = np.zeros(100_000)
    ys[54_321] = 10
    lines = await drawn(Plot(), lambda plot: plot.show([Series("s", np.arange(len(ys)), ys)]))
    label, _, top_row = lines[1].partition("┤")
    assert label.strip() == "10" and top_row.strip()


async def test_a_curve_shows_through_another_that_lies_on_it():
    def show(plot):
        plot.app.add_class("-ascii")
        plot.show([Series("a", [0, 9], [1, 1], shows_through=True), Series("b", [0, 9], [1, 1])])

    body = "".join((await drawn(Plot(), show))[1:])
    assert body.count("*") >= 20 and body.count("o") >= 20


async def test_the_confusion_matrix_gives_precision_and_recall():
    lines = await drawn(ConfusionMatrix(), lambda matrix: matrix.show("ab", [[3, 1], [0, 4]]))
    rows = [line.replace("▸", "").split() for line in lines if line.strip()]
    assert rows[2:] == [
        ["a", "3", "1", "75%"],
        ["▀" * 8, "▀" * 3],
        ["b", "·", "4", "100%"],
        ["▀" * 10],
        ["precision", "100%", "80%"],
    ]
