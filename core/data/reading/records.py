"""JSON records as columns. A file and a line from a port get their names from the same code."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from types import NoneType
from typing import Any

import msgspec
import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells
from perceptui.core.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_NESTING
from perceptui.core.data.names import unique_names
from perceptui.core.errors import PerceptuiError

Value = str | float | bool | None
Field = tuple[str | int, ...]  # the keys and indices that lead to a value

_NOT_QUITE_JSON = re.compile(
    rb'("(?:[^"\\]|\\.)*+"?)'  # a string, which stays as it is
    rb"|(-?\b(?:NaN|nan|Infinity|inf|ovf)\b)"  # as Python and Arduino print no number
    rb"|,(?=\s*+[\]}])"  # a comma after the last item
)
_HAS_SLIP = re.compile(rb"NaN|nan|Infinity|inf|ovf|,\s*+[\]}]")


class TooLarge(PerceptuiError):
    """Records past a limit. The message lacks its subject, for the caller to put a file there."""


@contextmanager
def without_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching it for some would take longer than parsing it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def decode_json(text: bytes) -> Any:
    """JSON as programs really print it. Raises `msgspec.DecodeError` or `TooLarge`."""
    try:
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            if not _HAS_SLIP.search(text):
                raise
        mended = _NOT_QUITE_JSON.sub(lambda it: it[1] or (b"null" if it[2] else b""), text)
        return msgspec.json.decode(mended)
    except RecursionError:
        raise _too_deep() from None


def parse_record(line: str) -> dict[str, Value] | None:
    """The values in a line that is one JSON object, by column. None for any other line."""
    text = line.strip().removesuffix(",")
    if text.startswith("{"):
        with suppress(msgspec.DecodeError, TooLarge):
            fields = dict(flatten([decode_json(text.encode(errors="replace"))]))
            values = (column[0] for column in fields.values())
            return dict(zip(column_names(list(fields)), values, strict=True))
    return None


def flatten(records: list[Any]) -> Iterator[tuple[Field, list[Value]]]:
    """Each field of some objects or arrays, with its value in every one: None where it has none.

    It works a column at a time, so that Python's loops stay short.
    """
    pending: list[tuple[Field, list[Any]]] = [((), records)]
    made = 0
    while pending:
        field, values = pending.pop()
        kinds = set(map(type, values))
        if not kinds & {dict, list}:
            yield field, values
            continue
        if len(field) >= MAX_NESTING:
            raise _too_deep()
        objects = [it if type(it) is dict else {} for it in values] if dict in kinds else []
        arrays = [it if type(it) is list else [] for it in values] if list in kinds else []
        keys = dict.fromkeys(chain.from_iterable(objects))
        length = max(map(len, arrays), default=0)
        made += len(keys) + length - bool(field)
        check_size(len(records), made)
        if kinds - {dict, list, NoneType}:
            yield field, [None if type(it) in (dict, list) else it for it in values]
        for index in reversed(range(length)):
            items = [it[index] if index < len(it) else None for it in arrays]
            pending.append(((*field, index), items))
        pending += [((*field, key), [it.get(key) for it in objects]) for key in reversed(keys)]


def column_names(fields: Sequence[Field]) -> tuple[str, ...]:
    """`{"accel": {"x": 1}}` gives accel_x, and `{"rgb": [1, 2]}` gives rgb_0 and rgb_1."""
    return unique_names("_".join(map(str, field)) for field in fields)


def cells_of(values: list[Value]) -> Cells:
    kinds = set(map(type, values))
    if kinds <= {int, float, NoneType}:
        with suppress(OverflowError):  # more digits than a number has room for
            numbers = np.array(values, np.int64 if kinds == {int} else np.float64)
            # Among blanks, a long id keeps its digits only as text.
            if kinds != {int, NoneType} or not (np.abs(numbers) >= 2**53).any():
                return NumberCells(numbers)
    texts = np.array(values if kinds == {str} else list(map(_text, values)), object)
    codes, distinct = TextCells.of(texts).written
    # JSON hides a NUL from the clean-up that a file's text gets.
    return TextCells(codes, [text.replace("\0", "") for text in distinct])


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(f"has more than the limit of {MAX_COLUMNS:,} columns. Use a part of it.")
    if rows * columns > MAX_CELLS:
        raise TooLarge(f"has more than the limit of {MAX_CELLS:,} cells. Use a part of it.")


def _text(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)


def _too_deep() -> TooLarge:
    return TooLarge(f"is nested deeper than the limit of {MAX_NESTING} levels. Flatten it.")
