"""Text that may have too little room."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.tui.keys import Key
from perceptui.tui.style import KEY
from perceptui.tui.text import fit
from perceptui.tui.widgets.canvas import Lines

_REST = Text.assemble(" ", (Key.INFO.typed, KEY), " shows all")


class Abridged(Lines):
    """Where its lines do not fit they run on, and if it is still cut it names the key for the rest.

    Its owner binds that key, and shows the `whole`.
    """

    @property
    def whole(self) -> Text:
        return Text("\n").join(self._lines)

    @property
    def is_cut(self) -> bool:
        return len(self._fitted(*self.size)) > self.size.height > 0

    def _fitted(self, width: int, height: int) -> list[Text]:
        lines = self._wrap(width)
        if len(lines) > height:
            lines = self.wrapped(Text(" ").join(self.whole.split("\n")), width)
        return lines

    def draw(self, width: int, height: int) -> Sequence[Text]:
        lines = self._fitted(width, height)
        if len(lines) > height:
            rest = Text("").join(lines[height - 1 : height + 1])
            lines[height - 1 :] = [Text.assemble(fit(rest, width - _REST.cell_len), _REST)]
        return lines
