"""Recording labelled readings. Each take is one CSV file, which grows as its rows arrive."""

import csv
import io
import os
import re
import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from perceptui.core.data.names import tidy, unique_names
from perceptui.core.data.reading.serial_line import Rejected
from perceptui.core.device.listener import Heard
from perceptui.core.device.readings import Shape, commonest
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, spreadsheet_safe, unused_path
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted

LABEL_COLUMN = "label"
MOST_ROWS = 1_000_000
_LONGEST_LABEL = 40
_ROWS_TO_TELL_SHAPE = 3  # so that a banner with a number in it cannot fill a very short take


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
    stem = re.sub(r"[^\w-]+", "-", label).strip("-") or "take"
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
    """One recording of one label. It keeps the commonest shape of line, and counts the rest.

    No file exists until the first reading has come. Safe to use from any thread.
    """

    def __init__(self, path: Path, label: str, wanted: int, writer: Writer | None = None) -> None:
        self.path, self.label, self.wanted = path, checked_label(label), checked_rows(wanted)
        self._writer = writer or Writer()
        self.rows = 0  # on disk
        self.problem = ""  # why it ended early
        self.finished = threading.Event()
        self._shape: Shape | None = None
        self._values: defaultdict[Shape, array[float]] = defaultdict(lambda: array("d"))
        self._counts: Counter[Shape] = Counter()
        self._rejected: Counter[str] = Counter()
        self._examples: dict[str, bytes] = {}
        self._lock = threading.RLock()

    def add(self, lines: Iterable[Heard]) -> None:
        with self._lock:
            if self.finished.is_set():
                return
            for raw, parsed, _ in lines:
                if isinstance(parsed, Rejected):
                    self._rejected[parsed.reason] += 1
                    self._examples[parsed.reason] = raw
                else:
                    self._values[parsed.shape].extend(parsed.values)
                    self._counts[parsed.shape] += 1
            if not self._counts:
                return
            leader = commonest(self._counts)
            if self._counts[leader] >= max(self.wanted, _ROWS_TO_TELL_SHAPE):
                self.finish()
            elif self._shape is None or self._counts[leader] > 1.1 * self._counts[self._shape]:
                self._save(leader)  # by a clear lead only, since it means writing the file anew
            else:
                self._save(self._shape)

    def finish(self, problem: str = "") -> None:
        with self._lock:
            if not self.finished.is_set():
                self.problem = problem
                if self._counts:
                    self._save(commonest(self._counts), last=True)
                self.finished.set()

    def left_out(self) -> list[str]:
        """Why lines were not recorded, commonest reason first."""
        with self._lock:
            reasons = Counter(
                {
                    f"{reason}, as in {_quoted(self._examples[reason])}": lines
                    for reason, lines in self._rejected.items()
                }
            )
            for shape, lines in self._counts.items():
                if shape != self._shape:
                    reasons[f"another shape of line, with {_described(shape)}"] += lines
        return [f"{counted(lines, 'line')}: {reason}" for reason, lines in reasons.most_common(5)]

    def _save(self, shape: Shape, last: bool = False) -> None:
        first = self.rows if shape == self._shape else 0
        end = min(self._counts[shape], self.wanted)
        values, width = self._values[shape], len(shape)
        rows = (values[row * width : (row + 1) * width] for row in range(first, end))
        try:
            if first:
                _append(self.path, labelled_csv(rows, self.label), sync=last)
            else:
                self._writer.write(self.path, labelled_csv(rows, self.label, _header(shape)))
        except PerceptuiError as error:
            self.problem = str(error)
            self.finished.set()
        else:
            self._shape, self.rows = shape, end


def _header(shape: Shape) -> tuple[str, ...]:
    """A sketch's own key called `label` gives way to ours."""
    return (*unique_names((LABEL_COLUMN, *unique_names(shape)))[1:], LABEL_COLUMN)


def _append(path: Path, text: str, sync: bool) -> None:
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


def _quoted(raw: bytes) -> str:
    return repr(raw[:40].decode(errors="replace").strip())


def _described(shape: Shape) -> str:
    return " ".join(shape)[:40] if any(shape) else counted(len(shape), "number")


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
                self.recordings.append(Recording(path, first[-1], rows, tuple(header[:-1])))

    def undo(self) -> Recording:
        """Take the last take out. Its file moves to `undone`, beside this collection's folder."""
        if not self.recordings:
            raise PerceptuiError("There is no take to undo.")
        last = self.recordings.pop()
        aside = self.folder.with_name("undone")
        with explaining("move", last.path):
            aside.mkdir(exist_ok=True)
            last.path.rename(unused_path(aside / last.path.name))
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
            return f"A second take of {', '.join(single)} would make the test more honest."
        return ""
