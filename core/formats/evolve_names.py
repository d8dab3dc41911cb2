"""What evolve's column names mean.

Its inputs are `in0`, `in1` and so on. Its output file then has three columns for each output:
`out0` is what the network gave, `exp0` what was expected, and `err0` the difference.
"""

import re
from collections.abc import Sequence

from perceptui.core.data.table import RoleHint, Table

FIRST_EXPECTED = "exp0"


def input_names(count: int) -> list[str]:
    return [f"in{index}" for index in range(count)]


def output_names(count: int) -> list[str]:
    return [f"out{index}" for index in range(count)]


def role_hints(names: Sequence[str]) -> dict[str, RoleHint]:
    """To train on an output file: the expected values are targets, and the results no inputs."""
    expected = [name for name in names if re.fullmatch(r"exp\d+", name)]
    results = {kind + name.removeprefix("exp") for name in expected for kind in ("out", "err")}
    hints = dict.fromkeys(expected, RoleHint("target", "evolve's expected output"))
    ignored = RoleHint("ignore", "an earlier network's result")
    return hints | {name: ignored for name in names if name in results}


def alias_inputs(table: Table) -> None:
    """Let `in0`, `in1` and so on stand for a table's number columns, as evolve reads them."""
    columns = table.number_columns()
    table.aliases = dict(zip(input_names(len(columns)), columns, strict=True))
