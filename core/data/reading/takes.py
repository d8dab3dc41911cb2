"""Finds the takes within one file, from what stands between its rows.

Sketches print a blank line or a marker between takes. But a plain table may have a stray blank
line, and a log a message, so a gap ends a take only where the gaps form a pattern.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from perceptui.core.data.cells import Cells, TextCells
from perceptui.core.data.names import CLASS_WORDS, TARGET_WORDS, names_recordings
from perceptui.core.data.table import Origin, RoleHint, Table
from perceptui.core.wording import listing

_SHORTEST = 4  # rows in a typical take
_SHORTEST_RUN = 100  # rows at one setting, where no line marks its end
_FEWEST_UNEVEN = 4  # takes, to believe in ones of unlike lengths that only blank lines divide
_JUDGED_ROWS = 100_000
_JUDGED_COLUMNS = 24
_MOST_TEXTS = 200  # different lines between the rows, among which to look for classes
_FILLER = b' \t,;"'  # what a spreadsheet makes of a blank line
_DIGITS = re.compile(rb"\d+")
_WORDS = re.compile(rb"[A-Za-z]{2,}")
_NAME = re.compile(rb"[A-Za-z\x80-\xff][A-Za-z_\x80-\xff]*")
_STAMP = re.compile(rb"^[\[ 0-]*0:0:0[.,0]*\]? *-?>?")  # a monitor's, once its digits are zeros
_MEANT = re.compile(  # what is surely a marker, whatever the readings around it do
    rb"^[-=#*]|^[\W0]*$|start|begin|\bend|stop|next|take|record|trial|gesture", re.IGNORECASE
)
_LEFT_OUT = re.compile("Left out|Skipped")
_BOOT = re.compile(rb"boot|rst[: ]|^ets ", re.IGNORECASE)
_DASHES = re.compile(rb"\n((?:-[,;\t ]+)+-)[,;\t ]*(\d*) *(?=\n|\Z)")  # -,-,- or -,-,-,7
_NUMBERS = re.compile(rb"\s*([-+.\deE,;\t ]*\d[,;\t ]*)\n")


def without_dashes(content: bytes) -> bytes:
    """The text with a blank line for each `-,-,-`: among numbers, that is a marker and no row."""
    first = _DASHES.search(text := b"\n" + content)
    if not first or not (row := _NUMBERS.match(text, first.end())):
        return content
    if first[2] and len(re.findall(rb"[^,;\s]+", row[1])) > first[1].count(b"-"):
        return content  # the number has a column, so this is a row with gaps
    return _DASHES.sub(b"\n", text)[1:]


def with_takes(table: Table, content: bytes, reread: Callable[[bytes], Table]) -> tuple[Table, str]:
    """One file's table, with a recording for each take, if it has several; and how they were found.

    `reread` parses the file without its markers, in the rare case that the table must be made anew.
    """
    if table.rows < 2 * _SHORTEST:
        return table, ""
    after_gaps = _after_gaps(table.lines)
    gaps = _Gaps(table, content, after_gaps) if len(after_gaps) else None
    if gaps and (found := gaps.takes()):
        starts, markers, divider, classes = found
        if markers and gaps.hold_only(markers):
            rows = replace(table, notes=[note for note in table.notes if not _LEFT_OUT.match(note)])
        else:  # the notes must tell of the other lines alone
            rows = reread(gaps.text_without(markers)) if markers else table
        rows = _divided(rows, np.searchsorted(rows.lines, table.lines[starts]))
        labelled = any(name.casefold() in CLASS_WORDS for name in rows.names)
        if len(classes) == len(rows.origins) and not labelled:
            labels = TextCells.of(classes).take(rows.recordings)
            rows = replace(rows, columns={**rows.columns, "label": labels})
        return rows, f"between {divider}"
    if named := [name for name in table.names if names_recordings(name)]:
        changes = [np.diff(table.columns[name].labels.codes) != 0 for name in named]
        starts = np.flatnonzero(np.any(changes, axis=0)) + 1
        if len(starts) and np.median(_lengths(starts, table.rows)) >= _SHORTEST:
            return _divided(table, starts), f"named in {listing(named)}"
    if settings := _settings(table):
        changes = [np.diff(_values(table.columns[name])) != 0 for name in settings]
        starts = np.flatnonzero(np.any(changes, axis=0)) + 1
        lengths = _lengths(starts, table.rows)
        several = len(lengths) > max(table.columns[name].variety for name in settings)
        if several and lengths.min() >= _SHORTEST_RUN and _even(lengths) and _flows(table, starts):
            table = replace(table, hints=_class_hint(table, settings))
            return _divided(table, starts), f"one for each setting of {listing(settings)}"
    return table, ""


class _Gaps:
    """The lines that stand between a file's rows, and before and after them."""

    def __init__(self, table: Table, content: bytes, after_gaps: np.ndarray) -> None:
        self._table = table
        self._content = content if content.endswith(b"\n") else content + b"\n"
        feeds = np.flatnonzero(np.frombuffer(self._content, np.uint8) == ord("\n"))
        self._ends = np.append(-1, feeds)  # by line number
        edges = np.concatenate([[0], table.lines, [len(self._ends)]])
        span = int(np.median(np.diff(table.lines)))  # the lines that one reading takes
        # By the text of a line less its numbers: the rows that come next, and its line numbers.
        self._rows: dict[bytes, set[int]] = {}
        self._lines: dict[bytes, list[int]] = {}
        # A message within a reading of several lines pushes the last of them into the gap.
        unbroken = table.lines[:-1][np.diff(table.lines) == span][:50]
        own = {self._words(first + line) for first in unbroken for line in range(1, span)} - {b""}
        self._complete = True  # whether every gap's lines are listed
        for row in (0, *after_gaps.tolist(), table.rows):
            numbers = range(edges[row] + (span if row else 1), edges[row + 1])
            if row > 0 and own and any(self._words(number) in own for number in numbers):
                self._complete = False
                continue
            for number in numbers:
                text = _STAMP.sub(b"", _DIGITS.sub(b"0", self._line(number))).strip(_FILLER)
                self._rows.setdefault(text, set()).add(row)
                self._lines.setdefault(text, []).append(number)
        self._classes: dict[bytes, dict[int, str]] = {}  # by text, and by the row that comes next
        self._join_classes()

    def _join_classes(self) -> None:
        """Lines that differ in one word, as `punch 1` and `flex 2` do, are one marker."""
        alike: defaultdict[bytes, dict[bytes, str]] = defaultdict(dict)
        for text in list(self._rows)[:_MOST_TEXTS]:
            for word in _NAME.finditer(text[:200]):
                if (rest := text[: word.start()] + b"\1" + text[word.end() :]) != b"\1":
                    alike[rest][text] = word[0].decode(errors="replace")
        for rest, words in alike.items():
            pairs = [
                (row, word) for text, word in words.items() for row in self._rows.get(text, ())
            ]
            # Two of them in one gap, as `take 1 ends` and `take 2 starts` are, name no class.
            if len({word for _, word in pairs}) > 1 and len(dict(pairs)) == len(pairs):
                self._classes[rest], self._rows[rest] = dict(pairs), {row for row, _ in pairs}
                self._lines[rest] = sorted(n for text in words for n in self._lines.pop(text, ()))
                for text in words:
                    self._rows.pop(text, None)

    def takes(self) -> tuple[np.ndarray, list[int], str, list[str]] | None:
        """The later takes' first rows, the markers' lines, what to call them, and any classes."""
        counts = Counter({text: len(rows) for text, rows in self._rows.items() if text})
        markers = [text for text, count in counts.most_common(3) if count > 1]
        markers = [text for text in markers if not self._reports_a_value(text)]
        for text in [*markers, b""]:
            if len(starts := self._starts(text)):
                # Other lines that come with it, such as "Move now", are markers too.
                usual = [t for t in markers if 2 * len(self._rows[t] & {*starts}) > len(starts)]
                # A board's first words stay, since they show that the line before may be cut.
                usual = [t for t in usual if not _BOOT.search(t)]
                lines = [n for t in usual for n in self._lines[t][self._is_header(t) :]]
                named = self._classes.get(text, {})
                places = [0, *starts] if 0 in named else [*starts, self._table.rows]
                classes = [named[row] for row in places if row in named]
                return starts, lines, "marker lines" if text else "blank lines", classes
        return None

    def hold_only(self, markers: list[int]) -> bool:
        """Whether no line but these was left out. A header and blank lines do not count."""
        known = set(markers)
        others = (own[self._is_header(text) :] for text, own in self._lines.items() if text)
        return self._complete and all(map(known.issuperset, others))

    def text_without(self, lines: list[int]) -> bytes:
        """The file with some lines left blank."""
        numbers = np.sort(lines)
        firsts, lasts = [0, *self._ends[numbers]], [*self._ends[numbers - 1] + 1, None]
        return b"".join(self._content[a:b] for a, b in zip(firsts, lasts, strict=True))

    def _line(self, number: int) -> bytes:
        return self._content[self._ends[number - 1] + 1 : self._ends[number]]

    def _words(self, number: int) -> bytes:
        return b" ".join(_WORDS.findall(self._line(number)))

    def _reports_a_value(self, text: bytes) -> bool:
        """A marker may count takes or time. A line whose number rises and falls is a message."""
        keys = (re.escape(_DIGITS.sub(b"0", name.encode())) for name in self._table.names[:50])
        if re.search(rb"0\.0|(?i:nan)|\b(?:%b)\s*[:=]\s*-?0" % b"|".join(keys), text):
            return True
        numbers = [_DIGITS.findall(self._line(number))[-1:] for number in self._lines[text][:200]]
        counts = np.array([int(own[0][:18]) for own in numbers if own])
        falls = (np.diff(counts) < 0) & (counts[1:] > 1)  # a count may start again for each class
        return b"0" in text and len(falls) > 0 and bool(falls.mean() > 0.2)

    def _is_header(self, text: bytes) -> bool:
        names = (_DIGITS.sub(b"0", name.encode()) for name in self._table.names)
        return 0 in self._rows[text] and all(name in text for name in names)

    def _starts(self, text: bytes) -> np.ndarray:
        """Where such lines divide the rows into takes; nowhere, unless they are seen to."""
        table, rows = self._table, self._rows.get(text, set())
        starts = np.array(sorted(rows - {0, table.rows}), int)
        if not len(starts):
            return starts
        starts = _without_strays(starts, table.rows)
        lengths = _lengths(starts, table.rows)
        usual = np.median(lengths)
        # A sketch prints its marker for every take, so there is one before or after them all.
        framed = table.rows in rows or (bool(text) and 0 in rows and not self._is_header(text))
        announced = bool(text) and framed
        if announced:
            patterned = True
        elif _even(lengths):
            patterned = len(lengths) > 2 or (framed and _flows(table, starts))
        else:
            alike = np.mean((lengths > usual / 3) & (lengths < usual * 3)) >= 0.9
            enough = len(lengths) >= _FEWEST_UNEVEN + (not framed)
            patterned = not text and enough and bool(alike) and _flows(table, starts[:0])
        if not patterned or usual < _SHORTEST:
            return starts[:0]
        if text and not (_MEANT.search(text) or self._is_header(text) or _jumps(table, starts)):
            return starts[:0]  # a message such as `WiFi OK`, amid a signal that runs on
        if announced and _flows(table, starts):
            return starts
        unbroken = not announced and _clock_runs_on(table, starts)
        return starts[:0] if unbroken or _is_plain_table(table, starts) else starts


