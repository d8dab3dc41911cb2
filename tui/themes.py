"""The dark and light themes, and one that keeps the terminal's own colours."""

from dataclasses import replace

from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import BUILTIN_THEMES, Theme

from perceptui.tui.terminal.palette import in_16_colours
from perceptui.tui.user_settings import save_user_setting, user_settings


def _theme(name: str, dark: bool, shades: str) -> tuple[Theme, TerminalTheme]:
    paper, panel, line, muted, ink, red, green, yellow, blue, magenta, cyan, teal, pink = (
        shades.split()
    )
    theme = Theme(
        name,
        primary=cyan,
        secondary=blue,
        accent=cyan,
        warning=yellow,
        error=red,
        success=green,
        foreground=ink,
        background=paper,
        surface=paper,
        panel=panel,
        dark=dark,
        variables={
            "border": cyan,
            "border-blurred": line,
            "text-muted": muted,
            "block-cursor-foreground": paper,
            "block-cursor-background": cyan,
            "scrollbar": line,
            "scrollbar-background": paper,
        },
    )

    def rgb(*colours: str) -> list[tuple[int, int, int]]:
        return [Color.parse(colour).rgb for colour in colours]

    normal = rgb(panel, red, green, yellow, blue, magenta, cyan, ink)
    bright = rgb(muted, red, green, yellow, blue, pink, teal, ink)
    return theme, TerminalTheme(rgb(paper)[0], rgb(ink)[0], normal, bright)


# Each colour stays apart from the others when it is reduced to the nearest of 256.
DARK, DARK_ANSI = _theme(
    "dark",
    True,
    "#16181d #23272f #4a505c #8a92a3 #dde1e8 "
    "#f27983 #8fd17f #f2bd63 #7c9df5 #c594f0 #5cc8ee #52d6b4 #f59ad0",
)
LIGHT, LIGHT_ANSI = _theme(
    "light",
    False,
    "#fcfbf8 #f1f1f0 #bcbab5 #626672 #23262e "
    "#c62f2c #2b7d28 #a85c00 #3554c7 #8a2cc2 #006b94 #00806b #d0348a",
)

# With no colours to rely on, the cursor has to be reverse video.
TERMINAL = replace(
    BUILTIN_THEMES["ansi-dark"],
    name="terminal",
    primary="ansi_cyan",
    accent="ansi_cyan",
    variables=BUILTIN_THEMES["ansi-dark"].variables
    | {
        "border": "ansi_cyan",
        "border-blurred": "ansi_bright_black",
        "block-cursor-foreground": "ansi_default",
        "block-cursor-background": "ansi_default",
        "block-cursor-text-style": "reverse",
        "input-cursor-foreground": "ansi_default",
        "input-cursor-background": "ansi_default",
        "input-cursor-text-style": "reverse",
    },
)

THEMES = (DARK, LIGHT, TERMINAL)
_NAMES = [theme.name for theme in THEMES]


def set_up(app: App) -> None:
    """Start in the theme that the user chose last, or else in one that suits the terminal."""
    few_colours = app.console.color_system not in ("256", "truecolor")
    app.ansi_theme_dark, app.ansi_theme_light = (
        in_16_colours(shades) if few_colours else shades for shades in (DARK_ANSI, LIGHT_ANSI)
    )
    for theme in THEMES:
        app.register_theme(theme)
    chosen = user_settings().get("theme")
    if chosen in _NAMES and not app.no_color:
        app.theme = str(chosen)
    else:
        app.theme = (TERMINAL if few_colours or app.no_color else DARK).name


def switch(app: App) -> None:
    """Go on to the next theme, and remember it."""
    if not app.no_color:
        app.theme = _NAMES[(_NAMES.index(app.theme) + 1) % len(_NAMES)]
        save_user_setting("theme", app.theme)
