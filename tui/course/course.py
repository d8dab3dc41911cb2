"""Going into a lesson, on through it, and back to one's own work."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol, cast

from textual.app import App

from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import from_here
from perceptui.tui.course.attempt import Attempt
from perceptui.tui.course.lessons import Lesson, done_lessons, lessons, numbered
from perceptui.tui.course.panel import LessonPanel
from perceptui.tui.desk import Desk
from perceptui.tui.keys import Key
from perceptui.tui.state.events import Events
from perceptui.tui.tabs.base import Host
from perceptui.tui.widgets.dialogs import Choose

_SECONDS_BETWEEN_LOOKS = 0.1
Action = Callable[[], Awaitable[None]]


class CourseHost(Host, Protocol):
    desk: Desk
    own: Desk
    screen_events: Events

    async def use(self, desk: Desk) -> None: ...


class Course:
    """What the lesson key does. It keeps one attempt, which waits while the user is elsewhere."""

    def __init__(self, app: App) -> None:
        self.attempt: Attempt | None = None
        self.panel = LessonPanel()
        self._app, self._host = app, cast(CourseHost, app)
        self._timer = app.set_interval(_SECONDS_BETWEEN_LOOKS, self._look_soon, pause=True)

    @property
    def current(self) -> Attempt | None:
        """The attempt, while it is on the screen."""
        return self.attempt if self.attempt and self.attempt.desk is self._host.desk else None

    def go_on(self) -> None:
        """To the next task or lesson, back to this task, or out at the end. Else to the list."""
        self.look()
        attempt = self.current
        if attempt and attempt.ticked and not attempt.finished:
            attempt.begin(attempt.position + 1)
        elif attempt and attempt.finished and attempt.lesson == lessons()[-1]:
            self._later(self.leave)
        elif attempt and attempt.finished:
            self._later(partial(self.start, numbered(attempt.lesson.number + 1)))
        elif attempt and attempt.astray():
            attempt.set_scene()
        elif attempt and attempt.moved_on:  # pressed out of habit
            attempt.moved_on = False
            self._app.notify(
                f"The next task is already above. {Key.LESSON} again lists the lessons."
            )
        else:
            self.list_lessons()
        self.look()

    def look(self) -> None:
        if attempt := self.current:
            if attempt.look():
                self._app.clear_notifications()  # a hint from before may no longer hold
            self.panel.show(attempt)

    def list_lessons(self) -> None:
        attempt, done = self.attempt, done_lessons()
        choices: dict[str, Action] = {}
        if attempt and not attempt.finished:
            number = attempt.lesson.number
            choices[f"Go on with lesson {number}"] = self.resume
            choices[f"Start lesson {number} again"] = partial(self.start, attempt.lesson)
        if self.current:
            choices["Leave the course, and go back to your own work"] = self.leave
        starts = {it.number: partial(self.start, it) for it in lessons()}
        for lesson in lessons():
            line = f"{lesson.number:2}  {lesson.title:<40}{'done' * (lesson.name in done)}"
            choices[line] = starts[lesson.number]
        if attempt is None:
            suggested = numbered(None).number
        else:  # with none to suggest, the cursor is on the first line
            suggested = attempt.lesson.number + 1 if attempt.finished else 0
        self._app.clear_notifications()
        title = "Lessons on neural networks. Your own work stays as it is."
        self._app.push_screen(Choose(title, choices, self._later, starts.get(suggested)))

    async def start(self, lesson: Lesson) -> None:
        before, self.attempt = self.attempt, Attempt(lesson, self._host, self._host.screen_events)
        await self.resume()
        self.attempt.begin(0)
        self.look()
        if before:
            await self._app.screen_stack[0].remove_children(before.desk.tabs.values())
            if kept := self._close(before):
                self._app.notify(kept)

    async def resume(self) -> None:
        assert self.attempt
        if not self.panel.is_mounted:
            await self._app.screen_stack[0].mount(self.panel, before=0)
        self._show_panel(True)
        await self._host.use(self.attempt.desk)
        self._timer.resume()

    async def leave(self) -> None:
        if attempt := self.current:
            self._timer.pause()
            self._show_panel(False)
            await self._host.use(self._host.own)
            if not attempt.finished:
                self._app.notify(f"The lesson waits for you: press {Key.LESSON} to go on with it.")

    def close(self) -> str | None:
        """Says so if anything of the user's had to be kept."""
        attempt, self.attempt = self.attempt, None
        return self._close(attempt) if attempt else None

    def _close(self, attempt: Attempt) -> str | None:
        kept = attempt.close(self._host.own.session.workspace.root)
        return f"Kept the files from your lesson in {from_here(kept)}" if kept else None

    def _show_panel(self, shown: bool) -> None:
        self.panel.display = shown
        self.panel.screen.set_class(shown, "-lesson")  # by which tabs leave out their own advice

    def _look_soon(self) -> None:
        self._host.screen_events.post(self.look)  # never in the middle of a change of desks

    def _later(self, action: Action) -> None:
        async def guarded() -> None:
            try:
                await action()
            except PerceptuiError as error:
                self._host.screen_events.report(str(error))

        self._app.call_later(guarded)
