"""From trained weights to a model, with its score on the held-back rows."""

import numpy as np

from perceptui.core.data.dataset import Dataset, Part
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import fit_familiarity
from perceptui.core.model.metrics import Metrics
from perceptui.core.model.model import Model, sample_rows
from perceptui.core.net.metrics import Scores, baseline, confusion, evaluate
from perceptui.core.net.network import Network
from perceptui.core.net.trainer import Trainer


def finished_model(config: Config, dataset: Dataset, trainer: Trainer) -> Model:
    """The trainer's weights as they are now, with all that is needed to use them."""
    encoder, train, network = dataset.encoder, dataset.train, trainer.network()
    tested = dataset.test if dataset.test.rows else train
    outputs = network.forward(tested.inputs)
    recall = {}
    if encoder.labels:
        shares = confusion(encoder, outputs, tested.answers).recall.tolist()
        recall = {label: it for label, it in zip(encoder.labels, shares, strict=True) if it >= 0}
    metrics = Metrics(
        split=dataset.split.kind,
        split_description=dataset.split.description,
        train_rows=train.rows,
        test_rows=dataset.test.rows,
        samples=trainer.samples,
        train_seconds=trainer.seconds,
        scores=evaluate(encoder, outputs, tested.targets, tested.answers),
        baseline=baseline(encoder, train.answers, tested.answers).accuracy,
        steps=trainer.step,
        recall=recall,
    )
    return Model(
        encoder,
        network,
        fit_familiarity(encoder, train.raw, class_indices(train)),
        sample_rows(train.raw, config.seed),
        config,
        metrics,
        tuple(dataset.notes),
    )


def score(network: Network, part: Part) -> Scores:
    return evaluate(part.encoder, network.forward(part.inputs), part.targets, part.answers)


def class_indices(part: Part) -> np.ndarray | None:
    """Each row's label in the first target; None where that is a number."""
    return part.answers[:, 0].astype(np.intp) if part.encoder.labels else None
