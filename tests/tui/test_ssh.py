"""What happens to a workbench at the far end of a link. These are real processes."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from perceptui.core.training.workspace import Workspace
from tests.training import train

if sys.platform == "win32":
    pytest.skip("needs a pty", allow_module_level=True)

from tests.tui.terminal import PATIENCE, Terminal

DOWN = "\x1b[B"


def hang_up(terminal):
    terminal.hang_up()
    assert terminal.process.wait(PATIENCE) == 128 + signal.SIGHUP


def kill(terminal):
    terminal.process.kill()
    terminal.process.wait()


def interrupt(terminal):
    terminal.send("\x03")
    assert terminal.exit_status() == 130


@pytest.mark.parametrize("cut_off", [hang_up, kill, interrupt])
async def test_a_run_that_is_cut_off_comes_back_and_ends_on_the_same_weights(bench, cut_off):
    workspace = Workspace()

    def checkpointed():
        runs, drafts = workspace.records(), list(Path().glob("*/drafts/*.json"))
        return runs and runs[0].step and runs[0].config.changes and drafts

    with Terminal("circles") as terminal:
        terminal.sees("circles")
        terminal.send("3" + DOWN * 5 + "\r7\r" + "<<<t")  # 7 hidden units, at a crawl
        terminal.sees("· training")
        terminal.send("\x1b[H\r0.004\r")
        terminal.until(checkpointed)
        cut_off(terminal)
    assert not workspace.record(1).finished

    async with bench() as ui:
        await ui.sees("circles, your settings and run 1")
        await ui.press("y")
        await ui.sees("Run 1 · paused")
        assert ui.session.design.config.network.hidden == (7,)
        assert ui.session.design.config.training.learning_rate == 0.004
        await ui.train()
        resumed = ui.session.training.run
    assert resumed.number == 1 and resumed.finished
    unbroken = train(resumed.config).network
    assert all(map(np.array_equal, resumed.network.weights, unbroken.weights))
    assert not workspace.abandoned_drafts()


def test_a_plain_terminal_gets_seven_bits_and_no_colour():
    Path("größen.csv").write_text(
        "höhe,色\n" + "".join(f"{n % 41},{'赤緑'[n % 41 > 20]}\n" for n in range(0, 680, 17)),
        encoding="utf-8",
    )
    with Terminal("größen.csv", TERM="vt100", NO_COLOR="1") as terminal:
        terminal.sees("hohe")
        terminal.send(b"\xe9\xff3>t")  # a key from a Latin-1 keyboard, then line noise
        terminal.sees("Run 1 . finished")
        terminal.sees("* training  o held back")
        for keys, text in (("2", "learning rate"), ("?", "Help"), ("\r4", "virtual"), ("o", "xor")):
            terminal.send(keys)
            terminal.sees(text)
        terminal.send("\x03")
        terminal.exit_status()
    assert terminal.output.isascii()
    codes = {
        int(code or 0)
        for sequence in re.findall(rb"\x1b\[([\d;]*)m", terminal.output)
        for code in sequence.split(b";")
    }
    assert codes <= {0, 1, 2, 3, 4, 7, 39, 49}


def test_resizing_lays_the_screen_out_anew_and_quitting_leaves_no_draft():
    with Terminal("xor") as terminal:
        terminal.send("3>t")
        terminal.sees("Run 1 · finished")
        assert "Earlier runs" not in terminal.text()
        terminal.resize(140, 45)
        terminal.sees("Earlier runs")
        terminal.until(lambda: terminal.text().endswith("q quit "))
        terminal.send("q")
        assert terminal.exit_status() == 0
    assert terminal.output.count(b"\x1b[?1049l") == 1
    assert not Workspace().abandoned_drafts()


@pytest.mark.parametrize(
    ("environment", "plain"),
    [
        ({"LANG": "C.UTF-8", "TERM": "xterm"}, False),
        ({"LANG": "C.UTF-8", "TERM": "linux"}, True),
        ({"LC_CTYPE": "C.UTF-8", "TERM": "xterm"}, False),
        ({"LANG": "C", "TERM": "xterm"}, True),
        ({"LC_ALL": "POSIX", "TERM": "xterm"}, True),
    ],
)
def test_ascii_is_chosen_from_the_locale_and_the_terminal(environment, plain):
    script = "from perceptui.tui.terminal.ascii import terminal_needs_ascii as it; print(it())"
    answer = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert answer.strip() == str(plain)


def test_the_workbench_is_drawn_on_the_terminal_when_errors_go_to_a_file():
    with Terminal("xor", errors="log") as terminal:
        terminal.sees("q quit")
        terminal.send("q")
        assert terminal.exit_status() == 0
    assert Path("log").read_text() == ""
