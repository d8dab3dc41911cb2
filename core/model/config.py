"""A config: everything that decides a run, and its form as a TOML file."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec
from msgspec.structs import replace

from perceptui.core.boards import DEFAULT_BOARD, Precision, board_key, find_board
from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.settings import ColumnSettings, DataSettings, Settings
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import (
    FORMAT_VERSION,
    as_text,
    decode_text,
    read_bytes,
    real_path,
    require_version,
    user_path,
)
from perceptui.core.model.complaints import complaint, keys_of, unknown_setting
from perceptui.core.model.examples import example_file, example_reference
from perceptui.core.model.options import OPTIONS
from perceptui.core.net.settings import Change, NetworkSettings, TrainingSettings
from perceptui.core.outputs import Writer
from perceptui.core.pins import OutputTable, outputs_in
from perceptui.core.sensors import FASTEST_RATE, SLOWEST_RATE, Sensor, find_sensor

MAX_CONFIG_BYTES = 16 << 20
COLUMNS = "data.columns."
_ESCAPED = "percent-encoded:"  # starts a stored path that is not valid UTF-8
_TABLES = ("columns", "edits", "changes")  # settings that are written as sections of their own
PIN_TABLES = ("outputs", "buttons")
# What a model is put on and wired to. None of these has a bearing on its weights.
HARDWARE = ("board", "precision", "sensor", "rate", "outputs", "buttons")


class Config(Settings, frozen=True):
    """Everything that the user has chosen for a run: data, network, training, seed and board.

    It is immutable; `with_settings` gives a checked copy. A setting that is `None` is left to us,
    and is decided from the data when a run is planned. A config is saved as TOML, and inside each
    run and model.
    """

    about: str = ""  # a few lines on what to try
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    board: str = DEFAULT_BOARD
    precision: Precision | None = None
    sensor: str | None = None  # as `find_sensor` takes it
    rate: Annotated[float, msgspec.Meta(ge=SLOWEST_RATE, le=FASTEST_RATE)] | None = None
    outputs: OutputTable | None = None  # a pin for each label or number that has one
    buttons: dict[str, int | str] | None = None  # a pin for each class, if the board learns itself
    data: DataSettings = DataSettings()
    network: NetworkSettings = NetworkSettings()
    training: TrainingSettings = TrainingSettings()
    changes: tuple[Change, ...] = ()


def sensor_of(config: Config) -> Sensor | None:
    """The sensor that the config names, at its rate and on its board."""
    if config.sensor is None:
        return None
    return find_sensor(config.sensor, config.rate).on(find_board(config.board))


def hardware(config: Config) -> dict[str, Any]:
    """The HARDWARE settings, as `with_settings` takes them."""
    return {key: getattr(config, key) for key in HARDWARE}


def setting(config: Config, key: str) -> Any:
    """The value under a dotted key, such as `training.epochs` or `data.columns.age.scaling`."""
    value: Any = config
    for part in _parts(key):
        value = (
            value.get(part, ColumnSettings()) if isinstance(value, dict) else getattr(value, part)
        )
    return value


def with_settings(config: Config, values: Mapping[str, Any]) -> Config:
    """A checked copy with new values under dotted keys. `None` brings the default back."""
    tree = msgspec.to_builtins(config)
    # A new length or shape clears the older settings that would overrule or contradict it.
    cleared: list[str] = ["training.iterations"] if values.get("training.epochs") else []
    if values.get("network.hidden", config.network.hidden) != config.network.hidden:
        cleared += ["network.weights", "network.biases"]
    for key, value in (dict.fromkeys(cleared) | dict(values)).items():
        *sections, field = _parts(key)
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch.pop(field, None)
        if value is not None:
            branch[field] = msgspec.to_builtins(value, enc_hook=_plain)
    return _checked(tree)


def differences(first: Config, second: Config) -> dict[str, tuple[Any, Any]]:
    """The settings in which two configs differ, with both values."""
    columns = {**first.data.columns, **second.data.columns}
    keys = [
        *(key for key in _KEYS if key not in ("about", "data.columns")),
        *(
            f"{COLUMNS}{name}.{field}"
            for name in columns
            for field in ColumnSettings.__struct_fields__
        ),
    ]
    pairs = {key: (setting(first, key), setting(second, key)) for key in keys}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def load_config(path: Path) -> Config:
    text = decode_text(read_bytes(path, MAX_CONFIG_BYTES), path)
    try:
        tree = tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PerceptuiError(f"{path} is not valid TOML: {error}.") from error
    require_version(tree.pop("format_version", FORMAT_VERSION), path)
    try:
        return located(_checked(tree), real_path(path).parent)
    except (ValueError, RecursionError) as error:  # a NUL in a path; tables nested without end
        raise PerceptuiError(f"{path} is damaged: {error}.") from error
    except PerceptuiError as error:
        raise PerceptuiError(f"{path}: {error}") from error


def save_config(config: Config, path: Path, writer: Writer | None = None) -> None:
    writer = writer or Writer(data_paths(config))
    writer.write(path, config_toml(portable(config, real_path(path).parent)))


def data_paths(config: Config) -> list[str]:
    """Every file and folder that a run reads its rows from."""
    data = config.data
    return [*data.sources, *data.corrections, *filter(None, [data.test])]


def config_toml(config: Config) -> str:
    """The config as TOML, with each option's help as a comment, and unset ones commented out."""
    import tomlkit

    tree = msgspec.to_builtins(config)
    lines = ["# A perceptui config. A setting that is left out is chosen for you."]
    lines += [f"format_version = {FORMAT_VERSION}"]
    for section in ("", "data", "network", "training"):
        values = tree.pop(section, {}) if section else tree
        prefix = f"{section}." if section else ""
        lines += ["", f"[{section}]"] if section else []
        for key in _KEYS:
            field = key.removeprefix(prefix)
            if not key.startswith(prefix) or "." in field or field in _TABLES:
                continue
            if key in OPTIONS:
                lines.append(f"# {OPTIONS[key].help}")
            if field in PIN_TABLES and field in values:  # inline, as the example shows it
                table = tomlkit.inline_table()
                table.update(values[field])
                values[field] = table
            if field in values:
                lines.append(tomlkit.dumps({field: values.pop(field)}).rstrip("\n"))
            elif key in OPTIONS:
                lines.append(f"# {field} = {OPTIONS[key].example}")
        if section and values:
            lines += ["", tomlkit.dumps({section: values}).rstrip("\n")]
    return "\n".join([*lines, "", tomlkit.dumps(tree)]).rstrip("\n") + "\n"


