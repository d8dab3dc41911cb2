"""How the search's candidates stand after their trials, and which of them wins."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.model.choice import Choice
from perceptui.core.net.trainer import repeats
from perceptui.core.training.candidates import Candidate, Candidates
from perceptui.core.training.scoring import class_indices
from perceptui.core.training.trials import Fit
from perceptui.core.training.validation import Validation

_NOTHING_TO_GAIN = 0.005  # an error rate
_NOISE = 0.5  # standard errors
_LEAST_NOISE, _MOST_NOISE = 0.0005, 0.01  # of a classifier's loss, which is like an error rate
_LEAST_LOG_NOISE = 0.005  # a sensor drifts further by the next day than within its log
_MOST_CURVE_NOISE = 0.05  # as a share of the best error
_RARE_WEIGHT = 1 / 3  # of the extra weight that balancing gives a rare class in training
_CLOSE_CALLS = 0.1  # an error rate
_LOST_RECALL = 0.2
_LEFT_BY_THRESHOLDS = 0.9  # at most, of the least loss without them
_MORE_ERRORS, _LIKE_GUESSING = 1.3, 0.9  # times the fewest errors, and those of guessing
_CLEARLY_BETTER = 0.01  # in accuracy or R²
_FEW_OBJECTS = 32  # in the training rows: so few may be all the cards or keys that there are
TAUGHT = 0.95  # the share of the corrections that has to be learned


class Result(NamedTuple):
    """A candidate's trials. The first two have an entry for each validation row."""

    errors: np.ndarray  # 1 for a wrong class; for numbers, the squared error over their variance
    losses: np.ndarray  # what candidates are compared by
    taught: np.ndarray  # for each fold, the share of the corrections that it learned
    own_losses: np.ndarray  # for each fold, on the rows that it trained on, if objects are few


