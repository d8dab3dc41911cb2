"""The workbench behind a pty at 120x40: what it writes, and how soon it answers."""

import tempfile
import time
from operator import truediv
from pathlib import Path
from statistics import median, quantiles

import psutil

from perceptui.core.formats.sources import load_data, load_model, open_sources
from perceptui.core.model.config import save_config, with_settings
from perceptui.core.training.run import Run
from perceptui.core.training.workspace import Workspace
from tests.benchmarks.harness import MUSHROOMS, Row, best_of
from tests.tui.terminal import Terminal

SIZE = (120, 40)
DOWN, UP, RIGHT = "\x1b[B", "\x1b[A", "\x1b[C"
POINTER = "▸".encode()
VIEWS = {"curves": "Error", "inside": "Weights", "score": "Confusion", "try": "Try your own"}


def run():
    with tempfile.TemporaryDirectory() as folder:
        yield first_frame(Path(folder))
        yield from motion_traffic(Path(folder) / "motion")
        yield from traffic(Path(folder))
        yield from under_load(Path(folder))


def listen(terminal, seconds):
    """The number of bytes that come in the next `seconds`."""
    before, end = len(terminal.output), time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        terminal.read(left)
    return len(terminal.output) - before


def first_frame(folder):
    def once(attempt):
        started = time.perf_counter()
        with Terminal(
            "traffic-light", size=SIZE, folder=folder, NUMBA_CACHE_DIR=str(folder / attempt)
        ) as terminal:
            terminal.until(lambda: b"help" in terminal.output)
            seconds = time.perf_counter() - started
            for compiler in psutil.Process(terminal.process.pid).children(recursive=True):
                compiler.kill()
        return seconds

    seconds = median(map(once, "abcde"))
    return Row("First frame, nothing compiled", f"{seconds:.2f} s", "", "1 s", seconds <= 1)


def traffic(folder, example="circles", size=SIZE):
    with Terminal(example, size=size, folder=folder) as terminal:
        terminal.send("3t")
        terminal.sees("Run 1 · finished")
        for number, (view, title) in enumerate(VIEWS.items(), 2):
            terminal.sees(f"─ {title}")
            terminal.send("r")
            before, started = len(terminal.output), time.perf_counter()
            terminal.sees(f"Run {number} · finished")
            rate = (len(terminal.output) - before) / (time.perf_counter() - started) / 1000
            work = f"Output while training, {view} view"
            yield Row(work, f"{rate:.1f} kB/s", "", "8 kB/s", rate <= 8)
            terminal.send("v")

        terminal.send("r2V")
        terminal.sees("─ Random starts")
        rate = listen(terminal, 4) / 4000
        yield Row("Output while training, seeds view", f"{rate:.1f} kB/s", "", "8 kB/s", rate <= 8)
        terminal.send("3")
        terminal.sees(f"Run {number + 1} · finished")

        listen(terminal, 2)
        process, seconds = psutil.Process(terminal.process.pid), 10
        before = sum(process.cpu_times()[:2])
        written = listen(terminal, seconds)
        share = (sum(process.cpu_times()[:2]) - before) / seconds
        ours, met = f"{written} bytes, {share:.1%} of a core", not written and share < 0.01
        yield Row("Idle for 10 s", ours, "", "0 bytes, under 1%", met)
        terminal.send("q")
        terminal.exit_status()


def motion_traffic(folder, size=SIZE):
    folder.mkdir()
    for example, scene in (("gestures", "wave"), ("vibration", "rattling")):
        with Terminal(example, size=size, folder=folder) as terminal:
            terminal.sees("windows of")
            terminal.send("3>t4")
            terminal.sees("= same")
            while f"[{scene}]" not in terminal.text():
                terminal.send(RIGHT)
                listen(terminal, 1)
            listen(terminal, 15)  # until the traces fill their panel
            rate = listen(terminal, 10) / 10_000
            work = f"Output of the live panel, {example}"
            yield Row(work, f"{rate:.1f} kB/s", "", "8 kB/s", rate <= 8)
            terminal.send("q")
            terminal.exit_status()


def under_load(folder):
    """Mushrooms at full speed, with ten keys a second.

    Both speeds are by the wall clock. A shared processor's own speed drifts, so each run is set
    against a headless one just before it, and the median counts.
    """
    config = with_settings(open_sources([MUSHROOMS]).config, {"training.iterations": 400_000})
    save_config(config, folder / "long.toml")
    dataset = load_data(config.data, config.seed)
    workspace, waits, headless, watched = Workspace(folder / "long"), [], [], []
    with Terminal("long.toml", "--workspace", workspace.root, size=SIZE, folder=folder) as terminal:
        for number in range(1, 10):
            headless.append(best_of(1, lambda: Run(config, dataset, points=0).finish().model()))
            terminal.send("3n")
            terminal.sees(f"Run {number} · paused")
            listen(terminal, 0.5)
            terminal.send("t")
            started, first = time.time(), len(terminal.output)
            while b"Press 4" not in terminal.output[first:]:
                before, sent = len(terminal.output), time.perf_counter()
                terminal.send(UP if len(waits) % 2 else DOWN)
                terminal.until(lambda before=before: POINTER in terminal.output[before:])
                waits.append(time.perf_counter() - sent)
                listen(terminal, 0.1)
            watched.append(workspace.record(number).saved - started)
    share = median(map(truediv, headless, watched))
    slow = quantiles(waits, n=20)[-1] * 1000
    work = "A key during full-speed training, 95th percentile"
    yield Row(work, f"{slow:.0f} ms", "", "50 ms", slow <= 50)
    yield Row(
        "Training speed in the workbench", f"{share:.0%} of headless", "", "90%", share >= 0.9
    )
    # Unlike the row above, this one does not move when the processor's own speed does.
    models = (load_model(workspace.model_path(number)) for number in range(1, len(watched) + 1))
    learning = sum(model.metrics.train_seconds for model in models) / sum(watched)
    yield Row("Share of that time spent learning", f"{learning:.0%}", "", "", None)
