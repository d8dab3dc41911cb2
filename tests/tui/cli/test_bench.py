import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.core.device.cables import NOISE, PATIENCE, Cable, until


def log_text():
    return "".join(log.read_text() for log in Path("perceptui-runs/logs").glob("*.log"))


@contextmanager
def sketch(script):
    """Runs `script(cable)` once the command has opened the port."""

    def run():
        until(lambda: "connected" in log_text())
        cable.say(b"start\n")
        script(cable)

    with Cable() as cable:
        thread = threading.Thread(target=run)
        thread.start()
        yield cable.url
        thread.join()


def capture(cli, port, *options):
    return cli("capture", "--port", port, "--label", "green", "--out", "green.csv", *options)


def saved():
    return Path("green.csv").read_text().splitlines()


def test_capture_on_the_virtual_board_records_the_colour_that_is_named(cli):
    result = capture(cli, "virtual://", "--rows", 5)
    assert (result.code, result.out) == (0, "Wrote 5 rows of green to green.csv.\n")
    header, *rows = saved()
    assert header == "R,G,B,time_s,label"
    assert [abs(int(row.split(",")[0]) - 67) <= 3 for row in rows] == [True] * 5
    times = [float(row.split(",")[3]) for row in rows]
    assert times[0] == 0 < times[1] and times == sorted(times)


def test_capture_overwrites_only_when_told_to(cli):
    Path("green.csv").write_text("mine")
    assert "--force" in capture(cli, "virtual://").err
    assert saved() == ["mine"]
    assert capture(cli, "virtual://", "--rows", 3, "--force").code == 0
    assert len(saved()) == 4


def test_capture_survives_noise_and_an_unplug(cli):
    def script(cable):
        cable.say(b"1,1\n" + b"".join(NOISE) + b"2,2\n3,")
        until(lambda: Path("green.csv").exists() and len(saved()) == 3)
        cable.unplug()
        cable.plug()
        until(lambda: log_text().count("connected") == 2)
        cable.say(b"start\n4,4\n5,5\n")

    with sketch(script) as port:
        result = capture(cli, port, "--rows", 4)
    assert result.code == 0
    assert [row[:4] for row in saved()[1:]] == [f"{n},{n}," for n in (1, 2, 4, 5)]
    assert "Left out" in result.err and "\x1b" not in result.err


def test_capture_shows_the_shape_when_it_leaves_lines_out(cli):
    with sketch(lambda cable: cable.say(b"\n" + b"T=21 C H=40\nSending\n" * 6)) as port:
        result = capture(cli, port, "--rows", 4)
    assert result.code == 0 and "no numbers, as in 'Sending'" in result.err
    assert "Read the lines as: T={T} C H={H}\n" in result.err


def test_capture_gives_up_on_a_sketch_with_no_readings(cli):
    with Cable() as cable:
        result = capture(cli, cable.url, "--timeout", 0.2)
    assert result.code == 1
    assert "No reading came for 0.2 s" in result.err and "Nothing was saved" in result.err
    assert not Path("green.csv").exists()


@pytest.mark.parametrize("command", [["monitor"], ["capture", "--label", "a", "--out", "a.csv"]])
def test_a_missing_port_gets_one_message(cli, command):
    result = cli(*command, "--port", Path("ttyNONE").absolute())
    assert result.code == 1
    assert result.err.count("\n") == 1 and "There is no port" in result.err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("options", "shown"),
    [([], "R:\t1 \\x1b[2J\\xff"), (["--hex"], "52 3a 09 31 20 1b 5b 32 4a ff 0a")],
)
def test_monitor_prints_harmless_text(cli, options, shown):
    with sketch(lambda cable: cable.say(b"R:\t1 \x1b[2J\xff\nmore\n")) as port:
        result = cli("monitor", "--port", port, "--lines", 2, *options)
    assert result.out.splitlines()[1:] == [shown]


def test_monitor_shows_a_prompt_sends_what_is_typed_and_stops_on_ctrl_c():
    command = [sys.executable, "-m", "perceptui.tui.cli", "monitor", "--ending", "crlf", "--port"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Cable() as cable, subprocess.Popen([*command, cable.url], **pipes) as monitor:
        try:
            assert b"Connected" in monitor.stderr.readline()
            cable.say(b"Speed? ")
            assert monitor.stdout.read(7) == b"Speed? "
            monitor.stdin.write(b"12\n")
            monitor.stdin.flush()
            until(lambda: cable.heard() == b"12\r\n")
            cable.say(b"set\n")
            assert monitor.stdout.readline() == b"set\n"
            monitor.send_signal(signal.SIGINT)
            assert monitor.wait(PATIENCE) == 0
        finally:
            monitor.kill()
    assert "# sent: 12" in log_text()
