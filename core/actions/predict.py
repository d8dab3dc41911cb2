"""A model's answers for rows of data."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from perceptui.core.actions.inputs import Data, paths_in, rows_for
from perceptui.core.data.cells import Coded
from perceptui.core.data.matching import misread_notes, model_inputs
from perceptui.core.data.motion.cutting import Cuts, answered_cuts
from perceptui.core.data.motion.recordings import at_model_rate
from perceptui.core.data.motion.samples import Samples
from perceptui.core.data.motion.window import Window
from perceptui.core.data.reading.photo import PHOTO_SUFFIXES, photo_table
from perceptui.core.data.table import Table
from perceptui.core.data.writing import write_csv
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.evolve_names import FIRST_EXPECTED, output_names
from perceptui.core.formats.sources import load_model, suited_to
from perceptui.core.model.model import Model, Prediction
from perceptui.core.model.predictions import prediction_columns, remarks
from perceptui.core.outputs import Writer
from perceptui.core.wording import from_here

if TYPE_CHECKING:
    import pandas as pd


class Predicted(NamedTuple):
    model: Model
    table: Table
    prediction: Prediction
    notes: tuple[str, ...]
    spans: dict[str, np.ndarray | Coded] | None = None  # for motion: where each window lies

    def write_csv(self, file: BinaryIO) -> None:
        """The table's own columns, or else where each window lies; then the answers."""
        table = replace(self.table, columns={}) if self.spans else self.table
        write_csv(table, self._columns(printed=True), file)

    def frame(self) -> "pd.DataFrame":
        """The answers alone, with scores in full."""
        import pandas as pd

        return pd.DataFrame(self._columns(printed=False))

    def _columns(self, printed: bool) -> dict[str, np.ndarray | Coded]:
        names = output_names(self.model.encoder.output_width) if self.model.bare else ()
        spans = {
            name: np.array(it.texts, object)[it.codes]
            if isinstance(it, Coded) and not printed
            else it
            for name, it in (self.spans or {}).items()
        }
        return spans | prediction_columns(self.model, self.prediction, printed, names)


def predict(
    model: Model | Path,
    data: Data,
    *,
    header: bool | None = None,
    at: tuple[int, int] | None = None,
    rate: float | None = None,
    out: Path | None = None,
    force: bool = False,
    workspace: Path | None = None,
) -> Predicted:
    """Answer for each row of `data`, or for the colour of each photo around the pixel `at`.

    A model of motion answers for each event or window. `rate` is that of data with no clock.
    """
    paths = paths_in(data)
    writer = Writer([model if isinstance(model, Path) else model.path, *paths], workspace)
    if out:
        writer.check(out, force)
    model = load_model(model) if isinstance(model, Path) else model
    if paths and all(path.suffix.lower() in PHOTO_SUFFIXES for path in paths):
        table = photo_table(paths, model.sample_encoder, at)
        model = suited_to(model, table)
    elif at:
        raise PerceptuiError("--at is for photos: PNG, JPEG, BMP, GIF, TIFF or WebP.")
    else:
        model, table = rows_for(model, data, header)
    raw, spans, found = model_inputs(table, model.sample_encoder), None, list[str]()
    table = replace(table, notes=[*table.notes, *misread_notes(table, model.sample_encoder)])
    answered = table
    if model.window:
        samples, found = at_model_rate(model.window, table, raw, rate)
        cuts = answered_cuts(model.window, samples)
        raw, spans, answered = cuts.raw, _spans(table, cuts), table.take(cuts.lasts)
        found += _unanswered(model.window, table, samples, cuts)
    elif rate is not None:
        raise PerceptuiError("--rate is for a model of motion. This one takes a row at a time.")
    prediction = model.predict(raw)
    expected = FIRST_EXPECTED if model.bare else None
    said = remarks(model, answered, prediction, expected) if len(raw) or not spans else []
    notes = (*table.notes, *found, *said)
    result = Predicted(model, table, prediction, notes, spans)
    if out:
        with writer.open(out) as file:
            result.write_csv(file)
    return result._replace(notes=(*notes, *map(str, writer.kept)))


def _spans(table: Table, cuts: Cuts) -> dict[str, np.ndarray | Coded]:
    """Each window's lines, after its file and its take where there are several."""
    recordings, spans = table.recordings[cuts.firsts], dict[str, np.ndarray | Coded]()
    if len(files := set(table.files)) > 1:
        unique = len({file.name for file in files}) == len(files)
        names = [file.name if unique else str(from_here(file)) for file in table.files]
        spans["file"] = Coded(recordings, names)
    if any(takes := [origin.take for origin in table.origins]):
        spans["take"] = np.maximum(takes, 1)[recordings]
    lines = table.lines.astype(np.int64)
    return spans | {"first_line": lines[cuts.firsts], "last_line": lines[cuts.lasts]}


def _unanswered(window: Window, table: Table, samples: Samples, cuts: Cuts) -> list[str]:
    """A note on the streams that gave no row."""
    firsts, lasts = samples.rows[samples.firsts], samples.rows[samples.lasts]
    silent = cuts.firsts.searchsorted(firsts) == cuts.firsts.searchsorted(lasts, "right")
    if not silent.any():
        return []
    where = table.where(np.flatnonzero(silent.repeat(np.diff(firsts, append=table.rows))))
    if window.trigger:
        return [f"Nothing moves enough to fire the trigger in {where}."]
    return [f"Too short for a window of {window.length:,} readings: {where}."]
