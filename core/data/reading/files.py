"""Reads users' files and folders into one table."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import TextCells
from perceptui.core.data.encoder import Column
from perceptui.core.data.limits import MAX_FILES
from perceptui.core.data.names import CLASS_WORDS, match_names, unique_names, words_in
from perceptui.core.data.reading.budget import Budget
from perceptui.core.data.reading.class_names import are_occasions, class_names
from perceptui.core.data.reading.text import read_text
from perceptui.core.data.reading.unpacking import plain_text
from perceptui.core.data.table import Table, join_tables
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining
from perceptui.core.wording import listing

Progress = Callable[[float], None]

_PROSE_SUFFIXES = frozenset({".txt", ".log"})  # may be data, or notes about it
DATA_SUFFIXES = _PROSE_SUFFIXES | {".csv", ".tsv", ".tab", ".data", ".dat", ".gz"}
DATA_SUFFIXES |= {".xlsx", ".xlsm", ".xls", ".ods"}


class _NoRows(PerceptuiError):
    """A file with nothing in it, which among several is only worth a note."""


def read_table(
    sources: Sequence[Path],
    progress: Progress | None = None,
    *,
    header: bool | None = None,
    expected: Sequence[Column] = (),
) -> Table:
    """Read files and folders. `progress` gets 0 to 1.

    `header` overrules our guess at whether there is one; a model's `expected` columns inform it.
    """
    report = progress or (lambda fraction: None)
    notes: list[str] = []
    paths = list(dict.fromkeys(path for s in sources for path in _files_in(Path(s), notes)))
    if not paths:
        raise PerceptuiError("No data is given. Name a file, a folder or an example.")
    tables = []
    budget = Budget()
    for place, path in enumerate(paths):

        def advance(fraction: float, done: int = place) -> None:
            report((done + fraction) / len(paths))

        try:
            tables.append(_read_file(path, header, expected, budget, advance))
        except _NoRows:
            if not tables and path is paths[-1]:
                raise
            notes.append(f"Skipped {path.name}: it holds no rows.")
        advance(1)
    table = tables[0] if len(tables) == 1 else _combine(tables)
    table.notes += notes
    return table


def with_file_class(table: Table, name: str = "label") -> Table:
    """The table with one more column, for the class that each file's name gives."""
    name = unique_names([*table.names, name])[-1]
    cells = TextCells.of(class_names(table.files)).take(table.recordings)
    return replace(table, columns={**table.columns, name: cells}, file_class=name)


def _files_in(source: Path, notes: list[str]) -> list[Path]:
    with explaining("read", source):
        if not source.is_dir():
            return [source]
        own, below = _data_files(source, "*"), _data_files(source, "*/*")
        unnamed = _data_files(source, "*", suffixes={""})
    if unnamed:
        names = listing(sorted(path.name for path in unnamed), 6)
        notes.append(f"Skipped {names}: if that is data, add .csv or .txt to the name.")
    if own and below:
        folders = listing(sorted({f"{path.parent.name}/" for path in below}), 6)
        notes.append(f"Skipped {folders} in {source}, which has data files of its own.")
    found = own or below
    if not found:
        raise PerceptuiError(f"{source} holds no data files (CSV, TSV, xlsx or text).")
    if len(found) > MAX_FILES:
        raise PerceptuiError(f"{source} holds more than the limit of {MAX_FILES:,} files.")
    return sorted(found)


def _data_files(
    folder: Path, pattern: str, suffixes: Collection[str] = DATA_SUFFIXES
) -> list[Path]:
    def is_data(path: Path) -> bool:
        suffix = path.suffix.lower()
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        about = {"readme", "license", "licence", "notes", "meta"} & set(words_in(path.stem))
        prose = suffix in (*_PROSE_SUFFIXES, "") and about
        return suffix in suffixes and not hidden and not prose and path.is_file()

    return list(islice(filter(is_data, folder.glob(pattern)), MAX_FILES + 1))


def _read_file(
    path: Path, header: bool | None, expected: Sequence[Column], budget: Budget, progress: Progress
) -> Table:
    notes: list[str] = []
    content = plain_text(path, notes)
    if not content or content.isspace():
        raise _NoRows(f"{path} is empty. Choose a file with data in it.")
    lines = content.count(b"\n")
    budget.spend(path, size=len(content), rows=lines)
    table = read_text(content, path, header, expected, budget, progress)
    if not table.rows or not table.columns:
        raise _NoRows(f"{path} holds no rows of data. Choose a file with data in it.")
    table.notes[:0] = notes
    return table


def _combine(tables: list[Table]) -> Table:
    """Several recordings as one table, with the class from their names unless a column has it."""
    usual = Counter(table.names for table in tables if table.has_header).most_common(1)
    names = usual[0][0] if usual else Counter(t.names for t in tables).most_common(1)[0][0]
    model = next(table for table in tables if table.names == names)
    aligned = [_named_like(table, model) for table in tables]
    shared = [name for name in names if all(name in table.columns for table in aligned)]
    table = join_tables(aligned, shared)
    table.has_header = model.has_header
    if partial := sorted({name for table in aligned for name in table.names} - set(shared)):
        table.notes.append(f"Left out {listing(partial)}: not every file has such a column.")
    if _are_parts(table) or any(_gives_class(table, name) for name in shared):
        return table
    return with_file_class(table)


def _named_like(table: Table, model: Table) -> Table:
    """A file's table under the names that `model` uses, with its own name on its notes."""
    if table.has_header and model.has_header:
        matches = match_names(table.names, model.names)
        fits = 2 * (len(matches) - matches.count(None)) > len(model.names)
    else:
        matches = list(model.names)
        fits = len(matches) == len(table.names)
    if not fits:
        raise PerceptuiError(
            f"{table.title} has the columns {listing(table.names, 6)}, but {model.title} has "
            f"{listing(model.names, 6)}. Open files with the same columns together."
        )
    pairs = zip(matches, table.columns.items(), strict=True)
    columns = {match or name: cells for match, (name, cells) in pairs}
    return replace(table, columns=columns, notes=[f"{table.title}: {n}" for n in table.notes])


def _are_parts(table: Table) -> bool:
    """Whether the files are pieces of one table, as `part1` and `part2` or `train` and `test`."""
    classes = class_names(table.files)
    names = {name.casefold().rstrip("0123456789-_ ") for name in classes}
    ends = (table.columns[name] for name in table.names[:1] + table.names[-1:])
    has_labels = any(not cells.numeric and 1 < cells.variety < len(cells) / 2 for cells in ends)
    return are_occasions(classes) or (len(names) == 1 and has_labels)


def _gives_class(table: Table, name: str) -> bool:
    cells = table.columns[name]
    if words_in(name)[-1] in CLASS_WORDS:
        return not cells.blank.all()
    if cells.numeric or not 1 < cells.variety <= len(set(class_names(table.files))):
        return False
    changes = np.flatnonzero(np.diff(cells.labels.codes))
    by_file = bool(np.diff(table.recordings)[changes].all())
    return by_file and name == table.names[-1]
