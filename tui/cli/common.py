"""What the commands share: option types, and the two output streams."""

import re
import shutil
import signal
import sys
import textwrap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TextIO

import msgspec
import typer

from perceptui.core.actions.reporting import Reporter
from perceptui.core.files import encode_json
from perceptui.core.wording import aligned, printable

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SOURCE",
        help="Data files, a folder, an example's name, a config or a model; or else the project.",
    ),
]
ModelFile = Annotated[
    Path | None,
    typer.Argument(
        metavar="MODEL",
        help="A model, or a network in evolve's state format; or else the project's.",
    ),
]
RunNumber = Annotated[
    int | None, typer.Option("--run", min=1, metavar="N", help="Use the model of this run.")
]
Port = Annotated[
    str | None,
    typer.Option(
        "--port",
        metavar="PORT",
        help="A serial port, a pyserial URL, virtual:// or sim://uno. A project remembers it.",
    ),
]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target",
        metavar="NAME",
        help="The column to predict: its name or position. May be repeated. 'none' detects faults.",
    ),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header", help="Whether the data has a header line; guessed if left out."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace an existing file, which is kept in the workspace.")
]
WorkspaceFolder = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="DIR",
        help="Where runs, logs and replaced files go (perceptui-runs, in the project or here).",
    ),
]

_OPTION = re.compile(r"--[a-z-]+ (?:'[^']*'|\"[^\"]*\"|[^ ])+")  # with its value, quoted or not
_BAR_WIDTH = 24
_bar_shown = threading.Event()


def show(text: str = "") -> None:
    """A result, on standard output."""
    _print(text, sys.stdout)


def show_json(result: Any) -> None:
    import json

    print(json.dumps(msgspec.json.decode(encode_json(result))), flush=True)


def note(text: str) -> None:
    """A remark, on standard error."""
    _erase_bar()
    _print(text, sys.stderr)


def _print(text: str, stream: TextIO) -> None:
    text = printable(text, keep="\n")
    if stream.isatty():
        width = shutil.get_terminal_size().columns
        text = "\n".join(_wrapped(line, width) for line in text.split("\n"))
    print(text, file=stream, flush=True)


def _wrapped(line: str, width: int) -> str:
    """Between words, and indented past a heading. A command or option stays whole, to be copied."""
    if len(line) <= width or "perceptui " in line:
        return line
    heading = re.match(r".{,14}?  +", line)
    indent = " " * heading.end() if heading else ""
    line = _OPTION.sub(lambda option: option[0].replace(" ", "\0"), line)
    return textwrap.fill(
        line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    ).replace("\0", " ")


def _erase_bar() -> None:
    if _bar_shown.is_set():
        _bar_shown.clear()
        sys.stderr.write("\r\x1b[K")


def show_table(rows: list[list[str]]) -> None:
    show(aligned(rows))


@contextmanager
def reporting() -> Iterator[Reporter]:
    """Prints an action's notes as they come, and draws a bar where a person is watching."""
    shown: tuple[str, int] | None = None

    def on_progress(stage: str, fraction: float | None) -> None:
        nonlocal shown
        if fraction is None:
            note(stage)
        elif sys.stderr.isatty() and (now := (stage, int(fraction * 100))) != shown:
            shown, bar = now, "#" * int(fraction * _BAR_WIDTH)
            sys.stderr.write(f"\r{printable(stage)} [{bar:.<{_BAR_WIDTH}}] {now[1]}%\x1b[K")
            sys.stderr.flush()
            _bar_shown.set()

    try:
        yield Reporter(note, on_progress)
    finally:
        _erase_bar()


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """A function that takes the fraction done of one stage."""
    with reporting() as reporter:
        yield reporter.progress(label)


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """An event that Ctrl-C, a hang-up or `kill` sets, so that work can stop at a clean place."""
    stop = threading.Event()
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
