"""An emulated Uno in pure Python. It behaves as the C in sketches/ does, and tests keep it so."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from perceptui.core.boards import BOARDS
from perceptui.core.device import protocol
from perceptui.core.device.emulated.feeding import Feeding
from perceptui.core.device.emulated.held_model import Held, HeldModel
from perceptui.core.device.emulated.printing import number_text
from perceptui.core.device.emulated.rig import Rig
from perceptui.core.device.emulated.schedule import Schedule
from perceptui.core.device.output_pins import FULL_DUTY, pin_duties
from perceptui.core.device.protocol import CHUNK, Answer, Identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.blob import VERSION, WINDOW_VERSION
from perceptui.core.firmware.circuit import pin_number
from perceptui.core.firmware.keys import input_codes, keys_taken, split_legend, value_names
from perceptui.core.firmware.sampling import queue_for
from perceptui.core.firmware.sketch import push_room
from perceptui.core.firmware.twin.runtime import BlobModel

_UNO = BOARDS["uno"]
_STORE_BYTES = _UNO.storage - 12
_MOST_HELD_BACK = 512  # weight_store.h explains these two
_PUSH_PAUSE_SECONDS = 2.0
_LONGEST_WORD = 24
_LONGEST_LINE = 1 << 20
_UNREAD_BYTES = 1 << 16  # older output is lost, as on a wire
_SHORTEST_REST = 0.03  # seconds; at a high rate, several readings are taken at once
_READINGS_IN_A_RUSH = 64
_FASTEST_WITH_EVERY_ANSWER = 50  # readings a second
_TOO_SLOW = "too slow: readings are being missed; lower the rate, or do less in loop()"
_UNPRINTED = "too slow to print every reading: lower the rate"

_BITS = re.compile(r"x[0-9a-f]{1,8}")
_DECIMAL = re.compile(r"nan|[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")


class Refusal(Exception):
    """Becomes an `error` reply."""


@dataclass
class _Push:
    blob: bytearray
    checksum: int


class VirtualBoard:
    """Our sketch for a rig's circuit. Its lines gather in `output`, whenever `run` is called."""

    def __init__(self, rig: Rig) -> None:
        self.output = bytearray()
        self._rig, self._circuit, self._keys = rig, rig.circuit, rig.circuit.sensor.keys
        self._flashed: HeldModel | None = None
        self._pushed: HeldModel | None = None
        self._latest: Sequence[float] | None = None  # the reading that the pins follow
        self._feeding: Feeding | None = None
        self._window = rig.model.window if rig.model else None
        if model := rig.model:
            takes = keys_taken(model, self._keys, "The sensor", rename=True)
            self._flashed = HeldModel(model, takes, value_names(model))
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
        if self._window:
            self._commands |= {"reset": (0, self._reset), "feed": (None, self._feed)}
        self.boot()

    def boot(self) -> None:
        self._typed = b""
        self._streaming, self._paused = True, False
        self._push: _Push | None = None
        self._last_notice = self._last_heard = -math.inf
        self._change_model(self._pushed)
        sensor = self._circuit.sensor
        queue = queue_for(sensor, _UNO, bool(self._flashed), bool(self._window))
        self._schedule = Schedule(sensor.rate, queue)
        self._rig.sensor.restart()
        self._say(f"ready {self._identify()}")

    def receive(self, data: bytes) -> None:
        *lines, self._typed = re.split(rb"[\r\n]", self._typed + data)
        self._typed = self._typed[:_LONGEST_LINE]
        for line in lines:
            words = re.findall(r"[^ \t,]+", line.lower().decode("latin-1"))
            if words and (reply := self._reply_to(words[0], words[1:])):
                self._say(reply)

    def set_button(self, pin: int, down: bool) -> None:
        """Only a board that learns has buttons."""

    def press(self, pin: int) -> None:
        """Nor does this do anything."""

    def run(self) -> float:
        """Do what is due, and give the seconds until more is."""
        schedule, address = self._schedule, self._rig.address
        if schedule.now - self._last_heard > _PUSH_PAUSE_SECONDS:
            self._pause(False)
            if self._push:
                self._push, self._typed = None, b""
                self._say("# push cut short")
                self._say(f"ready {self._identify()}")
        if self._push or self._paused or not self._rig.senses:
            schedule.start_afresh()
        elif address.fast and address.replay and self._streaming:
            if not self.output:
                self._take_readings(schedule.due + _READINGS_IN_A_RUSH * schedule.period)
                schedule.skip_ahead()
        else:
            self._take_readings(schedule.now)
        return min(max(schedule.due - schedule.now, _SHORTEST_REST), _PUSH_PAUSE_SECONDS)

    @property
    def pins(self) -> dict[int, float]:
        held, circuit = self._held, self._circuit
        if self._feeding:
            answer = self._feeding.latest
        else:
            answer = held.answers_to([self._latest])[0] if held and self._latest else None
        labels, values = (held.labels, held.values) if held else ((), ())
        duties = pin_duties(circuit.outputs, answer, labels, values)
        duties |= {pin: FULL_DUTY for _, pin in circuit.sensor.wires}
        return {int(pin_number(pin, _UNO.pins)): duty for pin, duty in duties.items()}

    @property
    def _held(self) -> Held | None:
        return self._pushed or self._flashed

    @property
    def _takes(self) -> tuple[bool, ...]:
        return self._held.takes if self._held else (True,) * len(self._keys)

    def _say(self, line: str, at: float | None = None) -> None:
        data = f"{line}\r\n".encode()
        self.output += data
        del self.output[:-_UNREAD_BYTES]
        if at is not None:
            self._schedule.send(at, len(data))

    def _notice(self, text: str, at: float) -> None:
        if text and self._streaming and at - self._last_notice >= 1:
            self._last_notice = at
            self._say(f"# {text}", at)

    def _take_readings(self, until: float) -> None:
        if self._feeding:
            return self._feed_readings(self._feeding, until)
        schedule, held = self._schedule, self._held
        while schedule.due <= until:
            at, missed = schedule.take()
            values, notice = self._rig.sensor.read(at)
            self._latest = values
            self._notice(_TOO_SLOW if missed else notice, at)
            self._after_reading(at, values)
            if values is None or not self._streaming:
                continue
            is_slow = self._circuit.sensor.rate <= _FASTEST_WITH_EVERY_ANSWER
            has_room = is_slow or schedule.wire_is_idle(at)
            self._print(at, values, held.answers_to([values])[0] if held and has_room else None)

    def _after_reading(self, at: float, values: Sequence[float] | None) -> None:
        """For a board that does more with a reading than answer it."""

    def _feed_readings(self, feeding: Feeding, until: float) -> None:
        """Many at a time, which is quicker. With a queue, their times do not wait on printing."""
        times = []
        while self._schedule.due <= until:
            times.append(self._schedule.take()[0])
        readings = [self._rig.sensor.read(at) for at in times]
        answers = feeding.take([values for values, _ in readings])
        for position, (at, (values, notice)) in enumerate(zip(times, readings, strict=True)):
            self._notice(notice, at)
            if values is not None and self._streaming:
                self._print(at, values, answers.get(position))

    def _print(self, at: float, values: Sequence[float], answer: Answer | None) -> None:
        is_event = self._window and answer
        if not (is_event or self._schedule.has_time_to_print(at)):
            return self._notice(_UNPRINTED, at)
        pairs = zip(self._keys, map(number_text, values), strict=True)
        line = "".join(f"{key}:{text} " for key, text in pairs) + f"#ms={int(1000 * at)}"
        self._say(f"{line} # {self._held.text(answer)}" if answer and self._held else line, at)

    def _reply_to(self, command: str, words: list[str]) -> str | None:
        if command not in self._commands:
            return "error line not a command: type help"
        count, carry_out = self._commands[command]
        try:
            if command == "feed":
                count = len(words) - len(words) % sum(self._takes)
            elif count is None and self._window:
                raise Refusal("this model takes windows: use feed")
            if len(words) != (sum(self._takes) if count is None else count):
                raise Refusal("wrong number of values")
            values = [value_of(command, word) for word in words]
            self._last_heard = self._schedule.now
            return f"ok {command} {carry_out(*values)}".rstrip()  # type: ignore[operator]
        except Refusal as refusal:
            return f"error {command} {refusal}"

    def _identify(self) -> str:
        return self._identity().fields()

    def _identity(self) -> Identity:
        held = self._pushed or self._flashed
        return Identity(
            protocol.VERSION,
            board="virtual",
            sketch=self._circuit.kind,
            model=held.model.hash if held else None,
            source="pushed" if self._pushed else "flash" if self._flashed else "none",
            room=self._room(),
            streaming=self._streaming,
            keys=self._keys,
            codes=input_codes(self._rig.model),
            blob=WINDOW_VERSION if self._window else VERSION,
            sensor=self._circuit.sensor.driver,
            wiring=self._circuit.hash,
            rate=self._circuit.sensor.rate,
            motion=self._window.motion if self._window else None,
        )

    def _help(self) -> str:
        keys = ",".join(compress(self._keys, self._takes))
        asking = "reset | feed" if self._window else "infer"
        return f"id | stream on | stream off | forget | {asking} {keys}"

    def _pause(self, paused: bool) -> str:
        if self._feeding and self._paused and not paused:
            self._feeding = Feeding(self._feeding.held)
        self._paused = paused
        return ""

    def _reset(self) -> str:
        assert self._feeding
        self._feeding.reset()
        return self._pause(True)

    def _feed(self, *bits: int) -> str:
        if not (self._feeding and self._paused):
            raise Refusal("reset first")
        samples = np.array(bits, np.uint32).view(np.float32).reshape(-1, sum(self._takes))
        count, answer, features = self._feeding.feed(samples)
        return " ".join(map(str, [count, *([_exact_text(answer)] if answer else []), *features]))

    def _change_model(self, pushed: HeldModel | None) -> None:
        self._pushed, self._latest = pushed, None
        held = pushed or self._flashed
        self._feeding = Feeding(held) if held and self._window else None

    def _stream(self, on: int) -> str:
        self._streaming = bool(on)
        return self._identify()

    def _answer(self, bits: tuple[int, ...]) -> tuple[Held, Answer]:
        if self._held is None:
            raise Refusal("no model yet: push or flash one")
        return self._held, self._held.answers(np.array([bits], np.uint32).view(np.float32))[0]

    def _infer(self, *bits: int) -> str:
        held, answer = self._answer(bits)
        return held.text(answer)

    def _exact(self, *bits: int) -> str:
        return _exact_text(self._answer(bits)[1])

    def _stored_bytes(self) -> int:
        return self._pushed.size if self._pushed else 0

    def _room(self) -> int:
        return _STORE_BYTES - (
            0 if self._flashed else max(self._stored_bytes() - _MOST_HELD_BACK, 0)
        )

    def _load(self, size: int, checksum: int) -> str:
        if not 0 < size <= self._room():
            raise Refusal("no room: flash this model")
        gives_way = self._flashed and size > _STORE_BYTES - self._stored_bytes()
        self._change_model(None if gives_way else self._pushed)
        self._push = _Push(bytearray(size), checksum)
        return self._identify()

    def _data(self, offset: int, *words: int) -> str:
        if protocol.checksum([offset, *words[:-1]]) != words[-1]:
            raise Refusal("bad checksum")
        if self._push is None or offset >= len(self._push.blob):
            raise Refusal("outside the load")
        chunk = np.array(words[:-1], "<u4").tobytes()[: len(self._push.blob) - offset]
        self._push.blob[offset : offset + len(chunk)] = chunk
        return ""

    def _done(self) -> str:
        if self._push:
            if zlib.crc32(self._push.blob) != self._push.checksum:
                raise Refusal("bad checksum")
            self._change_model(self._runnable(bytes(self._push.blob)))
            self._push = None
        return self._identify()

    def _runnable(self, pushed: bytes) -> HeldModel:
        (blob, legend), keys = split_legend(pushed), len(self._keys)
        refusal = Refusal("not for this sketch: flash this model")
        try:
            model = BlobModel(blob)
        except PerceptuiError:
            raise refusal from None
        left_out = legend[:keys] if model.channels < keys else b""
        takes = tuple(not flag for flag in left_out.ljust(keys, b"\0"))
        if model.channels != sum(takes) or not model.fits(push_room(keys, _UNO, self._window)):
            raise refusal
        values = legend[len(left_out) :].decode(errors="replace").split("\0")
        return HeldModel(model, takes, values, len(pushed))

    def _forget(self) -> str:
        self._change_model(None)
        self._push = None
        return self._identify()


def _exact_text(answer: Answer) -> str:
    return f"{answer.index} {protocol.hex_words(map(protocol.bits_of, answer.scores))}"


def value_of(command: str, word: str) -> int:
    """The 32 bits that a word stands for."""
    if command == "stream":
        if word in ("on", "off"):
            return word == "on"
    elif _BITS.fullmatch(word):
        return int(word[1:], 16)
    elif (
        command in ("infer", "exact", "feed", "teach")
        and len(word) <= _LONGEST_WORD
        and _DECIMAL.fullmatch(word)
    ):
        with np.errstate(over="ignore"):
            return protocol.bits_of(float(np.float32(word)))
    raise Refusal("bad value")
