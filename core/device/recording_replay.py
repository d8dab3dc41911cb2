"""Sends recordings through a board's model of motion, and compares all it gives with the PC's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from perceptui.core.data.motion.stream import ACTIVITY_HISTORY, Windows, windows_in
from perceptui.core.data.motion.window import MAX_LEVEL, Window
from perceptui.core.device.client import BoardClient
from perceptui.core.device.protocol import Fed
from perceptui.core.device.replay import Replayed, judged, require_held
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import BoardModel
from perceptui.core.model.model import Model

_VALUES_IN_A_LINE = 192  # a sixth of a second on the wire
_ATTEMPTS = 3
_GENERATED_SAMPLES, _GENERATED_RECORDINGS = 2400, 3


class Recording(NamedTuple):
    """Samples to send, and the windows that the PC finds in them."""

    readings: np.ndarray  # float32 [sample, channel]
    windows: Windows


def recording_of(window: Window, readings: np.ndarray) -> Recording:
    """If it ends in the middle of a gesture, its last sample is repeated until the answer."""
    readings = readings.astype(np.float32)
    windows = windows_in(window, readings)
    samples = np.arange(max(len(readings), windows.lasts.max(initial=0) + 1))
    return Recording(readings[samples.clip(max=len(readings) - 1)], windows)


def generated_recordings(window: Window) -> list[Recording]:
    """Bursts of waves between rests. A few readings are missing, and some beyond the range."""
    random, count = np.random.RandomState(0), len(window.channels)
    length, calm = window.length, window.trigger.calm if window.trigger else 0
    rest = length // 4 + ACTIVITY_HISTORY + calm
    bursts = max(_GENERATED_SAMPLES // _GENERATED_RECORDINGS // (length + rest), 1)
    recordings = []
    for _ in range(_GENERATED_RECORDINGS):
        parts = []
        for _ in range(bursts):
            periods = np.exp(random.uniform(np.log(3), np.log(max(length, 32)), (3, 1, count)))
            turns = np.arange(length)[:, None] / periods + random.rand(3, 1, count)
            waves = np.sin(2 * np.pi * turns).sum(axis=0) * random.uniform(0.2, 0.5) * MAX_LEVEL
            waves[random.rand(length, count) < 0.002] = np.nan
            parts += [np.zeros((rest, count)), waves]
        levels = np.vstack(parts)
        levels += random.normal(size=levels.shape) + np.array(window.offsets)
        recordings.append(recording_of(window, levels / 2.0 ** np.array(window.exponents)))
    return recordings


def shortened(recordings: Sequence[Recording], answers: int | None) -> Sequence[Recording]:
    """Evenly spaced recordings, each cut off after its share of so many answers."""
    if answers is None or answers >= sum(len(it.windows.lasts) for it in recordings):
        return recordings
    answered = [recording for recording in recordings if len(recording.windows.lasts)]
    count, kept = min(answers, len(answered)), []
    for turn, at in enumerate(np.linspace(0, len(answered) - 1, count).astype(int)):
        readings, windows = answered[at]
        share = answers // (count - turn)
        windows = Windows(*(part[:share] for part in windows))
        answers -= len(windows.lasts)
        kept.append(Recording(readings[: windows.lasts[-1] + 1], windows))
    return kept


def replay_recordings(
    client: BoardClient,
    model: Model,
    board_model: BoardModel,
    recordings: Sequence[Recording],
    progress: Callable[[float], None] | None = None,
) -> Replayed:
    """A window is a mismatch if its time, features or answer differ, or if only one side has it."""
    if not any(len(recording.windows.lasts) for recording in recordings):
        raise PerceptuiError(
            "The model gives no answer to this data, so there is nothing to compare."
            " Give recordings with a whole window of movement, or none."
        )
    identity = require_held(client, board_model)
    total, done = sum(len(recording.readings) for recording in recordings), 0

    def sent(samples: int) -> None:
        if progress:
            progress((done + samples) / total)

    pairs: list[tuple[np.ndarray, Fed]] = []
    untimely = 0
    with client.paused(identity):
        for recording in recordings:
            given = _board_windows(client, recording, sent)
            expected = dict(zip(recording.windows.lasts + 1, recording.windows.raw, strict=True))
            untimely += len(given.keys() ^ expected.keys())
            pairs += [(row, given[at]) for at, row in expected.items() if at in given]
            done += len(recording.readings)
    if not pairs:
        raise PerceptuiError("The board never answers when the PC does. Flash it again.")
    answers = [fed.answer for _, fed in pairs if fed.answer]
    wrong = np.array([not np.array_equal(row, fed.features) for row, fed in pairs])
    raw = np.array([row for row, _ in pairs])
    result = judged(model, board_model, raw, answers, identity, wrong)
    return result._replace(mismatches=result.mismatches + untimely, samples=total)


def _board_windows(
    client: BoardClient, recording: Recording, sent: Callable[[int], None]
) -> dict[int, Fed]:
    """By the number of samples up to each. A line cannot be sent twice, but a recording can."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(PerceptuiError):
            return _feed(client, recording, sent)
        client.identify()  # so that a late reply is not taken for the next one
    return _feed(client, recording, sent)


def _feed(client: BoardClient, recording: Recording, sent: Callable[[int], None]) -> dict[int, Fed]:
    readings, given, at = recording.readings, {}, 0
    ends = np.append(recording.windows.lasts + 1, len(readings))
    client.reset()
    while at < len(readings):
        # The board would leave out the rest of a line after a window, so none is sent.
        end = min(at + _VALUES_IN_A_LINE // readings.shape[1], ends[ends.searchsorted(at, "right")])
        fed = client.feed(readings[at:end].ravel().tolist())
        if not at < fed.samples <= end or (fed.samples < end and not fed.answer):
            raise PerceptuiError("The board lost count of the readings. Check the cable.")
        if fed.answer:
            given[fed.samples] = fed
        at = fed.samples
        sent(at)
    return given
