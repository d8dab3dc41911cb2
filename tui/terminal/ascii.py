"""ASCII mode: one filter on everything that the workbench draws."""

import codecs
import locale
import os
import sys
import unicodedata
from functools import cache

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_LOOKALIKES = {
    "-": "─━╌╍┄┅┈┉╴╶╸╺–—−▔",
    "=": "═▄▅",
    "|": "│┃║╎╏┆┇┊┋╵╷╹╻▏▎▕",
    "#": "█▉▊▋▌▐▀▆▇▓■▮◼",
    "_": "▁▂",
    ".": "·░▃▍∙",
    ":": "▒",
    "~": "…≈",
    "*": "•●◆★◉",
    "o": "○◦◯◇□°",
    ">": "▸▶►→›❯≥",
    "<": "◂◀◄←‹≤",
    "^": "▲▴↑",
    "v": "▼▾↓✓✔",
    "x": "×✗✘",
    "/": "╱",
    "\\": "╲",
}
_STAND_INS = {fancy: plain for plain, group in _LOOKALIKES.items() for fancy in group}


def terminal_needs_ascii() -> bool:
    if sys.platform == "win32":
        return False
    if os.environ.get("TERM", "").startswith(("vt", "linux", "dumb")):
        return True
    return _started_in_c_locale() or codecs.lookup(locale.getencoding()).name != "utf-8"


def _started_in_c_locale() -> bool:
    """Python turns a C locale into C.UTF-8, unasked, so the locale itself no longer shows it."""
    if "PYTHONUTF8" in os.environ:
        return False
    if sys.version_info < (3, 15):  # from then on, UTF-8 mode is on in every locale
        return bool(sys.flags.utf8_mode)
    import ctypes

    setting = ctypes.pythonapi.PyConfig_Get
    setting.restype = ctypes.py_object
    return bool(setting(b"coerce_c_locale"))


@cache
def _stand_in(character: str) -> str:
    """ASCII that fills the same cells, so that columns stay aligned."""
    if character.isascii():
        return character
    if character in _STAND_INS:
        return _STAND_INS[character]
    name = unicodedata.name(character, "")
    if name.startswith("BOX"):
        return "+"
    if name.startswith("BRAILLE"):
        return " " if name.endswith("BLANK") else "."
    from anyascii import anyascii

    width = cell_len(character)
    return (anyascii(character).strip(":") or "?").ljust(width)[:width]


def to_ascii(text: str) -> str:
    if text.isascii():
        return text
    width = cell_len(text)  # a joined emoji is narrower than its parts
    return "".join(map(_stand_in, text)).ljust(width)[:width]


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style) for text, style, _ in segments]
