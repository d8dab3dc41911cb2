"""Which columns of a table a foreign network reads, and which hold the answers.

Its file seldom says, and a wrong guess gives wrong answers. So each guess is told in a note, and
one that the data contradicts is refused.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import filterfalse
from typing import NamedTuple

from perceptui.core.data.names import TARGET_WORDS, find_column, match_names, position_in
from perceptui.core.data.reasons import Reason
from perceptui.core.data.roles import assign_roles
from perceptui.core.data.screening import reason_to_ignore
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.dense import Foreign
from perceptui.core.wording import counted, listing

_NO_READINGS = (Reason.TIME, Reason.IDENTIFIER, Reason.ROW_NUMBER, Reason.RECORDING)


class Choices(NamedTuple):
    """What the user says of a network. Columns are given by name, or by position from 1."""

    targets: Sequence[str] = ()
    inputs: Sequence[str] = ()  # in the network's order
    ignore: Sequence[str] = ()
    labels: Sequence[str] = ()  # in the order of its outputs


class Columns(NamedTuple):
    inputs: list[str]
    targets: list[str]  # none where the table has no answers
    doubtful: bool  # the target is a guess, and may be an input or of no account
    notes: list[str]


def find_columns(foreign: Foreign, table: Table, choices: Choices) -> Columns:
    def found(names: Sequence[str]) -> list[str]:
        return [find_column(str(name), table.names) for name in names]

    layers = foreign.outputs.layers
    width = layers[0].weights.shape[1] if layers else foreign.outputs.sources
    targets, inputs, ignored = found(choices.targets), found(choices.inputs), found(choices.ignore)
    if foreign.inputs and not inputs:
        inputs = _by_name(foreign, table)
    free = _without(table.names, [*targets, *inputs, *ignored])
    doubtful, notes = False, []
    if inputs:
        named = [name for name in free if _named_as_target(table, name)] or free
        if not targets and (len(named) == 1 or len(named) == foreign.outputs.width):
            targets = [name for name in named if not reason_to_ignore(table, name)]
            doubtful = not all(_named_as_target(table, name) for name in targets)
    else:
        readings = [name for name in free if _may_be_read(table, name)]
        if not targets and (len(readings) != width or len(free) > width):
            targets = _guessed_targets(table, ignored, free, readings, width)
            doubtful = any(it in readings and not _named_as_target(table, it) for it in targets)
        others = _without(free, targets)
        inputs = others if len(others) == width else _without(readings, targets)
        if not targets:
            inputs = [name for name in inputs if not _named_as_target(table, name)]
        notes.append(
            f"The network does not name its inputs, so they are taken in the data's order: "
            f"{listing(inputs)}. If it was trained on another order, give --inputs."
        )
    if len(inputs) != width:
        raise PerceptuiError(
            f"{foreign.origin} takes {counted(width, 'input')}, but {table.title} gives "
            f"{len(inputs):,}: {listing(inputs)}. Name them in the network's order with --inputs, "
            "or use --target and --ignore. Labels must be as the numbers that it was trained on."
        )
    if len({*inputs, *targets}) < len(inputs) + len(targets):
        raise PerceptuiError("A column is named twice among the inputs and the targets.")
    if words := [name for name in inputs if not table.columns[name].numeric]:
        raise PerceptuiError(
            f"{foreign.origin} takes numbers, but {table.title} has none in {listing(words)}. "
            "Give the numbers that it was trained on, or name other columns with --inputs."
        )
    if doubtful:
        notes.append(f"Took {listing(targets)} for the answers; --target names others.")
    if unused := _without(free, [*inputs, *targets]):
        notes.append(f"Left out {listing(unused)}.")
    return Columns(inputs, targets, doubtful, notes)


def _without(names: Sequence[str], unwanted: Sequence[str]) -> list[str]:
    return list(filterfalse(set(unwanted).__contains__, names))


def _by_name(foreign: Foreign, table: Table) -> list[str]:
    """skl2onnx writes `_` for each character that a C name cannot have."""

    def plain(name: str) -> str:
        return "".join(filter(str.isalnum, name))

    if not table.has_header:
        return []
    similar = defaultdict(list)
    for name in table.names:
        similar[plain(name)].append(name)
    sole = {key: names[0] for key, names in similar.items() if len(names) == 1}
    exact = zip(foreign.inputs, match_names(foreign.inputs, table.names), strict=True)
    found = [own or sole.get(plain(name), "") for name, own in exact]
    if missing := [name for name, own in zip(foreign.inputs, found, strict=True) if not own]:
        raise PerceptuiError(
            f"{foreign.origin} reads {listing(missing)}, which {table.title} does not have. "
            "Name its columns in the network's order with --inputs."
        )
    return found


def _named_as_target(table: Table, name: str) -> bool:
    return name.casefold() in TARGET_WORDS or name == table.file_class


def _may_be_read(table: Table, name: str) -> bool:
    """A constant or a nearly empty column may well have been an input; a row number was not."""
    return table.columns[name].numeric and reason_to_ignore(table, name) not in _NO_READINGS


def _guessed_targets(
    table: Table, ignored: list[str], free: list[str], readings: list[str], width: int
) -> list[str]:
    settings = DataSettings(columns=dict.fromkeys(ignored, ColumnSettings(role="ignore")))
    try:
        guessed = [it.name for it in assign_roles(table, settings) if it.role == "target"]
    except PerceptuiError:
        return []
    needed = len(readings) == width and not set(guessed).isdisjoint(readings)
    if needed and not any(_named_as_target(table, name) for name in guessed):
        # As in x,y where x counts the rows; else the one spare column is a clock or an identifier.
        return guessed if len(free) == 2 and position_in(free[0]) is None else []
    return guessed
