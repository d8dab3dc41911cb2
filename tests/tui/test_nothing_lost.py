"""No front end writes over its own input, and whatever one replaces is kept."""

import logging
import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from perceptui import core
from perceptui.core.backups import Backups
from perceptui.core.errors import PerceptuiError
from perceptui.core.outputs import Writer
from tests.conftest import ROOT

EVOLVE = """{"Network": {"Layers": [2, 2, 1]}, "DataSetTsv": "xor.tsv", "TrainingIterations": 5,
"FinalNetworkStatePath": "%s"}"""


def rows(label, first):
    return "".join(f"{first + n % 7},{n * 3 % 11},{label}\n" for n in range(20))


@pytest.fixture
def project(cli):
    Path("takes/sub").mkdir(parents=True)
    for name in ("data.csv", "test.csv", "takes/a.csv", "takes/sub/b.csv", "outside.csv"):
        Path(name).write_text("x,y,label\n" + rows("low", len(name)) + rows("high", 50))
    Path("takes/linked.csv").symlink_to("../outside.csv")
    Path("config.toml").write_text('[data]\nsources = ["data.csv"]\n')
    Path("xor.tsv").write_text("0\t0\t0\n0\t1\t1\n1\t0\t1\n1\t1\t0\n")
    core.train("data.csv", recipe="classic", iterations=5).save("model.json")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def kept(text):
    return [Path(name) for name in re.findall(r"Kept the earlier \S+ as (\S+)", text)]


@pytest.mark.parametrize(
    "command",
    [
        "train data.csv --out data.csv",
        "train data.csv --test test.csv --out test.csv",
        "train config.toml --out config.toml",
        "train config.toml --out data.csv",
        "train model.json --out model.json",
        "train takes --out takes/a.csv",
        "train takes --out takes/sub/b.csv",
        "train takes --out outside.csv",
        "normalize data.csv --out data.csv",
        "normalize data.csv --out new.tsv --dictionary data.csv",
        "normalize model.json --out new.tsv --dictionary model.json",
        "normalize takes --out takes/a.csv",
        "predict model.json test.csv --out test.csv",
        "predict model.json test.csv --out model.json",
        "predict model.json takes --out takes/a.csv",
        "export model.json --evolve --out model.json",
        "export model.json --evolve --out data.csv",
        "export model.json --evolve --data test.csv --out test.csv",
        "capture --port data.csv --label red --out data.csv",
    ],
)
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_no_command_writes_over_its_own_input(cli, project, command, force):
    before = contents()
    result = cli(*command.split(), *force)
    assert result.code == 1 and "read by this command" in result.err
    assert contents() == before


