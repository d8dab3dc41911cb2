import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from perceptui.core import load_model
from perceptui.core.training.workspace import Workspace

PERCEPTUI = [sys.executable, "-m", "perceptui.tui.cli"]


def read_csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def test_train_reports_json_and_predict_takes_raw_rows(cli):
    report = json.loads(cli("train", "traffic-light", "--out", "m.json", "--json").out)
    assert report["inputs"] == ["R", "G", "B"] and report["split"] == "rows"
    assert report["train_rows"] + report["test_rows"] == 1800
    assert report["accuracy"] == 1 - report["wrong"] / report["test_rows"]
    assert report["baseline"] == pytest.approx(0.5, abs=0.01) and report["samples"] > 0

    Path("new.csv").write_text("note,b,g,r\n=1+1,61,56,149\nblue,170,70,30\n")
    rows = read_csv(cli("predict", "m.json", "new.csv").out)
    assert list(rows.columns[4:]) == [
        "prediction",
        *(f"score_{label}" for label in ("red", "amber", "green", "other")),
        "familiar",
    ]
    assert rows.prediction[0] == "red" and rows.familiar.tolist() == [True, False]
    assert rows.note[0] == "'=1+1"


def test_the_first_row_of_a_headerless_file_of_labels_is_not_lost(cli):
    Path("d.csv").write_text("sky,wind,play\n" + "sun,calm,yes\nrain,gale,no\nsun,gale,no\n" * 5)
    cli("train", "d.csv", "--header", "--out", "m.json")
    Path("new.csv").write_text("sun,calm\nrain,gale\n")
    assert read_csv(cli("predict", "m.json", "new.csv").out).prediction.tolist() == ["yes", "no"]
    report = json.loads(cli("train", "d.csv", "--no-header", "--target", "3", "--json").out)
    assert report["inputs"] == ["field0", "field1"] and report["train_rows"] == 16


def test_a_truth_table_holds_nothing_back_and_says_so(cli):
    result = cli("train", "xor")
    assert "truth table" in result.out and "0 wrong of 4 training rows" in result.out


