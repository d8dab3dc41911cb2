"""A serial port that is read on its own thread, and opened again after an unplug."""

import queue
import select
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress

import serial
from serial import rfc2217
from serial.urlhandler import protocol_socket

from perceptui.core.device.ports import PORT_ERRORS
from perceptui.core.device.transcript import RECEIVED, SENT, Line, LineSplitter, Transcript
from perceptui.core.errors import PerceptuiError

BAUD_RATES = (9600, 19200, 38400, 57600, 115200, 230400, 250000, 500000, 1_000_000, 2_000_000)
LINE_ENDINGS = {"lf": "\n", "crlf": "\r\n", "cr": "\r", "none": ""}
RESET_SECONDS = 2.0  # opening resets an Uno, whose bootloader then swallows 1.4 s of input
SILENT_SECONDS = 4.0
RETRY_SECONDS = 0.5
WRITE_SECONDS = 5.0  # a native-USB sketch that never reads would block a write for ever
_QUIET_SECONDS = 0.1
_SAMPLE_BYTES = 200  # how much of the latest input is judged for a wrong baud rate


class Link:
    """One port's traffic goes to the transcript, and each received line to `listener` as well.

    `open_port` makes the connection, and `on_connect` is told before its first line comes. The
    listener runs on the reading thread.
    """

    def __init__(
        self,
        open_port: Callable[[], serial.SerialBase],
        transcript: Transcript,
        listener: Callable[[list[Line]], None],
        on_connect: Callable[[], None] = lambda: None,
    ) -> None:
        self._open_port = open_port
        self._transcript = transcript
        self._listener = listener
        self._on_connect = on_connect
        self._port: serial.SerialBase | None = None
        self._splitter = LineSplitter()
        self._latest = b""
        self._opened_at = self._heard_at = 0.0
        self._retry_error = ""
        self._inbox: queue.SimpleQueue[str | None] | None = None
        self._thread: threading.Thread | None = None
        self._closing = threading.Event()
        self._awake = threading.Event()
        self._writing = threading.Lock()
        self._talking = threading.Lock()

    def open(self, patient: bool = False) -> None:
        """Connect, or raise. When `patient`, a failure is a `problem`, and it keeps trying."""
        self._closing.clear()
        if patient:
            self._try_to_connect()
        else:
            self._connect(self._open_port())
        thread = threading.Thread(target=self._run, name="serial link", daemon=True)
        thread.start()
        self._thread = thread  # only now, since `close` may join it from another thread

    def close(self) -> None:
        """Let go of the port. It is free for another program once this returns."""
        self._closing.set()
        if thread := self._thread:
            thread.join()
        self._thread = None

    @property
    def connected(self) -> bool:
        return self._port is not None

    @property
    def unfinished(self) -> Line | None:
        """The start of a line whose end has not come, such as a prompt."""
        start = self._splitter.unfinished
        return Line(self._heard_at, RECEIVED, start, whole=False) if start else None

    @property
    def problem(self) -> str:
        """What seems to be wrong and how to cure it, or nothing."""
        port = self._port
        if port is None:
            return self._retry_error if self._thread else ""
        if _is_garbled(self._latest):
            return (
                f"This is not text, so {port.baudrate} baud is probably wrong."
                " Use the rate in the sketch's Serial.begin()."
            )
        if not self._latest and time.monotonic() - self._opened_at > SILENT_SECONDS:
            return "The board is silent. Check that its sketch prints, and the port and baud rate."
        return ""

    def send(self, text: str) -> None:
        """Write `text` as it is. Just after opening, this waits until the board has started."""
        self._awake.wait(self._opened_at + RESET_SECONDS - time.monotonic())
        data = text.encode(errors="replace")
        with self._writing:
            port = self._port
            if port is None:
                raise _lost()
            self._transcript.add([Line(time.time(), SENT, data)])
            try:
                port.write(data)
            except serial.SerialTimeoutException as error:
                raise PerceptuiError(
                    "The board takes no more input. Check that its sketch reads Serial."
                ) from error
            except PORT_ERRORS as error:
                raise _lost() from error

    @contextmanager
    def channel(self) -> Iterator["LinkChannel"]:
        """A conversation with the board, one at a time. The transcript still sees all of it."""
        with self._talking:
            self._inbox = queue.SimpleQueue()
            try:
                yield LinkChannel(self, self._inbox)
            finally:
                self._inbox = None

    def _connect(self, port: serial.SerialBase) -> None:
        with suppress(*PORT_ERRORS):  # if it has gone already, the first read will say so
            if isinstance(port, protocol_socket.Serial):
                port.timeout = 0  # see _read
            if not isinstance(port, rfc2217.Serial):  # which refuses one
                port.write_timeout = WRITE_SECONDS
        self._splitter, self._latest = LineSplitter(), b""
        self._opened_at = time.monotonic()
        self._awake.clear()
        self._on_connect()
        self._transcript.note(f"connected to {port.port}")
        self._port = port

    def _try_to_connect(self) -> None:
        # A host that is down takes seconds to time out, and closing must not wait for that.
        opening: Future[serial.SerialBase] = Future()
        threading.Thread(target=_fulfil, args=(opening, self._open_port), daemon=True).start()
        while not wait([opening], _QUIET_SECONDS).done:
            if self._closing.is_set():
                opening.add_done_callback(_discard)
                return
        try:
            self._connect(opening.result())
        except PerceptuiError as error:
            self._retry_error = f"Waiting for the board. {error}"

    def _run(self) -> None:
        while True:
            if port := self._port:
                self._listen(port)
            if self._closing.wait(RETRY_SECONDS):
                return
            self._try_to_connect()

    def _listen(self, port: serial.SerialBase) -> None:
        try:
            while not self._closing.is_set():
                self._take_in(_read(port))
            if port.in_waiting:  # type: ignore[attr-defined]
                self._take_in(_read(port))
        except PORT_ERRORS:
            self._retry_error = "Lost the board. Plug it in again, and it reconnects by itself."
        finally:
            self._port = None
            self._deliver(self._splitter.finish())
            self._transcript.note("disconnected" if self._closing.is_set() else "lost the board")
            if inbox := self._inbox:
                inbox.put(None)
            # Closing at once also frees the port's name for the board's return. But pyserial
            # crashes if its port is closed in the middle of a write.
            with self._writing, suppress(*PORT_ERRORS):
                port.close()

    def _take_in(self, chunk: bytes) -> None:
        if chunk:
            self._latest = (self._latest + chunk)[-_SAMPLE_BYTES:]
            self._heard_at = time.time()
            self._awake.set()
        self._deliver(self._splitter.feed(chunk))

    def _deliver(self, lines: list[Line]) -> None:
        if not lines:
            return
        self._transcript.add(lines)
        self._listener(lines)
        if inbox := self._inbox:
            for line in lines:
                inbox.put(line.text)


