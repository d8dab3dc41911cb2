"""The commands on boards with a pretend sensor."""

from pathlib import Path

import pytest

from perceptui import core
from tests.core.device.boards import needs_simulator


@pytest.mark.parametrize(
    "port",
    [
        "virtual://?sensor=analog:A0&rate=200",
        "virtual://?sensor=mpu6050",
        "virtual://?sensor=custom:heat&rate=200",
        "virtual://",
        pytest.param("sim://uno?sensor=analog:A0,A1,A2&rate=200", marks=needs_simulator),
    ],
)
def test_separate_captures_of_any_labels_can_be_told_apart(cli, port):
    labels = ["fist", "open", "point", "wave"]
    for take in (1, 2):
        for label in labels:
            out = f"takes/{label}_{take}.csv"
            assert (
                cli("capture", "--port", port, "--label", label, "--rows", 6, "--out", out).code
                == 0
            )
    model = core.train([f"takes/{label}_1.csv" for label in labels], holdback=0)
    for label in labels:
        assert set(core.predict(model, f"takes/{label}_2.csv").prediction) == {label}


def test_a_replay_is_captured_from_its_first_row_and_is_never_written_over(cli):
    text = "p,q\n" + "".join(f"{row},{row * row % 97}\n" for row in (5, 3, 8, 1, 9, 2))
    Path("Walk.csv").write_text(text)
    capture = (
        "capture",
        "--port",
        "virtual://?replay=Walk.csv&sensor=analog:A0,A1",
        "--label",
        "x",
    )
    result = cli(*capture, "--rows", 6, "--out", "take.csv")
    assert "Replaying p as A0 and q as A1." in result.err
    kept = [line.split(",")[:2] for line in Path("take.csv").read_text().splitlines()]
    assert kept[1:] == [line.split(",") for line in text.splitlines()[1:]]

    assert cli(*capture, "--out", "Walk.csv", "--force").code == 1
    assert Path("Walk.csv").read_text() == text


@needs_simulator
def test_push_and_verify_run_on_a_user_s_own_sketch(cli):
    core.train("xor").save("xor.json")
    assert cli("export", "xor.json", "--out", "Gate").code == 0
    for command in ("push", "verify", "flash"):
        assert "from Gate" in cli(command, "xor.json", "--port", "sim://uno?sketch=Gate").out
