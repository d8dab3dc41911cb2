"""The Network tab: the settings, and several ways of seeing inside."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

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
    "ones. Press t to fit it. To tell classes apart, add rows of another, or choose a target with "
    "g in the Data tab."
)


class NetworkTab(Tab):
    DEFAULT_CSS = """
    NetworkTab #strip { height: 1; padding: 0 1; }
    NetworkTab #notice { height: 1fr; }
    """
    BINDINGS = [
        Binding("v", "view(1)", "view", tooltip="The next view"),
        Binding("V", "view(-1)", "previous view", show=False),
    ]

    _current = 0

    def compose(self) -> ComposeResult:
        self._strip, self._views = Lines(id="strip"), [view() for view in _VIEWS]
        self._notice = Lines(id="notice", classes="panel")
        self._notice.border_title, self._notice.display = "Fault detector", False
        yield self._strip
        yield self._notice
        for view in self._views:
            view.display = view is self._views[0]
            yield view

    def update_view(self, changed: Changed) -> None:
        view, dataset = self._views[self._current], self.session.data.dataset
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
        self._strip.show([view_strip((kind.NAME for kind in _VIEWS), view.NAME)])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._notice.display

    def action_view(self, step: int) -> None:
        self._views[self._current].display = False
        self._current = (self._current + step) % len(self._views)
        self._views[self._current].display = True
        self.update_view(NOTHING)
        self.focus_first()
