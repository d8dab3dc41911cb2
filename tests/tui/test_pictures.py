"""The weight diagram and the decision surface, by what they draw."""

from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np
import pytest
from textual.app import App

from perceptui.core.data.settings import DataSettings
from perceptui.core.formats.sources import load_data, open_sources
from perceptui.core.net.network import Network
from perceptui.core.net.surface import Plane
from perceptui.tui.widgets.neurons import NeuronSurfaces
from perceptui.tui.widgets.surface import DecisionSurface
from perceptui.tui.widgets.weights import WeightDiagram


def network(*layers, biases=None):
    weights = tuple(np.array(layer, np.float32) for layer in layers)
    biases = biases or [[0] * len(layer) for layer in layers]
    return Network(weights, tuple(np.array(b, np.float32) for b in biases), "tanh", "sigmoid")


@pytest.fixture
def gate():
    return load_data(open_sources(["and"]).config.data, 0)


@asynccontextmanager
async def drawing(widget, ascii_only=True):
    class Easel(App):
        def compose(self):
            yield widget

    app = Easel()
    app.set_class(ascii_only, "-ascii")
    async with app.run_test(size=(60, 16)) as pilot:
        yield pilot, lambda: [widget.render_line(y).text for y in range(16)]


async def test_wires_show_sign_and_size_and_neurons_their_activation(gate):
    diagram = WeightDiagram()
    async with drawing(diagram) as (pilot, lines):
        diagram.show(network([[4, -1]]), gate)
        top, bottom = (next(line for line in lines() if name in line) for name in ("a (", "b ("))
        assert "a ( 0.00)#" in top and "b ( 0.00)-" in bottom
        await pilot.press("n", "n")
        assert "( 0.98) out" in "".join(lines())
        diagram.show(network([[-4, 1]]), gate)
        assert "a ( 1.00)=" in "".join(lines()) and "b ( 0.00)+" in "".join(lines())


async def test_a_heat_map_keeps_one_strong_weight_among_thousands_in_sight(gate):
    first = np.zeros((2000, 2))
    first[1999, 1], first[0, 0] = -3, 3
    diagram = WeightDiagram()
    async with drawing(diagram) as (_, lines):
        diagram.show(network(first, np.zeros((1, 2000))), gate)
        title, inputs, top, *middle, bottom, _ = lines()
        assert "2 → 2000" in title and inputs.split()[:2] == ["a", "b"]
        assert top.startswith("#" * 12 + "." * 12) and bottom.startswith("." * 12 + "=" * 12)
        assert not set("".join(middle)) & set("#=")


async def test_the_surface_follows_the_network_and_the_chosen_axes(gate):
    def regions():
        """Whether the answer is 1 at the top left and at the bottom right."""
        return lines()[3][14] == ".", lines()[12][52] == "."

    surface = DecisionSurface()
    async with drawing(surface) as (pilot, lines):
        surface.show(network([[9, 0]], biases=[[-4.5]]), gate)
        assert regions() == (False, True)
        picture = "".join(lines()[1:-1])
        assert (picture.count("*"), picture.count("o")) == (3, 1)
        await pilot.press("c", "+", "escape")
        assert regions() == (True, False) and "b →" in lines()[-1]
        await pilot.press("c", "end", "+", "escape")
        assert (lines()[3][14], lines()[12][52]) == ("#", " ")


async def test_each_hidden_neuron_has_its_own_surface(gate):
    neurons = NeuronSurfaces(DecisionSurface())
    async with drawing(neurons) as (_, lines):
        neurons.show(network([[9, 0], [0, 9]], [[1, 1]], biases=[[-4.5, -4.5], [0]]), gate)
        legend, *rows = filter(str.strip, lines())
        names, top, *_, bottom = map(str.split, rows)
        assert "↑ b  a →" in legend and names == ["h1", "h2"]
        assert top[0] == bottom[0] and (top[0][0], top[0][-1]) == ("=", "#")
        assert (set(top[1]), set(bottom[1])) == ({"#"}, {"="})
        neurons.show(network(np.ones((40, 2)), np.ones((40, 40)), np.ones((1, 40))), gate)
        assert "24 of 80" in lines()[0] and "h41" in "".join(lines())


async def test_with_colours_regions_are_tinted_and_wires_are_dotted(gate, monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    surface, diagram = DecisionSurface(), WeightDiagram()
    async with drawing(surface, ascii_only=False):
        surface.show(network([[9, 0]], biases=[[-4.5]]), gate)
        left, right = (next(iter(surface.render_line(8).crop(x, x + 1))) for x in (14, 52))
        left, right = left.style.bgcolor.triplet, right.style.bgcolor.triplet
        assert left.blue > left.red and right.red > right.blue
    async with drawing(diagram, ascii_only=False) as (_, lines):
        diagram.show(network([[4, -1]]), gate)

        def dots(text):
            return sum((ord(cell) - 0x2800).bit_count() for cell in text if "⠀" <= cell <= "⣿")

        assert dots("".join(lines()[:7])) > 2 * dots("".join(lines()[8:-1])) > 0


@pytest.mark.parametrize("hidden", [(), (5, 4)])
def test_where_other_inputs_follow_the_axes_the_plane_passes_through_the_rows(hidden):
    grid = [(kind, size) for size in (1, 2, 4, 7) for kind in range(3)]
    rows = [f"{'pqr'[kind]},{2 * size + 5 * kind},{size},{'ab'[size % 2]}\n" for kind, size in grid]
    Path("rows.csv").write_text("".join(["kind,weight,size,label\n", *rows]))
    dataset = load_data(DataSettings(("rows.csv",)), 0)
    encoder, random = dataset.encoder, np.random.default_rng(0)
    assert [column.name for column in encoder.inputs] == ["kind", "weight", "size"]
    widths = (encoder.input_width, *hidden, 1)
    shapes = list(zip(widths[1:], widths, strict=False))
    net = network(
        *(random.normal(size=shape) for shape in shapes),
        biases=[random.normal(size=shape[0]) for shape in shapes],
    )
    plane = Plane(encoder, dataset.train.inputs, (0, np.arange(3)), (2, np.array([1, 2, 4, 7])))
    expected = net.forward(dataset.train.inputs)
    assert plane.outputs(net).reshape(12, 1) == pytest.approx(expected, abs=1e-4)
