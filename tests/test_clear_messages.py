"""Odd names, special files, damaged models and wrong configs: each works, or says what is wrong."""

import copy
import json
import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from perceptui import core
from perceptui.core import files
from perceptui.core.errors import PerceptuiError

TABLE = "age,kind,label\n" + "".join(
    f"{n % 7 if n % 9 else ''},{'abc'[n % 3]},{'xy'[n % 7 > 3]}\n" for n in range(60)
)


@pytest.fixture
def model():
    Path("data.csv").write_text(TABLE)
    core.train("data.csv", hidden=[2], epochs=20, precision="int16").save("model.json")
    return "model.json"


@pytest.mark.parametrize(
    "name",
    [
        "~data.csv",
        "~",
        "caf\udce9.csv",
        "a\nb.csv",
        "example:xor.csv",
        "x" * 251 + ".csv",
        "[1]*.csv",
    ],
    ids=lambda name: ascii(name[:16]),
)
def test_a_file_may_have_any_name(cli, name):
    Path(name).write_text(TABLE)
    assert json.loads(cli("inspect", name, "--json").out)["columns"][0]["name"] == "age"
    assert cli("train", name, "--epochs", 1, "--json", "--out", "model.json").code == 0
    assert core.load_model("model.json").config.data.sources == (str(Path(name).resolve()),)
    assert cli("predict", "model.json", name).code == 0
    Path("data.csv").write_text(TABLE)
    assert cli("train", "data.csv", "--epochs", 1, "--json", "--out", name, "--force").code == 0
    assert core.load_model(name).encoder.labels == ("x", "y")


def test_a_class_named_by_a_file_from_windows_is_legible():
    Path("takes").mkdir()
    for place, name in enumerate(["gr\udcfcn.csv", "rot.csv"]):
        Path("takes", name).write_text("a,b\n" + "".join(f"{place},{n % 5}\n" for n in range(30)))
    core.train("takes", epochs=1).save("model.json")
    assert core.load_model("model.json").encoder.labels == ("grün", "rot")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("/dev/zero", "is a device"),
        ("zero.png", "is a device"),
        ("loop", "too many levels of symbolic links"),
        ("y" * 300, "name too long"),
        ("a\0b", "NUL"),
        ("pipe", "is empty"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_what_cannot_be_read_is_refused_at_once(model, name, message, monkeypatch):
    monkeypatch.setattr(files, "_SECONDS_FOR_A_WRITER", 0.01)
    Path("loop").symlink_to("loop")
    Path("zero.png").symlink_to("/dev/zero")
    os.mkfifo("pipe")
    colours = core.train("traffic-light", epochs=1)
    for call in (core.train, core.load_model, lambda name: core.predict(colours, name)):
        with pytest.raises(PerceptuiError, match=message):
            call(name)


def piped(write):
    """The name of a pipe, as the shell's <(command) gives it."""
    ours, theirs = os.pipe()

    def feed():
        with suppress(BrokenPipeError), os.fdopen(theirs, "wb", buffering=0) as pipe:
            write(pipe)

    threading.Thread(target=feed, daemon=True).start()
    return ours, Path(f"/dev/fd/{ours}")


def test_rows_may_come_through_a_pipe(cli):
    ours, name = piped(lambda pipe: pipe.write(TABLE.encode()))
    assert cli("train", name, "--epochs", 1, "--out", "model.json").code == 0
    os.close(ours)


def test_an_endless_pipe_is_read_only_up_to_the_limit():
    def endless(pipe):
        while True:
            pipe.write(b"1,2\n" * 4096)

    ours, name = piped(endless)
    with pytest.raises(PerceptuiError, match="limit of 2 MB"):
        files.read_bytes(name, 2 << 20)
    os.close(ours)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("low", 1e39, "column 'age', low is 1e+39"),
        ("high", -5, "is above high (-5)"),
        ("missing_codes", [1e39], "a missing code is 1e+39"),
        ("scale", 0, "the normalization does not fit"),
    ],
)
def test_a_damaged_column_is_named(cli, model, field, value, message):
    tree = json.loads(Path(model).read_text())
    tree["columns"]["inputs"][0][field] = value
    Path(model).write_text(json.dumps(tree))
    result = cli("export", model, "--out", "lamp")
    assert result.code == 1 and "model.json is damaged" in result.err and message in result.err


def damaged(tree):
    """Copies of a JSON tree, each with one value spoiled."""
    keys = (
        tree if isinstance(tree, dict) else range(len(tree[:1])) if isinstance(tree, list) else ()
    )
    for key in keys:
        for spoiled in damaged(tree[key]):
            changed = copy.copy(tree)
            changed[key] = spoiled
            yield changed
    if isinstance(tree, int | float):
        yield from (1e39, -1, None)
    elif isinstance(tree, list | str):
        yield from (tree[:-1], tree * 2)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_damage_to_a_model_ends_in_a_traceback(model):
    from perceptui.core.firmware.quantize import quantize

    refused = opened = 0
    for tree in damaged(json.loads(Path(model).read_text())):
        Path("damaged.json").write_text(json.dumps(tree))
        try:
            loaded = core.load_model("damaged.json")
            loaded.summary()
            core.predict(loaded, [[1, "a"]])
            quantize(loaded, "int16")
            opened += 1
        except PerceptuiError:
            refused += 1
    assert refused > 20 and opened > 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[data.columns.age]\nscaling = "z"',
            r'age.scaling must be one of log, .*z-score. It is "z"',
        ),
        (
            '[data.columns."a.b"]\nrole = 3',
            "a.b.role must be one of ignore, input, target. It is 3",
        ),
        ('[data.columns.age]\nscalng = "log"', r"Did you mean data.columns.age.scaling\?"),
        ("[data.columns.age]\ncolour = 1", "age.colour. Choose from role, kind, scaling"),
        ("[data.columns.age]\nrange = [1]", "age.range must be a list of 2 .* each a number"),
        ("[data.columns.age]\nmissing_codes = [nan]", "age.missing_codes must hold numbers"),
        ('[data.columns]\nage = "input"', "data.columns.age must be a table with any of role"),
        ('[data]\ntargets = "label"', "data.targets must be a list in square brackets"),
        ("[data]\nepochs = 3", r"Did you mean training.epochs\?"),
        ("[network]\nhidden = 4", r"It is 4; write it as in hidden = \[40, 40\]"),
        ("[[changes]]\nmomentum = 0.5", r"changes\[1\].step is missing"),
        ("[[changes]]\nstep = 1\nmomentum = 3", "momentum must be a number from 0 to below 1"),
    ],
)
def test_a_wrong_config_names_the_setting_and_what_it_may_be(text, message):
    Path("config.toml").write_text(text)
    with pytest.raises(PerceptuiError, match=message):
        core.inspect("config.toml")


def test_a_wrong_setting_on_the_command_line_names_its_column_too(cli):
    assert "a.role must be one of" in cli("train", "xor", "--set", "data.columns.a.role=in").err
    assert "mean data.columns.a.role?" in cli("train", "xor", "--set", "data.columns.a.rol=in").err
