"""The whole loop for scripts and notebooks: train, predict, export."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from perceptui.core.data.cells import Cells, Coded, NumberCells, TextCells
from perceptui.core.data.encoder import Column
from perceptui.core.data.names import unique_names
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import Opened, open_sources, suited_to
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.model import Model
from perceptui.core.model.options import full_key, parse_setting
from perceptui.core.model.predictions import prediction_columns
from perceptui.core.model.recipes import with_recipe
from perceptui.core.training import run

Data = str | Path | pd.DataFrame | np.ndarray | list


def train(
    data: Data,
    target: str | int | Sequence[str | int] | None = None,
    *,
    recipe: str | None = None,
    **settings: Any,
) -> Model:
    """Train on a SOURCE, a list of files or a table. Settings are named as in a config."""
    sources = _sources(data)
    config = (open_sources(sources) if sources else Opened("")).config
    if recipe:
        config = with_recipe(config, recipe)
    values = {full_key(name): value for name, value in settings.items()}
    for key, value in values.items():
        values[key] = parse_setting(key, value) if isinstance(value, str) else value
    if isinstance(hidden := values.get("network.hidden"), Integral):
        values["network.hidden"] = [hidden]
    if target is not None:
        targets = target if isinstance(target, list | tuple) else [target]
        values["data.targets"] = [_column(name, data) for name in targets]
    return run.train(with_settings(config, values), None if sources else _table(data))


def predict(model: Model, data: Data) -> pd.DataFrame:
    """`prediction`, a score per output and `familiar`, for each raw row of files or a table."""
    table = _table(data, model.encoder.inputs)
    model = suited_to(model, table)
    prediction = model.predict(table.raw(model.encoder.inputs))
    columns = {
        name: np.array(values.texts, object)[values.codes] if isinstance(values, Coded) else values
        for name, values in prediction_columns(model, prediction, decimals=None).items()
    }
    return pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)


def export(
    model: Model,
    folder: str | Path,
    board: str = "uno",
    precision: Literal["int16", "int8", "float"] | None = None,
    force: bool = False,
) -> str:
    """Write a sketch folder, and say how far its arithmetic is from the float model."""
    from perceptui.core.boards import find_board
    from perceptui.core.firmware.quantize import quantize
    from perceptui.core.firmware.sketch import export_sketch

    board_model = quantize(model, with_settings(Config(), {"precision": precision}).precision)
    export_sketch(board_model, Path(folder), find_board(board), force)
    return board_model.report.text()


def _column(target: object, data: Data) -> str:
    """A name, or a position from 1. A DataFrame's own column numbers are its names."""
    if not isinstance(target, str | Integral):
        raise PerceptuiError(
            "The target is the name or position of a column of the data. "
            "Put the answers in the same table, as with np.column_stack([x, y])."
        )
    numbers: list = list(data.columns) if isinstance(data, pd.DataFrame) and _unnamed(data) else []
    return str(numbers.index(target) + 1 if target in numbers else target)


def _unnamed(frame: pd.DataFrame) -> bool:
    return isinstance(frame.columns, pd.RangeIndex)


def _sources(data: Data) -> list[str | Path]:
    """The names in `data`; none where it holds the rows themselves."""
    items: list = data if isinstance(data, list) else [data]
    return items if all(isinstance(item, str | Path) for item in items) else []


def _table(data: Data, expected: tuple[Column, ...] = ()) -> Table:
    if sources := _sources(data):
        return read_table(list(map(Path, sources)), expected=expected)
    try:
        frame = pd.DataFrame(data)  # type: ignore[arg-type]
    except ValueError as error:
        raise PerceptuiError(f"The data is not a table of rows and columns: {error}.") from error
    if frame.empty:
        raise PerceptuiError("The table has no rows.")
    named = not _unnamed(frame)
    names = unique_names(str(name) if named else "" for name in frame.columns)
    columns = {name: _cells(values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    table = Table.of_file(Path("the table"), columns, np.arange(1, len(frame) + 1))
    table.has_header = named
    return table


def _cells(values: pd.Series) -> Cells:
    if values.dtype.kind in "iuf":
        return NumberCells(values.to_numpy(np.float64, na_value=np.nan))
    return TextCells.of(values.astype("string").to_numpy(object, na_value=""))
