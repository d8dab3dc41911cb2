"""What a real terminal does to a program: it hangs up, and it sends stray bytes."""

import codecs
import os
import signal
import sys
from collections.abc import Callable
from functools import partial


def draw_on_standard_output() -> None:
    """Textual draws on standard error, which under `2>log` would leave the screen blank."""
    if not (sys.__stderr__ and sys.__stderr__.isatty()):
        sys.__stderr__ = sys.__stdout__  # type: ignore[misc]  # errors still go to the log


def guard_terminal(save: Callable[[], object], leave: Callable[[int], object]) -> None:
    """`save` keeps the user's work; `leave` also puts the terminal back, and ends the program."""
    if sys.platform == "win32":
        return
    from textual.drivers import linux_driver

    # Textual decodes keys strictly, so one byte of Latin-1 or line noise would stop it.
    lenient = partial(codecs.getincrementaldecoder("utf-8"), errors="ignore")
    linux_driver.getincrementaldecoder = lambda _encoding: lenient

    def hang_up(number: int, _frame: object) -> None:
        # Textual's own way out writes to the terminal, which would block or fail.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        try:
            save()
        finally:
            os._exit(128 + number)

    signal.signal(signal.SIGHUP, hang_up)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _frame: leave(128 + number))
