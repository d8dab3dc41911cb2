"""What a task can wait for. Each check looks at the state of the lesson's desk, never at keys."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, TypeVar

from textual.widgets import Input

from perceptui.core.device.transcript import RECEIVED, SENT
from perceptui.core.training.workspace import RunRecord
from perceptui.tui.desk import Desk
from perceptui.tui.state.comparison import edits
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.network.neurons import PerceptronView, ThresholdView
from perceptui.tui.tabs.network.seeds import SEEDS, SeedsView
from perceptui.tui.tabs.network.steps import StepsView
from perceptui.tui.tabs.train.runs import RunsView

Kind = TypeVar("Kind", bound=View)


def _view(desk: Desk, kind: type[Kind]) -> Kind:
    return next(it for tab in desk.tabs.values() for it in tab.views if isinstance(it, kind))


def shows(desk: Desk, place: str) -> bool:
    """`place` is a tab, with or without one of its views: "train runs"."""
    tab, _, view = place.partition(" ")
    return desk.current == tab and (not view or desk.tabs[tab].shows(view))


def trained(desk: Desk, _: bool) -> bool:
    training = desk.session.training
    return training.finished and not training.stale


def weights(desk: Desk, first: list[int]) -> bool:
    return list(_view(desk, ThresholdView).weights[: len(first)]) == first


def neuron_right(desk: Desk, _: bool) -> bool:
    return _view(desk, ThresholdView).all_right


def perceptron(desk: Desk, state: str) -> bool:
    lesson = _view(desk, PerceptronView).lesson
    states = {"corrected": lesson.corrections, "learned": lesson.learned, "repeating": lesson.cycle}
    return bool(states[state])


def phase(desk: Desk, names: list[str]) -> bool:
    return _view(desk, StepsView).phase in names


def hidden_neuron(desk: Desk, _: bool) -> bool:
    step = _view(desk, StepsView).step
    return bool(step and step.unit and step.unit.level == 1)


def seeds(desk: Desk, state: str) -> bool:
    tally = _view(desk, SeedsView).tally
    if tally is None:
        return False
    return (
        tally.seeds == SEEDS if state == "tried" else desk.session.design.config.seed in tally.stuck
    )


def marked(desk: Desk, hidden: list[int]) -> bool:
    """Whether a run with these hidden layers is kept on the plot."""
    view = _view(desk, RunsView)
    return any(run.number in view.marked and _hidden(run) == hidden for run in view.plotted)


def plotted(desk: Desk, pair: list[list[int]]) -> bool:
    """Whether the plot has two runs with these hidden layers, which differ in nothing else."""
    return any(
        [_hidden(one), _hidden(other)] == pair
        and edits(one.config, other.config) == ["network.hidden"]
        for one, other in permutations(_view(desk, RunsView).plotted, 2)
    )


def _hidden(run: RunRecord) -> list[int]:
    return list(run.widths[1:-1])


def scene(desk: Desk, name: str) -> bool:
    sensor = desk.session.device.bench.sensor
    return bool(sensor and not sensor.cycling and sensor.showing == name)


def answer(desk: Desk, label: str) -> bool:
    """The board's answer to what its sensor sees. "any" will do for every answer."""
    reading = desk.session.device.bench.latest()
    return bool(reading and reading.board and label in ("any", reading.board.label))


def reports(desk: Desk, words: str) -> bool:
    """Whether the last job on the board went well, with these words in its result."""
    outcome = desk.session.device.outcome
    return bool(outcome and not outcome.problem and words in outcome.text)


def typing(desk: Desk, _: bool) -> bool:
    return isinstance(desk.tabs[desk.current].screen.focused, Input)


def replied(desk: Desk, exchange: Sequence[str]) -> bool:
    """Whether the board has taken this command, and its reply held the words that follow it."""
    command, *words = exchange
    return any(
        sent == command and all(word in reply for word in words) for sent, reply in _accepted(desk)
    )


def only_taught(desk: Desk, rows: Sequence[str]) -> bool:
    changes = (sent for sent, _ in _accepted(desk) if sent.startswith(("teach", "forget")))
    return all(sent.removeprefix("teach ") in rows for sent in changes)


def _accepted(desk: Desk) -> Iterator[tuple[str, list[str]]]:
    """Each command that the board answered with ok, and the words of that reply."""
    waiting: dict[str, str] = {}  # by its first word, which the reply repeats
    for line in desk.session.device.bench.transcript.latest():
        if line.direction == SENT and (words := line.text.split()):
            waiting[words[0]] = " ".join(words)
        elif line.direction == RECEIVED and line.raw.startswith(b"ok "):
            reply = line.text.split()
            if sent := waiting.pop("".join(reply[1:2]), None):
                yield sent, reply[2:]


def _restore_weights(desk: Desk, first: list[int]) -> None:
    view = _view(desk, ThresholdView)
    view.weights[: len(first)] = first
    view.update()


def _restore_phase(desk: Desk, names: list[str]) -> None:
    _view(desk, StepsView).show_phase(names[0])


CHECKS: dict[str, Callable[[Desk, Any], bool]] = {
    check.__name__: check
    for check in (
        *(shows, trained, weights, neuron_right, perceptron, phase, hidden_neuron, seeds),
        *(marked, plotted, scene, answer, reports, typing, replied, only_taught),
    )
}
# A need that is no longer met is restored, or else the student is told what to do.
RESTORERS: dict[str, Callable[[Desk, Any], None]] = {
    "weights": _restore_weights,
    "phase": _restore_phase,
}
ADVICE = {
    "typing": "Press {enter} to start typing again.",
    "marked": "Move the cursor to the run with 16 neurons, and press {START} to show it again.",
    "only_taught": "The board now has other rows than the lesson's. Start it again from the list.",
}


def holds(desk: Desk, checks: Mapping[str, Any]) -> bool:
    return all(CHECKS[name](desk, value) for name, value in checks.items())
