"""The bases of the four tabs, and of the views that they switch between."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar, cast

from textual.binding import Binding
from textual.widget import Widget

from perceptui.core.errors import PerceptuiError
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.state.events import EVERYTHING, NOTHING, Changed
from perceptui.tui.state.session import Session
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.settings import SettingsDialog
from perceptui.tui.widgets.strip import ViewStrip

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.model.model import Model
    from perceptui.core.net.network import Network

Part = TypeVar("Part", bound=Widget)
FEW_ROWS = 20  # up to here, the data leaves a large screen room for the decision surface


def panel(widget: Part, title: str, *, companion: bool = False) -> Part:
    """`widget` in a frame. A companion is only there to be looked at, so ctrl+p leaves it out."""
    widget.add_class("panel").border_title = title
    if companion:
        widget.add_class("-companion").can_focus = False
    return widget


class Host(Protocol):
    """What tabs and views may ask of the app."""

    @property
    def session(self) -> Session: ...
    @property
    def port(self) -> str | None: ...  # as given on the command line

    def show_tab(self, name: str) -> None: ...
    def update_header(self) -> None: ...


class SessionWidget(Widget):
    # What an action needs while `check_action` refuses it, for ctrl+p to say. "" is for the rest.
    NEEDS: ClassVar[dict[str, str]] = {}

    @property
    def workbench(self) -> Host:
        return cast(Host, self.app)

    @cached_property
    def session(self) -> Session:
        """It stays this widget's own while a lesson has the screen, with another session."""
        return self.workbench.session

    def settings(self) -> Sequence[Field]:
        """What can be set here, in a form on the screen or with `action_configure`.

        ctrl+p lists these too, so it must work while this part is hidden.
        """
        return ()

    def action_configure(self) -> None:
        self.configure("Settings", self.settings)

    def configure(self, title: str, fields: Callable[[], Sequence[Field]]) -> None:
        self.app.push_screen(SettingsDialog(title, fields, self.session.events.listeners))

    @property
    def settings_title(self) -> str:
        """Over the settings of training, which did not make an imported model."""
        run, model = self.session.training.run, self.session.training.model
        return "Only for a new network" if model and model.imported and not run else "Settings"

    @property
    def large(self) -> bool:
        """Whether the screen has room for several views at once."""
        return self.screen.has_class("-wide", "-tall")

    @property
    def detects(self) -> bool:
        """Whether the run, or else the model or the data, is a fault detector's."""
        shown = self._subject
        return shown is not None and shown.encoder.detects

    @property
    def row_word(self) -> str:
        """What one row of that is: with motion, a gesture's take or a window."""
        window = self._subject.window if self._subject else None
        return "row" if window is None else "take" if window.trigger else "window"

    @property
    def latest_network(self) -> "tuple[Network, Dataset] | None":
        """The trained network, or before there is one, the starting weights; with its data."""
        session = self.session
        if session.trained or session.training.model:
            return session.trained
        network, dataset = session.network, session.data.dataset
        return (network, dataset) if network and dataset else None

    @property
    def _subject(self) -> "Dataset | Model | None":
        session = self.session
        shown = session.trained[1] if session.trained else session.training.model
        return shown or session.data.dataset


class View(SessionWidget):
    """One of the pages that `v` goes through in a tab.

    A view keeps only what it needs to draw, such as a cursor; the rest is in the session. Its tab
    calls `update` when that has changed, and only while the view can be seen.
    """

    DEFAULT_CSS = "View { width: 1fr; height: 1fr; }"

    NAME = ""  # in the strip of views
    TITLE = ""  # what it shows, in a few words
    ONLY_FOR = "other data"  # where it does not apply
    WIDE = False  # on a small screen, it takes the place of the tab's side panel too
    takes_focus = False  # otherwise the side panel keeps the focus

    chosen_part: "View | None" = None

    @property
    def tab(self) -> "Tab":
        return self.query_ancestor(Tab)

    @property
    def parts(self) -> Sequence["View"]:
        """The views that it is merged from, if it is."""
        return ()

    @property
    def part(self) -> "View":
        """The part that a small screen shows, or else the view itself."""
        return _chosen_or_first(self.chosen_part, self.parts) or self

    def applies(self) -> bool:
        """Whether the view has a meaning for the open data."""
        return True

    def stays(self) -> bool:
        """Whether it opened the data that is now open, and so is still wanted."""
        return False

    def animated(self) -> bool:
        """Whether the view needs every frame, in a tab that otherwise skips them."""
        return False

    def sparse(self) -> bool:
        """Whether it has so little to show that a large screen adds the tab's `filler`."""
        return False

    def update(self) -> None:
        """Show the session as it is now."""
        raise NotImplementedError


class NetworkView(View):
    """A view of the network for the open data. A fault detector has none."""

    ONLY_FOR = "a network, which a fault detector does without"

    @property
    def dataset(self) -> "Dataset | None":
        """The data that `session.network` goes with. A run may have chosen other features."""
        session, trained = self.session, self.session.trained
        return trained[1] if trained and trained[0] is session.network else session.data.dataset

    def applies(self) -> bool:
        dataset = self.session.data.dataset
        return dataset is None or not dataset.encoder.detects