def _after_gaps(lines: np.ndarray) -> np.ndarray:
    steps = np.diff(lines)
    found = np.flatnonzero(steps > np.median(steps)) + 1 if len(steps) else steps
    return found if _SHORTEST * len(found) <= len(lines) else found[:0]


def _lengths(starts: np.ndarray, rows: int) -> np.ndarray:
    return np.diff(starts, prepend=0, append=rows)


def _even(lengths: np.ndarray) -> bool:
    usual = np.median(lengths)
    return bool(np.mean(np.abs(lengths - usual) <= usual / 20) >= 0.75)


def _without_strays(starts: np.ndarray, rows: int) -> np.ndarray:
    """Among takes of one length, two pieces that add up to that length are one take."""
    lengths = _lengths(starts, rows)
    sizes, counts = np.unique(lengths, return_counts=True)
    if counts.max() < 2:
        return starts
    return starts[lengths[:-1] + lengths[1:] != sizes[counts.argmax()]]


def _clock_runs_on(table: Table, starts: np.ndarray) -> bool:
    if table.times is None:
        return False
    steps = np.diff(table.times)
    across = steps[starts - 1]
    return bool(np.mean((across > 0) & (across < 1.5 * np.nanmedian(steps))) > 0.5)


def _jumps(table: Table, starts: np.ndarray) -> bool:
    """Whether the time or some value changes far more from piece to piece than within them."""
    columns = [table.columns[name].numbers for name in table.number_columns()[:_JUDGED_COLUMNS]]
    for values in columns if table.times is None else [table.times, *columns]:
        steps = np.nan_to_num(np.diff(values)) ** 2
        if steps[starts - 1].mean() > 4 * np.delete(steps, starts - 1).mean():
            return True
    return False


