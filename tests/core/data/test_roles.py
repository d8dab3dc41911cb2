import numpy as np
import pytest

from perceptui.core.data.dataset import prepare
from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import with_hints

N = 60
random = np.random.default_rng(0)
X = random.normal(size=N).round(3)
CLASS = np.arange(N) % 3
LABEL = np.array(["red", "amber", "green"])[CLASS]
SERIAL = random.integers(100_000, 999_999, N)


def roles(dataset):
    return {column.name: (column.role, column.reason) for column in dataset.columns}


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", random.permutation(N), "an identifier"),
        ("sensor_id", np.arange(N) // 10, "an identifier"),
        ("Sample code number", np.repeat(SERIAL[:40], [1, 2] * 20), "an identifier"),
        ("subject", [f"S{row // 6}" for row in range(N)], "an identifier"),
        ("n", np.arange(1, N + 1), "a row number"),
        ("", random.permutation(N), "a row number"),
        ("", np.repeat(SERIAL[:48], [1, 1, 1, 2] * 12), "an identifier"),
        ("", 1000 + 53 * np.arange(N), "a date or time"),
        ("logged", 1_767_000_000 + np.arange(N) / 4, "a date or time"),
        ("time_ms", 53 * np.arange(N), "a date or time"),
        ("day", [f"{row % 28 + 1}/03/2026" for row in range(N)], "a date or time"),
        ("when", [f"2026-01-07T12:{row:02}:03Z" for row in range(N)], "a date or time"),
        ("sold", 2024_01_01 + 100 * (SERIAL % 12) + SERIAL % 28, "a date or time"),
        ("owner", [f"Person {number}" for number in SERIAL], "names or free text"),
        ("", np.repeat(SERIAL[:20], 3), "an identifier"),
        ("frame", np.arange(N) + 500, "a row number"),
        ("remark", ["", "check this"] + [""] * (N - 2), "nearly empty"),
        ("label code", CLASS * 10 + 10, "restates label"),
        ("gain", [4] * N, "constant"),
        ("spare", [""] * N, "empty"),
        ("fold", ["train"] * 50 + ["test"] * 10, "marks an earlier split"),
        ("couleur", np.array(["rouge", "orange", "vert"])[CLASS], "restates label"),
        ("numeric", (CLASS + 1) % 3, "restates label"),
    ],
)
def test_a_column_is_left_out_with_its_reason_unless_overruled(dataset, name, values, reason):
    columns = {name: values, "x": X, "label": LABEL}
    name = name or "field0"
    assert roles(dataset(columns))[name] == ("ignore", reason)
    if reason != "empty":
        overruled = dataset(columns, columns={name: ColumnSettings(role="input")})
        assert overruled.encoder.inputs[0].name == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("perfect", CLASS * 100 + X),
        ("steady", CLASS * 100 + 50),
        ("reaction time", random.integers(200, 900, N)),
        ("echo_micros", random.integers(200, 9000, N)),
        ("uv index", random.integers(0, 9, N)),
        ("income", SERIAL),
        ("", CLASS * 1_000_000 + SERIAL),
        ("sorted", np.sort(X)),
        ("width", random.integers(0, 2000, N)),
        ("veil", ["u", ""] * 30),
    ],
)
def test_a_measurement_is_kept_however_well_it_predicts(dataset, name, values):
    assert roles(dataset({name: values, "x": X, "label": LABEL}))[name or "field0"][0] == "input"


def test_the_only_input_is_kept_even_if_it_counts_or_copies(dataset):
    counting = dataset({"x": np.arange(N), "y": X})
    assert [column.name for column in counting.encoder.inputs] == ["x"]
    assert dataset({"a": [0, 1] * 20, "y": [1, 0] * 20}).encoder.input_width == 1


def test_a_number_target_in_other_units_is_left_out(dataset):
    columns = {"temp_f": X * 1.8 + 32, "raw_temp": X * 2, "temp_c": X}
    assert roles(dataset(columns, targets=("temp_c",))) == {
        "temp_f": ("ignore", "restates temp_c"),
        "raw_temp": ("input", "decides the target alone"),
        "temp_c": ("target", "your choice"),
    }


