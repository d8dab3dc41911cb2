"""Teaching a board that learns by itself, as its buttons do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.encoder import NumberColumn
from perceptui.core.device.bench import Bench
from perceptui.core.device.output_pins import find_name
from perceptui.core.device.teaching import Lesson, Teacher, missed_note
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.learner import as_kept
from perceptui.core.wording import counted

if TYPE_CHECKING:
    from perceptui.core.actions.inputs import Data


@dataclass(frozen=True, repr=False)
class TaughtBoard:
    label: str  # as the board has it
    readings: int  # that it now holds of that class
    lesson: Lesson
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"Taught the board {self.label}, of which it holds {counted(self.readings, 'reading')}."
            f" It learned for {self.lesson.steps:,} steps."
        )


def teach_board(
    bench: Bench, label: str, reporter: Reporter, data: "Data | None" = None
) -> TaughtBoard:
    """Have it keep what its sensor is shown, or else the rows of `data`, and learn again."""
    with bench.client() as client:
        teacher = Teacher(client)
        for row in [None] if data is None else _rows(data, teacher, reporter):
            teacher.teach(label, row)
        lesson = teacher.learn()
    reporter.note(missed_note(teacher.identity))
    label, count = teacher.identity.classes[find_name(label, teacher.labels) or 0]
    return TaughtBoard(label, count, lesson, reporter.notes)


def _rows(data: "Data", teacher: Teacher, reporter: Reporter) -> list[np.ndarray]:
    from perceptui.core.actions.inputs import paths_in, table_of  # pandas is slow to load
    from perceptui.core.data.reading.files import read_table

    keys, most = teacher.identity.keys, teacher.identity.holds or 1
    columns = [NumberColumn(key, "none", 0, 1, 0, 1, 0) for key in keys]
    paths = paths_in(data)
    table = read_table(paths, expected=columns) if paths else table_of(data)
    reporter.note(*table.notes)
    rows = table.raw(columns)
    if as_kept(rows.ravel().tolist()) is None:
        raise PerceptuiError(f"{table.title} has a value that is missing or too large for a board.")
    if len(rows) > most:
        reporter.note(f"The board holds {most} readings of a class: took those, evenly spaced.")
        rows = rows[np.linspace(0, len(rows) - 1, most).astype(int)]
    return [*rows]
