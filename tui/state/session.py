"""What the workbench has open: data and config, the run, and the model. Widgets only view it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import Opened, open_sources
from perceptui.core.model.config import Config, save_config, setting, with_settings
from perceptui.core.model.model import Model
from perceptui.core.net.network import Network
from perceptui.core.net.trainer import warm_up
from perceptui.core.training.run import POINTS, Run
from perceptui.core.training.workspace import Draft, RunRecord, Workspace
from perceptui.tui.state.comparison import LIVE_SETTINGS, after_changes, edits
from perceptui.tui.state.drafts import Drafts
from perceptui.tui.state.live_run import Frame, LiveRun
from perceptui.tui.state.pace import FULL, Pace, default_pace
from perceptui.tui.state.project import OPENING, Changed, Loaded, Post, Project
from perceptui.tui.state.recent import remember

_EARLIER_RUNS = 8


class Session(Project):
    def __init__(
        self,
        root: Path | None,
        post: Post,
        report: Callable[[str], None],
        tell: Callable[[str], None],
    ) -> None:
        """`tell` shows the user news that is no problem."""
        super().__init__(post, report)
        self._tell = tell
        self.workspace = Workspace(root)
        self.run: Frame | None = None
        self.earlier_runs: list[Frame] = []  # the last few on this data, newest first
        self.model: Model | None = None  # from the last run that stood still, or from a file
        self.training = False
        self.compiling = False
        self._chosen_pace: Pace | None = None
        self._live: LiveRun | None = None
        self._closing: list[LiveRun] = []
        self._run_settings = self._model_settings = self.config  # what each was made with
        self._when_trained: Callable[[Model], object] | None = None
        self._frame_posted = False
        self._drafts = Drafts(self.workspace)
        self._worth_a_draft = False
        self._on_disk = [self.config]  # the configs that a file or a run can bring back

    @property
    def run_stale(self) -> bool:
        return self._live is not None and bool(edits(self._run_settings, self.config))

    @property
    def starting(self) -> bool:
        """Whether a run has been asked for, and has nothing to show yet."""
        return self._live is not None and self.run is None

    @property
    def model_stale(self) -> bool:
        return self.model is not None and bool(edits(self._model_settings, self.config))

    @property
    def repeatable_config(self) -> Config:
        """The config, with the current run's mid-run changes where it has any."""
        if self.run is None or self.run_stale:
            return self.config
        return with_settings(self.run.config, {"board": self.board, "precision": self.precision})

    @property
    def trained(self) -> tuple[Network, Dataset] | None:
        """The latest weights, stale or not, with the data that they belong to."""
        if self.run:
            return self.run.network, self.run.dataset
        if self.model and self.dataset and self.model.encoder == self.dataset.encoder:
            return self.model.network, self.dataset
        return None

    @property
    def network(self) -> Network | None:
        """Weights that go with `config` and `dataset`: trained ones, else the starting ones."""
        stale = self.run_stale if self.run else self.model_stale
        if self.trained and not stale and self.trained[0].widths == self.widths:
            return self.trained[0]
        return self.starting_network()

    @property
    def pace(self) -> Pace:
        if self._live and self.training:
            return self._live.pace
        return self._chosen_pace or default_pace(self.dataset.train.rows if self.dataset else 0)

    def in_use(self, key: str) -> Any:
        """A setting's value; where it is left to us, the one that we chose."""
        if (chosen := setting(self.config, key)) is not None:
            return chosen
        current = self.run.resolved if self.run and not self.run_stale else self.resolved
        return setting(current or self.config, key)

    def warm_up(self) -> None:
        """Load the kernels, or compile them, while the user looks at the data."""

        def note(compiling: bool) -> None:
            self.compiling = compiling
            self.announce(Changed.STATUS)

        self.background(
            lambda: warm_up(lambda: self.post(lambda: note(True))), lambda _: note(False)
        )

    def open(self, sources: Sequence[str]) -> None:
        def read(progress: Callable[[float], None]) -> tuple[Opened, Loaded]:
            opened = open_sources(sources, progress)
            try:
                loaded = self._read(opened.config, progress, reread=True)
            except PerceptuiError as error:
                if opened.model is None:
                    raise
                loaded = Loaded(
                    opened.config, problem=f"The model is open, but not its data. {error}"
                )
            remember(self.workspace.root, sources)
            return opened, loaded

        def install(result: tuple[Opened, Loaded]) -> None:
            opened, loaded = result
            self._replace_all(opened.name, loaded)
            self.model, self._model_settings = opened.model, opened.config
            self._on_disk = [opened.config]

        self._load(OPENING, read, install)

    def open_anew(self, folder: Path) -> None:
        """Read a folder that has gained files. If it is open already, the settings stay."""
        if self.config.data.sources == (str(folder.resolve()),):
            self.restore(Draft(self.name, self.config, None))
        else:
            self.open([str(folder)])

    def save_config(self, path: Path) -> None:
        save_config(self.repeatable_config, path)
        self._on_disk.append(self.config)

    def set_edits_aside(self) -> Path | None:
        """Save the settings if they were edited, and then neither trained nor saved."""
        if self.config in self._on_disk:
            return None
        path = self._drafts.set_aside(self.name, self.repeatable_config)
        self._on_disk.append(self.config)
        return path

    def bring_back(self, record: RunRecord) -> None:
        """Open a kept run, with its data and its settings."""
        sources = record.config.data.sources
        name = self.name if sources == self.config.data.sources else Path(sources[0]).stem
        self.restore(Draft(name, record.config, record.number))

    def restore(self, draft: Draft, then: Callable[[], object] = lambda: None) -> None:
        def install(loaded: Loaded) -> None:
            self._replace_all(draft.name, loaded)
            self._worth_a_draft = True
            if (number := draft.run) is not None:
                self._when_loaded.insert(0, lambda: self._take_up(number))
            self._when_loaded.insert(0, then)

        self._load(OPENING, lambda progress: self._read(draft.config, progress, True), install)

    def _take_up(self, number: int) -> None:
        config = self.workspace.record(number).config
        loaded, earlier = self._loaded, list(self._closing)

        def restore() -> Run:
            for live in earlier:  # it may be this very run, still writing its checkpoint
                live.wait()
            same = (config.data, config.seed) == (loaded.config.data, loaded.config.seed)
            dataset = loaded.dataset if same else self._read(config, lambda _: None).dataset
            if dataset is None:
                raise PerceptuiError(f"The data of run {number} can no longer be used.")
            return self.workspace.restore(number, dataset)

        self._begin(restore, number, config if self.config == config else after_changes(config))
        self.announce(Changed.STATUS)

    def train(self) -> None:
        """Go on with the run, or start one."""
        self.when_loaded(lambda: self._play(self._current() or self._new_run()))

    def restart(self) -> None:
        self.when_loaded(lambda: self._play(self._new_run()))

    def pause(self) -> None:
        if self._live:
            self._live.play(False)
        self.training = False
        self.announce(Changed.STATUS)

    def step(self) -> None:
        def one_step() -> None:
            live = self._current() or self._new_run()
            self.pause()
            live.step()

        self.when_loaded(one_step)

    @property
    def can_train_further(self) -> bool:
        finished = self.run is not None and self.run.finished and not self.training
        return finished and set(edits(self._run_settings, self.config)) <= set(LIVE_SETTINGS)

    def train_further(self) -> None:
        """As many steps again, on a new schedule, with the settings as they are now."""
        if self._live and self.run and self.can_train_further:
            self._change_run(more_steps=self.run.resolved.training.iterations)
            self._play(self._live)

    def set_pace(self, pace: Pace) -> None:
        self._chosen_pace = pace
        if self._live:
            self._live.pace = pace
        self.announce(Changed.STATUS)

    def hurry(self) -> None:
        """Finish this run at full speed, since someone is waiting for its model."""

        def speed_up() -> None:
            if self._live and self.training:
                self._live.pace = FULL

        self.when_loaded(speed_up)

    def retrain_with(self, corrections: Sequence[Path], done: Callable[[Model], object]) -> None:
        """Add files of rows to train on, and train anew at full speed."""
        known = (*self.config.data.corrections, *(str(path.resolve()) for path in corrections))
        self.change({"data.corrections": list(dict.fromkeys(known))})
        self.restart()
        self.hurry()
        self.when_loaded(lambda: setattr(self, "_when_trained", done))

    def delete_run(self, number: int) -> None:
        if self.run and self.run.number == number:
            self._end_run()
            self._save_draft()
        self.earlier_runs = [run for run in self.earlier_runs if run.number != number]
        for live in self._closing:  # or its last checkpoint would bring it back
            live.wait()
        self.workspace.delete(number)
        self.announce(Changed.RUN | Changed.STATUS)

    def close(self, keep_draft: bool) -> None:
        """Waits for the last checkpoint. With `keep_draft`, the next start offers all this."""
        self._end_run()
        for live in self._closing:
            live.wait()
        self._drafts.close(keep_draft)
        self.workspace.close()

    def _current(self) -> LiveRun | None:
        finished = self.run and self.run.finished and not self.training
        return None if finished or self.run_stale else self._live

    def _new_run(self) -> LiveRun:
        config, dataset = self.config, self.require_dataset()
        # Large data runs at full speed, where measuring the curves is what slows it most.
        points = POINTS // 2 if default_pace(dataset.train.rows) is FULL else POINTS
        return self._begin(lambda: Run(config, dataset, points), None, config)

    def _begin(self, make: Callable[[], Run], number: int | None, settings: Config) -> LiveRun:
        self._end_run()

        def work() -> None:
            warm_up()
            if live is self._live:
                live.work(make())

        def failed(problem: str) -> None:
            if live is self._live:
                self._end_run()
                self.announce(Changed.RUN | Changed.STATUS)
                self.report(problem)

        def complain(problem: str) -> None:
            self.post(lambda: self.report(problem))

        live = LiveRun(self.workspace, self.name, number, self.pace, self._frame_ready, complain)
        self._live, self._run_settings, self._worth_a_draft = live, settings, True
        self._on_disk.append(settings)
        self._save_draft()
        self.background(work, lambda _: self._closing.remove(live), failed)
        return live

    def _play(self, live: LiveRun) -> None:
        live.pace = self.pace
        live.play(True)
        self.training = True
        self.announce(Changed.RUN | Changed.STATUS)

    def _end_run(self) -> None:
        if self._live:
            self._live.close()
            self._closing.append(self._live)
        if self.run and self.run.now.step:
            self.earlier_runs = [self.run, *self.earlier_runs][:_EARLIER_RUNS]
        self._live = self.run = self._when_trained = None
        self.training = False

    def _frame_ready(self) -> None:
        """From the worker. A screen that lags skips frames, and none pile up."""
        if not self._frame_posted:
            self._frame_posted = True
            self.post(self._take_frame)

    def _take_frame(self) -> None:
        self._frame_posted = False
        live, before = self._live, self.run
        if live is None or (frame := live.frame) is None:
            return
        self.run, changed = frame, Changed.RUN
        if before is None or before.number != frame.number:
            changed |= Changed.STATUS
            self._save_draft()
        if frame.model and live.caught_up:
            self.training, changed = False, changed | Changed.STATUS
            if frame.model is not self.model and frame.now.step:
                self.model, self._model_settings = frame.model, self._run_settings
                changed |= Changed.MODEL
        self.announce(changed)
        if frame.finished and frame.model and (done := self._when_trained):
            self._when_trained = None
            done(frame.model)

    def _change_run(self, **more: Any) -> None:
        assert self._live and self.resolved
        for key in edits(self._run_settings, self.config):
            value = setting(self.resolved, key)
            if value is None and self.run:  # a decay that was chosen by trial
                value = setting(self.run.resolved, key)
            more[key.removeprefix("training.")] = value
        self._live.change(**more)
        self._run_settings = self.config
        self._on_disk.append(self.config)

    def _edited(self, changed: Changed) -> None:
        edited = set(edits(self._run_settings, self.config))
        going = self._live and (self.training or not (self.run and self.run.finished))
        if going and self.resolved and edited and edited <= set(LIVE_SETTINGS):
            self._change_run()
        self._worth_a_draft |= self.can_undo
        self._save_draft()
        self.announce(changed)

    def _replace_all(self, name: str, loaded: Loaded) -> None:
        if loaded.config != self.config:
            try:
                if path := self.set_edits_aside():
                    self._tell(f"Your edits are kept as {path.name}: o opens them.")
            except PerceptuiError as error:
                self._on_disk.append(self.config)
                raise PerceptuiError(
                    f"{error} Save your settings with w in the Network tab, or open again to "
                    "drop them."
                ) from error
        self._end_run()
        self.model, self.earlier_runs = None, []
        super()._replace_all(name, loaded)

    def _save_draft(self) -> None:
        if self._worth_a_draft:
            self._drafts.keep(self.name, self.config, self._live.number if self._live else None)
