"""A line's shape: what is left of it when its numbers, dates and times are masked."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from perceptui.core.data.notation import MOMENT, decimal_mark
from perceptui.core.data.reading.remarks import keyed_values, label_keys, split_remarks
from perceptui.core.data.times import is_running, moment_seconds

NUMBER, TIME = "\0", "\1"  # the masks, which no readable line holds
UNREADABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ufffd]")
COMMENT = r"(?:^\s*#\s|\s#(?!\d)).*"  # our sketches put the time and the board's answer there
NO_VALUE = r"\b(?i:nan|inf|ovf)\b"
MAX_LINE = 20_000

_DECIMAL = (
    r"(?:(?<![\d.])[-+−])?(?:0[xX][0-9a-fA-F]+|0b[01]+|(?:[0-9]+(?:(?:[{0}][0-9]+){{1,{2}}}|\.(?=[\s,\]]))?"
    r"|(?<![\w.])\.[0-9]+)(?:e[-+]?[0-9]+|(?:(?<=[{0}].)|(?<=[{0}]..)|(?=E[-+]))E[-+]?[0-9]+)?"
    r"(?:[kKM](?!\w))?|{1})"
)
_HEX = r"(?<![\w.])[0-9A-Fa-f]{1,8}(?![\w.]|\s*[:=])"
_INDEXED = r"(?<=[A-Za-z] )(?<!ime )(?<! at )\d\d?:\d\d?(?![:\d])"  # Sensor 1:23
_TUPLE = r"\(20\d\d, 1?\d(?:, [1-5]?\d){5}, \d+\)"  # MicroPython's date and time
_PADDED_SIGN = r"(?:^|(?<=[:=,;(\t])|(?<=[:=,;] ))[-+] +(?=\d)"
_ANY_TIME = rf"(?<![\w.])(?!{_INDEXED})(?a:{_TUPLE}|{MOMENT}|\d\d?:\d)(?![.:/]?\d|x)"
_ADDRESS = r"\b\d+(?:\.\d+){2,}|\b(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}\b"  # or a version
_MARK = re.compile(r"([^\w\s°%℃℉*/.^'-]|[*/.^'-](?!\w)|(?<!\w)[/.^'-]|\*(?![CF]\b))")
_KEY_SO_FAR = re.compile(r"[^\W\d][^:=,;|\t]*$")
_REST_OF_KEY = re.compile(r"[^:=,;|\t]{0,40}[:=]\s*\0")
_WORD_VALUE = re.compile(r"(?:[:=]\W*[^\W\d]\w*|_)$")
_LONE_COMMA = re.compile(
    r"([:=]\s*)?(?<![\w.,(\[{])([-+]?\d++,\d++)(?![.,][-+]?\d|\s*[:=])( ?[°%])?"
)
_GROUPED = re.compile(r"[:=]\s*-?\d{1,3},\d{3}\.\d++(?!,-?\d)")
_NO_DECIMAL_COMMA = re.compile(r"\d\.\d|\d,-\d|\d,\d+,\d")


class Shape(NamedTuple):
    """A line as its marks, which are punctuation and masks, and the text on each side of them."""

    marks: tuple[str, ...]
    texts: tuple[str, ...]  # one more than the marks; any may be empty


class Masked(NamedTuple):
    """Some lines as shapes and values, and the way in which they write numbers."""

    shapes: list[Shape]
    values: list[tuple[str, ...]]
    remarks: list[str]  # words at the end that like lines lack, and that are no part of the shape
    number: str  # a pattern
    time: str
    decimal: str | None  # None if a comma could mark decimals or thousands

    def hex_slots(self, shape: Shape, slots: Sequence[Sequence[str]]) -> list[bool]:
        """Which of a statement's values are hexadecimal with no 0x: those seen with a letter.

        In a dump, where most are and all have one width and no key, so are those that hardly vary.
        """
        if not self.number.startswith(_HEX):
            return [False] * len(slots)
        lettered = [
            all(re.fullmatch(_HEX, text) for text in own) and not all(map(str.isdecimal, own))
            for own in slots
        ]
        dump = (
            2 * sum(lettered) >= len(slots)
            and len({len(text) for own in slots for text in own}) == 1
            and not "".join(shape.texts[2:-1]).strip()
        )
        return [
            seen or (dump and len(set(own)) < 8 and all(map(str.isdecimal, own)))
            for seen, own in zip(lettered, slots, strict=True)
        ]


def mask(lines: Sequence[str]) -> Masked:
    lines = [
        "" if len(line) > MAX_LINE or UNREADABLE.search(line) else re.sub(COMMENT, "", line).strip()
        for line in lines
    ]
    time = _ANY_TIME if _has_times(lines) else "(?!)"
    untimed = [re.sub(time, " ", line) for line in lines]
    decimal = _decimal_mark(untimed)
    number = _DECIMAL.format("." if decimal == "." else ".,", NO_VALUE, 1 if decimal else 4)
    number = f"(?:{_PADDED_SIGN})?{number}" if _has_padded_signs(untimed) else number
    bare_hex = _has_bare_hex(untimed)
    number = f"{_HEX}|{number}" if bare_hex else number
    labels = "".join(rf"\b{key}\s*[:=]\s*[\w.]+|" for key in label_keys(untimed, bare_hex))
    values = re.compile(f"({time})|{labels}{_ADDRESS}|({number})")
    found: list[list[str]] = []

    def hide(match: re.Match[str]) -> str:
        if match.lastindex:
            found[-1].append(match[0])
        return {1: TIME, 2: NUMBER, None: match[0]}[match.lastindex]

    masked = []
    for line in lines:
        found.append([])
        masked.append(values.sub(hide, line))
    _restore_names(masked, found)
    masked, remarks = split_remarks(masked, NUMBER)
    parts = {line: _MARK.split(line) for line in set(masked)}
    shapes = {line: Shape(tuple(own[1::2]), tuple(own[::2])) for line, own in parts.items()}
    seen = list(map(tuple, found))
    return Masked([shapes[line] for line in masked], seen, remarks, number, time, decimal)


def _has_padded_signs(lines: Sequence[str]) -> bool:
    """The dash of `X:-  4.29` is a sign if other lines lack it, and otherwise punctuation."""
    if not any(re.search(_PADDED_SIGN, line) for line in lines):
        return False
    dashes = defaultdict(set)
    for line in lines:
        dashes[re.sub(r"[-+\d\s]", "", line)].add(len(re.findall(_PADDED_SIGN, line)))
    return any(len(counts) > 1 for counts in dashes.values())


def _has_times(lines: Sequence[str]) -> bool:
    """12:34:56 is a time if it runs forwards, and otherwise three numbers."""
    found = (re.findall(_ANY_TIME, line) for line in lines if re.search(r"\d[-:/ )]|\.\w+\.", line))
    texts = [" ".join(own[:2]) for own in found if own]
    if any(re.search(r"[A-Za-z]{3}|^[^(]*\d{4}", text) for text in texts[len(texts) // 2 :][:1]):
        return True  # a date that can be nothing else
    if all(re.fullmatch(r"\d+:\d+", text) for text in texts[len(texts) // 2 :][:1]):
        indexed = sum(bool(re.search(r"(?i)(?<!time|..at)(?<=\w) \d+:\d", line)) for line in lines)
        if len(set(texts)) < 2 or 2 * indexed > len(texts):  # as in `Sensor 1:23`
            return False
    others = sum(bool(re.search(r"\d", re.sub(_ANY_TIME, "", line))) for line in lines)
    return 2 * others >= len(texts) > 0 and is_running(moment_seconds(texts[len(texts) // 5 :]))


def _decimal_mark(lines: Sequence[str]) -> str | None:
    """A comma between digits marks decimals, unless the lines show it to part two values."""
    commas = [line for line in lines if re.search(r"\d,\d", line)]
    if 10 * sum(bool(_GROUPED.search(line)) for line in commas) > max(9 * len(commas), 40):
        return None
    found = [(line, _LONE_COMMA.findall(line)) for line in lines if "," in line]
    rows = [
        [number for _, number, _ in own]
        for line, own in found
        if own and (own[1:] or own[0][0] or own[0][2]) and not _NO_DECIMAL_COMMA.search(line)
    ]
    if 2 * len(rows) <= sum(bool(re.search(r"\d[.,]\d", line)) for line in lines):
        return "."
    most = max(map(len, rows))
    for column in zip(*(row for row in rows if len(row) == most), strict=True):
        ends = [value.partition(",")[2] for value in column]
        # Decimals are printed to one length, or else with no 0 at the end. A cut line is no proof.
        uneven = len(ends) - max(Counter(map(len, ends)).values()) > 1 + len(ends) // 20
        if uneven and any(end[1:].endswith("0") for end in ends):
            return "."
    return decimal_mark(chain(*rows))


def _has_bare_hex(lines: Sequence[str]) -> bool:
    """Whether numbers such as 1B and 2F4 are about. The letter of 23C or 5A may be a unit."""
    found = [word.upper() for line in lines for word in re.findall(_HEX, line)]
    lettered = [word for word in found if re.fullmatch(r"(?!\d+E\d*$)\d+[A-F].*", word)]
    ends = {word.lstrip("0123456789") for word in lettered}
    if 20 * len(lettered) > len(lines) and len(ends) > 1 and ends - {*"ACF"}:
        return True
    # One key's values may show it too, if they start now with a letter and now with a digit.
    return any(
        len(own) > max(4, own.total() / 2)
        and {value[0].isdecimal() for value in own} == {True, False}
        and all(re.fullmatch(_HEX, value) for value in own)
        for own in keyed_values(lines).values()
    )


def _restore_names(masked: list[str], found: list[list[str]]) -> None:
    """Put back the digits that belong to a name, as in `A0`, `eCO2` and `Sensor 1:`."""
    doubts = {line: _doubts(line) for line in set(masked)}
    seen: defaultdict[_Place, list[str]] = defaultdict(list)
    for line, values in zip(masked, found, strict=True):
        for place, value in zip(doubts[line], values, strict=True):
            seen[place].append(value)
    named = {place for place, values in seen.items() if _is_name(place, values)}
    dashed = {
        place
        for place, values in seen.items()
        if re.fullmatch(r"[^\W\d]{2,}[^\W\dxyzXYZ]", place.word)
        and place.kind == "glued"
        and all(value.startswith("-") for value in values)
    }
    for row, (line, values) in enumerate(zip(masked, found, strict=True)):
        places = doubts[line]
        names = named.intersection(places)
        glued = {place for place in places if place.kind in ("glued", "word")}
        # In R149 G56 B61 all are values, even one that happens not to vary.
        if glued - names or (len(glued) > 1 and names.issuperset(places)):
            names -= glued
        if names or dashed.intersection(places):
            first, *pieces = re.split("([\0\1])", line)
            for slot, (place, value) in enumerate(zip(places, values, strict=True)):
                if place in names:
                    pieces[2 * slot], values[slot] = value, ""
                elif place in dashed:
                    pieces[2 * slot], values[slot] = "-" + NUMBER, value[1:]
            masked[row], found[row] = first + "".join(pieces), list(filter(None, values))


class _Place(NamedTuple):
    """Where a number stands, the same in all lines that may come from one print statement."""

    marks: int  # a hash
    slot: int
    word: str  # the one before it
    kind: str  # why it may be part of a name, if it may


def _doubts(line: str) -> list[_Place]:
    places: list[_Place] = []
    start, marks = 0, hash(tuple(_MARK.findall(line)))
    for slot, mask in enumerate(re.finditer("[\0\1]", line)):
        before, start = line[start : mask.start()], mask.end()
        if mask[0] == TIME:
            kind = "time"
        elif not re.match(r"[\w^]", before[-1:]):
            begun = _KEY_SO_FAR.search(before) or (before == " " and places[-1].kind == "glued")
            index = re.search(r"\w\[$", before) and re.match(r"\]\s+\0", line[start : start + 12])
            kind = "key" if index or (begun and _REST_OF_KEY.match(line, start)) else ""
        elif before.endswith("^") or re.match(r"[^\W\d]*\s*[:=]", line[start : start + 20]):
            kind = "glued key"
        else:
            kind = "word" if _WORD_VALUE.search(before) else "glued"
        places.append(_Place(marks, slot, ["", *re.findall(r"\w+", before)][-1], kind))
    return places


def _is_name(place: _Place, values: Sequence[str]) -> bool:
    variety = len(set(values))
    if place.kind in ("glued key", "word"):
        return variety <= max(12, len(values) // 2)
    if not place.kind:  # but the inf of <inf> is a word, and so is the C of 23 C among hexadecimals
        return variety == 1 and values[0].isalpha() and (len(values[0]) != 2 or bool(place.word))
    steps = Counter(pairwise(values)).most_common(variety)
    in_turn = sum(count for (old, new), count in steps if old != new and count > 1)
    return place.kind != "time" and (variety == 1 or in_turn >= 0.8 * (len(values) - variety) > 0)
