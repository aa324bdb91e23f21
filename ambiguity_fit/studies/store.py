"""A study's folder: its settings, and one file for each finished replicate.

docs/saved-files.md describes the format.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike, atomic_path

FORMAT = "ambiguity-fit study"
FORMAT_VERSION = 1

type Record = dict[str, Any]
"""One replicate under one condition: `number`, `condition`, `seed`, and results or an `error`."""


@dataclass(frozen=True)
class Results:
    """What a study has found so far, ordered by replicate and condition."""

    kind: str
    settings: dict[str, Any]
    seed: int
    records: list[Record]

    @property
    def finished(self) -> list[Record]:
        return [record for record in self.records if "error" not in record]


def stored_header(folder: Path) -> dict[str, Any] | None:
    """Return the contents of study.json, if the folder has one."""
    path = folder / "study.json"
    if not path.exists():
        return None
    header = _read(path)
    if header.get("format") != FORMAT:
        raise InputError(f"{path} was not written by ambiguity-fit. Choose another folder.")
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade ambiguity-fit to open it."
        )
    return header


def begin(folder: Path, kind: str, settings: dict[str, Any], seed: int, replicates: int) -> None:
    """Start a study, or refuse a folder whose study has other settings."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind, "seed": seed}
    if stored := stored_header(folder):
        before = {"kind": stored["kind"], "seed": stored["seed"], **stored["settings"]}
        now = {"kind": kind, "seed": seed, **settings}
        if changed := [key for key in now | before if now.get(key) != before.get(key)]:
            raise InputError(
                f"{folder} holds a study that differs from this one in: {listed(changed)}. To "
                "resume it, give the settings in its study.json. Or choose another folder."
            )
    elif any((folder / "replicates").glob("*.json")):
        raise InputError(f"{folder} has replicates but no study.json. Choose another folder.")
    _write(folder / "study.json", header | {"replicates": replicates, "settings": settings})


def write_record(folder: Path, record: Record) -> None:
    _write(folder / "replicates" / f"{record['number']:05}-{record['condition']}.json", record)


def read_results(folder: PathLike) -> Results:
    """Read a study's folder. Replicates beyond the number last asked for are kept, but unused."""
    header = stored_header(Path(folder))
    if header is None:
        raise InputError(f"{folder} holds no study: it has no study.json.")
    records = [_read(path) for path in (Path(folder) / "replicates").glob("[0-9]*.json")]
    wanted = [record for record in records if record["number"] <= header["replicates"]]
    return Results(header["kind"], header["settings"], header["seed"], in_order(wanted))


def in_order(records: list[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record["number"], record["condition"]))


def as_stored[T](value: T) -> T:
    """Return what reading a value back would give, so that a resumed study equals a whole one."""
    return json.loads(json.dumps(value))


def _write(path: Path, value: object) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text("utf-8")))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Delete it, and run the study again."
        ) from None
