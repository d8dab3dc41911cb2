"""What the names of files and folders say: each recording's class, or only when it was made."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from perceptui.core.data.cells import TextCells
from perceptui.core.data.names import CLASS_WORDS, SPLIT_WORDS
from perceptui.core.data.table import Table
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.files import as_text
from perceptui.core.wording import listing

_TAKE = re.compile(
    r"(?<=.)(\.[^.]*|[-_ ]+((take|run|rec|trial)[-_ ]?)?\d+|[-_ ](?=.*\d)[0-9a-f]{4,}| ?\(\d+\)"
    r"|[-_ ]\d{4}-?\d\d-?\d\d[-_T \d.]*|( -)? copy( \d+)?)$",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"^\d+[-_ ]+(?=\D{3})")  # but 10_cm is an amount
_AMOUNT = re.compile(r"(.*[-_ ])?\d+\.\d{1,3} ?[a-z%]{0,2}", re.IGNORECASE)  # 0.5, ph_6.5, 2.5cm
_COUNTED = re.compile(r"[-_ .(]*(?:take|run|rec|trial)?[-_ ]?([0-9]{1,6})\)?", re.IGNORECASE)
_NUMBERED_CLASSES = CLASS_WORDS | {"digit"}  # class_0 and class_1 say what they are
_GENERIC = re.compile(r"(rec(ording)?|take|sample|data|log|file)(?![a-z])", re.IGNORECASE)
_OCCASION = re.compile(
    rf"({'|'.join(SPLIT_WORDS)}|(mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?|(19|20)\d\d(\d{4})?"
    r"|(day|week|session|batch|subject|take|trial)[-_ ]?\d)[-_ \d]*",
    re.IGNORECASE,
)


def class_names(paths: Sequence[Path], by_count: bool = True) -> list[str]:
    """Each file's class: its name less any take number or id, or else its folder's name.

    With `by_count`, the numbers themselves show whether they count takes or name amounts.
    """
    stems = [Path(as_text(path.name).removesuffix(".gz")).stem for path in paths]
    names = [stem if _AMOUNT.fullmatch(stem) else _TAKE.sub("", stem) for stem in stems]
    # The 2 of red2 or 2_red is a take number if there is another red; that of co2 is not.
    bare = [re.sub(r"(?<=[^\d.])\d+$", "", name) for name in names]
    if all(map(_NUMBERED.match, names)):
        bare = [_NUMBERED.sub("", name) for name in bare]
    if names == stems and 1 < len(set(bare)) < len(set(names)):
        names = bare
    # Takes are numbered one after another, but coin_10, coin_20 and coin_50 are amounts.
    amounts = {name for name, own in _numbers(stems, names).items() if by_count and _are_round(own)}
    names = [stem if name in amounts else name for stem, name in zip(stems, names, strict=True)]
    folders = [as_text(path.parent.name) for path in paths]
    if len(set(folders)) > 1:
        nameless = len(set(bare)) == 1 or all(map(str.isdecimal, names))
        siblings = len({path.parent.parent for path in paths}) == 1
        if nameless or (siblings and _filed_by_class(folders, names)):
            return folders
    if by_count and len(set(bare)) == 1 and _are_takes(stems, bare[0]):
        return bare
    return names if len(set(names)) > 1 or len(paths) == 1 else stems


def merged_notes(paths: Sequence[Path], classes: Sequence[str]) -> list[str]:
    """Notes on the files that were made one class, though their numbers may tell classes apart."""
    numbers = _numbers([as_text(path.name).partition(".")[0] for path in paths], classes)
    counted_on = set().union(*numbers.values())  # some count their takes across all classes
    doubtful = len(set(classes)) == 1 or len(numbers) < len(set(classes))
    return [
        f"Took {listing([f'{name}_{number}' for number in sorted(own)], 4)} as takes of one class, "
        f"{name}. If each is a class, put its files in a folder of its name."
        for name, own in numbers.items()
        if len(own) > 1 and (doubtful or 2 * len(counted_on) <= max(own))
    ][:3]


def _numbers(stems: Sequence[str], classes: Sequence[str]) -> dict[str, set[int]]:
    """By class, the short numbers that its files' names end in."""
    numbers = defaultdict(set)
    for stem, name in zip(stems, classes, strict=True):
        if found := re.fullmatch(rf"{re.escape(name)}[-_ ]?([0-9]{{1,4}})", stem):
            numbers[name].add(int(found[1]))
    return numbers


def _are_takes(stems: Sequence[str], name: str) -> bool:
    """Whether files of one name only count up from 0 or 1, though a few may have been deleted."""
    if len(stems) < 2 or name.casefold() in _NUMBERED_CLASSES or are_occasions(stems):
        return False
    found = [_COUNTED.fullmatch(stem.removeprefix(name)) for stem in stems if stem != name]
    return all(it and 3 * int(it[1]) <= 4 * len(stems) for it in found)


def _are_round(numbers: set[int]) -> bool:
    return len(numbers) > 1 and all(number % 5 == 0 for number in numbers) and numbers != {0, 5}


def keep_recorded_label(table: Table) -> None:
    """A take of the class NA ends each row with NA, which there is no sign of a missing value."""
    cells = table.columns[table.names[-1]]
    if isinstance(cells, TextCells) and len(texts := cells.written.texts) == 1 and texts[0]:
        named = re.fullmatch(rf"({re.escape(take_stem(texts[0]))})_\d+", table.files[0].stem)
        timed = table.names[-2:-1] == (TIME_COLUMN,)  # as ours are, whose words are all classes
        for name in table.names if timed else table.names[-1:] if named else ():
            if isinstance(own := table.columns[name], TextCells) and not own.numeric:
                table.columns[name] = kept = TextCells(*own.written)
                kept.strings, kept.missing = own.strings, own.missing - {*own.tidied} | {""}


def take_stem(label: str) -> str:
    """What the files of a class's takes are called, before their numbers."""
    return re.sub(r"[^\w-]+", "-", label).strip("-") or "take"


def _filed_by_class(folders: Sequence[str], names: Sequence[str]) -> bool:
    """As in cat/tom and cat/felix; but in dim/red and bright/red, the names are the classes."""
    if are_occasions(folders):
        return False
    homes = Counter(name for _, name in set(zip(folders, names, strict=True)))
    shared = sum(count > 1 for count in homes.values())
    several = homes.total() > len(set(folders))
    return all(map(_GENERIC.match, names)) or (several and 2 * shared < len(homes))


def are_occasions(names: Iterable[str]) -> bool:
    """Whether these name dates, sessions or the sides of a split, which are no classes."""
    return all(map(_OCCASION.fullmatch, names))
