"""The defaults try a few networks on validation rows, and take the smallest good one."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from math import ceil
from threading import Event
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.settings import InputSettings
from perceptui.core.model.choice import Choice
from perceptui.core.model.config import Config
from perceptui.core.net.defaults import parameter_count
from perceptui.core.net.trainer import repeats
from perceptui.core.training.candidates import SMALL, Candidate, Candidates
from perceptui.core.training.plan import Plan
from perceptui.core.training.run import POINTS, Run
from perceptui.core.training.scoring import class_indices, try_network
from perceptui.core.training.trials import Fit, run_trials
from perceptui.core.training.validation import Validation

Progress = Callable[[float], None]

_SHORTER = 4  # a trial has at least this many times fewer steps than its run
_LONGEST_RUN = 20_000  # steps: a longer run gets no longer trials
# Work is counted in weights times rows, where a row costs as much as so many weights besides.
_ROW_WORK = 1_200
_WORK, _REGRESSION_WORK = 1e9, 1.6e9  # for each candidate: some hundredths of a second
_MOST_STEPS = 6_000  # in all of a classifier's trials, since the numpy engine pays by the step
_AMPLE_EPOCHS = 5  # in a shorter trial, a large network cannot show what it is good for
_NOTHING_TO_GAIN = 0.005  # an error rate

_NOISE = 0.5  # standard errors
_LEAST_NOISE, _MOST_NOISE = 0.0005, 0.01  # of a classifier's loss, which is like an error rate
_LEAST_LOG_NOISE = 0.005  # a sensor drifts further by the next day than within its log
_MOST_CURVE_NOISE = 0.05  # as a share of the best error
_RARE_WEIGHT = 1 / 3  # of the extra weight that balancing gives a rare class in training
_CLOSE_CALLS = 0.1  # an error rate
_LOST_RECALL = 0.2
_MORE_ERRORS, _LIKE_GUESSING = 1.3, 0.9  # times the fewest errors, and those of guessing
_CLEARLY_BETTER = 0.01  # in accuracy or R²
_TAUGHT = 0.95  # the share of the corrections that has to be learned


class _Result(NamedTuple):
    """A candidate's trials. The first two have an entry for each validation row."""

    errors: np.ndarray  # 1 for a wrong class; for numbers, the squared error over their variance
    losses: np.ndarray  # what candidates are compared by
    taught: np.ndarray  # for each fold, the share of the corrections that it learned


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
        if _taught(line) < _TAUGHT:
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
    rounds, and each round starts from the winner so far. The winner is the smallest candidate that
    fits the board and is within the noise of the best. A trial's length is set by counted work,
    so the choice depends neither on the clock nor on the number of cores.
    """

    def __init__(self, config: Config, dataset: Dataset) -> None:
        self._config, self._dataset = replace(config, changes=()), dataset
        self._classifies = dataset.encoder.classifies
        self.candidates = Candidates(config, dataset)
        self._work = _WORK if self._classifies else _REGRESSION_WORK
        self._tried: dict[Candidate, _Result] = {}
        self._folds: dict[InputSettings, list[Dataset]] = {}  # those of the last round

    @cached_property
    def validation(self) -> Validation:
        # A large network gets fewer folds, since trials that are too short would favour a line.
        return Validation(self._dataset, self._config.seed, int(self._work / self._usual_work))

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
        return None if stop.is_set() else self._choice()

    def _other_shapes(self) -> Iterator[Candidate]:
        winner, usual = self._winner(), self.candidates.usual.plan
        rows_seen = self._trial_steps(usual) * usual.training.batch_size
        ample = rows_seen >= _AMPLE_EPOCHS * self._dataset.train.rows
        yield from self.candidates.smaller(winner, small_too=ample)
        if self._may_gain(winner):
            yield from self.candidates.larger(winner)
        if self._may_gain(winner) or self.candidates.none_fits:
            yield from self.candidates.selective()

    def _retuned(self) -> Iterator[Candidate]:
        if self._may_gain(winner := self._winner()):
            yield from self.candidates.retuned(winner, has_rare_class=bool(np.ptp(self._weights)))

    def _may_gain(self, winner: Candidate) -> bool:
        error = np.average(self._tried[winner].errors, weights=self._weights)
        return not self._classifies or bool(error >= _NOTHING_TO_GAIN)

    def _try(self, candidates: Iterable[Candidate], stop: Event) -> Iterator[float]:
        """Try those that are new, giving the fraction done after each trial."""
        new = [it for it in dict.fromkeys(candidates) if it not in self._tried]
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
            self._tried[candidate] = _Result(*map(np.concatenate, zip(*own, strict=True)))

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

    def _trial(self, candidate: Candidate, fold: Dataset, stop: Event) -> _Result | None:
        network, training = candidate.plan
        network = replace(network, widths=(fold.encoder.input_width, *network.widths[1:]))
        plan = Plan(network, replace(training, iterations=self._trial_steps(candidate.plan)))
        run = Run(self._config, fold, 0, plan).finish(stop=stop)
        if not run.finished:
            return None
        answers = try_network(run.trainer.network(), fold.test).answers
        taught = np.array([_taught(run)])
        if not self._classifies:
            errors = answers.losses / self._guessing_loss
            return _Result(errors, np.sqrt(errors), taught)  # or a few far rows would decide
        wrong = ~answers.top_label_right(fold.encoder)
        # Wrong answers are what counts, but with few rows the Brier score tells more.
        brier = answers.losses * (2 if network.widths[-1] == 1 else 1)
        return _Result(wrong, (wrong + brier) / 2, taught)

    @cached_property
    def _guessing_loss(self) -> float:
        return float(self._dataset.train.targets[self.validation.rows].var(axis=0).sum() / 2) or 1.0

    def _guessing_accuracy(self, counted: np.ndarray | slice = slice(None)) -> float:
        classes, rows = class_indices(self._dataset.train), self.validation.rows[counted]
        return 0.0 if classes is None else float(np.bincount(classes[rows]).max() / len(rows))

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of the validation rows. A rare class counts for more, as it does in training."""
        rows, classes = self.validation.rows, class_indices(self._dataset.train)
        if classes is None or not self.candidates.usual.plan.training.balance:
            return np.ones(len(rows))
        return 1 + _RARE_WEIGHT * (repeats(classes)[rows] - 1)

    def _winner(self, without: np.ndarray | None = None) -> Candidate:
        """The smallest that is within the noise of the best, on all validation rows but these."""
        counted = np.ones(len(self._weights), bool) if without is None else ~without
        if not counted.any():
            return self.candidates.usual
        weights = self._weights * counted / self._weights[counted].sum()
        units = self._dataset.train.units[self.validation.rows]
        fitting = self._fitting()
        allowed = [it for it in fitting if not self._is_negligent(it, counted)] or fitting
        allowed = self._without_alarmists(allowed, counted)

        def best_of(candidates: list[Candidate]) -> np.ndarray:
            return min((self._tried[it].losses for it in candidates), key=lambda it: it @ weights)

        def gap(losses: np.ndarray, best: np.ndarray) -> tuple[float, float]:
            """With its standard error. Rows are paired, and only whole units are independent."""
            mean = (losses - best) @ weights
            return mean, float(np.linalg.norm(np.bincount(units, (losses - best - mean) * weights)))

        def preferring(liked: list[Candidate], worth_a_loss: bool = True) -> list[Candidate]:
            """Those alone, unless another is better beyond doubt."""
            if not liked:
                return allowed
            behind, error = gap(best_of(liked), best := best_of(allowed))
            worth = _CLEARLY_BETTER if self._classifies else _MOST_CURVE_NOISE * best @ weights
            return liked if behind <= max(worth * worth_a_loss, 2 * error) else allowed

        if self.candidates.none_fits:
            allowed = preferring([it for it in allowed if it.size.fit is not Fit.NO])
        # Leaving out columns changes what a program has to pass to the model.
        allowed = preferring([it for it in allowed if not it.picks.top_columns])
        # Thresholds are put where the training rows want them, and a sensor may drift from there.
        allowed = preferring([it for it in allowed if not it.picks.thresholds], worth_a_loss=False)
        pushable = [it for it in allowed if it.size.pushable]
        if self._classifies and self.candidates.usual in pushable:
            allowed = preferring(pushable)
        best = best_of(allowed)
        bounds = (0.0, _MOST_CURVE_NOISE * best @ weights)
        if self._classifies:
            is_log = self._dataset.pool.groups.in_time_order
            bounds = (_LEAST_LOG_NOISE if is_log else _LEAST_NOISE, _MOST_NOISE)

        def within_noise(candidate: Candidate) -> bool:
            behind, error = gap(self._tried[candidate].losses, best)
            return bool(behind <= np.clip(_NOISE * error, *bounds))

        # Of equal sizes the first is taken, which has the usual decay. For a curve it is the one
        # with most decay, since its run has more steps to overfit in than its trials had.
        good = list(filter(within_noise, allowed))
        if not self._classifies:
            good.sort(key=lambda it: -it.plan.training.weight_decay)
        return min(
            good, key=lambda it: (it.size.fit is Fit.NO, not it.size.pushable, it.size.flash)
        )

    def _fitting(self) -> list[Candidate]:
        """Among many close calls, int16 changes some answers, and `export` then needs floats."""
        fitting = list(filter(self.candidates.fits, self._tried)) or list(self._tried)
        sure = [it for it in fitting if it.size.fit is Fit.YES]
        if not any(it.plan.network.hidden for it in sure):
            return fitting
        return [it for it in fitting if it in sure or self._tried[it].errors.mean() < _CLOSE_CALLS]

    def _is_negligent(self, candidate: Candidate, counted: np.ndarray) -> bool:
        """Whether it misses corrections, or much of a class, that the usual network learns.

        Either may be too few rows to show in a score.
        """
        if not self._classifies:
            return False
        usual, own = self._tried[self.candidates.usual], self._tried[candidate]
        classes = self._dataset.train.answers[self.validation.rows[counted], 0].astype(np.intp)
        rows = np.bincount(classes)
        missed, own_missed = (np.bincount(classes, it.errors[counted]) for it in (usual, own))
        lost = (2 * missed <= rows) & (own_missed - missed > np.maximum(_LOST_RECALL * rows, 1))
        return bool(lost.any() or own.taught.mean() < _TAUGHT * usual.taught.mean())

    def _without_alarmists(
        self, candidates: list[Candidate], counted: np.ndarray
    ) -> list[Candidate]:
        """Those that are wrong about as often as guessing give way to one that is clearly less so.

        A rare class counts for more, so the losses hardly show their false alarms.
        """
        if not np.ptp(self._weights):
            return candidates
        errors = {it: self._tried[it].errors[counted].mean() for it in candidates}
        least = min((errors[it] for it in candidates if it.plan.training.balance), default=1)
        guessing = 1 - self._guessing_accuracy(counted)
        most = max(_MORE_ERRORS * least + _NOTHING_TO_GAIN, _LIKE_GUESSING * guessing)
        return [it for it in candidates if errors[it] <= most]

    def _choice(self) -> Choice:
        winner = self._winner()
        scores = {it: 1 - float(result.errors.mean()) for it, result in self._tried.items()}
        linear = [score for it, score in scores.items() if it.picks.hidden == ()]
        too_big = [score for it, score in scores.items() if it not in self._fitting()]
        score = scores[winner]
        return Choice(
            winner.picks,
            tried=len(scores),
            score=score,
            guessing=self._guessing_accuracy(),
            linear=score if winner.picks.hidden == () else max(linear, default=None),
            too_big=max((it for it in too_big if it > score + _CLEARLY_BETTER), default=None),
            # A turn of the test must not be scored on rows that had a say in its network.
            turns=tuple(self._winner(it).picks for it in self.validation.held_back_by_turn()),
        )
