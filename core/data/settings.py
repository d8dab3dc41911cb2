"""What the user has chosen about the data. `None` leaves a choice to us."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from perceptui.core.wording import as_typed

MAX_RAMPS, USUAL_RAMPS = 64, 8
MAX_THRESHOLDS = (MAX_RAMPS - 1) // 2  # each has a ramp of its own, and one on either side

Role = Literal["input", "target", "ignore"]
Kind = Literal["number", "label"]
Scaling = Literal["z-score", "min-max", "robust", "log", "none"]
Encoding = Literal["one-hot", "spread"]
MissingPolicy = Literal["flag", "mean", "median", "zero", "drop-row"]
Motion = Literal["gesture", "continuous"]
# Samples, or seconds as "1.5s" or "500ms".
WindowLength = int | Annotated[str, Meta(pattern=r"^(auto|none|\d*\.?\d+ ?m?s|\d+)$")]
Ramps = Annotated[int, Meta(ge=0, le=MAX_RAMPS)]  # for each number; 0 and 1 leave it one input
SplitChoice = Literal["auto", "rows", "tail", "files"]


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A section of a config file."""


class ColumnSettings(Settings, frozen=True):
    """A `[data.columns.NAME]` section: the choices for one column."""

    role: Role | None = None  # what the column is for
    kind: Kind | None = None  # how its cells are read
    scaling: Scaling | None = None  # how its numbers are normalized
    range: tuple[float, float] | None = None  # what min-max maps to 0 and 1
    encoding: Encoding | None = None  # how its labels become inputs
    ramps: Ramps | None = None  # how many ramps its number becomes
    labels: tuple[str, ...] | None = None  # the order of its labels
    missing: MissingPolicy | None = None  # what stands in for a missing number
    missing_codes: tuple[float, ...] | None = None  # numbers that mean no reading; [] for none


class TakeEdit(Settings, frozen=True):
    """A `[[data.edits]]` entry: another label for one take, or that it is left out."""

    take: str  # its name, such as "red_2.csv" or "punch.csv, take 3"
    id: str | None = None  # of its readings; without one, the name alone has to find it
    label: str | int | float | None = None
    column: str | None = None  # that gets the label: by default `label`, or else the target
    use: bool = True


class DataSettings(Settings, frozen=True):
    """The `[data]` section: which files to read, what to predict, and how to split and scale."""

    sources: tuple[str, ...] = ()  # the files and folders to read
    header: bool | None = None  # whether they, and the test file, start with a line of names
    takes: bool = True  # whether a text file may hold several, between blank or marker lines
    targets: tuple[str, ...] = ()  # the columns to predict, by name or by position from 1
    test: str | None = None  # a file of held-back rows, in place of a split
    corrections: tuple[str, ...] = ()  # files whose rows are trained on and never held back
    holdback: Annotated[float, Meta(ge=0, le=90)] | None = None  # percent
    split: SplitChoice = "auto"
    window: WindowLength | None = None
    motion: Motion | None = None
    background: tuple[str, ...] | None = None  # the classes that are no gesture
    rate: Annotated[float, Meta(ge=1e-6, le=1e7)] | None = None  # of the samples, in Hz
    scaling: Scaling = "z-score"
    encoding: Encoding = "one-hot"
    ramps: Ramps | None = None
    thresholds: Annotated[int, Meta(ge=0, le=MAX_THRESHOLDS)] | None = None  # over all numbers
    top_columns: Annotated[int, Meta(ge=0)] | None = None  # number inputs to keep; 0 for all
    flag_codes: bool = True  # whether each code that we find gets an input; else all are missing
    columns: dict[str, ColumnSettings] = {}
    edits: tuple[TakeEdit, ...] = ()  # takes that are relabelled or left out


class InputSettings(NamedTuple):
    """The data's settings that a search may choose. None leaves one as it is."""

    ramps: int | None = None
    top_columns: int | None = None
    thresholds: int | None = None

    def given(self) -> dict[str, int]:
        return {name: it for name, it in self._asdict().items() if it is not None}


def column_option(name: str, setting: str, value: str) -> str:
    """The option that gives a column this setting, for a message."""
    return as_typed("--set", f"data.columns.{name}.{setting}={value}")
