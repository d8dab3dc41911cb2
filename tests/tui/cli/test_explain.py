import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest

# Matt Mazur's table: before and after one step.
WEIGHTS = [0.15, 0.20, 0.25, 0.30, 0.40, 0.45, 0.50, 0.55]
NEW_WEIGHTS = [
    *(0.14978072, 0.19956143, 0.24975114, 0.29950229),
    *(0.35891648, 0.40866619, 0.51130127, 0.56137012),
]
VALUES = [0.59326999, 0.59688438, 0.75136507, 0.77292847]
NEW_VALUES = [0.59325676, 0.59686941, 0.74208811, 0.77528497]
ERRORS = [0.29837111, 0.29102777]
UPDATES = {"0.001": 1088, "0.0005": 1836, "0.0001": 5493}


def close(figures):
    return pytest.approx(figures, abs=1e-6)


def equations(text):
    """Each equation's sides, whether it is on one line or several."""
    lines = re.sub(r"\n +=", " =", text).splitlines()
    return [line.strip().split(" = ") for line in lines if " = " in line]


@pytest.mark.parametrize("engine", ["kernels", "numpy"])
def test_json_gives_every_figure_of_mazurs_table(cli, monkeypatch, engine):
    monkeypatch.setenv("PERCEPTUI_ENGINE", engine)
    result = json.loads(cli("explain", "mazur", "--json").out)

    def gathered(field):
        return np.concatenate([np.ravel(layer[field]) for layer in result["layers"]])

    assert gathered("weights") == close(WEIGHTS)
    assert gathered("new_weights") == close(NEW_WEIGHTS)
    assert gathered("values") == close(VALUES)
    assert gathered("values_after") == close(NEW_VALUES)
    assert gathered("new_biases") == close([0.35, 0.35, 0.6, 0.6])
    assert [result["error"], result["error_after"]] == close(ERRORS)
    assert result["steps_to_error"] == pytest.approx(UPDATES, rel=0.01)


def test_text_gives_every_figure_of_mazurs_table(cli):
    text = cli("explain", "mazur").out
    results = [(sides[0], float(sides[-1])) for sides in equations(text)]
    named = dict(results)
    assert [named[f"new w{number}"] for number in range(1, 9)] == close(NEW_WEIGHTS)
    neurons = [value for name, value in results if re.fullmatch("[ho][12]", name)]
    assert neurons == close(VALUES + NEW_VALUES)
    assert [named["error"], named["error now"]] == close(ERRORS)
    counts = re.findall(r"below (\S+) after (\S+) steps", text)
    updates = {error: int(count.replace(",", "")) for error, count in counts}
    assert updates == pytest.approx(UPDATES, rel=0.01)
    assert text.isascii()


@pytest.mark.parametrize(
    "arguments",
    [
        "mazur",
        "xor --row 3 --recipe classic --hidden 3,2",
        "traffic-light --hidden 4,3 --set activation=relu",
        "circles --hidden 3 --set activation=tanh --set output=linear --set loss=squared",
        "silverware",
    ],
)
def test_every_formula_works_out_to_its_result(cli, arguments):
    worked = [sides for sides in equations(cli("explain", *arguments.split()).out) if sides[2:]]
    functions = {"exp": math.exp, "tanh": math.tanh, "max": max}
    checked = 0
    for *_, numbers, result in worked:
        if not re.search("[a-z]{2}|[ho][0-9]", re.sub("exp|tanh|max", "", numbers)):
            value = eval(numbers.replace("^", "**"), functions)
            assert value == pytest.approx(float(result), rel=1e-4, abs=2e-6), numbers
            checked += 1
    assert checked >= 0.8 * len(worked) > 5


def test_it_says_when_training_takes_other_steps(cli):
    assert "steps by adamw in batches of 32" in cli("explain", "traffic-light").out
    assert "plain gradient descent" not in cli("explain", "mazur").out


def test_one_step_needs_no_compiler():
    script = "import sys; from perceptui.tui.cli.main import run; "
    script += "sys.exit(run(['explain', 'circles']) or 'llvmlite' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_model_is_explained_with_its_trained_weights(cli):
    assert cli("train", "xor", "--out", "model.json").code == 0
    before = json.loads(cli("explain", "xor", "--json").out)
    after = json.loads(cli("explain", "model.json", "--json").out)
    assert after["error"] < 0.002 < before["error"]
    assert "other data or settings" in cli("explain", "model.json", "--hidden", "3").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("xor --row 5", "from 1 to 4"),
        ("xor --row 0", "from 1 to 4"),
        ("xor --hidden 300,300", "limit"),
    ],
)
def test_bad_requests_get_one_message(cli, arguments, message):
    result = cli("explain", *arguments.split())
    assert (result.code, result.out) == (1, "")
    assert message in result.err
