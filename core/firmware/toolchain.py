"""Compiling and uploading, with arduino-cli or else with arduino-builder and avrdude."""

import hashlib
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import serial
from filelock import FileLock
from platformdirs import user_cache_path
from serial.tools.list_ports import comports

from perceptui.core.boards import Board
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining
from perceptui.core.firmware.sketch import Sketch

AVR_CORE = Path("/usr/share/arduino/hardware/arduino/avr")
INSTALL_COMPILER = (
    "Install arduino-cli and run `arduino-cli core install arduino:avr`, or on Debian and Ubuntu"
    " run `sudo apt install arduino-builder arduino-core-avr gcc-avr avr-libc avrdude`."
)
HEX_FILE = "sketch.ino.hex"

_BUILD_FOLDER = re.compile(r"^.*[/\\]sketch[/\\](?=\S+:\d)", re.MULTILINE)  # before FILE:LINE
_BUILDS_KEPT = 200
_SEAL = ".sha256"  # in a cached folder: the checksum of all else in it
_LONGEST_RUN = 600  # seconds; a first build for an ESP32 takes minutes


def find_compiler() -> str | None:
    builder = shutil.which("arduino-builder") if AVR_CORE.is_dir() else None
    return shutil.which("arduino-cli") or builder


def run_tool(command: Sequence[str | Path], failure: str, seconds: float = _LONGEST_RUN) -> None:
    """Run a program. If it fails, say `failure` and show what it complained of."""
    try:
        with explaining("run", Path(command[0])):
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=seconds,
            )
    except subprocess.TimeoutExpired:
        raise PerceptuiError(f"{failure}\n{command[0]} did not finish.") from None
    if result.returncode:
        output = _BUILD_FOLDER.sub("", result.stdout)
        lines = [line for line in output.splitlines() if line.strip()]
        errors = [line for line in lines if re.search("error|overflow|too big", line, re.I)]
        raise PerceptuiError("\n".join([failure, *(errors[:5] or lines[-5:])]))


def cached_build(ingredients: Iterable[bytes], build: Callable[[Path], None]) -> Path:
    """A folder that `build` has filled, now or when it last had the same ingredients.

    One that has been damaged since is built again.
    """
    digest = hashlib.sha256(b"\0".join(ingredients)).hexdigest()[:24]
    folder = _cache() / "builds" / digest
    with explaining("write", folder.parent):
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
    compiler = find_compiler()
    if compiler is None:
        raise PerceptuiError(f"There is no Arduino compiler here. {INSTALL_COMPILER}")
    if not is_cli(compiler) and board.upload is None:
        raise PerceptuiError(
            f"Compiling for the {board.title} takes arduino-cli. Install it, then run"
            f" `arduino-cli core install {_core_of(board)}`."
        )

    def build(result: Path) -> None:
        source = result.with_name("sketch")
        sketch.write(source)
        failure = f"The sketch did not compile for the {board.title}:"
        if is_cli(compiler):
            command = [compiler, "compile", "--fqbn", board.fqbn, "--output-dir", str(result)]
            run_tool([*command, source], failure)
        else:
            objects, cores = result.with_name("objects"), _cache() / "cores"
            if not _is_intact(cores):
                _delete(cores)
            run_tool(_builder_command(compiler, board, source, objects, cores), failure)
            _seal(cores)
            for product in (HEX_FILE, "sketch.ino.elf"):
                shutil.copy(objects / product, result)

    version = Path(compiler).stat().st_mtime_ns if reuse else time.time_ns()
    sources = [name.encode() + content for name, content in sorted(sketch.support.items())]
    return cached_build(
        [f"{compiler} {version} {board.fqbn}".encode(), sketch.main, *sources], build
    )


def upload(firmware: Path, board: Board, device: str) -> None:
    """Write what `compile_sketch` made to the board on a local serial port."""
    compiler = find_compiler()
    if compiler and is_cli(compiler):
        command = [compiler, "upload", "--fqbn", board.fqbn, "--port", device]
        run_tool(
            [*command, "--input-dir", firmware], _upload_failure(board), _upload_seconds(board)
        )
    else:
        upload_with_avrdude(
            firmware, board, _call_bootloader(device) if board.native_usb else device
        )


def upload_with_avrdude(firmware: Path, board: Board, device: str) -> None:
    if board.upload is None or not shutil.which("avrdude"):
        raise PerceptuiError(f"There is no avrdude here to upload with. {INSTALL_COMPILER}")
    mcu, protocol, baud = board.upload
    command = ["avrdude", "-q", "-D", f"-p{mcu}", f"-c{protocol}", f"-b{baud}", f"-P{device}"]
    run_tool(
        [*command, f"-Uflash:w:{firmware / HEX_FILE}:i"],
        _upload_failure(board),
        _upload_seconds(board),
    )


def _cache() -> Path:
    return user_cache_path("perceptui") / "firmware"


def is_cli(compiler: str) -> bool:
    return Path(compiler).stem == "arduino-cli"


def _core_of(board: Board) -> str:
    return ":".join(board.fqbn.split(":")[:2])


def _upload_seconds(board: Board) -> float:
    """Enough to write and check its whole flash. avrdude waits for ever on a port that has gone."""
    return min(45 + board.flash / 2000, _LONGEST_RUN)


def _upload_failure(board: Board) -> str:
    return f"The upload failed. Check the cable, and that the board is a {board.title} (--board):"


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
            return appeared.pop()
        known = present
    return device
