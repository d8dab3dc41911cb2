"""How two configs differ, for the session's stale marks and for the lists of runs."""

from typing import Protocol

from perceptui.core.model.config import HARDWARE, Config, differences, setting, with_settings
from perceptui.core.model.options import OPTIONS, format_setting
from perceptui.tui.text import number

LIVE_SETTINGS = tuple(
    f"training.{name}" for name in ("learning_rate", "batch_size", "momentum", "weight_decay")
)
_NO_BEARING_ON_WEIGHTS = (*HARDWARE, "changes")


class Configured(Protocol):
    """A run, live or saved."""

    @property
    def config(self) -> Config: ...
    @property
    def resolved(self) -> Config: ...


def edits(before: Config, after: Config) -> list[str]:
    """The keys of the settings that would lead to other weights."""
    if before is after:
        return []
    return [key for key in differences(before, after) if key not in _NO_BEARING_ON_WEIGHTS]


def after_changes(config: Config) -> Config:
    """The settings that a run has come to, after its mid-run changes."""
    latest = {
        key: value
        for change in config.changes
        for key in LIVE_SETTINGS
        if (value := getattr(change, key.removeprefix("training."))) is not None
    }
    return with_settings(config, latest)


def distinctions(run: Configured, other: Configured) -> list[str]:
    """What `run` has that `other` has not, such as "batch size 64"."""
    if run.config.data.sources != other.config.data.sources:
        return ["other data"]
    found = []
    for key in edits(run.config, other.config):
        if key in OPTIONS:
            value = setting(run.resolved, key)
            shown = number(value) if isinstance(value, float) else format_setting(value)
            found.append(f"{OPTIONS[key].label} {shown}")
        else:
            found.append(key.partition(".")[2].removeprefix("columns.").replace(".", " "))
    return found + ["mid-run changes"] * (run.config.changes != other.config.changes)
