"""Reads users' files and folders into one table."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import TextCells
from perceptui.core.data.encoder import Column
from perceptui.core.data.names import CLASS_WORDS, SPLIT_WORDS, match_names, unique_names, words_in
from perceptui.core.data.reading import edge_impulse
from perceptui.core.data.reading.budget import Budget, NoRows
from perceptui.core.data.reading.class_names import (
    are_occasions,
    class_names,
    keep_recorded_label,
    merged_notes,
)
from perceptui.core.data.reading.folders import DataFile, data_files, testing_part
from perceptui.core.data.reading.json_lines import read_json_lines
from perceptui.core.data.reading.line_format import Format
from perceptui.core.data.reading.records import TooLarge
from perceptui.core.data.reading.structured import (
    NotData,
    read_document,
    require_document_size,
    require_plain_text,
)
from perceptui.core.data.reading.take_ids import identified
from perceptui.core.data.reading.takes import with_takes, without_dashes
from perceptui.core.data.reading.text import read_text
from perceptui.core.data.reading.unpacking import plain_text
from perceptui.core.data.reading.verbatim import remember_spelling, without_colours
from perceptui.core.data.table import Table, join_tables
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing

Progress = Callable[[float], None]
_LARGEST_REMEMBERED = 1 << 20  # bytes


class Parsed:
    """What small files were parsed to, so that reading them again parses only what has changed."""

    def __init__(self) -> None:
        # Each file's content and options, its table, and how that was divided into takes.
        self.files: dict[Path, tuple[object, Table, str]] = {}


def read_table(
    sources: Sequence[Path],
    progress: Progress | None = None,
    *,
    header: bool | None = None,
    expected: Sequence[Column] = (),
    takes: bool = True,
    parsed: Parsed | None = None,
) -> Table:
    """Read files, folders and zips. `progress` gets 0 to 1.

    `header` overrules our guess at whether there is one; a model's `expected` columns inform it.
    Without `takes`, a text file is one recording, whatever stands between its rows, and fan_1 and
    fan_2 are two classes. Whoever reads the same files again and again passes the same `parsed`.
    """
    report = progress or (lambda fraction: None)
    notes: list[str] = []
    files = {file.path: file for source in sources for file in data_files(Path(source), notes)}
    if not files:
        raise PerceptuiError("No data is given. Name a file, a folder or an example.")
    reader = _FileReader(header, expected, takes, parsed)
    testing = testing_part(files.values())
    tables = []
    for place, (path, file) in enumerate(files.items()):

        def advance(fraction: float, done: int = place) -> None:
            report((done + fraction) / len(files))

        try:
            table = reader.read(file, advance)
            if path in testing:
                table.origins = tuple(origin._replace(testing=True) for origin in table.origins)
            tables.append(table)
        except (NoRows, NotData) as error:
            if not tables and place == len(files) - 1:
                raise
            why = "it holds no rows" if isinstance(error, NoRows) else "it is not data"
            notes.append(f"Skipped {path.name}: {why}.")
        advance(1)
    table = tables[0] if len(tables) == 1 else _combine(tables, takes)
    table.notes += _take_notes(table, reader.dividers) + notes
    return table


def with_file_class(table: Table, name: str = "label", by_count: bool = True) -> Table:
    """The table with one more column, for the class that each file's name gives."""
    name = unique_names([*table.names, name])[-1]
    cells = TextCells.of(_file_classes(table, by_count)).take(table.recordings)
    cells.missing = frozenset({""})  # NA.csv names a class
    return replace(table, columns={**table.columns, name: cells}, file_class=name)


@dataclass
class _FileReader:
    """Reads each of a source's files in its own format, within the limits on them all."""

    header: bool | None
    expected: Sequence[Column]
    takes: bool
    parsed: Parsed | None
    budget: Budget = field(default_factory=Budget)
    formats: list[Format] = field(default_factory=list)  # of the log before
    dividers: set[str] = field(default_factory=set)  # how takes were found, in words

    def read(self, file: DataFile, progress: Progress) -> Table:
        path, packed = file.path, file.read(file.path)
        parsed = self.parsed.files if self.parsed and len(packed) <= _LARGEST_REMEMBERED else {}
        key = packed, self.header, self.takes
        if path in parsed and parsed[path][0] == key:
            _, table, divider = parsed[path]
            self.budget.spend(path, len(packed), table.rows, table.rows * len(table.columns))
        else:
            table, divider = self._read_anew(packed, path, progress)
            parsed[path] = key, table, divider
        self.dividers |= {divider} - {""}
        table = replace(table, notes=list(table.notes))  # the remembered one must not change
        return edge_impulse.with_label(table, file.listed.label) if file.listed else table

    def _read_anew(self, packed: bytes, path: Path, progress: Progress) -> tuple[Table, str]:
        notes: list[str] = []
        try:
            table, divider = self._parse(packed, path, notes, progress)
        except TooLarge as error:
            raise PerceptuiError(f"{path} {error}") from error
        if not table.rows or not table.columns:
            raise NoRows(f"{path} holds no rows of data. Choose a file with data in it.")
        table.notes[:0] = notes
        keep_recorded_label(table)
        table.origins = identified(table)
        return table, divider

    def _parse(
        self, packed: bytes, path: Path, notes: list[str], progress: Progress
    ) -> tuple[Table, str]:
        """The file's table, and how it was divided into takes, if it was."""
        if path.suffix.lower() == ".cbor":
            require_document_size(packed)
            self.budget.spend(path, size=len(packed))
            return edge_impulse.read_cbor_sample(packed, path, self.budget), ""
        written = plain_text(packed, path, notes)
        content = without_colours(written)
        if not content or content.isspace():
            raise NoRows(f"{path} is empty. Choose a file with data in it.")
        self.budget.spend(path, size=len(content))
        if (table := read_document(content, path, self.budget)) is not None:
            return table, ""
        self.budget.spend(path, rows=content.count(b"\n"))

        def parse(text: bytes, budget: Budget, progress: Progress) -> Table:
            if (records := read_json_lines(text, path, progress)) is None:
                require_plain_text(text, path)
                return read_text(
                    text, path, self.header, self.expected, budget, progress, self.formats
                )
            budget.spend(path, cells=records.rows * len(records.columns))
            return records

        table, divider = (
            parse(without_dashes(content) if self.takes else content, self.budget, progress),
            "",
        )
        if self.takes and table.columns:
            reread = partial(parse, budget=Budget(), progress=lambda _: None)
            table, divider = with_takes(table, content, reread)
        if self.expected:  # rows for a model, which `predict` gives back as they were written
            remember_spelling(table, content, written)
        return table, divider


