"""The print statements behind some lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from perceptui.core.data.names import CLASS_WORDS
from perceptui.core.data.reading.shapes import NUMBER, TIME, Shape
from perceptui.core.data.units import common_unit, find_unit

SEPARATORS = (",", ";", "|")
# What a board says as it starts, perhaps straight after a line that the restart cut.
RESTART = re.compile(r"(?i:boot|start|reset|ready|init|setup)|rst[: ]|ets \w{3} |[\ufffd\0]")
_ANY = "*"
_STATES = CLASS_WORDS | {"state", "status", "mode"}


def find_statements(shapes: Sequence[Shape]) -> list[int]:
    """A number for each line, the same for lines that differ only in a word that varies.

    `red: 1` and `blue: 2` are one statement if each comes in runs, and two if they take turns.
    """
    words = {shape: [" ".join(text.split()) for text in shape.texts] for shape in set(shapes)}
    alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, shape in enumerate(shapes):
        alike[shape.marks].append(row)
    keys: list[tuple] = [()] * len(shapes)
    for marks, rows in alike.items():
        lines = [words[shapes[row]] for row in rows]
        spoilt = _spoilt([shapes[row] for row in rows], lines)
        fixed = [list(line) for line in lines]
        varied = [at for at, texts in enumerate(zip(*lines, strict=True)) if len(set(texts)) > 1]
        for at in varied:
            for row, own, cut in zip(rows, fixed, spoilt, strict=True):
                if not cut and (rest := after_word_value(shapes[row], at)) is not None:
                    own[at] = f"{_ANY} {rest}"
        for at in reversed(varied):
            _merge(marks, at, [own for own, cut in zip(fixed, spoilt, strict=True) if not cut])
        for row, own in zip(rows, fixed, strict=True):
            keys[row] = (marks, *own)
    numbers: dict[tuple, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def mark_beside(shape: Shape, at: int, step: int) -> str:
    """The mark before (-1) or after (1) a text, past any quote. "" at the end of the line."""
    at -= step < 0
    while 0 <= at < len(shape.marks):
        if shape.marks[at] not in "\"'" or shape.texts[at + (step > 0)].strip():
            return shape.marks[at]
        at += step
    return ""


def after_word_value(shape: Shape, at: int) -> str | None:
    """If a text starts with a value, as in `state=cold hum=5` and `1,red,2`, the name after it."""
    words, before, after = (
        shape.texts[at].split(),
        mark_beside(shape, at, -1),
        mark_beside(shape, at, 1),
    )
    if words and {before, after} <= {"", *SEPARATORS} and is_cells(shape):
        return ""
    if (
        not words
        or before not in (":", "=")
        or not any(map(str.strip, shape.texts[at - 2 : at] or shape.texts[:at]))
    ):
        return None
    # The tag of a logging library, as in `I (120) app: Air temp: 3`, has no value.
    tag = at > 1 and shape.marks[at - 2] in ")]>" and before == ":"
    if after in ("", *SEPARATORS, *"}])>\\\"'") and not tag:
        return ""
    key = "".join(shape.texts[at - 1].split()[-1:])
    capital = key.islower() and words[0].istitle() and key not in _STATES
    tag = tag or words[-1].isdecimal() or (capital and before == ":")
    return words[-1] if after == before and words[1:] and not tag else None


@lru_cache(maxsize=64)
def is_cells(shape: Shape) -> bool:
    """Whether a line has values with one separator between them, and no other punctuation."""
    marks = set(shape.marks)
    if NUMBER not in marks or not len(marks - {NUMBER, TIME}) == len(marks & {*SEPARATORS}) <= 1:
        return False
    inner = zip(shape.marks, shape.texts, strict=False)
    return not any(text.strip() for mark, text in inner if mark == NUMBER)


def _spoilt(shapes: Sequence[Shape], lines: Sequence[list[str]]) -> list[bool]:
    """The lines that lost their start or their end, or that run on into a board's first words."""
    firsts, lasts = Counter(line[0] for line in lines), Counter(line[-1] for line in lines)
    usual_firsts, usual_lasts = firsts.most_common(20), lasts.most_common(20)

    def is_spoilt(shape: Shape, first: str, last: str) -> bool:
        if not shape.marks:
            return False
        if any(
            5 * firsts[first] <= n and re.search(rf"\w{re.escape(first)}$", text)
            for text, n in usual_firsts
            if first
        ):
            return True
        usual = [text for text, count in usual_lasts if count >= 5 * lasts[last]]
        if any(text.startswith(last) for text in usual):
            return True
        if not usual or (find_unit(last) and all(map(find_unit, usual))):
            return False
        glued = shape.marks[-1] == NUMBER and not shape.texts[-1].startswith((" ", "\t"))
        longer = len(last.split()) > max(len(text.split()) for text in usual)
        runs_on = re.search("[a-z][A-Z]", last) or (
            longer and (lasts[last] == 1 or RESTART.search(last))
        )
        return bool(glued or runs_on)

    return [is_spoilt(shape, line[0], line[-1]) for shape, line in zip(shapes, lines, strict=True)]


def _merge(marks: tuple[str, ...], at: int, lines: list[list[str]]) -> None:
    """Among lines that differ only in one text, blank that text where it is a value."""
    groups: defaultdict[tuple[str, ...], list[list[str]]] = defaultdict(list)
    for line in lines:
        groups[(*line[:at], *line[at + 1 :])].append(line)
    is_name = at == 0 or (at < len(marks) and marks[at] in (NUMBER, *":=([\"'"))
    is_name = is_name or NUMBER not in marks[:at]
    for group in groups.values():
        texts = [line[at] for line in group]
        counts = Counter(texts)
        runs = Counter(old for old, new in pairwise(texts) if old == new)
        units = {text for text in counts if marks[at - 1 : at] == (NUMBER,) and _has_unit(text)}
        merged = {text for text, count in counts.items() if count > 1 and text} | units
        in_runs = sum(runs[text] > 1 for text in merged) > 1
        if units and units == merged:
            # Units that strictly take turns, as °C and °F do, are printed by two statements.
            names, rests = zip(*(text.partition(" ")[::2] for text in units), strict=True)
            converts = len(set(rests)) == 1 and common_unit(set(names))
            if not in_runs and runs.total() <= len(texts) / (10 if converts else 2):
                continue
        elif is_name and not in_runs:
            continue
        for line in group if len(merged & set(counts)) > 1 else ():
            line[at] = _ANY if line[at] in merged else line[at]


def _has_unit(text: str) -> bool:
    return bool(text and find_unit(text.split()[0]))
