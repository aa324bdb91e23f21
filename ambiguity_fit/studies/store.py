"""A study's folder: its settings, and one file for each finished replicate.

docs/saved-files.md describes the format.
"""

import json
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike, read_json, write_json

FORMAT = {"format": "ambiguity-fit study", "format_version": 1}

type Replicate = dict[str, Any]
"""One replicate under one condition: `number`, `condition`, `seed`, and results or an `error`."""


@dataclass(frozen=True)
class Results:
    """What a study has found so far, ordered by replicate and condition."""

    kind: str
    settings: dict[str, Any]
    seed: int
    records: list[Replicate]

    @property
    def finished(self) -> list[Replicate]:
        return [record for record in self.records if "error" not in record]

    def under(self, condition: int) -> list[Replicate]:
        """Return the finished replicates of one condition."""
        return [record for record in self.finished if record["condition"] == condition]


def stored_header(folder: Path) -> dict[str, Any] | None:
    """Return the contents of study.json, if the folder has one."""
    path = folder / "study.json"
    return read_json(path, FORMAT) if path.exists() else None


def begin(
    folder: Path, kind: str, settings: dict[str, Any], seed: int, replicates: int
) -> tuple[dict[str, Any], Path | None]:
    """Start or resume a study, or refuse a folder whose study has other settings.

    Replicates from two versions of the package are never mixed: another version's study is kept
    if it is complete, and otherwise moved aside. Returns the settings in force, and the folder
    that replicates were moved to, if any.
    """
    header, moved = FORMAT | {"kind": kind, "seed": seed}, None
    if stored := stored_header(folder):
        before = {"kind": stored["kind"], "seed": stored["seed"], **stored["settings"]}
        now = {"kind": kind, "seed": seed, **settings}
        changed = [key for key in now | before if now.get(key) != before.get(key)]
        if set(changed) - {"version"}:
            raise InputError(
                f"{folder} holds a study that differs from this one in: {listed(changed)}. To "
                "resume it, give the settings in its study.json. Or choose another folder."
            )
        finished = read_results(folder).finished if changed else []
        done = [record for record in finished if record["number"] <= replicates]
        if len(done) == replicates * len(settings["conditions"]):
            settings = stored["settings"]
        elif changed:
            moved = folder / f"earlier-version-{uuid.uuid4().hex[:8]}"
            moved.mkdir()
            shutil.copy(folder / "study.json", moved)
            if (folder / "replicates").exists():
                (folder / "replicates").rename(moved / "replicates")
    elif any((folder / "replicates").glob("*.json")):
        raise InputError(f"{folder} has replicates but no study.json. Choose another folder.")
    write_json(folder / "study.json", header | {"replicates": replicates, "settings": settings})
    return settings, moved


def write_record(folder: Path, record: Replicate) -> None:
    write_json(folder / "replicates" / f"{record['number']:05}-{record['condition']}.json", record)


def read_results(folder: PathLike) -> Results:
    """Read a study's folder. Replicates beyond the number last asked for are kept, but unused."""
    header = stored_header(Path(folder))
    if header is None:
        raise InputError(f"{folder} holds no study: it has no study.json.")
    records = [read_json(path) for path in (Path(folder) / "replicates").glob("[0-9]*.json")]
    wanted = [record for record in records if record["number"] <= header["replicates"]]
    return Results(header["kind"], header["settings"], header["seed"], in_order(wanted))


def in_order(records: list[Replicate]) -> list[Replicate]:
    return sorted(records, key=lambda record: (record["number"], record["condition"]))


def as_stored[T](value: T) -> T:
    """Pass a value through JSON, so that a resumed study equals one that ran without a break."""
    return json.loads(json.dumps(value))
