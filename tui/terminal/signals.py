"""What a real terminal does to a program: it hangs up, and it sends stray bytes."""

import codecs
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

_SECONDS_TO_SAVE, _SECONDS_TO_RESTORE = 25, 0.5
# Ends any half-sent sequence, and then undoes each mode that Textual sets.
_MODES_OFF = (
    b"\x18\x1b[?2026l\x1b[m\x1b[<u\x1b[?1000l\x1b[?1006l\x1b[?1015l\x1b[?1016l\x1b[?2004l"
    b"\x1b[?2048l\x1b[?7h\x1b[?1049l\x1b[?25h"
)
_FAREWELL = b"Another perceptui has taken this work over.\n"
_taken_over = threading.Event()


def draw_on_standard_output() -> None:
    """Textual draws on standard error, which under `2>log` would leave the screen blank."""
    if not (sys.__stderr__ and sys.__stderr__.isatty()):
        sys.__stderr__ = sys.__stdout__  # type: ignore[misc]  # errors still go to the log


def guard_terminal(save: Callable[[], object], leave: Callable[[int], object]) -> None:
    """`save` keeps the user's work; `leave` also puts the terminal back, and ends the program."""
    if sys.platform == "win32":
        return
    import termios

    from textual.drivers import linux_driver

    # Textual decodes keys strictly, so one byte of Latin-1 or line noise would stop it.
    lenient = partial(codecs.getincrementaldecoder("utf-8"), errors="ignore")
    linux_driver.getincrementaldecoder = lambda _encoding: lenient

    modes = termios.tcgetattr(0) if os.isatty(0) else None

    def restore_terminal() -> None:
        """Textual's own way out would queue behind all that a stalled link has not taken."""
        with suppress(OSError, termios.error):
            terminal, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
            for stream in (1, 2):
                os.dup2(nowhere, stream)
            if modes:
                termios.tcsetattr(0, termios.TCSANOW, modes)
            termios.tcflush(terminal, termios.TCOFLUSH)
            os.write(terminal, _MODES_OFF + _FAREWELL * _taken_over.is_set())

    def hang_up(number: int, _frame: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        # Ends the program, should the signal have come while we held a lock that saving needs.
        signal.alarm(_SECONDS_TO_SAVE)
        try:
            save()
        finally:
            restoring = threading.Thread(target=restore_terminal)
            restoring.start()
            restoring.join(_SECONDS_TO_RESTORE)
            os._exit(128 + number)

    signal.signal(signal.SIGHUP, hang_up)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _frame: leave(128 + number))


def hand_over() -> None:
    """Hang up on ourselves, from any thread. A signal gets through to a UI that is blocked."""
    if sys.platform != "win32":
        _taken_over.set()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGHUP)
