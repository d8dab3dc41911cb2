"""Reading and writing users' files: clear errors, and no half-written file."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from perceptui.core.errors import PerceptuiError

FORMAT_VERSION = 2  # of configs, models and runs
MAX_JSON_BYTES = 512 << 20


@contextmanager
def explaining(action: str, path: Path) -> Iterator[None]:
    """Turn an operating-system error into a message such as "Cannot read x: no such file"."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        raise PerceptuiError(f"Cannot {action} {path}: {cause[:1].lower()}{cause[1:]}.") from error


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unless it is longer than `limit` bytes."""
    with explaining("read", path):
        if path.stat().st_size > limit:
            raise PerceptuiError(f"{path} is larger than the limit of {limit >> 20:,} MB.")
        return path.read_bytes()


def decode_text(content: bytes, path: Path) -> str:
    """Text as Windows, a spreadsheet or an editor saved it."""
    from charset_normalizer import from_bytes

    # The first that fits, not the likeliest: a guess would garble short UTF-8 files.
    order = ["utf_8", "utf_16", "cp1252", "latin_1"]
    matches = from_bytes(content, cp_isolation=order, threshold=math.inf, enable_fallback=False)
    match = min(matches, key=lambda match: order.index(match.encoding), default=None)
    if match is None:
        raise PerceptuiError(f"{path} is not text. Save it as UTF-8.")
    return str(match)


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file."""
    text = decode_text(read_bytes(path, MAX_JSON_BYTES), path)
    if not text.strip():
        raise PerceptuiError(f"{path} is empty.")
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:

        def line(byte: re.Match[str]) -> str:
            return "line " + str(text.encode().count(b"\n", 0, int(byte[1])) + 1)

        cause = re.sub(r"byte (\d+)", line, str(error))
        raise PerceptuiError(
            f"{path} is damaged, or is not a model or a config: {cause}."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk.

    A link to the earlier file, and its permissions, stay as they were.
    """
    with explaining("write", path):
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        real = Path(os.path.realpath(path))
        with suppress(FileExistsError):  # a file in the way: opening the draft says it better
            real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".{real.name}.{os.urandom(4).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # no earlier file, or a disk that has no permissions
                    draft.chmod(real.stat().st_mode & 0o777)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            with suppress(OSError):
                draft.unlink()


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout: it holds nothing to lose, and must stay in place."""
    return path.is_fifo() or path.is_char_device()


def write_atomic(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def refuse_overwrite(path: Path, force: bool) -> None:
    if path.is_dir():
        raise PerceptuiError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not force and not _is_stream(path):
        raise PerceptuiError(f"{path} already exists. Choose another name, or add --force.")


def refuse_own_input(path: Path, inputs: Iterable[str | Path | None]) -> None:
    """No option lets a result take the place of a file that it is made from."""
    if path.exists() and any(Path(it).exists() and path.samefile(it) for it in inputs if it):
        raise PerceptuiError(f"{path} is read by this command. Write to another file.")


def unused_path(path: Path) -> Path:
    """`path` itself if it is free, else `name-2.ext`, `name-3.ext` and so on."""
    candidate, number = path, 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def spreadsheet_safe(cell: str) -> str:
    """A CSV cell that a spreadsheet shows as text and never runs as a formula."""
    if len(cell) < 2 or cell[0] not in "=+-@\t\r":
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell


def require_version(found: object, path: Path) -> None:
    """Refuse a file in a format that this release does not know."""
    if not isinstance(found, int) or found < 1:
        raise PerceptuiError(f"{path} is damaged: its format_version is {found!r}.")
    if found > FORMAT_VERSION:
        raise PerceptuiError(
            f"{path} comes from a newer perceptui (format {found}; this one reads "
            f"{FORMAT_VERSION}). Upgrade perceptui to open it."
        )
