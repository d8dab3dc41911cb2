"""Networks from other programs, and ours for them."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from perceptui.core.actions.inputs import Data, paths_in, table_of
from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.settings import DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.dense import Foreign
from perceptui.core.formats.estimators import read_estimator
from perceptui.core.formats.import_columns import Choices
from perceptui.core.formats.importing import imported_model
from perceptui.core.formats.onnx_reader import read_onnx
from perceptui.core.formats.onnx_writer import onnx_content
from perceptui.core.formats.sources import open_sources, read_data
from perceptui.core.model.config import data_paths
from perceptui.core.model.model import Model
from perceptui.core.model.predictions import score_columns
from perceptui.core.outputs import Writer
from perceptui.core.wording import counted, listing


def import_onnx(
    path: Path,
    data: "Data | None",
    choices: Choices,
    reporter: Reporter,
    *,
    header: bool | None = None,
    out: Path | None = None,
    force: bool = False,
    workspace: Path | None = None,
) -> Model:
    """The dense network in an ONNX file as a model, which is saved if there is an `out`."""
    foreign, beside = read_onnx(path)
    if data is None:
        raise PerceptuiError("Give --data ROWS: some rows like those that it was trained on.")
    writer = Writer([path, *beside, *paths_in(data)], workspace, reporter.note)
    if out:
        writer.check(out, force)
    model = _imported(foreign, data, choices, reporter, header)
    if out:
        writer.write(out, model.file_content(out))
    return model


def from_sklearn(estimator: Any, data: Data, choices: Choices, reporter: Reporter) -> Model:
    return _imported(read_estimator(estimator), data, choices, reporter)


def _imported(
    foreign: Foreign, data: Data, choices: Choices, reporter: Reporter, header: bool | None = None
) -> Model:
    if not (paths := paths_in(data)):
        return imported_model(foreign, table_of(data), choices, DataSettings())
    source = open_sources(paths).config.data
    source = source if header is None else replace(source, header=header)
    choices = choices._replace(targets=choices.targets or source.targets)
    return imported_model(foreign, read_data(source, reporter.progress("Reading")), choices, source)


def export_onnx(
    model: Model,
    path: Path,
    reporter: Reporter,
    *,
    force: bool = False,
    workspace: Path | None = None,
) -> str:
    """Write the model as an ONNX file, and say what that takes and gives."""
    content = onnx_content(model)
    writer = Writer([model.path, *data_paths(model.config)], workspace, reporter.note)
    writer.check(path, force)
    writer.write(path, content)
    encoder = model.encoder
    scores = [name for target in encoder.targets for name in score_columns(model, target)]
    blank = "a blank"
    codes = [
        f" {column.name} is {listing([f'{at} for {it or blank}' for at, it in labels], 8)}."
        for column in encoder.inputs
        if (labels := list(enumerate(getattr(column, "labels", ()))))
    ]
    return (
        f"Wrote {path}. It takes rows of {counted(len(encoder.inputs), 'raw input')}, as model.h "
        f"does, and gives {listing(scores, 6)}. It never answers unknown.{''.join(codes[:4])}"
    ) + " The file's metadata has the other labels' numbers." * bool(codes[4:])
