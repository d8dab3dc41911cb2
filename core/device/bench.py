"""The bench: a board on a link, the model that belongs on it, and what is being done with them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import serial

from perceptui.core.boards import PUSH_PRECISION
from perceptui.core.data.names import position_in
from perceptui.core.device.answers import (
    LiveReading,
    answer_label,
    named_values,
    pc_answer,
    raw_rows,
)
from perceptui.core.device.capture import MOTION_SECONDS, USUAL_ROWS, Take
from perceptui.core.device.client import BoardClient
from perceptui.core.device.demo_rows import DemoRows
from perceptui.core.device.emulated.address import is_emulated, is_virtual
from perceptui.core.device.emulated.pretend.sensor import PretendSensor
from perceptui.core.device.emulation import Emulation
from perceptui.core.device.events import Events
from perceptui.core.device.guided import GuidedTest, MotionTest, settling_readings
from perceptui.core.device.hands_free import HandsFree
from perceptui.core.device.link import Link
from perceptui.core.device.listener import Listener
from perceptui.core.device.output_pins import find_name
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import BAUD, UNKNOWN, Answer, Identity
from perceptui.core.device.readings import Readings
from perceptui.core.device.stream import Reading
from perceptui.core.device.transcript import Line, Transcript, dated_path
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import write_atomic
from perceptui.core.firmware.circuit import Circuit, circuit_for
from perceptui.core.model.config import Config
from perceptui.core.sensors import chip_with_keys, custom_sensor, usual_key

if TYPE_CHECKING:
    from perceptui.core.boards import Precision
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.firmware.quantize import BoardModel
    from perceptui.core.model.model import Model

_FEWEST_TO_TEACH = 8


class CurrentModel(NamedTuple):
    """A model, and the forms in which a board may hold it."""

    model: "Model"
    flashed: "BoardModel"
    pushed: "BoardModel"  # always int16


class Bench:
    """One open port and all that goes on at it: the transcript, the readings, a take, a test.

    It also knows the model that belongs on the board, and so whether the board holds it.
    Methods that use the port block, so a user interface calls them from a worker.
    Nothing is written to a sketch unasked, unless it has shown itself to be one of ours.
    """

    def __init__(self, logs: Path) -> None:
        self.url = ""
        self.baud = BAUD
        self.config: Config | None = None  # for the sensor and the pins; by default the model's
        self.folder: Path | None = None  # the user's sketch, for an emulated board to run
        self.emulation = Emulation()
        self.current: CurrentModel | None = None
        self.transcript = Transcript()
        self.listener = Listener()
        self.link = Link(self._open_port, self.transcript, self._hear, self._start_afresh)
        self.events: Events | None = None  # where the current model is one of motion
        self.take: Take | HandsFree | None = None
        self.test: GuidedTest | None = None
        # The board's keys and a model's inputs, for each push that has gone through.
        self.renames: set[tuple[tuple[str, ...], tuple[str, ...]]] = set()
        self.logs = logs
        self._demo_rows: DemoRows | None = None
        self._asked_identity = False
        self._stale_lines = 0

    @property
    def emulated(self) -> bool:
        return is_emulated(self.url)

    @property
    def sensor(self) -> PretendSensor | None:
        """That of an emulated board."""
        rig = self.emulation.rig
        return rig.sensor if rig else None

    @property
    def circuit(self) -> Circuit:
        """That of an emulated board, or the config's, unless the board is seen to read another."""
        if rig := self.emulation.rig:
            return rig.circuit
        model = self.current.flashed if self.current else None
        circuit = circuit_for(self.config or (model.config if model else Config()), model)
        recent, wanted = self.readings.recent(), circuit.sensor.keys
        keys = self.identity.keys if self.identity else recent[-1].keys if recent else wanted
        is_bare = len(keys) == len(wanted) and None not in map(position_in, keys)
        if self.held or is_bare or {*map(usual_key, wanted)} <= {*map(usual_key, keys)}:
            return circuit
        return Circuit(chip_with_keys(keys) or custom_sensor(keys))

    @property
    def identity(self) -> Identity | None:
        return self.listener.identity if self.link.connected else None

    @property
    def classes(self) -> dict[str, int]:
        """Those of a board that learns by itself, with how many readings it holds of each."""
        return dict(identity.classes) if (identity := self.identity) else {}

    @property
    def readings(self) -> Readings:
        return self.listener.readings

    @property
    def senses_motion(self) -> bool:
        """Whether the model is one of motion; with no model, whether the sensor is."""
        if self.classes:
            return False
        if self.current:
            return self.current.model.window is not None
        identity = self.identity
        return (identity.sensor if identity else self.circuit.sensor.driver) == "mpu6050"

    @property
    def usual_rows(self) -> int:
        """Those of a take, unless the user says otherwise."""
        rate = (self.identity and self.identity.rate) or self.circuit.sensor.rate
        return max(round(MOTION_SECONDS * rate) * self.senses_motion, USUAL_ROWS)

    @property
    def runs_users_sketch(self) -> bool:
        """Whether a real board runs a sketch folder, or streams readings from any other sketch."""
        identity = self.identity
        return not self.emulated and (identity.is_users if identity else self.readings.flowing)

    @property
    def held(self) -> "BoardModel | None":
        """The form of the current model that the board holds, if it holds that model."""
        identity, current = self.identity, self.current
        if not (identity and current):
            return None
        return next(
            (f for f in (current.flashed, current.pushed) if f.hash == identity.model), None
        )

    def connect(self, url: str, baud: int = BAUD, patient: bool = False) -> None:
        """Open a port, and start its log. An emulated board starts with the current model."""
        self.disconnect()
        self.url, self.baud = url, baud
        self.transcript.log_to(dated_path(self.logs, url, ".log"))
        if self.emulated:
            flashed = self.current.flashed if self.current else None
            self.emulation.set_up_leniently(url, flashed, self.config, self.folder)
            if self.take:
                self._hold_for(self.take)
        self.link.open(patient and not self.emulated)

    def disconnect(self) -> None:
        self.link.close()
        self.transcript.close()
        self.url, self.emulation.rig = "", None
        self._start_afresh()

    @contextmanager
    def released(self) -> Iterator[None]:
        """Let go of the port, for an upload. It is taken back as soon as it is there again."""
        self.link.close()
        try:
            yield
        finally:
            self.link.open(patient=True)

    def restart_emulated(
        self,
        flashed: "BoardModel | None",
        config: Config | None = None,
        sketch: str | None = None,
        rename: bool = False,
    ) -> None:
        """Start an emulated board afresh, as after an upload. If that fails, it runs on."""
        self.emulation.set_up(self.url, flashed, config, sketch or self.folder, rename)
        self.link.close()
        self.link.open()

    def follow(self) -> None:
        """Start the virtual board afresh, if the current model or config is not what it runs."""
        before, flashed = self.emulation.rig, self.current.flashed if self.current else None
        if not (before and is_virtual(self.url)):
            return
        holds_it = self.held if flashed else not (self.identity and self.identity.model)
        rig = self.emulation.set_up_leniently(self.url, flashed, self.config, self.folder)
        if rig.circuit.buttons or before.circuit.buttons:
            holds_it = rig.circuit == before.circuit
        if holds_it and (rig.sensor, rig.stands_in) == (before.sensor, before.stands_in):
            return
        self.link.close()
        self.link.open()

    def forget_readings(self) -> None:
        """While the stream is off. A test that is under way keeps its events."""
        self.listener.readings, self.listener.answered = Readings(), None
        if not self.test:
            self._follow_events()

    def use_data(self, dataset: "Dataset | None") -> None:
        """Take the rows for `replay`, and the classes for a pretend sensor, from this data."""
        self._demo_rows = None
        self.emulation.use_data(dataset)

    @contextmanager
    def client(self) -> Iterator[BoardClient]:
        with self.link.channel() as channel:
            yield BoardClient(channel)

    def use(self, model: "Model | None", precision: "Precision | None" = None) -> None:
        """Make `model` the current one. A test of the one before it is dropped."""
        from perceptui.core.firmware.quantize import quantize

        current = None
        try:
            if model:
                flashed = quantize(model, precision)
                pushed = (
                    flashed
                    if flashed.precision == PUSH_PRECISION
                    else quantize(model, PUSH_PRECISION)
                )
                current = CurrentModel(model, flashed, pushed)
        finally:
            self.current, self.test = current, None
            self._follow_events()

    def require_model(self) -> CurrentModel:
        if self.current is None:
            raise PerceptuiError("There is no model yet. Train one first.")
        return self.current

    def latest(self) -> LiveReading | None:
        """The latest reading, if readings are coming. With motion, the answers are the latest."""
        listener, current = self.listener, self.current
        if not listener.readings.flowing:
            return None
        reading, answer = listener.answered or (listener.readings.recent()[-1], None)
        if events := self.events:
            reading, last = listener.readings.recent()[-1], events.latest
            board = (last.board if last else None) if self.held else answer
            named = dict(zip(reading.keys, reading.values, strict=True))
            return LiveReading(named, board, last.pc if last else None, events.model.encoder)
        values = dict(zip(reading.keys, reading.values, strict=True))
        encoder = current.model.encoder if current else None
        return LiveReading(values, answer, self._pc_answer(current, reading), encoder)

    def replay(self, turn: int) -> LiveReading:
        """Ask the board about a row of the data, for want of a sensor."""
        model, rows = self.require_model().model, self._demo_rows
        if rows is None or rows.model is not model:
            rows = self._demo_rows = DemoRows(model, self.emulation.dataset)
        row, truth = rows[turn]
        with self.client() as client:
            answer = client.infer(row)
        answer = answer._replace(label=answer_label(model, answer.index))
        values, pc = named_values(model, row), pc_answer(model, row)
        return LiveReading(values, answer, pc, model.encoder, replayed=True, truth=truth, raw=row)

    def steady_rows(self) -> np.ndarray:
        """The model's raw rows for what the sensor is being shown now; for motion, its samples."""
        model, readings = self.require_model().model, self.readings
        if not readings.flowing:
            raise PerceptuiError("The board is sending no readings.")
        if events := self.events:
            return events.to_correct()
        steady = readings.steady()
        if len(steady) < _FEWEST_TO_TEACH:
            raise PerceptuiError("The readings are still changing. Hold it steady for a moment.")
        raw = raw_rows(model, steady, in_order=bool(self.held))
        if raw is None:
            raise PerceptuiError("This sketch does not print the readings that the model takes.")
        return raw

    def record(self, take: Take | HandsFree) -> None:
        """Give `take` the lines from now on."""
        self._hold_for(take)
        # A pretend scene changes at a key press, while readings of the last one are on their way.
        self._stale_lines = self._settling if self.emulated else 0
        self.take = take

    def start_test(self) -> None:
        if self.classes:
            self._require_answers()
            self.test = GuidedTest(
                [it for it, held in self.classes.items() if held], self._settling
            )
            return
        labels = self.require_model().model.encoder.labels
        if not labels:
            raise PerceptuiError("The guided test is for a model that answers with classes.")
        self._require_answers()
        if events := self.events:
            window, dataset = events.window, self.emulation.dataset
            windowing = dataset.pool.windowing if dataset else None
            # A pretend sensor finishes the gesture of the class before, if it has begun one.
            settling = self._settling + window.length * bool(self.emulated and window.trigger)
            background = windowing.background if windowing else ()
            self.test = MotionTest(labels, settling, window.motion, background)
        else:
            self.test = GuidedTest(labels, self._settling)

    def measure(self, test: GuidedTest) -> None:
        """Count answers for the class that the test asks for."""
        self._require_answers()
        if test.asking and self.sensor and self.sensor.cycling:
            self.sensor.present(test.asking)
        test.measure()

    def save_report(self, test: GuidedTest, folder: Path) -> Path:
        held = self.identity.model if self.identity and (self.held or self.classes) else None
        facts = {
            "Date": f"{datetime.now():%Y-%m-%d %H:%M}",
            "Port": self.url + " (pretend board and sensor)" * self.emulated,
            "Answers": f"the board's, by model {held}" if held else "the PC's",
        }
        path = dated_path(folder, "guided test", ".txt")
        write_atomic(path, test.report(facts))
        return path

    @property
    def _settling(self) -> int:
        return settling_readings(self.identity.rate if self.identity else None)

    def _require_answers(self) -> None:
        if self.classes:
            if not (self.identity and self.identity.model):
                raise PerceptuiError("The board has learned nothing yet. Teach it first.")
            if not self.readings.flowing:
                raise PerceptuiError("The board is sending no readings.")
            return
        if self.identity and not self.held:
            raise PerceptuiError("The board does not hold the current model. Push or flash it.")
        latest = self.latest()
        if latest and self.events:
            if self.events.problem:
                raise PerceptuiError(self.events.problem)
        elif not (latest and latest.pc):
            raise PerceptuiError("The board is not sending the readings that the model takes.")

    def _open_port(self) -> serial.SerialBase:
        return self.emulation.open() if self.emulated else open_port(self.url, self.baud)

    def _start_afresh(self) -> None:
        self.listener, self._asked_identity = Listener(), False  # it may be another board now
        self._follow_events()

    def _follow_events(self) -> None:
        model = self.current.model if self.current else None
        self.events = Events(model) if model and model.window else None

    def _hold_for(self, take: Take | HandsFree) -> None:
        self.emulation.hold_for(take.label, take.folder, gesture=isinstance(take, HandsFree))

    def _hear(self, lines: list[Line]) -> None:
        listener = self.listener
        heard = listener.hear(lines)
        if listener.answered and not listener.identity and not self._asked_identity:
            self._asked_identity = True  # the sketch is ours, but was running before we came
            with suppress(PerceptuiError):
                self.link.send("id\n")
        if take := self.take:
            stale, self._stale_lines = self._stale_lines, max(self._stale_lines - len(heard), 0)
            take.add(heard[stale:], listener.stream)
        if events := self.events:
            new = events.hear(heard, bool(self.held))
            if isinstance(test := self.test, MotionTest):
                test.follow(events, new)
        elif test := self.test:
            for _, parsed, answer in heard:
                if not (test.measuring and parsed):
                    continue
                # At a high rate, our sketch prints its answer with only some of the readings.
                if answer and self.classes:  # the test has only the classes that were taught
                    at = find_name(answer.label, test.labels)
                    test.add(UNKNOWN if at is None else at)
                elif (
                    given := answer
                    if self.held or self.classes
                    else self._pc_answer(self.current, parsed)
                ):
                    test.add(given.index)

    def _pc_answer(self, current: CurrentModel | None, reading: Reading) -> Answer | None:
        if current:
            raw = raw_rows(current.model, [reading], in_order=bool(self.held))
            if raw is not None:
                return pc_answer(current.model, raw[0])
        return None
