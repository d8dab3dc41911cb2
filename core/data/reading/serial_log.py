"""A saved serial log to a table, line by line with the monitor's own parser."""

import io
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells
from perceptui.core.data.names import unique_names
from perceptui.core.data.notation import decimal_mark, is_number
from perceptui.core.data.reading.serial_line import Reading, comma_numbers, parse_line
from perceptui.core.data.reading.sniffing import SPACES, Layout, doubtful_comma
from perceptui.core.data.table import Table, line_ranges
from perceptui.core.wording import counted

_JUDGED_BYTES = 40_000
_ODD = "cut short, or unlike the other lines"


def has_keys(lines: Sequence[str]) -> bool:
    """Whether these lines name their values, as in `R: 149` or `x=1.5`."""
    lines = [line for line in lines if line.strip()]
    keyed = [line for line in lines if ":" in line or "=" in line]
    parsed = [(line, parse_line(line)) for line in keyed]
    readings = [(line, reading) for line, reading in parsed if isinstance(reading, Reading)]
    if not readings:
        return False
    shape, count = Counter(reading.shape for _, reading in readings).most_common(1)[0]
    line = next(line for line, reading in readings if reading.shape == shape)
    named = any(re.search(rf"{re.escape(key)}[\s\"')\]]*[:=]", line) for key in shape[:2] if key)
    # A line or two among many others is a table's heading, such as "Gain: 4".
    many = count > 10 or (count > 1 and 4 * count > len(lines)) or len(lines) == 1
    return named and many


def is_decorated(layout: Layout) -> bool:
    """Whether there is more to each line than cells: `(149, 56)`, `R 149 G 56`, `23.5 C 40 %`."""
    rows = [row.cells for row in layout.body if len(row.cells) == layout.width]
    if layout.header or not rows[1:]:
        return False
    if not all(isinstance(parse_line(layout.separator.join(row)), Reading) for row in rows[-2:]):
        return False
    if all(row[0].startswith(("(", "[", "<")) and not is_number(row[0]) for row in rows[-2:]):
        return True
    fixed = [len(set(cells)) == 1 and not is_number(cells[0]) for cells in zip(*rows, strict=True)]
    spaced = layout.separator in (SPACES, "\t")
    return spaced and layout.width >= 4 and (all(fixed[::2]) or all(fixed[1::2]))


@dataclass
class _Shape:
    """The readings of one shape, kept compactly: a log may have millions of lines."""

    lines: array = field(default_factory=lambda: array("i"))
    values: array = field(default_factory=lambda: array("d"))
    words: list[tuple[tuple[str, str], ...]] = field(default_factory=list)


def read_log(content: bytes, path: Path, progress: Callable[[float], None]) -> Table:
    """The lines of the commonest shape."""
    shapes: dict[tuple[str, ...], _Shape] = defaultdict(_Shape)
    rejected: dict[str, list[int]] = defaultdict(list)
    decimal_commas = _has_decimal_commas(content, path)
    source = io.BytesIO(content)
    for number, line in enumerate(map(bytes.decode, source), 1):
        reading = parse_line(line, decimal_commas)
        if isinstance(reading, Reading):
            shape = shapes[reading.keys]
            shape.lines.append(number)
            shape.values.extend(reading.values)
            shape.words.append(reading.words)
        elif line.strip():
            rejected[reading.reason].append(number)
        if number % 20_000 == 0:
            progress(source.tell() / len(content))

    _merge_labelled(shapes, rejected)
    usual = _usual_shapes(shapes)
    keys = tuple(chain(*usual))
    kept = _joined([shapes.pop(shape) for shape in usual], rejected)
    if others := [number for shape in shapes.values() for number in shape.lines]:
        rejected[_ODD] += others
    values = np.array(np.reshape(kept.values, (-1, len(keys))).T, order="C")
    words = _word_columns(kept.words)
    cells: list[Cells] = [*map(NumberCells, values), *words.values()]
    columns = dict(zip(unique_names([*keys, *words]), cells, strict=True))

    table = Table.of_file(path, columns, np.array(kept.lines))
    table.has_header, table.is_log = any(keys), True
    table.notes = [
        f"Left out {counted(len(numbers), 'line')} ({reason}): {line_ranges(sorted(numbers))}."
        for reason, numbers in rejected.items()
        if numbers
    ]
    return table


