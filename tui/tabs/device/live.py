"""The live panel: the readings, the output pins, and the board's answer beside the PC's."""

import time

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from perceptui.core.device.answers import LiveReading
from perceptui.core.device.events import Events
from perceptui.core.wording import listing
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state import learner
from perceptui.tui.tabs.base import panel
from perceptui.tui.tabs.device.answer_panel import AnswerPanel
from perceptui.tui.tabs.device.colour_panel import ColourPanel
from perceptui.tui.tabs.device.learner_panel import BUTTONS, ClassPanel, LearningPlot
from perceptui.tui.tabs.device.motion_traces import MotionTraces
from perceptui.tui.tabs.device.pin_panel import Outputs
from perceptui.tui.tabs.device.questions import ask_correction, ask_forget
from perceptui.tui.tabs.device.sensor_panel import SensorPanel
from perceptui.tui.tabs.device.traces import Traces
from perceptui.tui.tabs.device.view import BenchView
from perceptui.tui.widgets.weights import WeightDiagram

_SECONDS_PER_REPLAY = 1.5


class LiveView(BenchView, can_focus=True):
    NAME, TITLE = "live", "What the sensor sees, and the board's answer"
    HELP = (
        "What the sensor sees, and what the board and the PC each make of it. Unknown means "
        "that the reading is unlike anything in the training data. With motion, each answer is "
        "marked over its gesture or its windows. A board that learns by itself shows its classes "
        "and its error, and a key stands for each of its buttons."
    )
    SCOPED_CSS = False
    DEFAULT_CSS = """
    LiveView > Horizontal { height: 1fr; }
    LiveView SensorPanel { width: 4fr; max-width: 60; }
    LiveView ColourPanel { display: none; width: 3fr; max-width: 40; }
    LiveView AnswerPanel { width: 5fr; }
    LiveView #learner { display: none; width: 6fr; }
    LiveView.-learner #learner { display: block; }
    LiveView.-learner AnswerPanel, LiveView.-learner Outputs { display: none; }
    LiveView.-learner SensorPanel { width: 3fr; }
    LiveView Traces { display: none; }
    .-tall LiveView Traces { display: block; }
    .-tall LiveView > Horizontal { height: 20; }
    LiveView MotionTraces, LiveView.-motion Traces { display: none; }
    .-tall LiveView.-motion Traces, .-tall LiveView.-motion #beside { display: none; }
    LiveView.-motion #beside { display: block; width: 6fr; }
    .-tall LiveView.-motion #below { display: block; }
    .-tall LiveView.-motion > Horizontal { height: 16; }
    LiveView WeightDiagram, .-tall LiveView.-network Traces { display: none; }
    .-tall LiveView.-network WeightDiagram { display: block; }
    .-tall LiveView.-network > Horizontal, .-tall LiveView.-sparse > Horizontal { height: 16; }
    LiveView.-sparse { height: 16; }
    """
    NEEDS = {
        "correct": "a model of classes, and a sensor's readings",
        "": "a board that learns by itself, and has that class",
    }
    BINDINGS = [
        bind(
            Key.CORRECT, "correct", about="Give the right class for what the sensor has just seen"
        ),
        *(
            bind(
                key,
                f"press({at})",
                about=f"Press the board's button for class {at + 1}",
                show=False,
            )
            for at, key in enumerate(BUTTONS)
        ),
        by_name("forget", "Have the board forget a class, or all that it was taught"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._sensor, self._colour = SensorPanel(classes="panel"), ColourPanel(classes="panel")
        self._outputs = Outputs()
        self._answers, self._traces = AnswerPanel(classes="panel"), Traces(classes="panel")
        self._beside, self._below = (MotionTraces(self.bench, it) for it in ("beside", "below"))
        self._class_panel = ClassPanel(classes="panel")
        self._learning = LearningPlot(classes="panel")
        self._network = panel(WeightDiagram(), "The network, on this row", companion=True)
        self._replayed: LiveReading | None = None
        self._replays, self._replayed_at = 0, 0.0
        self._offered = False, 0  # a correction, and so many buttons

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield from (self._beside, self._sensor, self._colour, self._outputs, self._answers)
            yield Vertical(self._class_panel, self._learning, id="learner")
        yield from (self._traces, self._below, self._network)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        correctable, buttons = self._offered
        if action == "press":
            return parameters[0] in range(buttons)
        return bool(buttons) or (correctable and action == "correct")

    def action_press(self, at: int) -> None:
        for label in [*self.bench.classes][at : at + 1]:
            learner.press(self.device, label)

    def action_forget(self) -> None:
        ask_forget(self.app, self.device)

    def action_correct(self) -> None:
        ask_correction(self.app, self.session.deployment)

    def animated(self) -> bool:
        """A board whose sketch reads no sensor is sent rows of the data, one after another."""
        bench, rig = self.bench, self.bench.emulation.rig
        if not (bench.held and bench.identity) or bench.readings.flowing or (rig and rig.senses):
            return False
        if bench.events:  # no single row has an answer
            return False
        return (bench.identity.sensor or bench.circuit.sensor.driver) == "custom"

    def sparse(self) -> bool:
        return super().sparse() and not self.animated()

    def update(self) -> None:
        bench = self.bench
        reading = bench.latest() or self._replay()
        self.set_class(motion := bench.senses_motion, "-motion")
        self._colour.display = not motion and self._colour.show(reading.values if reading else {})
        gives_way = motion and not self.screen.has_class("-tall")
        self._sensor.display = not (self._colour.display or gives_way)
        if self._sensor.display:
            empty = "No readings." if bench.url else f"Press {Key.PORT} to choose a port."
            self._sensor.show(reading, empty, bench.circuit.sensor, bench.readings)
        self.set_class(bool(bench.classes), "-learner")
        if bench.classes:
            self.device.catch_up()
            self._class_panel.show(bench, reading.board if reading else None)
            self._learning.follow(bench)
        else:
            self._outputs.show(bench, (reading.board or reading.pc) if reading else None)
            self._answers.show(reading, bool(bench.held), self._why_no_answer(reading))
            self._answers.border_title = _answer_title(bench.events)
        self._show_network(reading)
        self._traces.plot(bench.readings)
        self._beside.follow()
        self._below.follow()
        correctable = bool(bench.current and bench.current.flashed.labels) and not self.animated()
        if (offered := (correctable, len(bench.classes))) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def _show_network(self, reading: LiveReading | None) -> None:
        """A replayed row has no readings to plot, so the network takes their place."""
        trained, raw = self.session.trained, reading.raw if reading else None
        same = trained and reading and reading.encoder == trained[1].encoder
        self.set_class(shown := bool(same and raw is not None and not self.detects), "-network")
        if trained and shown and raw is not self._network.typed:
            self._network.typed = raw
            self._network.show(*trained)

    def _replay(self) -> LiveReading | None:
        if not self.animated():
            self._replayed = None
        elif not self.device.job and time.monotonic() - self._replayed_at > _SECONDS_PER_REPLAY:
            self.device.replay(self._replays, lambda reading: setattr(self, "_replayed", reading))
            self._replays, self._replayed_at = self._replays + 1, time.monotonic()
        return self._replayed

    def _why_no_answer(self, reading: LiveReading | None) -> str:
        if self.device.wants_learner:
            return f"No board that learns is answering.\n{Key.FLASH} flashes the sketch for that."
        if self.session.training.running:
            return "The network is training, and will be here in a moment."
        if self.session.training.model is None:
            data = self.session.data.name or "the data"
            return (
                f"No model yet.\nPress {Key.VIEW} to record your own data,\n"
                f"or {Key.TRAIN} to train on {data}."
            )
        if reading and (events := self.bench.events):
            waiting = "Make a gesture." if events.window.trigger else "Waiting for a whole window."
            return events.problem or waiting
        if reading and self.bench.current:
            wanted = listing([column.name for column in self.bench.current.model.encoder.inputs], 6)
            return f"This sketch does not print {wanted}. {Key.FLASH} flashes one that does."
        return "Waiting for a reading."


def _answer_title(events: Events | None) -> str:
    if events is None:
        return "Answer"
    if not events.window.trigger:
        return "The last window"
    return "A gesture has begun…" if events.moving else "The last gesture"
