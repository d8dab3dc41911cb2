"""The lines around the Device tab's views: the port, the keys, the pretend sensor and messages."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from perceptui.core.boards import title_of
from perceptui.core.device.bench import Bench
from perceptui.core.device.emulated.rig import Rig
from perceptui.core.device.ports import VIRTUAL
from perceptui.core.device.teaching import missed_note
from perceptui.tui.bindings import sideways_keys
from perceptui.tui.keys import Key
from perceptui.tui.state.data import NO_TAKES
from perceptui.tui.state.deployment import VERIFYING
from perceptui.tui.state.session import Session
from perceptui.tui.style import ACCENT, BAD, GOOD, KEY, MUTED, WARN
from perceptui.tui.text import bar, fit, paragraphs, safe, spread
from perceptui.tui.widgets.canvas import Canvas

_GAP = Text("  ")
_LONGEST_SCENE = 16


class StatusBar(Canvas):
    """The port, and what its board holds."""

    DEFAULT_CSS = "StatusBar { height: 1; padding: 0 1; }"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def draw(self, width: int, height: int) -> Sequence[Text]:
        bench = self._session.device.bench
        holding = _holding(bench, self._session.training.model_stale, roomy=width > 100)
        return [spread(_port(bench), holding, width)]


def board_keys(learns: bool) -> Text:
    keys = Key.EXPORT, Key.FLASH, Key.PULL if learns else Key.PUSH, Key.VERIFY
    return _GAP.join(_key(key.typed, key.words[0]) for key in keys)


def _port(bench: Bench) -> Text:
    if not bench.url:
        return _key(Key.PORT.typed, "choose a port")
    identity = bench.identity
    if not bench.link.connected:
        board = "not connected"
    elif identity and (title := title_of(identity.board)):
        board = f"{'simulated ' * bench.emulated}{title}"
    else:
        board = "pretend board" if bench.emulated else f"{bench.baud} baud"
    lamp = ("● ", GOOD) if bench.link.connected else ("○ ", BAD)
    port = _key(Key.PORT.typed, "port ")
    return Text.assemble(port, lamp, safe(bench.url, "bold"), "  ", (board, MUTED))


def _holding(bench: Bench, model_stale: bool, roomy: bool) -> Text:
    identity = bench.identity
    if not bench.link.connected:
        return Text("no board holds the model" if bench.current else "", MUTED)
    if identity is None:
        return Text(f"model unknown: {Key.INFO} asks the board", MUTED)
    detail = Text(f" ({identity.model}, {identity.source})" * bool(roomy and identity.model), MUTED)
    if classes := bench.classes:
        if bench.listener.is_behind:  # asking it for a new count would clutter the monitor
            return Text("● learns by itself", GOOD)
        taught = f"{sum(map(bool, classes.values()))} of {len(classes)} classes taught"
        return Text.assemble((f"● learns by itself: {taught}", GOOD), detail)
    if bench.config and bench.config.buttons:
        return Text(f"! does not learn yet: {Key.FLASH} flashes", WARN)
    if bench.held and model_stale:
        return Text.assemble(("! holds the model from before your edits", WARN), detail)
    if bench.held and identity.kept:
        return Text.assemble(
            ("● holds the model", GOOD), (f" in RAM: {Key.FLASH} makes it last", WARN)
        )
    if bench.held:
        return Text.assemble(("● holds the current model", GOOD), detail)
    held = "another model" if identity.model else "no model"
    if bench.current:
        window = bench.current.model.window  # a push cannot add the window stage to a sketch
        can_push = identity.motion == (window and window.motion)
        cure = f"{Key.PUSH} pushes" if can_push else f"{Key.FLASH} flashes"
        return Text.assemble((f"! holds {held}: {cure}", WARN), detail)
    return Text.assemble((f"holds {'a model' if identity.model else held}", MUTED), detail)


class SensorBar(Canvas):
    """What the emulated board's sensor is being shown."""

    DEFAULT_CSS = """
    SensorBar { height: 2; padding: 0 1; }
    .-wide SensorBar { height: 1; }
    """
    SCOPED_CSS = False

    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._bench = bench

    def draw(self, width: int, height: int) -> Sequence[Text]:
        rig = self._bench.emulation.rig
        if rig is None:
            return []
        sensor, about, arrows = rig.sensor, safe(_about(rig), MUTED), sideways_keys(self)
        strength = _key(f"{Key.MORE} {Key.LESS}", f"{sensor.STRENGTH_WORD} {sensor.strength:.0%}")
        noise = _key(f"{Key.QUIETER} {Key.NOISIER}", f"noise {sensor.noise:g}")
        keys = _GAP.join([strength, noise])
        if height > 1:
            about = fit(about, width - keys.cell_len - 2, right=True)
            return [_scenes(rig, arrows, width), spread(keys, about, width)]
        keys = _GAP.join([keys, about]) if keys.cell_len + about.cell_len < width / 2 else keys
        return [spread(_scenes(rig, arrows, width - keys.cell_len - 1), keys, width)]


