"""The Network tab: the settings, and several ways of seeing inside."""

from rich.text import Text
from textual.app import ComposeResult

from perceptui.tui.keys import Key
from perceptui.tui.state.events import NOTHING, Changed
from perceptui.tui.tabs.base import Tab, View
from perceptui.tui.tabs.network.design import DesignView
from perceptui.tui.tabs.network.neurons import PerceptronView, ThresholdView
from perceptui.tui.tabs.network.seeds import SeedsView
from perceptui.tui.tabs.network.shape import costs
from perceptui.tui.tabs.network.steps import StepsView
from perceptui.tui.tabs.network.weights import WeightsView
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.strip import view_strip

_VIEWS: tuple[type[View], ...] = (
    DesignView,
    WeightsView,
    StepsView,
    ThresholdView,
    PerceptronView,
    SeedsView,
)
_NO_NETWORK = (
    "Data of one class needs no network: the model measures how far a reading lies from the normal "
    f"ones. Press {Key.TRAIN} to fit it. To tell classes apart, add rows of another, or choose a "
    f"target with {Key.TARGET} in the Data tab."
)


class NetworkTab(Tab):
    DEFAULT_CSS = """
    NetworkTab #strip { height: 1; padding: 0 1; }
    NetworkTab #notice { height: 1fr; }
    """

    NEEDS = {"": "a network, which a fault detector has not"}

    view_name = DesignView.NAME

    def compose(self) -> ComposeResult:
        self._strip, self._views = Lines(id="strip"), {view.NAME: view() for view in _VIEWS}
        self._notice = Lines(id="notice", classes="panel")
        self._notice.border_title, self._notice.display = "Fault detector", False
        yield self._strip
        yield self._notice
        for view in self._views.values():
            view.display = self.view_name == view.NAME
            yield view

    def update_view(self, changed: Changed) -> None:
        view, dataset = self._views[self.view_name], self.session.data.dataset
        detects = dataset is not None and dataset.encoder.detects
        self._notice.display, view.display, self._strip.display = detects, not detects, not detects
        if detects:
            self._notice.show([Text(_NO_NETWORK), Text(), *costs(self.session)[1:]])
            self.focus_first()
            return
        if changed == Changed.RUN and not view.animated():
            return
        view.update()
        if self.screen.focused not in self.screen.focus_chain:
            self.focus_first()
        self._strip.show([view_strip(self._views, view.NAME)])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._notice.display

    def names(self) -> dict[str, bool]:
        dataset = self.session.data.dataset
        return dict.fromkeys(self._views, not (dataset and dataset.encoder.detects))

    def show_view(self, name: str) -> None:
        self._views[self.view_name].display = False
        self.view_name = name
        self.update_view(NOTHING)
        self.focus_first()
