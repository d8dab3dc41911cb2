import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from perceptui.core.boards import BOARDS
from perceptui.core.device.flashing import flash
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import parse_answer
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware import toolchain
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.folder import edited_sketch, export_sketch
from perceptui.core.firmware.keys import stream_keys
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.firmware.toolchain import cached_build, compile_sketch
from perceptui.core.model.config import Config
from tests.core.data.logs import reading_in
from tests.core.device.boards import Talk, needs_simulator, on_board
from tests.core.firmware.random_models import labels, make_model, number

UNO = BOARDS["uno"]


def with_inputs(*names):
    encoder = SimpleNamespace(inputs=[SimpleNamespace(name=name) for name in names])
    return SimpleNamespace(encoder=encoder, sample_encoder=encoder, window=None)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "user_cache_path", lambda name: tmp_path / "cache")


def test_any_column_name_makes_a_key_that_the_line_parser_reads():
    names = ['a "b", c', "temp [°C]", "PM2.5", "2nd", "温度", "*/", "x: 1 # y", "long " * 20]
    keys = stream_keys(with_inputs(*names))
    reading = reading_in(" ".join(f"{key}:{at}" for at, key in enumerate(keys)))
    assert (reading.keys, reading.values) == (keys, tuple(range(len(names))))


def test_only_a_model_of_a_colour_gets_the_traffic_light():
    for model in (with_inputs("Red", "Green", "Blue"), None):
        assert circuit_for(Config(), model).kind == "traffic-light"
    assert circuit_for(Config(), with_inputs("B", "G", "R")).kind == "general"


def test_an_export_overwrites_nothing_unasked_and_never_an_edited_sketch():
    folder, main = Path("lamp"), Path("lamp/lamp.ino")
    assert not export_sketch(on_board(), folder, UNO).edited
    with pytest.raises(PerceptuiError, match="--force"):
        export_sketch(on_board("xor"), folder, UNO)
    assert not export_sketch(on_board("xor"), folder, UNO, force=True).edited
    assert "YOUR SENSOR" in main.read_text()
    main.write_text("// mine")
    assert export_sketch(on_board(), folder, UNO, force=True).edited
    assert main.read_text() == "// mine"
    assert on_board().hash in (folder / "model.h").read_text()


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("my sketch", {}, "Name the folder"),
        ("out", {"kind": "traffic-light"}, "has 2 inputs"),
        ("out", {"name": "pushed"}, "another --name"),
        ("out", {"name": "current"}, "uses current_answer"),
        ("out", {"name": "Link"}, "uses LINK_UNKNOWN"),
        ("out", {"name": "sketch"}, "another --name"),
        ("out", {"name": "flashed"}, "another --name"),
        ("model.h", {}, "a sketch is a folder"),
    ],
)
def test_an_export_that_could_not_compile_is_refused(folder, options, message):
    with pytest.raises(PerceptuiError, match=message):
        export_sketch(on_board("xor"), Path(folder), UNO, **options)
    assert not Path(folder).exists()


