import errno
import os
from types import SimpleNamespace

import pytest
import serial

from perceptui.core.device import ports
from perceptui.core.device.ports import board_on, list_ports, open_port
from perceptui.core.errors import PerceptuiError


def test_known_boards_are_named_and_listed_first(monkeypatch):
    plugged = [
        SimpleNamespace(device="/dev/a", vid=None, pid=None, description="n/a"),
        SimpleNamespace(device="/dev/b", vid=0x2341, pid=0x0042, description="ttyACM0"),
    ]
    monkeypatch.setattr(ports, "comports", lambda: plugged)
    assert list_ports()[:2] == [("/dev/b", "Mega", "mega"), ("/dev/a", "serial port", None)]
    assert (board_on("/dev/b"), board_on("sim://uno?fast")) == ("mega", "uno")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("no-such-port", "no port no-such-port.*doctor"),
        ("nonsense://", "Cannot open nonsense://"),
        ("socket://", "no port number"),
        ("socket://:99999", "Write it as in socket://HOST:PORT"),
        ("rfc2217://[", "Write it as in rfc2217://HOST:PORT"),
        ("hwgrep://(", "Write it as in hwgrep://PATTERN"),
        ("hwgrep://no-such-port&n", "Write it as in hwgrep://PATTERN"),
        ("loop://?x=1", "an option is wrong"),
        ("loop://?logging=x", "an option is wrong"),
        ("alt://no-such-port?class=time", "an option is wrong"),
        ("sim://[", "sim://uno or sim://mega"),
        ("", "Name a port"),
        (os.devnull, "not a serial port"),
        ("sim://due", "Use sim://uno or sim://mega"),
    ],
)
def test_a_port_that_is_not_there_says_so(url, message):
    with pytest.raises(PerceptuiError, match=message):
        open_port(url)


def test_a_port_in_use_says_so():
    ours, theirs = os.openpty()
    with open_port(os.ttyname(theirs)), pytest.raises(PerceptuiError, match="is in use"):
        open_port(os.ttyname(theirs))
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((errno.EACCES, "could not open port"), "dialout"),
        # As pyserial puts it on Windows, where a port in use denies access.
        (("could not open port 'COM3': PermissionError(13, 'Denied.', None, 5)",), "is in use"),
        (("could not open port 'COM3': FileNotFoundError(2, 'Gone.', None, 2)",), "is no port"),
    ],
)
def test_a_port_that_will_not_open_says_why(monkeypatch, failure, message):
    def refuse(port):
        raise serial.SerialException(*failure)

    monkeypatch.setattr(serial.Serial, "open", refuse)
    with pytest.raises(PerceptuiError, match=message):
        open_port("a-port")


def test_pyserial_itself_opens_the_virtual_board():
    with serial.serial_for_url("virtual://") as port:
        assert b"board=virtual" in port.readline()
        assert port.readline().startswith(b"R:")
    with pytest.raises(ports.PORT_ERRORS):
        port.read()
