"""A run's error curves, and what they say about it."""

from collections.abc import Sequence
from math import exp, sqrt

from msgspec import Struct

from perceptui.core.net.metrics import Scores
from perceptui.core.training.interval import wilson

_FEWEST_POINTS = 8
_NEGLIGIBLE = 1e-6  # an error this small may grow by rounding alone
_MEASURES = ("loss", "min_abs_error", "mean_abs_error", "max_abs_error", "accuracy", "r2")


class Point(Struct, frozen=True):
    step: int
    samples: int
    train: Scores
    test: Scores | None  # None where nothing is held back


def diagnose(history: Sequence[Point], fraction: float, explained: bool = False) -> str | None:
    """What is going wrong, if anything, once `fraction` of the run is done.

    Curves cannot show a fault in the data, so where one has `explained` a poor score they say less.
    """
    if len(history) < _FEWEST_POINTS:
        return None
    losses = [point.train.loss or 0.0 for point in history]
    now, latest = history[-1], min(losses[-3:])
    if latest > max(1.5 * losses[0], _NEGLIGIBLE):
        return "Diverging: the error has grown since the start. Lower the learning rate."
    if explained:
        return None

    held = [point.test.loss or 0.0 for point in history if point.test]
    if now.test and (gap := now.train.quality - _at_best(now.test)) > 0.08:
        rising = min(held[-3:]) > 1.15 * min(held)
        if rising or gap > 0.2:
            return (
                "Overfitting: the held-back rows do much worse than the training rows. "
                "Add more varied data, raise the weight decay or use fewer neurons."
            )

    flat = latest > 0.97 * min(losses[: len(losses) // 2])
    poor = now.train.quality < (0.8 if now.train.accuracy is not None else 0.2)
    if fraction >= 0.5 and flat and poor:
        return (
            "Stuck: the error has stopped falling while it is still high. "
            "Try more neurons, another learning rate or another seed."
        )
    return None


def _at_best(scores: Scores) -> float:
    """The top of the 95% range of their quality, since a few rows can do badly by chance."""
    if scores.accuracy is not None:
        return wilson(scores.accuracy, scores.rows)[1]
    # log(1 − R²) has a standard error of about 2 / √rows.
    return 1 - (1 - scores.quality) / exp(4 / sqrt(scores.rows))


def history_csv(history: Sequence[Point]) -> str:
    """A row per point, with the columns that apply to this run."""
    rows = [
        {"step": point.step, "samples": point.samples}
        | {
            f"{part}_{measure}": f"{value:.7g}"
            for part, scores in (("train", point.train), ("held_back", point.test))
            for measure in _MEASURES
            if (value := getattr(scores, measure, None)) is not None
        }
        for point in history
    ]
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([str(row.get(name, "")) for name in names] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)
