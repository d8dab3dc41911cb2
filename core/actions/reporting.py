"""How an action tells a front end what it is doing."""

from collections.abc import Callable
from functools import partial

from perceptui.core.errors import PerceptuiError


class Reporter:
    """Collects the notes of one action, which returns them with its result.

    A front end that wants them sooner passes `on_note`. `on_progress` gets the name of the
    current stage and the fraction of it that is done, or None where that cannot be told.
    """

    def __init__(
        self,
        on_note: Callable[[str], object] = lambda note: None,
        on_progress: Callable[[str, float | None], object] = lambda stage, fraction: None,
    ) -> None:
        self.notes: tuple[str, ...] = ()
        self._on_note, self._on_progress = on_note, on_progress

    def note(self, *notes: str | None) -> None:
        for note in filter(None, notes):
            self.notes += (note,)
            self._on_note(note)

    def begin(self, stage: str) -> None:
        """Name a stage of unknown length."""
        self._on_progress(stage, None)

    def progress(self, stage: str) -> Callable[[float], None]:
        """A function that takes the fraction of `stage` that is done."""
        return partial(self._report, stage)

    def _report(self, stage: str, fraction: float) -> None:
        self._on_progress(stage, fraction)


class NeedsConsent(PerceptuiError):
    """The action was not taken because of `risk`. With `force`, it goes ahead."""

    def __init__(self, risk: str) -> None:
        super().__init__(f"{risk} To go ahead anyway, add --force.")
        self.risk = risk
