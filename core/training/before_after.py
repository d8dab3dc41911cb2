"""Two models' held-back scores, and whether the newer one is clearly worse."""

from dataclasses import dataclass
from math import isclose, sqrt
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
    """Each model's own held-back score, or None if it has none, and the verdict.

    The verdict needs both models' answers to the same rows. Unless they held back the same ones,
    it is reached on all the rows. A score on those flatters, so only a fall in it is ever told.
    """

    before: Scores | None
    after: Scores | None
    same_rows: bool  # whether both held back the same ones
    worse: bool
    detail: str = ""  # why it is worse, where the two scores do not show that

    def figures(self) -> dict[str, Any]:
        def figure(scores: Scores | None) -> float | None:
            if scores is None:
                return None
            return scores.r2 if scores.accuracy is None else scores.accuracy

        scores = {"before": figure(self.before), "after": figure(self.after)}
        return scores | {"same_rows": self.same_rows, "worse": self.worse}

    def __repr__(self) -> str:
        if not (self.before or self.after):
            return self.detail or "No rows were held back, so neither model has a score."
        rows = "Each model's held-back score"
        if self.same_rows and self.after:
            rows = f"On the same {counted(self.after.rows, 'held-back row')}"
        before, after = (score_words(it) if it else "no score" for it in (self.before, self.after))
        return f"{self.detail} {rows}: {before} before, {after} after.".lstrip()


def same_job(first: Encoder, second: Encoder) -> bool:
    """Whether two models predict the same thing, from at least some of the same inputs."""

    def targets(encoder: Encoder) -> list[tuple[str, type]]:
        return [(column.name, type(column)) for column in encoder.targets]

    inputs = {column.name for column in first.inputs}
    return targets(first) == targets(second) and any(it.name in inputs for it in second.inputs)


def before_and_after(before: Model, after: Model, dataset: "Dataset") -> BeforeAfter | None:
    """On the rows of `dataset`, which is the newer model's. None if they cannot both answer them.

    Corrections are judged apart from the other rows, or a wrong one would hide its harm.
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

    def answers(rows: np.ndarray, most: int = _MOST_ROWS) -> tuple[Answers, Answers]:
        parts = (part(it, rows).sample(most) for it in (before, after))
        return try_on(before, next(parts)).answers, try_on(after, next(parts)).answers

    tested, same_rows = dataset.test.table_rows, False
    if dataset.test.rows and all(
        it.metrics and not it.metrics.final_rows for it in (before, after)
    ):
        old, new = answers(tested, len(tested))
        same_rows = _were_held_back(before, old) and _were_held_back(after, new)
    if not same_rows:
        old, new = answers(np.union1d(dataset.pool.rows, tested))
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
    if worse and not same_rows:
        rows = counted(scores[1].rows, "row")
        fall = f"{score_words(scores[0])} to {score_words(scores[1])}"
        detail = f"On {rows}, trained on or not, it falls from {fall}. {detail}".rstrip()
    elif not (worse or detail):
        detail = new_problem(before, after) or ""
    own = _held_back_score(before), _held_back_score(after)
    return BeforeAfter(*own, same_rows, worse or bool(detail), detail)


def _answer_in_step(first: Window | None, second: Window | None) -> bool:
    """Whether the two answer for the same things: rows, gestures or stretches of motion."""
    return first.motion == second.motion if first and second else first is second


def new_problem(before: Model, after: Model) -> str | None:
    """What makes the newer model a poor one by its own test, if the earlier one was not."""
    sound = before.metrics and not before.metrics.problem
    return after.metrics.problem if sound and after.metrics else None


def _held_back_score(model: Model) -> Scores | None:
    metrics = model.metrics
    return metrics.scores if metrics and metrics.rows_kind == "held-back" else None


def _were_held_back(model: Model, answers: Answers) -> bool:
    """Whether they give the model's own score again. Like settings would not prove it."""
    own, now = _held_back_score(model), answers.scores(model.encoder)
    if own is None or own.mean_abs_error is None or now.mean_abs_error is None:
        return False
    return own.rows == now.rows and isclose(own.mean_abs_error, now.mean_abs_error, rel_tol=1e-4)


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
