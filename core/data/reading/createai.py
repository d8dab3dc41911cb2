"""The data samples that micro:bit CreateAI saves: actions, each with its recordings."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from perceptui.core.data.cells import Cells, NumberCells
from perceptui.core.data.reading.budget import Budget, NoRows
from perceptui.core.data.reading.records import cells_of
from perceptui.core.data.table import Origin, Table
from perceptui.core.errors import PerceptuiError

# The file has no clock. CreateAI records for a fixed time, which its first versions had longer.
_SECONDS, _OLD_SECONDS, _FEWEST_OLD_SAMPLES = 0.99, 1.8, 70


class _Axes(msgspec.Struct):
    x: list[float | None]
    y: list[float | None]
    z: list[float | None]


class _Recording(msgspec.Struct):
    data: _Axes


class _Action(msgspec.Struct):
    recordings: list[_Recording]
    name: str | None = None


def is_createai(document: Any) -> bool:
    actions = _actions(document)
    if not all(isinstance(it, dict) and isinstance(it.get("recordings"), list) for it in actions):
        return False
    takes = (take for action in actions for take in action["recordings"])
    return bool(actions) and all(isinstance(take, dict) and "data" in take for take in takes)


def read_createai(document: Any, path: Path, budget: Budget) -> Table:
    try:
        actions = msgspec.convert(_actions(document), list[_Action], strict=False)
    except msgspec.ValidationError as error:
        raise PerceptuiError(f"{path} is not in micro:bit CreateAI's format: {error}.") from error
    takes = [(action.name, it.data) for action in actions for it in action.recordings]
    for number, (name, axes) in enumerate(takes, 1):
        if not len(axes.x) == len(axes.y) == len(axes.z):
            raise PerceptuiError(
                f"{path}, take {number} ({name}): x, y and z differ in length. Delete that take."
            )
    takes = [(name, axes) for name, axes in takes if axes.x]
    if not takes:
        raise NoRows(f"{path} holds no takes. Record some in CreateAI, and save it again.")
    lengths = [len(axes.x) for _, axes in takes]
    rows = sum(lengths)
    budget.spend(path, rows=rows, cells=4 * rows)
    recordings = np.repeat(np.arange(len(takes), dtype=np.int32), lengths)
    columns: dict[str, Cells] = {
        axis: NumberCells(np.array([v for _, axes in takes for v in getattr(axes, axis)], float))
        for axis in "xyz"
    }
    columns["label"] = cells_of([name for name, _ in takes]).take(recordings)
    origins = tuple(Origin(path, take + 1, unit="sample") for take in range(len(takes)))
    table = Table(columns, origins, recordings, np.arange(1, rows + 1), is_log=True)
    usual = float(np.median(lengths))
    interval = (_OLD_SECONDS if usual >= _FEWEST_OLD_SAMPLES else _SECONDS) / usual
    table.times = np.concatenate([np.arange(length) for length in lengths]) * interval
    return table


def _actions(document: Any) -> list[Any]:
    """A saved file is the array itself. A MakeCode project's copy has it under `data`."""
    actions = document.get("data") if isinstance(document, dict) else document
    return actions if isinstance(actions, list) else []
