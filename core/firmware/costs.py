"""What each part of the C runtime costs on an Uno at -Os, for int8, int16 and float.

The figures are least-squares fits to compiled and simulated models of many shapes. After a change
to the runtime, `python -m tests.benchmarks.fit_costs` prints them afresh.
"""

from collections import Counter

from perceptui.core.boards import Precision
from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.firmware.blob import BITS, ActivationCode
from perceptui.core.firmware.shape import ACTIVATION_CODES, Shape

Costs = dict[str, tuple[float, float, float]]

FLASH: Costs = {
    "any exponential": (0, 0, 610),
    "any sigmoid": (364, 171, 196),
    "base": (956, 1035, 1654),
    "CODES": (70, 75, 0),
    "EXP": (348, 341, 0),
    "FLAGS": (28, 31, 85),
    "float arithmetic": (570, 553, 0),
    "HIDDEN_CLIP": (83, 110, 250),
    "HIDDEN_SIGMOID": (129, 225, 129),
    "LABELS": (299, 283, 103),
    "LINEAR": (0, 0, 0),
    "LOG": (555, 572, 378),
    "ONE_HOT": (277, 304, 376),
    "RAMPS": (499, 562, 729),
    "SIGMOID": (72, 125, 15),
    "SOFTMAX": (550, 518, 289),
    "UNITS": (93, 100, 93),
    "unrolled": (186, 531, 53),
}
STACK: Costs = {
    "base": (39, 43, 60),
    "CODES": (3, 1, 0),
    "LABELS": (0, 0, 0),
    "LOG": (1, 3, 2),
    "ONE_HOT": (15, 16, 13),
    "RAMPS": (23, 26, 26),
    "SOFTMAX": (1, 0, 4),
}
CYCLES: Costs = {
    "clipped neuron": (62, 82, 259),
    "layer": (281, 280, 0),
    "level": (25.4, 13.2, 0),
    "linear output": (97, 69, 0),
    "log input": (3137, 3106, 2920),
    "log output": (2609, 2538, 2917),
    "missing code": (0, 0, 0),
    "number input": (149, 170, 692),
    "one-hot input": (214, 214, 200),
    "one-hot neuron": (82, 112, 133),
    "one-hot term": (16.3, 23.7, 142),
    "one-hot term among ramps": (29.4, 51, 259),
    "output in units": (349, 377, 403),
    "ramp": (6.9, 14.9, 168),
    "ramp input": (241, 244, 277),
    "ramp term": (29.4, 51, 554),
    "sigmoid neuron": (76, 136, 2937),
    "sigmoid output": (171, 198, 2969),
    "softmax": (301, 295, 450),
    "softmax output": (578, 537, 2561),
    "spread input": (347, 368, 853),
    "term": (13.7, 32.5, 237),
    "term on no ReLU": (0, 0, 30.0),
    "unrolled term": (11.0, 29.3, 241),
}
# The check for unknown readings is the same at every precision. Its time is for a usual one.
CHECK_FLASH: dict[str, float] = {
    "base": 420.1,
    "CENTRES": 513.2,
    "CODES": 39.8,
    "DETECTOR": 677.8,
    "float arithmetic": 615.4,
    "LABELS": 155.1,
}
CHECK_STACK: dict[str, float] = {"axis": 2.9, "base": 30.7, "novelty": 4.9}
CHECK_CYCLES: dict[str, float] = {
    "axis": 455.1,
    "centre": 29.0,
    "input": 207.8,
    "limits": 15.3,
    "novelty": 4554.7,
    "novelty term": 27.8,
}
_NO_NETWORK_CODE = {"SPREAD", "NETWORK", "DETECTOR", "CENTRES"}
_OUTPUT_KINDS = {ActivationCode.SIGMOID: "sigmoid", ActivationCode.SOFTMAX: "softmax"}


def total(costs: Costs, counts: Counter[str], precision: Precision) -> int:
    column = list(BITS).index(precision)
    return round(sum(costs[part][column] * count for part, count in counts.items()))


