"""The Device tab in a real process: a flood of lines, a live correction, and its cost at rest."""

import itertools
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.benchmarks.harness import Row
from tests.benchmarks.workbench import SIZE, listen
from tests.core.device.cables import Cable
from tests.tui.terminal import Terminal

LINES_PER_SECOND = 10_000
FLOOD_SECONDS = 30
WATCH_SECONDS = 5
LEFT, END, ENTER = "\x1b[D", "\x1b[F", "\r"


def run():
    for benchmark in (flood, correction, at_rest):
        with tempfile.TemporaryDirectory() as folder:
            yield from benchmark(Path(folder))


def stream(cable):
    """Gives the seconds that it took: a reader that falls behind holds it up."""
    start, batch = time.perf_counter(), LINES_PER_SECOND // 200
    for first in range(0, LINES_PER_SECOND * FLOOD_SECONDS, batch):
        time.sleep(max(start + first / LINES_PER_SECOND - time.perf_counter(), 0))
        numbers = range(first, first + batch)
        cable.say(b"".join(b"n:%d R:%d G:%d\r\n" % (n, n % 251, n * 7 % 97) for n in numbers))
    return time.perf_counter() - start


def flood(folder):
    with (
        Cable(folder / "tty") as cable,
        Terminal("traffic-light", "--port", cable.url, size=SIZE, folder=folder) as terminal,
    ):
        terminal.sees("115200 baud")
        terminal.sees("Uno: fits")
        process, waits, megabytes = psutil.Process(terminal.process.pid), [], []
        cable.say(b"start\n")
        sender = ThreadPoolExecutor(1).submit(stream, cable)
        # Each key changes the whole view, and is answered once the new view's frame is drawn.
        keys = itertools.cycle([("V", b"baud, sends"), ("v", b"answer")])
        while not sender.done():
            key, drawn = next(keys)
            before, pressed = len(terminal.output), time.perf_counter()
            terminal.send(key)
            terminal.until(lambda: drawn in terminal.output[before:])  # noqa: B023
            waits.append(time.perf_counter() - pressed)
            megabytes.append(process.memory_info().rss / 1e6)
            listen(terminal, 0.23)
        listen(terminal, 0.5)

    (log,) = folder.glob("perceptui-runs/logs/*")
    logged = {line.split()[2] for line in log.read_text().splitlines() if " -> n:" in line}
    total = LINES_PER_SECOND * FLOOD_SECONDS
    missing, rate = total - len(logged), total / sender.result()
    wait = statistics.quantiles(waits, n=20)[-1]
    growth = megabytes[-1] - megabytes[len(megabytes) // 3]
    work = f"{LINES_PER_SECOND:,} lines a second for {FLOOD_SECONDS} s"
    kept_up = not missing and rate > 0.98 * LINES_PER_SECOND
    yield Row(f"{work}: missing from the log", f"{missing}, at {rate:,.0f}/s", "", "0", kept_up)
    yield Row(
        "The same: memory gained in the last 20 s", f"{growth:.1f} MB", "", "flat", growth < 5
    )
    yield Row(
        "The same: a change of view, 95th percentile",
        f"{wait * 1000:.0f} ms",
        "",
        "100 ms",
        wait < 0.1,
    )


def correction(folder):
    with Terminal("traffic-light", "--port", "sim://uno", size=SIZE, folder=folder) as terminal:
        terminal.sees("holds no model")
        terminal.send("t")
        terminal.sees("w pushes")
        terminal.send("w" + LEFT * 4)
        terminal.sees("board  unknown")
        listen(terminal, 2)
        terminal.send(f"x{END}{ENTER}blue")
        terminal.sees("A new class")
        start = time.perf_counter()
        terminal.send(ENTER)
        terminal.sees("board  blue")
        seconds = time.perf_counter() - start
    work = "Teach a colour on the simulated Uno: retrain, push, recognise"
    yield Row(work, f"{seconds:.1f} s", "", "3 s", seconds < 3)


def at_rest(folder):
    with Terminal("traffic-light", size=SIZE, folder=folder) as terminal:
        terminal.sees("Uno: fits")
        terminal.send("t4")
        terminal.sees("= same")
        traffic = listen(terminal, WATCH_SECONDS) / WATCH_SECONDS
        yield Row("The live panel and its plot: output", f"{traffic / 1000:.1f} kB/s", "", "", None)

        terminal.send("1")
        listen(terminal, 2)
        process = psutil.Process(terminal.process.pid)
        process.cpu_percent()
        written, load = listen(terminal, WATCH_SECONDS), process.cpu_percent()
    yield Row(
        "Idle in another tab, with the virtual board connected",
        f"{written} bytes, {load:.1f}% of a core",
        "",
        "0 bytes, 1%",
        not written and load < 1,
    )
