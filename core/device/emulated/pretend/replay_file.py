"""The file of `?replay=FILE`: which of its columns goes into which channel of a sensor."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from perceptui.core.data.encoder import Encoder
from perceptui.core.data.matching import model_inputs
from perceptui.core.data.names import CLASS_WORDS, loose, unique_names
from perceptui.core.data.notation import is_moment
from perceptui.core.data.reading.files import read_table, with_file_class
from perceptui.core.data.table import Table
from perceptui.core.data.times import TIME_COLUMN, tick_seconds
from perceptui.core.device.emulated.pretend.recording import Recording, row_lengths, usual_step
from perceptui.core.device.emulated.pretend.typical import named_columns
from perceptui.core.errors import PerceptuiError
from perceptui.core.sensors import MOST_KEYS, Sensor, chip_with_keys, key_for
from perceptui.core.wording import counted, listing

_RATES_DIFFER = 0.02


class ReplayFile:
    """Any data that we can read, as readings. `encoder` is that of the board's model, if any."""

    def __init__(self, path: Path, encoder: Encoder | None) -> None:
        self._encoder = encoder
        self._table = read_table([path], expected=encoder.inputs if encoder else ())
        self._name = path.name
        self._label_column = self._find_label_column()
        self.notes: list[str] = []
        step = usual_step(self._table.times)
        self.rate = float(f"{1 / step:.5g}") if step else None

    def sensor_spec(self) -> str:
        """The sensor that could have made it, for when nothing else names one."""
        keys = unique_names(map(key_for, self._reading_columns()))
        if not 0 < len(keys) <= MOST_KEYS:
            raise PerceptuiError(
                f"A replay needs 1 to {MOST_KEYS:,} columns of numbers, and {self._name} has"
                f" {len(keys):,}."
            )
        chip = chip_with_keys(keys)
        return chip.spec if chip else f"custom:{','.join(keys)}"

    def recording(self, sensor: Sensor, fewest: int | None = None) -> Recording:
        """Channels after the first `fewest` may be left out of the file, and then read 0."""
        table, rows = self._table, self._rows(sensor, fewest or len(sensor.keys))
        missing = np.isnan(rows)
        if sensor.driver != "custom" and missing.any():
            table, rows = self._without(missing.any(axis=1), rows)
        self._check_scale(sensor, rows)
        if self.rate and abs(self.rate / sensor.rate - 1) > _RATES_DIFFER:
            self.notes.append(
                f"{self._name} has {self.rate:.3g} rows a second, and the sketch reads"
                f" {sensor.rate:.3g}: it {'skips' if self.rate > sensor.rate else 'repeats'} some."
            )
        lengths = row_lengths(table.times, table.recordings, sensor.rate)
        return Recording(rows, lengths, self._labels(table))

    def _rows(self, sensor: Sensor, fewest: int) -> np.ndarray:
        table, encoder, width = self._table, self._encoder, len(sensor.keys)
        named = named_columns(sensor, table.number_columns())
        if None in named and encoder and len(encoder.inputs) == width:
            with suppress(PerceptuiError):
                return model_inputs(table, encoder).astype(float)
        found = [name for name in named if name]
        names = found if found == named[: max(len(found), fewest)] else self._reading_columns()
        # By position, a column must not go to another channel than the one that its name gives.
        misplaced = any(it not in (None, *names[at : at + 1]) for at, it in enumerate(named))
        if len(names) not in (fewest, width) or misplaced:
            raise PerceptuiError(
                f"The sensor gives {listing(sensor.keys)}, but the numbers in {self._name} are"
                f" {listing(self._reading_columns()) or 'none'}. Name its columns as the sensor"
                f" does, or keep just {width} of them, in that order."
            )
        if names != found and table.has_header:
            pairs = [f"{name} as {key}" for name, key in zip(names, sensor.keys, strict=False)]
            self.notes.append(f"Replaying {listing(pairs, 6)}.")
        if len(names) < width:
            self.notes.append(f"{self._name} has no {listing(sensor.keys[len(names) :])}: all 0.")
        rows = np.zeros((table.rows, width))
        rows[:, : len(names)] = np.column_stack([table.columns[name].numbers for name in names])
        return rows

    def _without(self, lacking: np.ndarray, rows: np.ndarray) -> tuple[Table, np.ndarray]:
        if lacking.all():
            raise PerceptuiError(f"Each row of {self._name} lacks a value that the sensor gives.")
        self.notes += self._table.left_out(lacking, "a value is missing")
        return self._table.take(np.flatnonzero(~lacking)), rows[~lacking]

    def _check_scale(self, sensor: Sensor, rows: np.ndarray) -> None:
        for channel, values in zip(sensor.channels, rows.T, strict=True):
            if channel.full_scale is None:
                continue
            low, high = channel.full_scale
            beyond = int(np.count_nonzero((values < low) | (values > high)))
            limits = f"{channel.key} reads from {low:g} to {high:g} {channel.unit}".rstrip()
            if 2 * beyond > len(values):
                raise PerceptuiError(
                    f"{limits}, but in {self._name} it runs from {values.min():g} to"
                    f" {values.max():g}. Give it in the sensor's units, or use a custom sensor."
                )
            if beyond:
                self.notes.append(f"{limits}, which cuts {counted(beyond, 'row')} of {self._name}.")

    def _reading_columns(self) -> list[str]:
        """The columns of numbers, less the clock and the class."""
        table = self._table
        names = [name for name in table.number_columns() if name != self._label_column]
        names = [name for name in names if table.columns[name].variety]
        clocks = (
            name
            for name in names
            if table.times is not None and tick_seconds(name, table.columns[name].numbers)
        )
        clock = TIME_COLUMN if TIME_COLUMN in names else next(clocks, None)
        return [name for name in names if name != clock]

    def _find_label_column(self) -> str | None:
        table, encoder = self._table, self._encoder
        known = {*CLASS_WORDS, *([loose(encoder.targets[0].name)] if encoder else [])}
        if encoder and not encoder.labels:
            known = set(CLASS_WORDS)
        words = [
            name
            for name, cells in table.columns.items()
            if cells.variety and not cells.numeric and not is_moment(cells.texts(slice(1))[0])
        ]
        named = (name for name in table.names if loose(name) in known)
        return table.file_class or next(named, words[0] if len(words) == 1 else None)

    def _labels(self, table: Table) -> list[str] | None:
        name = self._label_column
        if name is None and len(set(table.files)) > 1:
            table = with_file_class(table)
            name = table.file_class
        if name is None:
            return None
        codes, labels = table.columns[name].labels
        return np.array(labels, object)[codes].tolist()
