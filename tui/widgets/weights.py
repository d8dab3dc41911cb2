"""A network's weights and activations: as wires where they fit, else as a heat map."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np
from rich.style import Style
from rich.text import Text

from perceptui.core.net.network import Network
from perceptui.core.net.unit_names import (
    Unit,
    Wire,
    level_names,
    output_labels,
    unit_name,
    units,
    wires_into,
)
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import MUTED
from perceptui.tui.text import fit, number, safe
from perceptui.tui.widgets.picture import Picture, Shade
from perceptui.tui.widgets.wiring import Wiring

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset

POSITIVE, NEGATIVE, ACTIVE = "cyan", "yellow", "green"
_MOST_WIRES = 100  # between two layers; more are a tangle
_LEVELS = 4
_NARROWEST_MAP, _NARROWEST_NAME = 12, 6
# From the most negative to the most positive.
SIGNED_SHADES = [
    Shade(NEGATIVE if level < 0 else POSITIVE, 0.06 + 0.22 * abs(level), glyph)
    for level, glyph in enumerate("==--.++##", -_LEVELS)
]
_ACTIVITY_SHADES = [
    Shade(ACTIVE, 0.06 + 0.22 * level, glyph) for level, glyph in enumerate(" .:o@")
]


class WeightDiagram(Picture, can_focus=True):
    HELP = (
        "Each wire is a weight: its colour gives the sign, its thickness the size. Each neuron "
        "shows its activation on one training row. A large network is a heat map instead, with "
        "a row for each neuron and a column for each of its inputs."
    )
    BINDINGS = [
        bind(Key.NEXT, "row(1)", "next row", "Show the next training row"),
        bind(Key.PREVIOUS, "row(-1)", about="Show the training row before", show=False),
    ]

    row = 0
    numbered = False  # whether inputs and outputs have the names of the formulas too: i1, o1
    typed: np.ndarray | None = None  # a raw row to show in place of a training row
    _network: Network | None = None
    _dataset: Dataset | None = None
    _unit: Unit | None = None
    _wires: Collection[Wire] = ()
    _fade = False

    def show(self, network: Network | None, dataset: Dataset | None) -> None:
        self._network, self._dataset = network, dataset
        self.action_row(0)

    def highlight(self, unit: Unit | None, wires: Collection[Wire] = (), fade: bool = True) -> None:
        """With `fade`, the other wires step back; without, these are drawn over them in ink."""
        self._unit, self._wires, self._fade = unit, wires, fade and unit is not None
        self.redraw()

    def action_row(self, step: int) -> None:
        if self._dataset:
            self.row = (self.row + step) % self._dataset.train.rows
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        network, dataset = self._network, self._dataset
        if network is None or dataset is None:
            return self.centered(self.empty)
        if width < _NARROWEST_MAP or height < 3:
            return self.centered("No room for the weights.")
        with np.errstate(all="ignore"):  # a diverging run's weights can overflow
            row = dataset.train.inputs.take(slice(self.row, self.row + 1))
            row = row if self.typed is None else dataset.encoder.encode(self.typed[None])
            values = [np.nan_to_num(level[0]) for level in network.layer_values(row)]
        where = Text(f"row {self.row + 1:,} of {dataset.train.rows:,}", MUTED)
        where = where if self.typed is None else Text()
        subject = network, dataset, values, width, height - 1
        lines, legend = self._wired(*subject) or self._heat_map(*subject)
        lines += [Text()] * (height - 1 - len(lines))
        if legend.cell_len + where.cell_len >= width:
            return [*lines, legend]
        return [*lines, fit(legend, width - where.cell_len) + where]

    def _wired(
        self, network: Network, dataset: Dataset, values: list[np.ndarray], width: int, height: int
    ) -> tuple[list[Text], Text] | None:
        widths, encoder = network.widths, dataset.encoder
        if max(layer.size for layer in network.weights) > _MOST_WIRES or max(widths) > height:
            return None
        chips = [self._chips(widths, at, level) for at, level in enumerate(values)]
        names = encoder.input_names(), output_labels(encoder)
        # In Mazur's example the inputs are called i1 and i2.
        redundant = self.numbered and names[0][0] == unit_name(widths, Unit(0, 0))
        wiring = Wiring(chips, ((), ()) if redundant else names, width, height)
        if not wiring.fits:
            return None
        weights = {
            wire: float(network.weights[level - 1][unit.position, wire.start.position])
            for level in range(1, len(widths))
            for unit in units(widths, level)
            for wire in wires_into(widths, unit)
        }
        largest = max(1, *map(abs, weights.values()))
        for wire in sorted(weights, key=lambda wire: (wire in self._wires, abs(weights[wire]))):
            wiring.connect(wire, *self._pen(weights[wire] / largest, wire in self._wires))
        return wiring.lines(), self._wire_legend(largest)

    def _chips(self, widths: Sequence[int], level: int, values: np.ndarray) -> list[Text]:
        own, numbered = units(widths, level), self.numbered or 0 < level < len(widths) - 1
        names = [f"{unit_name(widths, unit)} " * numbered for unit in own]
        figures = [f"{it:z.2f}" if abs(it) < 9.995 else number(it, 2) for it in values.tolist()]
        room = max(5, *map(len, figures))  # enough for a sign, so that the wires hold still
        return [
            self._chip(unit, name.ljust(len(names[-1])) + figure.rjust(room), value)
            for unit, name, figure, value in zip(own, names, figures, values.tolist(), strict=True)
        ]

    def _chip(self, unit: Unit, text: str, value: float) -> Text:
        chosen = Style(reverse=True, bold=True) if unit == self._unit else Style()
        if self.plain:
            return Text(f"({text})", chosen)
        glow = self.tint(ACTIVE, 0.1 + 0.1 * round(4 * min(max(value, 0), 1)))
        return Text(f" {text} ", chosen or Style(bgcolor=glow))

    def _pen(self, share: float, chosen: bool) -> tuple[Style, int, str]:
        """A wire's style, thickness and plain character, from its share of the largest weight."""
        colour, size = NEGATIVE if share < 0 else POSITIVE, abs(share)
        thickness = 1 + (size > 0.5) + (size > 0.85)
        glyph = ("-=" if share < 0 else "+#")[size > 0.5] if self.plain else ""
        if chosen and self._fade:
            return Style(color=colour, bold=True), thickness, glyph
        if chosen:
            return Style(bold=True), thickness, glyph and "*"
        if self.plain and (self._fade or size < 0.1):
            return Style(color=MUTED), 1, "."
        if self._fade:
            return Style(color=self.tint(colour, 0.25)), 1, ""
        strength = 0.4 + 0.2 * min(round(size * 5), 3)
        return Style(color=colour if self.plain else self.tint(colour, strength)), thickness, glyph

    def _wire_legend(self, largest: float) -> Text:
        plus, minus = ("+#", "-=") if self.plain else ("⠤⠶", "⠤⠶")
        return Text.assemble(
            (plus, POSITIVE),
            " positive  ",
            (minus, NEGATIVE),
            f" negative, up to {number(largest, 2)}",
            style=MUTED,
        )

    def _heat_map(
        self, network: Network, dataset: Dataset, values: list[np.ndarray], width: int, height: int
    ) -> tuple[list[Text], Text]:
        """The layers side by side. Where they do not all fit, those around the highlighted one."""
        count = min(len(network.weights), (width + 2) // (_NARROWEST_MAP + 2))
        first = max((self._unit.level if self._unit else 0) - count, 0)
        room = (width + 2) // count - 2
        names = level_names(network.widths, dataset.encoder)
        maps = [
            self._layer_map(network.weights[at], values[at + 1], at + 1, names, room, height)
            for at in range(first, first + count)
        ]
        lines = [
            Text("  ").join(fit(part, room) for part in parts)
            for parts in zip_longest(*maps, fillvalue=Text())
        ]
        legend = Text.assemble(
            ("− ", MUTED),
            self.swatch(SIGNED_SHADES),
            (" + weight  ", MUTED),
            self.swatch(_ACTIVITY_SHADES),
            (" activation", MUTED),
        )
        if count < len(network.weights):
            legend = Text(f"{count} of {len(network.weights)} layers  ") + legend
        return lines, legend

    def _layer_map(
        self,
        weights: np.ndarray,
        activations: np.ndarray,
        level: int,
        names: Sequence[Sequence[str]],
        width: int,
        height: int,
    ) -> list[Text]:
        """Rows are neurons, columns their inputs, and the strip on the right their activations."""
        depth, (count, inputs) = self.pixels_per_line, weights.shape
        outputs = names[level] if level == len(names) - 1 and count <= height - 2 else ()
        margin = min(max((len(name) + 1 for name in outputs), default=0), width // 3)
        margin *= width // 3 >= _NARROWEST_NAME
        columns = _evened(min(width - 3 - margin, inputs * 12), inputs)
        header = _column_names(
            names[level - 1], columns, width, height * 2 // 5 if level == 1 else 1
        )
        rows = max(_evened(min(height - 1 - len(header), count * 3) * depth, count), depth)
        rows += rows % depth
        beside = {(2 * at + 1) * rows // (2 * count * depth): it for at, it in enumerate(outputs)}
        pooled = _strongest(_strongest(weights, rows).T, columns).T
        largest = float(np.abs(pooled).max()) or 1.0
        activity = np.abs(_strongest(activations[:, None], rows))
        activity = activity / max(activity.max(), 1) * (len(_ACTIVITY_SHADES) - 1)
        cells = self.paint(np.rint(pooled / largest * _LEVELS).astype(int) + _LEVELS, SIGNED_SHADES)
        strip = self.paint(np.rint(activity).astype(int).repeat(2, axis=1), _ACTIVITY_SHADES)
        chosen = " reverse" if self._unit and self._unit.level == level else ""
        title = Text.assemble((f"{inputs} → {count}", f"bold{chosen}"))
        if title.cell_len + len(scale := f"  max {number(largest, 2)}") <= width:
            title.append(scale, MUTED)
        lines = enumerate(zip(cells, strip, strict=True))
        named = (
            Text(" ").join(pair) + fit(safe(f" {beside.get(y, '')}", MUTED), margin)
            for y, pair in lines
        )
        return [title, *header, *named]


def _evened(room: int, count: int) -> int:
    """As much of `room` as gives `count` things equal shares, unless that wastes over a fifth."""
    return room - room % count if room % count * 5 <= room else room


def _column_names(names: Sequence[str], width: int, room: int, most_lines: int) -> list[Text]:
    """Each name starts over its column, in turns on several lines; or else the first and last."""
    starts = (-(-np.arange(len(names)) * width // len(names))).tolist()
    longest = max(map(len, names)) + 1 + (most_lines > 1)
    turns = min(-(-longest * len(names) // width), most_lines, len(names))
    if width >= len(names) and turns * width // len(names) >= min(longest, 6 if turns == 1 else 24):
        lines = [Text(" " * start, MUTED) for start in starts[:turns]]
        for at, (start, end) in enumerate(zip_longest(starts, starts[turns:], fillvalue=room + 1)):
            lines[at % turns] += fit("▏" * (turns > 1) + names[at], end - start - 1) + Text(
                " " * (end <= room)
            )
        return lines
    first = max((width - 4) // 2, min(len(names[0]), width - 4 - len(names[-1])))
    if width < 20 and len(names[0]) + len(names[-1]) + 4 > width:
        return [Text(f"{len(names):,} inputs", MUTED)]
    ends = fit(names[0], first), fit(names[-1], width - 4 - first, right=True)
    return [Text.assemble(ends[0], " to ", ends[1], style=MUTED)]


def _strongest(matrix: np.ndarray, rows: int) -> np.ndarray:
    """`matrix` with `rows` rows: repeated if it has fewer, else the largest in size of each run."""
    starts = np.arange(rows) * len(matrix) // rows
    high, low = np.maximum.reduceat(matrix, starts), np.minimum.reduceat(matrix, starts)
    return np.where(high >= -low, high, low)
