"""Spares a command the import of pydantic, with which Typer checks values: about 50 ms.

Text, paths and defaults need no check. All other values still get Typer's.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperGroup

_CONVERSIONS: dict[Any, Callable] = {
    str | None: str,
    list[str] | None: list,
    Path | None: Path,
    bool | None: bool,
    list[Path] | None: lambda texts: list(map(Path, texts)),
}


class QuickCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_checks(self, ctx)
        return super().parse_args(ctx, args)


class QuickGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _skip_checks(self, ctx)
        return super().parse_args(ctx, args)


def _skip_checks(command: Any, context: Any) -> None:
    hints = get_type_hints(command.callback)
    for parameter in command.get_params(context):
        hint = hints.get(parameter.name)
        convert = _CONVERSIONS.get(hint | None) if hint and not parameter.callback else None
        parameter.process_value = partial(_value, parameter, convert, parameter.process_value)


def _value(
    parameter: Any, convert: Callable | None, checked: Callable, context: Any, value: Any
) -> Any:
    if parameter.required and not value:
        return checked(context, value)
    if value is None or (value is parameter.default and not parameter.callback):
        return value
    return convert(value) if convert else checked(context, value)
