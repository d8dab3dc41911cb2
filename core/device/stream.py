"""Readings from lines as they come, by a format that is learnt along the way."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.reading.json_format import record_format
from perceptui.core.data.reading.line_format import Format, learn
from perceptui.core.data.reading.serial_log import (
    ABSENT,
    CUT,
    MOVED,
    ODD,
    PARTIAL,
    LineReader,
    numbers_in,
    refusal,
    why_no_value,
)
from perceptui.core.data.reading.stamps import STAMP
from perceptui.core.data.times import moment_seconds
from perceptui.core.device.transcript import Line

_HEAD = 40  # first lines that are always kept, since a header may be among them
_YOUTH = 300  # lines, during which the format is learnt again and again
_STAMP = re.compile(STAMP)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
_VALUE = re.compile(r"(?<![\w.])[-+.]?\d")
_DAY = 86_400


class Reading(NamedTuple):
    """The values that a sketch printed at one time, on one line or over several."""

    keys: tuple[str, ...]  # `field0` and so on for bare numbers
    values: tuple[float, ...]  # always finite
    words: tuple[tuple[str, str], ...] = ()  # ("label", "red")
    time: float = 0.0  # in seconds, from any origin: by the board's clock, or else as it arrived
    clock: str = ""  # the key of a value that only counts time
    clocked: bool = False  # whether `time` is the board's own


class Stream:
    """Learns a format from its lines, and reads them all again whenever that changes.

    It holds on to the last `keep` lines, or to all of them. `context` has earlier lines, to learn
    from but not to read.
    """

    def __init__(
        self, keep: int | None = None, context: "Stream | None" = None, skip: int = 0
    ) -> None:
        first = max(len(context.texts) - skip, 0) if context else 0
        self.format: Format | None = None
        self.texts: list[str] = context.texts[:first] if context else []
        self._arrivals: list[float] = context._arrivals[:first] if context else []
        self._keep = keep
        self._first = self._next = first  # the first line to read, and the next
        self._reader: LineReader | None = None
        self._now, self._clock, self._arrival = 0.0, math.nan, math.nan  # of the latest reading
        self._heard = self._total = 0  # lines, and readings
        self._learnt_at = 0  # by `_heard`
        self._unfit = 0  # lines since then that the format does not explain
        self._rested_at = 0.0

    def add(self, lines: Sequence[Line], relearn: bool = False) -> tuple[bool, dict[int, Reading]]:
        """Whether all lines were read afresh; and the readings, by their places in `texts`."""
        self._forget()
        for line in lines:
            self._append(line)
        self._heard += len(lines)
        result = self._take_in()
        if self._keep and self._reader and (row := self._reader.other_header) is not None:
            # Another sketch has started, and what came before it would only mislead.
            self.texts[: row + 1] = [self.texts[row], *[""] * row]
            self.format = self._reader = None
            self._heard, self._learnt_at, relearn = len(self.texts) - row, 0, True
        young = self._heard < _YOUTH and 3 * (self._heard - self._learnt_at) >= self._heard - 4
        # Learning is slow, so in a flood of odd lines it gets only a small share of the time.
        puzzled = self._unfit and time.monotonic() > self._rested_at
        lost = self._unfit > _HEAD and self._is_lost(_HEAD) and not self._is_lost(3 * _HEAD)
        if (relearn or young or puzzled or lost) and self._learn():
            return self._take_in(afresh=True)
        return result

    def left_out(self) -> dict[str, list[int]]:
        """The places in `texts` of the lines that are in no reading, by reason."""
        if self._reader:
            return {reason: rows for reason, rows in self._reader.left_out.items() if rows}
        rows = [row for row in range(self._first, len(self.texts)) if self.texts[row].strip()]
        return {"no numbers": rows} if rows else {}

    def problem(self) -> str:
        """Why a file of these lines would be refused, if it would."""
        texts = {why: [self.texts[row] for row in rows] for why, rows in self.left_out().items()}
        return refusal(self.format, texts, self._total) if self.format else ""

    @property
    def moved(self) -> bool:
        """Whether readings have come below a header with other columns."""
        return bool(self._reader and self._reader.left_out[MOVED])

    def _append(self, line: Line) -> None:
        text, moment = line.raw.decode(errors="replace").rstrip("\r\n"), line.time
        if "\x1b" in text:
            text = _COLOUR_CODE.sub("", text)
        if stamp := _STAMP.match(text):
            text, moment = text[stamp.end() :], float(moment_seconds([stamp[0]])[0])
        # The first line may have lost its start, but it may also be the header.
        if not line.whole and (_VALUE.search(text) or not line.raw.endswith((b"\n", b"\r"))):
            text = PARTIAL + text
        self.texts.append(text.removeprefix("\ufeff"))
        self._arrivals.append(moment)

    def _forget(self) -> None:
        if self._keep and len(self.texts) > 2 * self._keep:
            for kept in (self.texts, self._arrivals):
                del kept[0 if self._is_lost(self._keep) else _HEAD : -self._keep]
            if self._reader:
                self._reader.renumber(len(self.texts) - self._next)
            self._first, self._next = len(self.texts) - self._keep, len(self.texts)

    def _is_lost(self, lines: int) -> bool:
        """Whether nothing has fitted for so many lines: the sketch prints something else now."""
        latest = max(self._reader.lines[-1:], default=0) if self._reader else self._next
        return self._next - latest > lines

    def _learn(self) -> bool:
        start, missed = time.monotonic(), self.left_out().get(ODD, ())
        lines, times = self.texts, self._arrivals
        if self._keep and self._is_lost(_HEAD) and 2 * len(missed) > _HEAD:
            lines, times, missed = lines[-_HEAD:], times[-_HEAD:], ()
        form = record_format(lines[-100:], times[-100:]) or learn(lines, times, missed)
        self._learnt_at, self._unfit = self._heard, 0
        self._rested_at = start + 30 * (time.monotonic() - start)
        if not form:
            return False
        if (old := self.format) and _essence(form) == _essence(old):
            self.format = form
            return False
        if not self._keep and old and self._total > 20:  # a take must never shrink
            trial = LineReader(form)
            trial.read(lines[self._first :], 0)
            if len(trial.rows) * max(len(form.columns) / len(old.columns), 1) < self._total:
                return False
        self.format = form
        return True

    def _take_in(self, afresh: bool = False) -> tuple[bool, dict[int, Reading]]:
        if not self.format:
            self._unfit += 1
            return False, {}
        if afresh or not self._reader:
            self._reader, self._next, self._total = LineReader(self.format), self._first, 0
            self._now, self._clock, self._arrival = 0.0, math.nan, math.nan
        reader, start = self._reader, self._next
        old, odd, cut = len(reader.rows), len(reader.left_out[ODD]), len(reader.left_out[CUT])
        reader.read(self.texts[start:], start)
        self._next = len(self.texts)
        if not afresh and any(row < start for row in reader.left_out[CUT][cut:]):
            return self._take_in(afresh=True)  # a reading that was given out has been taken back
        self._unfit += 0 if afresh else len(reader.left_out[ODD]) - odd
        self._total += len(reader.rows) - old
        readings = dict(self._readings(reader, old)) if reader.rows[old:] else {}
        del reader.rows[:-20], reader.lines[:-20]
        return afresh, readings

    def _readings(self, reader: LineReader, first: int) -> Iterator[tuple[int, Reading]]:
        form, rows = reader.form, reader.rows[first:]
        numeric = [field for field in form.columns if field.numeric]
        words = [field for field in form.columns if not field.numeric]
        keys, (clock, tick) = tuple(field.name for field in numeric), form.clock or ("", 0.0)
        columns = [
            numbers_in(own, [row[own.group] for row in rows], form.mask.decimal) for own in numeric
        ]
        written = [" ".join([row[group] for group in form.moments]) for row in rows]
        moments = moment_seconds(written).tolist() if form.moments else [math.nan] * len(rows)
        for at, (row, place) in enumerate(zip(rows, reader.lines[first:], strict=True)):
            values = tuple([column[at] for column in columns])
            if failed := [
                own for own, it in zip(numeric, values, strict=True) if not abs(it) <= FLOAT32_MAX
            ]:
                field = failed[0]
                reader.left_out[why_no_value(row[field.group], field)].append(place + field.line)
                continue
            counted = (
                int(row[-1]) / 1000
                if row[-1]
                else values[keys.index(clock)] * tick
                if clock
                else None
            )
            self._advance(
                moments[at] if counted is None else counted, self._arrivals[place], counted is None
            )
            labels = tuple(
                [(own.name, " ".join((row[own.group] or ABSENT).split())) for own in words]
            )
            yield place, Reading(keys, values, labels, self._now, clock, counted is not None)

    def _advance(self, clock: float, arrival: float, daily: bool) -> None:
        """Time never falls: where the board has no clock or starts again, arrival fills in.

        A `daily` clock starts again at midnight, as a monitor's stamps do.
        """
        step = (clock - self._clock) % _DAY if daily else clock - self._clock
        waited = (arrival - self._arrival) % _DAY
        if 0 <= step < (_DAY / 2 if daily else math.inf):
            self._now += step
        elif waited < _DAY / 2:
            self._now += waited
        self._clock, self._arrival = clock, arrival


def _essence(form: Format) -> object:
    """What would change the readings, if it changed."""
    return form.patterns, [field.name for field in form.columns], form.clock
