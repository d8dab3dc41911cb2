"""One line that a sketch printed, as numbers. Saved logs and the live monitor share this."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.names import unique_names

MAX_LINE = 20_000

# As the Arduino IDE, PlatformIO and terminal programs put it in front of each line.
_CLOCK = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d+)?"
TIMESTAMP = rf"(?:{_CLOCK} ?-?> ?|\[{_CLOCK}\] ?)"
REMARK = rf"{_CLOCK} # .*"  # what our own monitor adds to a log
_LEADING_TIME = re.compile(rf"\s*(?:{TIMESTAMP}|{_CLOCK}[\s,;]+)")
# Digits inside a key (A0, PM2.5, "Sensor 1:") a unit (m/s^2) or a hex code are not a value.
_NUMBER = re.compile(
    r"(?<![\w.^])(?<![^\W\d]-)((?>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))"
    r"(?!\.|x[0-9a-fA-F]|\]?\s*[:=])",
    re.ASCII,
)
# One comma inside a key's value, as in x=1,5. Several make a list, as in acc=1,2,3.
_KEYED_COMMA = re.compile(r"[:=]\s*([-+]?\d++,\d++)(?![.,][-+]?\d|\s*[:=])", re.ASCII)
_NO_DECIMAL_COMMA = re.compile(r"[:=]\s*[-+]?\d*(?:\.\d|,[-+]?\d+,[-+]?\d)")
_COMMENT = re.compile(r"^#|\s#")  # our sketches put the board's answer after it
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ufffd]")
_NO_VALUE = re.compile(r"\b(?:nan|inf|ovf)\b", re.IGNORECASE)
_WORD_FIELD = re.compile(
    r"""\b([^\W\d]\w*+)["']?\s*[:=]\s*["']?"""
    # At the end of a line, a label may have several words.
    r"""([^\W\d][\w-]*+(?:(?: [\w-]++){1,3}(?=["'}]*$))?)(?!["']?\s*[:=])["']?"""
)
_SEPARATOR = re.compile(r"[,;|\t]|\s{2,}")
_UNIT = re.compile(r"[°º*µμ]?\s?[^\s\d:=][^\s:=]{0,19}")
_KNOWN_UNIT = re.compile(
    r"(?:[°º*]\s?[CF]?|%\w*|[CFK]|[mkµμuchM]?(?:m|g|s|V|A|W|Pa|Hz|T)|lux|lx|ppm|dB|deg\w*|\S+/\S+)"
    r"(?=\s|$)"
)
_PUNCTUATION = " \t\"'{}<>:=-,;|/"


class Reading(NamedTuple):
    keys: tuple[str, ...]  # "" for a bare number
    values: tuple[float, ...]  # always finite
    words: tuple[tuple[str, str], ...] = ()  # ("label", "red"); a word at the end has no key

    @property
    def shape(self) -> tuple[str, ...]:
        """The same for all whole lines from one print statement."""
        return self.keys

    @property
    def names(self) -> tuple[str, ...]:
        """A column name for each value."""
        return _names(self.keys)


class Rejected(NamedTuple):
    reason: str


def parse_line(text: str, decimal_commas: bool = True) -> Reading | Rejected:
    """Without `decimal_commas`, `at=1,5` is a pair of values."""
    if len(text) > MAX_LINE:
        return Rejected(f"longer than {MAX_LINE:,} characters")
    if stamp := _LEADING_TIME.match(text):
        text = text[stamp.end() :]
    if "#" in text:
        text = _COMMENT.split(text)[0]
        if not text.strip():
            return Rejected("a comment")
    if decimal_commas and "," in text and comma_numbers(text):
        text = _KEYED_COMMA.sub(lambda match: match[0].replace(",", "."), text)
    pieces = _NUMBER.split(text.strip())
    form = _read_gaps(tuple(pieces[::2]))
    if isinstance(form, Rejected):
        return form
    values = tuple(map(float, pieces[1::2]))
    if max(values) > FLOAT32_MAX or min(values) < -FLOAT32_MAX:
        return Rejected("a number is too large")
    return Reading(form.keys, values, form.words)


def comma_numbers(text: str) -> list[str]:
    """The values that may have a decimal comma: none, in a line with a decimal point or a list."""
    start = stamp.end() if (stamp := _LEADING_TIME.match(text)) else 0
    found = _KEYED_COMMA.findall(text, start)
    return [] if not found or _NO_DECIMAL_COMMA.search(text, start) else found


@lru_cache(maxsize=256)
def _names(keys: tuple[str, ...]) -> tuple[str, ...]:
    return unique_names(keys)


@lru_cache(maxsize=256)
def _read_gaps(gaps: tuple[str, ...]) -> Reading | Rejected:
    """The keys in the text around a line's numbers. That text repeats, so this is cached."""
    text = " ".join(gaps)
    if _UNPRINTABLE.search(text):
        return Rejected("unreadable characters")
    if no_value := _NO_VALUE.search(text):
        return Rejected(f"{no_value[0]} in place of a number")
    if len(gaps) == 1:
        return Rejected("no numbers" if text else "empty line")
    words = [field for gap in gaps for field in _WORD_FIELD.findall(gap)]
    first, *between, last = (_WORD_FIELD.sub(" ", gap) for gap in gaps)
    if any(re.fullmatch(r"\s*([,;])\s*\1[\s,;]*", gap) for gap in gaps[1:-1]):
        return Rejected("a value is missing")

    keys = [_key(first)]
    keys += [_key(_without_unit(gap, keyed=bool(keys[0]))) for gap in between]
    if last.rstrip().endswith((":", "=")):
        return Rejected("cut short")
    ending = last.strip(_PUNCTUATION + "()[]")
    if (ending and not _UNIT.fullmatch(ending)) or not _plausible(keys, [first, *between]):
        return Rejected("a message, not a reading")
    return Reading(tuple(keys), (), (*words, ("", ending)) if ending else tuple(words))


def _without_unit(gap: str, keyed: bool) -> str:
    """The text between two numbers, less the first one's unit."""
    *before, after = _SEPARATOR.split(gap.rstrip(" \t:=(["))
    if before:
        return after
    if not gap[0].isspace():
        # In "5cm B: 7" the word is a unit, and in "5B:7" a key.
        return after.partition(" ")[2] or (after if gap.rstrip()[-1] in ":=" else "")
    after = after.strip()
    unit = _KNOWN_UNIT.match(after)
    # In "R 149 C 61" the C is a key; in "23.5 C 40 %" and "T: 23.5 C H: 40" it is a unit.
    if unit and unit.end() < len(after):
        return after[unit.end() :]
    return after if keyed or ":" in gap or "=" in gap else ""


def _key(text: str) -> str:
    # A heading, as in "Accel: x=", is no part of the key.
    key = re.split(r"[:=]|->", text.rstrip(_PUNCTUATION + "(["))[-1]
    return " ".join(key.lstrip(_PUNCTUATION + "([])").split())


def _plausible(keys: list[str], gaps: Iterable[str]) -> bool:
    """Whether these read as keys. With no colon or equals sign, a key is a single word."""
    return all(
        len(key) <= 40 and len(key.split()) <= (4 if ":" in gap or "=" in gap else 1)
        for key, gap in zip(keys, gaps, strict=True)
    )
