"""Counts, lists, shares, tables and commands, as a message says them."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    """Text that cannot move the cursor or command a terminal, but for the characters in `keep`."""
    stand_ins = dict.fromkeys("\t\r\n", " ") | {character: character for character in keep}
    return _UNPRINTABLE.sub(lambda match: stand_ins.get(match[0], "?"), text)


def listing(items: Sequence[object], most: int = 12, last: str = "and") -> str:
    """ "a, b and c", cut short for a message."""
    shown = [text if len(text := str(item)) <= 40 else f"{text[:37]}..." for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    return f"{min(share, 0.9999) if share < 1 else share:.2%}"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells as lines, in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_typed(*words: str | Path) -> str:
    """A command, or a part of one, that can be pasted into a shell whatever its words hold."""
    texts = [
        f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word)
        for word in words
    ]
    if os.name == "nt":
        from subprocess import list2cmdline

        return list2cmdline(texts)
    return shlex.join(texts)


def from_here(path: Path) -> Path:
    """Shorter to read, where it lies in the current folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
