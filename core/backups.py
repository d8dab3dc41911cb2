"""Earlier versions of users' files, kept in the workspace when we replace or remove them."""

import os
import shutil
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from perceptui.core.files import explaining, real_path, replacing, user_path
from perceptui.core.project import default_workspace
from perceptui.core.wording import from_here


class Backup(NamedTuple):
    original: Path  # where the file was
    copy: Path

    def __str__(self) -> str:
        return f"Kept the earlier {self.original.name} as {from_here(self.copy)}"


class Backups:
    """A workspace's `replaced` folder.

    Each file is kept byte for byte under its own name, in a folder named for the time. Where the
    workspace cannot be written, it is kept beside the original as `NAME.1.bak`. Nothing here is
    ever deleted by us, so each change can be undone with `restore`, and so can that.
    """

    def __init__(self, workspace: Path | str | None = None) -> None:
        self.folder = user_path(workspace or default_workspace()) / "replaced"

    def keep(self, path: Path) -> Backup:
        """Keep a file that is about to be replaced or removed, never one to be changed in place."""
        original = real_path(path)
        with explaining("keep a copy of", path):
            try:
                return Backup(original, _duplicate(original, self._new_folder() / original.name))
            except OSError:
                beside = (original.with_name(f"{original.name}.{n}.bak") for n in count(1))
                free = next(name for name in beside if not os.path.lexists(name))
                return Backup(original, _duplicate(original, free))

    def remove(self, path: Path) -> Backup:
        """Delete a file in a way that can be undone."""
        backup = self.keep(path)
        with explaining("delete", path):
            path.unlink()
        return backup._replace(original=path.absolute())

    def restore(self, backup: Backup) -> Backup | None:
        """Put a file back as it was. Gives the backup of whatever had taken its place."""
        with explaining("read", backup.copy), backup.copy.open("rb") as kept:
            displaced = self.keep(backup.original) if backup.original.exists() else None
            with replacing(backup.original) as file:
                shutil.copyfileobj(kept, file)
            with suppress(OSError):  # takes are listed by their time
                shutil.copystat(backup.copy, backup.original)
        return displaced

    def _new_folder(self) -> Path:
        """Making the folder decides a race with another process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        now, number = time.strftime("%Y-%m-%d_%H%M%S"), 1
        while True:
            folder = self.folder / (now if number == 1 else f"{now}-{number}")
            with suppress(FileExistsError):
                folder.mkdir()
                return folder.absolute()
            number += 1


def _duplicate(original: Path, copy: Path) -> Path:
    # A hard link takes no time or space. But a file with a second name may yet change under it.
    with suppress(OSError):
        if original.stat().st_nlink == 1:
            copy.hardlink_to(original)
            return copy
    try:
        with original.open("rb") as source, copy.open("xb") as file:
            with suppress(OSError):  # a disk that has no permissions
                shutil.copymode(original, copy)
            shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        with suppress(OSError):
            copy.unlink()  # half a copy would pass for the whole
        raise
    with suppress(OSError):
        shutil.copystat(original, copy)
    return copy
