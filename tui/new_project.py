"""Starting a project by keys: a few questions, and then how to wire it."""

from collections.abc import Callable
from pathlib import Path

from textual.app import App

from perceptui.core.actions.learner import with_buttons
from perceptui.core.actions.project import new, require_buildable, require_free, takes_fit
from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.wiring import with_wiring
from perceptui.core.boards import BOARDS
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path, unused_path, user_path
from perceptui.core.model.config import Config
from perceptui.core.project import Project, find_project, project_named
from perceptui.core.sensors import find_sensor
from perceptui.tui.widgets.dialogs import Choose, Notice, Prompt

_SENSORS = {
    "analog    potentiometers, flex, light or force sensors": "analog",
    "tcs34725  colour sensor": "tcs34725",
    "mpu6050   accelerometer and gyroscope": "mpu6050",
    "custom    any other: you fill in one function": "custom",
}
_LISTS = {
    "analog": ("Which pins?", "A0,A1,A2", "They may have names, as in thumb=A0,index=A1."),
    "custom": ("Name its readings", "", "Such as temperature,humidity."),
}
_PLACES = {
    "on the PC     from takes that you record": False,
    "on the board  by itself, with a button for each class": True,
}
_CLASSES_HINT = (
    "Name each class and its LED's pin, as in open=2,fist=3. Each gets a button too. Leave it empty"
    " for four classes."
)
_OUTPUTS_HINT = (
    "A class turns its pin on, as in open=2,fist=3. Leave it empty for none: perceptui.toml and"
    " the Network tab have this setting too."
)


class NewProject:
    """Each answer is checked while its question is still open, and leads to the next.

    If the data that is open is a folder of takes from such a sensor, the project starts with them.
    """

    def __init__(self, app: App, config: Config, opened: Callable[[Path], object]) -> None:
        self._app, self._config, self._opened = app, config, opened
        self._folder = Path()
        self._wiring: dict[str, str] = {}
        self._learn = False

    def ask(self) -> None:
        beside = project.root.parent if (project := find_project()) else Path()
        hint = "The folder to make. It will hold the takes, the settings and the sketch."
        name = str(unused_path(beside / "gadget"))
        self._app.push_screen(Prompt("A new project", self._take_folder, name, hint))

    def _take_folder(self, name: str) -> None:
        if not name:
            raise PerceptuiError("Type a folder's name, or . for this one.")
        self._folder = user_path(name)
        require_free(Project(real_path(self._folder)))
        self._app.push_screen(Choose("Which sensor?", _SENSORS, self._take_driver))

    def _take_driver(self, driver: str) -> None:
        if driver not in _LISTS:
            self._take_sensor(driver)
            return
        title, usual, hint = _LISTS[driver]
        prompt = Prompt(title, lambda typed: self._take_sensor(f"{driver}:{typed}"), usual, hint)
        self._app.push_screen(prompt)

    def _take_sensor(self, spec: str) -> None:
        self._wiring["sensor"] = find_sensor(spec).spec
        boards = {board.title: name for name, board in BOARDS.items()}
        self._app.push_screen(Choose("Which board?", boards, self._take_board, self._config.board))

    def _take_board(self, board: str) -> None:
        self._wiring["board"] = board
        require_buildable(with_wiring(Config(), self._wiring))
        self._app.push_screen(Choose("Where does it learn?", _PLACES, self._take_place))

    def _take_place(self, learn: bool) -> None:
        if learn:
            with_buttons(with_wiring(Config(), self._wiring))  # which refuses a job too large
        self._learn, hint = learn, _CLASSES_HINT if learn else _OUTPUTS_HINT
        self._app.push_screen(Prompt("Output pins", self._make, hint=hint))

    def _make(self, outputs: str) -> None:
        keys, sources = find_sensor(self._wiring["sensor"]).keys, self._config.data.sources
        is_set = len(sources) == 1 and not project_named(Path(sources[0]))
        takes = Path(sources[0]) if is_set and takes_fit(keys, Path(sources[0])) else None
        wiring = self._wiring | {"outputs": outputs}
        started = new(self._folder, wiring, Reporter(), takes, self._config.data.edits, self._learn)
        self._opened(started.folder)
        self._app.push_screen(Notice("Your project", "\n".join([str(started), *started.notes])))
