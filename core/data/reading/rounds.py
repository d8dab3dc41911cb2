"""Which print statements, in what order, make up a reading."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.shapes import NUMBER, Masked, Shape

_MOST_TURNS = 8  # more like lines in a row are the readings of a take


class Round(NamedTuple):
    """The statements of one reading, in order."""

    turns: tuple[int, ...]
    stand_ins: tuple[int, ...] = ()  # messages that are printed in place of one of them
    guessed: bool = False  # whether nothing showed which of them comes first


def find_round(
    statements: Sequence[int], masked: Masked, worth: dict[int, float], times: Sequence[float]
) -> Round:
    """`worth` has the statements that print anything, with how many values each has."""
    replaced = _stand_ins([own for own in statements if own in worth], worth)
    filled = [replaced.get(own, own) for own in statements]
    shape_of = dict(zip(statements, masked.shapes, strict=True))
    turns = _best_cycle(filled, masked, worth, shape_of)
    if len(turns) == 1:
        return Round(_block(turns[0], statements, masked, worth) or turns)
    if not turns:
        return Round(())
    turns, guessed = _from_its_start(turns, filled, masked.shapes, times)
    stand_ins = (own for own, line in replaced.items() if _fills_in(own, line, turns, statements))
    return Round(turns, tuple(stand_ins), guessed)


def _fills_in(message: int, line: int, turns: tuple[int, ...], statements: Sequence[int]) -> bool:
    """Whether a message mostly comes just before the line that follows `line`, in its absence."""
    if line not in turns:
        return False
    following = turns[(turns.index(line) + 1) % len(turns)]
    own = [it for it in statements if it == message or it in turns]
    places = zip([None, *own], own, [*own[1:], following], strict=False)
    fills = [before != line and after == following for before, it, after in places if it == message]
    return 2 * sum(fills) > len(fills)


def _stand_ins(printed: Sequence[int], worth: dict[int, float]) -> dict[int, int]:
    """Each message, such as `Out of range`, that comes just where a line of values is missing."""
    counts, pairs = Counter(printed), Counter(pairwise(printed))
    places: dict[int, tuple[int, int]] = {}  # what usually comes before and after a statement
    triples = Counter(zip(printed, printed[1:], printed[2:], strict=False))
    for (before, own, after), count in triples.most_common():
        if 2 * count >= counts[own] > pairs[before, after] and own not in (before, after):
            places.setdefault(own, (before, after))
    lines = {place: own for own, place in reversed(places.items()) if worth[own]}
    return {
        own: lines[place]
        for own, place in places.items()
        if not worth[own] and place in lines and 3 * counts[lines[place]] >= counts[own]
    }


def _block(
    line: int, statements: Sequence[int], masked: Masked, worth: dict[int, float]
) -> tuple[int, ...]:
    """A few sensors, each a lone value on a like line, and then the blank line that ends them."""
    pairs = zip(statements, masked.shapes, strict=True)
    blank = next((own for own, shape in pairs if shape == Shape((), ("",))), None)
    if blank is None or worth[line] > 1:
        return ()
    kept = (own for own in statements if own in (line, blank))
    sizes = Counter(len(list(run)) for own, run in groupby(kept) if own == line)
    size, count = sizes.most_common(1)[0]
    turns = (line,) * size + (blank,)
    regular = count > max(2, 0.7 * sizes.total())
    return turns if regular and _differ_by_turn(turns, statements, masked) else ()


def _best_cycle(
    statements: Sequence[int], masked: Masked, worth: dict[int, float], shape_of: dict[int, Shape]
) -> tuple[int, ...]:
    """Of the cycles that recur, that with most values."""
    counts = Counter(own for own in statements if own in worth)
    numeric = [own for own, _ in counts.most_common() if NUMBER in shape_of[own].marks]
    scores: dict[tuple[int, ...], float] = {}
    for anchor in [own for own in counts if counts[own] > 1 and own not in numeric][:4] + numeric[
        :8
    ]:
        count = counts[anchor]
        rounds = [Counter[tuple[int, ...]]({(anchor,): count})]
        for least, headings in ((0.75, False), (0.95, False), (0.75, True)) if count > 1 else ():
            members = [
                own
                for own in statements
                if counts[own] >= count * (least if own in numeric else 0.9)
                and (headings or worth[own])
            ]
            starts = [at for at, own in enumerate(members) if own == anchor] + [len(members)]
            rounds.append(Counter(tuple(members[a:b]) for a, b in pairwise(starts)))
        for lines, found in (own.most_common(1)[0] for own in rounds if own):
            if len(set(lines)) == len(lines):
                lines = tuple(own for own in lines if worth[own])
            elif not (
                _tells_repeats_apart(lines, numeric, shape_of)
                or (found > 2 and _differ_by_turn(lines, statements, masked))
            ):
                continue
            if set(lines) & set(numeric) and (found > 1 or not lines[1:]):
                # A line that came once is a banner beside one that comes again.
                score = (found - 0.999999) * sum(map(worth.__getitem__, lines))
                score *= 1.5 if len(set(lines)) < len(lines) else 1
                scores[lines] = max(score, scores.get(lines, 0))
    return max(scores, key=scores.__getitem__, default=())


def _tells_repeats_apart(
    lines: tuple[int, ...], numeric: list[int], shapes: dict[int, Shape]
) -> bool:
    """Whether a line of its own, such as a heading, stands between any two of one statement."""
    once = {own for own in lines if lines.count(own) == 1}
    if len(set(lines) & set(numeric)) == 1 and not any(shapes[own].marks for own in once):
        return False  # these are labels that take turns
    twice = lines + lines
    stretches = (
        twice[at + 1 : twice.index(own, at + 1)] for at, own in enumerate(lines) if own not in once
    )
    return all(map(once.intersection, stretches))


def _differ_by_turn(lines: tuple[int, ...], statements: Sequence[int], masked: Masked) -> bool:
    """Whether like lines in a row are different sensors: each is most like its own last value."""
    repeated = max(lines, key=lines.count)
    turns = lines.count(repeated)
    firsts = [
        own[0]
        for own, line in zip(masked.values, statements, strict=True)
        if own and line == repeated
    ]
    if (
        not 1 < turns <= _MOST_TURNS
        or len(firsts) < 3 * turns
        or len(set(lines)) + turns - 1 < len(lines)
    ):
        return False
    values = parse_numbers(firsts, masked.decimal or ".")
    return bool(
        3 * np.median(abs(values[turns:] - values[:-turns])) < np.median(abs(np.diff(values)))
    )


def _from_its_start(
    lines: tuple[int, ...],
    statements: Sequence[int],
    shapes: Sequence[Shape],
    times: Sequence[float],
) -> tuple[tuple[int, ...], bool]:
    """A reading starts after the longest wait, else after a blank line, else as it first came.

    That last is a guess, unless a banner came before it, or other lines come only before it.
    """
    rows = [row for row, own in enumerate(statements) if own in lines]
    waits, breaks, pauses = defaultdict(list), Counter[int](), set()
    for old, new in pairwise(rows):
        waits[statements[new]].append(times[new] - times[old] if times else 0)
        between = (
            "".join(shape.texts).strip() or NUMBER in shape.marks for shape in shapes[old + 1 : new]
        )
        breaks[statements[new]] += not all(between)
        if new > old + 1:
            pauses.add(statements[new])
    wait = {own: median(waits[own] or [0]) for own in lines}

    def evidence(own: int) -> tuple:
        waited = wait[own] > 0.05 + 2 * max(wait[other] for other in lines if other != own)
        return (
            lines.count(own) == 1,
            waited,
            2 * breaks[own] > len(waits[own]),
            -statements.index(own),
        )

    start = lines.index(max(lines, key=evidence))
    first = lines[start]
    announced = rows[0] > 0 and statements[rows[0]] == first
    shown = any(evidence(first)[1:3]) or announced or pauses == {first}
    return lines[start:] + lines[:start], not shown
