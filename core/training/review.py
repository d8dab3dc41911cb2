"""How each take is answered by a network that has not seen it, and which look mislabelled.

A network that has learned a mislabelled take may well give that label back. So the takes are dealt
to folds, and each fold is answered by a network that has learned from the others.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from typing import NamedTuple

import numpy as np
from msgspec import structs

from perceptui.core.cores import core_count
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import LabelColumn
from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.split import NEVER
from perceptui.core.data.table import raw_values
from perceptui.core.data.take_likeness import Likeness
from perceptui.core.data.take_list import Take
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config
from perceptui.core.model.model import Model
from perceptui.core.training.plan import candidate_plans
from perceptui.core.training.run import Run
from perceptui.core.training.scoring import answering_model, try_on

_FOLDS = 5
_MOST_STEPS = 5000  # of each network, so that a long run's review is still quick
_TAIL = 0.2  # of a class's only take
_MOSTLY = 0.5
# A number is wrong where its error is well past the usual one, and no trifle in the whole range.
_TIMES_THE_USUAL, _SHARE_OF_RANGE = 6, 0.08
_FEWEST_NUMBERS, _MOST_ROUNDS = 5, 3


class Verdict(NamedTuple):
    """What a network that had not seen a take answered for its rows, or for its windows."""

    right: float | None  # the share of them, for classes
    error: float | None  # the mean, for a number. Both are None for a take with no label
    answer: str | None  # the commonest label, or None for unknown; for a number, the median
    share: float  # of the rows that got that answer
    only_end: bool  # it is the only take of its class, so just its last rows were kept unseen
    missed: bool = False  # it is a gesture that did not fire the trigger
    suspect: bool = False  # whether `answer` is more likely right than the take's own label

    @property
    def score(self) -> str:
        if self.right is None:
            return "" if self.error is None else _rounded(self.error, 2)
        return f"{min(self.right, 0.99) if self.right < 1 else 1:.0%}"

    def remark(self, take: Take) -> str:
        """What there is to say beside the score."""
        if self.suspect or (take.label == "" and self.answer):
            return f"looks like {self.answer}"
        if self.missed:
            return "no trigger"
        if self.right is not None and self.right < 0.5 and self.answer != take.label:
            return f"taken for {self.answer}" if self.answer else "unknown"
        return "by its last rows" if self.only_end else ""


def review(
    config: Config,
    dataset: Dataset,
    takes: Sequence[Take],
    on_progress: Callable[[float], None] = lambda fraction: None,
    stop: Event | None = None,
) -> list[Verdict | None]:
    """A verdict on each take, by networks of the config's design. None where there can be none."""
    rotation = _Rotation(config, dataset, takes, stop or Event())
    verdicts = rotation.verdicts((), on_progress)
    if dataset.encoder.labels:
        marked = _in_another_class(dataset, takes, verdicts)
    else:
        marked = _far_from_their_numbers(rotation, takes, verdicts)
    return [it and it._replace(suspect=take in marked) for take, it in enumerate(verdicts)]


def _in_another_class(
    dataset: Dataset, takes: Sequence[Take], verdicts: Sequence[Verdict | None]
) -> set[int]:
    """A sensor that drifts makes good takes fail too, so their readings have to agree."""
    doubts = {
        take.number: verdict.answer
        for take, verdict in zip(takes, verdicts, strict=True)
        if verdict and verdict.share > _MOSTLY and take.label
        if verdict.answer not in (take.label, None)
    }
    if not doubts:
        return set()
    likeness = Likeness(dataset, takes)
    return {take for take, answer in doubts.items() if likeness.belongs_to(take, str(answer))}


