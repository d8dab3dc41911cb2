"""How two configs differ, for the session's stale marks and for the lists of runs."""

from typing import Any, NamedTuple, Protocol

from perceptui.core.model.config import HARDWARE, Config, differences, setting, with_settings
from perceptui.core.model.options import OPTIONS, format_setting
from perceptui.tui.text import count, number

LIVE_SETTINGS = tuple(
    f"training.{name}" for name in ("learning_rate", "batch_size", "momentum", "weight_decay")
)
TOGETHER = 0.03  # of a run: several presses of a key in that time are one change
_NO_BEARING_ON_WEIGHTS = (*HARDWARE, "changes")


class Configured(Protocol):
    """A run, live or saved, or the settings for the next."""

    @property
    def config(self) -> Config: ...
    @property
    def resolved(self) -> Config | None: ...


def _used(run: Configured) -> Config:
    return run.resolved or run.config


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


class Turn(NamedTuple):
    """One setting's change in mid-run. `before` is None where the run was trained further."""

    step: int
    key: str
    before: float | None
    after: float

    def __str__(self) -> str:
        if self.before is None:
            return f"{count(self.after)} more steps"
        name = OPTIONS[self.key].label.removeprefix("learning ").removeprefix("weight ")
        return f"{name} {_shown(self.before)} to {_shown(self.after)}"


def turns(run: Configured, together: float = 0) -> list[Turn]:
    """A run's changes in order. Those of a setting within `together` steps count as one."""
    values = {key: setting(_used(run), key) for key in LIVE_SETTINGS}
    found: list[Turn] = []
    for change in sorted(run.config.changes, key=lambda change: change.step):
        if change.more_steps:
            found.append(Turn(change.step, "more_steps", None, change.more_steps))
        for key in LIVE_SETTINGS:
            if (value := getattr(change, key.removeprefix("training."))) is None:
                continue
            last = found[-1] if found else None
            if last and last.key == key and change.step - last.step <= together:
                found[-1] = last._replace(after=value)
            else:
                found.append(Turn(change.step, key, values[key], value))
            values[key] = value
    return [turn for turn in found if turn.before != turn.after]


def starting_differences(run: Configured, other: Configured) -> dict[str, str]:
    """By key, what `run` starts with and `other` does not, such as "batch size 64".

    Values are compared as they were used, so those that we chose count too, after the user's own.
    """
    found = {}
    for key in edits(_used(run), _used(other)):
        value, name = setting(_used(run), key), _label(key)
        ours = setting(run.config, key) is None
        if value is None and ours and setting(other.config, key) is None:
            continue  # not chosen yet
        simple = key in OPTIONS or isinstance(value, str)
        mark = " (auto)" * (ours and value is not None)
        found[key] = f"{name} {_shown(value)}{mark}" if simple else name
    edited = edits(run.config, other.config)
    return dict(sorted(found.items(), key=lambda item: item[0] not in edited))


def distinctions(run: Configured, other: Configured) -> list[str]:
    """What `run` has that `other` has not: at its start, and in mid-run."""
    if run.config.data.sources != other.config.data.sources:
        return ["other data"]
    found, own, others = starting_differences(run, other), turns(run), turns(other)
    if own == others:
        return list(found.values())
    for turn in others:
        if turn.before is not None:
            found[turn.key] = f"{_label(turn.key)} {_shown(setting(_used(run), turn.key))}"
            found[turn.key] += " throughout"
        elif not any(it.before is None for it in own):
            found[turn.key] = "not trained further"
    changed = {turn.key for turn in own}
    return [*told(run), *(text for key, text in found.items() if key not in changed)]


def told(run: Configured) -> list[str]:
    """A run's changes, such as "rate 0.01 to 0.05 at step 300"."""
    steps = setting(_used(run), "training.iterations") or 0
    return [f"{turn} at step {turn.step:,}" for turn in turns(run, steps * TOGETHER)]


def _label(key: str) -> str:
    if key in OPTIONS:
        return OPTIONS[key].label
    return key.partition(".")[2].removeprefix("columns.").replace(".", " ")


def _shown(value: Any) -> str:
    return number(value) if isinstance(value, float) else format_setting(value)
