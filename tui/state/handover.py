"""The side of a takeover that lets go. It notices a request even while the UI is blocked."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from perceptui.core.holders import Holdings, Presence
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Job, Worker

_SECONDS_BETWEEN_LOOKS = 0.25


def await_takeover(session: Session, hand_over: Callable[[], object]) -> None:
    """`hand_over` is called, on another thread, once a new workbench asks for our work."""

    def watch(job: Job) -> None:
        presence = Presence()
        while not presence.update(_holdings(session)):
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        hand_over()
        job.stopping.wait()  # our lock must last until the process ends: the other waits for it

    Worker(session.events).submit(watch)


def save_everything(session: Session) -> None:
    """The run, the settings and a take in progress, for a workbench that is about to be cut off."""
    try:
        session.close(keep_draft=True)
    finally:
        if device := vars(session).get("device"):
            device.close()


def _holdings(session: Session) -> Holdings:
    live, device = session.training.live, vars(session).get("device")  # which is made on demand
    in_project = session.project.open is not None
    port = None
    if device and device.bench.link.connected and not device.bench.emulated:
        url = device.bench.url
        port = url if "://" in url else str(Path(url).absolute())
    return Holdings(
        workspace=os.fsencode(session.workspace.root),
        run=live.recorder.number if live else None,
        port=port,
        draft=session.workspace.draft.name if session.drafts.wanted and not in_project else None,
        project=in_project,
    )