def _far_from_their_numbers(
    rotation: "_Rotation", takes: Sequence[Take], verdicts: list[Verdict | None]
) -> set[int]:
    """A wrong number bends the curve for its neighbours, so the worst takes go out one by one.

    `verdicts` become those of the networks that have not learned from them.
    """
    values = parse_numbers([take.label or "" for take in takes], ".")
    learned = np.isin(np.arange(len(takes)), list(rotation.learned)) & ~np.isnan(values)
    if np.count_nonzero(learned) < _FEWEST_NUMBERS:
        return set()
    ordered = np.sort(values[learned])

    def errors(of: Sequence[Verdict | None]) -> tuple[np.ndarray, float]:
        """Each take's, and the most that a good one would have."""
        answers = np.array([float(str(it.answer)) if it else np.nan for it in of])
        # A network that has not seen an end of the range cannot be expected to reach it.
        reach = np.where(learned, values.clip(ordered[1], ordered[-2]), values)
        found = np.nan_to_num(np.abs(answers - answers.clip(*np.sort([reach, values], axis=0))))
        usual = float(np.median(np.abs(answers - values)[learned & ~np.isnan(answers)]))
        return found, max(_TIMES_THE_USUAL * usual, _SHARE_OF_RANGE * np.ptp(ordered))

    barred: list[int] = []
    for _ in range(_MOST_ROUNDS):
        found = np.where(learned, errors(verdicts)[0], 0)
        found[barred] = 0
        if found.max() <= _SHARE_OF_RANGE * np.ptp(ordered):
            break
        trial = [*barred, int(found.argmax())]
        again = rotation.verdicts(trial, lambda _: None)
        found, limit = errors(again)
        if found[trial[-1]] <= limit:
            break
        barred, verdicts[:] = trial, again
    found, limit = errors(verdicts)
    return set(np.flatnonzero(found > limit).tolist())


