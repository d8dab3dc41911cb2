"""Views that run the network over many rows before they can show anything."""

from typing import Any

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.data.part import Part
from perceptui.core.net.network import Network
from perceptui.core.training.scoring import Tested, answering_model, try_network, try_on
from perceptui.tui.state.workers import Worker
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.empty import why_no_run
from perceptui.tui.text import number


class MeasuredView(View):
    """`measure` runs in the background, and `present` shows its result.

    While a run goes on, each measurement is of the newest weights; those in between are skipped.
    Before any run, a large screen shows how the starting weights answer.
    """

    COUNTS_ANSWERS = True  # those of the run's score, once it has one

    def __init__(self) -> None:
        super().__init__()
        self._worker = Worker(self.session.events)
        self._measured: Network | None = None

    @property
    def why_empty(self) -> str:
        return "Measuring…" if self.session.trained else why_no_run(self.session)

    def measure(self, network: Network, dataset: Dataset, scored: Tested | None) -> Any:
        raise NotImplementedError

    def present(self, result: Any) -> None:
        """`result` is None while there is nothing to measure."""
        raise NotImplementedError

    def update(self) -> None:
        trained = (
            self.latest_network if self.large and self.COUNTS_ANSWERS else self.session.trained
        )
        if trained is None:
            self._measured = None
            self.border_subtitle = ""
            self.present(None)
        elif not self._worker.busy and trained[0] is not self._measured:
            network, dataset = trained
            if self._measured is None:
                self.present(None)
            self._measured = network
            run = self.session.training.run
            scored = run.tested if run and self.COUNTS_ANSWERS else None
            held = (run.dataset if run and scored else dataset).test.rows
            rows = len(scored.source_rows) if scored else dataset.tested.rows

            unit = "row" if not dataset.window else self.row_word if held else "window"
            model = None if run else self.session.training.model
            kind = "held-back" if held else "given" if model and model.imported else "training"
            metrics = run.model.metrics if run and run.model and scored else None
            in_turns = metrics and metrics.turns > 1
            what = f"{unit}s held back in turns" if in_turns else f"{kind} {unit}s"
            what += "" if self.session.trained else ", before training"

            def done(result: Any) -> None:
                self.border_subtitle = f"{rows:,} {what}"
                self.present(result)
                if self.is_on_screen:
                    self.update()

            self._worker.submit(lambda _: self.measure(network, dataset, scored), done)


def tried(network: Network, dataset: Dataset, part: Part) -> Tested:
    """Its answers where no run has scored it. A detector's do not come from its network."""
    if dataset.encoder.detects:
        return try_on(answering_model(dataset, network), part)
    return try_network(network, part)


def cell_text(column: Column, raw: float) -> str:
    """A raw value as it stood in the file."""
    if raw != raw:
        return "blank"
    if isinstance(column, LabelColumn):
        return (column.labels[int(raw)] or "blank") if raw >= 0 else "unseen"
    return number(raw, 5)
