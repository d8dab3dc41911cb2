"""What a model will take of a board's flash, RAM and time, with no compiler and no weights."""

from bisect import bisect_left
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from perceptui.core.boards import BOARDS, DEFAULT_PRECISION, Board, Precision, find_board
from perceptui.core.data.encoder import Encoder
from perceptui.core.data.motion.window import Window
from perceptui.core.errors import PerceptuiError
from perceptui.core.firmware import costs, window_costs
from perceptui.core.firmware.blob import BITS, MAX_COUNT
from perceptui.core.firmware.circuit import Circuit, circuit_for
from perceptui.core.firmware.sampling import queue_for
from perceptui.core.firmware.shape import Shape
from perceptui.core.model.config import Config
from perceptui.core.model.familiarity import usual_size
from perceptui.core.net.settings import Architecture

if TYPE_CHECKING:
    from perceptui.core.firmware.quantize import BoardModel

# What our sketch takes on an Uno beside the model and the driver, then what its options add.
_SKETCH_FLASH, _SKETCH_RAM = 6_400, 390
_FLOAT_LIBRARY_FLASH = 750
_PINS_FLASH, _PIN_FLASH = 1_000, 18
_FAR_FLASH = 1_500
_QUEUE_FLASH, _QUEUE_RAM = 1_300, 20  # the code for the queue and `feed`, and their variables
_QUICK_ANSWER = 7.5  # ms, which leaves room for the estimate's error in a period at 120 Hz
_FEWEST_HIDDEN, _HIDDEN_STEP = 8, 4
_CALLS_STACK = 2_000  # left for the calls that a 32-bit core makes itself
_UNO = BOARDS["uno"]


class Estimate(NamedTuple):
    """A model's cost on a board. Sizes are in bytes.

    The first four count `model_predict` alone. For a model of motion they count all of
    `model_feed`, and the time is that from a window's last sample to its answer. Times have been
    measured on an Uno only, so for a 32-bit board they are still the Uno's: see `is_timed`.
    """

    flash: int
    ram: int
    cycles: int
    milliseconds: float
    fits: bool  # whether the whole sketch fits the board
    sketch_flash: int  # one of our sketches, without the code for `push`
    sketch_ram: int  # with its stack
    check_flash: int  # what the check for unknown readings adds; a fault detector is that alone
    check_milliseconds: float
    sample_milliseconds: float = 0  # for each other sample of a model of motion

    def text(self, board: Board) -> str:
        times = self.milliseconds, self.check_milliseconds, self.sample_milliseconds
        milliseconds, checking, sampling = (float(f"{time:.2g}") for time in times)
        samples = f", with {sampling:,g} ms for each reading" if sampling else ""
        time, check = "", f" Telling unknown readings adds {self.check_flash:,} bytes"
        if is_timed(board):
            time = f" and {milliseconds:,g} ms for each answer{samples}"
            check += f" and {checking:,g} ms"
        whole = f"Whether the sketch fits the {board.title} is for its compiler to say."
        whole += " Its pins are not checked."
        if board.is_known:
            least = "at least" if is_timed(board) else "very roughly"  # its core was not measured
            whole = (
                f"The whole sketch needs {least} {self.sketch_flash / board.flash:.0%} of the"
                f" {board.title}'s flash and {self.sketch_ram / board.ram:.0%} of its RAM."
            )
        return (
            f"Estimated: the model takes {self.flash:,} bytes of flash{',' if time else ' and'}"
            f" {self.ram:,} of RAM{time}.{f'{check}.' if self.check_flash else ''}\n{whole}"
        )


def is_timed(board: Board) -> bool:
    """Whether an estimate's times are this board's. All of our AVR boards run at 16 MHz."""
    return board.processor == "avr"


