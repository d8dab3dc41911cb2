"""Runs a blob on the PC, bit for bit as the C in sketches/runtime/ does on a board."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from perceptui.core.boards import PUSH_PRECISION
from perceptui.core.firmware.blob import (
    UNKNOWN,
    ActivationCode,
    Flag,
    Input,
    Room,
    blob_hash,
    unpack,
)
from perceptui.core.firmware.twin import floating
from perceptui.core.firmware.twin.fixed import FIXED_POINT, FixedPoint
from perceptui.core.model.centres import Neighbourhood
from perceptui.core.model.familiarity import fewest_outside, raised_outside, supported

_VALUES_PER_BLOCK = 1 << 18


class Outcome(NamedTuple):
    outputs: np.ndarray  # float32 [row, output]
    top: np.ndarray  # each row's label, familiar or not; UNKNOWN for a regression


class BlobModel:
    """What a board computes from a blob, worked out on the PC with the same bits.

    It needs only the bytes, as a board does. The virtual board runs on it, and `verify` holds a
    board's answers against it. `raw` is always float32 [row, input]. Where there is a `window`,
    a `Stream` of it turns readings into those rows.
    """

    def __init__(self, blob: bytes) -> None:
        self._blob = bytes(blob)
        self.program = unpack(self._blob)
        self.precision = self.program.precision
        self.hash = blob_hash(self._blob)
        self.labels = self.program.labels
        self.inputs = len(self.program.inputs)
        self.outputs = self.program.outputs
        self.window = self.program.window
        self.channels = len(self.window.channels) if self.window else self.inputs  # in a reading
        self._numbers: FixedPoint | floating.Floating = FIXED_POINT.get(
            self.precision, floating.Floating()
        )

    def blob(self) -> bytes:
        return self._blob

    def fits(self, room: Room) -> bool:
        """Whether a sketch with these buffers takes it by `push`."""
        widest = max((len(layer.neurons) for layer in self.program.layers[:-1]), default=0)
        needs = self.inputs, self.outputs, widest, self.program.bounds.shape[1]
        kind = (self.channels, bool(self.window.trigger)) if self.window else (0, False)
        return (
            self.precision == PUSH_PRECISION
            and not self.program.box_labels
            and kind == (room.channels, room.gestures)
            and all(needed <= offered for needed, offered in zip(needs, room, strict=False))
            and sum(column.levels for column in self.program.inputs) <= room.levels
        )

    def predict(self, raw: np.ndarray) -> np.ndarray:
        return self.run(raw).outputs

    def top(self, raw: np.ndarray) -> np.ndarray:
        return self.run(raw).top

    def classify(self, raw: np.ndarray) -> np.ndarray:
        return self.answers(raw)[0]

    def answers(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label or UNKNOWN, and its outputs."""
        (within, watched), (outputs, top) = self._within_limits(raw), self.run(raw)
        familiar, program = within & self._neighbourhood.holds(watched), self.program
        if program.box_labels:
            familiar &= supported(program.bounds, program.box_labels, watched, top)
        return np.where(familiar, top, UNKNOWN), outputs

    def familiar(self, raw: np.ndarray) -> np.ndarray:
        within, watched = self._within_limits(raw)
        return within & self._neighbourhood.holds(watched)

    def novelty(self, raw: np.ndarray) -> np.ndarray:
        within, watched = self._within_limits(raw)
        return raised_outside(self._neighbourhood.radii_away(watched), within)

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self.program.axes, self.program.centres)

    def _within_limits(self, raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outside, watched = np.zeros(len(raw), np.int32), []
        for column, values in zip(self.program.inputs, _by_column(raw), strict=True):
            if Flag.LABEL in column.flags:
                outside += _label_codes(column, values) == 0
                continue
            missing = _is_missing(column, values)
            if Flag.COMPLETE in column.flags:
                outside += np.isnan(values) if column.flagged_codes else missing
            if Flag.WATCHED in column.flags:
                watched.append(np.where(missing, np.nan, values))
        known = np.array(watched, np.float32).reshape(len(watched), len(raw))
        return outside + fewest_outside(self.program.bounds, known) <= self.program.allowance, known

    def run(self, raw: np.ndarray) -> Outcome:
        if not self.program.layers:
            return Outcome(self.novelty(raw)[:, None], np.zeros(len(raw), int))
        widest = max(self.inputs, *(len(layer.neurons) for layer in self.program.layers))
        block = max(_VALUES_PER_BLOCK // widest, 1024)
        # Like the C, let extreme values run to infinity; they are clamped afterwards.
        with np.errstate(all="ignore"):
            parts = [self._run(raw[at : at + block]) for at in range(0, max(len(raw), 1), block)]
        return Outcome(*map(np.concatenate, zip(*parts, strict=True)))

    def _run(self, raw: np.ndarray) -> Outcome:
        numbers, (*hidden, last) = self._numbers, self.program.layers
        levels, picks = self._encode(raw)
        for activation, sum_shift, neurons in hidden:
            sums, picks = numbers.sums(neurons, levels, picks), []
            is_sigmoid = activation == ActivationCode.SIGMOID
            levels = (
                numbers.sigmoid(sums, sum_shift) if is_sigmoid else numbers.clip(activation, sums)
            )
        sums = numbers.sums(last.neurons, levels, picks)
        if last.activation == ActivationCode.RELU:
            sums = np.where(sums < 0, 0, sums)
        outputs = self._restore_units(self._activate_outputs(sums))
        return Outcome(outputs, self._top(sums, outputs))

    def _encode(self, raw: np.ndarray) -> tuple[np.ndarray, floating.Picks]:
        """The dense levels, and the weights that the other columns pick."""
        levels, choices = [], 0
        picks: floating.Picks = []
        columns = _by_column(raw)
        plain = self._plain_levels(columns)
        for at, (column, values) in enumerate(zip(self.program.inputs, columns, strict=True)):
            if at in plain:
                levels.append(plain[at])
                continue
            code_flags = [values == np.float32(code) for code in column.flagged_codes]
            if Flag.LABEL in column.flags:
                codes = _label_codes(column, values)
                if Flag.ONE_HOT in column.flags:
                    picks.append((np.where(codes, choices + codes, 0), None))
                    choices += column.choices
                    continue
                missing, values = codes == 0, codes.astype(np.float32)
            else:
                missing = _is_missing(column, values)
                if Flag.SIGNED in column.flags:
                    values = floating.signed_log(values, column.log_shift)
                elif Flag.LOG in column.flags:
                    values = floating.log(values + column.log_shift)
            ramped = Flag.RAMPS in column.flags
            known = self._numbers.position(column.scaling, values, ramped)
            positions = np.where(missing, column.scaling[-1], known)
            if ramped:
                full, rise = self._along_ramps(positions, column.widths)
                picks.append((choices + 1 + full, rise))
                choices += column.choices
            else:
                levels.append(positions)
            if Flag.FLAGGED in column.flags:
                levels.append(missing * self._numbers.top)
            levels += [flag * self._numbers.top for flag in code_flags]
        dense = np.array(levels, self._numbers.level_type).reshape(len(levels), len(raw))
        return dense.T.copy(), picks

    def _plain_levels(self, columns: np.ndarray) -> dict[int, np.ndarray]:
        """Those of all the numbers with no logarithm, flag, code or ramp, by their place."""
        inputs, checks = self.program.inputs, int(Flag.WATCHED | Flag.COMPLETE)
        places = [at for at, it in enumerate(inputs) if not (int(it.flags) & ~checks or it.codes)]
        if not places:
            return {}
        values, scaling = columns[places], np.array([inputs[at].scaling for at in places])
        known = self._numbers.position(scaling.T[:, :, None], values, False)
        return dict(zip(places, np.where(np.isnan(values), scaling[:, -1:], known), strict=True))

    def _along_ramps(
        self, positions: np.ndarray, widths: tuple[float, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """How many ramps are fully up, and how far up the next one is."""
        kind = self._numbers.level_type
        positions, full = positions.astype(kind), np.zeros(len(positions), np.intp)
        table = np.array([*widths, 1], kind)
        for ramp, width in enumerate(table[:-1]):
            passed = (full == ramp) & (positions >= width)
            positions -= passed * width
            full += passed
        return full, np.where(full < len(widths), self._numbers.rise(positions, table[full]), 0)

    def _activate_outputs(self, sums: np.ndarray) -> np.ndarray:
        activation, sum_shift, _ = self.program.layers[-1]
        if activation == ActivationCode.SOFTMAX:
            return self._numbers.softmax(sums, sum_shift)
        if activation == ActivationCode.SIGMOID:
            return self._numbers.score(self._numbers.sigmoid(sums, sum_shift))
        return sums.astype(np.float32)

    def _restore_units(self, outputs: np.ndarray) -> np.ndarray:
        units = self.program.units
        if not len(units):
            return outputs
        values = outputs * units["gain"] + units["offset"]
        return np.where(units["exp"], floating.exp(values) - units["log_shift"], values)

    def _top(self, sums: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        if not self.labels:
            return np.full(len(sums), UNKNOWN)
        if self.program.spread:
            return (floating.clamp(outputs[:, 0], 0, 1) * (len(self.labels) - 1) + 0.5).astype(int)
        return sums[:, : len(self.labels)].argmax(axis=1)


def _by_column(raw: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.asarray(raw, np.float32).T)


def _label_codes(column: Input, values: np.ndarray) -> np.ndarray:
    """Each label's index plus 1, or 0 for one that training never saw."""
    known = (values >= 0) & (values < column.labels)
    indices = np.where(known, values, -1).astype(np.intp)
    return np.where(np.isnan(values), column.blank, indices + 1)


def _is_missing(column: Input, values: np.ndarray) -> np.ndarray:
    return np.isnan(values) | np.isin(values, column.codes)