@needs_simulator
@pytest.mark.parametrize(("example", "board"), [("traffic-light", "leonardo"), ("xor", "nano")])
def test_sketches_compile_without_warnings(example, board):
    make_sketch(on_board(example), BOARDS[board], name="lamp").write(Path("sketch"))
    core = toolchain.AVR_CORE
    variant = "leonardo" if board == "leonardo" else "standard"
    includes = [core / "cores/arduino", core / "variants" / variant, core / "libraries/Wire/src"]
    command = [
        *("avr-g++", f"-mmcu={BOARDS[board].upload.mcu}", "-DF_CPU=16000000", "-std=gnu++11"),
        *(
            "-DUSB_VID=1",
            "-DUSB_PID=1",
            "-DDECIMAL_DIG=9",
            "-Os",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-c",
            "-xc++",
            "sketch/sketch.ino",
        ),
        *(f"-I{folder}" for folder in includes),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@needs_simulator
def test_a_user_s_own_sensor_streams_from_an_edited_folder():
    export_sketch(on_board("xor", (8,)), Path("mine"), UNO, name="gate")
    main = Path("mine/mine.ino")
    reading = "inputs[0] = GATE_INPUTS / 2; inputs[1] = 0.0125; return true;"
    main.write_text(main.read_text().replace("return false;", reading))
    with open_port("sim://uno?fast&sketch=mine", model=on_board("xor")) as port:
        talk = Talk(port)
        assert on_board("xor").hash in talk.wait_for("ready ")
        line = talk.wait_for(lambda line: True)
    assert reading_in(line).values == (1, 0.0125)
    assert parse_answer(line).scores[0] > 0.9


def model_of(*names):
    return quantize(make_model(map(number, names), [labels("class", 3)]), "int16")


def test_an_edited_folder_is_not_built_around_a_model_that_reads_its_inputs_differently():
    export_sketch(model_of("heat", "damp"), Path("mine"), UNO)
    renamed = model_of("Heat", "humidity")
    with pytest.raises(PerceptuiError, match=r"reads heat, damp.*takes Heat, humidity.*--rename"):
        edited_sketch(renamed, UNO, Path("mine"))
    built = edited_sketch(renamed, UNO, Path("mine"), rename=True)
    assert renamed.hash.encode() in built.support["model.h"]
    for other in (model_of("damp", "heat"), model_of("heat")):
        with pytest.raises(PerceptuiError, match="mine reads heat, damp"):
            edited_sketch(other, UNO, Path("mine"), rename=True)


def test_an_edited_folder_keeps_its_kind_and_its_claim_on_the_eeprom():
    export_sketch(on_board(), Path("mine"), UNO, kind="general")
    settings = Path("mine/settings.h")
    settings.write_text(settings.read_text().replace("EEPROM 1024", "EEPROM 0"))
    built = edited_sketch(on_board(), UNO, Path("mine")).support["settings.h"]
    assert b"SKETCH_EEPROM 0 " in built and b'SKETCH_NAME "general"' in built


@needs_simulator
def test_a_mistake_in_users_code_is_shown():
    export_sketch(on_board("xor"), Path("mine"), UNO)
    Path("mine/mine.ino").write_text("void setup() { nonsense(); }\nvoid loop() {}\n")
    with pytest.raises(
        PerceptuiError, match=r"did not compile for the Uno:\nsketch.ino:1:.*nonsense"
    ):
        flash(on_board("xor"), "sim://uno", UNO, sketch="mine")


def test_with_no_compiler_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PerceptuiError, match="apt install arduino-builder"):
        compile_sketch(make_sketch(None, UNO), UNO)


def test_builds_are_reused_and_a_failed_one_is_not_kept(own_cache):
    def fail(folder):
        (folder / "half").touch()
        raise PerceptuiError("failed")

    with pytest.raises(PerceptuiError):
        cached_build([b"a"], fail)
    first = cached_build([b"a"], lambda folder: (folder / "whole").touch())
    assert [path.name for path in cached_build([b"a"], fail).glob("[!.]*")] == ["whole"]
    assert cached_build([b"b"], lambda folder: None) != first


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"fir"),
        lambda file: file.write_bytes(b"FIRMWARE"),
        lambda file: file.chmod(0o600),
        lambda file: file.unlink(),
        lambda file: (shutil.rmtree(file.parent), file.parent.touch()),
    ],
)
def test_a_damaged_build_is_made_again(monkeypatch, tmp_path, damage):
    monkeypatch.setattr("perceptui.core.firmware.toolchain._cache", lambda: tmp_path)

    def build(folder):
        (folder / "runner").write_bytes(b"firmware")
        (folder / "runner").chmod(0o700)

    damage(cached_build([b"a"], build) / "runner")
    mended = cached_build([b"a"], build) / "runner"
    assert (mended.read_bytes(), mended.stat().st_mode & 0o777) == (b"firmware", 0o700)
