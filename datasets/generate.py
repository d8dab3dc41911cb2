"""Makes the examples' CSV files: `python -m perceptui.datasets.generate`."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from perceptui.core.device.emulated.pretend.generated import FANS, GESTURES, performed, running

GATES: dict[str, Callable[[int, int], bool]] = {
    "and": lambda a, b: a + b == 2,
    "or": lambda a, b: a + b > 0,
    "nand": lambda a, b: a + b < 2,
    "nor": lambda a, b: a + b == 0,
    "xor": lambda a, b: a != b,
    "xnor": lambda a, b: a == b,
}
# What Elektor's colour sensor read.
READINGS = (
    ("red", (149, 56, 61)),
    ("amber", (123, 77, 61)),
    ("green", (67, 100, 90)),
    ("other", (92, 90, 82)),
    ("other", (92, 90, 75)),
    ("other", (73, 93, 89)),
)


def traffic_light(random: np.random.RandomState) -> list[str]:
    rows = ["R,G,B,label"]
    for _, (label, colour) in product(range(300), READINGS):
        red, green, blue = colour + random.randint(-4, 5, 3)
        rows.append(f"{red},{green},{blue},{label}")
    return rows


def silverware(random: np.random.RandomState) -> list[str]:
    """Sporks lie between forks and spoons, and go to the side that they are more like."""
    rows = ["tine_length_mm,bowl_depth_mm,kind"]
    for _ in range(60):
        for typical, spread in (((42, 2.5), (7, 1.2)), ((3, 9), (2, 2)), ((18, 6), (6, 1.8))):
            tines, bowl = np.abs(random.normal(typical, spread)).round(1)
            rows.append(f"{tines},{bowl},{'fork' if tines - 1.2 * bowl > 11 else 'spoon'}")
    return rows


def _polar(radius: float, angle: float, label: str) -> str:
    return f"{radius * np.cos(angle):z.3f},{radius * np.sin(angle):z.3f},{label}"


def circles(random: np.random.RandomState) -> list[str]:
    rows = ["x,y,region"]
    for _, (label, radii) in product(range(200), (("disc", (0, 0.45)), ("ring", (0.65, 1)))):
        rows.append(_polar(random.uniform(*radii), random.uniform(0, 2 * np.pi), label))
    return rows


def spiral(random: np.random.RandomState) -> list[str]:
    rows = ["x,y,arm"]
    for along, (label, turn) in product(np.linspace(0.1, 1, 300), (("one", 0), ("two", np.pi))):
        rows.append(_polar(along + random.normal(0, 0.025), 3 * np.pi * along + turn, label))
    return rows


def citrus(random: np.random.RandomState) -> list[str]:
    """The two overlap, so no boundary is right for every row."""
    rows = ["weight_g,width_mm,fruit"]
    for _, (label, typical) in product(range(100), (("lemon", (115, 60)), ("orange", (140, 67)))):
        weight, width = random.normal(typical, (20, 6))
        rows.append(f"{weight:.0f},{width:.1f},{label}")
    return rows


def _takes(takes: list[tuple[str, np.ndarray]], rate: int) -> list[str]:
    """With a blank line after each take, and two seconds of rest that were not recorded."""
    keys = ["ax", "ay", "az", "gx", "gy", "gz"][: takes[0][1].shape[1]]
    rows, sample = [",".join([*keys, "time_s", "label"])], 0
    for label, readings in takes:
        for reading in readings:
            cells = [*reading[:3].round(3), *reading[3:].round(1), sample / rate]
            rows.append(",".join([*(f"{cell:zg}" for cell in cells), label]))
            sample += 1
        rows.append("")
        sample += 2 * rate
    return rows[:-1]


def gestures(random: np.random.RandomState) -> list[str]:
    turns = product(range(12), GESTURES.items())
    return _takes([(label, performed(it, 50, random, rest=0.25)) for _, (label, it) in turns], 50)


def vibration(random: np.random.RandomState) -> list[str]:
    turns = product(range(4), FANS.items())
    return _takes([(label, running(it, 4, 100, random)[:, :3]) for _, (label, it) in turns], 100)


def tables() -> dict[str, str]:
    """Each file's name and content."""
    rows = {
        name: ["a,b,out", *(f"{a},{b},{gate(a, b):d}" for a, b in product((0, 1), repeat=2))]
        for name, gate in GATES.items()
    }
    rows["not"] = ["a,out", "0,1", "1,0"]
    rows["mazur"] = ["i1,i2,o1,o2", "0.05,0.10,0.01,0.99"]
    for make in (traffic_light, silverware, circles, spiral, citrus, gestures, vibration):
        # RandomState, because numpy promises never to change its numbers.
        rows[make.__name__.replace("_", "-")] = make(np.random.RandomState(0))
    return {f"{name}.csv": "\n".join(lines) + "\n" for name, lines in rows.items()}


if __name__ == "__main__":
    for name, content in tables().items():
        Path(__file__).with_name(name).write_text(content, newline="\n")
