"""The open data, and its loading."""

import time
from collections.abc import Callable
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from perceptui.core.data.dataset import Dataset, prepare
from perceptui.core.data.reading.files import Parsed
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import NoTakes, read_data
from perceptui.core.model.config import Config
from perceptui.core.model.examples import fetch_if_needed
from perceptui.tui.keys import Key
from perceptui.tui.state.events import EVERYTHING, Changed, Events
from perceptui.tui.state.workers import Job, Result, Worker

Progress = Callable[[float], None]

STILL_LOADING = "The data is still on its way. Try again in a moment."
NO_TAKES = (
    f"This project has no takes yet. Press {Key.DEVICE_TAB} to record some, in the capture view."
)
_OPENING, _PREPARING, _ALTERING = "Opening", "Preparing", "Changing the files"
_SECONDS_BETWEEN_REPORTS = 0.25  # reading waits while the screen is drawn


class Loaded(NamedTuple):
    """A config's table, and the dataset made from it or the reason why there is none."""

    config: Config
    table: Table | None = None
    dataset: Dataset | None = None
    problem: str | None = None
    parsed: Parsed | None = None  # with which its files are quick to read again


class Loading(NamedTuple):
    title: str
    fraction: float = 0


class OpenData:
    """The table that is open, and the dataset that was prepared from it.

    Files are read and prepared in the background, and only the newest request counts. A load
    that fails leaves the data as it was. Either way, its end is announced as a change of
    everything.
    """

    def __init__(self, events: Events) -> None:
        self.name = ""
        self.loaded = Loaded(Config())
        self.loading: Loading | None = Loading(_OPENING)  # the app opens something at its start
        self.revision = 0  # rises when the same files turn out to hold other rows
        # The `InputSettings` that a search chose, where the config leaves them open.
        self.inputs: tuple[int | None, ...] = ()
        self._outdated = False  # whether the files are to be read again
        self._events, self._worker = events, Worker(events)
        self._waiting: list[Callable[[], object]] = []

    @property
    def table(self) -> Table | None:
        return self.loaded.table

    @property
    def dataset(self) -> Dataset | None:
        return self.loaded.dataset and self.loaded.dataset.with_inputs(*self.inputs)

    @property
    def opening(self) -> bool:
        """Whether other data is on its way, which will bring its own config."""
        return self.loading is not None and self.loading.title == _OPENING

    @property
    def altering(self) -> bool:
        """Whether the data's files are being changed, which nothing may interrupt."""
        return self.loading is not None and self.loading.title == _ALTERING

    def when_loaded(self, action: Callable[[], object], first: bool = False) -> None:
        """Run `action` now, or once the load under way has succeeded."""
        if self.loading:
            self._waiting.insert(0 if first else len(self._waiting), action)
        else:
            action()

    def open(self, read: Callable[[Progress], Result], install: Callable[[Result], None]) -> None:
        """Load other data. `read` runs in the background; `install` takes its result or refuses."""
        if self.altering:
            self.when_loaded(lambda: self.open(read, install))
        else:
            self._load(_OPENING, read, install)

    def alter(
        self, work: Callable[[], tuple[Loaded, Result]], done: Callable[[Result], None]
    ) -> None:
        """`work` changes the data's files in the background, and gives the data as it then is."""

        def read(_: Progress) -> tuple[Loaded, Result]:
            loaded, result = work()
            return _warmed(loaded), result

        def install(altered: tuple[Loaded, Result]) -> None:
            self.loaded = altered[0]
            self.revision += 1
            done(altered[1])

        self._load(_ALTERING, read, install)

    def reread(self, config: Config) -> None:
        """The open data's files have changed."""
        self._outdated = True
        self.prepare(config)

    def prepare(self, config: Config) -> None:
        """Prepare the open data again, with other settings."""
        before = self.loaded._replace(table=None) if self._outdated else self.loaded

        def read(progress: Progress) -> tuple[Loaded, bool]:
            loaded, old = load(config, progress, before), self.table
            prints = (table and table.fingerprint for table in (old, loaded.table))
            return loaded, not before.table and len(set(prints)) > 1

        def install(result: tuple[Loaded, bool]) -> None:
            loaded, other_rows = result
            if loaded.problem and self.dataset and loaded.table is self.table:
                raise PerceptuiError(loaded.problem)
            self.loaded, self._outdated = loaded, False
            self.revision += other_rows

        self._load(_PREPARING, read, install)

    def _load(
        self, title: str, read: Callable[[Progress], Result], install: Callable[[Result], None]
    ) -> None:
        def show(fraction: float) -> None:
            if self.loading and fraction != self.loading.fraction:
                self.loading = Loading(title, fraction)
                self._events.announce(Changed.STATUS)

        def work(job: Job) -> Result:
            shown_at = -inf

            def on_progress(fraction: float) -> None:
                nonlocal shown_at
                if (now := time.monotonic()) > shown_at + _SECONDS_BETWEEN_REPORTS:
                    shown_at = now
                    job.post(lambda: show(round(fraction, 2)))

            return read(on_progress)

        def done(result: Result) -> None:
            try:
                install(result)
            except PerceptuiError as error:
                self._fail(str(error))
            else:
                self._finish()

        self.loading = Loading(title)
        self._worker.cancel()
        self._worker.submit(work, done, self._fail)
        self._events.announce(Changed.STATUS)

    def _fail(self, problem: str) -> None:
        self._waiting.clear()
        if self.table is None:
            self.loaded = self.loaded._replace(problem=problem)
        else:
            self._events.report(problem)
        self._finish()

    def _finish(self) -> None:
        self.loading = None
        self._events.announce(EVERYTHING)
        actions, self._waiting = self._waiting, []
        for action in actions:
            self.when_loaded(action)  # an earlier one may have started another load


def load(config: Config, progress: Progress, before: Loaded | None = None) -> Loaded:
    """Read and prepare a config's data. The table of `before` is reused for the same files."""
    table = before.table if before and _same_files(before.config, config) else None
    parsed = before.parsed if before and before.parsed else Parsed()
    if table is None:
        for source in config.data.sources:
            fetch_if_needed(Path(source), progress)
        try:
            table = read_data(config.data, progress, parsed)
        except NoTakes:
            return Loaded(config, problem=NO_TAKES)
    try:
        dataset = prepare(table, config.data, config.seed)
    except PerceptuiError as error:
        return Loaded(config, table, None, str(error), parsed)
    return _warmed(Loaded(config, table, dataset, None, parsed))


def _warmed(loaded: Loaded) -> Loaded:
    """What a dataset computes on first use is computed here, so the screen never waits for it."""
    if dataset := loaded.dataset:
        _ = dataset.table.fingerprint
        for part in (dataset.train, dataset.test):
            _ = part.inputs, part.targets
    return loaded


def same_dataset(first: Config, second: Config) -> bool:
    return (first.data, first.seed) == (second.data, second.seed)


def _same_files(first: Config, second: Config) -> bool:
    read = attrgetter("sources", "header", "takes")
    return read(first.data) == read(second.data)
