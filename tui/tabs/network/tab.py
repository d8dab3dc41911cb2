"""The Network tab: the settings, and several ways of seeing inside."""

from textual.app import ComposeResult
from textual.binding import Binding

from perceptui.tui.state.events import NOTHING, Changed
from perceptui.tui.tabs.base import Tab, View
from perceptui.tui.tabs.network.design import DesignView
from perceptui.tui.tabs.network.neurons import PerceptronView, ThresholdView
from perceptui.tui.tabs.network.seeds import SeedsView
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


class NetworkTab(Tab):
    DEFAULT_CSS = "NetworkTab #strip { height: 1; padding: 0 1; }"
    BINDINGS = [
        Binding("v", "view(1)", "view", tooltip="The next view"),
        Binding("V", "view(-1)", "previous view", show=False),
    ]

    _current = 0

    def compose(self) -> ComposeResult:
        self._strip, self._views = Lines(id="strip"), [view() for view in _VIEWS]
        yield self._strip
        for view in self._views:
            view.display = view is self._views[0]
            yield view

    def update_view(self, changed: Changed) -> None:
        view = self._views[self._current]
        if changed == Changed.RUN and not view.animated():
            return
        view.update()
        if self.screen.focused not in self.screen.focus_chain:
            self.focus_first()
        self._strip.show([view_strip((kind.NAME for kind in _VIEWS), view.NAME)])

    def action_view(self, step: int) -> None:
        self._views[self._current].display = False
        self._current = (self._current + step) % len(self._views)
        self._views[self._current].display = True
        self.update_view(NOTHING)
        self.focus_first()
