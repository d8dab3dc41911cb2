"""The selected column at full size: its histogram before and after scaling, or its labels."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from perceptui.core.data.encoder import BLANK, LabelColumn, NumberColumn
from perceptui.core.data.summary import Histogram, Summary
from perceptui.tui.style import ACCENT, GOOD, MUTED, label_styles
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.data.rows import network_texts
from perceptui.tui.tabs.data.sheet import Entry, Sheet, features_of
from perceptui.tui.text import bar, fit, number
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.histogram import bars

_GAP = Text("    ")


class HistogramView(Canvas, View):
    NAME, TITLE = "histogram", "A column's values, raw and normalized"

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(classes="panel")
        self._sheet = sheet

    def draw(self, width: int, height: int) -> Sequence[Text]:
        if not self._sheet.entries or height < 4:
            return []
        entry = self._sheet.entry
        [summary] = self._sheet.summaries([entry])
        if summary is None:
            return self.centered("Counting…")
        remarks = _knots(entry) + missing_values(entry, summary.missing)
        missing = self.wrapped(Text(remarks, MUTED), width)
        room = max(height - len(missing), 3)
        if entry.kind == "label":
            return [*_labels(entry, summary, width, room), *missing]
        half = (width - len(_GAP)) // 2
        before = _histogram("raw", summary.before, ACCENT, half, room)
        if features := features_of(entry.name, self._sheet.entries):
            listed = self._features(features, half, room)
            return [*(_GAP.join(pair) for pair in zip(before, listed, strict=True)), *missing]
        if summary.after is None:
            return [*before, *missing]
        title = "its ramps, summed" if _knots(entry) else f"{entry.method}: {entry.recipe}"
        after = _histogram(title, summary.after, GOOD, half, room)
        return [*(_GAP.join(pair) for pair in zip(before, after, strict=True)), *missing]

    def _features(self, features: Sequence[Entry], width: int, height: int) -> list[Text]:
        """A channel's features, each with a histogram of what the network gets."""
        shown = features if len(features) < height else features[: height - 2]
        side = min(max(len(entry.name) for entry in features), width // 2)
        lines, each = [Text("its features, normalized")], max((height - 1) // len(features), 1)
        for entry, summary in zip(shown, self._sheet.summaries(shown), strict=True):
            after = summary and summary.after
            drawn = bars(after.counts, width - side - 1, each) if after else [""] * each
            for name, line in zip([*[""] * (each - 1), entry.name], drawn, strict=True):
                lines.append(Text.assemble(fit(name, side), " ", (line, GOOD)))
        if len(shown) < len(features):
            lines.append(Text(f"and {len(features) - len(shown):,} more", MUTED))
        return lines + [Text()] * (height - len(lines))


def _knots(entry: Entry) -> str:
    if not (isinstance(entry.fitted, NumberColumn) and entry.fitted.knots):
        return ""
    return f"{entry.recipe}, between {', '.join(map(number, entry.fitted.knots))}. "


def missing_values(entry: Entry, rows: int) -> str:
    """What happens to a missing value, in a sentence."""
    column, found = entry.fitted, f"{rows:,} missing." if rows else "None missing."
    if entry.is_feature:
        return f"In each window: {entry.about}."
    if entry.role == "input" and column is None:
        return f"{found} A missing value repeats the one before it."
    if entry.role != "input" or column is None:
        return found
    if isinstance(column, NumberColumn):
        flag = ", and another input flags it" if column.flag_missing else ""
        codes = [f"{code:.10g}" for code in column.flagged_codes]
        apart = f" So does {' or '.join(codes)}, which lights an input of its own." * bool(codes)
        return f"{found} A missing value becomes {number(column.fill)}{flag}.{apart}"
    return (
        f"{found} A missing value is {'one more' if BLANK in column.labels else 'an unseen'} label."
    )


def _histogram(title: str, histogram: Histogram, style: str, width: int, height: int) -> list[Text]:
    low, high = number(histogram.low), number(histogram.high)
    lines = [
        Text(title),
        *(Text(line, style) for line in bars(histogram.counts, width, height - 2)),
        Text(low + high.rjust(width - len(low)), MUTED),
    ]
    return [fit(line, width) for line in lines]


def _labels(entry: Entry, summary: Summary, width: int, height: int) -> list[Text]:
    """A bar for each label, and what the network gets for it."""
    labels, counts = summary.labels, summary.before.counts
    shown = labels if len(labels) < height else labels[: height - 2]
    values = [""] * len(shown)
    if isinstance(column := entry.fitted, LabelColumn):
        places = [column.labels.index(label) if label in column.labels else -1 for label in shown]
        values = network_texts(column, np.array(places, np.float32))
    name = min(max(map(len, ["label", *shown])), width // 4)
    after = max(map(len, [entry.method, *values]))
    room = max(width - name - after - 13, 1)
    colours = label_styles(labels) if entry.role == "target" else [ACCENT] * len(labels)
    lines = [fit("label", name) + Text(f"  {'rows':>7}  {'':{room}}  {entry.method}")]
    lines[0].stylize(MUTED)
    each = (height - 1) // max(len(labels), 1)  # lines for a bar and the gap below it
    thick = max(each * 3 // 4, 1)
    for label, rows, colour, value in zip(shown, counts, colours, values, strict=False):
        length = Text(bar(rows / counts.max(), room), colour)
        lines += [Text.assemble(fit(label, name), f"  {rows:7,}  ", length, (f"  {value}", GOOD))]
        lines += [Text(" " * (name + 11)) + length] * (thick - 1) + [Text()] * (each - thick)
    if len(shown) < len(labels):
        lines.append(Text(f"and {len(labels) - len(shown):,} more", MUTED))
    return lines + [Text()] * (height - len(lines))
