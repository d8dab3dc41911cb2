"""The line of keys under a tab or a dialog."""

from collections.abc import Sequence

from rich.text import Text

from perceptui.tui.bindings import Shortcut, shortcuts
from perceptui.tui.keys import Key
from perceptui.tui.style import KEY
from perceptui.tui.widgets.canvas import Canvas

_GAP = Text("  ")
_ALWAYS_SHOWN = ("quit", "help", "palette", "close")
_PAIRS = {Key.MORE.typed: f"{Key.MORE}/{Key.LESS}", "→": "← →", "right": "left/right"}


class KeyBar(Canvas):
    """As many of the keys that work now as fit, and always the way out and the way to the rest."""

    DEFAULT_CSS = "KeyBar { height: 1; background: $panel; padding: 0 1; }"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def draw(self, width: int, height: int) -> Sequence[Text]:
        shown = [shortcut for shortcut in shortcuts(self.screen) if shortcut.binding.show]
        leading = getattr(self.screen.focused, "leading_key", Key.TRAIN)
        shown.sort(key=lambda shortcut: shortcut.keys[0] != leading.typed)
        last = [s for s in shown if s.binding.action in _ALWAYS_SHOWN]
        end = _GAP.join(map(_entry, last))
        line = Text()
        for shortcut in shown:
            entry = _entry(shortcut) + _GAP
            if shortcut not in last and line.cell_len + entry.cell_len + end.cell_len <= width:
                line += entry
        line.pad_right(width - line.cell_len - end.cell_len)
        return [line + end]


def _entry(shortcut: Shortcut) -> Text:
    """Its owner's `key_labels` name the actions whose meaning depends on what is marked."""
    binding, labels = shortcut.binding, getattr(shortcut.owner, "key_labels", {})
    key = _PAIRS.get(shortcut.keys[0], shortcut.keys[0])
    return Text.assemble((key, KEY), " ", labels.get(binding.action, binding.description))
