from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.training.interval import share_interval, wilson
from tests.core.training.sensors import Sensor, fresh_accuracy


def test_the_interval_covers_fresh_rows_from_the_same_sensor(tmp_path):
    covered, table_widths = [], []
    for seed in range(1000, 1150):
        (folder := tmp_path / str(seed)).mkdir()
        sensor = Sensor(seed)
        with chdir(folder):
            model = core.train(sensor.record(), "label")
        low, high = model.metrics.interval
        covered.append(low <= fresh_accuracy(model, sensor.fresh()) <= high)
        table_widths += [high - low] * (sensor.layout == "table")
    assert np.mean(covered) >= 0.9
    assert np.median(table_widths) < 0.12  # 0 to 100% would cover everything


def test_the_interval_of_r2_covers_fresh_rows():
    covered, widths = [], []
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = random.normal(size=(3200, 2))
        y = x[:, 0] + np.sin(2 * x[:, 1]) + random.normal(0, 0.4, 3200)
        frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})
        model = core.train(frame[:200], hidden=16, weight_decay=0.1, iterations=1500)
        errors = core.predict(model, frame[200:])["prediction"] - y[200:]
        low, high = model.metrics.interval
        covered.append(low <= 1 - np.mean(errors**2) / y[200:].var() <= high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.9 and np.median(widths) < 0.25


def test_wilsons_interval_has_its_published_values():
    # R. Newcombe, Statistics in Medicine 17 (1998), table I.
    assert wilson(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_rows_that_go_together_count_once():
    takes = np.arange(1000) // 100
    assert share_interval(takes < 7, takes, False) == pytest.approx(wilson(0.7, 10))
    assert share_interval(takes < 10, takes, False) == pytest.approx(wilson(1, 10))
    low, high = share_interval(np.arange(1000) % 10 < 7, takes, False)
    assert wilson(0.7, 10)[0] < low < wilson(0.7, 1000)[0] and high > 0.7
