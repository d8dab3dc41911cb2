"""The window stage of a model, as it is saved."""

from typing import Annotated

from msgspec import Meta, Struct

from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.settings import Motion
from perceptui.core.errors import PerceptuiError

MAX_CHANNELS = 12
MIN_LENGTH, MAX_LENGTH = 8, 4096  # samples
EIGHTHS = 8
AXES = 3  # channels are taken in threes, as the axes of one sensor
_MOST_PAIRED = 9  # channels: more would leave an Uno no RAM for the sums of their pairs
MAX_LEVEL = 8191  # so that a difference of differences fits 16 bits
MIN_EXPONENT, MAX_EXPONENT, MAX_OFFSET = -105, 100, (1 << 23) - 1

BANDS = tuple(f"band {number}" for number in range(1, 8))  # the fastest first
_OF_A_CHANNEL = ("mean", "high", "low", *BANDS, "drift", "sway")
_SHAPE = tuple(f"shape {number + 1}" for number in range(EIGHTHS))
_OF_A_PAIR = ("correlation", "turn")

_Unsigned = Annotated[int, Meta(ge=0, le=0xFFFF)]


class Trigger(Struct, frozen=True):
    """Starts a gesture's window at a sample whose activity is above `threshold`.

    It is then off until, at the window's last sample or later, the latest `calm` activities have
    all been below `release`. It starts armed.
    """

    channels: tuple[_Unsigned, ...]  # the positions of those whose activity counts
    threshold: _Unsigned
    release: _Unsigned
    calm: Annotated[int, Meta(ge=1, le=255)]


class Window(Struct, frozen=True, omit_defaults=True):
    """How samples become raw rows: which stretches of them to take, and which features.

    A sample has a reading for each of the `channels`, and each reading becomes a whole *level*,
    `round(reading * 2**exponent) - offset`. With a `trigger`, a window starts at each movement.
    Without one the motion is continuous, and a window starts every half `length`. The `kept`
    features of a window are the raw row that the model's encoder takes.
    """

    channels: tuple[NumberColumn, ...]
    exponents: tuple[Annotated[int, Meta(ge=MIN_EXPONENT, le=MAX_EXPONENT)], ...]
    offsets: tuple[Annotated[int, Meta(ge=-MAX_OFFSET, le=MAX_OFFSET)], ...]
    length: Annotated[int, Meta(ge=MIN_LENGTH, le=MAX_LENGTH, multiple_of=EIGHTHS)]
    kept: tuple[_Unsigned, ...]  # rising positions in `all_features`
    trigger: Trigger | None = None
    rate: Annotated[float, Meta(ge=1e-6, le=1e7)] | None = None  # Hz, where it is known
    # The median length of the readings of each three channels, which shows their unit.
    magnitudes: tuple[float, ...] = ()

    @property
    def motion(self) -> Motion:
        return "gesture" if self.trigger else "continuous"

    @property
    def hop(self) -> int:
        """The samples between two answers to continuous motion."""
        return self.length // 2

    @property
    def seconds(self) -> float | None:
        return self.length / self.rate if self.rate else None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Each axis of a sensor with the next, and the third with the first."""
        pairs, count = [], len(self.channels)
        for first in range(0, count if count <= _MOST_PAIRED else 0, AXES):
            x, y, z = range(first, first + AXES)
            pairs += [(x, y), (y, z), (z, x)] if z < count else [(x, y)] * (y < count)
        return pairs

    @property
    def all_features(self) -> list[str]:
        """The name of each feature that there is: those of each channel, then of each pair."""
        names = [channel.name for channel in self.channels]
        own = _OF_A_CHANNEL + (_SHAPE if self.trigger else ())
        return [f"{name} {what}" for name in names for what in own] + [
            f"{names[a]}/{names[b]} {what}" for a, b in self.pairs for what in _OF_A_PAIR
        ]

    @property
    def of_pairs(self) -> list[bool]:
        """For each of `all_features`, whether it is a pair's."""
        shared = len(self.pairs) * len(_OF_A_PAIR)
        return [False] * (len(self.all_features) - shared) + [True] * shared

    @property
    def features(self) -> list[str]:
        """The names of the raw row's columns."""
        names = self.all_features
        return [names[position] for position in self.kept]

    def describe(self) -> str:
        """Such as "gestures, in windows of 120 samples (1.01 s at 119 Hz)"."""
        kind = "gestures" if self.trigger else "continuous motion"
        time = f" ({self.seconds:.3g} s at {self.rate:.4g} Hz)" if self.rate else ""
        return f"{kind}, in windows of {self.length:,} readings{time}"

    def check(self, inputs: int) -> None:
        """Refuse one that does not give a model its `inputs`, as in a damaged file."""
        count, trigger = len(self.channels), self.trigger
        if (
            not 0 < count == len(self.exponents) == len(self.offsets) <= MAX_CHANNELS
            or len(self.kept) != inputs
            or not _are_positions(self.kept, len(self.all_features))
            or (trigger and not _are_positions(trigger.channels, count))
        ):
            raise PerceptuiError("The window does not fit the columns.")


def _are_positions(positions: tuple[int, ...], count: int) -> bool:
    return bool(positions) and list(positions) == sorted(set(positions)) and positions[-1] < count
