"""The EEPROM of an emulated board that learns by itself."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes, write_atomic
from perceptui.core.firmware.learner import STORAGE_BYTES, LearnerPlan
from perceptui.core.holders import try_lock
from perceptui.core.project import project_named

if TYPE_CHECKING:
    from filelock import BaseFileLock

_ERASED = 0xFF
_LARGEST_FILE = 1 << 16


class PowerCut(Exception):
    """The power failed during a write."""


class Eeprom:
    """Bytes that outlast the board, and with a `file` the command too.

    The virtual and the simulated board keep the same bytes in it, so either can take over what
    the other was taught. The file ends with the `plan` of the sketch that wrote them.
    """

    def __init__(self, file: Path | None = None, plan: LearnerPlan | None = None) -> None:
        self.file, self.plan = file, plan
        self.cells = bytearray([_ERASED] * STORAGE_BYTES)
        self.writes = 0  # of bytes that changed
        self.fails_at: int | None = None  # the power fails once, when `writes` has reached this
        self._writes_saved = 0
        self._load()

    def take(self) -> "BaseFileLock | None":
        """Have the board to oneself, as a real port is, until the lock is released."""
        if self.file is None:
            return None
        if not (lock := try_lock(self.file.with_name("emulated"))):
            raise PerceptuiError(
                "This project's pretend board is in use. Close the monitor or the workbench that"
                " has it."
            )
        self._load()  # someone else may have taught it since
        return lock

    def _load(self) -> None:
        if self.file and self.file.exists():
            saved = read_bytes(self.file, _LARGEST_FILE)
            self.cells[:] = saved[:STORAGE_BYTES].ljust(STORAGE_BYTES, bytes([_ERASED]))
            with suppress(msgspec.DecodeError):
                self.plan = self.plan or msgspec.json.decode(
                    saved[STORAGE_BYTES:], type=LearnerPlan
                )

    def write(self, address: int, data: bytes) -> None:
        for at, value in enumerate(data, address):
            if self.cells[at] == value:
                continue
            if self.writes == self.fails_at:
                self.cells[at], self.fails_at = _ERASED, None  # a write erases the byte first
                raise PowerCut
            self.cells[at] = value
            self.writes += 1

    def save(self, anyway: bool = False) -> None:
        if self.file and (anyway or self._writes_saved != self.writes):
            self._writes_saved = self.writes
            write_atomic(self.file, bytes(self.cells) + msgspec.json.encode(self.plan))


def eeprom_file(sketch: Path, plan: LearnerPlan) -> Path | None:
    """For a project's sketch. Each set of classes and sensor has its own.

    An emulated board follows the project's settings even without a flash, and that must not cost
    it what it was taught.
    """
    project = project_named(sketch.parent)
    return project.workspace / f"emulated-{plan.stamp:08x}.eeprom" if project else None


def latest_eeprom(sketch: Path) -> Eeprom | None:
    """The one that was taught or flashed last."""
    project = project_named(sketch.parent)
    files = [*project.workspace.glob("emulated-*.eeprom")] if project else []
    return Eeprom(max(files, key=lambda it: it.stat().st_mtime_ns)) if files else None
