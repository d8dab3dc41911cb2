"""Edge Impulse's exports: a file for each sample, and labels files that give their classes."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells
from perceptui.core.data.names import unique_names
from perceptui.core.data.reading.budget import Budget, NoRows
from perceptui.core.data.reading.records import check_size
from perceptui.core.data.table import Origin, Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import decode_text

INFO_LABELS, STRUCTURED_LABELS = "info.labels", "structured_labels.labels"
_NO_CLASS = "testing"  # the label that the studio gives a sample taken to try a model out
# label.id.json; an export adds the server's name, and a number to each piece of a split sample.
_SAMPLE_NAME = re.compile(
    r"(?P<label>-?\d+\.\d{1,3}(?=\.\w+\.)|[^.]+)"
    r"(\..*\.(json|cbor)|(\..*)?\.(ingestion-[^.]+|[0-9a-v]{8}\.s\d+)(\..*)?\.csv)"
)

Format = TypeVar("Format")


class _Sensor(msgspec.Struct):
    name: str


class _Payload(msgspec.Struct):
    sensors: list[_Sensor]
    values: list[list[float | None] | float | None]  # a bare number where there is one sensor
    interval_ms: float = 0


class _Span(msgspec.Struct, rename="camel"):
    start_index: int
    end_index: int  # the last sample, not one past it
    label: str


class _Label(msgspec.Struct):
    type: str = "unlabeled"
    label: str | int | float = ""
    labels: list[_Span] | dict[str, Any] = []


class _Entry(msgspec.Struct):
    path: str
    category: str = "training"
    label: _Label = msgspec.field(default_factory=_Label)


class _Info(msgspec.Struct):
    files: list[_Entry]


class _Structured(msgspec.Struct, rename="camel"):
    structured_labels: dict[str, list[_Span]]


class Listed(NamedTuple):
    """What a labels file says of one sample."""

    label: str | list[_Span]  # "" for none
    testing: bool = False


def is_sample(document: Any) -> bool:
    payload = document.get("payload") if isinstance(document, dict) else None
    return isinstance(payload, dict) and "sensors" in payload and "values" in payload


def read_sample(document: Any, path: Path, budget: Budget) -> Table:
    payload = _convert(document["payload"], _Payload, path)
    names = unique_names(sensor.name for sensor in payload.sensors)
    rows = [row if isinstance(row, list) else [row] for row in payload.values]
    if not rows or not names:
        raise NoRows(f"{path} holds no rows of data. Choose a file with data in it.")
    check_size(len(rows), len(names))
    budget.spend(path, rows=len(rows), cells=len(rows) * len(names))
    if (odd := np.flatnonzero(np.array(list(map(len, rows))) != len(names))).size:
        raise PerceptuiError(
            f"{path}, sample {odd[0] + 1}: the number of values is {len(rows[odd[0]])}, but that "
            f"of sensors is {len(names)}. Export it again, or delete the file."
        )
    values = np.array(rows, np.float64).T.copy()
    columns: dict[str, Cells] = dict(zip(names, map(NumberCells, values), strict=True))
    origin, places = Origin(path, unit="sample"), np.arange(len(rows))
    table = Table(columns, (origin,), np.zeros(len(rows), np.int32), places + 1, is_log=True)
    if 0 < payload.interval_ms < np.inf:
        table.times = places * (payload.interval_ms / 1000)
    return with_timestamps(table)


def read_cbor_sample(content: bytes, path: Path, budget: Budget) -> Table:
    """The same document as in JSON, in the form in which a device uploads it."""
    try:
        import cbor2
    except ImportError as error:
        raise PerceptuiError(
            f"Reading {path} needs cbor2. Export the data as JSON, or run: pip install 'cbor2>=6.4'"
        ) from error

    try:
        document = cbor2.load(io.BytesIO(content), value_sharing=False)
    except cbor2.CBORDecodeError as error:
        raise PerceptuiError(f"{path} is damaged ({error}). Export it again.") from error
    if not is_sample(document):
        raise PerceptuiError(f"{path} is not an Edge Impulse sample. Save it as JSON or CSV.")
    return read_sample(document, path, budget)


def with_timestamps(table: Table) -> Table:
    """A sample's `timestamp` column, in milliseconds, beats any interval that it states."""
    clock = table.columns.get("timestamp")
    if clock is None or not clock.numeric or not (np.diff(clock.numbers) >= 0).all():
        return table
    return replace(table, times=clock.numbers / 1000, is_log=True)


def read_labels(content: bytes, path: Path) -> dict[Path, Listed]:
    """The samples that a labels file lists. Their paths start from its own folder."""
    try:
        tree = msgspec.json.decode(decode_text(content, path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise PerceptuiError(f"{path} is damaged ({error}). Export it again.") from error
    if path.name == STRUCTURED_LABELS:
        spans = _convert(tree, _Structured, path).structured_labels
        return {path.parent / name: Listed(own) for name, own in spans.items()}
    listed = {}
    for entry in _convert(tree, _Info, path).files:
        if isinstance(entry.label.labels, dict):
            raise PerceptuiError(
                f"{path} gives {entry.path} key-value labels. Export it with one label instead."
            )
        label = entry.label.labels or _as_class(str(entry.label.label))
        file = path.parent / entry.path.replace("\\", "/")
        listed[file] = Listed(label, entry.category == "testing")
    return listed


def label_in_name(path: Path) -> str | None:
    """The class of a file that is named as Edge Impulse names them; else None."""
    named = _SAMPLE_NAME.fullmatch(path.name)
    return _as_class(named["label"]) if named else None


def with_label(table: Table, label: str | list[_Span]) -> Table:
    """A sample with a column for its class, which is blank where it has none."""
    if isinstance(label, str):
        cells = TextCells(np.zeros(table.rows, np.int16), [label])
    else:
        labels = np.full(table.rows, "", object)
        for span in label:
            labels[max(span.start_index, 0) : max(span.end_index + 1, 0)] = span.label
        cells = TextCells.of(labels)
    return replace(with_timestamps(table), columns={**table.columns, "label": cells})


def _as_class(label: str) -> str:
    return "" if label == _NO_CLASS else label


def _convert(tree: Any, kind: type[Format], path: Path) -> Format:
    try:
        return msgspec.convert(tree, kind, strict=False)
    except msgspec.ValidationError as error:
        raise PerceptuiError(f"{path} is not in Edge Impulse's format: {error}.") from error
