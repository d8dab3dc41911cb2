"""Sends rows through a board, and compares its answers with the PC's."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.device.client import BoardClient
from perceptui.core.device.emulated.held_model import expected_answers
from perceptui.core.device.protocol import UNKNOWN, Answer, Identity
from perceptui.core.device.teaching import Teacher
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.quantize import BoardModel, Report, compare
from perceptui.core.firmware.twin.runtime import Outcome
from perceptui.core.formats.learned import origin_of
from perceptui.core.model.model import Model

_ROUNDING = 0.15  # the most by which a learner's whole numbers are taken to move a score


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
    identity = require_held(client, board_model)
    return judged(model, board_model, raw, _answers(client, identity, raw, progress), identity)


def replay_on_learner(
    client: BoardClient, model: Model, raw: np.ndarray, progress: Callable[[float], None] | None
) -> Replayed:
    """The same for a board that learns by itself, and the model that was pulled from it."""
    teacher = Teacher(client)
    if model.origin != origin_of(teacher.identity.model):
        raise PerceptuiError(
            "This board learns by itself, and its network is not this model. Bring that back with"
            " pull, and verify it."
        )
    learned = teacher.network()
    answers = _answers(client, teacher.identity, raw, progress)
    indices, scores = _as_arrays(answers, len(teacher.labels))
    twin_indices, twin_scores = learned.answers(raw)
    differs = (indices != twin_indices) | (scores != twin_scores).any(axis=1)

    pc, places = model.predict(raw), np.flatnonzero(learned.taught)  # it has only those classes
    expected = np.where(pc.familiar, places[pc.answers[:, 0].astype(int)], UNKNOWN)
    changed = float(np.mean(indices != expected))
    errors = np.abs(scores[:, places] - pc.scores).max(axis=1) * (not model.encoder.detects)
    is_close_call = scores.max(axis=1) < 0.5 + _ROUNDING
    differs |= (errors > _ROUNDING) | ((indices != expected) & ~is_close_call)
    report = Report("int16", len(raw), float(errors.max()), 1 - changed, changed, ())
    return Replayed(int(differs.sum()), int(np.sum(indices == UNKNOWN)), report, teacher.identity)


def _answers(
    client: BoardClient, board: Identity, raw: np.ndarray, progress: Callable[[float], None] | None
) -> list[Answer]:
    answers = []
    with client.paused(board):
        for values in raw:
            answers.append(client.infer(values))
            if progress:
                progress(len(answers) / len(raw))
    return answers


def _as_arrays(answers: Sequence[Answer], outputs: int) -> tuple[np.ndarray, np.ndarray]:
    if any(len(answer.scores) != outputs for answer in answers):
        raise PerceptuiError("The board's answer came cut short. Check the cable.")
    scores = np.array([answer.scores for answer in answers], np.float32)
    return np.array([answer.index for answer in answers]), scores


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
    indices, scores = _as_arrays(answers, board_model.outputs)
    expected_indices, expected_scores = expected_answers(board_model, raw)
    same_bits = (scores.view(np.uint32) == expected_scores.view(np.uint32)).all(axis=1)
    mismatches = int(np.sum(wrong | ~same_bits | (indices != expected_indices)))
    # A board that says "unknown" does not say which label came top.
    named = (indices >= 0) & (indices < len(board_model.labels))
    outcome = Outcome(scores, np.where(named, indices, board_model.top(raw)))
    report = compare(model.encoder, model.scores(raw), outcome, board_model.precision)
    return Replayed(mismatches, int(np.sum(indices == UNKNOWN)), report, identity)
