"""Work on the board's port: done in the background, one job at a time, in the order asked."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from perceptui.core.errors import PerceptuiError
from perceptui.tui.state.session import Session


class Outcome(NamedTuple):
    text: str
    ok: bool = True


class _Job(NamedTuple):
    title: str
    work: Callable[[], str | None]


class Jobs:
    """A job returns what to tell the user. One with no title goes unseen, unless it fails."""

    def __init__(self, session: Session, changed: Callable[[], object]) -> None:
        self.outcome: Outcome | None = None
        self.title = ""  # of the running job
        self.fraction: float | None = None  # of it that is done, if it can tell
        self._session, self._changed = session, changed
        self._waiting: deque[_Job] = deque()  # the first one is running
        self._stopping = False

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def add(self, title: str, work: Callable[[], str | None]) -> None:
        """A key that is held down asks for its job only once."""
        if title and any(job.title == title for job in self._waiting):
            return
        self._waiting.append(_Job(title, work))
        if len(self._waiting) == 1:
            self._start()

    def stop(self) -> None:
        """End the running job at its next report of progress."""
        self._stopping = True

    def progress(self, fraction: float) -> None:
        if self._stopping:
            raise PerceptuiError("Stopped.")
        self.fraction = fraction

    def step(self, title: str) -> None:
        self.title = title

    def say(self, text: str, ok: bool = True) -> None:
        self.outcome = Outcome(text, ok) if text else None
        self._changed()

    def _start(self) -> None:
        job = self._waiting[0]
        self.title, self.fraction, self._stopping = job.title, None, False
        if job.title:
            self.say("")
        self._session.background(job.work, self._finish, lambda text: self._finish(text, ok=False))

    def _finish(self, text: str | None, ok: bool = True) -> None:
        self._waiting.popleft()
        self.title = ""
        if self._waiting:
            self._start()
        if text:
            self.outcome = Outcome(text, ok)
        self._changed()
