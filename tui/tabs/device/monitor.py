"""The serial monitor, for any sketch."""

from collections.abc import Mapping
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Input

from perceptui.core.device.link import LINE_ENDINGS
from perceptui.core.device.readings import LONGEST_HISTORY
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.tabs.device.console import Console, SendLine
from perceptui.tui.tabs.device.learner_panel import LearningPlot
from perceptui.tui.tabs.device.questions import ask_baud
from perceptui.tui.tabs.device.traces import Traces
from perceptui.tui.tabs.device.view import BenchView
from perceptui.tui.text import safe
from perceptui.tui.widgets.dialogs import Prompt
from perceptui.tui.widgets.fields import YES_NO, choice_field, stepped
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.settings import SettingsDialog

_HISTORIES = (20, 50, 100, 200, 500, 1000, 2000, 5000, LONGEST_HISTORY)
_LAYOUTS = {"text and plot": (True, True), "text": (True, False), "plot": (False, True)}
_FAR = 1_000_000
_FEW_LINES = 12


class MonitorView(BenchView, can_focus=True):
    NAME, TITLE = "monitor", "The serial monitor"
    HELP = (
        "Everything that passes on the port, and a plot of the numbers in it. All of it is "
        "logged in the workspace's logs folder, also while the view is paused."
    )
    SCOPED_CSS = False
    DEFAULT_CSS = """
    MonitorView > Container { height: 1fr; }
    .-wide.-short MonitorView > Container { layout: horizontal; }
    .-short MonitorView.-learning > Container { layout: horizontal; }
    MonitorView SendLine.-textual-compact { padding: 0 1; }
    MonitorView.-sparse { height: 15; }
    MonitorView Traces { padding: 0 1; }
    """
    NEEDS = {"": "the line that you are typing to be sent or left"}
    BINDINGS = [
        Binding("enter", "type", "send", tooltip="Type a line to send to the board"),
        bind(Key.START, "pause", "pause", "Pause the monitor, or follow the board again"),
        bind(Key.CONFIGURE, "configure", about="Set the baud rate, line ending and what is shown"),
        bind(Key.FIND, "search", about="Search back through the lines"),
        bind(Key.NEXT, "find(-1)", about="Go to the next older match", show=False),
        bind(Key.PREVIOUS, "find(1)", about="Go to the newer match", show=False),
        bind(Key.MORE, "history(1)", "more", "Plot more readings", show=False),
        bind(Key.LESS, "history(-1)", "less", "Plot fewer readings", show=False),
        Binding("up", "move(1)", "back", show=False, tooltip="Scroll back; also pgup and home"),
        Binding("down", "move(-1)", "on", show=False),
        Binding("pageup", "page(1)", "page back", show=False),
        Binding("pagedown", "page(-1)", "page on", show=False),
        Binding("home", f"move({_FAR})", "oldest", show=False),
        Binding("end", "follow", "follow", show=False, tooltip="Follow the newest lines"),
        Binding("left", "pan(-20)", "left", show=False),
        Binding("right", "pan(20)", "right", show=False, tooltip="See the rest of long lines"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._text, self._traces, self._send = Console(classes="panel"), Traces(), SendLine()
        self._traces.keys = f"{Key.MORE} {Key.LESS} "
        self._learning = LearningPlot(classes="panel")
        self._learned_before: object = None
        self._ending, self._parts = "lf", _LAYOUTS["text and plot"]

    def compose(self) -> ComposeResult:
        yield Container(self._text, self._traces, self._learning)
        yield self._send

    def on_show(self) -> None:
        self._learned_before = self.bench.listener.learning
        self.update()

    def sparse(self) -> bool:
        return super().sparse() and len(self.bench.transcript.latest()) <= _FEW_LINES

    def update(self) -> None:
        bench, console = self.bench, self._text
        # Once a board learns while the monitor is open, its error takes the readings' place.
        learning, (console.display, plots) = bench.listener.learning, self._parts
        self._learning.display = plots and bool(learning) and learning is not self._learned_before
        self.set_class(self._learning.display, "-learning")
        has_plot = not (super().sparse() and console.display)  # or the text takes its room
        self._traces.display = plots and has_plot and not self._learning.display
        self._learning.follow(bench)
        if not console.paused:
            unfinished = bench.link.unfinished
            console.follow([*bench.transcript.latest(), *filter(None, [unfinished])])
            self._traces.plot(bench.readings)
        paused = f"Paused at {console.position}: {Key.START} follows"
        console.border_title = paused if console.paused else "Monitor"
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

        self.app.push_screen(Prompt("Search", find, hint=f"{Key.NEXT} goes on to older matches."))

    def action_find(self, direction: int) -> None:
        self._text.find_next(direction)
        self.update()

    def settings(self) -> list[Field]:
        text = self._text

        def field(label: str, about: str, among: Mapping[str, Any], of: object, name: str) -> Field:
            def accept(value: object) -> None:
                setattr(of, name, value)
                text.redraw()
                self.update()

            return choice_field(label, about, among, getattr(of, name), accept)

        endings = {name.upper(): name for name in LINE_ENDINGS}
        return [
            Field(
                "baud rate",
                str(self.bench.baud),
                "The number in the sketch's Serial.begin().",
                opens=lambda: ask_baud(self.app, self.device),
            ),
            field("line ending", "What ends a line that you send.", endings, self, "_ending"),
            field("hexadecimal", "Shows bytes in place of text.", YES_NO, text, "as_hex"),
            field("timestamps", "Shows the time of each line.", YES_NO, text, "timestamps"),
            field("monitor shows", "", _LAYOUTS, self, "_parts"),
        ]

    def action_configure(self) -> None:
        self.app.push_screen(SettingsDialog("Monitor", self.settings, self.device.listeners))

    def action_history(self, step: int) -> None:
        self._traces.history = stepped(_HISTORIES, self._traces.history, step)
        self._traces.plot(self.bench.readings)
