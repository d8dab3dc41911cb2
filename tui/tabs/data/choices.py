"""What each key of the Data tab does to the config."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, get_args

from textual.binding import Binding
from textual.widget import Widget

from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.data.names import find_column
from perceptui.core.data.one_class import NO_TARGET, has_no_target
from perceptui.core.data.settings import Encoding, Scaling, SplitChoice
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import COLUMNS, Config, setting
from perceptui.core.model.options import format_setting, parse_setting
from perceptui.tui.tabs.data.sheet import Entry
from perceptui.tui.widgets.dialogs import Dialog
from perceptui.tui.widgets.listing import Listing

Settings = dict[str, Any]  # dotted keys, as `Design.change` takes them

MISSING_NUMBER = {
    "automatic: the median, flagged if any training row is missing": None,
    "the median, and a second input that flags it": "flag",
    "the mean": "mean",
    "the median": "median",
    "zero": "zero",
    "leave the row out": "drop-row",
}
MISSING_LABEL = {"one more label": None, "leave the row out": "drop-row"}


def key(entry: Entry, field: str) -> str:
    return f"{COLUMNS}{entry.name}.{field}"


def targets(config: Config, entries: Sequence[Entry]) -> list[str]:
    """By name. The config comes first, since the data may not have caught up with it yet."""
    names = [entry.name for entry in entries]
    if has_no_target(names, config.data):
        return [NO_TARGET]
    try:
        chosen = [find_column(target, names) for target in config.data.targets]
    except PerceptuiError:
        return []
    return chosen or [entry.name for entry in entries if entry.role == "target"]


def as_target(entry: Entry, others: Iterable[str] = ()) -> Settings:
    return {"data.targets": (*others, entry.name), key(entry, "role"): None}


def dropped_or_used(config: Config, entries: Sequence[Entry], entry: Entry) -> Settings:
    kept = targets(config, entries)
    if kept == [entry.name] or (kept == [NO_TARGET] and entry.role == "target"):
        raise PerceptuiError(f"{entry.name} is the target. First press g on another column.")
    unused = (setting(config, key(entry, "role")) or entry.role) == "ignore"
    # Naming the target keeps our guess at it from moving to another column.
    return {
        "data.targets": tuple(name for name in kept if name != entry.name) or None,
        key(entry, "role"): "input" if unused else "ignore",
    }


def other_kind(config: Config, entry: Entry) -> Settings:
    kind = setting(config, key(entry, "kind")) or entry.kind
    return {key(entry, "kind"): "label" if kind == "number" else "number"}


def next_method(config: Config, entry: Entry) -> Settings:
    """The next scaling of a number, or the other encoding of labels."""
    field, methods = ("scaling", Scaling) if entry.kind == "number" else ("encoding", Encoding)
    names = get_args(methods)
    now = setting(config, key(entry, field)) or entry.method
    return {key(entry, field): names[(names.index(now) + 1) % len(names)]}


def missing_codes(entry: Entry, text: str) -> Settings:
    words = text.lower().replace(",", " ").split()
    try:
        codes = None if words == ["auto"] else [] if words == ["none"] else list(map(float, words))
    except ValueError:
        raise PerceptuiError("Type numbers such as -200, 65535, or none, or auto.") from None
    # Accepting the codes that we found must not take away their inputs.
    found = entry.fitted.flagged_codes if isinstance(entry.fitted, NumberColumn) else ()
    return {key(entry, "missing_codes"): None if found and codes == list(found) else codes}


def held_back(text: str) -> Settings:
    """From a percentage, a kind of split, or both."""
    words = text.lower().split()
    kinds = [word for word in words if word in get_args(SplitChoice)]
    percent = " ".join(word for word in words if word not in kinds).rstrip(",")
    return {
        "data.holdback": parse_setting("data.holdback", percent),
        "data.split": kinds[-1] if kinds else None,
    }


def held_back_text(config: Config) -> str:
    words = (format_setting(config.data.holdback), config.data.split)
    return " ".join(word for word in words if word != "auto") or "auto"


def codes_text(column: NumberColumn) -> str:
    return ", ".join(f"{code:.10g}" for code in column.missing_codes) or "none"


class LabelOrder(Dialog):
    HELP = "The order decides which output is which label, and each label's value when spread."
    DEFAULT_CSS = "LabelOrder Listing { max-height: 65vh; }"
    BINDINGS = [
        Binding("minus,left", "shift(-1)", "move up"),
        Binding("plus,equals_sign,right", "shift(1)", "move down"),
        Binding("enter", "accept", "ok", priority=True),
    ]

    def __init__(self, column: LabelColumn, accept: Callable[[tuple[str, ...]], object]) -> None:
        super().__init__(f"The order of the labels of {column.name}")
        self._labels, self._accept = list(column.labels), accept
        self._listing = Listing()
        self._listing.styles.height = len(self._labels)
        self.action_shift(0)

    def compose_body(self) -> Iterable[Widget]:
        yield self._listing

    def action_shift(self, direction: int) -> None:
        label = self._labels.pop(self._listing.cursor)
        self._listing.cursor = min(max(self._listing.cursor + direction, 0), len(self._labels))
        self._labels.insert(self._listing.cursor, label)
        rows = [[str(at), label or "(blank)"] for at, label in enumerate(self._labels, 1)]
        self._listing.show((), rows, right=[0])

    def action_accept(self) -> None:
        self.finish(lambda: self._accept(tuple(self._labels)))
