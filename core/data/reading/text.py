"""Lines of text to a table, by the reader that suits them: a separated file's or a log's."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto
from pathlib import Path

import numpy as np

from perceptui.core.data.encoder import Column
from perceptui.core.data.notation import NO_NUMBER, is_moment, is_number
from perceptui.core.data.reading.aligned import aligned_as_tabs
from perceptui.core.data.reading.budget import Budget
from perceptui.core.data.reading.line_format import Format
from perceptui.core.data.reading.serial_log import LineReader, learn_all, read_log
from perceptui.core.data.reading.sniffing import RULE, SPACES, Layout, expected_header, find_layout
from perceptui.core.data.reading.stamps import split_stamps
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
    content, stamps = split_stamps(content)
    sample = _first_lines(content)
    layout = find_layout(sample, path, header)
    if header is None and (header := expected_header(layout, expected)) is not None:
        layout = find_layout(sample, path, header)
    if not _is_clean(layout) and (form := _log_format(content, layout, stamps, path)):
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
    return table


def _is_clean(layout: Layout) -> bool:
    """Whether this is plainly a table, so that there is no format to learn."""
    rows = [row.cells for row in layout.body]
    if layout.skipped or any(len(cells) != layout.width for cells in rows) or not rows:
        return not rows and not layout.skipped
    if layout.header and any(row.end > row.line for row in layout.body):
        return True  # no sketch prints a quoted cell with a line break in it
    spaced = layout.separator in (SPACES, "\t")
    judged = 1 if layout.header and not spaced and is_number(rows[-1][-1]) else 40
    cells = (cell for cells in rows[:2] + rows[-2:] for cell in cells[:judged])
    words = [cell for cell in cells if not is_number(cell) and not is_moment(cell)]
    odd = r"." if spaced and not layout.header else r"[\d:=]"
    return not rows[0][0].isupper() and not any(re.search(odd, word) for word in words)


def _log_format(
    content: bytes, layout: Layout, stamps: np.ndarray | None, path: Path
) -> Format | None:
    """The format of these lines, if it reads them better than cutting them by `layout` does."""
    lines = content[: 10 * _SAMPLE_BYTES].decode(errors="ignore").split("\n")[:2000]
    if not (form := learn_all(lines, () if stamps is None else stamps)):
        return None
    reader = LineReader(form)
    reader.read(lines, 1)
    missed = sorted(line for own in reader.left_out.values() for line in own)
    fitting = len(reader.rows) * len(form.patterns)
    if fitting < 1 + bool(missed) or (fitting <= 10 and 4 * fitting <= len(missed)):
        return None
    # How the lines that fit would be cut, with no chatter to mislead us.
    cut = find_layout([lines[line - 1] for line in reader.lines[:40]], path, header=False)
    mark = None if cut.separator == SPACES else cut.separator
    others = [_Other.of(lines[line - 1], mark, cut) for line in missed]
    rows = others.count(_Other.ROW)
    alike = (layout.separator, layout.width) == (cut.separator, cut.width)
    alike = alike or bool(mark == layout.separator and layout.header and layout.width > cut.width)
    headed = alike and layout.header and layout.width > 1 and layout.start < reader.lines[0]
    kinds = Counter(field.kind for field in form.columns)
    if kinds["hex"] and rows < fitting and (not headed or kinds["hex"] == kinds.total()):
        return form
    if form.plain:
        # The table's reader knows more of tables. But it may take chatter for a row or a header.
        between = [kind for line, kind in zip(missed, others, strict=True) if line > layout.start]
        misled = _Other.MISLEADING in between or not (alike or form.header)
        misled = misled or bool(form.header) != bool(layout.header)
        return form if misled and not rows else None
    columns = [cut.column(at) for at in (*range(min(cut.width, 40)), cut.width - 1)]
    wrapped = list(map(_is_wrapped, columns))
    if headed and mark and not form.header and any(is_number(cells[-1]) for cells in columns):
        return form if wrapped[0] and (form.keyed or wrapped[-1]) else None
    if not form.keyed and (
        4 * rows > fitting or (headed and layout.start == 1 and not wrapped[0] and not form.header)
    ):
        return None
    widths = {len(line.split(mark)) for line in form.shown.split("\n")}
    whole_lines = form.keyed or mark in (None, "\t") or len(widths) > 1 or form.header
    return form if whole_lines or any(wrapped) else None


class _Other(Enum):
    """What a line is that does not fit a format."""

    ROW = auto()  # of a table, with a gap or a word where a number should be
    MISLEADING = auto()  # chatter that a table's reader would keep
    CHATTER = auto()

    @classmethod
    def of(cls, line: str, mark: str | None, cut: Layout) -> "_Other":
        cells = [cell.strip() for cell in line.split(mark)]
        if '"' in line and len(cells) >= cut.width:
            return cls.ROW
        if cut.width == 1 and RULE.fullmatch(line):
            return cls.CHATTER
        if len(cells) != cut.width or line.startswith("# "):
            return cls.CHATTER
        pairs = list(zip(cells, cut.body[-1].cells, strict=False))
        numbers = [
            cell in NO_NUMBER or is_number(cell) for cell, usual in pairs if is_number(usual)
        ]
        if 2 * sum(numbers) > len(numbers) - bool(mark) and any(numbers):
            return cls.ROW
        return cls.MISLEADING if any(numbers) or cut.width == 1 else cls.CHATTER


def _is_wrapped(cells: Sequence[str]) -> bool:
    """Whether cells hold numbers in a frame, as `(149` and `R 149` do and `10-19` does not."""
    frames = Counter(re.sub(r"0x\w+|[-+]?\d[\d.]*(e[-+]\d+)?", "0", cell) for cell in cells if cell)
    if not frames or is_number(cell := cells[len(cells) // 2]) or is_moment(cell):
        return False
    frame, count = frames.most_common(1)[0]
    measured = len(set(cells)) > 10 and list(cells) != sorted(set(cells)) and frame.count("0") == 1
    return (
        "0" in frame and 2 * count > len(cells) and bool(measured or re.search(r"[^\w.-]", frame))
    )


def _first_lines(content: bytes) -> list[str]:
    """Enough lines to judge a file by: fewer where they are long."""
    lines: list[str] = []
    start = blank = len(content) - len(content.lstrip(b"\n"))
    while start < len(content) and len(lines) < (_SAMPLE_LINES if start < _SAMPLE_BYTES else 12):
        end = content.find(b"\n", start) % (len(content) + 1)
        lines.append(content[start : min(end, start + (1 << 20))].decode(errors="replace"))
        start = end + 1
    return [""] * blank + lines
