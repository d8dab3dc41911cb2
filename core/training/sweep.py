"""Searches settings on all cores. Trials are judged on a validation split, never on test rows."""

import hashlib
import random
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from math import prod
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from perceptui.core.boards import find_board
from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_json, write_atomic
from perceptui.core.firmware.estimate import estimate_shape, wired
from perceptui.core.firmware.quantize import quantize
from perceptui.core.model.config import Config, with_settings
from perceptui.core.model.options import OPTIONS, format_setting, full_key, parse_setting
from perceptui.core.net.engine_choice import choose_engine
from perceptui.core.training.plan import candidate_plans, resolved_config
from perceptui.core.training.scoring import familiarity_of
from perceptui.core.training.search import start_run
from perceptui.core.training.trials import Fit, run_trials, size_on_board
from perceptui.core.wording import counted

Space = Mapping[str, Sequence[Any]]  # the values to try for each setting

MAX_TRIALS = 100_000
DEFAULT_SPACE: Space = {
    "network.hidden": [(8,), (16,), (40,), (16, 16), (40, 40)],
    "training.learning_rate": [0.003, 0.01, 0.03],
}
SIZES: Space = {
    "network.hidden": [
        (),
        *((width,) for width in (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128)),
        *((width, width) for width in (4, 8, 12, 16, 24, 40)),
    ]
}
_SECONDS_BETWEEN_SAVES = 1.0


class Trial(msgspec.Struct, frozen=True):
    score: float  # the network's own accuracy, or R² for a regression
    loss: float
    diverged: bool = False


class Candidate(NamedTuple):
    """One combination of settings, over the seeds that have been tried so far."""

    settings: dict[str, Any]
    config: Config  # the user's config with these settings
    widths: tuple[int, ...]
    flash: int  # bytes, on the config's board
    fit: Fit
    trials: tuple[Trial, ...] = ()

    @property
    def fits(self) -> bool:
        return self.fit is Fit.YES

    @property
    def score(self) -> float:
        return fmean(trial.score for trial in self.trials)

    @property
    def loss(self) -> float:
        return fmean(trial.loss for trial in self.trials)

    @property
    def spread(self) -> float:
        return pstdev(trial.score for trial in self.trials)

    @property
    def diverged(self) -> bool:
        return any(trial.diverged for trial in self.trials)

    @property
    def label(self) -> str:
        return "  ".join(
            f"{OPTIONS[key].label} {format_setting(value)}" for key, value in self.settings.items()
        )


def parse_space(texts: Sequence[str]) -> Space:
    """From texts such as `learning_rate=0.01,0.1` and `hidden=none/8/40,40`."""
    space = {}
    for text in texts:
        name, _, values = text.partition("=")
        key = full_key(name)
        if key not in OPTIONS or not key.startswith(("network.", "training.")) or not values:
            raise PerceptuiError(
                f"Cannot sweep {text}. Give a network or training setting and its values, "
                "such as learning-rate=0.01/0.1 or hidden=8/16/40,40."
            )
        if OPTIONS[key].form not in ("widths", "range", "labels"):  # their values hold commas
            values = values.replace(",", " ")
        parsed = [parse_setting(key, value) for value in values.replace("/", " ").split()]
        space[key] = list(dict.fromkeys(parsed))
    return space


