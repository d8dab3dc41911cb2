"""The first two lessons: a threshold neuron set by hand, and one that corrects itself."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.network import Network
from perceptui.core.net.threshold import (
    Bits,
    Case,
    Lesson,
    McCullochPitts,
    Perceptron,
    Trial,
    truth_table,
)
from perceptui.core.wording import counted, listing
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED, WARN
from perceptui.tui.tabs.base import View, panel
from perceptui.tui.text import fit
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Choose
from perceptui.tui.widgets.form import Field, Form
from perceptui.tui.widgets.surface import DecisionSurface

GATES = ("and", "or", "not", "nand", "nor", "xor", "xnor")
_LARGEST_WEIGHT = 99
_LOGGED_TRIALS = 60
_LEAST_HEIGHT = 10  # of the neuron's panel, and so of the surface beside it


class _GateView(View):
    """A neuron with its truth table, the line that it draws, and a part of its own below."""

    ONLY_FOR = "a truth table: open an example such as `and` or `xor`"
    SCOPED_CSS = False  # some rules depend on the size of the screen
    DEFAULT_CSS = """
    _GateView { layout: grid; grid-size: 2; grid-columns: 46 1fr; }
    _GateView .lower { column-span: 2; }
    .-wide.-tall _GateView { grid-columns: 76 1fr; }
    .-wide.-tall _GateView .lower { column-span: 1; }
    .-wide.-tall _GateView DecisionSurface { row-span: 2; }
    """
    NEEDS = {"": "a logic gate as the data"}
    BINDINGS = [bind(Key.CONFIGURE, "gate", "configure gate", "Choose another logic gate")]

    _table: list[Case] | None = None
    _dataset: Dataset | None = None
    _started: object = None
    _gate: str | None = None  # that this view has asked for

    def upper_parts(self, title: str) -> ComposeResult:
        self._neuron = panel(Lines(), title)
        self._line = panel(DecisionSurface(), "Where it fires", companion=True)
        yield from (self._neuron, self._line)

    def applies(self) -> bool:
        if (dataset := self.session.data.dataset) is not self._dataset:
            self._dataset, self._table = dataset, _truth_table(dataset) if dataset else None
        return bool(self._table)

    def stays(self) -> bool:
        gate, self._gate = self._gate, None
        return gate == self.session.data.name

    def update(self) -> None:
        assert self._table and self._dataset
        if self._started != (subject := (self.session.switches, self._table)):
            self._started = subject
            self.start(self._table)
        self.present(self._table, [column.name for column in self._dataset.encoder.inputs])

    def start(self, table: list[Case]) -> None:
        raise NotImplementedError

    def present(self, table: list[Case], names: list[str]) -> None:
        raise NotImplementedError

    def show_neuron(self, lines: list[Text], weights: Sequence[int], bias: float) -> None:
        self._neuron.show(lines)
        self.styles.grid_rows = f"{max(len(lines) + 2, _LEAST_HEIGHT)} 1fr"
        # To be drawn, it becomes a steep sigmoid on the network's inputs, however they are scaled.
        assert self._dataset
        train = self._dataset.train
        inputs = np.column_stack([train.inputs.matrix(), np.ones(train.rows)])
        steep = 100 * np.linalg.lstsq(inputs, train.raw @ weights + bias)[0].astype(np.float32)
        self._line.show(
            Network((steep[None, :-1],), (steep[-1:],), "sigmoid", "sigmoid"), self._dataset
        )

    def action_gate(self) -> None:
        def accept(gate: str) -> None:
            self._gate = gate
            self.session.open([gate])

        gates = {gate: gate for gate in GATES}
        self.app.push_screen(Choose("Gate", gates, accept, self.session.data.name))


class ThresholdView(_GateView):
    NAME, TITLE = "threshold", "A neuron set by hand"
    HELP = (
        "McCulloch and Pitts' neuron of 1943 adds up its weighted inputs, and fires if the sum is "
        "at least 0. It does not learn: set the weights until every row is right."
    )

    all_right = False

    def compose(self) -> ComposeResult:
        self._form = Form(classes="panel lower")
        self._form.border_title, self._form.help_lines = "Weights", 0
        yield from self.upper_parts("McCulloch-Pitts neuron")
        yield self._form

    def start(self, table: list[Case]) -> None:
        self.weights = [0] * (len(table[0].inputs) + 1)  # the last is the constant input's

    def present(self, table: list[Case], names: list[str]) -> None:
        unit = McCullochPitts(tuple(self.weights[:-1]), self.weights[-1])
        right = sum(unit.output(case.inputs) == case.wanted for case in table)
        verdict = Text(f"{right} of {len(table)} rows right.", WARN)
        self.all_right = right == len(table)
        if self.all_right:
            name = self.session.data.name
            gate = f": it is the {name.upper()} gate" * (name in GATES)
            verdict = Text(f"Every row is right{gate}.", f"bold {GOOD}")
        lines = _drawing([*names, "1"], self.weights, "sum >= 0") + _rows(table, names, unit)
        # The line is drawn between the sums -1 and 0.
        self.show_neuron([*lines, verdict], unit.weights, unit.constant + 0.5)
        fields = [
            self._field(at, name, f"Added to the sum when {name} is 1.")
            for at, name in enumerate(names)
        ]
        always = "Always added to the sum: the lower it is, the harder it is to fire."
        self._form.show([*fields, self._field(len(names), "constant", always)])

    def _field(self, at: int, name: str, help: str) -> Field:
        enter, nudge = partial(self._enter, at), partial(self._nudge, at)
        return Field(name, str(self.weights[at]), help, enter, nudge)

    def _enter(self, at: int, text: str) -> None:
        try:
            weight = int(text)
        except ValueError:
            raise PerceptuiError("Type a whole number, such as -2.") from None
        self._nudge(at, weight - self.weights[at])

    def _nudge(self, at: int, change: int) -> None:
        self.weights[at] = min(max(self.weights[at] + change, -_LARGEST_WEIGHT), _LARGEST_WEIGHT)
        self.update()


class PerceptronView(_GateView, can_focus=True):
    NAME, TITLE = "perceptron", "A neuron that corrects itself"
    HELP = (
        "Rosenblatt's perceptron of 1958 fires if its weighted sum exceeds a threshold. After a "
        "wrong 0, each active input's weight rises by 1 and the threshold falls by 1; after a "
        "wrong 1, the reverse. If any weights can give the table, it finds some."
    )
    BINDINGS = [
        bind(Key.NEXT, "step", "next row", "Show it the next row", also="right"),
        bind(Key.START, "finish", about="Go on until it has learned, or repeats itself"),
        bind(Key.RESTART, "restart", about="Set the weights and the threshold back to 0"),
    ]

    def compose(self) -> ComposeResult:
        self._verdict, self._log = Lines(), _Tail()
        self._verdict.styles.height = "auto"
        yield from self.upper_parts("Rosenblatt's perceptron")
        yield panel(Vertical(self._log, self._verdict, classes="lower"), "Corrections")

    def start(self, table: list[Case]) -> None:
        self.lesson = Lesson.start(table)

    def present(self, table: list[Case], names: list[str]) -> None:
        lesson, perceptron = self.lesson, self.lesson.perceptron
        lines = _drawing(names, perceptron.weights, f"sum > {perceptron.threshold}")
        lines += _rows(table, names, perceptron, lesson.next_case)
        self.show_neuron(lines, perceptron.weights, -perceptron.threshold - 0.5)
        first = max(len(lesson.trials) - _LOGGED_TRIALS, 0)
        self._log.show(
            [_logged(at, trial) for at, trial in enumerate(lesson.trials[first:], first + 1)]
        )
        self._verdict.show([_verdict(lesson)])

    def action_step(self) -> None:
        self.lesson.step()
        self.update()

    def action_finish(self) -> None:
        self.lesson.finish()
        self.update()

    def action_restart(self) -> None:
        self.start(self.lesson.table)
        self.update()


class _Tail(Lines):
    def draw(self, width: int, height: int) -> Sequence[Text]:
        return super().draw(width, height)[-height:]


def _truth_table(dataset: Dataset) -> list[Case] | None:
    encoder, train = dataset.encoder, dataset.train
    if encoder.output_width != 1 or len(encoder.labels) != 2 or train.rows > 1000:
        return None
    return truth_table(train.raw.tolist(), train.answers[:, 0].tolist())


def _drawing(names: Sequence[str], weights: Sequence[int], test: str) -> list[Text]:
    """Each input runs through its weight into the neuron."""
    room, last = min(max(map(len, names)), 8), len(names) - 1
    lines = []
    for at, (name, weight) in enumerate(zip(names, weights, strict=True)):
        corners = "┬┼┴" if at == last // 2 else "╮┤╯"
        joint = corners[(at > 0) + (at == last)] if last else "─"
        line = Text.assemble(
            "  ",
            fit(name, room),
            (" ──", MUTED),
            (f"({weight:^3})", f"bold {ACCENT}"),
            (f"──{joint}", MUTED),
        )
        if at == last // 2:
            line += Text.assemble(
                ("─", MUTED), (f" {test} ", "bold reverse"), ("─→", MUTED), " output"
            )
        lines.append(line)
    return [*lines, Text()]


def _rows(
    table: list[Case],
    names: list[str],
    neuron: McCullochPitts | Perceptron,
    current: Case | None = None,
) -> list[Text]:
    rooms = [min(len(name), 5) for name in names]
    header = Text("  ").join(fit(name, room) for name, room in zip(names, rooms, strict=True))
    lines = [Text.assemble("  ", header, "    sum  output  wanted", style=MUTED)]
    for case in table:
        bits = "  ".join(str(bit).ljust(room) for bit, room in zip(case.inputs, rooms, strict=True))
        total, output = neuron.total(case.inputs), neuron.output(case.inputs)
        mark = ("right", GOOD) if output == case.wanted else ("wrong", f"bold {BAD}")
        pointer = "▸ " if case == current else "  "
        lines.append(
            Text.assemble((pointer, ACCENT), f"{bits}{total:7}{output:8}{case.wanted:8}  ", mark)
        )
    return lines


def _bits(inputs: Bits) -> str:
    return f"({','.join(map(str, inputs))})"


def _logged(number: int, trial: Trial) -> Text:
    (inputs, wanted), before, after = trial
    gave = f"{number:3}  {_bits(inputs)} gives {before.output(inputs)}"
    if not trial.wrong:
        return Text(f"{gave}: right", MUTED)
    return Text.assemble(
        gave,
        (f", not {wanted}", BAD),
        f":  weights {_bits(before.weights)} to {_bits(after.weights)},",
        f"  threshold {before.threshold} to {after.threshold}",
    )


def _verdict(lesson: Lesson) -> Text:
    if lesson.learned:
        done = counted(lesson.corrections, "correction")
        return Text(f"Learned after {done}: every row is right.", f"bold {GOOD}")
    if lesson.cycle is None or (proof := lesson.contradiction()) is None:
        return Text(f"Press {Key.NEXT} for the next row, or {Key.START} to go to the end.", MUTED)
    firing, silent = (listing(list(map(_bits, rows)), 4) for rows in proof)
    return Text.assemble(
        (
            f"Steps {lesson.cycle.start + 1} to {lesson.cycle.stop} repeat for ever. ",
            f"bold {WARN}",
        ),
        f"{firing} must fire and {silent} must not. Whatever the weights, the sums of the two "
        "groups add up to the same total, so no line can part them: it takes a hidden layer.",
    )