def _has_decimal_commas(content: bytes, path: Path) -> bool:
    """One line takes `x=1,5` for a decimal. Many lines may show it to be a pair of values."""
    lines = content[:_JUDGED_BYTES].decode(errors="ignore").split("\n")
    found = {number: own for number, line in enumerate(lines, 1) if (own := comma_numbers(line))}
    most = max(map(len, found.values()), default=0)
    for column in zip(*(own for own in found.values() if len(own) == most), strict=True):
        ends = [value.partition(",")[2] for value in column]
        # Decimals are printed to one length, or else with no 0 at the end. A cut line is no proof.
        lengths = Counter(map(len, ends))
        uneven = len(ends) - max(lengths.values()) > 1 + len(ends) // 20
        if uneven and any(end[1:].endswith("0") for end in ends):
            return False
    if found and decimal_mark(chain(*found.values())) is None:
        raise doubtful_comma(path, min(found), found[min(found)][0])
    return True


def _merge_labelled(shapes: dict[tuple[str, ...], _Shape], rejected: dict[str, list[int]]) -> None:
    """Make one shape of those that differ by a class in front: `red: 1 2`, `blue: 3 4`."""
    best = max(shapes, key=lambda keys: len(shapes[keys].lines))
    if len(best) < 2 or not best[0]:
        return
    key = best[0].split()[-1] if best[1] else ""  # in `red R: 1 G: 2`, the R
    rare = max(2, len(shapes[best].lines) // 50)  # as lines that lost their start are
    labels = {
        keys: keys[0].removesuffix(key).strip()
        for keys, shape in shapes.items()
        if keys[1:] == best[1:] and keys[0].endswith(f" {key}".rstrip()) and len(shape.lines) > rare
    }
    printed = sorted(
        (line, keys, row) for keys in labels for row, line in enumerate(shapes[keys].lines)
    )
    repeats = sum(before[1] == after[1] for before, after in pairwise(printed))
    # Lines that always take turns are the parts of one reading: `Accel: 1 2`, `Gyro: 3 4`.
    if len(labels) < 2 or not all(labels.values()) or 10 * repeats < len(printed):
        return
    parts = {keys: shapes.pop(keys) for keys in labels}
    merged = _Shape()
    for line, keys, row in printed:
        merged.lines.append(line)
        merged.values.extend(parts[keys].values[row * len(best) : (row + 1) * len(best)])
        merged.words.append((("label", labels[keys]), *parts[keys].words[row]))
    rejected[_ODD] += shapes.pop((key, *best[1:]), _Shape()).lines  # cut before their label ended
    shapes[(key, *best[1:])] = merged


def _usual_shapes(shapes: dict[tuple[str, ...], _Shape]) -> list[tuple[str, ...]]:
    """The commonest shape; or several, where a sketch prints each reading over several lines."""
    best = max(shapes, key=lambda keys: (len(shapes[keys].lines), len(keys)))
    least = max(0.8 * len(shapes[best].lines), 3)
    usual = [keys for keys, shape in shapes.items() if len(shape.lines) >= least and keys[0]]
    names = [keys[0] for keys in usual]
    lines = sorted((line, keys) for keys in usual for line in shapes[keys].lines[:100])[:100]
    turns = sum(before[1] != after[1] for before, after in pairwise(lines))
    rounds = len(set(names)) == len(names) and 2 * turns > len(lines)
    return usual if best in usual and rounds else [best]


def _joined(parts: Sequence[_Shape], rejected: dict[str, list[int]]) -> _Shape:
    """One reading from each round in which every part was printed, in turn."""
    if len(parts) == 1:
        return parts[0]
    printed = sorted(
        (line, turn, row) for turn, part in enumerate(parts) for row, line in enumerate(part.lines)
    )
    whole, place = _Shape(), 0
    while place < len(printed):
        round_ = printed[place : place + len(parts)]
        if [turn for _, turn, _ in round_] != list(range(len(parts))):
            rejected[_ODD].append(printed[place][0])
            place += 1
            continue
        whole.lines.append(round_[0][0])
        whole.words.append(())
        for part, (_, _, row) in zip(parts, round_, strict=True):
            width = len(part.values) // len(part.lines)
            whole.values.extend(part.values[row * width : (row + 1) * width])
        place += len(parts)
    return whole


def _word_columns(rows: Sequence[tuple[tuple[str, str], ...]]) -> dict[str, Cells]:
    """Fields such as `label: red`. A word at the end is a label if it varies, else a unit."""
    kinds: dict[tuple[tuple[str, str], ...], int] = {}
    codes = np.array([kinds.setdefault(words, len(kinds)) for words in rows])
    fields = [dict(words) for words in kinds]
    columns: dict[str, Cells] = {}
    for key in fields[np.bincount(codes).argmax()] if rows else ():
        cells = TextCells.of([words.get(key, "") for words in fields]).take(codes)
        common = np.count_nonzero(cells.written.counts() > max(1, len(codes) // 100))
        if key or common > 1:
            columns[key or "label"] = cells
    return columns
