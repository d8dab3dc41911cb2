"""Files from PyTorch's two exporters and from Keras, and graphs made by hand."""

import json
import pickle
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui import core
from perceptui.core.net.backprop import sigmoid, softmax
from tests.core.device.boards import needs_simulator
from tests.core.formats.networks import (
    FIXTURES,
    ROWS,
    ROWS_FILE,
    X,
    assert_agree,
    graph,
    node,
    run_onnx,
    scores,
)

# Each stored export, and what makes probabilities of its outputs.
STORED = {
    "dynamo-logits": softmax,
    "dynamo-logit": sigmoid,
    "script-softmax": np.asarray,
    "script-log": np.exp,
    "keras": np.asarray,
}
NET = FIXTURES / "script-softmax.onnx"
RAIN = X.assign(label=(ROWS.label == "rain").astype(int))
RANDOM = np.random.default_rng(0)
W, SQUARE = (
    RANDOM.normal(size=(4, 3)) / X.std().to_numpy()[:, None] / 30,
    RANDOM.normal(size=(3, 3)),
)
DENSE = node("MatMul", "x w", "h")


def expected(name):
    outputs = pd.read_csv(FIXTURES / "expected.csv").filter(regex=f"^{name} ")
    return STORED[name](outputs.to_numpy())


def stored(name):
    return core.import_onnx(
        FIXTURES / f"{name}.onnx", RAIN if name == "dynamo-logit" else ROWS_FILE
    )


@pytest.mark.parametrize("name", STORED)
def test_a_stored_export_agrees_with_its_own_library(name):
    stored(name).save("model.json")
    model = core.load_model("model.json")
    assert_agree(scores(model), expected(name))
    assert model.metrics.scores.accuracy > 0.9
    assert "cannot know whether the network was trained on these rows" in model.summary()
    assert "60 given rows" in model.summary() and "held-back" not in model.summary()


@needs_simulator
@pytest.mark.parametrize("name", ["dynamo-logits", "keras"])
def test_an_imported_network_passes_verify_on_a_simulated_uno(name):
    verified = core.verify(stored(name), "sim://uno", data=ROWS_FILE)
    assert (verified.rows, verified.mismatches) == (60, 0)


def test_the_command_saves_a_model_that_the_others_take(cli):
    done = cli("import", NET, "--data", ROWS_FILE, "--out", "m.json", "--json")
    assert json.loads(done.out)["inputs"] == list(X) and "cannot know" in done.err
    assert "data's order" in done.err and "sorted order: calm, rain and wind" in done.err
    assert "0 wrong of 60" in cli("predict", "m.json", ROWS_FILE).err
    passes = json.loads(cli("explain", "m.json", "--json").out)["layers"]
    assert_agree(np.array([passes[-1]["values"]]), expected("script-softmax")[0])
    assert cli("export", "m.json", "--out", "sketch").code == 0
    assert cli("verify", "m.json", "--port", "virtual://").code == 0
    assert "--force" in cli("import", NET, "--data", ROWS_FILE, "--out", "m.json").err
    assert "Give --data" in cli("import", NET).err
    assert "perceptui import" in cli("export", NET, "--out", "other").err


def test_rows_with_no_answers_give_no_score(cli):
    X.to_csv("x.csv", index=False)
    done = cli("import", NET, "--data", "x.csv", "--labels", "a, b,c", "--out", "m.json")
    assert "no score" in done.err and "Accuracy" not in done.out
    model = core.load_model("m.json")
    assert model.encoder.labels == ("a", "b", "c")
    assert_agree(scores(model), expected("script-softmax"))


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ROWS.iloc[:, [4, 0, 1, 2, 3]], {}),
        (ROWS.reset_index(names="id"), {}),
        (X.reset_index(names="id"), {}),
        (ROWS.iloc[:, ::-1], {"inputs": list(X)}),
        (ROWS.assign(other=X.damp**2), {"ignore": "other"}),
        (X.assign(kind=ROWS.label.map({"calm": 1, "rain": 2, "wind": 10})), {}),
    ],
)
def test_the_columns_are_found(rows, options):
    model = core.import_onnx(NET, rows, **options)
    assert_agree(scores(model), expected("script-softmax"))
    assert model.metrics is None or model.metrics.scores.top_label_accuracy == 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS.drop(columns="damp"), {}, "takes 4 inputs, but the table gives 3"),
        (RAIN.drop(columns="damp"), {}, "takes 4 inputs, but the table gives 3"),
        (ROWS.assign(other=X.damp**2), {}, "takes 4 inputs, but the table gives 5"),
        (ROWS.replace("calm", "still"), {}, "fit --labels still,rain,wind"),
        (ROWS.replace("calm", "rain"), {}, "with --labels"),
        (ROWS, {"labels": ["calm", "rain"]}, "has 3 classes"),
        (ROWS, {"labels": ["x", "y", "z"]}, "holds calm, rain and wind"),
        (ROWS, {"inputs": ["damp"] * 4}, "named twice"),
    ],
)
def test_columns_or_classes_that_do_not_fit_are_refused(rows, options, message):
    with pytest.raises(core.PerceptuiError, match=message):
        core.import_onnx(NET, rows, **options)