def _file_classes(table: Table, by_count: bool = True) -> list[str]:
    """The class that each recording's file is named after; blank where the name gives none."""
    paths = list(dict.fromkeys(table.files))
    # JSON of any other kind may have dots in its name for any other reason.
    others = {it.file for it in table.origins if it.unit == "record"}
    labels = [None if path in others else edge_impulse.label_in_name(path) for path in paths]
    folders = {path.parent.name for path in paths if not _is_side(path.parent)}
    if None in labels or (len(set(labels)) == 1 and len(folders) > 1):
        # In train/cat/tom.csv, the folder above the class says nothing of it.
        places = [p.relative_to(p.parent.parent) if _is_side(p.parent.parent) else p for p in paths]
        labels = list(class_names(places, by_count))
    if len(table.origins) > len(paths) == len(folders) > 1 and all(map(_repeats_folder, paths)):
        labels = [path.parent.name for path in paths]  # all of a class's takes in one file
    classes = dict(zip(paths, labels, strict=True))
    if not are_occasions(map(str, labels)):  # testing/testing.1.csv is a take with no class
        classes |= {p: "" for p in paths if _is_side(p.parent) and classes[p] == p.parent.name}
    return [classes[path] or "" for path in table.files]


def _repeats_folder(path: Path) -> bool:
    """As ring/output_ring_cy.txt does."""
    return set(words_in(path.parent.name)) <= set(words_in(path.stem))


def _is_side(folder: Path) -> bool:
    return folder.name.casefold() in SPLIT_WORDS


def _take_notes(table: Table, dividers: set[str]) -> list[str]:
    """How many takes were found within the files, and which takes have no class."""
    notes = []
    if dividers:
        notes.append(
            f"Found {counted(len(table.origins), 'take')}, {' and '.join(sorted(dividers))}. "
            "To read each file as one, set data.takes to no."
        )
    classes = table.columns.get(table.file_class or "label")
    if classes is not None and table.origins[1:] and not classes.blank.all():
        labelled = np.bincount(table.recordings[~classes.blank], minlength=len(table.origins))
        if names := [table.origins[place].name for place in np.flatnonzero(labelled == 0)]:
            notes.append(
                f"No class is given for {counted(len(names), 'take')}, such as {names[0]}."
            )
    return notes


def _combine(tables: list[Table], takes: bool) -> Table:
    """Several recordings as one table, with the class from their names unless a column has it."""
    taught = [table for table in tables if not table.origins[0].testing] or tables
    usual = Counter(table.names for table in taught if table.has_header).most_common(1)
    names = usual[0][0] if usual else Counter(t.names for t in taught).most_common(1)[0][0]
    model = next(table for table in tables if table.names == names)
    aligned = [_named_like(table, model) for table in tables]
    # A testing part that comes without its answers must not cost the other files theirs.
    taught = [table for table in aligned if not table.origins[0].testing] or aligned
    shared = [name for name in names if all(name in table.columns for table in taught)]
    table = join_tables(aligned, shared)
    table.has_header = model.has_header
    if partial := sorted(
        {name for table in aligned for name in table.names} - {*shared, TIME_COLUMN}
    ):
        table.notes.append(f"Left out {listing(partial)}: not every file has such a column.")
    if _are_parts(table) or any(_gives_class(table, name) for name in shared):
        return table
    table.notes += merged_notes(table.files, _file_classes(table, takes))
    return with_file_class(replace(table, hints={}), by_count=takes)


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
    classes = _file_classes(table)
    names = {name.casefold().rstrip("0123456789-_ ") for name in classes}
    ends = (table.columns[name] for name in table.names[:1] + table.names[-1:])
    has_labels = any(not cells.numeric and 1 < cells.variety < len(cells) / 2 for cells in ends)
    return are_occasions(classes) or (len(names) == 1 and has_labels)


def _gives_class(table: Table, name: str) -> bool:
    cells = table.columns[name]
    if words_in(name)[-1] in CLASS_WORDS:
        return not cells.blank.all()
    if cells.numeric or not 1 < cells.variety <= len(set(_file_classes(table))):
        return False
    changes = np.flatnonzero(np.diff(cells.labels.codes))
    by_file = bool(np.diff(table.recordings)[changes].all())
    return by_file and name == [own for own in table.names if own != TIME_COLUMN][-1]