def _is_plain_table(table: Table, starts: np.ndarray) -> bool:
    """Whether a column of classes shows that the pieces are no takes."""
    for name in {table.names[0], table.names[-1]}:
        cells = table.columns[name]
        classes = not cells.numeric or name.casefold() in TARGET_WORDS
        if classes and 1 < cells.variety < table.rows / 2:
            changes = np.flatnonzero(np.diff(cells.labels.codes)) + 1
            if 2 * len(np.setdiff1d(changes, starts)) > len(starts):
                return True  # a take has one class
            if len(starts) < cells.variety and not _flows(table, starts):
                return True  # a table with a blank line between its classes
    return False


def _flows(table: Table, starts: np.ndarray) -> bool:
    """Whether, within each piece, a reading tells something of the next, as a sensor's does."""
    pieces = np.repeat(np.arange(len(starts) + 1), _lengths(starts, table.rows))[:_JUDGED_ROWS]
    sizes = np.bincount(pieces)
    related = []
    for name in table.number_columns()[:_JUDGED_COLUMNS]:
        values = np.nan_to_num(table.columns[name].numbers[:_JUDGED_ROWS])
        values = values - (np.bincount(pieces, values) / sizes)[pieces]
        spread = np.bincount(pieces, values * values)
        if (varies := spread > 1e-12).any():
            # A fast vibration correlates with its next reading as strongly, but negatively.
            shared = np.bincount(pieces, values * np.append(values[1:], 0))
            related.append(np.mean(np.abs(shared[varies]) / spread[varies]))
    by_chance = 2 / np.sqrt(np.median(sizes))
    return bool(related) and np.median(related) > np.clip(by_chance, 0.1, 0.6)


