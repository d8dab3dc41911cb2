"""`python -m tests.benchmarks [NAME...]` prints the tables of docs/performance.md."""

import compileall
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

SECTIONS = {
    "kernels": "Training speed",
    "commands": "Whole commands",
    "reading": "Opening data",
    "accuracy": "Accuracy",
    "unknown": "Unknown readings",
    "takes": "Takes",
    "motion": "Motion",
    "board": "On the simulated Uno",
    "feed": "Motion on the simulated Uno",
    "monitor": "At the bench",
    "workbench": "The workbench",
}
VERDICTS = {True: "met", False: "**missed**", None: ""}


def print_section(name):
    print(f"\n### {SECTIONS[name]}\n")
    print("| Work | perceptui | Peer | Target | |\n|---|---|---|---|---|")
    for *cells, met in import_module(f"tests.benchmarks.{name}").run():
        verdict = VERDICTS[None if met is None else bool(met)]
        print(f"| {' | '.join(cells)} | {verdict} |", flush=True)


def main(names):
    # One thread for everyone, and the peers' BLAS free to pick its best kernels.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    # As pip does for an ordinary install, and has done for the peers.
    for folder in ("core", "tui"):
        compileall.compile_dir(Path(__file__).parents[2] / folder, quiet=1)
    if len(names) == 1:
        return print_section(names[0])
    # A process each, so that one section's imports and memory do not weigh on the next.
    for name in names or SECTIONS:
        subprocess.run([sys.executable, "-m", "tests.benchmarks", name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
