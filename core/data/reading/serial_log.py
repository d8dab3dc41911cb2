"""Lines to readings, by their format. A saved log, a capture and the live monitor share this."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells, join_cells
from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.fields import Field
from perceptui.core.data.reading.line_format import Format, learn
from perceptui.core.data.reading.remarks import ABSENT
from perceptui.core.data.reading.shapes import COMMENT, MAX_LINE, NO_VALUE, UNREADABLE
from perceptui.core.data.reading.sniffing import doubtful_comma
from perceptui.core.data.reading.statements import RESTART
from perceptui.core.data.table import Table, line_ranges
from perceptui.core.data.times import TIME_COLUMN, moment_seconds, past_midnight
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing

ODD = "cut short, or unlike the other lines"
CUT = "cut by a restart"
PARTIAL = "\x02"  # in front of a line from a port, whose start or end may be missing
_CHUNK = 20_000  # lines between two reports of progress
_KEY = re.compile(r"\b[^\W\d]\w*\s*[:=]")
_NO_DIGITS = str.maketrans("", "", "0123456789-")


class LineReader:
    """Matches lines against a format, and gathers each reading's cells as they were printed."""

    def __init__(self, form: Format) -> None:
        self.rows: list[tuple[str, ...]] = []  # the caller may clear these
        self.lines: list[int] = []  # where each row starts
        self.left_out: defaultdict[str, list[int]] = defaultdict(list)  # lines, by reason
        self.form = form
        self._matchers = [re.compile(pattern).fullmatch for pattern in form.patterns]
        self._begun: list[int] = []  # the lines of a reading that is not yet whole
        self._cells: tuple[str, ...] = ()
        self._missed = -1  # the last line that was left out

    def read(self, texts: Sequence[str], first: int) -> None:
        """Take the next lines, which are numbered from `first`."""
        matchers, begun, turns = self._matchers, self._begun, len(self._matchers)
        rows, lines, convert = self.rows, self.lines, self.form.convert
        for number, text in enumerate(map(convert, texts) if convert else texts, first):
            match = matchers[len(begun)](text)
            if not match and begun and any(fits(text) for fits in matchers):
                self.give_up()  # a line was lost
                match = matchers[0](text)
            if not match:
                if text and not text.isspace():
                    self._miss(number, text)
            elif turns == 1:
                rows.append(match.groups())
                lines.append(number)
            else:
                begun.append(number)
                self._cells += match.groups()
                if len(begun) == turns:
                    rows.append(self._cells)
                    lines.append(begun[0])
                    begun.clear()
                    self._cells = ()

    def give_up(self) -> None:
        """Leave out the reading that has begun."""
        self.left_out[ODD] += self._begun
        self._begun.clear()
        self._cells = ()

    def renumber(self, shift: int) -> None:
        """Go on with the lines' numbers moved, and forget those that were left out."""
        for numbers in (self.lines, self._begun):
            numbers[:] = [number + shift for number in numbers]
        self._missed += shift
        self.left_out.clear()

    def take_back_if_cut(self) -> None:
        """Leave out the latest reading if its last value is shorter than those before it."""
        ends = [row[-2] for row in self.rows[-20:] if len(row) > 1]
        open_ended = self.form.shown.endswith("}") and not self._begun
        if open_ended and self.lines[-1:] > [self._missed] and len(ends) > 2 and all(ends):
            last = ends.pop()
            if len(last) < min(map(len, ends)) and not last[-1:].isalpha():
                self.rows.pop()
                self.left_out[CUT].append(self.lines.pop())

    def _miss(self, number: int, text: str) -> None:
        if text.strip() != self.form.header.strip():
            if text.startswith(PARTIAL) or text.strip() in self.form.stand_ins:
                self.give_up()
            elif RESTART.search(text):
                self.take_back_if_cut()
                if self.form.patterns[:1] == self.form.patterns[1:2]:
                    self.give_up()  # nothing else would show that these lines start again
            self.left_out[why_left_out(text)].append(number)
        self._missed = number


def why_left_out(text: str) -> str:
    if text.startswith(PARTIAL):
        return "perhaps only part of a line"
    if len(text) > MAX_LINE:
        return f"longer than {MAX_LINE:,} characters"
    if UNREADABLE.search(text):
        return "unreadable characters"
    if re.match(COMMENT, text):
        return "a comment"
    return ODD if re.search(rf"\d|{NO_VALUE}", text) else "no numbers"


