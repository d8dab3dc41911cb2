"""One network being trained. However its steps are shared among calls, it ends on the same bits."""

import time
from collections.abc import Callable, Mapping
from math import ceil, inf

import numpy as np
from msgspec.structs import replace

from perceptui.core.data.encoder import Inputs
from perceptui.core.errors import PerceptuiError
from perceptui.core.net.defaults import check_output, parameter_count
from perceptui.core.net.kernels.buffers import Buffers
from perceptui.core.net.kernels.structs import OPTIMIZERS, PROGRESS, Job, Optimizer, pack
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Change, Hyperparameters

MILESTONES = (0.001, 0.0005, 0.0001)
MAX_WEIGHT = 1e6  # past this, training has diverged

_ALWAYS_MEASURED_ROWS = 32  # with more rows, the training error is measured once in each pass
_WORK_BETWEEN_CHECKS = 1 << 29  # multiplications: some hundredths of a second
_MOST_ROWS_BETWEEN_CHECKS = 1 << 15
_RARE = 4  # a class with this many times fewer rows than the average; milder imbalance is real
_MOST_REPEATS = 20
_CHANGEABLE = ("learning_rate", "batch_size", "momentum", "weight_decay")


def warm_up(on_compile: Callable[[], None] | None = None) -> str | None:
    """Load the kernels, from any thread. `on_compile` is called if they must be compiled first.

    Returns a note for the user, if there is one.
    """
    _load(on_compile)
    return None


def _load(on_compile: Callable[[], None] | None = None) -> Callable[[bytes, int], None]:
    from perceptui.core.net.kernels.compiler.machine_code import load

    return load(on_compile)


