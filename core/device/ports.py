"""Finding and opening ports: real ones, `virtual://` and `sim://`."""

import errno
import sys
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

import serial
from serial.tools.list_ports import comports

from perceptui.core.boards import Board, board_with_id, find_board, is_fqbn
from perceptui.core.device.emulated.address import VIRTUAL as VIRTUAL
from perceptui.core.device.emulated.address import is_emulated as is_emulated
from perceptui.core.device.protocol import BAUD
from perceptui.core.errors import PerceptuiError
from perceptui.core.holders import holder_of_port
from perceptui.core.wording import as_typed

if TYPE_CHECKING:
    from perceptui.core.device.emulated.rig import Rig
    from perceptui.core.firmware.quantize import BoardModel

# pyserial looks here for protocol_virtual and protocol_sim.
serial.protocol_handler_packages.append("perceptui.core.device.emulated")

# What using an unplugged port raises. SerialException is an OSError; termios.error is not.
PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
if sys.platform != "win32":
    import termios

    PORT_ERRORS += (termios.error,)

GRANT_ACCESS = "Run `sudo usermod -aG dialout $USER` and log in again."

_PARSING_ERRORS = (ValueError, LookupError, TypeError)
_OPENING_ERRORS = (*PORT_ERRORS, ValueError, OverflowError)
_READ_TIMEOUT = 0.1
_FASTEST_BAUD = 2**31 - 1  # that a driver can be asked for
_NETWORK = ("socket", "rfc2217")
_URL_FORMS = {
    "virtual": VIRTUAL,
    "sim": "sim://uno or sim://mega",
    "socket": "socket://HOST:PORT",
    "rfc2217": "rfc2217://HOST:PORT",
    "hwgrep": "hwgrep://PATTERN, with a regular expression such as 2341:0043",
    "loop": "loop://",
    "spy": "spy://PORT",
    "alt": "alt://PORT?class=NAME",
}
_MISSING = "There is no port {url}. Plug the board in; `perceptui doctor` lists the ports."
_BUSY = "{url} is in use. Close the program that has it, such as the Arduino IDE's serial monitor."
_CURES = {
    errno.ENOENT: _MISSING,
    errno.EACCES: "No permission to open {url}. " + GRANT_ACCESS,
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
}
# For these pyserial sets no errno. The first two are how it reports any failure on Windows.
_CURES_BY_TEXT = {
    "FileNotFoundError(": _MISSING,
    "PermissionError(": _BUSY,
    f"configure port: ({errno.ENOTTY},": "{url} is not a serial port. See `perceptui doctor`.",
}


class PortInfo(NamedTuple):
    url: str
    description: str
    board: str | None  # as `find_board` takes it, where the port says what it is


EMULATED_PORTS = (
    PortInfo(VIRTUAL, "pretend board (needs nothing)", None),
    PortInfo("sim://uno", "simulated Uno (the real firmware on simavr)", "uno"),
    PortInfo("sim://mega", "simulated Mega (the real firmware on simavr)", "mega"),
)


def list_ports() -> list[PortInfo]:
    """This computer's ports with known boards first, then the emulated ones."""
    found = []
    for port in comports():
        board = board_with_id((port.vid, port.pid))
        description = find_board(board).title if board else port.description
        description = "serial port" if description == "n/a" else description
        found.append(PortInfo(port.device, description, board))
    return [*sorted(found, key=lambda port: (port.board is None, port.url)), *EMULATED_PORTS]


def board_on(url: str) -> str | None:
    """Which board a port says that it has."""
    address = url.partition("?")[0]
    address = address.lower() if is_emulated(url) else address
    return next((port.board for port in list_ports() if port.url == address), None)


def board_for(url: str, asked: str | None, configured: str) -> Board:
    """The board that was asked for, or else the port's, or else the config's.

    An FQBN stands as it is, even the config's, since a USB id does not tell which core is wanted.
    With a name, the port still decides the edition, such as an Uno R4 WiFi.
    """
    named, key = find_board(asked or configured), board_on(url)
    if key is None or (is_fqbn(asked or configured) and not is_emulated(url)):
        return named
    seen = find_board(key)
    return named if asked and seen.name != named.name else seen


def open_port(
    url: str, baud: int = BAUD, model: "BoardModel | None" = None, rig: "Rig | None" = None
) -> serial.SerialBase:
    """Open a port. An emulated board starts as `rig` has it, or else with `model` flashed."""
    _check_url(url)
    try:
        port = serial.serial_for_url(
            url, baud, timeout=_READ_TIMEOUT, exclusive=True, do_not_open=True
        )
        if is_emulated(url):
            from perceptui.core.device.emulated.rig import make_rig  # which loads numpy

            port.rig = rig or make_rig(url, model)  # type: ignore[attr-defined]
        port.open()
    except PerceptuiError:
        raise
    except Exception as error:
        # pyserial's handlers raise whatever they run into while they take a URL apart.
        if is_emulated(url) and not isinstance(error, _OPENING_ERRORS):
            raise
        raise PerceptuiError(_cure(url, baud, error)) from error
    return port


def _scheme(url: str) -> str | None:
    return url.partition("://")[0].lower() if "://" in url else None


def _check_url(url: str) -> None:
    """Faults that pyserial would take for a failure to connect."""
    if not url.strip() or "\0" in url:
        raise PerceptuiError("Name a port. `perceptui doctor` lists them.")
    if _scheme(url) in _NETWORK:
        try:
            number = urlsplit(url).port
        except ValueError as error:
            raise PerceptuiError(_malformed(url)) from error
        if number is None:
            form = _URL_FORMS[str(_scheme(url))]
            raise PerceptuiError(f"{url} has no port number. Write it as in {form}.")


def _cure(url: str, baud: int, error: BaseException) -> str:
    by_text = (cure for text, cure in _CURES_BY_TEXT.items() if text in str(error))
    if cure := _CURES.get(getattr(error, "errno", 0)) or next(by_text, None):
        if cure == _BUSY and (holder := holder_of_port(url)):
            return (
                f"{url} is in use by {holder}. Close that, or run "
                f"`perceptui --port {as_typed(url)}`, which "
                "offers to take the port over."
            )
        return cure.format(url=url)
    if baud > _FASTEST_BAUD or "baud" in str(error).lower().replace(url.lower(), ""):
        return f"{url} cannot be set to {baud} baud. Use the rate in the sketch's Serial.begin()."
    wrapped = isinstance(error, OSError) and isinstance(error.__context__, _PARSING_ERRORS)
    if _scheme(url) is not None and (wrapped or not isinstance(error, PORT_ERRORS)):
        return _malformed(url)
    return f"Cannot open {url}: {error}."


def _malformed(url: str) -> str:
    if form := _URL_FORMS.get(str(_scheme(url))):
        return f"Cannot open {url}: the address or an option is wrong. Write it as in {form}."
    kinds = ", ".join(f"{scheme}://" for scheme in _URL_FORMS)
    return f"Cannot open {url}: there is no such kind of port. Name a device, or one of {kinds}."
