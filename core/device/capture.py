"""Recording labelled readings. Each take is one CSV file, which grows as its rows arrive."""

import csv
import io
import os
import shutil
import threading
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from perceptui.core.data.names import tidy, unique_names
from perceptui.core.data.reading.class_names import take_stem
from perceptui.core.data.reading.serial_log import PARTIAL
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.device.listener import Heard
from perceptui.core.device.pace import Pace, pace_of
from perceptui.core.device.stream import Reading, Stream
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, spreadsheet_safe, unused_path
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted, listing

LABEL_COLUMN = "label"
MOST_ROWS = 1_000_000
USUAL_ROWS = 100
MOTION_SECONDS = 10  # of a take of continuous motion, which has to hold several windows
_LONGEST_LABEL = 40
_ROWS_TO_TELL_FORMAT = 3  # so that a banner with a number in it cannot fill a very short take


def checked_label(text: str) -> str:
    label = tidy(text)
    if not 0 < len(label) <= _LONGEST_LABEL or not label.isprintable():
        raise PerceptuiError(f"A label is 1 to {_LONGEST_LABEL} printable characters, such as red.")
    return label


def checked_rows(rows: int) -> int:
    if not 1 <= rows <= MOST_ROWS:
        raise PerceptuiError(f"A take has 1 to {MOST_ROWS:,} rows.")
    return rows


def numbered_path(folder: Path, label: str) -> Path:
    """The first free `LABEL_N.csv` in `folder`."""
    stem = take_stem(label)
    with explaining("write", folder):
        return next(p for n in count(1) if not (p := folder / f"{stem}_{n}.csv").exists())


def labelled_csv(
    rows: Iterable[Sequence[float | str]], label: str, header: Sequence[str] = ()
) -> str:
    """CSV with `label` at the end of each row."""

    def cell(value: float | str) -> str:
        return spreadsheet_safe(value) if isinstance(value, str) else f"{value:.15g}"

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(cell, header))
    writer.writerows(map(cell, (*row, label)) for row in rows)
    return text.getvalue()


class Take:
    """One recording of one label. It reads its lines as a saved log's are read.

    No file exists until the first reading has come. Safe to use from any thread.
    """

    def __init__(self, path: Path, label: str, wanted: int, writer: Writer | None = None) -> None:
        self.path, self.label, self.wanted = path, checked_label(label), checked_rows(wanted)
        self._writer = writer or Writer()
        self.rows = 0  # on disk
        self.heard = 0  # readings, which may be more than are wanted
        self.news = ""  # as `HandsFree` has
        self.problem = ""  # why it ended early
        self.finished = threading.Event()
        self._stream: Stream | None = None
        self._times, self._clocked = array("d"), False  # of the rows
        self._lock = threading.RLock()

    def add(self, heard: Sequence[Heard], context: Stream | None = None) -> None:
        """`context` has had these lines and those before them, such as a header."""
        with self._lock:
            if self.finished.is_set() or not heard:
                return
            self._stream = self._stream or Stream(context=context, skip=len(heard))
            self._save(*self._stream.add([one.line for one in heard]))
            if self.heard >= max(self.wanted, _ROWS_TO_TELL_FORMAT):
                self._save(*self._stream.add([], relearn=True))
            if self.heard >= max(self.wanted, _ROWS_TO_TELL_FORMAT) or self._stream.moved:
                self._end("")

    def finish(self, problem: str = "") -> None:
        with self._lock:
            if self._stream and not self.finished.is_set():
                self._save(*self._stream.add([], relearn=True))
            self._end(problem if self.rows < self.wanted else "")

    @property
    def shape(self) -> str:
        """The format that the lines are read by, as users read it."""
        form = self._stream and self._stream.format
        return form.shown.replace("\n", " / ")[:200] if form else ""

    @property
    def done(self) -> int:
        """Of the `wanted` rows."""
        return self.rows

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def saved(self) -> list[Path]:
        """Its file, once that is whole."""
        return [self.path] if self.rows and self.finished.is_set() else []

    def pace(self) -> Pace | None:
        with self._lock:
            return pace_of(self._times, self._clocked)

    def left_out(self) -> list[str]:
        """Why lines were not recorded, commonest reason first."""
        with self._lock:
            if not self._stream:
                return []
            texts = self._stream.texts
            reasons = sorted(self._stream.left_out().items(), key=lambda item: -len(item[1]))
            return [
                f"{counted(len(rows), 'line')}: {reason}, as in {_quoted(texts[rows[-1]])}"
                for reason, rows in reasons[:5]
            ]

    def _end(self, problem: str) -> None:
        if not self.finished.is_set():
            unread = self._stream and self._stream.problem()
            self.problem = problem or (f"{unread[0].upper()}{unread[1:]}." if unread else "")
            if self.rows:
                self._write(lambda: _append(self.path, "", sync=True), self.rows)
            self.finished.set()

    def _save(self, afresh: bool, readings: dict[int, Reading]) -> None:
        first = 0 if afresh else self.rows
        self.heard = len(readings) + (0 if afresh else self.heard)
        form = self._stream and self._stream.format
        kept = list(readings.values())[: self.wanted - first]
        if not form or not (kept or (afresh and self.rows)) or self.finished.is_set():
            return
        self._times[first:] = array("d", (reading.time for reading in kept))
        self._clocked = bool(kept) and kept[-1].clocked
        text = take_csv(kept, [field.name for field in form.columns], self.label, headed=not first)
        write = _append if first else self._writer.write
        self._write(lambda: write(self.path, text), first + len(kept))

    def _write(self, write: Callable[[], object], rows: int) -> None:
        try:
            write()
            self.rows = rows
        except PerceptuiError as error:
            self.problem = str(error)
            self.finished.set()


