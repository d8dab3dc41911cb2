"""The engine that runs wherever numpy does: a loop that feeds shuffled batches to `backprop`."""

from math import prod

import numpy as np

from perceptui.core.data.encoder import Inputs
from perceptui.core.net import backprop
from perceptui.core.net.engine import INCREMENT, MULTIPLIER, Engine, UpdateSettings
from perceptui.core.net.metrics import row_losses
from perceptui.core.net.network import Network, row_blocks
from perceptui.core.net.settings import Hyperparameters


class NumpyEngine(Engine):
    """Trains with `backprop`, in float32. It needs no compiler, and is slower than the kernels."""

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        targets: np.ndarray,
        settings: Hyperparameters,
        order: np.ndarray,
        progress: np.recarray,
    ) -> None:
        self._inputs = inputs._replace(dense=np.ascontiguousarray(inputs.dense, np.float32))
        self._targets = np.asarray(targets, np.float32)
        self._settings, self._widths = settings, network.widths
        self._order, self._progress = order, progress[0]
        self._shapes = [array.shape for array in network.parameters]
        self._ends = np.cumsum([prod(shape) for shape in self._shapes])
        self.values, self.means, self.squares = np.zeros((3, self._ends[-1]), np.float32)
        views = self.unpack(self.values)
        self._layers = list(map(backprop.Layer, views[::2], views[1::2], network.activations))

    def unpack(self, flat: np.ndarray) -> list[np.ndarray]:
        return list(map(np.ndarray.reshape, np.split(flat, self._ends[:-1]), self._shapes))

    def prepare(self, update: UpdateSettings) -> None:
        self._update = update
        self._optimizer = backprop.Optimizer(
            self._settings.optimizer,
            parameters=self.unpack(self.values),
            means=self.unpack(self.means),
            squares=self.unpack(self.squares),
            momentum=update.momentum,
            weight_decay=update.decay,
            learn_biases=bool(update.learn_biases),
        )

    @np.errstate(all="ignore")  # the trainer notices divergence, and says so in words
    def train(self, steps: int) -> None:
        update, optimizer, progress = self._update, self._optimizer, self._progress
        optimizer.mean_correction = float(progress["mean_correction"])
        optimizer.square_correction = float(progress["square_correction"])
        first = int(progress["step"])
        for step in range(first, first + steps):
            optimizer.update(self._mean_gradients(self._next_batch()), update.rate_at(step))
            progress["step"] = step + 1
            if update.measure_every and (step + 1) % update.measure_every == 0:
                progress["error"] = self._training_error()
                if progress["error"] < progress["goal"]:
                    break
        progress["mean_correction"] = optimizer.mean_correction
        progress["square_correction"] = optimizer.square_correction

    def _mean_gradients(self, batch: np.ndarray) -> list[np.ndarray]:
        loss, rule = self._settings.loss, self._settings.rule
        totals: list[np.ndarray] = []
        for block in row_blocks(len(batch), self._widths):
            inputs, targets = self._inputs.take(batch[block]), self._targets[batch[block]]
            found = backprop.gradients(self._layers, inputs.matrix(), targets, loss, rule)
            totals = list(map(np.add, totals, found)) if totals else found
        return [total / len(batch) for total in totals]

    def _training_error(self) -> float:
        total = 0.0
        for block in row_blocks(self._inputs.rows, self._widths):
            outputs = backprop.forward(self._layers, self._inputs.take(block).matrix())[-1].values
            total += row_losses(outputs, self._targets[block]).sum()
        return total / self._inputs.rows

    def _next_batch(self) -> np.ndarray:
        """The next rows in the order. A batch may end one pass and begin another."""
        batch, position = self._order[:0], int(self._progress["position"])
        while missing := self._update.batch_size - len(batch):
            if position == 0:
                self._shuffle()
            rows = self._order[position : position + missing]
            batch = np.concatenate([batch, rows])
            position = (position + len(rows)) % len(self._order)
        self._progress["position"] = position
        return batch

    def _shuffle(self) -> None:
        """Fisher-Yates."""
        order, random = self._order.tolist(), int(self._progress["random"])
        for i in range(len(order)):
            random = (random * MULTIPLIER + INCREMENT) & (2**64 - 1)
            j = (random >> 32) * (i + 1) >> 32
            order[i], order[j] = order[j], order[i]
        self._order[:], self._progress["random"] = order, random
