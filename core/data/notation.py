"""Numbers, dates and missing values, as people and spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice
from math import nan
from typing import NamedTuple

import msgspec
import numpy as np

from perceptui.core.data.units import MULTIPLES, common_unit, convert, find_unit

# "None" and "-" are real labels in some data, so they count as missing only among numbers.
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})
NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "na", "n.a.", "None", "none"}
NO_NUMBER |= {"inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity", "ovf"}

_CURRENCY = "$€£¥"
_GROUPING = " '’\u00a0\u202f"
_UNIT = (
    rf"%\s?[^\W\d_]{{0,12}}|[‰°º*℃℉{_CURRENCY}]\s?[A-Za-z]{{0,2}}"
    r"|[^\W\d_]{1,10}(?:/[^\W\d_]{1,3}\^?[23]?)?"
)
_OTHER_BASE = re.compile(r"[-+]?0(?:[xX][0-9a-fA-F]{1,16}|b[01]{1,64})")


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group}{_GROUPING}][0-9]{{3}})+|[0-9]+"
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    # Accountants write a negative number in brackets, or with its sign at the end.
    return re.compile(
        rf"'?(?P<open>\()?(?:[{_CURRENCY}]\s*+)?(?:\+|(?P<minus>[-−–]))?[{_CURRENCY}]?\s*"
        rf"(?P<digits>{digits})(?(open)\)|(?P<late>-)?)\s?(?P<unit>{_UNIT})?"
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
# Most numbers are written in one of these ways, which need none of the above.
_DIGITS = re.compile(r"-?[0-9]{1,30}(?P<fraction>\.[0-9]{1,30})?")
_EITHER = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")  # 1.234 might be a thousand
_PLAIN = re.compile(rf"(?!{_EITHER.pattern}$)-?[0-9]{{1,30}}\.[0-9]{{1,30}}")
_TO_PYTHON = {
    ".": str.maketrans("", "", "," + _GROUPING),
    ",": str.maketrans(",", ".", "." + _GROUPING),
}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋", "0123456789.,-+")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d\d?/\d\d?/\d"
    rf"|(?:\d\d?[-./ ]+{_MONTH}|{_MONTH}[-/ ]+\d\d?(?:st|nd|rd|th)?,?|{_MONTH})"
    r"[-./ ]\d{2,4}(?![:\d])"
)
_ZONE = r"(?: ?[ap]m\b)?(?: ?(?:Z\b|UTC|[-+][01]\d:?[03]0))?"
_TIME = (
    rf"\d\d?:(?:\d\d?:\d\d?(?:\.\d{{3}},\d{{3}}(?=\])|\.\d+|:\d{{3}}|,\d{{3}}(?= \D))?|\d\d){_ZONE}"
)
# A date, a time or both, as a clock chip, a terminal program or a spreadsheet writes them.
MOMENT = (
    rf"(?i:(?:{_WEEKDAY},? +)?(?:{_MONTH} +\d\d? {_TIME}(?: 20\d\d\b)?"
    rf"|(?:{_DATE})(?: \(?{_WEEKDAY}\)?)?(?:,?[ T_]{_TIME})?|{_TIME}))"
)
_WHOLE_MOMENT = re.compile(
    rf"(?:\w+,? (?=\d+\W+[^\W\d]|\w+ \d))?{MOMENT}(?:,\d+)? ?(?:[-+]\d\d:?\d\d)?|\d{{4}}-\d\d"
)


def _match(text: str, decimal: str) -> re.Match[str] | None:
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    if text[1:2] in "0xXb" and _OTHER_BASE.fullmatch(text):
        text = str(int(text, 0))
    match = _NUMBERS[decimal].fullmatch(text) if len(text) < 100 else None
    # A short word after a number passes for a unit, and a longer one only if we know it.
    if match and (unit := match["unit"]) and re.match(r"\w{6}|\*", unit) and not find_unit(unit):
        return None
    return match


def is_number(text: str, decimals: str = ".,") -> bool:
    if (plain := _DIGITS.fullmatch(text)) and ("." in decimals or not plain["fraction"]):
        return True
    return any(_match(text, decimal) for decimal in decimals)


def is_moment(text: str) -> bool:
    """Whether this is a date, a time or both."""
    return bool(_WHOLE_MOMENT.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show to be the decimal one. `1,234` alone shows nothing."""
    votes: Counter[str] = Counter()
    for cell in filterfalse(_EITHER.fullmatch, cells):
        marks = "." if _PLAIN.fullmatch(cell) else [it for it in ".," if is_number(cell, it)]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return votes.most_common(1)[0][0] if votes else None


