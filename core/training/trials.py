"""What a sweep and the search of the defaults share: trials on all cores, and sizes on a board."""

from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from enum import StrEnum
from threading import Event
from typing import NamedTuple, TypeVar

from perceptui.core.boards import DEFAULT_PRECISION, Precision, find_board
from perceptui.core.data.dataset import Dataset
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware.estimate import Estimate, estimate_shape, wired
from perceptui.core.firmware.quantize import quantize
from perceptui.core.firmware.shape import Shape
from perceptui.core.firmware.sketch import is_pushable
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import CheckSize
from perceptui.core.model.model import Model
from perceptui.core.net.engine_choice import side_by_side
from perceptui.core.net.settings import Architecture

Key = TypeVar("Key")
Result = TypeVar("Result")


class Fit(StrEnum):
    """Whether `export` will take a candidate's model for the config's board."""

    YES = "fits"
    AS_INT16 = "fits as int16"  # but not as float, which export takes if int16 changes answers
    NO = "too big"


class Size(NamedTuple):
    flash: int  # bytes
    fit: Fit
    pushable: bool


def size_on_board(
    config: Config, dataset: Dataset, network: Architecture, check: CheckSize
) -> Size:
    """What a network will take of the config's board, with this `check` for unknown readings."""
    board, precision = find_board(config.board), config.precision or DEFAULT_PRECISION
    layers = network.widths, network.activation, network.output
    shape = Shape(dataset.encoder, *layers, precision, check, dataset.window)
    circuit = wired(config, shape)
    size = estimate_shape(shape, board, circuit)
    if not size.fits:
        return Size(size.flash, Fit.NO, False)
    sure = (
        config.precision or estimate_shape(shape._replace(precision="float"), board, circuit).fits
    )
    return Size(size.flash, Fit.YES if sure else Fit.AS_INT16, is_pushable(shape, board, circuit))


def too_big_note(model: Model) -> str | None:
    """A line, if `export` will refuse the model for its config's board."""
    config, network, board = model.config, model.network, find_board(model.config.board)

    def needs(precision: Precision) -> Estimate:
        layers = network.widths, network.activation, network.output
        shape = Shape(model.encoder, *layers, precision, model.familiarity.size, model.window)
        return estimate_shape(shape, board, wired(config, shape))

    with suppress(PerceptuiError):  # no sketch can be made, and `export` says why
        size = needs(precision := config.precision or DEFAULT_PRECISION)
        if size.fits and not config.precision and not needs("float").fits:
            size = needs(precision := quantize(model).precision)
        if not size.fits:
            return (
                f"The model does not fit the {board.title}: as {precision} it needs about "
                f"{size.sketch_flash / board.flash:.0%} of its flash and "
                f"{size.sketch_ram / board.ram:.0%} of its RAM. Export says what would fit."
            )
    return None


def run_trials(
    trials: Mapping[Key, Callable[[], Result | None]], stop: Event
) -> Generator[tuple[Key, Result], None, None]:
    """Each result as it comes. It ends at the first None, which a trial gives once stopped."""
    with ThreadPoolExecutor(side_by_side()) as pool:
        futures = {pool.submit(trial): key for key, trial in trials.items()}
        try:
            for future in as_completed(futures):
                if (result := future.result()) is None:
                    break
                yield futures[future], result
        except BaseException:
            stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
