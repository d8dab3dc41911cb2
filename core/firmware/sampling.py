"""The queue in which our sketch keeps readings while it is busy: sketches/link/sampling.h."""

import math
from typing import NamedTuple

from perceptui.core.boards import Board
from perceptui.core.sensors import Sensor

_SLOW_RATE = 50  # up to this, a line or a reply ends before the next reading is much too late
_BUSY_SECONDS = 0.045  # an answer, its line, and then the reply to a command
_SHARE_OF_RAM = 0.1
_ANSWER_BYTES = 60
_BYTES_A_SECOND = 11_520  # on the wire


class Queue(NamedTuple):
    length: int = 0  # in readings
    reserve: int = 0  # with fewer places free than this, a reading is not printed
    ram: int = 0


def queue_for(sensor: Sensor, board: Board, has_model: bool, has_windows: bool) -> Queue:
    """Windows need every reading on time, and so do the recordings that are made for them."""
    if not has_windows and (has_model or sensor.rate <= _SLOW_RATE):
        return Queue()
    size = 4 * len(sensor.keys) + 5
    room = min(int(_SHARE_OF_RAM * board.ram) // size, 100)
    length = max(min(math.ceil(_BUSY_SECONDS * sensor.rate) + 1, room), 2)
    line = sum(len(key) + 8 for key in sensor.keys) + 14
    burst = 2 * line + _ANSWER_BYTES  # this line, and then an event's, which is never left out
    reserve = min(math.ceil(burst / _BYTES_A_SECOND * sensor.rate) + 1, length // 2)
    return Queue(length, reserve, length * size)
