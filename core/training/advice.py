"""The likely causes of a poor score, read from the rows that were answered badly."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from perceptui.core.data.column_notes import blurred_columns
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.groups import row_hashes
from perceptui.core.data.reasons import Reason
from perceptui.core.data.roles import leave_out
from perceptui.core.data.screening import reason_to_ignore
from perceptui.core.data.settings import column_option
from perceptui.core.model.metrics import Metrics
from perceptui.core.net.metrics import Scores
from perceptui.core.training.scoring import Tested
from perceptui.core.wording import listing

GOOD = 0.8  # an accuracy, a recall or an R²
_MANY_UNKNOWN = 0.1
_FEWEST_ROWS = 5
_BINS, _MOST_ROWS, _MOST_COLUMNS = 8, 5000, 50
# These give the answer away without measuring anything, so they are never the cure.
_NO_INPUTS = (
    Reason.SUBJECT,
    Reason.RECORDING,
    Reason.FILE_NAMES,
    Reason.EARLIER_SPLIT,
    Reason.BLANKS_LEAK,
)
_IN_STEP = (Reason.TIME, Reason.ROW_NUMBER, Reason.DRIFTS)


def advise(dataset: Dataset, tested: Tested, metrics: Metrics, trained: Scores) -> tuple[str, ...]:
    """`trained` is the network's score on its own training rows."""
    causes = [*_same_readings(dataset, metrics), *_unlearned_giveaway(dataset, metrics)]
    # A network can learn a few rows by heart, so a poor test counts too.
    quality = min(trained.quality, metrics.scores.top_label_accuracy or 1)
    if quality < GOOD or metrics.problem:
        causes += _left_out_column(dataset, quality)
    causes += [*_wrong_takes(dataset, tested), *_refusals(metrics)]
    causes += _rare_classes(dataset, metrics)
    if metrics.problem and not causes and not blurred_columns(dataset.table, dataset.columns):
        causes.append(_general(dataset, metrics, trained))
    return tuple(causes)


def borne_out(dataset: Dataset, metrics: Metrics) -> tuple[str, ...]:
    """The cautions, less those on a score that is too good, where it turned out like guessing."""
    moot = [*dataset.giveaways.values()] if _is_like_guessing(metrics) else []
    return tuple(caution for caution in metrics.cautions if caution not in moot)


def _is_like_guessing(metrics: Metrics) -> bool:
    """Not where it has only lost a class, since it may owe the others to a leak."""
    return structs.replace(metrics, lost=()).problem is not None


def _unlearned_giveaway(dataset: Dataset, metrics: Metrics) -> Iterator[str]:
    if dataset.giveaways and _is_like_guessing(metrics):
        name, target = next(iter(dataset.giveaways)), dataset.encoder.targets[0].name
        yield (
            f"The column {name} follows {target} in these rows, but the network did not learn "
            "that. If the board will measure it, add rows or train for longer; if not, "
            f"{leave_out(name)}."
        )


