"""Which tool builds, and what its failure says. A script stands in for arduino-cli."""

import os
from pathlib import Path

import pytest

from perceptui.core.boards import BOARDS, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware import toolchain
from perceptui.core.firmware.sketch import make_sketch
from perceptui.core.firmware.toolchain import compile_sketch, find_compiler, upload
from perceptui.core.firmware.tools import complaints, run_tool
from tests.core.firmware import rig

UNO = BOARDS["uno"]


@pytest.fixture
def arduino_cli(tmp_path, monkeypatch):
    """Installs one with these cores. It notes its other calls in the file `calls`."""

    def install(*cores, says="", status=0):
        rows = "".join(f"{core} 1.8.6     1.8.6  Some Boards\n" for core in cores)
        Path("cores").write_text(f"ID          Installed Latest Name\n{rows}")
        Path("says").write_text(says)
        script = tmp_path / "arduino-cli"
        script.write_text(
            f'#!/bin/sh\ncd "{tmp_path}"\n[ "$1" = core ] && exec cat cores\n'
            f'echo "$@" >> calls\ncat says\nexit {status}\n'
        )
        script.chmod(0o755)
        return str(script)

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(toolchain, "_cache", lambda: tmp_path / "cache")
    return install


@pytest.mark.parametrize("name", ["pico", "esp32:esp32:XIAO_ESP32C3:CDCOnBoot=cdc"])
def test_arduino_cli_builds_and_uploads_and_tells_the_new_port(arduino_cli, name):
    arduino_cli(says="Done\nNew upload port: COM4 (serial)\n")
    board = find_board(name)
    firmware = compile_sketch(make_sketch(None, board), board)
    assert upload(firmware, board, "COM3") == "COM4"
    compiling, uploading = Path("calls").read_text().splitlines()
    assert compiling.startswith(f"compile --fqbn {board.fqbn} --output-dir ")
    assert uploading == f"upload --fqbn {board.fqbn} --port COM3 --input-dir {firmware}"


@rig.needs("arduino-builder")
def test_an_arduino_cli_without_the_avr_core_gives_way_to_debians_tools(arduino_cli):
    cli = arduino_cli("arduino:samd")
    assert Path(find_compiler(UNO)).name == "arduino-builder"
    assert find_compiler(BOARDS["zero"]) == cli
    arduino_cli("arduino:avr")
    assert find_compiler(UNO) == cli


def test_doctor_checks_for_the_boards_core(arduino_cli, cli, monkeypatch):
    monkeypatch.setattr(toolchain, "find_builder", lambda: None)
    arduino_cli("arduino:samd")
    found = cli("doctor", "--board", "uno-r4").out
    for core in ("arduino:renesas_uno", "arduino:avr"):  # the second is for sim://
        assert f"fix  core       no {core}" in found and f"core install {core}" in found
    assert "ok   core       arduino:samd" in cli("doctor", "--fqbn", "arduino:samd:mkr1000").out
    cli("new", ".", "--sensor", "mpu6050", "--board", "nano-33-ble")
    assert "no arduino:mbed_nano" in cli("doctor").out


def test_a_missing_core_is_told_in_the_tools_own_words(arduino_cli):
    says = (
        "Error during build: Platform 'arduino:samd' not found: platform not installed\n"
        "Try running `arduino-cli core install arduino:samd`"
    )
    arduino_cli(says=says, status=1)
    with pytest.raises(PerceptuiError) as failure:
        compile_sketch(make_sketch(None, BOARDS["zero"]), BOARDS["zero"])
    assert str(failure.value) == f"The sketch did not compile for the Zero:\n{says}"


@pytest.mark.parametrize(
    ("board", "says", "cure"),
    [
        ("nano", "avrdude: stk500_getsync() attempt 1 of 10: not in sync", "--board nano-old"),
        ("uno", "avrdude: ser_open(): can't open device: Permission denied", "dialout"),
        ("esp32", "A fatal error occurred: Failed to connect to ESP32", "BOOT button"),
        ("due", "Something new", "Check the cable"),
    ],
)
def test_a_failed_upload_gives_its_cause_once_and_a_cure(arduino_cli, board, says, cure):
    again = says.replace("attempt 1", "attempt 2")
    arduino_cli("arduino:avr", says=f"{says}\n{again}\n", status=1)
    with pytest.raises(PerceptuiError) as failure:
        upload(Path("firmware"), BOARDS[board], "COM3")
    _, cause, advice = str(failure.value).splitlines()
    assert cause == says and cure in advice


@rig.needs("arduino-builder")
def test_a_function_that_is_missing_at_link_time_is_named():
    main = b"void absent();\nvoid setup() { absent(); }\nvoid loop() {}\n"
    with pytest.raises(PerceptuiError, match=r"undefined reference to .absent"):
        compile_sketch(make_sketch(None, UNO)._replace(main=main), UNO)


def test_a_long_output_keeps_its_causes_and_its_last_words():
    noise = [f"Compiling part {number}" for number in range(200)]
    cause, last = "main.o: undefined reference to `f'", "Try running it again"
    shown = complaints("\n".join([*noise[:99], cause, "a.h:1:2: warning: x", *noise[99:], last]))
    assert (shown[0], shown[-1]) == (cause, last) and len(shown) <= 10


def test_a_tool_that_hangs_still_shows_what_it_said():
    with pytest.raises(PerceptuiError, match=r"No:\nnot in sync\nsh did not finish\.\nReset"):
        run_tool(["sh", "-c", "echo not in sync; exec sleep 30"], "No:", 1, {"sync": "Reset"})
