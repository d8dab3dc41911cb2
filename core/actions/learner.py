"""Setting up a board that learns by itself: its classes, its pins and its sketch."""

from pathlib import Path
from typing import NamedTuple

from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import UNKNOWN_LABEL, Board, find_board
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import Circuit, circuit_for, spare_pins
from perceptui.core.firmware.folder import refresh_sketch
from perceptui.core.firmware.learner import FASTEST_RATE, INSTEAD, USUAL_RATE, require_learnable
from perceptui.core.firmware.sketch import main_file
from perceptui.core.model.config import Config, with_settings
from perceptui.core.outputs import Writer
from perceptui.core.wording import from_here, listing

_COLOURS = ("red", "amber", "green", "blue")
_OTHER_CLASSES = ("one", "two", "three", "four")


class ExportedLearner(NamedTuple):
    folder: Path
    board: Board
    circuit: Circuit
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        labels = [button.name for button in self.circuit.buttons]
        return (
            f"Wrote {from_here(self.folder)} for the {self.board.title}: the learner sketch, for"
            f" {listing(labels)}."
        )


def with_buttons(config: Config) -> Config:
    """The config for a board that learns. Its classes are those that have a button or an output.

    With neither it gets four. Each class gets a button, and if there are no outputs an LED too.
    """
    board, circuit = find_board(config.board), circuit_for(config)
    if config.rate is None and circuit.sensor.rate > FASTEST_RATE:
        config = with_settings(config, {"rate": USUAL_RATE})
        circuit = circuit_for(config)
    given = {button.name.lower() for button in circuit.buttons}
    lit = [it.name for it in circuit.outputs if it.name.lower() not in (UNKNOWN_LABEL, *given)]
    if not (lit or given):
        lit = [*(_COLOURS if circuit.sensor.driver == "tcs34725" else _OTHER_CLASSES)]
    labels = [*(button.name for button in circuit.buttons), *lit]
    require_learnable(circuit.sensor, labels, board)

    spare, outputs = spare_pins(circuit, board), config.outputs
    wanted = len(lit) + len(labels) * (outputs is None)
    if outputs is None and board.pins and len(spare) == wanted - 1:
        spare.insert(len(labels) - 1, board.pins.led)  # which suits an LED, but not a button
    if len(spare) < wanted:
        raise PerceptuiError(
            f"The {board.title} has too few pins left for {len(labels)} classes. Put one output on"
            " LED_BUILTIN, or do with fewer."
        )
    if outputs is None:
        outputs = {label: spare.pop(0) for label in labels}
    buttons = {**(config.buttons or {}), **dict(zip(lit, spare, strict=False))}
    return with_settings(config, {"outputs": outputs, "buttons": buttons})


def require_rows(config: Config) -> None:
    """Refuse windows for a board that learns by itself."""
    data = config.data
    if config.buttons and (data.motion or data.window not in (None, "auto", "none")):
        raise PerceptuiError(
            "A board learns from single readings. It has no room for the windows that motion"
            f" needs. {INSTEAD}"
        )


def note_on_poses(config: Config) -> str | None:
    if circuit_for(config).sensor.driver != "mpu6050":
        return None
    return (
        "The board learns from single readings: how it is held, and not how it moves. For gestures"
        " or vibration, make a project without --learn."
    )


def export_learner(
    config: Config, folder: Path, reporter: Reporter, force: bool, workspace: Path
) -> ExportedLearner:
    """Write the sketch. With `force`, over an earlier one, whose edited files are kept."""
    require_rows(config)
    if main_file(folder).exists() and not force:
        raise PerceptuiError(
            f"{folder} already holds a sketch. Choose another name, or add --force, which keeps"
            f" your changes to {main_file(folder).name}."
        )
    writer = Writer(workspace=workspace, on_note=reporter.note)
    circuit, _, notes = refresh_sketch(folder, config, None, writer)
    reporter.note(*notes)
    return ExportedLearner(folder, find_board(config.board), circuit, reporter.notes)
