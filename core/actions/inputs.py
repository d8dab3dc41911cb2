"""What the actions are given: sources with settings, and rows for a model."""

from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.cells import Cells, NumberCells, TextCells
from perceptui.core.data.names import unique_names
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.table import Table
from perceptui.core.data.times import find_times
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path, user_path
from perceptui.core.formats.sources import Opened, open_sources, suited_to, with_hints
from perceptui.core.model.config import COLUMNS, with_settings
from perceptui.core.model.model import Model
from perceptui.core.model.options import full_key, parse_setting
from perceptui.core.model.recipes import with_recipe
from perceptui.core.sensors import FASTEST_RATE

if TYPE_CHECKING:
    import pandas as pd

# Files, or the rows themselves.
Data: TypeAlias = "str | Path | pd.DataFrame | np.ndarray | list"


def configure(
    sources: Sequence[str | Path],
    settings: Mapping[str, Any],
    recipe: str | None,
    reporter: Reporter,
    workspace: Path | None = None,
) -> Opened:
    """Open the sources, if any, then apply the recipe and then the settings.

    A setting is named by its key or its last word. Text is read as a person would type it.
    `ignore` is a column to leave out, or a list of them.
    """
    progress = reporter.progress("Downloading")
    opened = open_sources(sources, progress, workspace) if sources else Opened("")
    config = with_recipe(opened.config, recipe) if recipe else opened.config
    values = {full_key(name): value for name, value in settings.items()}
    ignored = values.pop("ignore", ())
    values |= {key: parse_setting(key, it) for key, it in values.items() if isinstance(it, str)}
    if (rate := values.get("rate")) is not None:  # it is the data's, and a sketch's if it can be
        values.setdefault("data.rate", rate)
        if isinstance(rate, Real) and float(rate) > FASTEST_RATE:
            del values["rate"]
    if test := values.get("data.test"):
        values["data.test"] = real_path(user_path(str(test)))
    for name in ignored if isinstance(ignored, list | tuple) else [ignored]:
        values[f"{COLUMNS}{name}.role"] = "ignore"
    config = with_settings(config, values)
    if config.data.test in config.data.sources:
        reporter.note(
            "The held-back file is also training data, so its score says nothing about new rows."
        )
    if 0 < (percent := values.get("data.holdback") or 0) < 1:
        reporter.note(
            f"Holding back {percent:g}% of the rows. For {percent:.0%}, give {percent * 100:g}."
        )
    return opened._replace(config=config)


def paths_in(data: Data) -> list[Path]:
    """The files that `data` names; none where it holds the rows themselves."""
    items: list = data if isinstance(data, list) else [data]
    return [*map(user_path, items)] if all(isinstance(item, str | Path) for item in items) else []


def table_of(data: Data) -> Table:
    """Rows that a script holds in memory."""
    import pandas as pd

    try:
        frame = pd.DataFrame(data, copy=False)  # type: ignore[arg-type]
    except ValueError as error:
        raise PerceptuiError(f"The data is not a table of rows and columns: {error}.") from error
    if frame.empty:
        raise PerceptuiError("The table has no rows.")
    named = not isinstance(frame.columns, pd.RangeIndex)
    names = unique_names(str(name) if named else "" for name in frame.columns)
    columns = {name: _cells(values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    table = Table.of_file(Path("the table"), columns, np.arange(1, len(frame) + 1))
    table.has_header, table.times = named, find_times(columns)
    return with_hints(table)


def _cells(values: "pd.Series") -> Cells:
    import pandas as pd

    if values.dtype in (np.int64, np.float32):
        return NumberCells(np.ascontiguousarray(values.to_numpy()))
    if values.dtype in (np.int8, np.uint8, np.int16, np.uint16):
        return NumberCells(values.to_numpy(np.float32))
    if values.dtype.kind in "iuf":
        return NumberCells(values.to_numpy(np.float64, na_value=np.nan))
    cells = TextCells.of(values.astype("string").to_numpy(object, na_value=""))
    cells.strings = pd.api.types.is_string_dtype(values)
    return cells


def rows_for(model: Model, data: Data, header: bool | None = None) -> tuple[Model, Table]:
    """`data` as a table for the model's inputs, and the model as it must be to take them."""
    paths = paths_in(data)
    inputs = model.sample_encoder.inputs
    table = read_table(paths, header=header, expected=inputs) if paths else table_of(data)
    return suited_to(model, table), table
