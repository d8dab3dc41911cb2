"""A finished run, for a person and as JSON."""

from typing import Any

from perceptui.core.model.model import Model
from perceptui.core.net.metrics import confusion
from perceptui.core.training.run import Run
from perceptui.core.wording import counted
from perceptui.tui.cli.common import show, show_table


def result_fields(run: Run, model: Model) -> dict[str, Any]:
    assert model.metrics
    metrics, scores = model.metrics, model.metrics.scores
    result = {
        "inputs": [column.name for column in model.encoder.inputs],
        "targets": [column.name for column in model.encoder.targets],
        "layers": model.network.widths,
        "train_rows": metrics.train_rows,
        "test_rows": metrics.test_rows,
        "split": metrics.split,
        "steps": run.trainer.step,
        "samples": metrics.samples,
        "train_seconds": metrics.train_seconds,
        "diverged": run.trainer.diverged,
        "mean_abs_error": scores.mean_abs_error,
    }
    if scores.accuracy is not None:
        result |= {"accuracy": scores.accuracy, "wrong": scores.wrong, "baseline": metrics.baseline}
    if not model.encoder.classifies:
        result["r2"] = scores.r2
    if recall := _recall(run):
        result["recall"] = recall
    if run.trainer.milestones:
        result["steps_to_error"] = run.trainer.milestones
    return result


def _recall(run: Run) -> dict[str, float]:
    """For each label among the tested rows."""
    part = run.tested
    if not part.encoder.labels:
        return {}
    matrix = confusion(part.encoder, run.trainer.network().forward(part.inputs), part.answers)
    pairs = zip(matrix.labels, matrix.recall.tolist(), strict=True)
    return {label: recall for label, recall in pairs if recall >= 0}


def show_summary(run: Run, model: Model) -> None:
    assert model.metrics
    metrics, scores, network = model.metrics, model.metrics.scores, model.network
    shape = "-".join(map(str, network.widths))
    kinds = f"{network.activation} to {network.output}" if network.widths[2:] else network.output
    tested = "held-back row" if metrics.test_rows else "training row"
    rows = [
        ["Network", f"{shape}, {kinds}"],
        [
            "Trained",
            f"on {counted(metrics.train_rows, 'row')}: {counted(run.trainer.step, 'update')} "
            f"in {metrics.train_seconds:.2g} s",
        ],
        ["Split", metrics.split_description],
    ]
    if scores.accuracy is not None:
        wrong = f"{scores.wrong:,} wrong of {counted(scores.rows, tested)}"
        rows.append(["Accuracy", f"{_percent(scores.accuracy)}, {wrong}"])
        rows.append(["Guessing", f"{metrics.baseline:.1%}, by always giving the commonest answer"])
        label, recall = min(_recall(run).items(), key=lambda pair: pair[1], default=("", 1))
        if recall < 1:
            rows.append(["Weakest", f"{label}: {recall:.1%} of its rows are recognised"])
    if scores.r2 is not None:
        on = counted(scores.rows, tested)
        rows.append(["R2", f"{scores.r2:.4f} on {on}; always guessing the mean gives about 0"])
    rows.append(["Mean error", f"{scores.mean_abs_error:.4g}"])
    show_table(rows)
    for error, step in run.trainer.milestones.items():
        show(f"The error fell below {error} after {counted(step, 'update')}.")


def _percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    return f"{min(share, 0.9999) if share < 1 else share:.2%}"
