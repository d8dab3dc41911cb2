"""The lines around the Device tab's views: the port, the keys, the pretend sensor and messages."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from perceptui.core.boards import BOARDS
from perceptui.core.device.bench import Bench
from perceptui.core.device.emulated.colour_sensor import COLOURS, Sensor
from perceptui.tui.state.device import VERIFYING
from perceptui.tui.state.session import Session
from perceptui.tui.style import ACCENT, BAD, GOOD, KEY, MUTED, WARN
from perceptui.tui.text import bar, fit, paragraphs, safe
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.strip import view_strip

_BOARD_KEYS = {"export": "e", "flash": "f", "push": "w", "verify": "y"}
_GAP = Text("  ")


class StatusBar(Canvas):
    """The port and what its board holds; under that, the views and the board's keys."""

    DEFAULT_CSS = "StatusBar { height: 2; padding: 0 1; }"

    def __init__(self, session: Session, views: Sequence[str]) -> None:
        super().__init__()
        self._session, self._views = session, views
        self.view = views[0]

    def draw(self, width: int, height: int) -> Sequence[Text]:
        bench = self._session.device.bench
        views = view_strip(self._views, self.view)
        keys = _GAP.join(_key(key, name) for name, key in _BOARD_KEYS.items())
        holding = _holding(bench, self._session.training.model_stale, roomy=width > 100)
        return [_spread(_port(bench), holding, width), _spread(views, keys, width)]


def _port(bench: Bench) -> Text:
    if not bench.url:
        return Text.assemble(("p", KEY), " choose a port")
    identity = bench.identity
    if not bench.link.connected:
        board = "not connected"
    elif identity and identity.board in BOARDS:
        board = f"{'simulated ' * bench.emulated}{BOARDS[identity.board].title}"
    else:
        board = "emulated board" if bench.emulated else f"{bench.baud} baud"
    lamp = ("● ", GOOD) if bench.link.connected else ("○ ", BAD)
    return Text.assemble(_key("p", "port "), lamp, safe(bench.url, "bold"), "  ", (board, MUTED))


def _holding(bench: Bench, model_stale: bool, roomy: bool) -> Text:
    identity = bench.identity
    if not bench.link.connected:
        return Text("no board holds the model" if bench.current else "", MUTED)
    if identity is None:
        return Text("model unknown: i asks the board", MUTED)
    detail = Text(f" ({identity.model}, {identity.source})" * bool(roomy and identity.model), MUTED)
    if bench.held and model_stale:
        return Text.assemble(("! holds the model from before your edits", WARN), detail)
    if bench.held:
        return Text.assemble(("● holds the current model", GOOD), detail)
    held = "another model" if identity.model else "no model"
    if bench.current:
        return Text.assemble((f"! holds {held}: w pushes", WARN), detail)
    return Text.assemble((f"holds {'a model' if identity.model else held}", MUTED), detail)


class SensorBar(Canvas):
    """What the emulated board's sensor is being shown."""

    DEFAULT_CSS = """
    SensorBar { height: 2; padding: 0 1; }
    .-wide SensorBar { height: 1; }
    """
    SCOPED_CSS = False

    def __init__(self, sensor: Sensor) -> None:
        super().__init__()
        self._sensor = sensor

    def draw(self, width: int, height: int) -> Sequence[Text]:
        sensor = self._sensor
        chosen = "cycle" if sensor.cycling else sensor.showing
        cards = (
            Text(f"[{card}]", f"bold {ACCENT}") if card == chosen else Text(f" {card} ", MUTED)
            for card in ("cycle", *COLOURS)
        )
        lines = [
            Text.assemble(_key("← →", "card "), *cards),
            _GAP.join(
                [
                    _key("+ -", f"light {sensor.brightness:.0%}"),
                    _key("[ ]", f"noise {sensor.noise:g}"),
                ]
            ),
        ]
        if height == 1:
            return [_spread(lines[0], lines[1], width)]
        return [lines[0], _spread(lines[1], Text("a pretend sensor", MUTED), width)]


def messages(session: Session, sensor_matters: bool) -> Iterable[Text]:
    """What is being done or has just been, with its notes, and the most pressing problem."""
    device, training = session.device, session.training
    bench, job = device.bench, device.job
    if job and job.title:
        yield _progress(job.stage + " (y stops)" * (job.title == VERIFYING), job.fraction)
    elif training.running:
        doing = "Compiling the trainer, once" if session.compiling else "Training"
        yield _progress(doing, training.run.fraction if training.run else None)
    elif outcome := device.outcome:
        warning = training.model.warning if training.model else None
        if outcome.text:
            yield paragraphs(outcome.text, "" if warning else GOOD)
        if outcome.problem:
            yield paragraphs(outcome.problem, BAD)
        yield from (paragraphs(note, MUTED) for note in outcome.notes if note != warning)
    metrics = training.model.metrics if training.model and not training.running else None
    if metrics and metrics.problem:
        yield safe(f"! {metrics.problem}", BAD)
    problem = bench.link.problem or bench.transcript.problem
    if problem := problem or (bench.listener.warning if sensor_matters else ""):
        yield safe(f"! {problem}", WARN)


def _progress(title: str, fraction: float | None) -> Text:
    if fraction is None:
        return safe(f"{title}…", ACCENT)
    return safe(f"{title}  │{bar(fraction, 24)}│ {fraction:.0%}", ACCENT)


def _key(key: str, name: str) -> Text:
    return Text.assemble((key, KEY), " ", name)


def _spread(left: Text, right: Text, width: int) -> Text:
    return Text.assemble(fit(left, width - right.cell_len - 1), " ", right)
