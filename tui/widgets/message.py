"""News, warnings and errors that pass."""

from textual.timer import Timer

from perceptui.tui.style import BAD, GOOD, WARN
from perceptui.tui.text import paragraphs
from perceptui.tui.widgets.canvas import Lines

_STYLES = {"information": GOOD, "warning": WARN, "error": BAD}


class MessageBar(Lines):
    """One message at a time, on rows of its own, so that it never covers anything."""

    DEFAULT_CSS = """
    MessageBar { display: none; height: auto; max-height: 50%; padding: 0 1; background: $panel; }
    """

    _timer: Timer | None = None

    def say(self, message: str, severity: str, seconds: float) -> None:
        self.clear()
        self.display = True
        self.show([paragraphs(message, f"bold {_STYLES[severity]}")])
        self._timer = self.set_timer(seconds, self.clear)

    def clear(self) -> None:
        self.display = False
        if self._timer:
            self._timer.stop()
