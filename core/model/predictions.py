"""A model's answers as named columns, and what is worth saying about them."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.data.cells import Coded
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.data.matching import match_columns
from perceptui.core.data.names import match_names
from perceptui.core.data.table import Table, raw_values
from perceptui.core.model.model import Model, Prediction
from perceptui.core.wording import counted, listing


def prediction_columns(
    model: Model, prediction: Prediction, printed: bool = True, score_names: Sequence[str] = ()
) -> dict[str, np.ndarray | Coded]:
    """`prediction` (one for each of several targets), a score per output, and `familiar`.

    Unless they are to be `printed`, labels get their Python types and scores are not rounded.
    """
    targets = model.encoder.targets
    if model.encoder.detects:
        # Its one label would be a wrong answer to a fault, so it says unknown, as a board does.
        codes, labels = (
            (~prediction.familiar).astype(np.intp),
            [*model.encoder.labels, UNKNOWN_LABEL],
        )
        novelty = prediction.scores[:, 0]
        return {
            "prediction": Coded(codes, labels) if printed else np.array(labels, object)[codes],
            "novelty": novelty.astype(np.float64).round(4) if printed else novelty,
            "familiar": prediction.familiar,
        }
    columns: dict[str, np.ndarray | Coded] = {}
    for target, answers in zip(targets, prediction.answers.T, strict=True):
        name = f"prediction_{target.name}" if targets[1:] else "prediction"
        if isinstance(target, LabelColumn):
            codes = answers.astype(np.intp)
            labels = list(target.labels)
            columns[name] = Coded(codes, labels) if printed else _typed_labels(target)[codes]
        else:
            columns[name] = answers
    owners = [target for target in targets for _ in range(target.width)]
    names = score_names or [name for target in targets for name in score_columns(model, target)]
    for target, name, scores in zip(owners, names, prediction.scores.T, strict=True):
        if printed and isinstance(target, LabelColumn):
            scores = scores.astype(np.float64).round(4)
        columns[name] = scores
    columns["familiar"] = prediction.familiar
    return columns


@lru_cache(16)
def _typed_labels(target: LabelColumn) -> np.ndarray:
    """Labels as pandas reads a column of them, so that an answer compares equal to the truth."""
    labels = target.labels
    if not target.strings and all(re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", it) for it in labels):
        return np.array([int(label) for label in labels], np.int64)
    if sorted(label.lower() for label in labels) == ["false", "true"]:
        return np.array([label.lower() == "true" for label in labels])
    return np.array(labels, object)


def score_columns(model: Model, target: Column) -> list[str]:
    prefix = f"score_{target.name}" if model.encoder.targets[1:] else "score"
    if not isinstance(target, LabelColumn):
        return [f"score_{target.name}"]
    if target.encoding == "one-hot":
        return [f"{prefix}_{label}" for label in target.labels]
    # The one output of a two-label target is the score of its second label.
    return [f"{prefix}_{target.labels[1]}" if len(target.labels) == 2 else prefix]


def unfamiliar_note(table: Table, prediction: Prediction, noun: str) -> list[str]:
    if not len(strange := np.flatnonzero(~prediction.familiar)):
        return []
    return [
        f"Unlike anything in the training data: {counted(len(strange), noun)} "
        f"({table.where(strange)}). A board answers unknown there."
    ]


def remarks(
    model: Model, table: Table, prediction: Prediction, expected: str | None = None
) -> list[str]:
    """Columns taken by position, unfamiliar rows, and the score against the table's answers.

    Those are in the target's own column, or else `expected` holds them as the one output's 0 or 1.
    """
    lines, noun = [], "row"
    if model.window:  # the table then has the last row of each
        noun = "event" if model.window.trigger else "window"
    wanted = [column.name for column in model.sample_encoder.inputs]
    found = match_columns(table, model.sample_encoder)
    if table.has_header and None in match_names(wanted, table.names):
        lines.append(f"Took the inputs by position: {listing([found[n] for n in wanted])}.")
    lines += unfamiliar_note(table, prediction, noun)
    target = model.encoder.targets[0]
    name = match_names([expected], table.names)[0] if expected else found.get(target.name)
    if name and isinstance(target, LabelColumn) and (not expected or target.width == 1):
        cells = table.columns[name]
        truth = cells.numbers if expected else raw_values(cells, target)
        known = ~np.isnan(truth)
        if model.encoder.detects and known.any():
            normal, refused = truth == 0, ~prediction.familiar
            kinds = [("false alarms", "normal", normal), ("caught", "other", known & ~normal)]
            counts = [
                f"{np.sum(rows & refused):,} {what} in {counted(int(rows.sum()), f'{kind} {noun}')}"
                for what, kind, rows in kinds
                if rows.any()
            ]
            lines.append(f"Against the column {name}: {', and '.join(counts)}.")
        elif count := int(known.sum()):
            wrong = int((truth != prediction.answers[:, 0])[known].sum())
            lines.append(f"Against the column {name}: {wrong:,} wrong of {counted(count, noun)}.")
    return lines
