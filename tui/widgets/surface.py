"""The network's answer, or one output's value, over any two inputs, with the data on top."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rich.style import Style
from rich.text import Text

from perceptui.core.data.encoder import Column, LabelColumn, NumberColumn
from perceptui.core.net.network import Network
from perceptui.core.net.surface import Plane, spread_rows
from perceptui.core.net.unit_names import output_labels
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, MUTED, colour_round, label_styles, series_dot, series_marker
from perceptui.tui.text import fit, flowed, number, safe
from perceptui.tui.widgets.fields import choice_field
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.picture import Mark, Picture, Shade
from perceptui.tui.widgets.settings import SettingsDialog

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset

_MOST_POINTS = 1000
_MULTIPLICATIONS_PER_FRAME = 1e8  # a larger network gets a coarser grid
_AXIS_WIDTH = 7
_MOST_LEGEND_LINES = 3
_MARGIN = 0.06
_REGION_GLYPHS = " .-:'~/`,;\\^=|_!"
_CONFIDENCE_TINTS = (0.2, 0.27, 0.35)  # one colour of 256, where more would look like more classes
_VALUE_GLYPHS = "  ..::--==##"


class _Axis(NamedTuple):
    position: int  # among the input columns
    column: Column
    low: float
    high: float

    def grid(self, steps: int) -> tuple[int, np.ndarray]:
        start, span = self._extent
        values = start + (np.arange(steps) + 0.5) / steps * span
        if isinstance(self.column, LabelColumn):
            values = values.round().clip(self.low, self.high)
        return self.position, values

    def cells(self, values: np.ndarray, steps: int) -> np.ndarray:
        start, span = self._extent
        return ((values.astype(np.float64) - start) / span * steps).clip(0, steps - 1).astype(int)

    def tick(self, value: float) -> str:
        if isinstance(self.column, LabelColumn):
            return self.column.labels[int(value)]
        return number(value)

    @property
    def _extent(self) -> tuple[float, float]:
        span = self.high - self.low
        margin = 0.5 if isinstance(self.column, LabelColumn) or not span else span * _MARGIN
        return self.low - margin, span + 2 * margin


class DecisionSurface(Picture, can_focus=True):
    HELP = (
        "The background is what the network answers for each pair of values, with any other "
        "inputs at what those two lead one to expect. The marks are training rows."
    )
    BINDINGS = [
        bind(Key.CONFIGURE, "configure", about="Choose the surface's axes, and what it shows")
    ]

    followers: Sequence[DecisionSurface] = ()  # which take the same axes
    _network: Network | None = None
    _dataset: Dataset | None = None
    _names: tuple[str, ...] = ("", "")  # of the two axes, so that they outlive a change of data
    _output: str | None = None  # None shows the answer
    _plane: tuple[object, Plane] | None = None

    def show(self, network: Network | None, dataset: Dataset | None) -> None:
        if dataset is not self._dataset:
            self._plane = None
        self._network, self._dataset = network, dataset
        self.redraw()

    def action_configure(self) -> None:
        self.app.push_screen(SettingsDialog("Surface", self.settings))

    def settings(self) -> list[Field]:
        if not self._dataset:
            return []
        encoder = self._dataset.encoder
        names = [shown.column.name for shown in self._axes(self._dataset)]

        def put(axis: int, name: str) -> None:
            if name == names[1 - axis]:
                names.reverse()
            names[axis] = name
            self._names = tuple(names)
            for surface in (self, *self.followers):
                surface._names = self._names
                surface.redraw()

        def show(name: str | None) -> None:
            self._output = name
            self.redraw()

        inputs = {column.name: column.name for column in encoder.inputs}
        outputs: dict[str, str | None] = {"the answer": None} if encoder.labels else {}
        outputs |= {f"the value of {name}": name for name in encoder.output_names()}
        shown = self._output if self._output in outputs.values() else next(iter(outputs.values()))
        return [
            choice_field(
                "across", "The input that runs across.", inputs, names[0], partial(put, 0)
            ),
            choice_field("up", "The input that runs up.", inputs, names[1], partial(put, 1)),
            choice_field("colours", "What the surface shows.", outputs, shown, show),
        ]

    def draw(self, width: int, height: int) -> Sequence[Text]:
        network, dataset = self._network, self._dataset
        if network is None or dataset is None:
            return self.centered(self.empty)
        if width < 24 or height < 5:
            return self.centered("No room for the surface.")
        across, up = self._axes(dataset)
        names = dataset.encoder.output_names()
        output = names.index(self._output) if self._output in names else 0
        answers = bool(dataset.encoder.labels) and self._output not in names
        shades, keys = self._answer_key(dataset) if answers else self._value_key(dataset, output)
        name = safe("" if up is across else f"↑ {up.column.name}", MUTED)
        name.truncate(width // 2, overflow="ellipsis")
        name.pad_right(_AXIS_WIDTH - 2 - name.cell_len)
        most = min(max(height // 4, 1), _MOST_LEGEND_LINES)
        legend = flowed([name, *keys], width, most)
        if legend[1:] and len(apart := flowed(keys, width, most)) < len(legend):
            legend = [*apart, name]
        columns, lines = width - _AXIS_WIDTH, height - 1 - len(legend)
        outputs = self._outputs(network, dataset, columns, lines * self.pixels_per_line)
        pixels = _answers(dataset, outputs) if answers else _values(dataset, outputs, output)
        pixels = _stretched(pixels[::-1], lines * self.pixels_per_line, columns)
        picture = self.paint(pixels, shades, self._marks(dataset, columns, lines))
        ticks = {} if up is across else _ticks(up, lines)
        margins = (fit(ticks.get(y, ""), _AXIS_WIDTH - 1, right=True) for y in range(lines)[::-1])
        return [
            *legend,
            *(
                Text.assemble(Text.assemble(margin, style=MUTED), " ", line)
                for margin, line in zip(margins, picture, strict=True)
            ),
            Text(" " * _AXIS_WIDTH) + _ruler(across, columns),
        ]

    def _axes(self, dataset: Dataset) -> tuple[_Axis, _Axis]:
        """The chosen inputs, else the first two, numbers before labels. One input is both."""
        inputs = dataset.encoder.inputs
        chosen = {name: rank for rank, name in enumerate(self._names)}
        ranked = sorted(
            range(len(inputs)),
            key=lambda at: (chosen.get(inputs[at].name, 2), isinstance(inputs[at], LabelColumn)),
        )
        axes = [_axis(inputs[at], at, _sample(dataset.train.raw[:, at])) for at in ranked[:2]]
        return axes[0], axes[-1]

    def _outputs(self, network: Network, dataset: Dataset, width: int, height: int) -> np.ndarray:
        cost = 20 * sum(network.widths[1:]) + sum(layer.size for layer in network.weights[1:])
        coarse = math.ceil(math.sqrt(width * height * cost / _MULTIPLICATIONS_PER_FRAME))
        steps = max(width // coarse, 1), max(height // coarse, 1)
        if self._plane is None or self._plane[0] != (self._names, steps):
            grids = map(_Axis.grid, self._axes(dataset), steps)
            rows = dataset.train.inputs.take(spread_rows(dataset.train.rows, _MOST_POINTS))
            self._plane = (self._names, steps), Plane(dataset.encoder, rows, *grids)
        with np.errstate(all="ignore"):  # a diverging run's weights can overflow
            return np.nan_to_num(self._plane[1].outputs(network))

    def _answer_key(self, dataset: Dataset) -> tuple[list[Shade], list[Text]]:
        """A colour for each label, stronger where the network is surer, and the legend."""
        labels = dataset.encoder.labels
        shades = [
            Shade(colour, tint, _REGION_GLYPHS[at % len(_REGION_GLYPHS)], colour_round(at) > 0)
            for at, colour in enumerate(label_styles(labels))
            for tint in _CONFIDENCE_TINTS
        ]
        regions = shades[:: len(_CONFIDENCE_TINTS)]
        return shades, [
            Text.assemble(mark, self.swatch([region]) if self.plain else "", " ", safe(label))
            for mark, region, label in zip(self._label_marks(labels), regions, labels, strict=True)
        ]

    def _value_key(self, dataset: Dataset, output: int) -> tuple[list[Shade], list[Text]]:
        """The same for one output, from the lowest of its training targets to the highest."""
        encoder = dataset.encoder
        # An output that stands for a label takes its colour; a two-label one stands for the second.
        colours = label_styles(encoder.labels)[-encoder.targets[0].width :]
        colour = colours[output] if output < len(colours) else ACCENT
        step = 0.05 if encoder.labels else 0.065  # more would hide the label's own marks
        shades = [Shade(colour, step * level, glyph) for level, glyph in enumerate(_VALUE_GLYPHS)]
        low, high = map(number, encoder.scores(_target_ends(dataset))[:, output])
        ramp = Text.assemble(f"{low} ", self.swatch(shades), f" {high}")
        return shades, [ramp, safe(output_labels(encoder)[output])]

    def _marks(self, dataset: Dataset, width: int, height: int) -> dict[tuple[int, int], Mark]:
        across, up = self._axes(dataset)
        # Few enough to leave the surface in sight.
        most = max(width * height // 5, 16)
        rows, train = spread_rows(dataset.train.rows, most), dataset.train
        xs, ys = train.raw[rows, across.position], train.raw[rows, up.position]
        known = ~(_missing(across.column, xs) | _missing(up.column, ys))
        xs, ys = across.cells(xs[known], width), height - 1 - up.cells(ys[known], height)
        if up is across:
            ys[:] = height // 2
        if dataset.encoder.labels:
            by_label = self._label_marks(dataset.encoder.labels)
            marks = [by_label[int(label)] for label in train.answers[rows[known], 0]]
        else:
            marks = [("o" if self.plain else "•", Style(bold=True))] * len(xs)
        return dict(zip(zip(xs.tolist(), ys.tolist(), strict=True), marks, strict=True))

    def _label_marks(self, labels: Sequence[str]) -> list[Mark]:
        plain = self.plain
        return [
            (
                series_marker(index) if plain else series_dot(index, "●"),
                Style(color=colour, bold=True),
            )
            for index, colour in enumerate(label_styles(labels))
        ]


def _answers(dataset: Dataset, outputs: np.ndarray) -> np.ndarray:
    """Each pixel's place among the shades of `_answer_key`."""
    encoder = dataset.encoder
    flat = outputs.reshape(-1, outputs.shape[-1])
    answers = encoder.answers(flat)[:, 0].astype(int)
    if encoder.targets[0].width > 1:
        sureness = flat[:, : len(encoder.labels)].max(axis=1)
    else:
        sureness = 1 - np.abs(flat[:, 0].clip(0, 1) * (len(encoder.labels) - 1) - answers)
    pixels = answers * len(_CONFIDENCE_TINTS) + np.digitize(sureness, (0.7, 0.9))
    return pixels.reshape(outputs.shape[:2])


