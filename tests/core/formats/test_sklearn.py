"""scikit-learn's estimators, taken directly and through the real skl2onnx."""

from pathlib import Path

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    SGDClassifier,
)
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC

from perceptui import core
from perceptui.core.formats.sources import load_data
from tests.core.formats.networks import ROWS, X, assert_agree, scores

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MLP = {"hidden_layer_sizes": (8, 5), "max_iter": 60, "learning_rate_init": 0.02, "random_state": 0}
CLASSES = {
    "words": ROWS.label,
    "two": ROWS.label.where(ROWS.label == "rain", "dry"),
    "numbers": ROWS.label.map({"calm": 10, "rain": 2, "wind": -1}),
    "cases": ROWS.label.map({"calm": "calm", "rain": "Rain", "wind": "Wind"}),
    "flags": ROWS.label == "rain",
}
AMOUNT = 3 * X.warmth + X.pressure / 10 + X.tilt**2


def directly(estimator, rows, **options):
    return core.from_sklearn(estimator, rows, **options)


def as_a_tensor(estimator, rows, **options):
    Path("net.onnx").write_bytes(to_onnx(estimator, X.to_numpy(np.float32)).SerializeToString())
    return core.import_onnx("net.onnx", rows, **options)


def as_columns(estimator, rows, **options):
    Path("net.onnx").write_bytes(to_onnx(estimator, X.astype(np.float32)).SerializeToString())
    return core.import_onnx("net.onnx", rows, **options)


def by_columns():
    return make_column_transformer(
        (StandardScaler(), ["tilt", "pressure"]),
        (MinMaxScaler(), ["warmth"]),
        remainder="passthrough",
    )


ways = pytest.mark.parametrize("way", [directly, as_a_tensor])


@ways
@pytest.mark.parametrize("classes", CLASSES)
@pytest.mark.parametrize(
    "last", [MLPClassifier(**MLP), LogisticRegression()], ids=["mlp", "linear"]
)
def test_a_classifier_keeps_its_scores_and_its_labels(way, classes, last):
    estimator = make_pipeline(StandardScaler(), last).fit(X, CLASSES[classes])
    model = way(estimator, X.assign(label=CLASSES[classes]))
    expected = estimator.predict_proba(X)
    assert_agree(scores(model), expected[:, 1:] if expected.shape[1] == 2 else expected)
    assert core.predict(model, X).prediction.tolist() == estimator.predict(X).tolist()
    assert model.metrics.scores.top_label_accuracy == estimator.score(X, CLASSES[classes])


@ways
@pytest.mark.parametrize(
    ("scaler", "activation"),
    [
        (MinMaxScaler((-1, 1)), "tanh"),
        (MaxAbsScaler(), "logistic"),
        (RobustScaler(), "identity"),
        (StandardScaler(with_mean=False), "relu"),
    ],
)
def test_each_scaler_and_activation(way, scaler, activation):
    estimator = make_pipeline(scaler, MLPClassifier(activation=activation, **MLP)).fit(
        X, ROWS.label
    )
    assert_agree(scores(way(estimator, ROWS)), estimator.predict_proba(X))


@ways
@pytest.mark.parametrize("last", [MLPRegressor(**MLP), LinearRegression(), Ridge()], ids=repr)
def test_a_regression_answers_in_its_own_units(way, last):
    estimator = make_pipeline(StandardScaler(), last).fit(X, AMOUNT)
    model = way(estimator, X.assign(amount=AMOUNT), target="amount")
    assert_agree(scores(model), estimator.predict(X))
    assert model.metrics.scores.r2 == pytest.approx(estimator.score(X, AMOUNT), abs=1e-4)
    assert_agree(scores(way(estimator, X)), estimator.predict(X))


@ways
def test_several_targets_keep_their_names_in_any_order(way):
    answers = X[[]].assign(first=AMOUNT, second=-X.damp)
    estimator = LinearRegression().fit(X, answers)
    model = way(estimator, answers[["second", "first"]].join(X), target=["first", "second"])
    given = core.predict(model, X)[["prediction_first", "prediction_second"]]
    assert_agree(given.to_numpy(), estimator.predict(X))


@ways
def test_a_model_with_no_probabilities_keeps_its_labels(way):
    for labels in (CLASSES["words"], CLASSES["two"]):
        estimator = LinearSVC().fit(X, labels)
        model = way(estimator, X.assign(label=labels))
        assert core.predict(model, X).prediction.tolist() == estimator.predict(X).tolist()


