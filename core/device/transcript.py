"""What was said on a serial port: cut into lines, kept for scrolling back, and logged to disk."""

import re
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, TextIO

from msgspec import Struct
from msgspec.structs import replace

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, unused_path

LONGEST_LINE = 16_384  # bytes; a longer one is cut, so that a line with no end cannot fill memory
SCROLLBACK_LINES = 10_000
SCROLLBACK_WIDTH = 1_024  # bytes kept of each line; the log has all of them

Direction = Literal["->", "<-", "--"]
RECEIVED: Direction = "->"
SENT: Direction = "<-"
NOTE: Direction = "--"

_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


class Line(Struct, frozen=True, gc=False):
    """Kept from the garbage collector, whose passes over a flood of lines would hold up keys."""

    time: float
    direction: Direction
    raw: bytes  # with its line ending
    whole: bool = True  # false where its start or its end may be missing

    @property
    def text(self) -> str:
        """Without the line ending. Control codes and invalid UTF-8 are spelled out, as \\x1b."""
        decoded = self.raw.rstrip(b"\r\n").decode("utf-8", "backslashreplace")
        return _CONTROLS.sub(lambda control: f"\\x{ord(control[0]):02x}", decoded)


def clock(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%H:%M:%S.%f")[:-3]


def dated_path(folder: Path, subject: str, suffix: str) -> Path:
    """A free name for a log or a report, such as `2027-01-02_142639_dev-ttyACM0.log`."""
    name = re.sub(r"\W+", "-", subject).strip("-")[:40]
    with explaining("write", folder):
        return unused_path(folder / f"{datetime.now():%Y-%m-%d_%H%M%S}_{name}{suffix}")


# CR CR LF is one ending: a console has added its own CR.
_LINE = re.compile(rb"[^\r\n]*+(?:\r{0,2}\n|\r\r\Z|\r)|[^\r\n]+")


class LineSplitter:
    """Cuts one connection's bytes into lines that end in LF, CR LF or CR."""

    def __init__(self) -> None:
        self.unfinished = b""
        self._saw_start = False  # a port may be opened in the middle of a line

    def feed(self, chunk: bytes) -> list[Line]:
        """The lines that `chunk` completes. An empty chunk means that the port was quiet."""
        if not chunk and not self.unfinished:
            self._saw_start = True
        text = self.unfinished + chunk
        pieces = (
            _LINE.findall(text) if chunk and b"\r\r" in text else text.splitlines(keepends=True)
        )
        # A final CR waits for its LF, until the port goes quiet.
        endings = (b"\n",) if chunk else (b"\n", b"\r")
        waits = pieces and not pieces[-1].endswith(endings) and len(pieces[-1]) <= LONGEST_LINE
        self.unfinished = pieces.pop() if waits else b""
        now, lines = time.time(), []
        for piece in pieces:
            ended = piece.endswith((b"\n", b"\r"))
            lines.append(Line(now, RECEIVED, piece, whole=self._saw_start and ended))
            self._saw_start = ended
        return lines

    def finish(self) -> list[Line]:
        """What is left when the connection ends."""
        lines = self.feed(b"")
        if self.unfinished:
            lines.append(Line(time.time(), RECEIVED, self.unfinished, whole=False))
            self.unfinished = b""
        return lines


class Transcript:
    """The latest lines in memory, and every line in a log file. Safe to use from any thread."""

    def __init__(self) -> None:
        self.log: Path | None = None
        self.problem = ""  # why logging stopped
        self.count = 0
        self._lines: deque[Line] = deque(maxlen=SCROLLBACK_LINES)
        self._file: TextIO | None = None
        self._lock = threading.Lock()

    def log_to(self, path: Path) -> None:
        """The file is made when there is a first line to write."""
        self.close()
        self.log, self.problem = path, ""

    def add(self, lines: list[Line]) -> None:
        """Take lines that came, or went, at one moment."""
        with self._lock:
            # The log comes first, so that a line that can be seen has been logged.
            if self.log and not self.problem:
                try:
                    self._write(self.log, lines)
                except PerceptuiError as error:
                    self.problem = f"{error} The monitor goes on without a log."
            self._lines.extend(
                replace(line, raw=line.raw[:SCROLLBACK_WIDTH])
                if len(line.raw) > SCROLLBACK_WIDTH
                else line
                for line in lines
            )
            self.count += len(lines)

    def note(self, text: str) -> None:
        self.add([Line(time.time(), NOTE, text.encode(errors="replace"))])

    def latest(self) -> list[Line]:
        return list(self._lines)

    def close(self) -> None:
        with self._lock:
            if self._file:
                with suppress(OSError):  # only a write that was already reported can fail here
                    self._file.close()
                self._file = None

    def _write(self, log: Path, lines: list[Line]) -> None:
        with explaining("write", log):
            if not self._file:
                log.parent.mkdir(parents=True, exist_ok=True)
                self._file = log.open("a", encoding="utf-8")
            stamp = clock(lines[0].time)
            self._file.write("".join(f"{stamp} {_mark(line)} {line.text}\n" for line in lines))
            self._file.flush()


def _mark(line: Line) -> str:
    """The Arduino IDE's arrow, or a comment: a log then opens as data, with nothing else in it."""
    if line.direction == RECEIVED:
        return "->" if line.whole else "# first or cut line:"
    return "# sent:" if line.direction == SENT else "#"
