"""The board: its port, the work that is queued for it, and how the last of that turned out."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from perceptui.core.actions import deploy
from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.actions.teach import Taught, require_teachable, teach
from perceptui.core.boards import Board, find_board
from perceptui.core.data.dataset import Dataset
from perceptui.core.device.answers import LiveReading
from perceptui.core.device.bench import Bench
from perceptui.core.device.capture import checked_label
from perceptui.core.device.emulated.address import is_simulated, is_virtual
from perceptui.core.device.ports import board_on
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining
from perceptui.core.firmware.keys import NeedsRename
from perceptui.core.firmware.sketch import main_file
from perceptui.core.formats.sources import Opened
from perceptui.core.model.config import hardware
from perceptui.core.model.model import Model
from perceptui.core.net.trainer import warm_up
from perceptui.core.training.workspace import Workspace
from perceptui.tui.state.data import OpenData
from perceptui.tui.state.design import Design
from perceptui.tui.state.events import Events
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
    ) -> None:
        self.bench = Bench(workspace.logs)
        self.outcome: Outcome | None = None
        self.listeners: list[Callable[[], object]] = []
        self._workspace, self._worker = workspace, Worker(events)
        self._data, self._design, self._training = data, design, training
        self._followed: _Followed | None = None
        self._first_port = ""  # to connect to, once the data is open
        self._exports: dict[str, Path] = {}  # by the name of the data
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
        return find_board(board_on(self.bench.url) or self._design.config.board)

    @property
    def sketch_folder(self) -> Path:
        """Where this data's model was last exported to, or a name for a new folder."""
        name = re.sub(r"[^A-Za-z0-9]+", "_", self._data.name)[:40].strip("_") or "model"
        return self._exports.get(self._data.name, Path(f"{name}_sketch"))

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

    def connect(self, url: str, baud: int | None = None) -> None:
        if not url:
            raise PerceptuiError("There is no port. Choose or type one.")
        self._first_port = ""
        self.follow_model()  # an emulated board starts with it
        rate, builds = baud or self.bench.baud, is_simulated(url)
        title = f"Building the firmware for {url}" if builds else f"Opening {url} at {rate} baud"
        self._submit(title, lambda _: self.bench.connect(url, rate, patient=True), self._show_notes)

    def connect_when_open(self, url: str) -> None:
        """A simulated board is built only once, so it waits for the model that is being opened."""
        if is_simulated(url) and self._data.opening:
            self._first_port = url
        else:
            self.connect(url)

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
        now = self._followed = _Followed(self._training.model, hardware(config), self._data.dataset)

        def use(_: Reporter) -> None:
            bench.config = config
            try:
                bench.use(now.model, config.precision)
            finally:
                bench.follow()

        if not before or now.dataset is not before.dataset:
            self._submit("", lambda _: bench.use_data(now.dataset))
        if not before or now[:2] != before[:2]:
            self.outcome = None
            self._submit("", use, self._show_notes)
        if self._first_port and not self._data.opening:
            self.connect(self._first_port)

    def recorded_with(self) -> dict[str, Any]:
        """The hardware settings for takes from this board, if they are those of a known sensor."""
        bench, settings = self.bench, hardware(self._design.config)
        sensor, identity, rig = bench.circuit.sensor, bench.identity, bench.emulation.rig
        if not (identity and (identity.sensor, identity.keys) == (sensor.driver, sensor.keys)):
            return {}
        if rig and settings["sensor"] != sensor.spec:  # the port's URL has named another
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
            board, root = self.board.name, self._workspace.root
            return deploy.export(model, folder, reporter, board=board, force=force, workspace=root)

        def done(result: deploy.Exported) -> None:
            self._exports[name] = folder
            self._show_result(result)

        self._submit("Exporting", work, done)

    def own_sketch(self) -> Path | None:
        """The user's sketch folder that `flash` should upload, if we know of one."""
        identity, usual = self.bench.identity, self.sketch_folder
        on_board = identity and identity.folder
        if on_board and self._data.name not in self._exports and usual.name != on_board:
            usual = Path(on_board)
        return usual if holds_sketch(usual) else None

    def flash(self, sketch: Path | None = None) -> None:
        """`sketch` is a user's folder, to upload in place of the stock sketch."""
        model = self.require_model() if self.has_model else None
        folder, name = str(sketch) if sketch else None, self._data.name
        # A model has the session's wiring already, and a folder has its own.
        wiring = None if model or sketch else hardware(self._design.config)
        work = partial(
            deploy.flash, model, self.bench, board=self.board.name, sketch=folder, wiring=wiring
        )
        if sketch:
            self._exports[name] = sketch
        self._deploy("Compiling and flashing", work, ask=None)

    def push(self, ask: Ask) -> None:
        """If the push would change answers or rename inputs, `ask` is called in its place."""
        self._deploy("Pushing", partial(deploy.push, self.require_model(), self.bench), ask)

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

    def teach(self, model: Model, rows: np.ndarray, label: str) -> None:
        """Train anew with these rows under `label`, and make the result the current run."""
        label, bench = checked_label(label), self.bench
        self._design.require_dataset()
        opened, table = Opened(self._data.name, self._design.config), self._data.table

        def work(reporter: Reporter) -> Taught:
            # The virtual board gets the new model from `follow_model`, in its own precision.
            port = bench if bench.identity and not is_virtual(bench.url) else None
            workspace = self._workspace
            return teach(model, rows, label, opened, workspace, reporter, table=table, port=port)

        self._training.pause()
        self._submit(
            f"Teaching {label}", work, lambda it: self._data.when_loaded(lambda: self._adopt(it))
        )

    def _adopt(self, taught: Taught) -> None:
        trained = taught.trained
        settings = trained.run.config.data
        if settings.sources == self._design.config.data.sources:  # no other data was opened since
            known = (*self._design.config.data.corrections, *settings.corrections)
            self._design.change({"data.corrections": list(dict.fromkeys(known))})
            self._training.adopt(trained.run, trained.number, trained.model)
            self.follow_model()
        shown = (*trained.run.dataset.notes, warm_up())  # in the Data tab, and at the start
        notes = tuple(note for note in taught.notes if note not in shown)
        self.show(Outcome(str(taught), notes, _not_pushed(taught.not_pushed)))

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


def _not_pushed(reason: PerceptuiError | None) -> str | None:
    if isinstance(reason, NeedsConsent | NeedsRename):
        return f"Not pushed. {reason.risk} Or press w to push it anyway."
    return f"Not pushed. {reason}" if reason else None
