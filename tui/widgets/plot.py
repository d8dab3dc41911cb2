"""Line and scatter plots, drawn by plotext."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from rich.text import Text

from perceptui.tui.style import MUTED, label_styles, series_dot, series_marker, series_style
from perceptui.tui.text import count, fit, number, safe
from perceptui.tui.widgets.canvas import Canvas

Range = tuple[float, float]
Points = tuple[np.ndarray, np.ndarray]
Mark = tuple[float, str]  # a place on the x axis, and its label

# plotext gets each series' position as its colour number, which we turn back into a style.
_COLOURED = re.compile(r"\x1b\[38;5;(\d+)m([^\x1b]*)|\x1b\[[\d;]*m|([^\x1b]+)")
_MOST_SERIES = 250
_FEW_POINTS = 50  # which are drawn larger
_FEW_LINES = 12  # too few to spend on round ends
_LABELS_WIDTH = 6  # of the y axis, about
_LARGEST = 1e30  # beyond this, an axis' span could overflow


@dataclass(frozen=True)
class Series:
    name: str
    xs: ArrayLike
    ys: ArrayLike
    lines: bool = True
    index: int | None = None  # picks the colour and marker: by default its position, -1 for a rule
    style: str | None = None
    shows_through: bool = False  # where later lines cover it, it keeps every other column


@dataclass(frozen=True)
class _Chart:
    series: Sequence[Series] = ()
    log: bool = False
    x_range: Range | None = None
    y_range: Range | None = None
    x_label: str = ""
    y_label: str = ""
    marks: Sequence[Mark] = ()
    empty: str = ""


class Plot(Canvas):
    """Draws series as lines or points.

    The axes end on round numbers, so that they hold still while the data moves.
    """

    _chart = _Chart()

    def show(
        self,
        series: Sequence[Series],
        *,
        log: bool = False,
        x_range: Range | None = None,
        y_range: Range | None = None,
        x_label: str = "",
        y_label: str = "",
        marks: Sequence[Mark] = (),
        empty: str = "",
    ) -> None:
        """Each of `marks` gets a vertical line, and its label as near the top as there is room."""
        series = series[:_MOST_SERIES]
        self._chart = _Chart(series, log, x_range, y_range, x_label, y_label, marks, empty)
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        chart = self._chart
        points = [_drawable(series, chart.log) for series in chart.series]
        if not any(len(xs) for xs, _ in points):
            return self.centered(chart.empty)
        if width < 20 or height < 5:
            return self.centered("No room for the plot.")
        all_xs, all_ys = (np.concatenate(values) for values in zip(*points, strict=True))
        x_axis = _linear_axis(all_xs, chart.x_range, width // 12)
        if chart.log:
            y_axis = _log_axis(all_ys, chart.y_range, height // 2)
        else:
            snug = height < _FEW_LINES and not chart.x_range  # which a moving plot has
            y_axis = _linear_axis(all_ys, chart.y_range, height // 3, snug)
        body = self._build(points, x_axis, y_axis, width, height - 1)
        styles = [*map(self._style, range(len(points))), MUTED]
        lines = [_restyled(line, styles) for line in body.splitlines()]
        _label_marks(lines, chart.marks, x_axis, width)
        return [self._legend(width), *lines]

    def _build(
        self, points: list[Points], x_axis: "_Axis", y_axis: "_Axis", width: int, height: int
    ) -> str:
        import plotext

        plotext.terminal.limit(False, False)
        figure = plotext.figure
        figure.clear()
        figure.plot_size(width, height)
        figure.theme("colorless")
        figure.axes(False, axis="x", side="upper")
        figure.axes(False, axis="y", side="right")

        symbols = [*map(self._symbol, range(len(points))), "┊"]

        def draw(xs: np.ndarray, ys: np.ndarray, position: int, lines: bool) -> None:
            if len(xs):
                marker = plotext.marker(symbols[position], pixel=plotext.pixel(foreground=position))
                figure.draw(figure.signal(xs.tolist(), ys.tolist(), marker=marker).lines(lines))

        for mark, _ in self._chart.marks[-width:]:
            if x_axis.low <= mark <= x_axis.high:
                draw(np.full(2, mark), np.array([y_axis.low, y_axis.high]), len(points), True)
        for position, (series, (xs, ys)) in enumerate(zip(self._chart.series, points, strict=True)):
            if series.lines:
                xs, ys = _envelope(xs, ys.clip(y_axis.low, y_axis.high), x_axis, width)
            else:  # on a finer grid than plotext's, which would else be left with false holes
                xs, ys = _one_per_cell(xs, ys, x_axis, y_axis, 2 * width, 2 * height)
            draw(xs, ys, position, series.lines)
        for position, (series, (xs, ys)) in enumerate(zip(self._chart.series, points, strict=True)):
            if series.shows_through and len(xs):
                at = np.linspace(x_axis.low, x_axis.high, (width - _LABELS_WIDTH) // 2)
                at = at[(at >= xs[0]) & (at <= xs[-1])]
                draw(at, np.interp(at, xs, ys).clip(y_axis.low, y_axis.high), position, False)
        for name, axis in (("x", x_axis), ("y", y_axis)):
            figure.ruler(name).lim(axis.low, axis.high)
            figure.ruler(name).ticks(axis.ticks, axis.labels)
        return figure.build().string()

    @property
    def _plain(self) -> bool:
        return self.app.no_color or self.app.has_class("-ascii")

    def _index(self, position: int) -> int:
        index = self._chart.series[position].index
        return position if index is None else index

    def _style(self, position: int) -> str:
        series = self._chart.series
        if series[position].index is None and not series[position].style:
            return label_styles([each.name for each in series])[position]
        return series[position].style or series_style(self._index(position))

    def _marker(self, position: int) -> str:
        if self._plain:
            return "-" if self._index(position) < 0 else series_marker(self._index(position))
        series = self._chart.series
        few = sum(np.size(each.xs) for each in series) <= _FEW_POINTS
        return "━" if series[position].lines else series_dot(self._index(position), "•●"[few])

    def _symbol(self, position: int) -> str:
        fine = self._chart.series[position].lines and not self._plain
        return "braille" if fine else self._marker(position)

    def _legend(self, width: int) -> Text:
        chart = self._chart
        legend = Text.assemble(safe(f"{chart.y_label}  " if chart.y_label else "", MUTED))
        for position, series in enumerate(chart.series):
            if series.name:
                legend.append(self._marker(position), self._style(position))
                legend.append_text(safe(f" {series.name}  "))
        legend.rstrip()
        across = safe(f"  {chart.x_label} →" if chart.x_label else "", MUTED)
        if legend.cell_len + across.cell_len > width and not chart.y_label:
            return fit(legend, width)
        return fit(legend, width - across.cell_len) + across


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    ticks: list[float]
    labels: list[str]

    def cells(self, values: np.ndarray, cells: int) -> np.ndarray:
        return ((values - self.low) / (self.high - self.low) * cells).astype(np.int64)

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values >= self.low) & (values <= self.high)


def _linear_axis(
    values: np.ndarray, fixed: Range | None, most_steps: int, snug: bool = False
) -> _Axis:
    low, high = fixed or (float(values.min()), float(values.max()))
    if not max(abs(low), 1e-24) * 1e-6 < high - low < 2 * _LARGEST:
        middle = float(np.median(values))
        low, high = middle - (abs(middle) / 10 or 1), middle + (abs(middle) / 10 or 1)
    least = (high - low) / min(max(most_steps, 2), 8)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    if not fixed:  # snug ends still leave two ticks
        low = low if snug and last - first > 2 else first * step
        high = high if snug and last - first > 1 else last * step
    ticks = [
        n * step for n in range(first, last + 1) if low - step / 99 <= n * step <= high + step / 99
    ]
    labels = [count(tick) for tick in ticks]
    if len(set(labels)) < len(labels) or max(abs(low), abs(high)) > 500 * step:
        labels = [f"{tick:.8g}" for tick in ticks]
    return _Axis(low, high, [min(max(tick, low), high) for tick in ticks], labels)


def _log_axis(exponents: np.ndarray, fixed: Range | None, most_steps: int) -> _Axis:
    ends = np.log10(fixed) if fixed else exponents
    # In half decades: 1, 3, 10, 30 and so on.
    low = math.floor(2 * ends.min())
    high = max(math.ceil(2 * ends.max()), low + 2)
    stride = 1 if high - low <= min(most_steps, 5) else 2 * math.ceil((high - low) / 2 / most_steps)
    halves = [half for half in range(low, high + 1) if half % stride == 0]
    values = [(3 if half % 2 else 1) * 10.0 ** (half // 2) for half in halves]
    ticks = [min(max(math.log10(value), low / 2), high / 2) for value in values]
    labels = [number(it) if 1e-3 <= it < 1e5 else f"{it:.0e}".replace("-0", "-") for it in values]
    return _Axis(low / 2, high / 2, ticks, [label.rjust(5) for label in labels])


def _drawable(series: Series, log: bool) -> Points:
    """The finite points only: a single NaN makes plotext abort the process."""
    xs, ys = np.asarray(series.xs, np.float64), np.asarray(series.ys, np.float64)
    keep = (np.abs(xs) < _LARGEST) & (np.abs(ys) < _LARGEST)
    xs, ys = xs[keep], ys[keep]
    return (xs[ys > 0], np.log10(ys[ys > 0])) if log else (xs, ys)


def _envelope(xs: np.ndarray, ys: np.ndarray, x_axis: _Axis, width: int) -> Points:
    """A line's lowest and highest point in each column, which is all that can be seen."""
    inside = x_axis.holds(xs)
    xs, ys = xs[inside], ys[inside]
    if len(xs) < 2:
        return xs, ys
    columns = x_axis.cells(xs, width)
    runs = np.concatenate([[0], np.cumsum(np.diff(columns) != 0)])
    order = np.lexsort((ys, runs))
    starts = np.flatnonzero(np.diff(runs, prepend=-1))
    keep = np.unique(order[np.concatenate([starts, starts - 1])])
    return xs[keep], ys[keep]


