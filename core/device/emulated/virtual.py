"""An emulated Uno in pure Python. It behaves as the C in sketches/ does, and tests keep it so."""

import math
import re
import time
import zlib
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from perceptui.core.boards import BOARDS, UNKNOWN_LABEL
from perceptui.core.device import protocol
from perceptui.core.device.emulated.colour_sensor import FULL_SCALE, Sensor
from perceptui.core.device.protocol import CHUNK, UNKNOWN, Identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.blob import VERSION
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.keys import input_codes, keys_taken, split_legend
from perceptui.core.firmware.sketch import push_room
from perceptui.core.firmware.twin.runtime import BlobModel
from perceptui.core.model.config import Config

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

_UNO = BOARDS["uno"]
_STORE_BYTES = _UNO.eeprom - 12
_MOST_HELD_BACK = 512  # weight_store.h explains these two
_PUSH_PAUSE_SECONDS = 2.0
_TOO_DARK = 100
_LONGEST_WORD = 24
_LONGEST_LINE = 1 << 20
_UNREAD_BYTES = 1 << 16  # older output is lost, as on a wire

_BITS = re.compile(r"x[0-9a-f]{1,8}")
_DECIMAL = re.compile(r"nan|[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")


def expected_answers(model: BlobModel, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index and the scores that a sketch gives for each row."""
    indices = model.classify(raw) if model.labels else np.where(model.familiar(raw), 0, UNKNOWN)
    return indices, model.predict(raw)


class _Refusal(Exception):
    """Becomes an `error` reply."""


@dataclass
class _Push:
    blob: bytearray
    checksum: int


class VirtualBoard:
    def __init__(self, flashed: "BoardModel | None", sensor: Sensor) -> None:
        self.output = bytearray()
        self._flashed = flashed
        self._pushed: BlobModel | None = None
        self._sensor = sensor
        self._circuit = circuit_for(flashed.config if flashed else Config(), flashed)
        self._keys, self._period = self._circuit.sensor.keys, 1 / self._circuit.sensor.rate
        self._flashed_takes = self._pushed_takes = (True,) * len(self._keys)
        if flashed:
            self._flashed_takes = keys_taken(flashed, self._keys, "The sensor")
        self._pushed_bytes = 0
        self._commands = {  # each with the number of values that it takes; None for the inputs
            "id": (0, self._identify),
            "infer": (None, self._infer),
            "exact": (None, self._exact),
            "stream": (1, self._stream),
            "load": (2, self._load),
            "data": (CHUNK // 4 + 2, self._data),
            "done": (0, self._done),
            "forget": (0, self._forget),
            "pause": (0, lambda: self._pause(True)),
            "resume": (0, lambda: self._pause(False)),
            "help": (0, self._help),
        }
        self.boot()

    def boot(self) -> None:
        self._typed = b""
        self._streaming, self._paused = True, False
        self._booted = time.monotonic()
        self._push: _Push | None = None
        self._last_notice = self._last_heard = -math.inf
        self._next_reading = self._booted + self._period
        self._say(f"ready {self._identify()}")

    def receive(self, data: bytes) -> None:
        *lines, self._typed = re.split(rb"[\r\n]", self._typed + data)
        self._typed = self._typed[:_LONGEST_LINE]
        for line in lines:
            words = re.findall(r"[^ \t,]+", line.lower().decode("latin-1"))
            if words:
                self._say(self._reply_to(words[0], words[1:]))

    def run(self) -> float:
        """Do what is due, and give the seconds until more is."""
        now = time.monotonic()
        if self._push and now - self._last_heard > _PUSH_PAUSE_SECONDS:
            self._push, self._typed = None, b""
            self._say("# push cut short")
            self._say(f"ready {self._identify()}")
        self._paused &= now - self._last_heard <= _PUSH_PAUSE_SECONDS
        if now >= self._next_reading:
            self._next_reading = now + self._period
            has_sensor = self._circuit.sensor.driver == "tcs34725"
            if has_sensor and self._streaming and not (self._push or self._paused):
                self._report()
        return self._next_reading - now

    @property
    def _model(self) -> BlobModel | None:
        return self._pushed or self._flashed

    @property
    def _takes(self) -> tuple[bool, ...]:
        """Which of the keys are the model's inputs."""
        return self._pushed_takes if self._pushed else self._flashed_takes

    def _say(self, line: str) -> None:
        self.output += f"{line}\r\n".encode()
        del self.output[:-_UNREAD_BYTES]

    def _notice(self, text: str) -> None:
        if time.monotonic() - self._last_notice >= 1:
            self._last_notice = time.monotonic()
            self._say(f"# {text}")

    def _report(self) -> None:
        if not self._sensor.connected:
            self._notice("sensor missing: check the TCS34725's VIN, GND, SDA and SCL")
            return
        counts = self._sensor.counts()
        if counts.clear < _TOO_DARK:
            self._notice("too dark: move the sensor closer")
        if counts.clear >= FULL_SCALE:
            self._notice("saturated: move the sensor further away")
        readings = counts.readings()
        line = " ".join(f"{key}:{value}" for key, value in zip(self._keys, readings, strict=True))
        line += f" #ms={int(1000 * (time.monotonic() - self._booted))}"
        inputs = map(protocol.bits_of, compress(readings, self._takes))
        self._say(f"{line} # {self._infer(*inputs)}" if self._model else line)

    def _reply_to(self, command: str, words: list[str]) -> str:
        if command not in self._commands:
            return "error line not a command: type help"
        count, carry_out = self._commands[command]
        try:
            if len(words) != (sum(self._takes) if count is None else count):
                raise _Refusal("wrong number of values")
            values = [_value(command, word) for word in words]
            self._last_heard = time.monotonic()
            return f"ok {command} {carry_out(*values)}".rstrip()  # type: ignore[operator]
        except _Refusal as refusal:
            return f"error {command} {refusal}"

    def _identify(self) -> str:
        return Identity(
            protocol.VERSION,
            board="virtual",
            sketch=self._circuit.kind,
            model=self._model.hash if self._model else None,
            source="pushed" if self._pushed else "flash" if self._flashed else "none",
            room=self._room(),
            streaming=self._streaming,
            keys=self._keys,
            codes=input_codes(self._flashed),
            blob=VERSION,
            sensor=self._circuit.sensor.driver,
            wiring=self._circuit.hash,
            rate=self._circuit.sensor.rate,
        ).fields()

    def _help(self) -> str:
        keys = ",".join(compress(self._keys, self._takes))
        return f"id | stream on | stream off | forget | infer {keys}"

    def _pause(self, paused: bool) -> str:
        self._paused = paused
        return ""

    def _stream(self, on: int) -> str:
        self._streaming = bool(on)
        return self._identify()

    def _answer(self, bits: tuple[int, ...]) -> tuple[int, list[float], tuple[str, ...]]:
        if self._model is None:
            raise _Refusal("no model yet: push or flash one")
        raw = np.array([bits], np.uint32).view(np.float32)
        indices, scores = expected_answers(self._model, raw)
        return int(indices[0]), scores[0].tolist(), tuple(self._model.labels)

    def _infer(self, *bits: int) -> str:
        index, scores, labels = self._answer(bits)
        label = UNKNOWN_LABEL if index == UNKNOWN else labels[index] if labels else "value"
        shown = [round(score, 3) if labels and 0 <= score <= 1 else score for score in scores]
        numbers = " ".join(f"{number:g}" for number in shown)
        return re.sub(r"[\x00-\x1f]", " ", f"{label} ({index}) {numbers}")

    def _exact(self, *bits: int) -> str:
        index, scores, _ = self._answer(bits)
        return f"{index} {protocol.hex_words(map(protocol.bits_of, scores))}"

    def _stored_bytes(self) -> int:
        return self._pushed_bytes if self._pushed else 0

    def _room(self) -> int:
        return _STORE_BYTES - (
            0 if self._flashed else max(self._stored_bytes() - _MOST_HELD_BACK, 0)
        )

    def _load(self, size: int, checksum: int) -> str:
        if not 0 < size <= self._room():
            raise _Refusal("no room: flash this model")
        if self._flashed and size > _STORE_BYTES - self._stored_bytes():
            self._pushed = None
        self._push = _Push(bytearray(size), checksum)
        return self._identify()

    def _data(self, offset: int, *words: int) -> str:
        if protocol.checksum([offset, *words[:-1]]) != words[-1]:
            raise _Refusal("bad checksum")
        if self._push is None or offset >= len(self._push.blob):
            raise _Refusal("outside the load")
        chunk = np.array(words[:-1], "<u4").tobytes()[: len(self._push.blob) - offset]
        self._push.blob[offset : offset + len(chunk)] = chunk
        return ""

    def _done(self) -> str:
        if self._push:
            if zlib.crc32(self._push.blob) != self._push.checksum:
                raise _Refusal("bad checksum")
            self._pushed, self._pushed_takes = self._runnable(bytes(self._push.blob))
            self._pushed_bytes, self._push = len(self._push.blob), None
        return self._identify()

    def _runnable(self, pushed: bytes) -> tuple[BlobModel, tuple[bool, ...]]:
        (blob, legend), keys = split_legend(pushed), len(self._keys)
        refusal = _Refusal("not for this sketch: flash this model")
        try:
            model = BlobModel(blob)
        except PerceptuiError:
            raise refusal from None
        left_out = legend[:keys] if model.inputs < keys else b""
        takes = tuple(not flag for flag in left_out.ljust(keys, b"\0"))
        if model.inputs != sum(takes) or not model.fits(push_room(keys, _UNO)):
            raise refusal
        return model, takes

    def _forget(self) -> str:
        self._pushed = self._push = None
        return self._identify()


def _value(command: str, word: str) -> int:
    """The 32 bits that a word stands for."""
    if command == "stream":
        if word in ("on", "off"):
            return word == "on"
    elif _BITS.fullmatch(word):
        return int(word[1:], 16)
    elif command in ("infer", "exact") and len(word) <= _LONGEST_WORD and _DECIMAL.fullmatch(word):
        with np.errstate(over="ignore"):
            return protocol.bits_of(float(np.float32(word)))
    raise _Refusal("bad value")
