"""Text for the screen: outside text made harmless, and numbers made short."""

import math
import re
from collections.abc import Sequence

from rich.text import Text

from perceptui.core.wording import printable as printable
from perceptui.tui.style import MUTED

_EIGHTHS = " ▏▎▍▌▋▊▉"
_GAP = Text("  ")


def safe(text: str, style: str = "") -> Text:
    """Text from a file, a board or the user, shown as it is and never read as markup."""
    return Text(printable(text), style)


def paragraphs(text: str, style: str = "") -> Text:
    """Like `safe`, but line breaks stay."""
    return Text("\n".join(map(printable, text.splitlines())), style)


def fit(text: Text | str, width: int, *, right: bool = False) -> Text:
    """Exactly `width` cells: cut with an ellipsis, or padded."""
    if width < 1:
        return Text()
    line = Text.assemble(safe(text) if isinstance(text, str) else text)
    line.truncate(width, overflow="ellipsis")
    (line.pad_left if right else line.pad_right)(width - line.cell_len)
    return line


def spread(left: Text, right: Text, width: int) -> Text:
    """One at each end of a line, never touching: the left one gives way."""
    return Text.assemble(fit(left, width - right.cell_len - 1), " ", right)


def flowed(items: Sequence[Text], width: int, most: int) -> list[Text]:
    """`items` on up to `most` lines, none split. The last line counts those that had no room."""
    lines: list[list[Text]] = [[]]
    for at, item in enumerate(items):
        left = len(items) - at
        if lines[-1] and _GAP.join([*lines[-1], item]).cell_len > width:
            if len(lines) == most:
                while lines[-1][1:] and _GAP.join(lines[-1]).cell_len + len(f"  +{left}") > width:
                    lines[-1].pop()
                    left += 1
                lines[-1].append(Text(f"+{left}", MUTED))
                break
            lines.append([])
        lines[-1].append(item)
    return [fit(_GAP.join(line), width) for line in lines]


def number(value: float, digits: int = 3) -> str:
    """A measurement, to about `digits` significant figures."""
    if 10**digits <= abs(value) < 1e7:
        return f"{value:.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")


def count(value: float) -> str:
    """A large amount in a few cells: 950, 12.5k, 1.9M."""
    if not math.isfinite(value) or not 1000 <= abs(value) < 1e15:
        return number(value)
    thousands = min(int(math.log10(abs(value)) // 3), 4)
    return number(value / 1000**thousands) + " kMGT"[thousands]


def shape(widths: Sequence[int]) -> str:
    """A network's layers, as in 3-6-4."""
    return "-".join(map(str, widths if len(widths) <= 6 else (*widths[:2], "…", widths[-1])))


def bar(fraction: float, width: int) -> str:
    """`width` cells, filled from the left."""
    eighths = round(min(fraction, 1) * width * 8) if fraction > 0 else 0
    full, rest = divmod(eighths, 8)
    return ("█" * full + _EIGHTHS[rest]).ljust(width)[:width]


def gauge(share: float, width: int, style: str) -> Text:
    """A bar, with dots for the rest of its width."""
    filled = bar(share, width).rstrip()
    return Text.assemble((filled, style), ("·" * (width - len(filled)), MUTED))
