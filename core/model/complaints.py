"""Says what is wrong with a config: which setting, what it holds, and what it may hold."""

import difflib
import json
from typing import Any, get_args, get_origin

import msgspec
from msgspec import inspect

from perceptui.core.model.options import OPTIONS

_LONGEST_VALUE = 40
_SECTIONS = {key.rpartition(".")[0] for key in OPTIONS}  # a setting may be put in the wrong one


def complaint(value: Any, kind: Any, key: str = "") -> str | None:
    """The first fault in `value`, which should be a `kind`; None if it has none.

    msgspec finds the faults, but its messages leave out a table's keys and the allowed values.
    """
    try:
        msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return _within(value, kind, key) or _wrong_value(value, kind, key)
    return None


def unknown_setting(key: str, section: type[msgspec.Struct], known: list[str]) -> str:
    """`known` holds the full keys of the settings that may have been meant."""
    by_field = {name.rpartition(".")[2]: name for name in known}
    if close := difflib.get_close_matches(key.rpartition(".")[2].lower(), by_field, n=1):
        return f"There is no setting {key}. Did you mean {by_field[close[0]]}?"
    return f"There is no setting {key}. Choose from {', '.join(section.__struct_fields__)}."


def keys_of(section: type[msgspec.Struct], prefix: str = "") -> list[str]:
    """The dotted key of every setting in a section, and in the sections below it."""
    keys = []
    for field in msgspec.structs.fields(section):
        if isinstance(field.default, msgspec.Struct):
            keys += keys_of(type(field.default), f"{prefix}{field.name}.")
        else:
            keys.append(prefix + field.name)
    return keys


def _within(value: Any, kind: Any, key: str) -> str | None:
    """The fault in one entry of a table, or in one table of a list."""
    prefix, entries = f"{key}." if key else "", []
    if isinstance(value, dict) and _is_section(kind):
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        if unknown := [name for name in value if name not in fields]:
            known = [*keys_of(kind, prefix), *(OPTIONS if key in _SECTIONS else ())]
            return unknown_setting(f"{prefix}{unknown[0]}", kind, known)
        if absent := [name for name, it in fields.items() if it.required and name not in value]:
            return f"The setting {prefix}{absent[0]} is missing."
        entries = [(it, fields[name].type, prefix + name) for name, it in value.items()]
    elif isinstance(value, dict) and get_origin(kind) is dict:
        entries = [(it, get_args(kind)[1], f"{prefix}{name}") for name, it in value.items()]
    elif isinstance(value, list | tuple) and get_origin(kind) is tuple:
        if _is_section(item := get_args(kind)[0]):
            entries = [(it, item, f"{key}[{place}]") for place, it in enumerate(value, 1)]
    elif isinstance(value, dict):  # one of several forms
        tables = (it for it in get_args(kind) if _is_section(it) or get_origin(it) is dict)
        entries = [(value, table, key) for table in tables]
    return next(filter(None, (complaint(*entry) for entry in entries)), None)


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _wrong_value(value: Any, kind: Any, key: str) -> str:
    given = json.dumps(value, ensure_ascii=False, default=str)
    given = given if len(given) <= _LONGEST_VALUE else f"{given[: _LONGEST_VALUE - 3]}..."
    if option := OPTIONS.get(key):
        # A file spells a list and a switch otherwise than a command line does.
        if option.form in ("widths", "range", "switch", "labels") and not isinstance(
            value, list | tuple
        ):
            given += f"; write it as in {key.rpartition('.')[2]} = {option.example}"
        return f"{option.complaint()} It is {given}."
    return f"The setting {key} must be {_allowed(inspect.type_info(kind))}. It is {given}."


def _allowed(kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType(types):
            return " or ".join(_allowed(it) for it in types if not isinstance(it, inspect.NoneType))
        case inspect.LiteralType(values):
            return f"one of {', '.join(map(str, values))}"
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            ends = {"from": kind.ge, "above": kind.gt, "up to": kind.le, "to below": kind.lt}
            limits = (f"{word} {end:g}" for word, end in ends.items() if end is not None)
            return " ".join([noun, *limits])
        case inspect.TupleType(items):
            return f"a list of {len(items)} in square brackets, each {_allowed(items[0])}"
        case inspect.CollectionType(item):
            return f"a list in square brackets, each item {_allowed(item)}"
        case inspect.StructType(fields=fields):
            return f"a table with any of {', '.join(field.name for field in fields)}"
        case inspect.DictType(value_type=entry):
            return f"a table, each entry {_allowed(entry)}"
    return "true or false" if isinstance(kind, inspect.BoolType) else "text in quotes"
