"""JSON records that arrive one by one, as lines of a format with a JSON file's columns."""

import re
from collections import Counter
from collections.abc import Sequence

from perceptui.core.data.notation import is_moment, is_number
from perceptui.core.data.reading.fields import Field
from perceptui.core.data.reading.line_format import Format, find_clock, number_keys
from perceptui.core.data.reading.records import parse_record
from perceptui.core.data.reading.shapes import Mask

_MARK = "\u241f"  # before each name and each value


def _as_fields(text: str) -> str:
    """A JSON object as its names and values, in turn. Any other line stays as it is."""
    if not (record := "{" in text and parse_record(text)):
        return text
    cells = {name: "nan" if value is None else value for name, value in record.items()}
    return "".join(
        f"{_MARK}{name}{_MARK}{str(value).lower() if isinstance(value, bool) else value}"
        for name, value in cells.items()
    )


def record_format(lines: Sequence[str], times: Sequence[float] = ()) -> Format | None:
    """The format of the commonest kind of record, if most lines with numbers are records."""
    texts = enumerate(map(_as_fields, lines))
    records = {row: text.split(_MARK)[1:] for row, text in texts if text[:1] == _MARK}
    if 2 * len(records) <= sum(bool(re.search(r"\d", line)) for line in lines):
        return None
    kinds = Counter(tuple(cells[::2]) for cells in records.values())
    names = max(kinds, key=lambda names: kinds[names] * len(names))
    if any(
        {*names}.isdisjoint(other) and n >= max(0.8 * kinds[names], 3) for other, n in kinds.items()
    ):
        return None  # a reading of several lines
    rows = {row: cells[1::2] for row, cells in records.items() if tuple(cells[::2]) == names}
    seen = dict(enumerate(zip(*rows.values(), strict=True)))
    fields = [Field(name, _kind(seen[at]), at, 0, "", "", "") for at, name in enumerate(names)]
    moments = tuple(field.group for field in fields if field.kind == "time")[:2]
    values = [field for field in fields if field.kind != "time"]
    clock = find_clock(values, seen, ".", [times[row] for row in rows if times])
    pattern = "".join(f"{_MARK}{re.escape(name)}{_MARK}([^{_MARK}]*)" for name in names) + "()"
    return Format(
        (pattern,),
        tuple(values),
        moments,
        clock,
        f"JSON with {', '.join(names)}",
        keys=(number_keys(Mask().cut(lines[min(rows)])),),
        keyed=True,
        convert=_as_fields,
    )


def _kind(texts: Sequence[str]) -> str:
    known = [text for text in texts if text != "nan"]
    if known and 2 * sum(map(is_number, known)) > len(known):
        return "number"
    return "time" if known and all(map(is_moment, known)) else "word"
