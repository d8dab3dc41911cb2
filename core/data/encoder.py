"""Fitted columns: how raw values become a network's inputs, and its outputs become answers.

A *raw row* has one float32 per column, exactly as `model.h` takes it: a number in its own
units, a label as its index, NaN for a missing value and -1 for a label never seen.
"""

from functools import cached_property
from itertools import accumulate, groupby, pairwise, product
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from perceptui.core.cores import blocks, for_each
from perceptui.core.data.settings import Encoding, Scaling

UNSEEN = -1
_TILE_VALUES, _TILE_ROWS = 1 << 18, 4200  # numpy copies shorter rows before it computes
BLANK = ""  # the label of a missing value, in a column that had some


class NumberColumn(Struct, frozen=True, tag="number", omit_defaults=True):
    """Scaled as `(x - center) / scale`; with log scaling, x is `log(raw + log_shift)`.

    A `signed_log`, which only ramps take, is `log(1 + |raw| / log_shift)` with the sign of raw.

    With `knots` it becomes several inputs instead, called ramps: the first rises from 0 to 1 as
    the value goes from the first knot to the second, the next from there to the third, and so on.
    This is known as piecewise-linear encoding. Each is then centred on its mean: with many inputs
    that are all positive, a neuron's weights move together, and a few steps can kill a ReLU.

    A blank and each of the `missing_codes` are scaled as `fill` is. Further inputs, called flags,
    let the network tell them from that value and from each other.
    """

    name: str
    scaling: Scaling
    center: float
    scale: float
    low: float  # raw inputs are clamped to low..high, on the PC and on the board
    high: float
    fill: float  # the raw value that stands in for a missing one
    log_shift: float = 0.0
    missing_codes: tuple[float, ...] = ()
    flag_missing: bool = False  # a second input: 1 where the value was missing, else 0
    flag_codes: bool = False  # then an input for each code: 1 where the value was that code
    knots: tuple[float, ...] = ()  # raw values, rising
    ramp_means: tuple[float, ...] = ()  # one for each ramp, which is taken from it
    signed_log: bool = False

    @property
    def ramps(self) -> int:
        return max(len(self.knots) - 1, 0)

    @property
    def flagged_codes(self) -> tuple[float, ...]:
        return self.missing_codes if self.flag_codes else ()

    @property
    def width(self) -> int:
        return (self.ramps or 1) + self.flag_missing + len(self.flagged_codes)

    def is_missing(self, raw: np.ndarray) -> np.ndarray:
        missing = np.isnan(raw)
        for code in self.missing_codes:
            missing |= raw == np.float32(code)
        return missing

    def logged(self, raw: np.ndarray) -> np.ndarray:
        """The x of each value, which without log scaling is the value itself."""
        values = np.asarray(raw, np.float64)
        if self.scaling != "log":
            return values
        if self.signed_log:
            return np.copysign(np.log1p(np.abs(values) / self.log_shift), values)
        return np.log(np.maximum(values, self.low) + self.log_shift)

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        return (self.logged(raw) - self.center) / self.scale

    def ramp_limits(self) -> tuple[float, float]:
        """The raw values at which the first and the last ramp stop.

        Those two go on past their knots, so that a curve does not end with the training rows. They
        do so for their own width at most, since a narrow one would soon outweigh all other inputs.
        """
        low, high, *knots = self.scaled(np.array([self.low, self.high, *self.knots]))
        ends = np.clip([2 * knots[0] - knots[1], 2 * knots[-1] - knots[-2]], low, high)
        first, last = self.unscaled(ends).tolist()
        return first, last

    def ramped(self, raw: np.ndarray) -> np.ndarray:
        """[ramp, row], for values that are not missing."""
        knots = self.scaled(np.array(self.knots))[:, None]
        ramps = self.scaled(raw.clip(*self.ramp_limits())) - knots[:-1]
        ramps /= np.diff(knots, axis=0)
        np.maximum(ramps[1:], 0, out=ramps[1:])
        np.minimum(ramps[:-1], 1, out=ramps[:-1])
        if self.ramp_means:
            ramps -= np.array(self.ramp_means)[:, None]
        return ramps

    def unscaled(self, scaled: np.ndarray) -> np.ndarray:
        values = np.asarray(scaled, np.float64) * self.scale + self.center
        if self.signed_log:
            return np.copysign(np.expm1(np.abs(values)) * self.log_shift, values)
        return np.exp(values) - self.log_shift if self.scaling == "log" else values


class LabelColumn(Struct, frozen=True, tag="label", omit_defaults=True):
    """One input per label, or one input with the labels spread evenly over 0 to 1.

    An unseen label lights no one-hot input, and is 0.5 when spread. So is a missing value,
    unless `BLANK` is among the labels.
    """

    name: str
    labels: tuple[str, ...]
    encoding: Encoding
    strings: bool = False  # a script gave labels that spell numbers as strings, and gets strings

    @property
    def width(self) -> int:
        return len(self.labels) if self.encoding == "one-hot" else 1

    def indices(self, raw: np.ndarray) -> np.ndarray:
        """Each value's label, or UNSEEN."""
        blank = self.labels.index(BLANK) if BLANK in self.labels else UNSEEN
        known = (raw >= 0) & (raw < len(self.labels))
        return np.where(known, raw, np.where(np.isnan(raw), blank, UNSEEN)).astype(np.int32)

    def spread(self, indices: np.ndarray) -> np.ndarray:
        return np.where(indices == UNSEEN, 0.5, indices / max(len(self.labels) - 1, 1))


