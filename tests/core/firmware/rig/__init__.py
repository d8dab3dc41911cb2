"""Compiles an exported header and replays rows through it, on the PC or on a simulated AVR."""

import atexit
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

HERE = Path(__file__).parent
STRICT = [
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wconversion",
    "-Wdouble-promotion",
    "-pedantic",
    "-Werror",
]
SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} is not installed")


class Replay(NamedTuple):
    outputs: np.ndarray
    labels: np.ndarray
    familiar: np.ndarray
    novelty: np.ndarray

    def assert_matches(self, twin, raw):
        np.testing.assert_array_equal(self.outputs.view("u4"), twin.predict(raw).view("u4"))
        np.testing.assert_array_equal(self.labels, twin.classify(raw))
        np.testing.assert_array_equal(self.familiar, twin.familiar(raw))
        np.testing.assert_array_equal(self.novelty, twin.novelty(raw))
        np.testing.assert_array_equal(self.familiar, self.novelty <= 1)


class Cost(NamedTuple):
    """What `model_predict` adds to a program, at -Os."""

    cycles: float  # the mean
    flash: int
    ram: int  # static data and stack


def run(*command, feed=b""):
    done = subprocess.run(list(map(str, command)), input=feed, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done


def build(folder, header, *compiler, source=HERE / "replay.c"):
    (folder / "model.h").write_text(header, encoding="utf-8")
    run(*compiler, "-I", folder, source, "-o", folder / "program", "-lm")
    return folder / "program"


def replay_on_pc(folder, header, raw, flags=SANITIZED):
    program = build(folder, header, "gcc", "-std=gnu99", *STRICT, *flags)
    return parse(run(program, feed=_feed(raw)).stdout, len(raw))


def replay_on_avr(folder, header, raw, mcu="atmega328p", flags=()):
    program = _build_for_avr(folder, header, mcu, *STRICT, *flags)
    return parse(run(stopwatch(), mcu, program, feed=_feed(raw)).stdout, len(raw))


def cost_on_uno(folder, header, raw, flags=()):
    """Also gives the outputs."""
    flags = ["atmega328p", "-DPREDICT_ONLY", *flags]
    bare = sizes(_build_for_avr(folder, header, *flags, "-DWITHOUT_MODEL"))
    program = _build_for_avr(folder, header, *flags)
    text, data, bss = sizes(program) - bare
    done = run(stopwatch(), "atmega328p", program, feed=_feed(raw))
    cycles, stack = np.array(done.stderr.split(), int).reshape(-1, 2).T
    cost = Cost(float(cycles.mean()), int(text + data), int(data + bss + stack.max()))
    return cost, parse(done.stdout, len(raw)).outputs


def check_cost_on_uno(folder, header, raw):
    """The cycles and the stack of `model_familiar`, and the flash that it adds to the network's."""
    network, both, alone = (
        cost_on_uno(folder, header, rows, flags)[0]
        for rows, flags in [
            (raw[:1], []),
            (raw[:1], ["-DWITH_CHECK"]),
            (raw, ["-DWITH_CHECK", "-DWITHOUT_NETWORK"]),
        ]
    )
    return alone._replace(flash=both.flash - network.flash)


def _build_for_avr(folder, header, mcu, *flags):
    return build(folder, header, "avr-gcc", f"-mmcu={mcu}", "-std=c99", "-Os", *flags)


def sizes(program):
    return np.array(run("avr-size", program).stdout.splitlines()[1].split()[:3], int)


@cache
def stopwatch():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    run("gcc", "-O2", HERE / "stopwatch.c", "-o", folder / "stopwatch", "-lsimavr", "-lelf")
    return folder / "stopwatch"


def _feed(raw):
    return np.asarray(raw, "<f4").tobytes()


def parse(answers, rows):
    words = np.frombuffer(answers, "<i4").reshape(rows, -1)
    floats = words.view("<f4")
    return Replay(floats[:, :-3], words[:, -3], words[:, -2].astype(bool), floats[:, -1])
