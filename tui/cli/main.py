"""The `perceptui` command: finds the subcommand, and turns failures into one message."""

import gc
import glob
import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any

import typer

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import user_path
from perceptui.tui.cli.common import WorkspaceFolder, note, show, show_table
from perceptui.tui.cli.quick_values import QuickCommand, QuickGroup

# Each command and its module. Only the one that is run gets imported.
COMMANDS = {
    "workbench": "main",
    "course": "main",
    "new": "project",
    "inspect": "data",
    "takes": "takes",
    "normalize": "data",
    "train": "train",
    "import": "exchange",
    "runs": "project",
    "predict": "predict",
    "explain": "explain",
    "sweep": "sweep",
    "export": "board",
    "flash": "board",
    "push": "board",
    "verify": "board",
    "pull": "board",
    "monitor": "bench",
    "capture": "bench",
    "correct": "project",
    "examples": "main",
    "doctor": "doctor",
}
_GENERAL_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")
AsciiOnly = Annotated[bool, typer.Option("--ascii", help="Send 7-bit characters only.")]


def workbench(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE", help="What to open: by default the project, or else traffic-light."
        ),
    ] = None,
    ascii_only: AsciiOnly = False,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="The board's port or URL.")
    ] = None,
    workspace: WorkspaceFolder = None,
) -> None:
    """Open the workbench. This is what plain `perceptui [SOURCE...]` does."""
    if sources and sources[0].isalpha() and not os.path.lexists(sources[0]):
        from difflib import get_close_matches

        if close := get_close_matches(sources[0], COMMANDS, n=1, cutoff=0.75):
            raise PerceptuiError(f"There is no command {sources[0]}. Did you mean {close[0]}?")
    _launch(sources or (), ascii_only, port=port, workspace=workspace)


def course(
    lesson: Annotated[
        int | None,
        typer.Argument(metavar="LESSON", help="Its number: by default the first still to do."),
    ] = None,
    ascii_only: AsciiOnly = False,
) -> None:
    """Learn how neural networks work, in short lessons."""
    from perceptui.tui.course.lessons import numbered

    _launch((), ascii_only, lesson=numbered(lesson))


def _launch(sources: Sequence[str], ascii_only: bool, **options: Any) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise PerceptuiError(
            "The workbench needs a terminal (over SSH, use ssh -t). "
            "For the headless commands, see perceptui --help."
        )
    from perceptui.tui.app import launch

    launch(sources, ascii_only=ascii_only or None, **options)


def examples() -> None:
    """List the built-in examples."""
    from perceptui.core.model.examples import EXAMPLES

    show_table([list(example) for example in EXAMPLES.items()])
    note("\nOpen one with `perceptui NAME`, or train it with `perceptui train NAME`.")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"perceptui {version('perceptui')}")
        raise typer.Exit


def _general(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Take a table or a sensor to a small neural network on an Arduino.

    With no command, `perceptui [SOURCE...] [--ascii] [--port PORT]` opens the workbench.
    `perceptui new` starts a project; in its folder, leave out SOURCE, MODEL and a known PORT.
    """


class _Command(QuickCommand):
    """Help that names each argument as the manual does, without its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                title = f"{parameter.param_type_name.title()}s"
                name = record[0].split()[0] if title == "Arguments" else record[0]
                sections.setdefault(title, []).append((name, record[1]))
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def _with_user_paths(command: Callable[..., None]) -> Callable[..., None]:
    """A shell leaves the ~ in `--out=~/model.json` to us."""

    @wraps(command)
    def call(**given: Any) -> None:
        paths = {name: user_path(it) for name, it in given.items() if isinstance(it, Path)}
        command(**given | paths)

    return call


def _application(command: str | None) -> typer.Typer:
    app = typer.Typer(
        cls=QuickGroup,
        callback=_general,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in [command] if command in COMMANDS else COMMANDS:
        module = import_module(f"perceptui.tui.cli.{COMMANDS[name]}")
        function = getattr(module, f"{name}_" if iskeyword(name) else name)
        app.command(name, cls=_Command)(_with_user_paths(function))
    return app


def run(arguments: list[str]) -> int:
    """Run one command line, and give its exit status."""
    completing = "_PERCEPTUI_COMPLETE" in os.environ
    if not completing and not (arguments and arguments[0] in (*COMMANDS, *_GENERAL_OPTIONS)):
        arguments = ["workbench", *arguments]
    try:
        _application(arguments[0] if arguments else None)(arguments, prog_name="perceptui")
    except (PerceptuiError, OSError) as error:  # such as a full disk behind standard output
        note(f"Error: {error}")
        try:
            Path.cwd()
        except OSError:
            note("The current folder has been deleted. Change to another with cd.")
    except MemoryError:
        note("Error: out of memory. Use fewer rows or a smaller network.")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    return 1


def expand_wildcards(arguments: list[str]) -> list[str]:
    """Windows' shells leave `*.csv` to the program. What matches no file stays as it was typed."""

    def matches(argument: str) -> list[str]:
        if argument.startswith("-") or not re.search(r"[*?]", argument):
            return []
        pattern = os.path.expanduser(argument).replace("[", "[[]")  # noqa: PTH111
        return sorted(glob.glob(pattern))  # noqa: PTH207

    return [name for argument in arguments for name in matches(argument) or [argument]]


def main() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, as by 2>&-
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a label may not fit the locale
    # Our matrices are small, and idle BLAS threads would spin on the cores that train.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing pandas makes many objects and no garbage, and sweeping them at exit helps no one.
    # The workbench runs for long, and must not pause.
    brief = sys.argv[1:2] in (["train"], ["predict"], ["sweep"])
    gc.set_threshold(500_000 if brief else 50_000)
    status = run(expand_wildcards(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    gc.freeze()
    sys.exit(status)
