"""Columns that a network should not learn from. Predicting well is never the reason."""

from collections.abc import Mapping

import numpy as np

from perceptui.core.data.cells import Cells, label_key
from perceptui.core.data.correlation import class_means, explained
from perceptui.core.data.limits import MAX_LABELS
from perceptui.core.data.names import SPLIT_WORDS, names_recordings, position_in, words_in
from perceptui.core.data.notation import is_moment
from perceptui.core.data.reasons import Reason
from perceptui.core.data.settings import Kind
from perceptui.core.data.table import Table
from perceptui.core.data.times import TIME_COLUMN, is_running

_ID_WORDS = {"id", "uuid", "guid", "rownum", "rowid", "rownames", "unnamed", "identifier"}
# These name an identifier only where the values are many: a sample, but not a UV index.
_SERIAL_WORDS = {"index", "idx", "no", "nr", "num", "number", "code", "key", "serial", "row", "#"}
_WHO_WORDS = {"subject", "patient", "participant", "customer", "user", "sample", "specimen"}
_CHECKSUM_WORDS = {"checksum", "chksum", "cksum", "crc", "crc8", "crc16", "crc32"}
_TEXT_WORDS = {"name", "comment", "comments", "note", "notes", "remarks", "description"}
_STAMP_WORDS = {"timestamp", "datetime", "date", "unixtime"}
_TIMER_WORDS = {"millis", "micros", "uptime"}  # a clock, but echo_micros is a measurement
_COUNTER_WORDS = {"n", "i", "seq", "count", "counter", "frame"}
_CLOCK_WORDS = {"time", "t", "ms", "us", "ts", "sec", "seconds", "elapsed"}
_ENOUGH_ROWS = 10  # to tell a pattern from chance


def reason_to_ignore(table: Table, name: str) -> Reason | str | None:
    """What is wrong with a column, whatever the target."""
    cells = table.columns[name]
    words = words_in(name)
    if name == table.file_class:
        return Reason.FILE_NAMES
    if not cells.has_variety(1):
        return Reason.EMPTY
    if name == TIME_COLUMN and cells.numeric and is_running(cells.numbers):
        return Reason.TIME  # as a capture writes it
    if not cells.has_variety(2) and table.rows > 1 and (cells.numeric or not cells.blank.any()):
        return Reason.CONSTANT
    if (hint := table.hints.get(name)) and hint.role == "ignore":
        return hint.reason
    if names_recordings(name) and 3 * cells.variety <= table.rows:
        return Reason.RECORDING
    if _CHECKSUM_WORDS.intersection(words[:1]) and cells.numeric and cells.variety > 10:
        return Reason.CHECKSUM
    if _ID_WORDS & {words[0], words[-1]} and (cells.whole or not cells.numeric):
        return Reason.IDENTIFIER
    if cells.numeric:
        return _screen_numbers(table, name, words)
    return _screen_labels(cells, words)


def runs_in_order(table: Table, name: str) -> bool:
    """Whether a column rises, as a clock does, but for the odd restart."""
    cells = table.columns[name]
    if cells.numeric:
        steps = np.diff(cells.numbers[:5000])
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    else:
        texts = np.array(cells.texts(slice(5000)), object)
        # Dates are as often listed with the newest first.
        later, earlier = texts[1:] > texts[:-1], texts[1:] < texts[:-1]
        falls, rises = sorted([np.count_nonzero(later), np.count_nonzero(earlier)])
    return bool(
        rises >= _ENOUGH_ROWS - 1 and falls <= rises // 20 + len(table.files) - 1 < rises / 4
    )


