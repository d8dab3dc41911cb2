"""Asks a board that runs one of our sketches, and waits for its replies."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Protocol

import serial

from perceptui.core.boards import (
    BOARDS,
    DEFAULT_BOARD,
    PUSH_PRECISION,
)
from perceptui.core.device import protocol
from perceptui.core.device.ports import PORT_ERRORS
from perceptui.core.device.protocol import Answer, Fed, Identity, Reply
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.keys import input_codes, keys_taken, legend, with_legend
from perceptui.core.firmware.sensor_match import rates_differ, require_units
from perceptui.core.firmware.sketch import push_room
from perceptui.core.sensors import sensor_with_driver

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

_ATTEMPTS = 3  # for a line that was damaged or lost on the way
_LONGEST_LINE = 1 << 16
LONGEST_LEARNING = 10.0  # seconds; well beyond that of the largest job on an Uno
_TAKES = {None: "single readings", "gesture": "gestures", "continuous": "continuous motion"}


class Channel(Protocol):
    def send(self, line: str) -> None: ...

    def receive(self, timeout: float) -> str | None:
        """The next whole line, or None if none came in time."""


class PortChannel:
    """Lines to and from a port that nothing else is reading."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port
        self._unread = b""

    def send(self, line: str) -> None:
        try:
            self._port.write(f"{line}\n".encode())
        except PORT_ERRORS as error:
            raise self._lost() from error

    def receive(self, timeout: float) -> str | None:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._unread:
            if time.monotonic() > deadline:
                return None
            try:
                arrived = self._port.read(self._port.in_waiting or 1)  # type: ignore[attr-defined]
            except PORT_ERRORS as error:
                raise self._lost() from error
            self._unread = self._unread[-_LONGEST_LINE:] + arrived
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="replace").rstrip("\r")

    def _lost(self) -> PerceptuiError:
        return PerceptuiError(f"Lost the board on {self._port.port}. Plug it in and try again.")


class BoardClient:
    def __init__(self, channel: Channel, timeout: float = 5.0) -> None:
        self._channel = channel
        self._timeout = timeout

    def identify(self, timeout: float = 8.0) -> Identity:
        """Who is there. Opening a port resets most boards, so this waits out the bootloader."""
        deadline, patience = time.monotonic() + timeout, 0.5
        latest, is_learning = deadline + LONGEST_LEARNING, False
        while (left := deadline - time.monotonic()) > 0:
            if not is_learning:
                self._channel.send("\nid")  # the line end clears what was typed before
            is_learning = False
            for line in self._lines(min(patience, left)):
                if line.startswith("ok id "):
                    return _identity(line)
                if "ready protocol=" in line:
                    self._channel.send("id")
                if protocol.parse_learning(line):  # it will answer when it has finished
                    deadline, is_learning = min(max(deadline, time.monotonic() + 2), latest), True
            # A Mega stays in its bootloader for as long as bytes keep coming.
            patience *= 2
        raise PerceptuiError(
            "The board does not answer as a perceptui sketch does. Check the port, or put a"
            " sketch on it with flash."
        )

    def infer(self, raw: Iterable[float]) -> Answer:
        """The board's answer to one raw row, bit for bit."""
        reply = self.ask(protocol.exact_line(raw))
        answer = protocol.parse_exact(reply.text)
        if answer is None:
            raise PerceptuiError("The board's answer came garbled. Check the cable.")
        return answer

    def reset(self) -> None:
        """Pause a board with a model of motion, and have it forget the samples so far."""
        self.ask("reset")

    def feed(self, values: Iterable[float]) -> Fed:
        """Give that model samples, one after another. It stops at one that ends a window."""
        fed = protocol.parse_fed(self.ask(protocol.feed_line(values), attempts=1).text)
        if fed is None:
            raise PerceptuiError("The board's answer came garbled. Check the cable.")
        return fed

    def stream(self, on: bool) -> None:
        self.ask(f"stream {'on' if on else 'off'}")

    @contextmanager
    def paused(self, board: Identity) -> Iterator[None]:
        """Have the board's whole attention, so that a long line cannot overrun its buffer."""
        if board.sensor:
            begin, end = "pause", "resume"
        else:  # a sketch of format 1, which waits a little after every command
            begin, end = "stream off", f"stream {'on' if board.streaming else 'off'}"
        self.ask(begin)
        try:
            yield
        finally:
            with suppress(PerceptuiError):  # a lost board has been reported already
                self.ask(end)

    def forget(self) -> Identity:
        """Discard pushed weights, which brings back the flashed model."""
        return _identity(f"ok forget {self.ask('forget').text}")

    def push(
        self,
        model: "BoardModel",
        progress: Callable[[float], None] | None = None,
        rename: bool = False,
    ) -> Identity:
        """Send new weights, which the board keeps through a power cycle if it can.

        Raises `NeedsRename` for a model whose inputs have other names, unless `rename` is set.
        """
        if model.precision != PUSH_PRECISION:
            raise PerceptuiError(
                f"Only int16 weights can be pushed, and these are {model.precision}. Use flash."
            )
        board = self.identify()
        if board.classes:
            raise PerceptuiError(
                "This board learns by itself, and takes no push. Teach it instead."
            )
        taken = keys_taken(model, board.keys, "The board", rename)
        if not (all(taken) or board.sensor):
            raise PerceptuiError("The board's sketch is too old to leave a reading out. Use flash.")
        _require_same_stream(board, model, taken)
        blob = with_legend(model.blob(), legend(model, taken) if board.sensor else b"")
        _require_room(board, model, len(blob))
        self.ask(protocol.load_line(blob))
        for offset in range(0, len(blob), protocol.CHUNK):
            self.ask(protocol.data_line(blob, offset))
            if progress:
                progress(min((offset + protocol.CHUNK) / len(blob), 1))
        identity = _identity(f"ok done {self.ask('done').text}")
        if identity.model != model.hash:
            raise PerceptuiError("The board did not take the new weights. Push them again.")
        return identity

    def ask(
        self,
        line: str,
        attempts: int = _ATTEMPTS,
        patience: float = 0,
        hear: Callable[[str], None] | None = None,
    ) -> Reply:
        """All but `feed` and `teach` can be repeated safely, so one that fails is sent again.

        `patience` is for a command that takes seconds. `hear` gets the lines before its reply.
        """
        command = line.partition(" ")[0]
        for _ in range(attempts):
            self._channel.send(line)
            reply = self._reply_to(command, max(patience, self._timeout), hear)
            if reply is None:
                self.identify(self._timeout)  # so that a late reply is not taken for the next one
            elif reply.ok:
                return reply
        if reply is None:
            raise PerceptuiError(f"The board does not answer '{command}'. Check the cable.")
        raise PerceptuiError(f"The board refused '{command}': {reply.text}.")

    def _reply_to(
        self, command: str, timeout: float, hear: Callable[[str], None] | None
    ) -> Reply | None:
        for line in self._lines(timeout):
            if hear:
                hear(line)
            reply = protocol.parse_reply(line)
            if reply and reply.command == command:
                return reply
        return None

    def _lines(self, timeout: float) -> Iterator[str]:
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            line = self._channel.receive(left)
            if line is not None:
                yield line


