"""The format string that a sketch prints from, learnt from its lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.fields import Field, name_by_header, name_by_keys
from perceptui.core.data.reading.overlay import Part, fixed, overlay
from perceptui.core.data.reading.rounds import find_round
from perceptui.core.data.reading.shapes import Line, Mask, find_mask
from perceptui.core.data.times import is_running, moment_seconds, tick_seconds

_END = r"\s*(?:(?<=\s)#(?:ms=(\d+)|(?!\d)).*)?"  # our sketches put their clock in a comment
_COMMA = "the comma in {!r} could mark decimals or thousands. Print plain decimal points"
_NO_DIGITS = str.maketrans("", "", "0123456789-")


class Format(NamedTuple):
    """The lines of one reading, each as a pattern with a group for each value.

    Firmware prints from a fixed format string. What stays the same from line to line is wrapping, a
    name or a unit, and what varies is a column. A line that fits no pattern is left out.
    """

    patterns: tuple[str, ...]  # the last group of each is the clock in its comment, if any
    columns: tuple[Field, ...]
    moments: tuple[int, ...]  # the groups that hold a date or a time of day
    clock: tuple[str, float] | None  # the column that counts time, and the seconds in one count
    shown: str  # as users read it: `R: {R} G: {G}`
    mask: Mask = Mask()
    keys: tuple[tuple[str, ...], ...] = ()  # of each line's numbers, to know a lookalike by
    header: str = ""  # the line that named the columns
    keyed: bool = False  # whether it starts as `R: 149` or `x=1.5` does
    plain: bool = False  # whether it is a row of a table, and nothing more
    guessed: bool = False  # whether nothing showed which of the lines comes first
    doubt: str = ""  # why the lines could be read in another way too, if they could
    convert: Callable[[str], str] | None = None  # what to do to a line before matching it


def learn(
    texts: Sequence[str], times: Sequence[float] = (), missed: Sequence[int] = ()
) -> Format | None:
    """The format of a sample of the lines, and of some of each kind that an earlier one `missed`.

    `times` are when the lines came, if that is known.
    """
    run = min(max(8000 // (sum(map(len, texts[len(texts) // 2 :][:20])) // 20 + 1), 4), 60)
    starts = [0, run, *(len(texts) * third // 3 - run for third in (1, 2, 3))]
    if len(texts) <= 5 * run:  # no more to look at, and no false steps from run to run
        starts = [*range(0, len(texts), run)]
    kinds = defaultdict(list)
    for row in missed[:: len(missed) // 200_000 + 1]:
        kinds[texts[row][:200].translate(_NO_DIGITS)].append(row)
    common = sorted(kinds.values(), key=len, reverse=True)[: run + 20]
    around = (range(row - run // 20, row + run // 20 + 1) for own in common for row in own[:3])
    wanted = chain(*(range(start, start + run) for start in starts), *around)
    rows = sorted({row for row in wanted if 0 <= row < len(texts)})
    texts, times = [texts[row] for row in rows], [times[row] for row in rows if len(times)]
    return _learn(texts, times, find_mask(texts))


def _learn(texts: list[str], times: list[float], mask: Mask) -> Format | None:
    lines = list(map(mask.cut, texts))
    written = [line.values[line.kinds.find("t")] if "t" in line.kinds else "" for line in lines]
    moments = moment_seconds(written)
    exact = [bool(re.search("[:(]", own)) for own in written]  # a date alone shows no wait
    found = find_round(lines, times or np.where(exact, moments, np.nan).tolist())
    rows = found.statements[0] if found else [*range(len(lines))]
    timed = [row for row in rows if written[row]]
    sure = not timed or re.search(r"\w{4}|[a-z]", written[timed[0]])  # a date can be nothing else
    if not sure and not (found and is_running(moments[timed[len(timed) // 5 :]])):
        return _learn(texts, times, mask._replace(times=False))  # 12:34:56 is three numbers
    if not found:
        return None
    printed = [list(overlay([lines[row] for row in own], mask)) for own in found.statements]
    fields, seen = _fields(printed)
    numbers = [field for field in fields if field.numeric]
    named = not printed[1:] and name_by_header(fields, texts[: rows[0]], [texts[n] for n in rows])
    columns, header, plain = named or (name_by_keys(fields), "", False)
    doubts = [part.doubt for part in chain(*printed)]
    doubts.append(_broken_lists(texts, len(printed)))
    if mask.decimal is None:
        doubts += (_COMMA.format(own) for own in chain(*seen.values()) if "," in own)
    if not header and lines[rows[0]].kinds[:1] == "w" and not lines[rows[0]].title.strip('"'):
        doubts.append(_mixed_messages([lines[row].values[0] for row in rows]))
    form = Format(
        patterns=tuple(map(_pattern, printed, found.stand_ins)),
        columns=tuple(columns),
        moments=tuple(field.group for field in fields if field.kind == "time")[:2],
        clock=find_clock(columns, seen, mask.decimal or ".", [times[n] for n in rows if times]),
        shown=_shown(printed, columns),
        mask=mask,
        keys=tuple(number_keys(lines[own[len(own) // 2]]) for own in found.statements),
        header=header,
        keyed=any(re.search(r"[^\W\d].*[:=]\W*$", field.before) for field in numbers[:2]),
        plain=plain,
        guessed=found.guessed,
        doubt=next(filter(None, doubts), ""),
    )
    return form if numbers else None


def _pattern(parts: list[Part], stand_in: str) -> str:
    whole = "".join(part.pattern for part in parts)
    return f"(?:{whole}|{fixed(stand_in).pattern}){_END}" if stand_in else whole + _END


def number_keys(line: Line) -> tuple[str, ...]:
    pairs = list(zip(line.keys, line.kinds, strict=True))[line.stamps :]
    return tuple(key for key, kind in pairs if kind == "n")


def _broken_lists(texts: Sequence[str], span: int) -> str:
    """What is wrong, if brackets keep enclosing more lines of numbers than a reading has."""
    sizes, size = Counter[int](), None
    for text in texts:
        opened = sum(map(text.count, "[({")) - sum(map(text.count, "])}"))
        size = 0 if opened > 0 else size
        if size is not None:
            size += bool(re.search(r"\d", text))
            if opened < 0:
                sizes[size] += size > span
                size = None
    size, count = max(sizes.items(), key=lambda item: item[1], default=(0, 0))
    return f"a list in brackets runs over {size} lines. Print it on one line" * (count > 1)


def _mixed_messages(tags: Sequence[str]) -> str:
    """What is wrong, if some lines' first word comes singly and by a timer: BAT among XYZ."""
    usual = max({*tags}, key=tags.count)
    for tag in sorted({*tags}):
        steps = np.diff([place for place, own in enumerate(tags) if own == tag])
        if 2 < len(steps) < tags.count(usual) / 2 and steps.min() > 1:
            step = np.median(steps)
            if np.mean(abs(steps - step) <= step / 10) >= 0.75:
                return (
                    f"most lines start with {usual}, but one in every {step:.0f} with {tag}. Keep "
                    "one kind, or add a header line if the words are classes"
                )
    return ""


