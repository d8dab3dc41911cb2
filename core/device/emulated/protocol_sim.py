"""pyserial's handler for `sim://`: a port with the real firmware, on simavr, at its other end."""

from typing import TYPE_CHECKING, Any

import serial

from perceptui.core.device.emulated.colour_sensor import Sensor
from perceptui.core.device.emulated.simulator import SimulatedBoard, Simulator
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.firmware.toolchain import HEX_FILE, compile_sketch

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel


class Serial(serial.Serial):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.model: BoardModel | None = None
        self.sensor = Sensor()
        super().__init__(*args, **kwargs)

    def open(self) -> None:
        simulated = SimulatedBoard.from_url(str(self.port))
        firmware = compile_sketch(make_sketch(self.model, simulated.board), simulated.board)
        self.simulator = Simulator(simulated, self.sensor)
        self.portstr = self.simulator.device
        super().open()  # first, because opening discards what the board has said
        self.simulator.start(firmware / HEX_FILE)

    def close(self) -> None:
        if self.is_open:
            super().close()
            self.simulator.stop()

    def power_cycle(self) -> None:
        self.simulator.power_cycle()
