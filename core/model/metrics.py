"""How a model was trained and how it scored, as figures and in words."""

from typing import Any

import msgspec

from perceptui.core.net.metrics import Scores
from perceptui.core.wording import counted, percent


class Metrics(msgspec.Struct, frozen=True):
    """How a model was trained and tested."""

    split: str
    split_description: str
    train_rows: int
    test_rows: int
    samples: int
    train_seconds: float
    scores: Scores  # on the held-back rows; on the training rows where there are none
    baseline: float | None  # the accuracy of always guessing the commonest answer
    steps: int | None = None  # updates; format 1 did not store them
    recall: dict[str, float] = {}  # for each label among the tested rows

    def figures(self, classifies: bool) -> dict[str, Any]:
        names = ("train_rows", "test_rows", "split", "steps", "samples", "train_seconds")
        scores = self.scores
        figures = {name: getattr(self, name) for name in names}
        figures["mean_abs_error"] = scores.mean_abs_error
        if scores.accuracy is not None:
            figures |= {"accuracy": scores.accuracy, "wrong": scores.wrong}
            figures["baseline"] = self.baseline
        if not classifies:
            figures["r2"] = scores.r2
        return figures | ({"recall": self.recall} if self.recall else {})

    def lines(self) -> list[tuple[str, str]]:
        """Each is a heading and its text."""
        scores = self.scores
        tested = counted(scores.rows, "held-back row" if self.test_rows else "training row")
        updates = "" if self.steps is None else f": {counted(self.steps, 'update')}"
        trained = f"on {counted(self.train_rows, 'row')}{updates} in {self.train_seconds:.2g} s"
        lines = [("Trained", trained), ("Split", self.split_description)]
        if scores.accuracy is not None:
            lines += [
                ("Accuracy", f"{percent(scores.accuracy)}, {scores.wrong:,} wrong of {tested}"),
                ("Guessing", f"{self.baseline:.1%}, by always giving the commonest answer"),
            ]
            label, recall = min(self.recall.items(), key=lambda pair: pair[1], default=("", 1))
            if recall < 1:
                lines.append(("Weakest", f"{label}: {recall:.1%} of its rows are recognised"))
        if scores.r2 is not None:
            guess = "always guessing the mean gives about 0"
            lines.append(("R2", f"{scores.r2:.4f} on {tested}; {guess}"))
        return [*lines, ("Mean error", f"{scores.mean_abs_error:.4g}")]
