"""The built-in examples, and the one data set that is downloaded on first use."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path

EXAMPLES = {
    "traffic-light": "Generated colour-sensor readings: red, amber, green or other",
    "gestures": "Generated gestures with a motion sensor: punch, wave, circle or twist",
    "vibration": "Generated vibration of a fan: off, normal, unbalanced or rattling",
    "and": "The AND gate: one neuron is enough",
    "or": "The OR gate",
    "not": "The NOT gate: one input, one negative weight",
    "nand": "The NAND gate",
    "nor": "The NOR gate",
    "xor": "The XOR gate: the one that needs a hidden layer",
    "xnor": "The XNOR gate: XOR upside down",
    "silverware": "Generated forks, spoons and sporks: the delta rule and its dividing line",
    "circles": "A generated disc inside a ring, where a line fails",
    "spiral": "Two generated spirals, where a small network fails too",
    "citrus": "Generated lemons and oranges, on which a large network overfits",
    "mazur": "Matt Mazur's worked example of backpropagation",
    "traffic-light-elektor": "The traffic light with Elektor's 3-6-4 network and settings",
    "xor-evolve": "XOR with evolve's 2-8-1 network and learning rule",
    "mushrooms": "61,069 simulated mushrooms, edible or not (downloads 3 MB)",
    "mushrooms-evolve": "The mushrooms with evolve's 20-40-40-1 network and learning rule",
}
FOLDER = Path(str(files("perceptui.datasets"))).resolve()
_PREFIX = "example:"  # how a stored config names an example's data, wherever it is installed


class Download(NamedTuple):
    name: str
    url: str
    sha256: str
    size: int


MUSHROOMS = Download(
    "secondary_data_generated.csv",
    "https://raw.githubusercontent.com/ghattab/secondarydata/"
    "85201d1c7755929f8a183ea514f3809abbcf0fb1/SecondaryData/secondary_data_generated.csv",
    "c0eb333df5747171cfc4356c966434b4e9ba1f099c4a0aa2c27f545853e6d203",
    2_896_328,
)


def example_file(reference: str) -> Path | None:
    """The file behind `example:NAME`; None for any other text."""
    if not reference.startswith(_PREFIX):
        return None
    name = Path(reference.removeprefix(_PREFIX)).name
    return (user_cache_path("perceptui") if name == MUSHROOMS.name else FOLDER) / name


def example_reference(path: Path) -> str | None:
    """The inverse of `example_file`."""
    reference = f"{_PREFIX}{path.name}"
    known = example_file(reference)
    return reference if known and real_path(known) == real_path(path) else None


def fetch_if_needed(path: Path, progress: Callable[[float], None] | None = None) -> None:
    """Download an example's data, if `path` is where it belongs and it is not there yet."""
    if path.name != MUSHROOMS.name or not example_reference(path) or path.exists():
        return
    import pooch

    pooch.get_logger().disabled = True
    bar = _ProgressBar(progress or (lambda _: None))
    try:
        pooch.retrieve(
            MUSHROOMS.url,
            f"sha256:{MUSHROOMS.sha256}",
            fname=path.name,
            path=path.parent,
            downloader=pooch.HTTPDownloader(progressbar=bar, timeout=15, chunk_size=1 << 16),
        )
    except (OSError, ValueError) as error:
        cause = "failed" if isinstance(error, OSError) else "does not match its checksum"
        raise PerceptuiError(
            f"The download of the mushroom data {cause}. "
            f"Fetch {MUSHROOMS.url} on any machine and save it as {path}"
        ) from error


class _ProgressBar:
    """The interface that pooch expects of a progress bar, reporting a fraction."""

    def __init__(self, report: Callable[[float], None]) -> None:
        self._report = report
        self._done = 0

    def update(self, count: int) -> None:
        self._done += count
        # The server's own length is that of the compressed body.
        self._report(min(self._done / MUSHROOMS.size, 1))

    def reset(self) -> None:
        """Pooch calls this once it has everything."""
        self._done = MUSHROOMS.size

    def close(self) -> None:
        self._report(1)
