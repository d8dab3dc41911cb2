"""Finds the data files in a folder or a zip, with what their places and labels files say."""

import io
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from perceptui.core.data.limits import MAX_BYTES, MAX_FILES
from perceptui.core.data.names import SPLIT_WORDS, words_in
from perceptui.core.data.reading.edge_impulse import (
    INFO_LABELS,
    STRUCTURED_LABELS,
    Listed,
    label_in_name,
    read_labels,
)
from perceptui.core.data.reading.unpacking import too_large
from perceptui.core.errors import PerceptuiError
from perceptui.core.files import explaining, is_model, read_bytes
from perceptui.core.wording import counted, listing

_PROSE_SUFFIXES = frozenset({".txt", ".log"})  # may be data, or notes about it
TABLE_SUFFIXES = _PROSE_SUFFIXES | {".csv", ".tsv", ".tab", ".data", ".dat", ".gz"}
TABLE_SUFFIXES |= {".xlsx", ".xlsm", ".xls", ".ods", ".jsonl", ".ndjson"}
_DOCUMENT_SUFFIXES = frozenset({".json", ".cbor"})  # beside tables, these most often describe them
_SAMPLE_SUFFIXES = TABLE_SUFFIXES | _DOCUMENT_SUFFIXES
DATA_SUFFIXES = _SAMPLE_SUFFIXES | {".zip"}
_ABOUT = frozenset({"readme", "license", "licence", "notes", "meta"})
_TRAINING, _TESTING = {"train", "training"}, {"test", "testing"}


class DataFile(NamedTuple):
    path: Path  # inside a zip, it goes on from the zip's own: export.zip/training/idle.json
    read: Callable[[Path], bytes]
    listed: Listed | None = None  # what a labels file says of it


