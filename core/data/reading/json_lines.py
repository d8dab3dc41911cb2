"""JSON lines: one object to a line, as a sketch prints them or a logger saves them."""

import io
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, join_cells
from perceptui.core.data.reading.records import (
    Field,
    cells_of,
    check_size,
    column_names,
    decode_json,
    flatten,
    without_collection,
)
from perceptui.core.data.table import Table, line_ranges
from perceptui.core.data.times import find_times
from perceptui.core.wording import counted

_CHUNK_BYTES = 1 << 20  # parsed at a time, since Python's objects take ten times the memory
_SAMPLE_PLACES, _SAMPLE_BYTES = 8, 4096
_RARE = 0.2  # of the records


def _sample_lines(content: bytes) -> list[bytes]:
    """Whole lines that are not blank, from all through a file."""
    source = io.BytesIO(content)
    lines: list[bytes] = []
    for place in range(_SAMPLE_PLACES):
        if (start := place * len(content) // _SAMPLE_PLACES) > source.tell():
            source.seek(start)
            source.readline()
        lines += source.readlines(_SAMPLE_BYTES)
    return [line for line in lines if not line.isspace()]


@without_collection()
def read_json_lines(content: bytes, path: Path, progress: Callable[[float], None]) -> Table | None:
    """None unless most lines are objects, each of which is a whole reading."""
    sample = _sample_lines(content) if b"{" in content else []
    records = [record for line in sample if b"{" in line and (record := _record(line))]
    if not records or 3 * len(records) < len(sample):
        return None
    (usual, count), *others = Counter(map(frozenset, records)).most_common(2)
    if any(usual.isdisjoint(keys) and also >= max(0.8 * count, 3) for keys, also in others):
        return None  # a reading that is printed over several lines, which is for the log's reader
    seen = Counter(key for record in records for key in record)
    common = {key for key, times in seen.items() if times >= _RARE * len(records)}

    def is_reading(keys: Collection[str]) -> bool:
        """A reading may lack some keys. A message, such as {"status": "ready"}, has its own."""
        return bool(keys) and (
            common.issuperset(keys) or 2 * len(usual.intersection(keys)) > len(usual)
        )

    chunks: list[tuple[int, dict[Field, Cells]]] = []
    fields: dict[Field, None] = {}
    kept: list[int] = []
    rejected: dict[str, list[int]] = {"not a whole JSON object": [], "unlike the others": []}
    broken, unlike = rejected.values()
    source, first = io.BytesIO(content), 1
    while lines := source.readlines(_CHUNK_BYTES):
        records = _all_records(lines)
        if records and all(map(is_reading, set(map(tuple, records)))):
            kept += range(first, first + len(lines))
        else:
            records = []
            for number, line in enumerate(lines, first):
                if (record := _record(line)) and is_reading(record):
                    records.append(record)
                    kept.append(number)
                elif not line.isspace():
                    (broken if record is None else unlike).append(number)
        first += len(lines)
        if records:
            chunks.append((len(records), {f: cells_of(values) for f, values in flatten(records)}))
            fields |= dict.fromkeys(chunks[-1][1])
            check_size(len(kept), len(fields))
        progress(source.tell() / len(content))

    columns = (_joined(chunks, field) for field in fields)
    named = dict(zip(column_names(list(fields)), columns, strict=True))
    table = Table.of_file(path, named, np.array(kept))
    table.is_log, table.times = True, find_times(named, is_log=True)
    table.notes = [
        f"Left out {counted(len(numbers), 'line')} ({reason}): {line_ranges(numbers)}."
        for reason, numbers in rejected.items()
        if numbers
    ]
    return table


def _all_records(lines: list[bytes]) -> list[dict[str, Any]]:
    """Every line's record in one quick pass; none if any line needs a closer look."""
    try:
        return list(map(msgspec.json.Decoder(dict[str, Any]).decode, lines))
    except (msgspec.DecodeError, RecursionError):
        return []


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = decode_json(line.rstrip(b", \t\n"))
    except msgspec.DecodeError:
        return None
    return record if type(record) is dict else None


def _joined(chunks: Iterable[tuple[int, dict[Field, Cells]]], field: Field) -> Cells:
    """A field's cells from every chunk: blank where a chunk has no such field."""
    return join_cells(
        [own.get(field) or NumberCells(np.full(rows, np.nan)) for rows, own in chunks]
    )
