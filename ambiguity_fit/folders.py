"""Changing several files of a folder, so that old results never stand beside new ones.

Everything is first written under a temporary name in the folder itself, where it gets the folder's
group and permissions. Then the old files are moved aside, and the new ones into place. A list of
those moves lets `finish_interrupted` complete them if the process is killed.
"""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from ambiguity_fit.files import abandoned_files, atomic_path, partial_name

type Contents = bytes | memoryview
type Moves = list[tuple[str, str]]

_MOVES = "moves"


def change_folder(folder: Path, new: Mapping[str, Contents], gone: Collection[str]) -> None:
    """Write `new` files and remove those that are `gone`, all or none. Names are relative."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = partial_name()
    old = [name for name in dict.fromkeys([*new, *gone]) if os.path.lexists(folder / name)]
    aside = [(name, f"{stem}.old-{n}") for n, name in enumerate(old)]
    into_place = [(f"{stem}.new-{n}", name) for n, name in enumerate(new)]
    moves, listing = aside + into_place, folder / f"{stem}.{_MOVES}"
    started: Moves = []
    try:
        for temporary, name in into_place:
            write_through(folder / temporary, new[name])
        with atomic_path(listing) as path:
            write_through(path, json.dumps(moves).encode())
        for source, target in moves:
            started.append((source, target))
            _move(folder, source, target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(folder / source):
                _move(folder, target, source)
        _remove([listing, *(folder / temporary for temporary, _ in into_place)])
        raise
    _remove([listing, *(folder / temporary for _, temporary in aside)])
    _prune(folder, gone)


def finish_interrupted(folder: Path) -> None:
    """Complete the changes of processes that were killed, and remove what they left behind."""
    for listing in (path for path in abandoned_files(folder) if path.suffix == f".{_MOVES}"):
        for source, target in json.loads(listing.read_bytes()):
            is_due = (folder / source).exists() and not (folder / target).exists()
            if is_due and is_inside(source) and is_inside(target):
                _move(folder, source, target)
        listing.unlink()
    _remove(abandoned_files(folder))


def is_inside(name: str) -> bool:
    """Whether a name that was read from a file stays within its folder."""
    return not Path(name).anchor and ".." not in Path(name).parts


def write_through(path: Path, contents: Contents) -> None:
    """Write a file and flush it to disk, since some disks only then report that they are full."""
    with path.open("wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())


def _move(folder: Path, source: str, target: str) -> None:
    (folder / target).parent.mkdir(parents=True, exist_ok=True)
    (folder / source).replace(folder / target)


def _remove(paths: list[Path]) -> None:
    """Stop at the first that cannot be removed, as a list of moves must not outlast its files."""
    with suppress(OSError):
        for path in paths:
            path.unlink(missing_ok=True)


def _prune(folder: Path, gone: Collection[str]) -> None:
    """Remove the folders that held only files that are gone."""
    for name in gone:
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
