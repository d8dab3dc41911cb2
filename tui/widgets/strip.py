"""The line that names a tab's views."""

from collections.abc import Iterable

from rich.text import Text

from perceptui.tui.keys import Key
from perceptui.tui.style import ACCENT, KEY, MUTED


def view_strip(names: Iterable[str], current: str, roomy: bool = True) -> Text:
    """Unless `roomy`, it leaves out the key and sets the names closer."""
    views = (Text(name, f"bold underline {ACCENT}" if name == current else MUTED) for name in names)
    return Text("  ").join([Text(Key.VIEW.typed, KEY), *views]) if roomy else Text(" ").join(views)
