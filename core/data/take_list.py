"""A dataset's takes, one by one: each one's name, class, length and use."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import BLANK
from perceptui.core.data.table import Origin, Table
from perceptui.core.data.take_edits import is_called
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import aligned

Use = Literal["data", "correction", "test", "left out"]
HEADER = ("take", "class", "rows", "time")
_NUMBER = re.compile("[0-9]+")


@dataclass(frozen=True)
class ListedTake:
    """What `--json` and a script are told of a `Take`."""

    name: str
    label: str | None
    recorded_label: str | None
    rows: int
    seconds: float | None
    use: Use


class Take(NamedTuple):
    """One recording: a file, or one of several takes in a file."""

    number: int  # its place among the table's origins
    name: str
    origin: Origin
    label: str | None  # of the first target; "" where it has none, and None where it has several
    recorded_label: str | None  # before any relabelling
    first_row: int  # in the table of all takes, `Dataset.takes.relabelled`
    rows: int
    seconds: float | None  # where it has a clock
    use: Use  # a "test" take is never trained on, and a "correction" always

    def listed(self) -> ListedTake:
        return ListedTake(*(getattr(self, name) for name in ListedTake.__annotations__))

    def cells(self) -> list[str]:
        """Under HEADER."""
        seconds = "" if self.seconds is None else f"{self.seconds:.1f} s"
        return [self.name, _shown(self.label), f"{self.rows:,}", seconds]

    @property
    def remark(self) -> str:
        """How it differs from an ordinary take, if it does."""
        remarks = [self.use] if self.use != "data" else []
        if self.label != self.recorded_label:
            return ", ".join([*remarks, f"was {_shown(self.recorded_label)}"])
        return "".join(remarks)


def list_takes(dataset: Dataset) -> list[Take]:
    """In the order in which they were read."""
    edited, recordings = dataset.takes, dataset.table.recordings
    table = edited.relabelled
    edges = np.searchsorted(table.recordings, np.arange(len(table.origins) + 1))
    uses: dict[int, Use] = {}
    if dataset.split.kind == "given":
        uses |= dict.fromkeys(np.unique(recordings[dataset.test.source_rows]).tolist(), "test")
    uses |= dict.fromkeys(np.unique(recordings[dataset.pool.corrections]).tolist(), "correction")
    uses |= dict.fromkeys(edited.left_out, "left out")
    fields = zip(
        edited.names,
        table.origins,
        _labels(table, edited.target, edges),
        _labels(edited.recorded, edited.target, edges),
        edges[:-1].tolist(),
        np.diff(edges).tolist(),
        _seconds(table, edges),
        strict=True,
    )
    return [Take._make((n, *own, uses.get(n, "data"))) for n, own in enumerate(fields)]


def in_natural_order(takes: list[Take]) -> list[Take]:
    """Take 2 before take 10, and the corrections last."""

    def key(take: Take) -> tuple[bool, str]:
        return take.use == "correction", _NUMBER.sub(lambda it: it[0].zfill(20), take.name)

    return sorted(takes, key=key)


def find_take(takes: list[Take], name: str) -> Take:
    """The take that a user means. `punch:3` is short for `punch.csv, take 3`."""
    from difflib import get_close_matches

    file, colon, place = name.rpartition(":")
    file, tail = (file, f", take {place}") if colon and place.isdecimal() else (name, "")
    file = file.replace("\\", "/").removeprefix("./").lstrip("/")
    start = file.rpartition("/")[2].partition(", take ")[0]
    near = [take for take in takes if start in take.name]
    found = [take for take in near if is_called(take.origin, file + tail)] or [
        take for take in near if is_called(take.origin, file + take.origin.file.suffix + tail)
    ]
    if len({take.origin[:2] for take in found}) == 1:
        return found[0]
    if found:
        raise PerceptuiError(f"Several takes are called {name}. Say which, as in {found[0].name}.")
    close = get_close_matches(file + tail, [take.name for take in near or takes], n=1)
    hint = f"Did you mean '{close[0]}'?" if close else "`perceptui takes` lists them."
    raise PerceptuiError(f"There is no take '{name}'. {hint}")


def table_text(header: list[str], rows: list[list[str]]) -> str:
    """Aligned, and without the columns that are empty."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    return aligned(list(zip(*columns, strict=True)))


def _shown(label: str | None) -> str:
    return "(several)" if label is None else label or "(none)"


def _labels(table: Table, column: str, edges: np.ndarray) -> list[str | None]:
    """Rows with no label do not make a take one of several."""
    codes, texts = table.columns[column].labels
    blank = texts.index(BLANK) if BLANK in texts else -1
    lows = np.minimum.reduceat(np.where(codes == blank, len(texts), codes), edges[:-1])
    highs = np.maximum.reduceat(np.where(codes == blank, -1, codes), edges[:-1])
    return [
        "" if high < 0 else texts[low] if low == high else None
        for low, high in zip(lows.tolist(), highs.tolist(), strict=True)
    ]


def _seconds(table: Table, edges: np.ndarray) -> list[float | None]:
    """A take lasts one interval longer than from its first reading to its last."""
    if table.times is None:
        return [None] * len(table.origins)
    steps = np.diff(table.times, append=np.nan)
    steps[edges[1:] - 1] = np.nan
    running = steps >= 0  # a clock may start again
    spans = np.add.reduceat(np.where(running, steps, 0), edges[:-1])
    counts = np.add.reduceat(running, edges[:-1]).clip(1)
    return [seconds or None for seconds in (spans / counts * np.diff(edges)).tolist()]
