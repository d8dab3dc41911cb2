"""What a model answers for rows that it has not seen: right, unknown or wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.motion.windowing import WindowedPart
from perceptui.core.data.part import Part
from perceptui.core.model.familiarity import Familiarity, fit_familiarity
from perceptui.core.model.model import Model
from perceptui.core.model.profile import HeldRows
from perceptui.core.net.metrics import Answers, Scores, network_answers
from perceptui.core.net.network import Network
from perceptui.core.training.interval import r2_interval, share_interval


class Tested(NamedTuple):
    """A model's answers to some of a table's rows; or those of several, each to its own rows."""

    answers: Answers
    source_rows: np.ndarray
    units: np.ndarray
    missed: np.ndarray  # flags the gestures that did not fire the trigger; they count as unknown

    def take(self, rows: np.ndarray) -> "Tested":
        answers = Answers(*(np.asarray(values)[rows] for values in self.answers))
        units = np.unique(self.units[rows], return_inverse=True)[1]
        return Tested(answers, self.source_rows[rows], units, self.missed[rows])

    def interval(self, encoder: Encoder, rotated: bool = False) -> tuple[float, float] | None:
        """Of the accuracy; or of R², where every target is a number."""
        answers = self.answers
        if answers.scores(encoder).accuracy is None:
            return r2_interval(answers.given, answers.actual, self.units, rotated)
        return share_interval(answers.right(encoder), self.units, rotated)


def answering_model(dataset: Dataset, network: Network) -> Model:
    """The network with all that it takes to answer, fitted on the training rows alone."""
    if dataset.encoder.detects:
        weights, sure = np.zeros_like(network.weights[0]), np.full(1, 20, np.float32)
        network = Network((weights,), (sure,), "relu", "sigmoid")
    familiarity, no_rows = familiarity_of(dataset), HeldRows(dataset.train.raw[:0])
    return Model(dataset.encoder, network, familiarity, no_rows, window=dataset.window)


def familiarity_of(dataset: Dataset) -> Familiarity:
    """Which readings to answer. The held-back rows have no say, but for having been recorded."""
    train, pool, sittings, more = dataset.train, dataset.pool, None, False
    if pool.groups.in_time_order:
        own, held = (
            pool.groups.sittings[flags] for flags in (dataset.folds != 0, dataset.folds == 0)
        )
        sittings = np.full(dataset.table.rows, -1)
        sittings[pool.rows] = pool.groups.sittings
        sittings = sittings[train.source_rows]
        more = not np.isin(held, own).all()
    raw = train.with_leeway() if isinstance(train, WindowedPart) else train.raw
    varied = bool(dataset.window and dataset.window.trigger and dataset.encoder.classifies)
    return fit_familiarity(
        dataset.encoder, raw, class_indices(train), train.units, sittings, more, varied
    )


def try_on(model: Model, part: Part) -> Tested:
    """Put raw rows through the path that `predict` and the board take."""
    prediction = model.predict(part.raw)
    # The errors are those of the network's own outputs, which a classifier gives as its scores.
    as_scores = model.encoder.classifies and not model.encoder.detects
    tested = _of_outputs(prediction.scores, part) if as_scores else try_network(model.network, part)
    answers = tested.answers._replace(given=prediction.answers, familiar=prediction.familiar)
    if model.encoder.detects:  # its worst rows are the most novel
        answers = answers._replace(losses=prediction.scores[:, 0].astype(np.float64))
    if isinstance(part, WindowedPart):  # a take that does not fire the trigger gets no answer
        rest, fired = part.at_rest, part.cuts.fired
        given = np.where(rest[:, None], answers.actual, answers.given)
        answers = answers._replace(given=given, familiar=rest | (fired & prediction.familiar))
        tested = tested._replace(missed=~(fired | rest))
    return tested._replace(answers=answers, units=part.units)


def try_network(network: Network, part: Part) -> Tested:
    """The network alone, which refuses no row."""
    return _of_outputs(network.forward(part.inputs), part)


def _of_outputs(outputs: np.ndarray, part: Part) -> Tested:
    answers = network_answers(part.encoder, outputs, part.targets, part.answers)
    return Tested(answers, part.source_rows, np.arange(part.rows), np.zeros(part.rows, bool))


def pooled(turns: Sequence[Tested]) -> Tested:
    """The turns of a rotation as one test."""
    firsts = np.cumsum([0, *(turn.units.max() + 1 for turn in turns)])
    return Tested(
        Answers(*map(np.concatenate, zip(*(turn.answers for turn in turns), strict=True))),
        np.concatenate([turn.source_rows for turn in turns]),
        np.concatenate([turn.units + first for turn, first in zip(turns, firsts, strict=False)]),
        np.concatenate([turn.missed for turn in turns]),
    )


def score(network: Network, part: Part) -> Scores:
    """Of the network alone: for curves, and for choosing between networks."""
    return try_network(network, part).answers.scores(part.encoder)


def class_indices(part: Part) -> np.ndarray | None:
    """Each row's label in the first target; None where that is a number."""
    return part.answers[:, 0].astype(np.intp) if part.encoder.labels else None
