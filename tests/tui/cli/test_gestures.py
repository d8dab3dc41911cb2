"""Recording and correcting gestures by commands, on the virtual board."""

from pathlib import Path

import numpy as np
import pytest

from perceptui import core
from perceptui.core.device.emulated.pretend.generated import GESTURES, performed
from tests.tui.test_motion import hurried  # noqa: F401


def test_a_project_s_gestures_are_captured_trained_and_corrected(cli, monkeypatch):
    cli("new", "wand", "--sensor", "mpu6050")
    monkeypatch.chdir("wand")
    for label in ("punch", "wave"):
        result = cli("capture", "--port", "virtual://", "--label", label, "--gestures", 3)
        assert result.out == f"Wrote 3 gestures of {label} to takes.\n"
        assert f"Saved {label}_2.csv" in result.err and "100 Hz, no gaps" in result.err
    assert "gestures, in windows" in cli("train").out
    assert "gets that gesture right" in cli("correct", "--label", "circle").out

    random = np.random.RandomState(0)
    Path("twists").mkdir()
    for take in range(3):
        rows = performed(GESTURES["twist"], 100, random, rest=0.3)
        header = "ax,ay,az,gx,gy,gz"
        np.savetxt(f"twists/{take}.csv", rows, delimiter=",", header=header, comments="")
    taught = core.correct("twist", data="twists")
    assert (taught.readings, taught.right) == (3, 3)
    assert set(taught.model.encoder.labels) == {"punch", "wave", "circle", "twist"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--gestures", 0, "--out", "takes"], "1 to 1,000 gestures"),
        (["--gestures", 3, "--out", "one.csv"], "must be a folder"),
        (["--gestures", 3, "--rows", 5, "--out", "takes"], "not both"),
        (["--gestures", 3], "Give --out FOLDER"),
    ],
)
def test_a_hands_free_capture_that_cannot_work_is_refused(cli, options, message):
    result = cli("capture", "--port", "virtual://", "--label", "punch", *options)
    assert result.code == 1 and message in result.err and not Path("takes").exists()