@pytest.mark.parametrize(
    "spelling",
    [
        "./data.csv",
        "takes/../data.csv",
        "absent/../data.csv",
        "soft",
        "hard",
        "here/data.csv",
        "~/data.csv",
    ],
)
def test_an_input_is_known_by_any_name(cli, project, spelling, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("soft").symlink_to("data.csv")
    Path("hard").hardlink_to("data.csv")
    Path("here").symlink_to(".")
    before = Path("data.csv").read_bytes()
    result = cli("normalize", "data.csv", f"--out={spelling}", "--force")
    assert "read by this command" in result.err and Path("data.csv").read_bytes() == before


@pytest.mark.parametrize("state", ["evolve.json", "xor.tsv", "other.tsv"])
def test_evolves_state_path_is_no_way_around_it(cli, project, state):
    Path("evolve.json").write_text(EVOLVE % state)
    beside = [shutil.copy("xor.tsv", state)] if state == "other.tsv" else []
    before = contents()
    assert "read by this command" in cli("train", "evolve.json", *beside).err
    assert contents() == before


def test_predict_does_not_append_to_the_file_that_it_reads(project, monkeypatch, capfd):
    from perceptui.tui.cli.main import run

    before = contents()
    with Path("test.csv").open("a") as appended, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", appended)
        assert run(["predict", "model.json", "test.csv"]) == 1
    assert "read by this command" in capfd.readouterr().err and contents() == before


def test_no_python_call_writes_over_its_own_input(project):
    Path("lamp").mkdir()
    shutil.copy("model.json", "lamp/settings.h")
    before = contents()
    with pytest.raises(PerceptuiError, match="this model's data"):
        core.load_model("model.json").save("data.csv")
    with pytest.raises(PerceptuiError, match="this model's data"):
        core.train("takes", epochs=1).save("takes/a.csv")
    with pytest.raises(PerceptuiError, match="read by this command"):
        core.export(core.load_model("lamp/settings.h"), "lamp", force=True)
    assert contents() == before


def test_a_model_may_live_in_its_source_folder(cli, project):
    for seed in "12":
        assert cli("train", "takes", "--seed", seed, "--out", "takes/model.json").code == 0


@pytest.mark.parametrize(
    ("command", "replaced"),
    [
        ("train test.csv --out model.json", "model.json"),
        ("train test.csv --out data.csv --force", "data.csv"),
        ("train evolve.json", "test.csv"),
        ("predict model.json data.csv --out test.csv --force", "test.csv"),
        ("normalize data.csv --out test.csv --force", "test.csv"),
        ("normalize data.csv --out new.tsv --dictionary test.csv --force", "test.csv"),
        ("export model.json --evolve --out test.csv --force", "test.csv"),
        ("capture --port virtual:// --label red --rows 4 --out test.csv --force", "test.csv"),
    ],
)
def test_a_command_keeps_what_it_replaces_and_says_where(cli, project, command, replaced):
    Path("evolve.json").write_text(EVOLVE % "test.csv")
    before = Path(replaced).read_bytes()
    result = cli(*command.split(), "--workspace", "work")
    [copy] = kept(result.err)
    assert result.code == 0 and copy.is_relative_to("work/replaced")
    assert copy.read_bytes() == before != Path(replaced).read_bytes()


def test_an_edited_header_is_kept_and_unchanged_files_are_not(cli, project):
    cli("export", "model.json", "--out", "lamp")
    header = Path("lamp/settings.h")
    header.write_text(edited := header.read_text() + "// mine\n")
    [copy] = kept(cli("export", "model.json", "--out", "lamp", "--force").err)
    assert copy.read_text() == edited != header.read_text()


def test_saving_a_model_from_python_keeps_the_earlier_one(project, caplog):
    before = Path("model.json").read_bytes()
    with caplog.at_level(logging.WARNING, "perceptui"):
        core.train("data.csv", epochs=1).save("model.json")
    [copy] = kept(caplog.text)
    assert copy.is_relative_to("perceptui-runs") and copy.read_bytes() == before


async def save_as(ui, key, name):
    await (ui.press if len(key) == 1 else ui.find)(key)
    await ui.press("ctrl+u", *name, "enter")


@pytest.mark.parametrize(
    ("tab", "key", "name"),
    [
        ("2", "s", "data.csv"),
        ("3", "s", "data.csv"),
        ("3", "s", "config.toml"),
        ("3", "history", "data.csv"),
    ],
)
async def test_no_key_writes_over_what_is_open(bench, project, tab, key, name):
    before = Path(name).read_bytes()
    async with bench("config.toml") as ui:
        await ui.train()
        await ui.press(tab)
        await save_as(ui, key, name)
        await ui.sees(f"{name} is open here")
    assert Path(name).read_bytes() == before


async def test_a_config_is_saved_back_to_its_file_and_the_earlier_one_is_kept(bench, project):
    before = Path("config.toml").read_bytes()
    async with bench("config.toml") as ui:
        await ui.press("2", "s", "enter", "y")
        await ui.sees("Kept the earlier config.toml")
    [copy] = Path("perceptui-runs/replaced").glob("*/config.toml")
    assert copy.read_bytes() == before != Path("config.toml").read_bytes()


def test_only_the_writer_and_the_workspace_write_files():
    """A new module that writes a file that the user names has to use `Writer`."""
    writes = re.compile(r"\b(write_atomic|replacing)\(|\.(write_text|write_bytes|to_csv)\(")
    sources = [*ROOT.glob("core/**/*.py"), *ROOT.glob("tui/**/*.py")]
    writers = {it.relative_to(ROOT).as_posix() for it in sources if writes.search(it.read_text())}
    assert "core/outputs.py" in writers
    assert writers <= {
        *("core/files.py", "core/outputs.py", "core/backups.py"),
        # Under names that we choose, in the workspace:
        *("core/training/workspace.py", "core/training/sweep.py", "tui/state/recent.py"),
        *("core/device/bench.py", "core/device/corrections.py"),
        *("core/training/memory.py", "core/actions/board_history.py"),
        "core/device/emulated/eeprom.py",
        # Only over files that it wrote itself, and that are unchanged:
        "core/firmware/folder.py",
        # In the user's own folders for settings and state:
        *("tui/user_settings.py", "core/holders.py"),
        # In the cache:
        *("core/net/kernels/compiler/machine_code.py", "core/firmware/toolchain.py"),
    }


def test_a_write_that_fails_leaves_the_earlier_file_and_nothing_else():
    (path := Path("mine.txt")).write_text("mine")
    with pytest.raises(MemoryError), Writer().open(path) as file:
        file.write(b"half")
        raise MemoryError
    assert contents() == {path: b"mine"}


def test_every_version_is_kept_even_within_one_second():
    path = Path("mine.txt")
    for text in "abc":
        Writer().write(path, text)
    assert sorted(contents().values()) == [b"a", b"b", b"c"]


def test_with_no_workspace_to_write_to_the_copy_is_beside_the_file():
    Path("perceptui-runs").touch()
    (path := Path("mine.txt")).write_text("mine")
    Writer().write(path, "new")
    assert Path("mine.txt.1.bak").read_text() == "mine"


def test_a_copy_is_as_private_as_its_file_and_does_not_change_with_another_link_to_it():
    (path := Path("mine.txt")).write_text("mine")
    path.chmod(0o600)
    Path("twin").hardlink_to(path)
    (writer := Writer()).write(path, "new")
    Path("twin").write_text("changed in place")
    copy = writer.kept[0].copy
    assert (copy.read_text(), stat.S_IMODE(copy.stat().st_mode)) == ("mine", 0o600)


def test_removing_and_replacing_can_be_undone_and_so_can_the_undoing():
    backups, path = Backups(), Path("red_1.csv")
    path.write_text("first")
    os.utime(path, (1000, 1000))
    removed = backups.remove(path)
    assert not path.exists()
    path.write_text("second")
    displaced = backups.restore(removed)
    assert (path.read_text(), path.stat().st_mtime) == ("first", 1000)
    backups.restore(displaced)
    assert path.read_text() == "second"
