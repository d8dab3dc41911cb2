"""How often learning gets stuck, over many random starts."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import NamedTuple

from msgspec.structs import replace

from perceptui.core.cores import core_count
from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.model.config import Config, with_settings
from perceptui.core.training.run import Run


class StuckRate(NamedTuple):
    seeds: int  # tried so far
    stuck: list[int]  # the seeds that never reached the target
    steps: list[int]  # how long each of the others took


def stuck_rate(
    config: Config,
    dataset: Dataset,
    seeds: int = 100,
    report: Callable[[StuckRate], None] | None = None,
    stop: Event | None = None,
) -> StuckRate:
    """With no target error, stuck means that a training row is still wrong at the end."""
    config = with_settings(config, {"network.weights": None, "changes": None})
    target, stop = config.training.target_error, stop or Event()
    if not target and not dataset.encoder.classifies:
        raise PerceptuiError("Set a target error first, to say what counts as stuck.")

    def steps_taken(seed: int) -> int | None:
        if stop.is_set():
            return None
        run = Run(replace(config, seed=seed), dataset, points=0)
        planned = run.trainer.total_steps
        run.finish(stop=stop)
        if target:
            solved = run.trainer.step < planned and not run.trainer.diverged
        else:
            solved = run.scores(dataset.train).wrong == 0
        return run.trainer.step if solved else None

    tally = StuckRate(0, [], [])
    with ThreadPoolExecutor(core_count()) as pool:
        for seed, steps in enumerate(pool.map(steps_taken, range(seeds))):
            if stop.is_set():
                break
            if steps is None:
                tally = StuckRate(seed + 1, [*tally.stuck, seed], tally.steps)
            else:
                tally = StuckRate(seed + 1, tally.stuck, [*tally.steps, steps])
            if report:
                report(tally)
    return tally
