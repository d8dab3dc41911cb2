"""The emulated board on a bench: its rig, its port, and the classes that its sensor can show."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

import serial

from perceptui.core.device.emulated.emulated_port import EmulatedPort
from perceptui.core.device.emulated.pretend.typical import (
    typical_of_rows,
    typical_of_takes,
    typical_of_windows,
)
from perceptui.core.device.emulated.rig import Rig, make_rig
from perceptui.core.device.output_pins import find_name
from perceptui.core.device.ports import open_port
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.firmware.quantize import BoardModel


class Emulation:
    """Sets up a `rig` and opens its port. With a real board on the bench there is none.

    A pretend sensor shows each class as the open data or the earlier takes have it. So a model
    that was trained on real readings, or yesterday, still meets readings that it knows.
    """

    def __init__(self) -> None:
        self.rig: Rig | None = None
        self.notes: tuple[str, ...] = ()  # on setting it up
        self.dataset: Dataset | None = None
        self._labels: set[str] = set()  # of the last data
        self._url = ""
        self._port: EmulatedPort | None = None
        self._takes_known: Path | None = None

    @property
    def pins(self) -> dict[int, float] | None:
        """As `EmulatedPort.pins`, while the board runs."""
        port = self._port
        return port.pins if self.rig and port and port.is_open else None

    def set_up(
        self,
        url: str,
        model: "BoardModel | None",
        config: Config | None,
        sketch: str | Path | None,
        rename: bool = False,
    ) -> Rig:
        """The arguments are those of `make_rig`. If it fails, the rig stays as it was."""
        earlier = self.rig
        rig = make_rig(url, model, config, sketch, rename, earlier)
        if rig.sources:
            _ = rig.firmware
        self._url, self.rig, self.notes = url, rig, rig.notes
        if not earlier or rig.sensor is not earlier.sensor:
            self.use_data(self.dataset)
        return rig

    def set_up_leniently(
        self, url: str, model: "BoardModel | None", config: Config | None, sketch: Path | None
    ) -> Rig:
        """With no model, if this one is too large or takes other readings: takes can go on."""
        try:
            return self.set_up(url, model, config, sketch)
        except PerceptuiError as error:
            if model is None:
                raise
            rig = self.set_up(url, None, config or model.config, sketch)
            self.notes += (f"The board starts with no model. {error}",)
            return rig

    def open(self) -> serial.SerialBase:
        self._port = cast(EmulatedPort, open_port(self._url, rig=self.rig))
        return self._port

    def press(self, label: str) -> None:
        """Press the button of a class, on a board that learns by itself."""
        port, buttons = self._port, self.rig.circuit.buttons if self.rig else ()
        at = find_name(label, [button.name for button in buttons])
        if not (self.rig and port and port.is_open) or at is None:
            raise PerceptuiError(f"No pretend board with a button for {label} is running.")
        port.press([*self.rig.button_pins][at])

    def use_data(self, dataset: "Dataset | None") -> None:
        self.dataset, self._takes_known = dataset, None
        if dataset:
            before, self._labels = self._labels, {*dataset.encoder.labels}
            if self.rig:
                self.rig.sensor.forget(before - self._labels)
        if self.rig and dataset and dataset.window:
            self.rig.sensor.know(typical_of_windows(self.rig.sensor.sensor, dataset))
        elif self.rig and dataset:
            self.rig.sensor.know(typical_of_rows(self.rig.sensor.sensor, dataset.train))

    def present(self, label: str, takes: Path | None = None) -> None:
        """Show the sensor a class, as it is in the folder of `takes` if it is there."""
        if self.rig:
            self._know_takes(self.rig, takes)
            self.rig.sensor.present(label)

    def hold_for(self, label: str, takes: Path, gesture: bool = False) -> None:
        """The same, unless the user has chosen a scene for the take that is about to begin."""
        if self.rig:
            self._know_takes(self.rig, takes)
            self.rig.sensor.hold_for(label, gesture)

    def _know_takes(self, rig: Rig, folder: Path | None) -> None:
        if folder and folder != self._takes_known:
            self._takes_known = folder
            rig.sensor.know(typical_of_takes(rig.sensor.sensor, folder))
