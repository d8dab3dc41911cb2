"""Reading and writing users' files: clear errors, and no half-written file."""

import math
import os
import re
import select
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from perceptui.core.errors import PerceptuiError

FORMAT_VERSION = 2  # of configs, models and runs
MAX_JSON_BYTES = 512 << 20
DEFAULT_WORKSPACE = Path("perceptui-runs")

_MODEL_START = re.compile(rb'\{"format_version":\d+,"columns":')
_SECONDS_FOR_A_WRITER = 2.0  # to open the other end of a named pipe


def user_path(name: str | Path) -> Path:
    """A path as a person gives it. `~` is their home folder, unless a file has that very name."""
    text = os.fspath(name)
    if "\0" in text:
        raise PerceptuiError(f"{text!r} cannot be a file's name: it has a NUL character in it.")
    # pathlib's expanduser takes ~data.csv for an unknown user, and raises.
    return Path(text if os.path.lexists(text) else os.path.expanduser(text))  # noqa: PTH111


def real_path(path: str | Path) -> Path:
    """Absolute, with links and `..` followed. Unlike `Path.resolve`, it takes a loop of links."""
    with explaining("find", Path(path)):  # the current folder may have been deleted
        return Path(os.path.realpath(path))


def as_text(name: str) -> str:
    """A file's name may hold any bytes. Those that are not UTF-8 are read as Windows-1252."""

    def decoded(stray: re.Match[str]) -> str:
        return bytes([ord(stray[0]) & 0xFF]).decode("cp1252", "replace")

    return name if name.isascii() else re.sub("[\ud800-\udfff]", decoded, name)


def encode_json(value: Any) -> bytes:
    """JSON of something that may mention files by name."""

    def legible(part: Any) -> Any:
        if isinstance(part, dict):
            return {legible(key): legible(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return list(map(legible, part))
        return as_text(part) if isinstance(part, str) else part

    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(legible(msgspec.to_builtins(value)))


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
    """The content of a file or a pipe, unless it is longer than `limit` bytes."""
    with explaining("read", path):
        status = path.stat()
        if _is_device(status):
            raise PerceptuiError(
                f"{path} is a device, not a file. Name a file; `perceptui capture` records a "
                "board's readings in one."
            )
        if status.st_size <= limit:
            with _open_pipe(path) if stat.S_ISFIFO(status.st_mode) else path.open("rb") as file:
                content = _read_up_to(file, status.st_size, limit)
            if content is not None:
                return content
    raise PerceptuiError(f"{path} is larger than the limit of {limit >> 20:,} MB.")


def _is_device(status: os.stat_result) -> bool:
    """Such a thing may never end. But rows may be typed or pasted on our own terminal."""
    if os.isatty(0) and os.path.samestat(status, os.fstat(0)):
        return False
    return stat.S_IFMT(status.st_mode) in (stat.S_IFCHR, stat.S_IFBLK, stat.S_IFSOCK)


def _open_pipe(path: Path) -> BinaryIO:
    """A plain `open` would wait for ever on a named pipe that no program writes to."""
    if os.name == "nt":
        return path.open("rb")
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    waiting.poll(_SECONDS_FOR_A_WRITER * 1000)
    os.set_blocking(descriptor, True)  # with no writer by now, it reads as empty
    return os.fdopen(descriptor, "rb")


def _read_up_to(file: BinaryIO, size: int, limit: int) -> bytes | None:
    """None past the limit. `size` is only a hint: a pipe states none, and a file may grow."""
    blocks, wanted = [], size + 1
    while True:
        blocks.append(file.read(wanted))
        if (limit := limit - len(blocks[-1])) < 0:
            return None
        if len(blocks[-1]) < wanted:
            return b"".join(blocks)
        wanted = 1 << 20


def decode_text(content: bytes, path: Path) -> str:
    """Text as Windows, a spreadsheet or an editor saved it."""
    if content.isascii() and b"\0" not in content:  # as most is; UTF-16 has NULs
        return content.decode()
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
def replacing(
    path: Path, before: Callable[[Path], object] = lambda draft: None
) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk.

    A link to the earlier file, and its permissions, stay as they were. `before` is given the whole
    draft just before the swap. This is for our own files; users' go through `outputs.Writer`.
    """
    with explaining("write", path):
        if is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        real = real_path(path)
        with suppress(FileExistsError):  # a file in the way: opening the draft says it better
            real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".{real.name[:50]}.{os.urandom(4).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # no earlier file, or a disk that has no permissions
                    draft.chmod(real.stat().st_mode & 0o777)
                yield file
                file.flush()
                os.fsync(file.fileno())
            before(draft)
            draft.replace(real)
        finally:
            with suppress(OSError):
                draft.unlink()


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout: it holds nothing to lose, and must stay in place."""
    return path.is_fifo() or path.is_char_device()


def write_atomic(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def is_model(path: Path) -> bool:
    """Whether a file is one of our models, by its content: `train --out` takes any name."""
    with explaining("read", path):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(_MODEL_START.match(file.read(64)))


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
