"""Rows to send to a board that has no sensor."""

from typing import TYPE_CHECKING

import numpy as np

from perceptui.core.errors import PerceptuiError

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.model.model import Model

_MOST_ROWS = 1000


class DemoRows:
    """Rows of the data in a shuffled order, each with its right answer as the file has it.

    Without the data they are the model's generated rows, which have none.
    """

    def __init__(self, model: "Model", dataset: "Dataset | None") -> None:
        self.model = model
        found = _of_data(model, dataset)
        self._raw = found[0] if found else model.example_rows
        self._truths = found[1] if found else []
        self._order = np.random.default_rng(0).permutation(len(self._raw))

    def __getitem__(self, turn: int) -> tuple[np.ndarray, str | None]:
        at = self._order[turn % len(self._order)]
        return self._raw[at], self._truths[at] if self._truths else None


def _of_data(model: "Model", dataset: "Dataset | None") -> tuple[np.ndarray, list[str]] | None:
    from perceptui.core.data.matching import model_inputs  # pandas is slow to load

    if dataset is None:
        return None
    rows = np.append(dataset.train.source_rows, dataset.test.source_rows)
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _MOST_ROWS), replace=False)
    table = dataset.table.take(np.sort(rows))
    try:
        raw = model_inputs(table, model.encoder)
    except PerceptuiError:  # other data has been opened beside the model
        return None
    answers = [table.columns[target.name].texts(slice(None)) for target in dataset.encoder.targets]
    return raw, [", ".join(cells) for cells in zip(*answers, strict=True)]
