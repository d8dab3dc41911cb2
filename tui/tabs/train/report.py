"""The model's score in full, with all that has to be said beside it."""

from rich.text import Text

from perceptui.core.model.metrics import CAUTIONS
from perceptui.tui.style import BAD, MUTED, WARN
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.empty import why_no_run
from perceptui.tui.text import safe
from perceptui.tui.widgets.listing import Listing

_STYLES = {"Problem": BAD, "Advice": WARN} | dict.fromkeys(CAUTIONS, WARN)


class ReportView(Listing, View):
    NAME, TITLE = "report", "The score in full"
    HELP = "What `train` prints: how the model was scored, how sure the score is, and what to try."
    WIDE = takes_focus = True

    def update(self) -> None:
        training = self.session.training
        model = training.run.model if training.run else training.model
        said = list(model.metrics.lines()) if model and model.metrics else []
        rows, margin = [], max((len(heading) for heading, _ in said), default=0) + 4
        for heading, text in said:
            styled = safe(text, _STYLES.get(heading, ""))
            lines = self.wrapped(styled, self.size.width - margin)
            rows += [(Text("" if at else heading, MUTED), line) for at, line in enumerate(lines)]
        waiting = "It is scored when it stops." if training.run else why_no_run(self.session)
        self.show((), rows, empty=waiting)

    def on_resize(self) -> None:
        self.update()
