"""What a foreign network's outputs mean: numbers, or which classes in which order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perceptui.core.data.cells import label_key
from perceptui.core.data.encoder import LabelColumn
from perceptui.core.data.limits import MAX_LABELS
from perceptui.core.data.names import tidy, unique_names
from perceptui.core.data.roles import kind_of
from perceptui.core.data.settings import ColumnSettings
from perceptui.core.data.table import Table, raw_values
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.dense import Foreign, Signal
from perceptui.core.formats.import_columns import (
    Columns,
)
from perceptui.core.model.profile import sample_rows
from perceptui.core.net.backprop import Layer, forward
from perceptui.core.wording import counted, listing


class Outputs(NamedTuple):
    """What the network answers, and a setting for each target that makes it so."""

    signal: Signal
    targets: dict[str, ColumnSettings]
    notes: list[str]
    order_guessed: bool = False


def find_outputs(
    foreign: Foreign, table: Table, columns: Columns, labels: Sequence[str]
) -> Outputs:
    signal, names = foreign.outputs, columns.targets
    width, ending = signal.width, signal.ends_in
    if len(names) not in (0, 1, width):
        raise PerceptuiError(
            f"{foreign.origin} has {counted(width, 'output')}, but there are {len(names):,} "
            f"targets: {listing(names)}. Give --target one column of classes, or one for each."
        )
    two_valued = [_is_two_valued(table, name) for name in names]
    if foreign.regression and labels:
        raise PerceptuiError(f"{foreign.origin} gives numbers, so it takes no labels.")
    if foreign.regression or (width > 1 and len(names) == width):
        classifies = False
    elif foreign.classes or labels:
        classifies = True
    elif not names:
        classifies = ending == "softmax" or (ending == "sigmoid" and width == 1)
    elif width == 1:
        classifies = two_valued[0]
    else:
        cells = table.columns[names[0]]
        classifies = (
            ending == "softmax" or kind_of(names[0], cells, ColumnSettings(), True) == "label"
        )
    if classifies:
        return _classes(foreign, table, columns, labels)

    if names and (len(names) != width or not all(table.columns[it].numeric for it in names)):
        raise PerceptuiError(
            f"{foreign.origin} gives {counted(width, 'number')}, and {listing(names)} cannot be "
            "the answers. Give --target a column of numbers for each, or the classes with --labels."
        )
    notes = []
    if not names:
        names = _new_names(
            table, [f"output{at + 1}" for at in range(width)] if width > 1 else ["output"]
        )
        if not foreign.regression:
            notes.append("The outputs are taken for numbers. If they score classes, give --labels.")
    scaling = "none" if ending else "z-score"
    own = ColumnSettings(kind="number", scaling=scaling, missing_codes=())  # type: ignore[arg-type]
    if ending == "sigmoid" and two_valued and all(_is_flag(table, name) for name in names):
        own = ColumnSettings(kind="label", labels=("0", "1"), encoding="spread")
    return Outputs(signal, dict.fromkeys(names, own), notes)


def _is_two_valued(table: Table, name: str) -> bool:
    cells = table.columns[name]
    return not cells.numeric or (cells.whole and len(cells.distinct) <= 2)


def _is_flag(table: Table, name: str) -> bool:
    return set(table.columns[name].distinct.tolist()) <= {0, 1}


def _new_names(table: Table, wanted: list[str]) -> list[str]:
    return list(unique_names([*table.names, *wanted])[len(table.names) :])


def _classes(foreign: Foreign, table: Table, columns: Columns, given: Sequence[str]) -> Outputs:
    signal, notes, target = foreign.outputs, [], next(iter(columns.targets), None)
    if signal.width > MAX_LABELS:
        raise PerceptuiError(f"{foreign.origin} is past the limit of {MAX_LABELS:,} classes.")
    labels, guessed = _class_labels(foreign, table, target, max(signal.width, 2), given)
    if guessed:
        notes.append(
            f"The network does not name its classes, so they are taken in sorted order: "
            f"{listing(labels)}. If its outputs have another, give --labels."
        )
    encoding = "one-hot" if signal.width > 1 else "spread"
    own = ColumnSettings(kind="label", labels=labels, encoding=encoding)  # type: ignore[arg-type]
    if signal.width > 1 and not signal.ends_in:
        signal = signal.activated("softmax")
        notes.append("The network ends in logits; the scores are their softmax.")
        if foreign.classes:
            notes.append(
                "It scores each class against the rest, so our labels are its own, but our scores "
                "are not its predict_proba."
            )
    elif signal.width == 1 and signal.ends_in in (None, "tanh"):
        if foreign.classes or not target or _changes_at_zero(signal, table, columns, labels):
            score = "(1 + it) / 2" if signal.ends_in else "its sigmoid"
            notes.append(
                f"The network ends in a {signal.ends_in or 'logit'}; the score is {score}."
            )
            signal = _as_probability(signal)
        else:
            notes.append(f"The output is no logit: from 0.5 up it means {labels[1]}.")
    return Outputs(signal, {target or _new_names(table, ["label"])[0]: own}, notes, guessed)


def _as_probability(signal: Signal) -> Signal:
    """Of one output whose class changes at 0. (1 + tanh(z)) / 2 is sigmoid(2z)."""
    if not signal.ends_in:
        return signal.activated("sigmoid")
    *others, (weights, biases, _) = signal.layers
    return replace(signal, layers=(*others, Layer(2 * weights, 2 * biases, "sigmoid")))


def _changes_at_zero(
    signal: Signal, table: Table, columns: Columns, labels: tuple[str, ...]
) -> bool:
    """A bare output may have been trained towards 0 and 1 itself. Its errors show which it is."""
    raw = np.column_stack([table.columns[name].numbers for name in columns.inputs])
    truth = table.raw([LabelColumn(columns.targets[0], labels, "spread")], columns.targets)[:, 0]
    for at, fill in signal.fills.items():
        raw[np.isnan(raw[:, at]), at] = fill
    usable = np.flatnonzero((truth >= 0) & np.isfinite(raw).all(axis=1))
    rows = sample_rows(usable[:, None], 0)[:, 0]
    as_it_is, as_probability = (
        np.sum((forward(it.finished(), raw[rows])[-1].values[:, 0] - truth[rows]) ** 2)
        for it in (signal, _as_probability(signal))
    )
    return bool(as_probability <= as_it_is)


def _class_labels(
    foreign: Foreign, table: Table, target: str | None, count: int, given: Sequence[str]
) -> tuple[tuple[str, ...], bool]:
    """A label for each of `count` classes, in the outputs' order; and whether that is a guess."""
    own = tuple(map(_text, given or foreign.classes))
    if (own and len({label_key(label) for label in own} - {""}) != count) or len(own) > count:
        raise PerceptuiError(
            f"{foreign.origin} has {count:,} classes, and each needs a label of its own, but they "
            f"are named {listing(own)}. Give them in the order of its outputs with --labels."
        )
    numbers = tuple(map(str, range(count)))
    named = tuple(map(_text, foreign.classes))
    if named != numbers and any(a != b and a in named for a, b in zip(own, named, strict=False)):
        raise PerceptuiError(
            f"{foreign.origin} names its outputs {listing(named)}, in that order. --labels can "
            "rename them, but not swap them."
        )
    if target is None:
        return own or numbers, False
    cells = table.columns[target]
    found = [label for label in cells.labels[1] if label]
    known = raw_values(cells, LabelColumn(target, own or numbers, "one-hot"))[~cells.blank] >= 0
    if known.all() or (own and known.any()):
        return own or numbers, False
    if len(found) == count and not given and own in ((), numbers):
        # As LabelEncoder, pandas' categories and numpy's unique would have numbered them.
        if cells.numeric and len(cells.distinct) == count:
            return tuple(map(_text, cells.distinct.tolist())), True
        return tuple(sorted(found)), True
    raise PerceptuiError(
        f"{foreign.origin} has the classes {listing(own or numbers, 6)}, but the column {target} "
        f"holds {listing(sorted(found), 6)}. Name the classes in the order of its outputs with "
        "--labels, or the column of answers with --target."
    )


def _text(label: object) -> str:
    return tidy(str(int(label) if isinstance(label, float) and label.is_integer() else label))


def better_order(actual: np.ndarray, given: np.ndarray, count: int) -> np.ndarray | None:
    """The class that each output stands for, if the answers clearly show it is not its own."""
    known = actual >= 0
    counts = np.zeros((count, count), np.int64)
    np.add.at(counts, (given[known].astype(np.intp), actual[known].astype(np.intp)), 1)
    order = counts.argmax(axis=1)
    gain = counts.max(axis=1).sum() - counts.trace()
    clear = gain > max(0.1 * known.sum(), 2) and counts.max(axis=1).sum() > 0.7 * known.sum()
    return order if clear and len(set(order)) == count else None
