"""From a model to a board that answers with it: compile, upload, and check."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from perceptui.core.boards import Board, find_board
from perceptui.core.device.client import BoardClient, PortChannel
from perceptui.core.device.emulated.address import is_emulated, is_virtual
from perceptui.core.device.emulated.rig import Rig, make_rig
from perceptui.core.device.emulated.simulator import Simulator, bootloader
from perceptui.core.device.ports import list_ports, open_port
from perceptui.core.device.protocol import Identity, parse_identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import KINDS
from perceptui.core.firmware.estimate import require_fit
from perceptui.core.firmware.folder import sketch_for
from perceptui.core.firmware.toolchain import compile_sketch, upload, upload_with_avrdude
from perceptui.core.model.config import Config

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

_BOOTLOADER_LINGERS = 1.0  # seconds; a Leonardo's keeps the port for half of that
_REAPPEARS_WITHIN = 10.0  # seconds; a native-USB port is gone while its board restarts
_GREETS_WITHIN = 2.5  # seconds from a reset, with the time that a bootloader takes


def flash(
    model: "BoardModel | None",
    url: str,
    board: Board,
    progress: Callable[[str], None] = lambda step: None,
    sketch: str | None = None,
    config: Config | None = None,
    rename: bool = False,
    on_move: Callable[[str], None] = lambda port: None,
) -> Identity:
    """Put `model` on the board. `sketch`, `config` and `rename` are as for `sketch_for`.

    A board with native USB may come back on another port, which `on_move` is told.
    """
    if is_emulated(url):
        return _flash_emulated(model, url, board, progress, sketch, config, rename)
    if "://" in url:
        raise PerceptuiError(
            f"An upload has to reset the board, which {url.lower().partition('://')[0]}:// cannot."
            " Run flash on the computer that the board is plugged into, or use push."
        )
    open_port(url).close()  # to fail before compiling, and with the cure
    sources = sketch_for(model, board, sketch, config, rename)
    progress(f"Compiling for the {board.title}")
    firmware = compile_sketch(sources, board, reuse=sketch is None or sketch in KINDS)
    progress("Uploading")
    others = {port.url for port in list_ports()} - {url}
    expected = upload(firmware, board, url)
    if board.native_usb:
        time.sleep(_BOOTLOADER_LINGERS)
    found, identity = _find_again([expected, url], others, board)
    if found != url:
        on_move(found)
    return _require_model(identity, model)


def _flash_emulated(
    model: "BoardModel | None",
    url: str,
    board: Board,
    progress: Callable[[str], None],
    sketch: str | None,
    config: Config | None,
    rename: bool,
) -> Identity:
    if is_virtual(url) and sketch is not None and not (config and config.buttons):
        raise PerceptuiError("virtual:// runs no C, so it takes no --sketch. Use sim://uno.")
    rig = make_rig(url, model, config, sketch, rename)
    if is_virtual(url) and model:
        require_fit(model, board, rig.circuit)
    if rig.eeprom and (lock := rig.eeprom.take()):
        rig.eeprom.save(anyway=True)  # which makes it the latest
        lock.release()
    if is_virtual(url):
        return _require_model(_identify_afresh(url, rig), model)
    progress(f"Compiling for the {rig.board.title}")
    firmware = rig.firmware.parent
    progress("Uploading")
    boot, simulator = bootloader(rig.board.name), Simulator(rig)
    simulator.start(boot)
    try:
        upload_with_avrdude(firmware, rig.board, simulator.device)
        return _require_model(_identify_afresh(simulator.device), model)
    finally:
        simulator.stop()


def greeting_on(url: str) -> Identity | None:
    """What one of our sketches says as its port is opened. Nothing is written to the board."""
    with open_port(url) as port:
        channel, deadline = PortChannel(port), time.monotonic() + _GREETS_WITHIN
        while (left := deadline - time.monotonic()) > 0:
            _, ready, rest = (channel.receive(left) or "").partition("ready protocol=")
            if ready:
                return parse_identity(ready + rest)
    return None


def _find_again(expected: list[str], others: set[str], board: Board) -> tuple[str, Identity]:
    """The board's port after an upload, and its answer there. The `others` are left alone."""
    deadline = time.monotonic() + _REAPPEARS_WITHIN
    while True:
        appeared = [
            port.url
            for port in list_ports()
            if port.url not in others and port.board and find_board(port.board).name == board.name
        ]
        for url in dict.fromkeys([*expected, *appeared]):
            try:
                return url, _identify_afresh(url)
            except PerceptuiError as error:  # the port may open, and then go with the bootloader
                failure = error
        if time.monotonic() > deadline:
            raise PerceptuiError(
                "The upload went through, but the sketch was not heard from. Press the board's"
                f" reset button, and see `perceptui doctor` for its port. The last try: {failure}"
            )
        time.sleep(0.2)


def _identify_afresh(url: str, rig: Rig | None = None) -> Identity:
    with open_port(url, rig=rig) as port:
        client = BoardClient(PortChannel(port))
        if (identity := client.identify()).classes:
            return identity  # what a board has been taught outlasts an upload
        return client.forget()  # the same build may have had weights pushed to it before


def _require_model(identity: Identity, model: "BoardModel | None") -> Identity:
    held = None if identity.source == "learned" else identity.model
    if held != (model.hash if model else None):
        raise PerceptuiError("After the upload, the board answers with another model. Flash again.")
    return identity
