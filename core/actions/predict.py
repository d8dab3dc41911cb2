"""A model's answers for rows of data."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd

from perceptui.core.actions.inputs import Data, paths_in, rows_for
from perceptui.core.data.cells import Coded
from perceptui.core.data.matching import misread_notes, model_inputs
from perceptui.core.data.reading.photo import PHOTO_SUFFIXES, photo_table
from perceptui.core.data.table import Table
from perceptui.core.data.writing import write_csv
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.evolve_names import FIRST_EXPECTED, output_names
from perceptui.core.formats.sources import load_model, suited_to
from perceptui.core.model.model import Model, Prediction
from perceptui.core.model.predictions import prediction_columns, remarks
from perceptui.core.outputs import Writer


class Predicted(NamedTuple):
    model: Model
    table: Table
    prediction: Prediction
    notes: tuple[str, ...]

    def write_csv(self, file: BinaryIO) -> None:
        """The table's own columns, then the answers."""
        write_csv(self.table, self._columns(printed=True), file)

    def frame(self) -> pd.DataFrame:
        """The answers alone, with scores in full."""
        return pd.DataFrame(self._columns(printed=False))

    def _columns(self, printed: bool) -> dict[str, np.ndarray | Coded]:
        names = output_names(self.model.encoder.output_width) if self.model.imported else ()
        return prediction_columns(self.model, self.prediction, printed, names)


def predict(
    model: Model | Path,
    data: Data,
    *,
    header: bool | None = None,
    at: tuple[int, int] | None = None,
    out: Path | None = None,
    force: bool = False,
    workspace: Path | None = None,
) -> Predicted:
    """Answer for each row of `data`, or for the colour of each photo around the pixel `at`."""
    paths = paths_in(data)
    writer = Writer([model if isinstance(model, Path) else model.path, *paths], workspace)
    if out:
        writer.check(out, force)
    model = load_model(model) if isinstance(model, Path) else model
    if paths and all(path.suffix.lower() in PHOTO_SUFFIXES for path in paths):
        table = photo_table(paths, model.encoder, at)
        model = suited_to(model, table)
    elif at:
        raise PerceptuiError("--at is for photos: PNG, JPEG, BMP, GIF, TIFF or WebP.")
    else:
        model, table = rows_for(model, data, header)
    prediction = model.predict(model_inputs(table, model.encoder))
    table = replace(table, notes=[*table.notes, *misread_notes(table, model.encoder)])
    expected = FIRST_EXPECTED if model.imported else None
    notes = (*table.notes, *remarks(model, table, prediction, expected))
    result = Predicted(model, table, prediction, notes)
    if out:
        with writer.open(out) as file:
            result.write_csv(file)
    return result._replace(notes=(*notes, *map(str, writer.kept)))
