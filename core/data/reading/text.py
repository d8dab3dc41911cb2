"""Lines of text to a table, by the reader that suits them: a separated file's or a log's."""

from collections.abc import Callable, Sequence
from pathlib import Path

from perceptui.core.data.encoder import Column
from perceptui.core.data.reading.aligned import aligned_as_tabs
from perceptui.core.data.reading.budget import Budget
from perceptui.core.data.reading.doubts import require_one_kind, with_signs_joined, without_cut_ends
from perceptui.core.data.reading.json_format import record_format
from perceptui.core.data.reading.line_format import Format
from perceptui.core.data.reading.serial_log import learn_all, read_log
from perceptui.core.data.reading.sniffing import SPACES, expected_header, find_layout
from perceptui.core.data.reading.stamps import split_stamps
from perceptui.core.data.reading.table_or_log import Trial, is_plainly_table
from perceptui.core.data.table import Table
from perceptui.core.data.times import find_times

_SAMPLE_LINES, _SAMPLE_BYTES = 120, 40_000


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
    content = with_signs_joined(content) if b"- " in content[:_SAMPLE_BYTES] else content
    content, notes = (content, []) if expected else without_cut_ends(content)
    first = content[: 10 * _SAMPLE_BYTES].decode(errors="ignore").split("\n")[:2000]
    # The logs in a folder are mostly of one format, and learning it takes longer than reading one.
    form = next((own for own in formats if Trial(own, first).is_flawless()), None)
    if not form:
        sample = _first_lines(content)
        layout = find_layout(sample, path, header)
        if header is None and (header := expected_header(layout, expected)) is not None:
            layout = find_layout(sample, path, header)
        if not is_plainly_table(layout):
            form = record_format(first[:200]) or learn_all(first, () if stamps is None else stamps)
        if form and not Trial(form, first).beats(layout, path):
            form = None
        formats[:] = [form] if form and form.keyed and not form.header else []
    if form:
        budget.spend(path, cells=content.count(b"\n") * len(form.columns) // len(form.patterns))
        table = read_log(content.decode().split("\n"), form, stamps, path, progress)
    else:
        from perceptui.core.data.reading.delimited import read_delimited

        budget.spend(path, cells=content.count(b"\n") * layout.width)
        if layout.separator == SPACES and (tabbed := aligned_as_tabs(content, sample)):
            content, layout = tabbed, find_layout(_first_lines(tabbed), path, header)
        table = read_delimited(content, layout, path, progress, verbatim=bool(expected))
        if not expected and header is None:
            require_one_kind(table, path)
        table.is_log = stamps is not None
        table.times = find_times(table.columns, table.is_log)
        if table.times is None and stamps is not None:
            table.times = stamps[table.lines - 1]
    table.notes += notes
    return table


def _first_lines(content: bytes) -> list[str]:
    """Enough lines to judge a file by: fewer where they are long."""
    lines: list[str] = []
    start = blank = len(content) - len(content.lstrip(b"\n"))
    while start < len(content) and len(lines) < (_SAMPLE_LINES if start < _SAMPLE_BYTES else 12):
        end = content.find(b"\n", start) % (len(content) + 1)
        lines.append(content[start : min(end, start + (1 << 20))].decode(errors="replace"))
        start = end + 1
    return [""] * blank + lines
