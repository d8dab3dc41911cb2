"""Lines of text to a table, by the reader that suits them: a separated file's or a log's."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from perceptui.core.data.encoder import Column
from perceptui.core.data.reading.aligned import aligned_as_tabs
from perceptui.core.data.reading.budget import Budget
from perceptui.core.data.reading.json_format import record_format
from perceptui.core.data.reading.line_format import Format, learn
from perceptui.core.data.reading.serial_log import ODD, LineReader, read_log
from perceptui.core.data.reading.sniffing import SPACES, expected_header, find_layout
from perceptui.core.data.reading.stamps import split_stamps
from perceptui.core.data.reading.table_or_log import is_log, is_plainly_table
from perceptui.core.data.table import Table
from perceptui.core.data.times import find_times

_SAMPLE_LINES, _SAMPLE_BYTES = 120, 40_000
_FEWEST_PEERS = 15  # lines to compare a first or a last line with


def read_text(
    content: bytes,
    path: Path,
    header: bool | None,
    expected: Sequence[Column],
    budget: Budget,
    progress: Callable[[float], None],
    formats: list[Format],
) -> Table:
    """`content` is plain text, and not empty. Its cells are charged to `budget`.

    `formats` has that of the file before, if it was a log, and is given this one's.
    """
    content, stamps = split_stamps(content)
    content, notes = (content, []) if expected else _without_cut_ends(content)
    first = content[: 10 * _SAMPLE_BYTES].decode(errors="ignore").split("\n")[:2000]
    # The logs in a folder are mostly of one format, and learning it takes longer than reading one.
    form = next((own for own in formats if _fits(own, first)), None)
    if not form:
        sample = _first_lines(content)
        layout = find_layout(sample, path, header)
        if header is None and (header := expected_header(layout, expected)) is not None:
            layout = find_layout(sample, path, header)
        if not is_plainly_table(layout):
            form = record_format(first[:200]) or learn(
                first, () if stamps is None else stamps[: len(first)].tolist()
            )
        if form and not is_log(form, first, layout):
            form = None
        formats[:] = [form] if form and (form.keyed or not (form.header or form.plain)) else []
    if form:
        budget.spend(path, cells=content.count(b"\n") * len(form.columns) // len(form.patterns))
        table = read_log(content.decode().split("\n"), form, stamps, path, progress)
    else:
        from perceptui.core.data.reading.delimited import read_delimited

        budget.spend(path, cells=content.count(b"\n") * layout.width)
        if layout.separator == SPACES and (tabbed := aligned_as_tabs(content, sample)):
            content, layout = tabbed, find_layout(_first_lines(tabbed), path, header)
        table = read_delimited(content, layout, path, progress, verbatim=bool(expected))
        table.is_log = stamps is not None
        table.times = find_times(table.columns, table.is_log)
        if table.times is None and stamps is not None:
            table.times = stamps[table.lines - 1]
    table.notes += notes
    return table


def _fits(form: Format, lines: Sequence[str]) -> bool:
    """Whether every line with a number fits, from the first reading on."""
    reader = LineReader(form)
    reader.read(lines, 1)
    unnamed = any(field.name == f"field{at}" for at, field in enumerate(form.columns))
    # Here any other line could name the columns, or show where a reading starts.
    if form.guessed or (unnamed and not form.keyed):
        span, filled = len(form.patterns), len(lines) - (not lines[-1])
        return bool(reader.lines[1:]) and reader.lines == [*range(1, filled - span + 2, span)]
    odd = reader.left_out[ODD]
    return len(reader.lines) > len(odd) and max(odd, default=0) < reader.lines[0]


def _without_cut_ends(content: bytes) -> tuple[bytes, list[str]]:
    """The text less a first line that lost its start and a last that lost its end, and notes."""
    notes = []
    if _is_cut(content[:_SAMPLE_BYTES].split(b"\n", 200)[:-1], rb"-?(\d+\.?\d*)[,;|\s].*"):
        content = content[content.index(b"\n") :]
        notes.append("Left out 1 line (its start seems to be cut off): line 1.")
    if _is_cut(content[-_SAMPLE_BYTES:].rsplit(b"\n", 200)[:0:-1], rb".*[^\w.](\d+\.?\d*)"):
        content = content[: content.rindex(b"\n") + 1]
        number = content.count(b"\n") + 1
        notes.append(f"Left out 1 line (cut short, with no line end): line {number}.")
    return content, notes


def _is_cut(lines: list[bytes], pattern: bytes) -> bool:
    """Whether a value is shorter in the first line than in all the others, and far from them."""
    fits = re.compile(pattern).fullmatch
    if len(lines) < _FEWEST_PEERS or not (first := fits(lines[0])):
        return False
    own, *others = (match[1] for match in map(fits, lines) if match)
    if len(others) < _FEWEST_PEERS or len(own) >= min(map(len, others)):
        return False
    if first.end(1) == len(lines[0]):
        return True  # with no line end, that is enough
    values = list(map(float, others))  # a clock or a signal that starts from 0 is short too
    return min(values) - float(own) > (max(values) - min(values)) / 2


def _first_lines(content: bytes) -> list[str]:
    """Enough lines to judge a file by: fewer where they are long."""
    lines: list[str] = []
    start = blank = len(content) - len(content.lstrip(b"\n"))
    while start < len(content) and len(lines) < (_SAMPLE_LINES if start < _SAMPLE_BYTES else 12):
        end = content.find(b"\n", start) % (len(content) + 1)
        lines.append(content[start : min(end, start + (1 << 20))].decode(errors="replace"))
        start = end + 1
    return [""] * blank + lines
