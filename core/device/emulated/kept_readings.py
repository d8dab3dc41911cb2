"""The readings that a virtual board was taught, byte for byte as sketches/learner/readings.h."""

import zlib
from collections.abc import Sequence
from itertools import count

import numpy as np

from perceptui.core.device.emulated.eeprom import Eeprom
from perceptui.core.firmware.learner import VALUE_BYTES, LearnerPlan, as_kept


class KeptReadings:
    """`index` is a generation, each class's count, and then each class's slots."""

    def __init__(self, plan: LearnerPlan, eeprom: Eeprom) -> None:
        self._plan, self._eeprom, self._classes = plan, eeprom, len(plan.labels)
        self.new_slots: list[int] = []  # written, but not yet in the index
        size = plan.index_bytes
        copies = [eeprom.cells[start : start + size] for start in (0, size)]
        whole = [copy[:-4] for copy in copies if copy[-4:] == self._checksum(copy[:-4])]
        if len(whole) == 2 and whole[1][0] == (whole[0][0] + 1) % 256:
            del whole[0]
        self._index = whole[0] if whole else bytearray(size - 4)

    @property
    def counts(self) -> list[int]:
        return [*self._index[1 : 1 + self._classes]]

    def of(self, label: int) -> np.ndarray:
        """float32 [reading, input], the oldest first."""
        stored = b"".join(map(self._bytes_in, self._slots(self._index, label)))
        return np.frombuffer(stored, "<f4").reshape(-1, self._plan.inputs)

    def write(self, values: Sequence[float]) -> bool:
        """False if a value is missing or too large."""
        kept = as_kept(values)
        if kept is None:
            return False
        used = {*self.new_slots, *self._all_slots(self._index)}
        slot = next(slot for slot in count() if slot not in used)
        self.new_slots.append(slot)
        self._eeprom.write(self._address(slot), kept.tobytes())
        return True

    def keep(self, label: int) -> None:
        slots = [*self._slots(self._index, label), *self.new_slots][-self._plan.holds :]
        start = self._start(label)
        self._index[1 + label], self._index[start : start + len(slots)] = len(slots), slots
        self.new_slots = []
        self._save()

    def forget(self, label: int | None) -> None:
        labels = range(self._classes) if label is None else [label]
        if any(self.counts[at] for at in labels):
            for at in labels:
                self._index[1 + at] = 0
            self._save()

    def _save(self) -> None:
        index = self._index
        index[0] = (index[0] + 1) % 256
        address = index[0] % 2 * self._plan.index_bytes
        self._eeprom.write(address, bytes(index) + self._checksum(index))
        self._eeprom.save()

    def _checksum(self, index: bytearray) -> bytes:
        readings = b"".join(map(self._bytes_in, self._all_slots(index)))
        return zlib.crc32(index + readings, self._plan.stamp).to_bytes(4, "little")

    def _start(self, label: int) -> int:
        return 1 + self._classes + label * self._plan.holds

    def _slots(self, index: bytearray, label: int) -> bytearray:
        return index[self._start(label) :][: min(index[1 + label], self._plan.holds)]

    def _all_slots(self, index: bytearray) -> list[int]:
        return [slot for label in range(self._classes) for slot in self._slots(index, label)]

    def _address(self, slot: int) -> int:
        return 2 * self._plan.index_bytes + slot * self._plan.inputs * VALUE_BYTES

    def _bytes_in(self, slot: int) -> bytearray:
        return self._eeprom.cells[self._address(slot) : self._address(slot + 1)]
