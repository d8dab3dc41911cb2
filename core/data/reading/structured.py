"""Recognises a structured file by its content, and hands it to the reader of its format."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from perceptui.core.data.limits import MAX_DOCUMENT_BYTES
from perceptui.core.data.reading import createai, edge_impulse
from perceptui.core.data.reading.budget import Budget
from perceptui.core.data.reading.definitions import is_definition
from perceptui.core.data.reading.json_tables import read_records
from perceptui.core.data.reading.records import TooLarge, decode_json, without_collection
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError

# A comment may come first, or the fence that was around it where it was copied from.
_DOCUMENT = re.compile(
    rb'((?:\s|(?://|#|```)[^\n]*+|/\*(?s:.*?)\*/)*+)(?:\{\s*+["}]|\[\s*+[\[\]{])'
)
# A line that is whole by itself, and then another: JSON lines, or a log.
_LINE_BY_LINE = re.compile(rb"\s*+(?:\{[^\n]*\}|\[[^\n]*\])[ \t,]*+\n\s*+\S")
_NEXT_OBJECT = re.compile(rb"\n\}\s*+(?=\{)")
_ARFF = re.compile(rb"(?:\s|%[^\n]*+)*+@(?:relation|attribute)\s", re.IGNORECASE)
_MARKUP = re.compile(rb"\s*+<(?:[?!]|html|table)")


class NotData(PerceptuiError):
    """A model or a config, which in a folder of data is passed over."""


@without_collection()
def read_document(content: bytes, path: Path, budget: Budget) -> Table | None:
    """The table in a file that is one JSON document. None for a file to be read line by line."""
    if _ARFF.match(content):
        raise PerceptuiError(
            f"{path} is in Weka's ARFF format, which perceptui does not read. Save it as CSV: "
            f"in Weka's Explorer, open it, press Save, and choose CSV."
        )
    if _MARKUP.match(content):
        raise PerceptuiError(f"{path} holds XML or HTML. Save the table as CSV, xlsx or JSON.")
    if not (start := _DOCUMENT.match(content)):
        return None
    if start[1].strip():
        content = b"\n" * start[1].count(b"\n") + content[start.end(1) :].rstrip().rstrip(b"`")
    if _LINE_BY_LINE.match(content):
        return None
    if is_definition(content):
        raise NotData(f"{path} is a model or a config, not data. Choose a file with data in it.")
    require_document_size(content)
    try:
        document = _decode(content)
    except msgspec.DecodeError as error:
        if _has_a_record_on_each_line(content):
            return None  # as when a logger was stopped before it closed its array
        raise _invalid(content, path, str(error)) from error
    readers: list[tuple[Callable[[Any], bool], Callable[[Any, Path, Budget], Table]]] = [
        (edge_impulse.is_sample, edge_impulse.read_sample),
        (createai.is_createai, createai.read_createai),
    ]
    read = next((read for fits, read in readers if fits(document)), read_records)
    return read(document, path, budget)


def require_plain_text(content: bytes, path: Path) -> None:
    """Broken JSON must not be read as a log, which would find numbers in it and lose the rest."""
    if path.suffix.lower() == ".json" and not content.lstrip().startswith((b"[", b"{")):
        raise PerceptuiError(f"{path} is not valid JSON, which starts with [ or {{. Correct it.")


def require_document_size(content: bytes) -> None:
    if len(content) > MAX_DOCUMENT_BYTES:
        raise TooLarge(
            f"is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MB for one document. "
            "Save it as CSV or JSON lines."
        )


def _decode(content: bytes) -> Any:
    if content.startswith(b"{") and _NEXT_OBJECT.search(content):
        # Indented objects, one after another, as jq and serializeJsonPretty print them.
        content = b"[" + _NEXT_OBJECT.sub(lambda gap: gap[0] + b",", content) + b"]"
    return decode_json(content)


def _has_a_record_on_each_line(content: bytes) -> bool:
    lines = [line.strip(b" \t,") for line in content[:8192].split(b"\n") if line.strip()]
    return 2 * sum(line.startswith(b"{") and line.endswith(b"}") for line in lines) > len(lines)


def _invalid(content: bytes, path: Path, cause: str) -> PerceptuiError:
    if not (at := re.search(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", cause)):
        cause = "it is cut short" if "truncated" in cause else cause
        return PerceptuiError(f"{path} is not valid JSON: {cause}. Save or export it again.")
    line = content.count(b"\n", 0, int(at[2])) + 1
    return PerceptuiError(f"{path}, line {line}: this is not valid JSON ({at[1]}). Correct it.")
