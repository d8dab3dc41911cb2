"""The format string that a sketch prints from, learnt from its lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from perceptui.core.data.names import unique_names
from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.fields import Field, Named, name_by_cells, name_by_keys
from perceptui.core.data.reading.rounds import find_round
from perceptui.core.data.reading.shapes import NUMBER, TIME, Masked, Shape, mask
from perceptui.core.data.reading.statements import after_word_value, find_statements
from perceptui.core.data.times import tick_seconds
from perceptui.core.data.units import find_unit

_MOST_WORDS = 60  # of a field that is matched by its words; a field with more takes any
# No header has a number for a cell, or one after a key.
_VALUE = re.compile(r"(?:^|[,;|\t:=])\s*[-+.]?\d|^(?!.*[,;|\t]).*\s[-+.]?\d")
_END = r"\s*(?:(?<=\s)#(?:ms=(\d+)|(?!\d)).*)?"  # our sketches put their clock in a comment


class Format(NamedTuple):
    """The lines of one reading, each as a pattern with a group for each value.

    Firmware prints from a fixed format string. What stays the same from line to line is wrapping, a
    name or a unit, and what varies is a column. A line that fits no pattern is chatter.
    """

    patterns: tuple[str, ...]  # the last group of each is the clock in its comment, if any
    columns: tuple[Field, ...]
    moments: tuple[int, ...]  # the groups that hold a date or a time of day
    clock: tuple[str, float] | None  # the column that counts time, and the seconds in one count
    decimal: str | None  # None if a comma could mark decimals or thousands
    shown: str  # as users read it: `R: {R} G: {G}`
    header: str = ""  # the line that named the columns
    keyed: bool = False  # whether it starts as `R: 149` or `x=1.5` does
    plain: bool = False  # whether it is a row of a table, and nothing more
    convert: Callable[[str], str] | None = None  # what to do to a line before matching it
    stand_ins: frozenset[str] = frozenset()  # messages that come in place of one of the lines
    guessed: bool = False  # whether nothing showed which of the lines comes first
    lookalike: str = "(?!)"  # finds a line that begins as one of these does, or has its keys


class _Part(NamedTuple):
    """A stretch of a line: text that stays the same, or a field and the values seen in it."""

    pattern: str
    text: str = ""
    kind: str = ""
    values: Sequence[str] = ()
    units: tuple[str, ...] = ()
    optional: bool = False


def learn(lines: Sequence[str], times: Sequence[float] = ()) -> Format | None:
    """The format of most of the values in these lines. `times` are when the lines came."""
    masked = mask(lines)
    statements = find_statements(masked.shapes)
    rows = defaultdict(list)
    for row, statement in enumerate(statements):
        if any(masked.shapes[row].texts) or masked.values[row]:
            rows[statement].append(row)
    common = sorted(rows, key=lambda own: (len(rows[own]), rows[own][-1]))[-100:]
    parts = {own: list(_parts(masked, rows[own])) for own in common}
    worth = {
        own: sum(1 if len({*p.values}) > 1 and p.kind != "time" else 0.2 for p in line if p.kind)
        for own, line in parts.items()
    }
    turns, stand_ins, guessed = find_round(statements, masked, worth, times)
    if not turns:
        return None
    printed = [parts.get(own, [_Part(r"\s*+", "(blank)")]) for own in turns]
    fields, seen = _fields(printed)
    numbers = [field for field in fields if field.kind not in ("word", "time")]
    keyed = any(re.search(r"[^\W\d].*[:=]\W*$", field.before) for field in numbers[:2])
    named = None
    if len(turns) == 1:
        own = rows[turns[0]]
        above = [line for line in lines[: own[0]] if not _VALUE.search(line)][-20:]
        below = [lines[row] for row in own if not masked.remarks[row]][:20]
        cells = [field for field in fields if not field.optional]  # no header names a remark
        named = None if keyed or not below else name_by_cells(cells, above, below)
        if not named and below and len(numbers) > 1:  # a header names the values in a frame too
            inner = (_unwrapped(printed[0], part) for part in (above, below))
            if (framed := name_by_cells(cells, *inner)) and framed.header is not None:
                named = framed._replace(plain=False)
        if named and cells != fields:
            name = unique_names([*(field.name for field in named.columns), "label"])[-1]
            named = Named([*named.columns, fields[-1]._replace(name=name)], named.header, False)
    header = above[named.header] if named and named.header is not None else ""
    plain = bool(named and named.plain)
    given = named.columns if named else name_by_keys(fields)
    arrivals = [times[row] for row in rows[turns[0]]] if times else []
    columns, clock = find_clock(given, seen, masked.decimal or ".", arrivals)
    moments = tuple(field.group for field in fields if field.kind == "time")[:2]
    patterns = tuple("".join(part.pattern for part in line) + _END for line in printed)
    shown = _shown(printed, columns)
    form = Format(patterns, columns, moments, clock, masked.decimal, shown, header, keyed, plain)
    messages = frozenset(lines[rows[own][0]].strip() for own in stand_ins)
    lookalike = "|".join(_lookalikes(printed, form)) or form.lookalike
    return form._replace(stand_ins=messages, guessed=guessed, lookalike=lookalike)


def _lookalikes(printed: list[list[_Part]], form: Format) -> Iterator[str]:
    """Patterns for lines that are meant as readings, whether or not they fit the format."""
    clock = form.clock[0] if form.clock else None
    for line, parts in enumerate(printed):
        places = [at for at, part in enumerate(parts) if part.kind]
        first = sum(bool(part.kind) for own in printed[:line] for part in own) + line
        own = [
            field
            for field in form.columns
            if field.line == line and field.kind != "word" and field.name != clock
        ]
        keys = [words[-1] for field in own if (words := re.findall(r"[^\W\d]\w*", field.before))]
        keyed = bool(own and re.search(r"[^\W\d]\w*\W*$", own[0].before))
        if keyed or own[1:]:  # up to its first key's value, or else through all its values
            end = places[own[0 if keyed else -1].group - first]
            yield "^" + "".join(part.pattern for part in parts[: end + 1])
        if keyed and keys[1:]:
            yield "^" + "".join(rf"(?>.*?(?<![^\W\d]){key}\W*\d)" for key in keys[:20])
        elif own[1:]:  # as many numbers, and no words
            yield rf"^(?:[^\w]*+[\d.]++){{{len(places)}}}\W*$"


def _parts(masked: Masked, rows: list[int]) -> Iterator[_Part]:
    """One statement's lines, laid over one another."""
    shapes = Counter(masked.shapes[row] for row in rows)
    shape = shapes.most_common(1)[0][0]
    seen = list(zip(*(masked.values[row] for row in rows), strict=True))
    slots = zip(seen, masked.hex_slots(shape, seen), strict=True)
    for at, (mark, text) in enumerate(zip(("", *shape.marks), shape.texts, strict=True)):
        variants = {tuple(other.texts[at].split()) for other in shapes}
        values, is_hex = next(slots) if mark in (NUMBER, TIME) else ((), False)
        if mark == NUMBER:
            units = tuple(sorted({" ".join(words[:1]) for words in variants}))
            if units[1:] and all(map(find_unit, filter(None, units))):
                pattern = rf"((?>{masked.number})\s*{_one_of(units)})"
                yield _Part(pattern, "", "quantity", values, units)
                variants, text = {words[1:] for words in variants}, re.sub(r"^\s*\S*", "", text)
            else:
                kind = "hex" if is_hex else "number"
                # Only the whole column shows whether its K is a thousand, or kelvin.
                units = tuple(sorted({"K" * value.endswith("K") for value in values}))
                kind, units = ("quantity", units) if "K" in units else (kind, ())
                yield _Part(f"((?>{masked.number}))", "", kind, values, units)
        elif mark:
            yield (_Part(f"({masked.time})", "", "time", values) if mark == TIME else _fixed(mark))
        if len(variants) > 1 or _is_word(shape, at):
            yield from _word(shape, at, text, sorted(variants))
        else:
            touching = mark in (NUMBER, TIME) and shape.marks[at : at + 1] == (NUMBER,)
            yield _Part(r"\s++", text) if touching and text.isspace() else _fixed(text)
    if remarks := sorted({masked.remarks[row] for row in rows} - {""}):
        # A space or a separator comes first: `B:6Ready` is a line that a restart cut.
        pattern = rf"(?:(?:[\s,;|]|- )*(?<=[\s,;|])({_one_of(remarks)}))?"
        yield _Part("", " ")
        yield _Part(pattern, "", "word", ["", *remarks], optional=True)


