"""The Train tab: a view of the run, its figures, and the settings to tune it by."""

import time
from collections.abc import Sequence
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from perceptui.core.formats.onnx_writer import model_file_content
from perceptui.core.training.history import history_csv
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.comparison import LIVE_SETTINGS
from perceptui.tui.state.events import Changed
from perceptui.tui.state.pace import PACES
from perceptui.tui.tabs.base import Tab, View
from perceptui.tui.tabs.train.curves import AccuracyView, CurveView, ErrorView
from perceptui.tui.tabs.train.inside import SurfaceView, WeightsView
from perceptui.tui.tabs.train.mistakes import ColumnsView, ConfusionView, FitView, WorstView
from perceptui.tui.tabs.train.novelty import NoveltyView
from perceptui.tui.tabs.train.report import ScoreView
from perceptui.tui.tabs.train.runs import RunsView
from perceptui.tui.tabs.train.status import Status, earlier_runs, remark
from perceptui.tui.tabs.train.sweep import SweepView
from perceptui.tui.tabs.train.trial import TrialView
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import ask_to_save
from perceptui.tui.widgets.fields import setting_field, stepped
from perceptui.tui.widgets.form import Field, Form
from perceptui.tui.widgets.listing import Listing
from perceptui.tui.widgets.strip import view_strip

_OTHER_VIEWS = (
    NoveltyView,
    AccuracyView,
    ConfusionView,
    FitView,
    WeightsView,
    SurfaceView,
    WorstView,
    ColumnsView,
    ScoreView,
    TrialView,
    RunsView,
    SweepView,
)
_DETECTOR_VIEWS = (NoveltyView, WorstView, ScoreView, TrialView, RunsView)  # it has no network
_NEW_RUN_SETTINGS = (
    "network.hidden",
    "network.activation",
    "training.optimizer",
    "training.epochs",
    "seed",
)
_SECONDS_BETWEEN_COMPANIONS = 1.5  # so that the main view gets most of a slow link
_NO_EARLIER_RUNS = f"Change a setting and press {Key.RESTART}, to compare."
_PACE_HELP = "How fast to let the run go. It never changes the result."


