"""Whether a dataset is windowed, and how: the user's settings, or else what the samples show."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perceptui.core.data.groups import RowGroups
from perceptui.core.data.motion import fitting
from perceptui.core.data.motion.detection import is_motion
from perceptui.core.data.motion.features import to_levels
from perceptui.core.data.motion.gestures import are_gestures
from perceptui.core.data.motion.recordings import in_hertz
from perceptui.core.data.motion.samples import (
    Samples,
    breaks_in,
    differs,
    gather,
    rates_of,
    resampled,
    usual_rate,
    without_glitches,
)
from perceptui.core.data.motion.window import MAX_CHANNELS, MAX_LENGTH, MIN_LENGTH
from perceptui.core.data.motion.windowing import WindowedPart, Windowing
from perceptui.core.data.names import words_in
from perceptui.core.data.order import Order
from perceptui.core.data.reasons import Reason
from perceptui.core.data.roles import ColumnRole
from perceptui.core.data.settings import DataSettings
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.wording import counted, listing

_MISREAD = 200  # a clock that is this many times off the stated rate counts in another unit
_MOST_UPSAMPLING = 10
_FEWEST_WINDOWS = 5  # of a class, or else its tail would hold none
# What a class means cannot be read from its values: these say that it is no gesture.
_BACKGROUND = re.compile(
    r"negatives?|idle|none|nothing|noise|rest|resting|still|others?|background|random"
    r"|(no|not|not a|non) ?(gesture|motion|movement|move|spell)s?"
)
_NO_WINDOW = "give --window none to judge one row at a time"


def choose_windowing(
    table: Table,
    roles: Sequence[ColumnRole],
    settings: DataSettings,
    groups: RowGroups,
    trained: np.ndarray,
) -> Windowing | None:
    """None for readings that are judged one row at a time. Only the `trained` rows have a say."""
    asked = settings.window not in (None, "auto") or settings.motion is not None
    if settings.window == "none" or (settings.split == "rows" and not asked):
        return None
    if settings.split == "rows":
        raise PerceptuiError(
            "Windows need rows that follow one another, so they cannot be split by rows. "
            f"Split by tail or files, or {_NO_WINDOW}."
        )
    inputs = [column for column in roles if column.role == "input"]
    target = next(column for column in roles if column.role == "target")
    by_take = target.kind == "label" or groups.levels is not None
    if not asked and (not by_take or len(inputs) > 2 * MAX_CHANNELS):
        return None
    is_log = groups.order in (Order.TIME, Order.REPEATS)
    in_order = is_log or groups.in_time_order
    dividers = [c.name for c in roles if c.reason is Reason.RECORDING and in_order]
    dividers += [c.name for c in roles if c.role == "target" and c.kind == "label"]
    breaks = breaks_in(table, dividers)
    if not asked and MIN_LENGTH * np.count_nonzero(breaks[trained]) > len(trained):
        return None
    channels = [c for c in inputs if c.reason is Reason.CHOSEN or _moves(table, c, breaks)]
    if problem := _unfit(channels):
        if asked:
            raise PerceptuiError(f"{problem}, or {_NO_WINDOW}.")
        return None

    names = tuple(column.name for column in channels)
    samples = gather(table, names, trained, breaks)
    samples = samples._replace(readings=without_glitches(samples.readings))
    codes = table.columns[target.name].labels if by_take else None
    classes = codes.codes[samples.rows[samples.firsts]] if codes else 0 * samples.firsts
    rates = rates_of(samples, table.times)
    clock = usual_rate(rates, samples.sizes)
    by_clock = bool(clock and 1 / _MISREAD < (settings.rate or clock) / clock < _MISREAD)
    own_rate = clock if by_clock else settings.rate
    if not (asked or is_motion(samples, classes, names, own_rate, is_log)):
        return None

    rate = settings.rate or clock
    if by_clock and rate and rate > _MOST_UPSAMPLING * (slowest := np.nanmin(rates)):
        if settings.rate:
            raise PerceptuiError(
                f"By its clock, {table.title} has as few as {slowest:.4g} readings a second, which "
                f"cannot be made into {rate:g}. Give a lower --rate."
            )
        by_clock = False  # the clock is at fault
    samples = resampled(samples, rates, rate if by_clock else None)
    gestures = settings.motion is None and are_gestures(samples, classes, rate)
    motion = settings.motion or ("gesture" if gestures else "continuous")
    length = _length(settings.window, rate)
    windowing = Windowing(motion, names, tuple(dividers), rate, by_clock, length)
    if motion == "gesture":
        labels = codes.texts if codes and target.kind == "label" else ()
        background = _background(names, samples, classes, labels, settings.background)
        return replace(windowing, background=background)
    length = length or fitting.continuous_length(samples, classes, rate)
    if (
        not asked
        and np.median(np.bincount(classes, samples.sizes)[classes]) < _FEWEST_WINDOWS * length
    ):
        return None
    for label in np.unique(classes):
        if (longest := samples.sizes[classes == label].max()) < length:
            if not asked:
                return None
            raise PerceptuiError(
                f"A window of {length:,} readings is longer than any training take"
                f"{f' of {codes.texts[label]}' if codes else ''}, which has at most {longest:,}. "
                f"Give a shorter --window, record for longer, or {_NO_WINDOW}."
            )
    return replace(windowing, length=length)


def with_channels(roles: Sequence[ColumnRole], windowing: Windowing) -> tuple[ColumnRole, ...]:
    """The roles, with the inputs left out that no window can take."""
    return tuple(
        column._replace(role="ignore", reason=Reason.SETTING)
        if column.role == "input" and column.name not in windowing.channels
        else column
        for column in roles
    )


def regrouped(
    groups: RowGroups, windowing: Windowing, rows: np.ndarray, breaks: np.ndarray
) -> RowGroups:
    """The groups as a split of motion needs them. Each gesture is a recording of its own."""
    groups = groups._replace(order=Order.TIME, truth_table=False)
    if windowing.motion == "continuous":
        return groups
    takes = np.cumsum(breaks[rows] | (np.diff(rows, prepend=-2) != 1), dtype=np.int32)
    return groups._replace(recordings=takes, sittings=takes)


def motion_notes(train: WindowedPart, rows: np.ndarray, settings: DataSettings) -> list[str]:
    """What was chosen, and what became of the `rows` that did not suit it."""
    window, windowing, table = train.window, train.windowing, train.table
    notes = [f"The readings are taken as {window.describe()}."]
    if settings.window in (None, "auto") and settings.motion is None:
        notes[0] += " The settings motion and window overrule that; a window of none is one row."
    if window.rate is None:
        notes.append(
            "The data has no clock. Give --rate HZ, so that the board can sample as it did."
        )
    if labels := windowing.background:
        notes.append(
            f"{listing(labels)} is taken to be no gesture, so a take of it is also right when it "
            "does not fire the trigger."
        )
        if settings.background is None:
            notes[-1] += " If it is a gesture, set data.background to none, or to other classes."
    samples = gather(table, (), rows, windowing.breaks(table))
    rates = rates_of(samples, table.times)
    if windowing.by_clock and window.rate and (other := differs(rates, window.rate)).any():
        takes, found = counted(int(other.sum()), "take"), in_hertz(rates[other])
        notes.append(f"Resampled {takes} from {found} to {window.rate:.4g} Hz.")
    stretch = np.nan_to_num((window.rate or 1) / rates, nan=1) if windowing.by_clock else 1
    if not window.trigger and (short := np.rint(samples.sizes * stretch) < window.length).any():
        flags = np.zeros(table.rows, bool)
        flags[rows] = short.repeat(samples.sizes)
        notes += table.left_out(flags, "in stretches shorter than a window")
    return notes


def _moves(table: Table, column: ColumnRole, breaks: np.ndarray) -> bool:
    """Whether a column ever changes within a stream, or never at all, as in a fault detector."""
    cells = table.columns[column.name]
    values = cells.numbers if column.kind == "number" else cells.labels.codes
    changes = np.abs(np.diff(values)) > 0
    return bool((changes & ~breaks[1:]).any() or not changes.any())


def _unfit(channels: Sequence[ColumnRole]) -> str | None:
    if labels := [column.name for column in channels if column.kind == "label"]:
        return f"A window takes numbers, not labels. Leave out {listing(labels, 4)} with --ignore"
    if not channels:
        return "No input changes within a take, so there is no motion. Check the columns"
    if len(channels) > MAX_CHANNELS:
        return (
            f"A window takes up to {MAX_CHANNELS} channels, and the data has {len(channels):,}. "
            "Leave some out with --ignore"
        )
    return None


def _length(setting: int | str | None, rate: float | None) -> int | None:
    if setting is None or setting == "auto":
        return None
    text = str(setting)
    samples = float(text.rstrip("ms "))
    if text.endswith("s"):
        if rate is None:
            raise PerceptuiError(
                f"A window of {text} needs the sample rate, and the data has no clock. "
                "Give --rate HZ, or the window in readings."
            )
        samples *= rate / (1000 if text.endswith("ms") else 1)
    if not MIN_LENGTH <= samples <= MAX_LENGTH:
        raise PerceptuiError(
            f"A window has {MIN_LENGTH} to {MAX_LENGTH:,} readings, and {text} is {samples:,.0f}."
        )
    return fitting.whole_length(samples)


def _background(
    channels: Sequence[str],
    samples: Samples,
    classes: np.ndarray,
    labels: Sequence[str],
    chosen: Sequence[str] | None,
) -> tuple[str, ...]:
    """The classes that are no gesture: the `chosen`, or else those still or named so."""
    if chosen is not None:
        known = {label.casefold(): label for label in labels} | {label: label for label in labels}
        found = {name: known.get(name, known.get(name.casefold())) for name in chosen}
        if strange := [name for name, label in found.items() if label is None]:
            raise PerceptuiError(
                f"data.background names {listing(strange, 4)}, which is no class of this data."
                + (f" Choose from {listing(labels, 6)}." if len(labels) else "")
            )
        return tuple(label for label in labels if label in found.values())
    if len(labels) < 2:
        return ()
    levels = to_levels(fitting.fit_scales(channels, samples.readings, None), samples.readings)
    still = fitting.still_classes(levels[list(fitting.lively_channels(levels))], samples, classes)
    return tuple(
        labels[code]
        for code in np.unique(classes)
        if code in still or _BACKGROUND.fullmatch(" ".join(words_in(labels[code])))
    )
