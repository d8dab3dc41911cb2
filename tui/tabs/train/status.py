"""The run in figures and in words."""

from collections.abc import Iterator, Sequence

from rich.text import Text
from textual.renderables.digits import Digits

from perceptui.core.net.metrics import Scores
from perceptui.tui.state.comparison import distinctions
from perceptui.tui.state.live_run import Frame
from perceptui.tui.state.session import Session
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED, WARN
from perceptui.tui.text import bar, count, fit, number, safe
from perceptui.tui.widgets.canvas import Canvas

_ROWS_FOR_BIG_FIGURES = 11


def score_text(scores: Scores | None) -> str:
    """The one figure that says how good a network is."""
    if scores is None or scores.loss is None:
        return "–"
    if scores.accuracy is not None:
        # A single mistake must never read as 100%.
        return f"{min(scores.accuracy, 0.999 if scores.wrong else 1):.1%}"
    return f"R² {scores.r2:.3f}" if scores.r2 is not None else f"error {number(scores.loss, 4)}"


class Status(Canvas):
    _session: Session | None = None

    def show(self, session: Session) -> None:
        self._session, run = session, session.run
        if run:
            self.border_title = f"Run {run.number or ''}".strip() + f" · {_state(session, run)}"
        else:
            self.border_title = "Model" if session.model else "Run"
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        session = self._session
        if session is None or session.starting or not (session.run or session.model):
            starting = session and session.starting
            return self.centered("Starting…" if starting else "No run yet.\nPress t to train.")
        run = session.run
        metrics = session.model.metrics if session.model else None
        scores = run.scores if run else metrics.scores if metrics else None
        if scores is None:
            return self.centered("An imported network.\nPress 4 to try it on a board.")
        held = bool(run.now.test if run else metrics and metrics.test_rows)

        def row(name: str, value: str, style: str = "") -> Text:
            return Text.assemble(fit(Text(name, MUTED), width - len(value)), (value, style))

        kind = " accuracy" if scores.accuracy is not None else ""
        name = f"{'held-back' if held else 'training'}{kind}"
        lines = [row(name, score_text(scores), f"bold {GOOD}")]
        if height >= _ROWS_FOR_BIG_FIGURES and kind and not self.app.has_class("-ascii"):
            lines = [*self._big(score_text(scores), width), Text(name.center(width), MUTED)]
        lines += [row(*pair) for pair in _figures(session, scores, held)]
        if run:
            progress = Text.assemble((bar(run.fraction, width - 5), ACCENT), f"{run.fraction:5.0%}")
            target = run.target_error
            end = f", to error {target:g}" if target else f" of {run.total_steps:,}"
            steps = row("step", f"{run.now.step:,}{end}")
            lines = [*lines[: height - 2], *[Text()] * (height - 2 - len(lines)), steps, progress]
        return lines

    def _big(self, figure: str, width: int) -> Iterator[Text]:
        options = self.app.console.options.update(width=width)
        digits = Digits(figure.removesuffix("%"))
        for segments, sign in zip(
            self.app.console.render_lines(digits, options), "  %", strict=True
        ):
            drawn = "".join(segment.text for segment in segments)[: 3 * len(figure) - 5]
            yield Text((drawn + sign).center(width), f"bold {GOOD}")


def _state(session: Session, run: Frame) -> str:
    if session.training:
        return "training"
    return "diverged" if run.diverged else "finished" if run.finished else "paused"


def _figures(session: Session, scores: Scores, held: bool) -> Iterator[tuple[str, str]]:
    """The most telling first: a small screen shows only two."""
    run, model = session.run, session.model
    guessing = run.baseline if run else model and model.metrics and model.metrics.baseline
    if isinstance(guessing, float):
        yield "always guessing", f"{guessing:.1%}"
    if scores.wrong is not None:
        yield "wrong", f"{scores.wrong:,} of {scores.rows:,}"
    yield "mean error", number(scores.mean_abs_error or 0)
    if run:
        if held:
            yield "on training rows", score_text(run.now.train)
        yield "learning rate now", number(run.learning_rate, 2)
        if run.seconds:
            yield "rows a second", count(run.now.samples / run.seconds)


def earlier_runs(session: Session) -> list[tuple[str, str, Text]]:
    """Each one's number and score, and what set it apart from the current run."""
    rows = []
    for run in session.earlier_runs:
        apart = ", ".join(distinctions(run, session.run)) if session.run else ""
        rows.append((str(run.number or ""), score_text(run.scores), safe(apart, MUTED)))
    return rows


def remark(session: Session) -> Text:
    """What the user most needs to know about the run, in a sentence or two."""
    run = session.run
    if session.problem and (run or session.model):
        return safe(session.problem, BAD)
    if run and session.run_stale:
        further = ", or f to train further" if session.can_train_further else ""
        return Text(f"The settings have changed. Press r for a new run{further}.", WARN)
    if run and run.diagnosis:
        return safe(run.diagnosis, BAD if run.diverged else WARN)
    if run and run.milestones:
        reached = (f"{error:g} at step {step:,}" for error, step in run.milestones.items())
        text = Text(f"The error fell below {', '.join(reached)}.", GOOD)
        if margin := run.resolved.training.target_margin:
            aims = f"{margin:g} and {1 - margin:g}"
            text.append(f" That is against targets of {aims}; the plot is against 0 and 1.", MUTED)
        return text
    dataset = run.dataset if run else session.dataset
    if dataset is None:
        return Text()
    split = dataset.split.description
    text = safe(f"Held back: {split}." if dataset.test.rows else f"{split.capitalize()}.", MUTED)
    if run and run.finished and not session.training:
        return Text("\n").join([Text("Press 4 to try it on a board, or w to save it."), text])
    return text
