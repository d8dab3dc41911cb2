"""The weights as a picture and as numbers that can be edited, and the surface that they give."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.defaults import MAX_STARTING_WEIGHT
from perceptui.core.net.explain import figure, require_small
from perceptui.core.net.network import Network
from perceptui.core.net.unit_names import Unit, Wire, level_names, wire_name
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.state.session import Session
from perceptui.tui.style import MUTED
from perceptui.tui.tabs.base import NetworkView, panel
from perceptui.tui.tabs.empty import why_no_network
from perceptui.tui.text import fit, number, printable, safe
from perceptui.tui.widgets.dialogs import Prompt
from perceptui.tui.widgets.listing import CursorList
from perceptui.tui.widgets.surface import DecisionSurface
from perceptui.tui.widgets.weights import NEGATIVE, POSITIVE, WeightDiagram

_NUDGE = 0.1
_CELL, _LONGEST_NAME = 7, 16


class WeightTable(CursorList):
    """A line for each neuron: its bias, then the weight of each of its inputs."""

    HELP = "Arrows pick a weight or a bias. + and - change it by 0.1, and enter types a value."
    NEEDS = {"": "a network"}
    BINDINGS = [
        bind(Key.MORE, "nudge(1)", "change", "Add 0.1 to this weight"),
        bind(Key.LESS, "nudge(-1)", about="Take 0.1 off this weight", show=False),
        Binding("enter", "type", "type", tooltip="Type a value"),
        Binding("left", "column(-1)", "left", show=False),
        Binding("right", "column(1)", "right", show=False),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(classes="panel")
        self._session = session
        self._network: Network | None = None
        self._names: list[Sequence[str]] = []
        self._column = 1  # 0 is the bias

    def show(self, network: Network | None, dataset: Dataset | None) -> None:
        self._network = network
        self._names = level_names(network.widths, dataset.encoder) if network and dataset else []
        self.set_length(sum(network.widths[1:]) if network else 0)

    def selection(self, network: Network) -> tuple[Unit, Wire | None]:
        """The neuron at the cursor, and the wire, unless the cursor is on the bias."""
        unit = _unit_at(network.widths, self.cursor)
        column = min(self._column, network.widths[unit.level - 1])
        return unit, Wire(Unit(unit.level - 1, column - 1), unit) if column else None

    def selected(self, network: Network) -> tuple[str, float]:
        unit, wire = self.selection(network)
        widths, values = network.widths, _values(network, unit)
        if wire is None:
            return f"bias of {self._unit_name(unit)}", float(values[0])
        ends = " → ".join(map(self._unit_name, wire))
        return f"{wire_name(widths, wire)} ({ends})", float(values[wire.start.position + 1])

    def _unit_name(self, unit: Unit) -> str:
        return printable(self._names[unit.level][unit.position])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._network is not None

    def action_column(self, step: int) -> None:
        assert self._network
        most = self._network.widths[self.selection(self._network)[0].level - 1]
        self._column = min(max(min(self._column, most) + step, 0), most)
        self.action_move(0)

    def action_nudge(self, direction: int) -> None:
        assert self._network
        self._set(round(self.selected(self._network)[1] + direction * _NUDGE, 6))

    def action_type(self) -> None:
        def accept(text: str) -> None:
            try:
                value = float(text.replace(",", "."))
            except ValueError:
                raise PerceptuiError("Type a number, such as -0.5.") from None
            self._set(value)

        assert self._network
        name, value = self.selected(self._network)
        self.app.push_screen(Prompt(name, accept, figure(value)))

    def _set(self, value: float) -> None:
        if not abs(value) <= MAX_STARTING_WEIGHT:
            raise PerceptuiError(f"A weight must lie within ±{MAX_STARTING_WEIGHT:,.0f}.")
        if network := self._network:
            require_small(network.widths)
            unit, wire = self.selection(network)
            weights, biases = (
                tuple(map(np.copy, part)) for part in (network.weights, network.biases)
            )
            if wire:
                weights[unit.level - 1][unit.position, wire.start.position] = value
            else:
                biases[unit.level - 1][unit.position] = value
            self._session.design.set_network(replace(network, weights=weights, biases=biases))

    def draw(self, width: int, height: int) -> Sequence[Text]:
        network = self._network
        if network is None:
            return []
        widths, (current, wire) = network.widths, self.selection(network)
        chosen = wire.start.position + 1 if wire else 0
        side = min(max(_CELL - 2, *map(len, self._names[-1])), _LONGEST_NAME)
        headers = min(len(network.weights), (height + 1) // 2)  # at most this many are in view
        top = self.window(self.cursor, self.length, height - headers).start
        lines: list[Text] = []
        for at in range(top, min(top + height, self.length)):
            unit = _unit_at(widths, at)
            names = ["bias", *self._names[unit.level - 1]]
            cell = min(max(_CELL - 1, *map(len, names)), _LONGEST_NAME)
            room = max((width - side - 2) // (cell + 1), 1)
            first = chosen // room * room if unit.level == current.level else 0
            columns = range(first, min(first + room, widths[unit.level - 1] + 1))
            if not unit.position or not lines:
                header = (fit(names[column], cell, right=True) for column in columns)
                lines.append(Text(" ", MUTED).join([Text(" " * (side + 1)), *header]))
            line = Text.assemble(self.pointer(at), fit(self._unit_name(unit), side))
            for column, value in zip(columns, _values(network, unit)[first:], strict=False):
                text = f"{value:z.2f}" if abs(value) < 99 else number(value, 1)
                cursor = " bold reverse" if (unit, column) == (current, chosen) else ""
                line.append(f"{text:>{cell}} ", (NEGATIVE if value < 0 else POSITIVE) + cursor)
            lines.append(line)
        return lines


def _unit_at(widths: Sequence[int], index: int) -> Unit:
    level = 1
    while index >= widths[level]:
        index, level = index - widths[level], level + 1
    return Unit(level, index)


def _values(network: Network, unit: Unit) -> np.ndarray:
    layer = unit.level - 1
    return np.append(network.biases[layer][unit.position], network.weights[layer][unit.position])


class WeightsView(NetworkView):
    NAME, TITLE = "weights", "The weights, to edit by hand"
    HELP = f"The next run starts from the weights that you set here. {Key.UNDO} undoes an edit."
    SCOPED_CSS = False  # some rules depend on the size of the screen
    DEFAULT_CSS = """
    WeightsView WeightDiagram { height: 3fr; }
    WeightsView > Container { layout: horizontal; height: 2fr; }
    WeightsView DecisionSurface { display: none; }
    .-wide WeightsView DecisionSurface { display: block; }
    """
    BINDINGS = [
        bind(Key.NEXT, "row(1)", "next row", "Show the next training row"),
        bind(Key.PREVIOUS, "row(-1)", about="Show the training row before", show=False),
    ]

    def compose(self) -> ComposeResult:
        self._diagram = panel(WeightDiagram(), "", companion=True)
        self._surface = panel(DecisionSurface(), "Decision surface")
        self._table = WeightTable(self.session)
        yield self._diagram
        yield Container(self._table, self._surface)

    def animated(self) -> bool:
        return True

    def update(self) -> None:
        network, dataset, trained = self.session.network, self.dataset, self.session.trained
        self._diagram.border_title = (
            "Trained weights" if trained and trained[0] is network else "Starting weights"
        )
        self._diagram.empty = self._surface.empty = why_no_network(self.session)
        self._diagram.show(network, dataset)
        self._surface.show(network, dataset)
        self._table.show(network, dataset)
        self.on_cursor_list_moved()

    def on_cursor_list_moved(self) -> None:
        if network := self.session.network:
            unit, wire = self._table.selection(network)
            name, value = self._table.selected(network)
            self._diagram.highlight(unit, [wire] if wire else [], fade=False)
            self._table.border_title = safe(f"{name} = {figure(value)}")

    def action_row(self, rows: int) -> None:
        self._diagram.action_row(rows)
