import numpy as np
import pytest

from perceptui.core.data.settings import ColumnSettings, DataSettings
from perceptui.core.data.summary import summarize
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import load_data

random = np.random.default_rng(0)
X = random.gamma(3, 20, 200).round(2) + 1
LABEL = ["a", "b"] * 100


@pytest.fixture
def fitted(dataset):
    """The dataset of one input column, fitted on every row."""

    def fitted(values, **choices):
        columns = {"x": values, "label": LABEL}
        return dataset(columns, holdback=0, columns={"x": ColumnSettings(role="input", **choices)})

    return fitted


def encoded(prepared, *raw):
    return prepared.encoder.encode(np.array(raw, np.float32)[:, None]).matrix()


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("z-score", (X - X.mean()) / X.std()),
        ("min-max", (X - X.min()) / np.ptp(X)),
        ("robust", (X - np.median(X)) / np.subtract(*np.percentile(X, [75, 25]))),
        ("log", (np.log(X) - np.log(X).mean()) / np.log(X).std()),
        ("none", X),
    ],
)
def test_scalings(fitted, scaling, expected):
    prepared = fitted(X, scaling=scaling)
    np.testing.assert_allclose(prepared.train.inputs.dense[:, 0], expected, rtol=1e-5, atol=1e-5)
    assert np.isfinite(encoded(prepared, -3e38, 0, 3e38, np.nan)).all()


def test_log_scaling_takes_zero_and_negative_values(fitted):
    values = fitted(X - 50, scaling="log").train.inputs.dense[:, 0]
    assert (np.diff(values[np.argsort(X)]) >= 0).all() and values.std() == pytest.approx(1, 1e-4)


def test_log_scaling_of_a_target_survives_a_test_value_below_its_range(dataset, write):
    write("x,y\n1,-5\n", "test.csv")
    prepared = dataset({"x": X[::-1], "y": X}, scaling="log", test="test.csv")
    assert np.isfinite(prepared.test.targets).all()


def test_a_code_among_a_few_ratings(fitted):
    assert fitted([1, 2, 3, 4, 5, 3, 2, 999] * 25).encoder.inputs[0].missing_codes == (999,)


def test_a_given_range_maps_to_0_and_1(fitted):
    assert encoded(fitted(X, range=(0, 255)), 0, 51, 255)[:, 0] == pytest.approx([0, 0.2, 1])
    with pytest.raises(PerceptuiError, match="lower number to a higher"):
        fitted(X, range=(5, 5))


def test_inputs_go_a_little_beyond_the_training_range_and_no_further(fitted):
    prepared, span = fitted(X, scaling="min-max"), np.ptp(X)
    beyond = encoded(prepared, X.max() + 0.1 * span, 1e9, -1e9)
    assert beyond[0, 0] == pytest.approx(1.1)
    assert 1.25 <= beyond[1, 0] < 1.5 and -0.5 < beyond[2, 0] <= -0.25


def test_a_nearly_constant_column_stays_small_under_z_scoring(fitted):
    assert np.abs(encoded(fitted([0] * 199 + [3]), 0, 3, 255)).max() < 5


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (None, [np.median(X[1:]), 1]),
        ("median", [np.median(X[1:])]),
        ("mean", [X[1:].mean()]),
        ("zero", [0]),
    ],
)
def test_missing_numbers(fitted, policy, expected):
    prepared = fitted(["NA", *X[1:]], scaling="none", missing=policy)
    assert prepared.train.inputs.dense[0] == pytest.approx(expected)


@pytest.mark.parametrize("codes", [(65535,), (-200,), (-999, 9999), (8190, 8191)])
def test_a_repeated_far_code_is_missing_and_can_be_overruled(fitted, codes):
    values = np.append(np.resize(codes, 20), X[20:])
    prepared = fitted(values)
    assert prepared.encoder.inputs[0].missing_codes == codes
    assert prepared.train.inputs.dense[:, 1:].tolist() == (values[:, None] == codes).tolist()
    assert prepared.train.inputs.dense[20:, 0].std() == pytest.approx(1, 1e-4)
    assert "as missing in x (20 rows)" in prepared.notes[-1]
    assert summarize(prepared, "x").missing == 20
    assert fitted(values, missing_codes=()).encoder.inputs[0].width == 1


