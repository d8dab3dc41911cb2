"""A line's shape: the keys that are left when its times, numbers and other values are masked."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from perceptui.core.data.notation import MOMENT, decimal_mark

MAX_LINE = 20_000
UNREADABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ufffd]")
COMMENT = re.compile(r"(?:^\s*#\s|\s#(?!\d)).*")  # our sketches put their clock and answer there
NO_VALUE = r"\b(?i:nan|inf|ovf)\b(?!>)"  # <inf> is a logger's level
HEX = r"[0-9A-Fa-f]{1,8}(?![\w.])"
TIME = (
    r"(?=\d\d?[-/.: ]|\d{4}[-/.]|\(20|[A-Za-z]{3})"  # how all start, which rules most text out soon
    r"(?!(?<=[A-Za-z][ -])(?<!ime )(?<! at )\d\d?:\d\d?(?![:\d]))"  # not `Sensor 1:23`
    rf"(?a:\(20\d\d, 1?\d(?:, [1-5]?\d){{5}}, \d+\)|{MOMENT}|\d\d?:\d)(?![.:/]?\d|x)"
)
_NUMBER = (
    r"(?:(?:- +)?[-+−]?(?:0[xX][0-9a-fA-F]+|0b[01]+|(?:[0-9]+(?:{fraction})?|\.[0-9]+)"
    r"(?:[eE][-+]?[0-9]+)?(?:[kM](?!\w))?)|-?{no_value})"
)
_FRACTIONS = {".": r"\.[0-9]+|\.(?=[\s,\]])", ",": "[.,][0-9]+", None: "(?:[.,][0-9]+)+"}
_ADDRESS = r"\d+(?:\.\d+){2,}|(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}\b"  # or a version
_PHRASE = r"[^\W\d][\w.-]*+(?: [^\W\d][\w.-]*+){0,9}+"
# What stands before a word that may be a value: a key, a checksum's star, or a cell's separator.
_BEFORE_WORD = (
    rf"""[:=]\s*["']?(?!\w++\W{{0,2}}[:=]|{_PHRASE} +[-+.]?\d++(?!\s*[:=]))|\*(?=\w\w$)"""
    rf"""|(?:^|[,;|])\s*"?(?={_PHRASE}"? *[,;|](?!.{{0,80}}[^\W\d](?:\W?[:=]| +[-+]?\d)))"""
)
_KEY = re.compile(r"(?:\w+[^\w,;|\t]*[:=]|(?<!\S)\w+(?!\t)|[,;|])?[^\w,;|]*$")
_STAMP = re.compile(r"(\w |\[\w+\] ?)?[(\[] *\d+ ?[)\]]")  # a logger's clock: I (1000), [1000]
_LONE_COMMA = re.compile(
    r"([:=]\s*)?(?<![\w.,(\[{])([-+]?\d++,\d++)(?![.,][-+]?\d|\s*[:=])( ?[°%])?"
)


class Line(NamedTuple):
    """A line cut at its values. `T: 21 C Soil Wet: 7` has the keys `T:` and `Wet:`."""

    values: tuple[str, ...]
    gaps: tuple[str, ...]  # the text before each value, and after the last
    kinds: str  # a letter for each value: t for a time, n for a number, w for a word
    keys: tuple[str, ...]  # how the text before each value ends
    stamps: int  # how many values in front are times; the gap after them is the line's title

    @property
    def title(self) -> str:
        return " ".join(self.gaps[self.stamps].split())

    @property
    def shape(self) -> tuple[str, ...]:
        """The same for lines that differ only in their title, values, units and remarks."""
        if not self.values:
            return () if re.fullmatch(r"\w[\w -]*", self.title) else (self.title,)  # a label?
        # After a key, a word and a number may be values of one column: `coin=10p`, `coin=none`.
        return tuple(
            key * (at != self.stamps) + ("n" if kind == "w" and re.search("[:=*]", key) else kind)
            for at, (key, kind) in enumerate(zip(self.keys, self.kinds, strict=True))
        )


