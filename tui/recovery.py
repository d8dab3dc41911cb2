"""The offer to pick up the last work, whether its workbench quit or was cut off."""

import time
from collections.abc import Callable
from contextlib import suppress

from textual.binding import Binding

from perceptui.core.errors import PerceptuiError
from perceptui.core.model.metrics import score_words
from perceptui.core.training.memory import recall
from perceptui.core.training.workspace import Workspace
from perceptui.core.wording import counted, listing
from perceptui.tui.state.last_work import LastWork
from perceptui.tui.state.session import Session
from perceptui.tui.widgets.dialogs import Confirm


class Offer(Confirm):
    BINDINGS = [
        Binding("y,enter", "yes", "restore"),
        Binding("n", "decline", "forget it"),
        Binding("escape", "close", "later"),
    ]

    def __init__(self, session: Session, work: LastWork, show_run: Callable[[], object]) -> None:
        workspace = session.workspace
        self._forget = lambda: work.forget(workspace)

        def restore() -> None:
            session.pick_up(work)
            if work.draft.run is not None:
                show_run()

        super().__init__(_question(workspace, work), restore, "Pick up where you left off?")

    def action_decline(self) -> None:
        self.finish(self._forget)


def _question(workspace: Workspace, work: LastWork) -> str:
    draft, memory = work.draft, recall(workspace.root)
    when = time.strftime("%H:%M on %d %b", time.localtime(draft.saved))
    kept = [f"the data {draft.name}"[:40], "your settings"]
    if corrections := draft.config.data.corrections:
        kept.append(counted(len(corrections), "correction"))
    if draft.run is not None:
        with suppress(PerceptuiError):
            record = workspace.record(draft.run)
            state = score_words(record.scores) if record.scores else "finished"
            state = state if record.finished else f"{record.step / record.total_steps:.0%} done"
            kept.append(f"run {draft.run} ({state})")
    if draft.model:
        kept.append(f"the model {draft.model.rpartition('/')[2]}")
    if memory.port:
        kept.append(f"the port {memory.port}")
    if sketch := memory.sketches.get(draft.name):
        kept.append(f"the sketch {sketch.rpartition('/')[2]}")
    if work.abandoned:
        return f"A workbench here was cut off after {when}. It kept {listing(kept)}."
    return f"You last worked here at {when}, with {listing(kept)}."
