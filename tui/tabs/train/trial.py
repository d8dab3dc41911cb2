"""Type raw inputs, and see what the network answers."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from perceptui.core.data.encoder import Column, Encoder, LabelColumn, is_one_hot
from perceptui.core.device.answers import pc_answer
from perceptui.core.device.protocol import UNKNOWN
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.model import Model
from perceptui.core.net.network import Network
from perceptui.tui.bindings import bind
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, GOOD, MUTED, WARN
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.empty import why_no_run
from perceptui.tui.tabs.train.measured import cell_text
from perceptui.tui.tabs.train.novelty import NoveltyView
from perceptui.tui.text import fit, gauge, number, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.form import ArrowForm, Field
from perceptui.tui.widgets.weights import WeightDiagram

_NUDGES_ACROSS_THE_RANGE = 40
_MOST_LABELS = 12
_LEAST_ROOM = 14  # lines of the tab, beyond the form's, for a picture to be worth showing


class TrialView(View):
    NAME, TITLE = "try", "Try your own inputs"
    HELP = (
        "Inputs are raw, in the data's own units, just as the board will get them. "
        f"{Key.MORE} and {Key.LESS} change the run's marked setting, as in every view of this tab."
    )
    ONLY_FOR = "inputs that can be typed, which a window's features cannot"
    WIDE = takes_focus = True
    DEFAULT_CSS = """
    TrialView Lines { margin-left: 2; }
    """
    BINDINGS = [bind(Key.NEXT, "next_row", "next row", "Fill in another row of the data")]

    def __init__(self) -> None:
        super().__init__()
        self._form, self._answer = ArrowForm(), Lines()
        self._diagram, self._novelty = WeightDiagram(), NoveltyView()
        self._diagram.can_focus, self._diagram.empty = False, ""
        self._encoder: Encoder | None = None
        self._sample = np.empty((0, 0), np.float32)
        self._raw = np.empty(0, np.float32)
        self._row = 0

    def compose(self) -> ComposeResult:
        self._upper = Horizontal(self._form, self._answer)
        yield from (self._upper, self._diagram, self._novelty)

    def applies(self) -> bool:
        return self.row_word == "row"

    def update(self) -> None:
        trained, model = self.latest_network, self.session.training.model
        if trained:
            network, encoder, sample = trained[0], trained[1].encoder, trained[1].train.raw
        elif model:
            network, encoder, sample = model.network, model.encoder, model.example_rows
        else:
            self._encoder = None
            self._show_below(0)
            self._form.show(())
            self._answer.show((), why_no_run(self.session))
            return
        if encoder is not self._encoder:
            self._encoder, self._sample, self._row = encoder, sample, 0
            self._raw = sample[0].copy()
        self._form.show([self._field(n, column) for n, column in enumerate(encoder.inputs)])
        self._answer.show(lines := list(self._answer_lines(encoder, network)))
        self._show_below(max(len(encoder.inputs), len(lines)) + 2)

    def _show_below(self, lines: int) -> None:
        """Where the form leaves room: the network on these inputs, or a detector's rows."""
        trained, room = self.latest_network, self.tab.size.height - _LEAST_ROOM
        lines = min(lines, room // 2) if self.large else lines
        shown = trained is not None and lines <= room
        self._upper.styles.max_height = lines if shown else None
        self._diagram.display = shown and not self.detects
        self._novelty.display = shown and self.detects
        if trained and self._diagram.display:
            self._diagram.typed = self._raw
            self._diagram.show(*trained)
        elif shown:
            self._novelty.update()

    def action_next_row(self) -> None:
        if self._encoder:
            self._row += 1
            # Neighbouring rows are often alike; the golden ratio visits all parts of the data.
            rows = len(self._sample)
            row = self._row % rows if rows < 20 else int(self._row * 0.618034 % 1 * rows)
            self._raw = self._sample[row].copy()
            self.update()

    def _field(self, position: int, column: Column) -> Field:
        value = cell_text(column, self._raw[position])
        put = partial(self._put, position)
        if isinstance(column, LabelColumn):
            names = [label or "blank" for label in column.labels]
            return Field(column.name, value, "", lambda name: put(names.index(name)), None, names)
        return Field(
            column.name,
            value,
            "Type a number, or ? for missing.",
            lambda text: put(_typed_number(text)),
            partial(self._nudge, position, column.fill),
        )

    def _nudge(self, position: int, fill: float, direction: int) -> None:
        seen = self._sample[:, position]
        seen = seen[np.isfinite(seen)]
        span = float(np.ptp(seen)) if len(seen) else 0
        step = 10 ** round(math.log10((span or 1) / _NUDGES_ACROSS_THE_RANGE))
        value = float(np.nan_to_num(self._raw[position], nan=fill))
        self._put(position, (round(value / step) + direction) * step)

    def _put(self, position: int, value: float) -> None:
        self._raw[position] = value
        self.update()

    def _answer_lines(self, encoder: Encoder, network: Network) -> Iterator[Text]:
        raw = self._raw[None]
        model = self.session.training.model
        if encoder.detects:
            fitted = model and model.encoder == encoder
            yield from (
                _novelty_lines(model, raw)
                if model and fitted
                else [Text(why_no_run(self.session), WARN)]
            )
            return
        scores = encoder.scores(network.forward(encoder.encode(raw)))
        start = 0
        for column, answer in zip(encoder.targets, encoder.answers(scores)[0], strict=True):
            answer_text = safe(cell_text(column, answer), f"bold {GOOD}")
            yield Text.assemble(safe(f"{column.name}  ", MUTED), answer_text)
            if isinstance(column, LabelColumn):
                names = column.labels if is_one_hot(column) else ["score"]
                names = (
                    column.labels[1:] if len(column.labels) == 2 and column.width == 1 else names
                )
                yield from _score_bars(names, scores[0, start : start + column.width])
            start += column.width
            yield Text()
        if not (model or self.session.trained):
            yield Text(f"It has learned nothing yet. {why_no_run(self.session)}", WARN)
        elif model and model.encoder is encoder and not model.familiarity.accepts(encoder, raw)[0]:
            yield Text("Unlike the training rows: a board would answer “unknown”.", WARN)


def _novelty_lines(model: Model, raw: np.ndarray) -> Iterator[Text]:
    answer = pc_answer(model, raw[0])
    yield safe(answer.label, f"bold {WARN if answer.index == UNKNOWN else GOOD}")
    yield Text.assemble(
        ("novelty  ", MUTED), f"{answer.scores[0]:.2f}", (", unknown above 1", MUTED)
    )


def _score_bars(names: Sequence[str], scores: np.ndarray) -> Iterator[Text]:
    width = min(max(map(len, names)), 12)
    for index in sorted(np.argsort(-scores)[:_MOST_LABELS]):
        drawn = gauge(scores[index], 12, ACCENT)
        yield Text.assemble(
            fit(names[index], width), " ", drawn, " ", number(round(scores[index], 3))
        )


def _typed_number(text: str) -> float:
    if text.lower() in ("?", "blank", "na", "nan"):
        return math.nan
    try:
        value = float(text)
    except ValueError:
        value = math.inf
    if not abs(value) < 1e38:
        raise PerceptuiError("Type a number, such as 12.5, or ? for a missing value.")
    return value
