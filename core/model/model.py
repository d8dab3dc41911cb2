"""A model: preprocessing, network and labels. The one thing that is saved, used and exported."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from perceptui.core.cores import blocks, for_each
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.motion.window import Window
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import FORMAT_VERSION, encode_json, real_path, require_version, user_path
from perceptui.core.model.config import Config, data_paths, located, portable, with_settings
from perceptui.core.model.damage import check_columns
from perceptui.core.model.familiarity import Familiarity
from perceptui.core.model.metrics import Metrics
from perceptui.core.model.profile import HeldRows, Profile, profile_of
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Activation, OutputActivation
from perceptui.core.outputs import Writer
from perceptui.core.wording import aligned, counted


class Prediction(NamedTuple):
    scores: np.ndarray  # [row, output]: scores, values in the target's units, or the novelty
    answers: np.ndarray  # [row, target]: a label's index, or the number
    familiar: np.ndarray  # bool [row]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network with everything around it that a reading passes through.

    The `encoder` turns a raw row into the network's inputs and its outputs into answers, and
    `familiarity` decides when the answer is "unknown". The rest records how it was made.

    A model of one class is a fault detector. Its one score is the novelty, and its network is a
    constant that nothing runs.

    A model of motion has a `window` stage before all that, whose features are the raw row.
    """

    encoder: Encoder
    network: Network
    familiarity: Familiarity
    profile: Profile | HeldRows  # so that export and verify need no data file
    config: Config = field(default_factory=Config)
    metrics: Metrics | None = None  # none for an imported network with no answers to go by
    notes: tuple[str, ...] = ()  # what was chosen about the data, and what was left out
    path: Path | None = None  # the file that it was loaded from
    window: Window | None = None
    origin: str | None = None  # the ONNX file or the estimator that it was imported from

    def __post_init__(self) -> None:
        widths, encoder = self.network.widths, self.encoder
        if (widths[0], widths[-1]) != (encoder.input_width, encoder.output_width):
            raise PerceptuiError("The network does not fit the columns.")
        if isinstance(self.profile, Profile):
            self.profile.check(encoder, self.network)
        elif self.profile.raw.shape[1:] != (len(encoder.inputs),):
            raise PerceptuiError("The sample rows do not fit the columns.")
        self.familiarity.check(encoder)
        if self.window:
            self.window.check(len(encoder.inputs))

    @cached_property
    def sample_encoder(self) -> Encoder:
        """With the inputs that a sensor or a file gives: the window's channels, if it has one."""
        if self.window is None:
            return self.encoder
        return msgspec.structs.replace(self.encoder, inputs=self.window.channels)

    @property
    def imported(self) -> bool:
        """Whether it was trained by another program."""
        return self.bare or self.origin is not None

    @property
    def bare(self) -> bool:
        """Whether this is a network from evolve's state format, which knows nothing of its data."""
        return self.metrics is None and self.origin is None

    @property
    def warning(self) -> str | None:
        """Why it is no success, if it is none."""
        return self.metrics.warning if self.metrics else None

    @cached_property
    def example_rows(self) -> np.ndarray:
        """Raw rows like the training rows. They are generated, unless the model holds real ones."""
        if isinstance(self.profile, HeldRows):
            return self.profile.raw
        return self.profile.rows(self.encoder, self.familiarity)

    def scores(self, raw: np.ndarray) -> np.ndarray:
        if self.encoder.detects:
            return self.familiarity.novelty(self.encoder, raw)[:, None]
        return np.concatenate([self._scores(raw[rows]) for rows in self._blocks(raw)])

    def predict(self, raw: np.ndarray) -> Prediction:
        if len(spans := self._blocks(raw)) == 1:
            return self._predict(raw)
        parts = for_each(lambda rows: self._predict(raw[rows]), spans)
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))

    def _predict(self, raw: np.ndarray) -> Prediction:
        raw = raw if raw.strides[0] == raw.itemsize else np.asfortranarray(raw)
        scores = self.scores(raw) if self.encoder.detects else self._scores(raw)
        answers = self.encoder.answers(scores)
        familiar = self.familiarity.accepts(self.encoder, raw, answers[:, 0])
        return Prediction(scores, answers, familiar)

    def _scores(self, raw: np.ndarray) -> np.ndarray:
        return self.encoder.scores(self.network.forward(self.encoder.encode(raw)))

    def _blocks(self, raw: np.ndarray) -> list[slice]:
        # However narrow a table is, its rows widen in the layers.
        return blocks(len(raw) or 1, max(len(self.encoder.inputs), 40), fewest=1000)

    def with_hardware(self, settings: Mapping[str, Any]) -> "Model":
        """The same model, meant for another board, precision, sensor or pins."""
        config = with_settings(self.config, settings)
        return self if config == self.config else replace(self, config=config)

    def figures(self) -> dict[str, Any]:
        """Its columns, layers and scores, under the names of `train --json`."""
        figures: dict[str, Any] = {
            "inputs": [column.name for column in self.sample_encoder.inputs],
            "targets": [column.name for column in self.encoder.targets],
            "layers": () if self.encoder.detects else self.network.widths,
            "window": self.window.length if self.window else None,
            "motion": self.window.motion if self.window else None,
            "rate": self.window.rate if self.window else None,
        }
        return figures | (self.metrics.figures(self.encoder.classifies) if self.metrics else {})

    def summary(self, notes: bool = True) -> str:
        """Its shape, how it was trained and how it scored; then its notes."""
        network = self.network
        kinds = f"{network.activation} to " * (len(network.widths) > 2) + network.output
        rows = [("Network", f"{'-'.join(map(str, network.widths))}, {kinds}")]
        if self.encoder.detects:
            inputs = counted(len(self.encoder.inputs), "input")
            rows = [("Detector", f"{inputs}, {counted(len(self.familiarity.centres), 'centre')}")]
        rows += [("Imported", f"from {self.origin}")] if self.origin else []
        rows += [("Motion", self.window.describe())] if self.window else []
        rows += self.metrics.lines() if self.metrics else []
        said = (self.warning, *(text for _, text in rows))
        return aligned(rows + [("Note", note) for note in self.notes if notes and note not in said])

    def __repr__(self) -> str:
        return self.summary()

    def save(self, path: Path | str, *, workspace: Path | str | None = None) -> None:
        """Never over its own data. An earlier file is kept in the workspace, and that is logged."""
        path, warn = user_path(path), logging.getLogger("perceptui").warning
        writer = Writer(data_paths(self.config), workspace, warn, "this model's data")
        writer.write(path, self.file_content(path))

    def file_content(self, path: Path) -> bytes:
        """The model as a file. It names its data relative to `path`, where it will lie."""
        profile = self.profile
        if isinstance(profile, HeldRows):
            profile = profile_of(self.encoder, self.network, profile.raw)
        stored = _ModelFile(
            format_version=FORMAT_VERSION,
            columns=self.encoder,
            metrics=self.metrics,
            config=portable(self.config, real_path(path).parent),
            activation=self.network.activation,
            output=self.network.output,
            weights=[layer.tolist() for layer in self.network.weights],
            biases=[layer.tolist() for layer in self.network.biases],
            familiarity=self.familiarity,
            profile=profile,
            notes=self.notes,
            window=self.window,
            origin=self.origin,
        )
        return encode_json(stored) + b"\n"