class TrainTab(Tab):
    HELP = (
        "Train tab. The learning rate, batch size, momentum and decay can be changed in mid-run, "
        "and the run records it. Other changes need a new run."
    )
    DEFAULT_CSS = """
    TrainTab #strip { height: 1; padding: 0 1; }
    TrainTab #remark { height: 2; padding: 0 1; }
    TrainTab #side { width: 32; }
    TrainTab Status { height: 7; }
    TrainTab #companions { height: 2fr; }
    TrainTab #companions > ConfusionView { min-width: 44; }
    TrainTab #stage > .panel { height: 3fr; }
    Screen.-wide TrainTab #side { width: 38; }
    TrainTab #earlier { display: none; height: 1fr; max-height: 10; padding: 0; }
    TrainTab Form.panel { height: 3fr; }
    Screen.-tall TrainTab Status { height: 14; }
    Screen.-tall TrainTab #earlier { display: block; }
    """
    SCOPED_CSS = False
    NEEDS = {
        "further": "a finished run of a network, with no other change",
        "skip": "a search that is under way",
        "configure_view": "a view that has settings",
        "save_model": "a trained model",
        "": "a run",
    }
    BINDINGS = [
        bind(Key.START, "skip", "stop", "Stop the search, and train the usual network"),
        bind(Key.RESTART, "restart", about="Start a new run with the settings as they are"),
        bind(Key.MORE, "tweak(1)", "change", "Raise the run's marked setting"),
        bind(Key.LESS, "tweak(-1)", about="Lower the run's marked setting", show=False),
        bind(Key.SAVE, "save_model", about="Save the model to a file"),
        bind(Key.NEXT, "step", "next step", "Train for a single step"),
        bind(Key.FASTER, "pace(1)"),
        bind(Key.SLOWER, "pace(-1)"),
        bind(Key.CONFIGURE, "configure_view", about="Choose what the plot shows"),
        by_name("further", "Train a finished run further, on a new schedule"),
        by_name("export_history", "Save the error history as CSV"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._error = ErrorView()
        self._views: list[View] = [self._error, *(view() for view in _OTHER_VIEWS)]
        self._view: View = self._error
        self.view_name = self._view.NAME
        self._companions = (ConfusionView(), FitView(), SurfaceView())
        self._companions_due = 0.0
        self._strip, self._remark = Lines(id="strip"), Lines(id="remark")
        self._status, self._form = Status(classes="panel"), Form(classes="panel")
        self._form.border_title = "Settings"
        self._form.help_lines = 3
        self._earlier = Listing(id="earlier", classes="panel")
        self._earlier.border_title, self._earlier.can_focus = "Earlier runs", False

    def compose(self) -> ComposeResult:
        for view in (*self._views, *self._companions):
            view.add_class("panel")
            view.border_title = view.TITLE
        for view in self._views:
            view.display = view is self._view
        for view in self._companions:
            view.can_focus = False
        yield self._strip
        with Horizontal():
            with Vertical(id="stage"):
                yield from self._views
                yield Horizontal(*self._companions, id="companions")
            yield Vertical(self._status, self._form, self._earlier, id="side")
        yield self._remark

    @property
    def stale(self) -> bool:
        return self.session.training.stale

    def focus_first(self) -> None:
        view = self._view
        inside = [part for part in view.walk_children(Widget, with_self=True) if part.focusable]
        self.screen.set_focus(inside[0] if inside and view.takes_focus else self._form)

    def update_view(self, changed: Changed) -> None:
        if not self._applies(self._view):
            self.action_next_view(1)
        if changed != Changed.RUN:
            self._form.show(self.settings())
            self._show_strip()
            self._earlier.show((), earlier_runs(self.session.training), empty=_NO_EARLIER_RUNS)
        self._status.show(self.session.training)
        self._remark.show([remark(self.session)])
        if changed == Changed.RUN and time.monotonic() < self._companions_due:
            self._view.update()
        else:
            self._update_views()

    def on_resize(self) -> None:
        if self.display:
            self.call_after_refresh(self._show_strip)
            self.call_after_refresh(self._update_views)

    def _update_views(self) -> None:
        self._view.update()
        self._companions_due = time.monotonic() + _SECONDS_BETWEEN_COMPANIONS
        # Set here and not by a CSS class, which would restyle every view at each switch.
        wide, tall = self.screen.has_class("-wide"), self.screen.has_class("-tall")
        accompanied = wide and tall and isinstance(self._view, CurveView)
        self.query_one("#side").display = wide or not self._view.WIDE
        self.query_one("#companions").display = accompanied
        if accompanied:
            for view in self._companions:
                view.display = view.applies()
                if view.display:
                    view.update()

    def settings(self) -> Sequence[Field]:
        session = self.session
        if self.detects:
            return [setting_field(session, "seed", "For a new run")]
        paces = {pace.name: pace for pace in PACES}
        pace = Field(
            "pace",
            session.training.pace.name,
            _PACE_HELP,
            lambda name: session.training.set_pace(paces[name]),
            self.action_pace,
            list(paces),
        )
        return [
            *(setting_field(session, key) for key in LIVE_SETTINGS),
            pace,
            *(setting_field(session, key, "For a new run") for key in _NEW_RUN_SETTINGS),
        ]

    def _show_strip(self) -> None:
        names = [view.NAME for view in self._views if self._applies(view)]
        self._strip.show([view_strip(names, self._view.NAME, self.screen.has_class("-wide"))])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session = self.session
        if action == "skip":
            return session.training.searching is not None
        if action == "further":
            return session.training.can_train_further and not self.detects
        if action == "configure_view":
            return not self._view.query(Form) and bool(self._view.settings())
        if action in ("restart", "export_history"):
            return session.training.run is not None
        return action != "save_model" or session.training.model is not None

    def names(self) -> dict[str, bool]:
        return {view.NAME: self._applies(view) for view in self._views}

    def show_view(self, name: str) -> None:
        self._show_view(next(view for view in self._views if name == view.NAME))

    def on_view_left(self) -> None:
        self._show_view(next(filter(self._applies, self._views)))

    def _applies(self, view: View) -> bool:
        return view.applies() and (not self.detects or isinstance(view, _DETECTOR_VIEWS))

    def _show_view(self, following: View) -> None:
        self._view.display, following.display = False, True
        self._view, self.view_name = following, following.NAME
        self._show_strip()
        self._update_views()
        self.focus_first()
        self.refresh_bindings()

    def action_step(self) -> None:
        self.session.training.step()

    def action_restart(self) -> None:
        self.session.training.restart()

    def action_skip(self) -> None:
        self.session.training.skip_search()

    def action_further(self) -> None:
        self.session.training.train_further()

    def action_pace(self, direction: int) -> None:
        training = self.session.training
        training.set_pace(stepped(PACES, training.pace, direction))

    def action_tweak(self, direction: int) -> None:
        """For a view that has the focus. If the settings are out of sight, it says what it did."""
        self._form.action_nudge(direction)
        if not self.query_one("#side").display:
            field = self.settings()[self._form.cursor]
            self.notify(f"{field.label}: {field.value}")

    def action_configure_view(self) -> None:
        self._view.action_configure()

    def action_save_model(self) -> None:
        if model := self.session.training.model:
            suggested = Path(f"{self.session.data.name}.json")
            if str(suggested.resolve()) in model.config.data.sources:  # the data is JSON too
                suggested = suggested.with_stem(f"{suggested.stem}-model")
            ask_to_save(
                self.app,
                "Save the model (as ONNX if the name ends in .onnx)",
                suggested,
                self.session.writer("model"),
                lambda path, writer: writer.write(path, model_file_content(model, path)),
            )

    def action_export_history(self) -> None:
        if run := self.session.training.run:
            ask_to_save(
                self.app,
                "Save the error history",
                Path(f"{self.session.data.name}-history.csv"),
                self.session.writer("history"),
                lambda path, writer: writer.write(path, history_csv(run.history)),
            )
