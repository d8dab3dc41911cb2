"""The firmware, built for the PC with sanitizers: fuzzed, and held against the virtual board."""

import random
import re
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.boards import BOARDS
from perceptui.core.device import protocol
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.emulated.virtual import VirtualBoard
from perceptui.core.firmware.circuit import GENERAL, circuit_for
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.model.config import Config
from tests.core.device.boards import on_board
from tests.core.device.on_pc import Firmware, needs_compiler, push_lines

pytestmark = needs_compiler

# Prints each float on standard input, in place of the sketch.
PRINTER = b"""
#include "printing.h"
void setup() { (void)print_hex; }
void loop() {
  for (float value; fread(&value, 4, 1, stdin); Serial.println()) print_number(value);
  yield();
}
"""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def firmware(model, main=None):
        sketch = make_sketch(model, BOARDS["uno"], circuit_for(Config(), model, GENERAL))
        return Firmware(tmp_path_factory.mktemp("pc"), sketch._replace(main=main or sketch.main))

    return firmware


def replies(lines):
    """Without what may differ: the board's name, and the last digit of a score."""
    return [
        re.sub(r"board=\S+ sketch=\S+| sensor=.*|(?<=\)) .*", "", line)
        for line in lines
        if line.startswith(("ok", "error"))
    ]


COMMANDS = "id infer exact INFER stream load data done forget pause resume help line x"
WORDS = "on off nan NaN inf 0 149 -.5 1e99 1e 1.2.3 + . x x0 x7fc00000 0x10"
commands = st.sampled_from(COMMANDS.split())
words = st.one_of(
    st.sampled_from(WORDS.split()),
    st.text("0123456789.e-x", min_size=1, max_size=27),
    st.integers(0, 2**33).map("x{:x}".format),
).map(str.encode) | st.binary(max_size=30)
lines = st.builds(
    lambda command, values, gap: gap.join([command.encode(), *values]),
    commands,
    st.lists(words, max_size=4) | st.lists(words, min_size=3, max_size=3),
    st.sampled_from([b" ", b",", b"\t ", b""]),
)


@given(st.lists(lines | st.binary(max_size=200), min_size=10, max_size=40))
def test_the_firmware_and_the_virtual_board_reply_alike_to_anything(build, lines):
    typed = b"\n".join([*lines, b"id\n"])
    virtual = VirtualBoard(make_rig("virtual://", on_board()))
    virtual.receive(typed)
    expected = replies(virtual.output.decode().split("\r\n"))
    assert replies(build(on_board()).run(typed)) == expected
    assert expected[-1].startswith("ok id")


def test_mangled_pushes_never_stop_the_firmware(build):
    chance, whole = random.Random(0), push_lines(on_board(hidden=(9,)).blob()) + b"infer 1 2 3\n"
    typed = bytearray(whole * 300)
    for _ in range(600):
        at = chance.randrange(len(typed))
        typed[at : at + chance.randrange(40)] = chance.randbytes(chance.randrange(3))
    last = build(on_board()).run(bytes(typed) + b"\n" + whole)[-1]
    assert last.startswith("ok infer")


def test_damaged_weights_with_good_checksums_stay_inside_the_buffers(build):
    chance, typed = random.Random(0), b""
    for _ in range(300):
        blob = bytearray(on_board(hidden=(4, 5)).blob())
        for _ in range(chance.randint(1, 4)):
            blob[chance.randrange(chance.choice([90, len(blob)]))] = chance.randrange(256)
        typed += push_lines(bytes(blob)) + b"infer 149 56 61\nexact nan 1e30 -1e30\n"
    said = build(on_board()).run(typed)
    assert sum(line.startswith("ok exact") for line in said) == 300
    assert {"ok done", "error done"} <= {" ".join(line.split()[:2]) for line in said}


def test_an_eeprom_full_of_other_things_is_ignored(build):
    for eeprom in [bytes(1024), *(random.Random(seed).randbytes(1024) for seed in range(5))]:
        assert "source=flash" in build(on_board()).run(b"", eeprom)[0]


def test_power_failing_at_any_write_leaves_the_old_weights_or_the_new(build):
    firmware, old, new = build(None), on_board(hidden=(9,)), on_board(hidden=(4, 5))
    firmware.run(push_lines(old.blob()))
    before, size, held = firmware.eeprom.read_bytes(), len(new.blob()), []
    writes = sum(byte != 0xFF for byte in new.blob())  # then come the records
    for cut in [0, 1, size // 2, *range(writes - 2, writes + 9)]:
        firmware.run(push_lines(new.blob()), before, writes=cut)
        greeting = firmware.run(b"", firmware.eeprom.read_bytes())[0]
        held.append(protocol.parse_identity(greeting).model)
    assert held == [old.hash] * held.count(old.hash) + [new.hash] * held.count(new.hash)
    assert (held[0], held[-1]) == (old.hash, new.hash)


def test_erasing_old_weights_spares_new_ones_in_their_place(build):
    firmware = build(None)
    for order in [(20, 22), (9, 22, 20)]:
        models = [on_board(hidden=(width,)) for width in order]
        firmware.run(b"".join(push_lines(model.blob()) for model in models))
        eeprom = firmware.eeprom.read_bytes()
        assert models[-1].hash in firmware.run(b"", eeprom)[0]
        assert eeprom.count(0xFF) >= 1012 - len(models[-1].blob())


def test_a_new_sketch_does_not_use_the_weights_pushed_to_the_last_one(build):
    earlier = build(None)
    assert "source=pushed" in earlier.run(push_lines(on_board(hidden=(9,)).blob()))[-1]
    assert "source=flash" in build(on_board()).run(b"", earlier.eeprom.read_bytes())[0]


def test_numbers_of_any_size_print_to_six_digits(build):
    plain = {0: "0", 149: "149", -0.5: "-0.5", 0.3: "0.3", 23.45: "23.45", 1e-4: "0.0001"}
    plain |= {16777216: "16777216", 99999.97: "100000", np.nan: "nan", -np.inf: "-inf"}
    anything = np.random.default_rng(0).integers(0, 0x7F800000, 5000, np.uint32).view(np.float32)
    printed = build(None, PRINTER).run(np.float32([*plain, *anything]).tobytes())
    assert printed[: len(plain)] == list(plain.values())
    assert np.float64(printed[len(plain) :]) == pytest.approx(anything, rel=7e-6, abs=0)
