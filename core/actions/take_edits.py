"""Relabelling a take, leaving it out, deleting it, and bringing a deleted one back.

The first two give a new config and touch no file. The config may be ahead of the dataset, so
long as that holds the same takes.
"""

import re
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from perceptui.core.backups import Backup, Backups
from perceptui.core.data.cells import label_key
from perceptui.core.data.dataset import Dataset, prepare
from perceptui.core.data.limits import MAX_BYTES
from perceptui.core.data.notation import format_numbers, parse_numbers
from perceptui.core.data.reading.files import Parsed, read_table
from perceptui.core.data.settings import TakeEdit
from perceptui.core.data.table import Table
from perceptui.core.data.take_edits import USUAL_COLUMN, EditedTakes
from perceptui.core.data.take_list import Take, list_takes
from perceptui.core.device.capture import checked_label
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import read_bytes, real_path
from perceptui.core.formats.cutting import CannotCut, file_on_disk, without_take
from perceptui.core.formats.sources import read_data
from perceptui.core.model.config import Config
from perceptui.core.model.examples import FOLDER
from perceptui.core.outputs import Writer
from perceptui.core.wording import from_here


class Deletion(NamedTuple):
    """What `restore_take` needs to undo one."""

    name: str
    backup: Backup
    left: tuple[int, bytes] | None  # the size and the hash of what the file still holds
    workspace: Path | None


class Deleted(NamedTuple):
    config: Config
    table: Table  # as the sources are now
    dataset: Dataset
    deletion: Deletion | None  # None where the take could only be left out
    note: str
    obstacle: str = ""  # why it could only be left out


def relabelled(config: Config, dataset: Dataset, labels: Mapping[Take, str]) -> Config:
    column = dataset.takes.target
    changes: dict[int, dict[str, Any]] = {}
    for take, text in labels.items():
        label = _spelled(dataset, text)
        new = None if label == take.recorded_label else label
        named = column if new and column != USUAL_COLUMN else None
        changes[take.number] = {"label": new, "column": named}
    return _edited(config, dataset, changes)


def with_use(config: Config, dataset: Dataset, uses: Mapping[Take, bool]) -> Config:
    return _edited(config, dataset, {take.number: {"use": use} for take, use in uses.items()})


def is_used(config: Config, dataset: Dataset, take: Take) -> bool:
    return take.number not in EditedTakes.of(dataset.takes.recorded, config.data.edits).left_out


def delete_take(
    config: Config,
    dataset: Dataset,
    wanted: Take,
    workspace: Path | None = None,
    parsed: Parsed | None = None,
) -> Deleted:
    """Delete a take's file, or its part of a file. The file as it was is kept in the workspace.

    The data is then read again. Unless every other take has come through as it was, the file is
    put back, and the take is only left out.
    """

    def loaded(config: Config) -> tuple[Config, Table, Dataset]:
        table = read_data(config.data, parsed=parsed)
        return config, table, prepare(table, config.data, config.seed)

    takes = list_takes(dataset)
    if (take := next((it for it in takes if it.origin == wanted.origin), wanted)) not in takes:
        raise PerceptuiError(f"{take.name} is no longer among the takes.")
    others = [it for it in takes if it.origin[:2] != take.origin[:2]]
    if not any(it.use == "data" for it in others):
        raise PerceptuiError(f"{take.name} is the only take to learn from, so it has to stay.")
    try:
        deletion = _remove(config, take, workspace, parsed)
        try:
            result = loaded(_forgetting(config, dataset, take, deletion))
            if _contents(others) - _contents(list_takes(result[2])):
                raise CannotCut("the other takes would not be read as they are now")
        except BaseException:
            Backups(workspace).restore(deletion.backup)
            raise
    except CannotCut as reason:
        obstacle = f"{take.name} cannot be deleted, since {reason}."
        note = f"{obstacle} It is left out instead."
        return Deleted(*loaded(with_use(config, dataset, {take: False})), None, note, obstacle)
    except PerceptuiError as error:
        raise PerceptuiError(f"Did not delete {take.name}. {error}") from error
    kept = "The file as it was" if deletion.left else "It"
    note = f"Deleted {take.name}. {kept} is kept as {from_here(deletion.backup.copy)}"
    return Deleted(*result, deletion, note)


