import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptui.core.device import protocol
from perceptui.core.device.client import BoardClient
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.emulated.virtual import VirtualBoard
from perceptui.core.device.protocol import Answer, Identity
from perceptui.core.device.replay import replay
from perceptui.core.errors import PerceptuiError
from tests.core.device.boards import on_board, trained

names = st.from_regex(r"[\w.-]{1,12}", fullmatch=True)
floats = st.floats(width=32, allow_nan=False)
identities = st.builds(
    Identity,
    st.integers(1, 99),
    names,
    names,
    st.none() | st.from_regex(r"[0-9a-f]{8}", fullmatch=True),
    st.sampled_from(["none", "flash", "pushed"]),
    st.integers(0, 5000),
    st.booleans(),
    st.lists(names, min_size=1).map(tuple),
    st.none() | st.from_regex(r"[0-9a-f]{8}", fullmatch=True),
    st.integers(1, 9),
    st.none() | names,
    st.none() | st.from_regex(r"[0-9a-f]{4}", fullmatch=True),
    st.sampled_from([None, 0.01, 19.6, 1000]),
    st.none() | names,
    st.sampled_from([None, "gesture", "continuous"]),
    st.sampled_from([None, "ram"]),
    st.just(()),
    st.none(),
    st.just(()),
)
learners = identities.map(
    lambda it: it._replace(
        source="learned", blob=1, classes=(("0", 20), ("a.b-c", 0)), holds=20, missed=("0",)
    )
)


@given(identities | learners)
def test_an_identity_survives_the_wire_and_later_fields(identity):
    assert protocol.parse_identity(f"ready {identity.fields()} later=1\r\n") == identity


@given(st.text(min_size=1).map(lambda text: " ".join(text.split())), st.lists(floats, min_size=1))
def test_any_label_survives_a_streamed_line(label, scores):
    line = f"R:1 # {label} (7) {' '.join(map(repr, scores))}"
    assert protocol.parse_answer(line) == Answer(7, label, tuple(scores))


@given(st.lists(floats, min_size=1))
def test_an_exact_line_keeps_every_bit(values):
    words = protocol.exact_line(values).split()[1:]
    read = [protocol.float_of(int(w[1:], 16)) if w[0] == "x" else float(w) for w in words]
    assert np.float32(read).tobytes() == np.float32(values).tobytes()


@given(
    st.sampled_from(["R:1 # red (0) 0.5 1e-9", "ok exact 0 x3f800000", "0 x3f800000"])
    | identities.map(lambda identity: f"ok id {identity.fields()}"),
    st.integers(0, 90),
    st.text(),
)
def test_a_damaged_line_is_parsed_or_passed_over(line, at, damage):
    line = line[:at] + damage + line[at + 1 :]
    assert isinstance(protocol.parse_identity(line), Identity | None)
    assert isinstance(protocol.parse_answer(line), Answer | None)
    assert isinstance(protocol.parse_exact(line), Answer | None)
    assert isinstance(protocol.parse_reply(line), protocol.Reply | None)


class Wire:
    """A channel to a virtual board, on which lines can be changed either way."""

    def __init__(self, sent=lambda line: line, received=lambda line: line):
        self.board = VirtualBoard(make_rig("virtual://", on_board()))
        self.sent, self.received = sent, received

    def send(self, line):
        self.board.receive(f"{self.sent(line)}\n".encode())

    def receive(self, timeout):
        line, _, self.board.output = self.board.output.partition(b"\r\n")
        return self.received(line.decode()) if line else None


def once(start, change):
    """Changes the first line that begins with `start`."""
    changes = [change]
    return lambda line: changes.pop()(line) if changes and line.startswith(start) else line


@pytest.mark.parametrize(
    "fault",
    [
        {"sent": once("data", lambda line: line.replace("x0", "x1", 1))},
        {"sent": once("data", lambda line: line[:40])},
        {"sent": once("load", lambda line: "")},
        {"received": once("ok data", lambda line: "")},
        {"received": once("ok done", lambda line: "")},
    ],
)
def test_a_push_gets_over_a_damaged_or_lost_line(fault):
    pushed = on_board(hidden=(9,))
    assert BoardClient(Wire(**fault), timeout=0.3).push(pushed).model == pushed.hash


def test_a_board_that_keeps_refusing_is_given_up_on():
    wire = Wire(sent=lambda line: line.replace("data x0", "data x1"))
    with pytest.raises(PerceptuiError, match="refused 'data': bad checksum"):
        BoardClient(wire).push(on_board(hidden=(9,)))


def test_a_stranger_s_sketch_and_another_version_say_to_flash():
    with pytest.raises(PerceptuiError, match=r"does not answer.*flash"):
        BoardClient(Wire(received=lambda line: "R: 1 G: 2")).identify(timeout=0.05)
    with pytest.raises(PerceptuiError, match=r"version 1.*flash"):
        BoardClient(Wire(received=lambda line: line.replace("col=1", "col=2"))).identify()


@pytest.mark.parametrize(
    "change",
    [
        lambda line: f"{line[:-1]}{int(line[-1], 16) ^ 1:x}",
        lambda line: " ".join(["ok exact 9", *line.split()[3:]]),
    ],
)
def test_verify_counts_one_wrong_bit_or_label(change):
    client = BoardClient(Wire(received=once("ok exact", change)))
    result = replay(client, trained(), on_board(), trained().example_rows[:20])
    assert (result.report.rows, result.mismatches) == (20, 1)
    assert client.identify().streaming
