"""perceptui.toml: the text that a project starts with, and edits that keep a person's comments."""

import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import FORMAT_VERSION, decode_text, read_bytes
from perceptui.core.formats.corrections import with_corrections
from perceptui.core.model.config import (
    MAX_CONFIG_BYTES,
    PIN_TABLES,
    Config,
    load_config,
    portable,
    sensor_of,
)
from perceptui.core.outputs import Writer
from perceptui.core.project import Project

_TEMPLATE = """\
# A perceptui project. Run `perceptui` in this folder; a setting that is left out is chosen for you.
format_version = {version}
board = {board}
sensor = {sensor}
{rate}  # readings a second

# Tie a label to a pin, which is then high while that label is the answer. A number sets a PWM pin.
# After a change here, flash the board again.
{outputs}
{buttons}
[data]
sources = ["takes"]
targets = ["label"]
"""
_BUTTONS = """
# The board learns by itself. Each class has a button between its pin and GND.
# With other classes or another sensor, it starts from nothing.
buttons = {}
"""
_EXAMPLE_OUTPUTS = "# outputs = { open = 2, fist = 3, speed = { pin = 9, range = [0, 100] } }"


def first_text(config: Config) -> str:
    """Of a config with a sensor, and nothing chosen beyond its hardware."""
    import tomlkit

    sensor, outputs = sensor_of(config), _EXAMPLE_OUTPUTS
    assert sensor
    if config.outputs:
        outputs = f"outputs = {_inline(msgspec.to_builtins(config.outputs)).as_string()}"
    return _TEMPLATE.format(
        version=FORMAT_VERSION,
        board=tomlkit.item(config.board).as_string(),
        sensor=tomlkit.item(config.sensor).as_string(),
        rate=f"{'' if config.rate else '# '}rate = {sensor.rate:g}",
        outputs=outputs,
        buttons=_BUTTONS.format(_inline(config.buttons).as_string()) if config.buttons else "",
    )


def project_config(project: Project) -> Config:
    """As its file has it. Where that names no data, the takes are the data."""
    config = load_config(project.file)
    sources = config.data.sources or (str(project.takes),)
    return replace(config, data=replace(config.data, sources=sources))


def save_changes(
    project: Project, before: Config, after: Config, writer: Writer, file: Path | None = None
) -> bool:
    """Write just the settings in which `after` differs from `before`, and say if there were any.

    The rest of the file stays as it is, with whatever has been edited there in the meantime.
    `file` is another config in the project's folder, to be edited in place of its own.
    """
    file = file or project.file
    old, new = _stored(project, before), _stored(project, after)
    if old == new:
        return False
    import tomlkit

    text = decode_text(read_bytes(file, MAX_CONFIG_BYTES), file)
    try:
        document = tomlkit.parse(re.sub(r"\r\n?", "\n", text))
    except tomlkit.exceptions.TOMLKitError as error:
        raise PerceptuiError(f"{file} is not valid TOML: {error}.") from error
    _update(document, old, new)
    edited = tomlkit.dumps(document)
    writer.write(file, edited.replace("\n", "\r\n") if "\r\n" in text else edited)
    return True


def _stored(project: Project, config: Config) -> dict[str, Any]:
    """Corrections that are found by their place need no line."""
    bare = replace(config, data=replace(config.data, corrections=()))
    found = with_corrections(bare, project.workspace).data.corrections
    others = (path for path in config.data.corrections if path not in found)
    named = tuple(path for path in others if Path(path).parent != project.corrections)
    config = replace(config, data=replace(config.data, corrections=named))
    return msgspec.to_builtins(portable(config, project.root))


def _update(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in dict.fromkeys([*old, *new]):
        was, now = old.get(key), new.get(key)
        if was == now:
            continue
        if isinstance(table.get(key), dict) and not any(map(_is_value, (was, now))):
            _update(table[key], was or {}, now or {})
            if now is None and not table[key]:
                del table[key]
        elif now is None:
            table.pop(key, None)
        else:
            table[key] = _inline(now) if key in PIN_TABLES else now


def _is_value(entry: object) -> bool:
    return entry is not None and not isinstance(entry, dict)


def _inline(values: dict[str, Any]) -> Any:
    """A table on one line."""
    import tomlkit

    table = tomlkit.inline_table()
    table.update({key: _inline(it) if isinstance(it, dict) else it for key, it in values.items()})
    return table
