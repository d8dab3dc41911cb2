"""Turns any data file into plain text: UTF-8, with lines that end in a line feed."""

import io
import re
from functools import reduce
from pathlib import Path

from perceptui.core.data.limits import MAX_BYTES, MAX_SHEET_CELLS
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import decode_text

_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BEST_RATIO = 1032  # that deflate can reach
_CONTROL = bytes([*range(9), *range(14, 27), *range(28, 32)])


def plain_text(content: bytes, path: Path, notes: list[str]) -> bytes:
    """The file's content, whatever it is packed in. Choices made are added to `notes`."""
    if content.startswith(_GZIP):
        content = _gunzip(content, path)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        content = _sheet_as_csv(content, path, notes)
    else:
        content = decode_text(content, path).encode()
    # pandas would end a cell at a NUL, and DOS programs end a file with Ctrl-Z.
    content = content.replace(b"\0", b"").removesuffix(b"\x1a")
    head = content[:4096]
    if len(head.translate(None, _CONTROL)) < 0.95 * len(head) - 16:
        raise PerceptuiError(f"{path} is not a table. Open a CSV, TSV or xlsx file, or a log.")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    if b"\r" in content:  # alone, or doubled by a program that added its own
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def too_large(path: Path) -> PerceptuiError:
    return PerceptuiError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 20} MB.")


def _gunzip(content: bytes, path: Path) -> bytes:
    import gzip
    import zlib

    # The last four bytes state the size, unless the file is cut short or made of several.
    if min(int.from_bytes(content[-4:], "little"), _BEST_RATIO * len(content)) > MAX_BYTES:
        raise too_large(path)
    try:
        with gzip.open(io.BytesIO(content)) as file:
            unpacked = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise PerceptuiError(f"{path} is a damaged gzip file. Fetch it again.") from error
    if len(unpacked) > MAX_BYTES:
        raise too_large(path)
    return unpacked


def _check_extent(sheet: bytes, path: Path) -> None:
    """calamine lays a sheet out whole, so one stray cell far away would exhaust the memory."""
    last_row = sheet.rfind(b"<row ", 0, max(sheet.rfind(b"<v>"), sheet.rfind(b"<is>"), 0))
    rows = re.search(rb' r="([0-9]{1,9})"', sheet[last_row : last_row + 200])
    far = set(re.findall(rb'<c r="([A-Z]{2,3})[^>]*[^/]>', sheet))
    numbered = (reduce(lambda n, letter: 26 * n + letter - 64, letters, 0) for letters in far)
    columns = max(numbered, default=1)
    if rows and int(rows[1]) * columns > MAX_SHEET_CELLS:
        raise PerceptuiError(
            f"A sheet of {path} spans more than the limit of {MAX_SHEET_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save it as CSV."
        )


def _sheet_as_csv(content: bytes, path: Path, notes: list[str]) -> bytes:
    """The workbook's largest visible sheet, with its rows on lines of the same numbers."""
    import csv
    import zipfile
    import zlib

    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise too_large(path)
                for name in archive.namelist():
                    if name.startswith("xl/worksheets/"):
                        _check_extent(archive.read(name), path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        merges = b"opendocument" not in content[:100]  # calamine cannot list an ODS file's
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=merges)
            for name in shown or book.sheet_names
        ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise PerceptuiError(
            f"{path} is not a spreadsheet that we can read ({error}). Save it as xlsx or CSV."
        ) from error
    if not sheets:
        return b""
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if sum(other.height > 0 for other in sheets) > 1:
        notes.append(f"Read '{sheet.name}', the largest of the sheets.")
    # A spreadsheet holds 4 as 4.0, which as a label or a name would be another text.
    rows = [
        [int(cell) if type(cell) is float and cell % 1 == 0 else cell for cell in row]
        for row in sheet.to_python()
    ]
    top, left = sheet.start or (0, 0)
    # A label that is merged down over several rows belongs to each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    text = io.StringIO()
    text.write("\n" * top)
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
