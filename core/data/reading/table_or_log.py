"""Whether some lines are a table, to be cut into cells, or a log, to be read by its format."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from perceptui.core.data.notation import NO_NUMBER, is_moment, is_number
from perceptui.core.data.reading.line_format import Format
from perceptui.core.data.reading.serial_log import CUT, ODD, LineReader
from perceptui.core.data.reading.sniffing import RULE, SPACES, Layout, find_layout
from perceptui.core.data.reading.statements import RESTART

_SETTING = re.compile(r"[a-z]: ?\d")  # a message such as `heap: 120` upsets aligned columns


def is_plainly_table(layout: Layout) -> bool:
    """Whether there is no need to learn a format."""
    rows = [row.cells for row in layout.body]
    if layout.skipped or any(len(cells) != layout.width for cells in rows) or not rows:
        return not rows and not layout.skipped
    if layout.header and any(row.end > row.line for row in layout.body):
        return True  # no sketch prints a quoted cell with a line break in it
    if layout.width == 1:
        unbroken = layout.body[-1].line - layout.body[0].line < len(rows)
        return unbroken and all(is_number(cells[0]) and cells[0][0] != "(" for cells in rows)
    if is_number(rows[-1][-1]) and RESTART.search(" ".join(cells[-1] for cells in rows)):
        return False
    if is_number(rows[0][-1]) and 0 < sum(" " in cells[-1].strip() for cells in rows) < len(rows):
        return False  # some rows end in a remark
    spaced = layout.separator in (SPACES, "\t")
    judged = 1 if layout.header and not spaced and is_number(rows[-1][-1]) else 40
    ends = (cell for cells in rows[:2] + rows[-2:] for cell in cells[:judged])
    cells = chain(ends, (row[0] for row in rows if spaced))
    words = [cell for cell in cells if not is_number(cell) and not is_moment(cell)]
    odd = r"." if spaced and not layout.header else r"[\d:=]"
    return not rows[0][0].isupper() and not any(re.search(odd, word) for word in words)


class Trial:
    """A format, tried on the first lines of a file."""

    def __init__(self, form: Format, lines: Sequence[str]) -> None:
        self.form, self._lines, self._reader = form, lines, LineReader(form)
        self._reader.read(lines, 1)
        self._starts = self._reader.lines
        left_out = (own for reason, own in self._reader.left_out.items() if reason != CUT)
        self._missed = {line: lines[line - 1] for own in left_out for line in own}

    def is_flawless(self) -> bool:
        """Whether every line with a number fits, from the first reading on."""
        odd = self._reader.left_out[ODD]
        return len(self._starts) > len(odd) and max(odd, default=0) < self._starts[0]

    def beats(self, layout: Layout, path: Path) -> bool:
        """Whether it reads the lines better than cutting them by `layout` does."""
        form, starts, missed = self.form, self._starts, self._missed
        fitting = len(starts) * len(form.patterns)
        if fitting < 1 + bool(missed) or (fitting <= 10 and 4 * fitting <= len(missed)):
            return False
        if form.patterns[1:] and re.fullmatch(form.patterns[-1], ""):
            return True  # a reading of several lines that ends in a blank one
        kept = (row.cells for row in layout.body if len(row.cells) <= layout.width)
        if not missed.keys().isdisjoint(row.line for row in layout.body) and not any(
            re.search(r"\d", cell) for cells in kept for cell in cells
        ):
            return True  # the table would be made of the chatter
        # How the lines that fit would be cut, with no chatter to mislead us.
        cut = find_layout([self._lines[line - 1] for line in starts[:40]], path, header=False)
        mark = None if cut.separator == SPACES or cut.width == 1 else cut.separator
        shares = {line: _likeness(text, mark, cut) for line, text in missed.items()}
        rows = sum(share > 0.5 or (share == 0.5 and bool(mark)) for share in shares.values())
        wider = bool(mark and layout.header) and layout.width > cut.width
        alike = layout.separator == cut.separator and (layout.width == cut.width or wider)
        alike = alike or layout.width == cut.width == 1
        headed = alike and layout.header and layout.width > 1 and layout.start < starts[0]
        kinds = Counter(field.kind for field in form.columns)
        if kinds["hex"] and rows < fitting and (not headed or kinds["hex"] == kinds.total()):
            return True
        remarked = any(field.optional for field in form.columns)
        if remarked and not rows and (not layout.header or layout.width < len(form.columns)):
            return True  # a table has no column for the remark
        if form.plain:
            # The table's reader knows more of tables. But it may take chatter for a header or a
            # row, and it knows nothing of restarts.
            below = (share for line, share in shares.items() if line > layout.start)
            amid = (text for line, text in missed.items() if starts[0] < line < starts[-1])
            return not rows and (
                bool(form.header) != bool(layout.header)
                or not alike
                or (not headed and len({len(row.cells) for row in cut.body}) > 1)
                or (not headed and any(share or cut.width == 1 for share in below))
                or (
                    not mark
                    and not kinds["word"]
                    and any(_SETTING.search(t) for t in missed.values())
                )
                or (not kinds["word"] and any(RESTART.search(t) and t[0] != "#" for t in amid))
            )
        columns = [cut.column(at) for at in (*range(min(cut.width, 40)), cut.width - 1)]
        wrapped = list(map(_is_wrapped, columns))
        names = (layout.header or [])[1:]
        credible = all(not name[:1].isdecimal() or name.isalnum() for name in names) and (
            mark or all(names)
        )
        own_header = headed and credible and not form.header
        if own_header and mark and any(is_number(cells[-1]) for cells in columns):
            return wrapped[0] and (form.keyed or wrapped[-1])
        if form.keyed:
            return True
        if 4 * rows > fitting or (own_header and layout.start == 1 and not wrapped[0]):
            return False
        buried = any(re.search(r"\s\W*\d+\.\d+\s", cell) for cell in cut.body[-1].cells)
        uneven = len({len(line.split(mark)) for line in form.shown.split("\n")}) > 1
        return mark in (None, "\t") or uneven or bool(form.header) or any(wrapped) or buried


def _likeness(line: str, mark: str | None, cut: Layout) -> float:
    """From 0 for chatter that no table has room for, to 1 for a row with a gap in it."""
    cells = [cell.strip() for cell in line.split(mark)]
    if '"' in line and len(cells) >= cut.width:
        return 1
    if len(cells) != cut.width or line.startswith("# ") or RULE.fullmatch(line):
        return 0
    pairs = zip(cells, cut.body[-1].cells, strict=False)
    numbers = [
        cell in NO_NUMBER or is_number(cell) or is_moment(cell)
        for cell, usual in pairs
        if is_number(usual) or is_moment(usual)
    ]
    if not all(numbers) and (RESTART.search(cells[-1]) or (numbers[1:] and not any(numbers))):
        return 0.1  # chatter that happens to have as many cells as a row
    return sum(numbers) / max(len(numbers), 1)


def _is_wrapped(cells: Sequence[str]) -> bool:
    """Whether cells hold numbers in a frame, as `(149` and `R 149` do and `10-19` does not."""
    frames = Counter(re.sub(r"0x\w+|[-+]?\d[\d.]*(e[-+]\d+)?", "0", cell) for cell in cells if cell)
    if not frames or is_number(cell := cells[len(cells) // 2]) or is_moment(cell):
        return False
    frame, count = frames.most_common(1)[0]
    # T23.5 is a measurement, and P017 an id.
    measured = len(set(cells)) > 10 and list(cells) != sorted(set(cells)) and frame.count("0") == 1
    framed = "0" in frame and 2 * count > len(cells)
    return framed and bool(measured or re.search(r"[^\w.-]", frame))
