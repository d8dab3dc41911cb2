"""What a SOURCE means: data files, a folder, an example's name, a project, a config or a model."""

import dataclasses
import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from perceptui.core.data.reading.definitions import is_definition
from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import (
    MAX_JSON_BYTES,
    decode_text,
    explaining,
    is_model,
    read_bytes,
    read_json,
    real_path,
    user_path,
)
from perceptui.core.formats.corrections import with_corrections
from perceptui.core.formats.foreign_files import is_onnx, refuse_unconverted
from perceptui.core.formats.project_file import project_config
from perceptui.core.model.config import Config, data_paths, load_config
from perceptui.core.model.examples import EXAMPLES, FOLDER, fetch_if_needed
from perceptui.core.model.model import Model, model_from_json
from perceptui.core.project import Project, project_named
from perceptui.core.wording import as_typed

# Opening a model must not wait for the code that reads tables, so that is imported late.
if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.data.reading.files import Parsed
    from perceptui.core.data.table import Table
    from perceptui.core.formats.evolve import Experiment


class NoTakes(PerceptuiError):
    """The data is a project's takes, and none has been recorded yet."""


class Opened(NamedTuple):
    """What some sources turned out to be: always a config, and a model if one was given."""

    name: str
    config: Config = Config()
    model: Model | None = None
    experiment: "Experiment | None" = None  # where the source is one of evolve's configs
    definition: Path | None = None  # the config or model that was opened
    project: Project | None = None  # where that is a project's config

    @property
    def inputs(self) -> list[str | Path | None]:
        """All that is read, which nothing may be written over."""
        return [self.definition, *data_paths(self.config)]


def open_sources(
    sources: Sequence[str | Path],
    on_download: Callable[[float], None] | None = None,
    workspace: Path | None = None,
) -> Opened:
    """Open data files, and at most one example, config or model, whose own data they replace.

    The data comes with its corrections, from its project or else from the `workspace`. A model
    has only those that it was trained with.
    """
    paths = [_find(str(source)) for source in sources]
    if len(paths) == 1 and (project := project_named(paths[0])):
        config = with_corrections(project_config(project), workspace or project.workspace)
        return Opened(project.name, config, definition=project.file, project=project)
    for path in paths:
        refuse_unconverted(path)
    if networks := [path for path in paths if is_onnx(path)]:
        return _open_onnx(networks[0], [path for path in paths if path != networks[0]], workspace)
    definitions = [path for path in paths if is_definition_file(path)]
    data = [path for path in paths if path not in definitions]
    if len(definitions) > 1:
        raise PerceptuiError("Give one example, config or model at a time.")
    if not paths:
        raise PerceptuiError("Give a data file, a folder, an example's name, a config or a model.")
    opened = Opened("")
    if definitions:
        opened = _open_definition(definitions[0])._replace(definition=definitions[0])
    if data:
        settings = replace(opened.config.data, sources=tuple(map(str, data)))
        name = data[0].name.partition(".")[0] if len(data) == 1 else data[0].parent.name
        opened = opened._replace(name=name or "data", config=replace(opened.config, data=settings))
    if not opened.config.data.sources and not opened.model:
        raise PerceptuiError(f"{definitions[0].name} names no data. Give a data file beside it.")
    if opened.model:
        return opened
    for source in opened.config.data.sources:
        fetch_if_needed(Path(source), on_download)
    return opened._replace(config=with_corrections(opened.config, workspace))


def load_model(path: Path | str) -> Model:
    """One of our models, or a network in evolve's state format."""
    path = user_path(path)
    if str(path) in EXAMPLES and not path.is_file():
        raise PerceptuiError(
            f"{path} is an example, not a model. Run: perceptui train {path} --out model.json"
        )
    if is_onnx(path):
        raise _needs_rows(path)
    refuse_unconverted(path)
    return dataclasses.replace(_model(read_json(path), path), path=real_path(path))


def read_data(
    settings: DataSettings,
    progress: Callable[[float], None] | None = None,
    parsed: "Parsed | None" = None,
) -> "Table":
    """The table to train on. `progress` gets 0 to 1; `parsed` is as for `read_table`."""
    from perceptui.core.data.reading.files import read_table

    paths = list(map(Path, settings.sources))
    project = project_named(paths[0]) if len(paths) == 1 else None
    if project and paths == [project.takes] and not any(project.takes.glob("[!.]*")):
        raise NoTakes(
            f"{project.name} has no takes yet. Record some with perceptui capture --label NAME."
        )
    table = read_table(paths, progress, header=settings.header, takes=settings.takes, parsed=parsed)
    return with_hints(table)


