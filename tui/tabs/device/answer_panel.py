"""What the board and the PC make of a reading."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.data.cells import label_key
from perceptui.core.data.encoder import Encoder, NumberColumn
from perceptui.core.device.answers import VALUE_LABEL, LiveReading
from perceptui.core.device.protocol import UNKNOWN, Answer
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, BAD, GOOD, MUTED, WARN, label_styles
from perceptui.tui.text import fit, gauge, number, safe
from perceptui.tui.widgets.canvas import Canvas

_NARROWEST_BAR = 6


class AnswerPanel(Canvas):
    """Both answers, and under them a bar for each label or a value for each output."""

    _reading: LiveReading | None = None
    _same_model = False
    _empty = ""

    def show(self, reading: LiveReading | None, same_model: bool, empty: str) -> None:
        self._reading, self._same_model, self._empty = reading, same_model, empty
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        reading = self._reading
        if not (reading and (reading.board or reading.pc)):
            return self.centered(self._empty)
        board, pc, encoder = reading.board, reading.pc, reading.encoder
        labels = encoder.labels if encoder else ()
        verdict = _compared(board, pc, labels) if board and pc else Text()
        room = width - verdict.cell_len - 8
        lines = [
            Text.assemble(("board  ", MUTED), fit(_said(board, labels), width - 7)),
            Text.assemble(("PC     ", MUTED), fit(_said(pc, labels), room), " ", verdict),
        ]
        if reading.truth and encoder:
            lines.append(_truth(reading.truth, board, labels * (len(encoder.targets) == 1), width))
        lines.append(Text())
        if pc and encoder and encoder.detects:
            lines += self._novelty(board if self._same_model else None, pc, width)
        elif pc and encoder:
            # The scores of another model belong to other labels.
            if not (self._same_model and board and len(board.scores) == len(pc.scores)):
                board = None
            lines += _score_table(encoder, board, pc, width, height - len(lines))
        return lines

    def _novelty(self, board: Answer | None, pc: Answer, width: int) -> list[Text]:
        """A fault detector's one score. The bar ends at twice its limit."""
        shown, half = board or pc, (width - 1) // 2
        novelty, style = shown.scores[0], WARN if shown.index == UNKNOWN else GOOD
        figures = [
            f"{name} {number(it.scores[0])}" for name, it in [("board", board), ("PC", pc)] if it
        ]
        about = "A reading over the limit is unlike the training data: a fault."
        return [
            Text.assemble("novelty", fit(Text("  ".join(figures)), width - 7, right=True)),
            Text.assemble(gauge(novelty, half, style), "│", gauge(novelty - 1, half, style)),
            Text(f"{'0':<{half}}1 the limit", MUTED),
            Text(),
            *self.wrapped(Text(about, MUTED), width),
        ]


def _truth(truth: str, answer: Answer | None, labels: Sequence[str], width: int) -> Text:
    verdict = Text()
    if answer and labels and answer.index != UNKNOWN:
        right = label_key(answer.label) == label_key(truth)
        verdict = Text("right", GOOD) if right else Text("wrong", BAD)
    room = width - verdict.cell_len - 8
    return Text.assemble(("true   ", MUTED), fit(safe(truth), room), " ", verdict)


def _is_numbers(answer: Answer, labels: Sequence[str]) -> bool:
    return answer.label == VALUE_LABEL and VALUE_LABEL not in labels


def _compared(board: Answer, pc: Answer, labels: Sequence[str]) -> Text:
    """Fixed point never gives quite the PC's numbers, so for those it says how near they are."""
    if board.label != pc.label:
        return Text("! differ", BAD)
    if not _is_numbers(pc, labels):
        return Text("= same", GOOD)
    gaps = (abs(one - other) for one, other in zip(board.scores, pc.scores, strict=False))
    return Text(f"{number(max(gaps, default=0), 2)} apart", MUTED)


def _said(answer: Answer | None, labels: Sequence[str]) -> Text:
    if answer is None:
        return Text("no answer", MUTED)
    if answer.index == UNKNOWN:
        return Text.assemble((UNKNOWN_LABEL, f"bold {WARN}"))
    if _is_numbers(answer, labels):
        return Text(", ".join(number(score, 5) for score in answer.scores[:8]), "bold")
    return safe(answer.label, "bold")


def _score_table(
    encoder: Encoder, board: Answer | None, pc: Answer, width: int, height: int
) -> list[Text]:
    shown = board or pc
    by_label = len(encoder.targets) == 1 and bool(encoder.labels)
    names = encoder.labels if by_label else encoder.output_names()
    columns = [_shares(encoder, one) if by_label else one.scores for one in (board, pc) if one]
    styles = label_styles(names)
    cell = 6 if by_label else 9
    shares = columns[0] if by_label else list(map(_share, _ranges(encoder), shown.scores))
    side = min(max(map(len, [*names, UNKNOWN_LABEL * by_label])), width // 3)
    titles = ["board", "PC"][-len(columns) :]
    if by_label and width - side - 3 - 2 * cell < _NARROWEST_BAR:  # the PC's answer stands above
        columns, titles = columns[:1], titles[:1]
    bar_width = max(width - side - 3 - cell * len(columns), 0)
    spaced = height >= 2 * len(names) + 3
    lines = [Text("".join(title.rjust(cell) for title in titles).rjust(width), MUTED)]
    # Where there is no room for every label, the likeliest are shown.
    likeliest = sorted(range(len(names)), key=lambda at: -columns[0][at] * by_label)
    for at in sorted(likeliest[: max(height - 2, 1)]):
        chosen = by_label and at == shown.index
        style = MUTED if shown.index == UNKNOWN else styles[at]
        figures = (f"{column[at]:.0%}" if by_label else number(column[at], 5) for column in columns)
        line = Text.assemble(
            ("▸ " if chosen else "  ", ACCENT),
            fit(safe(names[at], "bold" if chosen else ""), side),
            " ",
            gauge(shares[at], bar_width, style),
            *(figure.rjust(cell) for figure in figures),
        )
        lines += [line, *[Text()] * spaced]
    if shown.index == UNKNOWN:
        hint = f": {Key.CORRECT} teaches it" * by_label
        return [*lines, Text(f"▸ {UNKNOWN_LABEL}{hint}", f"bold {WARN}")]
    return [*lines, Text(f"  {UNKNOWN_LABEL}", MUTED)] if by_label else lines


def _ranges(encoder: Encoder) -> list[tuple[float, float]]:
    """For each output, what it was in the training data."""
    return [
        (target.low, target.high) if isinstance(target, NumberColumn) else (0, 1)
        for target in encoder.targets
        for _ in range(target.width)
    ]


def _share(ends: tuple[float, float], value: float) -> float:
    return (value - ends[0]) / (ends[1] - ends[0] or 1)


def _shares(encoder: Encoder, answer: Answer) -> Sequence[float]:
    """A score for each label. One output may stand for labels that are spread from 0 to 1."""
    count = len(encoder.labels)
    if len(answer.scores) == count:
        return answer.scores
    position = min(max(answer.scores[0], 0), 1) * (count - 1)
    return [max(1 - abs(position - at), 0) for at in range(count)]
