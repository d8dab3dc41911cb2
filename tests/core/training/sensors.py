"""Generated sensors, with the faults of real ones, that can always give fresh rows."""

from pathlib import Path

import numpy as np
import pandas as pd


class Sensor:
    """Everything about it follows from the seed: its classes, its faults, and how it is saved."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        classes, channels = random.integers(2, 6), random.integers(1, 5)
        self.layout = random.choice(["table", "log", "timed log", "takes"])
        self.rows = int(np.exp(random.uniform(np.log(80), np.log(2000))))
        self.centres = 500 + random.normal(0, random.choice([25, 60, 150]), (classes, channels))
        self.shares = np.ones(classes)
        self.shares[-1] = random.choice([1, 1, 0.1])  # a rare class
        self.dead = random.random() < 0.25  # a plateau: the first class reads 0
        self.top = np.quantile(self.centres, 0.8) if random.random() < 0.3 else 1023  # another
        self.step = random.choice([0.1, 1, 20])  # coarse steps make identical rows
        self.repeats = random.choice([1, 1, 1, 3])  # and so does a logger that outruns its sensor
        self.drift = 0 if self.layout == "table" else random.choice([0, 15, 40, 100])
        self.takes = random.integers(2, 7)
        self._level = np.zeros(channels)

    def record(self):
        """Write the data to train on, and give its path."""
        if self.layout != "takes":
            frame = self._stream(self.rows)
            if self.layout == "timed log":
                frame.insert(0, "millis", 100 * np.arange(len(frame)))
            frame.to_csv("readings.csv", index=False)
            return Path("readings.csv")
        Path("takes").mkdir()
        for number, take in enumerate(self._takes(self.takes)):
            self._frame(*take).to_csv(f"takes/take{number}.csv", index=False)
        return Path("takes")

    def fresh(self):
        """Many new rows or takes; of a drifting log, the next half as much again."""
        if self.layout == "takes":
            return self._frame(*map(np.concatenate, zip(*self._takes(40), strict=True)))
        return self._stream(self.rows // 2 if self.drift else 4000)

    def _takes(self, count):
        sizes = self.rows * self.shares / self.shares.sum() / self.takes
        for label, size in list(enumerate(sizes)) * count:
            offset = self.random.normal(0, self.drift, len(self._level))
            yield self._read(np.full(int(size / self.repeats) + 2, label), offset)

    def _stream(self, rows):
        rows, own = rows // self.repeats, self.rows // self.repeats
        run = 1 if self.layout == "table" else max(own // 40, 1)
        labels = self.random.choice(len(self.shares), rows, p=self.shares / self.shares.sum())
        steps = self.random.normal(0, self.drift / np.sqrt(own), (rows, len(self._level)))
        levels = self._level + steps.cumsum(axis=0)
        self._level = levels[-1]
        return self._frame(*self._read(labels.repeat(run)[:rows], levels))

    def _read(self, labels, offsets):
        values = self.centres[labels] + offsets
        values = (values + self.random.normal(0, 15, values.shape)).clip(0, self.top)
        values[(labels == 0) & self.dead] = 0
        return labels, values

    def _frame(self, labels, values):
        frame = pd.DataFrame((np.round(values / self.step) * self.step).round(1)).add_prefix("ch")
        frame["label"] = np.array(list("abcde"))[labels]
        return frame.loc[frame.index.repeat(self.repeats)].reset_index(drop=True)


def fresh_accuracy(model, frame):
    """The share that a board would answer rightly."""
    names = [column.name for column in model.encoder.inputs]
    prediction = model.predict(frame[names].to_numpy(np.float32))
    given = np.array(model.encoder.labels)[prediction.answers[:, 0].astype(int)]
    return np.mean((given == frame["label"]) & prediction.familiar)
