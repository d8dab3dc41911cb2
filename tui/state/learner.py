"""Teaching a board that learns by itself, and bringing back what it knows."""

from collections.abc import Callable
from functools import partial

from perceptui.core.actions.pull import Pulled, pull
from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.teach_board import teach_board
from perceptui.core.device.teaching import Teacher
from perceptui.core.errors import PerceptuiError
from perceptui.core.project import Project
from perceptui.tui.keys import Key
from perceptui.tui.state.device import NO_BOARD, Device, Outcome


def press(device: Device, label: str) -> None:
    """An emulated board's own button. A real one is told to do what its button would."""
    if sensor := device.bench.sensor:
        sensor.hold_for(label)  # unless the user has chosen what it is shown
        device.bench.emulation.press(label)
        device.show(None)
    else:
        teach(device, label)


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
        device.show(Outcome(f"{pulled} {Key.OPEN} opens it.", pulled.notes))

    device.submit("Pulling", partial(pull, device.bench, None, project), done)
