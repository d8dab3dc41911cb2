"""What in the data may spoil the result: each in one sentence, with what to do."""

from collections.abc import Iterator

import numpy as np

from perceptui.core.data.cells import TextCells
from perceptui.core.data.column_notes import blurred_columns, deciding_columns
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import LabelColumn, NumberColumn
from perceptui.core.data.groups import row_hashes
from perceptui.core.data.limits import FULL_SCALES
from perceptui.core.data.reasons import Reason
from perceptui.core.wording import counted, listing

_FEWEST_ROWS = 20
_NEIGHBOUR_ROWS, _NEIGHBOUR_CELLS = 1500, 3_000_000


def findings(dataset: Dataset) -> list[str]:
    found = [*_spellings(dataset)]
    if dataset.window:  # the rest are about rows that are judged one at a time
        return [*found, *_stuck(dataset), *_saturated(dataset)]
    if dataset.train.rows >= _FEWEST_ROWS:
        found += [
            *_duplicates(dataset),
            *_stuck(dataset),
            *_saturated(dataset),
            *_glitches(dataset),
        ]
        if isinstance(target := dataset.encoder.targets[0], LabelColumn):
            found += [*_imbalance(dataset, target), *_overlap(dataset, target)]
    return found


def _duplicates(dataset: Dataset) -> Iterator[str]:
    parts = (dataset.train, dataset.test)
    raw = np.concatenate([part.raw.T for part in parts], axis=1)
    answers = np.concatenate([part.answers.T for part in parts], axis=1)
    hashes = row_hashes(list(raw))
    inputs = _count_different(hashes)
    rows = _count_different(row_hashes([hashes, *answers]))
    if blurred_columns(dataset.table, dataset.columns):
        return  # rows are alike only as float32 values, and a note says so
    if repeats := len(hashes) - rows:
        cure = "remove them if they are copies and not repeated measurements"
        if dataset.split.kind in ("files", "tail"):
            cure = "vary the conditions as you record, so that each row adds something"
        yield (
            f"{repeats:,} of {len(hashes):,} rows ({repeats / len(hashes):.1%}) are "
            f"duplicates of another: {cure}."
        )
    if rows > inputs and dataset.encoder.classifies:
        yield (
            f"In {counted(rows - inputs, 'case')} the same inputs have different labels, which no "
            "network can get right: check the labels, or measure something that tells them apart."
        )


def _count_different(hashes: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))


def _imbalance(dataset: Dataset, target: LabelColumn) -> Iterator[str]:
    counts = np.bincount(dataset.train.answers[:, 0].astype(int), minlength=len(target.labels))
    rare = np.flatnonzero(5 * counts < counts.max())
    if len(rare):
        names = listing([f"{target.labels[place]} ({counts[place]:,})" for place in rare], 4)
        yield (
            f"The classes are imbalanced, with few training rows of {names} against "
            f"{counts.max():,} of {target.labels[counts.argmax()]}: record more of the rare ones, "
            "and judge by each class's recall as well as by accuracy."
        )


def _stuck(dataset: Dataset) -> Iterator[str]:
    table = dataset.table
    constant = [
        c.name for c in dataset.columns if c.reason is Reason.CONSTANT and c.kind == "number"
    ]
    if constant:
        yield (
            f"{listing(constant, 4)} {'are' if constant[1:] else 'is'} stuck at one value and not "
            "used: if a sensor gives this, check its wiring."
        )
    channels = [
        column.name for column in dataset.sample_encoder.inputs if isinstance(column, NumberColumn)
    ]
    if dataset.split.kind not in ("files", "tail") or len(channels) > 64:
        return
    for name in channels:
        cells = table.columns[name]
        changes = (np.diff(cells.numbers) != 0) | (np.diff(table.recordings) != 0)
        edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [table.rows]])
        lengths = np.diff(edges)
        longest = lengths.argmax()
        # Far longer than this channel otherwise stays still, and a good part of its recording.
        recording = int(np.sum(table.recordings == table.recordings[edges[longest]]))
        least = max(30, 25 * float(np.quantile(lengths, 0.9)), min(recording / 10, 1000))
        if cells.variety > 10 and lengths[longest] >= least:
            rows = np.arange(edges[longest], edges[longest + 1])
            yield (
                f"{name} is stuck at {cells.numbers[rows[0]]:g} for {len(rows):,} readings "
                f"({table.where(rows)}): check the sensor, and record that part again."
            )