def _settings(table: Table) -> list[str]:
    """The columns that hold still for long runs, as the settings of an experiment do."""
    if table.rows < _FEWEST_UNEVEN * _SHORTEST_RUN or len(table.names) > _JUDGED_COLUMNS:
        return []
    first = slice(_SHORTEST_RUN)
    return [
        name
        for name, cells in table.columns.items()
        if len(set(cells.texts(first))) == 1 and cells.variety > 1
    ]


def _class_hint(table: Table, settings: list[str]) -> dict[str, RoleHint]:
    """Where settings come before a sensor's axes, the first is the class: no axis is a target."""
    named = any(name.casefold() in TARGET_WORDS for name in table.names)
    if named or settings[0] != table.names[0] or len(table.names) - len(settings) < 3:
        return {}
    return {settings[0]: RoleHint("target", "the first setting of each take")}


def _values(cells: Cells) -> np.ndarray:
    return cells.numbers if cells.numeric else cells.labels.codes


def _divided(table: Table, starts: np.ndarray) -> Table:
    lengths = _lengths(np.unique(starts[(starts > 0) & (starts < table.rows)]), table.rows)
    recordings = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    origins = tuple(Origin(table.files[0], take + 1) for take in range(len(lengths)))
    return replace(table, origins=origins, recordings=recordings, is_log=True)
