"""The default models of the five public sets of motion, on a simulated Uno."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from perceptui.core import api
from perceptui.core.boards import BOARDS
from perceptui.core.device.emulated.pretend.recording import Recording
from perceptui.core.device.emulated.rig import make_rig
from perceptui.core.device.ports import open_port
from perceptui.core.device.protocol import parse_answer
from perceptui.core.firmware.estimate import estimate_shape
from perceptui.core.firmware.folder import refresh_sketch
from perceptui.core.firmware.quantize import quantize
from perceptui.core.model.config import with_settings
from tests.benchmarks.harness import Row
from tests.benchmarks.motion import RATES, load
from tests.conftest import DATA
from tests.core.device.boards import Talk
from tests.core.device.stack_watch import least_spare, watch_stack
from tests.core.firmware import rig
from tests.core.firmware.rig.feeding import feed_cost_on_uno

UNO = BOARDS["uno"]
TIMED_SAMPLES = 6_000
MOST_CYCLES, MOST_MILLISECONDS, MOST_RAM = 2_400, 8, 900


def run():
    misestimates, mismatches = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, rate in RATES.items():
            data = DATA / "motion" / name
            model = api.train(data, rate=rate)
            on_board, takes = quantize(model), load(name).readings
            step = max(sum(map(len, takes)) // TIMED_SAMPLES, 1)
            samples = np.vstack(takes[::step])[:TIMED_SAMPLES]
            cost, guess = (
                feed_cost_on_uno(folder, on_board, samples),
                estimate_shape(on_board.shape, UNO),
            )
            figures = zip((guess.cycles, guess.flash, guess.ram), cost[1:], strict=True)
            misestimates += [abs(guessed / real - 1) for guessed, real in figures]
            yield cost_row(name, on_board, cost)
            verified = api.verify(model, "sim://uno", data=data, workspace=folder / "workspace")
            mismatches += verified.mismatches
            if name == "nano-gestures":
                yield from whole_sketch(model, np.vstack(takes[::4]), folder / "sketch")
    work = "All five sets: `verify`, on every recording"
    yield Row(work, f"{mismatches} mismatches", "", "0", not mismatches)
    worst = max(misestimates)
    yield Row(
        "Worst estimate of time, flash or RAM", f"{worst:.1%} off", "", "≤ 15%", worst <= 0.15
    )


def cost_row(name, model, cost):
    """The limit on a sample's cycles is for three axes."""
    milliseconds = 1000 * cost.answer_cycles / UNO.clock
    most_cycles = MOST_CYCLES * model.channels // 3
    return Row(
        f"{name}, {model.channels} axes, {'-'.join(map(str, model.shape.widths))}: `model_feed`",
        f"{cost.sample_cycles:,.0f} cycles a sample; answer in {milliseconds:.1f} ms;"
        f" {cost.ram} bytes of RAM, {cost.flash:,} of flash",
        "",
        f"≤ {most_cycles:,}; {MOST_MILLISECONDS} ms; {MOST_RAM}",
        cost.sample_cycles <= most_cycles
        and milliseconds <= MOST_MILLISECONDS
        and cost.ram <= MOST_RAM,
    )


def whole_sketch(model, samples, folder):
    """A minute through the simulated MPU-6050, with a command every second."""
    model = replace(model, config=with_settings(model.config, {"sensor": "mpu6050"}))
    on_board, rate = quantize(model), RATES["nano-gestures"]
    refresh_sketch(folder, model.config, on_board)
    watch_stack(folder / "sketch.ino")
    board = make_rig("sim://uno?fast", on_board, sketch=folder)
    recording = Recording(samples, np.full(len(samples), round(1 / rate, 6)))
    board.sensor.play(recording)
    readings, others = [], []
    with open_port("sim://uno", rig=board) as port:
        talk = Talk(port)
        while len(readings) < 60 * rate:
            line = talk.wait_for(lambda _: True)
            (readings if "#ms=" in line else others).append(line)
            if line.startswith("# spare"):
                talk.channel.send("id")
        lost = recording.skipped + recording.repeated
    steps = np.diff([int(re.search(r"#ms=(\d+)", line)[1]) for line in readings])
    lost += int(np.sum(steps > 1500 / rate))  # taken, but not printed
    spare = least_spare(others)
    flash = sum(rig.sizes(board.firmware.with_name("sketch.ino.elf"))[:2])
    yield Row(
        "nano-gestures: the whole sketch, with an MPU-6050",
        f"{flash:,} bytes of flash, {UNO.ram - spare:,} of RAM at the most",
        "",
        "Fits an Uno",
        flash <= UNO.flash and spare > 0,
    )
    events = sum(parse_answer(line) is not None for line in readings)
    replies = sum(line.startswith("ok id") for line in others)
    work = f"A minute of it at {rate} Hz, streaming, with {events} events and {replies} commands"
    yield Row(work, f"{lost} of {len(readings):,} samples lost", "", "0", not lost)
