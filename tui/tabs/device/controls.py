"""What the Device tab's keys do to the board: connect, export, flash, push, verify and correct."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from textual.app import App

from perceptui.core.boards import Board, find_board
from perceptui.core.data.names import match_names
from perceptui.core.device.answers import save_correction
from perceptui.core.device.bench import Bench
from perceptui.core.device.capture import checked_label
from perceptui.core.device.link import BAUD_RATES
from perceptui.core.device.ports import board_on, list_ports
from perceptui.core.device.protocol import BAUD
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining
from perceptui.core.firmware.sketch import export_sketch, main_file
from perceptui.core.model.model import Model
from perceptui.core.wording import counted
from perceptui.tui.state.session import Session
from perceptui.tui.tabs.device.jobs import Jobs
from perceptui.tui.widgets.dialogs import Choose, Confirm, Prompt, typed_path

VIRTUAL = "virtual://"
_VERIFYING = "Verifying (y stops)"


class Controls:
    def __init__(self, app: App, session: Session, changed: Callable[[], object]) -> None:
        """`changed` draws the tab again."""
        self.app, self.session, self.changed = app, session, changed
        self.bench = Bench(session.workspace.logs)
        self.jobs = Jobs(session, changed)
        self._followed: tuple[Model | None, str | None] = (None, None)
        self._exports: dict[str, Path] = {}  # by the name of the data
        self._rested = False

    def choose_port(self) -> None:
        ports = list_ports()
        width = max(len(port.url) for port in ports)
        choices: dict[str, Callable[[], object]] = {
            f"{port.url:<{width}}  {port.description}": partial(self.connect, port.url)
            for port in ports
        }
        current = next(
            (go for name, go in choices.items() if name.split()[0] == self.bench.url), None
        )
        choices["type a port or a URL…"] = self._type_port
        if self.bench.url:
            choices["disconnect"] = lambda: self.jobs.add("Disconnecting", self.bench.disconnect)
        self.app.push_screen(Choose("Port", choices, lambda go: go(), current))

    def _type_port(self) -> None:
        hint = "Such as /dev/ttyACM0, COM3, socket://localhost:7000 or rfc2217://localhost:7000"
        self.app.push_screen(Prompt("Port", self.connect, hint=hint))

    def choose_baud(self) -> None:
        def typed(text: str) -> None:
            if not re.fullmatch(r"[1-9][0-9]{1,7}", text):
                raise PerceptuiError("A baud rate is a whole number, such as 9600.")
            self.connect(self.bench.url, int(text))

        def chosen(baud: int | None) -> None:
            if baud is None:
                self.app.push_screen(Prompt("Baud rate", typed))
            else:
                self.connect(self.bench.url, baud)

        rates = {str(baud): baud for baud in BAUD_RATES} | {"another…": None}
        self.app.push_screen(Choose("Baud rate", rates, chosen, self.bench.baud))

    def connect(self, url: str, baud: int | None = None) -> None:
        if not url:
            raise PerceptuiError("There is no port. Choose or type one.")
        rate = baud or self.bench.baud
        title = (
            f"Building the firmware for {url}"
            if url.startswith("sim://")
            else f"Opening {url} at {rate} baud"
        )
        self.jobs.add(title, lambda: self.bench.connect(url, rate, patient=True))

    def identify(self) -> None:
        def ask() -> None:
            with self.bench.client() as client:
                client.identify()

        self.jobs.add("Asking the board what it runs", ask)

    def follow_model(self) -> None:
        """Take up the session's model. The virtual board gets each new one by itself."""
        bench, wanted = self.bench, (self.session.model, self.session.precision)

        def take_up() -> None:
            bench.use(*wanted)
            bare = bench.current is None and not (bench.identity and bench.identity.model)
            if bench.url == VIRTUAL and not bench.held and not bare:
                bench.flash_emulated()

        if wanted != self._followed:
            self._followed = wanted
            self.jobs.outcome = None
            self.jobs.add("", take_up)

    def rest(self, resting: bool) -> None:
        """An emulated board that nobody watches need not stream, or fill a log."""
        bench = self.bench

        def switch() -> None:
            rested, self._rested = self._rested, False
            if not (bench.emulated and bench.link.connected):
                return
            recording = bench.take and not bench.take.finished.is_set()
            with bench.client() as client:
                if resting and not recording and (bench.identity or client.identify()).streaming:
                    client.stream(False)
                    self._rested = True
                elif rested:
                    client.stream(True)

        self.jobs.add("", switch)

    def export(self) -> None:
        self.require_session_model()

        def write(folder: Path, force: bool) -> str:
            on_board, board = self.bench.require_model().flashed, self._target()
            edited = export_sketch(on_board, folder, board, force)
            self._exports[self.session.name] = folder
            kept = f" Kept your edited {main_file(folder).name}." if edited else ""
            return f"Exported {folder} for the {board.title}.{kept} {on_board.report.text()}"

        def accept(name: str) -> None:
            folder = typed_path(name)
            taken = _holds_sketch(folder)
            start = partial(self.jobs.add, "Exporting", lambda: write(folder, force=taken))
            if taken:
                question = f"{folder} holds a sketch. Replace its model? An edited .ino is kept."
                self.app.push_screen(Confirm(question, start))
            else:
                start()

        self.app.push_screen(Prompt("Export a sketch folder", accept, str(self._sketch_folder())))

    def _sketch_folder(self) -> Path:
        name = re.sub(r"[^A-Za-z0-9]+", "_", self.session.name)[:40].strip("_") or "model"
        return self._exports.get(self.session.name, Path(f"{name}_sketch"))

    def flash(self) -> None:
        """A real board is asked about first, since the sketch on it is lost."""
        bench = self.bench
        if not bench.url:
            raise PerceptuiError("No board is connected. Press p to choose a port.")

        def restart() -> str:
            bench.flash_emulated()
            return f"Flashed {what}."

        def upload() -> str:
            from perceptui.core.device import flashing

            on_board = bench.current.flashed if bench.current else None
            with bench.released():
                flashing.flash(on_board, bench.url, board, self.jobs.step, folder)
                bench.baud = BAUD
            return f"Flashed {what}."

        what = "the model" if self.session.model else "a sketch that reads colours"
        if bench.emulated:
            self.jobs.add("Compiling and flashing", restart)
            return
        board = self._target()
        exported = self._sketch_folder()
        folder = str(exported) if self.session.model and _holds_sketch(exported) else None
        what += f" and your sketch in {folder}" if folder else ""
        question = f"Replace what the {board.title} on {bench.url} runs with {what}?"
        self.app.push_screen(Confirm(question, lambda: self.jobs.add("Flashing", upload), "Flash"))

    def push(self) -> None:
        self.require_session_model()

        def send() -> str:
            self.bench.push(self.jobs.progress)
            return "Pushed the weights, as int16. The board keeps them through a power cycle."

        self.jobs.add("Pushing", send)

    def verify(self) -> None:
        self.require_session_model()
        if self.jobs.title == _VERIFYING:
            self.jobs.stop()
        else:
            self.jobs.add(_VERIFYING, self._verify)

    def _verify(self) -> str:
        from perceptui.core.device.verify import verify

        with self.bench.client() as client:
            streaming, current = client.identify().streaming, self.bench.require_model()
            expected = self.bench.held or current.flashed
            try:
                result = verify(client, current.model, expected, progress=self.jobs.progress)
            except PerceptuiError:
                with suppress(PerceptuiError):
                    client.stream(streaming)
                raise
        if result.mismatches:
            raise PerceptuiError(f"{result.text()} Check the cable, and flash again.")
        return f"Verified {result.text()}"

    def correct(self) -> None:
        """Ask for the right label of what the sensor sees now, and teach it."""
        self.require_session_model()
        model = self.bench.require_model().model
        if len(model.encoder.targets) > 1 or not model.encoder.labels:
            raise PerceptuiError("Only a model with one column of labels can be corrected.")
        if self.session.dataset is None or model is not self.session.model:
            raise PerceptuiError("Correcting needs the data that the model was trained on.")
        rows = self.bench.steady_rows()  # now, before the card is put down to type

        def chosen(label: str) -> None:
            if not label:
                self.app.push_screen(Prompt("A new label", partial(self._teach, model, rows)))
            else:
                self._teach(model, rows, label)

        choices = {label: label for label in model.encoder.labels} | {"a new label…": ""}
        title = f"What do these {len(rows)} readings show?"
        self.app.push_screen(Choose(title, choices, chosen))

    def _teach(self, model: Model, rows: np.ndarray, label: str) -> None:
        label = checked_label(label)
        label = match_names([label], model.encoder.labels)[0] or label
        path = save_correction(model, rows, label, self.session.workspace.captures / "corrections")
        started = time.monotonic()

        def push() -> str:
            if self.bench.identity and not self.bench.held:
                self.bench.push(self.jobs.progress)
            on_board = self.bench.held or self.bench.require_model().pushed
            answers = on_board.classify(rows)
            right = sum(index >= 0 and on_board.labels[index] == label for index in answers)
            seconds = time.monotonic() - started
            return (
                f"Taught {label} in {seconds:.1f} s: the model now gets {right} of its "
                f"{counted(len(rows), 'reading')} right."
            )

        def trained(_model: Model) -> None:
            self.follow_model()
            self.jobs.add("Pushing the correction", push)

        self.jobs.say("")
        self.session.retrain_with([path], trained)

    def _target(self) -> Board:
        """The board on the port if it says what it is, else the one chosen in the Network tab."""
        return find_board(board_on(self.bench.url) or self.session.board)

    def require_session_model(self) -> None:
        if self.session.model is None:
            cure = "Wait for it to train." if self.session.training else "Press t to train one."
            raise PerceptuiError(f"There is no model yet. {cure}")


def _holds_sketch(folder: Path) -> bool:
    with explaining("read", folder):
        return main_file(folder).exists()