def unread_readings(form: Format, texts: Sequence[str], rows: int) -> str:
    """What is wrong, if several of the `texts` that were left out beside `rows` are readings too.

    A few may have been cut or garbled. More come from a print statement that the format lacks.
    """
    lookalike, patterns = re.compile(form.lookalike), list(map(re.compile, form.patterns))
    texts = [text for text in texts if not any(own.fullmatch(text) for own in patterns)]
    keys = [key[0] if (key := _KEY.search(text[:200])) else "" for text in texts]
    # A key that comes with most readings is part of it, though its lines fit no one pattern.
    regular = {key for key, count in Counter(keys).items() if key and count > max(0.6 * rows, 10)}
    found = [t for t, key in zip(texts, keys, strict=True) if key in regular or lookalike.match(t)]
    if len(found) <= max(2, rows / 50):
        return ""
    examples = list({kind_of(text): repr(text.strip()[:60]) for text in found[:1000]}.values())
    return (
        f"{counted(len(found), 'line')} look like readings but are unlike the other {rows:,}, "
        f"such as {listing(examples[:2])}. Print each reading in the same way"
    )


def why_no_value(text: str) -> str:
    """What is wrong with a cell that fits its pattern, but is no number that a board holds."""
    word = re.search(NO_VALUE, text)
    return f"{word[0]} in place of a number" if word else "a number is too large"


def kind_of(text: str) -> str:
    """The same for most lines from one print statement, and quick to find."""
    return text[:200].translate(_NO_DIGITS)