class Tab(SessionWidget):
    """One step of the work: data, network, training or device.

    The app passes every change in the session to every tab. A hidden tab only collects them, and
    gets one `update_view` for them all when the user comes to it.

    It shows one of its `views`: the one that the user chose, or else the first that applies. The
    choice is forgotten when other data is opened.
    """

    DEFAULT_CSS = "Tab { width: 1fr; height: 1fr; }"

    NEEDS = {"": "another view to go to"}
    BINDINGS = [
        bind(Key.VIEW, "next_view(1)", show=False),  # the strip shows it
        bind(Key.VIEW_BACK, "next_view(-1)", show=False),
        Binding("tab", "next_part", "next part", show=False),
    ]

    filler: View | None = None  # what helps most while a view has little to show
    _pending = EVERYTHING
    _last_focused: Widget | None = None
    _chosen: View | None = None
    _switches = 0  # of the session, when the view was chosen

    def __init__(self, *views: View) -> None:
        super().__init__()
        self.views, self.view, self.strip = views, views[0], ViewStrip()
        for view in views:
            view.display = view is self.view

    @property
    def stale(self) -> bool:
        """Whether a change upstream has put what this tab shows out of date."""
        return False

    def update_view(self, changed: Changed) -> None:
        """Show the session as it is now."""

    def shown(self) -> None:
        """The user has come to this tab."""

    def hidden(self) -> None:
        """The user has left this tab."""

    def focus_first(self) -> None:
        inside = [widget for widget in self.screen.focus_chain if self in widget.ancestors]
        self.can_focus = not inside  # a tab's keys work only while the focus is in it
        self.screen.set_focus(inside[0] if inside else self)

    def names(self) -> dict[str, View]:
        """Each view and part by its name, whether or not it applies now."""
        return {it.NAME: it for view in self.views for it in (view, *view.parts)}

    def shows(self, name: str) -> bool:
        return name in (self.view.NAME, self.view.part.NAME)

    def show_view(self, name: str | None = None) -> None:
        """Go to a view, or to a part of one. With no name, to the first."""
        self._forget_old_choices()
        self._chosen = self._chosen if name else None
        for view in self.views:
            for named in (it for it in (view, *view.parts) if name == it.NAME):
                if not named.applies():
                    raise PerceptuiError(f"The {name} view needs {named.ONLY_FOR}.")
                self._chosen = view
                view.chosen_part = view.chosen_part if named is view else named
        self.note_change(Changed.VIEW)
        if self.display:
            self.focus_first()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "next_part":
            return len(self._folded_parts()) > 1
        return action != "next_view" or len(_applying(self.views)) > 1

    def action_next_view(self, step: int) -> None:
        views = _applying(self.views)
        self.show_view(views[(views.index(self.view) + step) % len(views)].NAME)

    def action_next_part(self) -> None:
        parts = self._folded_parts()
        self.show_view(parts[(parts.index(self.view.part) + 1) % len(parts)].NAME)

    def in_sight(self) -> Sequence[View]:
        return [self.view]

    def share_room(self) -> None:
        """Show or hide the filler. Meanwhile the view has the class -sparse, to shrink by."""
        if filler := self.filler:
            filler.display = self.large and self.view.sparse() and filler.applies()
            self.view.set_class(filler.display, "-sparse")
            if filler.display:
                filler.update()

    def _folded_parts(self) -> list[View]:
        return [] if self.large else _applying(self.view.parts)

    def _forget_old_choices(self) -> None:
        if self._switches != self.session.switches:
            self._switches = self.session.switches
            self._chosen = self._chosen if self.view.stays() else None
            for view in self.views:
                view.chosen_part = None

    def on_resize(self) -> None:
        self.call_after_refresh(self.note_change, Changed.VIEW)  # by then the screen has its size

    def note_change(self, changed: Changed) -> None:
        self._pending |= changed
        if not (self.display and self._pending):
            return
        changed, self._pending, before = self._pending, NOTHING, self.view
        if changed != Changed.RUN:
            self._forget_old_choices()
            self.view = _chosen_or_first(self._chosen, self.views) or before
            shown = self.in_sight()
            for view in self.views:
                view.display = view in shown
        self.update_view(changed)
        if changed != Changed.RUN:
            self.share_room()
            names = [view.NAME for view in _applying(self.views)]
            parts = [part.NAME for part in self._folded_parts()]
            self.strip.show(names, self.view.NAME, parts, self.view.part.NAME)
            self.refresh_bindings()
            astray = self.has_focus or self.screen.focused not in self.screen.focus_chain
            if astray or self.view is not before:
                self.focus_first()

    def enter(self) -> None:
        self.display, before = True, self.view
        self.note_change(Changed.VIEW)
        if self.view is before and self._last_focused in self.screen.focus_chain:
            self.screen.set_focus(self._last_focused)
        else:
            self.focus_first()
        self.shown()

    def leave(self) -> None:
        # The tab itself has the focus only while it is empty, which it may not be next time.
        self._last_focused = None if self.has_focus else self.screen.focused
        self.display = False
        self.hidden()


def _applying(views: Sequence[View]) -> list[View]:
    return [view for view in views if view.applies()]


def _chosen_or_first(chosen: View | None, views: Sequence[View]) -> View | None:
    return next((view for view in (chosen, *views) if view is not None and view.applies()), None)
