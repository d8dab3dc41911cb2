"""A board that learns by itself: its classes, its answer, and its error as it learns."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.device.bench import Bench
from perceptui.core.device.output_pins import find_name
from perceptui.core.device.protocol import UNKNOWN, Answer, Learning
from perceptui.core.firmware.circuit import pin_number
from perceptui.core.pins import BUILTIN_LED
from perceptui.tui.keys import Key
from perceptui.tui.style import KEY, MUTED, WARN, label_styles
from perceptui.tui.text import fit, gauge, safe
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.plot import Plot, Series

BUTTONS = tuple(key for key in Key if key.name.startswith("BUTTON_"))
_STEP_AXES = (300, 1000, 3000)  # so that the axis holds still while the curve grows


class _Class(NamedTuple):
    label: str
    readings: int
    pin: str  # of its LED, if it has one
    is_lit: bool


class ClassPanel(Canvas):
    """A line for each class, with its key, its LED, its readings and its output."""

    _listed: Sequence[_Class] = ()
    _answer: Answer | None = None
    _holds = 0

    def show(self, bench: Bench, answer: Answer | None) -> None:
        identity = bench.identity
        if identity is None:
            return
        self._answer, self._holds = answer if identity.model else None, identity.holds or 0
        self._listed = [
            _Class(label, count, *_led(bench, label, self._answer))
            for label, count in identity.classes
        ]
        self.styles.height = len(self._listed) + 3
        self.border_title = Text.assemble("Answer: ", self._said())
        self.border_subtitle = self._why_unknown()
        self.redraw()

    def _why_unknown(self) -> Text:
        """The scores always favour some class, however strange the reading."""
        if not (self._answer and self._answer.index == UNKNOWN):
            return Text()
        _, best = max(zip(self._answer.scores, self._listed, strict=False), default=(0, None))
        return safe(f"not like its readings of {best.label}" if best else "", WARN)

    def _said(self) -> Text:
        if self._answer is None:
            return Text("none yet", MUTED)
        if self._answer.index == UNKNOWN:
            return Text(UNKNOWN_LABEL, f"bold {WARN}")
        return safe(self._answer.label, "bold")

    def draw(self, width: int, height: int) -> Sequence[Text]:
        classes, answer = self._listed, self._answer
        side = max((len(it.label) for it in classes), default=0)
        side, styles = max(min(side, width - 27), 5), label_styles([it.label for it in classes])
        room = max(width - side - 28, 0)
        lines = [Text(f"teach {'':{side}} LED   readings{'output now':>{room + 7}}", MUTED)]
        for at, (key, it) in enumerate(zip(BUTTONS, classes, strict=False)):
            is_chosen = bool(answer and answer.index == at)
            score = (
                answer.scores[at] if answer and it.readings and at < len(answer.scores) else None
            )
            style = styles[at] if answer and answer.index != UNKNOWN else MUTED
            lamp = "" if not it.pin else "●" if it.is_lit else "○"
            line = Text.assemble(
                (f"  {key}", KEY),
                " ▸ " if is_chosen else "   ",
                fit(safe(it.label, "bold" if is_chosen else "" if it.readings else MUTED), side),
                (f" {lamp:1} ", styles[at] if it.is_lit else MUTED),
                (f"{it.pin:<4}", MUTED),
                f"{it.readings:>2}",
                (f" of {self._holds:<2}  ", MUTED),
            )
            if score is not None:
                line += gauge(score, room, style) + Text(f"{score:5.0%}")
            lines.append(line)
        return lines


def _led(bench: Bench, label: str, answer: Answer | None) -> tuple[str, bool]:
    """Only an emulated board tells of its pins. Another's follow from its answer."""
    outputs, rig, pins = bench.circuit.outputs, bench.emulation.rig, bench.emulation.pins
    if (at := find_name(label, [output.name for output in outputs])) is None:
        return "", False
    pin, is_lit = outputs[at].pin, bool(answer and answer.label == label)
    if rig and pins is not None:
        is_lit = bool(pins.get(int(pin_number(pin, rig.board.pins))))
    return "LED" if pin == BUILTIN_LED else pin, is_lit


class LearningPlot(Plot):
    """The error that the board reported, the last time that it learned."""

    BORDER_TITLE = "The board's error"

    _learning: Sequence[Learning] | None = None

    def follow(self, bench: Bench) -> None:
        learning = bench.listener.learning
        if learning == self._learning:
            return
        self._learning = learning
        steps, errors = [it.steps for it in learning], [it.error for it in learning]
        last = max(steps, default=0)
        self.border_subtitle = f"{errors[-1]:g} after {last:,} steps" if learning else ""
        self.show(
            [Series("error", steps, errors)],
            x_range=(0, next((end for end in _STEP_AXES if end >= last), last)),
            y_range=(0, 0.5 if max(errors, default=0) <= 0.5 else 1),
            x_label="steps",
            empty="Show the sensor a class, and press its button or its key.",
        )
