"""When each reading was made, in seconds: from a written date or time, or from a clock's count."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from perceptui.core.data.cells import Cells, TextCells
from perceptui.core.data.clocks import rises_in_step
from perceptui.core.data.names import position_in, words_in
from perceptui.core.data.notation import MONTHS, is_moment

TIME_COLUMN = "time_s"  # ours, in a take and in a log with stamps: seconds since its first reading
_DAY = 86_400
_TICKS = {
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
}
_TIME_WORDS = {"time", "timestamp", "t", "ts", "uptime", "elapsed", "epoch", "unixtime", "clock"}
_TIME_WORDS |= {"tick", "ticks", "zeit", "tijd", "tiempo"}
_TIME_WORDS |= {word for word in _TICKS if word not in ("s", "h", "min")}
_TIME = re.compile(r"(\d+):(\d+)(?::(\d+)(?:[.,:](\d+))?(?:,(\d{3}))?)? ?([ap]m)?(?: ?[-+]0+:?00)?")
_MONTH = re.compile("|".join(MONTHS))
_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def find_times(columns: Mapping[str, Cells], is_log: bool = False) -> np.ndarray | None:
    """Each row's time by a table's own clock, if it has one. The origin is arbitrary."""
    if (own := columns.get(TIME_COLUMN)) and own.numeric and is_running(own.numbers):
        return own.numbers
    written = []
    for name, cells in columns.items():
        if len(cells) < 2:
            return None
        if isinstance(cells, TextCells) and is_moment(cells.texts(slice(1, 2))[0].strip()):
            written.append(cells)
        elif _may_count_time(name, name == next(iter(columns)), is_log) and cells.numeric:
            tick = tick_seconds(name, cells.numbers)
            if tick:
                return cells.numbers * tick
    # A date and a time may be in a column each. Any further one is of something else.
    parts = [moment_seconds(cells.written.texts)[cells.written.codes] for cells in written[:2]]
    daily = [bool(np.nanmax(part, initial=0) < 2 * _DAY) for part in parts]
    if not parts:
        return None
    times = parts[0] + parts[1] if sorted(daily) == [False, True] else past_midnight(parts[0])
    return times if is_running(times) and np.nanmax(times) > np.nanmin(times) else None


def is_running(times: np.ndarray) -> bool:
    """Whether times run forwards, but for the odd restart."""
    steps = np.diff(times[~np.isnan(times)])
    forwards = np.count_nonzero(steps > 0) >= 4 * np.count_nonzero(steps < 0)
    return bool(forwards and 2 * len(steps) >= len(times) - 1)


def _may_count_time(name: str, first: bool, is_log: bool) -> bool:
    unnamed = first and position_in(name) is not None
    return is_log or unnamed or bool(_TIME_WORDS.intersection(words_in(name)))


def tick_seconds(
    name: str, values: np.ndarray, unit: str = "", arrivals: Sequence[float] = ()
) -> float | None:
    """The seconds in one count of a clock. None if the values are not a clock's."""
    words = [*words_in(name), unit]
    if not rises_in_step(values):
        return None
    span = arrivals[-1] - arrivals[0] if len(arrivals) == len(values) else 0
    ratio = span / np.nansum(np.diff(values).clip(0)) if span > 1 else 0
    values = values[:5000][~np.isnan(values[:5000])]
    steps = np.diff(values)
    step, whole = np.median(steps[steps > 0]), bool((values % 1 == 0).all())
    if not _TIME_WORDS.intersection(words) and not (whole and step > 1 and values.max() >= 1000):
        return None  # a counter or a sweep
    if ratio and not _TICKS.keys() & words:  # when the lines came shows how fast it counts
        tick = next((tick for tick in (1, 1e-3, 1e-6) if 0.7 < ratio / tick < 1.4), None)
        if tick or not _TIME_WORDS.intersection(words):
            return tick
    if named := [_TICKS[word] for word in words if word in _TICKS]:
        return named[-1]
    for tick in (1, 1e-3, 1e-6, 1e-9):
        if 1e9 < values[0] * tick < 2.5e9 and step * tick > 1e-5 and (tick < 1 or step < 1000):
            return tick  # since 1970
    if not whole or step == 1:
        return 1.0 if step < 4 else 1e-3
    # An AVR's micros() counts in fours and jitters. Few sketches wait over two minutes by millis().
    fours = (values % 4 == 0).all() and np.ptp(steps[steps > 0]) > 0 and step >= 200
    return 1e-6 if fours or (step > 120_000 and step % 60_000 > 1000) else 1e-3


