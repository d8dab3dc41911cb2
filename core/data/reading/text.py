"""Lines of text to a table, by the reader that suits them: a separated file's or a log's."""

from collections.abc import Callable, Sequence
from pathlib import Path

from perceptui.core.data.encoder import Column
from perceptui.core.data.reading.aligned import aligned_as_tabs
from perceptui.core.data.reading.budget import Budget
from perceptui.core.data.reading.serial_log import has_keys, is_decorated, read_log
from perceptui.core.data.reading.sniffing import SPACES, expected_header, find_layout
from perceptui.core.data.reading.unpacking import without_timestamps
from perceptui.core.data.reading.verbatim import remember_spelling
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
) -> Table:
    """`content` is plain text, and not empty. Its cells are charged to `budget`."""
    unstamped = without_timestamps(content)
    content = unstamped or content
    sample = _first_lines(content)
    layout = None if has_keys(sample) else find_layout(sample, path, header)
    if layout and header is None and (header := expected_header(layout, expected)) is not None:
        layout = find_layout(sample, path, header)
    budget.spend(path, cells=content.count(b"\n") * (layout.width if layout else 1))
    if layout is None or is_decorated(layout):
        table = read_log(content, path, progress)
    else:
        from perceptui.core.data.reading.delimited import read_delimited

        if layout.separator == SPACES and (tabbed := aligned_as_tabs(content, sample)):
            content, layout = tabbed, find_layout(_first_lines(tabbed), path, header)
        table = read_delimited(content, layout, path, progress, verbatim=bool(expected))
        table.is_log = unstamped is not None
    table.times = find_times(table.columns, table.is_log)
    if expected:  # rows for a model, which `predict` gives back as they were written
        remember_spelling(table, content)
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
