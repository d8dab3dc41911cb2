"""The `doctor` command: what works on this computer, and how to get the rest."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from perceptui.core.boards import Board, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli.board import BoardName
from perceptui.tui.cli.common import note, show

_SMALLEST_TERMINAL = (80, 24)
_INSTALL_KERNELS = "For faster training, reinstall numba, if it is made for this computer."


class _Check(NamedTuple):
    subject: str
    finding: str
    cure: str = ""  # empty when all is well


def doctor(board: BoardName = None) -> None:
    """Check this computer, and say what to install."""
    for check in (_terminal(), _engine(), *_ports(), *_toolchain(board), _simulator()):
        show(f"{'fix' if check.cure else 'ok':<5}{check.subject:<11}{check.finding}")
        if check.cure:
            show(f"{'':<16}{check.cure}")


def _terminal() -> _Check:
    if not sys.stdin.isatty():
        return _Check("terminal", "none", "The workbench needs one. Over SSH, use ssh -t.")
    columns, lines = shutil.get_terminal_size()
    finding = f"{columns}x{lines}, TERM={os.environ.get('TERM', '')}, {sys.stdout.encoding}"
    small = columns < _SMALLEST_TERMINAL[0] or lines < _SMALLEST_TERMINAL[1]
    return _Check("terminal", finding, "Make the window at least 80x24." if small else "")


def _engine() -> _Check:
    from perceptui.core.net.engine_choice import KERNELS, VARIABLE, choose_engine

    try:
        choice = choose_engine(lambda: note("Compiling the training kernels, to check them."))
    except PerceptuiError as error:
        return _Check("engine", "none", str(error))
    if choice.fallback_cause:
        return _Check("engine", f"numpy, because {choice.fallback_cause}", _INSTALL_KERNELS)
    if choice.name == KERNELS:
        return _Check("engine", "kernels, compiled for this processor")
    return _Check("engine", f"numpy, as {VARIABLE} asks")


def _ports() -> Iterator[_Check]:
    from perceptui.core.device.ports import GRANT_ACCESS, is_emulated, list_ports

    # Opening a port would reset its board, so only the permissions are looked at.
    ports = [port for port in list_ports() if not is_emulated(port.url)]
    for port in ports:
        denied = Path(port.url).is_absolute() and not os.access(port.url, os.R_OK | os.W_OK)
        yield _Check("port", f"{port.url}  {port.description}", GRANT_ACCESS if denied else "")
    if not ports:
        yield _Check("port", "no board is plugged in; virtual:// works without one")


def _toolchain(asked: str | None) -> Iterator[_Check]:
    from perceptui.core.firmware import toolchain

    cli, builder = shutil.which("arduino-cli"), toolchain.find_builder()
    cores: set[str] = set()
    if cli:
        try:
            cores = toolchain.installed_cores(cli)
            yield _Check("compiler", f"{cli}, which uploads too")
        except PerceptuiError as error:
            yield _Check("compiler", " ".join(str(error).split()), "Install arduino-cli again.")
    if builder and "arduino:avr" not in cores:
        yield _Check("compiler", f"{builder}, for the Uno, Nano, Mega and Leonardo")
        avrdude = shutil.which("avrdude")
        yield _Check("uploader", avrdude or "none", "" if avrdude else toolchain.INSTALL_COMPILER)
    if not (cli or builder):
        yield _Check("compiler", "none, which flash and sim:// need", toolchain.INSTALL_COMPILER)
    for board in _boards_in_use(asked):
        if board.core in cores or (builder and board.upload):
            yield _Check("core", f"{board.core}, for the {board.title}")
        else:
            finding = f"no {board.core}, which the {board.title} needs"
            yield _Check("core", finding, toolchain.core_cure(board))


def _boards_in_use(asked: str | None) -> list[Board]:
    """One for each core: that asked for, the project's, and those on the ports, emulated too."""
    from perceptui.core.device.ports import list_ports
    from perceptui.core.model.config import load_config
    from perceptui.core.project import find_project

    names = [asked]
    with suppress(PerceptuiError):  # any command in the project says what is wrong with it
        if project := find_project():
            names.append(load_config(project.file).board)
    by_core: dict[str, Board] = {}
    for name in filter(None, [*names, *(port.board for port in list_ports())]):
        board = find_board(name)
        by_core.setdefault(board.core, board)
    return list(by_core.values())


def _simulator() -> _Check:
    from perceptui.core.device.emulated.simulator import INSTALL_SIMULATOR, simavr_headers

    if simavr_headers() is None:
        return _Check("simulator", "no simavr or no C compiler, for sim://", INSTALL_SIMULATOR)
    return _Check("simulator", "simavr, for sim://uno and sim://mega")
