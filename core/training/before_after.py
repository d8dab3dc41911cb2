"""Two models on the same rows, to tell whether the newer one is clearly worse."""

from dataclasses import dataclass
from math import sqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from perceptui.core.data.encoder import Encoder
from perceptui.core.data.motion.window import Window
from perceptui.core.model.metrics import score_words
from perceptui.core.model.model import Model
from perceptui.core.net.metrics import Answers, Scores
from perceptui.core.wording import counted

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset

_MOST_ROWS = 5000
_FALL = 0.05  # in accuracy or R², if it is beyond chance
_STEEP_FALL = 0.2  # in accuracy, on however few rows
_FALL_IN_A_PART = 0.3  # in one class, or in the corrections
_LEAST_FALL_IN_R2, _ERROR_RATIO = 0.01, 4  # near 1, R² hides that the error has doubled


@dataclass(frozen=True, repr=False)
class BeforeAfter:
    """Both scores count unknown as not right, as a board would answer."""

    before: Scores
    after: Scores
    held_back: bool  # whether neither model has learned from the rows
    worse: bool
    detail: str = ""  # what the two scores do not show

    def figures(self) -> dict[str, Any]:
        name = "r2" if self.after.accuracy is None else "accuracy"
        scores = {"before": getattr(self.before, name), "after": getattr(self.after, name)}
        return scores | {"rows": self.after.rows, "held_back": self.held_back, "worse": self.worse}

    def __repr__(self) -> str:
        rows = counted(self.after.rows, "held-back row" if self.held_back else "row")
        scores = f"{score_words(self.before)} before, {score_words(self.after)} after"
        learned = "" if self.held_back else " (not held back)"
        return f"On the same {rows}{learned}: {scores}. {self.detail}".rstrip()


def same_job(first: Encoder, second: Encoder) -> bool:
    """Whether two models predict the same thing, from at least some of the same inputs."""

    def targets(encoder: Encoder) -> list[tuple[str, type]]:
        return [(column.name, type(column)) for column in encoder.targets]

    inputs = {column.name for column in first.inputs}
    return targets(first) == targets(second) and any(it.name in inputs for it in second.inputs)


def before_and_after(before: Model, after: Model, dataset: "Dataset") -> BeforeAfter | None:
    """On the rows of `dataset`, which is the newer model's. None if they cannot both answer them.

    Corrections stay out of the two scores, where a wrong one would hide the harm that it does.
    """
    from perceptui.core.data.part import Part
    from perceptui.core.training.scoring import try_on

    table, encoder = dataset.table, after.encoder
    old_inputs, new_inputs, windowing = (
        before.sample_encoder,
        after.sample_encoder,
        dataset.pool.windowing,
    )
    columns = (*old_inputs.inputs, *new_inputs.inputs, *encoder.targets)
    if not same_job(old_inputs, new_inputs) or any(it.name not in table.columns for it in columns):
        return None
    if not _answer_in_step(before.window, after.window):
        return None

    def part(model: Model, rows: np.ndarray) -> Part:
        if not (windowing and model.window):
            return Part(table, model.encoder, rows)
        span = max(it.window.length for it in (before, after) if it.window)
        return windowing.test_part(table, model.encoder, model.window, rows, span=span)

    def answers(rows: np.ndarray) -> tuple[Answers, Answers]:
        parts = (part(it, rows).sample(_MOST_ROWS) for it in (before, after))
        return try_on(before, next(parts)).answers, try_on(after, next(parts)).answers

    held_back = _hold_back_alike(before, after, dataset)
    tested = dataset.test.table_rows
    old, new = answers(tested if held_back else np.union1d(dataset.pool.rows, tested))
    if not len(new.actual):
        return None
    scores = old.scores(before.encoder), new.scores(encoder)
    worse, detail = _numbers_fell(*scores), ""
    if scores[1].accuracy is not None:
        was, now = old.right(before.encoder), new.right(encoder)
        worse |= _fell(was, now, _FALL) or bool(was.mean() - now.mean() >= _STEEP_FALL)
        classes = {label: new.actual[:, 0] == at for at, label in enumerate(encoder.labels)}
        parts = {f"the class {name}": (was[own], now[own]) for name, own in classes.items()}
        if len(dataset.pool.corrections):
            old, new = answers(dataset.pool.corrections)
            parts["the corrections"] = old.right(before.encoder), new.right(encoder)
        detail = _steepest_fall(parts)
    if not (worse or detail) and (problem := new_problem(before, after)):
        detail = problem
    return BeforeAfter(*scores, held_back, worse or bool(detail), detail)


def _answer_in_step(first: Window | None, second: Window | None) -> bool:
    """Whether the two answer for the same things: rows, gestures or stretches of motion."""
    return first.motion == second.motion if first and second else first is second


def new_problem(before: Model, after: Model) -> str | None:
    """What makes the newer model a poor one by its own test, if the earlier one was not."""
    sound = before.metrics and not before.metrics.problem
    return after.metrics.problem if sound and after.metrics else None


def _hold_back_alike(before: Model, after: Model, dataset: "Dataset") -> bool:
    def split(model: Model) -> tuple | None:
        data, metrics = model.config.data, model.metrics
        if not metrics or metrics.final_rows:
            return None
        choices = data.sources, data.test, data.holdback, data.split, model.config.seed
        return *choices, metrics.split, metrics.test_rows

    return bool(dataset.test.rows) and split(before) is not None and split(before) == split(after)


def _fell(was: np.ndarray, now: np.ndarray, least: float) -> bool:
    """By that share of the rows, and by more than chance would in a sign test."""
    lost, gained = np.count_nonzero(was & ~now), np.count_nonzero(now & ~was)
    return bool(lost - gained >= least * len(was) and lost - gained > 2 * sqrt(lost + gained))


def _numbers_fell(before: Scores, after: Scores) -> bool:
    if before.r2 is None or after.r2 is None:
        return False
    fall, doubled = before.r2 - after.r2, 1 - after.r2 >= _ERROR_RATIO * (1 - before.r2)
    return fall >= _FALL or (doubled and fall >= _LEAST_FALL_IN_R2)


def _steepest_fall(parts: dict[str, tuple[np.ndarray, np.ndarray]]) -> str:
    falls = [
        (now.mean() - was.mean(), f"For {name} it falls from {was.mean():.0%} to {now.mean():.0%}.")
        for name, (was, now) in parts.items()
        if _fell(was, now, _FALL_IN_A_PART)
    ]
    return min(falls)[1] if falls else ""
