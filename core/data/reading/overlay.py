"""Lays one statement's lines over one another: what stays is text, and what varies is a column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, takewhile
from statistics import mode
from typing import NamedTuple, TypeVar

from perceptui.core.data.names import CLASS_WORDS
from perceptui.core.data.reading.bases import binary_doubt, hexadecimal_doubt
from perceptui.core.data.reading.shapes import HEX, TIME, Line, Mask, in_keys, split_key
from perceptui.core.data.units import common_unit, find_unit

_T = TypeVar("_T")
_Tokens = tuple[str, ...]
_MOST_LABELS = 12
_MOST_WORDS = 60  # of a column that is matched by its words; one with more takes any
_TOKEN = re.compile(r"\s*(?:\w(?:[\w./-]*\w)?|\S)")
_UNIT = re.compile(r"\s*(\*?[\w%°℃℉/^]*)")
_AFTER_VALUE = re.compile(r"[^\w.+-]")
_CLOSED = r"""\s*(?:[,;|\t"'\\*)\]}>]|$)"""  # what comes after a value, and not within a name
_DIGITS = re.compile(r"^[-+]?(0x\w+|[\d.]+([eE][-+]?\d+|[kM]$)?|(?i:nan|ovf|inf)$)")
_CHECKSUM_KEY = re.compile(r"(?i:\b(?:crc\d*|ch?e?c?ksum)\W*|\*)$")
_LABEL_KEY = re.compile(rf"(?i:{'|'.join(CLASS_WORDS)}|state|status|mode)\W*$")


class Part(NamedTuple):
    """A stretch of a line: text that stays the same, or a column and the values seen in it."""

    pattern: str
    text: str = ""
    kind: str = ""  # of a column; see `Field`
    values: Sequence[str] = ()
    units: tuple[str, ...] = ()
    doubt: str = ""  # why it could be read in two ways, if it could


def overlay(lines: Sequence[Line], mask: Mask) -> Iterator[Part]:
    """Goes value by value, each with the text up to the next key. The first text has no value."""
    gaps, model = Counter(line.gaps for line in lines).most_common(1)[0][0], lines[0]
    for at, gap in enumerate(gaps):
        inner = at < len(model.values)
        keyed = inner and at != model.stamps  # a title is laid over the others whole
        key = split_key(gap)[1] if keyed else ""
        rests = [split_key(line.gaps[at])[0] if keyed else line.gaps[at] for line in lines]
        values = [line.values[at - 1] if at else "" for line in lines]
        cells, following = list(map(str.__add__, values, rests)), key + "#" * inner
        if at and model.kinds[at - 1] == "t":
            yield Part(f"({TIME})", "", "time", values)
            yield from _words(rests, following)
        elif not at or (at - 1 in in_keys(gaps, model.kinds) and len({*values}) == 1):
            yield from _words(cells, following)
        else:
            yield from _cell(cells, gaps[at - 1], following, mask)
        yield fixed(key)
        if at and inner and gap.isspace():
            yield Part(r"(?<=\s)")  # or 12 would match as 1 and 2


def fixed(text: str) -> Part:
    # A sketch may pad its numbers, so spaces are never counted.
    return Part("".join(rf"\s*+{re.escape(word)}" for word in text.split()) + r"\s*+", text)


def _cell(cells: list[str], before: str, following: str, mask: Mask) -> Iterator[Part]:
    """A value, as hexadecimal, a word or a number; and then whatever follows it."""
    starts = [_AFTER_VALUE.split(cell, 1)[0] for cell in cells]
    code = _hexadecimal(starts, before, mask.dump)
    pattern = HEX if code else rf"(?!\d+E\d)(?>{mask.number})"
    numbers = list(filter(None, map(re.compile(rf"{pattern}(?!\.\d)").match, cells)))
    if not code and (2 * len(numbers) < len(cells) or _are_labels(starts, before)):
        yield from _words(cells, following, before)
        return
    values, rests = [own[0] for own in numbers], [own.string[own.end() :] for own in numbers]
    # In `X:- 5` and `Temp-25` the dash is punctuation, unless some lines lack it.
    dash = "-" if re.search(r"[^\W\d]{2}[^\W\dxyzXYZ]$", before) else "- "
    if all(value.startswith(dash) for value in values):
        yield fixed(dash)
        values = [value[1:].strip() for value in values]
    if units := _varying_units([own[1] for rest in rests if (own := _UNIT.match(rest))]):
        yield Part(rf"({pattern}\s*{_one_of(units)})", "", "quantity", values, units)
        rests = [_UNIT.sub("", rest, count=1) for rest in rests]
    else:
        yield code or Part(f"({pattern})", "", "number", values, doubt=binary_doubt(values))
    # Letters that run on from a number, and are not its usual unit, are a board's first words.
    letters = {rest: re.split(r"\W", rest)[0] for rest in {*rests}}
    unit = mode(map(letters.get, rests))
    rests = [rest for rest in rests if letters[rest] in ("", unit)]
    # The last cell of a row is a column even if it never varies, as in a take of one class.
    mark = re.fullmatch(r'"?[,;|\t] *"?| ', before) and rests[0].startswith(before) and before
    if mark and not following and len({*rests}) == 1 and not find_unit(rests[0]):
        yield fixed(mark)
        yield from _words([rests[0].removeprefix(mark)], following, mark)
    else:
        yield from _words(rests, following)


def _hexadecimal(starts: list[str], before: str, dump: bool) -> Part | None:
    """A column with no 0x, if its letters show it. Only a checksum, never learnt from, is read."""
    codes = list(filter(re.compile(HEX).fullmatch, starts))
    lettered = list(filterfalse(re.compile(r"\d+|0b[01]+|\d+e\d+").fullmatch, codes))
    if not lettered or len(codes) < 0.8 * len(starts):
        return None
    if _CHECKSUM_KEY.search(before):
        return Part(f"({HEX})", "", "checksum", codes)
    ending, count = Counter(own.lstrip("0123456789") for own in codes).most_common(1)[0]
    values = [int(own, 16) for own in codes]
    labels = lettered == codes and len({*codes}) <= _MOST_LABELS and max(values) - min(values) > 15
    # 10c and 1e are labels, and the C of 23C is a unit.
    unit = ending and count > 0.8 * len(codes) and len(codes) - len(lettered) < 2 + count // 50
    if not dump and (labels or unit):
        return None
    if 20 * len(lettered) < len(codes) or not any(own[0].isdecimal() for own in codes):
        return None  # a few lettered lines are left out, and `refusal` judges them
    return Part(f"({HEX})", "", "hex", codes, doubt=hexadecimal_doubt(lettered[0]))


def _are_labels(starts: list[str], before: str) -> bool:
    """As 10p, 20p and none are. A number's unit stays the same, or is one that we know."""
    if len({*starts}) > _MOST_LABELS:
        return False
    if not any(endings := {_DIGITS.sub("", own) for own in _usual(Counter(starts))}):
        return False
    unknown = [own for own in endings if not find_unit(own)]
    return bool(_LABEL_KEY.search(before)) or ("" not in endings and len(unknown) > 1)


def _varying_units(units: list[str]) -> tuple[str, ...]:
    """A rare one counts if it converts, and is not what is left of a cut one."""
    usual = _usual(Counter(units))
    rare = (it for it in {*units} if not usual[0].startswith(it) and common_unit({it, usual[0]}))
    found = {*usual, *rare}
    return tuple(sorted(found)) if len(found) > 1 and all(map(find_unit, found - {""})) else ()


def _words(texts: list[str], following: str, key: str | None = None) -> Iterator[Part]:
    """The words in which texts differ, between what they share.

    After a `key` they start with a value, which is a column even if it never varies: `state=cold`.
    """
    tokens = {text: tuple(_TOKEN.findall(re.sub(" +", " ", text))) for text in {*texts}}
    counts = Counter(map(tokens.__getitem__, texts))
    usual = _usual(counts)
    head, tail = _frame(usual, following, key)
    if len(head) == len(usual[0]) and not usual[1:]:
        yield fixed(mode(texts))
        return

    def middle(own: _Tokens) -> str:
        return "".join(own[len(head) : len(own) - len(tail)]).strip(" \t,;|-")

    words = {middle(own) for own in usual}
    for own in counts:  # a rare word counts too, unless it may be cut or have run into another
        framed = own[: len(head)] + own[len(own) - len(tail) :] == head + tail
        cut = not tail and not following and any(it.startswith(middle(own)) for it in words)
        if framed and not cut and re.fullmatch(r"(?!.*[a-z][A-Z])\w[\w ./!-]*", middle(own)):
            words.add(middle(own))
    yield fixed("".join(head))
    yield Part(r"[\s,;|-]*", " " * (key is None))
    if any(words):
        pattern = _one_of(words - {""}) if len(words) <= _MOST_WORDS else r"[^\W\d][\w ./'-]{0,60}?"
        buried = key is None and sum(bool(re.search(r"\d", own)) for own in words) > _MOST_LABELS
        doubt = f"the digits of {max(words)} may be a value. Print a space before each value"
        kind, end = ("remark", "?") if "" in words else ("word", "")
        yield Part(rf"((?<!\w){pattern}){end}", "", kind, sorted(words), doubt=doubt * buried)
        yield Part(r"[\s,;|]*?", " " * "".join(tail)[:1].isalpha())
    yield fixed("".join(tail) + " " * texts[0][-1:].isspace())


def _frame(usual: list[_Tokens], following: str, key: str | None) -> tuple[_Tokens, _Tokens]:
    """The tokens that stay the same, before and after a word."""
    if not usual[1:]:
        text = "".join(usual[0])
        word = re.match(rf"\w[\w .-]*?(?={_CLOSED})", text + following)
        if key and not word and (_LABEL_KEY.search(key) or key.rstrip().endswith("=")):
            word = re.match(r"\w[\w .-]*", text)
        if key is None or not word:
            return usual[0], ()
        return (), tuple(_TOKEN.findall(text[word.end() :]))
    head = _shared(usual) if key is None else ()
    # A cell is all one value: so is the `dark` of `1,dark red` and `1,dark blue`.
    while re.search(r"""[,;|"\t][\w ]*\w$""", "".join(head)):
        head = head[:-1]
    # So is the `red` of `dark red` and `light red`, unless a name runs on from it.
    first = len(head) + (key is not None)  # a key's value is never empty
    tail = _shared([own[first:][::-1] for own in usual])[::-1]
    while tail and re.match(rf"\t?[\w .-]*\w{_CLOSED}", "".join(tail) + following):
        tail = tail[1:]
    return head, tail


def _usual(counts: Counter[_T]) -> list[_T]:
    """Commonest first, less what is rare enough to come from a cut or garbled line."""
    most = max(counts.values())
    return [own for own, count in counts.most_common() if count > 2 or 4 * count > most]


def _shared(variants: Sequence[_Tokens]) -> _Tokens:
    """The tokens that they all start with."""
    columns = takewhile(lambda own: len({*map(str.strip, own)}) == 1, zip(*variants, strict=False))
    return tuple(own[0] for own in columns)


def _one_of(texts: Iterable[str]) -> str:
    spaced = (r"\s+".join(map(re.escape, text.split())) for text in sorted(texts))
    return f"(?:{'|'.join(sorted(spaced, key=len, reverse=True))})"
