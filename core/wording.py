"""Counts and lists, as a message says them."""

from collections.abc import Sequence


def listing(items: Sequence[object], most: int = 12) -> str:
    """ "a, b and c", cut short for a message."""
    shown = [text if len(text := str(item)) <= 40 else f"{text[:37]}..." for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