def sample_rows(lines: Sequence[str]) -> list[int]:
    """Enough lines to learn from: the first, and stretches further on. Fewer if they are long."""
    length = sum(map(len, lines[len(lines) // 2 :][:20])) // 20 + 1
    run = min(max(8000 // length, 4), 80)
    starts = [0, run, *(len(lines) * part // 3 - run for part in (1, 2, 3))]
    return sorted(
        {row for start in starts for row in range(max(start, 0), min(start + run, len(lines)))}
    )


def learn_all(
    lines: Sequence[str], times: Sequence[float] | np.ndarray, missed: Sequence[int] = ()
) -> Format | None:
    """The format of a sample, to which are added some of each kind of line that was `missed`."""
    kinds = defaultdict(list)
    for row in missed[:: len(missed) // 200_000 + 1]:
        kinds[kind_of(lines[row])].append(row)
    common = sorted(kinds.values(), key=len, reverse=True)[:100]
    around = (range(max(row - 4, 0), min(row + 5, len(lines))) for own in common for row in own[:3])
    rows = sorted({*sample_rows(lines), *chain(*around if len(lines[-1]) < 1000 else ())})
    return learn([lines[row] for row in rows], [float(times[row]) for row in rows if len(times)])


def read_log(
    lines: Sequence[str],
    form: Format,
    stamps: np.ndarray | None,
    path: Path,
    progress: Callable[[float], None],
) -> Table:
    """`stamps` has the time at which each line came, if that is known."""
    reader, table = _read(lines, form, path, progress)
    # A word or a unit that the sample did not have leaves its lines out, until it is learnt too.
    missed = [line - 1 for line in reader.left_out[ODD]]
    if missed and not form.convert and len(lines) > len(sample_rows(lines)):
        wider = learn_all(lines, () if stamps is None else stamps, missed)
        if wider and wider.patterns != form.patterns:
            again = _read(lines, wider, path, lambda fraction: None)
            if again[1].rows * len(wider.columns) > table.rows * len(form.columns):
                (reader, table), form = again, wider
    if table.times is None and stamps is not None:
        table.times = stamps[table.lines - 1]
    table.shape = " / ".join(form.shown.split("\n"))
    table.notes = [
        f"Left out {counted(len(numbers), 'line')} ({reason}): {line_ranges(sorted(numbers))}."
        for reason, numbers in sorted(reader.left_out.items(), key=lambda item: item[1])
        if numbers
    ]
    left_out = sorted(reader.left_out[ODD])
    odd = sorted(line for line in left_out if table.rows and line > table.lines[0])
    if not table.rows or len(odd) > max(10, table.rows * len(form.patterns)):
        common = Counter(repr(lines[line - 1].strip()[:30]) for line in odd[:1000]).most_common(2)
        raise PerceptuiError(
            f"{path} has {counted(table.rows, 'whole reading')} in {counted(len(lines), 'line')}"
            + f", and others such as {listing([text for text, _ in common])}" * bool(odd)
            + f". Print each reading in the same way, or delete the other lines. {table.account}"
        )
    if problem := unread_readings(form, [lines[line - 1] for line in left_out], table.rows):
        raise PerceptuiError(f"In {path}, {problem}, or delete those lines. {table.account}")
    if form.guessed:
        table.notes.append(
            "Nothing shows which line starts a reading, so they are taken in the file's order: "
            f"{table.shape[:200]}. If it starts in mid-reading, delete its first lines."
        )
    return table


def _read(
    lines: Sequence[str], form: Format, path: Path, progress: Callable[[float], None]
) -> tuple[LineReader, Table]:
    reader = LineReader(form)
    chunks = [_cells(form, reader, rows, lines, path) for rows in _chunks(reader, lines, progress)]
    *cells, ticks = map(join_cells, zip(*(own for own, _ in chunks), strict=True))
    moments = moment_seconds(np.concatenate([written for _, written in chunks]))
    columns = {field.name: own for field, own in zip(form.columns, cells, strict=True)}
    table = Table.of_file(path, columns, np.array(reader.lines, np.int32))
    table.has_header = any(
        field.name != f"field{at}" for at, field in enumerate(form.columns) if field.name != "label"
    )
    table.is_log = True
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
        if field.kind in ("number", "hex"):
            for row in np.flatnonzero(np.isnan(own.numbers) & ~failed):
                line = table.lines[row] + field.line
                reader.left_out[why_no_value((form.convert or str)(lines[line - 1]))].append(line)
                failed[row] = True
    return reader, table.take(np.flatnonzero(~failed)) if failed.any() else table


def _chunks(
    reader: LineReader, lines: Sequence[str], progress: Callable[[float], None]
) -> Iterator[list[tuple[str, ...]]]:
    """The rows a few at a time, since a million as text would take a gigabyte."""
    for start in range(0, len(lines), _CHUNK):
        reader.read(lines[start : start + _CHUNK], start + 1)
        yield reader.rows[:-20]  # the latest may yet be taken back
        del reader.rows[:-20]
        progress(start / len(lines))
    if lines[-1]:
        reader.take_back_if_cut()
    reader.give_up()
    yield reader.rows


def _cells(
    form: Format, reader: LineReader, rows: list[tuple[str, ...]], lines: Sequence[str], path: Path
) -> tuple[list[Cells], np.ndarray]:
    """The columns and the clock in the comments; and the written times, as bytes."""
    texts = list(zip(*rows, strict=True)) or [()] * sum(re.compile(p).groups for p in form.patterns)
    if form.decimal is None:
        for line, row in zip(reader.lines, rows, strict=False):
            for cell in (cell for cell in row if "," in (cell or "")):
                raise doubtful_comma(path, line, cell)
    cells = [_column(field, texts[field.group], form.decimal or ".") for field in form.columns]
    written = [texts[group] for group in form.moments] or [()]
    moments = np.array(
        list(map(" ".join, zip(*written, strict=True))) if written[1:] else written[0], "S"
    )
    ticks = np.array(
        [tick or "nan" for tick in texts[-1]] if any(texts[-1]) else np.full(len(rows), np.nan),
        float,
    )
    return [*cells, NumberCells(ticks)], moments


def _column(field: Field, texts: Sequence[str], decimal: str) -> Cells:
    if field.optional:
        return TextCells.of([text or ABSENT for text in texts], decimal)
    if field.kind in ("word", "quantity"):
        return TextCells.of(texts, decimal)
    return NumberCells(numbers_in(field, texts, decimal), field.unit)


def numbers_in(field: Field, texts: Sequence[str], decimal: str) -> np.ndarray:
    if field.kind == "hex":
        texts = [f"0x{text}" for text in texts]
    try:
        return np.array(list(map(float, texts)))
    except ValueError:  # 0x1F, 4.7k or 1,5: each different text is parsed once
        different = list(set(texts))
        values = dict(zip(different, parse_numbers(different, decimal).tolist(), strict=True))
        return np.array([values[text] for text in texts])
