"""Compiling and uploading, with arduino-cli or else with arduino-builder and avrdude."""

import hashlib
import re
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import serial
from filelock import FileLock
from platformdirs import user_cache_path
from serial.tools.list_ports import comports

from perceptui.core.boards import BOARDS, DEFAULT_BOARD, Board
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining
from perceptui.core.firmware.sketch import Sketch
from perceptui.core.firmware.tools import LONGEST_RUN, run_tool

AVR_CORE = Path("/usr/share/arduino/hardware/arduino/avr")
INSTALL_COMPILER = (
    "Install arduino-cli and run `arduino-cli core install arduino:avr`, or on Debian and Ubuntu"
    " run `sudo apt install arduino-builder arduino-core-avr gcc-avr avr-libc avrdude`."
)
HEX_FILE = "sketch.ino.hex"

_BUILDS_KEPT = 200
_SEAL = ".sha256"  # in a cached folder: the checksum of all else in it
_NEW_PORT = re.compile(r"^New upload port: (\S+) \(serial\)", re.MULTILINE)
_NO_ANSWER = "not in sync|not responding|timeout|timed out|no device found|no dfu|failed to connect"
_PORT_SETTLES = 0.3  # seconds from a port's appearing until it may be opened


def find_compiler(board: Board = BOARDS[DEFAULT_BOARD]) -> str | None:
    """arduino-cli, unless it lacks the board's core and Debian's arduino-builder has it."""
    cli, builder = shutil.which("arduino-cli"), find_builder() if board.upload else None
    if cli and builder:
        with suppress(PerceptuiError):  # one that is broken has no cores
            if board.core in installed_cores(cli):
                return cli
    return builder or cli


def find_builder() -> str | None:
    return shutil.which("arduino-builder") if AVR_CORE.is_dir() else None


def installed_cores(cli: str) -> set[str]:
    """The first column of its list, which is the same in every version and language."""
    listed = run_tool([cli, "core", "list"], "arduino-cli cannot list its cores:", 60)
    return set(re.findall(r"^[\w.-]+:[\w.-]+(?=\s)", listed, re.MULTILINE))


def core_cure(board: Board) -> str:
    """How to get what builds for a board."""
    install = f"`arduino-cli core install {board.core}`"
    if shutil.which("arduino-cli"):
        return f"Run `arduino-cli core update-index`, then {install}."
    return INSTALL_COMPILER if board.upload else f"Install arduino-cli, then run {install}."


def cached_build(ingredients: Iterable[bytes], build: Callable[[Path], None]) -> Path:
    """A folder that `build` has filled, now or when it last had the same ingredients.

    One that has been damaged since is built again.
    """
    digest = hashlib.sha256(b"\0".join(ingredients)).hexdigest()[:24]
    folder = _cache() / "builds" / digest
    with explaining("write", folder.parent):
        if _is_intact(folder):  # with no wait for whatever another process is building
            folder.touch()
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent.with_suffix(".lock")):
            if not _is_intact(folder):
                _delete(folder)
                with TemporaryDirectory(dir=_cache()) as scratch:
                    draft = Path(scratch, "result")
                    draft.mkdir()
                    build(draft)
                    _seal(draft)
                    draft.rename(folder)
            folder.touch()
            by_age = sorted(folder.parent.iterdir(), key=lambda path: path.lstat().st_mtime)
            for old in by_age[:-_BUILDS_KEPT]:
                _delete(old)
    return folder


