"""How a model was trained and how it scored, as figures and in words."""

from typing import Any

import msgspec

from perceptui.core.data.settings import Motion
from perceptui.core.model.choice import Choice
from perceptui.core.net.metrics import Scores
from perceptui.core.wording import counted, listing, percent

Interval = tuple[float, float]

IMPORTED = "imported"  # the split of a network that was trained elsewhere
LITTLE_GAIN = 0.2  # of the way from guessing to a perfect score
CAUTIONS = ("Caution", "Untested", "Order")  # the remarks that cast doubt on a score
_MANY_ALARMS = 0.2
_OTHER_ORDERS = {
    "rows": (
        "On rows drawn at random it gets {}. That holds only if the rows' order means nothing "
        "(--split rows); the score shown holds if they are a log."
    ),
    "tail": (
        "On the last rows it gets {}. That holds if the rows are a log (--split tail); the score "
        "shown holds if their order means nothing."
    ),
}


class OtherSplit(msgspec.Struct, frozen=True):
    """The score if the rows mean something other than what we took them for."""

    split: str  # "rows", "tail" or "clumps"
    scores: Scores


class Faults(msgspec.Struct, frozen=True):
    """A fault detector's test rows of another class than its own."""

    rows: int
    caught: int


class Metrics(msgspec.Struct, frozen=True):
    """How a model was trained and tested. Format 1 stored only the fields that have no default."""

    split: str
    split_description: str
    train_rows: int  # of the network that was scored
    test_rows: int  # in all the turns
    samples: int
    train_seconds: float
    scores: Scores  # on the held-back rows; on the training rows where there are none
    baseline: float | None  # the accuracy of always guessing the commonest answer
    steps: int | None = None  # updates
    recall: dict[str, float] = {}  # the share answered rightly, for each label that was tested
    interval: Interval | None = None  # 95%, of the accuracy or else of R²
    counted_in: str = ""  # its units, such as "23 recordings", where they are not rows
    turns: int = 1  # of holding back rows
    final_rows: int | None = None  # that the model learned from after it was scored
    other_split: OtherSplit | None = None  # only where its score is clearly different
    untested: tuple[str, ...] = ()  # classes with no held-back row, or rare ones with one or two
    lost: tuple[str, ...] = ()  # classes that are hardly ever answered rightly
    by_chance: bool = False  # too few rows were tested to tell the score from guessing
    diverged: bool = False
    advice: tuple[str, ...] = ()  # the likely causes of a poor score, the likeliest first
    cautions: tuple[str, ...] = ()  # reasons to doubt a good one
    faults: Faults | None = None  # only a fault detector has it; its `scores` are of normal rows
    motion: Motion | None = None  # with it, the rows above are windows, and a gesture has one
    missed: int = 0  # gestures that did not fire the trigger, which are among the unknown
    choice: Choice | None = None  # of the settings that were left open
    taught: float | None = None  # the accuracy on `final_rows`, where the score is for new objects

    @property
    def rows_kind(self) -> str:
        """What the scored rows are to the network. Of an imported one's, we cannot know."""
        return "given" if self.split == IMPORTED else "held-back" if self.test_rows else "training"

    @property
    def _trained_noun(self) -> str:
        return "window" if self.motion else "row"

    @property
    def _tested_noun(self) -> str:
        return "take" if self.motion == "gesture" and self.test_rows else self._trained_noun

    @property
    def _tested(self) -> str:
        if self.turns > 1:
            return f"{counted(self.scores.rows, self._tested_noun)} held back in turns"
        return counted(self.scores.rows, f"{self.rows_kind} {self._tested_noun}")

    @property
    def headline(self) -> str:
        """As in "97.0% right on 100 held-back rows"."""
        if (alarms := self.false_alarms) is not None:
            return f"{alarms:.1%} false alarms on {self._tested}"
        return f"{score_words(self.scores)} on {self._tested}"

    @property
    def false_alarms(self) -> float | None:
        """The share of normal rows that a fault detector refused."""
        scores = self.scores
        return (scores.unknown or 0) / scores.rows if self.faults and scores.rows else None

    @property
    def problem(self) -> str | None:
        """Why the model is no success, if it is none. Wherever it is offered, this goes with it."""
        if self.diverged:
            return "Training diverged, so these weights may be useless."
        if self.faults:
            return self._detector_problem(self.faults)
        if self._like_guessing():
            gets = f"it gets {score_words(self.scores)}"
            gets += "" if self.taught is None else " on new objects"
            if self.scores.accuracy is None:
                return f"This model is little or no better than guessing the mean: {gets}."
            return (
                f"This model is little or no better than guessing: {gets}, and always giving the "
                f"commonest answer gets {self.baseline:.1%}."
            )
        if self.lost:
            classes = "classes" if self.lost[1:] else "class"
            return f"This model hardly ever got the {classes} {listing(self.lost, 6)} right."
        return None

    @property
    def warning(self) -> str | None:
        """The problem, with its likeliest cause."""
        return self.problem and " ".join([self.problem, *self.advice[:1]])

    @property
    def caution(self) -> str | None:
        """Why the score may mislead, if it may. Wherever it is shown, it is marked so."""
        return " ".join(text for heading, text in self.remarks() if heading in CAUTIONS) or None

    @property
    def doubt(self) -> str | None:
        """Why a score that looks good may not hold."""
        if (other := self.other_split) and other.split == "clumps":
            return (
                f"On new objects it gets only {score_words(other.scores)}. The rows look like "
                "repeated measurements of a few objects, and the higher score holds only for those."
            )
        if self.interval is None or self.faults or self.problem:
            return None
        guessing = 0 if self.scores.accuracy is None else self.baseline
        if guessing is None or self.interval[0] > (0.5 if guessing == 1 else guessing):
            return None
        cure = "Add more rows"
        if self.counted_in:
            cure = f"It rests on {self.counted_in}: record more, of other objects or at other times"
        return f"This score could be luck. {cure}."

    @property
    def _all_cautions(self) -> tuple[str, ...]:
        return (*filter(None, [self.doubt]), *self.cautions)

    @property
    def notes(self) -> tuple[str, ...]:
        """Those of a model's notes that belong beside its score."""
        return (*self._all_cautions, *filter(None, [self.warning]))

    def _detector_problem(self, faults: Faults) -> str | None:
        alarms = self.false_alarms or 0
        if alarms > _MANY_ALARMS:
            return f"This detector raises a false alarm on {alarms:.0%} of normal rows."
        if faults.caught < (alarms + LITTLE_GAIN) * faults.rows:
            return f"This detector catches only {faults.caught:,} of {faults.rows:,} faulty rows."
        return None

    def _like_guessing(self) -> bool:
        accuracy, guessing = self.scores.accuracy, self.baseline
        if accuracy is None or guessing is None:
            return self.scores.r2 is not None and self.scores.r2 < LITTLE_GAIN
        if guessing == 1:  # one class was tested, and guessing it means nothing
            return accuracy < 0.5
        # Finding a rare class is worth some accuracy, so each class's recall counts as well.
        classes = max(len(self.recall), 2)
        recall = sum(self.recall.values()) / classes
        gains = accuracy >= guessing + LITTLE_GAIN * (1 - guessing) and not self.by_chance
        return not gains and (
            self.by_chance or recall < 1 / classes + LITTLE_GAIN * 2 * (1 - 1 / classes)
        )

    def figures(self, classifies: bool) -> dict[str, Any]:
        names = ("train_rows", "test_rows", "split", "steps", "samples", "train_seconds")
        scores = self.scores
        figures = {name: getattr(self, name) for name in names}
        figures |= _score_figures(scores, classifies) | {"interval": self.interval}
        if scores.accuracy is not None:
            figures |= {"baseline": self.baseline, "untested": self.untested, "lost": self.lost}
        if faults := self.faults:
            figures["false_alarms"] = self.false_alarms
            figures |= {"faults": faults.rows, "faults_caught": faults.caught}
        if self.motion == "gesture":
            figures["missed"] = self.missed
        if self.recall:
            figures["recall"] = self.recall
        if other := self.other_split:
            figures["other_split"] = {"split": other.split} | _score_figures(
                other.scores, classifies
            )
        return figures | {
            "search": self.choice and self.choice.figures(),
            "turns": self.turns,
            "final_rows": self.final_rows,
            "problem": self.problem,
            "advice": self.advice + self._all_cautions,
        }

    def lines(self) -> list[tuple[str, str]]:
        """Each is a heading and its text."""
        scores, noun, tested = self.scores, self._tested_noun, self._tested
        if self.faults:
            return self._detector_lines(self.faults, tested) + self.remarks()
        updates = "" if self.steps is None else f": {counted(self.steps, 'step')}"
        learned = counted(self.train_rows, self._trained_noun)
        trained = f"on {learned}{updates} in {self.train_seconds:.2g} s"
        lines = [("Trained", trained), ("Split", self.split_description)]
        if self.choice:
            lines.insert(0, ("Chosen", self.choice.line(scores.r2 is None)))
        if self.split == IMPORTED:
            lines = [("Scored", f"on {self.split_description}")]
        if scores.accuracy is not None:
            lines.append(("Accuracy", f"{percent(scores.accuracy)}: {tally(scores)} of {tested}"))
        if scores.r2 is not None:
            guess = "always guessing the mean gives about 0"
            lines.append(("R2", f"{scores.r2:.4f} on {tested}; {guess}"))
        if span := self.interval_words:
            units = f", counted in {self.counted_in}" if self.counted_in else ""
            lines.append(("Interval", f"{span}, with 95% confidence{units}"))
        if self.missed:
            lines.append(("Missed", f"{self.missed:,} of the unknown did not fire the trigger"))
        if scores.unknown and scores.top_label_accuracy is not None:
            lines.append(
                ("Top label", f"{percent(scores.top_label_accuracy)}, if none were unknown")
            )
        elif scores.unknown:
            lines.append(("Unknown", f"{scores.unknown:,} of those rows; R2 counts them too"))
        if scores.accuracy is not None and self.baseline is not None:
            lines.append(
                ("Guessing", f"{self.baseline:.1%}, by always giving the commonest answer")
            )
            label, recall = min(self.recall.items(), key=lambda pair: pair[1], default=("", 1))
            if recall < 1:
                lines.append(("Weakest", f"{label}: {recall:.1%} of its {noun}s are recognised"))
        if scores.mean_abs_error is not None:  # JSON stores an infinite one as null
            lines.append(("Mean error", f"{scores.mean_abs_error:.4g}"))
        return lines + self.remarks()

    def _detector_lines(self, faults: Faults, tested: str) -> list[tuple[str, str]]:
        lines = [
            ("Fitted", f"on {counted(self.train_rows, self._trained_noun)}"),
            ("Split", self.split_description),
        ]
        if (alarms := self.false_alarms) is None:
            lines.append(("False alarms", "not measured, since no held-back row is normal"))
        else:
            lines.append(("False alarms", f"{alarms:.1%}: {self.scores.unknown:,} of {tested}"))
        if span := self.interval_words:
            units = f", counted in {self.counted_in}" if self.counted_in else ""
            lines.append(("Interval", f"{span}, with 95% confidence{units}"))
        caught = "none scored, so it may miss them; give --test a file with some, of another class"
        if faults.rows:
            share = percent(faults.caught / faults.rows)
            caught = (
                f"{share} caught: {faults.caught:,} of {counted(faults.rows, self._tested_noun)}"
            )
        return [*lines, ("Faults", caught)]

    def remarks(self) -> list[tuple[str, str]]:
        """What has to be said beside the score, as headings and sentences: the gravest first."""
        remarks = [("Problem", self.problem)] if self.problem else []
        remarks += [("Advice", advice) for advice in self.advice]
        remarks += [("Caution", caution) for caution in self._all_cautions]
        if self.untested:
            few = listing(self.untested, 6)
            remarks.append(("Untested", f"Too few rows of {few} were held back to judge by."))
        if (other := self.other_split) and other.split in _OTHER_ORDERS:
            remarks.append(("Order", _OTHER_ORDERS[other.split].format(score_words(other.scores))))
        if self.final_rows:
            # Windows are cut and varied anew, so their count says nothing beside the first one.
            rows = f"all {self.final_rows:,} rows"
            if self.motion:
                rows = f"the held-back {self._tested_noun}s too"
            final = f"It then learned from {rows}; its score was measured before that."
            if self.taught is not None:
                final = (
                    f"It then learned from {rows}, and gets {percent(self.taught)} of those right; "
                    "its score is for new objects, and was measured before that."
                )
            remarks.append(("Model", final))
        return remarks

    @property
    def interval_words(self) -> str | None:
        if self.interval is None:
            return None
        low, high = self.interval
        if self.faults:  # of the false alarms
            return f"{1 - high:.1%} to {1 - low:.1%}"
        if self.scores.accuracy is not None:
            return f"{min(low, 0.999):.1%} to {min(high, 0.999) if high < 1 else high:.1%}"
        return (
            f"{'below -9' if low < -9 else f'{low:.3f}'} to {high:.3f}" if high > -9 else "below -9"
        )


def tally(scores: Scores) -> str:
    """As in "97 right, 1 unknown and 2 wrong". A model of format 1 counted no unknown."""
    right = scores.rows - (scores.unknown or 0) - (scores.wrong or 0)
    unknown = "" if scores.unknown is None else f", {scores.unknown:,} unknown"
    return f"{right:,} right{unknown} and {scores.wrong:,} wrong"


def score_words(scores: Scores) -> str:
    if scores.accuracy is None:
        return f"R2 {scores.r2 or 0:.3f}"
    return f"{min(scores.accuracy, 0.999) if scores.accuracy < 1 else 1:.1%} right"


def _score_figures(scores: Scores, classifies: bool) -> dict[str, Any]:
    names = ["mean_abs_error", "unknown", *(() if classifies else ("r2",))]
    if scores.accuracy is not None:
        names += ["accuracy", "wrong", "top_label_accuracy"]
    return {name: getattr(scores, name) for name in names}