def test_columns_in_another_order_do_not_pass_quietly():
    swapped = ["pressure", "warmth", "damp", "tilt"]
    assert "order and units" in core.import_onnx(NET, ROWS[[*swapped, "label"]]).warning
    assert "other values of pressure and warmth" in core.import_onnx(NET, X[swapped]).summary()


def test_one_tanh_that_was_trained_towards_minus_1_and_1_changes_class_at_0():
    *weights, bias = np.linalg.lstsq(np.c_[X, np.ones(60)], 2 * RAIN.label - 1)[0] / 2
    path = graph(
        node("Gemm", "x w b", "h", transB=1), node("Tanh", "h", "y"), w=[weights], b=[bias]
    )
    answers = core.predict(core.import_onnx(path, RAIN), X).prediction
    assert answers.tolist() == (run_onnx(path, X)[0].ravel() > 0).tolist()


def test_one_output_that_was_trained_towards_0_and_1_is_no_logit():
    *weights, bias = np.linalg.lstsq(np.c_[X, np.ones(60)], RAIN.label)[0]
    path = graph(node("Gemm", "x w b", "y", transB=1), w=[weights], b=[bias])
    model = core.import_onnx(path, RAIN)
    assert_agree(scores(model), run_onnx(path, X)[0])
    assert model.metrics.scores.top_label_accuracy > 0.9


@pytest.mark.parametrize(
    "nodes",
    [
        # MatMul and Add, with batch normalization as Mul and Add, is what tf2onnx writes.
        [
            node("Add", "h b", "a"),
            node("Relu", "a", "r"),
            node("Mul", "r b", "m"),
            node("Add", "b m", "y"),
        ],
        [node("Gemm", "h s b", "y", alpha=0.5, beta=2.0)],
        [node("Sub", "b h", "a"), node("Div", "a b", "d"), node("Tanh", "d", "y")],
        [node("Clip", "h zero", "r"), node("Transpose", "s", "t"), node("MatMul", "r t", "y")],
        [node("Sigmoid", "h", "p"), node("Gather", "p order", "y", axis=1)],
        [node("Tanh", "h", "t"), node("Neg", "t", "n"), node("Concat", "n t", "y", axis=1)],
    ],
)
def test_a_graph_agrees_with_onnxruntime(nodes):
    path = graph(DENSE, *nodes, w=W, s=SQUARE, b=[0.5, -2, 1], zero=0.0, order=[2, 0])
    assert_agree(scores(core.import_onnx(path, X)), run_onnx(path, X)[0])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("LeakyRelu", "h", "a"), node("Conv", "a s", "y")], "has LeakyRelu and Conv, which"),
        ([node("Relu", "h", "y", domain="other")], "other.Relu"),
        ([node("Relu", "h", "y", slope=0.1)], "Relu .* form that we do not know"),
        ([node("Relu", "h", "r"), node("Add", "r h", "y", name="skip")], r"Add \(skip\) joins"),
        ([node("Relu", "h", "r"), node("Concat", "r x", "y", axis=1)], "Concat joins branches"),
        ([node("Clip", "h zero six", "y")], "Clip limits"),
        ([node("Softmax", "h", "y", axis=0)], "Softmax is not taken over"),
        ([node("Cast", "h", "y", to=7)], "Cast rounds"),
        ([node("Div", "six h", "y")], "Div divides"),
        ([node("Dropout", "h zero yes", "y")], "training mode"),
        ([node("Normalizer", "h", "y", domain="ai.onnx.ml", norm="L2")], "Normalizer divides"),
        ([node("LogSoftmax", "h", "l"), node("MatMul", "l s", "y")], "MatMul works on something"),
        ([node("MatMul", "h w", "y")], "do not fit"),
        ([node("Div", "h zero", "y")], "not a finite number"),
        (
            [node("Relu", "h", "r"), node("Tanh", "r", "t"), node("MatMul", "t s", "y")],
            "relu and tanh",
        ),
    ],
)
def test_a_layer_that_we_cannot_run_is_refused_by_name(nodes, message):
    path = graph(DENSE, *nodes, w=W, s=SQUARE, zero=0.0, six=6.0, yes=True)
    with pytest.raises(core.PerceptuiError, match=message):
        core.import_onnx(path, X)


