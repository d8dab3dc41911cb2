"""A run: one config trained on one dataset, with its history and its mid-run changes."""

from collections.abc import Callable, Mapping
from dataclasses import replace as with_fields
from math import ceil
from threading import Event

import msgspec
import numpy as np
from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.part import Part
from perceptui.core.data.settings import InputSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.choice import Choice
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.model import Model
from perceptui.core.net.defaults import initial_network, parameter_count
from perceptui.core.net.metrics import Scores
from perceptui.core.net.settings import MAX_COUNT, Change
from perceptui.core.net.trainer import Trainer
from perceptui.core.training.follow_up import FollowUp
from perceptui.core.training.history import Point, diagnose
from perceptui.core.training.outcome import Outcome, outcome
from perceptui.core.training.plan import Plan, candidate_plans, resolved_config
from perceptui.core.training.scoring import class_indices, score

POINTS = 100
DIVERGED = "Training diverged; the last good weights are kept. Lower the learning rate."
_WATCHED_ROWS = (200, 1000)  # the curves are measured on so many rows of each part
_WATCHING_WORK = 2e8  # multiplications for each part that any run can spare
_SECONDS_BETWEEN_REPORTS = 0.1
_FINAL = "final_"  # before the names of the final training's arrays in a checkpoint


class Run:
    """One config being trained on one dataset.

    It resolves the config into a plan, drives a `Trainer`, applies the config's changes at their
    steps, measures the history, and makes the `Model`. However `advance` is paced, the weights and
    the history come out the same. `notes` holds what the user should be told about the run.

    Once it is `finished`, `conclude` does the `FollowUp` that its model needs. A trial that wants
    only the network's scores can leave that out.

    `points` is how many times the history is measured in a schedule; 0 keeps none. What the config
    leaves open comes from a search's `choice` (see `search.start_run`), or else is the usual.
    """

    def __init__(
        self,
        config: Config,
        dataset: Dataset,
        points: int = POINTS,
        plan: Plan | None = None,
        choice: Choice | None = None,
    ) -> None:
        self.config = config  # as the user gave it, and the changes made so far
        self.choice = choice
        if choice:
            dataset = dataset.with_inputs(*choice.picks.inputs_for(config))
            config = choice.picks.fill(config)
        self.dataset = dataset
        self.points = points
        self.history: list[Point] = []
        self.notes: list[str] = []
        self.plan = plan = plan or candidate_plans(config, dataset)[0]
        self.resolved = resolved_config(config, [plan])

        train = dataset.train
        self.trainer = Trainer(
            initial_network(plan.network, config.network, config.seed),
            train.inputs,
            train.targets,
            plan.training,
            config.seed,
            learn_biases=plan.network.learn_biases,
            classes=class_indices(train),
        )
        self._pending = sorted(config.changes, key=lambda change: change.step)
        self._spacing = self._spacing_for(self.trainer.total_steps)
        self._watched = (
            [part.sample(_watched_rows(plan, points)) for part in (train, dataset.test)]
            if points
            else []
        )
        self._follow_up: FollowUp | None = None
        self._outcome: Outcome | None = None
        self._record()
        self._apply_due_changes()

    @property
    def finished(self) -> bool:
        return self.trainer.finished

    @property
    def concluded(self) -> bool:
        return self.finished and self._following().finished

    @property
    def fraction(self) -> float:
        return 1.0 if self.finished else self.trainer.step / self.trainer.total_steps

    def advance(self, steps: int) -> None:
        """Take this many updates, or as many as are left."""
        trainer = self.trainer
        stop = trainer.step + steps
        while not trainer.finished and trainer.step < stop:
            next_point = (trainer.step // self._spacing + 1) * self._spacing
            pause = min(stop, next_point, *(change.step for change in self._pending[:1]))
            self._outcome = None
            trainer.advance(pause - trainer.step)
            if trainer.step == next_point or trainer.finished:
                self._record()
            self._apply_due_changes()

    def finish(
        self,
        on_progress: Callable[[float], None] | None = None,
        stop: Event | None = None,
        until: int = MAX_COUNT,
    ) -> "Run":
        """Train to the end, to step `until` or until `stop`, reporting about ten times a second."""
        steps = 64
        while not self.finished and self.trainer.step < until and not (stop and stop.is_set()):
            before = self.trainer.seconds
            self.advance(min(steps, until - self.trainer.step))
            if self.trainer.seconds - before < _SECONDS_BETWEEN_REPORTS / 2:
                steps *= 4
            if on_progress:
                on_progress(self.fraction)
        return self

    def conclude(
        self, on_progress: Callable[[float], None] | None = None, stop: Event | None = None
    ) -> "Run":
        """Do the follow-up of a finished run, to its end or until `stop`."""
        if self.finished and not self.concluded:
            self._following().finish(on_progress, stop)
        return self

    def change(self, **settings: float) -> None:
        """Set `learning_rate`, `batch_size`, `momentum`, `weight_decay` or `more_steps` now."""
        more_steps = settings.pop("more_steps", None)
        # For its plain message about a value out of bounds.
        with_settings(self.config, {f"training.{name}": value for name, value in settings.items()})
        fields = {"step": self.trainer.step, "more_steps": more_steps, **settings}
        try:
            change = msgspec.convert(fields, Change, strict=False)
        except msgspec.ValidationError as error:
            raise PerceptuiError(f"That change cannot be made in mid-run: {error}.") from error
        self.config = replace(self.config, changes=(*self.config.changes, change))
        self._apply(change)

    def measure(self) -> Point:
        """The scores now, on the rows that the history watches."""
        network = self.trainer.network()
        train, test = (score(network, part) for part in self._watched)
        return Point(self.trainer.step, self.trainer.samples, train, test if test.rows else None)

    def scores(self, part: Part | None = None) -> Scores:
        return score(self.trainer.network(), part or self.dataset.tested)

    def diagnosis(self) -> str | None:
        """A sentence, if the run is diverging, overfitting or stuck, and its model says no more."""
        if self.trainer.diverged:
            return DIVERGED
        metrics = self._outcome and self._outcome.model.metrics
        explained = bool(self.finished and metrics and metrics.advice)
        return diagnose(self.history, self.fraction, explained)

    def outcome(self) -> Outcome:
        """The model, and how it scored. A finished run is concluded first."""
        if self._outcome is None:
            if self.finished:
                result = self.conclude()._following().outcome()
            else:
                result = outcome(self.config, self.dataset, self.trainer)
            assert result.model.metrics
            metrics = replace(result.model.metrics, choice=self.choice)
            self._outcome = result._replace(model=with_fields(result.model, metrics=metrics))
        return self._outcome

    def other_choice(self, turn: int, dataset: Dataset) -> "Run | None":
        """The run for a turn of the test, if without that turn's rows the search chose another."""
        choice = self.choice
        if not choice or choice.turns[turn : turn + 1] in ((), (choice.picks,)):
            return None
        config = choice.turns[turn].fill(self.config)
        inputs = (getattr(config.data, name) or 0 for name in InputSettings._fields)
        return Run(config, dataset.with_inputs(*inputs), points=0)

    def model(self) -> Model:
        return self.outcome().model

    def state(self) -> dict[str, np.ndarray]:
        """The arrays of a checkpoint."""
        own = np.array([len(self._pending), self._spacing], np.int64)
        final = self._follow_up.final.state() if self._follow_up and self._follow_up.final else {}
        return (
            self.trainer.state() | {"run": own} | {_FINAL + name: it for name, it in final.items()}
        )

    def restore(self, state: Mapping[str, np.ndarray], history: list[Point]) -> None:
        """Take up where a run with the same config and data left off."""
        self.trainer.restore(state)
        pending, spacing = state["run"].tolist()
        changes = sorted(self.config.changes, key=lambda change: change.step)
        self._pending, self._spacing = changes[len(changes) - pending :], max(spacing, 1)
        self.history = list(history)
        self._follow_up = self._outcome = None
        final = {name.removeprefix(_FINAL): it for name, it in state.items() if _FINAL in name}
        if final and self.finished and (run := self._following().final):
            run.restore(final, [])

    def _following(self) -> FollowUp:
        self._follow_up = self._follow_up or FollowUp(self)
        return self._follow_up

    def _spacing_for(self, steps: int) -> int:
        return ceil(steps / max(self.points, 1))

    def _record(self) -> None:
        if self.points:
            self.history.append(self.measure())
        # A run with a target error usually stops long before its last step.
        if self.plan.training.target_error and self.points:
            early = 1 << (8 * self.trainer.step // self.points).bit_length()
            self._spacing = min(early, self._spacing_for(self.trainer.total_steps))

    def _apply_due_changes(self) -> None:
        while self._pending and self._pending[0].step <= self.trainer.step:
            self._apply(self._pending.pop(0))

    def _apply(self, change: Change) -> None:
        self._follow_up = self._outcome = None
        self.trainer.apply(change)
        if change.more_steps:
            self._spacing = self._spacing_for(change.more_steps)


def _watched_rows(plan: Plan, points: int) -> int:
    """Fewer where a large network trains so briefly that measuring it would slow it."""
    trained = plan.training.iterations * plan.training.batch_size
    spare = max(_WATCHING_WORK / parameter_count(plan.network.widths), trained / 20)
    return int(np.clip(spare / points, *_WATCHED_ROWS))
