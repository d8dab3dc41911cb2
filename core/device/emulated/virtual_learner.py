"""The virtual board as one that learns by itself. It behaves as the C in sketches/learner/ does."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perceptui.core.device import protocol
from perceptui.core.device.emulated.eeprom import PowerCut
from perceptui.core.device.emulated.held_model import Held
from perceptui.core.device.emulated.kept_readings import KeptReadings
from perceptui.core.device.emulated.printing import decimal_text
from perceptui.core.device.emulated.rig import Rig
from perceptui.core.device.emulated.virtual import Refusal, VirtualBoard, value_of
from perceptui.core.device.protocol import UNKNOWN, Answer, Identity
from perceptui.core.firmware.learner import LearnerPlan
from perceptui.core.firmware.twin.learning import WEIGHT_ONE, Learned, learn

_LESSON_PATIENCE = 2.0  # seconds
_BUTTON_SETTLES, _BUTTONS_HELD = 0.03, 2.0
_MICROSECONDS_A_WEIGHT = 10  # in a step; about what a simulated Uno takes
_MOST_WAITING = 1 << 20


@dataclass
class _Lesson:
    label: int
    was_asked: bool  # by a command, which waits for its reply
    last_time: float


class _Knowledge(Held):
    def __init__(self, plan: LearnerPlan) -> None:
        self.labels, self.takes, self.values = plan.labels, (True,) * plan.inputs, ()
        self.learned: Learned | None = None
        self.missed: tuple[str, ...] = ()

    def answers(self, raw: np.ndarray) -> list[Answer]:
        if self.learned is None:
            return [Answer(UNKNOWN, "", (0.0,) * len(self.labels))] * len(raw)
        indices, scores = (part.tolist() for part in self.learned.answers(raw))
        return [Answer(at, "", tuple(row)) for at, row in zip(indices, scores, strict=True)]


class VirtualLearner(VirtualBoard):
    """It learns at once, but tells of it at about an Uno's pace, unless the port is `fast`."""

    def __init__(self, rig: Rig) -> None:
        assert rig.circuit.learner and rig.eeprom
        self._plan, self._eeprom = rig.circuit.learner, rig.eeprom
        self._down: set[int] = set()  # the classes whose buttons are
        super().__init__(rig)

    def boot(self) -> None:
        self._kept, self._knowledge = KeptReadings(self._plan, self._eeprom), _Knowledge(self._plan)
        self._lesson: _Lesson | None = None
        self._must_learn, self._is_armed, self._changed = True, True, 0.0
        self._pressed: int | None = None
        self._waiting = b""  # input that the board has not come to yet
        self._to_say: deque[tuple[float, str]] = deque()  # while it learns, each line at its time
        super().boot()

    def set_button(self, pin: int, down: bool) -> None:
        if (label := self._rig.button_pins.get(pin)) is not None and down != (label in self._down):
            self._down ^= {label}
            self._changed = self._schedule.now

    def press(self, pin: int) -> None:
        self._pressed = self._rig.button_pins.get(pin)

    def receive(self, data: bytes) -> None:
        self._waiting = (self._waiting + data)[:_MOST_WAITING]
        self._attend()

    def run(self) -> float:
        self._attend()
        if self._to_say:
            return self._to_say[0][0] - self._schedule.now
        try:
            idle = super().run()
            if self._lesson and not self._rig.senses:
                self._after_reading(self._schedule.now, None)
        except PowerCut:
            self.boot()
            return 0
        self._attend()
        return min(idle, _BUTTON_SETTLES) if self._down or self._to_say or self._lesson else idle

    def _attend(self) -> None:
        """Do what is due, and then carry out commands for as long as nothing is in the way."""
        try:
            while not self._is_busy() and self._waiting:
                line = re.match(rb"[^\r\n]*[\r\n]?", self._waiting)
                assert line
                self._waiting = self._waiting[line.end() :]
                super().receive(line[0])
        except PowerCut:
            self.boot()

    def _is_busy(self) -> bool:
        now = self._schedule.now
        held = now - self._changed
        if held >= _BUTTON_SETTLES:
            if len(self._down) == 1 and self._is_armed:
                self._pressed = min(self._down)
            if len(self._down) > 1 and held >= _BUTTONS_HELD:
                self._pressed, self._changed = UNKNOWN, now
            self._is_armed = not self._down
        while self._to_say and (self._to_say[0][0] <= now or self._rig.address.fast):
            self._say(self._to_say.popleft()[1])
        if self._to_say:
            self._schedule.start_afresh()
        if self._to_say or self._lesson:
            return True
        pressed, self._pressed = self._pressed, None
        if pressed == UNKNOWN:
            self._forget_class(None)
            self._say(f"# now {self._identify()}")
        elif pressed is not None:
            self._open_lesson(pressed, was_asked=False)
        elif self._must_learn:
            self._learn("# learned", then_identify=True)
            return self._is_busy()
        return bool(self._lesson)

    @property
    def _held(self) -> _Knowledge:
        return self._knowledge

    def _identity(self) -> Identity:
        learned = self._knowledge.learned
        identity = super()._identity()
        return identity._replace(
            holds=self._plan.holds,
            model=learned.hash if learned else None,
            source="learned" if learned else "none",
            classes=tuple(zip(self._plan.labels, self._kept.counts, strict=True)),
            missed=self._knowledge.missed if learned else (),
        )

    def _room(self) -> int:
        return 0

    def _help(self) -> str:
        keys = ",".join(self._keys)
        return (
            f"id | stream on | stream off | teach LABEL | teach LABEL {keys} | learn | forget"
            f" | forget LABEL | infer {keys} | labels: {' '.join(self._plan.labels)}"
        )

    def _reply_to(self, command: str, words: list[str]) -> str | None:
        inputs = self._plan.inputs
        counts = {"teach": (1, 1 + inputs), "forget": (0, 1), "readings": (1,)}
        counts |= {"learn": (0,), "network": (0,)}
        if command not in counts:
            return super()._reply_to(command, words)
        labels = [label.lower() for label in self._plan.labels]
        try:
            if words and counts[command] != (0,) and words[0] not in labels:
                raise Refusal("unknown label: type help")
            if len(words) not in counts[command]:
                raise Refusal("wrong number of values")
            values = [protocol.float_of(value_of(command, word)) for word in words[1:]]
            self._last_heard = self._schedule.now
            return self._carry_out(command, labels.index(words[0]) if words else None, values)
        except Refusal as refusal:
            return f"error {command} {refusal}"

    def _carry_out(self, command: str, label: int | None, values: list[float]) -> str | None:
        """Gives the reply, unless that comes later."""
        if command == "forget":
            self._forget_class(label)
            return f"ok forget {self._identify()}"
        if command == "learn":
            if not any(self._kept.counts):
                raise Refusal("no readings yet: teach some")
            self._learn("ok learn")
        elif label is None:
            return f"ok network {self._network_text()}"
        elif command == "readings":
            return f"ok readings {_bits_text(self._kept.of(label))}".rstrip()
        elif not values:
            self._open_lesson(label, was_asked=True)
        elif self._kept.write(values):
            return self._keep("ok teach", label)
        else:
            raise Refusal("value missing or too large")
        return None

    def _network_text(self) -> str:
        if (learned := self._knowledge.learned) is None:
            raise Refusal("nothing learned yet")
        whole = np.concatenate([*learned.trust, learned.hidden.ravel(), learned.output.ravel()])
        return " ".join([_bits_text(learned.scaling.numbers()), *map(str, whole)])

    def _learn(self, opening: str, then_identify: bool = False) -> None:
        self._must_learn, self._latest = False, None
        if not any(self._kept.counts):
            return
        readings = [self._kept.of(label) for label in range(len(self._plan.labels))]
        learned, progress = learn(self._plan, readings)
        self._knowledge.learned, start = learned, self._schedule.now
        each = _MICROSECONDS_A_WEIGHT * (learned.hidden.size + learned.output.size)
        for steps, error, _ in progress:
            due, mean = start + steps * each / 1e6, decimal_text(error * 10000 // WEIGHT_ONE, 4)
            self._to_say.append((due, f"# learning {steps} {mean}"))
        self._to_say.append((due, f"{opening} {steps} {steps * each}"))
        self._knowledge.missed = tuple(self._plan.labels[at] for at in progress[-1].missed)
        if missed := ",".join(self._knowledge.missed):
            line = f"# could not learn some readings of {missed}: it answers unknown there"
            self._to_say.append((due, line))
        if then_identify:
            self._to_say.append((due, f"# now {self._identify()}"))

    def _forget_class(self, label: int | None) -> None:
        self._kept.forget(label)
        self._knowledge.learned, self._latest, self._must_learn = None, None, label is not None

    def _keep(self, opening: str, label: int) -> str:
        added = len(self._kept.new_slots)
        self._kept.keep(label)
        if learned := self._knowledge.learned:
            self._knowledge.learned = learned.with_new(label, self._kept.of(label), added)
        return f"{opening} {self._plan.labels[label]} {self._kept.counts[label]}"

    def _open_lesson(self, label: int, was_asked: bool) -> None:
        self._lesson, self._paused = _Lesson(label, was_asked, self._schedule.now), False

    def _after_reading(self, at: float, values: Sequence[float] | None) -> None:
        if not (lesson := self._lesson):
            return
        if values is not None and self._kept.write(values):
            lesson.last_time = at
        taken = len(self._kept.new_slots)
        if taken < self._plan.lesson and at - lesson.last_time < _LESSON_PATIENCE:
            return
        self._lesson = None
        if taken:
            self._say(self._keep("ok teach" if lesson.was_asked else "# taught", lesson.label))
            self._must_learn |= not lesson.was_asked
        else:
            opening = "error teach" if lesson.was_asked else "# not taught:"
            self._say(f"{opening} no readings from the sensor")


def _bits_text(values: np.ndarray) -> str:
    return protocol.hex_words(values.astype(np.float32).view(np.uint32).ravel().tolist())
