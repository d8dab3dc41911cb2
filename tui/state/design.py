"""The config that the user edits, its undo history, and the network that it describes."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from perceptui.core.data.dataset import Dataset
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.take_list import Take
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.estimate import Estimate, estimate
from perceptui.core.model.choice import Choice
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.recipes import is_plain_backpropagation
from perceptui.core.net.defaults import initial_network
from perceptui.core.net.network import Network
from perceptui.core.training.plan import Plan, candidate_plans, resolved_config
from perceptui.tui.keys import Key
from perceptui.tui.state.comparison import edits
from perceptui.tui.state.data import STILL_LOADING, Loaded, OpenData, load, same_dataset
from perceptui.tui.state.events import Changed, Events

if TYPE_CHECKING:
    from perceptui.core.actions.take_edits import Deleted, Deletion

_MOST_UNDOS = 200


class _Undo(NamedTuple):
    config: Config  # before the edit
    deletion: "Deletion | None" = None


class Design:
    """The settings, and what they mean for the open data: a plan, and its cost on the board.

    Every edit goes through `edit`, and can be undone. One that bears on the data has it prepared
    again, and is taken back if that fails. Deleting a take has its place in the same history.

    What a search chose stays chosen, so that a run after an edit differs in that edit alone. The
    search is made again for other rows or another target.
    """

    def __init__(self, events: Events, data: OpenData) -> None:
        self.config = Config()
        self.plans: list[Plan] = []  # several where a trial will choose; none while `problem`
        self.resolved: Config | None = None  # with our defaults written in, to show by key
        self.estimate: Estimate | None = None
        self.problem: str | None = None  # why the data or the network cannot be used
        self._events, self._data = events, data
        self._starting_network: Network | None = None
        self._undos: list[_Undo] = []
        self._choice: Choice | None = None
        self._chosen_for: tuple[int, list[str]] | None = None  # a revision, and the targets
        events.listeners.append(self._follow_data)

    @property
    def choice(self) -> Choice | None:
        """The last search's, while it still holds."""
        dataset = self._data.loaded.dataset
        if dataset is None or is_plain_backpropagation(self.config):
            return None
        return self._choice if self._chosen_for == self._task(dataset.encoder) else None

    @property
    def settled(self) -> Config:
        """The config, with the choice written in."""
        return self._filled(self.config)

    def edits_since(self, config: Config) -> list[str]:
        """The keys of the settings that would now lead to other weights than `config` does."""
        return [] if config is self.config else edits(self._filled(config), self.settled)

    def keep(self, choice: Choice | None, encoder: Encoder | None = None) -> None:
        """Take the choice of a run or a model, which has this encoder."""
        self._choice, self._chosen_for = choice, self._task(encoder) if encoder else None

    def follow_run(self, choice: Choice | None, encoder: Encoder) -> None:
        """`keep` a run's choice, and show it."""

        def show() -> None:
            before = self._data.dataset, self.plans
            self._resolve()
            if self._data.dataset is not before[0]:
                self._events.announce(Changed.DATA | Changed.CONFIG)
            elif self.plans != before[1]:
                self._events.announce(Changed.CONFIG)

        if choice or self._choice:
            self.keep(choice, encoder)
            self._data.when_loaded(show)

    def _task(self, encoder: Encoder) -> tuple[int, list[str]]:
        return self._data.revision, [column.name for column in encoder.targets]

    def _filled(self, config: Config) -> Config:
        return choice.picks.fill(config) if (choice := self.choice) else config

    @property
    def plan(self) -> Plan | None:
        return self.plans[0] if self.plans else None

    @property
    def widths(self) -> tuple[int, ...]:
        return self.plan.network.widths if self.plan else ()

    @property
    def can_undo(self) -> bool:
        return bool(self._undos) and not (self._data.opening or self._data.altering)

    def require_dataset(self) -> Dataset:
        """The dataset, if a network can be trained on it now."""
        if self._data.loading:
            raise PerceptuiError(STILL_LOADING)
        if self._data.dataset is None or self.problem:
            raise PerceptuiError(
                self.problem or f"There is no data. Press {Key.OPEN} to open some."
            )
        return self._data.dataset

    def starting_network(self) -> Network | None:
        """The weights that a new run would start from."""
        if self._starting_network is None and self.plan:
            with suppress(PerceptuiError):  # training will say what is wrong with them
                self._starting_network = initial_network(
                    self.plan.network, self.config.network, self.config.seed
                )
        return self._starting_network

    def change(self, values: Mapping[str, Any]) -> None:
        """Edit settings by their dotted keys."""
        self.edit(with_settings(self.config, values))

    def edit(self, config: Config) -> None:
        if self._data.opening or self._data.altering:  # the edit would be lost
            raise PerceptuiError(STILL_LOADING)
        if config.training != self.config.training and config.changes == self.config.changes:
            config = replace(config, changes=())  # replaying them would undo the edit
        if config != self.config:
            self._undos = [*self._undos[-_MOST_UNDOS:], _Undo(self.config)]
            self._apply(config)

    def set_network(self, network: Network) -> None:
        """Make these the starting weights, so that a run from edited weights can be repeated."""
        # By way of text, which gives each float32 its shortest decimal: 0.15, not 0.150000006.
        weights = [layer.astype(str).astype(float).tolist() for layer in network.weights]
        biases = [layer.astype(str).astype(float).tolist() for layer in network.biases]
        self.change({"network.weights": weights, "network.biases": biases})

    def delete_take(self, take: Take, workspace: Path) -> None:
        from perceptui.core.actions.take_edits import delete_take

        config, before = self.config, self._data.loaded

        def work() -> "tuple[Loaded, Deleted]":
            # The last edit may not have reached the data yet.
            caught_up = same_dataset(config, before.config)
            now = before if caught_up else load(config, lambda _: None, before)
            if now.dataset is None:
                raise PerceptuiError(str(now.problem))
            deleted = delete_take(config, now.dataset, take, workspace, now.parsed)
            return Loaded(*deleted[:3], None, now.parsed), deleted

        def done(deleted: "Deleted") -> None:
            self.config = deleted.config
            self._undos.append(_Undo(config, deleted.deletion))
            self._events.tell(f"{deleted.note}\nu undoes this.")

        self._data.alter(work, done)

    def undo(self) -> None:
        if self.can_undo:
            config, deletion = self._undos.pop()
            self._restore(config, deletion) if deletion else self._apply(config)

    def reset(self, config: Config) -> None:
        """Start over from the config of newly opened data."""
        self.config, self._undos = config, []

    def _restore(self, before: Config, deletion: "Deletion") -> None:
        from perceptui.core.actions.take_edits import restore_take

        def work() -> tuple[Loaded, str]:
            config, note = restore_take(deletion, before)
            return load(config, lambda _: None, self._data.loaded._replace(table=None)), note

        def done(note: str) -> None:
            self.config = self._data.loaded.config
            self._events.tell(note)

        self._data.alter(work, done)

    def _apply(self, config: Config) -> None:
        old, self.config = self.config, config
        self._resolve()
        if not same_dataset(old, config):
            self._data.prepare(config)
        self._events.announce(Changed.CONFIG)

    def _follow_data(self, changed: Changed) -> None:
        if Changed.DATA in changed:
            if not same_dataset(self.config, self._data.loaded.config):
                self._revert_to(self._data.loaded.config)
            self._resolve()

    def _revert_to(self, good: Config) -> None:
        """A load has failed: go back to the data settings that worked, and keep other edits."""
        self.config = replace(self.config, data=good.data, seed=good.seed)
        undos = self._undos
        while undos and not (undos[-1].deletion or same_dataset(undos[-1].config, good)):
            undos.pop()
        if undos[-1:] == [_Undo(self.config)]:
            self._undos.pop()

    def _resolve(self) -> None:
        config = self.settled
        self._data.inputs = (
            self.choice.picks.inputs_for(self.config) if self.choice else (None, None)
        )
        dataset = self._data.dataset
        self.plans, self.problem = [], self._data.loaded.problem
        self.resolved = self.estimate = self._starting_network = None
        if dataset is None:
            return
        try:
            self.plans = plans = candidate_plans(config, dataset)
        except PerceptuiError as error:
            self.problem = str(error)
            return
        self.resolved = resolved_config(config, plans)
        network = plans[0].network
        self.estimate = estimate(
            dataset.encoder, network, config.precision, config.board, config, dataset.window
        )
