"""The serial monitor, for any sketch."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Input

from perceptui.core.device.link import LINE_ENDINGS
from perceptui.core.device.readings import LONGEST_HISTORY
from perceptui.tui.state.device import Device
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.device.console import Console, SendLine
from perceptui.tui.tabs.device.questions import ask_baud
from perceptui.tui.tabs.device.traces import Traces
from perceptui.tui.text import safe
from perceptui.tui.widgets.dialogs import Prompt
from perceptui.tui.widgets.fields import stepped

_HISTORIES = (20, 50, 100, 200, 500, 1000, 2000, 5000, LONGEST_HISTORY)
_LAYOUTS = ((True, True), (True, False), (False, True))  # whether the text and the plot show
_FAR = 1_000_000


class MonitorView(View, can_focus=True):
    HELP = (
        "Everything that passes on the port, and a plot of the numbers in it. All of it is "
        "logged in the workspace's logs folder, also while the view is paused."
    )
    SCOPED_CSS = False
    DEFAULT_CSS = """
    MonitorView > Container { height: 1fr; }
    .-wide.-short MonitorView > Container { layout: horizontal; }
    MonitorView SendLine.-textual-compact { padding: 0 1; }
    MonitorView Traces { padding: 0 1; }
    """
    BINDINGS = [
        Binding("s,enter", "type", "send", tooltip="Type a line to send to the board"),
        Binding("space", "pause", "pause", tooltip="Pause the view, or follow the board again"),
        Binding("slash", "search", "search", tooltip="Search back through the lines"),
        Binding("n", "find(-1)", "older", show=False, tooltip="Go to the match before this one"),
        Binding("N", "find(1)", "newer", show=False, tooltip="Go to the match after this one"),
        Binding("b", "baud", "baud", tooltip="Choose the baud rate"),
        Binding("h", "hex", "hex", tooltip="Show bytes in hexadecimal, or as text"),
        Binding("T", "timestamps", "time", tooltip="Show or hide the time of each line"),
        Binding("z", "zoom", "zoom", tooltip="Show the text, the plot, or both"),
        Binding("E", "ending", "ending", tooltip="End sent lines with LF, CR LF, CR or nothing"),
        Binding("plus,equals_sign", "history(1)", "more", show=False, tooltip="Plot more readings"),
        Binding("minus", "history(-1)", "fewer", show=False, tooltip="Plot fewer readings"),
        Binding("up", "move(1)", "back", show=False, tooltip="Scroll back; also pgup and home"),
        Binding("down", "move(-1)", "on", show=False),
        Binding("pageup", "page(1)", "page back", show=False),
        Binding("pagedown", "page(-1)", "page on", show=False),
        Binding("home", f"move({_FAR})", "oldest", show=False),
        Binding("end", "follow", "follow", show=False, tooltip="Follow the newest lines"),
        Binding("left", "pan(-20)", "left", show=False),
        Binding("right", "pan(20)", "right", show=False, tooltip="See the rest of long lines"),
    ]

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device, self.bench = device, device.bench
        self._text, self._traces, self._send = Console(classes="panel"), Traces(), SendLine()
        self._traces.keys = "+ - "
        self._ending = "lf"

    def compose(self) -> ComposeResult:
        yield Container(self._text, self._traces)
        yield self._send

    def update(self) -> None:
        bench, console = self.bench, self._text
        if not console.paused:
            unfinished = bench.link.unfinished
            console.follow([*bench.transcript.latest(), *filter(None, [unfinished])])
            self._traces.plot(bench.readings)
        state = f"paused at {console.position}: space follows" if console.paused else "monitor"
        console.border_title = state
        log = bench.transcript.log
        console.border_subtitle = safe(
            f"{bench.baud} baud, sends {self._ending.upper()}"
            + (f", log {log.name}" if log else "")
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._send.has_focus

    def action_type(self) -> None:
        self.screen.set_focus(self._send)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        text = self._send.take() + LINE_ENDINGS[self._ending]
        if text:
            self.device.send(text)
        self.action_follow()

    def action_pause(self) -> None:
        if self._text.paused:
            self.action_follow()
        else:
            self.action_move(0)

    def action_follow(self) -> None:
        self._text.resume()
        self.update()

    def action_move(self, lines: int) -> None:
        self._text.scroll_back(lines)
        self.update()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self._text.size.height - 1, 1))

    def action_pan(self, cells: int) -> None:
        self._text.pan(cells)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(-3)

    def action_search(self) -> None:
        def find(query: str) -> None:
            self._text.search(query)
            self.update()

        self.app.push_screen(
            Prompt("Search", find, hint="Then n goes to older matches, N to newer.")
        )

    def action_find(self, direction: int) -> None:
        self._text.find_next(direction)
        self.update()

    def action_baud(self) -> None:
        ask_baud(self.app, self.device)

    def action_hex(self) -> None:
        self._text.as_hex ^= True
        self._text.redraw()

    def action_timestamps(self) -> None:
        self._text.timestamps ^= True
        self._text.redraw()

    def action_zoom(self) -> None:
        now = _LAYOUTS.index((self._text.display, self._traces.display))
        self._text.display, self._traces.display = _LAYOUTS[(now + 1) % len(_LAYOUTS)]
        self.update()

    def action_ending(self) -> None:
        names = list(LINE_ENDINGS)
        self._ending = names[(names.index(self._ending) + 1) % len(names)]
        self.update()

    def action_history(self, step: int) -> None:
        self._traces.history = stepped(_HISTORIES, self._traces.history, step)
        self._traces.plot(self.bench.readings)
