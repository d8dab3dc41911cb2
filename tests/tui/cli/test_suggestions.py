"""What a command suggests can be pasted into a shell, and agrees with the rest. Generated data."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perceptui import core
from perceptui.core.errors import PerceptuiError
from perceptui.tui.cli.common import _wrapped

NAMES = ["Water given ml", "it's $HOME; `x` (a|b) *", "a=b.c", "-5 & up"]
WET = np.random.default_rng(0).random(100) < 0.4
LIGHT = np.random.default_rng(1).normal(size=100).round(2)


def plants(name, values):
    columns = {"light": LIGHT, name: values}
    pd.DataFrame(columns | {"label": np.where(WET, "wet", "dry")}).to_csv("plants.csv", index=False)


def pasted(text):
    """The words that a shell makes of it."""
    printed = subprocess.run(["sh", "-c", f"printf '%s\\n' {text}"], capture_output=True, text=True)
    return printed.stdout.splitlines()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("values", "pattern", "is_used"),
    [
        (WET * 1, r"(--ignore .*)\.$", False),
        (np.where(WET, np.arange(100) % 17 + 0.5, np.nan), r"(--set .*), or d", True),
    ],
    ids=["ignore", "set"],
)
def test_a_suggested_option_does_what_it_says(cli, name, values, pattern, is_used):
    plants(name, values)
    option = re.search(pattern, cli("train", "plants.csv", "--steps", "300").out, re.M)[1]
    again = cli("train", "plants.csv", "--steps", "1", "--json", *pasted(option))
    assert (name in json.loads(again.out)["inputs"]) == is_used


def test_a_suggested_command_keeps_its_path_whole():
    Path("my net.onnx").touch()
    with pytest.raises(PerceptuiError) as refusal:
        core.load_model("my net.onnx")
    assert pasted(str(refusal.value).partition("Run: ")[2])[2] == "my net.onnx"


@pytest.mark.parametrize("name", NAMES)
def test_an_option_is_never_wrapped(name):
    option = f"--ignore {shlex.quote(name)}"
    for width in range(20, 80):
        lines = _wrapped(f"Caution  If the board won't measure that, give {option} to it.", width)
        assert option in lines


def test_no_column_decides_beside_a_score_like_guessing(cli):
    plants("reed", WET * 1)
    poor = cli(
        "train", "plants.csv", "--steps", "1", "--learning-rate", "1e-9", "--hidden", "4"
    ).out
    assert "no better than guessing" in poor and "decides" not in poor
    assert "The column reed follows label" in poor and "--ignore reed" in poor
    assert "One column decides label by itself" in cli("train", "plants.csv").out
