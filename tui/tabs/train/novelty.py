"""What a fault detector makes of the rows that it was tested on."""

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.net.network import Network
from perceptui.core.training.scoring import Tested, answering_model, try_on
from perceptui.tui.style import MUTED
from perceptui.tui.tabs.train.measured import MeasuredView
from perceptui.tui.widgets.plot import Plot, Series


class NoveltyView(Plot, MeasuredView):
    NAME, TITLE = "novelty", "Novelty of each row"
    ONLY_FOR = "a fault detector"
    HELP = (
        "How far each row lies from the normal ones. Above 1 the answer is unknown: a false alarm "
        "for a normal row, and a catch for a fault."
    )

    def applies(self) -> bool:
        return self.detects

    def measure(self, network: Network, dataset: Dataset, scored: Tested | None) -> list[Series]:
        if not dataset.encoder.detects:
            return []
        tested = scored or try_on(answering_model(dataset, network), dataset.tested)
        order = np.argsort(tested.source_rows)
        novelty, normal = tested.answers.losses[order], tested.answers.actual[order, 0] == 0
        kinds = {"normal": np.flatnonzero(normal), "fault": np.flatnonzero(~normal)}
        return [
            Series("unknown above", [1, len(order)], [1, 1], index=-1, style=MUTED),
            *(
                Series(name, rows + 1, novelty[rows], False, index)
                for index, (name, rows) in enumerate(kinds.items())
                if len(rows)
            ),
        ]

    def present(self, result: list[Series] | None) -> None:
        self.border_title = f"Novelty of each {self.row_word}"
        self.show(result or (), x_label=self.row_word, y_label="novelty", empty=self.why_empty)
