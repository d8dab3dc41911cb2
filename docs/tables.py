"""Writes the reference's tables of commands, settings and keys: `python docs/tables.py`.

Each goes between `<!-- table: NAME -->` and `<!-- end -->` in a page of docs/reference/.
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
import typer.main

from perceptui.core.data.settings import ColumnSettings, Settings
from perceptui.core.model.config import Config
from perceptui.core.model.options import OPTIONS, format_setting
from perceptui.tui.cli.main import _application
from perceptui.tui.keys import Key

REFERENCE = Path(__file__).parent / "reference"
MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(head: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [head.split(), ["---"] * len(head.split()), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def commands() -> str:
    group: Any = typer.main.get_command(_application(None))
    rows = []
    for name, command in group.commands.items():
        arguments = [it for it in command.params if it.param_type_name == "argument"]
        needed = [it for it in command.params if it.required and it not in arguments]
        usage = [name, *(it.metavar for it in arguments)]
        usage += [f"{it.opts[0]} {it.metavar}" for it in needed]
        rows.append((f"`{' '.join(usage)}`", command.help.split("\n\n")[0]))
    return _table("Command Does", rows)


def keys() -> str:
    return _table("Key Does", ((f"`{key}`", key.meaning) for key in Key))


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for part in get_args(kind) for choice in _choices(part)]


def _settings(section: type[Settings], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """A setting that no form offers is described by the comment beside its field."""
    comments = dict(re.findall(r"^    (\w+):.*  # (.*)", inspect.getsource(section), re.MULTILINE))
    for field in msgspec.structs.fields(section):
        key = prefix + field.name
        if isinstance(field.default, Settings):
            yield from _settings(type(field.default), f"{key}.")
            continue
        option = OPTIONS.get(key)
        comment = comments.get(field.name, "")
        meaning = option.help if option else comment and f"{comment[0].upper()}{comment[1:]}."
        choices = ", ".join(f"`{it}`" for it in _choices(field.type) if it != "auto")
        unset = field.default in (None, "", "auto", (), msgspec.NODEFAULT)
        if meaning or choices:
            yield f"`{key}`", "" if unset else format_setting(field.default), f"{meaning} {choices}"


def settings() -> str:
    return _table("Setting Default Meaning", _settings(Config))


def columns() -> str:
    return _table("Setting Meaning", (row[::2] for row in _settings(ColumnSettings)))


TABLES = {table.__name__: table for table in (commands, keys, settings, columns)}


def pages() -> dict[Path, str]:
    """Each page that has a table, as it should be."""
    texts = {page: page.read_text(encoding="utf-8") for page in REFERENCE.glob("*.md")}
    return {
        page: MARKED.sub(lambda found: found[1] + TABLES[found[2]]() + found[3], text)
        for page, text in texts.items()
        if MARKED.search(text)
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8", newline="\n")
