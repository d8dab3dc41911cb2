"""Numbers, dates and missing values, as people and spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from math import nan

import msgspec
import numpy as np

# "None" and "-" are real labels in some data, so they count as missing only among numbers.
MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})
NO_NUMBER = MISSING | {"-", "--", "–", "—", ".", "na", "n.a.", "None", "none"}
NO_NUMBER |= {"inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity", "ovf"}

_CURRENCY = "$€£¥"
_GROUPING = " '’\u00a0\u202f"
_UNIT = rf"[%‰°º{_CURRENCY}]\s?[A-Za-z]{{0,2}}|[^\W\d_]{{1,5}}(?:/[^\W\d_]{{1,3}}\^?[23]?)?"


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group}{_GROUPING}][0-9]{{3}})+|[0-9]+"
    digits = rf"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    # Accountants write a negative number in brackets, or with its sign at the end.
    return re.compile(
        rf"'?(?P<open>\()?[{_CURRENCY}]?(?:\+|(?P<minus>[-−–]))?[{_CURRENCY}]?\s?(?P<digits>{digits})"
        rf"(?(open)\)|(?P<late>-)?)\s?(?P<unit>{_UNIT})?"
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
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
    rf"|(?:\d\d?[-./ ]+{_MONTH}|{_MONTH} +\d\d?(?:st|nd|rd|th)?,?|{_MONTH})[-./ ]\d{{2,4}}(?![:\d])"
)
_ZONE = r"(?: ?[ap]m\b)?(?: ?(?:Z\b|UTC|[-+][01]\d:?[03]0))?"
_TIME = rf"\d\d?:(?:\d\d?:\d\d?(?:\.\d{{3}},\d{{3}}(?=\])|\.\d+|:\d{{3}})?|\d\d){_ZONE}"
# A date, a time or both, as a clock chip, a terminal program or a spreadsheet writes them.
MOMENT = (
    rf"(?i:(?:{_WEEKDAY},? +)?(?:(?:{_DATE})(?: \(?{_WEEKDAY}\)?)?(?:,?[ T_]{_TIME})?"
    rf"|{_MONTH} +\d\d? {_TIME}(?: 20\d\d\b)?|{_TIME}))"
)
_WHOLE_MOMENT = re.compile(
    rf"(?:\w+,? (?=\d+\W+[^\W\d]|\w+ \d))?{MOMENT}(?:,\d+)? ?(?:[-+]\d\d:?\d\d)?|\d{{4}}-\d\d"
)


def _match(text: str, decimal: str) -> re.Match[str] | None:
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    return _NUMBERS[decimal].fullmatch(text) if len(text) < 100 else None


def is_number(text: str, decimals: str = ".,") -> bool:
    return any(_match(text, decimal) for decimal in decimals)


def is_moment(text: str) -> bool:
    """Whether this is a date, a time or both."""
    return bool(_WHOLE_MOMENT.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show to be the decimal one. `1,234` alone shows nothing."""
    votes: Counter[str] = Counter()
    for cell in cells:
        marks = [mark for mark in ".," if is_number(cell, mark)]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return votes.most_common(1)[0][0] if votes else None


def parse_numbers(texts: Sequence[str], decimal: str) -> np.ndarray:
    """Each text's value, or NaN. A column has one unit: a value in another is not a number."""
    marked = (text for text in texts if "," in text or "." in text)
    decimal = decimal_mark(islice(marked, 1000)) or decimal  # the column's own evidence comes first
    other = "," if decimal == "." else "."
    values, units = [], []
    for text in texts:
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
    numbers = np.array(values, np.float64)
    if commonest := Counter(filter(None, units)).most_common(1):
        numbers[[unit not in ("", commonest[0][0]) for unit in units]] = nan
    return numbers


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
