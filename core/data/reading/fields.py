"""The values in a line's format, and their names: from the keys before them, or from a header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, groupby, takewhile
from pathlib import Path
from typing import NamedTuple

from perceptui.core.data.names import unique_names
from perceptui.core.data.notation import is_moment, is_number
from perceptui.core.data.reading.shapes import NO_VALUE
from perceptui.core.data.reading.sniffing import find_layout
from perceptui.core.data.units import find_unit
from perceptui.core.errors import PerceptuiError

_SEPARATOR = re.compile(r"[,;|\t]|\s{2,}| - ")
_PUNCTUATION = " \t\"'{}<>:=-,;|/*$#@!："
_VALUE = re.compile(r"(?:^|[,;|\t:=])\s*[-+.]?\d|^(?!.*[,;|\t]).*\s[-+.]?\d")  # in no header
_CELLS = {"word": r"[\w ./'-]+", "hex": r"\w+", "checksum": r"\w+"}
_LIST = re.compile(r"(?:(.*?) ?[(\[])?([^,/(\[]+(?:[,/][^,/]+?)+)[)\]]?")  # Accel (x, y, z)


class Field(NamedTuple):
    """One value in a format."""

    name: str
    # number, quantity (its unit varies), word, remark (some lack it), time; and with no 0x,
    # checksum or hex (which is refused)
    kind: str
    group: int  # its place among the groups of all the format's patterns
    line: int  # which line of a reading has it
    before: str  # the text since the field before it, or since the start of the line
    after: str
    title: str  # the heading above its line, or else the line's first words
    units: tuple[str, ...] = ()  # of a quantity
    stamp: bool = False  # whether it stands where a logging library puts its clock

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "quantity", "checksum", "hex")

    @property
    def unit(self) -> str:
        word = re.match(r"\s*([^\s,;|:=]*+)(?=\s*[,;|]|$|\s+\w)", self.after)
        return word[1] if word and find_unit(word[1]) else ""


def name_by_header(
    fields: Sequence[Field], above: list[str], rows: list[str]
) -> tuple[list[Field], str, bool] | None:
    """The names that a table would have, if the fields have no keys and each is one of its cells.

    Also the header line, if any; and whether a table's reader would give the same columns.
    """
    values = [field for field in fields if field.kind not in ("time", "remark")]
    if not values or any(own.name for own in _keyed(list(fields)) if own.kind != "time"):
        return None
    # A frame is no part of a cell: (1, 2), or b'1,2\\n'.
    start, end = values[0].before.strip(' \t,;|"'), fields[-1].after.strip(' \t,;|"')
    end = "" if re.fullmatch(r"[\w\s%°℃/^]*", end) else end
    above = [line for line in above if line.strip() and not _VALUE.search(line)][-20:]
    rows = sorted(rows, key=len)  # a cut line is short, and one with a remark long
    rows = [rows[len(rows) // (10 if fields[-1].kind == "remark" else 2)]] * 2
    inner = [line.strip().split(start or "\n", 1)[-1].removesuffix(end) for line in above + rows]
    try:
        layout = find_layout(inner, Path())
        if layout.start > len(above):  # one of the rows was taken for a header
            layout = find_layout(inner[len(above) :], Path(), header=False)
    except PerceptuiError:
        return None
    names = unique_names([*(layout.header or [""] * layout.width), "label"])
    cells = zip(names[:-1], layout.body[-1].cells if layout.body else (), strict=False)
    kept = {name: cell for name, cell in cells if cell and not is_moment(cell)}
    if len(kept) != len(values) or not all(
        (is_number(cell) and cell[0] != "(") or re.fullmatch(_CELLS.get(field.kind, NO_VALUE), cell)
        for field, cell in zip(values, kept.values(), strict=True)
    ):
        return None
    columns = [field._replace(name=name) for field, name in zip(values, kept, strict=True)]
    columns += [field._replace(name=names[-1]) for field in fields if field.kind == "remark"][:1]
    if names[0] == "LABEL" and not names[1].isupper():  # PLX-DAQ's, above rows of DATA,TIME,21.5
        columns = list(dropwhile(lambda field: not field.numeric, columns))
    headings = (
        line for at, line in enumerate(above[: layout.start], 1) if at not in layout.skipped
    )
    header = next((line for line in headings if layout.header and re.search(r"\w", line)), "")
    plain = not start and not end and len(columns) == len(values)
    return columns, header, plain and all(field.kind != "hex" for field in values)


def name_by_keys(fields: Sequence[Field]) -> list[Field]:
    """The numbers and then the words, each under the key that was printed before it."""
    lines = [_keyed(list(own)) for _, own in groupby(fields, lambda field: field.line)]
    firsts = Counter(_first_key(line) for line in lines)
    for line in lines:
        if _first_key(line) and firsts[_first_key(line)] > 1:  # X under Accel, and X under Gyro
            others = {
                word for other in lines if other[0].title != line[0].title for word in _words(other)
            }
            title = " ".join(word for word in _words(line) if others and word not in others)
            line[:] = [
                own._replace(name=f"{title} {own.name}") if own.name and not own.stamp else own
                for own in line
            ]
    kept = [
        field
        for line in lines
        for field in line
        if field.kind != "time" and not (field.stamp and field.line)
    ]
    kept.sort(key=lambda field: not field.numeric)
    names = unique_names(field.name or "label" * (not field.numeric) for field in kept)
    return [field._replace(name=name) for field, name in zip(kept, names, strict=True)]


def _first_key(line: Sequence[Field]) -> str:
    return next((field.name for field in line if field.kind != "time" and not field.stamp), "")


def _words(line: Sequence[Field]) -> list[str]:
    return re.findall(r"\w+", " ".join([line[0].title, *(field.before for field in line[1:3])]))


def _keyed(line: list[Field]) -> list[Field]:
    """One line's fields with their keys; "" for a field that has none."""
    for at, field in enumerate(line):
        last = line[at - 1] if at else None
        key = _key(_without_unit(field.before, last) if last else field.before)
        if field.kind == "checksum" and field.before.endswith("*"):  # as NMEA ends a sentence
            key = "checksum"
        line[at] = field._replace(name="" if field.kind == "remark" else key)
    first = line[0]
    if first.kind == "number" and line[1:]:
        if first.name and first.after == ":" and not line[2:]:  # temp:1000:22.5
            line[:] = first._replace(name="time", stamp=True), line[1]._replace(name=first.name)
        elif re.fullmatch(r"(\w |\[\w+\] ?)?[(\[] *", first.before) and re.match(
            r" ?[)\]]", first.after
        ):
            line[0] = first._replace(name="time", stamp=True)  # I (1000) temp=22.5
    for at, field in enumerate(line):
        if listed := _LIST.fullmatch(field.name):  # Yaw, Pitch, Roll: 1, 2, 3
            keys = re.split("[,/]", listed[2])
            bare = list(takewhile(lambda other: not other.name, line[at + 1 :]))
            for place, key in enumerate(keys if len(keys) == len(bare) + 1 else (), at):
                line[place] = line[place]._replace(name=f"{listed[1] or ''} {key}".strip())
    return line


