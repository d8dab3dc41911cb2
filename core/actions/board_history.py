"""The models that were put on boards, so that a worse one does not replace them unasked."""

from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from perceptui.core.actions.reporting import Reporter
from perceptui.core.boards import PUSH_PRECISION
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import write_atomic
from perceptui.core.firmware.quantize import quantize
from perceptui.core.formats.corrections import with_corrections
from perceptui.core.formats.sources import load_data, load_model
from perceptui.core.model.model import Model
from perceptui.core.training.before_after import (
    BeforeAfter,
    before_and_after,
    new_problem,
    same_job,
)
from perceptui.core.training.memory import recall, remember

if TYPE_CHECKING:
    from perceptui.core.data.dataset import Dataset
    from perceptui.core.device.bench import Bench


_KEPT = 16
_RUNS_TRIED = 8
_WORSE = "This model is clearly worse than the board's."


class BoardHistory:
    """Finds the model behind the hash that a board reports, and judges a new one against it.

    A copy of each model that goes to a board is kept in the workspace's `boards/`. One that got
    there another way, such as through the Arduino IDE, is looked for among the latest runs.
    """

    def __init__(self, workspace: Path) -> None:
        self.dataset: Dataset | None = None  # the data that is open, which saves reading it
        self.workspace = workspace
        self._in_memory: deque[tuple[str, Model]] = deque(maxlen=_KEPT)

    def know(self, model_hash: str, model: Model) -> None:
        """A model that an emulated board may start with."""
        self._in_memory.appendleft((model_hash, model))

    def follow(self, bench: "Bench") -> None:
        """Know the bench's current model, and keep the board's however many are never pushed."""
        known, held = dict(self._in_memory), bench.identity and bench.identity.model
        if held and held in known:
            self.know(held, known[held])
        if current := bench.current:
            for form in (current.flashed, current.pushed):
                self.know(form.hash, current.model)

    def record(self, url: str, model_hash: str, model: Model) -> None:
        self.know(model_hash, model)
        earlier = recall(self.workspace).deployed
        deployed = tuple(dict.fromkeys([(url, model_hash), *earlier]))[:_KEPT]
        with suppress(PerceptuiError, OSError):  # the board has it, whatever the disk does
            path = self._path(model_hash)
            write_atomic(path, model.file_content(path))
            remember(self.workspace, deployed=deployed)
            for other in set(path.parent.glob("*.json")) - {self._path(it) for _, it in deployed}:
                other.unlink()

    def leave_on(self, url: str, model_hash: str | None, model: Model | None) -> None:
        """Note what an emulated board was flashed with, since it ends with its command."""
        others = tuple(it for it in recall(self.workspace).deployed if it[0] != url)
        remember(self.workspace, deployed=others)
        if model and model_hash:
            self.record(url, model_hash, model)

    def left_on(self, url: str) -> Model | None:
        """The model that we last put on this port, if its copy is still there."""
        with suppress(PerceptuiError):
            return load_model(self._path(held)) if (held := self.last_on(url)) else None
        return None

    def last_on(self, url: str) -> str | None:
        """The hash of the model that we last put on this port."""
        return next((it for port, it in recall(self.workspace).deployed if port == url), None)

    def risk(self, model: Model, new: str, held: str | None, reporter: Reporter) -> str | None:
        """Why `model` should not replace the board's, if so. `new` and `held` are their hashes."""
        if held is None or held == new:
            return None
        earlier = self._find(held, model)
        if earlier is None:
            reporter.note(f"The board's model {held} is not known here, so there is no comparison.")
        elif not same_job(earlier.encoder, model.encoder):
            return None
        elif result := compare(earlier, model, self.workspace, self.dataset):
            if result.worse:
                return f"{_WORSE} {result}"
            reporter.note(str(result))
        elif problem := new_problem(earlier, model):
            return f"{_WORSE} {problem}"
        else:
            reporter.note("Without its data, this model cannot be compared with the board's.")
        return None

    def _path(self, model_hash: str) -> Path:
        name = "".join(filter(str.isalnum, model_hash))  # a board may say anything
        return self.workspace / "boards" / f"{name}.json"

    def _find(self, model_hash: str, like: Model) -> Model | None:
        if model := dict(self._in_memory).get(model_hash):
            return model
        with suppress(PerceptuiError):
            return load_model(self._path(model_hash))
        runs = self.workspace.glob("runs/*/model.json")
        for path in sorted(runs, key=lambda it: it.parent.name.zfill(9))[::-1][:_RUNS_TRIED]:
            with suppress(PerceptuiError):
                model = load_model(path)
                forms = {PUSH_PRECISION, model.config.precision}
                if same_job(model.encoder, like.encoder) and any(
                    quantize(model, precision).hash == model_hash for precision in forms
                ):
                    return model
        return None


def compare(
    before: Model, after: Model, workspace: Path | None = None, dataset: "Dataset | None" = None
) -> BeforeAfter | None:
    """On the newer model's data as it is now, or else on the earlier one's. None without either."""
    if dataset and (result := before_and_after(before, after, dataset)):
        return result
    for config in (after.config, before.config):
        if config.data.sources:
            with suppress(PerceptuiError):
                data = with_corrections(config, workspace).data
                return before_and_after(before, after, load_data(data, config.seed))
    return None
