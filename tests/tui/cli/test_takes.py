"""The `takes` command, what `inspect` says of takes, and the same from Python."""

import json
import shlex
from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.model.config import load_config
from perceptui.tui.command_line import train_command
from tests.projects import glove, write_take
from tests.takes import files_here, record, write


def line_of(text, part):
    return " ".join(next(line for line in text.splitlines() if part in line).split())


def test_the_list_marks_a_mislabel_and_python_says_the_same(cli):
    record(slip=True)
    listed = cli("takes", "takes").out
    assert line_of(listed, "red_2.csv") == "! red_2.csv red 30 0% looks like green"
    review = core.takes("takes")
    assert f"{review}\n" == listed
    assert [(take.name, take.answer) for take in review.suspects] == [("red_2.csv", "green")]
    printed = json.loads(cli("takes", "takes", "--json").out)["takes"]
    assert printed == [vars(take) for take in review.takes]


def test_inspect_lists_a_few_takes_and_counts_many(cli):
    assert line_of(cli("inspect", record(takes=2)).out, "red_2") == "red_2.csv red 30"
    assert line_of(cli("inspect", record(takes=11)).out, "red  ") == "red 11 30"
    assert len(json.loads(cli("inspect", "takes", "--json").out)["takes"]) == 33


def test_edits_need_a_config_and_training_then_honours_them(cli):
    before, edits = (record("blank lines"), files_here())[1], ["--relabel", "red:2=green"]
    refused = cli("takes", "takes", *edits, "--delete", "red:1")
    assert (refused.code, files_here()) == (1, before)
    assert "--save" in refused.err
    assert cli("takes", "takes", *edits, "--leave-out", "amber:1", "--save", "my.toml").code == 0
    assert "already exists" in cli("takes", "takes", *edits, "--save", "my.toml").err
    told = cli("train", "my.toml", "--out", "a.json").err
    assert "Relabelled 1 take (red.csv, take 2)" in told
    assert "Left out 1 take (amber.csv, take 1)" in told
    assert core.load_model("a.json").metrics.final_rows == 14 * 30
    repeated = shlex.split(train_command("my", load_config(Path("my.toml"))))
    assert cli(*repeated[1:], "--out", "b.json").code == 0
    assert core.load_model("b.json").config == core.load_model("a.json").config


def test_a_config_keeps_its_comments_and_loses_the_files_that_are_deleted(cli):
    names = sorted(path.as_posix() for path in Path(record(takes=3)).iterdir())
    write("my.toml", text := f"# Mine.\n[data]\nsources = {json.dumps(names)}\n")
    core.takes("my.toml", leave_out="red_1.csv")
    assert Path("my.toml").read_text().startswith(text)
    done = cli("takes", "my.toml", "--use", "red_1", "--delete", "red_2", "--delete", "amber_1")
    assert done.err.count("It is kept as perceptui-runs/replaced/") == 2
    data = load_config(Path("my.toml")).data
    assert (len(data.sources), data.edits) == (7, ())


def test_in_a_project_no_source_is_needed_and_corrections_are_takes(cli, monkeypatch):
    glove(monkeypatch)
    write_take(Path("corrections/open_1.csv"), "open", "fist")
    assert line_of(cli("takes").out, "!").endswith("correction, looks like fist")
    assert "as in takes/open_1.csv" in cli("takes", "--delete", "open_1.csv").err
    assert cli("takes", "--relabel", "corrections/open_1.csv=fist").code == 0
    assert [it.label for it in core.inspect().takes if it.use == "correction"] == ["fist"]
    assert cli("takes", "--delete", "corrections/open_1").code == 0
    assert len(core.inspect().takes) == 4
    assert "edits" not in Path("perceptui.toml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--leave-out", "rde_2.csv"], "Did you mean 'red_2.csv'?"),
        (["--relabel", "red_2.csv"], "needs a label"),
        (["--relabel", "red_2.csv="], "A label is 1 to"),
        (["--leave-out", "red_2", "--save", "takes/red_1.csv", "--force"], "read by this command"),
    ],
)
def test_a_slip_gets_a_message_and_changes_nothing(cli, arguments, message):
    before = (record(), files_here())[1]
    result = cli("takes", "takes", *arguments)
    assert (result.code, files_here()) == (1, before)
    assert message in result.err


def test_edits_go_with_the_takes_into_a_new_project(cli):
    core.takes(record(), relabel={"red_2": "green"}, save="my.toml")
    assert cli("train", "my.toml").code == 0
    assert cli("new", "lamp", "--sensor", "custom:R,G,B", "--takes", "takes").code == 0
    assert line_of(cli("inspect", "lamp").out, "red_2.csv") == "red_2.csv green 30 was red"
