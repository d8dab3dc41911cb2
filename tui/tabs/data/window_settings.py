"""Asks for the settings that overrule what was chosen about motion."""

from functools import partial

from textual.app import App

from perceptui.core.data.motion.window import Window
from perceptui.core.model.config import setting
from perceptui.core.model.options import format_setting, parse_setting
from perceptui.tui.state.design import Design
from perceptui.tui.widgets.dialogs import Choose, Prompt

_MOTIONS = {
    "automatic": "auto",
    "gestures: each is answered once": "gesture",
    "continuous: it is answered again and again": "continuous",
}
_HINTS = {
    "window": "A number of samples, seconds such as 1.5s, auto, or none for one row at a time.",
    "background": "The classes that are no gesture, with commas between them; none, or auto.",
    "rate": "Samples a second, or auto. Data that has a clock is resampled to this.",
}


def ask_window(app: App, design: Design, window: Window | None) -> None:
    """Lists each setting with what it has come to, and then asks for the one that is chosen."""

    def given(name: str) -> str:
        return format_setting(setting(design.config, f"data.{name}"))

    def accept(name: str, text: str) -> None:
        values = {f"data.{name}": (value := parse_setting(f"data.{name}", text))}
        if value == "none":  # which leaves nothing for a kind of motion to say
            values["data.motion"] = None
        elif name == "motion" and value and given("window") == "none":
            values["data.window"] = None
        design.change(values)

    def ask(name: str) -> None:
        title, answer = name.capitalize(), partial(accept, name)
        if name in _HINTS:
            app.push_screen(Prompt(title, answer, given(name), _HINTS[name]))
        else:
            app.push_screen(Choose(title, _MOTIONS, answer, given(name)))

    results = {"window": "one row at a time", "motion": "", "rate": ""}
    if window:
        rate = f"{window.rate:.4g} Hz" if window.rate else "not known"
        results = {"window": f"{window.length} samples", "motion": window.motion}
        results |= {"background": ""} if window.trigger else {}
        results |= {"rate": rate}
    width = max(map(len, results)) + 1
    lines = {
        f"{name:<{width}} {': '.join(filter(None, dict.fromkeys([given(name), result])))}": name
        for name, result in results.items()
    }
    app.push_screen(Choose("Windows of motion", lines, ask))
