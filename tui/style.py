"""The meaning of each colour. They are ANSI names, which every theme maps to its own shades."""

from collections.abc import Sequence
from itertools import chain, cycle

ACCENT = "cyan"
MUTED = "bright_black"
GOOD = "green"
WARN = "yellow"
BAD = "red"
KEY = "bold cyan"

_SERIES = ("cyan", "yellow", "magenta", "green", "blue", "red", "bright_cyan", "bright_magenta")
_COLOUR_NAMES = {name: name for name in _SERIES[:6]} | {"amber": "yellow", "purple": "magenta"}
_MARKERS = "*o+x#@%&"


def series_style(index: int) -> str:
    return _SERIES[index % len(_SERIES)]


def label_styles(labels: Sequence[str]) -> list[str]:
    """A label that names a colour is shown in it, and the others in the colours left over."""
    own: list[str | None] = []
    for label in labels:
        style = _COLOUR_NAMES.get(label.casefold())
        own.append(style if style and style not in own else None)
    spare = chain([style for style in _SERIES if style not in own], cycle(_SERIES))
    return [style or next(spare) for style in own]


def colour_round(index: int) -> int:
    """How often the colours have been used up before this series or label."""
    return index // len(_SERIES)


def series_dot(index: int, dot: str) -> str:
    """`dot`, until the colours start again and need another shape."""
    rounds = colour_round(index)
    return series_marker(rounds + 1) if rounds else dot


def series_marker(index: int) -> str:
    """Tells series apart where colour cannot."""
    return _MARKERS[index % len(_MARKERS)]
