"""Putting the session's model on the board: export, flash, push, verify and teach."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from perceptui.core.actions import deploy
from perceptui.core.actions.learner import ExportedLearner, export_learner
from perceptui.core.actions.project import flash_project
from perceptui.core.actions.pull import model_on_board
from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.actions.teach import Taught, require_teachable, teach
from perceptui.core.device.capture import checked_label
from perceptui.core.device.emulated.address import is_virtual
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, real_path
from perceptui.core.firmware.keys import NeedsRename
from perceptui.core.firmware.sketch import main_file
from perceptui.core.formats.sources import Opened
from perceptui.core.model.config import hardware
from perceptui.core.model.model import Model
from perceptui.core.net.trainer import warm_up
from perceptui.core.training.memory import recall, remember, stored_path
from perceptui.core.training.workspace import Workspace
from perceptui.core.wording import from_here
from perceptui.tui.keys import Key
from perceptui.tui.state.data import OpenData
from perceptui.tui.state.design import Design
from perceptui.tui.state.device import Device, Outcome
from perceptui.tui.state.project import OpenProject
from perceptui.tui.state.training import Training

VERIFYING = "Verifying"
_RENAME_WARNING = "Go on only if these are the same readings, in the same order."

Ask = Callable[[str, Callable[[], None]], object]  # gets a risk, and what to call to take it


class Deployment:
    """Runs the core's actions with the session's model, each as a job in the device's queue.

    Where an action needs consent, it calls `ask`, and is run again if the user agrees.
    """

    def __init__(
        self,
        device: Device,
        workspace: Workspace,
        data: OpenData,
        design: Design,
        training: Training,
        project: OpenProject,
    ) -> None:
        self.device, self.bench = device, device.bench
        self._workspace, self._project = workspace, project
        self._data, self._design, self._training = data, design, training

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

    def export(self, folder: Path, force: bool = False) -> None:
        if self.device.wants_learner:
            write = partial(
                export_learner,
                self._design.config,
                folder,
                force=force,
                workspace=self._workspace.root,
            )
            self.device.submit("Exporting", write, self._show_result)
            return
        model, name = self.device.require_model(), self._data.name

        def work(reporter: Reporter) -> deploy.Exported:
            board, root = self.device.board.key, self._workspace.root
            return deploy.export(model, folder, reporter, board=board, force=force, workspace=root)

        def done(result: deploy.Exported) -> None:
            self._remember_sketch(name, folder)
            self._show_result(result)

        self.device.submit("Exporting", work, done)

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
        """`sketch` is a user's folder, to upload in place of ours."""
        model = self.device.require_model() if self.device.has_model else None
        config, project = self._design.config, self._project.open
        flash = partial(deploy.flash, board=self.device.board.key, history=self.device.history)
        if project:
            work = partial(flash_project, project, config, flash, model, self.bench)
        else:
            # A model has the session's wiring already, and a folder has its own.
            wiring = None if model or sketch else hardware(config)
            work = partial(flash, model, self.bench, sketch=sketch and str(sketch), wiring=wiring)
            if sketch:
                self._remember_sketch(self._data.name, sketch)
        # `f` never puts our sketch over a user's own, so there is nothing to ask about that.
        asks = bool(project or sketch) or not self.bench.runs_users_sketch
        self._deploy("Compiling and flashing", work, ask if asks else None)

    def push(self, ask: Ask) -> None:
        """If the push would change answers, rename inputs or be for the worse, it asks first."""
        if self.device.learns or self.device.wants_learner:
            raise PerceptuiError(
                "A board that learns by itself takes no push. Teach it with its buttons, or with"
                f" {Key.CORRECT}. {Key.PULL} brings back what it knows."
            )
        work = partial(
            deploy.push, self.device.require_model(), self.bench, history=self.device.history
        )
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
                self.device.show(Outcome(problem=result.risk))
            else:
                renames = isinstance(result, NeedsRename)
                more = consents | {"rename" if renames else "force": True}
                risk = f"{result.risk} {_RENAME_WARNING}" if renames else result.risk
                ask(risk, lambda: self._deploy(title, action, ask, **more))

        self.device.submit(title, work, done)

    def verify(self) -> None:
        """Start to verify the board, or stop if that is under way."""
        model = None if self.device.learns else self.device.require_model()

        def work(reporter: Reporter) -> deploy.Verified:
            return deploy.verify(
                model or model_on_board(self.bench, reporter), self.bench, reporter
            )

        def done(result: deploy.Verified) -> None:
            if result.problem:
                self.device.show(Outcome("", result.notes, f"{result}\n{result.problem}"))
            else:
                self._show_result(result)

        if self.device.job and self.device.job.title == VERIFYING:
            self.device.stop_job()
        else:
            self.device.submit(VERIFYING, work, done)

    def readings_to_correct(self) -> tuple[Model, np.ndarray]:
        """The model, and its raw rows for what the sensor sees now."""
        require_teachable(self.device.require_model())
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
            work = partial(teach, table=self._data.table, port=port, history=self.device.history)
            self._training.pause()
            self.device.submit(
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
            self.device.follow_model()
            if isinstance(refusal, NeedsConsent) and taught.change and taught.change.worse:
                push = partial(
                    deploy.push,
                    self.device.require_model(),
                    self.bench,
                    history=self.device.history,
                )
                risk = f"{refusal.risk} If the correction was a slip, say no and press {Key.UNDO}."
                ask(risk, lambda: self._deploy("Pushing", push, ask, force=True))
        # These are in the Data tab, were shown at the start, or have a line of their own.
        shown = (*trained.run.dataset.notes, warm_up(), str(taught.change))
        notes = tuple(note for note in taught.notes if note not in shown)
        self.device.show(Outcome(taught.summary(), notes, _not_pushed(taught)))

    def _show_result(self, result: deploy.Exported | ExportedLearner | deploy.Deployed) -> None:
        self.device.show(Outcome(str(result), result.notes))


def holds_sketch(folder: Path) -> bool:
    with explaining("read", folder):
        return main_file(folder).exists()


def _not_pushed(taught: Taught) -> str | None:
    reason = taught.not_pushed
    if isinstance(reason, NeedsConsent) and taught.change and taught.change.worse:
        return f"Not pushed. {Key.UNDO} takes the correction back; {Key.PUSH} pushes anyway."
    if isinstance(reason, NeedsConsent | NeedsRename):
        return f"Not pushed. {reason.risk} Or press {Key.PUSH} to push it anyway."
    return f"Not pushed. {reason}" if reason else None
