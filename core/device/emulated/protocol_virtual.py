"""pyserial's handler for `virtual://`: a port with a virtual board on its other end."""

import math
import threading
import time
from typing import Any

from serial.serialutil import PortNotOpenError

from perceptui.core.device.emulated.emulated_port import EmulatedPort
from perceptui.core.device.emulated.virtual import VirtualBoard
from perceptui.core.device.emulated.virtual_learner import VirtualLearner


class Serial(EmulatedPort):
    """The board has no thread: it runs only while someone reads from it or writes to it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._changed = threading.Condition()
        super().__init__(*args, **kwargs)

    def open(self) -> None:
        self._take_board()
        self._board = (VirtualLearner if self.rig.circuit.buttons else VirtualBoard)(self.rig)
        self.is_open = True

    def close(self) -> None:
        with self._changed:
            self.is_open = False
            self._leave_board()
            self._changed.notify_all()

    def power_cycle(self) -> None:
        with self._changed:
            self._board.boot()
            self._changed.notify_all()

    def set_button(self, pin: int, down: bool) -> None:
        with self._changed:
            self._run()
            self._board.set_button(pin, down)
            self._changed.notify_all()

    def press(self, pin: int) -> None:
        with self._changed:
            self._run()
            self._board.press(pin)
            self._run()
            self._changed.notify_all()

    @property
    def pins(self) -> dict[int, float]:
        with self._changed:
            if self.is_open:
                self._board.run()
            return self._board.pins

    @property
    def in_waiting(self) -> int:
        with self._changed:
            self._run()
            return len(self._board.output)

    def read(self, size: int = 1) -> bytes:
        deadline = time.monotonic() + (math.inf if self.timeout is None else self.timeout)
        with self._changed:
            while True:
                idle = self._run()
                left = deadline - time.monotonic()
                if len(self._board.output) >= size or left <= 0:
                    break
                self._changed.wait(min(idle, left))
            taken = bytes(self._board.output[:size])
            del self._board.output[:size]
            return taken

    def write(self, data: Any) -> int:
        with self._changed:
            self._run()
            self._board.receive(bytes(data))
            self._changed.notify_all()
        return len(data)

    def reset_input_buffer(self) -> None:
        with self._changed:
            self._board.output.clear()

    def _run(self) -> float:
        if not self.is_open:
            raise PortNotOpenError
        return self._board.run()

    def _no_effect(self) -> None:
        """There is no wire: no baud rate, no control lines and nothing waiting to be sent."""

    _reconfigure_port = _update_dtr_state = _update_rts_state = _no_effect
    _update_break_state = reset_output_buffer = _no_effect
