"""Readings from lines as they come, by a format that is learnt along the way."""

import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from perceptui.core.data.limits import FLOAT32_MAX
from perceptui.core.data.notation import parse_numbers
from perceptui.core.data.reading.doubts import mixed_messages
from perceptui.core.data.reading.fields import Field
from perceptui.core.data.reading.json_format import record_format
from perceptui.core.data.reading.line_format import Format
from perceptui.core.data.reading.remarks import ABSENT
from perceptui.core.data.reading.serial_log import (
    CUT,
    ODD,
    PARTIAL,
    LineReader,
    kind_of,
    learn_all,
    unread_readings,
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
        self._watch = _Stopwatch()
        self._heard = self._total = 0  # lines, and readings
        self._learnt_at = self._lost_at = 0  # by `_heard`
        self._rested_at = 0.0
        self._kinds: Counter[str] = Counter()  # of the lines that did not fit
        self._news = False  # whether there are enough of a kind to learn from

    def add(self, lines: Sequence[Line], relearn: bool = False) -> tuple[bool, dict[int, Reading]]:
        """Whether all lines were read afresh; and the readings, by their places in `texts`."""
        self._forget()
        for line in lines:
            self._append(line)
        self._heard += len(lines)
        afresh, readings = self._take_in()
        if (relearn or self._has_more_to_learn()) and self._learn():
            return self._take_in(afresh=True)
        return afresh, readings

    def left_out(self) -> dict[str, list[int]]:
        """The places in `texts` of the lines that are in no reading, by reason."""
        if self._reader:
            return {reason: rows for reason, rows in self._reader.left_out.items() if rows}
        rows = [row for row in range(self._first, len(self.texts)) if self.texts[row].strip()]
        return {"no numbers": rows} if rows else {}

    def problem(self) -> str:
        """What is wrong, if several lines that are meant as readings were left out, or mixed up."""
        if not (form := self.format):
            return ""
        if not form.header and any(own.kind == "word" and not own.group for own in form.columns):
            found = map(re.compile(form.patterns[0]).fullmatch, self.texts[self._first :][:2000])
            if problem := mixed_messages([match[1] for match in found if match]):
                return problem
        texts = [self.texts[row] for row in self.left_out().get(ODD, ())]
        return unread_readings(form, texts, self._total)

    def _has_more_to_learn(self) -> bool:
        """Learning is slow, so in a flood of odd lines it gets only a small share of the time."""
        since = self._heard - self._learnt_at
        if self._heard < _YOUTH and (4 if self._news else 2) * since >= self._heard - 4:
            return True
        if self._unread() > _HEAD and self._heard > self._lost_at + (
            _YOUTH * 10 if self._lost_at else 0
        ):
            self._lost_at = self._heard
            return True
        return self._news and time.monotonic() > self._rested_at

    def _unread(self) -> int:
        """The lines since the last reading began."""
        return (
            len(self.texts) - 1 - max(self._reader.lines[-1:] if self._reader else (), default=-1)
        )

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
            # Where nothing has fitted for long, the sketch prints something else now.
            fitting = self._unread() < self._keep
            for kept in (self.texts, self._arrivals):
                del kept[_HEAD if fitting else 0 : -self._keep]
            self._kinds.clear()
            self._first = len(self.texts) - self._keep
            if self._reader:
                self._reader.renumber(len(self.texts) - self._next)
            self._next = len(self.texts)

    def _learn(self) -> bool:
        start, missed = time.monotonic(), self.left_out().get(ODD, ())
        lines, times = self.texts, self._arrivals
        # After a run of lines that do not fit, the sketch may have gone on to print something else.
        if self._keep and self._reader and min(2 * len(missed), self._unread()) > _HEAD:
            lines, times, missed = lines[-_HEAD:], times[-_HEAD:], ()
        form = record_format(lines[-100:], times[-100:]) or learn_all(lines, times, missed)
        self._learnt_at, self._news = self._heard, False
        self._rested_at = start + 30 * (time.monotonic() - start)
        if not form or form == self.format:
            return False
        if not self._keep and self._reader and self._total > 20:  # a take must never shrink
            trial = LineReader(form)
            trial.read(lines[self._first :], 0)
            wider = max(len(form.columns) / len(self._reader.form.columns), 1)
            if len(trial.rows) * wider < self._total:
                return False
        self.format = form
        return True

    def _take_in(self, afresh: bool = False) -> tuple[bool, dict[int, Reading]]:
        if not (form := self.format):
            self._news = True
            return False, {}
        if afresh or not self._reader:
            self._reader, self._watch = LineReader(form), _Stopwatch()
            self._next, self._total = self._first, 0
        reader, start = self._reader, self._next
        old, odd, cut = len(reader.rows), len(reader.left_out[ODD]), len(reader.left_out[CUT])
        reader.read(self.texts[start:], start)
        self._next = len(self.texts)
        if not afresh and any(row < start for row in reader.left_out[CUT][cut:]):
            return self._take_in(afresh=True)  # a reading that was given out has been taken back
        for row in () if afresh else reader.left_out[ODD][odd:]:
            self._kinds[kind := kind_of(self.texts[row])] += 1
            self._news |= self._kinds[kind].bit_count() == 1
        readings = self._readings(form, reader.rows[old:], reader.lines[old:])
        self._total += len(reader.rows) - old
        del reader.rows[:-20], reader.lines[:-20]
        return afresh, readings

    def _readings(
        self, form: Format, rows: list[tuple[str, ...]], places: list[int]
    ) -> dict[int, Reading]:
        numbers = [field for field in form.columns if field.kind != "word"]
        keys = tuple(field.name for field in numbers)
        words = [field for field in form.columns if field.kind == "word"]
        clock, tick = form.clock or ("", 0.0)
        moments = [math.nan] * len(rows)
        if form.moments and rows:
            written = [" ".join(row[group] for group in form.moments) for row in rows]
            moments = moment_seconds(written).tolist()
        readings = {}
        for row, place, moment in zip(rows, places, moments, strict=True):
            values = tuple([_value(field, row[field.group], form.decimal) for field in numbers])
            if not sum(map(abs, values)) <= FLOAT32_MAX and not all(
                abs(v) <= FLOAT32_MAX for v in values
            ):
                self._leave_out(numbers, values, row, place)
                continue
            if counted := row[-1] or clock:
                moment = int(row[-1]) / 1000 if row[-1] else values[keys.index(clock)] * tick
            labels = tuple(
                [
                    (field.name, " ".join((row[field.group] or ABSENT * field.optional).split()))
                    for field in words
                ]
            )
            now = self._watch.tick(moment, self._arrivals[place], daily=not counted)
            readings[place] = Reading(keys, values, labels, now, clock, bool(counted))
        return readings

    def _leave_out(
        self, fields: list[Field], values: tuple[float, ...], row: tuple[str, ...], place: int
    ) -> None:
        field = next(
            f for f, value in zip(fields, values, strict=True) if not abs(value) <= FLOAT32_MAX
        )
        reason = why_no_value(row[field.group])
        if field.units and "large" in reason:
            reason = f"{field.name} comes in {' and '.join(field.units)}, which do not convert"
        elif self.format and self.format.decimal is None:
            reason = "a comma could mark decimals or thousands"
        if self._reader:
            self._reader.left_out[reason].append(place + field.line)


class _Stopwatch:
    """A time that never falls: where the board has no clock or starts again, arrival fills in."""

    def __init__(self) -> None:
        self._now, self._clock, self._arrival = 0.0, math.nan, math.nan

    def tick(self, clock: float, arrival: float, daily: bool) -> float:
        """A `daily` clock starts again at midnight, as a monitor's stamps do."""
        step = (clock - self._clock) % _DAY if daily else clock - self._clock
        waited = (arrival - self._arrival) % _DAY
        if 0 <= step < (_DAY / 2 if daily else math.inf):
            self._now += step
        elif waited < _DAY / 2:
            self._now += waited
        self._clock, self._arrival = clock, arrival
        return self._now


def _value(field: Field, text: str, decimal: str | None) -> float:
    if field.kind == "number":
        try:
            return float(text)
        except ValueError:
            pass
    if decimal is None and "," in text:
        return math.nan
    texts = [
        f"0x{text}" if field.kind == "hex" else text,
        *(f"1 {unit}".strip() for unit in field.units),
    ]
    values = parse_numbers(texts, decimal or ".").tolist()
    return math.nan if any(map(math.isnan, values)) else values[0]