def restore_take(deletion: Deletion, config: Config) -> tuple[Config, str]:
    """Undo a deletion, and keep whatever has been recorded since. `config` is the one before it."""
    backup, path, workspace = deletion.backup, deletion.backup.original, deletion.workspace
    if not path.exists():
        Backups(workspace).restore(backup)
    elif deletion.left is None:  # a new take has been given its name
        stem = re.sub(r"_\d+$", "", path.stem)
        free = next(it for n in count(2) if not (it := path.with_stem(f"{stem}_{n}")).exists())
        Backups(workspace).restore(backup._replace(original=free))
        return _moved(config, path, free), f"Brought {deletion.name} back, as {free.name}."
    else:
        (size, digest), now = deletion.left, read_bytes(path, MAX_BYTES)
        if sha256(now[:size]).digest() != digest:
            raise PerceptuiError(
                f"{path.name} has changed since {deletion.name} was deleted, so it stays as it is. "
                f"The take is still in {from_here(backup.copy)}"
            )
        Writer((), workspace).write(path, read_bytes(backup.copy, MAX_BYTES) + now[size:])
    return config, f"Brought {deletion.name} back."


def _spelled(dataset: Dataset, text: str) -> str:
    """A typed label, as the data spells it."""
    label, cells = checked_label(text), dataset.takes.relabelled.columns[dataset.takes.target]
    number = parse_numbers([label], ".")
    if not dataset.encoder.labels and not np.isfinite(number[0]):
        raise PerceptuiError(f"These takes are labelled with numbers, and {label} is none.")
    if cells.numeric and np.isfinite(number[0]):
        return format_numbers(number)[0]
    return {label_key(known): known for known in cells.labels.texts}.get(label_key(label), label)


def _edited(config: Config, dataset: Dataset, changes: Mapping[int, dict[str, Any]]) -> Config:
    """Every edit gets its take's id and present name, so that it lasts through a renumbering."""
    origins, names = dataset.table.origins, dataset.takes.names
    now = EditedTakes.of(dataset.takes.recorded, config.data.edits)
    edits = []
    for take in sorted({*now.edits, *changes}):
        edit = replace(now.edits.get(take, TakeEdit("")), **changes.get(take, {}))
        if edit.label is not None or not edit.use:
            edits.append(replace(edit, take=names[take], id=origins[take].id or None))
    replaced = {names[take] for take in changes}
    edits += [edit for edit in now.unmatched if edit.take not in replaced]
    return replace(config, data=replace(config.data, edits=tuple(edits)))


def _remove(config: Config, take: Take, workspace: Path | None, parsed: Parsed | None) -> Deletion:
    file, data = file_on_disk(take.origin.file), config.data
    if real_path(file).is_relative_to(real_path(FOLDER)):
        raise CannotCut("it is part of an example")
    header, takes = (None, True) if str(file) in data.corrections else (data.header, data.takes)
    table = read_table([file], header=header, takes=takes, parsed=parsed)
    wanted = take.origin._replace(testing=False)
    found = [n for n, it in enumerate(table.origins) if it._replace(testing=False) == wanted]
    if not found:
        raise PerceptuiError(f"{file.name} has changed since it was read. Open the data again.")
    if (content := without_take(table, found[0])) is None:
        return Deletion(take.name, Backups(workspace).remove(file), None, workspace)
    writer = Writer((), workspace)
    writer.write(file, content)
    if not writer.kept:
        raise CannotCut(f"its place in {file.name} is not clear")
    return Deletion(take.name, writer.kept[0], (len(content), sha256(content).digest()), workspace)


def _forgetting(config: Config, dataset: Dataset, take: Take, deletion: Deletion) -> Config:
    config = _edited(config, dataset, {take.number: {"label": None, "use": True}})
    return config if deletion.left else _moved(config, deletion.backup.original, None)


def _moved(config: Config, old: Path, new: Path | None) -> Config:
    """With another name for a file that the config lists, or without that file."""

    def listed(*paths: str | None) -> tuple[str, ...]:
        renamed = (new if path and Path(path).absolute() == old else path for path in paths)
        return tuple(str(path) for path in renamed if path)

    data = config.data
    paths = {"sources": listed(*data.sources), "corrections": listed(*data.corrections)}
    return replace(config, data=replace(data, **paths, test=next(iter(listed(data.test)), None)))


def _contents(takes: list[Take]) -> Counter[tuple[str, str | None]]:
    return Counter((take.origin.id, take.label) for take in takes)
