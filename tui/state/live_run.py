"""A run that trains in the background, and the snapshots of it that the screen shows."""

import queue
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import log
from threading import Event

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.choice import Choice
from perceptui.core.model.config import Config
from perceptui.core.model.model import Model
from perceptui.core.net.metrics import Scores, baseline
from perceptui.core.net.network import Network
from perceptui.core.training.history import Point
from perceptui.core.training.plan import Plan
from perceptui.core.training.recorder import Recorder
from perceptui.core.training.run import Run
from perceptui.core.training.scoring import Tested
from perceptui.core.training.workspace import Workspace
from perceptui.tui.state.events import Events
from perceptui.tui.state.pace import FULL, Pace

_SECONDS_BETWEEN_FRAMES = 0.25
_LONGEST_CHUNK = 0.04  # seconds of training between checks for commands
_USUAL_STEPS_TO_A_TARGET = 20_000  # a run with a target error stops long before its last step
_SECONDS_TO_CLOSE = 10


@dataclass(frozen=True, eq=False)
class Frame:
    """A snapshot of a run. It never changes, so the screen can read it while training goes on."""

    number: int | None  # None where the workspace cannot be written
    config: Config  # with the changes made so far: it repeats the run
    plan: Plan
    resolved: Config  # the plan as settings, to show by key
    choice: Choice | None  # of the search, for the settings that were left open
    dataset: Dataset
    network: Network
    trained_on: Dataset  # by `network`: every row, once the run has learned from them all
    history: tuple[Point, ...]  # the last point is the latest measurement
    total_steps: int
    learning_rate: float
    seconds: float
    baseline: float | None  # the accuracy of always guessing the commonest answer
    finished: bool
    diverged: bool
    diagnosis: str | None
    notes: tuple[str, ...]
    milestones: dict[float, int]
    model: Model | None  # only while the run is paused, or finished and followed up
    tested: Tested | None  # the answers that the model's score counts
    follow_up: float | None  # how much of it is done, while it goes on
    commands_done: int

    @property
    def now(self) -> Point:
        return self.history[-1]

    @property
    def scores(self) -> Scores:
        """On the held-back rows, if there are any: all of them, or while training a sample."""
        metrics = self.model.metrics if self.model else None
        return metrics.scores if metrics else self.now.test or self.now.train

    @property
    def fraction(self) -> float:
        """How far along the run is: by its steps, or by its fall towards the target error."""
        if self.finished:
            return 1.0 if self.follow_up is None else self.follow_up
        target, first, now = self.target_error, self.history[0].train.loss, self.now.train.loss
        fallen = (
            log(first / now) / log(first / target)
            if target and first and now and first > target
            else 0
        )
        return max(self.now.step / self.total_steps, min(fallen, 0.99))

    @property
    def target_error(self) -> float | None:
        """The error that will stop the run, most often long before its last step."""
        further = any(change.more_steps for change in self.config.changes)
        return None if self.finished or further else self.plan.training.target_error or None