def _same_readings(dataset: Dataset, metrics: Metrics) -> Iterator[str]:
    """Two classes, of which one mostly has rows that the other has too."""
    labels, train = dataset.encoder.labels, dataset.train
    weak = [label for label, recall in metrics.recall.items() if recall < GOOD]
    if not (weak := list(dict.fromkeys([*metrics.lost, *weak]))[:_MOST_COLUMNS]):
        return
    columns = list(train.raw.T)
    if np.diff(np.sort(row_hashes(columns[:: len(columns) // _MOST_COLUMNS + 1]))).all():
        return  # a few columns tell every row from every other
    hashes, classes = row_hashes(columns), train.answers[:, 0].astype(np.intp)
    for label in weak:
        own = classes == labels.index(label)
        if len(others := classes[~own & np.isin(hashes, hashes[own])]):
            twin = np.bincount(others).argmax()
            if np.isin(hashes[own], hashes[classes == twin]).mean() > 0.9:
                yield (
                    f"{listing(sorted([label, labels[twin]]))} have the same readings, so nothing "
                    "can tell them apart: merge them, or measure something that differs."
                )
                return


def _left_out_column(dataset: Dataset, quality: float) -> Iterator[str]:
    """The unused column that alone would do clearly better than the network does."""
    train, table = dataset.train, dataset.table
    every = train.rows // _MOST_ROWS + 1
    rows, answers = train.source_rows[::every], train.answers[::every, 0]
    unused = [c for c in dataset.columns if c.role == "ignore" and c.reason not in _NO_INPUTS]
    found, count = [], min(max(len(rows) // 20, _BINS), 8 * _BINS, len(rows) // _FEWEST_ROWS)
    for column in unused[:_MOST_COLUMNS]:
        if column.name == dataset.pool.groups.subject_name or (
            column.reason is Reason.TIME and reason_to_ignore(table, column.name)
        ):
            continue  # an id, or a clock by its name or its form
        cells = table.columns[column.name]
        if column.kind == "number":
            values = cells.numbers[rows]
            bins = np.searchsorted(np.sort(values), values) * count // len(rows)
        else:
            bins = np.unique(cells.labels.codes[rows], return_inverse=True)[1]
        if _FEWEST_ROWS * len(np.unique(bins)) <= len(rows):
            found.append((_explained(bins, answers, bool(dataset.encoder.labels)), column))
    explained, column = max(found, key=lambda pair: pair[0], default=(0.0, dataset.columns[0]))
    if explained > max(quality, 0) + (1 - max(quality, 0)) / 2:
        real = "the board will have it"
        if column.reason in _IN_STEP:
            real = "it really sets the answer, and did not just change as time passed"
        yield (
            f"The column {column.name} was left out ({column.reason}), yet it tells much of the "
            f"answer. If {real}, use it: "
            f"{column_option(column.name, 'role', 'input')}, or d in the Data tab."
        )


def _explained(bins: np.ndarray, answers: np.ndarray, classes: bool) -> float:
    """The accuracy or R² of giving each bin its commonest or its mean answer."""
    if classes:
        counts = np.zeros((bins.max() + 1, int(answers.max()) + 1))
        np.add.at(counts, (bins, answers.astype(np.intp)), 1)
        return float(counts.max(axis=1).sum() / len(bins))
    means = np.bincount(bins, answers) / np.bincount(bins).clip(1)
    return float(1 - np.square(answers - means[bins]).mean() / (answers.var() or 1))


def _wrong_takes(dataset: Dataset, tested: Tested) -> Iterator[str]:
    """The recordings whose rows mostly got one other label, the surest first."""
    table, labels, answers = dataset.table, dataset.encoder.labels, tested.answers
    if not labels or dataset.split.kind not in ("files", "given"):
        return
    recordings = np.full(table.rows, -1 - table.recordings)
    recordings[dataset.pool.rows] = dataset.pool.groups.recordings
    takes = np.unique(recordings[tested.source_rows], return_inverse=True)[1]
    sizes, wrong = np.bincount(takes), answers.given[:, 0] != answers.actual[:, 0]
    shares = np.bincount(takes, wrong) / sizes
    bad = [take for take in np.argsort(-shares, kind="stable") if shares[take] > 0.5]
    if not bad or 2 * len(bad) > len(sizes):  # then no take stands out
        return
    named = []
    for take in bad[:3]:
        rows = tested.source_rows[takes == take]
        recording = table.recordings[rows[0]]
        samples = len(rows) * (dataset.window.length if dataset.window else 1)
        whole = np.count_nonzero(table.recordings == recording) <= _FEWEST_ROWS * samples + 4
        whole &= len(np.unique(recordings[table.recordings == recording])) == 1
        taken_for = np.bincount(answers.given[wrong & (takes == take), 0].astype(np.intp)).argmax()
        name = table.origins[recording].name if whole else table.where(rows)
        named.append(f"{name} is taken for {labels[taken_for]}")
    more = f" (and {len(bad) - 3:,} more mostly wrong)" if bad[3:] else ""
    yield (
        f"{'; '.join(named)}{more}. Check the label of such a take (perceptui takes, or v in "
        "the Data tab); if it is right, record more takes of that class, in varied conditions."
    )


def _refusals(metrics: Metrics) -> Iterator[str]:
    scores = metrics.scores
    if scores.accuracy is None and metrics.problem:  # refusals take nothing from R²
        return
    if metrics.test_rows and (share := (scores.unknown or 0) / scores.rows) > _MANY_UNKNOWN:
        yield (
            f"{share:.0%} of the held-back rows are unlike the training rows, so the answer was "
            "unknown. New readings may differ as much: record more, in all the conditions to come."
        )


def _rare_classes(dataset: Dataset, metrics: Metrics) -> Iterator[str]:
    if not metrics.lost:
        return
    labels = dataset.encoder.labels
    counts = np.bincount(dataset.train.answers[:, 0].astype(np.intp), minlength=len(labels))
    rare = [
        f"{label} ({count:,})"
        for label, count in zip(labels, counts, strict=True)
        if label in metrics.lost and 5 * count < counts.max()
    ]
    if rare:
        yield f"There are few training rows of {listing(rare, 4)}: add more of them."


def _general(dataset: Dataset, metrics: Metrics, trained: Scores) -> str:
    if not metrics.test_rows or trained.quality < GOOD:
        return (
            "Even the training rows are not learned. Check that the inputs can tell the answer; "
            "if so, try more neurons, another learning rate or another seed."
        )
    if dataset.has_objects:
        return (
            "It recognises the objects that it was taught, which is enough if the board will meet "
            "only these. For new ones, measure more objects, or something that follows the answer."
        )
    if dataset.split.kind in ("tail", "files"):
        return (
            "It fits the training rows but not the held-back ones, so it has most likely learned "
            "drift. Record more sittings, or measure something that follows the answer."
        )
    return (
        "It fits the training rows but not the held-back ones: the inputs may say nothing of the "
        "answer, or there are too few rows. Add rows, or measure something else."
    )
