"""What the views of the Network tab have in common."""

from textual.widget import Widget

from perceptui.tui.state.session import Session


class View(Widget):
    NAME = ""  # in the strip of views
    LIVE = False  # whether it changes while a run goes on
    DEFAULT_CSS = "View { width: 1fr; height: 1fr; }"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def update(self) -> None:
        """Show the session as it is now. Called only while the view can be seen."""
        raise NotImplementedError

    @property
    def why_empty(self) -> str:
        if self.session.loading:
            return f"{self.session.loading[0]}…"
        if self.session.resolved and not self.session.network:
            return "The given weights do not fit this network. Remove them in the design view."
        return self.session.problem or "Press o to open some data."
