"""The real workbench in a real process, behind a pty and a terminal emulator."""

import asyncio
import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import asynccontextmanager

import pyte

PATIENCE = 120
# Makes the pty the controlling terminal, so that closing it hangs up as sshd does.
_LOGIN = (
    "import os, sys; os.login_tty(0); sys.argv[0] = 'perceptui'; {redirect}"
    "from perceptui.tui.cli.main import main; main()"
)


class Terminal:
    def __init__(
        self, *arguments, size=(80, 24), folder=None, errors=None, program=None, **environment
    ):
        self.output = bytearray()
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._shown = 0
        self._near, far = pty.openpty()
        self.resize(*size)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in ("NO_COLOR", "COLUMNS", "LINES") and not name.startswith("LC_")
        }
        usual = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        # As the shell's 2>FILE does.
        redirect = f"sys.stderr = sys.__stderr__ = open({errors!r}, 'w'); " if errors else ""
        redirect += "os.dup2(sys.stderr.fileno(), 2); "
        other = f"os.execvp({program!r}, [{program!r}, *sys.argv[1:]]); " if program else ""
        self.process = subprocess.Popen(
            [sys.executable, "-c", _LOGIN.format(redirect=other + redirect), *map(str, arguments)],
            stdin=far,
            stdout=far,
            stderr=far,
            cwd=folder,
            env=inherited | usual | environment,
        )
        os.close(far)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        if self._near is not None:
            os.close(self._near)
            self._near = None

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self._near, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def send(self, keys):
        os.write(self._near, keys if isinstance(keys, bytes) else keys.encode())

    def read(self, timeout):
        """Whatever comes first within `timeout` seconds."""
        chunk = b""
        if select.select([self._near], [], [], timeout)[0]:
            try:
                chunk = os.read(self._near, 1 << 16)
            except OSError:  # the process has closed its end
                time.sleep(timeout)
        self.output += chunk
        return chunk

    @asynccontextmanager
    async def reading(self):
        """While a test is busy elsewhere. A full pty would look like a stalled link."""
        asyncio.get_running_loop().add_reader(self._near, self.read, 0)
        try:
            yield
        finally:
            asyncio.get_running_loop().remove_reader(self._near)

    def text(self):
        # The emulator knows nothing of the keyboard protocol's sequences.
        fresh = self.output[self._shown :].replace(b"\x1b[>25u", b"").replace(b"\x1b[<u", b"")
        self._stream.feed(bytes(fresh))
        self._shown = len(self.output)
        return "\n".join(self.screen.display)

    def until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Gave up waiting for {what}:\n{self.text()}"
            if not self.read(0.05) and self.process.poll() is not None:
                assert condition(), f"The workbench stopped before {what}:\n{self.text()}"

    def sees(self, text):
        self.until(lambda: text in self.text(), repr(text))

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None, "the exit")
        while self.read(0):  # its last words
            pass
        return self.process.returncode
