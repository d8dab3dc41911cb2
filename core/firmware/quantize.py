"""A model as a board will run it, and how far that is from the model as trained."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from perceptui.core.boards import DEFAULT_PRECISION, Precision
from perceptui.core.data.encoder import Encoder, LabelColumn, NumberColumn, is_one_hot
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.blob import MAX_CODES, MAX_COUNT, pack
from perceptui.core.firmware.shape import Shape
from perceptui.core.firmware.translate import translate
from perceptui.core.firmware.twin.fixed import FIXED_POINT
from perceptui.core.firmware.twin.runtime import BlobModel, Outcome
from perceptui.core.model.familiarity import as_float32
from perceptui.core.model.model import Model
from perceptui.core.model.profile import Measured, Profile
from perceptui.core.net.backprop import ACTIVATIONS
from perceptui.core.wording import counted

MAX_CHANGED = 0.001  # the share of answers that the default precision may change
NUMBER_TOLERANCE = 0.001  # a number has changed once it moves by this share of its usual range
_QUARTILES_TO_RANGE = 6  # rows with no outliers span fewer interquartile ranges than this


class Report(NamedTuple):
    """The board's answers against the trained model's."""

    precision: Precision
    rows: int
    max_error: float  # of any output, in its own units
    label_agreement: float | None  # of the first target, where it has labels
    changed: float  # the share of rows with any answer changed
    blurred: tuple[str, ...]  # targets whose values have more digits than a float32
    widened: float | None = None  # where float was taken for int16: the share that int16 changed
    generated: bool = False  # the rows were

    def distance(self) -> str:
        text = f"largest error {self.max_error:.2g}"
        if self.label_agreement is not None:
            agreed = math.floor(round(self.label_agreement * 10_000, 6)) / 100  # 100 means all
            text += f", {agreed:.2f}% of labels agree"
        return text

    def text(self) -> str:
        rows = counted(self.rows, "generated row" if self.generated else "row")
        text = f"{self.precision} against the trained model, on {rows}: {self.distance()}."
        if self.widened is not None:
            text += f" Took float because int16 changed {self.widened:.2%} of answers."
        if self.blurred:
            text += (
                f" A board's numbers have 7 digits, too few for {', '.join(self.blurred)}:"
                " subtract a constant from it, and train again."
            )
        return text


class BoardModel(BlobModel):
    """A trained model, converted for a board at one precision. `quantize` makes one.

    It runs as the `BlobModel` of its bytes does, and also keeps what the bytes leave out: the
    columns' names, the `config`, the `shape`, and a `report` on how far its answers are from the
    trained model's, on the raw `rows` if there are any. This is what is exported, flashed and
    pushed.
    """

    def __init__(self, model: Model, precision: Precision, rows: np.ndarray | None) -> None:
        network, familiarity = model.network, model.familiarity
        self.encoder, self.config = model.encoder, model.config
        self.sample_encoder = model.sample_encoder
        self._model, self._rows = model, rows
        self.shape = Shape(
            model.encoder,
            network.widths,
            network.activation,
            network.output,
            precision,
            familiarity.size,
            model.window,
        )
        _require_within_limits(self.shape)
        self.sections = pack(translate(model, self.shape))
        super().__init__(b"".join(section.content for section in self.sections))
        self.window = model.window  # which has the channels' names, unlike the blob's
        self.report = self.measure(model, rows)

    def output_range(self, output: int) -> tuple[float, float]:
        """The least and the most that an output gives on the rows of the report."""
        model = self._model
        if self._rows is None and isinstance(model.profile, Profile) and self.program.layers:
            last = model.profile.layers[-1]
            outputs = ACTIVATIONS[model.network.output](np.array([last.least, last.most]))
            values = model.encoder.scores(outputs)[:, output]
        else:
            values = self.predict(model.example_rows if self._rows is None else self._rows)[
                :, output
            ]
        return float(values.min()), float(values.max())

    def measure(self, model: Model, rows: np.ndarray | None = None) -> Report:
        """With no rows: as measured on the training rows, or else on rows like them."""
        generated = False
        if rows is None:
            if isinstance(model.profile, Profile):
                if known := model.profile.measured.get(self.hash):
                    return Report(self.precision, **structs.asdict(known))
                generated = True
            rows = model.example_rows
        with np.errstate(all="ignore"):
            report = compare(model.encoder, model.scores(rows), self.run(rows), self.precision)
        return report._replace(generated=generated)


def quantize(
    model: Model, precision: Precision | None = None, rows: np.ndarray | None = None
) -> BoardModel:
    """With no precision given, int16, or float where int16 changes too many answers.

    Raw `rows` are reported on in place of the training rows, and int16 has to suit both. At a
    given precision, the bytes depend on the model alone.
    """
    rows = None if rows is None or not len(rows) else rows
    narrow = BoardModel(model, precision or DEFAULT_PRECISION, rows)
    if precision:
        return narrow
    changed = narrow.report.changed
    if rows is not None:
        changed = max(changed, narrow.measure(model).changed)
    if changed <= MAX_CHANGED:
        return narrow
    wide = BoardModel(model, "float", rows)
    wide.report = wide.report._replace(widened=changed)
    return wide


def with_measurements(model: Model, rows: np.ndarray) -> Model:
    """The model, with what fixed point does to its answers on these training rows put on record."""
    assert isinstance(model.profile, Profile)
    measured = {}
    with suppress(PerceptuiError):  # no board takes it, which export will say
        for precision in FIXED_POINT:
            form = BoardModel(model, precision, rows)
            figures = {name: getattr(form.report, name) for name in Measured.__struct_fields__}
            if math.isfinite(form.report.max_error):  # JSON has no other kind
                measured[form.hash] = Measured(**figures)
    return replace(model, profile=structs.replace(model.profile, measured=measured))


def _require_within_limits(shape: Shape) -> None:
    columns = (*shape.encoder.inputs, *shape.encoder.targets)
    labels = (len(column.labels) for column in columns if isinstance(column, LabelColumn))
    if (
        max(shape.widths[0] + len(shape.ramps), *shape.widths, *labels, shape.check.boxes)
        > MAX_COUNT
    ):
        raise PerceptuiError(
            f"A board takes at most {MAX_COUNT:,} inputs, labels, or neurons in a layer."
            " Use a narrower network, or leave out the columns with the most labels."
        )
    for column in shape.encoder.inputs:
        if isinstance(column, NumberColumn) and len(column.missing_codes) > MAX_CODES:
            raise PerceptuiError(
                f"A board takes at most {MAX_CODES} missing-value codes. Give {column.name} fewer."
            )


def compare(encoder: Encoder, scores: np.ndarray, board: Outcome, precision: Precision) -> Report:
    expected, answers = encoder.answers(scores), encoder.answers(board.outputs)
    if encoder.labels:
        answers[:, 0] = board.top
    changed, blurred, first_output = answers != expected, [], 0
    for target, column in enumerate(encoder.targets):
        if isinstance(column, NumberColumn):
            values = expected[:, target]
            span = float(np.ptp(values) or np.abs(values).max() or 1)
            last_digit = np.spacing(as_float32(np.abs(values)))
            tolerance = _tolerance(values, span) + last_digit
            changed[:, target] = np.abs(answers[:, target] - values) > tolerance
            if last_digit.max() > NUMBER_TOLERANCE * span:
                blurred.append(column.name)
        elif is_one_hot(column):  # of two labels with the same score, either is right
            block = scores[:, first_output : first_output + column.width]
            chosen = block[np.arange(len(block)), answers[:, target].astype(np.intp)]
            changed[:, target] = chosen < block.max(axis=1)
        first_output += column.width
    return Report(
        precision,
        rows=len(scores),
        max_error=float(np.abs(board.outputs - scores).max()),
        label_agreement=1 - float(changed[:, 0].mean()) if encoder.labels else None,
        changed=float(changed.any(axis=1).mean()),
        blurred=tuple(blurred),
    )


def _tolerance(values: np.ndarray, span: float) -> np.ndarray:
    """How far each prediction may move. A few huge ones do not excuse errors in the rest."""
    lower, middle, upper = np.percentile(values, [25, 50, 75])
    usual = min(_QUARTILES_TO_RANGE * (upper - lower), span) or span
    return NUMBER_TOLERANCE * np.maximum(usual, np.abs(values - middle))
