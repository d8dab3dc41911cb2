"""The same text from a file and from a port, each as its columns."""

import re
from pathlib import Path

from perceptui.core.data.reading.files import read_table
from perceptui.core.data.times import TIME_COLUMN
from perceptui.core.device.capture import MOST_ROWS, Take
from perceptui.core.device.listener import Listener
from perceptui.core.device.transcript import RECEIVED, Line, LineSplitter
from perceptui.core.errors import PerceptuiError
from tests.core.data.conftest import content


def from_file(text):
    Path("log.txt").write_bytes(text.encode())
    return read_table([Path("log.txt")])


def reading_in(line):
    """What a port makes of one line alone; None if it is no reading."""
    return Listener().hear([Line(0, RECEIVED, f"{line}\r\n".encode(errors="replace"))])[0].parsed


def record(text, rows=MOST_ROWS, lines_at_once=1, label="one", out="take.csv"):
    """A take of the text, and the listener that heard it."""
    splitter, listener, take = LineSplitter(), Listener(), Take(Path(out), label, rows)
    splitter.feed(b"")
    lines = splitter.feed(text.replace("\n", "\r\n").encode()) + splitter.finish()
    for start in range(0, len(lines), lines_at_once):
        take.add(listener.hear(lines[start : start + lines_at_once]), listener.stream)
    take.finish()
    return take, listener


def from_port(text, lines_at_once=1):
    """The take's columns, less the two that every take has."""
    Path("take.csv").unlink(missing_ok=True)
    take, listener = record(text, lines_at_once=lines_at_once)
    if take.problem:
        raise PerceptuiError(take.problem)
    columns = measured(read_table([take.path]))
    del columns["label"]
    live = listener.readings.recent()[-1]
    assert {*live.keys, *dict(live.words)} == {name.replace("label_2", "label") for name in columns}
    return {name.replace("label_2", "label"): cells for name, cells in columns.items()}


def measured(table):
    """A table's columns, less written dates and times."""
    return {
        name: cells
        for name, cells in content(table).items()
        if name != TIME_COLUMN and not re.fullmatch(r"\d+([-/.:]\w+){2}.*", str(cells[0]))
    }