def _scenes(rig: Rig, arrows: str, width: int) -> Text:
    """As many as fit whole around the one that is chosen. While they cycle, one is underlined."""
    sensor = rig.sensor
    names, showing = ["all" if sensor.recording else "cycle", *sensor.scenes], sensor.showing
    now = 1 + list(sensor.scenes).index(showing) if showing in sensor.scenes else None
    chosen, cells = 0 if sensor.cycling else now, []
    for at, name in enumerate(names):
        text = safe(name, f"bold {ACCENT}" if at == chosen else "underline" if at == now else MUTED)
        text.truncate(_LONGEST_SCENE, overflow="ellipsis")
        left, right = "[]" if at == chosen else "  "
        cells.append(Text.assemble((left, ACCENT), text, (right, ACCENT)))
    keys, more = _key(arrows, "replay " if sensor.recording else "show "), Text("…", MUTED)

    def row(first: int, end: int) -> Text:
        return Text.assemble(
            keys, *[more] * bool(first), *cells[first:end], *[more] * (end < len(cells))
        )

    first, end = 0, (chosen or 0) + 1
    while first < end - 1 and row(first, end).cell_len > width:
        first += 1
    while end < len(cells) and row(first, end + 1).cell_len <= width:
        end += 1
    return fit(row(first, end), width)


def _about(rig: Rig) -> str:
    sensor, replay = rig.sensor, rig.address.replay
    if replay and sensor.recording:
        playing = sensor.recording.classes.get("" if sensor.cycling else sensor.showing)
        playing = playing or sensor.recording
        return f"row {playing.row + 1:,} of {len(playing.rows):,} from {replay.name}"
    return "pretend, in place of read_sensor" if sensor.replaces_function else "a pretend sensor"


def messages(session: Session, sensor_matters: bool, in_lesson: bool) -> Iterable[Text]:
    """What is being done or has just been, with its notes, and the most pressing problem."""
    device, training = session.device, session.training
    bench, job = device.bench, device.job
    if job and job.title:
        yield _progress(
            job.stage + f" ({Key.VERIFY} stops)" * (job.title == VERIFYING), job.fraction
        )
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
    if bench.identity and (missed := missed_note(bench.identity)):
        yield safe(f"! {missed}", WARN)
    # The PC's scores say nothing of a board that learns by itself.
    model, change = (None, None) if device.learns else (training.model, device.change)
    if change and not (training.running or (job and job.title)):
        yield safe(f"{'Clearly worse. ' * change.worse}{change}", BAD if change.worse else "")
    metrics = model.metrics if model and not training.running else None
    if metrics and sensor_matters and not change and metrics.scores.rows:
        caution = safe(f" ! {metrics.caution}" * bool(metrics.caution), WARN)
        yield Text.assemble(safe(f"Score: {metrics.headline}.", MUTED), caution)
    if metrics and metrics.problem and not (change and change.detail == metrics.problem):
        yield safe(f"! {metrics.problem}", BAD)
    if bench.url == VIRTUAL and session.data.loaded.problem == NO_TAKES and not in_lesson:
        cure = f"{Key.PORT} chooses your board, and {Key.FLASH} flashes it"
        yield Text(f"These readings are pretend: {cure}.", WARN)
    problem = bench.link.problem or bench.transcript.problem
    if problem := problem or (bench.listener.warning if sensor_matters else ""):
        yield safe(f"! {problem}", WARN)


def _progress(title: str, fraction: float | None) -> Text:
    if fraction is None:
        return safe(f"{title}…", ACCENT)
    return safe(f"{title}  │{bar(fraction, 24)}│ {fraction:.0%}", ACCENT)


def _key(key: str, name: str) -> Text:
    return Text.assemble((key, KEY), " ", name)
