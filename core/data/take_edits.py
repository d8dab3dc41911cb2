"""Applies a config's edits of single takes to a table. The files stay as they were recorded."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import Cells, TextCells, join_cells
from perceptui.core.data.encoder import BLANK
from perceptui.core.data.names import match_names
from perceptui.core.data.settings import TakeEdit
from perceptui.core.data.table import Origin, Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import as_text
from perceptui.core.wording import counted, listing

USUAL_COLUMN = "label"  # an edit need not name it
_MOST_FOLDERS = 4  # in a take's name


@dataclass(frozen=True, eq=False, repr=False)
class EditedTakes:
    """All the takes that were read, before and after the user's edits.

    The three tables have the same `origins`, so a take has the same number in each. In `used`, one
    that is left out has no rows.
    """

    recorded: Table
    edits: dict[int, TakeEdit]  # by the take's number
    unmatched: tuple[TakeEdit, ...]  # those whose take is gone, or has changed
    target: str

    @classmethod
    def of(cls, recorded: Table, edits: Sequence[TakeEdit], target: str = "") -> "EditedTakes":
        matched = _match(recorded.origins, edits)
        found = set(matched.values())
        return cls(recorded, matched, tuple(edit for edit in edits if edit not in found), target)

    @cached_property
    def names(self) -> list[str]:
        return take_names(self.recorded.origins)

    @cached_property
    def left_out(self) -> list[int]:
        return sorted(take for take, edit in self.edits.items() if not edit.use)

    @cached_property
    def relabelled(self) -> Table:
        table = self.recorded
        changed = {
            name: _with_labels(table.columns[name], table.recordings, labels)
            for name, labels in self._new_labels.items()
        }
        return replace(table, columns=table.columns | changed) if changed else table

    @cached_property
    def used(self) -> Table:
        return self.without_left_out(self.relabelled)

    def without_left_out(self, table: Table) -> Table:
        if not self.left_out:
            return table
        kept = np.flatnonzero(~np.isin(table.recordings, self.left_out))
        if not len(kept):
            raise PerceptuiError(f"Every take of {table.title} would be left out. Keep one.")
        return table.take(kept)

    def notes(self) -> list[str]:
        """What the edits have changed."""
        notes = []
        if labels := {take: it for own in self._new_labels.values() for take, it in own.items()}:
            notes.append(f"Relabelled {self._some(sorted(labels))}, as the config says.")
        if self.left_out:
            notes.append(f"Left out {self._some(self.left_out)}, as the config says.")
        return notes

    def warnings(self) -> list[str]:
        """The edits that have changed nothing."""
        idle = [*self.unmatched]
        idle += [it for it in self.edits.values() if it.label is not None and not self._column(it)]
        if not idle:
            return []
        return [
            f"Did not apply the edit of {listing([edit.take for edit in idle], 3)}: no take is as "
            "it was then. Edit that take again, or remove its entry from data.edits."
        ]

    @cached_property
    def _new_labels(self) -> dict[str, dict[int, str]]:
        """By column, and then by take."""
        labels: dict[str, dict[int, str]] = defaultdict(dict)
        for take, edit in self.edits.items():
            if edit.label is not None and (column := self._column(edit)):
                labels[column][take] = str(edit.label)
        return labels

    def _column(self, edit: TakeEdit) -> str | None:
        """An edit keeps to its column, so that another target does not get its label."""
        found = match_names([edit.column or USUAL_COLUMN], self.recorded.names)[0]
        return found or (None if edit.column else self.target)

    def _some(self, takes: Sequence[int]) -> str:
        names = "; ".join(self.names[take] for take in takes[:3]) + "; ..." * (len(takes) > 3)
        return f"{counted(len(takes), 'take')} ({names})"


def take_names(origins: Sequence[Origin]) -> list[str]:
    """Each take's name, with as many of its folders as tell its file from the others."""
    files = {origin.file: origin.file.parts for origin in origins}
    shortest: dict[Path, str] = {}
    for depth in range(1, _MOST_FOLDERS + 2):
        counts = Counter(parts[-depth:] for parts in files.values())
        shortest |= {file: "/".join(parts[-depth:]) for file, parts in files.items()}
        files = {file: parts for file, parts in files.items() if counts[parts[-depth:]] > 1}
    return [as_text(shortest[it.file] + it.name.removeprefix(it.file.name)) for it in origins]


def is_called(origin: Origin, name: str) -> bool:
    """Whether `name` is this take's, with any number of its folders."""
    return as_text(f"/{(origin.file.parent / origin.name).as_posix()}").endswith(f"/{name}")


def _match(origins: Sequence[Origin], edits: Sequence[TakeEdit]) -> dict[int, TakeEdit]:
    """Each edit's take: the one with its readings, and among copies the one with its name."""
    if not edits:
        return {}
    by_name: dict[str, list[int]] = defaultdict(list)
    by_id: dict[str, list[int]] = defaultdict(list)
    for take, origin in enumerate(origins):
        by_name[as_text(origin.name)].append(take)
        by_id[origin.id].append(take)
    matched: dict[int, TakeEdit] = {}
    renamed = []
    for edit in edits:
        named = by_name.get(edit.take.rpartition("/")[2], [])
        named = [take for take in named if edit.id in (None, origins[take].id)]
        named = [take for take in named if is_called(origins[take], edit.take)]
        if len({origins[take].file for take in named}) > 1 and edit.id is None:
            raise PerceptuiError(
                f"Several takes are called {edit.take}. In data.edits, give its folder too."
            )
        # A test file may also be among the sources, and is then one take twice.
        matched |= {take: edit for take in named if origins[take].file == origins[named[0]].file}
        if edit.id and not named:
            renamed.append(edit)
    for edit in renamed:
        free = (take for take in by_id.get(edit.id or "", []) if take not in matched)
        if (found := next(free, None)) is not None:
            matched[found] = edit
    return matched


def _with_labels(cells: Cells, recordings: np.ndarray, labels: dict[int, str]) -> Cells:
    places = np.full(recordings.max() + 1, -1)
    places[list(labels)] = len(cells) + np.arange(len(labels))
    rows = np.where(places[recordings] < 0, np.arange(len(cells)), places[recordings])
    typed = TextCells.of(list(labels.values()))
    typed.missing -= set(labels.values()) - {BLANK}  # a class may be called NA
    return join_cells([cells, typed]).take(rows)
