from pathlib import Path

import numpy as np
import pytest

from perceptui.core.data.dataset import prepare
from perceptui.core.data.reading.files import read_table
from perceptui.core.data.settings import DataSettings


def content(table):
    def values(cells):
        if cells.numeric:
            return [None if np.isnan(number) else number for number in cells.numbers.tolist()]
        return [cells.labels.texts[code] or None for code in cells.labels.codes]

    return {name: values(cells) for name, cells in table.columns.items()}


@pytest.fixture
def write():
    def write(content, name="data.csv"):
        path = Path(name)
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: read_table([write(content)], **options)


@pytest.fixture
def dataset(write):
    """A dataset from a CSV file's text, or from its columns."""

    def dataset(content, *, seed=0, header=True, **settings):
        if isinstance(content, dict):
            rows = [content] * header + list(zip(*content.values(), strict=True))
            content = "".join(",".join(map(str, row)) + "\n" for row in rows)
        return prepare(read_table([write(content)]), DataSettings(**settings), seed)

    return dataset
