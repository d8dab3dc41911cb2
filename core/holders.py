"""This user's running workbenches: what each one holds, and asking one to hand it over.

Each workbench keeps a note in a folder that only its user can enter, and a lock beside it. The
system frees a lock however its process ends, so a note whose lock is free is out of date. To take
over, we leave a request beside the note, and that workbench saves and closes by itself. No process
is ever signalled by its id, which by then could be another program's.
"""

import os
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, real_path, write_atomic

if TYPE_CHECKING:
    from filelock import BaseFileLock

SECONDS_TO_HAND_OVER = 30.0


class Holdings(msgspec.Struct, frozen=True):
    """What a workbench has that another cannot have as well."""

    workspace: bytes  # since a folder's name need not be UTF-8
    run: int | None = None
    port: str | None = None
    draft: str | None = None  # the name of its file
    project: bool = False


class Holder(msgspec.Struct, frozen=True):
    name: str  # of its files; random, and never used again
    process: int  # only to show
    started: float
    holds: Holdings

    def __str__(self) -> str:
        since = time.strftime("%H:%M on %d %b", time.localtime(self.started))
        return f"another perceptui of yours (process {self.process}, started at {since})"

    @property
    def workspace(self) -> Path:
        return real_path(os.fsdecode(self.holds.workspace))


class Presence:
    """A workbench's own note. `update` keeps it true, and says when to hand over."""

    def __init__(self) -> None:
        self._name, self._started = os.urandom(8).hex(), time.time()
        self._lock: BaseFileLock | None = None
        self._noted: Holdings | None = None

    def update(self, holds: Holdings) -> bool:
        """Whether another workbench asks for what we hold."""
        note = _note(self._name)
        with suppress(PerceptuiError, OSError, UnicodeError):  # then we just cannot be taken over
            if holds != self._noted:
                note.parent.mkdir(0o700, parents=True, exist_ok=True)
                if not _is_private(note.parent):
                    return False
                self._lock = self._lock or try_lock(note)
                holder = Holder(self._name, os.getpid(), self._started, holds)
                write_atomic(note, msgspec.json.encode(holder))
                self._noted = holds
            return note.with_suffix(".request").exists()
        return False


def holders() -> list[Holder]:
    """The other workbenches that are running, newest first."""
    found = []
    for note in _folder().glob("*.json") if _is_private(_folder()) else ():
        with suppress(PerceptuiError, OSError, msgspec.DecodeError):
            if _is_running(note):
                found.append(msgspec.json.decode(note.read_bytes(), type=Holder))
    return sorted((it for it in found if it.process != os.getpid()), key=lambda it: -it.started)


def holder_of_work(workspace: Path) -> Holder | None:
    return _first(lambda it: it.run or it.draft or it.port, workspace)


def holder_of_run(workspace: Path, number: int) -> Holder | None:
    return _first(lambda it: it.run == number, workspace)


def holder_of_port(url: str) -> Holder | None:
    return _first(lambda it: it.port and os.path.realpath(it.port) == os.path.realpath(url))


def take_over(holder: Holder) -> None:
    """Ask a workbench to save its work and close, and wait until it has."""
    note = _note(holder.name)
    now = next((it for it in holders() if it.name == holder.name), None)
    if now is None:
        return
    if now.holds != holder.holds:
        raise PerceptuiError("That workbench has gone on to other work, so it was left running.")
    request, deadline = note.with_suffix(".request"), time.monotonic() + SECONDS_TO_HAND_OVER
    write_atomic(request, b"")
    try:
        while _is_running(note):
            if time.monotonic() > deadline:
                raise PerceptuiError(
                    f"Nothing was taken over: {holder} does not answer. If it is suspended, "
                    "fg in its terminal wakes it."
                )
            time.sleep(0.05)
    finally:
        request.unlink(missing_ok=True)


def try_lock(path: Path) -> "BaseFileLock | None":
    """The lock beside `path`, unless it is held."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_suffix(".lock"), thread_local=False)
    with explaining("write", path.parent), suppress(Timeout):
        lock.acquire(blocking=False)
        return lock
    return None


def _first(wanted: Callable[[Holdings], object], workspace: Path | None = None) -> Holder | None:
    here = (it for it in holders() if workspace is None or it.workspace == real_path(workspace))
    return next((it for it in here if wanted(it.holds)), None)


def _is_running(note: Path) -> bool:
    """The files of a workbench that has ended are cleared away."""
    lock = try_lock(note)
    if lock:
        note.unlink(missing_ok=True)
        lock.release()
        note.with_suffix(".lock").unlink(missing_ok=True)
    return lock is None


def _note(name: str) -> Path:
    return _folder() / f"{name}.json"


def _folder() -> Path:
    """One for each computer, since several may share a home."""
    from platformdirs import user_state_path

    home = os.environ.get("XDG_STATE_HOME")
    state = Path(home, "perceptui") if home else user_state_path("perceptui", appauthor=False)
    return state / f"running-on-{platform.node()}"


def _is_private(folder: Path) -> bool:
    with suppress(OSError, AttributeError):  # Windows has no getuid, and no hang-up to hand over by
        status = folder.stat()
        return status.st_uid == os.getuid() and not status.st_mode & 0o077
    return False
