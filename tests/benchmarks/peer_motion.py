"""The spectral baseline: a script after Edge Impulse's method, in scipy and scikit-learn.

Each channel of a window gives its RMS, skewness and kurtosis, those two of its spectrum, and the
log power of a 16-point FFT, held at its peak over the frames. A 20-10 network learns from them.
"""

import json
import re
import sys
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy import signal, stats
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FFT_LENGTH = 16
CONTINUOUS_WINDOW = 128


def spectral_features(windows):
    """`windows` are [window, channel, sample]."""
    centred = windows - windows.mean(axis=2, keepdims=True)
    power = signal.spectrogram(centred, window="boxcar", nperseg=FFT_LENGTH, noverlap=8)[2].max(-1)
    moments = [f(it, axis=2) for it in (centred, power) for f in (stats.skew, stats.kurtosis)]
    figures = np.dstack([centred.std(axis=2), *moments, np.log10(power[:, :, 1:] + 1e-10)])
    return np.nan_to_num(figures).reshape(len(windows), -1)


def windows_of(takes, labels, length, step=None):
    """With a `step`, windows that slide. Else each take whole, stretched to the `length`."""
    windows, answers = [], []
    for take, label in zip(takes, labels, strict=True):
        if step:
            own = [take[at : at + length].T for at in range(0, len(take) - length + 1, step)]
        else:
            own = [take[np.linspace(0, len(take) - 1, length).round().astype(int)].T]
        windows += own
        answers += [label] * len(own)
    return np.array(windows, float), np.array(answers)


def fitted(rows, labels, hidden, seed=0):
    network = MLPClassifier(hidden, batch_size=32, learning_rate_init=0.002, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        return make_pipeline(StandardScaler(), network).fit(rows, labels)


def read_takes(folder):
    """Each take and its label, from the files of any of the five sets."""
    for path in sorted(folder.rglob("*")):
        if folder.name == "uci-fan" and path.suffix == ".csv":
            rows = pd.read_csv(path)
            for (label, _), take in rows.groupby(list(rows.columns[:2])):
                yield take[["x", "y", "z"]].to_numpy(), label
        elif folder.name == "ei-motion" and path.suffix == ".json":
            if (label := path.name.partition(".")[0]) != "testing":
                yield np.array(json.loads(path.read_text())["payload"]["values"]), label
        elif path.suffix == ".json":
            for action in json.loads(path.read_text()):
                for take in action["recordings"]:
                    yield np.column_stack([take["data"][axis] for axis in "xyz"]), action["name"]
        elif path.suffix in (".csv", ".txt") and path.stem.upper() not in ("LICENSE", "README"):
            label = path.stem if path.parent == folder else path.parent.name
            for block in re.split(r"\n\s*\n|-,-,-.*", path.read_text()):
                if lines := [it for it in block.splitlines() if re.match(r"\s*-?\d", it)]:
                    yield np.loadtxt(lines, delimiter=",", ndmin=2), label


def main(folder, model_file):
    takes, labels = zip(*read_takes(Path(folder)), strict=True)
    length = int(np.median([len(take) for take in takes]))
    length, steps = (length, (None, None)) if length < 400 else (CONTINUOUS_WINDOW, (32, 128))
    train, test, *answers = train_test_split(
        takes, labels, test_size=0.2, stratify=labels, random_state=0
    )
    (train, taught), (test, expected) = (
        windows_of(*side, length, step)
        for *side, step in zip((train, test), answers, steps, strict=True)
    )
    pipeline = fitted(spectral_features(train), taught, (20, 10))
    print(pipeline.score(spectral_features(test), expected))
    joblib.dump(pipeline, model_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