@pytest.mark.parametrize(
    "values",
    [
        np.append([0] * 50, X[50:] + 5000),
        np.append(X[:100], X[100:] + 5000),
        np.append([255] * 20, X[20:].clip(0, 250)),
        np.append([-1] * 20, X[20:]),
        np.append([1000] * 20, [0, 1, 2] * 60),
        np.exp(random.normal(size=200)),
    ],
)
def test_real_values_are_not_taken_for_codes(fitted, values):
    column = fitted(values).encoder.inputs[0]
    assert column.missing_codes == () and column.low < values.min() < values.max() < column.high


def test_one_glitch_does_not_flatten_the_other_values(fitted):
    assert fitted([1e6, *X[1:]]).train.inputs.dense[1:, 0].std() == pytest.approx(1, 1e-4)


def test_a_code_in_a_number_target_leaves_its_rows_out(dataset):
    prepared = dataset({"x": X[::-1], "y": np.append([-200] * 10, X[10:])}, holdback=0)
    assert prepared.train.rows == 190 and prepared.train.targets.shape == (190, 1)


def test_labels_are_sorted_merged_and_can_be_ordered(fitted):
    values = ["low", "High", "high ", "mid", "", "low", "High", "10"] * 25
    assert fitted(values).encoder.inputs[0].labels == ("", "10", "High", "low", "mid")
    spread = fitted(values, encoding="spread", labels=("low", "mid", "high"))
    assert spread.train.inputs.dense[:5, 0].tolist() == [0, 0.5, 0.5, 0.25, 0.75]
    assert fitted([10, 9, 1.0, 1] * 50, kind="label").encoder.inputs[0].labels == ("1", "9", "10")


def test_one_row_with_two_number_targets(dataset):
    prepared = dataset("i1,i2,o1,o2\n.05,.1,.01,.99\n", targets=("o1", "o2"), scaling="none")
    assert prepared.train.inputs.dense[0] == pytest.approx([0.05, 0.1])
    assert prepared.train.targets[0] == pytest.approx([0.01, 0.99])


def test_summaries_count_every_row_before_and_after_scaling(dataset):
    prepared = dataset({"x": ["", *X[1:]], "id": range(200), "label": LABEL}, scaling="log")
    number = summarize(prepared, "x", bins=8)
    assert number.before.counts.tolist() == np.histogram(X[1:], 8)[0].tolist()
    assert (number.missing, number.after.counts.sum()) == (1, 200)
    assert number.after.counts.argmax() > number.before.counts.argmax()
    assert summarize(prepared, "id").after is None
    assert summarize(prepared, "label").labels == ("a", "b")


def test_the_distance_sensors_out_of_range_codes(public_data):
    prepared = load_data(DataSettings((str(public_data / "colour-sensor/tcs3200"),)), 0)
    assert [column.missing_codes for column in prepared.encoder.inputs] == [
        (),
        (),
        (),
        (8190, 8191),
    ]


def test_2000_columns_and_500_labels(dataset):
    columns = {f"x{n}": random.integers(0, 99, 30) for n in range(2000)} | {"label": LABEL[:30]}
    assert dataset(columns).train.inputs.dense.shape == (24, 2000)
    towns = [f"town {row % 500}" for row in range(5000)]
    prepared = dataset(
        {"town": towns, "x": random.normal(size=5000), "y": random.normal(size=5000)},
        targets=("y",),
    )
    assert prepared.train.inputs.hot.shape == (4000, 1) and prepared.encoder.input_width == 501


def test_a_well_known_code_is_found_among_few_values(dataset):
    prepared = dataset({"x": [0, 1, 2, -999] * 10, "label": ["a", "b"] * 20})
    assert prepared.encoder.inputs[0].missing_codes == (-999,)
