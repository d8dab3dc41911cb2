"""A model's answers as a DataFrame, at little cost for each call."""

from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from perceptui.core.actions.inputs import Data
from perceptui.core.actions.predict import predict
from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.table import Table
from perceptui.core.model.model import Model
from perceptui.core.model.predictions import prediction_columns, unfamiliar_note

_TEXT = pd.StringDtype(na_value=np.nan)  # the "str" of pandas
_INPUT_NAMES = WeakKeyDictionary[Model, list[str] | None]()
_HEADERS = WeakKeyDictionary[Model, tuple[pd.Index, np.ndarray]]()


def predict_frame(
    model: Model, data: Data, rate: float | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The answers, with their notes in `attrs`, and the notes that tell of a problem in `data`."""
    index = data.index if isinstance(data, pd.DataFrame) and not model.window else None
    notes: tuple[str, ...]
    problems: list[str]
    if rate is None and (raw := _raw_rows(model, data)) is not None:
        prediction, notes, problems = model.predict(raw), (), []
        columns = prediction_columns(model, prediction, printed=False)
        if np.count_nonzero(prediction.familiar) < len(raw):
            lines = Table.of_file(Path(), {}, np.arange(1, len(raw) + 1))
            notes = tuple(unfamiliar_note(lines, prediction, "row"))
        frame = _frame(model, columns, pd.RangeIndex(len(raw)) if index is None else index.view())
    else:
        predicted = predict(model, data, rate=rate)
        frame, notes, problems = predicted.frame(), predicted.notes, predicted.table.notes
        if index is not None:
            frame.index = index
    frame.attrs["notes"] = notes
    return frame, problems


def _raw_rows(model: Model, data: Data) -> np.ndarray | None:
    """The rows, if they are finite numbers for just the model's inputs, and so need no `Table`."""
    if model not in _INPUT_NAMES:
        _INPUT_NAMES[model] = _input_names(model)
    if not (names := _INPUT_NAMES[model]):
        return None
    if isinstance(data, pd.DataFrame):
        numbers = data.columns.tolist() == names and all(it.kind in "iuf" for it in data.dtypes)
        data = data.to_numpy() if numbers else []
    if not (type(data) is np.ndarray and data.dtype.kind in "iuf" and data.size):
        return None
    if data.shape[1:] != (len(names),):
        return None
    if data.dtype != np.float32:
        with np.errstate(over="ignore"):
            data = data.astype(np.float32)
    return data if np.count_nonzero(np.isfinite(data)) == data.size else None


def _input_names(model: Model) -> list[str] | None:
    """For a model that takes only numbers, a row at a time, in the order of its data's columns."""
    encoder = model.encoder
    names = [column.name for column in encoder.inputs if isinstance(column, NumberColumn)]
    wanted = set(names)
    in_order = [name for name in encoder.source_columns if name in wanted] == names
    plain = len(names) == len(encoder.inputs) and not (model.window or model.bare)
    return names if plain and in_order else None


def _frame(model: Model, columns: dict, index: pd.Index) -> pd.DataFrame:
    """As `pd.DataFrame(columns, index)`, which takes longer than to answer for a row."""
    if model not in _HEADERS:
        _HEADERS[model] = pd.Index(list(columns)), np.arange(len(columns))[:, None]
    header, places = _HEADERS[model]
    blocks = [
        (pd.array(values, _TEXT, copy=False) if values.dtype == object else values[None], place)
        for values, place in zip(columns.values(), places, strict=True)
    ]
    return create_dataframe_from_blocks(blocks, index, header.view())
