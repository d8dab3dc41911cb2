"""The `predict` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli.common import Force, ModelFile, note
from perceptui.tui.cli.data import Header


def predict(
    model: ModelFile,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA", help="Raw rows, or a photo of a colour.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="X,Y", help="Where to look in a photo (the centre).")
    ] = None,
    header: Header = None,
    force: Force = False,
) -> None:
    """Answer for each row of the data.

    The output is CSV: the row's own columns, prediction, a score per output, and familiar.
    """
    from perceptui.core.data.reading.files import read_table
    from perceptui.core.data.reading.photo import PHOTO_SUFFIXES, photo_table
    from perceptui.core.data.writing import write_csv
    from perceptui.core.files import refuse_overwrite, refuse_own_input, replacing
    from perceptui.core.formats.sources import load_model, suited_to
    from perceptui.core.model.predictions import prediction_columns, remarks

    if out:
        refuse_own_input(out, [model, *data])
        refuse_overwrite(out, force)
    loaded = load_model(model)
    if all(path.suffix.lower() in PHOTO_SUFFIXES for path in data):
        table = photo_table(data, loaded.encoder, _point(at))
    elif at:
        raise PerceptuiError("--at is for photos: PNG, JPEG, BMP, GIF, TIFF or WebP.")
    else:
        table = read_table(data, header=header, expected=loaded.encoder.inputs)
    loaded = suited_to(loaded, table)

    prediction = loaded.predict(table.raw(loaded.encoder.inputs))
    columns = prediction_columns(loaded, prediction)
    if out:
        with replacing(out) as file:
            write_csv(table, columns, file)
    else:
        write_csv(table, columns, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    for line in [*table.notes, *remarks(loaded, table, prediction)]:
        note(line)


def _point(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    try:
        x, y = map(int, text.split(","))
    except ValueError:
        raise PerceptuiError("--at takes pixels from the top left, such as --at 120,80.") from None
    return x, y
