"""Rows learned in a second of processor time, beside FANN, scikit-learn and PyTorch.

Each peer gets the same network, batch size and float32 rows. But for the mushrooms, the rows are
generated.
"""

import subprocess
import tempfile
import time
import warnings
from itertools import pairwise

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from perceptui.core.data.settings import DataSettings
from perceptui.core.formats.sources import load_data
from perceptui.core.net.defaults import initial_network
from perceptui.core.net.settings import Architecture, NetworkSettings
from perceptui.core.net.trainer import Trainer, warm_up
from tests.benchmarks.harness import MUSHROOMS, Row, build_fann
from tests.core.net.problems import problem, resolved

SECONDS, TRIES = 0.1, 5
ROW_BY_ROW = {
    (2, 8, 1): 2.5,
    (3, 6, 4): 2.5,
    (20, 40, 40, 1): 10,
    (7, 43, 5): 4,
    (100, 5, 1): 4,
    (500, 1): 4,
    (2, 200, 1): 4,
    (10,) * 8: 4,
    (784, 128, 10): 4,
    (10_000, 1): 4,
    (4,) * 27: 4,  # bound by each layer's wait for the one before
}
# Widths, rows, batch size, and the width of each label column.
ODD_SHAPES = [
    ((7, 13, 5), 2000, 1, ()),
    ((7, 13, 5), 2000, 7, ()),
    ((7, 13, 5), 20_000, 200, ()),
    ((7, 13, 5), 20_000, 20_000, ()),
    ((30, *[50] * 6, 3), 10_000, 32, ()),
    ((50, 128, 200), 10_000, 200, ()),
    ((2000, 128, 1), 500, 2, ()),
    ((2000, 128, 1), 5000, 5000, ()),
    ((2000, 1), 5000, 5000, ()),
    ((505, 32, 32, 1), 10_000, 32, (500,)),
    ((1024, 1024, 1024, 10), 2000, 2000, ()),
]


def best_rate(work):
    """`work(count)` repeats its task, and returns how many rows or operations that was."""
    count, rates = 1, []
    while len(rates) < TRIES:
        start = time.process_time()
        done = work(count)
        seconds = time.process_time() - start
        if seconds < SECONDS / 2:
            count *= 2
        else:
            rates.append(done / seconds)
    return max(rates)


def our_rate(widths, inputs, targets, network, **settings):
    start = initial_network(Architecture(widths, *network), NetworkSettings(), 0)
    trainer = Trainer(start, inputs, targets, resolved(iterations=10**12, **settings), 0)

    def work(steps):
        trainer.advance(steps)
        assert not trainer.diverged
        return steps * settings["batch_size"]

    return best_rate(work)


def our_adam_rate(widths, inputs, targets, batch_size):
    network = ("relu", output_for(widths))
    settings = {"loss": "cross-entropy", "learning_rate": 0.001, "weight_decay": 0.01}
    return our_rate(widths, inputs, targets, network, batch_size=batch_size, **settings)


def labels_of(targets):
    return targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0].round()


def sklearn_rate(widths, inputs, targets, batch_size):
    rows, labels = np.ascontiguousarray(inputs.matrix()), labels_of(targets)

    def work(count):
        epochs = 2 * count
        model = MLPClassifier(widths[1:-1], batch_size=batch_size, max_iter=epochs, random_state=0)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            return model.fit(rows, labels).t_

    return best_rate(work)


def torch_rate(widths, inputs, targets, batch_size):
    torch.set_num_threads(1)
    layers = [
        part for pair in pairwise(widths) for part in (torch.nn.Linear(*pair), torch.nn.ReLU())
    ]
    model = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    rows = torch.from_numpy(np.ascontiguousarray(inputs.matrix()))
    if widths[-1] > 1:
        loss, aims = torch.nn.CrossEntropyLoss(), torch.from_numpy(labels_of(targets))
    else:
        loss, aims = torch.nn.BCEWithLogitsLoss(), torch.from_numpy(targets)

    def work(steps):
        for batch in torch.randint(len(rows), (steps, batch_size)):
            optimizer.zero_grad()
            loss(model(rows[batch]), aims[batch]).backward()
            optimizer.step()
        return steps * batch_size

    return best_rate(work)