@pytest.mark.parametrize("way", [directly, as_columns])
def test_named_inputs_are_found_in_any_order(way):
    estimator = make_pipeline(by_columns(), MLPClassifier(**MLP)).fit(X, ROWS.label)
    ROWS.assign(note="x").iloc[:, ::-1].to_csv("rows.csv", index=False)
    model = way(estimator, "rows.csv")
    assert_agree(scores(model), estimator.predict_proba(X))
    assert model.metrics.scores.top_label_accuracy == estimator.score(X, ROWS.label)
    assert load_data(model.config.data, model.config.seed).encoder == model.encoder
    with pytest.raises(core.PerceptuiError, match="reads damp, which"):
        way(estimator, ROWS.rename(columns={"damp": "wet"}))


@ways
@pytest.mark.parametrize("order", [1, -1])
def test_an_imputer_fills_in_its_own_values(way, order):
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.15)
    steps = [SimpleImputer(), StandardScaler()][::order]
    estimator = make_pipeline(*steps, MLPClassifier(**MLP)).fit(gappy, ROWS.label)
    assert_agree(scores(way(estimator, ROWS[:40]), gappy[:40]), estimator.predict_proba(gappy[:40]))


@pytest.mark.parametrize("width", [4, 70])
def test_wherever_we_clamp_or_fill_in_the_answer_is_unknown(width):
    random = np.random.default_rng(0)
    rows = random.standard_t(3, (300, width))
    estimator = LogisticRegression(C=0.001).fit(rows, np.digitize(rows.sum(axis=1), [-1, 1]))
    model = core.from_sklearn(estimator, rows)
    others = rows.copy()
    others[np.arange(300), random.integers(width, size=300)] *= 30
    differs = np.abs(scores(model, others) - estimator.predict_proba(others)).max(axis=1) > 1e-5
    assert differs.sum() > 20 and not core.predict(model, others).familiar[differs].any()
    assert core.predict(model, rows).familiar.mean() > 0.9
    rows[:, -1] = np.nan
    assert not model.predict(rows.astype(np.float32)).familiar.any()


def test_a_spare_column_is_not_taken_for_the_answers():
    estimator, rows = LinearRegression().fit(X, AMOUNT), X.assign(spare=np.sin(X.pressure))
    with pytest.raises(core.PerceptuiError, match="wrong guess"):
        core.from_sklearn(estimator, rows)
    assert core.from_sklearn(estimator, rows, ignore="spare").metrics is None


def test_a_value_like_a_missing_code_stays_a_value():
    rows = X.assign(tilt=X.tilt.mask(X.index < 5, -999))
    estimator = LinearRegression().fit(rows, AMOUNT)
    assert_agree(scores(core.from_sklearn(estimator, rows), rows), estimator.predict(rows))


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([RandomForestClassifier(2)], "RandomForestClassifier"),
        ([PoissonRegressor()], "PoissonRegressor"),
        ([PCA(2), LogisticRegression()], "PCA"),
        ([MinMaxScaler(clip=True), LogisticRegression()], "clip=True"),
        ([SimpleImputer(add_indicator=True), Ridge()], "indicator"),
    ],
)
def test_what_we_cannot_run_is_refused_by_name(steps, named):
    with pytest.raises(core.PerceptuiError, match=named):
        core.from_sklearn(make_pipeline(*steps).fit(X / 1000, CLASSES["flags"]), X)


def test_an_estimator_must_be_fitted():
    with pytest.raises(core.PerceptuiError, match="not been fitted"):
        core.from_sklearn(MLPClassifier(), X)


@ways
def test_labels_rename_a_networks_own_classes_but_never_swap_them(way):
    estimator = LogisticRegression().fit(X, CLASSES["two"])
    assert way(estimator, X, labels=["fine", "wet"]).encoder.labels == ("fine", "wet")
    with pytest.raises(core.PerceptuiError, match="not swap"):
        way(estimator, X, labels=["rain", "dry"])


def test_scores_of_one_class_against_the_rest_are_said_to_differ():
    estimator = SGDClassifier("log_loss", random_state=0).fit(X, ROWS.label)
    assert any("not its predict_proba" in note for note in directly(estimator, X).notes)
