"""The open table, column by column, as the Data tab's parts need it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.data.settings import Kind, Role
from perceptui.core.data.summary import Summary, summarize_column
from perceptui.core.data.table import Table
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Cached
from perceptui.tui.text import number
from perceptui.tui.widgets.histogram import BINS

_INSTANT_ROWS = 20_000  # up to here, a screenful of summaries fits between two keys


class Entry(NamedTuple):
    name: str
    role: Role | None  # None while the data cannot be prepared
    kind: Kind
    reason: str
    fitted: Column | None

    @property
    def method(self) -> str:
        """Its scaling or its encoding."""
        if self.fitted is None:
            return ""
        return self.fitted.encoding if isinstance(self.fitted, LabelColumn) else self.fitted.scaling

    @property
    def recipe(self) -> str:
        """What becomes of a raw value on its way to the network."""
        column, unit = self.fitted, "output" if self.role == "target" else "input"
        if column is None:
            return f"not used: {self.reason}" if self.reason else ""
        if isinstance(column, LabelColumn):
            if column.encoding == "one-hot":
                return f"{column.width:,} {unit}s, of which the label's own is 1"
            return f"one {unit}, with the labels in order from 0 to 1"
        if column.scaling == "none":
            return "passed on as it is"
        value = "x"
        if column.scaling == "log":
            value = f"log(x + {number(column.log_shift)})" if column.log_shift else "log(x)"
        sign = "+" if column.center < 0 else "-"
        return f"({value} {sign} {number(abs(column.center))}) / {number(column.scale)}"


class Sheet:
    """The columns and the selected one, shared by the Data tab's parts.

    A large table's summaries are computed in the background, and `ready` is called when they come.
    """

    def __init__(self, session: Session, ready: Callable[[], object]) -> None:
        self.table: Table | None = None
        self.dataset: Dataset | None = None
        self.entries: list[Entry] = []
        self.selected = 0
        self._session = session
        self._summaries: dict[Entry, Summary] = {}
        self._slow = Cached[None](session.events, ready)

    @property
    def entry(self) -> Entry:
        return self.entries[self.selected]

    def follow_session(self) -> None:
        dataset = self._session.data.dataset
        table = dataset.table if dataset else self._session.data.table
        if table is not self.table:
            self._summaries = {}
        names = [entry.name for entry in self.entries]
        self.table, self.dataset = table, dataset
        self.entries = _entries(dataset) if dataset else _bare_entries(table) if table else []
        if names != [entry.name for entry in self.entries]:
            self.selected = 0

    def summaries(self, entries: Sequence[Entry]) -> list[Summary | None]:
        """None stands for one that is not ready yet."""
        table, known = self.table, self._summaries
        wanted = [entry for entry in entries if entry not in known]

        def work() -> None:
            assert table
            for entry in wanted:
                known[entry] = summarize_column(table, entry.name, entry.kind, entry.fitted, BINS)

        if table and wanted:
            work() if table.rows <= _INSTANT_ROWS else self._slow.get((table, wanted), work)
        return [known.get(entry) for entry in entries]


def _entries(dataset: Dataset) -> list[Entry]:
    encoder = dataset.sample_encoder
    fitted = {column.name: column for column in encoder.inputs + encoder.targets}
    return [Entry(*column, fitted.get(column.name)) for column in dataset.columns]


def _bare_entries(table: Table) -> list[Entry]:
    return [
        Entry(name, None, "number" if cells.numeric else "label", "", None)
        for name, cells in table.columns.items()
    ]
