"""What the views of the Train tab have in common."""

from typing import TYPE_CHECKING, Any, cast

from textual.message import Message
from textual.widget import Widget

from perceptui.core.data.dataset import Dataset, Part
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.net.network import Network
from perceptui.tui.state.session import Session
from perceptui.tui.text import number

if TYPE_CHECKING:
    from perceptui.tui.app import Workbench

UNTRAINED = "Press t to train."
COMPILING = "Compiling the training code for this processor. It takes a few seconds, once."


class View(Widget):
    """One way of looking at a run."""

    NAME = ""  # in the strip of views
    TITLE = ""
    takes_focus = False  # otherwise the settings keep it, to be tuned while watching
    WIDE = False  # on a small screen, it takes the place of the settings too

    class Left(Message):
        """The view has started or opened a run, which is best seen in the error plot."""

    @property
    def session(self) -> Session:
        return cast("Workbench", self.app).session

    def applies(self) -> bool:
        """Whether the view has a meaning for this data."""
        return True

    def update(self) -> None:
        raise NotImplementedError

    @property
    def why_empty(self) -> str:
        session = self.session
        if session.loading:
            return f"{session.loading[0]}…"
        if session.problem:
            where = "2 to change the network" if session.dataset else "o to open data"
            return f"{session.problem}\n\nPress {where}."
        if session.model and not session.starting:
            return "A saved model has no curves. Press v for the other views, or t to train anew."
        if session.starting:
            return COMPILING if session.compiling else "Starting…"
        return UNTRAINED


class MeasuredView(View):
    """A view that runs the network over many rows. It does so in a worker, one at a time."""

    _busy = False
    _measured: Network | None = None

    @property
    def why_empty(self) -> str:
        return "Measuring…" if self.session.trained else super().why_empty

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
        elif not self._busy and trained[0] is not self._measured:
            network, dataset = trained
            if self._measured is None:
                self.present(None)
            self._busy, self._measured = True, network
            part = "held-back" if dataset.test.rows else "training"

            def done(result: Any) -> None:
                self._busy = False
                self.border_subtitle = f"{judged_part(dataset).rows:,} {part} rows"
                self.present(result)
                if self.is_on_screen:
                    self.update()

            self.session.background(lambda: self.measure(network, dataset), done)


def judged_part(dataset: Dataset) -> Part:
    return dataset.test if dataset.test.rows else dataset.train


def cell_text(column: Column, raw: float) -> str:
    """A raw value as it stood in the file."""
    if raw != raw:
        return "blank"
    if isinstance(column, LabelColumn):
        return (column.labels[int(raw)] or "blank") if raw >= 0 else "unseen"
    return number(raw, 5)