@pytest.mark.parametrize(
    ("columns", "header", "target", "classifies"),
    [
        ({"Class": LABEL, "x": X, "sex": ["m", "f"] * 30}, True, "Class", True),
        ({"x": X, "signal": LABEL, "id": SERIAL}, True, "signal", True),
        ({"signal": LABEL, "a": X, "b": X[::-1]}, True, "signal", True),
        ({"town": LABEL, "x": X, "price": SERIAL}, True, "price", False),
        ({"a": CLASS + 1, "b": X, "c": X[::-1]}, False, "field0", True),
        ({"a": SERIAL, "b": LABEL, "c": X, "d": X[::-1]}, False, "field1", True),
        ({"a": X, "b": X[::-1], "c": CLASS}, False, "field2", True),
        ({"a": X, "b": SERIAL // 1000}, True, "b", False),
        ({"sex": LABEL, "x": X, "rings": np.arange(N) % 7 + 3}, True, "rings", False),
        ({"a": X, "b": np.arange(N) % 15 + 18}, True, "b", False),
        ({"a": X, "b": np.arange(N) % 15 + 1}, True, "b", True),
        ({"a": X, "label": np.arange(N) // 2}, True, "label", True),
    ],
)
def test_the_suggested_target_and_task(dataset, columns, header, target, classifies):
    prepared = dataset(columns, header=header)
    assert [column.name for column in prepared.encoder.targets] == [target]
    assert prepared.encoder.classifies == classifies
    assert any(note.startswith(f"The target is {target}") for note in prepared.notes)


def test_a_target_is_named_loosely_or_by_position(dataset):
    columns = {"Light Level": X, "b": X[::-1], "label": LABEL}
    for wanted in ("light_level", "1"):
        assert dataset(columns, targets=(wanted,)).encoder.targets[0].name == "Light Level"


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        (
            {"x": X, "label": LABEL},
            {"targets": ("lable",)},
            "no column 'lable'. Did you mean 'label'",
        ),
        ({"x": X, "label": LABEL}, {"targets": ("3",)}, "no column '3'"),
        (
            {"x": X, "y": LABEL, "label": ["red"] * N},
            {"targets": ("y", "label")},
            "Every row has the same label, 'red'",
        ),
        ({"x": X, "label": [""] * N}, {}, "No row of data.csv is left"),
        ({"gain": [4] * N, "label": LABEL}, {}, r"no column to learn from \(gain: constant\)"),
        ({"x": X, "y": X}, {"targets": ("x", "y")}, "no column to learn from"),
        ({"c": LABEL, "y": X}, {"columns": {"c": ColumnSettings(kind="number")}}, "no numbers"),
        (
            {"x": range(1100), "label": [f"c{n}" for n in range(1100)]},
            {"targets": ("label",)},
            "limit is 1,000",
        ),
    ],
)
def test_unusable_roles_get_a_message(dataset, columns, settings, message):
    with pytest.raises(PerceptuiError, match=message):
        dataset(columns, **settings)


def test_a_formats_hints_beat_the_guess_but_not_the_user(read):
    rows = "".join(f"{x},{x / 2},{x > 0:d},{x / 3},{x * x}\n" for x in X)
    table = with_hints(read("in0,out0,exp0,err0,weight\n" + rows))
    assert roles(prepare(table, DataSettings(), 0)) == {
        "in0": ("input", ""),
        "out0": ("ignore", "an earlier network's result"),
        "exp0": ("target", "evolve's expected output"),
        "err0": ("ignore", "an earlier network's result"),
        "weight": ("input", ""),
    }
    chosen = DataSettings(targets=("weight",), columns={"out0": ColumnSettings(role="input")})
    found = roles(prepare(table, chosen, 0))
    assert [role for role, _ in found.values()] == ["input", "input", "input", "ignore", "target"]


def test_left_out_has_the_notes_on_what_is_not_used(dataset):
    prepared = dataset({"id": SERIAL, "x": X, "label": ["", *LABEL[1:]]})
    assert prepared.left_out == [
        "Not using id: an identifier.",
        "Left out 1 row (no label): line 2.",
    ]
    assert prepared.notes[0].startswith("The target") and prepared.notes[1:] == prepared.left_out