def portable(config: Config, folder: Path) -> Config:
    """For storing in `folder`: paths that still hold when the whole project is moved."""

    def relative(path: str) -> str:
        if real_path(path).anchor != real_path(folder).anchor:  # another Windows drive
            return path
        stored = Path(os.path.relpath(real_path(path), real_path(folder))).as_posix()
        if stored != as_text(stored):
            return _ESCAPED + quote_from_bytes(os.fsencode(stored))
        # A file may be called example:xor.csv, and a folder ~.
        return f"./{stored}" if re.match("~/|[^/]*:", stored) else stored

    return _with_paths(config, lambda path: example_reference(Path(path)) or relative(path))


def located(config: Config, folder: Path) -> Config:
    """The inverse of `portable`."""

    def absolute(path: str) -> str:
        if path.startswith(_ESCAPED):
            path = os.fsdecode(unquote_to_bytes(path.removeprefix(_ESCAPED)))
        return str(real_path(folder / (user_path(path) if path.startswith("~/") else path)))

    return _with_paths(config, lambda path: str(example_file(path) or absolute(path)))


def _with_paths(config: Config, convert: Callable[[str], str]) -> Config:
    data = config.data
    moved = replace(
        data,
        sources=tuple(map(convert, data.sources)),
        corrections=tuple(map(convert, data.corrections)),
        test=data.test and convert(data.test),
    )
    return replace(config, data=moved)


def _plain(value: Any) -> Any:
    """A built-in value in place of a path or a numpy value, which scripts may pass."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


_KEYS = keys_of(Config)


def _parts(key: str) -> list[str]:
    name, _, field = key.removeprefix(COLUMNS).rpartition(".")
    if key.startswith(COLUMNS) and field in ColumnSettings.__struct_fields__:
        return ["data", "columns", name, field]  # a column's name may itself hold dots
    if key.startswith(COLUMNS):
        column = f"{COLUMNS}{name or field}."
        raise PerceptuiError(unknown_setting(key, ColumnSettings, keys_of(ColumnSettings, column)))
    if key not in _KEYS and key not in Config.__struct_fields__:
        section = getattr(Config(), key.partition(".")[0], None)
        kind = type(section) if isinstance(section, Settings) else Config
        raise PerceptuiError(unknown_setting(key, kind, _KEYS))
    return key.split(".")


def _checked(tree: dict[str, Any]) -> Config:
    tree = _lower_choices(tree)
    try:
        config = msgspec.convert(tree, Config, strict=False)
    except msgspec.ValidationError as error:
        raise PerceptuiError(complaint(tree, Config)) from error
    config = replace(config, board=board_key(config.board))
    find_board(config.board)
    for name, column in config.data.columns.items():
        if not all(abs(code) <= FLOAT32_MAX for code in column.missing_codes or ()):
            raise PerceptuiError(
                f"The setting {COLUMNS}{name}.missing_codes must hold numbers within ±3.4e38."
            )
    sensor = sensor_of(config)
    outputs_in(config.outputs)
    outputs_in(config.buttons)
    chosen = {
        name: column for name, column in config.data.columns.items() if column != ColumnSettings()
    }
    return replace(config, sensor=sensor and sensor.spec, data=replace(config.data, columns=chosen))


def _lower_choices(tree: dict[str, Any]) -> dict[str, Any]:
    """`ReLU` is `relu`. Names, labels and paths keep their case."""
    lowered = dict(tree)
    for field, value in tree.items():
        if isinstance(value, dict) and field not in PIN_TABLES:
            lowered[field] = _lower_choices(value)
        elif isinstance(value, str) and field not in ("about", "test", "sensor", "board"):
            lowered[field] = value.strip().lower()
    return lowered
