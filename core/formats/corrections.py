"""Which corrections belong to which data, so that they come with it whenever it is opened."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import as_text, real_path
from perceptui.core.model.config import Config, load_config, portable
from perceptui.core.project import default_workspace, find_project

_CAPTURES, _CORRECTIONS = "captures", "corrections"
_LONGEST_NAME = 40


def corrections_folder(config: Config, workspace: Path | None = None) -> Path:
    """Where the corrections to a config's data go: in its project, or else in the workspace."""
    sources = config.data.sources
    first, workspace = Path(sources[0]), _workspace_of(config, workspace)
    for project in filter(None, (find_project(first.parent), find_project(workspace))):
        with suppress(PerceptuiError):
            if (
                sources == (str(project.takes),)
                or sources == load_config(project.file).data.sources
            ):
                return project.corrections
    folder = workspace / _CAPTURES / _CORRECTIONS
    if _is_set(config):
        return folder / first.name
    stored = ascii(sorted(portable(config, workspace).data.sources))
    name = re.sub(r"[^\w-]+", "-", as_text(first.stem))[:_LONGEST_NAME]
    return folder / f"{name}-{zlib.crc32(stored.encode()):08x}"


def with_corrections(config: Config, workspace: Path | None = None) -> Config:
    """The config with all of its data's corrections, in an order that no file's time affects."""
    if not config.data.sources:
        return config
    folder = corrections_folder(config, workspace)
    found = [*_of_format_1(config, _workspace_of(config, workspace)), *_files_in(folder)]
    # The folder has the last word on its own files, one of which may have been taken back.
    named = [path for path in config.data.corrections if Path(path).parent != folder]
    corrections = tuple(dict.fromkeys([*named, *(str(real_path(path)) for path in found)]))
    return replace(config, data=replace(config.data, corrections=corrections))


def _files_in(folder: Path) -> list[Path]:
    files = (path for path in folder.glob("*.csv") if not path.name.startswith((".", "~$")))
    return sorted(files, key=lambda path: path.name)


def _is_set(config: Config) -> bool:
    """Whether the data is a set of takes that the workbench recorded outside a project."""
    first, *others = map(Path, config.data.sources)
    is_named = first.parent.name == _CAPTURES and re.fullmatch(r"set-\d+", first.name)
    return bool(is_named) and not others


def _workspace_of(config: Config, workspace: Path | None) -> Path:
    if _is_set(config):  # wherever it is opened from
        return Path(config.data.sources[0]).parents[1]
    return real_path(workspace or default_workspace())


def _of_format_1(config: Config, workspace: Path) -> list[Path]:
    """Format 1 kept all corrections in one folder, and only its runs say whose each one is."""
    if not (files := _files_in(workspace / _CAPTURES / _CORRECTIONS)):
        return []
    from perceptui.core.training.workspace import Workspace  # slow to import

    runs = [record.config.data for record in Workspace(workspace).records()]
    ours = {path for run in runs if run.sources == config.data.sources for path in run.corrections}
    claimed = {path for run in runs for path in run.corrections}

    def is_ours(path: Path) -> bool:
        if str(real_path(path)) in claimed:
            return str(real_path(path)) in ours
        # Its run was deleted. It may still have the columns of just one set.
        sets = (workspace / _CAPTURES).glob("set-*")
        alike = [str(it) for it in sets if _header(path) in map(_header, _files_in(it)[:1])]
        return alike == list(config.data.sources)

    return list(filter(is_ours, files))


def _header(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.readline(1 << 16).strip()
    return b""