def load_data(
    settings: DataSettings, seed: int, progress: Callable[[float], None] | None = None
) -> "Dataset":
    """`read_data`, made ready to train on."""
    from perceptui.core.data.dataset import prepare

    return prepare(read_data(settings, progress), settings, seed)


def with_hints(table: "Table") -> "Table":
    """The table, with the roles that its column names have in other programs' formats."""
    from perceptui.core.formats.evolve_names import role_hints

    return dataclasses.replace(table, hints=table.hints | role_hints(table.names))


def suited_to(model: Model, data: "Table") -> Model:
    """The model to run on `data`. Call this before taking the model's inputs from the table.

    It gives the table the aliases by which a network from evolve finds its inputs. Such a network
    knows no ranges for them, so it takes those of the data.
    """
    from perceptui.core.formats.evolve_names import alias_inputs

    alias_inputs(data)
    if not model.bare:
        return model
    from perceptui.core.formats.evolve import bare_model

    return bare_model(model.network, data.raw(model.encoder.inputs))


def _open_onnx(path: Path, others: list[Path], workspace: Path | None) -> Opened:
    """Imported as `perceptui import` would with no options, but for the target of a config."""
    from perceptui.core.formats.import_columns import Choices
    from perceptui.core.formats.importing import imported_model
    from perceptui.core.formats.onnx_reader import read_onnx

    foreign, _ = read_onnx(path)
    if not others or any(map(is_onnx, others)):
        raise _needs_rows(path)
    data = open_sources(others, workspace=workspace).config.data
    model = imported_model(foreign, read_data(data), Choices(data.targets), data)
    return Opened(path.stem, model.config, model, definition=path)


def _needs_rows(path: Path) -> PerceptuiError:
    return PerceptuiError(
        f"{path} is an ONNX network, which needs some rows of its data to become a model. "
        f"Run: perceptui import {as_typed(path)} --data ROWS --out model.json"
    )


def _model(tree: dict, path: Path) -> Model:
    defines = is_model(path) or _defines(path)  # data may have any of these keys too
    if defines and "format_version" in tree:
        return model_from_json(tree, path)
    if defines and ("Layers" in tree or "Network" in tree):
        from perceptui.core.formats.evolve import import_state

        return import_state(tree.get("Network", tree), path)
    raise PerceptuiError(f"{path} is not a model. Make one with `perceptui train`.")


def _find(source: str) -> Path:
    path = user_path(source)
    # A folder named like an example is most often the sketch that was exported from it.
    if source.lower() in EXAMPLES and not path.is_file() and not _holds_data(path):
        return FOLDER / f"{source.lower()}.toml"
    with explaining("read", path):
        found = bool(source) and (path.is_symlink() or path.exists())
        if found:
            path.stat()  # a link may lead nowhere
    if not found:
        close = difflib.get_close_matches(source, EXAMPLES, n=1, cutoff=0.75)
        hint = f"Did you mean the example {close[0]}?" if close else "Check the name."
        raise PerceptuiError(f"There is no file, folder or example called {source}. {hint}")
    # A pipe, such as /dev/stdin, has no other name by which it could be opened.
    return path.absolute() if path.is_fifo() else real_path(path)


def _holds_data(folder: Path) -> bool:
    from perceptui.core.data.reading.folders import holds_data

    return holds_data(folder)


def is_definition_file(path: Path) -> bool:
    if path.is_dir():
        return False
    suffix = path.suffix.lower()
    return suffix == ".toml" or is_model(path) or (suffix == ".json" and _defines(path))


def _defines(path: Path) -> bool:
    if not path.is_file():
        return True  # a pipe can be read only once
    content = read_bytes(path, MAX_JSON_BYTES)
    return is_definition(content if content.isascii() else decode_text(content, path).encode())


def _open_definition(path: Path) -> Opened:
    if path.suffix.lower() == ".toml" and not is_model(path):
        return Opened(path.stem, load_config(path))
    tree = read_json(path)
    if "Network" in tree:
        from perceptui.core.formats.evolve import experiment_config, read_experiment

        experiment = read_experiment(tree, path)
        return Opened(path.stem, experiment_config(experiment), None, experiment)
    model = dataclasses.replace(_model(tree, path), path=path)
    return Opened(path.stem, model.config, model)
