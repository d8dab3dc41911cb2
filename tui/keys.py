"""The keys that work now, as the footer, the help page and the palette show them."""

from typing import NamedTuple

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

_KEY_NAMES = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "delete": "del"}


class Shortcut(NamedTuple):
    keys: tuple[str, ...]
    binding: Binding
    owner: DOMNode

    @property
    def explanation(self) -> str:
        return self.binding.tooltip or self.binding.description.capitalize()


def shortcuts(screen: Screen) -> list[Shortcut]:
    """From the focused widget outwards. Keys that do the same thing share an entry."""
    found: dict[tuple[int, str], Shortcut] = {}
    for owner, binding, enabled, _ in screen.active_bindings.values():
        if not enabled or binding.system or not binding.description:
            continue
        name = binding.key_display or _key_name(screen, binding)
        identity = id(owner), binding.action
        first = found.get(identity, Shortcut((), binding, owner))
        if name not in first.keys:
            found[identity] = first._replace(keys=(*first.keys, name))
    return list(found.values())


def sideways_keys(node: DOMNode) -> str:
    """The left and right arrows, for a hint. In ASCII they are named, as < and > are keys too."""
    return "left/right" if node.app.has_class("-ascii") else "← →"


def _key_name(screen: Screen, binding: Binding) -> str:
    if binding.key in ("enter", "tab", "backspace") or "+" in binding.key:
        return binding.key
    return _KEY_NAMES.get(binding.key) or screen.app.get_key_display(binding)
