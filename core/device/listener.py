"""What can be learned about a board from its lines alone, without asking it anything."""

import time
from typing import NamedTuple

from perceptui.core.data.reading.serial_line import Reading, Rejected, parse_line
from perceptui.core.device.protocol import Answer, Identity, parse_answer, parse_identity
from perceptui.core.device.readings import Readings
from perceptui.core.device.transcript import Line

_NOTICE_SECONDS = 2.0  # our sketches repeat a notice every second while its cause lasts


class Heard(NamedTuple):
    """A line that was meant as a reading."""

    raw: bytes
    parsed: Reading | Rejected
    answer: Answer | None = None  # our sketches add one


class Listener:
    """Follows one connection. The link's thread feeds it, and any other may read it."""

    def __init__(self) -> None:
        self.identity: Identity | None = None
        self.readings = Readings()
        self.answered: tuple[Reading, Answer] | None = None  # the latest reading that had an answer
        self._notice = "", 0.0

    def hear(self, lines: list[Line]) -> list[Heard]:
        return [self._read(line) for line in lines if not self._is_about_board(line)]

    @property
    def warning(self) -> str:
        """What the sketch says is wrong with its sensor, or what its readings suggest."""
        text, heard_at = self._notice
        if text and time.monotonic() - heard_at < _NOTICE_SECONDS:
            return f"{text[0].upper()}{text[1:]}."
        return self.readings.fault() if self.readings.flowing else ""

    def _read(self, line: Line) -> Heard:
        if not line.whole:
            return Heard(line.raw, Rejected("perhaps only part of a line"))
        text = line.raw.decode(errors="replace").rstrip("\r\n")
        parsed = parse_line(text)
        if isinstance(parsed, Rejected):
            return Heard(line.raw, parsed)
        answer = parse_answer(text) if " # " in text else None
        self.readings.add(parsed)
        # A fast sketch has no room on the wire for an answer with every reading.
        if answer or not (self.identity and self.identity.model):
            self.answered = answer and (parsed, answer)
        return Heard(line.raw, parsed, answer)

    def _is_about_board(self, line: Line) -> bool:
        if self.identity and line.raw.startswith(b"# "):
            self._notice = line.text[2:], time.monotonic()
            return True
        # After a reset, what was sent before it may stand in front of the first line.
        _, ready, rest = line.raw.partition(b"ready protocol=")
        if not ready and not line.raw.startswith((b"ok ", b"error ")):
            return False
        if identity := parse_identity((ready + rest or line.raw).decode(errors="replace")):
            if self.identity and self.identity.model != identity.model:
                self.answered = None
            self.identity = identity
        return self.identity is not None
