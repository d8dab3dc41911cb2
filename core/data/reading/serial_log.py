"""Lines to readings, by their format. A saved log, a capture and the live monitor share this."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from math import nan
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells, join_cells
from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.bases import LETTERED, hexadecimal_doubt
from perceptui.core.data.reading.fields import Field
from perceptui.core.data.reading.line_format import Format, learn, number_keys
from perceptui.core.data.reading.shapes import COMMENT, MAX_LINE, NO_VALUE, UNREADABLE
from perceptui.core.data.reading.sniffing import OTHER_HEADER, is_other_header
from perceptui.core.data.table import Table, line_ranges
from perceptui.core.data.times import TIME_COLUMN, moment_seconds, past_midnight
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing

ODD = "cut short, or unlike the other lines"
CUT = "cut by a restart"
MOVED = "below a header with other columns"
ABSENT = "none"  # the class of a reading that lacks the remark which others have
PARTIAL = "\x02"  # in front of a line from a port, whose start or end may be missing
# What a board says as it starts, perhaps straight after a line that the restart cut.
RESTART = re.compile(r"(?i:boot|start|reset|ready|init|setup)|rst[: ]|ets \w{3} |[\ufffd\0]")
_CHUNK = 20_000  # lines at a time, since a million rows as text would take a gigabyte
_MOST_JUDGED = 2000  # of the lines that were left out


class LineReader:
    """Gathers the readings whose lines all match a format exactly, and in its order."""

    def __init__(self, form: Format) -> None:
        self.form = form
        self.rows: list[tuple[str, ...]] = []  # as they were printed; the caller may clear these
        self.lines: list[int] = []  # where each row starts
        self.left_out: defaultdict[str, list[int]] = defaultdict(list)  # lines, by reason
        self.other_header: int | None = None  # the line since which the columns are others
        self._matchers = [re.compile(pattern).fullmatch for pattern in form.patterns]
        self._begun: dict[int, re.Match[str]] = {}  # the lines of a reading that is not yet whole
        self._missed = -1  # the last line that was left out

    def read(self, texts: Sequence[str], first: int) -> None:
        """Take the next lines, which are numbered from `first`."""
        matchers, begun, convert = self._matchers, self._begun, self.form.convert
        for number, text in enumerate(map(convert, texts) if convert else texts, first):
            match = matchers[len(begun)](text)
            if not match and begun and any(fits(text) for fits in matchers):
                self.give_up()  # a line was lost
                match = matchers[0](text)
            if not match:
                if text and not text.isspace():
                    self._miss(number, text)
            elif self.other_header is not None:
                self.left_out[MOVED].append(number)
            elif len(matchers) == 1:
                self.rows.append(match.groups(""))
                self.lines.append(number)
            else:
                begun[number] = match
                if len(begun) == len(matchers):
                    self._end_reading()

    def give_up(self, reason: str = ODD) -> None:
        """Leave out the reading that has begun."""
        self.left_out[reason] += self._begun
        self._begun.clear()

    def renumber(self, shift: int) -> None:
        """Go on with the lines' numbers moved, and forget those that were left out."""
        self.lines = [number + shift for number in self.lines]
        self._begun = {number + shift: match for number, match in self._begun.items()}
        self._missed += shift
        self.left_out.clear()

    def take_back_if_cut(self) -> None:
        """Leave out the latest reading if its last value is shorter than those before it."""
        *ends, last = ["", *(row[-2] for row in self.rows[-20:])]
        latest = self.lines[-1:] > [self._missed] and not self._begun
        open_ended = self.form.shown.endswith("}") and last[-1:].isdecimal()
        if latest and open_ended and ends[2:] and len(last) < min(map(len, ends[1:])):
            self.rows.pop()
            self.left_out[CUT].append(self.lines.pop())

    def _end_reading(self) -> None:
        row: tuple[str, ...] = ()
        for match in self._begun.values():
            if not match.lastindex and match.re.groups > 1:
                return self.give_up("a reading with no numbers on one of its lines")
            row += match.groups("")
        self.rows.append(row)
        self.lines.append(next(iter(self._begun)))
        return self._begun.clear()

    def _miss(self, number: int, text: str) -> None:
        if self.form.header and text.strip().endswith(self.form.header.strip()):
            self.other_header = None
        elif is_other_header(text, self.form.header):
            self.other_header = number
        if text.strip() != self.form.header.strip():
            if RESTART.search(text) and not text.startswith(PARTIAL):
                self.take_back_if_cut()
            # After a restart, nothing else would show that like lines begin again.
            repeats = len({*self.form.patterns}) < len(self.form.patterns)
            if text.startswith(PARTIAL) or (repeats and RESTART.search(text)):
                self.give_up()
            self.left_out[_why_left_out(text)].append(number)
        self._missed = number