Column = NumberColumn | LabelColumn


def is_one_hot(column: Column) -> bool:
    return isinstance(column, LabelColumn) and column.encoding == "one-hot"


class Inputs(NamedTuple):
    """What a network reads. Its inputs are the dense ones, then each one-hot block in turn."""

    dense: np.ndarray  # float32 [row, input]
    hot: np.ndarray  # int32 [row, one-hot column]: the network input that is 1, or UNSEEN
    width: int  # the number of network inputs

    @property
    def rows(self) -> int:
        return len(self.dense)

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(self.dense[rows], self.hot[rows], self.width)

    def matrix(self) -> np.ndarray:
        """Every input written out, zeros included."""
        if not self.hot.shape[1]:
            return self.dense
        # UNSEEN lands in a spare last input, which is then cut off.
        matrix = np.zeros((self.width + 1, self.rows), np.float32)
        matrix[: self.dense.shape[1]] = self.dense.T
        matrix.ravel()[self.hot.T * np.intp(self.rows) + np.arange(self.rows)] = 1
        return matrix[:-1].T


class _Plan(NamedTuple):
    """Where each column's inputs go. Neighbours that are only clamped and scaled go together."""

    runs: list[tuple[slice, slice, np.ndarray]]  # columns, inputs, and `_scale_run`'s numbers
    others: list[tuple[int, slice]]  # a column, and its dense inputs
    one_hot: list[tuple[int, LabelColumn, int]]  # a position, its column, and its first input
    dense_width: int


class Encoder(Struct, frozen=True, dict=True):
    """The preprocessing: raw rows to a network's inputs, and its outputs back to answers.

    It holds the fitted input and target columns, in the data's own order. It is fitted once, on
    the training rows, and saved with the model, so that new rows are treated in the same way on
    the PC and on a board. Each target has its own run of outputs; a two-label target has one.
    """

    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    source_columns: tuple[str, ...] = ()  # all that the data had, to read a file with no header

    @cached_property
    def input_width(self) -> int:
        return sum(column.width for column in self.inputs)

    @property
    def output_width(self) -> int:
        return sum(column.width for column in self.targets)

    @cached_property
    def number_inputs(self) -> list[int]:
        """The places of the number columns in a raw row."""
        return [at for at, column in enumerate(self.inputs) if isinstance(column, NumberColumn)]

    @cached_property
    def coded_inputs(self) -> list[int]:
        """The places of the columns with labels or with missing-value codes."""
        return [
            at
            for at, column in enumerate(self.inputs)
            if isinstance(column, LabelColumn) or column.missing_codes
        ]

    @cached_property
    def classifies(self) -> bool:
        return all(isinstance(column, LabelColumn) for column in self.targets)

    @cached_property
    def detects(self) -> bool:
        """Whether the one target has one class, which makes the model a fault detector."""
        return len(self.targets) == len(self.labels) == 1

    @property
    def labels(self) -> tuple[str, ...]:
        """The first target's labels; none for a number."""
        first = self.targets[0]
        return first.labels if isinstance(first, LabelColumn) else ()

    def input_names(self) -> list[str]:
        """A name for each network input."""
        ordered = sorted(self.inputs, key=is_one_hot)
        return [name for column in ordered for name in _unit_names(column)]

    def output_names(self) -> list[str]:
        if self.detects:
            return ["novelty"]
        return [name for column in self.targets for name in _unit_names(column)]

    def encode(self, raw: np.ndarray, by_row: bool = False) -> Inputs:
        """Stored input by input, which is quickest to compute with, or `by_row` for training."""
        columns, plan = np.asarray(raw, np.float32).T, self._plan
        if len(columns) != len(self.inputs):
            raise ValueError(f"Rows of {len(columns)} values, for {len(self.inputs)} columns.")
        if by_row:  # a spare row lets the kernels read whole vectors, and so do without a copy
            dense = np.empty((len(raw) + 1, plan.dense_width), np.float32)[:-1].T
        else:
            dense = np.empty((plan.dense_width, len(raw)), np.float32)
        hot = np.empty((len(plan.one_hot), len(raw)), np.int32)
        for positions, slots, numbers in plan.runs:
            _scale_run(numbers, columns[positions], dense[slots])
        for position, slots in plan.others:
            _encode_column(self.inputs[position], columns[position], dense[slots])
        for own, (position, column, offset) in zip(hot, plan.one_hot, strict=True):
            indices = column.indices(columns[position])
            own[:] = np.where(indices == UNSEEN, UNSEEN, indices + offset)
        return Inputs(dense.T, hot.T, self.input_width)

    @cached_property
    def _plan(self) -> "_Plan":
        runs: list[tuple[slice, slice, np.ndarray]] = []
        others, slot = [], 0
        for plain, group in groupby(enumerate(self.inputs), lambda pair: _is_plain(pair[1])):
            members: list[tuple[int, Any]] = list(group)
            if plain:
                first, count = members[0][0], len(members)
                numbers = [(it.fill, it.low, it.high, it.center, it.scale) for _, it in members]
                places = slice(first, first + count), slice(slot, slot := slot + count)
                runs.append((*places, np.array(numbers, np.float64).T[:, :, None].copy()))
                continue
            for position, column in members:
                if not is_one_hot(column):
                    others.append((position, slice(slot, slot := slot + column.width)))
        labels = [(at, it) for at, it in enumerate(self.inputs) if isinstance(it, LabelColumn)]
        labels = [(at, it) for at, it in labels if is_one_hot(it)]
        offsets = accumulate((column.width for _, column in labels), initial=slot)
        one_hot = [(*pair, offset) for pair, offset in zip(labels, offsets, strict=False)]
        return _Plan(runs, others, one_hot, slot)

    def encode_targets(self, answers: np.ndarray) -> np.ndarray:
        """The outputs that a network should give: float32 [row, output]."""
        blocks = []
        for column, values in zip(self.targets, answers.T, strict=True):
            if isinstance(column, NumberColumn):
                blocks.append(column.scaled(values))
            elif column.encoding == "spread":
                blocks.append(column.spread(column.indices(values)))
            else:
                blocks.append(values[:, None] == np.arange(column.width))
        return np.column_stack(blocks).astype(np.float32)

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        """A network's outputs, with numbers back in their targets' units."""
        if self.classifies:
            return outputs
        return np.column_stack(
            [
                column.unscaled(block) if isinstance(column, NumberColumn) else block
                for column, block in self._blocks(outputs)
            ]
        )

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """One value per target, [row, target]: a label's index, or the number."""
        answers = np.empty((len(scores), len(self.targets)))
        for answer, (column, block) in zip(answers.T, self._blocks(scores), strict=True):
            if isinstance(column, NumberColumn):
                answer[:] = block[:, 0]
            elif column.encoding == "spread":
                answer[:] = np.floor(block[:, 0].clip(0, 1) * (len(column.labels) - 1) + 0.5)
            else:
                answer[:] = block.argmax(axis=1)
        return answers

    def _blocks(self, outputs: np.ndarray) -> list[tuple[Column, np.ndarray]]:
        end = 0
        return [(it, outputs[:, end : (end := end + it.width)]) for it in self.targets]


