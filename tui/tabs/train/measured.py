"""Views that run the network over many rows before they can show anything."""

from typing import Any

from perceptui.core.data.dataset import Dataset, Part
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.net.network import Network
from perceptui.tui.state.workers import Worker
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.empty import why_no_run
from perceptui.tui.text import number


class MeasuredView(View):
    """`measure` runs in the background, and `present` shows its result.

    While a run goes on, each measurement is of the newest weights; those in between are skipped.
    """

    def __init__(self) -> None:
        super().__init__()
        self._worker = Worker(self.session.events)
        self._measured: Network | None = None

    @property
    def why_empty(self) -> str:
        return "Measuring…" if self.session.trained else why_no_run(self.session)

    def measure(self, network: Network, dataset: Dataset) -> Any:
        raise NotImplementedError

    def present(self, result: Any) -> None:
        """`result` is None while there is no trained network."""
        raise NotImplementedError

    def update(self) -> None:
        trained = self.session.trained
        if trained is None:
            self._measured = None
            self.border_subtitle = ""
            self.present(None)
        elif not self._worker.busy and trained[0] is not self._measured:
            network, dataset = trained
            if self._measured is None:
                self.present(None)
            self._measured = network
            part = "held-back" if dataset.test.rows else "training"

            def done(result: Any) -> None:
                self.border_subtitle = f"{judged_part(dataset).rows:,} {part} rows"
                self.present(result)
                if self.is_on_screen:
                    self.update()

            self._worker.submit(lambda _: self.measure(network, dataset), done)


def judged_part(dataset: Dataset) -> Part:
    return dataset.test if dataset.test.rows else dataset.train


def cell_text(column: Column, raw: float) -> str:
    """A raw value as it stood in the file."""
    if raw != raw:
        return "blank"
    if isinstance(column, LabelColumn):
        return (column.labels[int(raw)] or "blank") if raw >= 0 else "unseen"
    return number(raw, 5)