def _checksum(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != _SEAL:
            digest.update(f"{path.relative_to(folder)!a} {path.stat().st_mode}".encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest().encode()


def _seal(folder: Path) -> None:
    (folder / _SEAL).write_bytes(_checksum(folder))


def _is_intact(folder: Path) -> bool:
    """A crash or a full disk can damage the cache, and then a board just seems not to answer."""
    try:
        return (folder / _SEAL).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def compile_sketch(sketch: Sketch, board: Board, reuse: bool = True) -> Path:
    """The folder that holds the compiled firmware.

    An earlier build cannot be reused for users' code, whose libraries may have changed.
    """
    compiler = find_compiler(board)
    if compiler is None:
        raise PerceptuiError(f"There is no compiler for the {board.title} here. {core_cure(board)}")
    cures = _core_cures(board) | {
        r"\.h: No such file": "Install the library that has this header.",
        "too big|overflow|will not fit|not enough memory": (
            "Use a smaller network, or do without pushes: set SKETCH_EEPROM to 0 in an exported"
            " folder's settings.h."
        ),
    }

    def build(result: Path) -> None:
        source = result.with_name("sketch")
        sketch.write(source)
        failure = f"The sketch did not compile for the {board.title}:"
        if is_cli(compiler):
            command = [compiler, "compile", "--fqbn", board.fqbn, "--output-dir", str(result)]
            run_tool([*command, source], failure, cures=cures)
        else:
            objects, cores = result.with_name("objects"), _cache() / "cores"
            if not _is_intact(cores):
                _delete(cores)
            arguments = _builder_command(compiler, board, source, objects, cores)
            run_tool(arguments, failure, cures=cures)
            _seal(cores)
            for product in (HEX_FILE, "sketch.ino.elf"):
                shutil.copy(objects / product, result)

    version = Path(compiler).stat().st_mtime_ns if reuse else time.time_ns()
    sources = [name.encode() + content for name, content in sorted(sketch.support.items())]
    return cached_build(
        [f"{compiler} {version} {board.fqbn}".encode(), sketch.main, *sources], build
    )


def upload(firmware: Path, board: Board, device: str) -> str:
    """Write what `compile_sketch` made to the board on a local serial port.

    Gives the port on which the uploader expects the board afterwards.
    """
    compiler = find_compiler(board)
    if compiler and is_cli(compiler):
        command = [compiler, "upload", "--fqbn", board.fqbn, "--port", device]
        moved = _NEW_PORT.search(_run_uploader([*command, "--input-dir", firmware], board))
        return moved[1] if moved else device
    upload_with_avrdude(firmware, board, _call_bootloader(device) if board.native_usb else device)
    return device


def upload_with_avrdude(firmware: Path, board: Board, device: str) -> None:
    if board.upload is None or not shutil.which("avrdude"):
        raise PerceptuiError(f"There is no avrdude here to upload with. {INSTALL_COMPILER}")
    mcu, protocol, baud = board.upload
    command = ["avrdude", "-q", "-D", f"-p{mcu}", f"-c{protocol}", f"-b{baud}", f"-P{device}"]
    _run_uploader([*command, f"-Uflash:w:{firmware / HEX_FILE}:i"], board)


def _cache() -> Path:
    return user_cache_path("perceptui") / "firmware"


def is_cli(compiler: str) -> bool:
    return Path(compiler).stem == "arduino-cli"


def _core_cures(board: Board) -> dict[str, str]:
    return {
        "core install": "",  # the tool has named the cure itself
        "platform .*not (installed|found)|unknown package": core_cure(board),
        "(invalid|incorrect|unknown) fqbn": "`arduino-cli board listall` lists the FQBNs.",
    }


def _run_uploader(command: Sequence[str | Path], board: Board) -> str:
    silent = f"Check the cable, and that the board is the {board.title} (--board)."
    if board.name in ("nano", "nano-old"):
        other = "nano-old, as most copies do" if board.name == "nano" else "nano"
        silent = f"A Nano has one of two bootloaders. Yours may take --board {other}."
    elif board.processor == "xtensa":
        silent += " Hold its BOOT button as the upload starts."
    elif board.native_usb:
        silent += " Its reset button, pressed twice, may start the bootloader."
    cures = _core_cures(board) | {
        "permission denied|LIBUSB_ERROR_ACCESS": (
            "Run `sudo usermod -aG dialout $USER` and log in again. An uploader that works over"
            " raw USB needs its core's udev rules too."
        ),
        "busy|access is denied": "Close the program that has the port, such as a serial monitor.",
        _NO_ANSWER: silent,
        "": f"Check the cable, and that the board is the {board.title} (--board).",
    }
    # Enough to write and check its whole flash. avrdude waits for ever on a port that has gone.
    seconds = min(45 + board.flash / 2000, LONGEST_RUN)
    return run_tool(command, f"The upload to the {board.title} failed:", seconds, cures)


def _builder_command(
    builder: str, board: Board, source: Path, objects: Path, cores: Path
) -> list[str | Path]:
    libraries = Path.home() / "Arduino" / "libraries"
    for folder in (objects, cores):
        folder.mkdir(exist_ok=True)
    return [
        *(builder, "-compile", "-fqbn", board.fqbn, "-tools", "/usr/bin"),
        *("-hardware", AVR_CORE.parent.parent, "-hardware", "/usr/share/arduino-builder"),
        *(("-libraries", libraries) if libraries.is_dir() else ()),
        *("-build-path", objects, "-build-cache", cores),
        # Debian's core uses this name, which Debian's avr-gcc does not define for C++.
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        source / "sketch.ino",
    ]


def _call_bootloader(device: str) -> str:
    """Closing a native-USB port at 1200 baud starts a bootloader, on a port of its own."""
    known = {port.device for port in comports()}
    with explaining("reset", Path(device)):
        serial.Serial(device, 1200).close()
    for _ in range(40):
        time.sleep(0.1)
        present = {port.device for port in comports()}
        if appeared := present - known:
            time.sleep(_PORT_SETTLES)
            return appeared.pop()
        known = present
    return device