def _one_per_cell(
    xs: np.ndarray, ys: np.ndarray, x_axis: _Axis, y_axis: _Axis, width: int, height: int
) -> Points:
    inside = x_axis.holds(xs) & y_axis.holds(ys)
    xs, ys = xs[inside], ys[inside]
    cells = x_axis.cells(xs, width) * (height + 1) + y_axis.cells(ys, height)
    _, keep = np.unique(cells, return_index=True)
    return xs[keep], ys[keep]


def _label_marks(lines: list[Text], marks: Sequence[Mark], x_axis: _Axis, width: int) -> None:
    """Beside its line, where it hides the least. The latest come first, should room run out."""
    left = lines[-2].plain.find("└") + 1
    taken: set[int] = set()
    for place, label in [mark for mark in marks if x_axis.low <= mark[0] <= x_axis.high][::-1]:
        if len(taken) == len(lines) - 2:
            return
        text = fit(safe(label, "bold"), min(len(label), width - left))
        x = left + round((place - x_axis.low) / (x_axis.high - x_axis.low) * (width - left - 1))
        starts = [at for at in (x + 1, x - len(text)) if left <= at <= width - len(text)]
        _, y, start = min(
            (sum(cell not in " ┊" for cell in line.plain[at : at + len(text)]), y, -at)
            for y, line in enumerate(lines[:-2])
            for at in starts or [width - len(text)]
            if y not in taken
        )
        taken.add(y)
        line = fit(lines[y], width)
        lines[y] = Text.assemble(line[:-start], text, line[len(text) - start :])


def _restyled(line: str, styles: list[str]) -> Text:
    text = Text()
    for colour, drawn, frame in _COLOURED.findall(line):
        text.append(drawn or frame, styles[int(colour)] if colour else MUTED)
    return text
