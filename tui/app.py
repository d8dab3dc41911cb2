"""The workbench: four tabs, the keys that work everywhere, and starting and stopping."""

import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from perceptui.core.errors import PerceptuiError
from perceptui.tui import themes
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.desk import TABS, Desk
from perceptui.tui.help import help_page
from perceptui.tui.keys import Key
from perceptui.tui.recovery import Recovery
from perceptui.tui.state.data import NO_TAKES
from perceptui.tui.state.events import NOTHING, Changed, Events
from perceptui.tui.state.handover import await_takeover, save_everything
from perceptui.tui.state.pace import FrameGate
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Worker
from perceptui.tui.tabs.base import Tab
from perceptui.tui.terminal.app import TerminalApp
from perceptui.tui.terminal.signals import draw_on_standard_output, guard_terminal, hand_over
from perceptui.tui.text import paragraphs
from perceptui.tui.widgets.dialogs import Confirm
from perceptui.tui.widgets.footer import KeyBar
from perceptui.tui.widgets.header import Header, TabName
from perceptui.tui.widgets.message import MessageBar

if TYPE_CHECKING:
    from perceptui.tui.course.course import Course
    from perceptui.tui.course.lessons import Lesson

FIRST_EXAMPLE = "traffic-light"
_SECONDS_TO_READ = 12
_SECONDS_BETWEEN_LOOKS = 1.0  # at a project's files
# Python's thread switch interval: how long training waits for the GIL while the screen draws.
_SECONDS_PER_TURN = 0.0001


