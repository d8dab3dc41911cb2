"""`model_predict` on a simulated ATmega328P at -Os, float conversion included, beside emlearn.

emlearn is timed in both its modes for networks, loadable and inline, and the faster one counts.
Both use floats: in 0.23, its fixed-point layers are a stub that computes nothing.
"""

import tempfile
from pathlib import Path
from unittest.mock import patch

import emlearn
import numpy as np
from emlearn import cgen
from emlearn.net import c_generate_net_inline, c_generate_net_loadable

from perceptui import core
from perceptui.core.boards import BOARDS
from perceptui.core.data.reading.files import read_table
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.header import render_header
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.sources import load_data, load_model, open_sources
from tests.benchmarks.harness import MUSHROOMS, Row
from tests.conftest import DATA
from tests.core.firmware import rig
from tests.training import train

TIMED_ROWS = 200


def generate_inline(*network):
    """emlearn 0.23 fails to write the name of an activation here, so it is helped over that."""
    constant = cgen.constant

    def or_name(value, dtype):
        return value if isinstance(value, str) else constant(value, dtype)

    with patch.object(cgen, "constant", or_name):
        return c_generate_net_inline(*network)


EMLEARN_MODES = [
    (c_generate_net_loadable, "peer_regress(in, MODEL_INPUTS, out, MODEL_OUTPUTS)"),
    (
        generate_inline,
        "(peer_infer(in, MODEL_INPUTS, peer_activations1, peer_activations2,"
        " peer_activations_length),"
        " __builtin_memcpy(out, peer_activations2, MODEL_OUTPUTS * sizeof(float)))",
    ),
]


def run():
    light = load_model(DATA / "elektor" / "traffic-light-weights.json")
    colours = np.random.default_rng(1).integers(0, 256, (20_000, 3)) / np.float32(255)
    mushrooms = load_model(DATA / "evolve" / "mushrooms-final.json")
    table = read_table([DATA / "evolve" / "mushrooms-output.tsv"])
    published = table.raw(mushrooms.encoder.inputs)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        peer = bench.emlearn(light, colours)
        cost = yield from bench.compare("Elektor", light, "int16", colours, peer, 4_800)
        yield Row(
            "Elektor 3-6-4, int16: flash and RAM",
            f"{cost.flash:,} and {cost.ram} bytes",
            f"emlearn, float {peer.flash:,} and {peer.ram}",
            "≤ 2,048 and 100",
            cost.flash <= 2_048 and cost.ram <= 100,
        )
        for precision in ("int8", "float"):
            yield from bench.compare("Elektor", light, precision, colours, peer)
        peer = bench.emlearn(mushrooms, published)
        yield from bench.compare("evolve", mushrooms, "int16", published, peer, 90_000)
        yield from bench.compare("evolve", mushrooms, "int8", published, peer, 40_000)
        for name, sources in [("traffic-light", []), ("mushrooms", [MUSHROOMS])]:
            model = train(open_sources([name, *sources]).config)
            rows = load_data(model.config.data, model.config.seed).train.sample(1000).raw
            yield from bench.compare(f"Default {name}", model, "int16", rows)
            header, raw = render_header(quantize(model, "int16")), rows[:TIMED_ROWS]
            check = rig.check_cost_on_uno(bench.folder, header, raw)
            ours = f"{check.cycles:,.0f} cycles, {check.flash:,} and {check.ram} bytes"
            yield Row(f"Default {name}: `model_familiar`, its flash and RAM", ours, "", "", None)
        yield from bench.ramps()
    worst = max(bench.misestimates)
    work = "Worst estimate of cycles, flash or RAM above"
    yield Row(work, f"{worst:.1%} off", "", "≤ 15%", worst <= 0.15)


class Bench:
    def __init__(self, folder):
        self.folder, self.misestimates = folder, []

    def compare(self, name, model, precision, raw, peer=None, most_cycles=None):
        """Yields a row for speed and one for accuracy, and returns the cost."""
        board_model, timed = quantize(model, precision, raw), raw[:TIMED_ROWS]
        cost, outputs = rig.cost_on_uno(self.folder, render_header(board_model), timed)
        assert np.array_equal(outputs, board_model.predict(timed))
        guess = estimate_shape(board_model.shape, BOARDS["uno"])
        self.misestimates += [
            abs(getattr(guess, at) / getattr(cost, at) - 1) for at in cost._fields
        ]

        work = f"{name} {'-'.join(map(str, model.network.widths))}, {precision}"
        theirs = peer or ""
        if isinstance(peer, rig.Cost):
            theirs = f"emlearn, float {peer.cycles:,.0f} ({peer.cycles / cost.cycles:.1f}×)"
        goal = (f"≤ {most_cycles:,}", cost.cycles <= most_cycles) if most_cycles else ("", None)
        yield Row(f"{work}: cycles", f"{cost.cycles:,.0f}", theirs, *goal)

        error, agreement = board_model.report.max_error, board_model.report.label_agreement
        if most_cycles:
            goals = {
                "int16": ("error ≤ 0.01", error <= 0.01),
                "int8": ("≥ 99.8%", agreement >= 0.998),
            }
            goal = goals[precision]
        ours = f"error {error:.2g}; {agreement:.3%} of labels agree"
        yield Row(f"{work}: against the float model, {len(raw):,} rows", ours, "", *goal)
        return cost

    def ramps(self):
        for ramps in (0, 8):
            model = core.train(DATA / "tables" / "robot.csv", ramps=ramps, hidden=[32])
            header = render_header(quantize(model, "int16"))
            cost, _ = rig.cost_on_uno(self.folder, header, model.example_rows[:TIMED_ROWS])
            work = f"Robot, 24 numbers with {ramps or 'no'} ramps, 32 neurons, int16"
            ours = f"{cost.cycles:,.0f} cycles, {cost.flash:,} bytes of flash, {cost.ram} of RAM"
            yield Row(work, ours, "", "", None)

    def emlearn(self, model, raw):
        """Its cost for the same network in its fastest mode, or why it has none."""
        network, timed = model.network, raw[:TIMED_ROWS]
        layers = ["logistic"] * len(network.weights), [w.T for w in network.weights], network.biases
        flags = ["-I", emlearn.includedir, "-std=gnu99", "-ffunction-sections", "-Wl,--gc-sections"]
        costs = []
        for generate, call in EMLEARN_MODES:
            header = (
                "#include <avr/io.h>\n"
                f"#define MODEL_INPUTS {network.widths[0]}\n"
                f"#define MODEL_OUTPUTS {network.widths[-1]}\n"
                f"#ifndef WITHOUT_MODEL\n{generate(*layers, 'peer')}\n#endif\n"
                f"#define model_predict(in, out) {call}\n"
            )
            try:
                cost, outputs = rig.cost_on_uno(self.folder, header, timed, flags)
            except AssertionError as failure:
                if "region `data'" not in str(failure):
                    raise
                continue
            assert np.allclose(outputs, model.scores(timed), atol=1e-3)
            costs.append(cost)
        return min(costs, default="emlearn does not link: its weights need RAM")