class Trainer:
    """With `balance`, `classes` gives each row's label."""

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
        self.settings = settings
        self.total_steps = settings.iterations
        self.samples = 0  # rows presented
        self.seconds = 0.0  # spent learning
        self.diverged = False
        self.milestones: dict[float, int] = {}  # the step that first reached each training error
        self._learn_biases = learn_biases
        self._schedule_start = 0

        repeats = _repeats(classes) if settings.balance and classes is not None else 1
        aims = _with_margin(targets, settings.target_margin, network.output == "softmax")
        self.buffers = Buffers(network, inputs, aims, repeats, settings)
        self._progress = np.zeros(1, PROGRESS).view(np.recarray)
        self._progress.random = np.random.SeedSequence([seed, 1]).generate_state(1, np.uint64)
        self._step = self._progress["step"]
        self._good = self.buffers.parameters.values.copy()
        self._kernel: Callable[[bytes, int], None] | None = None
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
        optimizer = self._job.optimizer
        return max(optimizer.rate * (1 - (self.step - optimizer.start) * optimizer.fall), 0.0)

    def advance(self, steps: int) -> None:
        """Take this many updates, or as many as are left."""
        self._kernel = self._kernel or _load()
        stop = self.step + steps
        started = time.perf_counter()
        while not self.finished and (before := self.step) < stop:
            next_check = before - before % self._check_every + self._check_every
            self._kernel(self._packed, min(stop, next_check, self.total_steps) - before)
            self.samples += (self.step - before) * self._job.optimizer.batch_size
            if self._job.measure_every:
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
        return self.buffers.network()

    def set_network(self, network: Network) -> None:
        """Go on from these weights."""
        if max(np.abs(array).max() for array in network.weights + network.biases) >= MAX_WEIGHT:
            raise PerceptuiError(f"Weights and biases must be within ±{MAX_WEIGHT:,.0f}.")
        self.buffers.set_network(network)
        self._check_weights(keep=True)
        self._prepare()

    def state(self) -> dict[str, np.ndarray]:
        """All that `restore` needs, changed settings included."""
        counts = [self.total_steps, self._schedule_start, self.samples, self.diverged]
        return {name: array.copy() for name, array in self._arrays().items()} | {
            "counts": np.array(counts, np.int64),
            "settings": np.array([getattr(self.settings, name) for name in _CHANGEABLE], float),
            "milestones": np.array([self.milestones.get(error, 0) for error in MILESTONES]),
            "seconds": np.array(self.seconds),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Take up the state of a trainer that was made with the same arguments."""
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

    def _arrays(self) -> dict[str, np.ndarray]:
        parameters = self.buffers.parameters
        return {
            "values": parameters.values,
            "means": parameters.means,
            "squares": parameters.squares,
            "good": self._good,
            "order": self.buffers.examples.order,
            "progress": self._progress.view(np.ndarray),
        }

    def _check_state(self, state: Mapping[str, np.ndarray]) -> None:
        own = self.state()
        if not (
            all(
                name in state
                and (state[name].shape, state[name].dtype) == (array.shape, array.dtype)
                for name, array in own.items()
            )
            and np.array_equal(np.sort(state["order"]), np.sort(own["order"]))
            and 0 <= state["progress"]["position"][0] < own["order"].size
            and state["progress"]["step"][0] >= 0
            and all(np.isfinite(state[name]).all() for name in ("values", "good", "settings"))
            and state["settings"][0] > 0
            and state["settings"][1] >= 1
        ):
            raise PerceptuiError(
                "The checkpoint is damaged, or is of another network or data. Start a new run."
            )

    def _prepare(self) -> None:
        """Describe the work to the kernels, as the settings now stand."""
        settings, buffers = self.settings, self.buffers
        rows = len(buffers.examples.all_dense)
        batch_size = max(min(settings.batch_size, rows), 1)
        schedule_steps = max(self.total_steps - self._schedule_start, 1)
        measure_every = 1 if rows <= _ALWAYS_MEASURED_ROWS else ceil(rows / batch_size)
        self._job = Job(
            progress=self._progress,
            examples=buffers.examples,
            optimizer=Optimizer(
                method=OPTIMIZERS[settings.optimizer],
                rate=float(settings.learning_rate),
                start=self._schedule_start,
                fall=1 / schedule_steps if settings.schedule == "linear" else 0.0,
                momentum=float(settings.momentum),
                decay=float(settings.weight_decay),
                batch_size=batch_size,
                learn_biases=self._learn_biases,
            ),
            row_by_row=settings.optimizer == "sgd"
            and batch_size == 1
            and not settings.weight_decay,
            measure_every=measure_every if settings.target_error else 0,
            zeros=buffers.zeros,
            depth=len(buffers.layers),
            layers=buffers.layers,
        )
        self._packed = pack(self._job)
        rows_between_checks = _WORK_BETWEEN_CHECKS / parameter_count(buffers.widths)
        self._check_every = ceil(min(rows_between_checks, _MOST_ROWS_BETWEEN_CHECKS) / batch_size)
        buffers.copy_transposed()
        self._progress.error = inf
        self._note_error()

    def _note_error(self) -> None:
        """Record the milestones reached, stop at the target, and set the kernel's next goal."""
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
        """Good weights are kept only at fixed steps, so that pace does not decide which."""
        parameters = self.buffers.parameters
        if not -MAX_WEIGHT < parameters.values.min() <= parameters.values.max() < MAX_WEIGHT:
            self.diverged = True
            parameters.values[:] = self._good
            parameters.means[:] = parameters.squares[:] = 0
            self._progress.mean_weight = self._progress.square_weight = 0
        elif keep:
            self._good[:] = parameters.values


def _with_margin(targets: np.ndarray, margin: float, sum_to_one: bool) -> np.ndarray:
    """Targets of 0 and 1 moved in by the margin."""
    if not margin:
        return targets
    aims = margin + targets * (1 - 2 * margin)
    return aims / aims.sum(axis=1, keepdims=True) if sum_to_one else aims


def _repeats(classes: np.ndarray) -> np.ndarray:
    """How often each row comes up in a pass: enough to bring a rare class to an even share."""
    counts = np.bincount(classes)
    shortfall = (counts[counts > 0].mean() / counts.clip(1)).astype(int)
    return np.where(shortfall >= _RARE, shortfall.clip(max=_MOST_REPEATS), 1)[classes]
