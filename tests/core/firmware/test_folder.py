"""Sketch folders: what is replaced, what is kept, and that those of format 1 still flash."""

import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from perceptui import core
from perceptui.core.boards import BOARDS
from perceptui.core.device.client import BoardClient
from perceptui.core.device.flashing import flash
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.folder import (
    edited_sketch,
    export_sketch,
    folder_circuit,
    refresh_sketch,
)
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.sketch import Sketch
from perceptui.core.model.config import Config, with_settings
from perceptui.core.outputs import Writer
from tests.conftest import ROOT
from tests.core.device.boards import needs_simulator, on_board, trained
from tests.core.device.on_pc import SILENCE, Firmware, needs_compiler, push_lines
from tests.core.firmware.gadgets import SENSOR, chooser, int16
from tests.core.firmware.random_models import labels, make_model, number, ramped

UNO = BOARDS["uno"]
GLOVE = Path("glove")
CONFIG = with_settings(Config(), {"sensor": SENSOR, "outputs": {"open": 2}})


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.fixture
def model():
    return int16(chooser(["fist", "open"], "open"))


@pytest.fixture
def format_1():
    """What release 0.1.0 exported for the examples: `lamp` for traffic-light, `gate` for xor."""
    with tarfile.open(ROOT / "tests/fixtures/format-1/sketches.tar.xz") as archive:
        archive.extractall(filter="data")


def test_one_ino_serves_from_no_model_to_the_last(model):
    refresh_sketch(GLOVE, CONFIG)
    bare, writer = contents(GLOVE), Writer()
    assert "model.h" not in bare
    assert refresh_sketch(GLOVE, CONFIG, model, writer).edited == ()
    changed = {name for name, content in contents(GLOVE).items() if content != bare.get(name)}
    assert (changed, writer.kept) == ({"model.h", "model_calls.h", "settings.h"}, [])

    files = {path: path.stat().st_ino for path in GLOVE.iterdir()}
    refresh_sketch(GLOVE, CONFIG, model)
    assert files == {path: path.stat().st_ino for path in GLOVE.iterdir()}


def test_a_refresh_keeps_all_that_the_user_wrote(model):
    refresh_sketch(GLOVE, CONFIG)
    edit("glove/glove.ino", "link_begin();", "link_begin(); mine();")
    edit("glove/sensor_driver.h", "return true;", "return ready();")
    edit("glove/serial_link.h", "115200", "57600")
    edit("glove/settings.h", "EEPROM 1024", "EEPROM 0")
    Path("glove/mine.h").write_text("void mine();")
    before, writer = contents(GLOVE), Writer()
    other = with_settings(CONFIG, {"sensor": "analog:A0,A1,A2=A5", "outputs": None})
    written = refresh_sketch(GLOVE, other, model, writer)
    assert set(written.edited) == {"glove.ino", "sensor_driver.h", "serial_link.h"}
    assert all(contents(GLOVE)[name] == before[name] for name in [*written.edited, "mine.h"])
    assert "SKETCH_EEPROM 0 " in Path("glove/settings.h").read_text()
    assert len(writer.kept) == 1
    assert folder_circuit(GLOVE) == circuit_for(other)
    assert "was written for analog:A0,A1,A2," in written.notes[0]


def test_other_line_ends_are_no_edit():
    refresh_sketch(GLOVE, CONFIG)
    for path in GLOVE.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert refresh_sketch(GLOVE, with_settings(CONFIG, {"sensor": "custom:x"})).edited == ()
    assert "YOUR SENSOR" in Path("glove/glove.ino").read_text()


def test_a_board_with_no_eeprom_is_not_taken_for_the_user_s_claim_on_it():
    refresh_sketch(GLOVE, with_settings(CONFIG, {"board": "zero"}))
    refresh_sketch(GLOVE, CONFIG)
    assert "SKETCH_EEPROM 1024" in Path("glove/settings.h").read_text()


