"""What a sweep is to try, as a form."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from perceptui.core.errors import PerceptuiError
from perceptui.core.model.options import OPTIONS, format_setting
from perceptui.core.training.sweep import DEFAULT_SPACE, MAX_TRIALS, parse_space
from perceptui.tui.text import number
from perceptui.tui.widgets.fields import next_rung
from perceptui.tui.widgets.form import Field

_SWEPT = (
    "network.hidden",
    "training.learning_rate",
    "network.activation",
    "training.batch_size",
    "training.weight_decay",
    "training.optimizer",
    "training.momentum",
    "training.epochs",
)
_COUNTS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500)
_POINTS = (0, 0.1, 0.2, 0.5, 1, 2, 5, 10)
_NOT_SWEPT = "-"
_GOALS = ("best", "smallest")


class Search:
    def __init__(self, on_change: Callable[[], object]) -> None:
        self.space = dict(DEFAULT_SPACE)
        self.count: int | None = None  # of combinations drawn at random; None tries the whole grid
        self.seeds = 3
        self.smallest = False  # try sizes of network, in place of `space`
        self.points = 1.0  # that the smallest network may lose against the best
        self._on_change = on_change

    def fields(self) -> list[Field]:
        return [
            *map(self._values_field, _SWEPT),
            Field(
                "search",
                f"random {self.count}" if self.count else "grid",
                "Every combination, or so many drawn at random.",
                lambda text: self._set("count", None if text == "grid" else _whole(text)),
                lambda way: self._set("count", next_rung((None, *_COUNTS[3:]), self.count, way)),
                section="How",
            ),
            Field(
                "seeds",
                str(self.seeds),
                "Runs of each combination. Its score is their mean.",
                lambda text: self._set("seeds", _whole(text)),
                lambda way: self._set("seeds", next_rung(_COUNTS, self.seeds, way)),
                section="How",
            ),
            Field(
                "goal",
                _GOALS[self.smallest],
                "The best of the values above, or the smallest network that fits the board.",
                lambda goal: self._set("smallest", goal == _GOALS[True]),
                choices=_GOALS,
                section="How",
            ),
            Field(
                "may lose",
                f"{number(self.points)} {'point' if self.points == 1 else 'points'}",
                "What the smallest network may lose against the best.",
                lambda text: self._set("points", _percent(text)),
                lambda way: self._set("points", next_rung(_POINTS, self.points, way)),
                section="How",
            ),
        ]

    def _values_field(self, key: str) -> Field:
        values = " ".join(map(format_setting, self.space.get(key, ())))
        hint = f"Press enter, then type values with spaces between, or {_NOT_SWEPT} for none."
        enter = partial(self._set_values, key)
        return Field(OPTIONS[key].label, values or _NOT_SWEPT, hint, enter, section="Try")

    def _set_values(self, key: str, text: str) -> None:
        if text == _NOT_SWEPT:
            self.space.pop(key, None)
        else:
            self.space |= parse_space([f"{key}={text}"])
        self._on_change()

    def _set(self, name: str, value: float | None) -> None:
        setattr(self, name, value)
        self._on_change()


def _whole(text: str) -> int:
    digits = text.removeprefix("random").strip()
    if not (digits.isdecimal() and 1 <= int(digits) <= MAX_TRIALS):
        raise PerceptuiError(f"Type a whole number from 1 to {MAX_TRIALS:,}.")
    return int(digits)


def _percent(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (points := float(text)) <= 100:
            return points
    raise PerceptuiError("Type a number of percentage points, from 0 to 100.")
