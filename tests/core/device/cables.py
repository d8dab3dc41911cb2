"""Stand-ins for a USB cable and for a serial server, which the tests start and control."""

import os
import select
import socket
import threading
import time
import tty
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import serial
from serial.rfc2217 import PortManager

from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.emulated.virtual import VirtualBoard
from perceptui.core.device.emulated.virtual_learner import VirtualLearner
from perceptui.core.device.ports import open_port

PATIENCE = 60  # seconds; only a failing test waits this long
NOISE = [
    bytes(range(256)),
    b"\xff\xfe\xc3(\n",
    b"\x1b[2J\x1b]0;title\x07\x9b31m\n",
    b"[/] [bold]x [/red]\n",
    b"R: nan G: 1 B: 2\n",
    b"R: ovf G: 1 B: 2\n",
    b"x" * 40_000 + b"\n",
]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


class Cable:
    """A pty under a name that comes and goes, as a USB port's does."""

    def __init__(self, path="ttyFAKE"):
        self.url = str(Path(path).absolute())
        self.plugged = False
        self._heard = b""
        self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug(self):
        self._board_end, self._pc_end = os.openpty()
        tty.setraw(self._pc_end)
        Path(self.url).symlink_to(os.ttyname(self._pc_end))
        self.plugged = True

    def unplug(self):
        if self.plugged:
            self.plugged = False
            Path(self.url).unlink()
            os.close(self._board_end)
            os.close(self._pc_end)

    def say(self, data):
        while data:
            data = data[os.write(self._board_end, data) :]

    def receive(self, timeout=0):
        ready, _, _ = select.select([self._board_end], [], [], timeout)
        return os.read(self._board_end, 1 << 16) if ready else b""

    def heard(self):
        self._heard += self.receive()
        return self._heard


class CabledBoard:
    """One of our boards on a cable, which can be pulled out just as a command arrives."""

    def __init__(self, model=None, config=None):
        rig = make_rig("virtual://", model, config)
        self.cable, self.sensor = Cable(), rig.sensor
        self.url = self.cable.url
        self.pull_at = None
        self._board = (VirtualLearner if rig.circuit.buttons else VirtualBoard)(rig)
        self._start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()

    def plug_in_again(self):
        self._thread.join()
        self.pull_at = None
        self.cable.plug()
        self._board.boot()
        self._start()

    def _start(self):
        self._running = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        while self._running:
            arrived = self.cable.receive(max(self._board.run(), 0) * (not self._board.output))
            if self.pull_at and self.pull_at in arrived:
                break
            self._board.receive(arrived)
            self.cable.say(bytes(self._board.output))
            self._board.output.clear()
        self.cable.unplug()


@contextmanager
def serial_server(scheme, model=None):
    """Serves a virtual board on loopback, as a bare socket or by RFC 2217. Gives its URL."""
    stopping = threading.Event()

    def serve(listener):
        with suppress(OSError), listener.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            settings = serial.serial_for_url("loop://")  # takes the baud rate and control lines
            wire = SimpleNamespace(write=client.sendall)
            manager = PortManager(settings, wire) if scheme == "rfc2217" else None
            with open_port("virtual://", model=model) as board:
                while not stopping.is_set():
                    if select.select([client], [], [], 0.002)[0]:
                        if not (data := client.recv(4096)):
                            return
                        board.write(b"".join(manager.filter(data)) if manager else data)
                    output = board.read(board.in_waiting)
                    client.sendall(b"".join(manager.escape(output)) if manager else output)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        thread = threading.Thread(target=serve, args=(listener,), daemon=True)
        thread.start()
        try:
            yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            stopping.set()
            thread.join()
