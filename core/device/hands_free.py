"""Recording gestures with no key to press: a take for each movement."""

import threading
from collections.abc import Sequence
from pathlib import Path

from perceptui.core.device.capture import checked_label, numbered_path, take_csv
from perceptui.core.device.listener import Heard
from perceptui.core.device.movements import MovementFinder
from perceptui.core.device.pace import Pace, pace_of
from perceptui.core.device.stream import Reading, Stream
from perceptui.core.errors import PerceptuiError
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted

MOST_GESTURES = 1_000
_FIRST_STEPS = "Hold the sensor still.", "Now make each gesture, with a rest of a second after it."
_MOST_MISSING = 0.05  # of a gesture's readings


class HandsFree:
    """Saves each movement as a take of one label in `folder`, until it has as many as are wanted.

    A bench gives it lines as it does a `Take`. Safe to use from any thread.
    """

    def __init__(
        self, folder: Path, label: str, wanted: int = MOST_GESTURES, writer: Writer | None = None
    ) -> None:
        if not 1 <= wanted <= MOST_GESTURES:
            raise PerceptuiError(f"Record 1 to {MOST_GESTURES:,} gestures at a time.")
        if folder.is_file() or folder.suffix.lower() == ".csv":
            raise PerceptuiError(
                f"Each gesture gets a file of its own, so {folder} must be a folder."
            )
        self.folder, self.label, self.wanted = folder, checked_label(label), wanted
        self.finder = MovementFinder()
        self.saved: list[Path] = []
        self.heard = 0  # readings, at rest too
        self.problem = ""  # why it ended early
        self.finished = threading.Event()
        self._writer = writer or Writer()
        self._news = ""
        self._pace: Pace | None = None
        self._passed_over: list[str] = []
        self._lock = threading.RLock()

    def add(self, heard: Sequence[Heard], context: Stream | None = None) -> None:
        with self._lock:
            for reading in (one.parsed for one in heard if one.parsed):
                self.heard += 1
                if not self.finished.is_set() and (movement := self.finder.add(reading)):
                    self._keep(*movement)

    def finish(self, problem: str = "") -> None:
        with self._lock:
            if not self.finished.is_set():
                self.problem = problem
                self.finished.set()

    @property
    def done(self) -> int:
        """Of the `wanted` gestures."""
        return len(self.saved)

    @property
    def news(self) -> str:
        """What has just been saved; before that, what to do."""
        return self._news or _FIRST_STEPS[self.finder.state != "settling"] * bool(self.heard)

    def forget(self, path: Path) -> None:
        """That take has been undone."""
        with self._lock:
            self.saved, self._news = [it for it in self.saved if it != path], ""

    def pace(self) -> Pace | None:
        """That of all the takes that were saved."""
        return self._pace

    def left_out(self) -> list[str]:
        """Why movements were not saved."""
        faults = list(self._passed_over)
        return [f"{counted(faults.count(it), 'movement')}: {it}" for it in dict.fromkeys(faults)]

    def _keep(self, readings: list[Reading], fault: str) -> None:
        pace = pace_of([one.time for one in readings], bool(readings) and readings[0].clocked)
        if not fault and not pace:
            fault = "too few readings came. Raise the rate"
        elif pace and pace.missing > _MOST_MISSING * len(readings):
            fault = "many readings were missing. Lower the rate"
        if fault or not pace:
            self._passed_over.append(fault)
            return
        names = [*readings[0].keys, *dict(readings[0].words)]
        try:
            path = numbered_path(self.folder, self.label)
            self._writer.write(path, take_csv(readings, names, self.label))
        except PerceptuiError as error:
            self.finish(str(error))
            return
        before = self._pace or Pace(pace.rate, 0, 0)
        self._pace = Pace(pace.rate, before.gaps + pace.gaps, before.missing + pace.missing)
        self._news = f"Saved {path.name}: {readings[-1].time - readings[0].time:.1f} s."
        self.saved.append(path)
        if len(self.saved) == self.wanted:
            self.finish()
