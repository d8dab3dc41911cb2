"""The run in figures and in words."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from perceptui.core.model.metrics import IMPORTED, Faults, Metrics
from perceptui.core.net.metrics import Scores
from perceptui.tui.keys import Key
from perceptui.tui.state.comparison import distinctions, starting_differences
from perceptui.tui.state.live_run import Frame
from perceptui.tui.state.session import Session
from perceptui.tui.state.training import Training
from perceptui.tui.style import ACCENT, BAD, GOOD, KEY, MUTED, WARN
from perceptui.tui.terminal.digits import large_digits
from perceptui.tui.text import bar, count, number, safe, spread
from perceptui.tui.widgets.canvas import Canvas

_ROWS_FOR_BIG_FIGURES = 11
CAUTION_MARK = "!"  # after a score that has a caution


def score_text(scores: Scores | None) -> str:
    """The one figure that says how good a network is."""
    if scores is None or scores.loss is None:
        return "–"
    if scores.accuracy is not None:
        # A single mistake must never read as 100%.
        return f"{min(scores.accuracy, 0.999 if scores.accuracy < 1 else 1):.1%}"
    return f"R² {scores.r2:.3f}" if scores.r2 is not None else f"error {number(scores.loss, 4)}"


def marked_score(scores: Scores | None, caution: str | None) -> str:
    return score_text(scores) + f" {CAUTION_MARK}" * bool(caution)


class Status(Canvas):
    """The run's or the model's score, a few figures beside it, and the run's progress."""

    _training: Training | None = None

    def show(self, training: Training) -> None:
        self._training, run = training, training.run
        if run:
            self.border_title = f"Run {run.number or ''}".strip() + f" · {_state(training, run)}"
        else:
            self.border_title = "Model" if training.model else "Run"
        hint = Text.assemble(
            (f"{CAUTION_MARK} caution: ", WARN), (Key.INFO.typed, KEY), " shows it"
        )
        self.border_subtitle = hint if _caution(training) else None
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        training = self._training
        if training and training.searching is not None:
            return self.centered(
                f"Trying networks: {training.searching:.0%}\nPress {Key.START} to skip."
            )
        if training and training.starting:
            return self.centered("Starting…")
        if not (training and (training.run or training.model)):
            return self.centered(f"No run yet.\nPress {Key.TRAIN} to train.")
        run = training.run
        metrics = _metrics(training)
        scores = run.scores if run else metrics.scores if metrics else None
        if scores is None:
            return self.centered(
                f"An imported network.\nPress {Key.DEVICE_TAB} to try it on a board."
            )
        held = bool(run.now.test if run else metrics and metrics.test_rows)

        def row(name: str, value: str, style: str = "") -> Text:
            return spread(Text(name, MUTED), Text(value, style), width)

        kind = " accuracy" if scores.accuracy is not None else ""
        name = f"{'held-back' if held else 'training'}{kind}"
        if metrics and metrics.split == IMPORTED:
            name = "on the given rows"
        # Only a finished model without a problem is shown as a success.
        judged = metrics and (run is None or run.finished)
        style = "bold" if not (metrics and judged) else f"bold {BAD if metrics.problem else GOOD}"
        if (caution := _caution(training)) and metrics and not metrics.problem:
            style = f"bold {WARN}"
        if metrics and metrics.faults:
            return [row(*figure) for figure in _detector_figures(metrics, metrics.faults, style)]
        lines = [row(name, marked_score(scores, caution), style)]
        if height >= _ROWS_FOR_BIG_FIGURES and kind and not self.app.has_class("-ascii"):
            lines = [*self._big(score_text(scores), width, style), Text(name.center(width), MUTED)]
        lines += [row(*pair) for pair in _figures(training, scores, held, width)]
        if run:
            progress = Text.assemble((bar(run.fraction, width - 5), ACCENT), f"{run.fraction:5.0%}")
            target = run.target_error
            end = f" to error {target:g}" if target else f" of {run.total_steps:,}"
            done = f"{run.now.step:,}"
            steps = row(
                "step", (done if len(f"step {done}{end}") <= width else count(run.now.step)) + end
            )
            lines = [*lines[: height - 2], *[Text()] * (height - 2 - len(lines)), steps, progress]
        return lines

    def _big(self, figure: str, width: int, style: str) -> Iterator[Text]:
        lines = large_digits(self.app.console, figure.removesuffix("%"))
        for drawn, sign in zip(lines, "  %", strict=True):
            yield Text((drawn + sign).center(width), style)


def _metrics(training: Training) -> Metrics | None:
    """Of the weights on show. A run has none while it trains."""
    model = training.run.model if training.run else training.model
    return model.metrics if model else None


def _caution(training: Training) -> str | None:
    metrics = _metrics(training)
    return metrics.caution if metrics else None


def _state(training: Training, run: Frame) -> str:
    if run.follow_up is not None:
        return "finishing"
    if training.running:
        return "training"
    return "diverged" if run.diverged else "finished" if run.finished else "paused"


def _mistakes(scores: Scores, width: int) -> Iterator[tuple[str, str]]:
    """Always with the rows that they are of, which may be more than were held back at first."""
    both, rows = f"{scores.wrong:,} wrong, {scores.unknown or 0:,} unknown", f"of {scores.rows:,}"
    if scores.unknown and len(f"{both} {rows}") <= width:
        yield both, rows
        return
    yield "wrong", f"{scores.wrong:,} {rows}"
    if scores.unknown:
        yield "unknown", f"{scores.unknown:,} {rows}"


