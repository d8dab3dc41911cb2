"""The network's and the training's settings: as the user gave them, and with nothing left open.

In `NetworkSettings` and `TrainingSettings`, `None` leaves a choice to us. `defaults.resolve` turns
them into an `Architecture` and `Hyperparameters`, which have no optional fields.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from perceptui.core.data.settings import Settings

Activation = Literal["relu", "tanh", "sigmoid", "linear"]
OutputActivation = Literal["softmax", "relu", "tanh", "sigmoid", "linear"]
Loss = Literal["cross-entropy", "squared"]
Optimizer = Literal["adamw", "momentum", "sgd"]
Rule = Literal["textbook", "classic"]
Schedule = Literal["linear", "constant"]

MAX_LAYERS = 64
MAX_WIDTH = 65_536
MAX_COUNT = 10**15

Width = Annotated[int, Meta(ge=1, le=MAX_WIDTH)]
Count = Annotated[int, Meta(ge=1, le=MAX_COUNT)]
Rate = Annotated[float, Meta(gt=0, le=1e6)]
Momentum = Annotated[float, Meta(ge=0, lt=1)]
Decay = Annotated[float, Meta(ge=0, le=1e3)]


class NetworkSettings(Settings, frozen=True):
    hidden: Annotated[tuple[Width, ...], Meta(max_length=MAX_LAYERS)] | None = None
    activation: Activation | None = None
    output: OutputActivation | None = None
    learn_biases: bool = True
    weight_range: tuple[float, float] | None = None  # starting weights; Glorot's when absent
    bias_range: tuple[float, float] | None = None  # starting biases; 0 when absent
    weights: tuple[tuple[tuple[float, ...], ...], ...] | None = None  # to start: [layer][to][from]
    biases: tuple[tuple[float, ...], ...] | None = None  # to start: [layer][to]


class TrainingSettings(Settings, frozen=True):
    loss: Loss | None = None
    optimizer: Optimizer = "adamw"
    rule: Rule = "textbook"
    learning_rate: Rate | None = None
    schedule: Schedule = "linear"  # linear falls to 0 at the last step
    momentum: Momentum = 0.9  # also Adam's first beta
    weight_decay: Decay | None = None
    batch_size: Count | None = None
    epochs: Count | None = None
    iterations: Count | None = None  # updates; wins over epochs
    target_error: Annotated[float, Meta(gt=0)] | None = None  # stop below this training error
    target_margin: Annotated[float, Meta(ge=0, lt=0.5)] = 0.0  # 0.01 aims at 0.01 and 0.99
    balance: bool | None = None  # give rare classes more weight
    all_rows: bool = True  # once scored, learn from held-back recordings or a held-back tail too
    search: bool = True  # try a few networks, where the settings leave that open


class Architecture(Struct, frozen=True):
    widths: tuple[int, ...]  # inputs, each hidden layer, outputs
    activation: Activation
    output: OutputActivation
    learn_biases: bool = True

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.widths[1:-1]


class Hyperparameters(Struct, frozen=True):
    loss: Loss
    optimizer: Optimizer
    rule: Rule
    learning_rate: float
    schedule: Schedule
    momentum: float
    weight_decay: float
    batch_size: int
    iterations: int
    target_error: float  # 0 never stops the run
    target_margin: float
    balance: bool


class Change(Settings, frozen=True):
    """Settings that take effect once `step` updates are done, so that a run can be replayed."""

    step: Annotated[int, Meta(ge=0, le=MAX_COUNT)]
    learning_rate: Rate | None = None
    batch_size: Count | None = None
    momentum: Momentum | None = None
    weight_decay: Decay | None = None
    more_steps: Count | None = None  # train further: a new schedule of this length starts here
