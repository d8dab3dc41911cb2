"""The open table, column by column, as the Data tab's parts need it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.data.settings import Kind, Role
from perceptui.core.data.summary import Summary, summarize_column
from perceptui.core.data.table import Table
from perceptui.core.wording import counted
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Cached
from perceptui.tui.tabs.data.windows import Windows, meaning
from perceptui.tui.text import number
from perceptui.tui.widgets.histogram import BINS

_INSTANT_ROWS = 20_000  # up to here, a screenful of summaries fits between two keys


class Entry(NamedTuple):
    name: str
    role: Role | None  # None while the data cannot be prepared
    kind: Kind
    reason: str
    fitted: Column | None
    is_feature: bool = False  # of a window, rather than a column of the file

    @property
    def method(self) -> str:
        """Its scaling or its encoding."""
        if self.fitted is None:
            return ""
        if isinstance(self.fitted, LabelColumn):
            return self.fitted.encoding
        return "ramps" if self.fitted.knots else self.fitted.scaling

    @property
    def recipe(self) -> str:
        """What becomes of a raw value on its way to the network."""
        column, unit = self.fitted, "output" if self.role == "target" else "input"
        if column is None and self.role == "input":
            return f"a channel, of which each window gives {self.reason}"
        if column is None:
            return f"not used: {self.reason}" if self.reason else ""
        if isinstance(column, LabelColumn):
            if column.encoding == "one-hot":
                return f"{column.width:,} {unit}s, of which the label's own is 1"
            return f"one {unit}, with the labels in order from 0 to 1"
        if column.knots:
            logarithm = ", with log(x)" * (column.scaling == "log")
            return f"{column.ramps} centred inputs that rise by 1 in turn{logarithm}"
        if column.scaling == "none":
            return "passed on as it is"
        value = "x"
        if column.scaling == "log":
            value = f"log(x + {number(column.log_shift)})" if column.log_shift else "log(x)"
        sign = "+" if column.center < 0 else "-"
        return f"({value} {sign} {number(abs(column.center))}) / {number(column.scale)}"

    @property
    def about(self) -> str:
        return meaning(self.name) if self.is_feature else self.recipe


class Sheet:
    """The columns and the selected one, shared by the Data tab's parts.

    A large table's summaries are computed in the background, and `ready` is called when they come.
    With motion, the features of the `windows` follow the table's own columns.
    """

    def __init__(self, session: Session, ready: Callable[[], object]) -> None:
        self.table: Table | None = None
        self.dataset: Dataset | None = None
        self.windows: Windows | None = None
        self.entries: list[Entry] = []
        self.selected = 0
        self._session = session
        self._summaries: dict[Entry, Summary] = {}
        self._slow = Cached[None](session.events, ready)

    @property
    def entry(self) -> Entry:
        return self.entries[self.selected]

    @property
    def rows(self) -> Table | None:
        """The table whose rows the network gets."""
        return self.windows.table if self.windows else self.table

    def table_of(self, entry: Entry) -> Table:
        table = self.rows if entry.is_feature else self.table
        assert table
        return table

    def follow_session(self) -> None:
        dataset = self._session.data.dataset
        table = dataset.table if dataset else self._session.data.table
        if table is not self.table or (dataset and dataset.window):
            self._summaries = {}
        if dataset is not self.dataset:
            self.windows = Windows(dataset) if dataset and dataset.window else None
        names = [entry.name for entry in self.entries]
        self.table, self.dataset = table, dataset
        self.entries = _entries(dataset) if dataset else _bare_entries(table) if table else []
        if names != [entry.name for entry in self.entries]:
            self.selected = 0

    def summaries(self, entries: Sequence[Entry]) -> list[Summary | None]:
        """None stands for one that is not ready yet."""
        table, known = self.table, self._summaries
        wanted = [entry for entry in entries if entry not in known]
        tables = list(map(self.table_of, wanted))

        def work() -> None:
            for entry, own in zip(wanted, tables, strict=True):
                known[entry] = summarize_column(own, entry.name, entry.kind, entry.fitted, BINS)

        if table and wanted:
            work() if table.rows <= _INSTANT_ROWS else self._slow.get((tables, wanted), work)
        return [known.get(entry) for entry in entries]


def _entries(dataset: Dataset) -> list[Entry]:
    encoder, window = dataset.encoder, dataset.window
    fitted = {
        column.name: column for column in encoder.targets + (() if window else encoder.inputs)
    }
    entries = [Entry(*column, fitted.get(column.name)) for column in dataset.columns]
    if window is None:
        return entries
    features = [Entry(it.name, "input", "number", "", it, True) for it in encoder.inputs]
    return [
        entry._replace(reason=counted(len(features_of(entry.name, features)), "feature"))
        if entry.role == "input"
        else entry
        for entry in entries
    ] + features


def features_of(channel: str, entries: Sequence[Entry]) -> list[Entry]:
    """Those that are made from a channel, alone or with another."""
    starts, within = (f"{channel} ", f"{channel}/"), f"/{channel} "
    return [
        it for it in entries if it.is_feature and (it.name.startswith(starts) or within in it.name)
    ]


def _bare_entries(table: Table) -> list[Entry]:
    return [
        Entry(name, None, "number" if cells.numeric else "label", "", None)
        for name, cells in table.columns.items()
    ]
