"""No sequence of keys, at any size, may crash the workbench."""

import os
import random
from pathlib import Path

import pytest

from perceptui.core.device import ports
from perceptui.core.errors import PerceptuiError
from perceptui.core.formats.sources import open_sources
from perceptui.core.model.examples import EXAMPLES
from perceptui.tui.bindings import shortcuts

KEYS = int(os.environ.get("PERCEPTUI_RANDOM_KEYS", "30"))  # in each tab; raise it for a soak
SEED = os.environ.get("PERCEPTUI_RANDOM_SEED", "")
SIZES = [(80, 24), (160, 50), (120, 36), (60, 18), (30, 8), (4, 2)]
ANY_TIME = [*"0159.,-+x[é色", "enter", "escape", "tab", "up", "down", "right", "backspace", "end"]
NEVER = ("q", "ctrl+c", "slash")  # a slash could start a path outside the test's folder
AWKWARD = "[/]temp [degC],\x1b[2Jkind,色\n" + "".join(
    f"{n * 1e6 if n % 9 else ''},{['[b]', 'é', '=1+1'][n % 3]},{n % 7 + n / 50}\n"
    for n in range(60)
)


@pytest.fixture(autouse=True)
def fenced_in(monkeypatch, tmp_path):
    """Random keys must reach no real port, no download and no file that is not the test's own."""

    def only_virtual(url, *args, **options):
        if not url.startswith("virtual://"):
            raise PerceptuiError("Only the virtual board is plugged in.")
        return ports.open_port(url, *args, **options)

    def only_our_own(names, *args):
        for name in map(str, names):
            own = name in EXAMPLES or Path(name).resolve().is_relative_to(tmp_path.resolve())
            if name.startswith("mushrooms") or not own:
                raise PerceptuiError("That is out of bounds.")
        return open_sources(names, *args)

    monkeypatch.setattr(ports, "comports", list)
    monkeypatch.setattr("perceptui.core.device.bench.open_port", only_virtual)
    monkeypatch.setattr("perceptui.core.device.flashing.open_port", only_virtual)
    monkeypatch.setattr("perceptui.tui.state.session.open_sources", only_our_own)


def next_key(ui, chance):
    """Mostly a key that does something now."""
    bound = [s.binding.key for s in shortcuts(ui.app.screen) if s.binding.key not in NEVER]
    own = [key for key in bound if key not in "1234o"]
    return chance.choice(chance.choices([own or bound, ANY_TIME, bound], [12, 5, 1])[0] or ANY_TIME)


@pytest.mark.parametrize(
    ("source", "size", "ascii_only"),
    [
        ("traffic-light", (80, 24), False),
        ("xor", (160, 50), True),
        ("awkward.csv", (60, 18), True),
        ("missing.csv", (120, 36), False),
    ],
)
async def test_random_keys(bench, source, size, ascii_only):
    Path("awkward.csv").write_text(AWKWARD, encoding="utf-8")
    chance = random.Random(source + SEED)
    async with bench(source, size=size, ascii_only=ascii_only) as ui:
        for tab in "3124":
            await ui.press("escape", "escape", "escape", tab)
            for _ in range(KEYS):
                await ui.press(next_key(ui, chance))
                if chance.random() < 0.03:
                    await ui.pilot.resize_terminal(*chance.choice(SIZES))
                screen = ui.text()
                assert ui.app.return_code is None
                assert "\x1b" not in screen and (screen.isascii() or not ascii_only)
