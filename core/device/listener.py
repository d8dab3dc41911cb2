"""What can be learned about a board from its lines alone, without asking it anything."""

import time
from typing import NamedTuple

from perceptui.core.device.protocol import (
    Answer,
    Identity,
    Learning,
    parse_answer,
    parse_identity,
    parse_learning,
)
from perceptui.core.device.readings import Readings
from perceptui.core.device.stream import Reading, Stream
from perceptui.core.device.transcript import Line

_NOTICE_SECONDS = 2.0  # our sketches repeat a notice every second while its cause lasts
_KEPT_LINES = 200  # to learn the format from


class Heard(NamedTuple):
    """A line that is not about the board itself, and the reading that it completes, if any."""

    line: Line
    parsed: Reading | None
    answer: Answer | None = None  # our sketches add one


class Listener:
    """Follows one connection. The link's thread feeds it, and any other may read it."""

    def __init__(self) -> None:
        self.identity: Identity | None = None
        self.stream = Stream(keep=_KEPT_LINES)
        self.readings = Readings()
        self.answered: tuple[Reading, Answer] | None = None  # the latest reading that had an answer
        self.learning: list[Learning] = []  # the error of a board that learns, the last time it did
        self.is_behind = False  # whether typed commands have taught it since its `identity`
        self._notice = "", 0.0

    def hear(self, lines: list[Line]) -> list[Heard]:
        lines = [line for line in lines if not self._is_about_board(line)]
        if not lines:
            return []
        afresh, readings = self.stream.add(lines)
        first = len(self.stream.texts) - len(lines)
        span = len(self.stream.format.patterns) - 1 if self.stream.format else 0
        # A reading of several lines is complete at its last.
        new = {min(row + span - first, len(lines) - 1): own for row, own in readings.items()}
        if afresh:
            self.readings.revise([own for row, own in new.items() if row < 0])
        elif new and min(new) < 0:  # chatter came between its lines
            new[0] = new.pop(min(new))
        return [self._heard(line, new.get(row)) for row, line in enumerate(lines)]

    @property
    def warning(self) -> str:
        """What the sketch says is wrong with its sensor, or what its readings suggest."""
        text, heard_at = self._notice
        if text and time.monotonic() - heard_at < _NOTICE_SECONDS:
            return f"{text[0].upper()}{text[1:]}."
        return self.readings.fault() if self.readings.flowing else ""

    def _heard(self, line: Line, reading: Reading | None) -> Heard:
        if not reading:
            return Heard(line, None)
        answer = (
            parse_answer(line.raw.decode(errors="replace").rstrip()) if b" # " in line.raw else None
        )
        self.readings.add(reading)
        # A fast sketch has no room on the wire for an answer with every reading.
        if answer or not (self.identity and self.identity.model):
            self.answered = answer and (reading, answer)
        return Heard(line, reading, answer)

    def _is_about_board(self, line: Line) -> bool:
        if self.identity and line.raw.startswith(b"# ") and not line.raw.startswith(b"# now "):
            if step := parse_learning(line.text):
                self.learning = [*(it for it in self.learning if it.steps < step.steps), step]
            elif not line.raw.startswith((b"# taught ", b"# learned ", b"# could not learn ")):
                self._notice = line.text[2:], time.monotonic()
            return True
        # After a reset, what was sent before it may stand in front of the first line.
        _, ready, rest = line.raw.partition(b"ready protocol=")
        if not ready and not line.raw.startswith((b"ok ", b"error ", b"# now ")):
            return False
        self.is_behind |= line.raw.startswith((b"ok teach ", b"ok learn "))
        if identity := parse_identity((ready + rest or line.raw).decode(errors="replace")):
            if self.identity and self.identity.model != identity.model:
                self.answered = None
            if line.raw.startswith(b"ok forget ") or not any(it for _, it in identity.classes):
                self.learning = []
            self.identity, self.is_behind = identity, False
        return self.identity is not None
