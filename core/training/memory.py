"""What a workspace remembers from one start to the next: the port, the sketch and the run."""

import os
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
from msgspec.structs import replace

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import encode_json, read_bytes, real_path, write_atomic

_FILE = "memory.json"
_LARGEST_FILE = 1 << 20
_updating = Lock()


class Memory(msgspec.Struct, frozen=True, omit_defaults=True):
    """Times are in seconds since 1970."""

    port: str | None = None
    baud: int | None = None
    sketches: dict[str, str] = {}  # by the data's name: the folder, relative to the workspace
    run: int | None = None  # the one that was last brought back or put on a board
    chosen: float = 0.0  # when; a run that is trained after that takes its place
    declined: float = 0.0  # when the user asked not to be offered the last work
    deployed: tuple[tuple[str, str], ...] = ()  # a port and a model's hash, the newest first


def stored_path(path: Path, workspace: Path) -> str:
    """Relative to the workspace, so that the two can be moved together."""
    with suppress(ValueError):  # another Windows drive
        return Path(os.path.relpath(real_path(path), real_path(workspace))).as_posix()
    return str(real_path(path))


def recall(workspace: Path) -> Memory:
    """Nothing here is precious, so a damaged file counts as an empty one."""
    try:
        return msgspec.json.decode(read_bytes(workspace / _FILE, _LARGEST_FILE), type=Memory)
    except (PerceptuiError, ValueError, RecursionError):
        return Memory()


def remember(workspace: Path, **changes: Any) -> None:
    """Change some fields. A workspace that cannot be written is not worth a message."""
    with _updating, suppress(PerceptuiError):
        before = recall(workspace)
        if (after := replace(before, **changes)) != before:
            write_atomic(workspace / _FILE, encode_json(after))
