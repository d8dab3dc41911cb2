"""What a view says while it has nothing to show."""

from perceptui.tui.keys import Key
from perceptui.tui.state.session import Session

_COMPILING = "Compiling the training code for this processor. It takes a few seconds, once."


def why_no_network(session: Session) -> str:
    if loading := session.data.loading:
        return f"{loading.title}…"
    if session.design.plan and not session.network:
        return "The given weights do not fit this network. Remove them in the design view."
    return session.design.problem or f"Press {Key.OPEN} to open some data."


def why_no_run(session: Session) -> str:
    if loading := session.data.loading:
        return f"{loading.title}…"
    if problem := session.design.problem:
        where = (
            f"{Key.NETWORK_TAB} to change the network"
            if session.data.dataset
            else f"{Key.OPEN} to open data"
        )
        return f"{problem}\n\nPress {where}."
    if session.training.starting:
        return _COMPILING if session.compiling else "Starting…"
    if session.training.model:
        return f"A saved model has no curves. Press {Key.VIEW} for more, or {Key.TRAIN} to train."
    return f"Press {Key.TRAIN} to train."