def take_csv(
    readings: Iterable[Reading], names: Sequence[str], label: str, headed: bool = True
) -> str:
    """With the values and words that have these `names`, and then the time and the label."""
    # A sketch's own key called `label` gives way to ours.
    header = (*unique_names((TIME_COLUMN, LABEL_COLUMN, *names))[2:], TIME_COLUMN, LABEL_COLUMN)
    return labelled_csv((_cells(one, names) for one in readings), label, header * headed)


def _cells(reading: Reading, names: Sequence[str]) -> list[float | str]:
    cells = dict(zip(reading.keys, reading.values, strict=True)) | dict(reading.words)
    return [*(cells[name] for name in names), round(reading.time, 6)]


def _append(path: Path, text: str, sync: bool = False) -> None:
    with explaining("write", path):
        size = path.stat().st_size
        try:
            with path.open("ab") as file:
                file.write(text.encode())
                if sync and path.is_file():  # not a pipe or a terminal
                    file.flush()
                    os.fsync(file.fileno())
        except OSError:
            os.truncate(path, size)  # a full disk must not leave half a row
            raise


def _quoted(text: str) -> str:
    return repr(text.removeprefix(PARTIAL)[:40].strip())


class Recording(NamedTuple):
    """A take on disk."""

    path: Path
    label: str
    rows: int
    columns: tuple[str, ...]


class Collection:
    """A folder of takes, which opens as one data set with each take as a recording."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recordings: list[Recording] = []  # oldest first
        with explaining("read", folder):
            paths = sorted(folder.glob("*.csv"), key=lambda path: path.stat().st_mtime_ns)
        for path in paths:
            self.keep(path)

    @classmethod
    def latest(cls, root: Path) -> "Collection":
        """The collection under `root` that was last added to, or a new one."""
        with explaining("read", root):
            takes = sorted(root.glob("set*/*.csv"), key=lambda path: path.stat().st_mtime_ns)
        return cls(takes[-1].parent) if takes else cls.new(root)

    @classmethod
    def new(cls, root: Path) -> "Collection":
        return cls(next(p for n in count(1) if not any((p := root / f"set-{n}").glob("*.csv"))))

    def start(self, label: str, rows: int) -> Take:
        return Take(numbered_path(self.folder, checked_label(label)), label, rows)

    def keep(self, path: Path) -> None:
        """Count a finished take. A file that is not a take is passed over."""
        with explaining("read", path), path.open(encoding="utf-8", errors="replace") as file:
            header, first = (next(csv.reader([file.readline(1 << 16)]), []) for _ in range(2))
            if first and header[-1:] == [LABEL_COLUMN]:
                rows = 1 + sum(1 for _ in file)
                columns = tuple(name for name in header[:-1] if name != TIME_COLUMN)
                self.recordings.append(Recording(path, tidy(first[-1]), rows, columns))

    def undo(self, aside: Path | None = None) -> Recording:
        """Move the last take `aside`: by default to `undone`, beside this collection's folder."""
        if not self.recordings:
            raise PerceptuiError("There is no take to undo.")
        last = self.recordings.pop()
        aside = aside or self.folder.with_name("undone")
        with explaining("move", last.path):
            aside.mkdir(parents=True, exist_ok=True)
            shutil.move(last.path, unused_path(aside / last.path.name))
        return last

    def by_label(self) -> dict[str, list[Recording]]:
        groups: dict[str, list[Recording]] = {}
        for recording in self.recordings:
            groups.setdefault(recording.label, []).append(recording)
        return groups

    def advice(self) -> str:
        """What would make this a better data set, if anything."""
        groups = self.by_label()
        if len({recording.columns for recording in self.recordings}) > 1:
            return "These takes have different columns. Undo the odd ones, or start a new set."
        if len(groups) == 1:
            return "Record at least one more class."
        if single := [label for label, takes in groups.items() if len(takes) == 1]:
            return f"A second take of {listing(single)} would make the score more honest."
        return ""
