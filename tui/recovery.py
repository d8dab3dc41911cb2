"""The offer to pick up the last work, whether its workbench quit, was cut off or lives on."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from textual.app import App
from textual.binding import Binding

from perceptui.core.errors import PerceptuiError
from perceptui.core.holders import Holder, holder_of_port, holder_of_work, take_over
from perceptui.core.model.metrics import score_words
from perceptui.core.training.memory import recall
from perceptui.core.training.workspace import Workspace
from perceptui.core.wording import counted, from_here, listing
from perceptui.tui.state.last_work import LastWork, work_of
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Worker
from perceptui.tui.widgets.dialogs import Confirm


class Recovery:
    """Makes the offers: to pick up earlier work, and to take over from a running workbench."""

    def __init__(self, app: App, session: Session, show_tab: Callable[[str], object]) -> None:
        self._app, self._session, self._show_tab = app, session, show_tab
        self._worker = Worker(session.events)
        self._asking = False

    def start(self, sources_given: bool, port: str | None) -> None:
        session = self._session
        session.events.held = self.offer_takeover
        if holder := holder_of_work(session.workspace.root):
            self.offer_takeover(holder)
        elif port and (holder := holder_of_port(port)):
            self.offer_takeover(holder, lambda: None)  # the port is being tried already
        elif work := session.work_to_offer(sources_given):
            tab = "device" if port else "train"
            self._app.push_screen(Offer(session, work, lambda: self._show_tab(tab)))

    def offer_takeover(self, holder: Holder, then: Callable[[], object] | None = None) -> None:
        """`then` is called once it has let go. By default we go on where it was."""
        if self._asking or self._worker.busy:
            return

        def done(_: None) -> None:
            self._session.events.tell("Taken over. The other workbench has saved and closed.")
            (then or partial(self._go_on, holder))()

        def accept() -> None:
            self._session.events.tell("Waiting for the other workbench to save its work.")
            self._worker.submit(lambda _: take_over(holder), done)

        def closed(_: None) -> None:
            self._asking = False

        self._asking = True
        # Later, so that it does not come on top of a dialog that is about to close.
        self._app.call_later(self._app.push_screen, Takeover(holder, accept), closed)

    def _go_on(self, holder: Holder) -> None:
        session, holds = self._session, holder.holds
        if holds.project and session.home:
            session.open([str(session.home.root)])
        elif work := work_of(session.workspace, holder):
            session.pick_up(work)
        session.data.when_loaded(session.device.recall_port)
        if holds.run or holds.port:
            session.data.when_loaded(lambda: self._show_tab("train" if holds.run else "device"))


class Takeover(Confirm):
    BINDINGS = [Binding("y", "yes", "take over"), Binding("escape,n", "close", "leave it running")]

    def __init__(self, holder: Holder, accept: Callable[[], object]) -> None:
        holds = holder.holds
        held = {
            f"run {holds.run}": holds.run,
            "your settings": holds.draft,
            f"the port {holds.port}": holds.port,
        }
        question = (
            f"Still open: {listing([name for name, has in held.items() if has])}, in {holder}. "
            "Its link may have stalled.\n\n"
            f"If you take over, it saves its work in {from_here(holder.workspace)} and closes."
        )
        super().__init__(question, accept, "Take over?")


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
            state += ", with a caution" * bool(record.caution)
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
