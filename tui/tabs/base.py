"""What the four tabs have in common."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from textual.widget import Widget

from perceptui.tui.state.session import Changed, Session

if TYPE_CHECKING:
    from perceptui.tui.app import Workbench

Result = TypeVar("Result")


class Tab(Widget):
    """A view of the session. It is brought up to date only while it can be seen."""

    DEFAULT_CSS = "Tab { width: 1fr; height: 1fr; }"

    _pending = ~Changed(0)
    _last_focused: Widget | None = None

    @property
    def workbench(self) -> "Workbench":
        return cast("Workbench", self.app)

    @property
    def session(self) -> Session:
        return self.workbench.session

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

    def background(self, work: Callable[[], Result], done: Callable[[Result], object]) -> None:
        self.session.background(work, done)

    def focus_first(self) -> None:
        inside = [widget for widget in self.screen.focus_chain if self in widget.ancestors]
        self.can_focus = not inside  # a tab's keys work only while the focus is in it
        self.screen.set_focus(inside[0] if inside else self)

    def note_change(self, changed: Changed) -> None:
        self._pending |= changed
        if self.display and self._pending:
            changed, self._pending = self._pending, Changed(0)
            self.update_view(changed)

    def enter(self) -> None:
        self.display = True
        self.note_change(Changed(0))
        if self._last_focused in self.screen.focus_chain:
            self.screen.set_focus(self._last_focused)
        else:
            self.focus_first()
        self.shown()

    def leave(self) -> None:
        self._last_focused = self.screen.focused
        self.display = False
        self.hidden()
