"""The guided test: show the sensor each class in turn, and count what the board answers."""

from collections.abc import Sequence

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.data.settings import Motion
from perceptui.core.device.events import Event, Events

READINGS_PER_CLASS, WINDOWS_PER_CLASS = 20, 10
MISSED = "missed"  # the answer to a gesture that did not fire the trigger
PASS_MARK = 0.9
_SECONDS_FOR_A_GESTURE = 5  # before it counts as missed

SETTLING_READINGS = 3
_SETTLING_SECONDS = 0.15


def settling_readings(rate: float | None) -> int:
    """How many may have been taken before a class was in place, or while it moved."""
    return max(SETTLING_READINGS, round(_SETTLING_SECONDS * (rate or 0)))


class GuidedTest:
    """Asks for one class at a time. `measure` starts counting the answers given to `add`."""

    motion: Motion | None = None
    wanted = READINGS_PER_CLASS  # answers for a class

    def __init__(self, labels: Sequence[str], settling: int = SETTLING_READINGS) -> None:
        self.labels = tuple(labels)
        self.measuring = False
        self._position = 0
        self._settling, self._to_settle = 0, settling
        # For each class shown, how often each answer came. Unknown is -1: the last column.
        self._counts = [[0] * len(self.answers) for _ in labels]

    @property
    def asking(self) -> str | None:
        """The class to show now; None once the test is over."""
        return self.labels[self._position] if self._position < len(self.labels) else None

    @property
    def counted(self) -> int:
        """The answers so far, for the class now asked for."""
        return sum(self._counts[self._position]) if self.asking else self.wanted

    @property
    def progress(self) -> float:
        """How much of the class now asked for has been measured."""
        return self.counted / self.wanted

    def measure(self) -> None:
        self._settling = self._to_settle
        self.measuring = self.asking is not None

    def add(self, answer: int) -> None:
        """Count one answer: a label's index, or -1 for unknown."""
        if not self.measuring or answer >= len(self.labels):
            return
        if self._settling:
            self._settling -= 1
            return
        self._count(answer)

    def _count(self, column: int) -> None:
        self._counts[self._position][column] += 1
        if self.progress >= 1:
            self.next_class()

    def next_class(self) -> None:
        """Move on. A class with nothing measured counts as skipped."""
        self.measuring = False
        self._position = min(self._position + 1, len(self.labels))

    @property
    def answers(self) -> tuple[str, ...]:
        return (*self.labels, *[MISSED] * (self.motion == "gesture"), UNKNOWN_LABEL)

    @property
    def counts(self) -> list[list[int]]:
        """[class shown][answer]"""
        return [row.copy() for row in self._counts]

    def recalls(self) -> dict[str, float]:
        """The share of right answers for each class that was measured."""
        return {
            label: row[index] / sum(row)
            for index, (label, row) in enumerate(zip(self.labels, self._counts, strict=True))
            if any(row)
        }

    @property
    def passed(self) -> bool:
        return min(self.recalls().values(), default=0) >= PASS_MARK

    def verdict(self) -> str:
        recalls = self.recalls()
        if not recalls:
            return "Not tested: every class was skipped."
        right = sum(row[index] for index, row in enumerate(self._counts))
        total = sum(map(sum, self._counts))
        verdict = f"{'Passed' if self.passed else 'Failed'}: {right} of {total} right."
        if weak := [label for label, recall in recalls.items() if recall < PASS_MARK]:
            verdict += f" Under {PASS_MARK:.0%}: {', '.join(weak)}."
        if skipped := [label for label in self.labels if label not in recalls]:
            verdict += f" Skipped: {', '.join(skipped)}."
        return verdict

    def report(self, facts: dict[str, str]) -> str:
        """Plain text: the `facts` about what was tested, the verdict and the confusion matrix."""
        table = [
            ["shown \\ answered", *self.answers],
            *(
                [label, *map(str, row)]
                for label, row in zip(self.labels, self._counts, strict=True)
            ),
        ]
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        matrix = [
            "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
            for label, *cells in table
        ]
        about = [f"{name}: {value}" for name, value in facts.items()]
        return "\n".join(["Guided test", "", *about, "", self.verdict(), "", *matrix, ""])


class MotionTest(GuidedTest):
    """Counts the answers to gestures, or to windows, that begin once a class is being measured.

    A gesture that does not come is missed, which is right only for a `background` class.
    """

    def __init__(
        self, labels: Sequence[str], settling: int, motion: Motion, background: Sequence[str]
    ) -> None:
        self.motion, self.wanted = motion, WINDOWS_PER_CLASS
        super().__init__(labels, settling=0)
        self._samples_to_settle, self._background = settling, background
        self._from: tuple[Events, int] | None = None  # the first sample that may count

    def measure(self) -> None:
        self._from = None
        super().measure()

    def follow(self, events: Events, new: Sequence[Event]) -> None:
        if not self.measuring:
            return
        first = events.samples + self._samples_to_settle
        if self._from and self._from[0] is events:  # a new connection counts from 0 again
            first = self._from[1]
        for event in new:
            if event.first >= first:
                self.add(event.answer.index)
                first = event.last if self.motion == "gesture" else first
        is_late = events.samples - first > _SECONDS_FOR_A_GESTURE * events.rate
        if self.motion == "gesture" and self.measuring and is_late and not events.moving:
            self._count(self._position if self.asking in self._background else len(self.labels))
            first = events.samples
        self._from = (events, first) if self.measuring else None
