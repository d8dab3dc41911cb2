"""What the Device tab asks the user before it acts on the board."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import App

from perceptui.core.device.emulated.address import is_simulated
from perceptui.core.device.link import BAUD_RATES
from perceptui.core.device.ports import list_ports
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.sketch import main_file
from perceptui.tui.keys import Key
from perceptui.tui.state import learner
from perceptui.tui.state.deployment import Ask, Deployment, holds_sketch
from perceptui.tui.state.device import NO_BOARD, Device
from perceptui.tui.widgets.dialogs import Choose, Confirm, Prompt, typed_path

_PORT_HINT = "Such as /dev/ttyACM0, COM3, socket://localhost:7000 or rfc2217://localhost:7000"
_OWN_SKETCH_HINT = (
    "The board runs your own sketch, and perceptui's will not take its place. Name a folder"
    f" that export wrote, or go back and press {Key.EXPORT} to write one."
)


def ask_port(app: App, device: Device) -> None:
    ports, url = list_ports(), device.bench.url
    width = max(len(port.url) for port in ports)
    choices: dict[str, Callable[[], object]] = {
        f"{port.url:<{width}}  {port.description}": partial(device.connect, port.url)
        for port in ports
    }
    current = next((go for name, go in choices.items() if name.split()[0] == url), None)
    choices["type a port or a URL…"] = lambda: app.push_screen(
        Prompt("Port", device.connect, hint=_PORT_HINT)
    )
    if url:
        choices["disconnect"] = device.disconnect
    app.push_screen(Choose("Port", choices, lambda go: go(), current))


def ask_baud(app: App, device: Device) -> None:
    def typed(text: str) -> None:
        if not re.fullmatch(r"[1-9][0-9]{1,7}", text):
            raise PerceptuiError("A baud rate is a whole number, such as 9600.")
        device.connect(device.bench.url, int(text))

    def chosen(baud: int | None) -> None:
        if baud is None:
            app.push_screen(Prompt("Baud rate", typed))
        else:
            device.connect(device.bench.url, baud)

    rates = {str(baud): baud for baud in BAUD_RATES} | {"another…": None}
    app.push_screen(Choose("Baud rate", rates, chosen, device.bench.baud))


def ask_export(app: App, deployment: Deployment, begun: Callable[[], object]) -> None:
    def export(folder: Path, force: bool) -> None:
        deployment.export(folder, force)
        app.call_later(begun)

    def accept(name: str) -> None:
        folder = typed_path(name)
        if holds_sketch(folder):
            part = "our files" if deployment.device.wants_learner else "its model"
            question = f"{folder} holds a sketch. Replace {part}? An edited .ino is kept."
            app.push_screen(Confirm(question, lambda: export(folder, force=True)))
        else:
            export(folder, force=False)

    if not deployment.device.wants_learner:
        deployment.device.require_model()
    app.push_screen(Prompt("Export a sketch folder", accept, str(deployment.sketch_folder)))


def ask_flash(app: App, deployment: Deployment) -> None:
    """Only a real board is asked about, since the sketch on it is lost.

    Where that is the user's own, only a folder of theirs is offered, never ours.
    """
    device, bench = deployment.device, deployment.bench
    ask = _asking(app, "Flash anyway?")
    if not bench.url:
        raise PerceptuiError(NO_BOARD)
    if bench.emulated:
        deployment.flash(ask, deployment.own_sketch() if is_simulated(bench.url) else None)
        return

    def confirm(sketch: Path | None) -> None:
        what = f"your sketch in {sketch}" if sketch else "perceptui's sketch"
        does = "learns by itself" if device.wants_learner else "streams readings"
        what += " and the model" if device.has_model else f", which {does}"
        question = f"Replace what the {device.board.title} on {bench.url} runs with {what}?"
        app.push_screen(Confirm(question, lambda: deployment.flash(ask, sketch), "Flash"))

    def typed(name: str) -> None:
        folder = typed_path(name)
        if not holds_sketch(folder):
            raise PerceptuiError(f"There is no sketch {main_file(folder)}.")
        confirm(folder)

    sketch = deployment.own_sketch()
    if sketch or not bench.runs_users_sketch:
        confirm(sketch)
    else:
        name = (bench.identity and bench.identity.folder) or ""
        app.push_screen(Prompt("Where is your sketch folder?", typed, name, _OWN_SKETCH_HINT))


def ask_push(app: App, deployment: Deployment) -> None:
    """There is a question only if the push is a risk."""
    deployment.push(_asking(app, "Push anyway?"))


def _asking(app: App, title: str) -> Ask:
    return lambda risk, go_ahead: app.push_screen(Confirm(risk, go_ahead, title))


def ask_forget(app: App, device: Device) -> None:
    def confirm(label: str | None) -> None:
        question = f"The board will lose its readings of {label or 'every class'}."
        keep = f" To keep them, first press {Key.PULL}."
        app.push_screen(Confirm(question + keep, lambda: learner.forget(device, label), "Forget?"))

    choices = {label: label for label in device.bench.classes} | {"all of them": None}
    app.push_screen(Choose("Forget which class?", choices, confirm, next(iter(choices))))


def ask_correction(app: App, deployment: Deployment) -> None:
    """Ask for the right label of what the sensor sees now."""
    if classes := deployment.bench.classes:
        teach_it = partial(learner.teach, deployment.device)
        app.push_screen(
            Choose("What is the sensor being shown?", {it: it for it in classes}, teach_it)
        )
        return
    model, rows = deployment.readings_to_correct()  # now, before the hands go to the keys
    teach = partial(deployment.teach, model, rows, ask=_asking(app, "Push anyway?"))

    def chosen(label: str) -> None:
        if label:
            teach(label)
        else:
            app.push_screen(Prompt("A new class", teach))

    choices = {label: label for label in model.encoder.labels} | {"a new class…": ""}
    question = f"What do these {len(rows)} readings show?"
    if model.window and model.window.trigger:
        question = "Which gesture was the last one?"
    app.push_screen(Choose(question, choices, chosen))
