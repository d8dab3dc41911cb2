"""What a fault detector makes of the rows that it was tested on."""

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.net.network import Network
from perceptui.core.training.scoring import Tested
from perceptui.tui.style import MUTED
from perceptui.tui.tabs.train.measured import MeasuredView, tried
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
        parts = [scored or tried(network, dataset, dataset.tested)]
        if scored is None and dataset.test.rows:  # the few held back, among all the others
            parts.append(tried(network, dataset, dataset.train))
        places = np.concatenate([part.source_rows for part in parts]).argsort().argsort() + 1
        novelty = np.concatenate([part.answers.losses for part in parts])
        normal = parts[0].answers.actual[:, 0] == 0
        kinds = (
            ("training", np.arange(len(normal), len(places)), 2, MUTED),
            ("normal", np.flatnonzero(normal), 0, None),
            ("fault", np.flatnonzero(~normal), 1, None),
        )
        return [
            Series("unknown above", [1, len(places)], [1, 1], index=-1, style=MUTED),
            *(
                Series(name, places[rows], novelty[rows], False, index, style)
                for name, rows, index, style in kinds
                if len(rows)
            ),
        ]

    def present(self, result: list[Series] | None) -> None:
        self.border_title = f"Novelty of each {self.row_word}"
        self.show(result or (), x_label=self.row_word, y_label="novelty", empty=self.why_empty)