class LinkChannel:
    """What a `BoardClient` needs of a link."""

    def __init__(self, link: Link, inbox: "queue.SimpleQueue[str | None]") -> None:
        self._link = link
        self._inbox = inbox

    def send(self, line: str) -> None:
        self._link.send(f"{line}\n")

    def receive(self, timeout: float) -> str | None:
        try:
            line = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        if line is None:
            raise _lost()
        return line


def _fulfil(opening: Future[serial.SerialBase], open_port: Callable[[], serial.SerialBase]) -> None:
    try:
        opening.set_result(open_port())
    except Exception as error:
        opening.set_exception(error)


def _discard(opening: Future[serial.SerialBase]) -> None:
    if not opening.exception():
        opening.result().close()


def _lost() -> PerceptuiError:
    return PerceptuiError("The board is not connected. Plug it in and try again.")


def _read(port: serial.SerialBase) -> bytes:
    """What has arrived. Asking for more would lose it all if the port broke during the wait."""
    if isinstance(port, protocol_socket.Serial):  # its in_waiting is never more than 1
        select.select([port], [], [], _QUIET_SECONDS)
        return port.read(1 << 16)
    return port.read(port.in_waiting or 1)  # type: ignore[attr-defined]


def _is_garbled(sample: bytes) -> bool:
    text = sample.decode(errors="replace")
    odd = sum(char == "\ufffd" or not (char.isprintable() or char.isspace()) for char in text)
    return len(text) >= 16 and odd > len(text) / 4
