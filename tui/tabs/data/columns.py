"""The list of columns, each with its role, type, range and histograms."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.core.data.summary import Histogram, Summary
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, GOOD, MUTED, WARN
from perceptui.tui.tabs.data.sheet import Entry, Sheet
from perceptui.tui.text import count, fit, number, safe
from perceptui.tui.widgets.histogram import bars
from perceptui.tui.widgets.listing import CursorList

_ROLES = {
    "input": ("input", ""),
    "channel": ("sensor", ""),
    "target": ("target", f"bold {WARN}"),
    "ignore": ("unused", MUTED),
}
_LONGEST_NAME = 24
_RANGE_WIDTH = 14
_WITHOUT_NAME = 67  # the least width of everything else
_TYPE, _TYPE_WIDTH = 2, 6


class ColumnList(CursorList):
    HELP = (
        "Each column of the file, with a histogram of its raw values and one of what the network "
        f"gets. The keys act on the column at the pointer, and {Key.UNDO} undoes a change."
    )

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(classes="panel")
        self._sheet = sheet

    def draw(self, width: int, height: int) -> Sequence[Text]:
        shown = self.window(self.cursor, self.length, height - 1)
        entries = self._sheet.entries[shown.start : shown.stop]
        longest = max((len(entry.name) for entry in self._sheet.entries), default=0)
        # The type gives way to long names, since the range tells it too.
        typed = min(longest, _LONGEST_NAME) <= width - _WITHOUT_NAME
        room = width - _WITHOUT_NAME + (0 if typed else _TYPE_WIDTH + 1)
        name = min(max(longest, 6), _LONGEST_NAME, max(room, 8))
        # Spare room goes to wider gaps, then the normalized range, then finer histograms.
        spare = room - name
        gap = Text("  " if spare >= 7 else " ")
        after, spark = (14 if spare >= 23 else 0), (12 if spare >= 31 else 8)
        widths = name, 6, _TYPE_WIDTH, _RANGE_WIDTH, 7, spark, 7, max(spark, 10), after

        def line(margin: Text, cells: Sequence[Text]) -> Text:
            fitted = [fit(cell, room) for cell, room in zip(cells[:-1], widths, strict=False)]
            kept = [it for at, it in enumerate([*fitted, cells[-1]]) if typed or at != _TYPE]
            return fit(margin + gap.join(kept), width)

        header = (
            "column",
            "role",
            "type",
            "range",
            "missing",
            "raw",
            "method",
            "normalized",
            "range",
        )
        lines = [line(Text("  "), [Text(word, MUTED) for word in header][: 8 + bool(after)])]
        for at, entry, summary in zip(shown, entries, self._sheet.summaries(entries), strict=True):
            cells = _cells(entry, summary, spark)[: 8 + bool(after)]
            if at == self.cursor:
                cells[0].stylize("bold")
            lines.append(line(self.pointer(at), cells))
        return lines


def _cells(entry: Entry, summary: Summary | None, spark: int) -> list[Text]:
    unused = MUTED if entry.role == "ignore" else ""
    role = "channel" if entry.role == "input" and not entry.fitted else entry.role
    cells = [
        safe(entry.name, unused),
        Text(*_ROLES.get(role or "", ())),
        Text(entry.kind, unused),
    ]
    if summary is None:
        return [*cells, Text("…", MUTED)]
    numbers = entry.kind == "number" and summary.before.counts.any()
    extent = ", ".join([span(summary.before), *map(number, summary.special)])
    cells += [
        Text(extent if numbers else summary.extent, unused),
        Text(count(summary.missing).rjust(7), unused or (WARN if summary.missing else MUTED)),
        Text(bars(summary.before.counts, spark)[0], unused or ACCENT),
    ]
    if summary.after is None:
        return [*cells, safe(entry.reason, MUTED)]
    return [
        *cells,
        Text(entry.method),
        Text(bars(summary.after.counts, spark)[0], GOOD),
        Text(span(summary.after)),
    ]


def span(histogram: Histogram) -> str:
    low, high = histogram.low, histogram.high
    text = number(low) if low == high else f"{number(low)} to {number(high)}"
    return text if len(text) <= _RANGE_WIDTH else f"{number(low, 2)} to {number(high, 2)}"
