"""The mean colour of a patch of a photo, as a row for a colour model."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from perceptui.core.data.cells import Cells, NumberCells, TextCells
from perceptui.core.data.encoder import Encoder, NumberColumn
from perceptui.core.data.limits import MAX_BYTES
from perceptui.core.data.table import Origin, Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes

PHOTO_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_REACH = 5  # pixels on each side of the point: an 11×11 patch


def photo_table(paths: Sequence[Path], encoder: Encoder, at: tuple[int, int] | None) -> Table:
    """One row for each photo, under the names of the model's three inputs."""
    inputs = [column for column in encoder.inputs if isinstance(column, NumberColumn)]
    if len(inputs) != 3 or len(encoder.inputs) != 3:
        raise PerceptuiError(
            "A photo gives red, green and blue, but this model takes other inputs."
        )
    colours = np.array([patch_colour(path, at) for path in paths])
    if all(column.high <= 2 for column in inputs):  # a model of colours over 255
        colours /= 255
    initials = [column.name[0].lower() for column in inputs]
    channels = ["rgb".index(it) for it in initials] if set(initials) == set("rgb") else range(3)
    columns: dict[str, Cells] = {"photo": TextCells.of([path.name for path in paths])}
    for column, channel in zip(inputs, channels, strict=True):
        columns[column.name] = NumberCells(colours[:, channel].round(4))
    origins = tuple(map(Origin, paths))
    return Table(columns, origins, np.arange(len(paths)), np.ones(len(paths), int))


def patch_colour(path: Path, at: tuple[int, int] | None) -> np.ndarray:
    """Red, green and blue from 0 to 255, around a point or the centre."""
    try:
        from PIL import Image, ImageOps
    except ImportError:
        raise PerceptuiError("Reading photos needs Pillow. Run: pip install pillow") from None

    try:
        with Image.open(io.BytesIO(read_bytes(path, MAX_BYTES))) as stored:
            photo = ImageOps.exif_transpose(stored)  # as a viewer shows it
    except OSError as error:
        raise PerceptuiError(f"{path} is damaged, or is not a photo.") from error
    except Image.DecompressionBombError as error:
        raise PerceptuiError(f"{path} is too large. {error}") from error
    width, height = photo.size
    x, y = at or (width // 2, height // 2)
    if not (0 <= x < width and 0 <= y < height):
        raise PerceptuiError(f"{x},{y} is outside {path.name}, which is {width} by {height}.")
    left, top = max(x - _REACH, 0), max(y - _REACH, 0)
    patch = photo.crop((left, top, min(x + _REACH + 1, width), min(y + _REACH + 1, height)))
    return np.asarray(patch.convert("RGB"), np.float64).mean(axis=(0, 1))