def estimate(
    encoder: Encoder,
    network: Architecture,
    precision: Precision | None,
    board: str,
    config: Config | None = None,
    window: Window | None = None,
) -> Estimate:
    layers = network.widths, network.activation, network.output
    shape = Shape(encoder, *layers, precision or DEFAULT_PRECISION, usual_size(encoder), window)
    return estimate_shape(shape, find_board(board), wired(config or Config(), shape))


def fitting_hidden(encoder: Encoder, window: Window, config: Config, usual: int) -> int:
    """The width for the one hidden layer of a model of motion: `usual`, or less if need be.

    It has to fit the config's board, and gives up to half its width for a quick answer. Where
    nothing fits, it is `usual`, since the model will need another board anyway.
    """

    def cost(width: int) -> Estimate:
        output: Literal["softmax", "linear"] = "softmax" if encoder.labels else "linear"
        network = Architecture((encoder.input_width, width, encoder.output_width), "relu", output)
        return estimate(encoder, network, config.precision, config.board, config, window)

    needs = {width: cost(width) for width in range(usual, _FEWEST_HIDDEN - 1, -_HIDDEN_STEP)}
    fitting = [width for width in needs if needs[width].fits]
    if not is_timed(find_board(config.board)):  # a 32-bit board has time for the usual width
        return fitting[0] if fitting else usual
    quick = (it for it in fitting if needs[it].milliseconds <= _QUICK_ANSWER and 2 * it >= usual)
    return next(quick, fitting[0] if fitting else usual)


def wired(config: Config, shape: Shape) -> Circuit:
    """The config's circuit. A rate that a sketch would refuse is no bar to an estimate."""
    circuit = circuit_for(replace(config, rate=None), shape)
    if shape.window and config.rate:  # the queue grows with it
        return circuit._replace(sensor=circuit.sensor._replace(rate=config.rate))
    return circuit


def estimate_shape(shape: Shape, board: Board, circuit: Circuit | None = None) -> Estimate:
    sensor, pins, _ = circuit or circuit_for(Config(), shape)
    precision, parts, blob = shape.precision, costs.code_parts(shape), shape.blob_bytes
    code = costs.total(costs.FLASH, parts, precision)
    if board.processor == "avr" and blob > MAX_COUNT:
        code += _FAR_FLASH
    ram = shape.buffer_bytes + costs.total(costs.STACK, costs.stack_parts(shape), precision)
    cycles = costs.total(costs.CYCLES, costs.steps(shape), precision)

    check_flash, check_ram, check_cycles = check_cost(shape, costs.uses_floats(shape))
    flash = code + shape.network_bytes
    if shape.encoder.detects:
        flash, ram, cycles = shape.network_bytes + check_flash, check_ram, check_cycles
        code = check_flash = check_cycles = 0
    code += check_cost(shape, has_floats=True)[0] - shape.check_bytes

    keys = sensor.keys
    # The check and the network take turns on the stack, unless the compiler merges their frames.
    stack = ram + check_ram * (not shape.encoder.detects) + 4 * (len(keys) + shape.widths[-1])
    sketch_ram = board.core_ram + _SKETCH_RAM + 4 * len(keys) + stack
    sample_cycles = 0
    if shape.window:
        more_flash, ram, more_cycles, sample_cycles = _window_cost(shape, ram, check_ram)
        flash, code = flash + check_flash + more_flash, code + more_flash + _QUEUE_FLASH
        cycles, check_flash, check_cycles = cycles + check_cycles + more_cycles, 0, 0
        stack = ram - window_costs.stream_bytes(shape.window) + 8 * len(keys)
        queue = _QUEUE_RAM + queue_for(sensor, board, True, True).ram
        sketch_ram = board.core_ram + _SKETCH_RAM + 8 * len(keys) + ram + queue
    sketch_flash = board.core_flash + _SKETCH_FLASH + len(",".join(keys).encode()) + code + blob
    if not costs.uses_floats(shape):
        sketch_flash += _FLOAT_LIBRARY_FLASH
    sketch_flash += sensor.flash + (_PINS_FLASH + _PIN_FLASH * len(pins) if pins else 0)
    sketch_ram += sensor.ram + 3 * len(pins)
    fits = sketch_flash <= board.flash and sketch_ram <= board.ram
    fits &= board.stack is None or stack + _CALLS_STACK <= board.stack
    time, *others = (1000 * count / _UNO.clock for count in (cycles, check_cycles, sample_cycles))
    return Estimate(flash, ram, cycles, time, fits, sketch_flash, sketch_ram, check_flash, *others)


