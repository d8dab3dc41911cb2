"""Generated takes of three classes, saved in each of the ways that people keep them."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np

CENTRES = {"amber": (120, 80, 60), "green": (70, 130, 90), "red": (170, 50, 60)}
ROWS = 30


def readings(label, seed):
    random = np.random.default_rng([seed, *label.encode()])
    wander = random.normal(0, 1, (ROWS, 3)).cumsum(axis=0)
    return (CENTRES[label] + random.normal(0, 2, 3) + wander).round(1)


def csv(values, label=None, header=True):
    end = f",{label}" if label else ""
    lines = [f"R,G,B{',label' * bool(label)}"] * header
    return "".join(f"{line}\n" for line in lines + [",".join(map(str, it)) + end for it in values])


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def record(layout="column", takes=5, slip=False):
    """Write the takes, and give their source. With `slip`, red's second is really of green."""
    own = {label: [readings(label, n) for n in range(takes)] for label in CENTRES}
    if slip:
        own["red"][1] = readings("green", 99)
    if layout == "createai":
        actions = [
            {
                "name": label,
                "recordings": [
                    {"data": dict(zip("xyz", it.T.tolist(), strict=True))} for it in all
                ],
            }
            for label, all in own.items()
        ]
        write("samples.json", json.dumps(actions, indent=2))
        return "samples.json"
    files = {}
    for label, values in own.items():
        blank_lines = "R,G,B\n" + "".join(csv(it, header=False) + "\n" for it in values)
        numbered = list(enumerate(values, 1))
        files |= {
            "column": {f"{label}_{n}.csv": csv(it, label) for n, it in numbered},
            "name": {f"{label}_{n}.csv": csv(it) for n, it in numbered},
            "folder": {f"{label}/{n}.csv": csv(it) for n, it in numbered},
            "blank lines": {f"{label}.csv": blank_lines},
            "take column": {
                f"{label}.csv": "R,G,B,take\n" + "".join(csv(it, n, False) for n, it in numbered)
            },
            "utf-16": {f"{label}.csv": blank_lines.replace("\n", "\r\n").encode("utf-16")},
            "gzip": {f"{label}.csv.gz": gzip.compress(blank_lines.encode())},
            "markers": {
                f"{label}.txt": "".join(
                    f"START {n}\n" + "".join(f"R:{r} G:{g}\nB:{b}\n" for r, g, b in it)
                    for n, it in numbered
                )
            },
        }[layout.removeprefix("zip of ")]
    if layout.startswith("zip of "):
        with zipfile.ZipFile("takes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return "takes.zip"
    for name, content in files.items():
        write(f"takes/{name}", content)
    return "takes"


# For each layout, what red's second take is called.
SECOND_RED = {
    "column": "red_2.csv",
    "name": "red_2.csv",
    "folder": "red/2.csv",
    "blank lines": "red.csv, take 2",
    "take column": "red.csv, take 2",
    "utf-16": "red.csv, take 2",
    "gzip": "red.csv.gz, take 2",
    "markers": "red.txt, take 2",
    "zip of name": "red_2.csv",
    "zip of blank lines": "red.csv, take 2",
    "createai": "samples.json, take 12",
}


def files_here():
    """The content of every file outside the workspace."""
    found = (it for it in Path().rglob("*") if it.is_file() and "perceptui-runs" not in it.parts)
    return {it.as_posix(): it.read_bytes() for it in found}