def _why_left_out(text: str) -> str:
    if text.startswith(PARTIAL):
        return "perhaps only part of a line"
    if len(text) > MAX_LINE:
        return f"longer than {MAX_LINE:,} characters"
    if UNREADABLE.search(text):
        return "unreadable characters"
    if COMMENT.match(text):
        return "a comment"
    return ODD if re.search(rf"\d|{NO_VALUE}", text) else "no numbers"


def why_no_value(text: str, field: Field) -> str:
    """What is wrong with a value that fits its pattern, but is no number that a board holds."""
    if field.kind == "hex":
        return f"{field.name} is hexadecimal, so print 0x before it"
    if word := re.search(NO_VALUE, text):
        return f"{word[0]} in place of a number"
    if field.units:
        return f"{field.name} comes in {' and '.join(field.units)}, which do not convert"
    return "a number is too large, or its comma could mark decimals or thousands"


def refusal(form: Format, left_out: Mapping[str, Sequence[str]], rows: int) -> str:
    """Why the `rows` that were read cannot be trusted, given the lines that were left out.

    Every number must be explained: as a column, or as part of a rare message or a cut line. So no
    other shape may come with most readings, and few lines may have a reading's keys.
    """
    if form.doubt or left_out.get(MOVED):
        return form.doubt or OTHER_HEADER
    odd = left_out.get(ODD, ())
    step, whole = len(odd) // _MOST_JUDGED + 1, re.compile("|".join(form.patterns))
    for text in odd[::step]:
        for code in islice(LETTERED.finditer(text), 20):
            if whole.fullmatch(f"{text[: code.start()]}0{text[code.end() :]}"):
                return hexadecimal_doubt(code[0])
    lines = [(number_keys(form.mask.cut(text)), text) for text in odd[::step]]
    counts = Counter(keys for keys, _ in lines if keys)
    found = [
        (keys, text)
        for keys, text in lines
        if step * counts[keys] > max(0.6 * rows, 4)
        or (not whole.fullmatch(text) and any(_alike(keys, own, text) for own in form.keys))
    ]
    if len(odd) > max(20, 2 * rows * len(form.patterns)):
        found = lines
    elif step * len(found) <= max(2, rows / 50):
        return ""
    examples = listing([repr(text.strip()[:60]) for text in dict(found).values()][:2])
    others = f"are unlike the other {rows:,}" if rows else "come in no steady order"
    return (
        f"{counted(step * len(found), 'line')} look like readings but {others}, such as "
        f"{examples}. Print each reading in the same way"
    )


def _alike(keys: tuple[str, ...], usual: tuple[str, ...], text: str) -> bool:
    """Whether a line has a reading's first key, or its others, or like it has none."""
    if not keys or not usual or (not keys[1:] and re.search(r"[a-z] \w+ ?[:=]", text)):
        return False  # `Average Temp: 21` is a message among `Temp: 22`
    named, own = ([key for key in it if re.search(r"[^\W\d]", key)] for it in (usual, keys))
    if usual[1:] and keys[1:] == usual[1:]:
        return True
    return named[0] in own if named else not own and len(keys) >= min(len(usual), 2)


def numbers_in(field: Field, texts: Sequence[str], decimal: str | None) -> list[float]:
    """With NaN for any that cannot be read for certain."""
    if field.kind in ("checksum", "hex"):
        return [nan if field.kind == "hex" else float(int(text, 16)) for text in texts]
    if not field.units:
        with suppress(ValueError):
            return list(map(float, texts))
    different = [own for own in {*texts} if decimal or "," not in own]  # 0x1F, 4.7k, 1,5 or 2 kg
    units = [f"1 {unit}".strip() for unit in field.units]
    parsed = parse_numbers(units + different, decimal or ".")
    clash = np.isnan(parsed[: len(units)]).any()
    values = {} if clash else dict(zip(different, parsed[len(units) :].tolist(), strict=True))
    return [values.get(text, nan) for text in texts]


