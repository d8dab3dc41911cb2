"""Generated rows, the stored exports, and small graphs made by hand."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from onnx import TensorProto, helper, numpy_helper

from perceptui import core

FIXTURES = Path(__file__).parents[2] / "fixtures" / "onnx"
ROWS_FILE = FIXTURES / "rows.csv"
ROWS = pd.read_csv(ROWS_FILE)
X = ROWS.drop(columns="label")
TOLERANCE = 1e-5


def scores(model, rows=X):
    return core.predict(model, rows).filter(regex="^score").to_numpy()


def assert_agree(ours, theirs):
    """To 1e-5; of the largest value, for numbers in their own units."""
    theirs = np.reshape(theirs, (len(ours), -1))
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() <= TOLERANCE * max(1, np.abs(theirs).max())


def run_onnx(path, raw):
    session = onnxruntime.InferenceSession(str(path))
    return session.run(None, {session.get_inputs()[0].name: np.asarray(raw, np.float32)})


def node(kind, inputs, output, **attributes):
    return helper.make_node(kind, inputs.split(), [output], **attributes)


def graph(*nodes, shape=("rows", 4), outputs="y", opset=17, **constants):
    """Writes net.onnx, whose input is x."""
    arrays = {name: np.asarray(value) for name, value in constants.items()}
    stored = [
        numpy_helper.from_array(it.astype(np.float32) if it.dtype.kind == "f" else it, name)
        for name, it in arrays.items()
    ]
    ends = [helper.make_tensor_value_info(it, TensorProto.FLOAT, None) for it in outputs.split()]
    start = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    model = helper.make_model(
        helper.make_graph(nodes, "net", [start], ends, stored),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 1)],
    )
    Path("net.onnx").write_bytes(model.SerializeToString())
    return "net.onnx"
