"""Keeps settings on disk: against a hang-up or a crash, and when the user moves on from them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, unused_path
from perceptui.core.model.config import Config, save_config
from perceptui.core.training.workspace import Workspace
from perceptui.tui.state.recent import remember

Open = tuple[str, Config, int | None]  # the data's name, the config and the run
_LONGEST_NAME = 50


class Drafts:
    """Writes off the UI's thread, and only the newest of several quick edits."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._writer = ThreadPoolExecutor(1)
        self._newest: Open | None = None

    def keep(self, name: str, config: Config, run: int | None) -> None:
        if (name, config, run) != self._newest:
            self._newest = (name, config, run)
            self._writer.submit(self._write, self._newest)

    def set_aside(self, name: str, config: Config) -> Path:
        """Save a config that exists nowhere else, and list it among the recent files."""
        folder = self._workspace.root / "unsaved"
        with explaining("write", folder):
            path = unused_path(folder / f"{Path(name).name[:_LONGEST_NAME]}.toml")
        save_config(config, path)
        remember(self._workspace.root, [str(path)])
        return path

    def close(self, keep: bool) -> None:
        self._writer.shutdown()
        if not keep:
            self._workspace.discard_draft()

    def _write(self, opened: Open) -> None:
        if opened is self._newest:
            with suppress(PerceptuiError):  # the first checkpoint will say what is wrong
                self._workspace.save_draft(*opened)
