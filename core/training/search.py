"""The defaults try a few networks on validation rows, and take the smallest good one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as with_fields
from functools import cached_property, partial
from math import ceil
from threading import Event
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.settings import USUAL_RAMPS
from perceptui.core.model.choice import Choice, Picks
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import usual_size
from perceptui.core.net.defaults import parameter_count
from perceptui.core.net.trainer import repeats
from perceptui.core.training.plan import Plan, candidate_plans, is_calibration
from perceptui.core.training.run import POINTS, Run
from perceptui.core.training.scoring import class_indices, try_network
from perceptui.core.training.trials import Fit, Size, run_trials, size_on_board

_FOLDS = 4
_FEWEST_ROWS, _AMPLE_VALIDATION_ROWS, _MOST_ROWS = 20, 2_000, 20_000
_SHORTER = 4  # a trial has this many times fewer steps than its run
# Work is counted in weights times rows, where a row costs as much as so many weights besides.
_ROW_WORK = 1_200
_WORK, _REGRESSION_WORK = 1e9, 2e9  # for each candidate: some hundredths of a second
_AMPLE_EPOCHS = 5  # in a shorter trial, a large network cannot show what it is good for
_NOTHING_TO_GAIN = 0.005  # an error rate
_NOISE, _LEAST_NOISE, _MOST_NOISE = 0.5, 0.0005, 0.01
_LEAST_LOG_NOISE = 0.005  # a sensor drifts further on the next day than within its log
_CLEARLY_BETTER = 0.01  # in accuracy or R²
_RARE_WEIGHT = 1 / 3  # of the extra weight that balancing gives a rare class in training
_ROWS_FOR_A_RAMP, _MOST_RAMPED_CELLS = 2, 2_000_000
_RAMPS_DECAY = 0.5  # ramps vary less than a z-score, so their weights have to be larger
_ROWS_FOR_WIDER = 500
_SMALL, _MEDIUM, _WIDE = (16,), (32, 32), (64, 64)

Progress = Callable[[float], None]


class _Candidate(NamedTuple):
    picks: Picks
    config: Config  # with the picks
    plan: Plan
    size: Size


class _Result(NamedTuple):
    """Each has an entry for each validation row."""

    errors: np.ndarray  # 1 for a wrong label; for numbers, the squared error over their variance
    losses: np.ndarray  # what candidates are compared by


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
    open. Once `skip` is set, the usual settings do. Either is written into the run's config,
    so that the config repeats the run.
    """
    if kept and not Search(kept.picks.fill(config), dataset).is_needed:
        choice = replace(kept, turns=(), kept=True)
    elif not (search := Search(config, dataset)).is_needed:
        return Run(config, dataset, points)
    elif found := search.run(on_progress, skip or Event()):
        return Run(config, dataset, points, choice=found)
    else:
        choice = Choice(search.usual.picks)
    return Run(choice.picks.fill(config), dataset, points, choice=choice)