def past_midnight(times: np.ndarray) -> np.ndarray:
    """Times of day that go on rising where they pass midnight."""
    times, known = times.copy(), ~np.isnan(times)
    wrapped = (np.diff(times[known], prepend=np.nan) < -_DAY / 2) & (times[known] < _DAY)
    times[known] += _DAY * np.cumsum(wrapped)
    return times


def moment_seconds(texts: Sequence[str] | Sequence[bytes] | np.ndarray) -> np.ndarray:
    """Dates, times or both as seconds since 1970 or since midnight, with NaN for any other text.

    Texts that have their digits in the same places are read together, so a million are quick.
    """
    try:
        written = np.array(texts, "S")
    except UnicodeError:
        written = np.array([str(text).encode("ascii", "replace") for text in texts], "S")
    written = written.astype("S64") if written.itemsize > 64 else written
    digits = written.view(np.uint8).reshape(len(written), written.itemsize)
    forms = np.frombuffer(written.tobytes().translate(_ZEROED), written.dtype)
    groups = [np.arange(len(forms))] if len(forms) else []
    if (forms != forms[:1]).any():
        order = np.argsort(forms, kind="stable")
        groups = np.split(order, np.flatnonzero(forms[order][1:] != forms[order][:-1]) + 1)
    seconds, dates = np.full(len(written), np.nan), np.full((3, len(written)), np.nan)
    for rows in groups:
        seconds[rows], dates[:, rows] = _read_form(forms[rows[0]].decode().lower(), digits[rows])
    dated = ~np.isnan(dates[0])
    if dated.any():
        seconds[dated] = np.nan_to_num(seconds[dated]) + _DAY * _days(dates[:, dated].astype(int))
    return seconds


def _read_form(form: str, digits: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
    """The time of day and the date's three numbers, in texts of one form such as `00:00:00`."""

    def number(span: tuple[int, int]) -> np.ndarray:
        return (digits[:, slice(*span)] - 48.0) @ 10.0 ** np.arange(span[1] - span[0])[::-1]

    if form.startswith("(0000, ") and form.count(",") == 7:
        return _read_tuple(np.array([number(found.span()) for found in re.finditer("0+", form)]))
    seconds: np.ndarray | float = np.nan
    if time := _TIME.search(form):
        hours, minutes, whole, part, micros = (number(time.span(n)) for n in range(1, 6))
        hours = hours % 12 + 12 * (time[6] == "pm") if time[6] else hours
        fraction = (part + micros / 1000) / 10 ** len(time[4] or "")
        seconds = 3600 * hours + 60 * minutes + whole + fraction
        form = form.replace(time[0], " " * len(time[0]))
    parts = [number(found.span()) for found in re.finditer("0+", form)]
    if month := _MONTH.search(form):
        parts.insert(1, np.full(len(digits), MONTHS.index(month[0]) + 1))
    return seconds, np.array(parts[:3]) if len(parts) >= 3 else np.nan


def _read_tuple(parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """MicroPython's `localtime` ends in the day of the year; an RTC's has a weekday fourth."""
    local = np.all((abs(parts[7] - 30.4 * (parts[1] - 1) - parts[2]) < 3) & (parts[6] < 7))
    return np.array([3600, 60, 1]) @ (parts[3:6] if local else parts[4:7]), parts[:3]


def _days(dates: np.ndarray) -> np.ndarray:
    """Days since 1970. Of the orders that 01/02/03 may be in, the one that jumps least is taken."""

    def days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
        months = 12 * (np.where(year < 100, year + 2000, year) - 1970) + month - 1
        counted = months.astype("M8[M]").astype("M8[D]").astype(int) + day - 1
        return np.where((month <= 12) & (day <= 31), counted, np.nan)

    orders = [days(*dates[list(order)]) for order in ((0, 1, 2), (2, 1, 0), (2, 0, 1))]
    return min(orders, key=lambda days: (np.isnan(days).sum(), np.nansum(np.abs(np.diff(days)))))
