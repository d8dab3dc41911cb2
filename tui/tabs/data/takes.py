"""The takes view: the list, the take at the pointer, and the keys that edit it."""

from collections.abc import Callable

import numpy as np
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from perceptui.core.actions.take_edits import is_used, relabelled, with_use
from perceptui.core.data.dataset import Dataset
from perceptui.core.data.take_list import Take, list_takes
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import COLUMNS
from perceptui.core.net.surface import spread_rows
from perceptui.core.net.trainer import warm_up
from perceptui.core.training.review import Verdict, review
from perceptui.core.wording import counted, listing
from perceptui.tui.bindings import bind, by_name
from perceptui.tui.keys import Key
from perceptui.tui.state.workers import Job, Worker
from perceptui.tui.style import BAD, KEY, MUTED
from perceptui.tui.tabs.base import View
from perceptui.tui.tabs.data.take_list import TakeList
from perceptui.tui.text import safe
from perceptui.tui.widgets.canvas import Lines
from perceptui.tui.widgets.dialogs import Prompt
from perceptui.tui.widgets.plot import Plot, Series

_MOST_POINTS = 300
_UNLIKE_UNITS = 10  # times the range
_Judged = tuple[list[Take], list[Verdict | None]]


class TakesView(View):
    NAME, TITLE, ONLY_FOR = "takes", "Each take, to relabel or leave out", "several takes"
    SCOPED_CSS = False
    DEFAULT_CSS = """
    TakesView > Horizontal { height: 9; }
    .-tall TakesView > Horizontal { height: 1fr; }
    .-tall TakesView TakeList { height: 2fr; }
    TakesView Lines { width: 32; }
    .-wide TakesView Lines { width: 44; }
    """
    NEEDS = {"kind": "labels that are numbers", "": "a take that looks mislabelled"}
    BINDINGS = [
        Binding("enter", "relabel", "relabel", tooltip="Give this take another label"),
        bind(Key.DROP, "drop", about="Drop this take: leave it out, or use it after all"),
        Binding(
            "delete", "delete", "delete", tooltip="Delete this take; the workspace keeps a copy"
        ),
        bind(Key.NEXT, "marked(1)", "next !", "Go to the next take that may be mislabelled"),
        bind(Key.PREVIOUS, "marked(-1)", about="Go to the marked take before", show=False),
        bind(Key.FIND, "find", about="Go to the next take with some name or class"),
        by_name("kind", "Learn the takes' labels as a number, or as classes"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._list, self._about = TakeList(), Lines(classes="panel")
        self._plot = Plot(classes="panel")
        self._plot.border_subtitle = Text.assemble(
            (Key.DROP.typed, KEY), " only leaves it out; ", ("del", KEY), " deletes it"
        )
        self._dataset: Dataset | None = None
        self._judged: object = None  # the data and the design that the verdicts are for
        self._plotted: Take | None = None
        self._wanted = ""

    def compose(self) -> ComposeResult:
        self._worker = Worker(self.session.events)
        yield self._list
        yield Horizontal(self._plot, self._about)

    def on_unmount(self) -> None:
        self._worker.cancel()

    def applies(self) -> bool:
        dataset = self.session.data.dataset
        return dataset is not None and len(dataset.table.origins) > 1

    def update(self) -> None:
        dataset = self.session.data.dataset
        assert dataset
        if dataset is not self._dataset:
            self._dataset, self._plotted = dataset, None
            self._list.show(dataset)
        self._list.styles.max_height = self._list.length + 3 if self.large else None
        self._judge(dataset)
        self._show()

    def _judge(self, dataset: Dataset) -> None:
        config = self.session.design.config
        if self.session.data.loading:  # other takes are on their way
            self._judged = None if self._worker.busy else self._judged
            self._worker.cancel()
            return
        if self._judged == (wanted := (dataset, config.network, config.training)):
            return

        def work(job: Job) -> _Judged:
            warm_up()
            takes = list_takes(dataset)
            return takes, review(config, dataset, takes, stop=job.stopping)

        def done(judged: _Judged) -> None:
            self._list.judging = False
            self._list.set_verdicts(*judged)
            self._show()

        def failed(problem: str) -> None:
            self.session.events.report(problem)
            done(([], []))

        self._judged, self._list.judging = wanted, True
        self._worker.cancel()
        self._worker.submit(work, done, failed)

    def _show(self) -> None:
        takes = self._list.takes
        marked, unused = sum(map(self._list.is_marked, takes)), self._dataset_now.takes.left_out
        title = [counted(len(takes), "take"), *[f"{len(unused):,} left out"] * bool(unused)]
        self._list.border_title = ", ".join(title)
        found = Text(f"{marked:,} may be mislabelled", BAD) if marked else "none looks mislabelled"
        self._list.border_subtitle = "judging…" if self._list.judging else found
        self._list.redraw()
        self._show_take()

    @property
    def _dataset_now(self) -> Dataset:
        assert self._dataset
        return self._dataset

    def _show_take(self) -> None:
        take = self._list.take
        self._about.show(_about(take, self._list.verdict(take), self._list.judging))
        if take != self._plotted:
            # After the list, and only for the take at which a held-down arrow has come to rest.
            self._plotted = take
            self.set_timer(0.05, lambda: self._show_plot(take))
        self.refresh_bindings()

    def _show_plot(self, take: Take) -> None:
        if take == self._plotted:
            rows, channels = np.sort(spread_rows(take.rows, _MOST_POINTS)), self._list.channels
            spans = [it.high - it.low or 1 for it in channels]
            # In their own units, a gyroscope's hundreds would flatten an accelerometer's ones.
            scaled = max(spans, default=0) > _UNLIKE_UNITS * min(spans, default=0)
            series = []
            for channel, span in zip(channels, spans, strict=True):
                values = _without_glitches(channel.of(take))[rows]
                values = (values - channel.low) / span if scaled else values
                series.append(Series(channel.name, rows + 1, values, style=channel.style))
            self._plot.border_title = safe(take.name)
            self._plot.show(
                series,
                x_label="row, normalized" if scaled else "row",
                empty="It has no numbers to plot.",
            )

    def on_cursor_list_moved(self) -> None:
        self._show_take()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._dataset is None:
            return False
        if action == "kind":
            return self._dataset.table.columns[self._dataset.takes.target].numeric
        return action != "marked" or any(map(self._list.is_marked, self._list.takes))

    def action_relabel(self) -> None:
        design, dataset, take = self.session.design, self._dataset_now, self._list.take
        labels, verdict = dataset.encoder.labels, self._list.verdict(take)

        def accept(text: str) -> None:
            design.edit(relabelled(design.config, dataset, {take: text}))

        likely = (
            verdict.answer if verdict and labels and (verdict.suspect or not take.label) else ""
        )
        hint = f"The classes so far are {listing(labels)}." if labels else "A number."
        hint += " All its rows will get this one label." * (take.label is None)
        title = f"The label of {take.name}"
        self.app.push_screen(Prompt(title, accept, likely or take.label or "", hint))

    def action_drop(self) -> None:
        design, dataset, take = self.session.design, self._dataset_now, self._list.take
        used = is_used(design.config, dataset, take)
        design.edit(with_use(design.config, dataset, {take: not used}))

    def action_delete(self) -> None:
        self.session.design.delete_take(self._list.take, self.session.workspace.root)

    def action_kind(self) -> None:
        dataset = self._dataset_now
        kind = "number" if dataset.encoder.labels else "label"
        self.session.design.change({f"{COLUMNS}{dataset.takes.target}.kind": kind})

    def action_marked(self, direction: int) -> None:
        self._go_to(self._list.is_marked, direction)

    def action_find(self) -> None:
        def accept(text: str) -> None:
            self._wanted = wanted = text.casefold()
            if not self._go_to(lambda it: wanted in f"{it.name}\0{it.label or ''}".casefold(), 1):
                raise PerceptuiError(f"No take's name or class holds '{text}'.")

        self.app.push_screen(Prompt("Go to the take", accept, self._wanted))

    def _go_to(self, wanted: Callable[[Take], bool], direction: int) -> bool:
        takes, cursor = self._list.takes, self._list.cursor
        places = ((cursor + direction * step) % len(takes) for step in range(1, len(takes) + 1))
        found = next((at for at in places if wanted(takes[at])), None)
        if found is not None:
            self._list.action_move(found - cursor)
        return found is not None


def _without_glitches(values: np.ndarray) -> np.ndarray:
    """One wild reading would flatten the rest of the plot."""
    known = np.sort(values[np.isfinite(values)])
    few = len(known) // 200
    return values.clip(known[few], known[-1 - few]) if few else values


def _about(take: Take, verdict: Verdict | None, judging: bool) -> list[Text]:
    lines = [safe(f"{take.remark[0].upper()}{take.remark[1:]}.")] if take.remark else []
    if verdict is None:
        why = (
            "Training networks that have not seen it…"
            if judging
            else "There is too little to judge it by."
        )
        return [*lines, Text(why, MUTED)]
    if verdict.missed:
        said = "it does not fire the trigger"
    elif verdict.error is not None:
        said = f"it reads {verdict.answer}, off by {verdict.score} on average"
    elif verdict.answer != take.label and take.label is not None:
        part = f"{verdict.share:.0%} of it" if verdict.share < 1 else "it"
        said = f"{part} is {f'taken for {verdict.answer}' if verdict.answer else 'unknown'}"
    else:
        said = f"it gets {verdict.score} right"
    lines.append(safe(f"{'With its end held' if verdict.only_end else 'Held'} back, {said}."))
    if verdict.suspect and take.use != "left out":
        keys = ("enter", KEY), " relabels, ", (Key.DROP.typed, KEY), " drops."
        lines += [Text("Check its label.", BAD), Text.assemble(*keys)]
    elif verdict.only_end and take.label:
        lines.append(Text("To check its label, record another take of its class.", MUTED))
    elif verdict.right is not None and verdict.right < 0.5 and take.label:
        lines.append(Text("If its label is right, record more takes like it.", MUTED))
    return lines