def _figures(
    training: Training, scores: Scores, held: bool, width: int
) -> Iterator[tuple[str, str]]:
    """The most telling first: a small screen shows only two."""
    run, metrics = training.run, _metrics(training)
    if scores.wrong is not None:
        yield from _mistakes(scores, width)
    if metrics and metrics.interval_words:
        yield "interval", metrics.interval_words
    guessing = run.baseline if run else metrics and metrics.baseline
    if isinstance(guessing, float):
        yield "always guessing", f"{guessing:.1%}"
    if scores.unknown and scores.wrong is None:
        yield "unknown", f"{scores.unknown:,} of {scores.rows:,}"
    if metrics and scores.unknown and scores.top_label_accuracy is not None:
        yield "if none were unknown", f"{scores.top_label_accuracy:.1%}"
    yield "mean error", number(scores.mean_abs_error or 0)
    if run:
        if held:
            yield "on training rows", score_text(run.now.train)
        yield "learning rate now", number(run.learning_rate, 2)
        if run.seconds:
            yield "rows a second", count(run.now.samples / run.seconds)


def _detector_figures(metrics: Metrics, faults: Faults, style: str) -> Iterator[tuple[str, ...]]:
    if (alarms := metrics.false_alarms) is not None:
        yield "false alarms", f"{alarms:.1%}", style
        rows = f"{metrics.scores.unknown:,} of {metrics.scores.rows:,}"
        yield "held-back rows" if metrics.test_rows else "training rows", rows
    if metrics.interval_words:
        yield "interval", metrics.interval_words
    yield "faults caught", f"{faults.caught:,} of {faults.rows:,}" if faults.rows else "not scored"


def earlier_runs(training: Training) -> list[Text]:
    """Each one's number and score, and what set it apart from the current run."""
    lines = []
    for run in training.earlier_runs:
        apart = ", ".join(distinctions(run, training.run)) if training.run else ""
        metrics = run.model.metrics if run.model else None
        score = marked_score(run.scores, metrics.caution if metrics else None)
        name = f"run {run.number or ''}: {score}  "
        lines.append(Text.assemble(name, safe(apart, MUTED)))
    return lines


def _origin(training: Training) -> str:
    """What a run that follows another began from."""
    run, before = training.run, next(iter(training.earlier_runs), None)
    if not (run and before) or (before.number or 0) > (run.number or 0):
        return ""
    earlier = f"run {before.number}" if before.number else "the last run"
    if found := starting_differences(run, before):
        return f"Began with {', '.join(found.values())}, unlike {earlier}."
    return f"Began with the settings that {earlier} began with."


def in_full(session: Session) -> Text:
    """The remark, and all that is said of the score: its cautions first."""
    said, metrics = _most_pressing(session), _metrics(session.training)
    remarks = metrics.remarks() if metrics else []
    figures = [line for line in metrics.lines() if line not in remarks] if metrics else []
    below = [it for name, it in figures if name in ("Chosen", "Split")]
    said = Text("\n").join(
        line for line in said.split("\n") if not any(it in line.plain for it in below)
    )
    parts = [said, *(safe(it, WARN) for _, it in remarks if it not in said.plain)]
    parts.append(
        Text("\n").join(Text.assemble((f"{name}: ", MUTED), safe(it)) for name, it in figures)
    )
    return Text("\n\n").join(filter(None, parts))


def remark(session: Session) -> Text:
    """What the user most needs to know about the run. Other news never hides a caution."""
    said, caution = _most_pressing(session), _caution(session.training)
    if caution and said.plain not in caution:
        return Text.assemble(said, (f" Its score has a caution: press {Key.INFO}.", WARN))
    return said


def _most_pressing(session: Session) -> Text:
    training, run = session.training, session.training.run
    if session.design.problem and (run or training.model):
        return safe(session.design.problem, BAD)
    if run and training.run_stale:
        further = ", or ctrl+p to train further" if training.can_train_further else ""
        found = ", ".join(starting_differences(session.design, run).values())
        restart = f"Press {Key.RESTART} to restart" + f" with {found}" * bool(found)
        return safe(f"The settings have changed. {restart}{further}.", WARN)
    metrics = _metrics(training) if run is None or run.finished else None
    if metrics and metrics.warning and not metrics.diverged:
        return safe(metrics.warning, BAD)
    if run and run.diagnosis:
        return safe(run.diagnosis, BAD if run.diverged else WARN)
    if run and run.follow_up is not None:
        return Text(
            "Finishing: scoring it on more rows, or learning from the held-back ones.", MUTED
        )
    if run and run.milestones:
        reached = (f"{error:g} at step {step:,}" for error, step in run.milestones.items())
        text = Text(f"The error fell below {', '.join(reached)}.", GOOD)
        text += safe(f" {_origin(training)}".rstrip(), MUTED)
        if margin := run.plan.training.target_margin:
            aims = f"{margin:g} and {1 - margin:g}"
            text.append(f" It aims at outputs of {aims}; the plot measures from 0 and 1.", MUTED)
        return text
    dataset = run.dataset if run else session.data.dataset
    if dataset is None:
        return Text()
    split = metrics.split_description if metrics else dataset.split.description
    text = safe(f"Held back: {split}." if dataset.test.rows else f"{split.capitalize()}.", MUTED)
    chose = f"Chose {run.choice.line(dataset.encoder.classifies)}." if run and run.choice else ""
    if story := _origin(training) or chose:
        text = safe(story, MUTED)
    if metrics and (remarks := metrics.remarks()):
        heading, said = remarks[0]
        if heading != "Model":
            return safe(said, WARN)
        text = safe(story or said, MUTED)
    if run and training.finished:
        then = f"Press {Key.DEVICE_TAB} to try it on a board, or {Key.EXPORT} to export a sketch."
        return Text("\n").join([Text(then), text])
    return text