class Workbench(TerminalApp):
    """The app: a header, the current tab and a line of keys, over one `Session`.

    It passes the session's changes on to the tabs, and shows any `PerceptuiError` that a key
    raises as a message. The first frame holds one empty tab; the rest is loaded after it.
    The session and the tabs are those of the `desk` in use: the user's `own`, or a lesson's.
    """

    HELP = (
        "Everywhere. The tab key goes to the next part. A * after a tab's name means that a "
        "change has put it out of date."
    )
    NEEDS = {"undo": "a change to take back", "leave_lesson": "an open lesson"}
    TITLE = "perceptui"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # we have our own
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]
    BINDINGS = [
        bind(Key.TRAIN, "train", about="Train the network"),
        bind(Key.TRAIN, "pause", "pause", "Pause the training"),
        bind(Key.OPEN, "open"),
        bind(Key.LESSON, "lesson", "lessons"),
        by_name("list_lessons", "List the lessons of the course"),
        by_name("leave_lesson", "Leave the lesson, for your own work"),
        bind(Key.EXPORT, "export"),
        bind(Key.UNDO, "undo"),
        *(bind(Key[f"{name.upper()}_TAB"], f"show_tab({name!r})", show=False) for name in TABS),
        Binding("ctrl+n", "new_project", "new project", show=False, tooltip="Start a project"),
        Binding("ctrl+p", "palette", "more", tooltip="Find any view, setting, action or lesson"),
        Binding(
            "ctrl+t",
            "theme",
            "theme",
            show=False,
            tooltip="Change the theme: dark, light, terminal",
        ),
        bind(Key.HELP, "help"),
        Binding("escape", "leave_field", show=False),
        bind(Key.QUIT, "quit"),
        Binding("ctrl+q", "quit", priority=True, system=True),
        Binding("ctrl+c", "interrupt", priority=True, system=True),
    ]

    def __init__(
        self,
        sources: Sequence[str] = (),
        *,
        ascii_only: bool | None = None,
        port: str | None = None,
        workspace: Path | None = None,
        lesson: "Lesson | None" = None,
    ) -> None:
        super().__init__(ascii_only)
        self.screen_events = Events(self._post, self._report, self._tell)
        self.desk = self.own = Desk(self.screen_events, workspace, sources, port)
        self.animation_level = "none"
        self._sources, self._first_lesson = sources, lesson
        self._course: Course | None = None
        self._gate = FrameGate()
        self._header = Header()
        themes.set_up(self)
        self.set_class(self.ascii_only, "-ascii")

    @property
    def session(self) -> Session:
        return self.desk.session

    @property
    def tabs(self) -> dict[str, Tab]:
        return self.desk.tabs

    @property
    def current(self) -> str:
        return self.desk.current

    @property
    def port(self) -> str | None:
        return self.desk.port

    @property
    def course(self) -> "Course":
        from perceptui.tui.course.course import Course

        self._course = self._course or Course(self)
        return self._course

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.desk.make_tab(self.current)
        yield MessageBar()
        yield KeyBar()

    def on_mount(self) -> None:
        self.session.events.listeners.append(self._session_changed)
        self.tabs[self.current].enter()
        self._session_changed(NOTHING)
        self.call_after_refresh(self.run_worker, self._after_first_frame)

    async def _after_first_frame(self) -> None:
        """Mount the other tabs and open the data. Keys that are pressed meanwhile are queued."""
        others = [self.desk.make_tab(name) for name in TABS if name != self.current]
        await self.screen.mount_all(others, after=self._header)
        session, project = self.session, self.session.home
        session.open(self._sources or [str(project.root) if project else FIRST_EXAMPLE])
        session.data.when_loaded(self._record_if_empty)
        session.warm_up()
        recovery = Recovery(self, session, self.show_tab)
        offer = partial(recovery.start, bool(self._sources), self.port)
        if self._first_lesson:
            await self.course.start(self._first_lesson)
            self.own.post(offer)  # which waits until the user leaves the course
        else:
            offer()
        self.set_interval(_SECONDS_BETWEEN_LOOKS, lambda: self._post(self._watch))
        await self.typeahead.run()

    def _watch(self) -> None:
        self.session.watch()

    async def use(self, desk: Desk) -> None:
        """Set the desk that is in use aside, for another."""
        if desk is self.desk:
            return
        self.clear_notifications()
        self.desk.set_aside()
        self.desk = desk
        if not desk.tabs:
            await self.screen_stack[0].mount_all(map(desk.make_tab, TABS), after=self._header)
            desk.session.events.listeners.append(self._session_changed)
        desk.take_up()
        self._session_changed(NOTHING)

    def _record_if_empty(self) -> None:
        """A project with no takes opens where they are recorded, or where its board is taught."""
        if self.session.data.loaded.problem == NO_TAKES:
            self.show_tab("device")
            self.tabs["device"].show_view(
                "live" if self.session.design.config.buttons else "capture"
            )

    def on_unmount(self) -> None:
        self.own.session.close(keep_draft=self.return_code != 0)
        if self._course:
            with suppress(PerceptuiError):
                self._course.close()

    def _session_changed(self, changed: Changed) -> None:
        if changed == Changed.RUN and (self.painter.over_budget or not self._gate.admits()):
            return  # skip a frame; the end of a run also changes STATUS, so it is always shown
        self.painter.metered = changed == Changed.RUN
        self.typeahead.hold(self.session.data.altering)
        for tab in self.tabs.values():
            tab.note_change(changed)
        self.update_header()
        if changed != Changed.RUN:
            self.screen_stack[0].refresh_bindings()

    def update_header(self) -> None:
        stale = [name for name, tab in self.tabs.items() if tab.stale]
        names = [TabName(name, name == self.current, name in stale) for name in TABS]
        self._header.show(names, self.session)

    def show_tab(self, name: str) -> None:
        if name != self.current:
            self.tabs[self.current].leave()
            self.desk.current = name
            if name == "device":
                self.session.training.hurry()
            self.tabs[name].enter()
            self._session_changed(NOTHING)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("train", "pause"):
            # Whoever has redesigned the network in another tab wants to see the new one learn.
            redesigned = self.session.training.run_stale and self.current != "train"
            return (self.session.training.running and not redesigned) == (action == "pause")
        if action == "leave_lesson":
            return self.desk is not self.own
        return action != "undo" or self.session.design.can_undo

    def action_show_tab(self, name: str) -> None:
        self.show_tab(name)

    def action_train(self) -> None:
        self.session.project.refresh()
        self.session.training.train()
        if self.current == "device":
            self.session.training.hurry()
        else:
            self.show_tab("train")

    def action_pause(self) -> None:
        self.session.training.pause()

    def action_open(self) -> None:
        from perceptui.tui.widgets.picker import FilePicker

        self.clear_notifications()
        self.push_screen(FilePicker(self.own.session), self._leave_lesson_if_opening)

    async def _leave_lesson_if_opening(self, _: object = None) -> None:
        """What the user opens belongs on their own desk, where its runs are kept."""
        if self.desk is not self.own and self.own.session.data.opening:
            await self.course.leave()

    def action_lesson(self) -> None:
        self.course.go_on()

    def action_list_lessons(self) -> None:
        self.course.list_lessons()

    async def action_start_lesson(self, number: int) -> None:
        from perceptui.tui.course.lessons import numbered

        await self.course.start(numbered(number))

    async def action_leave_lesson(self) -> None:
        await self.course.leave()

    def action_export(self) -> None:
        from perceptui.tui.tabs.device.questions import ask_export

        ask_export(self, self.session.deployment, lambda: self.show_tab("device"))

    def action_new_project(self) -> None:
        from perceptui.tui.new_project import NewProject

        session = self.own.session

        def open_it(folder: Path) -> None:
            session.open([str(folder)])
            session.data.when_loaded(self._record_if_empty)
            self.call_later(self._leave_lesson_if_opening)

        self.clear_notifications()
        NewProject(self, session.design.config, open_it).ask()

    def action_undo(self) -> None:
        self.session.undo()

    def action_help(self) -> None:
        self.push_screen(help_page(self.screen))

    def action_palette(self) -> None:
        from perceptui.tui.palette import Palette, commands

        self.clear_notifications()
        self.push_screen(Palette(commands(self, self.tabs)))

    def action_theme(self) -> None:
        themes.switch(self)

    def action_leave_field(self) -> None:
        self.clear_notifications()
        if isinstance(self.focused, Input):
            self.screen.focus_next()

    async def action_quit(self) -> None:
        try:
            path = self.own.session.drafts.save_unsaved()
        except PerceptuiError as error:
            self.push_screen(Confirm(f"{error} Quit, and lose your unsaved settings?", self.exit))
        else:
            kept = [f"Kept your unsaved settings in {path}" if path else None]
            kept.append(self._course.close() if self._course else None)
            self.exit(message=paragraphs("\n".join(filter(None, kept))) or None)

    def action_interrupt(self) -> None:
        self.exit(return_code=130)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if self.screen.focused is None and len(self.screen_stack) == 1:
                self.tabs[self.current].focus_first()  # the focused part has been hidden
            self.painter.metered = False
            self._gate.note_key()
            self.typeahead.waiting.put_nowait(event)
        else:
            await super().on_event(event)

    async def run_action(self, *args: Any, **kwargs: Any) -> bool:
        try:
            return await super().run_action(*args, **kwargs)
        except PerceptuiError as error:
            self._report(str(error))
            return True
        finally:
            if self._course and self.return_code is None:
                self._course.look()  # a key that is held down must not run past a task

    def notify(self, message: str, **options: Any) -> None:
        """In place of Textual's toasts. A dialog dims the workbench, so it has a bar of its own."""
        seconds = options.get("timeout") or self.NOTIFICATION_TIMEOUT
        for bar in self._message_bars():
            bar.say(message, options.get("severity", "information"), seconds)

    def clear_notifications(self) -> None:
        for bar in self._message_bars():
            bar.clear()

    def _message_bars(self) -> list[MessageBar]:
        return [bar for screen in self.screen_stack for bar in screen.query_children(MessageBar)]

    def _report(self, problem: str) -> None:
        self.notify(problem, severity="error", timeout=_SECONDS_TO_READ)

    def _tell(self, news: str) -> None:
        self.notify(news, timeout=_SECONDS_TO_READ)

    def _post(self, callback: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                callback()
            except PerceptuiError as error:
                self._report(str(error))

        self.call_soon(guarded)


def _shorten_collections(app: Workbench) -> None:
    """Keep what is loaded out of garbage collections, and collect the rest little and often.

    Starting up is quickest with rare collections, but each of those holds a key up for 20 to 70 ms.
    """

    def collect_all() -> None:
        """By the clock: left to itself, it would begin in the middle of a key's answer."""
        if gc.get_count()[2] >= 3:
            gc.collect()

    gc.freeze()
    gc.set_threshold(2000, 4, 50)
    app.set_interval(_SECONDS_BETWEEN_LOOKS, collect_all)


def launch(
    sources: Sequence[str] = (),
    *,
    ascii_only: bool | None = None,
    port: str | None = None,
    workspace: Path | None = None,
    lesson: "Lesson | None" = None,
) -> NoReturn:
    """Run the workbench until the user quits, and exit with its status."""
    app = Workbench(sources, ascii_only=ascii_only, port=port, workspace=workspace, lesson=lesson)

    def prepare_for_quick_keys() -> None:
        Worker(app.screen_events).submit(
            lambda _: import_module("plotext"), lambda _: _shorten_collections(app)
        )

    # Behind a lesson, the user's own data does not finish opening.
    (app.call_later if lesson else app.session.data.when_loaded)(prepare_for_quick_keys)
    sys.setswitchinterval(_SECONDS_PER_TURN)
    guard_terminal(
        save=lambda: save_everything(app.own.session),
        leave=lambda status: app.call_soon(lambda: app.exit(return_code=status)),
    )
    await_takeover(app.session, hand_over)
    draw_on_standard_output()
    app.run()
    sys.exit(app.return_code)
