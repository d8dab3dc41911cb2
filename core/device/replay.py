"""Sends rows through a board, and compares its answers with the PC's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from perceptui.core.device.client import BoardClient
from perceptui.core.device.emulated.held_model import expected_answers
from perceptui.core.device.protocol import UNKNOWN, Identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import BoardModel, Report, compare
from perceptui.core.firmware.twin.runtime import Outcome
from perceptui.core.model.model import Model


class Replayed(NamedTuple):
    mismatches: int  # rows where any bit differs from the PC's fixed-point result
    unknown: int  # rows that the board refused
    report: Report  # the board's answers against the trained model's
    board: Identity


def replay(
    client: BoardClient,
    model: Model,
    board_model: BoardModel,
    raw: np.ndarray | None = None,
    progress: Callable[[float], None] | None = None,
) -> Replayed:
    """Replay raw rows, by default some like the training rows, through the board."""
    raw = np.asarray(model.example_rows if raw is None else raw, np.float32)
    identity = client.identify()
    if identity.model != board_model.hash:
        held = f"model {identity.model}" if identity.model else "no model"
        raise PerceptuiError(
            f"The board holds {held}, and this one is {board_model.hash}. Use flash or push first."
        )

    with client.paused(identity):
        indices, scores = _board_answers(client, raw, board_model.outputs, progress)

    expected_indices, expected_scores = expected_answers(board_model, raw)
    same_bits = (scores.view(np.uint32) == expected_scores.view(np.uint32)).all(axis=1)
    mismatches = int(np.sum(~same_bits | (indices != expected_indices)))
    # A board that says "unknown" does not say which label came top.
    named = (indices >= 0) & (indices < len(board_model.labels))
    outcome = Outcome(scores, np.where(named, indices, board_model.top(raw)))
    report = compare(model.encoder, model.scores(raw), outcome, board_model.precision)
    return Replayed(mismatches, int(np.sum(indices == UNKNOWN)), report, identity)


def _board_answers(
    client: BoardClient, raw: np.ndarray, outputs: int, progress: Callable[[float], None] | None
) -> tuple[np.ndarray, np.ndarray]:
    indices, scores = np.empty(len(raw), int), np.empty((len(raw), outputs), np.float32)
    for row, values in enumerate(raw):
        answer = client.infer(values)
        if len(answer.scores) != outputs:
            raise PerceptuiError("The board's answer came cut short. Check the cable.")
        indices[row], scores[row] = answer.index, answer.scores
        if progress:
            progress((row + 1) / len(raw))
    return indices, scores
