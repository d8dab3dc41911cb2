"""Reads a fitted scikit-learn MLP or linear model, bare or at the end of a pipeline."""

from typing import Any

import numpy as np

from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.dense import Foreign, Signal, Unsupported, joined

_ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid"} | {
    name: name for name in ("relu", "tanh", "softmax")
}
_LINEAR_SVMS = ("LinearSVC", "LinearSVR")
_WE_TAKE = (
    "We take an MLP or a linear model, after any of StandardScaler, MinMaxScaler, MaxAbsScaler, "
    "RobustScaler and SimpleImputer."
)


def read_estimator(estimator: Any) -> Foreign:
    estimator = getattr(estimator, "best_estimator_", estimator)  # of a search
    *before, last = _steps(estimator) or [estimator]
    origin = f"scikit-learn's {_kind(last)}"
    if not _kind(last).startswith("MLP") and not _is_linear(last):
        raise PerceptuiError(f"We cannot run {type(last).__name__}. {_WE_TAKE}")
    if not hasattr(last, "coefs_") and not hasattr(last, "coef_"):
        raise PerceptuiError(f"This {_kind(last)} has not been fitted. Call its fit first.")
    first = [*before, last][0]
    try:
        signal = Signal.of_inputs(getattr(first, "n_features_in_", 1))
        signal = _predicted(last, _transformed(before, signal))
    except Unsupported as error:
        raise PerceptuiError(f"A step before {origin} {error}. {_WE_TAKE}") from error
    names = tuple(map(str, getattr(first, "feature_names_in_", ())))
    if not hasattr(last, "classes_"):
        return Foreign(origin, signal, names, regression=True)
    binarizer = getattr(last, "_label_binarizer", None)
    if binarizer is not None and binarizer.y_type_.startswith("multilabel"):
        return Foreign(origin, signal if signal.ends_in else signal.activated("sigmoid"), names)
    return Foreign(origin, signal, names, tuple(np.asarray(last.classes_).tolist()))


def _kind(step: Any) -> str:
    """The name of its class. A subclass from elsewhere may compute anything, and matches none."""
    kind = type(step)
    own = kind.__module__.startswith("sklearn.")
    return kind.__name__ if own else f"{kind.__module__}.{kind.__name__}"


def _steps(step: Any) -> list[Any]:
    if _kind(step) == "Pipeline":
        return [inner for _, outer in step.steps for inner in _steps(outer)]
    # A fitted ColumnTransformer has an empty FunctionTransformer for "passthrough".
    idle = _kind(step) == "FunctionTransformer" and step.func is None
    return (
        [] if idle or step is None or (isinstance(step, str) and step == "passthrough") else [step]
    )


def _is_linear(step: Any) -> bool:
    module = type(step).__module__
    plain = module.startswith("sklearn.linear_model.") and not module.endswith(("glm", "ransac"))
    return plain or _kind(step) in (*_LINEAR_SVMS, "LinearDiscriminantAnalysis")


def _transformed(steps: list[Any], signal: Signal) -> Signal:
    for step in steps:
        kind = _kind(step)
        if kind in ("StandardScaler", "RobustScaler"):
            standard = kind == "StandardScaler"
            center = (step.mean_ if step.with_mean else None) if standard else step.center_
            signal = signal if center is None else signal.scaled(1, -center)
            signal = signal if step.scale_ is None else signal.scaled(1 / step.scale_)
        elif kind in ("MinMaxScaler", "MaxAbsScaler") and getattr(step, "clip", False):
            raise PerceptuiError(f"We cannot run {kind} with clip=True. Fit it without.")
        elif kind == "MinMaxScaler":
            signal = signal.scaled(step.scale_, step.min_)
        elif kind == "MaxAbsScaler":
            signal = signal.scaled(1 / step.scale_)
        elif kind == "SimpleImputer":
            fills = np.asarray(step.statistics_, np.float64)
            if step.add_indicator or str(step.missing_values) != "nan" or np.isnan(fills).any():
                raise PerceptuiError(
                    "We run a SimpleImputer only where it fills in NaN, in columns that had "
                    "values, and adds no indicator."
                )
            signal = signal.imputed(fills)
        elif kind == "ColumnTransformer" and not step.transformer_weights:
            signal = joined(_branches(step, signal))
        else:
            raise PerceptuiError(f"We cannot run {type(step).__name__}. {_WE_TAKE}")
    return signal


def _branches(step: Any, signal: Signal) -> list[Signal]:
    import pandas as pd

    places = pd.Series(range(signal.width), getattr(step, "feature_names_in_", None))
    branches = []
    for name, inner, columns in step.transformers_:
        if (made := step.output_indices_[name]).stop > made.start:
            keys = [columns.start, columns.stop] if isinstance(columns, slice) else columns
            named = any(isinstance(key, str) for key in np.ravel(keys))
            picked = places.loc[columns] if named else places.iloc[columns]
            branches.append(_transformed(_steps(inner), signal.taken(np.ravel(picked))))
    return branches


def _predicted(last: Any, signal: Signal) -> Signal:
    if hasattr(last, "coefs_"):
        names = [*[last.activation] * (len(last.coefs_) - 1), last.out_activation_]
        for weights, biases, name in zip(last.coefs_, last.intercepts_, names, strict=True):
            if name not in _ACTIVATIONS:
                raise PerceptuiError(f"We cannot run an MLP that ends in {name}. {_WE_TAKE}")
            signal = signal.multiplied(weights.T).scaled(1, biases).activated(_ACTIVATIONS[name])
        return signal
    weights = last.coef_.toarray() if hasattr(last.coef_, "toarray") else last.coef_
    signal = signal.multiplied(np.atleast_2d(weights)).scaled(1, last.intercept_)
    if _kind(last).startswith(("LogisticRegression", "LinearDiscriminant")):
        one_against_rest = getattr(last, "multi_class", "") == "ovr" or (
            getattr(last, "solver", "") == "liblinear"
        )
        if signal.width == 1:
            multinomial = getattr(last, "multi_class", "") == "multinomial"  # of −z and z
            return signal.scaled(1 + multinomial).activated("sigmoid")
        return signal if one_against_rest else signal.activated("softmax")
    return signal
