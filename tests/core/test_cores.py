import threading

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from perceptui import core
from perceptui.core import cores
from perceptui.core.actions.predict import predict


def table(rows=400, dtype=np.float32):
    values = np.random.default_rng(0).integers(0, 200, (rows, 70)).astype(dtype)
    frame = pd.DataFrame(values, columns=[f"x{at}" for at in range(70)])
    return frame.assign(kind=np.where(values[:, 0] > values[:, 1], "warm", "cold"))


def trained(frame, target="kind"):
    return core.train(frame, target, hidden=[90], epochs=2, weight_decay=0.01, ramps=0)


def test_shared_work_keeps_its_order_and_its_errors(monkeypatch):
    monkeypatch.setattr(cores, "core_count", lambda: 2)
    both = threading.Barrier(2, timeout=60)
    assert cores.for_each(lambda item: (both.wait(), item)[1], range(8)) == list(range(8))
    with pytest.raises(ZeroDivisionError):
        cores.for_each(lambda item: 1 / item, [3, 2, 1, 0])


def test_blas_gets_its_threads_back(monkeypatch):
    def threads():
        return min(it["num_threads"] for it in threadpool_info() if it["user_api"] == "blas")

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    with threadpool_limits(2):
        with cores.one_blas_thread():
            with cores.one_blas_thread():
                pass
            assert threads() == 1
        assert threads() == 2


def test_a_model_depends_neither_on_the_cores_nor_on_the_type_of_the_numbers(monkeypatch):
    monkeypatch.setattr(cores, "_VALUES_PER_BLOCK", 3000)
    monkeypatch.setattr("perceptui.core.data.encoder._TILE_VALUES", 3000)
    results = []
    for count, dtype in [(1, np.float64), (3, np.float32), (2, np.uint8), (4, np.int64)]:
        monkeypatch.setattr(cores, "core_count", lambda count=count: count)
        model = trained(table(dtype=dtype))
        weights = [array.tobytes() for array in model.network.parameters]
        results.append((model.encoder, model.familiarity, model.profile, weights))
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("target", ["kind", "x69"])
def test_plain_rows_get_the_answers_that_a_table_of_them_gets(target):
    frame = table()
    model = trained(frame if target == "kind" else frame.drop(columns="kind"), target)
    rows = frame[[column.name for column in model.encoder.inputs]][::-7].astype(float)
    rows.iloc[3] = 5000
    for odd in (1.0, np.nan, 1e300):
        rows.iloc[5, 2] = odd
        for data in (rows, rows.to_numpy(), rows[:1].astype(int), rows.iloc[:, ::-1]):
            answers, expected = core.predict(model, data), predict(model, data)
            pd.testing.assert_frame_equal(answers.reset_index(drop=True), expected.frame())
            assert answers.attrs["notes"] == expected.notes
            assert answers.index.equals(getattr(data, "index", pd.RangeIndex(len(data))))
            answers.loc[answers.index[0], "familiar"] = False  # the caller's to change
            answers.columns.name = "changed"
    assert "Unlike anything" in core.predict(model, rows[:4]).attrs["notes"][0]
