"""Large figures as plain lines. Textual's public `Digits` is a widget, and gives no lines."""

from rich.console import Console
from textual.renderables.digits import Digits


def large_digits(console: Console, figure: str) -> list[str]:
    """Three lines that spell `figure`."""
    options = console.options.update(width=Digits.get_width(figure))
    lines = console.render_lines(Digits(figure), options)
    return ["".join(segment.text for segment in line) for line in lines]
