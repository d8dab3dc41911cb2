"""The list of takes, each with its class, its length, a small plot and its verdict."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.take_list import HEADER, Take, in_natural_order, list_takes
from perceptui.core.net.surface import spread_rows
from perceptui.core.training.review import Verdict
from perceptui.tui.keys import Key
from perceptui.tui.style import BAD, GOOD, MUTED, WARN, label_styles
from perceptui.tui.text import fit, safe
from perceptui.tui.widgets.histogram import trace
from perceptui.tui.widgets.listing import CursorList

_MOST_CHANNELS = 12
_SCALED_ROWS = 5000
_LONGEST_NAME, _LONGEST_LABEL, _SCORE = 36, 12, 5
_LEAST_PLOT, _LEAST_CHANNEL, _MOST_CHANNEL = 11, 3, 20
_WELL, _POORLY = 0.9, 0.5


class Channel:
    """One input of all the takes, and the scale on which every take's plot shows it."""

    def __init__(self, name: str, values: np.ndarray, style: str) -> None:
        self.name, self.values, self.style = name, values, style
        sample = values[spread_rows(len(values), _SCALED_ROWS)]
        known = sample[np.isfinite(sample)]
        ends = np.quantile(known, (0.005, 0.995)) if len(known) else np.array([0, 1])
        self.low, self.high = map(float, ends)

    def of(self, take: Take) -> np.ndarray:
        return self.values[take.first_row : take.first_row + take.rows]


class TakeList(CursorList):
    HELP = (
        "Each take is judged by a network that has not seen it; one marked ! looks like another "
        "class. The small plots show each input in turn, on one scale for all takes. Relabelling "
        f"and leaving out are kept in the config, and {Key.UNDO} takes back any change."
    )

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.takes: list[Take] = []
        self.channels: list[Channel] = []
        self.judging = False
        # Kept while new ones are on their way, for the takes that have not changed.
        self._verdicts: dict[object, Verdict | None] = {}
        self._styles: dict[str | None, str] = {}
        self._widths = [0] * len(HEADER)

    @property
    def take(self) -> Take:
        return self.takes[self.cursor]

    def show(self, dataset: Dataset) -> None:
        """The pointer stays on its take, if that is still there."""
        before = self.take if self.takes else None
        self.takes = in_natural_order(list_takes(dataset))
        encoder, columns = dataset.sample_encoder, dataset.takes.relabelled.columns
        names = [it.name for it in encoder.inputs if isinstance(it, NumberColumn)][:_MOST_CHANNELS]
        styles = label_styles([{"R": "red", "G": "green", "B": "blue"}.get(n, n) for n in names])
        self.channels = [
            Channel(name, columns[name].numbers, style)
            for name, style in zip(names, styles, strict=True)
        ]
        self._styles = dict(zip(encoder.labels, label_styles(encoder.labels), strict=True))
        cells = zip(*(take.cells() for take in self.takes), strict=True)
        self._widths = [max(map(len, column)) for column in cells]
        if before and (same := self._find(before)):
            self.cursor = self.takes.index(same)
        self.set_length(len(self.takes))

    def _find(self, earlier: Take) -> Take | None:
        """A take as it is now. It may have another number, in the list and in its file."""
        file, identity = earlier.origin.file, earlier.origin.id
        same = [it for it in self.takes if it.origin.id == identity and it.origin.file == file]
        return min(same, key=lambda it: it.origin.take != earlier.origin.take, default=None)

    def verdict(self, take: Take) -> Verdict | None:
        return self._verdicts.get(_key(take))

    def is_marked(self, take: Take) -> bool:
        """One that is left out needs no more attention."""
        return take.use != "left out" and bool((it := self.verdict(take)) and it.suspect)

    def set_verdicts(self, takes: Sequence[Take], verdicts: Sequence[Verdict | None]) -> None:
        self._verdicts = dict(zip(map(_key, takes), verdicts, strict=True))

    def draw(self, width: int, height: int) -> Sequence[Text]:
        shown = self.window(self.cursor, self.length, height - 1)
        name, label, rows, time = (
            max(own, len(word)) if own else 0
            for own, word in zip(self._widths, HEADER, strict=True)
        )
        label = min(label, _LONGEST_LABEL)
        remark = min(len("looks like ") + label, width // 4)
        # Spare room goes to the name, and then to the plot.
        room = width - 4 - sum(it + 1 for it in (label, rows, time, _SCORE, remark) if it)
        name = max(min(name, _LONGEST_NAME, room - 1 - _LEAST_PLOT), 8)
        plot = room - 1 - name
        channels = self.channels[: (plot + 1) // (_LEAST_CHANNEL + 1)]
        each = min((plot + 1) // max(len(channels), 1) - 1, _MOST_CHANNEL)

        def line(margin: Text, cells: list[Text], plots: list[Text], end: list[Text]) -> Text:
            parts = [fit(cells[0], name), fit(cells[1], label), fit(cells[2], rows, right=True)]
            parts += [fit(cells[3], time, right=True)] * bool(time)
            parts += [fit(it, each) for it in plots]
            parts += [fit(end[0], _SCORE, right=True), end[1]]
            return fit(margin + Text(" ").join(parts), width)

        header = [Text(word, MUTED) for word in HEADER]
        score = Text("right" if self._styles else "error", MUTED)
        names = [safe(channel.name, channel.style) for channel in channels]
        lines = [line(Text("    "), header, names, [score, Text()])]
        for at in shown:
            take = self.takes[at]
            unused = MUTED if take.use == "left out" else ""
            texts = take.cells()
            cells = [
                safe(_shortened(texts[0], name), unused),
                *(safe(t, unused) for t in texts[1:]),
            ]
            cells[1].stylize(unused or self._styles.get(take.label, ""))
            if at == self.cursor:
                cells[0].stylize("bold")
            plots = [
                Text(trace(it.of(take), it.low, it.high, each), unused or it.style)
                for it in channels
            ]
            mark = Text("! ", f"bold {BAD}") if self.is_marked(take) else Text("  ")
            lines.append(line(self.pointer(at) + mark, cells, plots, self._judgement(take)))
        return lines

    def _judgement(self, take: Take) -> list[Text]:
        if (verdict := self.verdict(take)) is None:
            return [Text("…" * self.judging, MUTED), safe(take.remark, MUTED)]
        marked, right = self.is_marked(take), verdict.right
        style = (
            "" if right is None else GOOD if right >= _WELL else WARN if right >= _POORLY else BAD
        )
        remark = verdict.remark(take) if marked else take.remark or verdict.remark(take)
        faded = self.judging or take.use == "left out"
        return [
            Text(verdict.score, MUTED if faded else style),
            safe(remark, BAD if marked else MUTED),
        ]


def _key(take: Take) -> object:
    return take.origin.id, take.label, take.use


def _shortened(name: str, width: int) -> str:
    """In the middle, since takes differ at the ends of their names."""
    head = (width - 1) // 2
    return name if len(name) <= width else f"{name[:head]}…{name[head + 1 - width :]}"