def _screen_numbers(table: Table, name: str, words: list[str]) -> Reason | None:
    cells = table.columns[name]
    if _STAMP_WORDS & {words[0], words[-1]} or _TIMER_WORDS.issuperset(words):
        return Reason.TIME
    # A time can be a measurement too, but then it goes up and down.
    timed = words[0] in _CLOCK_WORDS or words[-1] == "time" or _TIMER_WORDS.intersection(words)
    if timed and runs_in_order(table, name):
        return Reason.TIME
    if _since_1970(cells.glimpse) and _since_1970(cells.distinct) and runs_in_order(table, name):
        return Reason.TIME
    if table.rows < _ENOUGH_ROWS or not cells.whole:
        return None
    first, last = cells.distinct[[0, -1]]
    if first >= 1900_00_00 and last < 2100_00_00 and _are_packed_dates(cells.distinct):
        return Reason.TIME
    if words[-1] in _WHO_WORDS and cells.variety > 2 and words[-1] != "sample":
        return Reason.IDENTIFIER
    if 2 * cells.variety * len(table.files) < table.rows:
        return None
    if words[-1] in _SERIAL_WORDS | _WHO_WORDS and 2 * cells.variety >= table.rows:
        return Reason.IDENTIFIER
    # Only a name can say that a column is a row number whatever the others show: see `sweeps`.
    unnamed = table.has_header and not table.is_log and position_in(name) == 0
    if unnamed or words[-1] in _COUNTER_WORDS | _SERIAL_WORDS:
        counts = np.mean(np.diff(cells.numbers) == 1) >= 0.9
        if counts or cells.variety == table.rows == last - first + 1:
            return Reason.ROW_NUMBER
    return None


def _since_1970(ordered: np.ndarray) -> bool:
    """Whether all could be Unix times, in seconds or milliseconds."""
    return not len(ordered) or any(
        1e9 * unit < ordered[0] and ordered[-1] < 2.5e9 * unit for unit in (1, 1000)
    )


def _are_packed_dates(values: np.ndarray) -> bool:
    """Such as 20240110."""
    months, days = np.divmod(values % 10_000, 100)
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def _screen_labels(cells: Cells, words: list[str]) -> Reason | None:
    labels = cells.labels.texts
    sample = [label for label in labels[:: len(labels) // 50 + 1] if label]
    if sum(map(is_moment, sample)) > 0.8 * len(sample):
        return Reason.TIME
    if len(labels) <= 4 and SPLIT_WORDS.issuperset(map(label_key, sample)):
        return Reason.EARLIER_SPLIT
    if words[-1] in _WHO_WORDS and cells.variety > 5:
        return Reason.IDENTIFIER
    filled = np.count_nonzero(~cells.blank)
    if filled < min(_ENOUGH_ROWS // 2, len(cells) / 20):
        return Reason.NEARLY_EMPTY
    if filled >= _ENOUGH_ROWS // 2 and cells.variety > max(0.5 * filled, min(20, 0.9 * filled)):
        return Reason.FREE_TEXT
    prose = np.mean([label.count(" ") for label in sample or [""]]) >= 4 and cells.variety > 10
    if prose or (words[-1] in _TEXT_WORDS and (words[-1] != "name" or cells.variety > 20)):
        return Reason.FREE_TEXT
    if cells.variety > MAX_LABELS:
        return Reason.TOO_MANY_LABELS
    return None


def unnamed_identifier(table: Table, name: str, targets: Mapping[str, Kind]) -> Reason | None:
    """Long whole numbers at one end of a row, which say nothing of the target."""
    own = list(table.columns)
    if table.file_class in table.columns:
        own.remove(table.file_class)
    if name not in (own[0], own[-1]) or not is_serial(table, name):
        return None
    # Several such columns are the channels of a fine sensor.
    if any(is_serial(table, other) for other in own if other != name and other not in targets):
        return None
    ranks = np.searchsorted(table.columns[name].distinct, table.columns[name].numbers)
    for target, kind in targets.items():
        answers = table.columns[target]
        expected = answers.numbers
        if kind == "label":
            expected = class_means(ranks, answers.labels.codes)
        if explained(ranks, expected) > 0.2:
            return None
    return Reason.IDENTIFIER


def is_serial(table: Table, name: str) -> bool:
    """Whether a column has no name, and holds long whole numbers such as are handed out."""
    cells = table.columns[name]
    if position_in(name) is None or not cells.whole or cells.variety < _ENOUGH_ROWS:
        return False
    if table.rows < 2 * _ENOUGH_ROWS or cells.distinct[0] < 0:
        return False
    # A measurement repeats because its values lie close together, or are round.
    gaps = np.diff(cells.distinct)
    scattered = np.median(gaps) > 100 and np.median(gaps % 10) > 0 and np.ptp(gaps) > 100
    long = cells.distinct[cells.variety // 2] >= 10_000
    return bool(long and (scattered or cells.variety > 0.6 * table.rows))
