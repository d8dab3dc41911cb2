"""The files that were opened lately, kept in the workspace."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes, real_path, user_path, write_atomic
from perceptui.core.model.examples import example_reference

_FILE = "recent.json"
_KEPT = 8
_LARGEST_FILE = 4 << 20


def recent(workspace: Path) -> list[list[str]]:
    """The newest first. Each entry is the sources that were opened together and still exist."""
    try:
        content = read_bytes(workspace / _FILE, _LARGEST_FILE)
        entries = msgspec.json.decode(content, type=list[list[str]])
        return [entry for entry in entries if entry and all(Path(at).exists() for at in entry)]
    except (PerceptuiError, OSError, ValueError):
        return []


def remember(workspace: Path, sources: Sequence[str]) -> None:
    """The examples are always on offer, so they are left out. A failure is not worth a message."""
    paths = [real_path(user_path(source)) for source in sources]
    if paths and all(path.exists() and not example_reference(path) for path in paths):
        entry = list(map(str, paths))
        entries = [entry, *(other for other in recent(workspace) if other != entry)]
        with suppress(PerceptuiError, UnicodeError):
            write_atomic(workspace / _FILE, msgspec.json.encode(entries[:_KEPT]))
