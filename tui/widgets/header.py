"""The top line: the tabs, and the open data and network."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual import events

from perceptui.core.boards import find_board
from perceptui.core.device.bench import Bench
from perceptui.core.firmware.learner import hidden_for
from perceptui.tui.state.session import Session
from perceptui.tui.style import ACCENT, BAD, GOOD, KEY, MUTED, WARN
from perceptui.tui.text import bar, fit, safe, shape
from perceptui.tui.widgets.canvas import Canvas


class TabName(NamedTuple):
    name: str
    current: bool
    stale: bool


class Header(Canvas):
    DEFAULT_CSS = "Header { height: 1; background: $panel; padding-right: 1; }"

    _tabs: Sequence[TabName] = ()
    _facts: Sequence[Text] = ()

    def show(self, tabs: Sequence[TabName], session: Session) -> None:
        facts = _facts(session, any(tab.current and tab.name == "device" for tab in tabs))
        if (tabs, facts) != (self._tabs, self._facts):
            self._tabs, self._facts = tabs, facts
            self.redraw()

    async def on_click(self, event: events.Click) -> None:
        edge = 0
        for number, tab in enumerate(self._tabs, 1):
            edge += _label(number, tab).cell_len
            if event.x < edge:
                await self.app.run_action(f"show_tab({tab.name!r})")
                return

    def draw(self, width: int, height: int) -> Sequence[Text]:
        line = Text.assemble(*(_label(number, tab) for number, tab in enumerate(self._tabs, 1)))
        room = width - line.cell_len - 1
        facts = list(self._facts)
        if facts:  # the data's name gives way to the rest
            rest = sum(fact.cell_len + 2 for fact in facts[1:])
            facts[0] = fit(facts[0], min(facts[0].cell_len, max(room - rest, 8)))
        return [Text.assemble(line, " ", fit(Text("  ").join(facts), room, right=True))]


def _label(number: int, tab: TabName) -> Text:
    name, mark = tab.name.capitalize(), "*" if tab.stale else " "
    if tab.current:
        return Text(f" {number} {name}{mark}", f"bold reverse {ACCENT}")
    return Text.assemble(" ", (str(number), KEY), f" {name}", (mark, f"bold {WARN}"))


def _learner_widths(bench: Bench) -> tuple[int, int, int]:
    keys = bench.identity.keys if bench.identity else bench.circuit.sensor.keys
    classes = len(bench.classes or bench.circuit.buttons)
    return len(keys), hidden_for(classes), classes


def _facts(session: Session, shows_board: bool) -> list[Text]:
    if session.data.loading:
        what, fraction = session.data.loading
        return [safe(what), Text(f"{bar(fraction, 10)} {fraction:4.0%}", ACCENT)]
    facts = [safe(session.data.name, "bold")]
    if shows_board and session.device.learns:  # its network is its own, whatever the PC would train
        return [*facts, Text(shape(_learner_widths(session.device.bench)), MUTED)]
    if widths := session.design.widths:
        detects = session.data.dataset and session.data.dataset.encoder.detects
        facts.append(Text("detector" if detects else shape(widths), MUTED))
    training, board = session.training, find_board(session.design.config.board)
    if training.model and training.model.warning and not (training.stale or training.running):
        facts.append(Text("poor model", BAD))
    elif (estimate := session.design.estimate) and board.is_known:
        verdict = ("fits", GOOD) if estimate.fits else ("too big", BAD)
        facts.append(Text.assemble((f"{board.title}: ", MUTED), verdict))
    return facts
