"""Checks on what a reader made of some lines, so that a misread is left out or refused."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from perceptui.core.data.reading.serial_log import kind_of
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError

_FEWEST_PEERS, _MOST_PEERS = 15, 500  # lines to compare a first or a last line with
_END_BYTES = 20_000
_FIRST = re.compile(r"^-?([\d.]+)(?=[,;|\s])")
_LAST = re.compile(r"(?<![\w.])([\d.]+)$")
_BARE = re.compile(rb"[-. \t]*\d[-\d. \t]*")
_PADDED_SIGN = re.compile(rb"(?<!\S)-( +)(?=\d)")
_ZEROED = str.maketrans("123456789", "0" * 9)


def without_cut_ends(content: bytes) -> tuple[bytes, list[str]]:
    """The text less a first line that lost its start and a last that lost its end, and notes."""
    notes = []
    lines = content[-_END_BYTES:].decode(errors="replace").split("\n")[:0:-1]
    forms = [value.translate(_ZEROED) for value in _like_values(lines, _LAST)]
    if forms and all(len(form) > len(forms[0]) for form in forms[1:]):
        content = content[: content.rindex(b"\n") + 1]
        number = content.count(b"\n") + 1
        notes.append(f"Left out 1 line (cut short, with no line end): line {number}.")
    values = _like_values(content[:_END_BYTES].decode(errors="replace").split("\n")[:-1], _FIRST)
    forms = [value.translate(_ZEROED) for value in values]
    if forms and all(form[1:].endswith(forms[0]) for form in forms[1:]):
        # A clock or a signal that starts from 0 is short too, but makes no jump.
        steps = np.abs(np.diff([float(own) for own in values if re.fullmatch(r"\d*\.?\d+", own)]))
        if len(steps) and steps[0] > 2 * np.median(steps):
            content = content[content.index(b"\n") :]
            notes.insert(0, "Left out 1 line (its start seems to be cut off): line 1.")
    return content, notes


def with_signs_joined(content: bytes) -> bytes:
    """`-  4.29` as one number, if that makes all the lines of bare numbers equally wide."""
    lines = [line for line in content[:_END_BYTES].split(b"\n")[:-1] if _BARE.fullmatch(line)]
    before, after = (
        {len(line.split()) for line in own} for own in (lines, map(_joined_signs, lines))
    )
    return _joined_signs(content) if len(before) > len(after) == 1 else content


def _joined_signs(text: bytes) -> bytes:
    return _PADDED_SIGN.sub(rb"\1-", text)


def _like_values(lines: Sequence[str], pattern: re.Pattern[str]) -> list[str]:
    """A value from the first line and from each like it, if they are enough to judge by."""
    if not lines or not pattern.search(lines[0]):
        return []
    kind = kind_of(lines[0]).replace(".", "")
    alike = (line for line in lines[:_MOST_PEERS] if kind_of(line).replace(".", "") == kind)
    values = [found[1] for line in alike if (found := pattern.search(line))]
    return values if len(values) > _FEWEST_PEERS else []


def require_one_kind(table: Table, path: Path) -> None:
    """Refuse rows with no header whose first word tells two messages apart, and not two classes."""
    if table.has_header or not table.columns or table.columns[table.names[0]].numeric:
        return
    if not table.number_columns():  # a sketch's messages carry numbers
        return
    if problem := mixed_messages(list(table.columns[table.names[0]].texts(slice(2000)))):
        raise PerceptuiError(f"In {path}, {problem}. If the words are classes, add a header line.")


def mixed_messages(tags: Sequence[str]) -> str:
    """What is wrong, if some lines' first word comes singly and by a timer: BAT among XYZ."""
    places = defaultdict(list)
    for place, tag in enumerate(tags):
        places[tag].append(place)
    usual = max(places, key=lambda tag: len(places[tag]), default="")
    for tag, own in places.items():
        if len(own) > 3 and 2 * len(own) <= len(places[usual]) + 1:
            steps = np.diff(own)
            step = np.median(steps)
            if steps.min() > 1 and np.mean(abs(steps - step) <= step / 10) >= 0.75:
                return (
                    f"most lines start with {usual}, but one in every {step:.0f} with {tag}. "
                    "They seem to hold different things, so keep one kind"
                )
    return ""
