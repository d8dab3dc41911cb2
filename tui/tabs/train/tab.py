"""The Train tab: a view of the run, its figures, and the settings to tune it by."""

from collections.abc import Sequence
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from perceptui.core.formats.onnx_writer import model_file_content
from perceptui.core.training.history import history_csv
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.comparison import LIVE_SETTINGS
from perceptui.tui.state.events import Changed
from perceptui.tui.state.pace import PACES
from perceptui.tui.tabs.base import Tab, panel
from perceptui.tui.tabs.train.runs import RunsView
from perceptui.tui.tabs.train.status import Status, earlier_runs, in_full, remark
from perceptui.tui.tabs.train.sweep import SweepView
from perceptui.tui.tabs.train.trial import TrialView
from perceptui.tui.tabs.train.views import CurvesView, InsideView, PlanView, ScoreView
from perceptui.tui.widgets.abridged import Abridged
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Notice, ask_to_save
from perceptui.tui.widgets.fields import setting_field, stepped
from perceptui.tui.widgets.form import Field, Form

_NEW_RUN_SETTINGS = (
    "network.hidden",
    "network.activation",
    "training.optimizer",
    "training.epochs",
    "seed",
)
_SHORT_NAMES = {"learning rate": "rate", "batch size": "batch", "hidden neurons": "neurons"}
_NO_EARLIER_RUNS = f"Change a setting and press {Key.RESTART}, to compare."
_PACE_HELP = "How fast to let the run go. It never changes the result."


class TrainTab(Tab):
    HELP = (
        "Train tab. The learning rate, batch size, momentum and decay can be changed in mid-run, "
        "and the run records it. Other changes need a new run."
    )
    DEFAULT_CSS = """
    TrainTab #remark { height: 2; padding: 0 1; }
    TrainTab #body { layout: horizontal; }
    TrainTab #side { width: 32; }
    TrainTab Status { height: 7; }
    TrainTab #side.-below { layout: horizontal; width: 1fr; height: 7; }
    TrainTab #earlier { display: none; height: 1fr; }
    Screen.-lesson TrainTab #remark { display: none; }
    Screen.-lesson.-short TrainTab .-below Status { height: 5; }
    Screen.-lesson.-short TrainTab #side.-below { height: 5; }
    Screen.-wide TrainTab #side { width: 38; }
    Screen.-tall TrainTab #side.-below, Screen.-tall TrainTab Status { height: 14; }
    Screen.-tall TrainTab #side Form { height: 3fr; max-height: 17; }
    Screen.-tall.-wide TrainTab #earlier { display: block; }
    """
    SCOPED_CSS = False
    NEEDS = {
        "further": "a finished run of a network, with no other change",
        "skip": "a search that is under way",
        "configure_view": "the curves view",
        "save_model": "a trained model",
        "": "a run",
    }
    BINDINGS = [
        bind(Key.START, "skip", "stop", "Stop the search, and train the usual network"),
        bind(Key.MORE, "tweak(1)", "change", "Raise the run's marked setting"),
        bind(Key.LESS, "tweak(-1)", about="Lower the run's marked setting", show=False),
        bind(Key.RESTART, "restart", about="Start a new run with the settings as they are"),
        bind(Key.INFO, "info", about="Read the remark and the score in full", show=False),
        bind(Key.SAVE, "save_model", about="Save the model to a file"),
        bind(Key.NEXT, "step", "next step", "Train for a single step"),
        bind(Key.FASTER, "pace(1)"),
        bind(Key.SLOWER, "pace(-1)"),
        bind(Key.CONFIGURE, "configure_view", about="Choose what the plot shows"),
        by_name("further", "Train a finished run further, on a new schedule"),
        by_name("export_history", "Save the error history as CSV"),
    ]

    def __init__(self) -> None:
        self._curves, self._remark = CurvesView(), Abridged(id="remark")
        super().__init__(
            self._curves, InsideView(), ScoreView(), TrialView(), RunsView(), SweepView()
        )
        self._status, self._form = Status(classes="panel"), Form(classes="panel")
        self._earlier = panel(Lines(id="earlier"), "Earlier runs")

    def compose(self) -> ComposeResult:
        self._side = Container(self._status, self._form, self._earlier, id="side")
        self.filler = PlanView(self.session)
        self._body = Container(Container(*self.views, self.filler), self._side, id="body")
        for view in (*self.views, self.filler):
            if not view.parts:
                panel(view, view.TITLE)
        yield from (self.strip, self._body, self._remark)

    @property
    def stale(self) -> bool:
        return self.session.training.stale

    @property
    def key_labels(self) -> dict[str, str]:
        """For the footer: the setting that + and - change."""
        label = self._form.field.label if self._form.fields else "change"
        return {"tweak(1)": _SHORT_NAMES.get(label, label)}

    def focus_first(self) -> None:
        view = self.view.part
        inside = [part for part in view.walk_children(Widget, with_self=True) if part.focusable]
        self.screen.set_focus(inside[0] if inside and view.takes_focus else self._form)

    def update_view(self, changed: Changed) -> None:
        if changed != Changed.RUN:
            self._form.show(self.settings())
            training = self.session.training
            self._form.border_title = self.settings_title
            self._earlier.show(
                earlier_runs(training), _NO_EARLIER_RUNS if training.run else "None."
            )
            self._place_side()
        self._status.show(self.session.training)
        self._remark.show([remark(self.session)])
        self.view.update()

    def _place_side(self) -> None:
        """On a narrow screen it goes below two plots, and gives way to a wide table."""
        wide = self.screen.has_class("-wide")
        below = not wide and self.view is self._curves and self._curves.has_two_inputs
        self._side.display = wide or not self.view.part.WIDE
        if below != self._side.has_class("-below"):  # setting a layout repaints the whole tab
            self._side.set_class(below, "-below")
            self._body.styles.layout = "vertical" if below else "horizontal"
        self._form.help_lines = 0 if below else 3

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

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session = self.session
        if action == "skip":
            return session.training.searching is not None
        if action == "further":
            return session.training.can_train_further and not self.detects
        if action == "configure_view":
            return self.view is self._curves
        if action in ("restart", "export_history"):
            return session.training.run is not None
        if action == "info":
            return bool(session.training.run or session.training.model)
        if action == "save_model":
            return session.training.model is not None
        return super().check_action(action, parameters)

    def action_info(self) -> None:
        self.app.push_screen(Notice("The run and its score", in_full(self.session)))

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
        before = self.settings()[self._form.cursor].value
        self._form.action_nudge(direction)
        if not self._side.display:
            field = self.settings()[self._form.cursor]
            change = f"stays {before}" if field.value == before else f"{before} to {field.value}"
            self.notify(self._form.error or f"The run's {field.label}: {change}")

    def action_configure_view(self) -> None:
        self._curves.action_configure()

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
