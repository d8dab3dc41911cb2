"""The current run, and the latest model."""

from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any

from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config, hardware, with_settings
from perceptui.core.model.model import Model
from perceptui.core.net.trainer import warm_up
from perceptui.core.training.run import POINTS, Run
from perceptui.core.training.search import start_run
from perceptui.core.training.workspace import Workspace
from perceptui.tui.keys import Key
from perceptui.tui.state.comparison import LIVE_SETTINGS, after_changes
from perceptui.tui.state.data import OpenData, load, same_dataset
from perceptui.tui.state.design import Design
from perceptui.tui.state.events import Changed, Events
from perceptui.tui.state.live_run import Frame, LiveRun
from perceptui.tui.state.pace import FULL, Pace, default_pace
from perceptui.tui.state.workers import Job, Worker

_EARLIER_RUNS = 8
_OTHER_ROWS = -1  # a revision that the open data never has


class Training:
    """Starts, pauses and steers the one run that the workbench has at a time.

    The run itself goes on in the background, as a `LiveRun`; `run` is its latest snapshot. Whenever
    it pauses or finishes, its weights become `model`. An edit of a setting that can change in
    mid-run is passed on to the run. Any other edit, or a change to the data's files, makes the
    run and the model stale.
    """

    def __init__(
        self, events: Events, workspace: Workspace, data: OpenData, design: Design
    ) -> None:
        self.run: Frame | None = None
        self.earlier_runs: list[Frame] = []  # the last few on this data, newest first
        self.model: Model | None = None  # from a run, or from a file
        self.earlier_model: Model | None = None  # the last whole one on this data before that
        self.running = False
        self.live: LiveRun | None = None
        self.searching: float | None = None  # how much of a new run's search is done
        self._skip = Event()
        self.run_config = self._model_config = design.config  # what each was made with
        self._run_revision = self._model_revision = data.revision  # and of which rows
        self._model_is_whole = True  # and not that of a pause
        self._model_at: object = None  # its run and step
        self._events, self._workspace, self._data, self._design = events, workspace, data, design
        self._chosen_pace: Pace | None = None
        self._closing: list[LiveRun] = []  # ended, but perhaps still writing their checkpoints
        events.listeners.append(self._follow_edits)

    @property
    def starting(self) -> bool:
        """Whether a run has been asked for, and has nothing to show yet."""
        return self.live is not None and self.run is None

    @property
    def finished(self) -> bool:
        return bool(self.run and self.run.finished and self.run.model and not self.running)

    @property
    def run_stale(self) -> bool:
        other_rows = self._run_revision != self._data.revision
        return self.live is not None and (other_rows or bool(self._edits))

    @property
    def model_stale(self) -> bool:
        if self.model is None:
            return False
        other_rows = self._model_revision != self._data.revision
        return other_rows or bool(self._design.edits_since(self._model_config))

    @property
    def stale(self) -> bool:
        """Whether the latest weights were trained with other settings than the current ones."""
        return self.run_stale if self.run else self.model_stale

    @property
    def can_train_further(self) -> bool:
        same_rows = self._run_revision == self._data.revision
        return self.finished and same_rows and set(self._edits) <= set(LIVE_SETTINGS)

    @property
    def given_config(self) -> Config:
        """The config, with the current run's mid-run changes where it has any."""
        config = self._design.config
        if self.run is None or self.run_stale:
            return config
        return with_settings(self.run.config, hardware(config))

    @property
    def repeatable_config(self) -> Config:
        """That, with the search's choice written in, unless a search would arrive at it again."""
        config, choice = self.given_config, self._design.choice
        searched = choice and choice.tried and not choice.kept
        if not choice or (searched and self.run and config == self.run.config):
            return config
        return choice.picks.fill(config)

    @property
    def pace(self) -> Pace:
        if self.live and self.running:
            return self.live.pace
        dataset = self._data.dataset
        return self._chosen_pace or default_pace(dataset.train.rows if dataset else 0)

    @property
    def _edits(self) -> list[str]:
        return self._design.edits_since(self.run_config)

    def train(self) -> None:
        """Go on with the run, or start one."""
        self._data.when_loaded(lambda: self._play(self._current_or_new_run()))

    def restart(self) -> None:
        self._data.when_loaded(lambda: self._play(self._new_run()))

    def pause(self) -> None:
        if self.live:
            self.live.play(False)
        self.running = False
        self._events.announce(Changed.STATUS)

    def step(self) -> None:
        def one_step() -> None:
            live = self._current_or_new_run()
            self.pause()
            live.step()

        self._data.when_loaded(one_step)

    def skip_search(self) -> None:
        """Start the run with the usual settings."""
        self._skip.set()

    def train_further(self) -> None:
        """As many steps again, on a new schedule, with the settings as they are now."""
        if self.live and self.run and self.can_train_further:
            self._change_run(self.live, more_steps=self.run.plan.training.iterations)
            self._play(self.live)

    def set_pace(self, pace: Pace) -> None:
        self._chosen_pace = pace
        if self.live:
            self.live.pace = pace
        self._events.announce(Changed.STATUS)

    def hurry(self) -> None:
        """Finish this run at full speed, since someone is waiting for its model."""

        def speed_up() -> None:
            if self.live and self.running:
                self.live.pace = FULL

        self._data.when_loaded(speed_up)

    def resume(self, number: int, model: Model | None) -> None:
        """Make a saved run the current one, paused at its last checkpoint, with its saved `model`.

        If the run cannot go on, as when its data has changed, that model is still brought back.
        """
        record = self._workspace.record(number)
        config, loaded, closing = record.config, self._data.loaded, list(self._closing)

        def model_alone(problem: str) -> None:
            self._design.keep(None)
            if model is None:
                self._events.report(problem)
                return
            dataset = loaded.dataset
            same_rows = dataset and dataset.table.fingerprint == record.fingerprint
            self._model_revision = self._model_revision if same_rows else _OTHER_ROWS
            why = problem.removesuffix("Start a new run.").strip()
            self._events.tell(f"{why} Its model is back; {Key.TRAIN} trains a new one.")

        def restore() -> Run:
            for live in closing:  # it may be this very run, still writing its checkpoint
                live.wait()
            same = same_dataset(config, loaded.config)
            dataset = (loaded if same else load(config, lambda _: None, loaded)).dataset
            if dataset is None:
                raise PerceptuiError(f"The data of run {number} can no longer be used.")
            return self._workspace.restore(number, dataset)

        if loaded.dataset:
            self._design.follow_run(record.choice, loaded.dataset.encoder)
        edited = set(self._design.edits_since(config)) & set(LIVE_SETTINGS)
        run_config = after_changes(config) if edited else config
        self._start(restore, number, run_config, model if record.finished else None, model_alone)
        if model:
            self._take_model(model, record.finished)
        self._events.announce(Changed.MODEL | Changed.STATUS)

    def adopt(self, run: Run, number: int | None, model: Model) -> None:
        """Make a run that an action has trained and saved the current one."""
        self._design.follow_run(run.choice, run.dataset.encoder)
        self._start(lambda: run, number, run.config, model)
        self._take_model(model, True)
        self._events.announce(Changed.MODEL | Changed.STATUS)

    def delete_run(self, number: int) -> None:
        if self.run and self.run.number == number:
            self._end_run()
        self.earlier_runs = [run for run in self.earlier_runs if run.number != number]
        self._wait_for_checkpoints()  # or the last one would bring the run back
        self._workspace.delete(number)
        self._events.announce(Changed.RUN | Changed.STATUS)

    def withdraw_model(self) -> None:
        """The model was a mistake, so the next one is not to be compared with it."""
        self.earlier_model, self._model_is_whole = None, False

    def reset(self, model: Model | None, config: Config) -> None:
        """Start over for newly opened data, with the model that came with it if one did."""
        self._end_run()
        self.model, self.earlier_model, self.earlier_runs = model, None, []
        self._model_config, self._model_revision = config, self._data.revision
        self._model_is_whole = True
        self._design.keep(
            model.metrics.choice if model and model.metrics else None,
            model.encoder if model else None,
        )

    def close(self) -> None:
        self._end_run()
        self._wait_for_checkpoints()

    def _wait_for_checkpoints(self) -> None:
        for live in self._closing:
            live.wait()

    def _current_or_new_run(self) -> LiveRun:
        if self.live and not (self.finished or self.run_stale):
            return self.live
        return self._new_run()

    def _new_run(self) -> LiveRun:
        self._design.require_dataset()
        config, dataset, skip = self._design.config, self._data.loaded.dataset, Event()
        assert dataset  # without any ramps that the last search chose
        # Large data runs at full speed, where measuring the curves is what slows it most.
        points = POINTS // 2 if default_pace(dataset.train.rows) is FULL else POINTS

        def show(fraction: float) -> None:
            if self.live is live and self.run is None:
                self.searching = fraction
                self._events.announce(Changed.RUN if fraction else Changed.RUN | Changed.STATUS)

        def on_progress(fraction: float) -> None:
            self._events.post(partial(show, fraction))

        make_run = partial(
            start_run, config, dataset, points, self._design.choice, on_progress, skip
        )
        live, self._skip = self._start(make_run, None, config), skip
        return live

    def _start(
        self,
        make_run: Callable[[], Run],
        number: int | None,
        config: Config,
        saved: Model | None = None,
        on_failure: Callable[[str], object] | None = None,
    ) -> LiveRun:
        def work(_: Job) -> None:
            warm_up()
            if live is self.live:
                live.work(make_run(), saved)

        def failed(problem: str) -> None:
            if live is self.live:
                self._end_run()
                (on_failure or self._events.report)(problem)
                self._events.announce(Changed.RUN | Changed.STATUS)

        self._end_run()
        name = self._data.name
        live = LiveRun(self._events, self._workspace, name, number, self.pace, self._take_frame)
        self.live, self.run_config, self._run_revision = live, config, self._data.revision
        Worker(self._events).submit(work, lambda _: self._closing.remove(live), failed)
        return live

    def _play(self, live: LiveRun) -> None:
        live.pace = self.pace
        live.play(True)
        self.running = True
        self._events.announce(Changed.RUN | Changed.STATUS)

    def _end_run(self) -> None:
        self._skip.set()
        if self.live:
            self.live.close()
            self._closing.append(self.live)
        if self.run and self.run.now.step:
            self.earlier_runs = [self.run, *self.earlier_runs][:_EARLIER_RUNS]
        self.live = self.run = self.searching = None
        self.running = False

    def _take_model(self, model: Model, is_whole: bool) -> None:
        """One of the current run's."""
        # A run that is brought back gives its model twice: from its file, and from its weights.
        before, self._model_at = self._model_at, (self.live, model.metrics and model.metrics.steps)
        if self._model_is_whole and self.model is not model and before != self._model_at:
            self.earlier_model = self.model
        self.model, self._model_is_whole = model, is_whole
        self._model_config, self._model_revision = self.run_config, self._run_revision

    def _take_frame(self) -> None:
        live, before = self.live, self.run
        if live is None or (frame := live.frame) is None:
            return
        self.run, self.searching, changed = frame, None, Changed.RUN
        if before is None and self._run_revision == self._data.revision:
            self._design.follow_run(frame.choice, frame.dataset.encoder)
        if before is None or before.number != frame.number:
            changed |= Changed.STATUS
        if frame.model and frame.commands_done == live.commands_sent:
            self.running, changed = False, changed | Changed.STATUS
            if frame.model is not self.model and frame.now.step:
                self._take_model(frame.model, frame.finished)
                changed |= Changed.MODEL
        self._events.announce(changed)
        if notes := frame.notes[len(before.notes) if before else 0 :]:
            self._events.tell("\n".join(notes))

    def _follow_edits(self, changed: Changed) -> None:
        learning = not self.finished and not (self.run and self.run.follow_up is not None)
        if Changed.CONFIG in changed and self.live and learning and self._design.plan:
            edited = set(self._edits)
            if edited and edited <= set(LIVE_SETTINGS):
                self._change_run(self.live)

    def _change_run(self, live: LiveRun, **settings: Any) -> None:
        """Pass the edited settings on to the run."""
        for name in (key.removeprefix("training.") for key in self._edits):
            values = {getattr(plan.training, name) for plan in self._design.plans}
            if len(values) == 1:
                settings[name] = values.pop()
            elif self.run:  # left to a trial, which this run has made already
                settings[name] = getattr(self.run.plan.training, name)
        live.change(**settings)
        self.run_config = self._design.config
