"""Everything that the workbench has open."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from perceptui.core.actions.here import Here
from perceptui.core.actions.runs import choose, current_run, model_of, settings_brought_back
from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import user_path
from perceptui.core.formats.foreign_files import is_onnx
from perceptui.core.formats.project_file import project_config
from perceptui.core.formats.sources import Opened, load_model, open_sources
from perceptui.core.holders import holder_of_run, holder_of_work
from perceptui.core.model.config import Config, data_paths, setting, with_settings
from perceptui.core.model.model import Model
from perceptui.core.net.network import Network
from perceptui.core.net.trainer import warm_up
from perceptui.core.outputs import Writer
from perceptui.core.project import Project, project_named
from perceptui.core.training.workspace import Draft, RunRecord, Workspace
from perceptui.core.wording import from_here
from perceptui.tui.keys import Key
from perceptui.tui.state.data import Loaded, OpenData, Progress, load
from perceptui.tui.state.design import Design
from perceptui.tui.state.drafts import Drafts
from perceptui.tui.state.events import Changed, Events
from perceptui.tui.state.last_work import LastWork, cut_off_work, finished_work
from perceptui.tui.state.project import OpenProject, Stamp, stamps
from perceptui.tui.state.recent import remember
from perceptui.tui.state.training import Training
from perceptui.tui.state.workers import Worker

if TYPE_CHECKING:
    from perceptui.tui.state.deployment import Deployment
    from perceptui.tui.state.device import Device


class Session:
    """The workbench's state, in parts. Widgets draw them and call their methods.

    `data` is the open table, `design` the config, `training` the run and the model, `project` the
    files of an open project, `drafts` what is kept of other work, and `device` the board. Each part
    knows only those before it, and announces its changes through `events`. The session itself does
    what involves several parts: opening, restoring and closing. All of it happens on the UI's
    thread.
    """

    def __init__(self, root: Path | None, events: Events, sources: Sequence[str] = ()) -> None:
        here = Here(root, sources)
        self.events = events
        self.workspace = here.workspace
        self.home: Project | None = here.project  # whose folder we are in, whatever is open
        self._given_root = root
        self._unopened: tuple[Project, Stamp] | None = None  # the last that was tried, as it was
        self.data = OpenData(events)
        self.design = Design(events, self.data)
        self.training = Training(events, self.workspace, self.data, self.design)
        self._parts = events, self.workspace, self.data, self.design, self.training
        self.project = OpenProject(*self._parts)
        self.drafts = Drafts(*self._parts, self.project)
        self.compiling = False
        self.switches = 0  # how often other data has taken the place of what was open
        self._opened = Opened("")

    @cached_property
    def device(self) -> "Device":
        from perceptui.tui.state.device import Device  # too slow to import before the first frame

        return Device(*self._parts, self.project)

    @cached_property
    def deployment(self) -> "Deployment":
        from perceptui.tui.state.deployment import Deployment

        return Deployment(self.device, *self._parts[1:], self.project)

    @property
    def trained(self) -> tuple[Network, Dataset] | None:
        """The latest weights, stale or not, with the data that they belong to."""
        run, model, dataset = self.training.run, self.training.model, self.data.dataset
        if run:
            return run.network, run.trained_on
        if model and dataset:
            dataset = dataset.all_rows if model.metrics and model.metrics.final_rows else dataset
            dataset = dataset.with_encoder(model.encoder) if model.origin else dataset
            return (model.network, dataset) if model.encoder == dataset.encoder else None
        return None

    @property
    def network(self) -> Network | None:
        """Weights that go with the current config and data: trained ones, else starting ones."""
        trained = self.trained
        if trained and not self.training.stale and trained[0].widths == self.design.widths:
            return trained[0]
        return self.design.starting_network()

    def in_use(self, key: str) -> Any:
        """A setting's value; where it is left to us, the one that we chose."""
        design, run = self.design, self.training.run
        if (chosen := setting(design.config, key)) is not None:
            return chosen
        resolved = run.resolved if run and not self.training.run_stale else design.resolved
        return setting(resolved or design.config, key)

    def writer(self, saving: Literal["config", "model", "history"]) -> Writer:
        """For a file that the user names. It is refused if it is one of those that are open.

        Only a config or a model may be saved back to the file that it was opened from.
        """
        opened, model = self._opened, self.training.model
        own = "model" if opened.model else "config"
        saved_back = saving == own and not (
            opened.experiment or is_onnx(opened.definition or Path())
        )
        inputs = [*data_paths(self.design.config), *(data_paths(model.config) if model else ())]
        definition = None if saved_back else opened.definition
        return Writer([*inputs, definition], self.workspace.root, inputs_are="open here")

    def warm_up(self) -> None:
        """Load the kernels, or compile them, while the user looks at the data."""

        def set_compiling(compiling: bool) -> None:
            self.compiling = compiling
            self.events.announce(Changed.STATUS)

        def done(note: str | None) -> None:
            set_compiling(False)
            if note:
                self.events.tell(note)

        Worker(self.events).submit(
            lambda job: warm_up(lambda: job.post(lambda: set_compiling(True))), done
        )

    def open(self, sources: Sequence[str], settings: Mapping[str, Any] | None = None) -> None:
        """Open a project, data, a config, a model or an example. `settings` overrule its own."""
        if len(sources) == 1 and (project := project_named(user_path(sources[0]))):
            self._open_project(project)
            return
        if len(sources) == 1 and is_onnx(user_path(sources[0])):  # it takes the open data's rows
            sources = [*sources, *self.design.config.data.sources]

        def read(progress: Progress) -> tuple[Opened, Loaded]:
            opened = open_sources(sources, progress, self.workspace.root)
            if settings:
                opened = opened._replace(config=with_settings(opened.config, settings))
            loaded = _load_for(opened.model, opened.config, progress)
            remember(self.workspace.root, sources)
            return opened, loaded

        def install(result: tuple[Opened, Loaded]) -> None:
            opened, loaded = result
            self._switch_to(opened.name, loaded, opened.model)
            self.drafts.on_disk, self._opened = [opened.config], opened
            self.drafts.wanted |= opened.model is not None
            if opened.model and is_onnx(opened.definition or Path()):
                self.events.tell("Imported. The notes in the Data tab say what had to be guessed.")

        self.data.open(read, install)

    def _open_project(self, project: Project) -> None:
        """With its current run. Takes that cannot be read must not bar the way to new ones."""
        root = (self._given_root or project.workspace).absolute()
        self._unopened = project, stamps(project)[0]

        def read(progress: Progress) -> tuple[Opened, Loaded, int | None, Model | None, Any]:
            before, workspace = stamps(project), Workspace(root)
            opened = open_sources([project.root], progress, root)
            try:
                loaded = load(opened.config, progress)
            except PerceptuiError as error:
                loaded = Loaded(opened.config, problem=str(error))
            free = [it for it in workspace.records() if not workspace.in_use(it.number)]
            record = current_run(workspace, opened.config, free, unfinished=True)
            number = record.number if record else None
            if root != self.workspace.root:
                remember(self.workspace.root, [str(project.root)])
            return opened, loaded, number, _saved_model(workspace, number), before

        def install(result: tuple[Opened, Loaded, int | None, Model | None, Any]) -> None:
            opened, loaded, number, model, before = result
            self._switch_to(opened.name, loaded, model, number)
            if root != self.workspace.root:
                self.close(keep_draft=False)
                self.workspace.move_to(root)
                if holder := holder_of_work(root):
                    self.events.held(holder, None)
            self.home, self._opened = project, opened
            self.project.enter(project, before)

        self.data.open(read, install)

    def open_folder(self, folder: Path, settings: Mapping[str, Any] | None = None) -> None:
        """Read a folder that may have gained files. If it is open already, the settings stay."""
        if self.project.open:
            self.project.refresh()
        elif self.design.config.data.sources == (str(folder.resolve()),):
            self.data.reread(self.design.config)
        else:
            self.open([str(folder)], settings)

    def watch(self) -> None:
        """Take in what has changed in a project's folder, but for a take that is still growing."""
        if self.project.open:
            take = self.device.bench.take
            if take is None or take.finished.is_set():
                self.project.refresh(at_once=False)
        elif self._unopened and not (self.data.name or self.data.loading):
            project, then = self._unopened
            if stamps(project)[0] != then:  # its config may have been mended
                self._open_project(project)

    def open_run(self, record: RunRecord) -> None:
        """Bring a saved run back, with its settings and its model, and its data if it can be."""
        sources, number, home = record.config.data.sources, record.number, self.home
        same_files = sources == self.design.config.data.sources
        if holder := self.workspace.in_use(number) and holder_of_run(self.workspace.root, number):
            self.events.held(holder, lambda: self.open_run(self.workspace.record(number)))
        elif self.project.open and same_files:
            self.design.edit(settings_brought_back(record.config, self.design.config))
            self._bring_back(number)
        elif home and not self.project.open and sources == project_config(home).data.sources:
            self._open_project(home)
            self.data.when_loaded(lambda: self.open_run(record))
        else:
            name = self.data.name if same_files else Path(sources[0]).stem
            self.restore(Draft(name, record.config, number), lambda: choose(self.workspace, number))

    def work_to_offer(self, sources_given: bool) -> LastWork | None:
        """A project needs no offer: it opens as it was left."""
        work = cut_off_work(self.workspace)
        return work if work or sources_given or self.home else finished_work(self.workspace)

    def pick_up(self, work: LastWork) -> None:
        def done() -> None:
            if work.abandoned:
                self.workspace.discard_draft(work.abandoned)
            else:
                self.drafts.on_disk.append(work.draft.config)
            self.device.recall_port()

        self.restore(work.draft, done)

    def restore(self, draft: Draft, then: Callable[[], object] = lambda: None) -> None:
        """Open a draft's data, settings and run. `then` is called once the data is there."""

        def read(progress: Progress) -> tuple[Loaded, Model | None]:
            model = _saved_model(self.workspace, draft.run)
            if draft.model:
                model = load_model(self.workspace.root / draft.model)
            return _load_for(model, draft.config, progress), model

        def install(result: tuple[Loaded, Model | None]) -> None:
            self._switch_to(draft.name, *result, draft.run)
            self.drafts.wanted = True
            self.data.when_loaded(then)

        self.data.open(read, install)

    def undo(self) -> None:
        """Undoing a correction moves its file aside, and brings back the run from before it."""
        from perceptui.core.device.corrections import take_back

        before = self.design.config.data.corrections
        self.design.undo()
        config = self.design.config
        undone = filter(Path.exists, map(Path, set(before) - set(config.data.corrections)))
        for path in list(undone):
            moved = take_back(path, self.workspace.undone)
            alike = [
                it for it in self.workspace.records() if not self.design.edits_since(it.config)
            ]
            record = current_run(self.workspace, config, alike)
            then = f"Run {record.number} is back." if record else f"{Key.TRAIN} trains without it."
            self.events.tell(f"Moved the correction to {from_here(moved)}. {then}")
            if record:
                self.training.withdraw_model()
                self._bring_back(record.number)

    def _bring_back(self, number: int) -> None:
        """A run on the data that is open."""
        model = _saved_model(self.workspace, number)
        self.data.when_loaded(lambda: self._resume(number, model))
        choose(self.workspace, number)

    def close(self, keep_draft: bool) -> None:
        """Waits for the last checkpoint. With `keep_draft`, the next start offers this session."""
        self.project.save()
        self.drafts.note_run()
        self.training.close()
        self.drafts.close(keep_draft)
        self.workspace.close()

    def _switch_to(
        self, name: str, loaded: Loaded, model: Model | None, run: int | None = None
    ) -> None:
        if loaded.config != self.design.config:
            self._keep_edits()
        self.project.save()
        self.project.enter(None)
        self.training.reset(model, model.config if model and run else loaded.config)
        self.design.reset(loaded.config)
        self.switches += bool(self.data.name)
        self.data.name, self.data.loaded = name, loaded
        self.drafts.run = None
        if run is not None:
            self.data.when_loaded(lambda: self._resume(run, model), first=True)

    def _resume(self, number: int, model: Model | None) -> None:
        self.drafts.run = number
        self.training.resume(number, model)

    def _keep_edits(self) -> None:
        try:
            if path := self.drafts.save_unsaved():
                self.events.tell(f"Your edits are kept as {path.name}: {Key.OPEN} opens them.")
        except PerceptuiError as error:
            self.drafts.on_disk.append(self.design.config)  # so that a second try goes ahead
            raise PerceptuiError(
                f"{error} Save your settings with w in the Network tab, or open again to drop them."
            ) from error


def _saved_model(workspace: Workspace, run: int | None) -> Model | None:
    with suppress(PerceptuiError):  # a run that was cut off has none
        return model_of(workspace, run) if run else None
    return None


def _load_for(model: Model | None, config: Config, progress: Progress) -> Loaded:
    """A model is of use without its data."""
    try:
        return load(config, progress)
    except PerceptuiError as error:
        if model is None:
            raise
        return Loaded(config, problem=f"The model is open, but not its data. {error}")
