"""The URL of an emulated board, such as `sim://uno?sensor=analog:A0,A1&replay=takes/Fist.csv`."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, user_path

VIRTUAL = "virtual://"
SIMULATED = "sim://"
SIMULATED_BOARDS = ("uno", "mega")

_FORMS = "fast, replay=FILE, sensor=SENSOR, rate=HZ and sketch=DIR"
# A file's name may itself hold & or ?, so only one that comes before an option ends it.
_BETWEEN_OPTIONS = re.compile(r"[&?](?=(?:replay|sensor|rate|sketch)=|fast(?:[&?]|$))", re.I)


class Address(NamedTuple):
    simulated: bool
    board: str = "uno"
    fast: bool = False  # go ahead of the wall clock
    replay: Path | None = None
    sensor: str | None = None
    rate: float | None = None
    sketch: Path | None = None


def is_emulated(url: str) -> bool:
    return url.lower().startswith((VIRTUAL, SIMULATED))


def is_virtual(url: str) -> bool:
    return url.lower().startswith(VIRTUAL)


def is_simulated(url: str) -> bool:
    return url.lower().startswith(SIMULATED)


def parse_address(url: str) -> Address:
    place, _, query = url.partition("?")
    address = Address(is_simulated(url))
    if address.simulated:
        address = address._replace(board=place[len(SIMULATED) :].rstrip("/").lower())
        if address.board not in SIMULATED_BOARDS:
            raise PerceptuiError(f"There is no simulator {place}. Use sim://uno or sim://mega.")
    for option in filter(None, _BETWEEN_OPTIONS.split(query)):
        name, _, value = option.partition("=")
        match name.lower(), value:
            case "fast", "":
                address = address._replace(fast=True)
            case "replay", value if value:
                address = address._replace(replay=_path(value))
            case "sketch", value if value:
                address = address._replace(sketch=_path(value))
            case "sensor", value if value:
                address = address._replace(sensor=unquote(value))
            case "rate", value if re.fullmatch(r"[0-9]*\.?[0-9]+", value):
                address = address._replace(rate=float(value))
            case _:
                raise PerceptuiError(f"{place} has no option {option!r}. It takes {_FORMS}.")
    return address


def files_in(url: str) -> list[Path]:
    """What the board on this port reads, and so what must not be written over."""
    address = parse_address(url) if is_emulated(url) else Address(False)
    return [path for path in [address.replay] if path]


def _path(written: str) -> Path:
    """As it is written, unless only its form without %20 and the like names anything."""
    path, unquoted = user_path(written), user_path(unquote(written).replace("\0", ""))
    with explaining("read", path):
        return unquoted if unquoted != path and not path.exists() and unquoted.exists() else path
