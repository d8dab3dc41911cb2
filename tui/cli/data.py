"""The commands that look at data: `inspect` and `normalize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from msgspec.structs import replace

from perceptui.core.data.settings import DataSettings, Encoding, Scaling
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import refuse_overwrite, replacing, write_atomic
from perceptui.core.wording import counted
from perceptui.tui.cli.common import (
    Force,
    Json,
    Sources,
    Targets,
    note,
    progress,
    show,
    show_json,
    show_table,
)

if TYPE_CHECKING:
    from perceptui.core.data.table import Table
    from perceptui.core.formats.sources import Opened

Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header", help="Whether the data has a header line; guessed if left out."
    ),
]


def inspect(
    sources: Sources, target: Targets = None, header: Header = None, json: Json = False
) -> None:
    """Show the columns, the split, and what may spoil the result."""
    from perceptui.core.data.dataset import prepare
    from perceptui.core.data.summary import summarize, summarize_column
    from perceptui.core.net.metrics import baseline

    table, settings, opened = _open(sources, target, header)
    seed = opened.config.seed
    try:
        dataset = prepare(table, settings, seed)
    except PerceptuiError:
        if not json:  # seeing the columns is the way to put it right
            extents = [[name, summarize_column(table, name).extent] for name in table.names]
            show_table([["column", "values"], *extents])
        raise
    columns = [(column, summarize(dataset, column.name)) for column in dataset.columns]
    scored = dataset.test if dataset.test.rows else dataset.train
    guessing = baseline(dataset.encoder, dataset.train.answers, scored.answers).accuracy
    if json:
        show_json(
            {
                "rows": table.rows,
                "columns": [
                    column._asdict() | {"values": summary.extent, "missing": summary.missing}
                    for column, summary in columns
                ],
                "split": dataset.split.kind,
                "train_rows": dataset.train.rows,
                "test_rows": dataset.test.rows,
                "baseline_accuracy": guessing,
                "notes": dataset.notes,
                "findings": dataset.findings(),
            }
        )
        return

    show(f"{table.title}: {counted(table.rows, 'row')}, {counted(len(columns), 'column')}\n")
    rows = [
        [
            str(place),
            c.name,
            c.role,
            c.kind,
            s.extent,
            f"{s.missing:,}" if s.missing else "",
            c.reason,
        ]
        for place, (c, s) in enumerate(columns, 1)
    ]
    show_table([["#", "column", "role", "type", "values", "missing", "why"], *rows])
    show(f"\nSplit: {dataset.split.description}.")
    show(f"{counted(dataset.train.rows, 'row')} to train on, {dataset.test.rows:,} held back.")
    if guessing is not None:
        show(f"Always guessing the commonest answer scores {guessing:.1%}.")
    for heading, lines in (("Notes", dataset.notes), ("Findings", dataset.findings() or ["None."])):
        show("\n- ".join([f"\n{heading}", *lines]))


def normalize(
    sources: Sources,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the table, as TSV.")],
    dictionary: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write each column's scaling and labels, as JSON."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A column to move to the end as an output. May be repeated."
        ),
    ] = None,
    header: Header = None,
    write_header: Annotated[bool, typer.Option(help="Start the table with its names.")] = True,
    scaling: Annotated[
        Scaling,
        typer.Option(metavar="NAME", help="For numbers: min-max, z-score, robust, log or none."),
    ] = "min-max",
    encoding: Annotated[
        Encoding, typer.Option(metavar="NAME", help="For labels: spread or one-hot.")
    ] = "spread",
    missing: Annotated[
        Literal["median", "mean", "zero", "flag"],
        typer.Option(
            metavar="NAME",
            help="For a missing number: median, mean, zero, or flag, which adds a 0/1 column.",
        ),
    ] = "median",
    skip_incomplete: Annotated[
        bool, typer.Option("--skip-incomplete", help="Leave out rows with a missing value.")
    ] = False,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Keep constants and identifiers too.")
    ] = False,
    rownum: Annotated[
        bool, typer.Option("--rownum", help="Append each row's line number in its file.")
    ] = False,
    force: Force = False,
) -> None:
    """Write the data as a TSV of numbers: inputs, then outputs."""
    import msgspec

    from perceptui.core.formats import normalized

    if dictionary and dictionary.resolve() == out.resolve():
        raise PerceptuiError("--out and --dictionary name the same file. Give each its own.")
    for path in filter(None, (out, dictionary)):
        refuse_overwrite(path, force)
    table, settings, opened = _open(sources, target, header)
    dataset = normalized.prepare_all(
        table,
        replace(settings, scaling=scaling, encoding=encoding),
        missing="drop-row" if skip_incomplete else missing,
        keep_columns=keep_columns,
    )
    if opened.model and not opened.model.imported:
        dataset = normalized.as_trained(dataset, opened.model.encoder)
    with replacing(out) as file:
        normalized.write_normalized(dataset, file, header=write_header, rownum=rownum)
    if dictionary:
        content = msgspec.json.encode(normalized.dictionary(dataset))
        write_atomic(dictionary, msgspec.json.format(content) + b"\n")
    for line in dataset.notes:
        note(line)
    inputs, outputs = dataset.encoder.input_width, dataset.encoder.output_width
    note(
        f"Wrote {out}: {counted(dataset.train.rows, 'row')} of "
        f"{counted(inputs, 'input')} and {counted(outputs, 'output')}."
    )


def _open(
    sources: list[str], targets: list[str] | None, header: bool | None
) -> tuple["Table", DataSettings, "Opened"]:
    """The sources' table, its settings, and what was opened."""
    from perceptui.core.data.dataset import read_sources
    from perceptui.core.formats.sources import open_sources

    with progress("Downloading") as report:
        opened = open_sources(sources, report)
    config = opened.config
    settings = replace(config.data, targets=tuple(targets or config.data.targets))
    if header is not None:
        settings = replace(settings, header=header)
    with progress("Reading") as report:
        return read_sources(settings, report), settings, opened