def multiply_rate():
    """Floating-point operations a second, in numpy's BLAS."""
    square = np.random.default_rng(0).random((1024, 1024), np.float32)
    return best_rate(lambda count: sum(2 * (square @ square).size * 1024 for _ in range(count)))


def named(widths):
    if len(set(widths)) == 1:
        return f"{len(widths) - 1} layers of {widths[0]}"
    return "-".join(map(str, widths))


def compared(work, ours, peer_name, peer, factor):
    rate = f"{ours:,.0f} rows/s ({ours / peer:.1f}×)"
    return Row(work, rate, f"{peer_name} {peer:,.0f}", f"{factor}×", ours >= factor * peer)


def output_for(widths):
    return "softmax" if widths[-1] > 1 else "sigmoid"


def generated(widths, rows, one_hot=()):
    return widths, *problem(widths, rows, output=output_for(widths), one_hot=one_hot)[1:]


def mushrooms(**settings):
    data = DataSettings((str(MUSHROOMS),), ("class",), holdback=5, **settings)
    train = load_data(data, 0).train
    return (train.inputs.width, 40, 40, 1), train.inputs, train.targets


def beside_fann(program):
    def row(work, widths, inputs, targets, factor, rule="textbook"):
        settings = {"optimizer": "sgd", "batch_size": 1, "rule": rule}
        ours = our_rate(widths, inputs, targets, ("sigmoid", "sigmoid"), **settings)
        peer = subprocess.check_output([program, *map(str, (SECONDS * TRIES, *widths))])
        return compared(work, ours, "FANN", float(peer), factor)

    for widths, factor in ROW_BY_ROW.items():
        yield row(f"One row per step, {named(widths)}", widths, *problem(widths, 1024)[1:], factor)
    classic = mushrooms(scaling="min-max", encoding="spread")
    yield row(f"Mushrooms, classic rule, {named(classic[0])}", *classic, 10, "classic")


def beside_both(work, example, batch_size, factor):
    ours = our_adam_rate(*example, batch_size)
    for name, rate in (("scikit-learn", sklearn_rate), ("PyTorch", torch_rate)):
        yield compared(work, ours, name, rate(*example, batch_size), factor)
    return ours


def run():
    if fallback := warm_up():
        raise RuntimeError(f"There are no kernels to time. {fallback}")
    with tempfile.TemporaryDirectory() as folder:
        yield from beside_fann(build_fann(folder))

    example = mushrooms()
    yield from beside_both(f"Mushrooms, {named(example[0])}, Adam, batch 32", example, 32, 20)

    work = "784-128-10, Adam, batch 128"
    ours = yield from beside_both(work, generated((784, 128, 10), 5000), 128, 1.5)
    # Each layer has a product going forward and one for its gradient; the last passes errors back.
    operations, peak = ours * 2 * (2 * 784 * 128 + 3 * 128 * 10), multiply_rate()
    share = f"{operations / 1e9:.0f} GFLOP/s ({operations / peak:.0%})"
    yield Row(work, share, f"BLAS {peak / 1e9:.0f}", "70%", operations >= 0.7 * peak)

    for widths, rows, batch_size, one_hot in ODD_SHAPES:
        batch = "the whole set" if batch_size == rows else f"batch {batch_size}"
        labels = f", a column of {one_hot[0]} labels" if one_hot else ""
        work = f"{named(widths)}{labels}, Adam, {batch}"
        case = (*generated(widths, rows, one_hot), batch_size)
        yield compared(work, our_adam_rate(*case), "scikit-learn", sklearn_rate(*case), 1)
