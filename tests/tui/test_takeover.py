"""A new login takes the run and the port over from a workbench behind a stalled link."""

import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from perceptui.core import holders
from perceptui.core.actions.runs import model_of
from perceptui.core.errors import PerceptuiError
from perceptui.core.training.workspace import Workspace
from tests.training import train

if sys.platform == "win32":
    pytest.skip("needs a pty", allow_module_level=True)

import termios

from tests.core.device.cables import Cable
from tests.tui.sshd import sshd
from tests.tui.terminal import Terminal

WORKBENCH = "from perceptui.tui.cli.main import main; main()"
# The same, but it tells the test which terminal it has, and when that holds up its UI.
WATCHED = f"""
import os, pathlib, threading, time
def watch():
    while not any(hasattr(it, "_queue") and it._queue.full() for it in threading.enumerate()):
        time.sleep(0.05)
    pathlib.Path("blocked").touch()
pathlib.Path("terminal").write_text(os.ttyname(1))
threading.Thread(target=watch, daemon=True).start()
{WORKBENCH}
"""


def held(**wanted):
    found = (it.holds for it in holders.holders())
    return any(all(getattr(it, name) == wanted[name] for name in wanted) for it in found)


def test_over_sshd_a_blocked_workbench_hands_its_run_over(tmp_path_factory, cli):
    workspace = Workspace()
    with sshd(tmp_path_factory.mktemp("sshd")) as log_in, log_in(WATCHED, "circles") as old:
        old.sees("circles")
        old.send("3<<<t")  # at a crawl
        old.until(lambda: held(run=1) and any(it.step for it in workspace.records()))
        # The laptop sleeps. Stopping the output stands for buffers that have filled meanwhile.
        far_end = os.open(Path("terminal").read_text(), os.O_RDWR | os.O_NOCTTY)
        termios.tcflow(far_end, termios.TCOOFF)
        os.close(far_end)
        while not Path("blocked").exists():
            old.send("23")
            old.read(0.1)
            assert old.process.poll() is None
        old.process.send_signal(signal.SIGSTOP)

        refused = cli("train", "circles", "--resume")
        assert refused.code and "offers to take the run over" in " ".join(refused.err.split())
        with log_in(WORKBENCH, "circles") as new:
            new.sees("Still open: run 1")
            assert workspace.in_use(1)
            new.send("y")
            new.sees("Run 1 · paused")
            assert 0 < workspace.record(1).step < workspace.record(1).total_steps
            new.send(">>>>>>t")
            new.sees("Run 1 · finished")
            new.send("q")
            assert new.exit_status() == 0
    unbroken = train(workspace.record(1).config).network
    assert all(map(np.array_equal, model_of(workspace, 1).network.weights, unbroken.weights))
    assert not holders.holders() and not workspace.abandoned_drafts()

    assert b"38;5;" in new.output and b"38;2;" not in new.output
    modes = set(re.findall(rb"\x1b\[\?(\d+)h", old.output))
    assert b"1000" in modes and not modes & {b"1002", b"1003", b"1004"}  # clicks, but no motion


@pytest.fixture
def project(cli, monkeypatch):
    rows = "".join(f"{n % 7},{n % 5},{'ab'[n % 7 > 3]}\n" for n in range(35))
    Path("takes").mkdir()
    Path("takes/rows.csv").write_text("x,y,label\n" + rows)
    assert cli("new", "desk", "--sensor", "custom:x,y", "--takes", "takes").code == 0
    monkeypatch.chdir("desk")


async def test_a_projects_run_is_taken_over_only_with_consent(bench, project):
    with Terminal() as old:
        old.send("3<<<t")
        old.until(lambda: held(run=1) and any(it.step for it in Workspace().records()))
        async with old.reading(), bench() as ui:
            await ui.sees("take over")
            await ui.press("enter", "n")
            assert old.process.poll() is None and Workspace().in_use(1)
            ui.session.open_run(Workspace().record(1))
            await ui.sees("take over")
        async with old.reading(), bench() as ui:
            await ui.sees("take over")
            await ui.press("y")
            await ui.sees("Run 1 · paused")
            await ui.train()
            resumed = ui.session.training.run
        assert old.exit_status() == 128 + signal.SIGHUP
        assert old.output.endswith(
            b"\x1b[?1049l\x1b[?25hAnother perceptui has taken this work over.\r\n"
        )
    assert resumed.number == 1
    assert all(map(np.array_equal, resumed.network.weights, train(resumed.config).network.weights))


async def test_the_port_is_handed_over_and_half_a_take_is_kept(bench, project, cli):
    with Cable("../ttyFAKE") as cable, Terminal("--port", cable.url) as old:

        def say():
            cable.say(b"x: 1 y: 2\n")
            return old.text()

        old.until(lambda: held(port=cable.url, project=True))
        old.until(lambda: "Press v to record" in say())
        old.send("v")
        takes = set(Path().rglob("*.csv"))
        old.until(lambda: "space record" in say())
        old.send(" ")
        old.until(lambda: say() and set(Path().rglob("*.csv")) > takes)
        refused = cli("monitor", "--port", cable.url)
        assert refused.code and "offers to take the port over" in " ".join(refused.err.split())

        async with bench("xor", workspace=Path("elsewhere"), port=cable.url) as ui:
            await ui.sees("Still open: the port")
            await ui.press("y")
            await ui.until(lambda: ui.session.device.bench.link.connected)
        assert old.exit_status() == 128 + signal.SIGHUP
        (take,) = set(Path().rglob("*.csv")) - takes
        assert take.read_text().count("\n") > 1


def note_as_other(presence, holds):
    """Under the id of a process that is alive, and no perceptui."""
    presence.update(holds)
    (note,) = holders._folder().glob("*.json")
    note.write_text(note.read_text().replace(f":{os.getpid()},", f":{os.getppid()},"))


@pytest.fixture
def presence():
    """The note of a workbench in another process, which never looks for a request."""
    presence, holds = holders.Presence(), holders.Holdings(os.fsencode(Path.cwd()), run=3)
    note_as_other(presence, holds)
    return presence, holds


def test_a_note_whose_lock_is_free_is_nobody_whatever_its_process_id(presence):
    holder = holders.holder_of_run(Path(), 3)
    assert holder and not holders.holder_of_run(Path(), 4) and not holders.holder_of_work(Path("x"))
    presence[0]._lock.release()
    holders.take_over(holder)
    assert not holders.holders() and not list(holders._folder().iterdir())


def test_a_request_that_gets_no_answer_is_withdrawn(presence, monkeypatch):
    monkeypatch.setattr(holders, "SECONDS_TO_HAND_OVER", 0)
    with pytest.raises(PerceptuiError, match="does not answer"):
        holders.take_over(holders.holder_of_work(Path()))
    assert not presence[0].update(presence[1])


def test_consent_does_not_stretch_to_other_work(presence):
    holder = holders.holder_of_work(Path())
    note_as_other(presence[0], holders.Holdings(b"elsewhere", run=3))
    with pytest.raises(PerceptuiError, match="left running"):
        holders.take_over(holder)


def test_a_folder_that_others_can_write_is_not_trusted(presence):
    holders._folder().chmod(0o777)
    assert not holders.holders()
