"""The training worker. It checkpoints by itself and never waits for the screen."""

import queue
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import log
from threading import Event

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config
from perceptui.core.model.model import Model
from perceptui.core.net.metrics import Scores, baseline
from perceptui.core.net.network import Network
from perceptui.core.training.history import Point
from perceptui.core.training.run import Run
from perceptui.core.training.workspace import SECONDS_BETWEEN_CHECKPOINTS, Workspace
from perceptui.tui.state.pace import FULL, Pace

_SECONDS_BETWEEN_FRAMES = 0.25
_LONGEST_CHUNK = 0.04  # seconds of training between looks at the orders
_USUAL_STEPS_TO_A_TARGET = 20_000  # a run with a target error stops long before its last step
_SECONDS_TO_CLOSE = 10


@dataclass(frozen=True, eq=False)
class Frame:
    """A run at one moment, safe to read while it goes on."""

    number: int | None  # None where the workspace cannot be written
    config: Config  # with the changes made so far: it repeats the run
    resolved: Config
    dataset: Dataset
    network: Network
    history: tuple[Point, ...]  # the last point is the latest measurement
    total_steps: int
    learning_rate: float
    seconds: float
    baseline: float | None  # the accuracy of always guessing the commonest answer
    finished: bool
    diverged: bool
    diagnosis: str | None
    milestones: dict[float, int]
    model: Model | None  # only while the run stands still
    orders_done: int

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
        """Of the steps or, where that is more, of the way down to the target error."""
        if self.finished:
            return 1.0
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
        return None if self.finished or further else self.resolved.training.target_error


class LiveRun:
    """`work` runs in a thread of its own. The other methods give it orders and return at once."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        number: int | None,
        pace: Pace,
        on_frame: Callable[[], None],
        on_problem: Callable[[str], None],
    ) -> None:
        self.frame: Frame | None = None
        self.pace = pace
        self._workspace, self._name, self.number = workspace, name, number
        self._on_frame, self._on_problem = on_frame, on_problem
        self._orders: queue.SimpleQueue[Callable[[Run], object]] = queue.SimpleQueue()
        self._orders_given = self._orders_done = 0
        self._playing = self._closing = self._complained = False
        self._started, self._ended = Event(), Event()
        self._position = 0.0  # steps due so far, with their fraction
        self._chunk = 1
        self._baseline: float | None = None
        self._advanced_at = self._shown_at = self._saved_at = time.monotonic()
        self._model: Model | None = None  # of the run as it was last saved

    @property
    def caught_up(self) -> bool:
        """Whether `frame` shows the effect of every order."""
        return self.frame is not None and self.frame.orders_done == self._orders_given

    def play(self, playing: bool) -> None:
        self._order(lambda run: setattr(self, "_playing", playing))

    def step(self) -> None:
        self._order(lambda run: run.advance(1), alters=True)

    def change(self, **settings: float) -> None:
        self._order(lambda run: run.change(**settings), alters=True)

    def close(self) -> None:
        self._order(lambda run: setattr(self, "_closing", True))

    def wait(self) -> None:
        """For the last checkpoint, after `close`. A run that has not begun has nothing to keep."""
        if self._started.is_set():
            self._ended.wait(_SECONDS_TO_CLOSE)

    def _order(self, action: Callable[[Run], object], alters: bool = False) -> None:
        def carry_out(run: Run) -> None:
            if alters:
                self._model = None
            action(run)

        self._orders_given += 1
        self._orders.put(carry_out)

    def work(self, run: Run) -> None:
        self._started.set()
        dataset = run.dataset
        self._baseline = baseline(
            dataset.encoder, dataset.train.answers, run.tested.answers
        ).accuracy
        try:
            self._obey(run, wait=0)
            while not self._closing:
                if self._playing and not run.finished:
                    self._train(run)
                else:
                    self._stand_still(run)
            if self._model is None and run.trainer.step:
                self._save(run, run.model())
        finally:
            self._ended.set()

    def _stand_still(self, run: Run) -> None:
        self._playing = False
        if self._model is None:
            self._model = run.model()
            self._save(run, self._model)
        self._publish(run)
        self._obey(run, wait=None)
        self._position, self._advanced_at = run.trainer.step, time.monotonic()

    def _train(self, run: Run) -> None:
        self._model = None
        started = time.monotonic()
        if (
            self.frame is None
            or self.frame.model
            or started > self._shown_at + _SECONDS_BETWEEN_FRAMES
        ):
            if self.frame is None or started > self._saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                self._save(run, None)
            self._publish(run)
        started = time.monotonic()
        due = self._steps_due(run, started - self._advanced_at)
        self._advanced_at = started
        run.advance(min(due, self._chunk))
        if due >= self._chunk:
            speed_up = _LONGEST_CHUNK / max(time.monotonic() - started, 1e-6)
            self._chunk = max(int(self._chunk * min(speed_up, 8)), 1)
        self._position = min(self._position, run.trainer.step + 1)
        self._obey(run, wait=0 if due >= self._chunk or run.finished else _LONGEST_CHUNK)

    def _steps_due(self, run: Run, elapsed: float) -> int:
        step, last = run.trainer.step, run.trainer.total_steps
        if self.pace is FULL:
            return max(last - step, self._chunk)
        starts = (change.step for change in run.config.changes if change.more_steps)
        start = max((start for start in starts if start <= step), default=0)
        length = last - start
        if run.resolved.training.target_error:
            length = min(length, _USUAL_STEPS_TO_A_TARGET)
        done = max(self._position, step) - start
        self._position = start + self.pace.after(done, length, elapsed)
        return int(self._position) - step

    def _obey(self, run: Run, wait: float | None) -> None:
        """Carry out every order there is, after waiting up to `wait` seconds for the first."""
        while True:
            try:
                order = self._orders.get(timeout=wait)
            except queue.Empty:
                return
            try:
                order(run)
            except PerceptuiError as error:
                self._on_problem(str(error))
            self._orders_done += 1
            wait = 0

    def _save(self, run: Run, model: Model | None) -> None:
        try:
            self.number = self.number or self._workspace.new_number()
            self._workspace.save(self.number, run, self._name, model)
            self._complained = False
        except PerceptuiError as error:
            if not self._complained:
                self._on_problem(f"{error} The run goes on, but is not being kept.")
            self._complained = True
        self._saved_at = time.monotonic()

    def _publish(self, run: Run) -> None:
        trainer, history = run.trainer, tuple(run.history)
        # A run that is moving fast has a fresh point anyway, and is not held up for another.
        fresh = self._playing and self.frame and history and history[-1].step > self.frame.now.step
        if not fresh and not (history and history[-1].step == trainer.step):
            history = (*history, run.measure())
        self._shown_at = time.monotonic()
        self.frame = Frame(
            number=self.number,
            config=run.config,
            resolved=run.resolved,
            dataset=run.dataset,
            network=self._model.network if self._model else trainer.network(),
            history=history,
            total_steps=trainer.total_steps,
            learning_rate=trainer.learning_rate,
            seconds=trainer.seconds,
            baseline=self._baseline,
            finished=run.finished,
            diverged=trainer.diverged,
            diagnosis=run.diagnosis(),
            milestones=dict(trainer.milestones),
            model=self._model,
            orders_done=self._orders_done,
        )
        self._on_frame()
