"""What there is to know about the data: the split, what to try, findings and what was left out."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.core.data.column_notes import target_notes
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.findings import findings
from perceptui.core.data.reasons import Reason
from perceptui.core.data.split import NEVER
from perceptui.core.net.metrics import baseline
from perceptui.core.wording import counted
from perceptui.tui.keys import Key
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Cached
from perceptui.tui.style import ACCENT, BAD, KEY, MUTED, WARN
from perceptui.tui.text import number, safe
from perceptui.tui.widgets.canvas import Lines

_OTHER_TARGET = f"Press {Key.TARGET} on another column to predict that."


class Notes(Lines):
    def __init__(self, session: Session) -> None:
        super().__init__(classes="panel")
        self._session = session
        self._study = Cached[tuple[str, list[str]]](session.events, self.follow_session)
        self.paragraphs: list[Text] = []

    def follow_session(self) -> None:
        session, dataset = self._session, self._session.data.dataset
        notes = [safe(session.design.problem, f"bold {BAD}")] if session.design.problem else []
        about = (
            [safe(" ".join(session.design.config.about.split()), ACCENT)]
            if session.design.config.about
            else []
        )
        if (model := session.training.model) and model.imported:
            about += map(safe, model.notes)
        if dataset:
            guessing, found = self._study.get(dataset, lambda: _study(dataset)) or ("", [])
            guessed = _guessed_target(dataset)
            # Cautions first, since a small screen shows only a few lines.
            notes += [safe(f"! {caution}", WARN) for caution in dataset.cautions]
            notes += [*about, *(safe(f"{it} {_OTHER_TARGET}") for it in guessed)]
            notes.append(safe(f"{split_sentence(dataset, session)} {guessing}"))
            notes += [safe(f"! {finding}", WARN) for finding in found]
            told = dataset.cautions + guessed
            notes += [safe(note, MUTED) for note in dataset.notes if note not in told]
        elif session.data.table:
            notes += [safe(note, MUTED) for note in session.data.table.notes]
        self.paragraphs = notes
        self.show(notes)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        lines = super().draw(width, height)
        more = counted(len(lines) - height, "more line") if len(lines) > height else ""
        self.border_subtitle = Text.assemble((Key.INFO.typed, KEY), f" {more}") if more else None
        return lines


def _guessed_target(dataset: Dataset) -> list[str]:
    """The note on the target, if only its place spoke for it."""
    guessed = any(it.role == "target" and it.reason is Reason.LAST_COLUMN for it in dataset.roles)
    return target_notes(dataset.roles, dataset.encoder) if guessed else []


def split_sentence(dataset: Dataset, session: Session) -> str:
    rows = counted(dataset.train.rows, "window" if dataset.window else "row")
    if dataset.test.rows:
        spared = dataset.split.spared
        turns = f"; then the others in turns{', to score them all' * (not spared)}"
        turns = turns * _has_turns(dataset) + spared
        held = f"holding back {dataset.test.rows:,}: {dataset.split.description}{turns}"
        return f"Training on {rows}, {held}."
    if (model := session.training.model) and model.imported:
        return f"The network was trained elsewhere, so none of these {rows} is held back."
    return f"Training on {rows}, {dataset.split.description}."


def _has_turns(dataset: Dataset) -> bool:
    return bool((dataset.folds > 0).any())


def _study(dataset: Dataset) -> tuple[str, list[str]]:
    return guessing_sentence(dataset), findings(dataset)


def guessing_sentence(dataset: Dataset) -> str:
    """Guessing is scored on the rows of every turn, as a run is, if no windows need cutting."""
    tested, on = dataset.tested, " on those held back first" * _has_turns(dataset)
    if on and not dataset.window:
        tested = dataset.train.of_rows(dataset.table, dataset.pool.rows[dataset.folds != NEVER])
        on = f" on all {tested.rows:,}"
    scores = baseline(dataset.encoder, dataset.train.answers, tested.answers)
    if scores.accuracy is not None and not dataset.encoder.detects:
        return f"Always guessing scores {scores.accuracy:.1%}{on}."
    if scores.mean_abs_error:
        return f"Always guessing the mean is off by {number(scores.mean_abs_error)}{on}."
    return ""