class Standings:
    """The results of the candidates that were `tried`, and the rules that pick a winner.

    It is the smallest candidate that fits the board and is within the noise of the best.
    """

    def __init__(self, dataset: Dataset, candidates: Candidates, validation: Validation) -> None:
        self._dataset, self._candidates, self._validation = dataset, candidates, validation
        self._classifies = dataset.encoder.classifies
        self.tried: dict[Candidate, Result] = {}

    @property
    def has_rare_class(self) -> bool:
        return bool(np.ptp(self._weights))

    @cached_property
    def has_few_objects(self) -> bool:
        """Then the board may meet the same ones again, and the saved model has to know them."""
        return self._dataset.has_objects and self._dataset.train.units.max() < _FEW_OBJECTS

    def may_gain(self, winner: Candidate) -> bool:
        error = np.average(self.tried[winner].errors, weights=self._weights)
        return not self._classifies or bool(error >= _NOTHING_TO_GAIN)

    def _guessing_accuracy(self, counted: np.ndarray | slice = slice(None)) -> float:
        classes, rows = class_indices(self._dataset.train), self._validation.rows[counted]
        return 0.0 if classes is None else float(np.bincount(classes[rows]).max() / len(rows))

    @cached_property
    def _weights(self) -> np.ndarray:
        """Of the validation rows. A rare class counts for more, as it does in training."""
        rows, classes = self._validation.rows, class_indices(self._dataset.train)
        if classes is None or not self._candidates.usual.plan.training.balance:
            return np.ones(len(rows))
        return 1 + _RARE_WEIGHT * (repeats(classes)[rows] - 1)

    def winner(self, without: np.ndarray | None = None) -> Candidate:
        """The smallest that is within the noise of the best, on all validation rows but these."""
        counted = np.ones(len(self._weights), bool) if without is None else ~without
        if not counted.any():
            return self._candidates.usual
        weights = self._weights * counted / self._weights[counted].sum()
        units = self._dataset.train.units[self._validation.rows]
        fitting = self._fitting()
        allowed = [it for it in fitting if not self._is_negligent(it, counted)] or fitting
        allowed = self._without_alarmists(allowed, counted)

        def best_of(candidates: list[Candidate]) -> np.ndarray:
            return min((self.tried[it].losses for it in candidates), key=lambda it: it @ weights)

        def gap(losses: np.ndarray, best: np.ndarray) -> tuple[float, float]:
            """With its standard error. Rows are paired, and only whole units are independent."""
            mean = (losses - best) @ weights
            return mean, float(np.linalg.norm(np.bincount(units, (losses - best - mean) * weights)))

        def preferring(liked: list[Candidate]) -> list[Candidate]:
            """Those alone, unless another is better beyond doubt."""
            if not liked:
                return allowed
            behind, error = gap(best_of(liked), best := best_of(allowed))
            worth = _CLEARLY_BETTER if self._classifies else _MOST_CURVE_NOISE * best @ weights
            return liked if behind <= max(worth, 2 * error) else allowed

        if self._candidates.none_fits:
            allowed = preferring([it for it in allowed if it.size.fit is not Fit.NO])
        if self.has_few_objects and (knowing := self._knowing_their_objects(allowed, counted)):
            # By errors, since the losses would count it against them that they are sure.
            errors = [self.tried[it].errors.astype(float) for it in (*knowing, *allowed)]
            fewest = (min(it, key=weights.dot) for it in (errors[: len(knowing)], errors))
            behind, error = gap(*fewest)
            if behind <= max(_CLEARLY_BETTER, 3 * error):  # with so few, one is often lucky
                allowed = knowing
        # Leaving out columns changes what a program has to pass to the model.
        allowed = preferring([it for it in allowed if not it.picks.top_columns])
        # Thresholds are put where the training rows want them, and a sensor may drift from there.
        plain = [it for it in allowed if not it.picks.thresholds]
        if plain and best_of(allowed) @ weights > _LEFT_BY_THRESHOLDS * best_of(plain) @ weights:
            allowed = plain
        pushable = [it for it in allowed if it.size.pushable]
        if self._classifies and self._candidates.usual in pushable:
            allowed = preferring(pushable)
        best = best_of(allowed)
        bounds = (0.0, _MOST_CURVE_NOISE * best @ weights)
        if self._classifies:
            is_log = self._dataset.pool.groups.in_time_order
            bounds = (_LEAST_LOG_NOISE if is_log else _LEAST_NOISE, _MOST_NOISE)

        def within_noise(candidate: Candidate) -> bool:
            behind, error = gap(self.tried[candidate].losses, best)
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
        fitting = list(filter(self._candidates.fits, self.tried)) or list(self.tried)
        sure = [it for it in fitting if it.size.fit is Fit.YES]
        if not any(it.plan.network.hidden for it in sure):
            return fitting
        return [it for it in fitting if it in sure or self.tried[it].errors.mean() < _CLOSE_CALLS]

    def _knowing_their_objects(
        self, candidates: list[Candidate], counted: np.ndarray
    ) -> list[Candidate]:
        """Those that learn the objects that they are taught, where any can.

        The saved model is taught more of them than a trial is. A line may part a few objects by
        luck, so it has to be right about the others too.
        """
        losses = {it: self.tried[it].own_losses.mean() for it in candidates}
        most = min(min(losses.values()) + _MOST_NOISE, _CLOSE_CALLS)
        return [
            it
            for it in candidates
            if losses[it] <= most
            and (it.plan.network.hidden or self.tried[it].errors[counted].mean() <= 1 - TAUGHT)
        ]

    def _is_negligent(self, candidate: Candidate, counted: np.ndarray) -> bool:
        """Whether it misses corrections, or much of a class, that the usual network learns.

        Either may be too few rows to show in a score.
        """
        if not self._classifies:
            return False
        usual, own = self.tried[self._candidates.usual], self.tried[candidate]
        classes = self._dataset.train.answers[self._validation.rows[counted], 0].astype(np.intp)
        rows = np.bincount(classes)
        missed, own_missed = (np.bincount(classes, it.errors[counted]) for it in (usual, own))
        lost = (2 * missed <= rows) & (own_missed - missed > np.maximum(_LOST_RECALL * rows, 1))
        return bool(lost.any() or own.taught.mean() < TAUGHT * usual.taught.mean())

    def _without_alarmists(
        self, candidates: list[Candidate], counted: np.ndarray
    ) -> list[Candidate]:
        """Those that are wrong about as often as guessing give way to one that is clearly less so.

        A rare class counts for more, so the losses hardly show their false alarms.
        """
        if not self.has_rare_class:
            return candidates
        errors = {it: self.tried[it].errors[counted].mean() for it in candidates}
        least = min((errors[it] for it in candidates if it.plan.training.balance), default=1)
        guessing = 1 - self._guessing_accuracy(counted)
        most = max(_MORE_ERRORS * least + _NOTHING_TO_GAIN, _LIKE_GUESSING * guessing)
        return [it for it in candidates if errors[it] <= most]

    def choice(self) -> Choice:
        winner = self.winner()
        scores = {it: 1 - float(result.errors.mean()) for it, result in self.tried.items()}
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
            turns=tuple(self.winner(it).picks for it in self._validation.held_back_by_turn()),
        )
