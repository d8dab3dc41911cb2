"""Projects, runs and the guard against a worse model, by command and from Python."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest

from perceptui import core
from perceptui.core.actions.reporting import NeedsConsent
from perceptui.core.firmware.folder import folder_circuit
from perceptui.core.firmware.quantize import quantize
from tests.core.device.cables import CabledBoard
from tests.projects import bench_of_format_1, glove, readings, write_take

RUINOUS = ("--iterations", "1", "--learning-rate", "1e-6", "--seed", "3")


def weights(model):
    return [layer.tolist() for layer in model.network.weights]


def names(folder="."):
    return {path.name for path in Path(folder).iterdir()}


def ok(result):
    assert result.code == 0, result.err
    return result


def test_new_makes_a_project_that_says_what_comes_next(cli, monkeypatch):
    made = ok(cli("new", "my glove", "--sensor", "analog:A0,A1,A2", "--board", "mega"))
    assert "pin A2" in made.out and "cd 'my glove'" in made.err
    monkeypatch.chdir("my glove")
    assert names() == {".gitignore", "perceptui.toml", "sketch", "takes"}
    assert folder_circuit(Path("sketch")).sensor.keys == ("A0", "A1", "A2")
    assert "capture --label" in cli("train").err
    assert "no model yet" in cli("push", "--port", "virtual://").err
    assert "--port once" in cli("capture", "--label", "open").err
    assert "no runs" in ok(cli("runs")).out

    config = Path("perceptui.toml")
    example = config.read_text().replace("# outputs", "outputs")
    config.write_text(example)
    assert tomllib.loads(example)["board"] == "mega"
    ok(cli("flash", "--port", "virtual://"))
    pins = {it.name: it.pin for it in folder_circuit(Path("sketch")).outputs}
    assert pins == {"open": "2", "fist": "3", "speed": "9"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--sensor", "lidar"], "no sensor 'lidar'"),
        (["--sensor", "analog:A9"], "no analog input A9"),
        (["--sensor", "auto"], "Name the sensor"),
        (["--sensor", "mpu6050", "--board", "zx81"], "no board"),
        (["--sensor", "mpu6050", "--outputs", "up=A4"], "I2C"),
        (["--sensor", "mpu6050", "--takes", "."], "holds no takes"),
    ],
)
def test_a_refused_project_leaves_nothing_behind(cli, options, cause):
    assert cause in cli("new", "gadget", *options).err
    assert not names()


def test_new_loses_nothing_in_a_folder_that_exists(cli):
    Path(".gitignore").write_text("*.o")
    write_take(Path("takes/open_1.csv"), "open")
    ok(cli("new", ".", "--sensor", "analog:A0,A1,A2"))
    assert Path(".gitignore").read_text().split()[::-1][0] == "perceptui-runs/"
    assert Path(".gitignore").read_text().startswith("*.o\n")
    assert "a project already" in cli("new", ".", "--sensor", "mpu6050").err
    assert [path.name for path in Path("takes").glob("*.csv")] == ["open_1.csv"]

    Path("other/sketch").mkdir(parents=True)
    Path("other/sketch/sketch.ino").write_text("void setup() {}")
    assert "a sketch of yours" in cli("new", "other", "--sensor", "mpu6050").err


def test_no_command_needs_a_source_a_model_or_a_known_port_even_in_a_subfolder(cli, monkeypatch):
    root = glove(monkeypatch)
    (root / "notes").mkdir()
    monkeypatch.chdir(root / "notes")
    ok(cli("capture", "--port", "virtual://", "--label", "open", "--rows", "5"))
    assert (root / "takes/open_3.csv").read_text().startswith("A0,A1,A2,")
    readings("fist", 2).to_csv("rows.csv", index=False)
    for command in (
        "train",
        "inspect",
        "explain",
        "normalize --out table.tsv",
        "sweep --seeds 1 --vary hidden=2",
        "export",
        "flash",
        "push",
        "verify",
        "monitor --lines 2",
    ):
        ok(cli(*command.split()))
    assert ok(cli("predict", "rows.csv")).out.count(",fist,") == 2
    model = core.load_model(root / "perceptui-runs/runs/1/model.json")
    assert quantize(model).hash in (root / "sketch/model.h").read_text().lower()
    assert names() == {"rows.csv", "table.tsv"}


def test_outside_a_project_what_is_left_out_is_asked_for(cli):
    assert "Give a SOURCE" in cli("train").err
    assert "Give a MODEL" in cli("push", "--port", "virtual://").err
    assert "Give --out" in cli("capture", "--port", "virtual://", "--label", "a").err
    ok(cli("train", "xor"))
    assert "Give --port" in cli("push", "--run", "1").err
    ok(cli("verify", "--run", "1", "--port", "virtual://"))
    assert "no run 2" in cli("verify", "--run", "2", "--port", "virtual://").err
    assert "Give --port" in cli("push", "--run", "1").err


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_clone_retrains_to_the_same_model(cli, monkeypatch, tmp_path):
    glove(monkeypatch)
    ok(cli("train", "--hidden", "5"))
    ok(cli("runs", "--use", "1"))
    core.correct("point", readings("point"))
    original = core.correct("fist", readings("loose")).model
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "core.autocrlf=true"]
    for words in ("init", "add .", "commit -m glove", f"clone . {tmp_path}/elsewhere/mitten"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    monkeypatch.chdir(tmp_path / "elsewhere/mitten")
    shutil.rmtree(tmp_path / "glove")
    for age, path in enumerate(sorted(Path().glob("*/*.csv"))):
        os.utime(path, (1e9 - age, 1e9 - age))

    assert not Path("perceptui-runs").exists()
    cloned = core.train()
    assert cloned.network.widths == (3, 5, 3) and len(cloned.config.data.corrections) == 2
    assert weights(cloned) == weights(original)
    assert quantize(cloned).hash == quantize(original).hash


def test_an_earlier_run_is_pushed_or_brought_back_after_the_takes_have_changed(cli, monkeypatch):
    glove(monkeypatch)
    first = ok(cli("train", "--hidden", "7"))
    assert "network.hidden held for this run only" in first.err
    write_take(Path("takes/point_1.csv"), "point")
    Path("takes/open_1.csv").unlink()
    ok(cli("train"))
    listed = json.loads(ok(cli("runs", "--json")).out)
    assert [run["run"] for run in listed["runs"]] == [2, 1] and listed["current"] == 2

    old = quantize(core.load_model(listed["runs"][1]["model"]), "int16").hash
    assert old in ok(cli("push", "--run", "1", "--port", "virtual://")).out
    assert core.verify().model == old and core.runs().current == 1
    assert "hidden" not in Path("perceptui.toml").read_text()
    ok(cli("runs", "--use", "1"))
    text = Path("perceptui.toml").read_text()
    assert tomllib.loads(text)["network"] == {"hidden": [7]} and "# Tie a label" in text
    assert core.train().network.widths == (3, 7, 3) and core.runs().current == 3


def test_a_clearly_worse_model_reaches_a_board_only_by_force(cli, monkeypatch):
    glove(monkeypatch)
    good = core.train()
    with CabledBoard(quantize(good)) as board:  # put there by other means than ours
        ruined = ok(cli("train", *RUINOUS))
        assert "Clearly worse" in ruined.out and "100.0% right before" in ruined.out
        refused = cli("push", "--port", board.url)
        assert refused.code == 1 and "clearly worse" in refused.err and "--force" in refused.err
        with pytest.raises(NeedsConsent, match=r"100\.0% right before"):
            core.push(port=board.url)
        assert core.verify(good, board.url).mismatches == 0
        assert core.compare(good).worse and not core.compare(None, good).worse

        ok(cli("push", "--force"))
        assert "100.0% right after" in ok(cli("push", "--run", "1")).err


def test_the_guard_holds_outside_a_project_and_without_the_data(cli):
    frame = np.vstack([readings(pose).assign(label=pose) for pose in ("open", "fist")])
    good = core.train(frame, 4)
    bad = core.train(frame, 4, hidden=[16], iterations=1, learning_rate=1e-6, seed=3)
    with CabledBoard(quantize(good)) as board:
        core.push(good, board.url)
        with pytest.raises(NeedsConsent, match="clearly worse"):
            core.push(bad, board.url)
        assert core.push(bad, board.url, force=True).model == quantize(bad, "int16").hash


def test_a_wrong_correction_shows_its_harm_and_is_not_pushed(cli, monkeypatch):
    glove(monkeypatch)
    good = core.train()
    readings("open", 200, seed=5).to_csv("slip.csv", index=False)
    with CabledBoard(quantize(good)) as board:
        taught = cli("correct", "--label", "fist", "--data", "slip.csv", "--port", board.url)
        assert taught.code == 1 and "Not pushed" in taught.err
        assert (
            "On 80 rows, trained on or not, it falls" in taught.out
            and "100.0% right before" in taught.out
        )
        assert core.verify(good, board.url).mismatches == 0


def test_before_and_after_are_held_back_scores_and_follow_the_reason(monkeypatch):
    root = glove(monkeypatch, takes=False)
    for number, pose in enumerate(("open", "loose")):
        write_take(root / f"takes/open_{number}.csv", "open", pose)
        write_take(root / f"takes/fist_{number}.csv", "fist", seed=number)
    first = core.train()
    taught = core.correct("point", readings("point"))
    assert taught.change.before.accuracy == first.metrics.scores.accuracy < 0.9
    assert taught.change.after == taught.model.metrics.scores
    assert str(taught.change).startswith("Each model's held-back score")
    forgetful = core.compare(taught.model, first)
    assert forgetful.worse and str(forgetful).startswith("For the corrections it falls")


def test_rows_count_as_the_same_only_while_both_models_held_them_back():
    def table(seed):
        rows = np.random.default_rng(seed).normal(size=(6000, 2))
        np.savetxt("rows.csv", np.c_[rows, rows.sum(axis=1) > 0], "%.4f", ",", header="a,b,y")
        return core.train("rows.csv", iterations=2000)

    first = table(0)
    assert core.compare(first, table(0)).same_rows
    assert not core.compare(first, table(1)).same_rows


def test_neither_a_replay_nor_a_stand_in_for_a_real_board_is_remembered(cli, monkeypatch):
    glove(monkeypatch)
    ok(cli("monitor", "--lines", "1", "--port", "virtual://?replay=takes/fist_1.csv"))
    assert "--port once" in cli("capture", "--label", "open").err
    ok(cli("monitor", "--lines", "1", "--port", "virtual://"))
    assert "Using virtual://," in ok(cli("capture", "--label", "open", "--rows", "2")).err
    with CabledBoard(quantize(core.train())) as board:
        core.push(port=board.url)
        core.push(port="virtual://")
        assert f"Using {board.url}," in ok(cli("push")).err


def test_a_correction_from_a_file_is_pushed_or_says_why_not(cli, monkeypatch):
    glove(monkeypatch)
    readings("point").to_csv("point.csv", index=False)
    correct = ("correct", "--label", "point", "--data", "point.csv")
    with CabledBoard(quantize(core.train())) as board:
        assert "nothing is pushed" in ok(cli(*correct)).err
        ok(cli("monitor", "--lines", "1", "--port", board.url))
        assert f"Pushed the new model to {board.url}" in ok(cli(*correct)).err
        assert core.verify(rows=5).identity.source == "pushed"
    unplugged = cli(*correct, "--port", "no-such-port")
    assert "Not pushed" in unplugged.err and len(names("corrections")) == 3


def test_keys_in_another_order_never_swap_readings(cli, monkeypatch):
    monkeypatch.chdir(core.new("air", "custom:A0,A1,A2").folder)
    for pose in ("open", "fist"):
        write_take(Path(f"takes/{pose}_1.csv"), pose)
    core.train()

    def flash(keys):
        config = Path("perceptui.toml")
        config.write_text(re.sub(r'custom:[^"]*', f"custom:{keys}", config.read_text()))
        return cli("flash", "--port", "virtual://")

    assert "Only the order differs" in flash("A1,A0,A2").err
    ok(flash("A0,A1,A2"))
    sketch = Path("sketch/sketch.ino")
    sketch.write_text(sketch.read_text().replace("return false;", "inputs[0] = 1; return true;"))
    for keys in ("A1,A0,A2", "A1,A2", "light,A0,A1,A2"):
        assert "Put the sensor back to custom:A0,A1,A2" in flash(keys).err
        assert folder_circuit(Path("sketch")).sensor.keys == ("A0", "A1", "A2")
    ok(flash("A0,A1,A2"))


def test_a_label_that_is_read_as_a_number_is_counted_as_the_model_has_it(monkeypatch):
    root = glove(monkeypatch, takes=False)
    for label, pose in (("1", "open"), ("2", "fist")):
        write_take(root / f"takes/{label}_1.csv", label, pose)
    core.train()
    taught = core.correct("007", readings("point"))
    assert (taught.readings, taught.right) == (20, 20)
    assert taught.label in taught.model.encoder.labels and int(taught.label) == 7


def test_a_correction_with_no_usable_row_is_refused_and_not_kept(monkeypatch):
    glove(monkeypatch)
    with Path("perceptui.toml").open("a") as config:
        config.write('[data.columns.A0]\nmissing = "drop-row"\n')
    core.train()
    core.correct("point", readings("point"))
    with pytest.raises(core.PerceptuiError, match="None of the readings"):
        core.correct("point", readings("point").assign(A0=np.nan))
    assert names("corrections") == {"point_1.csv"} and len(core.runs()) == 2


def test_a_correction_that_lacks_a_column_is_left_out_with_a_note(monkeypatch):
    glove(monkeypatch)
    Path("corrections").mkdir()
    readings("point").drop(columns="A1").assign(label="point").to_csv(
        "corrections/p.csv", index=False
    )
    model = core.train()
    assert {*model.encoder.labels} == {"open", "fist"}
    assert any("p.csv" in note and "A1" in note for note in model.notes)


def test_takes_and_corrections_of_format_1_are_found_and_kept(cli):
    bench_of_format_1()
    before = {path: path.read_bytes() for path in Path().rglob("*.csv")}
    assert "blue" in core.train("perceptui-runs/captures/set-1").encoder.labels
    assert "blue" not in core.train("traffic-light").encoder.labels
    ok(cli("verify", "--run", "1", "--port", "virtual://"))

    made = ok(cli("new", ".", "--sensor", "tcs34725"))
    assert "Copied 3 takes and 1 correction" in made.err
    assert {*core.train().encoder.labels} == {"red", "amber", "green", "blue"}
    assert all(path.read_bytes() == content for path, content in before.items())
