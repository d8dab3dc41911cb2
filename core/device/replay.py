"""Sends rows through a board, and compares its answers with the PC's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.device.client import BoardClient
from perceptui.core.device.emulated.held_model import expected_answers
from perceptui.core.device.protocol import UNKNOWN, Answer, Identity
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import BoardModel, Report, compare
from perceptui.core.firmware.twin.runtime import Outcome
from perceptui.core.model.model import Model


class Replayed(NamedTuple):
    mismatches: int  # rows where any bit differs from the PC's fixed-point result
    unknown: int  # rows that the board refused
    report: Report  # the board's answers against the trained model's
    board: Identity
    samples: int | None = None  # for a model of motion, whose rows are windows


def replay(
    client: BoardClient,
    model: Model,
    board_model: BoardModel,
    raw: np.ndarray | None = None,
    progress: Callable[[float], None] | None = None,
) -> Replayed:
    """Replay raw rows, by default some like the training rows, through the board."""
    raw = np.asarray(model.example_rows if raw is None else raw, np.float32)
    identity, answers = require_held(client, board_model), []
    with client.paused(identity):
        for values in raw:
            answers.append(client.infer(values))
            if progress:
                progress(len(answers) / len(raw))
    return judged(model, board_model, raw, answers, identity)


def require_held(client: BoardClient, model: BoardModel) -> Identity:
    identity = client.identify()
    if identity.model != model.hash:
        held = f"model {identity.model}" if identity.model else "no model"
        raise PerceptuiError(
            f"The board holds {held}, and this one is {model.hash}. Use flash or push first."
        )
    return identity


def judged(
    model: Model,
    board_model: BoardModel,
    raw: np.ndarray,
    answers: Sequence[Answer],
    identity: Identity,
    wrong: np.ndarray | bool = False,
) -> Replayed:
    """The board's answer to each raw row against the PC's. Some rows may be `wrong` already."""
    if any(len(answer.scores) != board_model.outputs for answer in answers):
        raise PerceptuiError("The board's answer came cut short. Check the cable.")
    indices = np.array([answer.index for answer in answers])
    scores = np.array([answer.scores for answer in answers], np.float32)
    expected_indices, expected_scores = expected_answers(board_model, raw)
    same_bits = (scores.view(np.uint32) == expected_scores.view(np.uint32)).all(axis=1)
    mismatches = int(np.sum(wrong | ~same_bits | (indices != expected_indices)))
    # A board that says "unknown" does not say which label came top.
    named = (indices >= 0) & (indices < len(board_model.labels))
    outcome = Outcome(scores, np.where(named, indices, board_model.top(raw)))
    report = compare(model.encoder, model.scores(raw), outcome, board_model.precision)
    return Replayed(mismatches, int(np.sum(indices == UNKNOWN)), report, identity)
