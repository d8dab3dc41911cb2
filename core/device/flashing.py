"""From a model to a board that answers with it: compile, upload, and check."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from perceptui.core.boards import Board
from perceptui.core.device.client import BoardClient, PortChannel
from perceptui.core.device.emulated.address import is_emulated, is_virtual
from perceptui.core.device.emulated.rig import Rig, make_rig
from perceptui.core.device.emulated.simulator import Simulator, bootloader
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import Identity, parse_identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import KINDS
from perceptui.core.firmware.estimate import require_fit
from perceptui.core.firmware.folder import sketch_for
from perceptui.core.firmware.toolchain import compile_sketch, upload, upload_with_avrdude
from perceptui.core.model.config import Config

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

_REAPPEARS_WITHIN = 5.0  # seconds; a native-USB port is gone while its board restarts
_GREETS_WITHIN = 2.5  # seconds from a reset, with the time that a bootloader takes


def flash(
    model: "BoardModel | None",
    url: str,
    board: Board,
    progress: Callable[[str], None] = lambda step: None,
    sketch: str | None = None,
    config: Config | None = None,
    rename: bool = False,
) -> Identity:
    """Put `model` on the board. The last three arguments are as for `sketch_for`."""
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
    upload(firmware, board, url)
    return _confirm(url, model)


def _flash_emulated(
    model: "BoardModel | None",
    url: str,
    board: Board,
    progress: Callable[[str], None],
    sketch: str | None,
    config: Config | None,
    rename: bool,
) -> Identity:
    if is_virtual(url) and sketch is not None:
        raise PerceptuiError("virtual:// runs no C, so it takes no --sketch. Use sim://uno.")
    rig = make_rig(url, model, config, sketch, rename)
    if is_virtual(url):
        if model:
            require_fit(model, board, rig.circuit)
        return _confirm(url, model, rig)
    progress(f"Compiling for the {rig.board.title}")
    firmware = rig.firmware.parent
    progress("Uploading")
    boot, simulator = bootloader(rig.board.name), Simulator(rig)
    simulator.start(boot)
    try:
        upload_with_avrdude(firmware, rig.board, simulator.device)
        return _confirm(simulator.device, model)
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


def _confirm(url: str, model: "BoardModel | None", rig: Rig | None = None) -> Identity:
    deadline = time.monotonic() + _REAPPEARS_WITHIN
    while True:
        try:
            port = open_port(url, rig=rig)
            break
        except PerceptuiError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
    with port:
        client = BoardClient(PortChannel(port))
        client.identify()
        identity = client.forget()  # the same build may have had weights pushed to it before
    if identity.model != (model.hash if model else None):
        raise PerceptuiError("After the upload, the board answers with another model. Flash again.")
    return identity
