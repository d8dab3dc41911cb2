"""What a large screen shows while no readings come: the ports, and what a board has to send."""

from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult

from perceptui.core.boards import find_board
from perceptui.core.data.encoder import LabelColumn
from perceptui.core.device.ports import PortInfo, list_ports
from perceptui.core.sensors import key_for
from perceptui.core.wording import listing
from perceptui.tui.keys import Key
from perceptui.tui.state.workers import Worker
from perceptui.tui.style import ACCENT, KEY, MUTED
from perceptui.tui.tabs.base import panel
from perceptui.tui.tabs.device.view import BenchView
from perceptui.tui.text import number, safe
from perceptui.tui.widgets.canvas import Lines

_SECONDS_BETWEEN_LOOKS = 2  # for a board that has been plugged in
_MOST_INPUTS = 12


def _step(key: object, does: str) -> Text:
    return Text.assemble((str(key), KEY), " ", does)


_OTHER_WAYS = (
    _step(
        Key.FLASH,
        "flashes a sketch that reads the sensor and prints each reading. A sketch"
        " of your own will do too, if it prints a line of numbers for each.",
    ),
    _step(
        "ctrl+n",
        "starts a project with another sensor: analog inputs, a colour sensor,"
        " a motion sensor or your own. A pretend board then has that sensor too.",
    ),
    _step(
        Key.PORT,
        "also takes a typed port. To play a file in place of a sensor, type\n  virtual://?replay=FILE",
    ),
    _step("enter", "in the monitor types a line for the board. Our sketch answers these:"),
)
_COMMANDS = {
    "help": "its commands, and the values that its model takes",
    "id": "which sketch, model and sensor it has",
    "infer VALUE ...": "the model's answer for these values",
    "stream on": "a line for each reading, until stream off",
}


class SetUpView(BenchView):
    DEFAULT_CSS = "SetUpView { layout: horizontal; }"

    def __init__(self) -> None:
        super().__init__()
        self._board, self._sensor = panel(Lines(), "To get readings"), panel(Lines(), "The sensor")
        self._worker = Worker(self.session.events)
        self._ports: list[PortInfo] = []

    def compose(self) -> ComposeResult:
        yield from (self._board, self._sensor)
        self.set_interval(_SECONDS_BETWEEN_LOOKS, self.on_show)

    def on_show(self) -> None:
        def found(ports: list[PortInfo]) -> None:
            self._ports = ports
            self.update()

        if self.is_on_screen and not self._worker.busy:
            self._worker.submit(lambda _: list_ports(), found)

    def update(self) -> None:
        self._board.show(list(self._steps()))
        self._sensor.show(list(self._about_sensor()))

    def _steps(self) -> Iterator[Text]:
        yield _step(Key.PORT, "chooses a port. Plug a board in, and it appears here:")
        width = max((len(port.url) for port in self._ports), default=0)
        for url, description, _ in self._ports:
            style = ACCENT if url == self.bench.url else ""
            yield safe(f"  {url:{width}}  ", style) + safe(description, MUTED)
        yield from (Text("\n") + step for step in _OTHER_WAYS)
        for command, does in _COMMANDS.items():
            yield Text.assemble((f"  {command:18}", ACCENT), (does, MUTED))

    def _about_sensor(self) -> Iterator[Text]:
        circuit, dataset = self.bench.circuit, self.session.data.dataset
        if wires := circuit.wiring(find_board(self.session.design.config.board)):
            yield from (Text("Wire it like this:"), *(safe(f"  {it}") for it in wires), Text())
        if circuit.sensor.driver == "custom":
            yield _step(Key.EXPORT, "exports a sketch, whose read_sensor is yours to fill in.\n")
        if dataset is None:
            return
        inputs = dataset.sample_encoder.inputs
        yield safe(f"To go with {self.session.data.name}, a reading needs these values:")
        width = max(len(key_for(column.name)) for column in inputs[:_MOST_INPUTS])
        for column in inputs[:_MOST_INPUTS]:
            if isinstance(column, LabelColumn):
                values = f"a label ({listing([it or 'blank' for it in column.labels], 3)})"
            else:
                values = f"a number, such as {number(column.fill)}"
            yield safe(f"  {key_for(column.name):{width}}  ") + safe(values, MUTED)
        if inputs[_MOST_INPUTS:]:
            yield Text(f"  and {len(inputs) - _MOST_INPUTS:,} more", MUTED)
