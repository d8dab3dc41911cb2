"""What a view says while it has nothing to show."""

from perceptui.tui.state.session import Session

_COMPILING = "Compiling the training code for this processor. It takes a few seconds, once."


def why_no_network(session: Session) -> str:
    if loading := session.data.loading:
        return f"{loading.title}…"
    if session.design.plan and not session.network:
        return "The given weights do not fit this network. Remove them in the design view."
    return session.design.problem or "Press o to open some data."


def why_no_run(session: Session) -> str:
    if loading := session.data.loading:
        return f"{loading.title}…"
    if problem := session.design.problem:
        where = "2 to change the network" if session.data.dataset else "o to open data"
        return f"{problem}\n\nPress {where}."
    if session.training.starting:
        return _COMPILING if session.compiling else "Starting…"
    if session.training.model:
        return "A saved model has no curves. Press v for the other views, or t to train anew."
    return "Press t to train."
