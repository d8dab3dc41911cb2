"""The engine that runs the compiled kernels."""

from functools import partial

import numpy as np

from perceptui.core.data.encoder import Inputs
from perceptui.core.net.engine import Engine, UpdateSettings
from perceptui.core.net.kernels.buffers import BLOCK_ROWS, Buffers
from perceptui.core.net.kernels.compiler.machine_code import load
from perceptui.core.net.kernels.structs import OPTIMIZERS, PADDING, SGD, Job, pack
from perceptui.core.net.kernels.team import Team
from perceptui.core.net.network import Network
from perceptui.core.net.settings import Hyperparameters


class KernelEngine(Engine):
    """Describes the work to the kernels as a `Job`, and calls them. Other threads run meanwhile."""

    def __init__(
        self,
        network: Network,
        inputs: Inputs,
        targets: np.ndarray,
        settings: Hyperparameters,
        order: np.ndarray,
        progress: np.recarray,
    ) -> None:
        self._kernel, self._team = load(), Team()
        self._method, self._progress = OPTIMIZERS[settings.optimizer], progress
        self._buffers = Buffers(network, inputs, targets, order, settings)
        self.values, _, self.means, self.squares = self._buffers.parameters

    def unpack(self, flat: np.ndarray) -> list[np.ndarray]:
        return [
            view for weights, biases in self._buffers.split(flat) for view in (weights.T, biases)
        ]

    def prepare(self, update: UpdateSettings) -> None:
        buffers = self._buffers
        job = Job(
            progress=self._progress,
            examples=buffers.examples,
            method=self._method,
            update=update,
            row_by_row=self._method == SGD and update.batch_size == 1 and not update.decay,
            zeros=buffers.zeros,
            signals=self._team.signals,
            depth=len(buffers.layers),
            layers=buffers.layers,
        )
        self._packed = pack(job)
        buffers.copy_transposed()
        row_work = sum(layer.inputs.shape[1] * layer.sums.shape[1] for layer in buffers.layers)
        self._step_work = update.batch_size * row_work
        # A part has at least PADDING rows.
        shared_rows = min(update.batch_size, BLOCK_ROWS) if update.batch_size > PADDING else 0
        self._block_work = shared_rows * row_work

    def train(self, steps: int) -> None:
        call = partial(self._kernel, self._packed, steps)
        self._team.run(call, self._block_work, steps * self._step_work)