class _Rotation:
    """Deals takes to folds, and has each fold answered by a network that learned from the others.

    Its rows are those of every take, left out or not.
    """

    def __init__(
        self, config: Config, dataset: Dataset, takes: Sequence[Take], stop: Event
    ) -> None:
        self._dataset, self._takes, self._stop = dataset, takes, stop
        # Weights that were given may have been learned from any take.
        network = candidate_plans(config, dataset)[0].network
        untaught = structs.replace(config.network, hidden=network.widths[1:-1])
        untaught = structs.replace(untaught, weights=None, biases=None)
        self._config = structs.replace(config, network=untaught, changes=())
        self._table = table = dataset.takes.relabelled
        self._target = target = dataset.encoder.targets[0]
        self._labels = target.labels if isinstance(target, LabelColumn) else ()
        self._actual = raw_values(table.columns[target.name], target)
        used = np.flatnonzero(~np.isin(table.recordings, dataset.takes.left_out))
        self._pool, self._corrections = used[dataset.pool.rows], used[dataset.pool.corrections]
        learned = np.append(self._pool, self._corrections)
        self.learned = set(np.unique(table.recordings[learned]).tolist())

    def verdicts(
        self, barred: Collection[int], on_progress: Callable[[float], None]
    ) -> list[Verdict | None]:
        """No network learns from the `barred` takes."""
        folds = self._deal(self.learned.difference(barred))
        allowed = ~np.isin(self._table.recordings, list(barred))
        # An answer stands at its row, or at the first row of its window.
        given, (familiar, missed) = np.full(len(folds), np.nan), np.zeros((2, len(folds)), bool)

        def answer(fold: int) -> None:
            if not (trained := self._trained(folds == fold, allowed)):
                return
            turn, model = trained
            part = turn.train.of_rows(self._table, np.flatnonzero(folds == fold))
            if part.rows:
                tested, rows = try_on(model, part), part.source_rows
                given[rows], missed[rows] = tested.answers.given[:, 0], tested.missed
                familiar[rows] = tested.answers.familiar

        turns = np.unique(folds[folds != NEVER]).tolist()
        with ThreadPoolExecutor(core_count()) as pool:
            for done, _ in enumerate(pool.map(answer, turns), 1):
                on_progress(done / len(turns))
        if self._stop.is_set():
            raise PerceptuiError("Stopped.")
        return [self._verdict(it, folds, given, familiar, missed) for it in self._takes]

    def _deal(self, learned: set[int]) -> np.ndarray:
        """Each row's fold. Copies of a take go together."""
        folds = np.zeros(self._table.rows, np.int8)  # any network can answer for the other takes
        classes: dict[object, dict[str, list[Take]]] = defaultdict(lambda: defaultdict(list))
        for take in (self._takes[number] for number in sorted(learned)):
            classes[self._group(take)][take.origin.id].append(take)
        turn = 0
        for copies in classes.values():
            # Corrections are of the hard cases, and cannot stand in for a class's recording.
            recorded = [same for same in copies.values() if same[0].use != "correction"]
            lone = recorded or list(copies.values())
            for same in copies.values():
                for take in same:
                    rows = slice(take.first_row, take.first_row + take.rows)
                    held = self._tail(rows) if len(lone) == 1 and same is lone[0] else True
                    folds[rows] = np.where(held, turn % _FOLDS, NEVER)
                turn += 1
        return folds

    def _group(self, take: Take) -> object:
        """Takes of one group can stand in for each other."""
        if self._labels and take.label is None:
            return np.unique(self._actual[take.first_row :][: take.rows]).tobytes()
        return take.label if self._labels else None

    def _tail(self, rows: slice) -> np.ndarray:
        """Flags the last rows of each class. A gesture is never cut in two."""
        classes = self._actual[rows] if self._labels else np.zeros(rows.stop - rows.start)
        held = np.zeros(len(classes), bool)
        for label in np.unique(classes):
            own = np.flatnonzero(classes == label)
            held[own[len(own) - int(_TAIL * len(own)) :]] = True
        windowing = self._dataset.pool.windowing
        if windowing and windowing.motion == "gesture":
            starts = windowing.breaks(self._table)[rows]
            return held[np.maximum.accumulate(np.where(starts, np.arange(len(held)), 0))]
        return held

    def _trained(self, held: np.ndarray, allowed: np.ndarray) -> tuple[Dataset, Model] | None:
        dataset, kept = self._dataset, allowed[self._pool]
        if self._stop.is_set() or held[self._pool[kept]].all():
            return None
        corrections = dataset.pool.corrections[(allowed & ~held)[self._corrections]]
        pool = replace(dataset.pool.take(kept), corrections=corrections)
        turn = dataset.divided(np.where(held[self._pool[kept]], 0, NEVER), dataset.split, pool)
        plan = candidate_plans(self._config, turn)[0]
        steps = min(plan.training.iterations, _MOST_STEPS)
        plan = plan._replace(training=structs.replace(plan.training, iterations=steps))
        run = Run(self._config, turn, 0, plan).finish(None, self._stop)
        if run.trainer.diverged:
            return None
        return turn, answering_model(turn, run.trainer.network())

    def _verdict(
        self,
        take: Take,
        folds: np.ndarray,
        given: np.ndarray,
        familiar: np.ndarray,
        missed: np.ndarray,
    ) -> Verdict | None:
        rows = take.first_row + np.flatnonzero(np.isfinite(given[take.first_row :][: take.rows]))
        if not len(rows):
            return None
        actual, only_end = self._actual[rows], bool(folds[take.first_row] == NEVER)
        labelled = ~np.isnan(actual)
        if not self._labels:
            error = float(np.abs(given[rows] - actual)[labelled].mean()) if labelled.any() else None
            return Verdict(None, error, _rounded(float(np.median(given[rows]))), 1.0, only_end)
        answers = np.where(familiar[rows], given[rows], len(self._labels)).astype(np.intp)
        right = float((answers == actual)[labelled].mean()) if labelled.any() else None
        counts = np.bincount(answers)
        answer = (*self._labels, None)[counts.argmax()]
        return Verdict(
            right, None, answer, int(counts.max()) / len(rows), only_end, bool(missed[rows].all())
        )


def _rounded(value: float, digits: int = 4) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")