def test_several_number_targets_come_back_in_their_own_units(cli):
    a, b = np.random.default_rng(0).uniform(0, 10, (2, 400)).round(2)
    frame = pd.DataFrame({"a": a, "b": b, "big": 1000 * a - 300 * b, "area": a * b})
    frame.to_csv("d.csv", index=False)
    trained = cli("train", "d.csv", "--target", "big", "--target", "4", "--out", "m.json", "--json")
    assert json.loads(trained.out)["r2"] > 0.99
    rows = read_csv(cli("predict", "m.json", "d.csv").out)
    assert (rows.prediction_big - rows.big).abs().mean() < 100
    assert (rows.prediction_area - rows.area).abs().mean() < 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nothing.csv", "no file, folder or example called nothing.csv"),
        ("train trafic-light", "Did you mean the example traffic-light"),
        ("train empty.csv", "empty"),
        ("train xor --target colour", "no column 'colour'"),
        ("train xor --hidden 4,0", "widths from 1"),
        ("train xor --hidden 60000,60000", "past the limit"),
        ("train xor --holdback 100", "from 0 to 90"),
        ("train xor --learning-rate fast", "a number above 0"),
        ("train xor --recipe magic", "no recipe magic"),
        ("train xor --set momentun=0.5", "Did you mean training.momentum"),
        ("train xor --resume", "no interrupted run"),
        ("train xor --out data.csv", "already exists"),
        ("predict cut.json data.csv", "damaged"),
        ("predict data.csv data.csv", "not a model"),
        ("predict xor data.csv", "is an example"),
        ("train data.csv --out data.csv --force", "is read by this command"),
        ("predict cut.json data.csv --out data.csv --force", "is read by this command"),
        ("train xor --out . --force", "is a folder"),
        ("train mazur --set data.columns.o1.scaling=z-score", "cannot reach every value"),
        ("trian xor", "Did you mean train"),
        ("xor", "needs a terminal"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    Path("empty.csv").touch()
    Path("data.csv").write_text("a,b\n0,1\n")
    Path("cut.json").write_text('{"format_version": 1, "colu')
    result = cli(*arguments.split())
    [error] = [line for line in result.err.splitlines() if line.startswith("Error")]
    assert (result.code, result.out) == (1, "") and message in error
    assert Path("data.csv").read_text() == "a,b\n0,1\n"


def test_divergence_fails_and_keeps_the_last_good_weights(cli):
    wild = "--activation linear --learning-rate 1000 --set output=linear --out m.json"
    result = cli("train", "xor", *wild.split())
    assert result.code == 1 and "diverged" in result.err
    assert load_model("m.json").network.widths == (2, 4, 1)

    cli("train", "xor", "--out", "m.json")
    good = Path("m.json").read_bytes()
    assert "Left the earlier m.json" in cli("train", "xor", *wild.split()).err
    assert Path("m.json").read_bytes() == good


def test_a_model_under_any_name_is_a_source(cli):
    cli("train", "xor", "--iterations", "2e3", "--out", "xor.model")
    assert json.loads(cli("train", "xor.model", "--json").out)["steps"] == 2000


def test_a_link_and_a_private_file_stay_what_they_are(cli):
    Path("d.csv").write_text("a,b\n0,1\n1,0\n")
    cli("train", "d.csv", "--out", "kept/m.json")
    Path("kept/m.json").chmod(0o600)
    Path("link.json").symlink_to("kept/m.json")
    cli("train", "d.csv", "--hidden", "3", "--out", "link.json")
    assert Path("link.json").is_symlink() and Path("kept/m.json").stat().st_mode & 0o777 == 0o600
    for name in ("link.json", "kept/m.json"):
        model = load_model(name)
        assert model.network.widths == (1, 3, 1)
        assert model.config.data.sources == (str(Path("d.csv").resolve()),)


def test_out_may_be_a_pipe(cli):
    cli("train", "xor", "--out", "m.json")
    Path("d.csv").write_text("a,b\n0,1\n")
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert cli("predict", "m.json", "d.csv", "--out", "pipe").code == 0
        assert reader.read().startswith(b"a,b,prediction") and Path("pipe").is_fifo()


def test_help_is_whole_and_names_no_python_type(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]
    help = cli("predict", "--help").out
    assert "[MODEL] DATA..." in help and "--out FILE" in help and "<" not in help


def test_training_goes_on_where_no_run_can_be_kept(cli):
    Path("perceptui-runs").touch()
    result = cli("train", "xor", "--out", "m.json")
    assert result.code == 0 and "The run is not kept" in result.err and Path("m.json").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_was_cut_off_resumes_to_the_same_weights(cli, ending):
    train = ["train", "circles", "--hidden", "32,32", "--iterations", "150000"]
    eager = "import perceptui.core.training.recorder as w; w.SECONDS_BETWEEN_CHECKPOINTS = 0; "
    script = eager + "from perceptui.tui.cli.main import main; main()"
    with subprocess.Popen([sys.executable, "-c", script, *train]) as process:
        while not Workspace().records():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(ending)
    assert not Workspace().record(1).finished
    assert "differs in" in cli(*train, "--seed", "1", "--resume").err
    assert "Resuming run 1" in cli("train", "circles", "--resume", "--out", "resumed.json").err
    cli(*train, "--out", "whole.json")
    resumed, whole = (load_model(f"{name}.json").network for name in ("resumed", "whole"))
    assert all(map(np.array_equal, resumed.weights, whole.weights))


def test_a_closed_pipe_ends_quietly(cli):
    cli("train", "xor", "--out", "m.json")
    Path("many.csv").write_text("a,b\n" + "0,1\n" * 100_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PERCEPTUI, "predict", "m.json", "many.csv"], **pipes) as process:
        assert process.stdout.readline().startswith(b"a,b,prediction")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "numba pandas textual"),
        ("examples", "numba pandas textual"),
        ("doctor", "numba pandas textual"),
        ("train xor", "textual plotext"),
    ],
)
def test_commands_load_only_what_they_need(command, unwanted):
    script = "import sys; from perceptui.tui.cli.main import run; run(sys.argv[1:]); "
    script += "print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, *command.split()], text=True)
    loaded = set(output.splitlines()[-1].split())
    assert "typer" in loaded and loaded.isdisjoint(unwanted.split())


def test_predict_reads_the_colour_of_a_patch_of_a_photo(cli, public_data):
    cli("train", "traffic-light", "--out", "m.json")
    photo = Image.new("RGB", (80, 60), (67, 100, 90))
    photo.paste((149, 56, 61), (30, 20, 50, 40))
    photo.save("photo.jpg", quality=98, subsampling=0)

    def answer(model, *options):
        return read_csv(cli("predict", model, "photo.jpg", *options).out).prediction[0]

    assert answer("m.json") == "red" and answer("m.json", "--at", "2,3") == "green"
    assert answer(public_data / "elektor" / "traffic-light-weights.json") == "out0"
    assert "outside photo.jpg" in cli("predict", "m.json", "photo.jpg", "--at", "80,0").err
