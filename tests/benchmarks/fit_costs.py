"""Prints the tables of core/firmware/costs.py, from models compiled and run on a simulated Uno.

With the argument `window`, it prints those of window_costs.py, which build on them.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from perceptui.core.boards import BOARDS
from perceptui.core.firmware import costs, window_costs
from perceptui.core.firmware.blob import BITS
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.header import render_header
from perceptui.core.firmware.quantize import quantize
from tests.core.firmware import rig
from tests.core.firmware.random_models import ramped, random_model, usual_detector, usual_model
from tests.core.firmware.rig.feeding import feed_cost_on_uno
from tests.core.firmware.window_models import restless_recording, usual_window_model

SEEDS = range(100, 190)  # the tests and the benchmark judge the estimates on other models


def measure(precision, folder):
    for seed in SEEDS:
        model = usual_model(seed) if seed % 3 else random_model(seed)
        for form in [model] if seed % 2 else [model, ramped(model, seed)]:
            board_model = quantize(form, precision)
            if len(board_model.blob()) < 20_000:
                cost, _ = rig.cost_on_uno(folder, render_header(board_model), form.example_rows[:8])
                yield board_model.shape, cost


def measure_check(folder):
    for seed in SEEDS:
        model = (usual_detector, random_model, usual_model, usual_model)[seed % 4](seed)
        board_model, raw = quantize(model, "int16"), model.example_rows[:30]
        header, shape = render_header(board_model), board_model.shape
        if shape.encoder.detects:
            cost, _ = rig.cost_on_uno(folder, header, raw)
            yield shape, cost._replace(flash=cost.flash - shape.network_bytes)
        else:
            yield shape, rig.check_cost_on_uno(folder, header, raw)


def fit(samples, count_parts, field, known):
    """The cost of each part, for the least relative error in `field` beyond its `known` share."""
    counts = [count_parts(shape) for shape, _ in samples]
    parts = sorted(set().union(*counts), key=str.lower)
    totals = np.array([getattr(cost, field) for _, cost in samples])
    matrix = np.array([[count[part] for part in parts] for count in counts]) / totals[:, None]
    unknown = 1 - np.array([known(shape) for shape, _ in samples]) / totals
    return dict(zip(parts, nnls(matrix, unknown)[0], strict=True))


def tables(samples):
    for name, *how in [
        ("FLASH", costs.code_parts, "flash", lambda shape: shape.network_bytes),
        ("STACK", costs.stack_parts, "ram", lambda shape: shape.buffer_bytes),
        ("CYCLES", costs.steps, "cycles", lambda shape: 0),
    ]:
        fits = [fit(of_precision, *how) for of_precision in samples]
        yield f"{name}: Costs = {{"
        for part in fits[1]:
            figures = (one.get(part, 0) for one in fits)
            rounded = (
                f"{figure:.{int(0 < figure < 40 and name == 'CYCLES')}f}" for figure in figures
            )
            yield f'    "{part}": ({", ".join(rounded)}),'
        yield "}"


def check_tables(samples):
    def code_parts(shape):
        return costs.check_code_parts(shape, costs.uses_floats(shape))

    for name, *how in [
        ("FLASH", code_parts, "flash", lambda shape: shape.check_bytes),
        ("STACK", costs.check_stack_parts, "ram", lambda shape: shape.check.boxes),
        ("CYCLES", costs.check_steps, "cycles", lambda shape: 0),
    ]:
        figures = {part: round(float(cost), 1) for part, cost in fit(samples, *how).items()}
        yield f"CHECK_{name}: dict[str, float] = {figures}"


def window_tables(folder):
    samples = []
    for seed in SEEDS[:30]:
        model = quantize(usual_window_model(seed), "int16")
        samples.append((model.shape, feed_cost_on_uno(folder, model, restless_recording(model))))
    for name, parts, field, estimated in [
        ("FLASH", window_costs.code_parts, "flash", "flash"),
        ("STACK", window_costs.stack_parts, "ram", "ram"),
        ("SAMPLE_CYCLES", window_costs.sample_steps, "sample_cycles", "sample_milliseconds"),
        ("ANSWER_CYCLES", window_costs.answer_steps, "answer_cycles", "cycles"),
    ]:
        setattr(window_costs, name, Counter())  # so that the estimate is of all the rest

        def known(shape, estimated=estimated):
            return getattr(estimate_shape(shape, BOARDS["uno"]), estimated)

        figures = {part: round(cost) for part, cost in fit(samples, parts, field, known).items()}
        yield f"{name}: dict[str, float] = {figures}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["window"]:
            print(*window_tables(Path(scratch)), sep="\n")
            sys.exit()
        print(*tables([list(measure(precision, Path(scratch))) for precision in BITS]), sep="\n")
        print(*check_tables(list(measure_check(Path(scratch)))), sep="\n")