def _is_word(shape: Shape, at: int) -> bool:
    """Whether a text that did not vary is a value all the same: `state=cold`, or `149 56 red`."""
    words, marks = shape.texts[at].split(), shape.marks
    if not words or after_word_value(shape, at) is not None:
        return bool(words)
    bare = {*marks} == {NUMBER} and len(marks) > 1 and not "".join(shape.texts[1:-1]).strip()
    return (
        bare
        and len(words) == 1
        and words[0] != shape.texts[at]
        and not any(map(find_unit, shape.texts[-1].split()))
    )


def _word(shape: Shape, at: int, text: str, variants: list[tuple[str, ...]]) -> Iterator[_Part]:
    """A word that varies, between any unit or name that does not."""
    room = max(min(map(len, variants)) - all(variants), 0)
    rest = after_word_value(shape, at)
    start = 0 if rest is not None else min(_shared(variants), room)
    end = min(_shared([words[::-1] for words in variants]), room - start)
    if rest == "" or (
        rest is None and shape.marks[at : at + 1] not in [(m,) for m in NUMBER + ":=(["]
    ):
        end = 0
    words = sorted({" ".join(own[start : len(own) - end]) for own in variants})
    yield _fixed(" " * text[:1].isspace() + "".join(f"{word} " for word in variants[0][:start]))
    pattern = _one_of(words) if len(words) <= _MOST_WORDS else r"[^\W\d][\w ./'-]{0,60}?"
    yield _Part(f"({pattern})", "", "word", words)
    after = "".join(f" {word}" for word in variants[0][len(variants[0]) - end :])
    yield _fixed(after + " " * text[-1:].isspace())


