"""The board's output pins."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from perceptui.core.device.bench import Bench
from perceptui.core.device.output_pins import FULL_DUTY, PinState, pin_states
from perceptui.core.device.protocol import Answer
from perceptui.core.pins import BUILTIN_LED
from perceptui.tui.style import ACCENT, MUTED, label_styles
from perceptui.tui.text import bar, fit, safe
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.traffic_light import TrafficLight, signal_lamps


class Outputs(Horizontal):
    """The pins, or a traffic light where they are one's. With no output pins it takes no room."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    Outputs { width: auto; }
    Outputs TrafficLight { width: 16; margin: 0 1; }
    .-tall Outputs TrafficLight { width: 20; margin: 0 2; }
    Outputs PinPanel { width: 19; }
    .-wide Outputs PinPanel { width: 30; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._light, self._pins = TrafficLight(), PinPanel(classes="panel")
        self._light.display = self._pins.display = False

    def compose(self) -> ComposeResult:
        yield from (self._light, self._pins)

    def show(self, bench: Bench, answer: Answer | None) -> None:
        """Only an emulated board tells of its pins, and they follow only its own readings."""
        rig, current = bench.emulation.rig, bench.current
        measured = bench.emulation.pins if rig and (bench.readings.flowing or not answer) else None
        model = current.flashed if current else None
        states = pin_states(bench.circuit, model, answer, measured, rig.board if rig else None)
        labelled = [it for it in states if it.names and not it.is_number]
        lamps = signal_lamps({it.names[0]: bool(it.duty) for it in labelled})
        is_light = len(lamps) == len(states) and any(it.in_model for it in states)
        self._light.display, self._pins.display = is_light, bool(states) and not is_light
        self._pins.border_title = "Pins" if measured is not None else "Pins, expected"
        self._light.show(lamps)
        self._pins.show(states, model.labels if model else ())


class PinPanel(Canvas):
    """A lamp for a pin that a label turns on, and a bar for one that has a PWM duty."""

    _states: Sequence[PinState] = ()
    _labels: Sequence[str] = ()

    def show(self, states: Sequence[PinState], labels: Sequence[str]) -> None:
        if (states, labels) != (self._states, self._labels):
            self._states, self._labels = states, labels
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        names = (label.casefold() for label in self._labels)
        styles = dict(zip(names, label_styles(self._labels), strict=True))
        pins = ["LED" if it.pin == BUILTIN_LED else it.pin for it in self._states]
        side = max(map(len, pins), default=0)
        entries = []
        for pin, state in zip(pins, self._states, strict=True):
            name = ", ".join(state.names) or "your code"
            style = styles.get(name.casefold(), ACCENT) if state.duty else MUTED
            weight = "bold" if state.duty else "" if state.in_model else MUTED
            lamp = ("● " if state.duty else "○ ", style)
            entry = [
                fit(Text.assemble(lamp, (pin.rjust(side), MUTED), " ", safe(name, weight)), width)
            ]
            if state.is_number or 0 < state.duty < FULL_DUTY:
                filled = bar(state.duty / FULL_DUTY, width - 8).rstrip()
                rest = "·" * (width - 8 - len(filled))
                entry.append(
                    Text.assemble((filled, style), (rest, MUTED), f" {state.duty:3.0f}/255")
                )
            entries.append((state.duty, entry))
        needed = sum(len(entry) for _, entry in entries)
        if needed > height:  # those that are on come first
            entries.sort(key=lambda pair: not pair[0])
        gap = [Text()] * (needed + len(entries) <= height + 1)
        return [line for _, entry in entries for line in [*entry, *gap]]
