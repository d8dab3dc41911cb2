"""The Train tab's merged views, and the pictures of the network that they hold."""

from perceptui.tui.tabs.base import FEW_ROWS, NetworkView, View
from perceptui.tui.tabs.empty import why_no_network
from perceptui.tui.tabs.merged import MergedView
from perceptui.tui.tabs.shape import Shape
from perceptui.tui.tabs.train.curves import AccuracyView, ErrorView
from perceptui.tui.tabs.train.mistakes import ColumnsView, ConfusionView, FitView, WorstView
from perceptui.tui.tabs.train.novelty import NoveltyView
from perceptui.tui.tabs.train.report import ReportView
from perceptui.tui.widgets.fields import YES_NO, choice_field
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.neurons import NeuronSurfaces
from perceptui.tui.widgets.surface import DecisionSurface
from perceptui.tui.widgets.weights import WeightDiagram

_FEW_COLUMNS = 7


class _PictureView(View):
    """A picture of the run's network, or before a run, of the starting weights."""

    takes_focus = True
    empty: str

    def applies(self) -> bool:
        return not self.detects

    def update(self) -> None:
        assert isinstance(self, WeightDiagram | DecisionSurface)
        self.empty = why_no_network(self.session)
        self.show(*self.session.trained or (self.session.network, self.session.data.dataset))


class WeightsView(WeightDiagram, _PictureView):
    NAME, TITLE = "weights", "Weights"


class SurfaceView(DecisionSurface, _PictureView):
    NAME, TITLE = "surface", "Decision surface"


class NeuronsView(NeuronSurfaces, _PictureView, can_focus=False):
    TITLE = "Hidden neurons"

    def applies(self) -> bool:
        trained = self.session.trained
        widths = trained[0].widths if trained else self.session.design.widths
        return len(widths) > 2 and not self.detects


class PlanView(Shape, NetworkView):
    TITLE = "The network to train"

    def update(self) -> None:
        self.redraw()


class CurvesView(MergedView):
    NAME, TITLE = "curves", "The error and the accuracy while it learns"

    def __init__(self) -> None:
        self.error, accuracy, self._surface = ErrorView(), AccuracyView(), SurfaceView()
        self._neurons, self._answers = NeuronsView(self._surface), (ConfusionView(), FitView())
        below = self._neurons, *self._answers
        super().__init__(
            self._surface, self.error, *below, accuracy, companions=(self._surface, *below)
        )

    @property
    def has_two_inputs(self) -> bool:
        """Then the surface shows all that the network does."""
        subject = self._subject
        return subject is not None and len(subject.encoder.inputs) == 2

    def settings(self) -> list[Field]:
        def field(label: str, about: str, name: str) -> Field:
            def accept(value: bool) -> None:
                setattr(self.error, name, value)
                self.error.update()

            return choice_field(label, about, YES_NO, getattr(self.error, name), accept)

        return [
            field("log scale", "Gives small errors as much room as large ones.", "log_scale"),
            field("min and max", "Plots the smallest, mean and largest error of a row.", "spread"),
            *(self._surface.settings() if self._surface.display else ()),
        ]

    def lively(self) -> list[View]:
        return [self.part, self._surface] if self.has_two_inputs else [self.part]

    def in_sight(self) -> list[View]:
        if not self.large:
            return self.lively()
        hidden = (
            self._answers if self.has_two_inputs and self._neurons.applies() else [self._neurons]
        )
        return [part for part in super().in_sight() if part not in hidden]


class InsideView(MergedView):
    NAME, TITLE = "inside", "What the network has learned"

    def __init__(self) -> None:
        surface = SurfaceView()
        neurons = NeuronsView(surface)
        super().__init__(surface, WeightsView(), neurons, ColumnsView(), companions=[neurons])

    def spans(self, shown: list[View]) -> list[tuple[int, int]]:
        """A few columns leave most of their side to the weights."""
        if len(shown) == 1:
            return super().spans(shown)
        subject = self._subject
        columns = 1 if subject and len(subject.encoder.inputs) <= _FEW_COLUMNS else 2
        left = [2, 2] if len(shown) == 4 else [4]
        return [(1, rows) for rows in (left[0], 4 - columns, *left[1:], columns)]


class ScoreView(MergedView):
    NAME, TITLE = "score", "The score, and the mistakes"

    def __init__(self) -> None:
        self._surface = SurfaceView()
        parts = ConfusionView(), FitView(), NoveltyView(), ReportView(), WorstView()
        super().__init__(*parts, self._surface, companions=[self._surface])

    def in_sight(self) -> list[View]:
        """The surface takes the room that a short list of rows leaves."""
        dataset = self.session.data.dataset
        few = dataset is not None and dataset.table.rows <= FEW_ROWS
        return [part for part in super().in_sight() if few or part is not self._surface]

    def spans(self, shown: list[View]) -> list[tuple[int, int]]:
        return [(1, 1), (1, 1), (2, 1)] if len(shown) == 3 else super().spans(shown)
