"""The trainings that follow a run: more turns of its test, and a last one on every row."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Protocol, Self

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.split import AMPLE_UNITS
from perceptui.core.model.config import Config
from perceptui.core.net.defaults import parameter_count
from perceptui.core.net.engine_choice import side_by_side
from perceptui.core.net.trainer import Trainer
from perceptui.core.training.advice import GOOD
from perceptui.core.training.outcome import Outcome, outcome
from perceptui.core.training.scoring import Tested, answering_model, score, try_on

# A run is rotated only within these bounds, where a turn takes some tenths of a second at most.
_MOST_MULTIPLICATIONS, _MOST_STEPS, _MOST_CELLS = 3e9, 200_000, 2_000_000
_SECONDS_BETWEEN_REPORTS = 0.1


class Training(Protocol):
    """What a follow-up needs of a `Run`."""

    config: Config
    resolved: Config
    dataset: Dataset
    trainer: Trainer

    def __init__(self, config: Config, dataset: Dataset, points: int) -> None: ...
    @property
    def finished(self) -> bool: ...
    @property
    def fraction(self) -> float: ...
    def finish(self, on_progress: Callable[[float], None] | None, stop: Event | None) -> Self: ...
    def other_choice(self, turn: int, dataset: Dataset) -> "Training | None": ...
    def state(self) -> dict[str, np.ndarray]: ...
    def restore(self, state: Mapping[str, np.ndarray], history: list) -> None: ...


class FollowUp:
    """All the training that a finished run still needs, before its model can be saved.

    Each is the same run again, mid-run changes included, on another division of the rows. The
    checks only add to the score: the turns of a rotation, and the splits for other meanings of
    the rows. They are not checkpointed. `final` learns from every row and gives the saved
    weights, where whole recordings, subjects or a tail were held back.
    """

    def __init__(self, run: Training) -> None:
        self._run = run
        dataset, sound = run.dataset, not run.trainer.diverged
        self._turns = dataset.rotation() if sound and _is_worth_turns(run) else []
        self._other_ways = dataset.other_ways(run.config.seed) if sound else {}
        self._tested: dict[Dataset, Tested] = {}
        self.final: Training | None = None
        lacks_some = dataset.split.kind in ("files", "tail") or dataset.split.by_subject
        if sound and run.config.training.all_rows and lacks_some:
            self.final = self._again(dataset.all_rows)

    @property
    def finished(self) -> bool:
        return not self._checks_left() and (self.final is None or self.final.finished)

    @property
    def fraction(self) -> float:
        fractions = [1.0] * len(self._tested) + [0.0] * len(self._checks_left())
        fractions += [self.final.fraction] if self.final else []
        return sum(fractions) / len(fractions) if fractions else 1.0

    def finish(self, on_progress: Callable[[float], None] | None, stop: Event | None) -> None:
        """Go on to the end, or until `stop`. `on_progress` is called from this thread alone."""

        def report(_: float = 0) -> None:
            if on_progress:
                on_progress(self.fraction)

        stop = stop or Event()
        with ThreadPoolExecutor(side_by_side()) as pool:
            checks = [pool.submit(self._check, dataset, stop) for dataset in self._checks_left()]
            try:
                if self.final:
                    self.final.finish(report, stop)
                while wait(checks, _SECONDS_BETWEEN_REPORTS).not_done:
                    report()
            except BaseException:
                stop.set()
                raise
        for check in checks:
            check.result()

    def outcome(self) -> Outcome:
        run, final = self._run, self.final
        return outcome(
            run.config,
            run.dataset,
            run.trainer,
            [self._tested[turn] for turn in self._turns],
            {kind: self._tested[way] for kind, way in self._other_ways.items()},
            (final.dataset, final.trainer.network()) if final else None,
            bool(final and final.trainer.diverged),
        )

    def _checks_left(self) -> list[Dataset]:
        return [it for it in (*self._turns, *self._other_ways.values()) if it not in self._tested]

    def _check(self, dataset: Dataset, stop: Event) -> None:
        is_turn = dataset in self._turns
        other = self._run.other_choice(self._turns.index(dataset), dataset) if is_turn else None
        run = (other or self._again(dataset)).finish(None, stop)
        if run.finished:
            model = answering_model(run.dataset, run.trainer.network())
            self._tested[dataset] = try_on(model, run.dataset.test)

    def _again(self, dataset: Dataset) -> Training:
        run = self._run
        network, training = run.resolved.network, run.resolved.training
        if dataset.encoder.input_names() != run.dataset.encoder.input_names():
            network = replace(network, weights=None)  # they were given for other inputs
        config = replace(run.config, network=network, training=training)
        return type(run)(config, dataset, points=0)


def _is_worth_turns(run: Training) -> bool:
    trainer, train, test = run.trainer, run.dataset.train, run.dataset.test
    if not (run.dataset.folds > 0).any():
        return False
    # An ample test is rotated only for a rare class, which hardly matters if the others fail.
    ample = run.dataset.split.kind == "rows" and test.units.max() + 1 >= AMPLE_UNITS
    if ample and (score(trainer.network(), test.sample(1000)).accuracy or 0) < GOOD:
        return False
    return (
        trainer.samples * parameter_count(trainer.network().widths) <= _MOST_MULTIPLICATIONS
        and trainer.step <= _MOST_STEPS
        and train.rows * len(train.encoder.inputs) <= _MOST_CELLS
    )
