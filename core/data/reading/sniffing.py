"""What the first lines of a file show: its separator, its header and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from perceptui.core.data.cells import label_key
from perceptui.core.data.encoder import Column, LabelColumn
from perceptui.core.data.limits import MAX_COLUMNS
from perceptui.core.data.names import TARGET_WORDS, match_names, tidy
from perceptui.core.data.notation import NO_NUMBER, decimal_mark, is_moment, is_number
from perceptui.core.errors import PerceptuiError

SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", SPACES)  # the earlier one wins a tie
_JUDGED_CELLS = 40  # of each row, so that a wide file costs no more than a narrow one
RULE = re.compile(r"[-=_+:|*─━ ]{3,}")
# A word of a sketch's banner, which may happen to have a word for each column.
_GREETING = re.compile(
    r"(\.\.\.|!|^ready|^found|^start(ed|ing)|^initiali[sz]ed|^done|^complete|^connected|^v[\d.]+\.\d+)\.?$",
    re.I,
)
_TWO_NUMBERS = re.compile(r"\d[,;|\s]+[-+.]?\d")
OTHER_HEADER = (
    "a second header has other columns, or has them in another order. Keep what each header names "
    "in a file of its own"
)
_UNITS = re.compile(r"|[(\[].*[)\]]|[°º%].?|-|[mkcµu]?[mgsVAW]|h?Pa|Hz|lux|lx|ppm|counts?")


class Row(NamedTuple):
    line: int  # from 1
    end: int  # its last line: a quoted cell may span several
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class Layout(NamedTuple):
    """How a separated file is laid out, as judged from its first lines."""

    separator: str
    header: list[str] | None  # a name, perhaps blank, for every column
    width: int
    start: int  # the number of lines before the data
    skipped: list[int]  # the lines among those that hold something other than the header
    body: list[Row]  # the first rows of data

    def column(self, position: int) -> list[str]:
        return [row.cells[position] for row in self.body if position < len(row.cells)]


def find_layout(lines: Sequence[str], path: Path, header: bool | None = None) -> Layout:
    """`header` overrules our guess at whether the file has one."""
    splits = {separator: _split(lines, separator) for separator in _candidates(lines)}
    separator = max(splits, key=lambda separator: _fitness(splits[separator]))
    rows = splits[separator]
    if all(splits.values()) and (_fitness(rows) < 0.3 or _one_column_of_decimals(lines)):
        separator, rows = "\t", _split(lines, "\t")  # one column
    if not all(splits.values()) or not rows:
        raise PerceptuiError(f"{path} holds no rows. Choose a file with data in it.")
    width = _usual_width(rows)
    if (widest := max(len(row.cells) for row in rows)) > MAX_COLUMNS:
        raise PerceptuiError(f"{path} has {widest:,} columns; the limit is {MAX_COLUMNS:,}.")

    names, first = _find_header(rows, width, spaced=separator == SPACES)
    if header and names is None:
        names, first = rows[first], first + 1
    elif header is False and names is not None:
        first, names = rows.index(names), None
    body = rows[first:]
    skipped = [row.line for row in rows[:first] if row is not names]
    start = rows[first - 1].end if first else 0
    if names is None:
        return Layout(separator, None, width, start, skipped, body)
    start = body[0].line - 1 if body else start  # past any rule, or a row of `-` for units
    cells = _header_cells(names, body, width)
    return Layout(separator, cells, len(cells), start, skipped, body)


def expected_header(layout: Layout, columns: Sequence[Column]) -> bool | None:
    """Whether there is a header, where a model's names or labels show our guess to be wrong."""
    first = [cell for cell in layout.header or layout.body[0].cells if cell]
    if 2 * sum(map(bool, match_names([column.name for column in columns], first))) > len(columns):
        return None if layout.header else True
    labelled = [column for column in columns if isinstance(column, LabelColumn)]
    labels = {label_key(label) for column in labelled for label in column.labels}
    known = sum(label_key(cell) in labels for cell in first)
    return False if layout.header and 2 * known > len(first) else None


def is_other_header(line: str, header: str) -> bool:
    """Whether a line has some of a header's names, and is not that header, whole or cut."""
    mark = r"[,;|\t]" if re.search(r"[,;|\t]", header) else r"\s"
    if not header or not re.search(mark, line):
        return False
    new, old = (
        [name for cell in re.split(mark, text.casefold()) if (name := cell.strip(' "#\r'))]
        for text in (line, header)
    )
    one, other = sorted(map(",".join, (new, old)), key=len)
    cut = other.endswith(one) or ",".join(old).startswith(",".join(new))
    prose = mark == r"\s" and len(new) != len(old)
    return len({*new} & {*old}) >= max(2, len(old) / 2) and not cut and not prose


