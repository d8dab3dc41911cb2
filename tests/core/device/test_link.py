import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.actions import deploy
from perceptui.core.actions.reporting import Reporter
from perceptui.core.data.reading.files import read_table
from perceptui.core.device import link as link_module
from perceptui.core.device.bench import Bench
from perceptui.core.device.ports import open_port
from perceptui.core.device.replay import replay
from perceptui.core.device.transcript import (
    LONGEST_LINE,
    SCROLLBACK_LINES,
    LineSplitter,
    Transcript,
)
from perceptui.core.errors import PerceptuiError
from tests.core.device.boards import on_board, trained
from tests.core.device.cables import NOISE, PATIENCE, Cable, CabledBoard, serial_server, until


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(link_module, "RETRY_SECONDS", 0.02)
    bench = Bench(Path("logs"))
    yield bench
    bench.disconnect()


@pytest.fixture
def cable(bench):
    with Cable() as cable:
        bench.connect(cable.url, 9600)
        yield cable


def texts(bench):
    return [line.text for line in bench.transcript.latest()]


def logged(bench):
    return [line.partition(" ")[2] for line in bench.transcript.log.read_text().splitlines()]


@given(st.lists(st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\xff"]), min_size=1).map(b"".join)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(chunks):
    splitter = LineSplitter()
    lines = [line for chunk in chunks for line in splitter.feed(chunk)] + splitter.finish()
    whole = b"".join(chunks)
    assert b"".join(line.raw for line in lines) == whole
    expected = whole.replace(b"\r\r\n", b"\0\r\n").splitlines(keepends=True)  # one ending
    assert [len(line.raw) for line in lines] == list(map(len, expected))


def test_a_line_is_whole_only_if_both_its_ends_were_seen():
    splitter = LineSplitter()
    lines = splitter.feed(b"9,56\n149,56\n14") + splitter.finish()
    assert [line.whole for line in lines] == [False, True, False]

    after_a_pause = LineSplitter()
    assert after_a_pause.feed(b"") == []
    assert after_a_pause.feed(b"149,56\n")[0].whole


def test_a_line_with_no_end_is_cut_and_never_taken_for_a_reading():
    splitter = LineSplitter()
    lines = []
    for _ in range(100):
        lines += splitter.feed(b"1," * 1000)
        assert len(splitter.unfinished) <= LONGEST_LINE
    lines += splitter.feed(b"2\n")
    assert sum(len(line.raw) for line in lines) == 200_002
    assert not any(line.whole for line in lines)


def test_every_line_of_a_flood_is_logged_and_memory_is_bounded(bench, cable):
    count = 3 * SCROLLBACK_LINES
    cable.say(b"start\n" + b"".join(b"n:%d\r\n" % n for n in range(count)))
    until(lambda: bench.transcript.count == count + 2)
    assert logged(bench)[2:] == [f"-> n:{n}" for n in range(count)]
    assert len(texts(bench)) == SCROLLBACK_LINES


def test_noise_reaches_the_log_as_harmless_text(bench, cable):
    cable.say(b"".join(NOISE) + b"end\n")
    until(lambda: "end" in texts(bench))
    log = bench.transcript.log.read_text()
    assert r"\x1b[2J" in log and r"\xff\xfe" in log
    assert all(char.isprintable() or char in "\t\n" for char in log)
    assert log.count("x") >= 40_000


def test_a_log_opens_as_data_with_nothing_but_the_readings(bench, cable):
    cable.say(b"start\n1,2\n3,4\n")
    bench.link.send("5,6\n")
    cable.say(b"7,8\n9,1")
    until(lambda: (part := bench.link.unfinished) and part.raw == b"9,1")
    bench.disconnect()
    table = read_table([bench.transcript.log])
    assert [cells.numbers.tolist() for cells in table.columns.values()] == [[1, 3, 7], [2, 4, 8]]


def test_closing_does_not_wait_for_a_slow_reconnect_and_drops_the_port_if_it_comes(monkeypatch):
    monkeypatch.setattr(link_module, "RETRY_SECONDS", 0.02)
    ports, trying, answered = [], threading.Event(), threading.Event()

    def open_slowly():
        if ports:
            trying.set()
            answered.wait(PATIENCE)
        ports.append(open_port("virtual://"))
        return ports[-1]

    link = link_module.Link(open_slowly, Transcript(), lambda lines: None)
    link.open()
    ports[0].close()
    assert trying.wait(PATIENCE)
    link.close()
    assert len(ports) == 1
    answered.set()
    until(lambda: len(ports) == 2 and not ports[1].is_open)
    assert not link.connected


def test_nothing_is_written_to_a_strangers_sketch_unasked(bench, cable):
    cable.say(b"Ready\nok then\nR: 1 G: 2 B: 3\n")
    until(lambda: bench.readings.flowing)
    bench.link.send("go\r\n")
    until(cable.heard)
    assert cable.heard() == b"go\r\n"
    assert "# sent: go" in logged(bench)


def test_sending_waits_until_the_board_has_started(bench, cable, monkeypatch):
    monkeypatch.setattr(link_module, "RESET_SECONDS", PATIENCE)
    sender = threading.Thread(target=bench.link.send, args=("early\n",))
    sender.start()
    assert cable.receive(timeout=0.2) == b""
    cable.say(b"started\n")
    sender.join()
    until(lambda: cable.heard() == b"early\n")


def test_a_board_that_never_reads_does_not_block_for_ever(bench, monkeypatch):
    monkeypatch.setattr(link_module, "WRITE_SECONDS", 0.05)
    monkeypatch.setattr(link_module, "RESET_SECONDS", 0)
    with Cable() as cable, pytest.raises(PerceptuiError, match="takes no more input"):
        bench.connect(cable.url)
        bench.link.send("x" * 1_000_000)


def test_it_reconnects_after_an_unplug(bench, cable):
    cable.say(b"start\nbefore\nhalf")
    until(lambda: (part := bench.link.unfinished) and part.raw == b"half")
    cable.unplug()
    until(lambda: "Plug" in bench.link.problem)
    with pytest.raises(PerceptuiError, match="not connected"):
        bench.link.send("hello\n")
    cable.plug()
    until(lambda: bench.link.connected)
    cable.say(b"start\nafter\n")
    until(lambda: "after" in texts(bench))
    assert texts(bench)[2:5] == ["before", "half", "lost the board"]
    assert bench.link.problem == ""


def test_it_lets_go_of_the_port_and_takes_it_back(bench, cable):
    with pytest.raises(PerceptuiError, match="in use"):
        open_port(cable.url)
    with bench.released():
        open_port(cable.url).close()
    until(lambda: bench.link.connected)


def test_a_wrong_baud_rate_is_named_but_other_scripts_are_not_mistaken_for_it(bench, cable):
    cable.say(b"\x80\xf8\x00x\xfe\x80\x1e" * 30)
    until(lambda: "9600 baud is probably wrong" in bench.link.problem)
    cable.say("温度\t23.5 °C\r\n".encode() * 30)
    until(lambda: not bench.link.problem)


def test_a_silent_board_is_named(bench, cable, monkeypatch):
    monkeypatch.setattr(link_module, "SILENT_SECONDS", 0)
    assert "silent" in bench.link.problem
    cable.say(b"hello\n")
    until(lambda: not bench.link.problem)


def test_the_monitor_goes_on_when_its_log_cannot_be_written(bench):
    Path("logs").write_text("a file in the folder's place")
    bench.connect("virtual://")
    until(lambda: bench.readings.flowing)
    assert "without a log" in bench.transcript.problem


@pytest.mark.filterwarnings("ignore:set(Daemon|Name):DeprecationWarning")  # pyserial's own
@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_a_board_behind_a_server_streams_takes_a_push_and_verifies(bench, scheme):
    model = trained()
    bench.use(model)
    with serial_server(scheme) as url:
        bench.connect(url)
        until(lambda: bench.readings.flowing)
        deploy.push(bench.current.model, bench, Reporter())
        with bench.client() as client:
            assert replay(client, model, bench.held, model.example_rows[:20]).mismatches == 0
        until(lambda: bench.latest().board)
    until(lambda: not bench.link.connected)
    assert bench.held is None


@pytest.mark.parametrize("command", [b"data", b"exact"])
def test_an_unplug_in_a_push_or_a_verify_is_a_message_and_the_old_model_lives(bench, command):
    with CabledBoard(on_board()) as board, ExitStack() as stack:
        bench.use(trained(hidden=(4,)))
        bench.connect(board.url)
        board.pull_at = command
        with pytest.raises(PerceptuiError, match="not connected"), stack:
            if command == b"data":
                deploy.push(bench.current.model, bench, Reporter())
            else:
                replay(stack.enter_context(bench.client()), trained(), on_board())
        board.plug_in_again()
        until(lambda: bench.identity)
        assert bench.identity.model == on_board().hash
        deploy.push(bench.current.model, bench, Reporter())
        assert bench.held