class _Folder:
    """The folders and files on disk."""

    def entries(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """The files in a folder, and its subfolders."""
        with explaining("read", folder), os.scandir(folder) as scan:
            found = [it for it in scan if not _is_hidden(it.name)]
            files = [folder / it.name for it in found if it.is_file()]
            # One that we may not look into, such as a card's lost+found, holds no data of ours.
            below = [folder / it.name for it in found if it.is_dir() and os.access(it, os.R_OK)]
        return files, below

    def read(self, path: Path) -> bytes:
        return read_bytes(path, MAX_BYTES)


class _Zip(_Folder):
    """The folders and files in a zip, which is read in memory and never extracted."""

    def __init__(self, path: Path) -> None:
        import zipfile

        self._path = path
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(read_bytes(path, MAX_BYTES)))
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise PerceptuiError(f"{path} is a damaged zip file. Fetch it again.") from error
        members = [it for it in self._archive.infolist() if not it.is_dir()]
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise too_large(path)
        self._members = {}
        self._tree: dict[Path, tuple[list[Path], list[Path]]] = {path: ([], [])}
        for member in members:
            parts = [part for part in member.filename.replace("\\", "/").split("/") if part]
            if 0 < len(parts) <= 8 and not any(map(_is_hidden, parts)):
                file = path.joinpath(*parts)
                self._members[file] = member
                self._listing(file.parent)[0].append(file)

    def _listing(self, folder: Path) -> tuple[list[Path], list[Path]]:
        if folder not in self._tree:
            self._listing(folder.parent)[1].append(folder)
        return self._tree.setdefault(folder, ([], []))

    def entries(self, folder: Path) -> tuple[list[Path], list[Path]]:
        return self._tree[folder]

    def read(self, path: Path) -> bytes:
        import zipfile
        import zlib

        member = self._members[path]
        # Other methods unpack a block whole, whatever size it claims to have.
        if member.flag_bits & 1 or member.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise PerceptuiError(
                f"{self._path} has a password or an unusual packing. Unzip it, and open the folder."
            )
        try:
            with self._archive.open(member) as file:
                return file.read(member.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise PerceptuiError(f"{self._path} is a damaged zip file. Fetch it again.") from error


def data_files(source: Path, notes: list[str]) -> list[DataFile]:
    """The files that a source stands for, in order. Whatever is passed over goes in `notes`."""
    if source.name == INFO_LABELS:
        source = source.parent
    with explaining("read", source):
        is_folder = source.is_dir()
    if not is_folder and source.suffix.lower() != ".zip":
        return [DataFile(source, _Folder().read)]
    store = _Folder() if is_folder else _Zip(source)
    folder = source
    while not is_folder:  # a zip may be of a folder
        own, below = store.entries(folder)
        if len(below) != 1 or _of_kind(own, _SAMPLE_SUFFIXES | {".labels"}):
            break
        folder = below[0]
    listed = _listed_samples(store, folder, notes)
    paths = list(listed) or _files_in(store, folder, notes)
    if not paths:
        raise PerceptuiError(f"{source} holds no data files (CSV, TSV, xlsx, JSON or text).")
    if len(paths) > MAX_FILES:
        raise PerceptuiError(f"{source} holds more than the limit of {MAX_FILES:,} files.")
    return [DataFile(path, store.read, listed.get(path)) for path in sorted(paths)]


def holds_data(folder: Path) -> bool:
    """Whether a folder is plainly one of data: with tables, or Edge Impulse's samples."""
    return any(
        path.suffix.lower() in TABLE_SUFFIXES or path.name == INFO_LABELS or label_in_name(path)
        for path in folder.glob("*")
    )


def testing_part(files: Iterable[DataFile]) -> set[Path]:
    """The files set aside for testing: by a labels file, or as `test` is beside `train`."""
    named: dict[tuple[Path, bool], list[Path]] = {}
    testing = set()
    for path, _, listed in files:
        if listed and listed.testing:
            testing.add(path)
        for place in () if listed else (path, *path.parents[:2]):
            words = set(words_in(place.name.partition(".")[0])) - {"data", "set"}
            if len(words) == 1 and words <= _TRAINING | _TESTING:
                named.setdefault((place.parent, words <= _TESTING), []).append(path)
    for (folder, tests), paths in named.items():
        if tests and (folder, False) in named:
            testing.update(paths)
    return testing


def _files_in(store: _Folder, folder: Path, notes: list[str], parts: bool = True) -> list[Path]:
    """A folder's own data files, or else its subfolders'. `train` and `test` may each have both."""
    own, folders = store.entries(folder)
    below = [path for inner in folders for path in store.entries(inner)[0]]
    if unnamed := sorted(path.name for path in own if not path.suffix and not _is_prose(path)):
        names = listing(unnamed, 6)
        notes.append(f"Skipped {names}: if that is data, add .csv or .txt to the name.")
    sides = [inner for inner in folders if parts and inner.name.casefold() in SPLIT_WORDS]
    # An ARFF file comes last, so that its refusal can say what to do with it.
    for suffixes in (TABLE_SUFFIXES, _DOCUMENT_SUFFIXES, {".arff"}):
        mine, theirs = _of_kind(own, suffixes), _of_kind(below, suffixes)
        if suffixes is _DOCUMENT_SUFFIXES and 0 < len(mine) < len(theirs):
            names = listing(sorted(path.name for path in mine), 6)
            notes.append(f"Skipped {names}, above the folders of data.")
            mine = []
        if mine and theirs:
            names = listing(sorted({f"{path.parent.name}/" for path in theirs}), 6)
            notes.append(f"Skipped {names} in {folder}, which has data files of its own.")
        if found := mine or theirs:
            return found + _samples_among(own if mine else below, found, notes)
        if found := [path for side in sides for path in _files_in(store, side, notes, False)]:
            return found
    return []


def _of_kind(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    found = (path for path in paths if path.suffix.lower() in suffixes and not _is_prose(path))
    return [path for path in found if path.suffix != ".json" or not is_model(path)]


def _samples_among(paths: list[Path], found: list[Path], notes: list[str]) -> list[Path]:
    """The JSON files to read beside some tables: only Edge Impulse's exports mix the two."""
    others = set(_of_kind(paths, _DOCUMENT_SUFFIXES)) - set(found)
    if all(label_in_name(path) is not None for path in found):
        return [path for path in others if label_in_name(path) is not None]
    if others:
        names = listing(sorted(path.name for path in others), 6)
        notes.append(f"Skipped {names}: JSON is read only from a folder with no other data.")
    return []


def _listed_samples(store: _Folder, folder: Path, notes: list[str]) -> dict[Path, Listed]:
    """The samples of an Edge Impulse export, if this is one, by its labels files."""
    own, folders = store.entries(folder)
    if folder / INFO_LABELS not in own:  # its parts may each have one
        folders = [inner for inner in folders if inner.name.casefold() in SPLIT_WORDS]
        folders = [] if _of_kind(own, TABLE_SUFFIXES) else folders
    present = own + [path for inner in folders for path in store.entries(inner)[0]]
    listed: dict[Path, Listed] = {}
    # The export's own labels file is the one to edit, so it has the last word over its parts'.
    for path in reversed(present):
        if path.name == INFO_LABELS:
            listed |= read_labels(store.read(path), path)
    complete = bool(listed)
    for path in present:
        if path.name == STRUCTURED_LABELS:
            listed = read_labels(store.read(path), path) | listed
    if not listed:
        return {}
    for inner in {path.parent for path in listed if path.parent.parent in folders}:
        if inner in store.entries(inner.parent)[1]:
            present += store.entries(inner)[0]
    samples = set(_of_kind(present, _SAMPLE_SUFFIXES))
    if not samples & listed.keys():
        raise PerceptuiError(
            f"{folder} is an Edge Impulse export, but none of the samples that it lists is there "
            "as JSON, CBOR or CSV. Pictures and sound cannot be read."
        )
    if absent := sorted(path.name for path in listed.keys() - samples):
        notes.append(f"Skipped {listing(absent, 3)}: listed, but not there or not readings.")
    unlisted = samples - listed.keys()
    for path in list(unlisted):
        if (label := label_in_name(path)) is not None or not complete:
            listed[path] = Listed(label or "", path.parent.name.casefold() in _TESTING)
            unlisted.remove(path)
    if unlisted:
        names = listing(sorted(path.name for path in unlisted), 3)
        notes.append(f"Skipped {counted(len(unlisted), 'file')} not in {INFO_LABELS}: {names}.")
    return {path: entry for path, entry in listed.items() if path in samples}


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "perceptui-runs")


def _is_prose(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in (*_PROSE_SUFFIXES, "") and not _ABOUT.isdisjoint(words_in(path.stem))
