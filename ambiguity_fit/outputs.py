"""Writing results without losing anything of the user's.

Each folder that is written to has a hidden STAMPS file, with a line for each file: its name, what
wrote it, and its SHA-256. A file is replaced only if it is still as its line says.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ambiguity_fit.errors import InputError, WriteError, listed
from ambiguity_fit.files import PathLike, atomic_path, try_writing
from ambiguity_fit.folders import (
    Contents,
    change_folder,
    finish_interrupted,
    is_inside,
    write_through,
)

STAMPS = ".ambiguity-fit"
# The file by which a folder is known to hold each kind of result.
MAIN_FILES = {
    "fit": "fit.nc",
    "study": "study.json",
    "comparison": "comparison.json",
    "types": "types.json",
    "quick power": "quick-power.csv",
}
# The writer of a user's own table or Model, which no command may take for one of its results.
USER = "user"
# The writer of a table, figure or text that was made from the results beside it.
DERIVED = "derived"
_FORCE = "--overwrite (in Python, overwrite=True)"


class Stamp(NamedTuple):
    name: str
    writer: str
    sha256: str


def stamps_in(folder: Path) -> list[Stamp]:
    """Return the stamps of the files that were written to a folder, skipping unreadable lines."""
    stamps = []
    with suppress(OSError):
        for line in (folder / STAMPS).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                stamp = Stamp(*json.loads(line))
                # Stale results are deleted by name, so ignore names that lead out of the folder.
                if is_inside(stamp.name):
                    stamps.append(stamp)
    return stamps


@dataclass(frozen=True)
class Output:
    """A folder that one kind of result is written to.

    Attributes:
        writer: The kind of result, such as "fit".
        supersedes: The writers whose earlier files are removed, as they would pass for part of it.
        inputs: Files and folders that were read, and are never replaced.
    """

    folder: Path
    writer: str
    overwrite: bool = False
    supersedes: Collection[str] = ()
    inputs: Collection[PathLike | None] = ()

    def check(self, names: Iterable[str]) -> None:
        """Refuse, before any long work, what `write` would refuse."""
        self._plan(dict.fromkeys(names))
        places = (self.folder, *self.folder.absolute().parents)
        nearest = next(path for path in places if path.exists())
        try:
            try_writing(nearest)
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}.") from None

    def write(self, files: Mapping[str, Contents]) -> list[str]:
        """Write files, all at once, and remove those that they supersede. Return the latter."""
        gone = self._plan(files)
        new = [Stamp(name, self.writer, _digest(contents)) for name, contents in files.items()]
        try:
            if len(files) == 1 and not gone:
                self._write_one(new[0], *files.values())
            else:
                kept = [old for old in stamps_in(self.folder) if old.name not in {*files, *gone}]
                change_folder(self.folder, {**files, STAMPS: _lines([*kept, *new])}, gone)
        except OSError as error:
            path = self.folder / next(iter(files)) if len(files) == 1 else self.folder
            raise _unwritten(error, path) from None
        return gone

    def _write_one(self, stamp: Stamp, contents: Contents) -> None:
        """Write one file. Its stamp is appended, so that concurrent writers keep their stamps."""
        finish_interrupted((self.folder / stamp.name).parent)
        with atomic_path(self.folder / stamp.name) as temporary:
            write_through(temporary, contents)
            if stamp not in stamps_in(self.folder)[-1:]:
                with (self.folder / STAMPS).open("ab") as stamps:
                    stamps.write(_lines([stamp]))

    def _plan(self, files: Mapping[str, Contents | None]) -> list[str]:
        """Return the stale files, or raise InputError if something of the user's would be lost."""
        finish_interrupted(self.folder)
        stamps: dict[str, list[Stamp]] = {}
        for stamp in stamps_in(self.folder):
            stamps.setdefault(stamp.name, []).append(stamp)
        stale = [name for name, lines in stamps.items() if lines[-1].writer in self.supersedes]
        gone = [name for name in stale if name not in files and (self.folder / name).is_file()]
        at_risk: dict[str, list[str]] = {}
        for name in [*files, *gone]:
            path = self.folder / name
            if not path.exists():
                continue
            self._refuse_special(path, is_result=name in stamps)
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            writers = [stamp.writer for stamp in stamps.get(name, ()) if stamp.sha256 == digest]
            is_same = (contents := files.get(name)) is not None and _digest(contents) == digest
            is_ours = writers and (writers[-1] != USER or self.writer == USER)
            if is_same or is_ours:
                continue
            why = "was edited after ambiguity-fit wrote it"
            if writers or name not in stamps:
                why = "is not among ambiguity-fit's results, or was edited since"
            at_risk.setdefault(why, []).append(name)
        if at_risk and not self.overwrite:
            why, (first, *others) = next(iter(at_risk.items()))
            also = f" The same holds for {listed(others, 4)}." if others else ""
            raise InputError(
                f"{self.folder / first} {why}, and would be lost.{also} Move it, write to another "
                f"place, or add {_FORCE}."
            )
        return gone

    def _refuse_special(self, path: Path, is_result: bool) -> None:
        """Refuse what not even `overwrite` may replace, and a file that is locked."""
        sources = [Path(source).resolve() for source in self.inputs if source]
        is_input = path.resolve() in sources or (
            not is_result and any(path.resolve().is_relative_to(source) for source in sources)
        )
        if is_input or not path.is_file():
            what = "one of the inputs" if is_input else "which is not a plain file"
            raise InputError(f"The results would replace {path}, {what}. Choose another --out.")
        try:
            os.replace(path, path)  # noqa: PTH105 - changes nothing, and fails if the file is locked
        except OSError as error:
            raise _unwritten(error, path) from None


def write_file(
    path: PathLike,
    contents: Contents,
    writer: str,
    overwrite: bool = False,
    made_from: Path | None = None,
) -> None:
    """Write one file, whole or not at all.

    If it lies in the folder of the results that it is `made_from`, it is removed along with them.
    """
    target = Path(path)
    folder, name = target.parent, target.name
    home = made_from.parent if made_from and made_from.name in MAIN_FILES.values() else made_from
    if home and home.is_dir() and folder.resolve().is_relative_to(home.resolve()):
        inside = (folder.resolve().relative_to(home.resolve()) / name).as_posix()
        # A file that is on record in its own subfolder stays on record there.
        if inside == name or name not in (stamp.name for stamp in stamps_in(folder)):
            folder, name, writer = home, inside, DERIVED
    Output(folder, writer, overwrite).write({name: contents})


def _unwritten(error: OSError, path: Path) -> WriteError:
    advice = ""
    if isinstance(error, PermissionError):
        name = Path(error.filename or path).name
        advice = f" If {name} is open in another program, such as Excel, close it."
    return WriteError(
        f"Cannot write {path}: {error.strerror or error}.{advice} What was there is unchanged."
    )


def _digest(contents: Contents) -> str:
    return hashlib.sha256(contents).hexdigest()


def _lines(stamps: list[Stamp]) -> bytes:
    return "".join(json.dumps(stamp) + "\n" for stamp in stamps).encode()
