"""A lesson under way."""

import shutil
from collections.abc import Container
from pathlib import Path
from tempfile import TemporaryDirectory

from perceptui.core.actions.project import new
from perceptui.core.actions.reporting import Reporter
from perceptui.core.backups import Backups
from perceptui.core.device.ports import VIRTUAL
from perceptui.core.files import explaining, unused_path
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.examples import FOLDER
from perceptui.core.model.options import OPTIONS
from perceptui.tui.course.checks import ADVICE, RESTORERS, holds, shows
from perceptui.tui.course.lessons import Lesson, Task, mark_done
from perceptui.tui.desk import Desk
from perceptui.tui.state.comparison import edits
from perceptui.tui.state.events import Events
from perceptui.tui.tabs.base import Host
from perceptui.tui.widgets.form import Form


class Attempt:
    """One go at a lesson, on a desk of its own, with a temporary workspace.

    So the lesson starts the same whatever came before, and touches none of the user's runs,
    settings or ports. Each task has its scene: data, settings and a view. `look` ticks the task
    once its checks hold in that scene, and `set_scene` brings back whatever the student has left.
    """

    def __init__(self, lesson: Lesson, host: Host, screen: Events) -> None:
        with explaining("write", Path("a temporary folder")):
            self._folder = TemporaryDirectory(prefix="perceptui-", ignore_cleanup_errors=True)
        root = Path(self._folder.name)
        self.lesson, self.desk = lesson, Desk(screen, root / "workspace")
        self.position, self.ticked = 0, False
        self.moved_on = False  # to this task, without the lesson key
        self._host, self._session = host, self.desk.session
        self._source = self._view = ""
        self._settings: Config | None = None  # at the start of the task; None until its data opens
        if lesson.learner:
            self._source = str(
                new(root / lesson.name, lesson.learner, Reporter(), learn=True).folder
            )

    @property
    def task(self) -> Task:
        return self.lesson.tasks[self.position]

    @property
    def finished(self) -> bool:
        return self.ticked and self.task is self.lesson.tasks[-1]

    @property
    def ready(self) -> bool:
        return self._settings is not None and not self._session.data.loading

    def begin(self, position: int) -> None:
        self.position, self.ticked, self.moved_on = position, False, False
        task = self.task
        self._view = task.view or self._view
        if task.open:  # by its path, since a file of the user's may have an example's name
            self._source, self._settings = str(FOLDER / f"{task.open}.toml"), None
        self.set_scene()

    def set_scene(self) -> None:
        session = self._session
        if self._settings is None or self._other_data():
            session.drafts.on_disk.append(session.design.config)  # no edit here is worth keeping
            session.open([self._source], self.task.given)
        session.data.when_loaded(self._set_settings)

    def look(self) -> bool:
        """Whether it has just ticked the task. One with no notice leads straight to the next."""
        if self.ticked or not self.ready or self._spoiled() or not self._done():
            return False
        self.ticked, self._settings = True, self._session.design.config
        self._view = self.task.until.get("shows", self._view)
        if self.finished:
            mark_done(self.lesson)
        elif not self.task.notice:
            self.position, self.ticked, self.moved_on = self.position + 1, False, True
        return True

    def astray(self) -> str | None:
        """How the student has left the task's scene, if they have."""
        if self.ticked or not self.ready:
            return None
        if spoiled := self._spoiled():
            return spoiled
        tab, _, view = self._view.partition(" ")
        goal = self.task.until.get("shows", "").partition(" ")[0]
        if shows(self.desk, self._view) or self.desk.current == goal:
            return "That leads away from the lesson." if self._unmet(RESTORERS) else None
        return (
            f"The lesson is in the {tab.capitalize()} tab"
            + f", in the {view} view" * bool(view)
            + "."
        )

    def instruction(self) -> str:
        return next((ADVICE[name] for name in self._unmet(ADVICE)), self.task.say)

    def close(self, workspace: Path) -> Path | None:
        """Takes and replaced files are kept, in the folder under `workspace` that it returns."""
        own, kept = self._session.workspace, None
        self._session.close(keep_draft=False)
        takes = Path(self._source, "takes")
        for folder in (own.captures, Backups(own.root).folder, takes):
            if any(path.is_file() and path.name[0] != "." for path in folder.rglob("*")):
                with explaining("write", workspace):
                    kept = kept or unused_path(workspace / "lessons" / self.lesson.name)
                    shutil.copytree(folder, kept / folder.name)
        self._folder.cleanup()
        return kept

    def _done(self) -> bool:
        config, task = self._session.design.config, self.task
        if edits(config, with_settings(config, task.sets)):
            return False
        return holds(self.desk, task.until)

    def _unmet(self, among: Container[str]) -> list[str]:
        needs = self.task.needs.items()
        return [name for name, it in needs if name in among and not holds(self.desk, {name: it})]

    def _spoiled(self) -> str | None:
        """Why what the lesson says may no longer hold."""
        if self._other_data():
            return "This is not the lesson's data."
        if changed := self._stray_edits():
            name = OPTIONS[changed[0]].label if changed[0] in OPTIONS else "a setting"
            return f"You have changed {name}, which this part of the lesson leaves alone."
        if self._changed_run():
            return "A setting was changed while this run was training."
        return "This is not the lesson's port." if self._other_port() else None

    def _other_data(self) -> bool:
        sources = self._session.design.config.data.sources
        return self._settings is not None and sources != self._settings.data.sources

    def _stray_edits(self) -> list[str]:
        assert self._settings
        free = {*self.task.sets, *self.task.may_change}
        return [
            key for key in edits(self._settings, self._session.design.config) if key not in free
        ]

    def _changed_run(self) -> int | None:
        run = self._session.training.run
        return run.number if run and run.config.changes and "trained" in self.task.until else None

    def _other_port(self) -> bool:
        device = self._session.device
        visited = self.desk.current == "device" and self._view.startswith("device")
        return visited and not device.job and device.bench.url != VIRTUAL

    def _set_settings(self) -> None:
        session = self._session
        self._settings = self._settings or session.design.config
        training, strayed = session.training, self._stray_edits()
        # A run that is under way would take the settings' return for a change in mid-run.
        unfinished = strayed and training.run and not training.finished and training.run.number
        if run := unfinished or self._changed_run():
            training.delete_run(run)
        if strayed:
            session.design.edit(self._settings)
        session.data.when_loaded(self._show_view)

    def _show_view(self) -> None:
        tab, _, view = self._view.partition(" ")
        if view:
            self.desk.tabs[tab].show_view(view)
        self._host.show_tab(tab)
        if self._other_port():
            self._session.device.connect(VIRTUAL)
        for name in self._unmet(RESTORERS):
            RESTORERS[name](self.desk, self.task.needs[name])
        self._point()

    def _point(self) -> None:
        """Put the cursor on the setting that the task is about."""
        tab = self.desk.tabs[self.desk.current]
        for form in tab.query(Form):
            if form in tab.screen.focus_chain and form.point_at(self.task.point):
                tab.screen.set_focus(form)
                return
