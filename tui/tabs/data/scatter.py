"""Two columns against each other, with a colour for each class."""

import numpy as np

from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.data.table import Table, raw_values
from perceptui.core.net.surface import spread_rows
from perceptui.tui.tabs.base import FEW_ROWS, NetworkView, View
from perceptui.tui.tabs.data.sheet import Entry, Sheet
from perceptui.tui.text import number
from perceptui.tui.widgets.plot import Plot, Series
from perceptui.tui.widgets.surface import DecisionSurface

_MOST_POINTS = 3000
_MOST_CLASSES = 16


class ScatterView(Plot, View):
    NAME, TITLE = "scatter", "Two columns against each other"

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(classes="panel")
        self._sheet = sheet
        self._names = ["", ""]

    def sparse(self) -> bool:
        return self._sheet.rows is not None and self._sheet.rows.rows <= FEW_ROWS

    def put_across(self, name: str) -> None:
        """The column that ran across now runs up."""
        across, up = self._axes()
        other = up if across.name == name else across
        entry = next(entry for entry in self._sheet.entries if entry.name == name)
        names = [name, other.name if _go_together(entry, other) else ""]
        self._names = names
        self.follow_sheet()

    def follow_sheet(self) -> None:
        if self._sheet.table is None:
            return
        across, up = self._axes()
        table = self._sheet.table_of(up if across.role == "target" else across)
        rows = spread_rows(table.rows, _MOST_POINTS)
        xs, ys = _places(table, across, rows, 0), _places(table, up, rows, 1)
        series = [
            Series(name, xs[members], ys[members], lines=False)
            for name, members in self._members(table, rows).items()
        ]
        self.show(series, x_label=across.name, y_label=f"↑ {up.name}", empty="No row has both.")

    def _axes(self) -> tuple[Entry, Entry]:
        """The chosen columns, else the first inputs, numbers before labels; or the top features."""
        chosen = {name: rank for rank, name in enumerate(self._names)}
        first, *others = sorted(
            self._sheet.entries,
            key=lambda e: (
                chosen.get(e.name, 2),
                e.role == "ignore",
                e.role == "target",
                e.kind == "label",
                self._sheet.windows.rank(e.name) if self._sheet.windows else 0,
            ),
        )
        second = next((entry for entry in others if _go_together(first, entry)), first)
        return first, second

    def _members(self, table: Table, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Which of `rows` each series holds: a label of the target, or a third of its values."""
        if self._sheet.dataset is None:
            return {"": np.ones(len(rows), bool)}
        target = self._sheet.dataset.encoder.targets[0]
        answers = raw_values(table.columns[target.name], target, rows)
        if isinstance(target, LabelColumn):
            classes = {name: answers == at for at, name in enumerate(target.labels[:_MOST_CLASSES])}
            if len(target.labels) > _MOST_CLASSES:
                classes["(the others)"] = answers >= _MOST_CLASSES
            return classes
        low, high = np.quantile(self._sheet.dataset.train.answers[:, 0], (1 / 3, 2 / 3))
        return {
            f"{target.name} < {number(low)}": answers < low,
            "between": (answers >= low) & (answers <= high),
            f"> {number(high)}": answers > high,
        }


class SurfaceBeside(DecisionSurface, NetworkView):
    """For a scatter of a few points: how the network divides the space between them."""

    def update(self) -> None:
        self.border_title = "Decision surface" + ", before training" * (not self.session.trained)
        self.show(*self.latest_network or (None, None))


def _go_together(one: Entry, other: Entry) -> bool:
    """A window's feature cannot be plotted against a sample."""
    return one.is_feature == other.is_feature or "target" in (one.role, other.role)


def _places(table: Table, entry: Entry, rows: np.ndarray, seed: int) -> np.ndarray:
    """A number is itself. A label is its place in the order, shaken so that its rows show."""
    cells, column = table.columns[entry.name], entry.fitted
    if entry.kind == "number":
        values = cells.numbers[rows]
        if isinstance(column, NumberColumn):
            return np.where(column.is_missing(values.astype(np.float32)), np.nan, values)
        return values
    places = raw_values(cells, column, rows) if column else cells.labels.codes[rows]
    return places + 1 + np.random.default_rng(seed).uniform(-0.3, 0.3, len(rows))
