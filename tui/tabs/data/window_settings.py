"""The settings that overrule what was chosen about motion."""

from functools import partial

from perceptui.core.data.motion.window import Window
from perceptui.core.model.config import setting
from perceptui.core.model.options import format_setting, parse_setting
from perceptui.tui.state.design import Design
from perceptui.tui.widgets.form import Field

_HELP = {
    "window": "A number of readings, seconds such as 1.5s, auto, or none for one row at a time.",
    "motion": "A gesture is answered once. Continuous motion is answered again and again.",
    "background": "The classes that are no gesture, with commas between them; none, or auto.",
    "rate": "Readings a second, or auto. Data that has a clock is resampled to this.",
}


def window_fields(design: Design, window: Window | None) -> list[Field]:
    """Each shows what it has come to."""

    def given(name: str) -> str:
        return format_setting(setting(design.config, f"data.{name}"))

    def enter(name: str, text: str) -> None:
        values = {f"data.{name}": (value := parse_setting(f"data.{name}", text))}
        if value == "none":  # which leaves nothing for a kind of motion to say
            values["data.motion"] = None
        elif name == "motion" and value and given("window") == "none":
            values["data.window"] = None
        design.change(values)

    results = {"window": "one row at a time", "motion": "", "rate": ""}
    if window:
        results = {"window": f"{window.length} readings", "motion": window.motion}
        results |= {"background": ""} if window.trigger else {}
        results |= {"rate": f"{window.rate:.4g} Hz" if window.rate else "not known"}
    return [
        Field(
            "sample rate" if name == "rate" else name,
            result or given(name),
            _HELP[name],
            partial(enter, name),
            choices=("auto", "gesture", "continuous") if name == "motion" else (),
            auto=bool(result) and given(name) == "auto",
            section="Motion",
        )
        for name, result in results.items()
    ]
