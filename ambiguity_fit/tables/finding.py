"""From the files and folders that a user named to the files to read, each with its source."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import USER, stamps_in
from ambiguity_fit.tables.formats.opening import READERS, is_known, is_often_derived
from ambiguity_fit.tables.layouts.layout import Source
from ambiguity_fit.tables.layouts.patterns import fields_in
from ambiguity_fit.tables.record import Log, counted

type Paths = PathLike | Iterable[PathLike]

BIDS_TRIALS = re.compile(r"sub-[^_]+(_[a-z]+-[^_]+)*_(beh|events)\.tsv")
_NOT_TRIALS = re.compile(
    r"(readme|changes|licen[sc]e|participants)(\.\w+)?|metadata\.json|@(db|prevdb|lastclt)\.txt",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class File:
    path: Path
    # False if it was found in a folder, where it may be something other than trials.
    named: bool


def find_files(data: Paths, sources: Sequence[Source], skipped: set[Path], log: Log) -> list[File]:
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Give the data as one or more files or folders, or as one DataFrame.")
    files: list[File] = []
    for path in (Path(path).expanduser() for path in paths):
        log.add_folder(path if path.is_dir() else path.parent)
        if path.is_dir():
            files += _files_in(path, sources, skipped, log)
        elif path.is_file():
            files.append(File(path, named=True))
        elif path.exists():
            raise InputError(f"{path} is a pipe or a device. Save the data in a file first.")
        else:
            raise InputError(f"There is no file or folder {path}.")
    seen: set[Path] = set()
    for file in files:
        if file.path.resolve() in seen:
            raise InputError(f"{file.path} is given twice, which would count its trials twice.")
        seen.add(file.path.resolve())
    return files


def _files_in(folder: Path, sources: Sequence[Source], skipped: set[Path], log: Log) -> list[File]:
    patterns = [pattern for source in sources for pattern in source.files]
    is_bids = (folder / "dataset_description.json").exists()

    def may_hold_trials(path: Path) -> bool:
        if is_bids:  # the rest is scan lists, stimuli and derived copies
            is_raw = path.relative_to(folder).parts[0].startswith("sub-")
            return is_raw and bool(BIDS_TRIALS.fullmatch(path.name))
        is_data = is_known(path) or _fields_in_path(patterns, path) is not None
        return is_data and not _NOT_TRIALS.fullmatch(path.name)

    verdicts = {
        path: may_hold_trials(path) for path in _walk(folder) if path.resolve() not in skipped
    }
    # Unless the layout names the files, trials.dta beside trials.csv is a copy of it.
    firsts: dict[Path, Path] = {}
    for path in [] if patterns else sorted(filter(verdicts.get, verdicts), key=is_often_derived):
        stem = path.with_name(path.name.removesuffix(".gz")).with_suffix("")
        if firsts.setdefault(stem, path) != path and is_often_derived(path):
            verdicts[path], log.copies[str(firsts[stem])] = False, str(path)
    paths = [path for path in verdicts if verdicts[path]]
    if not paths:
        raise InputError(f"{folder} holds no file of trials. Known endings: {listed(READERS, 30)}.")
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"These links lead to no file: {listed(absent, 3)}. Fetch the data first.")
    if others := [path.relative_to(folder) for path in verdicts if not verdicts[path]]:
        log.add_aside(
            f"Did not read {counted(len(others), 'other file')} in {folder}: {listed(others, 5)}."
        )
    return [File(path, named=False) for path in paths]


def _walk(folder: Path, results: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield every file except hidden files, Office's lock files and this package's results."""
    stamps = {folder / stamp.name: stamp for stamp in stamps_in(folder)}
    results = results | {
        path for path, stamp in stamps.items() if stamp.writer != USER and path.name != "trials.csv"
    }
    # Windows sorts paths without regard to case, and the order of people must not depend on it.
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if not path.name.startswith((".", "~$")) and path not in results:
            yield from _walk(path, results) if path.is_dir() else [path]


def assign(
    files: list[File], sources: Sequence[Source], log: Log
) -> list[tuple[Path, Source, dict[str, str]]]:
    """Pair each file with the sources whose `files` it fits, and the fields in its name."""
    assigned, unfit = [], []
    for file in files:
        fitting = [
            (file.path, source, fields)
            for source in sources
            if (fields := _fields_in_path(source.files or ["*"], file.path)) is not None
        ]
        assigned += fitting
        unfit += [] if fitting else [file]
    patterns = listed(repr(pattern) for source in sources for pattern in source.files)
    if strays := [file.path for file in unfit if file.named or not assigned]:
        raise InputError(f"The layout reads files named {patterns}, and not {listed(strays, 3)}.")
    if unfit:
        log.add_aside(
            f"Did not read {counted(len(unfit), 'file')} not named {patterns}: "
            f"{listed((file.path for file in unfit), 3)}."
        )
    for source in sources:
        if not any(source is used for _, used, _ in assigned):
            log.warnings.append(f"No file is named {listed(map(repr, source.files))}.")
    return assigned


def _fields_in_path(patterns: Sequence[str], path: Path) -> dict[str, str] | None:
    """Match the file's name, with as many of its folders as the pattern has."""
    for pattern in patterns:
        tail = "/".join(path.absolute().parts[-1 - pattern.count("/") :])
        if (fields := fields_in(pattern, tail)) is not None:
            return fields
    return None


def report_copies(paths: list[Path], log: Log) -> None:
    first: dict[bytes, Path] = {}
    for path in paths if len(paths) > 1 else []:
        with path.open("rb") as file:
            twin = first.setdefault(hashlib.file_digest(file, "sha256").digest(), path)
        if twin != path:
            log.warnings.append(f"{twin} and {path} are identical. Is one a copy of the other?")
