"""A project: one folder with a gadget's config, takes, corrections and sketch."""

import os
from pathlib import Path
from typing import NamedTuple

from perceptui.core.files import DEFAULT_WORKSPACE, real_path

PROJECT_FILE = "perceptui.toml"


class Project(NamedTuple):
    """A folder that holds a perceptui.toml, and the places in it.

    The config, the takes and the corrections decide the model, and belong in version control with
    the sketch. The `workspace` holds only what can be made again or is personal, such as runs and
    the port. This type reads no file: `open_sources` opens a project's `root` as it does a config.
    """

    root: Path  # absolute

    @property
    def name(self) -> str:
        return self.root.name or "project"

    @property
    def file(self) -> Path:
        return self.root / PROJECT_FILE

    @property
    def takes(self) -> Path:
        return self.root / "takes"

    @property
    def corrections(self) -> Path:
        return self.root / "corrections"

    @property
    def sketch(self) -> Path:
        """Arduino names a sketch after its folder, so this must outlast a renamed project."""
        return self.root / "sketch"

    @property
    def workspace(self) -> Path:
        return self.root / DEFAULT_WORKSPACE

    def pulled_model(self, number: int) -> Path:
        """Where `pull` saves a network that the board has learned by itself."""
        return self.root / f"learned_{number}.json"


def pulled_models(folder: Path) -> dict[int, Path]:
    """By their numbers, of which the highest is the latest."""
    numbered = {path.stem.removeprefix("learned_"): path for path in folder.glob("learned_*.json")}
    return {int(at): path for at, path in numbered.items() if at.isdecimal()}


def find_project(start: Path | None = None) -> Project | None:
    """The project that a folder lies in, at any depth; by default the current folder."""
    folder = real_path(start or os.curdir)
    return next((Project(it) for it in (folder, *folder.parents) if _is_root(it)), None)


def project_named(path: Path) -> Project | None:
    """The project that a SOURCE stands for: by its folder, its config or its takes."""
    path = real_path(path)
    inside = Project(path.parent)
    if path in (inside.file, inside.takes) and _is_root(inside.root):
        return inside
    return Project(path) if _is_root(path) else None


def default_workspace() -> Path:
    """That of the project that we are in, or else one in the current folder."""
    project = find_project()
    return project.workspace if project else DEFAULT_WORKSPACE


def _is_root(folder: Path) -> bool:
    return os.path.isfile(folder / PROJECT_FILE)  # noqa: PTH113 (a folder may be closed to us)