def test_a_second_head_is_not_dropped():
    with pytest.raises(core.PerceptuiError, match="one of several"):
        core.import_onnx(graph(DENSE, node("Relu", "h", "y"), w=W, outputs="y h"), X)


def test_external_weights_must_lie_beside_the_file_and_are_not_written_over(cli):
    Path("in").mkdir()
    model = onnx.load(FIXTURES / "dynamo-logits.onnx", load_external_data=False)
    Path("in/net.onnx").write_bytes(model.SerializeToString())
    assert "logits.onnx.data, which must be" in cli("import", "in/net.onnx").err
    weights = shutil.copy(FIXTURES / "dynamo-logits.onnx.data", "in")
    done = cli("import", "in/net.onnx", "--data", ROWS_FILE, "--out", weights, "--force")
    assert "is read by this command" in done.err
    shutil.move(weights, "outside")
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            entry.value = "../outside" if entry.key == "location" else entry.value
    Path("in/net.onnx").write_bytes(model.SerializeToString())
    assert "must be a file beside it" in cli("import", "in/net.onnx", "--data", ROWS_FILE).err


def test_what_is_too_large_is_refused_unread(cli):
    with Path("large.onnx").open("wb") as file:
        file.truncate(1 << 30)
    assert "larger than the limit" in cli("import", "large.onnx").err
    assert "past the limit" in cli("import", graph(DENSE, shape=(1, 1 << 40), w=W)).err


@given(
    st.sampled_from(["script-log", "keras"]),
    st.lists(st.tuples(st.integers(0, 2200), st.integers(0, 255)), min_size=1, max_size=3),
)
def test_a_damaged_file_loads_or_gets_a_message(name, changes):
    content = bytearray((FIXTURES / f"{name}.onnx").read_bytes())
    for at, byte in changes:
        content[at] = byte
    Path("net.onnx").write_bytes(content)
    with suppress(core.PerceptuiError):
        assert np.isfinite(scores(core.import_onnx("net.onnx", ROWS))).all()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("net.tflite", b"\x1c\0\0\0TFL3", "tf2onnx.convert --tflite"),
        ("net.keras", b"PK\x03\x04", 'format="onnx"'),
        ("net.pt", b"PK\x03\x04", "torch.onnx.export"),
        ("net.pkl", pickle.dumps(Trap()), "skl2onnx.to_onnx"),
    ],
)
def test_another_kind_of_model_gets_the_line_that_converts_it(cli, name, content, line):
    Path(name).write_bytes(content)
    for command in (["import"], ["inspect"], ["export", "--out", "sketch"]):
        assert line in cli(*command, name).err
    assert not Path("unpickled").exists()


def test_a_pickle_under_another_name_is_known_by_its_content(cli):
    Path("net.onnx").write_bytes(pickle.dumps(Trap()))
    assert "is a pickle" in cli("import", "net.onnx").err and not Path("unpickled").exists()


def test_without_onnx_the_message_says_what_to_install(cli, monkeypatch):
    stored("keras").save("m.json")
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install onnx" in cli("import", NET, "--data", ROWS_FILE).err
    assert "pip install onnx" in cli("export", "m.json", "--onnx", "--out", "m.onnx").err