def _saturated(dataset: Dataset) -> Iterator[str]:
    saturated = {}
    for column in dataset.sample_encoder.inputs:
        cells = dataset.table.columns[column.name]
        if not isinstance(column, NumberColumn) or cells.variety < 10:
            continue
        top, below = cells.distinct[-1], cells.distinct[-2]
        count, fewer = (int(np.sum(cells.numbers == value)) for value in (top, below))
        share = count / len(cells)
        # A free channel's readings thin out towards the top; these pile up.
        piled = count >= max(5, 5 * fewer)
        if (
            piled
            and top not in column.missing_codes
            and share >= (0.02 if top in FULL_SCALES else 0.1)
        ):
            saturated[column.name] = f"{column.name} at {top:g} in {share:.0%} of rows"
    if saturated:
        yield (
            f"Saturated: {listing(list(saturated.values()), 3)}; lower the sensor's gain or move "
            "it further away, and record again."
        )


def _glitches(dataset: Dataset) -> Iterator[str]:
    train, blurred = dataset.train, blurred_columns(dataset.table, dataset.columns)
    odd = {
        column.name: rows
        for column, raw in zip(dataset.encoder.inputs, train.raw.T, strict=True)
        if isinstance(column, NumberColumn)
        and column.name not in blurred
        and (rows := ((raw < column.low) | (raw > column.high)) & ~column.is_missing(raw)).any()
    }
    for name, rows in list(odd.items())[:3]:
        places = train.source_rows[rows]
        yield (
            f"{name} has {counted(len(places), 'value')} far outside its others, such as "
            f"{dataset.table.columns[name].numbers[places[0]]:g} ({dataset.table.where(places)}), "
            "which the network sees clamped: correct or delete any that are glitches."
        )


def _overlap(dataset: Dataset, target: LabelColumn) -> Iterator[str]:
    """Classes whose rows often have their nearest neighbour in the other."""
    train = dataset.train
    count = min(train.rows, _NEIGHBOUR_ROWS, _NEIGHBOUR_CELLS // dataset.encoder.input_width)
    if count < _FEWEST_ROWS or deciding_columns(dataset.table, dataset.columns):
        return
    rows = np.random.default_rng(0).choice(train.rows, count, replace=False)
    points = dataset.encoder.encode(train.raw[rows]).matrix().astype(np.float64)
    classes = train.answers[rows, 0].astype(int)
    distances = (points**2).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    size = len(target.labels)
    pairs = np.bincount(classes * size + classes[distances.argmin(axis=1)], minlength=size**2)
    pairs = pairs.reshape(size, size)
    mixed = np.triu(pairs + pairs.T, 1)
    totals = pairs.sum(axis=1)
    shares = np.where(mixed >= 6, mixed / (2 * np.minimum.outer(totals, totals)).clip(1), 0)
    first, second = np.unravel_index(shares.argmax(), shares.shape)
    if shares[first, second] >= 0.1:
        yield (
            f"{target.labels[first]} and {target.labels[second]} overlap (about "
            f"{min(shares[first, second], 1):.0%} of the smaller one's rows lie closest to the "
            "other): expect mix-ups, or measure something that tells them apart."
        )


def _spellings(dataset: Dataset) -> Iterator[str]:
    for column in dataset.sample_encoder.inputs + dataset.encoder.targets:
        cells = dataset.table.columns[column.name]
        if not isinstance(column, LabelColumn) or not isinstance(cells, TextCells):
            continue
        labels = set(cells.labels.texts)
        if pairs := sorted(one for one in labels if one.islower() and one.upper() in labels):
            yield (
                f"In {column.name}, {listing([f'{one}/{one.upper()}' for one in pairs], 4)} are "
                "kept as different labels: if case means nothing here, spell them one way."
            )
