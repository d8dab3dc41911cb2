"""Work in the background. Every thread that the workbench starts is started here."""

from collections import deque
from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from typing import Generic, TypeVar

from perceptui.core.errors import PerceptuiError
from perceptui.tui.state.events import Events

Result = TypeVar("Result")


class Job:
    """One piece of work. The work gets its job, to report progress and to see if it should stop."""

    def __init__(self, events: Events, title: str) -> None:
        self.title = self.stage = title
        self.fraction: float | None = None  # of the stage, if the work can tell
        self.stopping = Event()  # set to make the work end early; its result still counts
        self.cancelled = False
        self._events = events

    def cancel(self) -> None:
        """Ask the work to end, and drop whatever it still reports."""
        self.cancelled = True
        self.stopping.set()

    def post(self, callback: Callable[[], object]) -> None:
        """Run `callback` on the UI's thread, unless the job has been cancelled by then."""
        self._events.post(lambda: self.cancelled or callback())

    def progress(self, stage: str, fraction: float | None) -> None:
        """Record how far the work has come. Raises if the job has been told to stop."""
        if self.stopping.is_set():
            raise PerceptuiError("Stopped.")
        self.stage, self.fraction = stage, fraction


class Worker:
    """Runs jobs off the UI's thread, one at a time, in the order in which they were submitted.

    Its methods are called on the UI's thread, and that is also where each job's `done` or
    `failed` runs, so only the work itself has to think about threads. Work that must go on side
    by side takes a worker each. An idle worker has no thread, and a busy one never holds up
    quitting.
    """

    def __init__(self, events: Events) -> None:
        self.jobs: deque[Job] = deque()  # neither finished nor cancelled; the first is running
        self._events = events
        self._last_thread: Thread | None = None

    @property
    def busy(self) -> bool:
        return bool(self.jobs)

    def submit(
        self,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] = lambda _: None,
        failed: Callable[[str], object] | None = None,
        title: str = "",
    ) -> None:
        """`failed` gets the message of a `PerceptuiError`. By default the user is shown it."""
        job, previous = Job(self._events, title), self._last_thread
        show = failed or self._events.report

        def finish(deliver: Callable[[], object]) -> None:
            self.jobs.remove(job)
            deliver()

        def run() -> None:
            if previous:
                previous.join()
            if job.cancelled:
                return
            try:
                result = work(job)
            except (PerceptuiError, MemoryError) as error:
                job.post(partial(finish, partial(show, _message(error))))
            except Exception as error:
                self._events.post(partial(_reraise, error))
            else:
                job.post(partial(finish, partial(done, result)))

        self.jobs.append(job)
        self._last_thread = Thread(target=run, daemon=True)
        self._last_thread.start()

    def stop(self) -> None:
        """Ask the running job to end early."""
        if self.jobs:
            self.jobs[0].stopping.set()

    def cancel(self) -> None:
        """Drop every job. One that has begun must still end before the next one starts."""
        while self.jobs:
            self.jobs.pop().cancel()

    def wait(self) -> None:
        """Block until all the work has ended."""
        if self._last_thread and self._last_thread.is_alive():
            self._last_thread.join()


class Cached(Generic[Result]):
    """A slow result that a view draws from, computed by a worker and kept until its key changes.

    `ready` is called when a result comes, and the view then asks again. Keys that were asked for
    in the meantime are skipped, so a held-down arrow builds up no backlog.
    """

    def __init__(self, events: Events, ready: Callable[[], object]) -> None:
        self._worker, self._report, self._ready = Worker(events), events.report, ready
        self._key: object = None
        self._result: Result | None = None

    def get(self, key: object, compute: Callable[[], Result], wait: bool = False) -> Result | None:
        """The result for `key`; None if that failed or, without `wait`, is being computed."""
        if wait and key != self._key:
            self._key, self._result = key, compute()
        if key == self._key:
            return self._result

        def done(result: Result | None) -> None:
            self._key, self._result = key, result
            self._ready()

        def failed(problem: str) -> None:
            self._report(problem)
            done(None)

        if not self._worker.busy:
            self._worker.submit(lambda _: compute(), done, failed)
        return None


def _message(error: PerceptuiError | MemoryError) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for that. Use fewer rows or a smaller network."
    return str(error)


def _reraise(error: Exception) -> None:
    """Any other error is a bug. Raised on the UI's thread, it ends the app with its traceback."""
    raise error
