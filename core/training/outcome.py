"""From trained networks to the model that is saved, with its score."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.part import Part
from perceptui.core.firmware.quantize import with_measurements
from perceptui.core.model.config import Config
from perceptui.core.model.metrics import Faults, Metrics, OtherSplit
from perceptui.core.model.model import Model
from perceptui.core.model.profile import profile_of, sample_rows
from perceptui.core.net.metrics import baseline
from perceptui.core.net.network import Network
from perceptui.core.net.trainer import Trainer
from perceptui.core.training.advice import advise, borne_out
from perceptui.core.training.interval import wilson
from perceptui.core.training.scoring import (
    Tested,
    answering_model,
    pooled,
    score,
    try_network,
    try_on,
)
from perceptui.core.wording import counted, listing

_LOST = 0.1  # a recall
_FEWEST_ROWS_TO_JUDGE = 3  # one or two held-back rows may be wrong by bad luck
_CLEARLY_DIFFERENT = 0.05  # in accuracy or R²
_LEAST_SHORTFALL = 0.01  # near a perfect score, twice the error and this much is much worse
_CHECKED_ROWS = 2000


class Outcome(NamedTuple):
    model: Model
    dataset: Dataset  # whose training rows and encoder the model has
    tested: Tested  # the answers that its score counts


def outcome(
    config: Config,
    dataset: Dataset,
    trainer: Trainer,
    turns: Sequence[Tested] = (),
    other_ways: Mapping[str, Tested] | None = None,
    final: tuple[Dataset, Network] | None = None,
    final_diverged: bool = False,
) -> Outcome:
    """Score the trainer's weights as they are now, along with any further `turns`.

    The model has those weights, or else the `final` ones, which have learned from every row,
    unless those are much worse. The turns count only if they are like the model that is saved.
    """
    encoder, train = dataset.encoder, dataset.train
    scored = answering_model(dataset, trainer.network())
    own = try_on(scored, dataset.tested)
    tested, trained = pooled([own, *turns]), score(scored.network, train.sample(_CHECKED_ROWS))
    failures = []
    if final and (
        final_diverged or _is_much_worse(final, (dataset, scored.network), trained.quality)
    ):
        final = None
        failures.append("Learning from all rows went wrong, so the scored weights were kept.")
    model, learned = (answering_model(*final), final[0]) if final else (scored, dataset)
    if turns and _is_let_down(learned, model.network, own, tested):
        tested, turns = pooled([own]), ()
        failures.append(
            "The same training did much better on other divisions of the rows, so the score is of "
            "this model alone. Try another seed."
        )
    everything, faults, guessing = tested, None, None
    if encoder.detects:  # a test file's rows of another class are faults, and are counted apart
        normal = tested.answers.actual[:, 0] == 0
        refused = tested.take(~normal).answers.scores(encoder)
        tested, faults = tested.take(normal), Faults(refused.rows, refused.unknown or 0)
    else:
        guessing = baseline(encoder, train.answers, tested.answers.actual).accuracy
    scores = tested.answers.scores(encoder)
    held = bool(dataset.test.rows and scores.rows)
    description = dataset.split.description
    if turns:
        description += f"; then the others, in {counted(len(turns), 'more turn')}"
    interval = tested.interval(encoder, bool(turns)) if held else None
    if interval and final:  # at best, errors fall in proportion to the rows that were added
        interval = interval[0], 1 - (1 - interval[1]) * train.rows / learned.train.rows
    metrics = Metrics(
        split=dataset.split.kind,
        split_description=description + dataset.split.spared,
        train_rows=train.rows,
        test_rows=scores.rows if held else 0,
        samples=trainer.samples,
        train_seconds=trainer.seconds,
        scores=scores,
        baseline=guessing,
        steps=trainer.step,
        interval=interval,
        counted_in=_counted_in(dataset, tested) if held else "",
        turns=1 + len(turns),
        final_rows=learned.train.rows if final else None,
        diverged=trainer.diverged,
        cautions=(*failures, *dataset.cautions, *_one_sitting(dataset)),
        faults=faults,
        motion=dataset.window.motion if dataset.window else None,
        missed=int(tested.missed.sum()),
    )
    if encoder.labels and not encoder.detects:
        metrics = _with_classes(metrics, tested, model, learned.train)
        if final and dataset.has_objects:
            metrics = structs.replace(metrics, taught=_quality(model.network, learned.train))
    for kind, other in (other_ways or {}).items():
        metrics = _with_other_split(metrics, kind, other, encoder)
    if scores.rows and not trainer.diverged:
        advice = advise(dataset, tested, metrics, trained)
        metrics = structs.replace(metrics, advice=advice, cautions=borne_out(dataset, metrics))
    sample = sample_rows(learned.train.raw, config.seed)
    notes = (*(note for note in dataset.notes if note not in dataset.cautions), *metrics.notes)
    profile = profile_of(model.encoder, model.network, sample)
    model = replace(model, profile=profile, config=config, metrics=metrics, notes=notes)
    return Outcome(with_measurements(model, sample), learned, everything)


def _is_much_worse(
    final: tuple[Dataset, Network], scored: tuple[Dataset, Network], trained: float
) -> bool:
    """Whether the final network does much worse on all rows than the one that saw fewer of them.

    `trained` is the scored network's quality on its own training rows.
    """

    def falls_short(quality: float, of: float) -> bool:
        return not quality >= of - min(_CLEARLY_DIFFERENT, 1 - of + _LEAST_SHORTFALL)

    def on_all_rows(dataset: Dataset, network: Network) -> float:
        part = dataset.train.of_rows(dataset.table, dataset.pool.rows)
        return _quality(network, part)

    if final[0].encoder.detects or not falls_short(_quality(final[1], final[0].train), trained):
        return False
    return falls_short(on_all_rows(*final), on_all_rows(*scored))


def _is_let_down(learned: Dataset, network: Network, own: Tested, every_turn: Tested) -> bool:
    """Whether the saved network falls short of the turns' score, even on its own training rows."""
    encoder = learned.encoder
    claimed = every_turn.answers.scores(encoder).quality - _CLEARLY_DIFFERENT
    if encoder.detects or own.answers.scores(encoder).quality >= claimed:
        return False
    return _quality(network, learned.train) < claimed


