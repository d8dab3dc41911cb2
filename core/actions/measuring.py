"""The rows or recordings on which a model is measured as it goes to a board, and verified there."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import Precision
from perceptui.core.data.matching import model_inputs
from perceptui.core.device.client import BoardClient
from perceptui.core.device.recording_replay import (
    Recording,
    generated_recordings,
    recording_of,
    replay_recordings,
    shortened,
)
from perceptui.core.device.replay import Replayed, replay, replay_on_learner
from perceptui.core.firmware.quantize import BoardModel, quantize
from perceptui.core.formats.learned import rows_around_boxes
from perceptui.core.model.config import with_settings
from perceptui.core.model.model import Model

if TYPE_CHECKING:
    from perceptui.core.actions.inputs import Data

Progress = Callable[[float], None] | None


class Measuring(NamedTuple):
    """A model, and the user's raw rows to measure it on."""

    model: Model
    rows: np.ndarray | None
    recordings: tuple[Recording, ...] = ()  # for a model of motion, in which those rows were found

    def quantized(self, precision: Precision | None) -> BoardModel:
        config = self.model.config
        if precision:
            config = with_settings(config, {"precision": precision})  # which checks it
        return quantize(self.model, config.precision, self.rows)

    def replay(
        self, client: BoardClient, held: BoardModel | None, most: int | None, progress: Progress
    ) -> Replayed:
        """A board that learns by itself has no `held` form of the model, but its own network."""
        model = self.model
        if model.window and held:
            recordings = self.recordings or generated_recordings(model.window)
            return replay_recordings(client, model, held, shortened(recordings, most), progress)
        raw = self.rows
        if raw is None:
            raw = rows_around_boxes(model) if held is None else model.example_rows
        if most and most < len(raw):
            raw = raw[np.linspace(0, len(raw) - 1, most).astype(int)]
        if held is None:
            return replay_on_learner(client, model, raw, progress)
        return replay(client, model, held, raw, progress)


def measured_on(model: Model, data: "Data | None", reporter: Reporter) -> Measuring:
    reporter.note(model.warning)  # whichever way a poor model goes to a board, this goes with it
    if data is None:
        return Measuring(model, None)
    from perceptui.core.actions.inputs import rows_for  # pandas is slow to load

    model, table = rows_for(model, data)
    reporter.note(*table.notes)
    readings = model_inputs(table, model.sample_encoder)
    if model.window is None:
        return Measuring(model, readings)
    from perceptui.core.data.motion.recordings import at_model_rate

    samples, notes = at_model_rate(model.window, table, readings)
    if model.window.rate and table.times is not None:  # the others advise a --rate, for predict
        reporter.note(*notes)
    found = tuple(recording_of(model.window, samples.readings[span]) for span in samples.spans())
    return Measuring(model, np.vstack([recording.windows.raw for recording in found]), found)
