"""One row, forward and back, a formula at a time."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.explain import PHASES, Explanation, Step, explain_row, figure, layout
from perceptui.core.net.network import Network
from perceptui.core.training.plan import Plan
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.workers import Cached
from perceptui.tui.style import ACCENT, KEY, MUTED
from perceptui.tui.tabs.base import NetworkView, panel
from perceptui.tui.tabs.empty import why_no_network
from perceptui.tui.text import flowed, safe
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.weights import WeightDiagram

_PHASES = list(PHASES)
_SHOWN_AS = {"update": "learn"}
_WORKING = "Working it out…"


class _Workings(Canvas):
    """The current step's formulas, under as many of the earlier steps' as there is room for."""

    explanation: Explanation | None = None
    position = 0
    empty = ""

    def draw(self, width: int, height: int) -> Sequence[Text]:
        explanation = self.explanation
        if explanation is None:
            return self.centered(self.empty)
        step = explanation.steps[self.position]
        heading = self.wrapped(Text(PHASES[step.phase], "bold"), width)
        if step.phase == "update" and explanation.caveat:
            heading += self.wrapped(Text(explanation.caveat, MUTED), width)
        lines = self._lines(explanation, step, width, current=True)
        for earlier in reversed(explanation.steps[max(self.position - height, 0) : self.position]):
            more = self._lines(explanation, earlier, width, current=False)
            if earlier.phase != step.phase or len(heading + more + lines) >= height:
                break
            lines = [*more, Text(), *lines]
        return heading + lines

    def _lines(self, explanation: Explanation, step: Step, width: int, current: bool) -> list[Text]:
        equations = explanation.equations(step)
        # Plain values share lines.
        values = [
            layout(equation, width)[0] for equation in equations[:200] if not equation.formula
        ]
        lines = flowed(list(map(safe, values)), width, self.size.height - 1) if values else []
        for equation in equations:
            if equation.formula:
                lines += map(safe, layout(equation, width))
                lines[-1].stylize(
                    f"bold {ACCENT}" if current else "", -len(figure(equation.result))
                )
        if title := explanation.title(step):
            lines.insert(0, safe(title, ACCENT))
        if not current:
            lines = [Text(line.plain, MUTED) for line in lines]
        return [part for line in lines for part in self.wrapped(line, width)]


class StepsView(NetworkView, can_focus=True):
    NAME, TITLE = "steps", "Backpropagation, a formula at a time"
    HELP = (
        "One training row goes forward through the network, its error comes back, and each weight "
        "moves. `perceptui explain` prints the same."
    )
    SCOPED_CSS = False  # some rules depend on the size of the screen
    DEFAULT_CSS = """
    StepsView WeightDiagram { height: 1fr; }
    StepsView _Workings { height: 10; }
    .-tall StepsView _Workings { height: 18; }
    """
    BINDINGS = [
        bind(Key.NEXT, "step(1)", about="The next part of the working", also="right"),
        bind(Key.PREVIOUS, "step(-1)", about="The part before", also="left"),
        Binding("down,pagedown", "phase(1)", "skip", tooltip="Skip to the next phase"),
        Binding("up,pageup", "phase(-1)", "previous phase", show=False),
        by_name("row(1)", "Follow the next training row, without learning"),
        by_name("row(-1)", "Follow the training row before"),
        Binding("enter", "learn", "learn", tooltip="Keep the new weights, and take the next row"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._diagram = panel(WeightDiagram(), "Network", companion=True)
        self._workings, self._diagram.numbered = _Workings(classes="panel"), True
        self._explanation = Cached[Explanation | str](self.session.events, self.update)

    def compose(self) -> ComposeResult:
        yield self._diagram
        yield self._workings

    @property
    def step(self) -> Step | None:
        """The part of the working that is shown."""
        explanation = self._workings.explanation
        return explanation.steps[self._workings.position] if explanation else None

    @property
    def phase(self) -> str | None:
        return self.step.phase if self.step else None

    def update(self, wait: bool = False) -> None:
        """With `wait`, the working is there on return, so that a key typed ahead is not lost."""
        session, workings = self.session, self._workings
        self._diagram.show(session.network, self.dataset)
        workings.empty = self._diagram.empty = why_no_network(session)
        if session.training.running:
            workings.explanation, workings.empty = None, f"Press {Key.TRAIN} to pause first."
        elif session.network and self.dataset and session.design.plan:
            self._explain(session.network, self.dataset, session.design.plan, wait)
        else:
            workings.explanation = None
        self._go_to(workings.position)

    def _explain(self, network: Network, dataset: Dataset, plan: Plan, wait: bool) -> None:
        question = network, dataset, plan.training, plan.network.learn_biases, self._diagram.row

        def explain() -> Explanation | str:
            try:
                return explain_row(*question)
            except PerceptuiError as error:
                return str(error)

        result = self._explanation.get(question, explain, wait)
        if isinstance(result, Explanation):
            self._workings.explanation = result
        else:
            self._workings.explanation, self._workings.empty = None, result or _WORKING

    def _go_to(self, position: int) -> None:
        workings, explanation = self._workings, self._workings.explanation
        if explanation is None:
            self._diagram.highlight(None)
            workings.border_title = workings.border_subtitle = None
        else:
            workings.position = min(max(position, 0), len(explanation.steps) - 1)
            step = explanation.steps[workings.position]
            self._diagram.highlight(step.unit, explanation.wires(step))
            if step.phase == "after":
                self._diagram.show(explanation.trace.after, self.dataset)
            workings.border_title = Text(" › ", MUTED).join(
                Text(_SHOWN_AS.get(it, it), f"reverse {KEY}" if it == step.phase else "")
                for it in PHASES
            )
            workings.border_subtitle = f"{workings.position + 1:,} of {len(explanation.steps):,}"
        workings.redraw()

    def action_step(self, steps: int) -> None:
        self._workings.position += steps
        self.update()

    def action_phase(self, phases: int) -> None:
        self.update(wait=True)
        if explanation := self._workings.explanation:
            order = [_PHASES.index(step.phase) for step in explanation.steps]
            wanted = min(max(order[self._workings.position] + phases, 0), order[-1])
            self.action_step(order.index(wanted) - self._workings.position)

    def show_phase(self, name: str) -> None:
        self._workings.position = 0
        self.action_phase([*map(str, PHASES)].index(name))

    def action_row(self, rows: int) -> None:
        self._diagram.action_row(rows)
        self.update()

    def action_learn(self) -> None:
        self.update(wait=True)
        if explanation := self._workings.explanation:
            self._diagram.action_row(1)
            self.session.design.set_network(explanation.trace.after)