def read_log(
    lines: Sequence[str],
    form: Format,
    stamps: np.ndarray | None,
    path: Path,
    progress: Callable[[float], None],
) -> Table:
    """`stamps` has the time at which each line came, if that is known."""
    table, left_out = _read(lines, form, path, progress)
    # A word or a unit that the sample did not have leaves its lines out, until it is learnt too.
    if left_out[ODD] and not form.convert and len(lines) > 100:
        wider = learn(
            lines, () if stamps is None else stamps.tolist(), [line - 1 for line in left_out[ODD]]
        )
        if wider and wider.patterns != form.patterns:
            again = _read(lines, wider, path, lambda fraction: None)
            if again[0].rows * len(wider.columns) > table.rows * len(form.columns):
                (table, left_out), form = again, wider
    if table.times is None and stamps is not None:
        table.times = stamps[table.lines - 1]
    table.shape = form.shown
    table.notes = [
        f"Left out {counted(len(numbers), 'line')} ({reason}): {line_ranges(sorted(numbers))}."
        for reason, numbers in sorted(left_out.items(), key=lambda item: item[1])
        if numbers
    ]
    texts = {why: [lines[line - 1] for line in own] for why, own in left_out.items()}
    problem = refusal(form, texts, table.rows)
    if problem or not table.rows:
        raise PerceptuiError(f"In {path}, {problem or 'no reading is whole'}. {table.account}")
    if form.guessed:
        table.notes.append(
            "Nothing shows which line starts a reading, so they are taken in the file's order: "
            f"{table.shape[:200]}. If it starts in mid-reading, delete its first lines."
        )
    return table


def _read(
    lines: Sequence[str], form: Format, path: Path, progress: Callable[[float], None]
) -> tuple[Table, defaultdict[str, list[int]]]:
    reader, chunks = LineReader(form), []
    for start in range(0, len(lines), _CHUNK):
        reader.read(lines[start : start + _CHUNK], start + 1)
        if reader.rows[20:] and start + _CHUNK < len(lines):
            chunks.append(_cells(form, reader.rows[:-20]))  # the latest may yet be taken back
            del reader.rows[:-20]
        progress(start / len(lines))
    if lines[-1]:
        reader.take_back_if_cut()
    reader.give_up()
    chunks.append(_cells(form, reader.rows))
    *cells, ticks = map(join_cells, zip(*(own for own, _ in chunks), strict=True))
    columns = {field.name: own for field, own in zip(form.columns, cells, strict=True)}
    table = Table.of_file(path, columns, np.array(reader.lines, np.int32))
    table.has_header = any(name not in (f"field{at}", "label") for at, name in enumerate(columns))
    table.is_log = True
    moments = moment_seconds(np.concatenate([written for _, written in chunks]))
    if not np.isnan(moments).all():
        table.times = past_midnight(moments)
        columns.setdefault(
            TIME_COLUMN, NumberCells((table.times - np.nanmin(table.times)).round(6))
        )
    if not ticks.blank.all():
        table.times = ticks.numbers / 1000
    elif form.clock:
        table.times = columns[form.clock[0]].numbers * form.clock[1]
    failed = np.zeros(table.rows, bool)
    for field, own in zip(form.columns, cells, strict=True):
        for row in (
            np.flatnonzero(np.isnan(own.numbers) & ~failed) if field.kind == "number" else ()
        ):
            line = table.lines[row] + field.line
            reader.left_out[why_no_value((form.convert or str)(lines[line - 1]), field)].append(
                line
            )
            failed[row] = True
    return table.take(np.flatnonzero(~failed)) if failed.any() else table, reader.left_out


def _cells(form: Format, rows: list[tuple[str, ...]]) -> tuple[list[Cells], np.ndarray]:
    """The columns and the clock in the comments; and the written times, as bytes."""
    texts = list(zip(*rows, strict=True)) or [()] * re.compile("".join(form.patterns)).groups
    decimal, cells = form.mask.decimal or ".", list[Cells]()
    for field in form.columns:
        own = texts[field.group]
        if field.kind in ("number", "checksum", "hex"):
            cells.append(NumberCells(np.array(numbers_in(field, own, decimal)), field.unit))
        else:
            words = [it or ABSENT for it in own] if field.kind == "remark" else own
            cells.append(TextCells.of(words, decimal))
            if not form.convert:  # a sketch that prints NA means a class
                cells[-1].missing = frozenset({""})
    ticks = [tick or "nan" for tick in texts[-1]] if any(texts[-1]) else np.full(len(rows), nan)
    written = list(map(" ".join, zip(*(texts[group] for group in form.moments), strict=True)))
    return [*cells, NumberCells(np.array(ticks, float))], np.array(written, "S")
