"""The learner, built for the PC with sanitizers, and held against the virtual one."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perceptui.core.boards import BOARDS
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.emulated.virtual_learner import VirtualLearner
from perceptui.core.device.protocol import bits_of
from perceptui.core.firmware.circuit import circuit_for
from perceptui.core.firmware.sketch import make_sketch
from tests.core.device.learners import learner_config
from tests.core.device.on_pc import ERASED, Firmware, needs_compiler

pytestmark = needs_compiler

CONFIG = learner_config("custom:a,b", ("On", "off", "x1"))
RECALL = b"readings on\nreadings off\nreadings x1\n"


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    sketch = make_sketch(None, BOARDS["uno"], circuit_for(CONFIG))
    return Firmware(tmp_path_factory.mktemp("pc"), sketch)


def on_virtual(typed, eeprom=ERASED, writes=None):
    """Its lines, and then its EEPROM."""
    rig = make_rig("virtual://?fast", None, CONFIG)
    rig.eeprom.cells[:], rig.eeprom.fails_at = eeprom, writes
    board = VirtualLearner(rig)
    board.receive(typed)
    return board.output.decode().split("\r\n"), bytes(rig.eeprom.cells)


def replies(lines):
    """Without the board's name, and the time that it took."""
    kept = (line for line in lines if line.startswith(("ok", "error", "# learn")))
    return [re.sub(r"board=\S+|^(ok learn|# learned)( \d+) \d+", r"\2", line) for line in kept]


labels = st.sampled_from(["on", "OFF", "x1"])
values = st.sampled_from(["0", "-0", "1", "5", "1e30", "-1e30", "2e-30", "1e-40"]) | st.floats(
    width=32
).map(lambda value: f"x{bits_of(value):x}")
words = labels | values | st.sampled_from(["nan", "unknown", "on" * 13, "1e", "\xe9"])
commands = st.sampled_from(
    ["teach", "learn", "forget", "readings", "network", "help", "id", "load"]
)
lines = st.one_of(
    st.tuples(st.just("teach"), labels, values, values),
    st.tuples(st.just("exact"), values, values),
    st.tuples(commands, words, words),
    st.tuples(commands, words, words, words),
    st.tuples(st.sampled_from(["forget", "readings"]), words),
).map(" ".join)


@settings(max_examples=15)
@given(st.lists(lines, min_size=20, max_size=30), st.lists(values, min_size=2, max_size=2))
def test_the_firmware_and_its_twin_learn_the_same_bits_from_anything(firmware, lines, row):
    typed = "\n".join([*lines, "learn", "network", f"exact {' '.join(row)}", "id\n"]).encode()
    expected, eeprom = on_virtual(typed)
    assert replies(firmware.run(typed)) == replies(expected)
    assert firmware.eeprom.read_bytes() == eeprom


def test_power_failing_at_any_write_of_a_full_class_leaves_the_same_in_both(firmware):
    lessons = "".join(f"teach on {at} 1\n" for at in range(280))  # past the last generation
    firmware.run(f"{lessons}teach off 500 500\n".encode())
    before, change = firmware.eeprom.read_bytes(), b"teach on 0.123 -7\n"
    old, new = (replies(on_virtual(it + RECALL, before)[0])[-3:] for it in (b"", change))
    held = []
    for cut in range(40):
        firmware.run(change, before, writes=cut)
        left = firmware.eeprom.read_bytes()
        assert left == on_virtual(change, before, cut)[1]
        held.append(replies(firmware.run(RECALL, left))[-3:])
    assert held == [old] * held.count(old) + [new] * held.count(new)
    assert (held[0], held[-1]) == (old, new) and old != new


def test_an_eeprom_that_something_else_wrote_is_ignored(firmware):
    _, taught = on_virtual(b"teach on 1 2\n")
    spoiled = taught[:136] + bytes(1024 - 136)  # its index is whole, and its readings are not
    assert "classes=On:1," in firmware.run(b"", taught)[0]
    for eeprom in [bytes(1024), spoiled, random.Random(0).randbytes(1024)]:
        assert "classes=On:0,off:0,x1:0" in firmware.run(b"", eeprom)[0]
        assert "classes=On:0,off:0,x1:0" in on_virtual(b"", eeprom)[0][0]
