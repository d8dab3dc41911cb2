"""A session and the tabs that show it."""

from collections import deque
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from perceptui.tui.state.events import Events
from perceptui.tui.state.session import Session
from perceptui.tui.tabs.base import Tab

TABS = ("data", "network", "train", "device")


class Desk:
    """One piece of work in the workbench: the user's own, or a lesson.

    One desk is in use at a time. One that is set aside keeps everything, down to its cursors and
    its undo history, and its training and its port carry on. What they have to say waits until
    the desk is taken up again, just as it does behind a stalled link.
    """

    def __init__(
        self,
        screen: Events,
        workspace: Path | None,
        sources: Sequence[str] = (),
        port: str | None = None,
    ) -> None:
        self.session = Session(workspace, Events(self.post, screen.report, screen.tell), sources)
        self.port = port
        self.tabs: dict[str, Tab] = {}
        self.current = "device" if port else "data"
        self._post = screen.post
        self._in_use = True
        self._waiting: deque[Callable[[], object]] = deque()

    def make_tab(self, name: str) -> Tab:
        module = import_module(f"perceptui.tui.tabs.{name}.tab")
        tab = self.tabs[name] = getattr(module, f"{name.capitalize()}Tab")()
        tab.display = False
        return tab

    def post(self, callback: Callable[[], object]) -> None:
        """Run `callback` on the UI's thread, while this desk is in use."""
        self._waiting.append(callback)
        self._post(self._run_next)

    def set_aside(self) -> None:
        self.tabs[self.current].leave()
        self._in_use = False

    def take_up(self) -> None:
        self._in_use = True
        self.tabs[self.current].enter()
        for _ in range(len(self._waiting)):
            self._post(self._run_next)

    def _run_next(self) -> None:
        if self._in_use and self._waiting:
            self._waiting.popleft()()
