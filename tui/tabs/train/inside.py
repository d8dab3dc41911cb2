"""The network itself, live while it trains."""

from perceptui.tui.tabs.base import View
from perceptui.tui.widgets.surface import DecisionSurface
from perceptui.tui.widgets.weights import WeightDiagram


class WeightsView(WeightDiagram, View):
    NAME, TITLE = "weights", "Weights"
    takes_focus = True

    def update(self) -> None:
        self.show(*self.session.trained or (self.session.network, self.session.data.dataset))


class SurfaceView(DecisionSurface, View):
    NAME, TITLE = "surface", "Decision surface"
    takes_focus = True

    def update(self) -> None:
        self.show(*self.session.trained or (self.session.network, self.session.data.dataset))
