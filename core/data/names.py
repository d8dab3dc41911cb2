"""Column names: cleaning them, matching them, and what they hint at."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import listing

CLASS_WORDS = frozenset({"label", "labels", "class", "classes", "category", "species"})
TARGET_WORDS = CLASS_WORDS | {"target", "outcome", "diagnosis", "survived"}
SPLIT_WORDS = frozenset(
    {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}
)
_RECORDING_NAME = re.compile(r"(take|recording|session|trial|file)( ?(id|name|no|number))?")


def tidy(text: str) -> str:
    """Text without stray, doubled or invisible spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    text = " ".join(text.split())
    # A spreadsheet, like our own CSV files, puts ' before text that looks like a formula.
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """Blank names become `field0`, `field1`, ... by position; a repeated one becomes `name_2`."""
    taken: dict[str, int] = {}
    for position, given in enumerate(names):
        name = base = tidy(given) or f"field{position}"
        while name in taken:
            taken[base] += 1
            name = f"{base}_{taken[base]}"
        taken[name] = 1
    return tuple(taken)


def position_in(name: str) -> int | None:
    """The position of a column that had no name, from the one that we gave it: 3 for `field3`."""
    match = re.fullmatch(r"field([0-9]{1,9})", name)
    return int(match[1]) if match else None


def loose(name: str) -> str:
    """The same for names that differ only in case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", "", tidy(name).casefold())


def words_in(name: str) -> list[str]:
    """`PassengerId` and `passenger_id` both give `passenger`, `id`. There is at least one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold()) or [name]


def names_recordings(name: str) -> bool:
    """Whether a column is called `take`, `session_id` or the like."""
    return bool(_RECORDING_NAME.fullmatch(" ".join(words_in(name))))


def match_names(wanted: Iterable[str], names: Sequence[str]) -> list[str | None]:
    """For each wanted name, the one among `names` that it means, if any."""
    exact = set(names)
    wanted = list(wanted)
    if exact.issuperset(wanted):
        return list(wanted)
    # A column that is asked for by its exact name cannot stand in for another as well.
    spare = exact.difference(wanted)
    similar = {loose(name): name for name in reversed(names) if name in spare}
    return [name if name in exact else similar.pop(loose(name), None) for name in wanted]


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column that a user means by a name or a 1-based position."""
    if (name := match_names([wanted], names)[0]) is not None:
        return name
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    from difflib import get_close_matches

    close = get_close_matches(wanted, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    raise PerceptuiError(f"There is no column '{wanted}'.{hint} The columns are {listing(names)}.")
