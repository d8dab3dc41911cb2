"""Where a network goes wrong, and what it relies on."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from rich.text import Text

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.part import Part
from perceptui.core.net import metrics
from perceptui.core.net.network import Network
from perceptui.core.training.scoring import Tested
from perceptui.tui.style import ACCENT, BAD, MUTED, WARN
from perceptui.tui.tabs.train.measured import MeasuredView, cell_text, tried
from perceptui.tui.text import number, safe
from perceptui.tui.widgets.confusion import ConfusionMatrix
from perceptui.tui.widgets.listing import Cell, Listing
from perceptui.tui.widgets.plot import Plot, Series

_MOST_COLUMNS = 24  # no screen has room for more


def _first_target(view: MeasuredView) -> type | None:
    dataset = view.session.trained[1] if view.session.trained else view.session.data.dataset
    return type(dataset.encoder.targets[0]) if dataset else None


class ConfusionView(ConfusionMatrix, MeasuredView):
    NAME, TITLE = "confusion", "Confusion matrix"
    ONLY_FOR = "classes to tell apart"
    WIDE = takes_focus = True

    def applies(self) -> bool:
        return _first_target(self) is not NumberColumn and not self.detects

    def measure(
        self, network: Network, dataset: Dataset, scored: Tested | None
    ) -> metrics.Confusion:
        return (scored or tried(network, dataset, dataset.tested)).answers.confusion(
            dataset.encoder
        )

    def present(self, result: metrics.Confusion | None) -> None:
        labels, counts = result or ((), ())
        answers = (*labels, "unknown")[: np.shape(counts)[-1]]
        self.show(labels, counts, answers, self.why_empty)


class FitView(Plot, MeasuredView):
    NAME, TITLE = "fit", "Predicted against actual"
    ONLY_FOR = "a number to predict"

    def applies(self) -> bool:
        return _first_target(self) is NumberColumn and not self.detects

    def measure(self, network: Network, dataset: Dataset, scored: Tested | None) -> list[Series]:
        encoder = dataset.encoder
        actual, predicted, *_ = (scored or tried(network, dataset, dataset.tested)).answers
        numbers = [
            n for n, column in enumerate(encoder.targets) if isinstance(column, NumberColumn)
        ]
        ends = [actual[:, numbers].min(), actual[:, numbers].max()]
        return [
            Series("perfect", ends, ends, index=-1, style=MUTED, shows_through=True),
            *(
                Series(encoder.targets[n].name, actual[:, n], predicted[:, n], False, n)
                for n in numbers
            ),
        ]

    def present(self, result: list[Series] | None) -> None:
        self.show(result or (), x_label="actual", y_label="predicted", empty=self.why_empty)


class WorstView(Listing, MeasuredView):
    NAME, TITLE = "worst", "The worst rows"
    HELP = "The rows with the largest error, with their raw values. Look for wrong classes here."
    WIDE = takes_focus = True

    def measure(
        self, network: Network, dataset: Dataset, scored: Tested | None
    ) -> tuple[list[str], list[list[Cell]]]:
        tested, encoder = scored or tried(network, dataset, dataset.tested), dataset.encoder
        answers, inputs = tested.answers, encoder.inputs[:_MOST_COLUMNS]
        inputs = () if dataset.window else inputs  # features say little to a reader
        worst, right = answers.worst(), answers.top_label_right(encoder)
        raw = Part(dataset.table, dataset.sample_encoder, tested.source_rows[worst]).raw
        rows: list[list[Cell]] = []
        for row, values in zip(worst, raw, strict=True):
            given = ", ".join(map(cell_text, encoder.targets, answers.given[row]))
            refused = answers.familiar is not None and not answers.familiar[row]
            refusal = "missed" if tested.missed[row] else "unknown"
            rows.append(
                [
                    safe(dataset.table.where(tested.source_rows[[row]]), MUTED),
                    ", ".join(map(cell_text, encoder.targets, answers.actual[row])),
                    safe(refusal, WARN) if refused else safe(given, "" if right[row] else BAD),
                    number(answers.losses[row], 2),
                    *map(cell_text, inputs, values),
                ]
            )
        measure = "novelty" if encoder.detects else "error"
        return ["where", "actual", "answer", measure, *(column.name for column in inputs)], rows

    def present(self, result: Any) -> None:
        header, rows = result or ((), ())
        self.border_title = f"The worst {self.row_word}s"
        self.show(header, rows, empty=self.why_empty)


class ColumnsView(Listing, MeasuredView):
    NAME, TITLE = "columns", "Which columns matter"
    HELP = "How much the error rises when one column is shuffled. Near 0, the network ignores it."

    COUNTS_ANSWERS = False
    takes_focus = True

    _rises: Sequence[tuple[str, float]] = ()

    def applies(self) -> bool:
        return not self.detects

    def measure(
        self, network: Network, dataset: Dataset, scored: Tested | None
    ) -> list[tuple[str, float]]:
        part = dataset.tested
        return metrics.importance(dataset.encoder, network, part.raw, part.targets)

    def present(self, result: list[tuple[str, float]] | None) -> None:
        self._rises = result or ()
        self.border_title = self.TITLE if self.row_word == "row" else "Which features matter"
        self.on_resize()

    def on_resize(self) -> None:
        largest = max((rise for _, rise in self._rises), default=0)
        longest = max((len(name) for name, _ in self._rises), default=0)
        room = max(self.size.width - max(longest, 8) - 17, 6)  # what the other columns leave
        figure = partial(number, digits=1) if 0 < largest < 0.005 else "{:z.3f}".format
        rows = [
            (name, figure(rise), Text("━" * round(rise / (largest or 1) * room), ACCENT))
            for name, rise in self._rises
        ]
        self.show(("shuffled", "error rises", ""), rows, right=(1,), empty=self.why_empty)
