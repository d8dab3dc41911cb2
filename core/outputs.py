"""Writing to the files that users name: never over an input, and never losing what was there."""

import filecmp
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from perceptui.core.backups import Backup, Backups
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, is_model, is_stream, real_path, replacing, user_path

_NEVER_DATA = (".toml", ".h", ".ino")  # configs and sketches, which may live beside the data
_FOLDER_LEVELS = ("*", "*/*", "*/*/*")  # as deep as a source folder is read


class Writer:
    """Writes the results of one action. Every file whose name a user chooses goes through one.

    It refuses to write over any of `inputs`, the files and folders that the results are made
    from, however the path is spelled or linked. Any other file that it replaces is first kept in
    the `workspace`, and `on_note` is told where. A file appears whole or not at all.
    """

    def __init__(
        self,
        inputs: Iterable[str | Path | None] = (),
        workspace: Path | str | None = None,
        on_note: Callable[[str], object] = lambda note: None,
        inputs_are: str = "read by this command",
    ) -> None:
        self.kept: list[Backup] = []
        self._inputs = [user_path(name) for name in inputs if name]
        self._inputs_are = inputs_are
        self._backups, self._on_note = Backups(workspace), on_note
        self._written: set[Path] = set()

    def check(self, path: Path, force: bool = True) -> None:
        """Refuse now, before any work is done. Without `force`, the name has to be free."""
        with explaining("write", path):
            target = path if is_stream(path) else real_path(path)
            if target in self._written or not target.exists():
                return
            if target.is_dir():
                raise PerceptuiError(f"{path} is a folder. Give the name of a file.")
            self._refuse_input(path, target)
            if is_stream(target):
                return
            if not target.is_file():
                raise PerceptuiError(f"{path} is a disk or a socket. Give the name of a file.")
            if not force:
                raise PerceptuiError(f"{path} already exists. Choose another name, or add --force.")

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        self.check(path)
        target, backups = real_path(path), []

        def keep_earlier(draft: Path) -> None:
            earlier = target not in self._written and target.exists() and target.stat().st_size
            if earlier and not filecmp.cmp(target, draft, shallow=False):
                backups.append(self._backups.keep(target))

        with replacing(path, keep_earlier) as file:
            yield file
        self._written.add(target)
        for backup in backups:
            self.kept.append(backup)
            self._on_note(str(backup))

    def write(self, path: Path, content: bytes | str) -> None:
        with self.open(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def _refuse_input(self, path: Path, target: Path) -> None:
        for source in self._inputs:
            if _same_file(source, target):
                raise PerceptuiError(f"{path} is {self._inputs_are}. Write to another file.")
            if os.path.isdir(source) and _may_be_data(target) and _holds(source, target):  # noqa: PTH112
                raise PerceptuiError(
                    f"{path} is in a folder that is {self._inputs_are}. Write to another folder."
                )


def refuse_redirection(stream: TextIO, inputs: Iterable[Path]) -> None:
    """With `>> data.csv`, standard output is itself one of the inputs."""
    with suppress(OSError):  # a stream with no file behind it
        if (name := Path(f"/dev/fd/{stream.fileno()}")).is_file():
            Writer(inputs).check(real_path(name))


def _same_file(first: Path, second: Path) -> bool:
    with suppress(OSError, ValueError):
        return first.samefile(second)
    return False


def _may_be_data(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in _NEVER_DATA and not is_model(path)


def _holds(folder: Path, target: Path) -> bool:
    """Whether a file lies in a folder, or is linked to from there."""
    if any(_same_file(folder, parent) for parent in target.parents):
        return True
    return any(_same_file(path, target) for level in _FOLDER_LEVELS for path in folder.glob(level))
