"""The board: its port, the work that is queued for it, and how the last of that turned out."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from perceptui.core.actions import deploy
from perceptui.core.actions.board_history import BoardHistory
from perceptui.core.actions.project import flash_project, follow_wiring
from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.actions.teach import Taught, require_teachable, teach
from perceptui.core.boards import Board
from perceptui.core.data.dataset import Dataset
from perceptui.core.device.answers import LiveReading
from perceptui.core.device.bench import Bench
from perceptui.core.device.capture import checked_label
from perceptui.core.device.emulated.address import is_simulated, is_virtual
from perceptui.core.device.ports import VIRTUAL, board_for, is_emulated
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, real_path
from perceptui.core.firmware.keys import NeedsRename
from perceptui.core.firmware.sketch import main_file
from perceptui.core.formats.sources import Opened
from perceptui.core.model.config import hardware
from perceptui.core.model.model import Model
from perceptui.core.net.trainer import warm_up
from perceptui.core.project import Project
from perceptui.core.training.before_after import BeforeAfter, before_and_after
from perceptui.core.training.memory import recall, remember, stored_path
from perceptui.core.training.workspace import Workspace
from perceptui.core.wording import from_here
from perceptui.tui.state.data import OpenData
from perceptui.tui.state.design import Design
from perceptui.tui.state.events import Events
from perceptui.tui.state.project import OpenProject
from perceptui.tui.state.training import Training
from perceptui.tui.state.workers import Job, Result, Worker

NO_BOARD = "No board is connected. Press p to choose a port."
VERIFYING = "Verifying"
_RENAME_WARNING = "Go on only if these are the same readings, in the same order."

Ask = Callable[[str, Callable[[], None]], object]  # gets a risk, and what to call to take it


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
    """Runs the core's actions on the board, with the session's model.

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
        self.listeners: list[Callable[[], object]] = []
        self._workspace, self._worker = workspace, Worker(events)
        self._data, self._design, self._training = data, design, training
        self._followed: _Followed | None = None
        self._project, self._history = project, BoardHistory(workspace.root)
        self._first_port: str | None = None  # once the data is open; empty for the usual one
        self._port_given = False
        self._recalls_port = False
        self._resting = False

    @property
    def job(self) -> Job | None:
        return self._worker.jobs[0] if self._worker.busy else None

    @property
    def has_model(self) -> bool:
        return self._training.model is not None

    @property
    def stale(self) -> bool:
        """Whether the model is out of date, or one of our sketches holds another."""
        bench, model = self.bench, self._training.model
        if model is None or bench.identity is None or is_virtual(bench.url):
            return self._training.model_stale
        held = bench.held and bench.current and bench.current.model is model
        return self._training.model_stale or not held

    @property
    def board(self) -> Board:
        """The board on the port if it says what it is, else the one chosen in the Network tab."""
        return board_for(self.bench.url, None, self._design.config.board)

    @property
    def sketch_folder(self) -> Path:
        """The project's, or where this data's model was last exported to, or a new name."""
        if project := self._project.open:
            return from_here(project.sketch)
        name = re.sub(r"[^A-Za-z0-9]+", "_", self._data.name)[:40].strip("_") or "model"
        return self._exported_to() or Path(f"{name}_sketch")

    def _exported_to(self) -> Path | None:
        stored = recall(self._workspace.root).sketches.get(self._data.name)
        return from_here(real_path(self._workspace.root / stored)) if stored else None

    def _remember_sketch(self, name: str, folder: Path) -> None:
        root = self._workspace.root
        remember(root, sketches=recall(root).sketches | {name: stored_path(folder, root)})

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
            cure = "Wait for it to train." if self._training.running else "Press t to train one."
            raise PerceptuiError(f"There is no model yet. {cure}")
        return model.with_hardware(hardware(config))

    def connect(self, url: str, baud: int | None = None, chosen: bool = True) -> None:
        """A port that the user has `chosen` is remembered for the next start."""
        if not url:
            raise PerceptuiError("There is no port. Choose or type one.")
        self._first_port = None
        self.follow_model()  # an emulated board starts with it
        bench, root = self.bench, self._workspace.root
        rate, builds = baud or bench.baud, is_simulated(url)
        title = f"Building the firmware for {url}" if builds else f"Opening {url} at {rate} baud"

        def work(_: Reporter) -> None:
            bench.logs = self._workspace.logs  # which moves with the project
            bench.connect(url, rate, patient=True)
            if chosen and bench.link.connected:
                remember(root, port=url, baud=rate)

        self._submit(title, work, self._show_notes)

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
        self._submit("Disconnecting", lambda _: self.bench.disconnect())

    def close(self) -> None:
        self._worker.cancel()
        if self.bench.take:
            self.bench.take.finish()
        self.bench.disconnect()

    def send(self, text: str) -> None:
        self._submit("", lambda _: self.bench.link.send(text))

    def identify(self) -> None:
        def ask(_: Reporter) -> None:
            with self.bench.client() as client:
                client.identify()

        self._submit("Asking the board what it runs", ask)

    def replay(self, turn: int, done: Callable[[LiveReading], object]) -> None:
        """Ask the board about one of the model's own rows."""
        self._submit("", lambda _: self.bench.replay(turn), done)

    def follow_model(self) -> None:
        """Give the bench the session's model, config and data. The virtual board follows them."""
        bench, config, before = self.bench, self._design.config, self._followed
        model, earlier = self._training.model, self._training.earlier_model
        project, self._history.workspace = self._project.open, self._workspace.root
        now = self._followed = _Followed(model, hardware(config), project, self._data.dataset)

        def use(reporter: Reporter) -> None:
            bench.config = config
            bench.folder = project and follow_wiring(project, config, model, reporter)
            try:
                bench.use(model, config.precision)
            finally:
                bench.follow()
            self._history.follow(bench)

        def compare(_: Reporter) -> BeforeAfter | None:
            if earlier and model and now.dataset:
                return before_and_after(earlier, model, now.dataset)
            return None

        if not before or now.dataset is not before.dataset:
            self._history.dataset = now.dataset
            self._submit("", lambda _: bench.use_data(now.dataset))
        if not before or now[:3] != before[:3]:
            self.outcome = None
            self._submit("", use, self._show_notes)
        if not before or model is not before.model:
            self.change = None
            self._submit("", compare, partial(setattr, self, "change"))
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
            remember(root, port=url, baud=bench.baud)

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

        self._submit("", switch)

    def export(self, folder: Path, force: bool = False) -> None:
        model, name = self.require_model(), self._data.name

        def work(reporter: Reporter) -> deploy.Exported:
            board, root = self.board.key, self._workspace.root
            return deploy.export(model, folder, reporter, board=board, force=force, workspace=root)

        def done(result: deploy.Exported) -> None:
            self._remember_sketch(name, folder)
            self._show_result(result)

        self._submit("Exporting", work, done)

    def own_sketch(self) -> Path | None:
        """The user's sketch folder that `flash` should upload, if we know of one."""
        identity, usual = self.bench.identity, self.sketch_folder
        on_board = identity and identity.folder
        if self._project.open:
            return usual
        if on_board and not self._exported_to() and usual.name != on_board:
            usual = Path(on_board)
        return usual if holds_sketch(usual) else None

    def flash(self, ask: Ask, sketch: Path | None = None) -> None:
        """`sketch` is a user's folder, to upload in place of the stock sketch."""
        model = self.require_model() if self.has_model else None
        config, project = self._design.config, self._project.open
        flash = partial(deploy.flash, board=self.board.key, history=self._history)
        if project:
            work = partial(flash_project, project, config, flash, model, self.bench)
        else:
            # A model has the session's wiring already, and a folder has its own.
            wiring = None if model or sketch else hardware(config)
            work = partial(flash, model, self.bench, sketch=sketch and str(sketch), wiring=wiring)
            if sketch:
                self._remember_sketch(self._data.name, sketch)
        # `f` never puts the stock sketch over a user's own, so there is nothing to ask about that.
        asks = bool(project or sketch) or not self.bench.runs_users_sketch
        self._deploy("Compiling and flashing", work, ask if asks else None)

    def push(self, ask: Ask) -> None:
        """If the push would change answers, rename inputs or be for the worse, it asks first."""
        work = partial(deploy.push, self.require_model(), self.bench, history=self._history)
        self._deploy("Pushing", work, ask)

    def _deploy(
        self, title: str, action: Callable[..., deploy.Deployed], ask: Ask | None, **consents: bool
    ) -> None:
        """Run `action`. Each time that it needs consent, ask, and run it again with that."""

        def work(reporter: Reporter) -> deploy.Deployed | NeedsConsent | NeedsRename:
            try:
                return action(reporter, **consents)
            except (NeedsConsent, NeedsRename) as refusal:
                return refusal

        def done(result: deploy.Deployed | NeedsConsent | NeedsRename) -> None:
            if isinstance(result, deploy.Deployed):
                self._show_result(result)
            elif ask is None:
                self.show(Outcome(problem=result.risk))
            else:
                renames = isinstance(result, NeedsRename)
                more = consents | {"rename" if renames else "force": True}
                risk = f"{result.risk} {_RENAME_WARNING}" if renames else result.risk
                ask(risk, lambda: self._deploy(title, action, ask, **more))

        self._submit(title, work, done)

    def verify(self) -> None:
        """Start to verify the board, or stop if that is under way."""
        model = self.require_model()

        def done(result: deploy.Verified) -> None:
            if result.problem:
                self.show(Outcome("", result.notes, f"{result}\n{result.problem}"))
            else:
                self._show_result(result)

        if self.job and self.job.title == VERIFYING:
            self._worker.stop()
        else:
            self._submit(VERIFYING, lambda report: deploy.verify(model, self.bench, report), done)

    def readings_to_correct(self) -> tuple[Model, np.ndarray]:
        """The model, and its raw rows for what the sensor sees now."""
        require_teachable(self.require_model())
        model = self.bench.require_model().model
        if self._data.dataset is None or model is not self._training.model:
            raise PerceptuiError("Correcting needs the data that the model was trained on.")
        return model, self.bench.steady_rows()

    def teach(self, model: Model, rows: np.ndarray, label: str, ask: Ask) -> None:
        """Train anew with these rows under `label`, and make the result the current run."""
        label, bench = checked_label(label), self.bench

        def start() -> None:
            self._design.require_dataset()
            opened = Opened(self._data.name, self._design.config)
            # The virtual board gets the new model from `follow_model`, in its own precision.
            port = bench if bench.identity and not is_virtual(bench.url) else None
            work = partial(teach, table=self._data.table, port=port, history=self._history)
            self._training.pause()
            self._submit(
                f"Teaching {label}",
                partial(work, model, rows, label, opened, self._workspace),
                lambda taught: self._data.when_loaded(lambda: self._adopt(taught, ask)),
            )

        self._project.refresh()
        self._data.when_loaded(start)

    def _adopt(self, taught: Taught, ask: Ask) -> None:
        trained, refusal = taught.trained, taught.not_pushed
        settings = trained.run.config.data
        if settings.sources == self._design.config.data.sources:  # no other data was opened since
            self._design.change({"data.corrections": settings.corrections})
            self._training.adopt(trained.run, trained.number, trained.model)
            self.follow_model()
            if isinstance(refusal, NeedsConsent) and taught.change and taught.change.worse:
                push = partial(deploy.push, self.require_model(), self.bench, history=self._history)
                risk = f"{refusal.risk} If the correction was a slip, say no and press u."
                ask(risk, lambda: self._deploy("Pushing", push, ask, force=True))
        # These are in the Data tab, were shown at the start, or have a line of their own.
        shown = (*trained.run.dataset.notes, warm_up(), str(taught.change))
        notes = tuple(note for note in taught.notes if note not in shown)
        self.show(Outcome(taught.summary(), notes, _not_pushed(taught)))

    def _show_notes(self, _: None) -> None:
        """Those on setting up an emulated board, each once."""
        emulation = self.bench.emulation
        notes, emulation.notes = emulation.notes, ()
        if notes and not self.outcome:
            self.outcome = Outcome(notes=notes)

    def _show_result(self, result: deploy.Exported | deploy.Deployed) -> None:
        self.show(Outcome(str(result), result.notes))

    def _submit(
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


def holds_sketch(folder: Path) -> bool:
    with explaining("read", folder):
        return main_file(folder).exists()


def _not_pushed(taught: Taught) -> str | None:
    reason = taught.not_pushed
    if isinstance(reason, NeedsConsent) and taught.change and taught.change.worse:
        return "Not pushed. u takes the correction back; w pushes anyway."
    if isinstance(reason, NeedsConsent | NeedsRename):
        return f"Not pushed. {reason.risk} Or press w to push it anyway."
    return f"Not pushed. {reason}" if reason else None
