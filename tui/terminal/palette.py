"""Colours that survive a terminal with 256 of them, or 16.

Reduced to the nearest of 256, most faint tints turn grey and the rest change their hue. Reduced to
16, so do the themes' own colours. Here each gets a stand-in that keeps it apart from the others.
"""

from rich._palettes import STANDARD_PALETTE
from rich.color import Color, blend_rgb
from rich.terminal_theme import TerminalTheme
from textual.app import App

# Numbers in xterm's palette, from faint to strong: on dark paper, and on light.
_RAMPS = {
    "cyan": ((24, 31, 38, 81), (153, 117, 74, 31)),
    "yellow": ((94, 136, 178, 221), (223, 215, 172, 130)),
    "magenta": ((54, 91, 134, 177), (219, 177, 134, 91)),
    "green": ((22, 28, 71, 114), (157, 114, 71, 28)),
    "blue": ((18, 26, 69, 111), (147, 105, 63, 26)),
    "red": ((52, 124, 167, 210), (217, 210, 203, 160)),
    "bright_cyan": ((23, 29, 36, 79), (159, 80, 37, 29)),
    "bright_magenta": ((89, 125, 169, 212), (225, 212, 169, 162)),
    "bright_black": ((238, 240, 243, 246), (252, 249, 246, 243)),
}
_NEARLY_PAPER = 236, 255
_STEPS = (0.12, 0.38, 0.6, 0.85)  # the strengths at which each colour of a ramp takes over


def tint(app: App, colour: str, strength: float) -> Color:
    """A colour of `style.py`, thinned: at a `strength` of 0 it is the paper, and at 1 itself."""
    if app.console.color_system == "256" and colour in _RAMPS:
        light = not app.current_theme.dark
        ramp = _NEARLY_PAPER[light], *_RAMPS[colour][light]
        number = ramp[sum(strength >= step for step in _STEPS)]
        return Color.from_triplet(Color.from_ansi(number).get_truecolor())
    theme = app.ansi_theme
    full = Color.parse(colour).get_truecolor(theme)
    return Color.from_triplet(blend_rgb(theme.background_color, full, strength))


def in_16_colours(theme: TerminalTheme) -> TerminalTheme:
    """`theme` with the shades that reduce to the terminal's own red, green and so on."""
    own = [STANDARD_PALETTE[number] for number in range(16)]
    if sum(theme.background_color) < sum(theme.foreground_color):
        own[4] = own[12]  # plain blue is lost on black
    return TerminalTheme(theme.background_color, theme.foreground_color, [*own[:8]], [*own[8:]])
