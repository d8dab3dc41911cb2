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
from perceptui.core.data.reading.sniffing import SPACES, find_layout
from perceptui.core.data.units import find_unit
from perceptui.core.errors import PerceptuiError

_SEPARATOR = re.compile(r"[,;|\t]|\s{2,}| - ")
_PUNCTUATION = " \t\"'{}<>:=-,;|/*$#@!："
_CELLS = {"word": r"[\w ./'-]+", "hex": r"\w+"}
_LIST = re.compile(r"(?:(.*?) ?[(\[])?([^,/(\[]+(?:[,/][^,/]+?)+)[)\]]?")  # Accel (x, y, z)


class Field(NamedTuple):
    """One value in a format."""

    name: str
    kind: str  # number, hex (with no 0x), quantity (a number whose unit varies), word or time
    group: int  # its place among the groups of all the format's patterns
    line: int  # which line of a reading has it
    before: str  # the text since the field before it, or since the start of the line
    after: str
    title: str  # the heading above its line, or else the line's first words
    units: tuple[str, ...] = ()  # of a quantity
    optional: bool = False  # whether it is a remark, which some readings lack
    stamp: bool = False  # whether it stands where a logging library puts its clock

    @property
    def unit(self) -> str:
        word = re.match(r"\s*([^\s,;|:=]*+)(?=\s*[,;|]|$|\s+\w)", self.after)
        return word[1] if word and find_unit(word[1]) else ""


class Named(NamedTuple):
    columns: list[Field]
    header: int | None  # which of the lines above the rows it is
    plain: bool  # whether a table's reader would give these columns


def name_by_cells(fields: Sequence[Field], above: list[str], below: list[str]) -> Named | None:
    """The names that a table would have, if each field is a cell of the rows `below`."""
    try:
        layout = find_layout(above + below, Path())
        if layout.start > len(above):  # one of the rows was taken for a header
            layout = find_layout([""] * len(above) + below, Path(), header=False)
    except PerceptuiError:
        return None
    rows = [row.cells for row in layout.body if row.line > len(above)] or [[]]
    names = unique_names(layout.header or [""] * layout.width)
    values = [field for field in fields if field.kind != "time"]
    wordless = layout.separator != SPACES and all(field.kind == "number" for field in values)
    cells = {
        name: cell
        for name, cell in zip(names, rows[-1], strict=False)
        if cell
        and not is_moment(cell)
        and not (wordless and not re.search(rf"\d|{NO_VALUE}", cell))
    }
    if len(cells) != len(values) or not all(
        (is_number(cell) and cell[0] != "(") or re.fullmatch(_CELLS.get(field.kind, NO_VALUE), cell)
        for field, cell in zip(values, cells.values(), strict=True)
    ):
        return None
    columns = [field._replace(name=name) for field, name in zip(values, cells, strict=True)]
    # As in LABEL,Temp above DATA,21.5: the header has a tag of its own, in capitals like no name.
    if len(names[0]) > 3 and names[0].isupper() and not all(map(str.isupper, names)):
        fixed = (
            len({*own}) == 1 and re.fullmatch("[A-Z]+", own[0]) for own in zip(*rows, strict=False)
        )
        tags = names[: len(list(takewhile(bool, fixed)))]
        columns = [field for field in columns if field.name not in tags]
    heading = (at for at, line in enumerate(above[: layout.start]) if re.search(r"\w", line))
    header = next((at for at in heading if at + 1 not in layout.skipped), None)
    return Named(columns, header if layout.header else None, len(columns) == len(values))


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
    kept.sort(key=lambda field: field.kind == "word")
    names = unique_names(field.name or "label" * (field.kind == "word") for field in kept)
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
        if field.kind == "hex" and field.before.endswith("*"):  # as NMEA ends a sentence
            key = "checksum"
        line[at] = field._replace(name="" if field.optional else key)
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
    if before or last.kind in ("word", "time"):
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
            and not re.search("[:=]", last.before)
            and gap[0].isspace() == gap[-1].isspace()
        )
        if marked or len(words) > 1 or same_style or (last.name and not find_unit(rest[0])):
            return " ".join(rest)
    return words[-1] if glued and (marked or (last.name and ":" not in last.before)) else ""


def _key(text: str) -> str:
    # A heading or a tag, as in `Accel: x=` and `[imu] x=`, is no part of the key.
    text = re.sub(r"""^b['"]|^\s*[(\[<]\w*[)\]>](?!\s*[:=])""", "", text)
    key = re.split(r"[:=：]|->|\.\.\.|[&?](?=\w)|\((?![^(]*\))", text.rstrip(_PUNCTUATION + "(["))[
        -1
    ]
    return " ".join(key.lstrip(_PUNCTUATION + "([])").split()).removesuffix(" is")
