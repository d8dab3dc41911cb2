"""One network being trained: the bookkeeping that is the same on both engines."""

import time
from collections.abc import Callable, Mapping
from math import ceil, inf

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.encoder import UNSEEN, Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.defaults import check_output, check_size, parameter_count
from perceptui.core.net.engine import PROGRESS, UpdateSettings
from perceptui.core.net.engine_choice import choose_engine
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Change, Hyperparameters

MILESTONES = (0.001, 0.0005, 0.0001)
MAX_WEIGHT = 1e6  # past this, training has diverged
# A checkpoint holds each array, its two running means, and its last good values.
STATE_SUFFIXES = ("", "_mean", "_square", "_good")

_ALWAYS_MEASURED_ROWS = 32  # with more rows, the training error is measured once in each pass
_WORK_BETWEEN_CHECKS = 1 << 29  # multiplications: some hundredths of a second in the kernels
_MOST_ROWS_BETWEEN_CHECKS = 1 << 15
_RARE = 4  # a class with this many times fewer rows than the average; milder imbalance is real
_MOST_REPEATS = 20
_CHANGEABLE = ("learning_rate", "batch_size", "momentum", "weight_decay")


def warm_up(on_compile: Callable[[], None] | None = None) -> str | None:
    """Have the engine ready, from any thread. `on_compile` is called before any compiling.

    Returns a note for the user if numpy has to stand in for the kernels.
    """
    cause = choose_engine(on_compile).fallback_cause
    return cause and f"Training with the slower numpy engine, because {cause}."


def array_names(layers: int, suffix: str = "") -> list[str]:
    """What a checkpoint calls each layer's weights and biases, or the optimizer's state of them."""
    return [f"{kind}{n}{suffix}" for n in range(1, layers + 1) for kind in ("weights", "biases")]


