"""A column at a glance, before and after scaling: for the Data tab and `inspect`."""

from typing import NamedTuple

import numpy as np

from perceptui.core.data.column_notes import special_values
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import BLANK, Column, Encoder, LabelColumn, NumberColumn
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table, raw_values
from perceptui.core.wording import counted


class Histogram(NamedTuple):
    counts: np.ndarray  # rows in each bin; for labels, with each label
    low: float
    high: float


class Summary(NamedTuple):
    extent: str  # "0.38 to 62.3", "0 to 34, 512, 1023" or "7 labels"
    missing: int  # rows
    distinct: int
    before: Histogram
    after: Histogram | None  # of what the network gets; None for a column that is not used
    labels: tuple[str, ...] = ()  # one for each of `before.counts`
    special: tuple[float, ...] = ()  # real values, too far out for the histograms


def summarize(dataset: Dataset, name: str, bins: int = 10) -> Summary:
    """One column of a dataset. It takes a few milliseconds for 100,000 rows."""
    kind = next(column.kind for column in dataset.columns if column.name == name)
    return summarize_column(dataset.table, name, kind, fitted_column(dataset.encoder, name), bins)


def fitted_column(encoder: Encoder, name: str) -> Column | None:
    return next((c for c in encoder.inputs + encoder.targets if c.name == name), None)


def summarize_column(
    table: Table, name: str, kind: Kind | None = None, column: Column | None = None, bins: int = 10
) -> Summary:
    """One column of a table, which need not be fit to train on."""
    cells = table.columns[name]
    if kind == "number" or (kind is None and cells.numeric):
        numbers = cells.numbers
        fitted = column if isinstance(column, NumberColumn) else None
        missing = fitted.is_missing(numbers.astype(np.float32)) if fitted else np.isnan(numbers)
        before = _histogram(numbers[~missing], bins)
        after = _histogram(normalized(fitted, numbers), bins) if fitted else None
        extent = f"{before.low:.6g} to {before.high:.6g}" if not missing.all() else "no numbers"
        special = tuple(special_values(fitted, cells)) if fitted else ()
        if special:
            extent += "".join(f", {value:.10g}" for value in special)
            missing &= ~np.isin(numbers, special)
        return Summary(extent, int(missing.sum()), len(cells.distinct), before, after, (), special)

    counts = dict(zip(cells.labels.texts, cells.labels.counts().tolist(), strict=True))
    blanks = counts.pop(BLANK, 0)
    labels, after = tuple(counts), None
    if isinstance(column, LabelColumn):
        places = {label: place for place, label in enumerate(column.labels)}
        labels = tuple(sorted(counts, key=lambda label: places.get(label, len(places))))
        indices = column.indices(raw_values(cells, column))
        after = Histogram(np.bincount(indices[indices >= 0], minlength=len(places)), 0, 1)
    before = Histogram(np.array([counts[label] for label in labels], int), 0, len(labels) - 1)
    return Summary(counted(len(labels), "label"), blanks, len(labels), before, after, labels)


def network_values(column: Column, raw: np.ndarray) -> np.ndarray:
    """What the network gets for some raw values of one column: [row, column.width]."""
    return Encoder((column,), ()).encode(raw[:, None]).matrix()


def normalized(column: NumberColumn, raw: np.ndarray) -> np.ndarray:
    """One figure for each raw value: its input, or how many of its ramps are up."""
    return network_values(column, raw)[:, : column.ramps or 1].sum(axis=1) + sum(column.ramp_means)


def _histogram(values: np.ndarray, bins: int) -> Histogram:
    if not len(values):
        return Histogram(np.zeros(bins, int), 0.0, 0.0)
    low, high = float(values.min()), float(values.max())
    places = ((values.astype(np.float64) - low) / (high - low or 1) * bins).astype(np.intp)
    return Histogram(np.bincount(places.clip(0, bins - 1), minlength=bins), low, high)
