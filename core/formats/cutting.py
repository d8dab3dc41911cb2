"""Cuts one take out of a file that holds several, and leaves the rest as it was written."""

import codecs
import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np

from perceptui.core.data.limits import MAX_BYTES
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import decode_text, read_bytes

_GZIP, _SPREADSHEETS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE = re.compile(r"[^\r\n]*(?:\r?\r?\n|\r)|[^\r\n]+")  # as `plain_text` counts them


class CannotCut(PerceptuiError):
    """The message is a reason, which completes "It cannot be deleted, since ..."."""


def file_on_disk(path: Path) -> Path:
    """The file itself, or the zip that holds it."""
    found = next((it for it in (path, *path.parents) if it.exists()), path)
    if not found.is_file():
        raise PerceptuiError(f"{path} is not a file on this disk, so it cannot be deleted.")
    return found


def without_take(table: Table, take: int) -> bytes | None:
    """What the take's `file_on_disk` must hold once it is gone; None if the file goes too."""
    origin = table.origins[take]
    file = file_on_disk(origin.file)
    if file == origin.file:
        return _cut(read_bytes(file, MAX_BYTES), table, take) if origin.take else None
    rewritten = io.BytesIO()
    try:
        with zipfile.ZipFile(file) as old, zipfile.ZipFile(rewritten, "w") as new:
            new.comment = old.comment
            for member in old.infolist():
                if file / member.filename.replace("\\", "/").lstrip("/") != origin.file:
                    new.writestr(member, old.read(member))
                elif origin.take:
                    new.writestr(member, _cut(old.read(member), table, take))
    except (OSError, zipfile.BadZipFile, RuntimeError) as error:
        raise CannotCut(f"{file.name} cannot be packed again") from error
    return rewritten.getvalue()


def _cut(content: bytes, table: Table, take: int) -> bytes:
    origin = table.origins[take]
    if content.startswith(_GZIP):
        return gzip.compress(_cut(gzip.decompress(content), table, take), mtime=0)
    if content.startswith(_SPREADSHEETS):
        raise CannotCut(f"{origin.file.name} is a spreadsheet, which perceptui does not write")
    if origin.unit != "line":
        return _without_recording(content, origin.file, origin.take)
    # Latin-1 gives every byte back as it was, whatever the text really is.
    codec = _WIDE.get(content[:2], "latin-1")
    text = content.decode(codec, "surrogatepass")
    mark = re.match("\ufeff|\xef\xbb\xbf|", text)
    assert mark
    lines = _LINE.findall(text, mark.end())
    first, end = _lines_of(table, take)
    kept = [mark[0], *lines[: first - 1], *lines[end - 1 :]]
    return "".join(kept).encode(codec, "surrogatepass")


def _lines_of(table: Table, take: int) -> tuple[int, int]:
    """From its first line to past its last, with the gap before it; or after it, for the first."""
    start, stop = np.searchsorted(table.recordings, [take, take + 1])
    lines = table.lines
    if table.origins[take].take == 1:
        return int(lines[start]), int(lines[stop])
    steps = np.diff(lines[start - 1 : stop])
    span = int(steps.min())  # the lines that one reading takes
    return int(lines[start - 1]) + span, int(lines[stop - 1]) + span


def _without_recording(content: bytes, path: Path, place: int) -> bytes:
    """Of CreateAI's actions. Like its reader, this counts only recordings that have samples."""
    text = decode_text(content, path)
    try:
        document = json.loads(text)
        actions = document["data"] if isinstance(document, dict) else document
        recordings, index = [
            (action["recordings"], index)
            for action in actions
            for index, recording in enumerate(action["recordings"])
            if recording["data"]["x"]
        ][place - 1]
    except (ValueError, LookupError, TypeError) as error:
        raise CannotCut(f"{path.name} is not plain JSON") from error
    del recordings[index]
    return json.dumps(document, indent=2 if "\n" in text.strip() else None).encode()