def parse_numbers(texts: Sequence[str], decimal: str) -> np.ndarray:
    """Each text's value, or NaN."""
    return parse_amounts(texts, decimal).values


class Amounts(NamedTuple):
    """A column's numbers, all in one unit. A value that does not convert to that is NaN."""

    values: np.ndarray
    unit: str
    converted: tuple[str, ...] = ()  # the other units that it was written in
    clashing: tuple[str, ...] = ()  # if it has known units that do not convert, all of them


def parse_amounts(texts: Sequence[str], decimal: str) -> Amounts:
    marked = (text for text in texts if "," in text or "." in text)
    decimal = decimal_mark(islice(marked, 1000)) or decimal  # the column's own evidence comes first
    other = "," if decimal == "." else "."
    values, units = [], []
    for text in texts:
        if _PLAIN.fullmatch(text) or (decimal == "." and _EITHER.fullmatch(text)):
            values.append(float(text))
            units.append("")
            continue
        # A hand-typed 1.5 among decimal commas can mean only one thing.
        for mark in (decimal, other):
            if match := _match(text, mark):
                value = float(match["digits"].translate(_TO_PYTHON[mark]))
                values.append(-value if match["minus"] or match["open"] or match["late"] else value)
                units.append(match["unit"] or "")
                break
        else:
            values.append(nan)
            units.append("")
    return _in_one_unit(values, units)


def _in_one_unit(values: list[float], units: list[str]) -> Amounts:
    counts = Counter(units)
    bare = any(not unit and value == value for value, unit in zip(values, units, strict=True))
    # On its own, 4.7K is a temperature; but beside 470 or 1M it is a resistance.
    kilo = (bare or counts.keys() & MULTIPLES) and all(
        value < 1000 for value, unit in zip(values, units, strict=True) if unit == "K"
    )
    multiples = MULTIPLES | {"K": 1e3} if kilo else MULTIPLES
    names = [unit for unit, _ in counts.most_common() if unit and unit not in multiples]
    known = [unit for unit in names if find_unit(unit)]
    if len(names) > len(known) or "F" in names:  # the M of 12M beside 12F is no million
        multiples = {}
        names = [unit for unit, _ in counts.most_common() if unit]
    # Among the codes 1C, 2D and 3F, none is a temperature.
    measured = known if 10 * sum(counts[n] for n in names if n not in known) <= len(units) else []
    target = common_unit(measured)
    unit = target or "".join(names[:1])
    kept = {*measured} if target else {unit}
    converted = tuple(name for name in measured if target and find_unit(name) != find_unit(unit))
    if not converted:
        kept.add("")  # a bare number is in the column's unit, where it has only one
    for row, own in enumerate(units if len(counts) > 1 or counts.keys() & multiples else ()):
        if own in multiples:
            values[row] = float(f"{values[row] * multiples[own]:.15g}")
        elif own != unit:
            values[row] = convert(values[row], own, unit) if own in kept else nan
    clashing = tuple(sorted(measured)) if measured[1:] and not target else ()
    return Amounts(np.array(values, np.float64), unit, converted, clashing)


def format_numbers(values: np.ndarray) -> list[str]:
    """The shortest text that reads back as each value: 3, not 3.0, and "" for NaN."""
    return _shortest(values)[1:-1].split(",") if len(values) else []


def format_rows(values: np.ndarray, separator: str, end: str) -> list[str]:
    """A line of text for each row of numbers."""
    if values.shape[1] == 1:  # spares a list for each row
        text = _shortest(values[:, 0])[1:-1].replace(",", "|")
    else:
        text = _shortest(values)[2:-2].replace("],[", "|").replace(",", separator)
    return (text.replace("|", end + "|") + end).split("|")


def _shortest(values: np.ndarray) -> str:
    # A JSON encoder prints floats ten times faster than `repr` does.
    text = msgspec.json.encode(values.tolist()).decode()
    return text.replace(".0,", ",").replace(".0]", "]").replace("null", "")
