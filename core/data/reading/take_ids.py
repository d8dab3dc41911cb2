"""An id for each take, made from its readings, so that it lasts through any renaming."""

import hashlib

import numpy as np

from perceptui.core.data.table import Origin, Table
from perceptui.core.data.times import TIME_COLUMN

# Configs store these ids, so the way in which they are made must not change.
_MOST_ROWS, _MOST_COLUMNS, _BYTES = 256, 32, 6


def identified(table: Table) -> tuple[Origin, ...]:
    """The origins of one file's table, each with its id.

    An id covers a take's length and its values, in rows spread evenly through it. It is the same
    however the file is saved, and wherever in the file the take stands.
    """
    columns = [it for name, it in table.columns.items() if name != TIME_COLUMN][:_MOST_COLUMNS]
    edges = np.searchsorted(table.recordings, np.arange(len(table.origins) + 1)).tolist()
    origins = []
    for origin, start, end in zip(table.origins, edges, edges[1:], strict=False):
        rows = slice(start, end, (end - start) // _MOST_ROWS + 1)
        digest = hashlib.blake2b(str(end - start).encode(), digest_size=_BYTES)
        for cells in columns:
            if cells.numeric:
                # NaN has several spellings in bits, and so has 0.
                values = np.fmin(cells.numbers[rows], np.inf) + 0
                digest.update(values.astype("<f4").tobytes())
            else:
                digest.update("\0".join(cells.texts(rows)).encode(errors="replace"))
        origins.append(origin._replace(id=digest.hexdigest()))
    return tuple(origins)