class Mask(NamedTuple):
    """How a log writes its values, and so the regular expression that finds them."""

    decimal: str | None = "."  # None if a comma could mark decimals or thousands
    times: bool = True  # whether 12:34:56 is a time, and not three numbers
    dump: bool = False  # whether it has hexadecimal with no key and no 0x
    signed: bool = False  # whether a sign is all that parts two values: +7.28-7.99

    @property
    def number(self) -> str:
        return _NUMBER.format(fraction=_FRACTIONS[self.decimal], no_value=NO_VALUE)

    def cut(self, text: str) -> Line:
        readable = len(text) <= MAX_LINE and not UNREADABLE.search(text)
        text = COMMENT.sub("", text).strip() if readable else "?"
        for glued in (False, True):  # with no other value, the digits of X12Y34 are values
            values, gaps, kinds, end = [], [], "", 0
            for match in _pattern(self, glued).finditer(text):
                group = match.lastgroup or ""
                values.append(match[group])
                gaps.append(text[end : match.start(group)])
                kinds, end = kinds + group[0], match.end(group)
            if kinds.strip("t"):
                break
        stamps = len(kinds) - len(kinds.lstrip("t")) or int(bool(kinds and _STAMP.match(text)))
        return Line(tuple(values), (*gaps, text[end:]), kinds, tuple(map(_key, gaps)), stamps)


@lru_cache(maxsize=32)
def _pattern(mask: Mask, glued: bool) -> re.Pattern[str]:
    apart = r"(?<![\d.])" if glued else r"(?<![\w^])(?<!\w\.)(?<![^\W\d]-)"
    apart = rf"(?:{apart}|(?<=\d)(?=[-+]))" if mask.signed else apart
    return re.compile(
        rf"(?<![\w.])(?:(?P<t>{TIME if mask.times else '(?!)'})|(?P<wide>{_ADDRESS})"
        rf"|(?P<nibbles>{HEX if mask.dump else '(?!)'})(?!\s*[:=]))|{apart}(?P<n>{mask.number})"
        rf"|(?:{_BEFORE_WORD})(?!{NO_VALUE}|{TIME})(?P<w>[^\W\d]\w*)"
    )


@lru_cache(maxsize=4096)
def split_key(gap: str) -> tuple[str, str]:
    """The text between two values, as what follows the first and what announces the second."""
    key = _KEY.search(gap, max(len(gap) - 100, 0))
    rest = gap[: key.start() if key else None].rstrip()
    return rest, gap[len(rest) :]


def _key(gap: str) -> str:
    return "".join(split_key(gap)[1].split())


def find_mask(lines: Sequence[str]) -> Mask:
    lines = [re.sub(TIME, " ", COMMENT.sub("", line[:MAX_LINE])) for line in lines]
    # The letter of 23C or 5A may be a unit, but 1B beside 2D is hexadecimal.
    dumps = (line.upper() for line in lines if re.fullmatch(r"[\W0-9A-Fa-f]*", line))
    found = re.findall(r"(?<![\w.])(?!\d+E[-+\d])\d+([A-F])[0-9A-F]*\b", " ".join(dumps))
    dump = len({*found}) > 1 and not {*found} <= {*"ACF"}
    signed = sum(bool(re.search(r"(?<!\w)[-+][\d.]+\+\d", line)) for line in lines if "+" in line)
    return Mask(_decimal_mark(lines), dump=dump, signed=10 * signed > len(lines))


def _decimal_mark(lines: Sequence[str]) -> str | None:
    """A comma between digits marks decimals, unless the lines show it to part two values."""
    if not (commas := [line for line in lines if "," in line and re.search(r"\d,\d", line)]):
        return "."
    grouped = sum(bool(re.search(r"[:=]\s*-?\d{1,3},\d{3}\.\d++(?!,-?\d)", own)) for own in commas)
    if grouped > max(0.9 * len(commas), 4):
        return None
    rows = [
        [number for _, number, _ in own]
        for line in commas
        if not re.search(r"\d\.\d|\d,-\d|\d,\d+,\d", line) and (own := _LONE_COMMA.findall(line))
        if own[1:] or own[0][0] or own[0][2]  # several on a line, or with a key or a unit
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


@lru_cache(maxsize=256)
def in_keys(gaps: tuple[str, ...], kinds: str) -> frozenset[int]:
    """The numbers that stand within a key, and may be part of it: `Sensor 1:`, `ch[3]`."""
    marks = ["w" if kind == "w" else "\0" for kind in kinds]
    masked = "".join(chain(*zip(gaps, [*marks, ""], strict=True)))
    numbers = [slot for slot, mark in enumerate(marks) if mark != "w"]
    keys = re.finditer(r"[^\W\d][^:=,;|\t]{0,60}[:=](?=\s*\0)|\w\[\0\]", masked)
    spans = ((masked.count("\0", 0, key.start()), masked.count("\0", 0, key.end())) for key in keys)
    return frozenset(chain(*(numbers[first:end] for first, end in spans)))
