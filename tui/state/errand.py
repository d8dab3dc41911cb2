"""Slow work that a view needs, kept off the UI's thread."""

from collections.abc import Callable
from typing import Generic, TypeVar

from perceptui.core.errors import PerceptuiError
from perceptui.tui.state.session import Session

Result = TypeVar("Result")


class Errand(Generic[Result]):
    """Remembers the answer to the last question, and works on one question at a time.

    `ready` is called when an answer comes. The view then asks again, so that a held key skips
    the questions in between.
    """

    def __init__(self, session: Session, ready: Callable[[], object]) -> None:
        self._session, self._ready = session, ready
        self._busy = False
        self._question: object = None
        self._answer: Result | PerceptuiError | None = None

    def ask(self, question: object, work: Callable[[], Result]) -> Result | None:
        """The result of `work`, or None while it is under way. Its refusal is raised here."""
        if question == self._question:
            if isinstance(self._answer, PerceptuiError):
                raise self._answer
            return self._answer

        def attempt() -> Result | PerceptuiError:
            try:
                return work()
            except PerceptuiError as error:
                return error

        def done(answer: Result | PerceptuiError) -> None:
            self._question, self._answer, self._busy = question, answer, False
            self._ready()

        if not self._busy:
            self._busy = True
            self._session.background(attempt, done)
        return None
