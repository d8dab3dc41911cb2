"""How the session's parts tell each other, and the screen, that something has happened."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Flag, auto

from perceptui.core.holders import Holder


class Changed(Flag):
    DATA = auto()
    CONFIG = auto()
    RUN = auto()  # live progress, a few times a second
    MODEL = auto()
    STATUS = auto()  # loading, a problem, or training that starts or stops
    VIEW = auto()  # of one tab only: another view, or another size


NOTHING = Changed(0)
EVERYTHING = ~NOTHING


@dataclass
class Events:
    """The session's only link to the screen.

    Listeners are called in the order in which they were added. The session's parts add theirs
    first, so they are all up to date by the time that the screen hears of a change.
    """

    post: Callable[[Callable[[], object]], None]  # runs a function on the UI's thread
    report: Callable[[str], None]  # shows the user a problem
    tell: Callable[[str], None]  # shows the user news that is no problem
    listeners: list[Callable[[Changed], None]] = field(default_factory=list)
    # Offers to take over from another workbench. Then comes the function, or else its work opens.
    held: Callable[[Holder, Callable[[], object] | None], None] = lambda _holder, _then: None

    def announce(self, changed: Changed) -> None:
        for listener in self.listeners:
            listener(changed)
