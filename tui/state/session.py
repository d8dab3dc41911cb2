"""Everything that the workbench has open."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import Opened, open_sources
from perceptui.core.model.config import data_paths, setting, with_settings
from perceptui.core.model.model import Model
from perceptui.core.net.network import Network
from perceptui.core.net.trainer import warm_up
from perceptui.core.outputs import Writer
from perceptui.core.training.workspace import Draft, RunRecord, Workspace
from perceptui.tui.state.data import Loaded, OpenData, Progress, load
from perceptui.tui.state.design import Design
from perceptui.tui.state.drafts import Drafts
from perceptui.tui.state.events import Changed, Events
from perceptui.tui.state.recent import remember
from perceptui.tui.state.training import Training
from perceptui.tui.state.workers import Worker

if TYPE_CHECKING:
    from perceptui.tui.state.device import Device


class Session:
    """The workbench's state, in parts. Widgets draw them and call their methods.

    `data` is the open table, `design` the config, `training` the run and the model, `drafts` what
    is kept against a crash, and `device` the board. Each part knows only those before it, and
    announces its changes through `events`. The session itself does what involves several parts:
    opening, restoring and closing. All of it happens on the UI's thread.
    """

    def __init__(self, root: Path | None, events: Events) -> None:
        self.events = events
        self.workspace = Workspace(root)
        self.data = OpenData(events)
        self.design = Design(events, self.data)
        self.training = Training(events, self.workspace, self.data, self.design)
        self.drafts = Drafts(events, self.workspace, self.data, self.design, self.training)
        self.compiling = False
        self._opened = Opened("")

    @cached_property
    def device(self) -> "Device":
        from perceptui.tui.state.device import Device  # too slow to import before the first frame

        return Device(self.events, self.workspace, self.data, self.design, self.training)

    @property
    def trained(self) -> tuple[Network, Dataset] | None:
        """The latest weights, stale or not, with the data that they belong to."""
        run, model, dataset = self.training.run, self.training.model, self.data.dataset
        if run:
            return run.network, run.trained_on
        if model and dataset:
            dataset = dataset.all_rows if model.metrics and model.metrics.final_rows else dataset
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
        saved_back = saving == own and not opened.experiment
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
        """Open data files, a config, a model or an example. `settings` overrule its own."""

        def read(progress: Progress) -> tuple[Opened, Loaded]:
            opened = open_sources(sources, progress)
            if settings:
                opened = opened._replace(config=with_settings(opened.config, settings))
            try:
                loaded = load(opened.config, progress)
            except PerceptuiError as error:
                if opened.model is None:
                    raise
                problem = f"The model is open, but not its data. {error}"
                loaded = Loaded(opened.config, problem=problem)
            remember(self.workspace.root, sources)
            return opened, loaded

        def install(result: tuple[Opened, Loaded]) -> None:
            opened, loaded = result
            self._switch_to(opened.name, loaded, opened.model)
            self.drafts.on_disk, self._opened = [opened.config], opened

        self.data.open(read, install)

    def open_folder(self, folder: Path, settings: Mapping[str, Any] | None = None) -> None:
        """Read a folder that may have gained files. If it is open already, the settings stay."""
        if self.design.config.data.sources == (str(folder.resolve()),):
            self.restore(Draft(self.data.name, self.design.config, None))
        else:
            self.open([str(folder)], settings)

    def open_run(self, record: RunRecord) -> None:
        """Open a saved run, with its data and its settings."""
        sources = record.config.data.sources
        same_files = sources == self.design.config.data.sources
        name = self.data.name if same_files else Path(sources[0]).stem
        self.restore(Draft(name, record.config, record.number))

    def restore(self, draft: Draft, then: Callable[[], object] = lambda: None) -> None:
        """Open a draft's data, settings and run. `then` is called once the data is there."""

        def install(loaded: Loaded) -> None:
            self._switch_to(draft.name, loaded, None)
            self.drafts.wanted = True
            if (number := draft.run) is not None:
                self.data.when_loaded(lambda: self.training.resume(number), first=True)
            self.data.when_loaded(then, first=True)

        self.data.open(lambda progress: load(draft.config, progress), install)

    def close(self, keep_draft: bool) -> None:
        """Waits for the last checkpoint. With `keep_draft`, the next start offers this session."""
        self.training.close()
        self.drafts.close(keep_draft)
        self.workspace.close()

    def _switch_to(self, name: str, loaded: Loaded, model: Model | None) -> None:
        if loaded.config != self.design.config:
            self._keep_edits()
        self.training.reset(model, loaded.config)
        self.design.reset(loaded.config)
        self.data.name, self.data.loaded = name, loaded

    def _keep_edits(self) -> None:
        try:
            if path := self.drafts.save_unsaved():
                self.events.tell(f"Your edits are kept as {path.name}: o opens them.")
        except PerceptuiError as error:
            self.drafts.on_disk.append(self.design.config)  # so that a second try goes ahead
            raise PerceptuiError(
                f"{error} Save your settings with w in the Network tab, or open again to drop them."
            ) from error
