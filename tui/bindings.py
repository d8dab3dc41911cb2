"""Makes bindings from the table of keys, and lists those that work now."""

import re
from typing import NamedTuple

from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen

from perceptui.tui.keys import Key

_NO_KEY = "by_name_"  # starts the key of an action that has none, which no terminal can send
_UNSHIFTED = {Key.MORE: "equals_sign", Key.FASTER: "full_stop", Key.SLOWER: "comma"}
_KEY_NAMES = {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn", "delete": "del"}


def bind(
    key: Key, action: str, label: str = "", about: str = "", *, show: bool = True, also: str = ""
) -> Binding:
    """The only way to bind a character. `also` names other keys, such as arrows.

    The footer's `label` must start with one of the key's words, so that it keeps its meaning.
    """
    label = label or key.words[0]
    if label.split()[0] not in key.words:
        raise ValueError(f"{key} cannot mean '{label}'. It means: {key.meaning}.")
    keys = ",".join(filter(None, [key.typed, _UNSHIFTED.get(key), also]))
    return Binding(keys, action, label, show, key_display=key.typed, tooltip=about or key.meaning)


def by_name(action: str, about: str) -> Binding:
    """An action with no key of its own, which ctrl+p finds."""
    key = _NO_KEY + re.sub(r"\W", "_", action)
    return Binding(key, action, about, show=False, tooltip=about)


def sideways_keys(node: DOMNode) -> str:
    """The left and right arrows, for a hint. In ASCII they are named, as < and > are keys too."""
    return "left/right" if node.app.has_class("-ascii") else "← →"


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
        name = key_name(screen.app, binding)
        identity = id(owner), binding.action
        first = found.get(identity, Shortcut((), binding, owner))
        if name not in first.keys:
            found[identity] = first._replace(keys=(*first.keys, name))
    return list(found.values())


def declared(kind: type[DOMNode]) -> list[Binding]:
    """The bindings of a class and of our own bases, whether or not they work now."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("perceptui.")]
    lists = (vars(base).get("BINDINGS", ()) for base in ours)
    return [binding for each in lists for binding in each if isinstance(binding, Binding)]


def key_name(app: App, binding: Binding) -> str:
    """Empty for an action that has no key."""
    if binding.key.startswith(_NO_KEY):
        return ""
    if binding.key_display or binding.key in ("enter", "tab", "backspace") or "+" in binding.key:
        return binding.key_display or binding.key
    return _KEY_NAMES.get(binding.key) or app.get_key_display(binding)
