"""A confusion matrix, with each label's precision and recall."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text
from textual.binding import Binding

from perceptui.tui.style import BAD, GOOD, MUTED
from perceptui.tui.text import count, fit, safe
from perceptui.tui.widgets.listing import CursorList

_SHARE_WIDTH = 7
_NARROWEST_CELL = 6
_WIDEST_GAP = 2  # lines between rows
_CORNER = "actual ↓"


class ConfusionMatrix(CursorList):
    """Counts of each actual label against each answer. A large one scrolls along its diagonal."""

    HELP = (
        "Each row is a true class and each column an answer, so mistakes lie off the diagonal. "
        "Recall is the share of a class's rows that were found; precision is the share of an "
        "answer that was right."
    )
    BINDINGS = [
        Binding("left", "pan(-1)", "left", show=False),
        Binding("right", "pan(1)", "right", show=False),
    ]

    _labels: Sequence[str] = ()
    _answers: Sequence[str] = ()
    _counts = np.zeros((0, 0), np.int64)
    _empty = ""
    _pan = 0

    def show(
        self,
        labels: Sequence[str],
        counts: np.ndarray | Sequence[Sequence[int]],
        answers: Sequence[str] | None = None,
        empty: str = "",
    ) -> None:
        """`counts` is [actual, answer]. `answers` may add to `labels`, for example "unknown"."""
        self._labels, self._answers, self._empty = labels, answers or labels, empty
        self._counts = np.asarray(counts)
        self.set_length(len(labels))

    def action_pan(self, columns: int) -> None:
        self._pan += columns
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        if not self._labels:
            return self.centered(self._empty)
        counts = self._counts
        side = min(max(len("precision"), *map(len, self._labels)), width // 4)
        blank = Text("  " * self.can_focus)
        room = width - side - _SHARE_WIDTH - len(blank)
        widest = min(max(map(len, self._answers)), 12) + 2
        cell = min(max(widest, 12), room // len(self._answers))
        if cell < _NARROWEST_CELL:  # not all of them fit, so let those that do be read
            cell = max(widest - 1, _NARROWEST_CELL)
        gaps = min(max((height - 3 - self.length) // (self.length + 1), 0), _WIDEST_GAP)
        rows = self.window(self.cursor, self.length, max(height - 3, 1))
        across = max(min(room // cell, len(self._answers)), 1)
        centred = self.cursor - across // 2
        first = max(min(centred + self._pan, len(self._answers) - across), 0)
        self._pan = first - centred if self._pan else 0
        columns = range(first, first + across)
        sizes = [cell] * across
        needs = [max(len(answer) + 1, _NARROWEST_CELL - 1) for answer in self._answers]
        if max(needs) > cell and sum(needs) <= room and across == len(needs):
            sizes = [need + (room - sum(needs)) // across for need in needs]  # no name is cut

        def line(margin: Text, name: Text, cells: list[Text], last: Text) -> Text:
            pairs = zip(cells, sizes, strict=True)
            cells = [Text(" ") + fit(text, size - 1, right=True) for text, size in pairs]
            return Text.assemble(
                margin, fit(name, side), *cells, fit(last, _SHARE_WIDTH, right=True)
            )

        def share(index: int, total: int) -> Text:
            if index >= self.length or not total:
                return Text("–", MUTED)
            return Text(f"{np.floor(100 * counts[index, index] / total):.0f}%")

        unseen = len(self._answers) - across
        names = [safe(self._answers[column], "bold") for column in columns]
        lines = [
            Text(" " * (side + 3) + "answered →" + f" ({unseen} more)" * bool(unseen), MUTED),
            line(blank, Text(_CORNER, MUTED), names, Text("recall", MUTED)),
            *[Text()] * bool(gaps),
        ]
        for row in rows:
            cells = [_count(int(counts[row, column]), row == column) for column in columns]
            margin = self.pointer(row) if self.has_focus else blank
            name = safe(self._labels[row], "bold")
            lines += [line(margin, name, cells, share(row, counts[row].sum()))]
            if gaps:
                parts = [_part(counts[row], at, row == at, min(sizes) - 2) for at in columns]
                lines += [line(blank, Text(), parts, Text()), *[Text()] * (gaps - 1)]
        shares = [share(column, counts[:, column].sum()) for column in columns]
        lines.append(line(blank, Text("precision", MUTED), shares, Text()))
        indent = Text(" " * ((room - sum(sizes)) // 2))
        return [Text()] * ((height - len(lines)) // 2) + [indent + line for line in lines]


def _part(counts: np.ndarray, column: int, right: bool, width: int) -> Text:
    """A bar for one answer's share of a label's rows."""
    share = counts[column] / max(counts.sum(), 1)
    return Text("▀" * int(np.ceil(share * width)), GOOD if right else BAD)


def _count(rows: int, right: bool) -> Text:
    if not rows:
        return Text("·", MUTED)
    return Text(str(rows) if rows < 100_000 else count(rows), f"bold {GOOD}" if right else BAD)
