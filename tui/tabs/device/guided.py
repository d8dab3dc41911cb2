"""The guided test: each class in turn, then a confusion matrix and a saved report."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from perceptui.core.device.guided import (
    PASS_MARK,
    READINGS_PER_CLASS,
    WINDOWS_PER_CLASS,
    GuidedTest,
)
from perceptui.core.errors import PerceptuiError
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, BAD, GOOD, KEY, MUTED, label_styles
from perceptui.tui.tabs.base import panel
from perceptui.tui.tabs.device.pin_panel import Outputs
from perceptui.tui.tabs.device.traces import Traces
from perceptui.tui.tabs.device.view import BenchView
from perceptui.tui.text import bar, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.confusion import ConfusionMatrix


class GuidedView(BenchView, can_focus=True):
    NAME, TITLE = "test", "The guided test"
    HELP = (
        f"Show the sensor each class in turn. The test counts {READINGS_PER_CLASS} answers for "
        f"each, or {WINDOWS_PER_CLASS} gestures or windows of motion, and is passed if at least "
        f"{PASS_MARK:.0%} of every class are right."
    )
    SCOPED_CSS = False
    DEFAULT_CSS = """
    GuidedView { layout: horizontal; }
    GuidedView Lines { height: 6; }
    GuidedView Outputs, GuidedView Traces { display: none; }
    .-tall GuidedView.-reading Traces { display: block; }
    GuidedView.-sparse { max-height: 20; }
    .-wide GuidedView Outputs { display: block; }
    """
    BINDINGS = [
        bind(Key.START, "go", about="Start the test, or measure the class asked for", also="enter"),
        bind(Key.NEXT, "skip", "next class", "Skip this class"),
        bind(Key.RESTART, "restart", about="Start the test again"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._prompt = panel(Lines(), "Guided test")
        self._matrix = panel(ConfusionMatrix(), "Answers")
        self._outputs, self._traces = Outputs(), Traces(classes="panel")
        self._reported: GuidedTest | None = None
        self._report = Text()
        self._presented: tuple[GuidedTest, str] | None = None

    def compose(self) -> ComposeResult:
        yield Vertical(self._prompt, self._matrix, self._traces)
        yield self._outputs

    def update(self) -> None:
        test, reading = self.bench.test, self.bench.latest()
        answer = (reading.board or reading.pc) if reading else None
        self._outputs.show(self.bench, answer)
        self._traces.plot(self.bench.readings)
        self.set_class(self.bench.readings.flowing, "-reading")
        if test is None:
            current, subject = self.bench.current, self._subject
            labels = (
                current.flashed.labels if current else subject.encoder.labels if subject else ()
            )
            blank = GuidedTest([*self.bench.classes] or labels)
            empty = "The confusion matrix fills as the test goes on."
            self._matrix.show(blank.labels, blank.counts, blank.answers, empty)
            start = Text.assemble((Key.START.typed, KEY), " starts the test.")
            if not (self.bench.classes or (self.device.has_model and labels)):
                start = Text("It needs a trained model of classes.", MUTED)
            if not self.bench.readings.flowing:
                start = Text("It needs a sensor's readings, and none are coming.", MUTED)
            self._prompt.show([Text("You will be asked to show each class in turn."), start])
            return
        self._matrix.show(test.labels, test.counts, test.answers)
        if test.asking is None:
            verdict = safe(test.verdict(), f"bold {GOOD if test.passed else BAD}")
            self._prompt.show([verdict, self._saved_report(test)])
            return
        if self._presented != (test, test.asking):
            self._presented = test, test.asking
            self.bench.emulation.present(test.asking)
        index = test.labels.index(test.asking)
        label = safe(test.asking, f"bold {label_styles(test.labels)[index]}")
        if test.measuring:
            doing = {
                "gesture": f"Make it, then rest: {test.counted} of {test.wanted}",
                "continuous": "Keep it going",
                None: "Hold it steady",
            }
            step = Text(f"{doing[test.motion]}  │{bar(test.progress, 24)}│", ACCENT)
        else:
            go, skip = (Key.START.typed, KEY), (Key.NEXT.typed, KEY)
            step = Text.assemble("Then press ", go, ", or ", skip, " to skip it.")
        what, now = "show the sensor", "No answers are coming."
        if test.motion == "gesture":
            what = "get ready to make" if not test.measuring else "make"
            now = f"The last answer was {answer.label}." if answer else "No gesture has come yet."
        elif answer:
            now = f"The answer now is {answer.label}."
        ask = Text.assemble(f"{index + 1} of {len(test.labels)}: {what} ", label, ".")
        self._prompt.show([ask, step, Text(), safe(now, MUTED)])

    def _saved_report(self, test: GuidedTest) -> Text:
        if self._reported is not test:
            self._reported = test
            try:
                path = self.bench.save_report(test, self.session.workspace.reports)
                self._report = safe(
                    f"Saved {path.relative_to(self.session.workspace.root.parent)}", MUTED
                )
            except PerceptuiError as error:
                self._report = safe(str(error), BAD)
        return self._report

    def action_go(self) -> None:
        test = self.bench.test
        if test is None or test.asking is None:
            self.action_restart()
        elif not test.measuring:
            self.bench.measure(test)
            self.device.announce()

    def action_skip(self) -> None:
        if self.bench.test:
            self.bench.test.next_class()
            self.device.announce()

    def action_restart(self) -> None:
        if not self.bench.classes:
            self.device.require_model()
        self.device.end_take()  # the test shows the sensor other classes
        self.bench.start_test()
        self.device.announce()
