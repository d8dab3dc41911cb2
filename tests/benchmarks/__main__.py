"""`python -m tests.benchmarks [NAME...]` prints the tables of docs/performance.md."""

import compileall
import os
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

SECTIONS = {
    "calls": "Whole calls",
    "kernels": "Training speed",
    "commands": "Whole commands",
    "reading": "Opening data",
    "accuracy": "Accuracy",
    "unknown": "Unknown readings",
    "takes": "Takes",
    "motion": "Motion",
    "board": "On the simulated Uno",
    "feed": "Motion on the simulated Uno",
    "learn": "Learning on the simulated Uno",
    "monitor": "At the bench",
    "workbench": "The workbench",
}
DEFAULT_THREADS = ("calls", "commands", "motion")  # in the others, everyone gets one


def print_section(name):
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
        if name in DEFAULT_THREADS:
            del os.environ[variable]
    rows = list(import_module(f"tests.benchmarks.{name}").run())
    width = 3 if any(row[2] for row in rows) else 2
    print(f"\n## {SECTIONS[name]}\n")
    for cells in [("Work", "perceptui", "Peer"), ["---"] * 3, *rows]:
        print(f"| {' | '.join(cells[:width])} |", flush=True)
    for work, _, _, target, met in rows:
        if met is not None and not met:
            print(f"Missed the target of {target}: {work}", file=sys.stderr)


def main(names):
    # The peers' BLAS is free to pick its best kernels.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    # As pip does for an ordinary install. Otherwise a script compiles its libraries each time.
    ours = (Path(__file__).parents[2] / folder for folder in ("core", "tui"))
    for folder in (*ours, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2, workers=0)
    if len(names) == 1:
        return print_section(names[0])
    # A process each, so that one section's imports and memory do not weigh on the next.
    for name in names or SECTIONS:
        subprocess.run([sys.executable, "-m", "tests.benchmarks", name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
