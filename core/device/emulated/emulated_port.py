"""What the port of an emulated board has beyond a real one."""

from functools import cached_property
from typing import TYPE_CHECKING

from serial.serialutil import SerialBase

from perceptui.core.device.emulated.pretend.sensor import PretendSensor
from perceptui.core.device.emulated.rig import Rig, make_rig

if TYPE_CHECKING:
    from filelock import BaseFileLock


class EmulatedPort(SerialBase):
    _lock: "BaseFileLock | None" = None

    def _take_board(self) -> None:
        """One that remembers between commands is open to only one at a time."""
        self._lock = self.rig.eeprom.take() if self.rig.eeprom else None

    def _leave_board(self) -> None:
        if self._lock:
            self._lock.release()

    @cached_property
    def rig(self) -> Rig:
        """Set it before `open`, or the URL alone decides."""
        return make_rig(str(self.port))

    @property
    def sensor(self) -> PretendSensor:
        return self.rig.sensor

    @property
    def pins(self) -> dict[int, float]:
        """Each output pin by Arduino's number, with its duty: 0 is low, and 255 is high."""
        raise NotImplementedError

    def power_cycle(self) -> None:
        raise NotImplementedError

    def set_button(self, pin: int, down: bool) -> None:
        """Hold or let go a button between a pin and ground."""
        raise NotImplementedError

    def press(self, pin: int) -> None:
        """Press that button for a moment of the board's own time."""
        raise NotImplementedError
