"""A column's settings, and what each does to the config."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

from textual.app import App
from textual.binding import Binding
from textual.widget import Widget

from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.data.names import find_column
from perceptui.core.data.one_class import NO_TARGET, has_no_target
from perceptui.core.data.settings import USUAL_RAMPS, Encoding, Scaling
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import COLUMNS, Config, setting
from perceptui.core.wording import listing
from perceptui.tui.keys import Key
from perceptui.tui.state.design import Design
from perceptui.tui.tabs.data.sheet import Entry, Sheet
from perceptui.tui.widgets.dialogs import Dialog
from perceptui.tui.widgets.fields import choice_field
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.listing import Listing

Settings = dict[str, Any]  # dotted keys, as `Design.change` takes them

_KINDS = {"number": "number", "label": "label"}
_ROLES = {"input": "input", "unused": "ignore", "target": "target", "one of the targets": "another"}
_ORDER_HELP = "The order decides which output is which label, or the labels' places from 0 to 1."
_MISSING_NUMBER = {
    "the median, flagged if training rows lack it": None,
    "the median, and a second input that flags it": "flag",
    "the mean": "mean",
    "the median": "median",
    "zero": "zero",
    "leave the row out": "drop-row",
}
_MISSING_LABEL = {"one more label": None, "leave the row out": "drop-row"}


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
    unused = (setting(config, key(entry, "role")) or entry.role) == "ignore"
    return with_role(config, entries, entry, "input" if unused else "ignore")


def with_role(config: Config, entries: Sequence[Entry], entry: Entry, role: str) -> Settings:
    kept = targets(config, entries)
    if kept == [entry.name] or (kept == [NO_TARGET] and entry.role == "target"):
        raise PerceptuiError(
            f"{entry.name} is the target. First press {Key.TARGET} on another column."
        )
    # Naming the target keeps our guess at it from moving to another column.
    return {
        "data.targets": tuple(name for name in kept if name != entry.name) or None,
        key(entry, "role"): role,
    }


def column_fields(app: App, design: Design, sheet: Sheet) -> list[Field]:
    """The settings of the column under the cursor."""
    config, entry, entries, fitted = design.config, sheet.entry, sheet.entries, sheet.entry.fitted

    def change(name: str, value: object) -> None:
        design.change({key(entry, name): value})

    def choice(label: str, name: str, about: str, among: Mapping[str, Any], auto: object) -> Field:
        now = setting(config, key(entry, name)) or auto
        return choice_field(label, about, among, now, partial(change, name))

    others = [name for name in targets(config, entries) if name not in (entry.name, NO_TARGET)]

    def set_role(role: str) -> None:
        if role in ("input", "ignore"):
            design.change(with_role(config, entries, entry, role))
        else:
            design.change(as_target(entry, others if role == "another" else ()))

    role = "another" if entry.role == "target" and others else entry.role
    fields = [
        choice_field("role", "A target is what the network predicts.", _ROLES, role, set_role),
        choice("type", "kind", "Read it as numbers, or as labels.", _KINDS, entry.kind),
    ]
    if isinstance(fitted, NumberColumn):
        about = "How its values are brought to the size that a network needs."
        fields.append(choice("normalized by", "scaling", about, _named(Scaling), fitted.scaling))
        if entry.role == "input" and len(sheet.table_of(entry).columns[entry.name].distinct) > 2:
            about = "Ramps are inputs that rise from 0 to 1 in turn, as its value grows."
            own = setting(config, key(entry, "ramps"))
            count = own if own is not None else config.data.ramps or fitted.ramps
            counts = sorted({0, 4, USUAL_RAMPS, 16, count})
            among = {f"{it} ramps" if it > 1 else "one input": it for it in counts}
            fields.append(choice("encoding", "ramps", about, among, count))
    elif isinstance(fitted, LabelColumn):
        about = "One-hot has a number for each label. Spread has one for all, in steps from 0 to 1."
        fields.append(choice("encoding", "encoding", about, _named(Encoding), entry.method))
    if entry.role == "input" and not sheet.windows:
        policies = _MISSING_NUMBER if entry.kind == "number" else _MISSING_LABEL
        fields.append(choice("missing value", "missing", "What it becomes.", policies, None))
    if isinstance(fitted, NumberColumn):
        fields.append(
            Field(
                "missing codes",
                codes_text(fitted),
                "Numbers that mean missing, such as -200, 65535. With none, all are real; with "
                "auto, we look for them.",
                lambda text: design.change(missing_codes(entry, text)),
            )
        )
    elif isinstance(fitted, LabelColumn):

        def reorder() -> None:
            app.push_screen(LabelOrder(fitted, partial(change, "labels")))

        fields.append(Field("label order", listing(fitted.labels), _ORDER_HELP, opens=reorder))
    return fields


def _named(choices: object) -> dict[str, str]:
    return {name: name for name in get_args(choices)}


def missing_codes(entry: Entry, text: str) -> Settings:
    words = text.lower().replace(",", " ").split()
    try:
        codes = None if words == ["auto"] else [] if words == ["none"] else list(map(float, words))
    except ValueError:
        raise PerceptuiError("Type numbers such as -200, 65535, or none, or auto.") from None
    # Accepting the codes that we found must not take away their inputs.
    found = entry.fitted.flagged_codes if isinstance(entry.fitted, NumberColumn) else ()
    return {key(entry, "missing_codes"): None if found and codes == list(found) else codes}


def codes_text(column: NumberColumn) -> str:
    return ", ".join(f"{code:.10g}" for code in column.missing_codes) or "none"


class LabelOrder(Dialog):
    HELP = _ORDER_HELP
    DEFAULT_CSS = "LabelOrder Listing { max-height: 65vh; }"
    BINDINGS = [
        Binding("left", "shift(-1)", "move up"),
        Binding("right", "shift(1)", "move down"),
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
