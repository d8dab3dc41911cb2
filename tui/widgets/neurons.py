"""A small surface for each hidden neuron."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil

import numpy as np
from rich.text import Text

from perceptui.core.net.network import Network
from perceptui.core.net.unit_names import Unit, unit_name, units
from perceptui.tui.style import MUTED
from perceptui.tui.text import fit, safe
from perceptui.tui.widgets.surface import DecisionSurface, _stretched
from perceptui.tui.widgets.weights import SIGNED_SHADES

_SMALLEST, _LARGEST = 3, 10  # lines of a tile, which is twice as many cells wide
_FAINTEST = 0.1  # a neuron that never gets this far from 0 is not stretched to full colour


class NeuronSurfaces(DecisionSurface, can_focus=False, inherit_bindings=False):
    """Each hidden neuron's output over the two inputs of a decision surface, layer by layer.

    The tiles are as large as lets them all fit. Where even the smallest do not, each layer shows
    its first few.
    """

    def __init__(self, surface: DecisionSurface) -> None:
        super().__init__()
        surface.followers = [self]

    def draw(self, width: int, height: int) -> Sequence[Text]:
        network, dataset = self._network, self._dataset
        if network is None or dataset is None:
            return self.centered(self.empty)
        widths = network.widths
        size, rows = _tiling(widths, width, height - 1)
        indent = Text(" " * ((width - max(map(len, rows), default=0) * (2 * size + 1) + 1) // 2))
        lines: list[Text] = []
        for level, own in groupby(rows, key=lambda row: row[0].level):
            activation = network.activation
            so_far = Network(
                network.weights[:level], network.biases[:level], activation, activation
            )
            values = self._outputs(so_far, dataset, 2 * size, size * self.pixels_per_line)
            for row in own:
                tiles = [
                    [
                        fit(Text(unit_name(widths, unit), MUTED), 2 * size),
                        *self._tile(values[::-1, :, unit.position], size),
                    ]
                    for unit in row
                ]
                lines += [indent + Text(" ").join(parts) for parts in zip(*tiles, strict=True)]
        across, up = (axis.column.name for axis in self._axes(dataset))
        shown, hidden = sum(map(len, rows)), sum(widths[1:-1])
        legend = Text.assemble("− ", self.swatch(SIGNED_SHADES), " +  ", style=MUTED)
        legend += safe(f"{shown} of {hidden:,}  " * (shown < hidden) + f"↑ {up}  {across} →", MUTED)
        return [legend, *[Text()] * ((height - 1 - len(lines)) // 2), *lines]

    def _tile(self, values: np.ndarray, size: int) -> list[Text]:
        middle = len(SIGNED_SHADES) // 2
        levels = np.rint(values / max(np.abs(values).max(), _FAINTEST) * middle).astype(int)
        pixels = _stretched(levels + middle, size * self.pixels_per_line, 2 * size)
        return self.paint(pixels, SIGNED_SHADES)


def _tiling(widths: Sequence[int], width: int, height: int) -> tuple[int, list[list[Unit]]]:
    """The lines of a tile, and the neurons of each row of tiles. A layer starts a new row."""
    levels = range(1, len(widths) - 1)
    for size in range(_LARGEST, _SMALLEST - 1, -1):
        across, down = max((width + 1) // (2 * size + 1), 1), height // (size + 1)
        if sum(ceil(widths[level] / across) for level in levels) <= down:
            break
    places = [(start, level) for level in levels for start in range(0, widths[level], across)]
    kept = sorted(sorted(places)[:down], key=lambda place: place[::-1])
    return size, [units(widths, level)[start : start + across] for start, level in kept]
