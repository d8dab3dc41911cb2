"""What to tell the user about takes that are labelled with numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from perceptui.core.data.groups import RowGroups, levels_of
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.settings import ColumnSettings, column_option
from perceptui.core.data.table import Table


def numbered_classes(
    table: Table,
    roles: Sequence[ColumnRole],
    chosen: Mapping[str, ColumnSettings],
    groups: RowGroups,
) -> list[str]:
    """10, 20 and 50 may be grams, or the names of coins. Only the user can say."""
    name = next(column.name for column in roles if column.role == "target")
    cells = table.columns[name]
    if not groups.classified or chosen[name].kind or not cells.numeric or cells.variety < 3:
        return []
    if levels_of(groups.strata, groups.recordings) is None:
        return []
    return [
        "The takes are labelled with numbers. To get the values in between too, learn them as a "
        f"number: {column_option(name, 'kind', 'number')}, or k in the Data tab."
    ]


def untested_range(groups: RowGroups) -> list[str]:
    if groups.levels is None or len(values := np.unique(groups.levels)) > 2:
        return []
    return [
        f"The only values are {values[0]:g} and {values[1]:g}, so the score says nothing of those "
        "in between. Record one of them too."
    ]