def _fields(printed: list[list[Part]]) -> tuple[list[Field], dict[int, Sequence[str]]]:
    """Each field with the text around it; and by group, the values that were seen."""
    fields, seen, group, heading = [], {}, 0, ""
    for line, parts in enumerate(printed):
        gaps = "".join("\n" if part.kind else part.text for part in parts).split("\n")
        own = [part for part in parts if part.kind]
        heading = heading if own else gaps[0]
        for at, part in enumerate(own):
            around = gaps[at], gaps[at + 1], heading or gaps[0]
            fields.append(Field("", part.kind, group + at, line, *around, part.units))
            seen[group + at] = part.values
        group += len(own) + 1
    return fields, seen


def find_clock(
    columns: Sequence[Field], seen: Mapping[int, Sequence[str]], decimal: str, arrivals: list[float]
) -> tuple[str, float] | None:
    """The name of the first field that counts time, and the seconds in one count."""
    for field in columns:
        ordered = [(len(text), text) for text in seen[field.group][1:6]]
        if field.kind == "number" and ordered == sorted(ordered):  # a quick look spares the rest
            values = parse_numbers(seen[field.group], decimal)
            if tick := tick_seconds(field.name, values, field.unit, () if field.line else arrivals):
                return field.name, tick
    return None


def _shown(printed: list[list[Part]], columns: Sequence[Field]) -> str:
    names, group, lines = {field.group: field.name for field in columns}, 0, []
    for parts in printed:
        texts = []
        for part in parts:
            texts.append(f"{{{names.get(group, part.kind)}}}" if part.kind else part.text)
            group += bool(part.kind)
        lines.append(" ".join("".join(texts).split()) or "(blank)")
        group += 1
    return " / ".join(lines)
