"""Form fields for the settings in `core.model.options`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from perceptui.core.model.config import Config, setting
from perceptui.core.model.options import OPTIONS, Option, format_setting, parse_setting
from perceptui.tui.state.session import Session
from perceptui.tui.text import number
from perceptui.tui.widgets.form import Field

Rung = TypeVar("Rung")


def _decades(first: int, last: int) -> list[float]:
    return [float(f"{digit}e{power}") for power in range(first, last) for digit in (1, 2, 5)]


# The values that + and - go through. Below the first of those that start with None lies "auto".
_LADDERS: dict[str, Sequence[float | None]] = {
    "training.learning_rate": _decades(-6, 3),
    "training.momentum": (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99),
    "training.weight_decay": (0, *_decades(-4, 2)),
    "training.batch_size": [2**power for power in range(21)],
    "training.epochs": [int(value) for value in _decades(0, 7)],
    "training.iterations": [int(value) for value in _decades(0, 10)],
    "training.target_error": (None, *_decades(-4, 0)),
    "training.target_margin": (0, 0.01, 0.02, 0.05, 0.1, 0.2),
    "data.holdback": range(0, 95, 5),
    "rate": (None, 1, 2, 5, 10, 20, 25, 50, 100, 120, 200, 500, 1000),
}
UNIT_COUNTS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, *(2**n for n in range(6, 13)))
YES_NO = {"yes": True, "no": False}
_SPREADS = _decades(-2, 2)
_FIRST_VALUES = {"training.epochs": 50, "data.holdback": 20}  # where "auto" names no number


def next_rung(ladder: Sequence[Any], value: float | None, direction: int) -> Any:
    """The nearest value of `ladder` above or below `value`; at the top, `value` itself."""
    rungs = [rung for rung in ladder if rung is not None]
    if value is None:
        return rungs[0] if direction > 0 else None
    if direction > 0:
        return next((rung for rung in rungs if rung > value), value)
    lowest = None if None in ladder else value
    return next((rung for rung in reversed(rungs) if rung < value), lowest)


def stepped(ladder: Sequence[Rung], now: Rung, step: int) -> Rung:
    """The value `step` places from `now`, which is on the ladder. It stops at both ends."""
    return ladder[min(max(ladder.index(now) + step, 0), len(ladder) - 1)]


def choice_field(
    label: str, about: str, choices: Mapping[str, Any], now: object, accept: Callable[[Any], object]
) -> Field:
    """One of `choices`, which maps what is shown to what `accept` gets."""
    shown = next((name for name, value in choices.items() if value == now), str(now))
    return Field(label, shown, about, lambda name: accept(choices[name]), choices=list(choices))


def setting_field(session: Session, key: str, section: str = "") -> Field:
    """Shows the value in use, marked "auto" where we chose it."""
    option = OPTIONS[key]

    def enter(text: str) -> None:
        session.design.change({key: parse_setting(key, text)})

    def nudge(direction: int) -> None:
        session.design.change({key: _nudged(option, session.in_use(key), direction)})

    value, auto = session.in_use(key), setting(session.design.config, key) is None
    choices = ("yes", "no") if option.form == "switch" else option.choices
    if choices and setting(Config(), key) is None:
        choices = (*choices, "auto")
    return Field(
        option.label,
        number(value) if auto and isinstance(value, float) else format_setting(value),
        option.help,
        enter,
        None if option.form in ("text", "pins") else nudge,
        choices,
        auto=auto and value is not None,
        section=section,
    )


def _nudged(option: Option, value: Any, direction: int) -> Any:
    match option.form:
        case "choice":
            index = option.choices.index(value) + direction if value in option.choices else 0
            return option.choices[index % len(option.choices)]
        case "switch":
            return not value
        case "widths":
            if not value:
                return (1,) if direction > 0 else ()
            if direction < 0 and max(value) == 1:
                return ()
            return tuple(next_rung(UNIT_COUNTS, width, direction) for width in value)
        case "range":
            spread = next_rung(_SPREADS, max(map(abs, value)), direction) if value else 1
            return (-spread, spread)
    if option.key == "seed":
        return max(value + direction, 0)
    if value is None and option.key in _FIRST_VALUES:
        return _FIRST_VALUES[option.key]
    return next_rung(_LADDERS[option.key], value, direction)
