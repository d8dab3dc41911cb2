"""The lessons as data, the marks in their text, and which of them the user has done."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

import msgspec

from perceptui.core.errors import PerceptuiError
from perceptui.tui.keys import Key
from perceptui.tui.user_settings import save_user_setting, user_settings

_DONE = "lessons_done"
_MARKS = re.compile(
    r"\{type (?P<typed>[^}]+)\}|\{(?P<key>[^}]+)\}|\*(?P<term>[^*]+)\*|`(?P<shown>[^`]+)`"
)


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One instruction. The fields are explained at the top of lessons.toml."""

    say: str
    notice: str = ""
    open: str = ""
    given: dict[str, Any] = {}
    view: str = ""
    point: str = ""
    sets: dict[str, Any] = {}
    may_change: tuple[str, ...] = ()
    needs: dict[str, Any] = {}
    until: dict[str, Any] = {}


class Lesson(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    title: str
    tasks: tuple[Task, ...] = msgspec.field(name="task")
    learner: dict[str, str] = {}
    more: str = ""

    @property
    def number(self) -> int:
        return lessons().index(self) + 1


class Piece(NamedTuple):
    """A stretch of a lesson's text. A key is pressed `times` times; with 0, until something."""

    kind: Literal["plain", "key", "typed", "term", "shown"]
    text: str
    times: int = 1


@cache
def lessons() -> list[Lesson]:
    source = files(__package__).joinpath("lessons.toml").read_bytes()
    return msgspec.toml.decode(source, type=dict[str, list[Lesson]])["lesson"]


def pieces(text: str) -> Iterator[Piece]:
    text, at = " ".join(text.split()), 0
    for mark in _MARKS.finditer(text):
        yield Piece("plain", text[at : mark.start()])
        at = mark.end()
        if mark["key"]:
            yield from _key(*mark["key"].split())
        else:
            kind: Any = mark.lastgroup
            yield Piece(kind, mark[kind])
    yield Piece("plain", text[at:])


def _key(name: str, repeat: str = "") -> Iterator[Piece]:
    times = 0 if repeat == "until" else int(repeat or 1)
    yield Piece("key", Key[name].typed if name.isupper() else name, times)
    yield Piece("plain", {0: " until", 1: "", 2: " twice"}.get(times, f" {times} times"))


def numbered(number: int | None) -> Lesson:
    """With no number, the first that is still to do."""
    if number is None:
        done = done_lessons()
        return next((it for it in lessons() if it.name not in done), lessons()[0])
    if not 1 <= number <= len(lessons()):
        raise PerceptuiError(f"There is no lesson {number}. They go from 1 to {len(lessons())}.")
    return lessons()[number - 1]


def done_lessons() -> list[str]:
    names = user_settings().get(_DONE)
    return [it.name for it in lessons() if isinstance(names, list) and it.name in names]


def mark_done(lesson: Lesson) -> None:
    with suppress(PerceptuiError):  # a home that cannot be written must not stop a lesson
        save_user_setting(_DONE, sorted({*done_lessons(), lesson.name}))
