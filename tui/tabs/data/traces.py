"""The takes of each class, drawn over one another, with the window that the model sees."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text
from textual.binding import Binding

from perceptui.core.wording import counted
from perceptui.tui.bindings import sideways_keys
from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, KEY, MUTED, WARN, label_styles
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.data.sheet import Sheet
from perceptui.tui.tabs.data.windows import AFTER, BEFORE, Overlay, Windows
from perceptui.tui.text import fit, number, safe
from perceptui.tui.widgets.canvas import Canvas
from perceptui.tui.widgets.dots import Dots, Range

_NARROWEST_CLASS = 13
_LONGEST_NAME = 10
_TALLEST_LANE = 12
_GAP = Text(" ")


class TracesView(Canvas, View, can_focus=True):
    NAME, TITLE, ONLY_FOR = "traces", "The motion of each class", "gestures or other motion"
    HELP = (
        "A column for each class and a row for each channel, with some takes drawn over one "
        "another. The coloured part is the window, which for a gesture starts at the trigger. "
        "Classes that look alike here will be hard to tell apart."
    )
    BINDINGS = [
        Binding("left,up", "scroll_classes(-1)", "previous class", show=False),
        Binding("right,down", "scroll_classes(1)", "next class", show=False),
    ]

    def __init__(self, sheet: Sheet) -> None:
        super().__init__(classes="panel")
        self._sheet = sheet
        self._first = 0  # the leftmost class in view

    def applies(self) -> bool:
        dataset = self.session.data.dataset
        return dataset is not None and dataset.window is not None

    def action_scroll_classes(self, step: int) -> None:
        self._first += step
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        windows = self._sheet.windows
        if windows is None or height < 3:
            return []
        overlays = windows.overlays
        names = [channel.name for channel in windows.window.channels][: height - 2]
        lane = min((height - 2) // len(names), _TALLEST_LANE)
        ranges = [_range(overlays, channel) for channel in range(len(names))]
        margins = [_margin(name, ends, lane) for name, ends in zip(names, ranges, strict=True)]
        side = min(max(text.cell_len for margin in margins for text in margin), _LONGEST_NAME)
        count = min(max((width - side) // (_NARROWEST_CLASS + 1), 1), len(overlays))
        self._first = min(max(self._first, 0), len(overlays) - count)
        shown, cells = slice(self._first, self._first + count), (width - side) // count - 1
        styles = label_styles([overlay.label for overlay in overlays])
        titles = _headings(windows, styles, cells)[shown]
        columns = [
            [title, *self._column(overlay, ranges, cells, lane, style)]
            for title, overlay, style in zip(titles, overlays[shown], styles[shown], strict=True)
        ]
        left = [Text(), *(text for margin in margins for text in margin), Text()]
        self._title(windows, len(overlays) - count)
        return [
            _GAP.join([fit(margin, side, right=True), *parts])
            for margin, *parts in zip(left, *columns, strict=True)
        ]

    def _column(
        self, overlay: Overlay, ranges: Sequence[Range], width: int, lane: int, style: str
    ) -> list[Text]:
        whole = BEFORE + 1 + AFTER
        first, end = round(width * BEFORE / whole), round(width * (BEFORE + 1) / whole)
        lines = []
        for channel, ends in enumerate(ranges):
            dots = Dots(width, lane)
            for trace in overlay.traces[:, :, channel]:
                dots.trace(trace, (0, 1), ends, style)
            lines += dots.lines(self.app.has_class("-ascii"), (first, end, MUTED))
        bracket = "window".center(end - first - 2, "─") if end - first > 8 else ""
        bracket = bracket or "─" * (end - first - 2)
        return [*lines, fit(Text(f"{'':{first}}└{bracket}┘", MUTED), width)]

    def _title(self, windows: Windows, hidden: int) -> None:
        self.border_title = windows.window.describe().capitalize().replace(" hz", " Hz")
        keys = Text.assemble((Key.CONFIGURE.typed, KEY), " changes the window")
        if hidden:
            keys = Text.assemble((sideways_keys(self), KEY), f" {hidden:,} more  ", keys)
        self.border_subtitle = keys


def _headings(windows: Windows, styles: Sequence[str], width: int) -> list[Text]:
    """Every class has its count or none has, so that a count is never read as a neighbour's."""
    noun = "take" if windows.window.trigger else "window"
    counts = [Text(f" {counted(it.windows, noun)}", MUTED) for it in windows.overlays]
    names = [safe(it.label, f"bold {s}") for it, s in zip(windows.overlays, styles, strict=True)]
    roomy = all(a.cell_len + b.cell_len < width for a, b in zip(names, counts, strict=True))
    headings = []
    for overlay, name, about in zip(windows.overlays, names, counts, strict=True):
        if overlay.missed:
            about = Text(f" {overlay.missed} of {overlay.windows} missed", WARN)
        elif not roomy:
            about = Text()
        headings.append(fit(Text.assemble(name, about), width))
    return headings


def _range(overlays: Sequence[Overlay], channel: int) -> Range:
    """One scale for all classes, which a few spikes do not stretch."""
    values = np.concatenate([overlay.traces[:, :, channel].ravel() for overlay in overlays])
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, (0.001, 0.999)) if len(known) else (0, 0)
    return (float(low), float(high)) if low < high else (float(low) - 1, float(low) + 1)


def _margin(name: str, ends: Range, lane: int) -> list[Text]:
    """The channel's name, and where there is room, the ends of its scale."""
    lines = [Text()] * lane
    if lane > 2:
        lines[-1], lines[0] = (Text(number(end, 2), MUTED) for end in ends)
    lines[(lane - 1) // 2] = safe(name, ACCENT)
    return lines
