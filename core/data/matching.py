"""Which column of a file is which of a model's. Where that is in doubt, the file is refused."""

from collections.abc import Iterator

import numpy as np

from perceptui.core.data.cells import Cells
from perceptui.core.data.encoder import UNSEEN, Column, Encoder, LabelColumn, NumberColumn
from perceptui.core.data.names import match_names, position_in
from perceptui.core.data.table import Table, raw_values
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing

_JUDGED = slice(2000)  # rows
_MOST_NOTES = 8


def source_columns(table: Table) -> tuple[str, ...]:
    """A table's columns, less any that were added in reading it, such as the files' names."""
    return tuple(
        name
        for name in table.names
        if name != table.file_class and (table.has_header or position_in(name) is not None)
    )


def model_inputs(table: Table, encoder: Encoder) -> np.ndarray:
    """A table's raw rows for a model: float32 [row, input column]."""
    found = match_columns(table, encoder)
    return table.raw(encoder.inputs, [found[column.name] for column in encoder.inputs])


def misread_notes(table: Table, encoder: Encoder) -> list[str]:
    """Notes on the words that stand where a model needs numbers."""
    found = match_columns(table, encoder)
    names = [found[column.name] for column in encoder.inputs if isinstance(column, NumberColumn)]
    return [note for name in names for note in words_as_missing(table, name)][:_MOST_NOTES]


def words_as_missing(table: Table, name: str) -> list[str]:
    """A note on the words in a column of numbers, if it has any."""
    cells = table.columns[name]
    if not (words := np.flatnonzero(cells.words)).size:
        return []
    shown = listing([f"'{word}'" for word in dict.fromkeys(cells.texts(words[:100]))], 3)
    return [f"Read {shown} as missing in {name}: {table.where(words)}."]


def match_columns(table: Table, encoder: Encoder) -> dict[str, str]:
    """The table's name for each of a model's inputs, and for any target that it has.

    Without names to go by, a file must have the training data's columns, with or without the
    targets, and with or without all those that were left out.
    """
    inputs = [column.name for column in encoder.inputs]
    targets = [column.name for column in encoder.targets]
    unnamed = all(position_in(name) is not None for name in inputs)
    if table.has_header and not (unnamed and None in match_names(inputs, table.names)):
        named = zip(targets, match_names(targets, table.names), strict=True)
        found = {target: name for target, name in named if name}
        return found | dict(zip(inputs, table.locate(inputs), strict=True))

    own = source_columns(table)
    found = {name: name for name in targets if name == table.file_class}
    layouts = [layout for layout in _layouts(encoder, len(own)) if len(layout) == len(own)]
    readings = [dict(zip(layout, own, strict=True)) for layout in layouts]
    readings = [it for it in readings if len(own) == len(inputs) or _could_be(table, encoder, it)]
    if not readings:
        return found | dict(zip(inputs, table.locate(inputs), strict=True))
    if _differ(readings, inputs):
        readings = [it for it in readings if _inputs_fit(table, encoder, it)] or readings
    # A model of format 1 does not know its file's width. One that ends with its columns is it.
    as_trained = not encoder.source_columns and layouts[0][-1] in inputs + targets
    if _differ(readings, inputs) and not (as_trained and list(readings[0]) == layouts[0]):
        raise PerceptuiError(
            f"{table.title} has no header, and its {counted(len(own), 'column')} could be "
            f"{' or '.join(', '.join(it) for it in readings[:2])}. Add a header line that names "
            f"{listing(inputs)}, or give just those columns."
        )
    return found | {name: ours for name, ours in readings[0].items() if name in inputs + targets}


def _layouts(encoder: Encoder, width: int) -> Iterator[list[str]]:
    """The columns that a file without a header may have, in order."""
    inputs = [column.name for column in encoder.inputs]
    targets = {column.name for column in encoder.targets}
    used = targets.union(inputs)
    if source := list(encoder.source_columns):
        yield source
        yield [name for name in source if name not in targets]
        yield [name for name in source if name in used]
    elif all(position_in(name) is not None for name in inputs):
        for count, lacking in ((width, set()), (width + len(targets), targets)):
            layout = [name for at in range(count) if (name := f"field{at}") not in lacking]
            if set(layout).issuperset(inputs):
                yield layout
    yield inputs


def _differ(readings: list[dict[str, str]], inputs: list[str]) -> bool:
    return len({tuple(reading[name] for name in inputs) for reading in readings}) > 1


def _could_be(table: Table, encoder: Encoder, reading: dict[str, str]) -> bool:
    """Whether numbers stand where inputs need them, and no measurement where a target should."""
    for column in encoder.inputs:
        cells = table.columns[reading[column.name]]
        if isinstance(column, NumberColumn) and cells.variety and not len(cells.distinct):
            return False
    for column in encoder.targets:
        if column.name not in reading:
            continue
        cells = table.columns[reading[column.name]]
        # A word, or one whole number throughout, may hold the place of an answer not yet known.
        placeholder = not cells.numeric or (cells.variety == 1 and cells.whole and len(cells) > 1)
        if not placeholder and _strange_share(cells, column) > 0.5:
            return False
    return True


def _inputs_fit(table: Table, encoder: Encoder, reading: dict[str, str]) -> bool:
    return all(
        _strange_share(table.columns[reading[column.name]], column) <= 0.2
        for column in encoder.inputs
    )


def _strange_share(cells: Cells, column: Column) -> float:
    """The share of the cells that lie outside a column's range, or are none of its labels."""
    raw = raw_values(cells, column, _JUDGED)
    if isinstance(column, LabelColumn):
        return float(np.mean(raw == UNSEEN))
    outside = (raw < column.low) | (raw > column.high)
    return float(np.mean(outside & ~column.is_missing(raw.astype(np.float32))))
