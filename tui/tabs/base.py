"""The bases of the four tabs, and of the views that they switch between."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar, Protocol, cast

from textual.message import Message
from textual.widget import Widget

from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.state.events import EVERYTHING, NOTHING, Changed
from perceptui.tui.state.session import Session
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.settings import SettingsDialog

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.model.model import Model


class Host(Protocol):
    """What tabs and views may ask of the app."""

    session: Session
    port: str | None  # as given on the command line

    def show_tab(self, name: str) -> None: ...
    def update_header(self) -> None: ...


class SessionWidget(Widget):
    # What an action needs while `check_action` refuses it, for ctrl+p to say. "" is for the rest.
    NEEDS: ClassVar[dict[str, str]] = {}

    @property
    def workbench(self) -> Host:
        return cast(Host, self.app)

    @property
    def session(self) -> Session:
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
    TITLE = ""  # on its border, in a tab that gives it one
    WIDE = False  # on a small screen, it takes the place of the tab's side panel too
    takes_focus = False  # otherwise the side panel keeps the focus

    class Left(Message):
        """Asks the tab to go back to its first view."""

    def applies(self) -> bool:
        """Whether the view has a meaning for the open data."""
        return True

    def animated(self) -> bool:
        """Whether the view needs every frame, in a tab that otherwise skips them."""
        return False

    def update(self) -> None:
        """Show the session as it is now."""
        raise NotImplementedError


class Tab(SessionWidget):
    """One step of the work: data, network, training or device.

    The app passes every change in the session to every tab. A hidden tab only collects them, and
    gets one `update_view` for them all when the user comes to it.
    """

    DEFAULT_CSS = "Tab { width: 1fr; height: 1fr; }"

    BINDINGS = [bind(Key.VIEW, "next_view(1)"), bind(Key.VIEW_BACK, "next_view(-1)", show=False)]

    view_name = ""  # of the view that is shown
    _pending = EVERYTHING
    _last_focused: Widget | None = None

    @property
    def stale(self) -> bool:
        """Whether a change upstream has put what this tab shows out of date."""
        return False

    def update_view(self, changed: Changed) -> None:
        """Show the session as it is now."""

    def names(self) -> dict[str, bool]:
        """The name of every view, in order, and whether it applies to the open data."""
        raise NotImplementedError

    def show_view(self, name: str) -> None:
        raise NotImplementedError

    def action_next_view(self, direction: int) -> None:
        names = [name for name, fits in self.names().items() if fits or name == self.view_name]
        self.show_view(names[(names.index(self.view_name) + direction) % len(names)])

    def shown(self) -> None:
        """The user has come to this tab."""

    def hidden(self) -> None:
        """The user has left this tab."""

    def focus_first(self) -> None:
        inside = [widget for widget in self.screen.focus_chain if self in widget.ancestors]
        self.can_focus = not inside  # a tab's keys work only while the focus is in it
        self.screen.set_focus(inside[0] if inside else self)

    def note_change(self, changed: Changed) -> None:
        self._pending |= changed
        if self.display and self._pending:
            changed, self._pending = self._pending, NOTHING
            self.update_view(changed)

    def enter(self) -> None:
        self.display = True
        self.note_change(NOTHING)
        if self._last_focused in self.screen.focus_chain:
            self.screen.set_focus(self._last_focused)
        else:
            self.focus_first()
        self.shown()

    def leave(self) -> None:
        self._last_focused = self.screen.focused
        self.display = False
        self.hidden()
