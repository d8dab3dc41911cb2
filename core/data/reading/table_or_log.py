"""Whether some lines are a table, to be cut into cells, or a log, to be read by its format."""

import re
from collections.abc import Sequence

from perceptui.core.data.notation import NO_NUMBER, is_moment, is_number
from perceptui.core.data.reading.line_format import Format
from perceptui.core.data.reading.serial_log import CUT, ODD, RESTART, LineReader
from perceptui.core.data.reading.sniffing import SPACES, Layout

_JUDGED_CELLS = 40


def is_plainly_table(layout: Layout) -> bool:
    """Whether there is no need to learn a format."""
    if layout.header and any(row.end > row.line for row in layout.body):
        return True  # no sketch prints a quoted cell with a line break in it
    rows = [row.cells for row in layout.body]
    if not rows or layout.skipped or any(len(cells) != layout.width for cells in rows):
        return not rows and not layout.skipped
    if layout.width == 1 and layout.body[-1].line - layout.body[0].line >= len(rows):
        return False  # blank lines may group the numbers
    firsts, lasts = layout.column(0), layout.column(layout.width - 1)
    if is_number(lasts[0]) and re.search(r"(?!nan)[^\W\d_]{3}|\d[A-F]", " ".join(lasts)):
        return False  # a remark, a restart or hexadecimal
    if _has_own_header(layout):
        return firsts[0] != "DATA" and not _is_wrapped(firsts[:9])
    # With no header, cells must be bare numbers, or else labels that a mark sets apart.
    bare = r"[-+]?[\d.]+(e[-+]?\d+)?" + r"|[^\d(:=]*" * (layout.separator not in (SPACES, "\t"))
    cells = {cell for own in rows for cell in own[:_JUDGED_CELLS]}
    return (
        all(re.fullmatch(bare, cell) or is_moment(cell) for cell in cells)
        and not firsts[0].isalpha()
    )


def is_log(form: Format, lines: Sequence[str], layout: Layout) -> bool:
    """Whether a format reads a file's first lines better than cutting them by `layout` does."""
    reader = LineReader(form)
    reader.read(lines, 1)
    fitting = len(reader.lines) * len(form.patterns)
    missed = {n: lines[n - 1] for why, own in reader.left_out.items() if why != CUT for n in own}
    if fitting < 1 + bool(missed) or (fitting <= 10 and 4 * fitting <= len(missed)):
        # If neither reads them, it is a log's refusal that shows why.
        even = sum(len(row.cells) == layout.width for row in layout.body)
        return not layout.header and 2 * even + 10 < len(layout.body)
    if form.doubt and not _has_own_header(layout):
        return True  # to be refused
    rows = [row.cells for row in layout.body if row.line not in missed] or [[]]
    wrapped = [_is_wrapped(cells) for cells in zip(*rows, strict=False)] or [True]
    miscut = any(wrapped) or any(len(cells) != layout.width for cells in rows)
    # A table may have blank cells and odd words, which no format allows.
    gaps = sum(_is_row(row.cells, rows[-1]) for row in layout.body if row.line in missed)
    aligned = layout.header and [*missed] == [1] and not re.search(r"\d", lines[0])
    aligned = aligned and not any(wrapped) and not (miscut and form.patterns[1:])
    headed = (_has_own_header(layout) or aligned) and layout.start < reader.lines[0]
    amid = [text for line, text in missed.items() if line > reader.lines[0] and text[0] != "#"]
    cells = sum(bool(cell) and not is_moment(cell) for cell in rows[-1])
    if form.plain:  # the table's reader knows more of tables, but nothing of a sketch's messages
        misled = bool(form.header) != bool(layout.header)
        chatter = reader.left_out[ODD] or (amid and layout.separator == SPACES) or layout.width == 1
        upset = form.doubt or misled or any(map(RESTART.search, amid)) or (chatter and not headed)
        return ((miscut or cells != len(form.columns)) and not headed) or (not gaps and bool(upset))
    if headed and not form.header and (aligned or len(rows[-1]) <= layout.width):
        return wrapped[0] and (form.keyed or wrapped[-1])
    untabular = form.header or form.patterns[1:] or layout.separator in (SPACES, "\t")
    untabular = untabular or (amid and not gaps) or cells < len(form.columns)
    untabular = untabular or any(
        field.kind in ("hex", "checksum", "remark") for field in form.columns
    )
    return form.keyed or (4 * gaps <= fitting and bool(untabular or miscut))


def _has_own_header(layout: Layout) -> bool:
    """Whether it has names with a mark between them, and not a banner or a reading."""
    names = [name for name in layout.header or () if name]
    marked = layout.separator != SPACES and bool(names[1:])
    return marked and not any(
        re.search(r"^\W*\d+[ .:]|^[(\[{]+-?\d+$|[:=]\W*\d", name) for name in names
    )


def _is_row(cells: list[str], usual: list[str]) -> bool:
    """Whether a line has as many cells as the usual one, and mostly values where that has."""
    pairs = zip(cells, usual, strict=False)
    values = [cell in NO_NUMBER or _is_value(cell) for cell, own in pairs if _is_value(own)]
    alike = len(cells) == len(usual) and 2 * sum(values) >= len(values) > 0
    # Such as `Retry 3 of 5`, or `Gain: 4`.
    message = alike and not values[0] and (not all(values[1:]) or cells[0].endswith((":", "=")))
    return alike and not message and (all(values) or not RESTART.search(cells[-1]))


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_moment(cell)


def _is_wrapped(cells: Sequence[str]) -> bool:
    """Whether most hold a number in a frame, as `(149` and `R 149` do and `10-19` does not."""
    mixed = [cell for cell in cells[:40] if re.search(r"\d|[;>\]}]$", cell) and not _is_value(cell)]
    # T23.5 is a measurement, and P017 an id.
    measured = (
        len({*mixed}) > 10 and mixed != sorted(mixed) and re.fullmatch(r"\D+[\d.]+", mixed[0])
    )
    framed = [cell for cell in mixed if measured or re.search(r"[^\w.-]", cell)]
    return 2 * len(framed) > len(cells[:40])