def _window_cost(shape: Shape, *stacks: int) -> tuple[int, int, int, int]:
    """The flash that it adds; all the RAM; the cycles that it adds to an answer; a sample's."""
    total = costs.check_total
    frames = total(window_costs.STACK, window_costs.stack_parts(shape))
    return (
        total(window_costs.FLASH, window_costs.code_parts(shape)),
        window_costs.held_bytes(shape) + max(stacks) + frames,
        total(window_costs.ANSWER_CYCLES, window_costs.answer_steps(shape)),
        total(window_costs.SAMPLE_CYCLES, window_costs.sample_steps(shape)),
    )


def check_cost(shape: Shape, has_floats: bool) -> tuple[int, int, int]:
    """The flash, the stack and the cycles of the check for unknown readings, on an AVR."""
    code = costs.check_total(costs.CHECK_FLASH, costs.check_code_parts(shape, has_floats))
    return (
        code + shape.check_bytes,
        costs.check_total(costs.CHECK_STACK, costs.check_stack_parts(shape)) + shape.check.boxes,
        costs.check_total(costs.CHECK_CYCLES, costs.check_steps(shape)),
    )


def require_fit(model: "BoardModel", board: Board, circuit: Circuit | None = None) -> None:
    """Refuse a model that is too large, and say what would fit."""
    shape = model.shape
    needs = estimate_shape(shape, board, circuit)
    if needs.fits:
        return
    cures = [
        f"--precision {precision}"
        for precision in _narrower(shape.precision)
        if estimate_shape(shape._replace(precision=precision), board, circuit).fits
    ][:1]
    if hidden := _widest_fitting(shape, board, circuit):
        cures.append(f"a network trained with --hidden {hidden}")
    if others := [it.name for it in BOARDS.values() if estimate_shape(shape, it, circuit).fits]:
        cures.append(f"--board {'|'.join(others)}")
    stack = f" (its buffers must also fit a stack of {board.stack:,})" if board.stack else ""
    widened = model.report.widened
    why = "" if widened is None else f" It is float because int16 changes {widened:.2%} of answers."
    raise PerceptuiError(
        f"The model does not fit the {board.title}: as {shape.precision}, its sketch needs about"
        f" {needs.sketch_flash:,} of {board.flash:,} bytes of flash"
        f" and {needs.sketch_ram:,} of {board.ram:,} bytes of RAM{stack}.{why}"
        f" What would fit: {'; or '.join(cures) or 'fewer input columns and narrower layers'}."
    )


def _narrower(precision: Precision) -> list[Precision]:
    """The precisions with fewer bits, the widest first."""
    widest_first = sorted(BITS, key=BITS.__getitem__, reverse=True)
    return widest_first[widest_first.index(precision) + 1 :]


def _widest_fitting(shape: Shape, board: Board, circuit: Circuit | None) -> str | None:
    """The hidden layers, cut to the greatest width that fits."""
    inputs, *hidden, outputs = shape.widths

    def cut(limit: int) -> list[int]:
        return [min(width, limit) for width in hidden]

    def too_large(limit: int) -> bool:
        narrower = shape._replace(widths=(inputs, *cut(limit), outputs))
        return not estimate_shape(narrower, board, circuit).fits

    limit = bisect_left(range(1, max(hidden, default=0)), True, key=too_large)
    return ",".join(map(str, cut(limit))) if limit else None
