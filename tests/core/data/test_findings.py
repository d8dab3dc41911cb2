import numpy as np
import pytest

from perceptui.core.data.findings import findings

random = np.random.default_rng(0)
N = 400
CLASS = np.arange(N) // 200
CLEAN = {
    "millis": 50 * np.arange(N),
    "r": (random.normal(100, 10, N) + 400 * CLASS).round(5),
    "g": random.normal(500, 50, N).round(2),
    "label": np.array(["red", "green"])[CLASS],
}


def test_clean_data_has_no_findings(dataset):
    assert findings(dataset(CLEAN)) == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {key: np.append(CLEAN[key][:390], CLEAN[key][380:390]) for key in "rg"},
            "10 of 400 rows (2.5%) are duplicates",
        ),
        (
            {"label": ["red"] * 200 + ["green"] * 20 + [""] * 180},
            "imbalanced, with few training rows of green (16)",
        ),
        ({"g": [7] * N}, "g is stuck at one value"),
        (
            {"g": np.append([512] * 80, CLEAN["g"][80:])},
            "g is stuck at 512 for 80 readings (lines 2-81)",
        ),
        ({"g": (CLEAN["g"] + 480).clip(0, 1023)}, "Saturated: g at 1023"),
        (
            {"g": np.append(65535, CLEAN["g"][1:])},
            "g has 1 value far outside its others, such as 65535 (line 2)",
        ),
        ({"r": random.normal(size=N)}, "green and red overlap"),
        ({"code": ["a", "A", "b", "b"] * 100}, "a/A are kept as different labels"),
    ],
)
def test_each_fault_gets_one_sentence_with_a_cure(dataset, change, expected):
    (finding,) = findings(dataset(CLEAN | change))
    assert expected in finding and finding.endswith(".") and ". " not in finding


def test_contradictions_are_found(dataset):
    x = random.normal(size=40).round(3)
    columns = {"x": [*x, x[0]], "z": [*-x, -x[0]], "label": [*"a" * 20, *"b" * 21]}
    found = " ".join(findings(dataset(columns)))
    assert "the same inputs have different labels" in found
