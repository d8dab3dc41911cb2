"""A model's window stage as the bytes that sketches/runtime/window.h reads."""

import struct

from msgspec.structs import replace

from perceptui.core.data.encoder import NumberColumn
from perceptui.core.data.motion.window import BANDS, EIGHTHS, Trigger, Window

# Channels, gestures, samples in an eighth, their reciprocal, threshold, release, calm, rate.
_HEAD = struct.Struct("<BBHIHHBf")
# The exponent of a whole reading, the offset, whether it triggers, and which features are kept.
_CHANNEL = struct.Struct("<BiBI")
_WHOLE_EXPONENT = 150  # that of a float32 whose last bit is worth 1
_RECIPROCAL_BITS = 18
_PAIR_FEATURES, _FIRST_PAIR_BIT = 2, 24
_FIRST_BAND_BIT = 3
PAIR_SUMS = 4


def record_size(channels: int) -> int:
    return _HEAD.size + _CHANNEL.size * channels


def kept_sums(window: Window) -> int:
    """How many sums the kept features are made of: one for a band, and two for a pair's feature."""
    places = _places(window)
    bits = [places[position][1] for position in window.kept]
    bands = sum(0 <= bit - _FIRST_BAND_BIT < len(BANDS) for bit in bits)
    return bands + PAIR_SUMS // _PAIR_FEATURES * sum(bit >= _FIRST_PAIR_BIT for bit in bits)


def pack_window(window: Window | None) -> bytes:
    if window is None:
        return b""
    trigger, size = window.trigger or Trigger((), 0, 0, 0), window.length // EIGHTHS
    head = _HEAD.pack(
        len(window.channels),
        bool(window.trigger),
        size,
        (1 << _RECIPROCAL_BITS) // size,
        trigger.threshold,
        trigger.release,
        trigger.calm,
        window.rate or 0,
    )
    masks, places = [0] * len(window.channels), _places(window)
    for channel, bit in (places[position] for position in window.kept):
        masks[channel] |= 1 << bit
    return head + b"".join(
        _CHANNEL.pack(_WHOLE_EXPONENT - exponent, offset, at in trigger.channels, masks[at])
        for at, (exponent, offset) in enumerate(zip(window.exponents, window.offsets, strict=True))
    )


def unpack_window(blob: bytes, start: int) -> Window:
    """The bytes have no names for the channels, so they are numbered."""
    count, gestures, size, _, *levels, rate = _HEAD.unpack_from(blob, start)
    starts = (start + _HEAD.size + at * _CHANNEL.size for at in range(count))
    wholes, offsets, triggers, masks = zip(
        *(_CHANNEL.unpack_from(blob, at) for at in starts), strict=True
    )
    watched = tuple(at for at, flag in enumerate(triggers) if flag)
    window = Window(
        tuple(NumberColumn(str(at), "z-score", 0, 1, 0, 0, 0) for at in range(count)),
        tuple(_WHOLE_EXPONENT - whole for whole in wholes),
        offsets,
        size * EIGHTHS,
        (),
        Trigger(watched, *levels) if gestures else None,
        rate or None,
    )
    places = enumerate(_places(window))
    return replace(window, kept=tuple(at for at, (own, bit) in places if masks[own] >> bit & 1))


def _places(window: Window) -> list[tuple[int, int]]:
    """The channel and the bit that say whether each feature is kept. A pair's are its first's."""
    count, pairs = len(window.channels), window.pairs
    own = (len(window.all_features) - _PAIR_FEATURES * len(pairs)) // count
    return [(channel, bit) for channel in range(count) for bit in range(own)] + [
        (channel, _FIRST_PAIR_BIT + bit) for channel, _ in pairs for bit in range(_PAIR_FEATURES)
    ]