def code_parts(shape: Shape) -> Counter[str]:
    """The entries of FLASH that a model needs. Some serve several features."""
    features = shape.features
    return +Counter(
        {
            "base": 1,
            **dict.fromkeys(features - _NO_NETWORK_CODE, 1),
            "unrolled": shape.unrolled,
            "any sigmoid": bool(features & {"SIGMOID", "HIDDEN_SIGMOID"}),
            "any exponential": bool(features & {"SIGMOID", "HIDDEN_SIGMOID", "SOFTMAX", "EXP"}),
            "float arithmetic": bool(features & {"LOG", "UNITS"}),
        }
    )


def stack_parts(shape: Shape) -> Counter[str]:
    """The entries of STACK that a model needs, beside its buffers."""
    return Counter(
        ["base", *shape.features & {"LABELS", "ONE_HOT", "CODES", "LOG", "SOFTMAX", "RAMPS"}]
    )


def steps(shape: Shape) -> Counter[str]:
    """How often one call of `model_predict` does each entry of CYCLES."""
    neurons, outputs = shape.widths[1:], shape.widths[-1]
    terms = [dense * width for dense, width in zip(shape.dense_widths, neurons, strict=True)]
    hidden_sigmoid = ACTIVATION_CODES[shape.activation] == ActivationCode.SIGMOID
    counts = Counter(
        {
            "layer": len(neurons),
            "level": sum(shape.dense_widths),
            "unrolled term" if shape.unrolled else "term": sum(terms),
            # Multiplying a float by zero is quick, and a ReLU gives many.
            "term on no ReLU": terms[0] if shape.activation == "relu" else sum(terms),
            # One loop serves both kinds of pick, and is slower once it has to multiply.
            "one-hot term" + " among ramps" * bool(shape.ramps): shape.one_hot_columns * neurons[0],
            "ramp term": len(shape.ramps) * neurons[0],
            "one-hot neuron": neurons[0] * bool(shape.picks),
            "ramp input": len(shape.ramps),  # beside what its number takes
            "ramp": sum(shape.ramps),
            "sigmoid neuron" if hidden_sigmoid else "clipped neuron": sum(neurons[:-1]),
            f"{_OUTPUT_KINDS.get(ACTIVATION_CODES[shape.output], 'linear')} output": outputs,
            "output in units": outputs * ("UNITS" in shape.features),
            "softmax": shape.output == "softmax",
        }
    )
    for column in shape.encoder.inputs:
        if isinstance(column, LabelColumn):
            counts[f"{column.encoding} input"] += 1
        else:
            counts["log input" if column.scaling == "log" else "number input"] += 1
            counts["missing code"] += len(column.missing_codes)
    counts["log output"] = sum(
        isinstance(column, NumberColumn) and column.scaling == "log"
        for column in shape.encoder.targets
    )
    return +counts


def check_total(costs: dict[str, float], counts: Counter[str]) -> int:
    return round(sum(costs[part] * count for part, count in counts.items()))


def check_code_parts(shape: Shape, has_floats: bool) -> Counter[str]:
    """The entries of CHECK_FLASH that a model needs, in a program with or without float code."""
    features = shape.features & {"CENTRES", "CODES", "DETECTOR", "LABELS"}
    return +Counter(
        {
            "base": 1,
            **dict.fromkeys(features, 1),
            "float arithmetic": "CENTRES" in features and not has_floats,
        }
    )


def check_stack_parts(shape: Shape) -> Counter[str]:
    return +Counter({"base": 1, "axis": shape.axes, "novelty": shape.encoder.detects})


def check_steps(shape: Shape) -> Counter[str]:
    """How often one check does each entry of CHECK_CYCLES."""
    watched, boxes, centres, _ = shape.check
    detects = shape.encoder.detects  # a verdict alone stops at the first centre that will do
    return +Counter(
        {
            "centre": centres * (not detects),
            "novelty": bool(centres) * detects,
            "novelty term": centres * watched * detects,
            "axis": shape.axes,
            "input": len(shape.encoder.inputs),
            "limits": watched * boxes,
        }
    )


def uses_floats(shape: Shape) -> bool:
    """Whether the network alone links the code that adds and multiplies floats."""
    floats = shape.precision == "float" or code_parts(shape)["float arithmetic"]
    return bool(floats) and not shape.encoder.detects