def _without_unit(gap: str, last: Field) -> str:
    """The text between two fields, less the first one's unit."""
    *before, after = _SEPARATOR.split(gap.rstrip(" \t:=(["))
    if before or not last.numeric or gap.lstrip().startswith(("]", ")")):
        return after
    words, marked = after.split(), bool(re.search("[:=]", gap))
    # In `5cm B: 7` the word is a unit, and in `5B:7` and `X5Y7` a key.
    glued = words[1:] and not gap[0].isspace()
    if rest := list(dropwhile(find_unit, words[1:] if glued else words[:-1])) + (
        [] if glued else words[-1:]
    ):
        # In `R 149 C 61` the C is a key. In `23.5 C 40 %` and `T: 23.5 C 74.3 F` it is a unit.
        same_style = (
            last.name
            and not re.search(r"[:=]\W*$", last.before)
            and gap[0].isspace() == gap[-1].isspace()
        )
        if marked or len(words) > 1 or same_style or (last.name and not find_unit(rest[0])):
            return " ".join(rest)
    return words[-1] if glued and (marked or (last.name and ":" not in last.before)) else ""


def _key(text: str) -> str:
    # A heading or a tag, as in `Accel: x=` and `[imu] x=`, is no part of the key.
    text = re.sub(r"""(?<!\S)b['"]|^\s*[(\[<]\w*[)\]>](?!\s*[:=])""", "", text)
    key = re.split(r"[:=：]|->|\.\.\.|[&?](?=\w)|\((?![^(]*\))", text.rstrip(_PUNCTUATION + "(["))[
        -1
    ]
    return " ".join(key.lstrip(_PUNCTUATION + "([])").split()).removesuffix(" is")