def test_a_folder_keeps_its_wiring_for_a_model_that_has_none():
    outputs = {'é "x"\\': 4, "fan": {"pin": 9, "range": [-0.5, 1e20]}}
    config = with_settings(CONFIG, {"outputs": outputs, "rate": 0.25})
    refresh_sketch(GLOVE, config)
    plain = int16(chooser("ab", "a", sensor=None))
    for model in (plain, None):
        assert edited_sketch(model, UNO, GLOVE).circuit == circuit_for(config)


def test_a_spoilt_settings_file_is_named():
    refresh_sketch(GLOVE, CONFIG)
    edit("glove/settings.h", "SKETCH_RATE 20", "SKETCH_RATE fast")
    with pytest.raises(PerceptuiError, match=r"Cannot read glove.settings\.h"):
        edited_sketch(None, UNO, GLOVE)


EDITS = {
    "none": [],
    "ino": [("lamp.ino", "RED_PIN = 2", "RED_PIN = 7")],
    "headers": [
        ("tcs34725.h", "0x01);  // a gain", "0x02);  // a gain"),
        ("commands.h", " id |", " ID |"),
    ],
}


@needs_simulator
@pytest.mark.parametrize("edits", EDITS)
def test_a_folder_of_format_1_still_flashes(format_1, edits):
    for name, old, new in EDITS[edits]:
        edit(f"lamp/{name}", old, new)
    before, sketch = contents("lamp"), edited_sketch(on_board(), UNO, Path("lamp"))
    for name, _, new in EDITS[edits]:
        assert new.encode() in sketch.files(Path("lamp"))[name]
    identity = flash(on_board(), "sim://uno", UNO, sketch="lamp")
    assert (identity.model, identity.room, contents("lamp")) == (on_board().hash, 1012, before)
    # Its own pace is no rate to report, and edited headers speak as they did.
    assert (identity.sensor, identity.rate) == {
        "none": ("tcs34725", 19.6),
        "ino": ("tcs34725", None),
        "headers": (None, None),
    }[edits]


@needs_compiler
@pytest.mark.parametrize("route", ["flash", "export"])
def test_an_edited_sketch_of_format_1_now_answers_from_pushed_weights(format_1, route, tmp_path):
    edit("gate/gate.ino", "return false;", "inputs[0] = inputs[1] = 1; return true;")
    edit(
        "gate/gate.ino",
        "(void)label;",
        'printf("said %d %d\\r\\n", label, model_classify(inputs));',
    )
    if route == "export":
        assert export_sketch(on_board("xor"), Path("gate"), UNO, force=True).edited == ("gate.ino",)
    firmware = Firmware(tmp_path, edited_sketch(on_board("xor"), UNO, Path("gate")))
    lines = firmware.run(SILENCE + push_lines(on_board("and").blob()), silences=True)
    said = [line for line in lines if line.startswith("said")]
    assert (said[0], said[-1]) == ("said 0 0", "said 1 1")


@needs_compiler
def test_a_board_of_format_1_takes_the_models_that_it_can_run_and_says_why_not(format_1, tmp_path):
    files = {path.name: path.read_bytes() for path in Path("gate").iterdir()}
    board = Firmware(tmp_path, Sketch(files.pop("gate.ino"), files, None))
    lines = board.run(push_lines(on_board("and").blob()) + b"infer 1 1\n")
    assert on_board("and").hash in lines[-2] and lines[-1].startswith("ok infer 1 (1)")

    sent, identity = [], board.run(b"id\n")[1]
    channel = SimpleNamespace(send=sent.append, receive=lambda timeout: identity)
    with pytest.raises(PerceptuiError, match=r"from an earlier perceptui.* Use flash"):
        BoardClient(channel).push(on_board("circles"), rename=True)
    assert sent == ["\nid"]
    with_ramps = quantize(ramped(make_model([number("a"), number("b")], [labels("class", 2)])))
    assert any(line.startswith("error done") for line in board.run(push_lines(with_ramps.blob())))


def test_an_export_over_format_1_brings_an_unedited_sketch_up_to_date(format_1):
    assert "the traffic-light sketch" in core.export(trained(), "lamp", force=True)
    assert "link_next_reading" in Path("lamp/lamp.ino").read_text()
