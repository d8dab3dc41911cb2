"""The table in a JSON document: an array of records, or one of the other usual ways to hold one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from perceptui.core.data.limits import MAX_NESTING
from perceptui.core.data.names import CLASS_WORDS, unique_names
from perceptui.core.data.reading.budget import Budget, NoRows
from perceptui.core.data.reading.records import cells_of, column_names, flatten
from perceptui.core.data.table import Origin, Table
from perceptui.core.data.times import find_times
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import listing


class _Found(NamedTuple):
    keys: tuple[str, ...]  # that lead to it from the top of the document
    rows: list[Any]  # objects or arrays
    beside: dict[str, Any]  # the object that holds it


def read_records(document: Any, path: Path, budget: Budget) -> Table:
    found = sorted(_tables_in(document, (), {}), key=lambda it: -len(it.rows))
    if not found and isinstance(document, dict) and document:
        found = [_Found((), [document], {})]  # one reading
    if not found:
        raise NoRows(f"{path} holds no table. Give JSON lines, or an array of records.")
    keys, rows, beside = found[0]
    rivals = [it for it in found if _shape(it.rows[-1]) == _shape(rows[-1])]
    if rivals[1:]:
        places = listing([".".join(it.keys) for it in rivals], 6)
        raise PerceptuiError(
            f"{path} holds several tables: {places}. Save each in a file of its own, named after "
            "its class, or make them one array of records."
        )
    header, first = None, 1
    if isinstance(rows[0], list):
        if _are_names(beside.get("columns")):
            header = beside["columns"]
        elif _are_names(rows[0]) and not _are_names(rows[-1]):
            header, rows, first = rows[0], rows[1:], 2

    budget.spend(path, rows=len(rows))
    fields = {field: cells_of(values) for field, values in flatten(rows)}
    budget.spend(path, cells=len(rows) * len(fields))
    by_position = all(len(field) == 1 and isinstance(field[0], int) for field in fields)
    names = column_names(list(fields))
    if by_position:
        names = unique_names([*(header or ()), *[""] * len(fields)][: len(fields)])
    columns = dict(zip(names, fields.values(), strict=True))
    for key, value in beside.items():
        if key.casefold() in CLASS_WORDS and isinstance(value, str | int):
            columns.setdefault(key, cells_of([value] * len(rows)))
    lines = np.arange(first, first + len(rows))
    table = Table(columns, (Origin(path, unit="record"),), np.zeros(len(rows), np.int32), lines)
    table.has_header = bool(header) or not by_position
    table.times = find_times(columns)
    if found[1:]:
        table.notes.append(f"Read '{'.'.join(keys)}', the largest of the tables.")
    return table


def _tables_in(node: Any, keys: tuple[str, ...], beside: dict[str, Any]) -> Iterator[_Found]:
    if isinstance(node, list):
        rows = [item for item in node if item is not None]
        if rows and set(map(type, rows)) <= {dict, list}:
            yield _Found(keys, rows, beside)
    elif isinstance(node, dict) and len(keys) < MAX_NESTING:
        inner = [it for key, value in node.items() for it in _tables_in(value, (*keys, key), node)]
        if inner:
            yield from inner
        elif rows := _from_columns(node) or _from_keyed_records(node):
            yield _Found(keys, rows, node)


def _from_columns(node: dict[str, Any]) -> list[Any]:
    """{"x": [1, 2], "y": [3, 4]}, or as pandas writes it: {"x": {"0": 1, "1": 2}, ...}."""
    columns = {key: value for key, value in node.items() if isinstance(value, list)}
    values = list(node.values())
    numbered = values and isinstance(values[0], dict) and all(map(str.isdecimal, values[0]))
    if numbered and _have_same_keys(values):
        columns = {key: [value[row] for row in values[0]] for key, value in node.items()}
    lengths = set(map(len, columns.values()))
    # Arrays of three are the axes in one reading.
    if len(columns) < 2 or len(lengths) > 1 or (not numbered and max(lengths) <= 3):
        return []
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _from_keyed_records(node: dict[str, Any]) -> list[Any]:
    """Records under keys of their own, such as ids: more of them than a reading has sensors."""
    values = list(node.values())
    return values if len(values) > 4 and _have_same_keys(values) else []


def _have_same_keys(values: list[Any]) -> bool:
    return all(isinstance(it, dict) and it.keys() == values[0].keys() for it in values)


def _shape(row: Any) -> object:
    return set(row) if isinstance(row, dict) else len(row)


def _are_names(row: Any) -> bool:
    return isinstance(row, list) and set(map(type, row)) == {str}