class Trainer:
    """Trains one network on encoded rows, some updates at a time.

    An `Engine` does the arithmetic, and `engine` is its name. The trainer does the rest: it counts
    steps, sets the schedule, takes changes in mid-run, stops at the target error, goes back to the
    last good weights if training diverges, and saves and restores its state. On one engine it
    ends on the same bits however its steps are shared among calls of `advance`.

    `classes` gives each row's label, which the `balance` setting needs.
    """

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        targets: np.ndarray,
        settings: Hyperparameters,
        seed: int,
        *,
        learn_biases: bool = True,
        classes: np.ndarray | None = None,
    ) -> None:
        check_output(network.output, settings.loss, network.widths[-1])
        check_size(network.widths)
        check_examples(network, inputs, targets)
        self.settings = settings
        self.total_steps = settings.iterations
        self.samples = 0  # rows presented
        self.seconds = 0.0  # spent learning
        self.diverged = False
        self.milestones: dict[float, int] = {}  # the step that first reached each training error
        self._learn_biases = learn_biases
        self._schedule_start = 0
        self._initial, self._rows = network, inputs.rows

        times = repeats(classes) if settings.balance and classes is not None else 1
        self._order = np.arange(inputs.rows, dtype=np.int32).repeat(times)
        self._progress = np.zeros(1, PROGRESS).view(np.recarray)
        self._progress.random = np.random.SeedSequence([seed, 1]).generate_state(1, np.uint64)
        self._step = self._progress["step"]

        choice = choose_engine()
        targets = with_margin(targets, settings.target_margin, network.output == "softmax")
        self.engine = choice.name
        self._engine = choice.make(network, inputs, targets, settings, self._order, self._progress)
        self._parameters = self._engine.unpack(self._engine.values)
        self._write_parameters(network)
        self._good = self._engine.values.copy()
        self._prepare()

    @property
    def step(self) -> int:
        """The number of updates done."""
        return int(self._step[0])

    @property
    def finished(self) -> bool:
        return self.diverged or self.step >= self.total_steps

    @property
    def learning_rate(self) -> float:
        """The rate of the next update."""
        return max(self._update.rate_at(self.step), 0.0)

    def advance(self, steps: int) -> None:
        """Take this many updates, or as many as are left."""
        stop = self.step + steps
        started = time.perf_counter()
        while not self.finished and (before := self.step) < stop:
            next_check = before - before % self._check_every + self._check_every
            self._engine.train(min(stop, next_check, self.total_steps) - before)
            self.samples += (self.step - before) * self._update.batch_size
            if self._update.measure_every:
                self._note_error()
            self._check_weights(keep=self.step == next_check)
        self.seconds += time.perf_counter() - started

    def apply(self, change: Change) -> None:
        """Use other settings from the next update on."""
        values = {name: getattr(change, name) for name in _CHANGEABLE}
        given = {name: value for name, value in values.items() if value is not None}
        self.settings = replace(self.settings, **given)
        if change.more_steps:
            self._schedule_start, self.total_steps = self.step, self.step + change.more_steps
            self.diverged = False
        self._check_weights(keep=True)
        self._prepare()

    def network(self) -> Network:
        """A copy of the network as it stands."""
        return self._initial.with_parameters(self._parameters)

    def set_network(self, network: Network) -> None:
        """Go on from these weights."""
        if max(np.abs(array).max() for array in network.weights + network.biases) >= MAX_WEIGHT:
            raise PerceptuiError(f"Weights and biases must be within ±{MAX_WEIGHT:,.0f}.")
        own = self._initial
        if (network.widths, network.activations) != (own.widths, own.activations):
            raise PerceptuiError("These weights are for another network. Start a new run.")
        self._write_parameters(network)
        self._check_weights(keep=True)
        self._prepare()

    def state(self) -> dict[str, np.ndarray]:
        """All that `restore` needs, as plain arrays that suit any engine and processor."""
        counts = [self.total_steps, self._schedule_start, self.samples, self.diverged]
        return {name: array.copy() for name, array in self._arrays().items()} | {
            "counts": np.array(counts, np.int64),
            "settings": np.array([getattr(self.settings, name) for name in _CHANGEABLE], float),
            "milestones": np.array(
                [self.milestones.get(error, 0) for error in MILESTONES], np.int64
            ),
            "seconds": np.array(self.seconds),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take up the state of a trainer that was made with the same arguments, on any engine."""
        self._check_state(state)
        for name, array in self._arrays().items():
            array[:] = state[name]
        self.total_steps, self._schedule_start, self.samples, diverged = state["counts"].tolist()
        self.diverged, self.seconds = bool(diverged), float(state["seconds"])
        rate, batch_size, momentum, decay = state["settings"].tolist()
        self.settings = replace(
            self.settings,
            learning_rate=rate,
            batch_size=int(batch_size),
            momentum=momentum,
            weight_decay=decay,
        )
        steps = zip(MILESTONES, state["milestones"].tolist(), strict=True)
        self.milestones = {error: step for error, step in steps if step}
        self._prepare()

    def _write_parameters(self, network: Network) -> None:
        for view, array in zip(self._parameters, network.parameters, strict=True):
            view[:] = array

    def _arrays(self) -> dict[str, np.ndarray]:
        """Views of the live state, by their names in a checkpoint."""
        engine = self._engine
        arrays = {"order": self._order, "progress": self._progress.view(np.ndarray)}
        flats = (engine.values, engine.means, engine.squares, self._good)
        for suffix, flat in zip(STATE_SUFFIXES, flats, strict=True):
            names = array_names(len(self._initial.weights), suffix)
            arrays.update(zip(names, engine.unpack(flat), strict=True))
        return arrays

    def _check_state(self, state: Mapping[str, np.ndarray]) -> None:
        own, layers = self.state(), len(self._initial.weights)
        finite = [*array_names(layers), *array_names(layers, "_good"), "settings"]
        if not (
            all(
                name in state
                and (state[name].shape, state[name].dtype) == (array.shape, array.dtype)
                for name, array in own.items()
            )
            and np.array_equal(np.sort(state["order"]), np.sort(own["order"]))
            and 0 <= state["progress"]["position"][0] < own["order"].size
            and state["progress"]["step"][0] >= 0
            and all(np.isfinite(state[name]).all() for name in finite)
            and state["settings"][0] > 0
            and state["settings"][1] >= 1
        ):
            raise PerceptuiError(
                "The checkpoint is damaged, or is of another network or data. Start a new run."
            )

    def _prepare(self) -> None:
        """Describe the work to the engine, as the settings now stand."""
        settings, rows = self.settings, self._rows
        batch_size = max(min(settings.batch_size, rows), 1)
        schedule_steps = max(self.total_steps - self._schedule_start, 1)
        measure_every = 1 if rows <= _ALWAYS_MEASURED_ROWS else ceil(rows / batch_size)
        self._update = UpdateSettings(
            rate=float(settings.learning_rate),
            start=self._schedule_start,
            fall=1 / schedule_steps if settings.schedule == "linear" else 0.0,
            momentum=float(settings.momentum),
            decay=float(settings.weight_decay),
            batch_size=batch_size,
            learn_biases=self._learn_biases,
            measure_every=measure_every if settings.target_error else 0,
        )
        self._engine.prepare(self._update)
        rows_between_checks = _WORK_BETWEEN_CHECKS / parameter_count(self._initial.widths)
        self._check_every = ceil(min(rows_between_checks, _MOST_ROWS_BETWEEN_CHECKS) / batch_size)
        self._progress.error = inf
        self._note_error()

    def _note_error(self) -> None:
        """Record the milestones reached, stop at the target, and set the engine's next goal."""
        error = self._progress.error[0]
        for milestone in MILESTONES:
            if error < milestone:
                self.milestones.setdefault(milestone, self.step)
        # Whoever asks to train further wants to go past the target.
        target = 0.0 if self._schedule_start else self.settings.target_error
        if error < target:
            self.total_steps = self.step
        self._progress.goal = max({target, *MILESTONES} - self.milestones.keys(), default=0.0)

    def _check_weights(self, keep: bool) -> None:
        """Go back to the last good weights if these have diverged; else, with `keep`, save them.

        `advance` keeps them only at fixed steps, so that they do not depend on how it is paced.
        """
        engine = self._engine
        if not -MAX_WEIGHT < engine.values.min() <= engine.values.max() < MAX_WEIGHT:
            self.diverged = True
            engine.values[:] = self._good
            engine.means[:] = engine.squares[:] = 0
            self._progress.mean_correction = self._progress.square_correction = 0
        elif keep:
            self._good[:] = engine.values


def check_examples(network: Network, inputs: Inputs, targets: np.ndarray) -> None:
    """Refuse rows that do not fit the network. The kernels check no bounds of their own."""
    width, outputs = network.widths[0], network.widths[-1]
    dense, hot, rows = inputs.dense, inputs.hot, inputs.rows
    if not 0 < rows < 2**30:
        raise PerceptuiError(f"Cannot train on {rows:,} rows.")
    if not (
        dense.ndim == hot.ndim == 2
        and inputs.width == width
        and len(hot) == rows
        and dense.shape[1] <= width
        and targets.shape == (rows, outputs)
        and hot.min(initial=UNSEEN) >= UNSEEN
        and hot.max(initial=UNSEEN) < width
    ):
        raise PerceptuiError(
            f"The data does not fit a network of {width} inputs and {outputs} outputs."
        )
    ends = [end(initial=0) for array in (dense, targets) for end in (array.min, array.max)]
    if not np.isfinite(ends).all():
        raise PerceptuiError("The training rows hold a value that is not a finite number.")


def with_margin(targets: np.ndarray, margin: float, sum_to_one: bool) -> np.ndarray:
    """Targets of 0 and 1 moved in by the margin."""
    if not margin:
        return targets
    moved = margin + targets * (1 - 2 * margin)
    return moved / moved.sum(axis=1, keepdims=True) if sum_to_one else moved


def repeats(classes: np.ndarray) -> np.ndarray:
    """How often each row comes up in a pass: enough to bring a rare class to an even share."""
    counts = np.bincount(classes)
    shortfall = (counts[counts > 0].mean() / counts.clip(1)).astype(int)
    return np.where(shortfall >= _RARE, shortfall.clip(max=_MOST_REPEATS), 1)[classes]
