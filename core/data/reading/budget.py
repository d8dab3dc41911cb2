"""How much a source's files may hold: something each, and not too much in all."""

from pathlib import Path

from perceptui.core.data.limits import MAX_BYTES, MAX_CELLS, MAX_ROWS
from perceptui.core.errors import PerceptuiError


class NoRows(PerceptuiError):
    """A file with nothing in it, which among several is only worth a note."""


class Budget:
    """Adds up the size of the files, since the limits hold for all of them together."""

    def __init__(self) -> None:
        self.size = self.rows = self.cells = 0

    def spend(self, path: Path, size: int = 0, rows: int = 0, cells: int = 0) -> None:
        self.size += size
        self.rows += rows
        self.cells += cells
        for used, limit, unit in (
            (self.size >> 20, MAX_BYTES >> 20, "MB"),
            (self.rows - 1, MAX_ROWS, "rows"),
            (self.cells, MAX_CELLS, "cells"),
        ):
            if used > limit:
                raise PerceptuiError(
                    f"{path} takes the data past the limit of {limit:,} {unit}. Use a part of it."
                )
