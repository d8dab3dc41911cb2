"""The offer to pick up where a workbench that was cut off left off."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from textual.app import App
from textual.binding import Binding

from perceptui.core.errors import PerceptuiError
from perceptui.core.training.workspace import Draft, Workspace
from perceptui.tui.state.session import Session
from perceptui.tui.widgets.dialogs import Confirm


class Offer(Confirm):
    BINDINGS = [
        Binding("y,enter", "yes", "restore"),
        Binding("n", "decline", "forget it"),
        Binding("escape", "close", "later"),
    ]

    def __init__(
        self, session: Session, path: Path, draft: Draft, show_run: Callable[[], object]
    ) -> None:
        self._forget = lambda: session.workspace.discard_draft(path)

        def restore() -> None:
            session.restore(draft, then=self._forget)
            if draft.run is not None:
                show_run()

        super().__init__(
            _question(session.workspace, draft), restore, "Pick up where you left off?"
        )

    def action_decline(self) -> None:
        self.finish(self._forget)


def offer_recovery(app: App, session: Session, show_run: Callable[[], object]) -> None:
    drafts = session.workspace.abandoned_drafts()
    if newest := next(iter(drafts.items()), None):
        app.push_screen(Offer(session, *newest, show_run))


def _question(workspace: Workspace, draft: Draft) -> str:
    when = time.strftime("%H:%M on %d %b", time.localtime(draft.saved))
    kept = f"the data {draft.name} and your settings"
    if draft.run is not None:
        with suppress(PerceptuiError):
            record = workspace.record(draft.run)
            progress = (
                "finished" if record.finished else f"{record.step / record.total_steps:.0%} done"
            )
            kept = f"the data {draft.name}, your settings and run {draft.run} ({progress})"
    return f"A workbench here was cut off after {when}. It kept {kept}."