class _ModelFile(msgspec.Struct, omit_defaults=True):
    format_version: int
    columns: Encoder
    metrics: Metrics | None
    config: Config
    activation: Activation
    output: OutputActivation
    weights: list[list[list[float]]]
    biases: list[list[float]]
    familiarity: Familiarity
    profile: Profile | None = None
    sample: list[list[float | None]] | None = None  # in format 1; JSON has null for NaN
    notes: tuple[str, ...] = ()
    window: Window | None = None
    origin: str | None = None


def model_from_json(tree: dict[str, Any], path: Path) -> Model:
    require_version(tree["format_version"], path)
    try:
        stored = msgspec.convert(tree, _ModelFile)
        check_columns(stored.columns, stored.window)
        with np.errstate(all="raise", under="ignore"):
            network = Network(
                tuple(np.array(layer, np.float32) for layer in stored.weights),
                tuple(np.array(layer, np.float32) for layer in stored.biases),
                stored.activation,
                stored.output,
            )
            profile = stored.profile or HeldRows(np.array(stored.sample, np.float32))
            config = located(stored.config, real_path(path).parent)
            model = Model(
                stored.columns,
                network,
                stored.familiarity,
                profile,
                config,
                stored.metrics,
                stored.notes,
                window=stored.window,
                origin=stored.origin,
            )
        # Parts that are each well formed may still not fit together: a trial run shows it.
        with np.errstate(all="ignore"):
            if not np.isfinite(model.predict(model.example_rows).scores).all():
                raise PerceptuiError("It gives answers that are not numbers.")
        model.summary()
    except (PerceptuiError, TypeError, ValueError, IndexError, ArithmeticError) as error:
        raise PerceptuiError(
            f"The model {path} is damaged ({str(error).rstrip('.')}). "
            "Train it again, or restore a copy."
        ) from error
    return model
