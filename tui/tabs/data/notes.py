"""What there is to know about the data: the split, what to try, findings and what was left out."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.findings import findings
from perceptui.core.net.metrics import baseline
from perceptui.core.wording import counted
from perceptui.tui.keys import Key
from perceptui.tui.state.session import Session
from perceptui.tui.state.workers import Cached
from perceptui.tui.style import ACCENT, BAD, KEY, MUTED, WARN
from perceptui.tui.text import number, safe
from perceptui.tui.widgets.canvas import Lines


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
        if dataset:
            guessing, found = self._study.get(dataset, lambda: _study(dataset)) or ("", [])
            notes += [*about, safe(f"{_split(dataset)} {guessing}")]
            notes += [safe(f"! {finding}", WARN) for finding in found]
            notes += [safe(note, MUTED) for note in dataset.notes if note not in found]
        elif session.data.table:
            notes += [safe(note, MUTED) for note in session.data.table.notes]
        self.paragraphs = notes
        self.show(notes)

    def draw(self, width: int, height: int) -> Sequence[Text]:
        lines = super().draw(width, height)
        more = counted(len(lines) - height, "more line") if len(lines) > height else ""
        self.border_subtitle = Text.assemble((Key.INFO.typed, KEY), f" {more}") if more else None
        return lines


def _split(dataset: Dataset) -> str:
    trained = f"Training on {counted(dataset.train.rows, 'window' if dataset.window else 'row')}"
    if not dataset.test.rows:
        return f"{trained}, {dataset.split.description}."
    return f"{trained}, holding back {dataset.test.rows:,}: {dataset.split.description}."


def _study(dataset: Dataset) -> tuple[str, list[str]]:
    tested = dataset.test if dataset.test.rows else dataset.train
    scores = baseline(dataset.encoder, dataset.train.answers, tested.answers)
    guessing = ""
    if scores.accuracy is not None and not dataset.encoder.detects:
        guessing = f"Always guessing scores {scores.accuracy:.1%}."
    elif scores.mean_abs_error:
        guessing = f"Always guessing the mean is off by {number(scores.mean_abs_error)}."
    return guessing, [*dataset.cautions, *findings(dataset)]
