"""The defaults try a few networks on validation rows, and take the smallest good one."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from math import ceil
from threading import Event

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.part import Part
from perceptui.core.data.settings import InputSettings
from perceptui.core.model.choice import Choice
from perceptui.core.model.config import Config
from perceptui.core.net.defaults import parameter_count
from perceptui.core.training.candidates import SMALL, Candidate, Candidates
from perceptui.core.training.plan import Plan
from perceptui.core.training.run import POINTS, Run
from perceptui.core.training.scoring import try_network
from perceptui.core.training.standings import TAUGHT, Result, Standings
from perceptui.core.training.trials import run_trials
from perceptui.core.training.validation import Validation

Progress = Callable[[float], None]

_SHORTER = 4  # a trial has at least this many times fewer steps than its run
_LONGEST_RUN = 20_000  # steps: a longer run gets no longer trials
# Work is counted in weights times rows, where a row costs as much as so many weights besides.
_ROW_WORK = 1_200
_WORK, _REGRESSION_WORK = 1e9, 1.6e9  # for each candidate: some hundredths of a second
_MOST_STEPS = 6_000  # in all of a classifier's trials, since the numpy engine pays by the step
_OWN_ROWS = 1_000
_AMPLE_EPOCHS = 5  # in a shorter trial, a large network cannot show what it is good for


def start_run(
    config: Config,
    dataset: Dataset,
    points: int = POINTS,
    kept: Choice | None = None,
    on_progress: Progress = lambda fraction: None,
    skip: Event | None = None,
) -> Run:
    """A run at its first step, with what the config leaves open chosen by a `Search`.

    A `kept` choice, of an earlier run, takes the place of the search if it settles all that is
    open. Once `skip` is set, the usual settings do.
    """
    choice = None
    if kept and not Search(kept.picks.fill(config), dataset).is_needed:
        choice = replace(kept, turns=(), kept=True)
    elif (search := Search(config, dataset)).is_needed:
        choice = search.run(on_progress, skip or Event()) or Choice(search.candidates.usual.picks)
    return Run(config, dataset, points, choice=choice)


def start_corrected_run(config: Config, dataset: Dataset, points: int, kept: Choice | None) -> Run:
    """As `start_run`, with no search. A linear model gives way if it cannot learn a correction."""
    skip = Event()
    skip.set()
    if kept and kept.picks.hidden == () and config.network.hidden is None:
        line = start_run(config, dataset, 0, kept, skip=skip).finish()
        if _taught(line) < TAUGHT:
            bent = replace(kept.picks, hidden=SMALL, weight_decay=None, balance=None)
            kept = Choice(Candidates(config, dataset).make(bent).picks)
    return start_run(config, dataset, points, kept, skip=skip)


def _taught(run: Run) -> float:
    """The share of the corrections, which are its last training rows, that a run gets right."""
    train, count = run.dataset.train, len(run.dataset.pool.corrections)
    if not (count and train.encoder.classifies):
        return 1.0
    return run.scores(train.take(np.arange(train.rows - count, train.rows))).quality


def _step_work(plan: Plan) -> int:
    return (parameter_count(plan.network.widths) + _ROW_WORK) * plan.training.batch_size


class Search:
    """Chooses the layers, `InputSettings`, decay and balancing that a config leaves open.

    Each of the `Candidates` has a short trial on each fold of a `Validation`. They come in three
    rounds, and each round starts from the winner of the `Standings` so far. A trial's length is
    set by counted work, so the choice depends neither on the clock nor on the number of cores.
    """

    def __init__(self, config: Config, dataset: Dataset) -> None:
        self._config, self._dataset = replace(config, changes=()), dataset
        self._classifies = dataset.encoder.classifies
        self.candidates = Candidates(config, dataset)
        self._work = _WORK if self._classifies else _REGRESSION_WORK
        self._folds: dict[InputSettings, list[Dataset]] = {}  # those of the last round

    @cached_property
    def validation(self) -> Validation:
        # A large network gets fewer folds, since trials that are too short would favour a line.
        return Validation(self._dataset, self._config.seed, int(self._work / self._usual_work))

    @cached_property
    def standings(self) -> Standings:
        return Standings(self._dataset, self.candidates, self.validation)

    @property
    def is_needed(self) -> bool:
        return self.candidates.are_several and bool(self.validation.folds)

    def run(self, on_progress: Progress, stop: Event) -> Choice | None:
        """None if it was stopped."""
        rounds = (self.candidates.first, self._other_shapes, self._retuned)
        on_progress(0)
        for number, next_round in enumerate(rounds):
            for done in () if stop.is_set() else self._try(next_round(), stop):
                on_progress((number + done) / len(rounds))
        return None if stop.is_set() else self.standings.choice()

    def _other_shapes(self) -> Iterator[Candidate]:
        winner, usual = self.standings.winner(), self.candidates.usual.plan
        rows_seen = self._trial_steps(usual) * usual.training.batch_size
        ample = rows_seen >= _AMPLE_EPOCHS * self._dataset.train.rows
        yield from self.candidates.smaller(winner, small_too=ample)
        if self.standings.may_gain(winner):
            yield from self.candidates.larger(winner)
        if self.standings.may_gain(winner) or self.candidates.none_fits:
            yield from self.candidates.selective()

    def _retuned(self) -> Iterator[Candidate]:
        if self.standings.may_gain(winner := self.standings.winner()):
            yield from self.candidates.retuned(winner, self.standings.has_rare_class)

    def _try(self, candidates: Iterable[Candidate], stop: Event) -> Iterator[float]:
        """Try those that are new, giving the fraction done after each trial."""
        new = [it for it in dict.fromkeys(candidates) if it not in self.standings.tried]
        folds = self._folds = {
            inputs: self._folds.get(inputs) or self.validation.datasets(inputs)
            for inputs in {it.picks.inputs for it in new}
        }
        trials = {
            (candidate, number): partial(self._trial, candidate, fold, stop)
            for candidate in new
            for number, fold in enumerate(folds[candidate.picks.inputs])
        }
        results = {}
        for key, result in run_trials(trials, stop):
            results[key] = result
            yield len(results) / len(trials)
        for candidate in () if stop.is_set() else new:
            own = (results[candidate, number] for number in range(len(self.validation.folds)))
            self.standings.tried[candidate] = Result(*map(np.concatenate, zip(*own, strict=True)))

    @cached_property
    def _usual_work(self) -> float:
        """Of one trial of the usual network."""
        usual = self.candidates.usual.plan
        return _step_work(usual) * min(usual.training.iterations, _LONGEST_RUN) / _SHORTER

    def _trial_steps(self, plan: Plan) -> int:
        work = max(self._work, self._usual_work)
        affordable = work / len(self.validation.folds) / _step_work(plan)
        most = _MOST_STEPS / len(self.validation.folds) if self._classifies else affordable
        return ceil(min(plan.training.iterations / _SHORTER, affordable, most))

    def _trial(self, candidate: Candidate, fold: Dataset, stop: Event) -> Result | None:
        network, training = candidate.plan
        network = replace(network, widths=(fold.encoder.input_width, *network.widths[1:]))
        plan = Plan(network, replace(training, iterations=self._trial_steps(candidate.plan)))
        run = Run(self._config, fold, 0, plan).finish(stop=stop)
        if not run.finished:
            return None
        own_loss = 0.0
        if self.standings.has_few_objects:
            own_loss = self._judged(run, fold.train.sample(_OWN_ROWS))[1].mean()
        return Result(*self._judged(run, fold.test), np.array([_taught(run)]), np.array([own_loss]))

    def _judged(self, run: Run, part: Part) -> tuple[np.ndarray, np.ndarray]:
        """Each row's error and loss, as a `Result` has them."""
        answers = try_network(run.trainer.network(), part).answers
        if not self._classifies:
            errors = answers.losses / self._guessing_loss
            return errors, np.sqrt(errors)  # or a few far rows would decide
        wrong = ~answers.top_label_right(part.encoder)
        # Wrong answers are what counts, but with few rows the Brier score tells more.
        brier = answers.losses * (2 if part.encoder.output_width == 1 else 1)
        return wrong, (wrong + brier) / 2

    @cached_property
    def _guessing_loss(self) -> float:
        return float(self._dataset.train.targets[self.validation.rows].var(axis=0).sum() / 2) or 1.0
