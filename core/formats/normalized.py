"""A dataset as a normalized TSV and its dictionary, as evolve's normalizer makes them."""

import dataclasses
from typing import Any, BinaryIO

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.cells import Cells, NumberCells
from perceptui.core.data.dataset import Dataset, Part, prepare
from perceptui.core.data.encoder import Column, Encoder, NumberColumn
from perceptui.core.data.matching import match_columns
from perceptui.core.data.names import unique_names
from perceptui.core.data.one_class import with_one_class
from perceptui.core.data.roles import assign_roles, column_settings
from perceptui.core.data.settings import DataSettings, MissingPolicy
from perceptui.core.data.summary import network_values
from perceptui.core.data.table import Table
from perceptui.core.data.writing import write_columns
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.evolve_names import alias_inputs
from perceptui.core.wording import listing

_DECIMALS = 6


def prepare_all(
    table: Table, settings: DataSettings, missing: MissingPolicy, keep_columns: bool
) -> Dataset:
    """A dataset fitted on every row, with one policy for all missing values."""
    table, settings = with_one_class(table, settings)
    chosen = column_settings(table, settings)
    columns, filled = {}, []
    for name, role, kind, _ in assign_roles(table, settings):
        own, cells = chosen[name], table.columns[name]
        # A flag is added anyway wherever a value is missing, and is of no use elsewhere.
        columns[name] = own = replace(
            own, missing=own.missing or (None if missing == "flag" else missing)
        )
        if keep_columns and role == "ignore" and own.role is None and cells.variety:
            columns[name], role = replace(own, role="input"), "input"
        fills = role == "input" and kind == "number" and own.missing != "drop-row"
        if fills and np.isnan(cells.numbers).any():
            filled.append(name)
    dataset = prepare(
        table, replace(settings, columns=columns, holdback=0, test=None, window="none"), seed=0
    )
    if filled:
        dataset.notes.append(f"Filled in the missing numbers of {listing(filled, 6)}.")
    return dataset


def as_trained(dataset: Dataset, encoder: Encoder) -> Dataset:
    """The same rows, with the columns, scaling and labels that a model was trained on."""
    if encoder.source_columns and encoder.inputs[0].name not in encoder.source_columns:
        raise PerceptuiError("This model takes windows of motion, so it cannot normalize rows.")
    own = encoder.inputs + encoder.targets
    alias_inputs(dataset.table)
    found = match_columns(dataset.table, encoder)
    wanted = [column.name for column in own]
    complete = found.keys() >= set(wanted)
    names = [found[name] for name in wanted] if complete else dataset.table.locate(wanted)
    columns = tuple(replace(column, name=name) for column, name in zip(own, names, strict=True))
    encoder = Encoder(columns[: len(encoder.inputs)], columns[len(encoder.inputs) :])
    part = Part(dataset.table, encoder, dataset.train.source_rows)
    notes = [*dataset.table.notes, "Columns, normalization and labels are the model's own."]
    return dataclasses.replace(
        dataset, encoder=encoder, train=part, notes=notes, left_out=dataset.table.notes
    )


def write_normalized(dataset: Dataset, out: BinaryIO, *, header: bool, rownum: bool) -> None:
    """The training rows: inputs in the data's own order, then outputs, then `rownum`."""
    part, encoder = dataset.train, dataset.encoder
    blocks = [network_values(c, raw) for c, raw in zip(encoder.inputs, part.raw.T, strict=True)]
    units = [unit for block in (*blocks, part.targets) for unit in block.T]
    cells: list[Cells] = [NumberCells(_rounded(unit)) for unit in units]
    names = [name for column in encoder.inputs + encoder.targets for name in _unit_names(column)]
    if rownum:
        names.append("rownum")
        cells.append(NumberCells(dataset.table.lines[part.source_rows]))  # the line in its file
    write_columns(dict(zip(unique_names(names), cells, strict=True)), out, "\t", header)


def dictionary(dataset: Dataset) -> dict[str, Any]:
    """What each column of the TSV means, and how to get the raw values back."""
    encoder = dataset.encoder
    return {
        "rows": dataset.train.rows,
        "inputs": list(map(_entry, encoder.inputs)),
        "outputs": list(map(_entry, encoder.targets)),
        "ignored": {c.name: c.reason for c in dataset.columns if c.role == "ignore"},
    }


def _rounded(values: np.ndarray) -> np.ndarray:
    """Six decimals, or more for a column of small numbers that is not scaled."""
    largest = np.abs(values).max(initial=0)
    zeros = max(-int(np.log10(largest)), 0) if largest > 0 else 0
    return values.astype(float).round(_DECIMALS + zeros) + 0


def _top(column: NumberColumn) -> float:
    """What min-max maps to 1, without the noise in a sum's last digits."""
    size = max(abs(column.center), column.scale)
    return round(column.center + column.scale, 13 - int(np.log10(size)))


def _unit_names(column: Column) -> list[str]:
    return Encoder((column,), ()).input_names()


def _entry(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "columns": _unit_names(column)}
    if isinstance(column, NumberColumn):
        entry |= {"type": "number", "scaling": column.scaling}
        if column.scaling == "min-max":
            entry |= {"min": column.center, "max": _top(column)}
        if column.scaling == "log":
            entry["log_shift"] = column.log_shift
        if column.signed_log:
            entry["scaling"] = "signed log"
        if column.knots:
            entry |= {"knots": column.knots, "ramp_limits": column.ramp_limits()}
            entry["ramp_means"] = column.ramp_means
        entry |= {"center": column.center, "scale": column.scale, "fill": column.fill}
        return entry | {"missing_codes": column.missing_codes}
    places = np.arange(len(column.labels))
    values = column.spread(places).round(_DECIMALS) if column.encoding == "spread" else places
    labels = dict(zip(column.labels, values.tolist(), strict=True))
    return entry | {"type": "label", "encoding": column.encoding, "labels": labels}
