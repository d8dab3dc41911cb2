"""The model's score in full, with all that has to be said beside it."""

from rich.text import Text

from perceptui.core.model.metrics import CAUTIONS
from perceptui.tui.state.workers import Cached
from perceptui.tui.style import BAD, MUTED, WARN
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.data.notes import guessing_sentence, split_sentence
from perceptui.tui.tabs.empty import why_no_run
from perceptui.tui.text import safe
from perceptui.tui.widgets.listing import Listing

_STYLES = {"Problem": BAD, "Advice": WARN} | dict.fromkeys(CAUTIONS, WARN)


class ReportView(Listing, View):
    NAME, TITLE = "report", "The score in full"
    HELP = (
        "What `train` prints: how the model was scored, how sure the score is, and what to try. "
        "The interval is the range in which the score on endless new rows would likely lie. "
        "Top label is the accuracy if the class with the highest output were always given, "
        "even where the model answers unknown."
    )
    WIDE = takes_focus = True

    def __init__(self) -> None:
        super().__init__()
        self._guessing = Cached[str](self.session.events, self.update)

    def update(self) -> None:
        training = self.session.training
        model = training.run.model if training.run else training.model
        said = list(model.metrics.lines()) if model and model.metrics else []
        said = said if model or training.run else self._before_training()
        rows, margin = [], max((len(heading) for heading, _ in said), default=0) + 4
        for heading, text in said:
            styled = safe(text, _STYLES.get(heading, ""))
            lines = self.wrapped(styled, self.size.width - margin)
            rows += [(Text("" if at else heading, MUTED), line) for at, line in enumerate(lines)]
        waiting = "It is scored when it stops." if training.run else why_no_run(self.session)
        self.show((), rows, empty=waiting)

    def _before_training(self) -> list[tuple[str, str]]:
        """What will be scored, and the score to beat."""
        session, dataset = self.session, self.session.data.dataset
        if dataset is None:
            return []
        said = [
            ("No score", why_no_run(session).replace("\n\n", " ")),
            ("Split", split_sentence(dataset, session)),
            ("To beat", self._guessing.get(dataset, lambda: guessing_sentence(dataset)) or ""),
        ]
        return [pair for pair in said if pair[1]]

    def on_resize(self) -> None:
        self.update()
