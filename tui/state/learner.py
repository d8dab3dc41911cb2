"""Teaching a board that learns by itself, and bringing back what it knows."""

import time
from collections.abc import Callable
from functools import partial

from perceptui.core.actions.pull import Pulled, pull
from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.teach_board import teach_board
from perceptui.core.device.teaching import Teacher
from perceptui.core.errors import PerceptuiError
from perceptui.core.project import Project
from perceptui.core.wording import counted
from perceptui.tui.keys import Key
from perceptui.tui.state.device import NO_BOARD, Device, Outcome

_SECONDS_FOR_A_PRESS = 3


def press(device: Device, label: str) -> None:
    """An emulated board's own button. A real one is told to do what its button would."""
    bench = device.bench
    if not (sensor := bench.sensor):
        teach(device, label)
        return

    def work(_: Reporter) -> None:
        with bench.client() as client:
            client.identify()  # which waits while it learns, when a press would go unnoticed
        if sensor.cycling or not device.scene_chosen:
            bench.emulation.present(label)
            device.scene_chosen = False
        before, deadline = bench.listener.learning, time.monotonic() + _SECONDS_FOR_A_PRESS
        bench.emulation.press(label)
        # The next press must not change the scene while these readings are being taken.
        while bench.listener.learning is before and time.monotonic() < deadline:
            time.sleep(0.02)

    device.show(None)
    device.submit("", work)


def teach(device: Device, label: str) -> None:
    work = partial(teach_board, device.bench, label)
    device.submit(f"Teaching {label}", work, lambda taught: device.show(Outcome(str(taught))))


def forget(device: Device, label: str | None) -> None:
    """One class, or all of them."""

    def work(_: Reporter) -> None:
        with device.bench.client() as client:
            Teacher(client).forget(label)

    said = Outcome(f"The board has forgotten {label or 'everything'}.")
    device.submit("Forgetting", work, lambda _: device.show(said))


def pull_into(device: Device, project: Project | None, then: Callable[[], object]) -> None:
    if not device.bench.url:
        raise PerceptuiError(NO_BOARD)

    def done(pulled: Pulled) -> None:
        then()
        held = counted(sum(pulled.readings.values()), "reading")  # briefly: the plot needs the room
        device.show(
            Outcome(
                f"Pulled {held} and {pulled.file.name}, which has no score. {Key.OPEN} opens it."
            )
        )

    device.submit("Pulling", partial(pull, device.bench, None, project), done)
