"""pyserial's handler for `sim://`: a port with the real firmware, on simavr, at its other end."""

import serial

from perceptui.core.device.emulated.emulated_port import EmulatedPort
from perceptui.core.device.emulated.simulator import Simulator, build_runner


class Serial(EmulatedPort, serial.Serial):
    def open(self) -> None:
        build_runner()  # to say what is missing before a long compile
        firmware = self.rig.firmware
        self._take_board()
        self.simulator = Simulator(self.rig)
        self.portstr = self.simulator.device
        super().open()  # first, because opening discards what the board has said
        self.simulator.start(firmware)

    def close(self) -> None:
        if self.is_open:
            super().close()
            self.simulator.stop()
        self._leave_board()

    def power_cycle(self) -> None:
        self.simulator.power_cycle()

    def set_button(self, pin: int, down: bool) -> None:
        self.simulator.set_button(pin, down)

    def press(self, pin: int) -> None:
        self.simulator.press(pin)

    @property
    def pins(self) -> dict[int, float]:
        return self.simulator.pins