def _is_plain(column: Column) -> bool:
    return (
        isinstance(column, NumberColumn)
        and column.scaling != "log"
        and not (column.knots or column.missing_codes or column.flag_missing)
    )


def _scale_run(numbers: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """As `_encode_column`, for plain columns side by side: [column, row]."""
    if columns.size > _TILE_VALUES:
        sides = blocks(len(columns), 2 * min(columns.shape[1], _TILE_ROWS))
        tiles = product(blocks(columns.shape[1], 2 * len(columns), _TILE_ROWS), sides)

        def scale_tile(tile: tuple[slice, slice]) -> None:
            rows, side = tile
            _scale_tile(numbers[:, side], columns[side, rows], out[side, rows])

        for_each(scale_tile, list(tiles))
    else:
        _scale_tile(numbers, columns, out)


def _scale_tile(numbers: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    fill, low, high, center, scale = numbers
    values = columns.astype(np.float64, order="C")
    if np.count_nonzero(missing := np.isnan(values)):
        np.copyto(values, fill, where=missing)
    values.clip(low, high, out=values)
    values -= center
    values /= scale
    # Turning rows into columns is quicker with half the bytes.
    out[:] = values if out.strides[1] == out.itemsize else values.astype(np.float32)


def _encode_column(column: Column, values: np.ndarray, out: np.ndarray) -> None:
    """Fill in a column's dense inputs: [input, row]."""
    if isinstance(column, LabelColumn):
        out[0] = column.spread(column.indices(values))
        return
    missing, flags = column.is_missing(values), column.ramps or 1
    known = np.where(missing, column.fill, values.astype(np.float64)).clip(column.low, column.high)
    out[:flags] = column.ramped(known) if column.knots else column.scaled(known)
    if column.flag_missing:
        out[flags] = missing
    for own, code in zip(out[flags + column.flag_missing :], column.flagged_codes, strict=True):
        own[:] = values == np.float32(code)


def _unit_names(column: Column) -> list[str]:
    if isinstance(column, NumberColumn):
        flags = [f"{column.name} missing"] if column.flag_missing else []
        ramps = [f"{column.name} {start:.7g}..{end:.7g}" for start, end in pairwise(column.knots)]
        return [
            *(ramps or [column.name]),
            *flags,
            *(f"{column.name}={c:.10g}" for c in column.flagged_codes),
        ]
    if column.encoding == "spread":
        return [column.name]
    return [f"{column.name}={label}" for label in column.labels]
