"""The board: its port, the work that is queued for it, and how the last of that turned out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from perceptui.core.actions.board_history import BoardHistory
from perceptui.core.actions.here import remember_port
from perceptui.core.actions.project import follow_wiring
from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import Board
from perceptui.core.data.dataset import Dataset
from perceptui.core.device.answers import LiveReading
from perceptui.core.device.bench import Bench
from perceptui.core.device.emulated.address import is_simulated, is_virtual
from perceptui.core.device.ports import VIRTUAL, board_for, is_emulated
from perceptui.core.errors import PerceptuiError
from perceptui.core.holders import holder_of_port
from perceptui.core.model.config import hardware
from perceptui.core.model.model import Model
from perceptui.core.project import Project
from perceptui.core.training.before_after import BeforeAfter, before_and_after
from perceptui.core.training.memory import recall
from perceptui.core.training.workspace import Workspace
from perceptui.tui.keys import Key
from perceptui.tui.state.data import OpenData
from perceptui.tui.state.design import Design
from perceptui.tui.state.events import Events
from perceptui.tui.state.project import OpenProject
from perceptui.tui.state.training import Training
from perceptui.tui.state.workers import Job, Result, Worker

NO_BOARD = f"No board is connected. Press {Key.PORT} to choose a port."


class Outcome(NamedTuple):
    text: str = ""
    notes: tuple[str, ...] = ()
    problem: str | None = None


class _Followed(NamedTuple):
    """What the bench has been given of the session."""

    model: Model | None
    hardware: dict[str, Any]
    project: Project | None
    dataset: Dataset | None


class Device:
    """Keeps the connection to the board, and gives it the session's model to follow.

    A port serves one request at a time, so each method queues a job and returns at once. The
    running one is `job`, and the result of the last one is `outcome`. The `bench` holds the port
    and its readings, and views read it directly. Its news is frequent and concerns one tab, so
    the device has `listeners` of its own.
    """

    def __init__(
        self,
        events: Events,
        workspace: Workspace,
        data: OpenData,
        design: Design,
        training: Training,
        project: OpenProject,
    ) -> None:
        self.bench = Bench(workspace.logs)
        self.outcome: Outcome | None = None
        self.change: BeforeAfter | None = None  # from the model before the current one
        self.scene_chosen = False  # whether the user has said what a pretend sensor is shown
        self.listeners: list[Callable[[], object]] = []
        self._events, self._workspace, self._worker = events, workspace, Worker(events)
        self._data, self._design, self._training = data, design, training
        self._followed: _Followed | None = None
        self._project, self.history = project, BoardHistory(workspace.root)
        self._first_port: str | None = None  # once the data is open; empty for the usual one
        self._port_given = False
        self._recalls_port = False
        self._resting = False

    @property
    def job(self) -> Job | None:
        return self._worker.jobs[0] if self._worker.busy else None

    @property
    def has_model(self) -> bool:
        """Whether there is one to put on the board."""
        return self._training.model is not None and not self.wants_learner

    @property
    def wants_learner(self) -> bool:
        """Whether the config is for a board that learns by itself."""
        return bool(self._design.config.buttons)

    @property
    def learns(self) -> bool:
        """Whether the board does; until it has said, whether it is meant to."""
        return bool(self.bench.classes) if self.bench.identity else self.wants_learner

    @property
    def stale(self) -> bool:
        """Whether the model is out of date, or one of our sketches holds another."""
        bench, model = self.bench, self._training.model
        if self.wants_learner:  # the board takes no model, so it cannot be behind
            return False
        if model is None or bench.identity is None or is_virtual(bench.url):
            return self._training.model_stale
        held = bench.held and bench.current and bench.current.model is model
        return self._training.model_stale or not held

    @property
    def board(self) -> Board:
        """The board on the port if it says what it is, else the one chosen in the Network tab."""
        return board_for(self.bench.url, None, self._design.config.board)

    def announce(self) -> None:
        for listener in self.listeners:
            listener()

    def show(self, outcome: Outcome | None) -> None:
        self.outcome = outcome
        self.announce()

    def require_model(self) -> Model:
        """The session's model, for the board and the precision that are chosen now."""
        model, config = self._training.model, self._design.config
        if model is None:
            cure = (
                "Wait for it to train."
                if self._training.running
                else f"Press {Key.TRAIN} to train one."
            )
            raise PerceptuiError(f"There is no model yet. {cure}")
        return model.with_hardware(hardware(config))

    def connect(self, url: str, baud: int | None = None, chosen: bool = True) -> None:
        """A port that the user has `chosen` is remembered for the next start."""
        if not url:
            raise PerceptuiError("There is no port. Choose or type one.")
        if not is_emulated(url) and (holder := holder_of_port(url)):
            self._events.held(holder, self.announce)  # the link keeps trying meanwhile
        self._first_port = None
        self.follow_model()  # an emulated board starts with it
        bench, root = self.bench, self._workspace.root
        rate, builds = baud or bench.baud, is_simulated(url)
        title = f"Building the firmware for {url}" if builds else f"Opening {url} at {rate} baud"

        def work(_: Reporter) -> None:
            bench.logs = self._workspace.logs  # which moves with the project
            bench.connect(url, rate, patient=True)
            if chosen and bench.link.connected:
                remember_port(root, url, rate)

        self.submit(title, work, self._show_notes)

    def keep_port(self) -> None:
        """A port that takes come from is the usual one, though the user never chose it."""
        remember_port(self._workspace.root, self.bench.url, self.bench.baud)

    def start(self, url: str | None) -> None:
        """Connect to this port, or else to the usual one, once it is known what is being opened."""
        self._port_given = url is not None
        if self._data.opening and (not url or is_emulated(url)):
            self._first_port = url or ""
        else:
            self._connect_first(url or "")

    def recall_port(self) -> None:
        """Make the usual port the one of the last work here, as it always is in a project."""
        self._recalls_port = True
        if self.bench.url and not self._port_given:
            self._connect_first("")

    def _connect_first(self, url: str) -> None:
        memory = recall(self._workspace.root)
        usual = memory.port if self._recalls_port or self._project.open else None
        baud = memory.baud if usual and url in ("", usual) else None
        self.connect(url or usual or VIRTUAL, baud, chosen=bool(url))

    def disconnect(self) -> None:
        self.submit("Disconnecting", lambda _: self.bench.disconnect())

    def close(self) -> None:
        self._worker.cancel()
        self.end_take()
        self.bench.disconnect()

    def stop_job(self) -> None:
        self._worker.stop()

    def end_take(self) -> None:
        if self.bench.take:
            self.bench.take.finish()

    def send(self, text: str) -> None:
        self.submit("", lambda _: self.bench.link.send(text))

    def identify(self, title: str = "Asking the board what it runs") -> None:
        def ask(_: Reporter) -> None:
            with self.bench.client() as client:
                client.identify()

        self.submit(title, ask)

    def catch_up(self) -> None:
        """Ask a board that learns what it holds, if typed commands have changed that."""
        if self.bench.listener.is_behind and not self._worker.busy:
            self.bench.listener.is_behind = False
            self.identify("")

    def replay(self, turn: int, done: Callable[[LiveReading], object]) -> None:
        """Ask the board about one of the model's own rows."""
        self.submit("", lambda _: self.bench.replay(turn), done)

    def follow_model(self) -> None:
        """Give the bench the session's model, config and data. The virtual board follows them."""
        bench, config, before = self.bench, self._design.config, self._followed
        model, earlier = self._training.model, self._training.earlier_model
        project, self.history.workspace = self._project.open, self._workspace.root
        now = self._followed = _Followed(model, hardware(config), project, self._data.dataset)

        def use(reporter: Reporter) -> None:
            bench.config = config
            bench.folder = project and follow_wiring(project, config, model, reporter)
            try:
                bench.use(model, config.precision)
            finally:
                bench.follow()
            self.history.follow(bench)

        def compare(_: Reporter) -> BeforeAfter | None:
            if earlier and model and now.dataset:
                return before_and_after(earlier, model, now.dataset)
            return None

        if not before or now.dataset is not before.dataset:
            self.history.dataset = now.dataset
            self.submit("", lambda _: bench.use_data(now.dataset))
        if not before or now[:3] != before[:3]:
            self.outcome = None
            self.submit("", use, self._show_notes)
        if not before or model is not before.model:
            self.change = None
            self.submit("", compare, partial(setattr, self, "change"))
        if self._first_port is not None and not self._data.opening:
            self._connect_first(self._first_port)
        elif before and project and project != before.project and bench.url:
            self._follow_project()

    def _follow_project(self) -> None:
        """The port stays, unless the project has its own. An emulated board needs its sketch."""
        bench, root = self.bench, self._workspace.root
        url = bench.url if self._port_given else recall(root).port or bench.url
        if url != bench.url or bench.emulated:
            self.connect(url, None if url == bench.url else recall(root).baud, url != VIRTUAL)
        elif bench.link.connected:
            remember_port(root, url, bench.baud)

    def recorded_with(self) -> dict[str, Any]:
        """The hardware settings for takes from this board, if they are those of a known sensor."""
        bench, settings = self.bench, hardware(self._design.config)
        sensor, identity, rig = bench.circuit.sensor, bench.identity, bench.emulation.rig
        if not (identity and (identity.sensor, identity.keys) == (sensor.driver, sensor.keys)):
            return {}
        if settings["sensor"] != sensor.spec:
            if not rig:  # whose URL or recording may have named another
                return {}
            outputs = settings["outputs"] if bench.circuit.outputs else None
            settings |= {"sensor": sensor.spec, "outputs": outputs, "rate": sensor.rate}
        return settings | ({"rate": sensor.rate} if rig and rig.address.rate else {})

    def rest(self, resting: bool) -> None:
        """Stop an emulated board's stream while nobody watches it, or start it again."""
        bench = self.bench
        if self._resting and not resting:  # or our own pause would be reported as a gap
            bench.forget_readings()

        def switch(_: Reporter) -> None:
            was_resting, self._resting = self._resting, False
            if not (bench.emulated and bench.link.connected):
                return
            recording = bench.take and not bench.take.finished.is_set()
            with bench.client() as client:
                if resting and not recording and (bench.identity or client.identify()).streaming:
                    client.stream(False)
                    self._resting = True
                elif was_resting:
                    client.stream(True)

        self.submit("", switch)

    def _show_notes(self, _: None) -> None:
        """Those on setting up an emulated board, each once."""
        emulation = self.bench.emulation
        notes, emulation.notes = emulation.notes, ()
        if notes and not self.outcome:
            self.outcome = Outcome(notes=notes)

    def submit(
        self,
        title: str,
        work: Callable[[Reporter], Result],
        done: Callable[[Result], object] = lambda _: None,
    ) -> None:
        """A job with no title goes unseen unless it fails. One with a title is queued only once."""

        def run(job: Job) -> Result:
            return work(Reporter(on_progress=job.progress))

        def finished(result: Result) -> None:
            done(result)
            self.announce()

        if title and any(job.title == title for job in self._worker.jobs):
            return
        self._worker.submit(run, finished, lambda why: self.show(Outcome(problem=why)), title)
        if title:
            self.show(None)
