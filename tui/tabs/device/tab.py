"""The Device tab: a live panel, a serial monitor, labelled capture and the guided test."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from perceptui.core.device.hands_free import HandsFree
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.state import learner
from perceptui.tui.state.device import Device
from perceptui.tui.state.events import Changed
from perceptui.tui.tabs.base import Tab
from perceptui.tui.tabs.device import questions
from perceptui.tui.tabs.device.capture import CaptureView
from perceptui.tui.tabs.device.guided import GuidedView
from perceptui.tui.tabs.device.live import LiveView
from perceptui.tui.tabs.device.monitor import MonitorView
from perceptui.tui.tabs.device.set_up import SetUpView
from perceptui.tui.tabs.device.status import SensorBar, StatusBar, board_keys, messages
from perceptui.tui.widgets.abridged import Abridged
from perceptui.tui.widgets.dialogs import Notice
from perceptui.tui.widgets.fields import stepped

_SECONDS_PER_FRAME = 0.2


class DeviceTab(Tab):
    HELP = (
        "The bench. With no board, use a pretend one: virtual:// takes each new model by itself, "
        "and sim://uno runs the real firmware on a simulated chip."
    )
    DEFAULT_CSS = "DeviceTab > Lines { height: auto; min-height: 1; max-height: 8; padding: 0 1; }"
    NEEDS = {"": "a pretend board with a sensor, in any view but the monitor"}
    BINDINGS = [
        # The tab shows these by itself, so they stay out of the footer.
        bind(Key.PORT, "port", show=False),
        bind(Key.FLASH, "flash", show=False),
        bind(Key.PUSH, "push", show=False),
        bind(Key.PULL, "pull", show=False),
        bind(Key.VERIFY, "verify", show=False),
        bind(Key.INFO, "read_all", about="Read the messages that are cut short", show=False),
        bind(
            Key.INFO, "identify", about="Ask the board which sketch and model it runs", show=False
        ),
        Binding(
            "right", "sensor_scene(1)", "show", False, tooltip="Show the sensor the next thing"
        ),
        Binding("left", "sensor_scene(-1)", "show", False, tooltip="Show it the thing before"),
        bind(Key.MORE, "sensor_strength(1)", "more", "A stronger pretend signal", show=False),
        bind(Key.LESS, "sensor_strength(-1)", "less", "A weaker pretend signal", show=False),
        bind(Key.NOISIER, "sensor_noise(1)", show=False),
        bind(Key.QUIETER, "sensor_noise(-1)", show=False),
    ]

    _visited = False
    _drawn: object = None

    @property
    def device(self) -> Device:
        return self.session.device

    def __init__(self) -> None:
        super().__init__(LiveView(), CaptureView(), GuidedView(), MonitorView())

    def compose(self) -> ComposeResult:
        self._status, self._messages = StatusBar(self.session), Abridged()
        self._sensor_bar = SensorBar(self.device.bench)
        self.device.listeners.append(self._draw)
        self._timer = self.set_interval(_SECONDS_PER_FRAME, self._tick, pause=True)
        self.filler = SetUpView()
        yield from (self._status, self.strip, *self.views, self.filler)
        yield from (self._sensor_bar, self._messages)

    @property
    def stale(self) -> bool:
        return self.device.stale

    def update_view(self, changed: Changed) -> None:
        if not isinstance(self.view, CaptureView):
            self._stop_hands_free()
        self.device.follow_model()
        self._draw()

    def shown(self) -> None:
        if not self._visited:
            self._visited = True
            self.device.start(self.workbench.port)
        self.device.rest(False)
        self._timer.resume()

    def hidden(self) -> None:
        self._timer.pause()
        self._stop_hands_free()
        self.device.rest(True)

    def on_unmount(self) -> None:
        self.device.close()

    def _tick(self) -> None:
        """Draws only what has news, so that a quiet board costs nothing."""
        bench = self.device.bench
        news = (
            bench.transcript.count,
            bench.link.unfinished,
            bench.readings.flowing,
            bench.emulation.pins if not bench.readings.flowing else None,
            [line.plain for line in self._said()],
        )
        if news != self._drawn or self.view.animated():
            self._drawn = news
            self._draw()

    def _draw(self) -> None:
        self.workbench.update_header()  # a push or a flash changes whether this tab is stale
        if not self.display:
            return
        self.view.update()
        self.share_room()
        self._status.redraw()
        if (keys := board_keys(self.device.learns)) != self.strip.aside:
            self.strip.aside = keys
            self.strip.redraw()
        self._sensor_bar.display = self._has_pretend_sensor
        self._sensor_bar.redraw()
        self._messages.show(self._said())

    def _said(self) -> list[Text]:
        return list(messages(self.session, self._watches_sensor, self.screen.has_class("-lesson")))

    @property
    def _watches_sensor(self) -> bool:
        """The monitor is for any sketch, so it has none of the sensor's keys and warnings."""
        return not isinstance(self.view, MonitorView)

    @property
    def _has_pretend_sensor(self) -> bool:
        bench = self.device.bench
        rig = bench.emulation.rig
        return bool(rig and self._watches_sensor and (rig.senses or bench.readings.flowing))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "read_all":
            return self._messages.is_cut
        if action.startswith("sensor_"):
            return self._has_pretend_sensor
        return super().check_action(action, parameters)

    def show_view(self, name: str | None = None) -> None:
        super().show_view(name)
        self.device.show(None)

    def _stop_hands_free(self) -> None:
        """Out of sight, it would save every later movement under its label."""
        if isinstance(take := self.device.bench.take, HandsFree):
            take.finish()

    def action_port(self) -> None:
        questions.ask_port(self.app, self.device)

    def action_flash(self) -> None:
        questions.ask_flash(self.app, self.session.deployment)

    def action_push(self) -> None:
        questions.ask_push(self.app, self.session.deployment)

    def action_pull(self) -> None:
        project = self.session.project
        learner.pull_into(self.device, project.open or self.session.home, project.refresh)

    def action_verify(self) -> None:
        self.session.deployment.verify()

    def action_read_all(self) -> None:
        self.app.push_screen(Notice("Messages", self._messages.whole))

    def action_identify(self) -> None:
        self.device.identify()

    def action_sensor_scene(self, step: int) -> None:
        if sensor := self.device.bench.sensor:
            self.device.end_take()  # another scene is another class
            sensor.step(step)
            self.device.scene_chosen = True
        self._draw()

    def action_sensor_strength(self, step: int) -> None:
        if sensor := self.device.bench.sensor:
            sensor.strength = stepped(sensor.STRENGTHS, sensor.strength, step)
        self._draw()

    def action_sensor_noise(self, step: int) -> None:
        if sensor := self.device.bench.sensor:
            sensor.noise = stepped(sensor.NOISES, sensor.noise, step)
        self._draw()
