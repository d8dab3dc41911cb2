"""The open data and its config: loading, editing and undoing."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Flag, auto
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset, prepare, read_sources
from perceptui.core.data.table import Table
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.blob import Precision
from perceptui.core.firmware.estimate import Estimate, estimate
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.examples import fetch_if_needed
from perceptui.core.net.defaults import initial_network
from perceptui.core.net.network import Network
from perceptui.core.training.plan import Plan, candidate_plans, resolved_config

Result = TypeVar("Result")
Post = Callable[[Callable[[], object]], None]

OPENING = "Opening"
_NOT_YET = "The data is still on its way. Try again in a moment."
_MOST_UNDOS = 200


class Changed(Flag):
    DATA = auto()
    CONFIG = auto()
    RUN = auto()  # live progress, a few times a second
    MODEL = auto()
    STATUS = auto()  # loading, a problem, or training that starts or stops
    BOARD = auto()


class Loaded(NamedTuple):
    """A table that could be read, and the dataset made of it or the reason why there is none."""

    config: Config
    table: Table | None = None
    dataset: Dataset | None = None
    problem: str | None = None


class Project:
    """Everything here happens on the UI's thread, but for the work given to `background`."""

    def __init__(self, post: Post, report: Callable[[str], None]) -> None:
        """`post` runs a function on the UI's thread; `report` shows the user a problem."""
        self.post, self.report = post, report
        self.listeners: list[Callable[[Changed], None]] = []
        self.name = ""
        self.config = Config()
        self.resolved: Config | None = None  # with every default filled in
        self.plan: Plan | None = None  # the first candidate, where a trial will choose
        self.estimate: Estimate | None = None
        self.problem: str | None = None  # why the data or the network cannot be used
        self.loading: tuple[str, float] | None = (OPENING, 0)
        self._loaded = Loaded(self.config)
        self._starting_network: Network | None = None
        self._undos: list[Config] = []
        self._ticket = 0  # only the newest load counts
        self._one_load = threading.Lock()
        self._when_loaded: list[Callable[[], object]] = []

    @property
    def table(self) -> Table | None:
        return self._loaded.table

    @property
    def dataset(self) -> Dataset | None:
        return self._loaded.dataset

    @property
    def board(self) -> str:
        return self.config.board

    @property
    def precision(self) -> Precision | None:
        return self.config.precision

    @property
    def widths(self) -> tuple[int, ...]:
        """Of the network that the config describes; none while there is a problem."""
        return self.plan.network.widths if self.plan else ()

    @property
    def can_undo(self) -> bool:
        return bool(self._undos) and not self._opening

    @property
    def _opening(self) -> bool:
        """Whether the whole config is about to be replaced, so that an edit would be lost."""
        return self.loading is not None and self.loading[0] == OPENING

    def require_dataset(self) -> Dataset:
        if self.loading:
            raise PerceptuiError(_NOT_YET)
        if self.dataset is None or self.problem:
            raise PerceptuiError(self.problem or "There is no data. Press o to open some.")
        return self.dataset

    def starting_network(self) -> Network | None:
        """The weights that a new run would start from."""
        if self._starting_network is None and self.plan:
            with suppress(PerceptuiError):  # training will say what is wrong with them
                self._starting_network = initial_network(
                    self.plan.network, self.config.network, self.config.seed
                )
        return self._starting_network

    def announce(self, changed: Changed) -> None:
        for listener in self.listeners:
            listener(changed)

    def background(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Run `work` in a thread that never holds up quitting, then `done` on the UI's."""

        def run() -> None:
            try:
                result = work()
            except Exception as error:
                self.post(partial(_explain, error, failed or self.report))
            else:
                self.post(lambda: done(result))

        threading.Thread(target=run, daemon=True).start()

    def when_loaded(self, action: Callable[[], object]) -> None:
        """Keys that need the data may well be pressed before it is there."""
        if self.loading:
            self._when_loaded.append(action)
        else:
            action()

    def change(self, values: Mapping[str, Any]) -> None:
        self.edit(with_settings(self.config, values))

    def edit(self, config: Config) -> None:
        if self._opening:
            raise PerceptuiError(_NOT_YET)
        if config.training != self.config.training and config.changes == self.config.changes:
            config = replace(config, changes=())  # replaying them would undo the edit
        if config != self.config:
            self._undos = [*self._undos[-_MOST_UNDOS:], self.config]
            self._adopt(config)

    def set_network(self, network: Network) -> None:
        """Weights edited by hand become the starting weights, so that the run can be repeated."""
        # By way of text, which gives each float32 its shortest decimal: 0.15, not 0.150000006.
        weights = [layer.astype(str).astype(float).tolist() for layer in network.weights]
        biases = [layer.astype(str).astype(float).tolist() for layer in network.biases]
        self.change({"network.weights": weights, "network.biases": biases})

    def undo(self) -> None:
        if self.can_undo:
            self._adopt(self._undos.pop())

    def _adopt(self, config: Config) -> None:
        old, self.config = self.config, config
        if not _same_rows(old, config):
            self._load("Preparing", lambda progress: self._read(config, progress), self._prepared)
        self._resolve()
        moved = (old.board, old.precision) != (config.board, config.precision)
        self._edited(Changed.CONFIG | Changed.BOARD if moved else Changed.CONFIG)

    def _edited(self, changed: Changed) -> None:
        self.announce(changed)

    def _prepared(self, loaded: Loaded) -> None:
        if loaded.problem and self.dataset and loaded.table is self.table:
            raise PerceptuiError(loaded.problem)
        self._loaded = loaded

    def _replace_all(self, name: str, loaded: Loaded) -> None:
        self.name, self.config, self._loaded, self._undos = name, loaded.config, loaded, []

    def _read(
        self, config: Config, progress: Callable[[float], None], reread: bool = False
    ) -> Loaded:
        """In a worker. Everything slow about a dataset is done here, once."""
        before, table = self._loaded, self._loaded.table
        if reread or table is None or not _same_files(before.config, config):
            for source in config.data.sources:
                fetch_if_needed(Path(source), progress)
            table = read_sources(config.data, progress)
        try:
            dataset = prepare(table, config.data, config.seed)
        except PerceptuiError as error:
            return Loaded(config, table, problem=str(error))
        _ = dataset.table.fingerprint
        for part in (dataset.train, dataset.test):
            _ = part.inputs, part.targets
        return Loaded(config, table, dataset)

    def _load(
        self,
        what: str,
        work: Callable[[Callable[[float], None]], Result],
        install: Callable[[Result], None],
    ) -> None:
        """A load that fails leaves the data, and the settings that made it, as they were."""
        self._ticket = ticket = self._ticket + 1
        self.loading = (what, 0)

        def show(fraction: float) -> None:
            if ticket == self._ticket and self.loading and fraction != self.loading[1]:
                self.loading = (what, fraction)
                self.announce(Changed.STATUS)

        def run() -> Any:
            with self._one_load:
                if ticket == self._ticket:
                    return work(lambda fraction: self.post(lambda: show(round(fraction, 2))))

        def done(result: Result) -> None:
            if ticket != self._ticket:
                return
            try:
                install(result)
            except PerceptuiError as error:
                failed(str(error))
            else:
                self._finish_loading()

        def failed(problem: str) -> None:
            if ticket == self._ticket:
                self._when_loaded.clear()
                self._go_back(problem)
                self._finish_loading()

        self.background(run, done, failed)
        self.announce(Changed.STATUS)

    def _go_back(self, problem: str) -> None:
        good = self._loaded.config
        self.config = replace(self.config, data=good.data, seed=good.seed)
        while self._undos and not _same_rows(self._undos[-1], good):
            self._undos.pop()
        if self._undos[-1:] == [self.config]:
            self._undos.pop()
        if self.table is None:
            self._loaded = self._loaded._replace(problem=problem)
        else:
            self.report(problem)

    def _finish_loading(self) -> None:
        self.loading = None
        self._resolve()
        self._edited(~Changed(0))
        actions, self._when_loaded = self._when_loaded, []
        for action in actions:
            self.when_loaded(action)

    def _resolve(self) -> None:
        config, dataset = self.config, self.dataset
        self.resolved, self.estimate, self.problem = None, None, self._loaded.problem
        self.plan = self._starting_network = None
        if dataset is None:
            return
        try:
            plans = candidate_plans(config, dataset)
        except PerceptuiError as error:
            self.problem = str(error)
            return
        self.plan, self.resolved = plans[0], resolved_config(config, plans)
        self.estimate = estimate(dataset.encoder, self.plan.network, config.precision, config.board)


def _same_files(first: Config, second: Config) -> bool:
    return (first.data.sources, first.data.header) == (second.data.sources, second.data.header)


def _same_rows(first: Config, second: Config) -> bool:
    return (first.data, first.seed) == (second.data, second.seed)


def _explain(error: Exception, show: Callable[[str], object]) -> None:
    """Anything but bad input is a fault of ours, and is raised where it will be seen."""
    if isinstance(error, MemoryError):
        show("There is not enough memory for that. Use fewer rows or a smaller network.")
    elif isinstance(error, PerceptuiError):
        show(str(error))
    else:
        raise error
