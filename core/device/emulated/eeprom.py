"""The EEPROM of an emulated board that learns by itself."""

from pathlib import Path

from perceptui.core.files import read_bytes, write_atomic
from perceptui.core.firmware.learner import STORAGE_BYTES

_ERASED = 0xFF
_LARGEST_FILE = 1 << 16


class PowerCut(Exception):
    """The power failed during a write."""


class Eeprom:
    """Bytes that outlast the board, and with a `file` the command too.

    The virtual and the simulated board keep the same bytes in it, so either can take over what
    the other was taught.
    """

    def __init__(self, file: Path | None = None) -> None:
        saved = read_bytes(file, _LARGEST_FILE) if file and file.exists() else b""
        self.cells = bytearray(saved[:STORAGE_BYTES].ljust(STORAGE_BYTES, bytes([_ERASED])))
        self.file = file
        self.writes = 0  # of bytes that changed
        self.fails_at: int | None = None  # the power fails once, when `writes` has reached this
        self._writes_saved = 0

    def write(self, address: int, data: bytes) -> None:
        for at, value in enumerate(data, address):
            if self.cells[at] == value:
                continue
            if self.writes == self.fails_at:
                self.cells[at], self.fails_at = _ERASED, None  # a write erases the byte first
                raise PowerCut
            self.cells[at] = value
            self.writes += 1

    def save(self) -> None:
        if self.file and self._writes_saved != self.writes:
            self._writes_saved = self.writes
            write_atomic(self.file, bytes(self.cells))
