"""What a command may leave out inside a project: the data, the model, the sketch and the port."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.device.emulated.address import is_emulated, parse_address
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path, user_path
from perceptui.core.project import (
    Project,
    default_workspace,
    find_project,
    project_named,
    pulled_models,
)
from perceptui.core.training.memory import recall, remember

# Outside a project, a command must not wait for the code that only a project needs.
if TYPE_CHECKING:
    from perceptui.core.actions.board_history import BoardHistory
    from perceptui.core.actions.deploy import Deployed, Exported, Verified
    from perceptui.core.actions.learner import ExportedLearner
    from perceptui.core.actions.pull import Pulled
    from perceptui.core.device.bench import Bench
    from perceptui.core.model.config import Config
    from perceptui.core.model.model import Model
    from perceptui.core.training.workspace import Workspace

    ModelOrPath = Model | Path | str | None

_HOW_TO_START = "Inside a project (see perceptui new) it may be left out."


def remember_port(workspace: Path, port: str, baud: int | None) -> None:
    """Never a replay, nor an emulated board in place of a real one: it would pass for that."""
    usual = recall(workspace).port
    if is_emulated(port) and (parse_address(port).replay or (usual and not is_emulated(usual))):
        return
    remember(workspace, port=port, baud=baud)


class Here:
    """The project that a command or a script runs in, if any, and its workspace.

    It fills in what was left out, calls the action, and remembers the port and the run for the next
    time. Whatever is given is used as it is, so outside a project it only passes arguments on.
    `sources` may name another project than that of the current folder.
    """

    def __init__(
        self, workspace: Path | str | None = None, sources: Sequence[str | Path] | None = None
    ) -> None:
        self._sources = list(sources or ())
        named = project_named(user_path(sources[0])) if sources and len(sources) == 1 else None
        self.project: Project | None = named or find_project()
        usual = self.project.workspace if self.project else default_workspace()
        self.root = user_path(workspace or usual).absolute()  # of the workspace

    @cached_property
    def workspace(self) -> "Workspace":
        from perceptui.core.training.workspace import Workspace

        return Workspace(self.root)

    @cached_property
    def config(self) -> "Config":
        from perceptui.core.formats.project_file import project_config

        return project_config(self.require_project("Name the data."))

    @cached_property
    def history(self) -> "BoardHistory":
        from perceptui.core.actions.board_history import BoardHistory

        return BoardHistory(self.root)

    @cached_property
    def _current_run(self) -> int | None:
        from perceptui.core.actions.runs import current_run

        record = current_run(self.workspace, self.config)
        return record.number if record else None

    @property
    def learns(self) -> bool:
        """Whether it is a project whose board learns by itself, and so takes no model."""
        return bool(self.project and self.config.buttons)

    def require_project(self, otherwise: str) -> Project:
        if self.project is None:
            raise PerceptuiError(f"{otherwise} {_HOW_TO_START}")
        return self.project

    def sources(self) -> list[str | Path]:
        wanted = "Give a SOURCE: a data file, a folder, an example's name, a config or a model."
        return self._sources or [self.require_project(wanted).root]

    def model(self, given: "ModelOrPath" = None, run: int | None = None) -> "Model":
        """The one that is given, else that of the `run`, else the project's current one.

        One of the project's own gets the wiring that the project has now.
        """
        from perceptui.core.formats.sources import load_model
        from perceptui.core.model.config import hardware

        if given and run is not None:
            raise PerceptuiError("Give either a MODEL or --run, not both.")
        model = given or self.model_file(run)
        model = load_model(model) if isinstance(model, str | Path) else model
        return model.with_hardware(hardware(self.config)) if self._owns(model) else model

    def model_if_any(self, given: "ModelOrPath" = None, run: int | None = None) -> "Model | None":
        is_there = (
            given or run is not None or (self.project and not self.learns and self._current_run)
        )
        return self.model(given, run) if is_there else None

    def model_file(self, run: int | None = None) -> Path:
        from perceptui.core.actions.runs import model_file

        if run is not None:
            return model_file(self.workspace, run)
        project = self.require_project("Give a MODEL, or --run N.")
        run = self._current_run
        if self.learns and (pulled := pulled_models(project.root)):
            file = pulled[max(pulled)]
            trained = self.workspace.record(run).saved if run else 0
            if not run or file.stat().st_mtime > max(trained, recall(self.root).chosen):
                return file
        if run is None:
            cure = (
                "Get the board's with perceptui pull"
                if self.learns
                else "Make one with perceptui train"
            )
            raise PerceptuiError(f"{project.name} has no model yet. {cure}.")
        return model_file(self.workspace, run)

    @property
    def usual_port(self) -> str | None:
        return recall(self.root).port if self.project else None

    def port(self, given: str | None, reporter: Reporter) -> str:
        if given is not None:
            return given
        if port := self.usual_port:
            reporter.note(f"Using {port}, the port that this project remembers.")
            return port
        once = " once: the project remembers it" if self.project else ""
        raise PerceptuiError(
            f"Give --port{once}. perceptui doctor lists the ports, and virtual:// needs no board."
        )

    def baud(self, given: int | None, port: str) -> int:
        from perceptui.core.device.protocol import BAUD

        memory = recall(self.root)
        return given or (self.project and memory.port == port and memory.baud) or BAUD

    def used(self, port: str, baud: int | None = None, run: int | None = None) -> None:
        """The port has worked, and the `run` that was asked for is now on its board."""
        if self.project:
            remember_port(self.root, port, baud)
        if self.project and run is not None:
            from perceptui.core.actions.runs import choose

            choose(self.workspace, run)

    def bench(self, port: str, reporter: Reporter, model: "Model | None" = None) -> "Bench":
        """Not yet connected. An emulated board will run the project's sketch and model."""
        from perceptui.core.device.bench import Bench

        bench = Bench(self.root / "logs")
        if self.project:
            model = model or (self.model_if_any() if is_emulated(port) else None)
            bench.config, bench.folder = self.config, self._sketch_to_emulate(port, model, reporter)
        if model:
            bench.use(model, model.config.precision)
        return bench

    @contextmanager
    def connected(self, port: str | None, reporter: Reporter) -> Iterator["Bench"]:
        """A bench on that port, or on the usual one."""
        port = self.port(port, reporter)
        bench = self.bench(port, reporter)
        try:
            bench.connect(port, self.baud(None, port))
            self.used(port, bench.baud)
            yield bench
        finally:
            bench.disconnect()

    def take_path(self, given: Path | None, label: str) -> Path:
        from perceptui.core.device.capture import checked_label, numbered_path

        if given:
            return given
        return numbered_path(self.require_project("Give --out FILE.").takes, checked_label(label))

    def export(
        self,
        given: "ModelOrPath",
        folder: Path | None,
        reporter: Reporter,
        run: int | None = None,
        **options: Any,
    ) -> "Exported | ExportedLearner":
        """With no `folder`, the model goes into the project's sketch."""
        from perceptui.core.actions import deploy
        from perceptui.core.model.config import hardware

        if self.project and self.learns and not given and run is None:
            from perceptui.core.actions.learner import export_learner
            from perceptui.core.actions.wiring import with_wiring

            config = with_wiring(self.config, {**options["wiring"], "board": options["board"]})
            force = options["force"] or folder is None
            return export_learner(config, folder or self.project.sketch, reporter, force, self.root)
        model = self.model(given, run)
        if folder is None:
            self._require_no_learning("Give --out DIR for a sketch with this model.")
            folder = self.require_project("Give --out DIR.").sketch
            model, options["force"] = model.with_hardware(hardware(self.config)), True
        return deploy.export(model, folder, reporter, workspace=self.root, **options)

    def flash(
        self,
        given: "ModelOrPath",
        port: str | None,
        reporter: Reporter,
        run: int | None = None,
        *,
        sketch: str | None,
        wiring: Mapping[str, Any],
        **options: Any,
    ) -> "Deployed":
        """In a project, the sketch is the project's unless another is named."""
        from perceptui.core.actions import deploy
        from perceptui.core.actions.wiring import with_wiring
        from perceptui.core.model.config import hardware

        model, port = self.model_if_any(given, run), self.port(port, reporter)
        flash: Callable[..., Deployed] = partial(
            deploy.flash, history=self._history_of(port), **options
        )
        if self.project and (not sketch or real_path(sketch) == self.project.sketch):
            from perceptui.core.actions.project import flash_project

            if model:
                self._require_no_learning("Export the model, and flash it with --sketch DIR.")
            if wiring.get("sensor"):
                raise PerceptuiError(f"A project's sensor is set in {self.project.file}.")
            config = with_wiring(self.config, wiring)
            try:
                flashed = flash_project(self.project, config, flash, model, port, reporter)
            except NeedsConsent:
                self.used(port)
                raise
        else:
            flashed = flash(model, port, reporter, sketch=sketch, wiring=wiring)
        if not self._history_of(port):
            held = model and model.with_hardware(hardware(with_wiring(model.config, wiring)))
            self.history.leave_on(port, flashed.model, held)
        self.used(flashed.port, run=run)
        return flashed

    def push(
        self,
        given: "ModelOrPath",
        port: str | None,
        reporter: Reporter,
        run: int | None = None,
        **options: Any,
    ) -> "Deployed":
        from perceptui.core.actions import deploy

        if not (given or run):
            self._require_no_learning("Teach it with its buttons, or in the Device tab.")
        model, port = self.model(given, run), self.port(port, reporter)
        folder, history = self._sketch_to_emulate(port, model, reporter), self._history_of(port)
        try:
            pushed = deploy.push(model, port, reporter, folder=folder, history=history, **options)
        except NeedsConsent:
            self.used(port)  # so that --force goes to the same board
            raise
        self.used(port, run=run)
        return pushed

    def pull(self, port: str | None, folder: Path | None, reporter: Reporter) -> "Pulled":
        from perceptui.core.actions.pull import pull

        with self.connected(port, reporter) as bench:
            return pull(bench, folder, self.project, reporter)

    def verify(
        self,
        given: "ModelOrPath",
        port: str | None,
        reporter: Reporter,
        run: int | None = None,
        **options: Any,
    ) -> "Verified":
        from perceptui.core.actions import deploy

        if self.learns and not given and run is None:
            from perceptui.core.actions.pull import model_on_board

            with self.connected(port, reporter) as bench:
                return deploy.verify(model_on_board(bench, reporter), bench, reporter, **options)
        model, port = self.model(given, run), self.port(port, reporter)
        folder = self._sketch_to_emulate(port, model, reporter) if self._owns(model) else None
        verified = deploy.verify(model, port, reporter, folder=folder, **options)
        self.used(port)
        return verified

    def _require_no_learning(self, instead: str) -> None:
        if self.learns:
            raise PerceptuiError(
                f"This project's board learns by itself, and takes no model. {instead}"
            )

    def _owns(self, model: "Model") -> bool:
        return bool(self.project) and model.config.data.sources == self.config.data.sources

    def _sketch_to_emulate(
        self, port: str, model: "Model | None", reporter: Reporter
    ) -> Path | None:
        if not (self.project and is_emulated(port)):
            return None
        from perceptui.core.actions.project import follow_wiring

        return follow_wiring(self.project, self.config, model, reporter)

    def _history_of(self, port: str) -> "BoardHistory | None":
        """Outside a project an emulated board is for trying things, so any model may go on it."""
        return self.history if self.project or not is_emulated(port) else None
