"""Counts the shapes of some lines, and finds the order in which they repeat: that is a reading."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise, product
from math import isnan
from statistics import median, multimode
from typing import NamedTuple

import numpy as np

from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.shapes import Line, in_keys
from perceptui.core.data.units import find_unit

_REGULAR = 0.75  # the share of the readings that a line must come with, to be part of them
_MOST_TURNS = 8  # more like lines in a row are the readings of a take


class Round(NamedTuple):
    """The print statements of one reading, in order, each as the places of its lines."""

    statements: list[list[int]]
    stand_ins: list[str]  # for each, any message that is printed in its place: `Out of range`
    guessed: bool  # whether nothing showed which of them comes first


def find_round(lines: Sequence[Line], times: Sequence[float]) -> Round | None:
    """`times` are when the lines came, if that is known."""
    rows = _statements(lines)  # a statement goes by the place of one of its lines
    order = [own for _, own in sorted((row, own) for own in rows for row in rows[own])]
    worth = {own: _worth([lines[row] for row in rows[own]]) for own in rows}
    replaced = _stand_ins(order, lines)
    order = [replaced.get(own, own) for own in order]
    scores = {
        turns: (count - 0.999999) * sum(worth[own] for own in turns)  # what came once is a banner
        for turns, count in _cycles(order, lines, worth)
        if any("n" in lines[own].kinds for own in turns)
    }
    if not scores:
        return None
    turns, guessed = _from_its_start(max(scores, key=scores.__getitem__), order, lines, times)
    valued = tuple(own for own in turns if worth[own])
    headed = tuple(own for own in turns if worth[own] or re.search(r"\w", lines[own].title))
    # Like lines are told apart by their headings, or failing that by a blank line.
    turns = valued if len({*valued}) == len(valued) else turns if headed == valued else headed
    messages = {line: lines[message].title for message, line in replaced.items() if turns[1:]}
    stand_ins = [messages.get(own, "") for own in turns]
    return Round([rows[own] for own in turns], stand_ins, guessed and len(turns) > 1)


def _statements(lines: Sequence[Line]) -> dict[int, list[int]]:
    """The lines of each print statement: those of one shape, one title and the same names."""
    shapes = _grouped(range(len(lines)), [line.shape for line in lines])
    statements = []
    for rows in shapes:
        titles = [lines[row].title for row in rows]
        runs = Counter(old for old, new in pairwise(titles) if old == new)
        share = 0.6 if lines[rows[0]].kinds.count("n") == 1 else 0.2  # a message may have a number
        # Titles that come in runs, as `red:` and `blue:` do, are values.
        fixed = {own for own, n in Counter(titles).items() if runs[own] < max(share * n, 2)}
        for titled in _grouped(rows, [title in fixed and (title,) for title in titles]):
            slots = zip(*(_names(lines[row]) for row in titled), strict=True)
            names = zip([0] * len(titled), *filter(_take_turns, slots), strict=True)
            statements += _grouped(titled, names)
    return {max(own, key=lambda row: lines[row].kinds.count("n")): own for own in statements}


def _grouped(rows: Iterable[int], keys: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for row, key in zip(rows, keys, strict=True):
        groups[key].append(row)
    return list(groups.values())


def _names(line: Line) -> list[str]:
    """For each value, what would name it if it took turns: `Sensor 1:`, `imu: Gyro x=`, a unit."""
    keyed, names = in_keys(line.gaps, line.kinds), []
    for slot, (value, after) in enumerate(zip(line.values, line.gaps[1:], strict=True)):
        tag = line.kinds[slot] == "w" and line.keys[slot][-1:] == ":" and after[:1] == " "
        unit = "".join(after.split()[:1])
        names.append(value if slot in keyed or tag else unit if find_unit(unit) else "")
    return names


def _take_turns(texts: Sequence[str]) -> bool:
    steps = Counter(pairwise(texts)).most_common(len({*texts}))
    return sum(n for (old, new), n in steps if old != new and n > 1) >= 0.8 * (len(texts) - 1) > 0


def _worth(lines: Sequence[Line]) -> float:
    """How many values a statement has. A time, or one that never changes, counts for little."""
    slots = zip(lines[0].kinds, zip(*(line.values for line in lines), strict=True), strict=True)
    labelled = len({line.title for line in lines}) > 1
    if re.fullmatch("ww+", lines[0].kinds) and not lines[0].title and len({*lines}) == 1:
        return 0  # a header, printed again
    return labelled + sum(1 if kind != "t" and len({*own}) > 1 else 0.2 for kind, own in slots)


def _stand_ins(order: list[int], lines: Sequence[Line]) -> dict[int, int]:
    """Each message that comes just when a reading lacks one of its lines; and that line."""
    counts = Counter(order)
    common = [own for own, count in counts.most_common(20) if count > 1 and lines[own].title]
    numeric = [
        own for own, count in counts.most_common(20) if count > 2 and "n" in lines[own].kinds
    ]
    found, neighbours = {}, defaultdict(list)
    for before, own, after in zip(order, order[1:], order[2:], strict=False):
        neighbours[own].append((before, after))
    for message, line in product((own for own in common if not lines[own].values), numeric[1:]):
        elsewhere = multimode(neighbours[line])[:1] != multimode(neighbours[message])[:1]
        if elsewhere and abs(counts[line] - counts[message]) <= 1 + counts[line] // 8:
            continue  # a heading, which comes as often but in a place of its own
        # Between two of the commonest line, there must be one or the other.
        steady = [own == numeric[0] for own in order if own in (numeric[0], line, message)]
        if 4 * sum(old == new for old, new in pairwise(steady)) < min(
            counts[line], counts[message]
        ):
            found[message] = line
    return found


def _cycles(
    order: list[int], lines: Sequence[Line], worth: dict[int, float]
) -> Iterator[tuple[tuple[int, ...], float]]:
    """For each common statement, what usually comes from it to its next line; and how often."""
    counts = Counter(order)
    common = [own for own, _ in counts.most_common()]
    for anchor in {*common[:8], *[own for own in common if worth[own]][:8]}:
        yield (anchor,), counts[anchor]
        for least, headings in product((_REGULAR, 0.95), (False, True)):
            kept = [own for own in order if counts[own] >= least * counts[anchor]]
            kept = [own for own in kept if headings or worth[own] or own == anchor]
            starts = [at for at, own in enumerate(kept) if own == anchor] + [len(kept)]
            rounds = [tuple(kept[start:end]) for start, end in pairwise(starts)]
            turns, count = Counter(rounds).most_common(1)[0]
            # The last may be unfinished, which is no sign that its other lines are chatter.
            count += count > 2 and turns != rounds[-1] == turns[: len(rounds[-1])]
            if count > 1 and len({*turns}) == len(turns):
                yield turns, count
            elif count > 2 and _are_different_sensors(turns, count / len(rounds), order, lines):
                # As against each of its lines alone, or the same round less a heading.
                yield turns, (2 + sum(not worth[own] for own in {*turns}) / 5) * count


def _are_different_sensors(
    turns: tuple[int, ...], share: float, order: list[int], lines: Sequence[Line]
) -> bool:
    """Whether like lines have a heading each, or each a level. This `share` of rounds is alike."""
    once = {own for own in turns if turns.count(own) == 1}
    repeated, twice = [own for own in turns if own not in once], turns + turns
    between = (
        twice[at + 1 : twice.index(own, at + 1)] for at, own in enumerate(turns) if own in repeated
    )
    if all(map(once.intersection, between)):
        return share >= _REGULAR or len({*repeated}) > 1  # words in no steady order are labels
    if len({*repeated}) > 1 or len(repeated) > _MOST_TURNS or lines[repeated[0]].kinds != "n":
        return False
    texts = ["".join(lines[row].values) for row, own in enumerate(order) if own == repeated[0]]
    values, step = parse_numbers(texts, "."), len(repeated)
    from_own_last = np.median(abs(values[step:] - values[:-step]))
    return bool(3 * from_own_last < np.median(abs(np.diff(values))))


def _from_its_start(
    turns: tuple[int, ...], order: list[int], lines: Sequence[Line], times: Sequence[float]
) -> tuple[tuple[int, ...], bool]:
    """A reading starts after the longest wait, else after a blank line or a rule, else as it came.

    That last is a guess, unless a banner came before it.
    """
    blank = [not (line.values or re.search(r"\w", line.title)) for line in lines]
    printed = [own for own in turns if not blank[own]]
    rows = [row for row, own in enumerate(order) if own in printed]
    waits: defaultdict[int, list[float]] = defaultdict(list)
    breaks: Counter[int] = Counter()
    for old, new in pairwise(rows):
        waits[order[new]].append(times[new] - times[old] if len(times) else 0)
        breaks[order[new]] += any(blank[old + 1 : new])
    wait = {own: median([it for it in waits[own] if not isnan(it)] or [0]) for own in printed}

    def evidence(own: int) -> tuple[bool, bool, int]:
        waited = all(wait[own] > 0.05 + 2 * wait[other] for other in printed if other != own)
        return waited, 2 * turns.count(own) * breaks[own] > len(waits[own]), -order.index(own)

    first = max([own for own in printed if turns.count(own) == 1] or printed, key=evidence)
    announced = rows[0] > 0 and order[rows[0]] == first
    shown = evidence(first)[0] or announced or breaks[first] > 0.9 * breaks.total()
    return turns[turns.index(first) :] + turns[: turns.index(first)], not shown