def _values(dataset: Dataset, outputs: np.ndarray, output: int) -> np.ndarray:
    """Each pixel's place among the shades of `_value_key`."""
    low, high = _target_ends(dataset)[:, output]
    return np.digitize(outputs[:, :, output], np.linspace(low, high, len(_VALUE_GLYPHS) + 1)[1:-1])


def _target_ends(dataset: Dataset) -> np.ndarray:
    targets = _sample(dataset.train.targets)
    ends = np.stack([targets.min(axis=0), targets.max(axis=0)])
    return ends + np.outer((-0.5, 0.5), ends[0] == ends[1])


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[spread_rows(len(rows), _MOST_POINTS)]


def _missing(column: Column, values: np.ndarray) -> np.ndarray:
    return column.is_missing(values) if isinstance(column, NumberColumn) else ~(values >= 0)


def _axis(column: Column, position: int, values: np.ndarray) -> _Axis:
    if isinstance(column, LabelColumn):
        return _Axis(position, column, 0, len(column.labels) - 1)
    known = values[~column.is_missing(values)]
    if not len(known) or known.min() == known.max():
        middle = float(known[0]) if len(known) else column.fill
        return _Axis(position, column, middle - (abs(middle) or 1), middle + (abs(middle) or 1))
    return _Axis(position, column, float(known.min()), float(known.max()))


def _ticks(axis: _Axis, steps: int) -> dict[int, str]:
    """The labels of an axis' two ends, by cell."""
    cells = axis.cells(np.array([axis.low, axis.high]), steps).tolist()
    return dict(zip(cells, map(axis.tick, (axis.low, axis.high)), strict=True))


def _ruler(axis: _Axis, width: int) -> Text:
    first, last = axis.cells(np.array([axis.low, axis.high]), width).tolist()
    low = fit(" " * first + axis.tick(axis.low), width // 4)
    high = fit(axis.tick(axis.high) + " " * (width - 1 - last), width // 4, right=True)
    name = safe(f"{axis.column.name} →")
    name.align("center", width - 2 * (width // 4))
    return Text.assemble(low, name, high, style=MUTED)


def _stretched(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    rows = np.arange(height) * pixels.shape[0] // height
    return pixels[rows][:, np.arange(width) * pixels.shape[1] // width]