def find_decimal(layout: Layout, path: Path) -> str:
    """The file's decimal mark: the one that its cells show, else the one its separator implies."""
    marked = [
        (row.line, cell)
        for row in layout.body
        for cell in row.cells[: 10 * _JUDGED_CELLS]
        if "," in cell or "." in cell
    ]
    if mark := decimal_mark({cell for _, cell in marked[:2000]}):
        return mark
    doubtful = [(line, cell) for line, cell in marked if "," in cell and is_number(cell)]
    if layout.separator == ";":
        columns = map(layout.column, range(min(layout.width, _JUDGED_CELLS)))
        return "," if doubtful or any(map(_points_group, columns)) else "."
    if not doubtful or layout.separator == ",":
        return "."
    raise doubtful_comma(path, *doubtful[0])


def doubtful_comma(path: Path, line: int, number: str) -> PerceptuiError:
    return PerceptuiError(
        f"{path}, line {line}: the comma in '{number}' could mark decimals or thousands. "
        "Save the file with decimal points and no thousands separators."
    )


def _points_group(cells: Sequence[str]) -> bool:
    """Whether 12.500 stands beside 950: what keeps a decimal's last 0 would write 950.000."""
    plain = any(re.fullmatch(r"[1-9]\d\d", cell) for cell in cells)
    return plain and any(re.fullmatch(r"\d+\.\d\d0", cell) for cell in cells)


def _candidates(lines: Sequence[str]) -> list[str]:
    text = "".join(lines)
    text += " " * ("\t" in text)  # tabs may be there to line the columns up
    return [separator for separator in _SEPARATORS if separator in text] or [","]


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    """The rows that hold anything."""
    # The csv module refuses a cell of over 128 kB, as a wide line is under the wrong separator.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines)) + len(lines)))
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    for cells in reader:
        cells = list(map(str.strip, cells))
        if (text := "".join(cells)) and not RULE.fullmatch(text):
            rows.append(Row(line, reader.line_num, cells))
        line = reader.line_num + 1
    return rows


def _usual_width(rows: Sequence[Row]) -> int:
    # Titles and banners are at the top, so later rows count for more.
    widths: Counter[int] = Counter()
    for place, row in enumerate(rows):
        widths[len(row.cells)] += len(rows) + place
    return widths.most_common(1)[0][0]


