"""Our ONNX files, run by onnxruntime."""

import json

import numpy as np
import onnx
import pytest

from perceptui import core
from tests.core.firmware.random_models import extreme_rows, ordinary_rows, ramped, random_model
from tests.core.formats.networks import ROWS, assert_agree, run_onnx, scores


@pytest.mark.parametrize("seed", range(60))
def test_onnxruntime_agrees_on_every_kind_of_column(seed):
    model = random_model(seed) if seed < 48 else ramped(random_model(seed), seed)
    core.export_onnx(model, "m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    usual = ordinary_rows(model.encoder, 50, np.random.default_rng(seed))
    raw = np.vstack([usual, extreme_rows(model, 100, seed)]).astype(np.float32)
    assert_agree(run_onnx("m.onnx", raw)[0], model.scores(raw))


def test_onnxruntime_agrees_with_predict_on_labels_and_missing_values(cli):
    rows = ROWS.assign(side=np.where(ROWS.tilt > -4, "left", "right"))
    rows = rows.mask(
        (np.random.default_rng(0).random(rows.shape) < 0.1) & (rows.columns != "label")
    )
    core.train(rows, "label", epochs=20).save("m.json")
    said = " ".join(cli("export", "m.json", "--onnx", "--out", "m.onnx").out.split())
    assert "5 raw inputs" in said and "score_calm" in said
    assert "side is 0 for a blank, 1 for left and 2 for right" in said
    about = {it.key: json.loads(it.value) for it in onnx.load("m.onnx").metadata_props}
    rows.loc[0, "side"] = "up"
    indices = {label: at for at, label in enumerate(about["labels"]["side"])} | {"up": -1}
    theirs = run_onnx("m.onnx", rows.assign(side=rows.side.map(indices))[about["inputs"]])[0]
    assert_agree(theirs, scores("m.json", rows))
    labels = np.array(about["labels"]["label"])[theirs.argmax(axis=1)]
    assert labels.tolist() == core.predict("m.json", rows).prediction.tolist()
    assert "--force" in cli("export", "m.json", "--onnx", "--out", "m.onnx").err
    assert "is read by" in cli("export", "m.json", "--onnx", "--out", "m.json", "--force").err


def test_motion_and_a_fault_detector_are_refused_with_the_reason():
    with pytest.raises(core.PerceptuiError, match="features of a window"):
        core.export_onnx(core.train("gestures", iterations=1), "m.onnx")
    with pytest.raises(core.PerceptuiError, match="no network"):
        core.export_onnx(core.train(ROWS.drop(columns="label"), "none"), "m.onnx")
