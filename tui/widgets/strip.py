"""The line that names a tab's views."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, KEY, MUTED
from perceptui.tui.text import fit
from perceptui.tui.widgets.canvas import Canvas


class ViewStrip(Canvas):
    """The views at the left. At the right, the parts that take turns in this one, or `aside`."""

    DEFAULT_CSS = "ViewStrip { height: 1; padding: 0 1; }"

    aside = _views = _parts = Text()

    def show(self, views: Sequence[str], view: str, parts: Sequence[str], part: str) -> None:
        self._views, self._parts = _choice(Key.VIEW.typed, views, view), _choice("tab", parts, part)
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Text]:
        right = self._parts or self.aside
        return [self._views + fit(right, width - self._views.cell_len, right=True)]


def _choice(key: str, names: Sequence[str], current: str) -> Text:
    lit = (Text(name, f"bold underline {ACCENT}" if name == current else MUTED) for name in names)
    return Text("  ").join([Text(key, KEY), *lit]) if len(names) > 1 else Text()
