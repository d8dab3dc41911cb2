"""A sketch's readings as a model's inputs, and what the PC makes of them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.data.cells import label_key
from perceptui.core.data.encoder import UNSEEN, Column, Encoder, LabelColumn
from perceptui.core.data.names import match_names, position_in
from perceptui.core.device.protocol import UNKNOWN, Answer
from perceptui.core.device.stream import Reading
from perceptui.core.sensors import usual_key

if TYPE_CHECKING:
    from perceptui.core.model.model import Model

VALUE_LABEL = "value"  # what our sketches call an answer that is a number


class LiveReading(NamedTuple):
    """One reading, with the board's answer and the PC's where there are any."""

    values: Mapping[str, float | str]
    board: Answer | None
    pc: Answer | None
    encoder: Encoder | None  # of the PC's model, which may have been replaced since
    replayed: bool = False  # a row of the data, sent to a board that streams no readings
    truth: str | None = None  # the right answer to such a row, unless the row was generated
    raw: np.ndarray | None = None  # that row


def raw_rows(model: "Model", readings: Sequence[Reading], in_order: bool) -> np.ndarray | None:
    """Readings of one shape as the model's raw rows or samples, or None if they lack an input.

    Keys are matched by name. Bare numbers, or readings known to be `in_order`, go by position.
    """
    first, inputs = readings[0], model.sample_encoder.inputs
    rows = np.array([reading.values for reading in readings], np.float32)
    bare = all(position_in(key) is not None for key in first.keys)
    if (in_order or bare) and len(first.keys) == len(inputs):
        return rows
    names = [usual_key(name) for name in (*first.keys, *dict(first.words))]
    found = match_names([usual_key(column.name) for column in inputs], names)
    # Names that were made up agree only if the lines have the columns that were trained on.
    trained = {name for name in model.encoder.source_columns if position_in(name) is not None}
    if None in found or (bare and not trained.issuperset(first.keys)):
        return None
    places = [names.index(str(name)) for name in found]
    columns = [
        rows[:, at] if at < len(first.keys) else _label_codes(column, readings, at)
        for column, at in zip(inputs, places, strict=True)
    ]
    return np.array(columns, np.float32).T


def _label_codes(column: Column, readings: Sequence[Reading], at: int) -> list[float]:
    if not isinstance(column, LabelColumn):
        return [np.nan] * len(readings)
    codes = {label_key(label): code for code, label in enumerate(column.labels)}
    return [codes.get(label_key(one.words[at - len(one.keys)][1]), UNSEEN) for one in readings]


def pc_answer(model: "Model", row: np.ndarray) -> Answer:
    """What the float model says, in the form that a board gives."""
    scores, answers, familiar = model.predict(row[None])
    top = int(answers[0, 0]) if model.encoder.labels else 0
    index = top if familiar[0] else UNKNOWN
    return Answer(index, answer_label(model, index), tuple(scores[0].tolist()))


def answer_label(model: "Model", index: int) -> str:
    if index == UNKNOWN:
        return UNKNOWN_LABEL
    labels = model.encoder.labels
    return labels[index] if index < len(labels) else VALUE_LABEL


def named_values(model: "Model", row: np.ndarray) -> dict[str, float | str]:
    """A raw row, or a sample of motion, as a data file has it."""
    pairs = zip(model.sample_encoder.inputs, row, strict=True)
    return {column.name: _cell(column, value) for column, value in pairs}


def _cell(column: Column, value: np.float32) -> float | str:
    if isinstance(column, LabelColumn):
        return column.labels[int(value)] if 0 <= value < len(column.labels) else ""
    return "" if np.isnan(value) else float(str(value))  # 0.1, and not 0.10000000149