def _quality(network: Network, part: Part) -> float:
    return score(network, part.sample(_CHECKED_ROWS)).quality


def _counted_in(dataset: Dataset, tested: Tested) -> str:
    pool, units = dataset.pool, int(tested.units.max()) + 1
    if 2 * units > len(tested.units):
        return ""
    recordings = pool.groups.recordings[np.isin(pool.rows, tested.source_rows)]
    if dataset.split.kind == "files" and len(np.unique(recordings)) == units:
        return counted(units, "take")
    if pool.groups.levels is not None and not np.ptp(recordings):
        return counted(units, "value")
    if dataset.split.by_subject and pool.groups.subject_name:
        return f"{counted(units, 'group')} by {pool.groups.subject_name}"
    return f"{counted(units, 'group')} of like {'windows' if dataset.window else 'rows'}"


def _one_sitting(dataset: Dataset) -> list[str]:
    """Where a class has a sitting to itself and no other, the two cannot be told apart.

    A fault detector then takes whatever differs in the next sitting for a fault.
    """
    groups, labels = dataset.pool.groups, dataset.encoder.labels
    if not labels or dataset.split.kind not in ("tail", "files"):
        return []
    changes = np.diff(groups.classes, prepend=-1) | np.diff(groups.sittings, prepend=-1)
    starts, held = np.flatnonzero(changes), dataset.folds == 0
    classes = groups.classes[starts]
    cut = np.logical_or.reduceat(held, starts) & np.logical_or.reduceat(~held, starts)
    lone = starts[cut & (np.bincount(classes)[classes] == 1)]
    if not len(lone):
        return []
    if dataset.encoder.detects:
        return [
            "Scored only within its one sitting. Another may raise far more false alarms: "
            "record one."
        ]
    first = Part(dataset.table, dataset.encoder, dataset.pool.rows[lone]).answers[:, 0]
    names = [labels[int(at)] for at in first]
    which = "Each class" if len(names) == len(labels) else listing(names, 4)
    return [
        f"{which}: scored only within its one sitting. Another may score far lower: record one."
    ]


def _with_classes(metrics: Metrics, tested: Tested, model: Model, train: Part) -> Metrics:
    encoder = model.encoder
    confusion = tested.answers.confusion(encoder)
    rows, recall = confusion.counts.sum(axis=1), confusion.recall
    lost, judged = recall < _LOST, rows > 0
    if metrics.test_rows:
        judged &= (rows >= _FEWEST_ROWS_TO_JUDGE) | (5 * rows >= rows.max())
        # Each turn of a rotation may give up another class, so the model itself is asked too.
        doubtful = np.flatnonzero(~(recall > 0.8))
        own = train.sample(_CHECKED_ROWS, np.isin(train.answers[:, 0], doubtful))
        answers = try_network(model.network, own).answers
        lost = (lost & (rows >= _FEWEST_ROWS_TO_JUDGE)) | (
            answers.confusion(encoder).recall < _LOST
        )
    labels = np.array(encoder.labels, object)
    # Guessing, however it is done, recognises each class at the cost of the others.
    known = recall[judged]
    by_chance = (
        metrics.test_rows > 0
        and len(known) > 1
        and wilson(known.mean(), len(known) ** 2 / np.sum(1 / rows[judged]))[0] <= 1 / len(known)
        and not (metrics.interval and metrics.interval[0] > (metrics.baseline or 1))
    )
    return structs.replace(
        metrics,
        recall=dict(zip(labels[judged], known.tolist(), strict=True)),
        untested=tuple(labels[~judged]) if metrics.test_rows else (),
        lost=tuple(labels[lost]),
        by_chance=bool(by_chance),
    )


def _with_other_split(metrics: Metrics, kind: str, tested: Tested, encoder: Encoder) -> Metrics:
    other = tested.answers.scores(encoder)
    ours, theirs = (it.r2 if it.accuracy is None else it.accuracy for it in (metrics.scores, other))
    if ours is None or theirs is None or abs(ours - theirs) < _CLEARLY_DIFFERENT:
        return metrics
    if kind == "clumps":
        interval = tested.interval(encoder)
        if not (interval and metrics.interval) or interval[1] >= ours:
            return metrics
        both = min(interval[0], metrics.interval[0]), metrics.interval[1]
        metrics = structs.replace(metrics, interval=both)
    elif other.accuracy is not None:
        low, high = wilson(theirs, other.rows)
        if low <= ours <= high:
            return metrics
    return structs.replace(metrics, other_split=OtherSplit(kind, other))
