"""What export, flash and push check of the sensor and the pins, against a sketch or a board."""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any

from perceptui.core.actions.reporting import NeedsConsent, Reporter
from perceptui.core.boards import find_board, title_of
from perceptui.core.device.bench import Bench
from perceptui.core.device.emulated.address import is_emulated
from perceptui.core.device.protocol import Identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.circuit import KINDS, circuit_for, moved_note, output_notes
from perceptui.core.firmware.folder import folder_circuit
from perceptui.core.firmware.quantize import BoardModel
from perceptui.core.model.config import Config, sensor_of, with_settings
from perceptui.core.model.options import parse_setting
from perceptui.core.pins import parse_outputs
from perceptui.core.sensors import Sensor
from perceptui.core.wording import as_typed, listing

Wiring = Mapping[str, Any]  # `sensor`, `rate`, `outputs` and `buttons`, as values or as typed


def with_wiring(config: Config, wiring: Wiring) -> Config:
    """Those that are None stay as they are."""
    given = {key: value for key, value in wiring.items() if value is not None}
    typed = {key: _parsed(key, it) for key, it in given.items() if isinstance(it, str)}
    return with_settings(config, given | typed) if given else config


def _parsed(key: str, text: str) -> Any:
    try:
        return parse_outputs(text) if key == "buttons" else parse_setting(key, text)
    except ValueError:
        raise PerceptuiError("Give each class's button a pin, such as open=5, fist=6.") from None


def require_sensor(sensor: Sensor, config: Config, wiring: Wiring, sketch: object) -> None:
    """A sketch brings its own sensor, which must not overrule one that `wiring` asks for."""
    if wiring.get("sensor") and sensor.spec != config.sensor:
        raise PerceptuiError(
            f"The sketch {sketch} reads {sensor.spec}, not {config.sensor}."
            " Leave out --sensor, or choose another sketch."
        )


def config_to_build(
    config: Config, wiring: Wiring, sketch: str | None, model: BoardModel | None, reporter: Reporter
) -> Config:
    """`config`, which has `wiring` in it already, as it applies to `sketch`.

    A folder keeps its own rate and outputs, as it would in the Arduino IDE, unless `wiring` gives
    others.
    """
    kind = sketch if sketch in KINDS else None
    built = folder_circuit(Path(sketch)) if sketch and not kind else None
    if built:
        whole = circuit_for(config, model, built=built)
        left_out = [key for key in ("rate", "outputs") if wiring.get(key) is None]
        # With no sensor named, the others apply even to a folder that reads another.
        config = with_settings(config, dict.fromkeys(left_out) | {"sensor": wiring.get("sensor")})
        if circuit_for(config, model, built=built).hash != whole.hash:
            reporter.note(
                f"{sketch} keeps its own pins and rate. To give it the config's, export it again."
            )
    circuit = circuit_for(config, model, kind, built)
    require_sensor((built or circuit).sensor, config, wiring, sketch)
    reporter.note(moved_note(circuit, find_board(config.board)))
    if model:
        reporter.note(*output_notes(circuit, model))
    return config


def require_nothing_lost(port: str | Bench, config: Config, model: BoardModel | None) -> None:
    """Raise `NeedsConsent` if our sketch is seen to replace a user's own, or a driver."""
    from perceptui.core.device.flashing import greeting_on

    if isinstance(port, Bench):
        identity, is_users = None if port.emulated else port.identity, port.runs_users_sketch
    else:
        identity = None if "://" in port else greeting_on(port)
        is_users = bool(identity and identity.is_users)
    if is_users:
        folder = identity and identity.folder
        raise NeedsConsent(
            f"The board runs your own sketch{f' from {folder}' if folder else ''}, which this would"
            " replace with ours. To keep it, use push, or"
            f" --sketch {as_typed(Path(folder or 'FOLDER'))}."
        )
    if config.sensor or not identity or identity.sensor in (None, "custom"):
        return
    if circuit_for(config, model).sensor.driver != identity.sensor:
        raise NeedsConsent(
            f"The board reads the sensor {identity.sensor}, and would stop, since none is named"
            " here. Set the sensor (--sensor, or in the Network tab), or use push."
        )


def lost_lessons(port: str | Bench, config: Config, sketch: str | None = None) -> str | None:
    """What a board that learns would forget, if it got a learner with other classes or readings."""
    from perceptui.core.device.flashing import greeting_on

    if isinstance(port, Bench):
        identity = None if port.emulated else port.identity  # it follows the config already
    elif is_emulated(port):
        return _emulated_lessons(Path(sketch), config) if sketch else None
    else:
        identity = None if "://" in port else greeting_on(port)
    taught = {label: count for label, count in identity.classes if count} if identity else {}
    if not (identity and taught):
        return None
    sensor, _, buttons = circuit_for(config)
    old = identity.sensor, identity.keys, [label for label, _ in identity.classes]
    if old == (sensor.driver, sensor.keys, [button.name for button in buttons]):
        return None
    return (
        f"The board has been taught {listing([*taught])}, and with other classes or another sensor"
        " it starts from nothing. To keep its readings, pull them first."
    )


def _emulated_lessons(sketch: Path, config: Config) -> str | None:
    from perceptui.core.device.emulated.eeprom import latest_eeprom
    from perceptui.core.device.emulated.kept_readings import KeptReadings

    eeprom, wanted = latest_eeprom(sketch), circuit_for(config).learner
    if not (eeprom and (plan := eeprom.plan) and wanted) or plan.stamp == wanted.stamp:
        return None
    if not (taught := [*compress(plan.labels, KeptReadings(plan, eeprom).counts)]):
        return None
    return (
        f"The board has been taught {listing(taught)}, and with other classes or another sensor it"
        " does without that. To keep its readings, undo the change and pull them first."
    )


def notes_on_push(model: BoardModel, board: Identity) -> list[str]:
    """A push brings only weights, so the config's wiring may not be the board's."""
    sensor = sensor_of(model.config)
    if not (sensor and board.wiring and sensor.driver == board.sensor):
        return []
    actual = {"board": board.board} if title_of(board.board) else {}
    circuit = circuit_for(with_settings(model.config, actual), model)
    if circuit.hash != board.wiring:
        return ["The board keeps its own pins and rate. A push brings only the weights: use flash."]
    return [*output_notes(circuit, model)]