def _fitness(rows: Sequence[Row]) -> float:
    """High where a separator gives rows of one width, and leaves no other one in the cells."""
    rows = rows[len(rows) // 3 :]
    if not (split := [row for row in rows if len(row.cells) > 1]):
        return 0
    width = _usual_width(split)
    even = sum(1 if len(row.cells) == width else 0.5 * (len(row.cells) > 1) for row in rows)
    cells = [cell for row in rows[-10:] for cell in row.cells[:_JUDGED_CELLS] if cell]
    stuck = [c for c in cells if _TWO_NUMBERS.search(c) and not is_number(c) and not is_moment(c)]
    # In `1,<tab>2` it is the comma that separates.
    stuck += [
        cell for row in rows[-10:] for cell in row.cells[:-1][:9] if cell.endswith((",", ";"))
    ]
    return even / len(rows) - 0.4 * len(stuck) / len(cells)


def _one_column_of_decimals(lines: Sequence[str]) -> bool:
    name, *values = (line.strip() for line in lines if line.strip())
    named = "," not in name and not is_number(name)
    return named and bool(values) and all(re.fullmatch(r"-?\d+(,\d+)?", value) for value in values)


def _find_header(rows: Sequence[Row], width: int, spaced: bool) -> tuple[Row | None, int]:
    """The row of names, if there is one, and the index of the first row of data."""
    later = [row for row in rows[len(rows) // 2 :][-20:] if len(row.cells) >= width] or rows[-1:]
    usual = sorted(row.filled for row in later)[len(later) // 2]
    full = [place for place, row in enumerate(rows) if 2 * row.filled > usual]
    positions = [*range(min(width, _JUDGED_CELLS)), *range(_JUDGED_CELLS, width)[-1:]]
    numeric = [position for position in positions if _holds_numbers(later, position)]

    first = next((place for place in full if _is_data(rows[place], numeric, width)), full[0])
    above = [rows[place] for place in full if place < first]
    above = [row for row in above if _may_name(row, width, spaced) and not _fits(row, numeric)]
    row, below = rows[first], rows[first + 1 :]
    if _numbers_as_names(row, below):
        return row, first + 1
    if above:
        # Of several, names beat a row of units, a title over some columns, and a spoilt data row.
        names = above[0]
        if above[1:]:
            names = max(
                reversed(above),
                key=lambda row: (not _all_units(row), len({*_unique(row, rows[first:])})),
            )
        return names, _after_heading(rows, names, first, numeric)
    # In a table of labels, only the names never come again.
    if not numeric and 3 * len(_unique(row, below)) > 2 * min(row.filled, _JUDGED_CELLS):
        return row, first + 1
    # With no header, a first row that is mostly blank is still data.
    while first and len(rows[first - 1].cells) == width and _fits(rows[first - 1], numeric):
        first -= 1
    return None, first


def _may_name(row: Row, width: int, spaced: bool) -> bool:
    """Whether a line has the shape of a header, and not of a banner."""
    if all(re.search(r"[:=] ?\d", cell) for cell in row.cells):
        return False  # settings, as a board prints them when it starts
    words = " ".join(row.cells).split()
    greets = any(map(_GREETING.search, words))
    if spaced or width == 1:
        names = len(row.cells) - (row.cells[0] == "#")
        sentence = names < width and (line := " ".join(words)) == line.capitalize() != line.lower()
        return max(width - 1, 1) <= names <= width and not greets and not sentence
    return len(row.cells) >= (width if greets else max(width - 2, 2))


def _after_heading(rows: Sequence[Row], names: Row, first: int, numeric: Sequence[int]) -> int:
    """Where the data starts: just below the names, or below their units."""
    below = rows.index(names) + 1
    if below == first:
        return below
    # Units never come again in their columns, as the labels of a spoilt row of data do.
    row = rows[below]
    units = _all_units(row) or (
        len(_unique(row, rows[first:])) == row.filled and not _fits(row, numeric)
    )
    return below + units


def _holds_numbers(rows: Sequence[Row], position: int) -> bool:
    cells = [cell for row in rows for cell in row.cells[position : position + 1]]
    known = [cell for cell in cells if cell not in NO_NUMBER]
    return 2 * sum(map(is_number, known)) > len(known)


def _is_data(row: Row, numeric: Sequence[int], width: int) -> bool:
    if not numeric:
        return len(row.cells) >= width
    cells = [row.cells[position] for position in numeric if position < len(row.cells)]
    numbers = sum(map(is_number, cells))
    return numbers > sum(cell not in NO_NUMBER for cell in cells) - numbers and (
        len(row.cells) >= width or numbers == len(cells)
    )


def _fits(row: Row, numeric: Sequence[int]) -> bool:
    """Whether a row has numbers, or signs for missing ones, wherever numbers go."""
    cells = [cell for position in numeric for cell in row.cells[position : position + 1]]
    return bool(cells) and all(cell in NO_NUMBER or is_number(cell) for cell in cells)


def _all_units(row: Row) -> bool:
    return all(_UNITS.fullmatch(cell) for cell in row.cells)


def _unique(row: Row, below: Sequence[Row]) -> list[str]:
    """The row's cells that do not come again in their columns, a repeated header aside."""
    others = [other.cells for other in below if other.cells != row.cells]
    judged = [*enumerate(row.cells)]
    return [
        cell
        for at, cell in judged[:_JUDGED_CELLS] + judged[_JUDGED_CELLS:][-1:]
        if cell and cell not in [other[at] for other in others if at < len(other)]
    ]


def _numbers_as_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of numbers is a header: wavelengths, years, or the 0, 1, 2 of pandas."""

    def rises(cells: list[str]) -> bool:
        numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
        return len(numbers) >= max(len(cells) - 2, 3) and numbers == sorted(set(numbers))

    if any(cell.casefold() in TARGET_WORDS for cell in _unique(row, below)):
        return True
    if not rises(row.cells) or any(rises(other.cells) for other in below):
        return False
    names = [cell for cell in row.cells if cell]
    if names == [str(n) for n in range(len(names))]:
        return len(names) > 5 or any("." in cell for other in below for cell in other.cells)
    return len(below) >= 10 and len(names) >= 5 and all(len(name) >= 3 for name in names)


def _header_cells(names: Row, body: Sequence[Row], width: int) -> list[str]:
    cells = [tidy(cell) for cell in names.cells]
    if cells[0] == "#" and len(cells) == width + 1:
        del cells[0]
    cells[0] = cells[0].removeprefix("# ")
    if len(cells) == width - 1:
        # R writes no name above its row names; other programs leave the last column bare.
        firsts = [row.cells[0] for row in body]
        counts = firsts == [str(n + 1) for n in range(len(firsts))]
        named = len(set(firsts)) == len(firsts) and not any(map(is_number, firsts))
        if (counts or named) and all(row.cells[-1] for row in body):
            cells.insert(0, "")
    return cells + [""] * (width - len(cells))
