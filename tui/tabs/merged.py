"""Several views that belong together, shown as one."""

import time
from collections.abc import Sequence

from textual.app import ComposeResult

from perceptui.tui.tabs.base import View, panel

_SECONDS_BETWEEN_SLOW_PARTS = 1.5  # so that the main parts get most of a slow link


class MergedView(View):
    """A large screen shows all its parts, two abreast. A small one shows one at a time.

    `companions` are there only to be looked at, where there is room. While a run is moving, only
    the `lively` parts and the one with the focus get every frame.
    """

    DEFAULT_CSS = "MergedView { layout: grid; grid-size: 2; }"

    def __init__(self, *parts: View, companions: Sequence[View] = ()) -> None:
        super().__init__()
        self._all = parts
        self._own = [part for part in parts if part not in companions]
        self._slow_parts_due = 0.0

    def compose(self) -> ComposeResult:
        for part in self._all:
            part.display = False
            yield panel(part, part.TITLE, companion=part not in self._own)

    @property
    def parts(self) -> list[View]:
        return self._own

    def applies(self) -> bool:
        return any(part.applies() for part in self.parts)

    def in_sight(self) -> list[View]:
        return [part for part in self._all if part.applies()] if self.large else [self.part]

    def lively(self) -> list[View]:
        return [self.part]

    def update(self) -> None:
        shown, now = self.in_sight(), time.monotonic()
        due = now >= self._slow_parts_due or not self.session.training.running
        if due:
            self._slow_parts_due = now + _SECONDS_BETWEEN_SLOW_PARTS
        for part, (columns, rows) in zip(shown, self.spans(shown), strict=False):
            part.styles.column_span, part.styles.row_span = columns, rows
        for part in self._all:
            appears, part.display = not part.display, part in shown
            if part.display and (due or appears or part.has_focus or part in self.lively()):
                part.update()

    def spans(self, shown: list[View]) -> list[tuple[int, int]]:
        """The columns and rows of the grid that each part takes."""
        return [(1 + len(shown) % 2, 1), *[(1, 1)] * (len(shown) - 1)]
