"""A look at the data before training: its columns, its split, and what may spoil the result."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.dataset import prepare
from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.findings import findings
from perceptui.core.data.summary import summarize, summarize_column
from perceptui.core.data.table import Table
from perceptui.core.data.take_list import HEADER, ListedTake, Take, list_takes, table_text
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import read_data
from perceptui.core.model.config import Config
from perceptui.core.net.metrics import baseline
from perceptui.core.wording import aligned, counted

_MOST_LISTED = 30


@dataclass(frozen=True)
class InspectedColumn:
    name: str
    role: str
    kind: str
    reason: str  # why it has this role
    values: str  # its range, or how many labels it has
    missing: int
    knots: tuple[float, ...] = ()  # between which its ramps rise


@dataclass(frozen=True, repr=False)
class Inspection:
    title: str
    rows: int
    recordings: int  # files, or the takes in them
    columns: tuple[InspectedColumn, ...]
    split: str
    split_description: str
    train_rows: int
    test_rows: int
    baseline_accuracy: float | None  # of always guessing the commonest answer
    notes: tuple[str, ...]
    findings: tuple[str, ...]
    takes: tuple[ListedTake, ...]
    takes_text: str = field(default="", compare=False)

    def figures(self) -> dict[str, Any]:
        """What `inspect --json` prints."""
        return {name: it for name, it in asdict(self).items() if name != "takes_text"}

    def __repr__(self) -> str:
        columns = [
            [
                str(place),
                c.name,
                c.role,
                c.kind,
                c.values,
                f"{c.missing:,}" * (c.missing > 0),
                c.reason or (f"as {len(c.knots) - 1} ramps" if c.knots else ""),
            ]
            for place, c in enumerate(self.columns, 1)
        ]
        rows = counted(self.rows, "row")
        if self.recordings > 1:
            rows += f" in {self.recordings:,} takes"
        lines = [
            f"{self.title}: {rows}, {counted(len(columns), 'column')}\n",
            aligned([["#", "column", "role", "type", "values", "missing", "why"], *columns]),
            *filter(None, [self.takes_text]),
            f"\nSplit: {self.split_description}.",
            f"{counted(self.train_rows, 'row')} to train on, {self.test_rows:,} held back.",
        ]
        if (guessing := self.baseline_accuracy) is not None:
            lines.append(f"Always guessing the commonest answer scores {guessing:.1%}.")
        lines.append("\n- ".join(["\nNotes", *self.notes]))
        lines.append("\n- ".join(["\nFindings", *(self.findings or ["None."])]))
        return "\n".join(lines)


class UnusableTable(PerceptuiError):
    """The data was read, but cannot be trained on. Seeing `columns` is the way to put it right."""

    def __init__(self, problem: str, table: Table) -> None:
        super().__init__(problem)
        extents = [[name, summarize_column(table, name).extent] for name in table.names]
        self.columns = aligned([["column", "values"], *extents])


def inspect(config: Config, reporter: Reporter, table: Table | None = None) -> Inspection:
    """Of `table`, or else of the config's own data. Raises `UnusableTable`."""
    table = table or read_data(config.data, reporter.progress("Reading"))
    try:
        dataset = prepare(table, config.data, config.seed)
    except PerceptuiError as error:
        raise UnusableTable(str(error), table) from error
    takes = list_takes(dataset)
    summaries = [(column, summarize(dataset, column.name)) for column in dataset.columns]
    knots = {it.name: it.knots for it in dataset.encoder.inputs if isinstance(it, NumberColumn)}
    guessing = baseline(dataset.encoder, dataset.train.answers, dataset.tested.answers)
    return Inspection(
        title=table.title,
        rows=table.rows,
        recordings=len(table.origins),
        columns=tuple(
            InspectedColumn(
                c.name,
                c.role,
                c.kind,
                c.reason,
                summary.extent,
                summary.missing,
                knots.get(c.name, ()),
            )
            for c, summary in summaries
        ),
        split=dataset.split.kind,
        split_description=dataset.split.description + dataset.split.spared,
        train_rows=dataset.train.rows,
        test_rows=dataset.test.rows,
        baseline_accuracy=None if dataset.encoder.detects else guessing.accuracy,
        notes=(*reporter.notes, *dataset.notes),
        findings=tuple(findings(dataset)),
        takes=tuple(take.listed() for take in takes),
        takes_text=_takes_text(takes) if takes[1:] else "",
    )


def _takes_text(takes: list[Take]) -> str:
    """Each take, or else each class where the takes are too many to read."""
    if len(takes) <= _MOST_LISTED:
        return "\n" + table_text([*HEADER, ""], [[*take.cells(), take.remark] for take in takes])
    classes: dict[str, list[Take]] = defaultdict(list)
    for take in takes:
        classes["(left out)" if take.use == "left out" else take.cells()[1]].append(take)
    rows = []
    for label, own in list(classes.items())[:_MOST_LISTED]:
        least, most = min(take.rows for take in own), max(take.rows for take in own)
        rows.append([label, f"{len(own):,}", f"{least:,}" + f" to {most:,}" * (most > least)])
    table = aligned([["class", "takes", "rows in each"], *rows])
    return f"\n{table}\n`perceptui takes` lists all {len(takes):,} takes."