class LiveRun:
    """Drives a `Run` at a pace, in a worker, and saves its checkpoints.

    `work` is the worker's loop. The other methods are for the UI's thread: they queue a command,
    and return at once. A few times a second the loop leaves a snapshot in `frame`, and has
    `on_frame` called. It never waits for the screen, so a stalled link cannot hold up training.
    """

    def __init__(
        self,
        events: Events,
        workspace: Workspace,
        name: str,
        number: int | None,
        pace: Pace,
        on_frame: Callable[[], None],
    ) -> None:
        self.frame: Frame | None = None
        self.pace = pace
        self.recorder = Recorder(workspace, name, self._report, number)
        self.commands_sent = self._commands_done = 0
        self._events, self._on_frame = events, on_frame
        self._commands: queue.SimpleQueue[Callable[[Run], object]] = queue.SimpleQueue()
        self._playing = self._closing = self._frame_posted = False
        self._started, self._ended, self._commanded = Event(), Event(), Event()
        self._position = 0.0  # steps due so far, with their fraction
        self._chunk = 1
        self._baseline: float | None = None
        self._advanced_at = self._shown_at = time.monotonic()
        self._model: Model | None = None  # of the run as it was last saved

    def play(self, playing: bool) -> None:
        self._send(lambda run: setattr(self, "_playing", playing))

    def step(self) -> None:
        self._send(lambda run: run.advance(1), alters=True)

    def change(self, **settings: float) -> None:
        self._send(lambda run: run.change(**settings), alters=True)

    def close(self) -> None:
        self._send(lambda run: setattr(self, "_closing", True))

    def wait(self) -> None:
        """After `close`, wait for the last checkpoint. A run that has not begun writes none."""
        if self._started.is_set():
            self._ended.wait(_SECONDS_TO_CLOSE)

    def _send(self, action: Callable[[Run], object], alters: bool = False) -> None:
        def command(run: Run) -> None:
            if alters:
                self._model = None
            action(run)

        self.commands_sent += 1
        self._commands.put(command)
        self._commanded.set()

    def work(self, run: Run, saved: Model | None) -> None:
        """`saved` is the model of the run as it stands, if the workspace has it already."""
        self._started.set()
        self._model = saved
        dataset = run.dataset
        self._baseline = baseline(
            dataset.encoder, dataset.train.answers, dataset.tested.answers
        ).accuracy
        try:
            self._run_commands(run, wait=0)
            while not self._closing:
                if self._playing and not run.finished:
                    self._train(run)
                elif run.finished and not run.concluded:
                    self._conclude(run)
                else:
                    self._wait_paused(run)
            if self._model is None and run.trainer.step:
                waiting = run.finished and not run.concluded
                self.recorder.save(run, None if waiting else run.model())
        finally:
            self._ended.set()

    def _wait_paused(self, run: Run) -> None:
        self._playing = False
        if self._model is None:
            self._model = run.model()
            self.recorder.save(run, self._model)
        self._publish(run)
        self._run_commands(run, wait=None)
        self._position, self._advanced_at = run.trainer.step, time.monotonic()

    def _train(self, run: Run) -> None:
        self._model = None
        started = time.monotonic()
        if (
            self.frame is None
            or self.frame.model
            or started > self._shown_at + _SECONDS_BETWEEN_FRAMES
        ):
            if self.frame is None:
                self.recorder.save(run)  # which gives the run its number
            self.recorder.checkpoint(run)
            self._publish(run)
        started = time.monotonic()
        due = self._steps_due(run, started - self._advanced_at)
        self._advanced_at = started
        run.advance(min(due, self._chunk))
        if due >= self._chunk:
            speed_up = _LONGEST_CHUNK / max(time.monotonic() - started, 1e-6)
            self._chunk = max(int(self._chunk * min(speed_up, 8)), 1)
        self._position = min(self._position, run.trainer.step + 1)
        self._run_commands(run, wait=0 if due >= self._chunk or run.finished else _LONGEST_CHUNK)

    def _conclude(self, run: Run) -> None:
        """Follow the run up at full speed, until that is done or a command comes."""

        def on_progress(fraction: float) -> None:
            self.recorder.checkpoint(run)
            if time.monotonic() > self._shown_at + _SECONDS_BETWEEN_FRAMES:
                self._publish(run, fraction)

        self._model = None
        self._commanded.clear()
        if self._commands.empty():
            run.conclude(on_progress, self._commanded)
        self._run_commands(run, wait=0)

    def _steps_due(self, run: Run, elapsed: float) -> int:
        step, last = run.trainer.step, run.trainer.total_steps
        if self.pace is FULL or run.dataset.encoder.detects:  # it has no learning to watch
            return max(last - step, self._chunk)
        starts = (change.step for change in run.config.changes if change.more_steps)
        start = max((start for start in starts if start <= step), default=0)
        length = last - start
        if run.plan.training.target_error:
            length = min(length, _USUAL_STEPS_TO_A_TARGET)
        done = max(self._position, step) - start
        self._position = start + self.pace.after(done, length, elapsed)
        return int(self._position) - step

    def _run_commands(self, run: Run, wait: float | None) -> None:
        """Run every queued command, after waiting up to `wait` seconds for the first."""
        while True:
            try:
                command = self._commands.get(timeout=wait)
            except queue.Empty:
                return
            try:
                command(run)
            except PerceptuiError as error:
                self._report(str(error))
            self._commands_done += 1
            wait = 0

    def _report(self, problem: str) -> None:
        self._events.post(lambda: self._events.report(problem))

    def _publish(self, run: Run, follow_up: float | None = None) -> None:
        outcome = run.outcome() if self._model else None
        trainer, history = run.trainer, tuple(run.history)
        # A run that is moving fast has a fresh point anyway, and is not held up for another.
        fresh = self._playing and self.frame and history and history[-1].step > self.frame.now.step
        if not fresh and not (history and history[-1].step == trainer.step):
            history = (*history, run.measure())
        metrics = self._model.metrics if self._model else None
        self._shown_at = time.monotonic()
        self.frame = Frame(
            number=self.recorder.number,
            config=run.config,
            plan=run.plan,
            resolved=run.resolved,
            choice=run.choice,
            dataset=run.dataset,
            network=self._model.network if self._model else trainer.network(),
            trained_on=outcome.dataset if outcome else run.dataset,
            history=history,
            total_steps=trainer.total_steps,
            learning_rate=trainer.learning_rate,
            seconds=trainer.seconds,
            baseline=metrics.baseline if metrics else self._baseline,
            finished=run.finished,
            diverged=trainer.diverged,
            diagnosis=run.diagnosis(),
            notes=tuple(run.notes),
            milestones=dict(trainer.milestones),
            model=self._model,
            tested=outcome.tested if outcome else None,
            follow_up=follow_up,
            commands_done=self._commands_done,
        )
        if not self._frame_posted:  # a screen that lags skips frames, and none pile up
            self._frame_posted = True
            self._events.post(self._deliver_frame)

    def _deliver_frame(self) -> None:
        self._frame_posted = False
        self._on_frame()
