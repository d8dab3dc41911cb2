"""Recording takes of each class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from perceptui.core.boards import UNKNOWN_LABEL
from perceptui.core.data.names import match_names, position_in
from perceptui.core.data.notation import parse_numbers
from perceptui.core.device.capture import (
    LABEL_COLUMN,
    Collection,
    Take,
    checked_label,
    checked_rows,
)
from perceptui.core.device.emulated.pretend.generated import GESTURES
from perceptui.core.device.emulated.rig import PRETEND
from perceptui.core.device.hands_free import HandsFree
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import COLUMNS, setting
from perceptui.core.project import Project
from perceptui.core.wording import counted
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.device import NO_BOARD, Outcome
from perceptui.tui.style import ACCENT, BAD, KEY, MUTED, WARN, label_styles
from perceptui.tui.tabs.base import panel
from perceptui.tui.tabs.device.motion_traces import MotionTraces
from perceptui.tui.tabs.device.traces import Traces
from perceptui.tui.tabs.device.view import BenchView
from perceptui.tui.text import bar, flowed, number, safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Choose, Prompt
from perceptui.tui.widgets.fields import next_rung
from perceptui.tui.widgets.form import Field
from perceptui.tui.widgets.listing import Listing

_BAR_WIDTH = 8
_TAKE_SIZES = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
_HANDS_FREE = {
    "settling": "Hold it still for a moment.",
    "resting": "Make the gesture, then rest.",
    "moving": "Moving…",
}
_KIND = f"{COLUMNS}{LABEL_COLUMN}.kind"
_KINDS = {
    "a number, with the values in between, as for a weight": "number",
    "classes, each a thing of its own, as for coins": "label",
}


class CaptureView(BenchView):
    NAME, TITLE = "capture", "Record takes of each class"
    HELP = (
        "Record takes of each class. Each take is a CSV file, written as it arrives. Two or more "
        "takes of a class, each set up afresh, let a whole take be held back. For gestures, enter "
        "records a take of each movement, with no key in between: make ten or more of each."
    )
    SCOPED_CSS = False
    DEFAULT_CSS = """
    CaptureView > Horizontal { height: 1fr; }
    .-tall CaptureView > Horizontal { max-height: 14; }
    CaptureView Listing { width: 40; }
    .-wide CaptureView Listing { width: 50; }
    CaptureView Traces { display: none; }
    .-tall CaptureView Traces { display: block; }
    CaptureView MotionTraces, .-tall CaptureView.-motion Traces { display: none; }
    .-tall CaptureView.-motion MotionTraces { display: block; height: 2fr; }
    CaptureView.-sparse { height: 14; }
    """
    NEEDS = {
        "train": "a recorded take, and no training under way",
        "undo": "a take that was just recorded",
    }
    BINDINGS = [
        bind(Key.TRAIN, "train", "train on takes", "Make these takes the data, and train"),
        bind(Key.START, "record", "record", "Record a take of this class, or stop it"),
        Binding(
            "enter",
            "hands_free",
            "gestures",
            priority=True,
            tooltip="Record a take of each movement",
        ),
        bind(Key.ADD, "name", about="Add a class to record"),
        bind(Key.UNDO, "undo", about="Take back the take that you have just recorded"),
        bind(Key.CONFIGURE, "configure", about="Set how many readings a take has"),
        by_name("open_data", "Open the recorded takes in the Data tab"),
        by_name("new_set", "Start an empty set of takes"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._listing, self._take_panel = Listing(classes="panel"), panel(Lines(), "Take")
        self._traces, self._motion = Traces(classes="panel"), MotionTraces(self.bench)
        self._labels: list[str] = []
        self._settled = False  # until then, the labels follow the data and the sensor
        self._chosen_rows: int | None = None  # of a take, once the user has set it
        self._known: Collection | None = None
        self._known_for: tuple[Project | None, int] | None = None
        self._last: Take | HandsFree | None = None
        self._fresh: set[Path] = set()  # the takes recorded since the start

    def compose(self) -> ComposeResult:
        yield Horizontal(self._listing, self._take_panel)
        yield self._traces
        yield self._motion

    @property
    def _rows(self) -> int:
        return self._chosen_rows or self.bench.usual_rows

    @property
    def _collection(self) -> Collection:
        """The open project's takes, as they are on disk; or else the workspace's latest set."""
        project, revision = self.session.project.open, self.session.data.revision
        known_for = project, revision
        if self._known is None or (known_for != self._known_for and not self.bench.take):
            if project != (self._known_for and self._known_for[0]):
                self._settled, self._last = False, None
                self._known = None
            folder = project.takes if project else self._known and self._known.folder
            captures = self.session.workspace.captures
            self._known = Collection(folder) if folder else Collection.latest(captures)
            self._known_for = known_for
        return self._known

    def update(self) -> None:
        self._collect()
        groups, take = self._collection.by_label(), self.bench.take
        if not (self._labels and self._settled):
            self._labels = list(dict.fromkeys([*groups, *self._suggested_labels(bool(groups))]))
        counts = {label: sum(one.rows for one in groups.get(label, ())) for label in self._labels}
        if isinstance(take, Take):
            counts[take.label] += take.rows
        most = max(*counts.values(), 1)
        rows = [
            (
                label,
                str(len(groups.get(label, ()))),
                f"{count:,}",
                Text(bar(count / most, _BAR_WIDTH), style),
            )
            for (label, count), style in zip(
                counts.items(), label_styles(self._labels), strict=True
            )
        ]
        self._listing.show(("class", "takes", "rows", ""), rows, right=(1, 2))
        self._listing.border_title = safe(f"Classes in {self._collection.folder.name}")
        self._take_panel.show(self._about_take())
        self.set_class(self.bench.senses_motion or isinstance(take, HandsFree), "-motion")
        self._traces.plot(self.bench.readings)
        self._motion.follow()

    def _suggested_labels(self, has_takes: bool) -> Sequence[str]:
        """The open data's, unless it is of another sensor; else the pins'; else some to try."""
        dataset, circuit = self.session.data.dataset, self.bench.circuit
        is_other = self.session.design.config.sensor not in (None, circuit.sensor.spec)
        if dataset and dataset.encoder.labels and not is_other:
            return dataset.encoder.labels
        if has_takes:
            return []
        tied = (outputs[0] for outputs in circuit.by_pin().values())
        named = [it.name for it in tied if not it.range and it.name != UNKNOWN_LABEL]
        if not named and self.bench.senses_motion:
            return list(GESTURES)[:3]
        return named or PRETEND[circuit.sensor.driver].FIRST_LABELS

    def _collect(self) -> None:
        """Count the takes that have just ended."""
        if not (take := self.bench.take):
            return
        collection, is_over = self._collection, take.finished.is_set()
        known = {recording.path for recording in collection.recordings}
        for path in [path for path in take.saved if path not in known]:
            collection.keep(path)
            self.refresh_bindings()
        self._fresh.update(take.saved)
        if is_over:
            self.bench.take, self._last = None, take

    def _about_take(self) -> list[Text]:
        take, last = self.bench.take, self._last
        if isinstance(take, HandsFree):
            gestures = counted(len(take.saved), "gesture")
            lines = [
                safe(f"● Recording {take.label}: {gestures}", f"bold {BAD}"),
                Text(_HANDS_FREE[take.finder.state], ACCENT),
                Text.assemble(
                    ("enter", KEY), " stops. ", (Key.UNDO.typed, KEY), " undoes the last."
                ),
            ]
        elif take:
            width = max(self._take_panel.size.width - 2, 1)
            lines = [
                safe(f"● Recording {take.label}: {take.rows:,} of {take.wanted:,}", f"bold {BAD}"),
                Text(f"│{bar(take.rows / take.wanted, width)}│", ACCENT),
            ]
        else:
            label = safe(self._labels[self._listing.cursor], "bold")
            lines = [
                Text.assemble("Show the sensor ", label, "."),
                Text.assemble(
                    (Key.START.typed, KEY), f" records {counted(self._rows, 'reading')}."
                ),
            ]
            if self.bench.senses_motion:
                lines.insert(1, Text.assemble(("enter", KEY), " records gestures, hands-free."))
        lines += [Text(), *self._latest_reading(), self._pace(), Text()]
        if last and not take:
            lines.append(safe(_saved(last)))
            lines += [safe(last.problem, BAD)] * bool(last.problem)
        elif take and take.saved:
            lines.append(safe(take.news))
        if told := take or last:
            lines += [safe(f"Left out {reason}", WARN) for reason in told.left_out()]
            if told.left_out() and isinstance(told, Take) and told.shape:
                lines.append(safe(f"Read the lines as: {told.shape}", MUTED))
        if advice := not take and self._collection.advice():
            lines += [Text(), safe(advice, MUTED)]
        if len(self._collection.by_label()) > 1 and not take:
            lines += [
                Text(),
                Text.assemble((Key.TRAIN.typed, KEY), " trains on these takes."),
            ]
        return lines

    def _latest_reading(self) -> list[Text]:
        readings = self.bench.readings
        if not readings.flowing:
            return [Text("No readings are coming. The monitor shows what the board prints.", MUTED)]
        latest = readings.recent()[-1]
        keys = (key if position_in(key) is None else "" for key in latest.keys)
        pairs = list(zip(keys, latest.values, strict=True))[:6]
        values = [safe(f"{key} {number(value, 5)}".strip(), MUTED) for key, value in pairs]
        return flowed(values, self._take_panel.size.width, 3)

    def _pace(self) -> Text:
        """That of the take under way, or else of the latest readings."""
        take, readings = self.bench.take, self.bench.readings
        pace = (take and take.pace()) or (readings.pace() if readings.flowing else None)
        return Text(str(pace), WARN if pace.gaps else MUTED) if pace else Text()

    def on_cursor_list_moved(self) -> None:
        self._settled = True
        label, take = self._labels[self._listing.cursor], self.bench.take
        if take and take.label != label:  # or the next class would get this one's label
            self._end_take()
        self.bench.emulation.present(label, self._collection.folder)
        self.device.announce()

    def action_record(self, hands_free: bool = False) -> None:
        self._collect()
        if self.bench.take:
            self.bench.take.finish()
        elif not self.bench.link.connected:
            raise PerceptuiError(NO_BOARD)
        else:
            label, self._settled = self._labels[self._listing.cursor], True
            collection = self._collection
            self.bench.record(
                HandsFree(collection.folder, label)
                if hands_free
                else collection.start(label, self._rows)
            )
            self.device.keep_port()
        self.device.announce()

    def action_hands_free(self) -> None:
        self.action_record(hands_free=True)

    def action_name(self) -> None:
        def accept(text: str) -> None:
            label = checked_label(text)
            label = match_names([label], self._labels)[0] or label
            if label not in self._labels:
                self._labels.append(label)
            self._listing.cursor = self._labels.index(label)
            self.on_cursor_list_moved()

        self.app.push_screen(Prompt("A new class", accept, hint="Its name, such as ripe."))

    def settings(self) -> list[Field]:
        def accept(text: str) -> None:
            self._chosen_rows = checked_rows(
                int(text) if text.isdecimal() and len(text) < 10 else 0
            )
            self.device.announce()

        return [
            Field(
                "readings in a take",
                str(self._rows),
                "A take ends by itself after so many.",
                accept,
                lambda direction: accept(str(next_rung(_TAKE_SIZES, self._rows, direction))),
                auto=self._chosen_rows is None,
            )
        ]

    def action_undo(self) -> None:
        if isinstance(take := self.bench.take, HandsFree):  # it goes on, without the slip
            self._collect()
        else:
            self._end_take()
        undone = self._collection.undo(self.session.workspace.undone)
        if isinstance(take, HandsFree):
            take.forget(undone.path)
        self._last = None
        self.device.show(Outcome(f"Moved {undone.path.name} to the folder of undone takes."))

    def action_new_set(self) -> None:
        if self.session.project.open:
            raise PerceptuiError("A project has one set of takes. ctrl+n starts another project.")
        self._end_take()
        self._known, self._last = Collection.new(self.session.workspace.captures), None
        self.device.announce()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "train":
            return bool(self._collection.recordings) and not self.session.training.running
        if action == "undo":  # never a take of an earlier day; the key then undoes a setting
            last = self._collection.recordings[-1:]
            return bool(self.bench.take or (last and last[0].path in self._fresh))
        return True

    async def action_train(self, kind: str = "") -> None:
        if not kind and self._may_be_amounts():
            self.app.push_screen(
                Choose(
                    "The labels are numbers. Learn them as",
                    _KINDS,
                    lambda kind: self.call_later(self.action_train, kind),
                )
            )
            return
        self._open_takes()
        if kind:
            self.session.data.when_loaded(lambda: self.session.design.change({_KIND: kind}))
        await self.app.run_action("train")
        self.tab.show_view("live")

    def _may_be_amounts(self) -> bool:
        """Whether the labels are numbers, and nothing says yet how they are to be learned."""
        config, labels = self.session.design.config, list(self._collection.by_label())
        numbers = parse_numbers(labels, ".")
        amounts = np.isfinite(numbers).all() and len(numbers) > 1 and set(numbers) != {0, 1}
        return bool(amounts) and not (self.stays() and setting(config, _KIND))

    def stays(self) -> bool:
        return self.session.design.config.data.sources == (str(self._collection.folder.resolve()),)

    def action_open_data(self) -> None:
        self._open_takes()
        self.workbench.show_tab("data")

    def _open_takes(self) -> None:
        self._end_take()
        if not self._collection.recordings:
            raise PerceptuiError(f"There are no takes yet. Press {Key.START} to record one.")
        self.session.open_folder(self._collection.folder, self.device.recorded_with())

    def _end_take(self) -> None:
        self.device.end_take()
        self._collect()


def _saved(take: Take | HandsFree) -> str:
    pace = f", {take.pace()}" if take.pace() else ""
    if isinstance(take, HandsFree):
        return f"Saved {counted(len(take.saved), 'gesture')} of {take.label}{pace}."
    if not take.rows:
        return "No reading came, so nothing was saved."
    return f"Saved {take.path.name}: {counted(take.rows, 'row')}{pace}."