class Search:
    """Chooses the hidden layers, ramps, weight decay and balancing that a config leaves open.

    Each candidate has a short trial on each of a few folds of the training rows. They come in
    rounds, and each round varies the winner so far. The winner is the smallest candidate that
    fits the board and is within the noise of the best. A trial's length is set by counted work,
    so the choice does not depend on the clock or on the number of cores.
    """

    def __init__(self, config: Config, dataset: Dataset) -> None:
        self._config, self._dataset = replace(config, changes=()), dataset
        self._classifies = dataset.encoder.classifies
        self._plans = candidate_plans(config, dataset)
        network, training = config.network, config.training
        self._allowed = training.search and not (dataset.window or dataset.encoder.detects)
        # Whoever gives layers or weights, or an older way to learn, has designed the network.
        self._shapes_open = (
            network.hidden is None
            and not (network.weights or network.biases)
            and (training.optimizer, training.rule) == ("adamw", "textbook")
            and not is_calibration(dataset)
        )
        self._results: dict[Picks, _Result] = {}
        self._candidates: list[_Candidate] = []  # that have been tried

    @property
    def is_needed(self) -> bool:
        is_open = self._shapes_open or len(self._plans) > 1
        return self._allowed and is_open and bool(self._folds)

    @cached_property
    def usual(self) -> _Candidate:
        """What is trained where there is no search."""
        return self._candidate(Picks())

    def run(self, on_progress: Progress, stop: Event) -> Choice | None:
        """None if it was stopped."""
        rounds = [self._first, self._shapes, self._decays]
        if not self._classifies:  # no shape can be judged with a decay that is far off
            rounds[1:] = rounds[:0:-1]
        winner = self.usual
        on_progress(0)
        for number, next_round in enumerate(rounds):
            new = {it.picks: it for it in next_round(winner) if it.picks not in self._results}
            for done in self._try(list(new.values()), stop):
                on_progress((number + done) / len(rounds))
            if stop.is_set():
                return None
            winner = self._winner()
        return self._choice(winner)

    def _candidate(self, picks: Picks, decay_factor: float = 1) -> _Candidate:
        """With the defaults for all that is open, and `picks` do not give."""
        config, dataset = picks.fill(self._config), self._dataset.with_ramps(picks.ramps)
        network, training = candidate_plans(config, dataset)[0]
        if self._shapes_open:
            picks = replace(picks, hidden=network.hidden)
        if self._config.training.weight_decay is None:
            decay = float(f"{training.weight_decay * decay_factor:.2g}")
            picks = replace(picks, weight_decay=decay)
            training = replace(training, weight_decay=decay)
        size = size_on_board(config, dataset, network, usual_size(dataset.encoder))
        return _Candidate(picks, picks.fill(self._config), Plan(network, training), size)

    def _first(self, usual: _Candidate) -> Iterator[_Candidate]:
        yield usual
        if self._shapes_open:
            yield self._candidate(Picks(hidden=()))

    def _shapes(self, winner: _Candidate) -> Iterator[_Candidate]:
        if not self._shapes_open:
            return
        usual, rows = self.usual, self._dataset.train.rows
        hidden = usual.plan.network.hidden
        # A classifier's decay follows from its size.
        base = Picks() if self._classifies else Picks(weight_decay=winner.picks.weight_decay)

        def first_fitting(*shapes: tuple[int, ...], ramps: int | None = None) -> list[_Candidate]:
            factor = _RAMPS_DECAY if ramps and self._classifies else 1
            tried = (
                self._candidate(replace(base, hidden=it, ramps=ramps), factor) for it in shapes
            )
            return next(([it] for it in tried if self._fits(it)), [])

        if usual.size.fit is Fit.NO:
            yield from first_fitting((64,), (32,), _SMALL, (8,))
        steps = self._trial_steps(usual.plan)
        if steps * usual.plan.training.batch_size >= _AMPLE_EPOCHS * rows:
            yield from first_fitting(_SMALL)
        if self._nothing_to_gain(winner):
            return
        if max(hidden) < max(_WIDE) and (rows >= _ROWS_FOR_WIDER or not self._classifies):
            yield from first_fitting(_MEDIUM if hidden == _SMALL else _WIDE)
        if self._ramps_open:
            yield from first_fitting(_SMALL, (8,), ramps=USUAL_RAMPS)
            if rows >= _ROWS_FOR_WIDER:
                yield from first_fitting(_MEDIUM, ramps=USUAL_RAMPS)

    def _decays(self, winner: _Candidate) -> Iterator[_Candidate]:
        if self._nothing_to_gain(winner):
            return
        training = self._config.training
        shape = winner.picks if self._classifies else self.usual.picks
        shape = replace(shape, weight_decay=None)
        if training.weight_decay is None:
            for plan in self._plans[1:]:
                yield self._candidate(replace(shape, weight_decay=plan.training.weight_decay))
        if self._classifies and self._shapes_open:
            for factor in (0.25, 2.5):
                yield self._candidate(shape, factor)
            if training.balance is None and np.ptp(self._weights):
                yield self._candidate(replace(shape, balance=False), 2)

    @property
    def _ramps_open(self) -> bool:
        numbers, rows = len(self._dataset.encoder.number_inputs), self._dataset.train.rows
        return (
            self._config.data.ramps is None
            and 0 < _ROWS_FOR_A_RAMP * USUAL_RAMPS * numbers <= rows
            and numbers * rows <= _MOST_RAMPED_CELLS
            and self._dataset.with_ramps(USUAL_RAMPS).encoder != self._dataset.encoder
        )

    def _fits(self, candidate: _Candidate) -> bool:
        """A regression often needs floats. Where not even a small one fits, all are let in."""
        sure = candidate.size.fit is Fit.YES
        enough = self._classifies or self.usual.size.fit is not Fit.YES
        return sure or (enough and candidate.size.fit is Fit.AS_INT16) or self._none_fits

    @cached_property
    def _none_fits(self) -> bool:
        return self._candidate(Picks(hidden=(8,))).size.fit is Fit.NO

    def _nothing_to_gain(self, winner: _Candidate) -> bool:
        return self._classifies and self._results[winner.picks].errors.mean() < _NOTHING_TO_GAIN

    @cached_property
    def _rows(self) -> np.ndarray:
        """The training rows that the trials use, but for corrections: evenly spread, if many."""
        count = np.count_nonzero(self._dataset.folds != 0)
        if count <= _MOST_ROWS:
            return np.arange(count)
        return np.sort(np.random.default_rng(0).choice(count, _MOST_ROWS, replace=False))

    @cached_property
    def _folds(self) -> list[np.ndarray]:
        """Each one's validation rows, dealt as the test's are: whole units, or a log's stretch."""
        dataset, left = self._dataset, self._rows
        folds: list[np.ndarray] = []
        if len(left) < _FEWEST_ROWS or dataset.pool.groups.truth_table:
            return []
        training = np.flatnonzero(dataset.folds != 0)
        for to_come in range(_FOLDS, 1, -1):
            pool = dataset.pool.take(training[left])
            held = pool.deal(100 / to_come, self._config.seed + to_come)[0] == 0
            if not held.any():
                return folds
            folds.append(left[held])
            left = left[~held]
            if sum(map(len, folds)) >= _AMPLE_VALIDATION_ROWS:
                return folds
        # Of a table the rest is a fold as well. A log's has the first rows, or a class's only ones.
        return [*folds, left] if self._is_table and self._leaves_every_class(left) else folds

    @property
    def _is_table(self) -> bool:
        groups = self._dataset.pool.groups
        return not groups.in_time_order and groups.levels is None

    def _leaves_every_class(self, held: np.ndarray) -> bool:
        classes = self._dataset.pool.groups.classes[self._dataset.folds != 0]
        return bool(np.isin(classes[held], np.delete(classes, held)).all())

    @cached_property
    def _validated(self) -> np.ndarray:
        return np.concatenate(self._folds)

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of the validation rows. A rare class counts for more, as it does in training."""
        if not self.usual.plan.training.balance:
            return np.ones(len(self._validated))
        classes = class_indices(self._dataset.train)
        assert classes is not None
        return 1 + _RARE_WEIGHT * (repeats(classes)[self._validated] - 1)

    def _validations(self, ramps: int | None) -> list[Dataset]:
        """A dataset for each fold. They share the encoder, which has seen no held-back row."""
        dataset = self._dataset.with_ramps(ramps)
        corrections = np.arange(len(dataset.pool.corrections))
        rows = np.append(self._rows, dataset.train.rows - len(corrections) + corrections)
        take = dataset.train.take_encoded
        return [
            with_fields(dataset, train=take(rows[~np.isin(rows, held)]), test=take(held))
            for held in self._folds
        ]

    def _trial_steps(self, plan: Plan) -> int:
        def step_work(plan: Plan) -> int:
            return (parameter_count(plan.network.widths) + _ROW_WORK) * plan.training.batch_size

        usual = self.usual.plan
        work = max(
            _WORK if self._classifies else _REGRESSION_WORK,
            step_work(usual) * min(usual.training.iterations, 20_000) / _SHORTER,
        )
        steps = plan.training.iterations
        return ceil(min(steps / _SHORTER, work / len(self._folds) / step_work(plan)))

    def _try(self, candidates: Sequence[_Candidate], stop: Event) -> Iterator[float]:
        """Gives the fraction done after each trial."""
        validations = {it: self._validations(it) for it in {it.picks.ramps for it in candidates}}
        trials = {
            (candidate.picks, fold): partial(self._trial, candidate, validation, stop)
            for candidate in candidates
            for fold, validation in enumerate(validations[candidate.picks.ramps])
        }
        results = {}
        for key, result in run_trials(trials, stop):
            results[key] = result
            yield len(results) / len(trials)
        if stop.is_set():
            return
        for candidate in candidates:
            own = (results[candidate.picks, fold] for fold in range(len(self._folds)))
            self._results[candidate.picks] = _Result(*map(np.concatenate, zip(*own, strict=True)))
            self._candidates.append(candidate)

    def _trial(self, candidate: _Candidate, validation: Dataset, stop: Event) -> _Result | None:
        network, training = candidate.plan
        plan = Plan(network, replace(training, iterations=self._trial_steps(candidate.plan)))
        run = Run(candidate.config, validation, 0, plan).finish(stop=stop)
        if not run.finished:
            return None
        answers = try_network(run.trainer.network(), validation.test).answers
        if not self._classifies:
            errors = answers.losses / self._spread
            return _Result(errors, errors)
        wrong = ~answers.top_label_right(validation.encoder)
        # Wrong answers are what counts, but how sure it was tells more with few rows.
        doubt = answers.losses * (2 if network.widths[-1] == 1 else 1)
        return _Result(wrong, (wrong + doubt) / 2)

    @cached_property
    def _spread(self) -> float:
        """The loss of always guessing the mean."""
        return float(self._dataset.train.targets[self._validated].var(axis=0).sum() / 2) or 1.0

    def _winner(self, without: np.ndarray | None = None) -> _Candidate:
        """The smallest that is within the noise of the best, on all validation rows but these."""
        weights = self._weights if without is None else self._weights * ~without
        if not weights.any():
            return self.usual
        weights = weights / weights.sum()
        units = self._dataset.train.units[self._validated]
        fitting = [it for it in self._candidates if self._fits(it)] or self._candidates
        losses = {it.picks: self._results[it.picks].losses for it in fitting}
        least = _LEAST_LOG_NOISE if self._dataset.pool.groups.in_time_order else _LEAST_NOISE
        best = min(losses.values(), key=lambda rows: rows @ weights)

        def within_noise(candidate: _Candidate) -> bool:
            gaps = losses[candidate.picks] - best
            gap = gaps @ weights
            # Its standard error, in independent units.
            error = np.linalg.norm(np.bincount(units, (gaps - gap) * weights))
            if not self._classifies:
                return bool(gap <= min(_NOISE * error, 0.05 * (best @ weights)))
            return bool(gap <= np.clip(_NOISE * error, least, _MOST_NOISE))

        # Of equal sizes the first is taken, which has the usual decay.
        good = filter(within_noise, fitting)
        return min(good, key=lambda it: (not it.size.pushable, it.size.flash))

    def _choice(self, winner: _Candidate) -> Choice:
        scores = {picks: 1 - float(it.errors.mean()) for picks, it in self._results.items()}
        linear = [it for picks, it in scores.items() if picks.hidden == ()]
        score = scores[winner.picks]
        too_big = [scores[it.picks] for it in self._candidates if not self._fits(it)]
        # A turn of the test must not be scored on rows that had a say in its network.
        folds = self._dataset.folds
        turn_of_row = folds[folds != 0][self._validated]
        return Choice(
            winner.picks,
            tried=len(scores),
            score=score,
            linear=score if winner.picks.hidden == () else max(linear, default=None),
            too_big=max((it for it in too_big if it > score + _CLEARLY_BETTER), default=None),
            turns=tuple(
                self._winner(turn_of_row == turn).picks for turn in np.unique(folds[folds > 0])
            ),
        )