def _identity(line: str) -> Identity:
    identity = protocol.parse_identity(line)
    if identity is None or identity.protocol != protocol.VERSION:
        raise PerceptuiError(
            f"The board's sketch does not speak version {protocol.VERSION} of the protocol."
            " Replace it with flash."
        )
    return identity


def _require_same_stream(board: Identity, model: "BoardModel", taken: tuple[bool, ...]) -> None:
    """A push cannot change how the sketch cuts its readings up, nor their rate or units."""
    window = model.window
    if board.motion != (window.motion if window else None):
        raise PerceptuiError(
            f"The board's sketch is for {_TAKES[board.motion]}, and this model for"
            f" {_TAKES[window.motion if window else None]}. Use flash."
        )
    if window is None:
        return
    trained = window.rate or model.config.rate
    if board.rate and rates_differ(board.rate, trained):
        raise PerceptuiError(
            f"The board reads its sensor at {board.rate:g} Hz, but this model is for"
            f" {trained:.4g} Hz. Use flash."
        )
    require_units(sensor_with_driver(board.sensor, board.keys), taken, window)


def _require_room(board: Identity, model: "BoardModel", size: int) -> None:
    if board.codes != input_codes(model):
        raise PerceptuiError(
            "This model's input columns have other labels than the board's sketch was built with,"
            " so the sketch would pass it the wrong ones. Use flash."
        )
    if not board.room:
        raise PerceptuiError("This board has no room for pushed weights. Use flash.")
    if model.program.box_labels:
        raise PerceptuiError("A model that a board has learned cannot be pushed. Use flash.")
    if model.program.version > board.blob:
        raise PerceptuiError(
            "The board's sketch is from an earlier perceptui, and cannot run this model. Use flash"
            " once, and pushes will work again. For a sketch of your own, first export --force."
        )
    if size > board.room:
        raise PerceptuiError(
            f"These weights take {size:,} bytes, and the board has room to push {board.room:,}."
            " Use flash, or a smaller network."
        )
    room = push_room(len(board.keys), BOARDS.get(board.board, BOARDS[DEFAULT_BOARD]), model.window)
    if not model.fits(room):
        inputs = f"{room.inputs} features" if model.window else f"{room.levels} numbers and flags"
        raise PerceptuiError(
            f"A push to this board takes at most {room.outputs} outputs, {room.widest} neurons in a"
            f" layer, and {inputs} as inputs. Use flash."
        )