class Sweep:
    """Trains a network for each combination of settings and each seed, and ranks them.

    The combinations are the whole grid, or `count` drawn from it. Each trial trains on part of the
    training rows and is scored on the rest of them, so the test rows stay unseen.
    With a `folder`, finished trials are kept there, so the same sweep goes on where it stopped.
    """

    def __init__(
        self,
        config: Config,
        dataset: Dataset,
        space: Space,
        *,
        seeds: int = 3,
        count: int | None = None,
        folder: Path | None = None,
    ) -> None:
        if dataset.encoder.detects:
            raise PerceptuiError("A fault detector has no network, so there is nothing to sweep.")
        self._dataset = dataset
        self._familiarity = familiarity_of(dataset)
        self.validation = dataset.validation(config.seed)
        self._seeds = [(config.seed + offset) % 2**32 for offset in range(min(seeds, MAX_TRIALS))]
        config = replace(config, changes=())
        self._candidates: list[Candidate] = []
        self._keys: list[list[str]] = []
        for settings in combinations(space, count, seeds, config.seed):
            self._add_candidate(config, settings)
        rows = [
            part.source_rows.tobytes() for part in (self.validation.train, self.validation.test)
        ]
        name = _digest(dataset.table.fingerprint, dataset.encoder, rows, choose_engine().name)
        self._path = folder / f"{name}.json" if folder else None
        self._trials: dict[str, Trial] = {}
        if self._path:
            with suppress(PerceptuiError, msgspec.ValidationError):
                self._trials = msgspec.convert(read_json(self._path), dict[str, Trial])

    @property
    def total(self) -> int:
        return len(self._candidates) * len(self._seeds)

    @property
    def done(self) -> int:
        return sum(key in self._trials for keys in self._keys for key in keys)

    def run(
        self, stop: threading.Event | None = None, smallest: float | None = None
    ) -> Iterator[float]:
        """Train what is left, giving the fraction done after each trial.

        Then make sure whether the winner fits: `best()`, or `smallest(points)` if that is given.
        """
        stop = stop or threading.Event()
        yield from self._run_trials(stop)
        while not stop.is_set():
            first = self.best()
            if smallest is not None:
                first = next((it for it in self._within(smallest) if it.fit is not Fit.NO), None)
            if first is None or first.fit is not Fit.AS_INT16:
                break
            self._confirm_fit(first, stop)

    def _run_trials(self, stop: threading.Event) -> Iterator[float]:
        todo = {
            keys[turn]: replace(candidate.config, seed=seed)
            for turn, seed in enumerate(self._seeds)
            for candidate, keys in zip(self._candidates, self._keys, strict=True)
            if keys[turn] not in self._trials
        }
        for part in (self.validation.train, self.validation.test):
            part.inputs, part.targets  # noqa: B018 - made once, before the threads share them
        saved = time.monotonic()
        trials = {key: partial(self._try, config, stop) for key, config in todo.items()}
        try:
            with closing(run_trials(trials, stop)) as results:
                for finished, (key, trial) in enumerate(results, 1):
                    self._trials[key] = trial
                    if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                        saved = time.monotonic()
                        self._save()
                    yield 1 - (len(todo) - finished) / self.total
        finally:
            self._save()

    def ranking(self) -> list[Candidate]:
        """The candidates that have been tried, best first. Any that diverged come last."""
        tried = [
            candidate._replace(trials=trials)
            for candidate, keys in zip(self._candidates, self._keys, strict=True)
            if (trials := tuple(self._trials[key] for key in keys if key in self._trials))
        ]
        return sorted(tried, key=lambda it: (it.diverged, -it.score, it.fit is Fit.NO, it.loss))

    def best(self) -> Candidate | None:
        return next((it for it in self.ranking() if not it.diverged), None)

    def smallest(self, points: float) -> Candidate | None:
        """The least flash that fits the board and loses at most `points` against the best."""
        return next((candidate for candidate in self._within(points) if candidate.fits), None)

    def reason(self, points: float | None = None) -> str:
        """Why `best()` won or, with `points`, `smallest(points)`. Empty if there is no winner."""
        winner, best = self.best() if points is None else self.smallest(points), self.best()
        if winner is None or best is None:
            return ""
        form = ".2%" if self._dataset.encoder.classifies else ".4f"
        score, board = f"{winner.score:{form}}", find_board(winner.config.board).title
        if points is not None:
            enough = sum(it.fit is not Fit.NO for it in self._within(points))
            lost = f"{points:g} point{'s' * (points != 1)}"
            return (
                f"Of {enough:,} that fit the {board} and lose at most {lost} against the best "
                f"({best.score:{form}}), it takes the least flash: {winner.flash:,} bytes, "
                f"for {score}."
            )
        others = [it for it in self.ranking()[1:] if not it.diverged]
        if not others:
            return f"It scored {score}, and no other gave a result."
        second, tied = others[0], sum(it.score == winner.score for it in others)
        if not tied:
            luck = winner.score - second.score < max(winner.spread, second.spread)
            return f"It scored highest: {score}, against {second.score:{form}} for the next." + (
                " Seeds differ by more than that, so it may be luck." * luck
            )
        tie = f"It ties with {counted(tied, 'other')} at {score}"
        if second.fit is Fit.NO and winner.fit is not Fit.NO:
            return f"{tie}, and is the only one of them that fits the {board}."
        if second.loss == winner.loss:
            return f"{tie} and in its error, and was tried first."
        return f"{tie}, and has the lowest error: {winner.loss:.3g}, against {second.loss:.3g}."

    def _within(self, points: float) -> list[Candidate]:
        """The candidates that lose at most `points` against the best, smallest first."""
        ranking = [candidate for candidate in self.ranking() if not candidate.diverged]
        enough = [it for it in ranking if it.score >= ranking[0].score - points / 100 - 1e-12]
        return sorted(enough, key=lambda candidate: candidate.flash)

    def _confirm_fit(self, candidate: Candidate, stop: threading.Event) -> None:
        """Only its trained weights show which precision export will take."""
        run = start_run(candidate.config, self._dataset, 0, skip=stop)
        if run.finish(stop=stop).conclude(stop=stop).concluded:
            on_board = quantize(run.model())
            config, shape = candidate.config, on_board.shape
            size = estimate_shape(shape, find_board(config.board), wired(config, shape))
            known = {"flash": size.flash, "fit": Fit.YES if size.fits else Fit.NO}
            self._candidates = [
                it._replace(**known) if it.settings == candidate.settings else it  # type: ignore[arg-type]
                for it in self._candidates
            ]

    def _add_candidate(self, base: Config, settings: dict[str, Any]) -> None:
        config = with_settings(base, settings)
        # The default layers depend on the number of rows, and it is the whole set that is exported.
        network = candidate_plans(config, self._dataset)[0].network
        # They are written in, or the search of the defaults might train others.
        config = replace(config, network=replace(config.network, hidden=network.hidden))
        size = size_on_board(config, self._dataset, network, self._familiarity.size)
        self._candidates.append(Candidate(settings, config, network.widths, size.flash, size.fit))
        resolved = resolved_config(config, candidate_plans(config, self.validation))
        # Each trial is known by all that decides it, so that sweeps can share results.
        self._keys.append(
            [_digest(resolved.network, resolved.training, seed) for seed in self._seeds]
        )

    def _try(self, config: Config, stop: threading.Event) -> Trial | None:
        run = start_run(config, self.validation, 0, skip=stop).finish(stop=stop)
        if not run.finished:
            return None
        scores = run.scores()
        return Trial(scores.accuracy or scores.r2 or 0.0, scores.loss or 0.0, run.trainer.diverged)

    def _save(self) -> None:
        if self._path:
            with suppress(PerceptuiError):  # the results are still good without their cache
                write_atomic(self._path, msgspec.json.encode(self._trials))


def combinations(space: Space, count: int | None, seeds: int, seed: int) -> list[dict[str, Any]]:
    size = prod(map(len, space.values()))
    if not 0 < min(count or size, size) * seeds <= MAX_TRIALS:
        raise PerceptuiError(
            f"A sweep has from 1 to {MAX_TRIALS:,} runs. Try other values or fewer seeds, "
            "or a random search."
        )
    chosen = (
        random.Random(seed).sample(range(size), count) if count and count < size else range(size)
    )
    found = []
    for index in chosen:
        settings = {}
        for key, values in space.items():
            index, position = divmod(index, len(values))
            settings[key] = values[position]
        found.append(settings)
    return found


def _digest(*parts: Any) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:20]
