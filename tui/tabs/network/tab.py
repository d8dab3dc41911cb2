"""The Network tab: the settings, and several ways of seeing inside."""

from rich.text import Text
from textual.app import ComposeResult

from perceptui.tui.keys import Key
from perceptui.tui.state.events import Changed
from perceptui.tui.tabs.base import NetworkView, Tab, panel
from perceptui.tui.tabs.merged import MergedView
from perceptui.tui.tabs.network.design import DesignView
from perceptui.tui.tabs.network.neurons import PerceptronView, ThresholdView
from perceptui.tui.tabs.network.seeds import SeedsView
from perceptui.tui.tabs.network.steps import StepsView
from perceptui.tui.tabs.network.weights import WeightsView
from perceptui.tui.tabs.shape import costs
from perceptui.tui.tabs.train.mistakes import WorstView
from perceptui.tui.tabs.train.novelty import NoveltyView
from perceptui.tui.widgets.canvas import Lines

_NO_NETWORK = (
    "Data of one class needs no network: the model measures how far a reading lies from the normal "
    f"ones. Press {Key.TRAIN} to fit it. To tell classes apart, add rows of another, or choose a "
    f"target with {Key.TARGET} in the Data tab."
)


class DetectorView(NetworkView):
    NAME, TITLE, ONLY_FOR = "detector", "Fault detector", "data of one class"
    DEFAULT_CSS = "DetectorView Lines { height: auto; }"

    def compose(self) -> ComposeResult:
        self._about, worst = panel(Lines(), self.TITLE), WorstView()
        self._rows = MergedView(NoveltyView(), worst, companions=[worst])
        yield from (self._about, self._rows)

    def applies(self) -> bool:
        return not super().applies()

    def update(self) -> None:
        self._about.show([Text(_NO_NETWORK), Text(), *costs(self.session)[1:]])
        self._rows.update()


class NetworkTab(Tab):
    def __init__(self) -> None:
        views = DesignView, WeightsView, StepsView, ThresholdView, PerceptronView, SeedsView
        super().__init__(*(view() for view in views), DetectorView())

    def compose(self) -> ComposeResult:
        yield from (self.strip, *self.views)

    def update_view(self, changed: Changed) -> None:
        if changed != Changed.RUN or self.view.animated():
            self.view.update()
