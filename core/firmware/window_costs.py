"""What a window stage adds to its network and check, on an Uno at -Os.

`python -m tests.benchmarks.fit_costs window` prints the tables afresh.
"""

from collections import Counter

from perceptui.core.data.motion.window import BANDS, EIGHTHS, Window
from perceptui.core.firmware.shape import Shape
from perceptui.core.firmware.window_record import PAIR_SUMS, kept_sums

FLASH: dict[str, float] = {"base": 2809, "pairs": 801, "several channels": 266, "trigger": 241}
STACK: dict[str, float] = {"base": 22}
SAMPLE_CYCLES: dict[str, float] = {"base": 58, "channel": 628, "eighth": 234, "pair": 70}
ANSWER_CYCLES: dict[str, float] = {"base": 388, "channel": 3872, "feature": 155}

_HISTORY_BYTES, _RANGE_BYTES, _STATE_BYTES = 34, 4, 18
_LONGEST_WITH_SHORT_SUMS = 512


def stream_bytes(window: Window, pushed: bool = False) -> int:
    """The size of `model_stream` on an AVR. That for pushed models has room for any window."""
    energy = 4 if pushed or window.length > _LONGEST_WITH_SHORT_SUMS else 3
    channels, pairs = len(window.channels), len(window.pairs) or 1
    sums = channels * len(BANDS) + pairs * PAIR_SUMS
    size = _STATE_BYTES + channels * (_HISTORY_BYTES + _RANGE_BYTES + 2 * EIGHTHS + energy)
    if window.trigger is None:  # the first half of the window
        size += channels * _RANGE_BYTES + energy * (sums if pushed else kept_sums(window))
    return size + energy * sums


def held_bytes(shape: Shape) -> int:
    """The RAM that an answer holds while the check and the network take their turns."""
    assert shape.window
    return stream_bytes(shape.window) + 2 * len(shape.window.kept) + 4 * shape.widths[-1]


def code_parts(shape: Shape) -> Counter[str]:
    window = shape.window
    assert window
    kinds = {"trigger": bool(window.trigger), "pairs": bool(window.pairs)}
    return +Counter({"base": 1, "several channels": len(window.channels) > 2, **kinds})


def stack_parts(shape: Shape) -> Counter[str]:
    return Counter(["base"])


def sample_steps(shape: Shape) -> Counter[str]:
    """For a sample within a window. Between gestures, one costs about half as much."""
    window = shape.window
    assert window
    channels = len(window.channels)
    ends = channels * EIGHTHS / window.length
    steps = {"base": 1, "channel": channels, "pair": len(window.pairs), "eighth": ends}
    return +Counter(steps)


def answer_steps(shape: Shape) -> Counter[str]:
    """For the last sample of a window."""
    window = shape.window
    assert window
    return Counter({"base": 1, "channel": len(window.channels), "feature": len(window.kept)})