def _shared(variants: Sequence[tuple[str, ...]]) -> int:
    """How many words they all start with."""
    return len(list(takewhile(lambda words: len({*words}) == 1, zip(*variants, strict=False))))


def _one_of(texts: Sequence[str]) -> str:
    spaced = (r"\s+".join(map(re.escape, text.split())) for text in texts)
    return f"(?:{'|'.join(sorted(spaced, key=len, reverse=True))})"


def _fixed(text: str) -> _Part:
    # A sketch may pad its numbers, so spaces are never counted.
    return _Part("".join(rf"\s*+{re.escape(word)}" for word in text.split()) + r"\s*+", text)


def _fields(printed: list[list[_Part]]) -> tuple[list[Field], dict[int, Sequence[str]]]:
    """Each field with the text around it; and by group, the values that were seen."""
    fields, seen, group, heading = [], {}, 0, ""
    for line, parts in enumerate(printed):
        gaps = "".join("\n" if part.kind else part.text for part in parts).split("\n")
        own = [part for part in parts if part.kind]
        heading = heading if own else gaps[0]
        for at, part in enumerate(own):
            title = heading or gaps[0]
            field = Field("", part.kind, group + at, line, gaps[at], gaps[at + 1], title)
            fields.append(field._replace(units=part.units, optional=part.optional))
            seen[group + at] = part.values
        group += len(own) + 1
    return fields, seen


def _unwrapped(parts: list[_Part], lines: list[str]) -> list[str]:
    """Lines less the frame around their values: `(1, 2)`, `b'1,2\\n'`, or a stamp in front."""
    values = [at for at, part in enumerate(parts) if part.kind not in ("", "time")]
    head, tail = parts[: values[0]], parts[values[-1] + 1 :]
    between = {*"".join(part.text for part in parts[values[0] : values[-1]])} & {*",;|"}
    lead, end = (
        "".join(part.text for part in side).replace('"', "").strip() for side in (head, tail)
    )
    between = between or {*lead} & {*",;|"}
    cells = {*lead} <= between | {" "} and (lead.endswith((*between,)) or not between)
    start = "" if cells or re.fullmatch(r"[\w ]*", lead) else "".join(part.pattern for part in head)
    stop = "" if {*end} <= between or re.fullmatch(r"[\w\s%°℃/^]*", end) else _fixed(end).pattern
    return [re.sub(f"^{start}|{stop}$", "", line.strip()) for line in lines]


def find_clock(
    columns: Sequence[Field], seen: Mapping[int, Sequence[str]], decimal: str, arrivals: list[float]
) -> tuple[tuple[Field, ...], tuple[str, float] | None]:
    """The first field that counts time. Where each line of a reading has it, it is kept once."""
    kept: list[Field] = []
    clock, first = None, np.zeros(0)
    for field in columns:
        texts = seen[field.group]
        ordered = [(len(text), text) for text in texts[:6]]  # a quick look spares the rest
        if (
            field.kind == "number"
            and ordered[1:] == sorted(ordered[1:])
            and (field.line or not clock)
        ):
            values = parse_numbers(texts, decimal)
            if tick := tick_seconds(field.name, values, field.unit, () if field.line else arrivals):
                if not clock:
                    clock, first = (field.name, tick), values
                elif np.abs(first[:9, None] - values[:9]).min() < np.median(np.diff(first)):
                    continue
        kept.append(field)
    return tuple(kept), clock


def _shown(printed: list[list[_Part]], columns: Sequence[Field]) -> str:
    names, group, lines = {field.group: field.name for field in columns}, 0, []
    for parts in printed:
        texts = []
        for part in parts:
            texts.append(f"{{{names.get(group, part.kind)}}}" if part.kind else part.text)
            group += bool(part.kind)
        lines.append(" ".join("".join(texts).split()))
        group += 1
    return "\n".join(lines)
