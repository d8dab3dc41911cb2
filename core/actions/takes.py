"""The list of takes, with a verdict on each; and edits of takes that are given by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from perceptui.core.actions.reporting import Reporter
from perceptui.core.actions.take_edits import delete_take, relabelled, with_use
from perceptui.core.data.dataset import Dataset, prepare
from perceptui.core.data.reading.files import Parsed
from perceptui.core.data.take_list import (
    HEADER,
    ListedTake,
    Take,
    find_take,
    in_natural_order,
    list_takes,
    table_text,
)
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import real_path
from perceptui.core.formats.project_file import save_changes
from perceptui.core.formats.sources import Opened, read_data
from perceptui.core.model.config import Config, load_config, save_config
from perceptui.core.model.examples import FOLDER
from perceptui.core.outputs import Writer
from perceptui.core.project import Project
from perceptui.core.training.review import Verdict, review
from perceptui.core.wording import counted, from_here

_NO_CONFIG = "Edits of takes are kept in a config: name one with --save, such as --save takes.toml."


@dataclass(frozen=True)
class ReviewedTake(ListedTake):
    """With the fields of a `Verdict`, which are None where it could not be judged."""

    right: float | None = None
    error: float | None = None
    answer: str | None = None
    suspect: bool = False


@dataclass(frozen=True, repr=False)
class Review:
    takes: tuple[ReviewedTake, ...]
    notes: tuple[str, ...]
    text: str

    @property
    def suspects(self) -> list[ReviewedTake]:
        return [take for take in self.takes if take.suspect]

    def figures(self) -> dict[str, Any]:
        """What `takes --json` prints."""
        return {"takes": self.takes, "notes": self.notes}

    def __repr__(self) -> str:
        return self.text


class Changes(NamedTuple):
    """What to do to some takes, each given by its name."""

    relabel: Mapping[str, str] = {}
    leave_out: Sequence[str] = ()
    use: Sequence[str] = ()
    delete: Sequence[str] = ()


def takes(
    opened: Opened,
    changes: Changes,
    reporter: Reporter,
    *,
    save: Path | None = None,
    force: bool = False,
    workspace: Path | None = None,
) -> Review:
    """Make the changes, if any, and then list and judge every take.

    The edits are written to `save`, or else to the config that was opened.
    """
    config, parsed = opened.config, Parsed() if changes.delete else None
    table = read_data(config.data, reporter.progress("Reading"), parsed)
    dataset = prepare(table, config.data, config.seed)
    if any(changes) or save:
        keeper = _Keeper(opened, save, force, Writer((), workspace), reporter)
        listed = list_takes(dataset)
        labels = {find_take(listed, name): label for name, label in changes.relabel.items()}
        uses = {find_take(listed, name): False for name in changes.leave_out}
        uses |= {find_take(listed, name): True for name in changes.use}
        doomed = sorted({find_take(listed, name).number for name in changes.delete}, reverse=True)
        config = with_use(relabelled(config, dataset, labels), dataset, uses)
        dataset = prepare(table, config.data, config.seed)
        keeper.keep(config)
        for number in doomed:  # the last first, so that the others keep their numbers
            take = list_takes(dataset)[number]
            deleted = delete_take(config, dataset, take, workspace, parsed)
            if deleted.obstacle and not keeper.file:
                raise PerceptuiError(f"{deleted.obstacle} It can be left out. {_NO_CONFIG}")
            config, dataset = deleted.config, deleted.dataset
            reporter.note(deleted.note)
            if keeper.file:
                keeper.keep(config)
    reporter.note(*dataset.takes.warnings())
    listed = list_takes(dataset)
    judged = review(config, dataset, listed, reporter.progress("Judging"))
    listed = in_natural_order(listed)
    verdicts = [judged[take.number] for take in listed]
    reviewed = (
        ReviewedTake(
            *vars(take.listed()).values(),
            *((it.right, it.error, it.answer, it.suspect) if it else ()),
        )
        for take, it in zip(listed, verdicts, strict=True)
    )
    return Review(tuple(reviewed), reporter.notes, _text(dataset, listed, verdicts))


class _Keeper:
    """Writes edits of takes to a config, and leaves the rest of an existing one as it is."""

    def __init__(
        self, opened: Opened, save: Path | None, force: bool, writer: Writer, reporter: Reporter
    ) -> None:
        own = opened.definition
        is_config = own and not (opened.model or opened.experiment or own.parent == FOLDER)
        # With other data given beside it, the config no longer says what was edited.
        if not (own and is_config) or (
            not opened.project and load_config(own).data.sources != opened.config.data.sources
        ):
            own = None
        self.file = save or own
        self._exists = bool(own and self.file and real_path(self.file) == own)
        if save and not self._exists:
            Writer(opened.inputs).check(save, force)
            if save.suffix.lower() != ".toml":
                raise PerceptuiError(f"A config's name ends in .toml, and {save} does not.")
        self._opened, self._kept, self._writer = opened, opened.config, writer
        self._reporter = reporter

    def keep(self, config: Config) -> None:
        if config == self._kept and (self._exists or not self.file):
            return
        if not self.file:
            raise PerceptuiError(_NO_CONFIG)
        if self._exists:
            project = self._opened.project or Project(real_path(self.file).parent)
            saved = save_changes(project, self._kept, config, self._writer, self.file)
        else:
            save_config(config, self.file, self._writer)
            saved = True
        if saved and (note := f"Saved {from_here(self.file)}.") not in self._reporter.notes:
            self._reporter.note(note)
        self._kept = config


def _text(dataset: Dataset, listed: list[Take], verdicts: list[Verdict | None]) -> str:
    rows = [
        [
            "!" if verdict and verdict.suspect else "",
            *take.cells(),
            verdict.score if verdict else "",
            ", ".join(filter(None, [take.remark, verdict and verdict.remark(take)])),
        ]
        for take, verdict in zip(listed, verdicts, strict=True)
    ]
    header = ["", *HEADER, "right" if dataset.encoder.labels else "error", ""]
    marked = sum(bool(verdict and verdict.suspect) for verdict in verdicts)
    found = f"{marked:,} marked ! may be mislabelled" if marked else "None looks mislabelled"
    return (
        f"{table_text(header, rows)}\n\n"
        f"{counted(len(listed), 'take')}, each judged by a network that had not seen it. {found}."
    )
